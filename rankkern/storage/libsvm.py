"""LIBSVM: `label 0:row 1:value 2:value ...` for a kernel, and without `0:` for features."""

import math
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np

from rankkern.errors import DataError, RowError
from rankkern.storage.contents import Header, StoredMatrix, digits, joined_rows
from rankkern.storage.delimited import TEXT_GROUP_ENTRIES, numbers, whole_lines
from rankkern.support.arrays import Array, Floats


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
            raise RowError(row, f"the label {label!r} is text, but those of --against are numbers")
        else:
            values[row] = float(label) if numeric else classes[label]
    return values, classes


def _is_number(label: str) -> bool:
    try:
        return math.isfinite(float(label)) and "_" not in label
    except ValueError:
        return False


def write(header: Header, blocks: Iterator[Array], stream: BinaryIO, start: int = 0) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc

    height, width = header.shape
    starts = digits(np.zeros(height) if header.labels is None else header.labels).to_pylist()
    if not header.holds_features:
        starts = [f"{label} 0:{serial}" for serial, label in enumerate(starts, start=1)]
    indices = digits(np.arange(1, width + 1))
    for rows, group in header.cut(blocks, TEXT_GROUP_ENTRIES, start):
        # LIBSVM finds a kernel value by its place in the line, so zeros are written too. It takes
        # a subnormal number for a malformed one, and would refuse the file.
        values = np.where(np.abs(group) < np.finfo(np.float64).tiny, group.dtype.type(0), group)
        cells = pc.binary_join_element_wise(
            pa.concat_arrays([indices] * len(group)), digits(values), ":"
        )
        lines = zip(starts[rows], joined_rows(cells, group.shape, " "), strict=True)
        stream.write("".join(f"{lead} {line}\n" for lead, line in lines).encode())


def read(stream: BinaryIO) -> StoredMatrix:
    indices: list[str] = []
    rows: list[Floats] = []
    for number, line in whole_lines(stream):
        cells = line.replace(":", " ").split()
        if not rows:
            first = 0 if cells[1:2] == ["0"] else 1
            indices = [str(first + at) for at in range(len(cells) // 2)]
        if cells[1::2] != indices:
            raise DataError(f"line {number} does not list the columns up to {indices[-1]} in order")
        rows.append(numbers(cells[::2], number, len(indices) + 1))
    table = np.array(rows)
    is_kernel = indices[0] == "0"
    return StoredMatrix(
        np.ascontiguousarray(table[:, 2 if is_kernel else 1 :]),
        "libsvm",
        about={"kind": "gram" if is_kernel else "features"},
        labels=table[:, 0].copy(),
    )
