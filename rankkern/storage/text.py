"""The formats that are text.

CSV has a header `id,<columns>`, then one line for each row. LIBSVM has `label 0:row 1:value ...`
for a kernel, and no `0:` for features.
"""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from rankkern.errors import DataError, RowError
from rankkern.spelling import option
from rankkern.storage.contents import Header, StoredMatrix
from rankkern.support.arrays import Array, Floats
from rankkern.support.cells import csv_cell, guard, unguard

TEXT_GROUP_ENTRIES = 2**16

_FIRST_CELL = re.compile(r'"((?:[^"]|"")*)",|([^,]*),')
_ASYMMETRY = 1e-6  # of the largest entry; float32 rounds by less


def write_csv(header: Header, blocks: Iterator[Array], stream: BinaryIO, start: int = 0) -> None:
    """A file that could pass for the top of a square matrix shows that it is whole.

    Its last number has a capital E, as in 0.5E0, or if it has no rows, `id` is in quotes.
    """
    is_marked = _heads_a_square(header.ids, header.columns)
    if not start:
        first = '"id"' if is_marked and not header.ids else "id"
        names = (csv_cell(guard(name)) for name in header.columns)
        stream.write(",".join([first, *names]).encode() + b"\n")
    for rows, group in header.cut(blocks, TEXT_GROUP_ENTRIES, start):
        values = _joined_rows(_digits(group), group.shape, ",")
        if is_marked and rows.stop == len(header.ids):
            head, comma, last = values[-1].rpartition(",")
            values[-1] = head + comma + (last.upper() if "e" in last else last + "E0")
        lines = zip(header.ids[rows], values, strict=True)
        stream.write("".join(f"{csv_cell(guard(name))},{line}\n" for name, line in lines).encode())


def read_csv(stream: BinaryIO) -> StoredMatrix:
    lines = _whole_lines(stream)
    _, line = next(lines)
    columns = [unguard(cell) for cell in next(csv.reader([line]))[1:]]
    is_marked = line.startswith('"')
    ids, rows = [], []
    for number, line in lines:
        first = _FIRST_CELL.match(line)
        if first is None:
            raise DataError(f"line {number} has no values")
        ids.append(unguard(first[2] if first[1] is None else first[1].replace('""', '"')))
        cells = line[first.end() :].split(",")
        rows.append(_numbers(cells, number, len(columns)))
        is_marked = "E" in cells[-1]
    values = np.array(rows).reshape(len(ids), len(columns))
    if _heads_a_square(ids, columns) and not is_marked and _is_symmetric(values[:, : len(ids)]):
        raise DataError(f"it is cut short after {len(ids):,} of its {len(columns):,} rows")
    return StoredMatrix(values, "csv", ids, columns)


def _heads_a_square(ids: Sequence[str], columns: Sequence[str]) -> bool:
    return len(ids) < len(columns) and list(ids) == list(columns[: len(ids)])


def _is_symmetric(square: Floats) -> bool:
    """One entry is no evidence, unless it is a cosine's or a distance's diagonal."""
    if square.size == 1:
        return square.item() in (0, 1)
    return np.allclose(square, square.T, rtol=0, atol=_ASYMMETRY * np.abs(square).max(initial=0))


def _whole_lines(stream: Iterable[bytes]) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered from 1."""
    for number, line in enumerate(stream, start=1):
        if not line.endswith(b"\n"):  # its last number may have lost digits
            raise DataError(f"it breaks off in line {number}, which has no line ending")
        if line.strip():
            yield number, line.decode("utf-8-sig" if number == 1 else "utf-8").rstrip("\r\n")


def _numbers(cells: list[str], line: int, width: int) -> Floats:
    if len(cells) != width:
        raise DataError(f"line {line} should have {width:,} values, and has {len(cells):,}")
    try:
        return np.array(cells, dtype=np.float64)
    except ValueError as error:
        raise DataError(f"line {line}: {error}") from None


def _digits(values: Array) -> Any:
    """Each value in the shortest text that reads back as the same number, as an Arrow array."""
    import pyarrow as pa

    return pa.array(values.ravel()).cast(pa.string())


def _joined_rows(cells: Any, shape: tuple[int, ...], separator: str) -> list[str]:
    import pyarrow as pa
    import pyarrow.compute as pc

    rows = pa.ListArray.from_arrays(np.arange(shape[0] + 1) * shape[1], cells)
    return list(pc.binary_join(rows, separator).to_pylist())


def number_labels(
    labels: Sequence[str], training: Sequence[str] | None = None
) -> tuple[Floats, dict[str, int]]:
    """Labels as numbers, and the number of each class if they are text.

    The training labels decide, so that a training file and its test file agree. Only a test row
    may lack a label, and gets 0.
    """
    known = sorted(set(labels if training is None else training) - {"", "NA"})
    numeric = all(map(_is_number, known))
    classes: dict[str, int] = {}
    if not numeric:
        known = sorted(set(labels if training is None else training) - {""})
        ordered = [*known, *sorted(set(labels).difference(known, [""]))]
        classes = {name: number for number, name in enumerate(ordered, start=1)}
    values = np.zeros(len(labels))
    for row, label in enumerate(labels):
        if label == "" or (numeric and label == "NA"):
            if training is None:
                raise RowError(row, "it has no label, and LIBSVM needs one for each training row")
        elif numeric and not _is_number(label):
            raise RowError(
                row, f"the label {label!r} is text, but those of {option('against')} are numbers"
            )
        else:
            values[row] = float(label) if numeric else classes[label]
    return values, classes


def _is_number(label: str) -> bool:
    try:
        return math.isfinite(float(label)) and "_" not in label
    except ValueError:
        return False


def write_libsvm(header: Header, blocks: Iterator[Array], stream: BinaryIO, start: int = 0) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc

    height, width = header.shape
    starts = _digits(np.zeros(height) if header.labels is None else header.labels).to_pylist()
    if not header.holds_features:
        starts = [f"{label} 0:{serial}" for serial, label in enumerate(starts, start=1)]
    indices = _digits(np.arange(1, width + 1))
    for rows, group in header.cut(blocks, TEXT_GROUP_ENTRIES, start):
        # LIBSVM finds a kernel value by its place in the line, so zeros are written too. It takes
        # a subnormal number for a malformed one, and would refuse the file.
        values = np.where(np.abs(group) < np.finfo(np.float64).tiny, group.dtype.type(0), group)
        cells = pc.binary_join_element_wise(
            pa.concat_arrays([indices] * len(group)), _digits(values), ":"
        )
        lines = zip(starts[rows], _joined_rows(cells, group.shape, " "), strict=True)
        stream.write("".join(f"{lead} {line}\n" for lead, line in lines).encode())


def read_libsvm(stream: BinaryIO) -> StoredMatrix:
    indices: list[str] = []
    rows: list[Floats] = []
    for number, line in _whole_lines(stream):
        cells = line.replace(":", " ").split()
        if not rows:
            first = 0 if cells[1:2] == ["0"] else 1
            indices = [str(first + at) for at in range(len(cells) // 2)]
        if cells[1::2] != indices:
            raise DataError(f"line {number} does not list the columns up to {indices[-1]} in order")
        rows.append(_numbers(cells[::2], number, len(indices) + 1))
    table = np.array(rows)
    is_kernel = indices[0] == "0"
    return StoredMatrix(
        np.ascontiguousarray(table[:, 2 if is_kernel else 1 :]),
        "libsvm",
        about={"kind": "gram" if is_kernel else "features"},
        labels=table[:, 0].copy(),
    )
