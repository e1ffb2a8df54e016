"""Write a matrix block by block as .npy, Parquet or CSV. docs/formats.md describes each."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from rankkern.matrices.blocks import Matrix
from rankkern.support.arrays import Array

PARQUET_VERSION = 1

_ROW_GROUP_BYTES = 2**25


@dataclass(frozen=True)
class Labels:
    rows: Sequence[str]
    columns: Sequence[str]
    about: dict[str, Any]  # the kernel, its options and the items
    named_columns: bool = False  # features get a Parquet column each


def write(matrix: Matrix, labels: Labels, form: str, stream: BinaryIO) -> None:
    writer = {"npy": _write_npy, "parquet": _write_parquet, "csv": _write_csv}[form]
    with closing(matrix.blocks()) as blocks:
        writer(matrix, blocks, labels, stream)


def _write_npy(matrix: Matrix, blocks: Iterator[Array], _: Labels, stream: BinaryIO) -> None:
    header = {"descr": matrix.dtype.str, "fortran_order": False, "shape": matrix.shape}
    np.lib.format.write_array_header_1_0(stream, header)
    for block in blocks:
        stream.write(block.data)


def _write_parquet(
    matrix: Matrix, blocks: Iterator[Array], labels: Labels, stream: BinaryIO
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    width, number = matrix.shape[1], pa.from_numpy_dtype(matrix.dtype)
    about = {"format": PARQUET_VERSION, **labels.about}
    if labels.named_columns:
        fields = [(name, number) for name in labels.columns]
    else:
        fields = [("values", pa.list_(number, width))]
        about["columns"] = list(labels.columns)
    schema = pa.schema([("id", pa.string()), *fields], {"rankkern": json.dumps(about)})
    with pq.ParquetWriter(
        stream, schema, use_dictionary=False, write_statistics=False, compression="none"
    ) as writer:
        height = max(1, _ROW_GROUP_BYTES // (width * matrix.dtype.itemsize))
        for rows, group in _regrouped(blocks, matrix, height):
            if labels.named_columns:
                arrays = list(group.T.copy())
            else:
                arrays = [pa.FixedSizeListArray.from_arrays(group.ravel(), width)]
            writer.write_table(pa.table([labels.rows[rows], *arrays], schema=schema))


def _regrouped(
    blocks: Iterator[Array], matrix: Matrix, height: int
) -> Iterator[tuple[slice, Array]]:
    """Groups of a fixed height, so that a file's bytes do not depend on how the blocks came."""
    group = np.empty((min(height, matrix.shape[0]), matrix.shape[1]), matrix.dtype)
    start = filled = 0
    for block in blocks:
        while len(block):
            taken = min(len(block), len(group) - filled)
            group[filled : filled + taken], block = block[:taken], block[taken:]
            filled += taken
            if filled == len(group) or start + filled == matrix.shape[0]:
                yield slice(start, start + filled), group[:filled]
                start, filled = start + filled, 0


def _write_csv(matrix: Matrix, blocks: Iterator[Array], labels: Labels, stream: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc

    width = matrix.shape[1]
    stream.write(",".join(map(_csv_text, ["id", *labels.columns])).encode() + b"\n")
    for rows, group in _regrouped(blocks, matrix, max(1, 2**18 // width)):
        # Arrow prints the shortest digits that read back as the same number.
        digits = pa.array(group.ravel()).cast(pa.string())
        cells = pa.ListArray.from_arrays(np.arange(len(group) + 1) * width, digits)
        lines = zip(labels.rows[rows], pc.binary_join(cells, ",").to_pylist(), strict=True)
        stream.write("".join(f"{_csv_text(name)},{line}\n" for name, line in lines).encode())


def _csv_text(text: str) -> str:
    """Keep a name from acting as a formula in a spreadsheet, or as a command in a terminal."""
    if re.match(r"\s*[=+\-@]|[\t\r]", text) and not re.fullmatch(r"-\d+(\.\d+)?", text):
        text = "'" + text
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda m: repr(m[0])[1:-1], text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\n]', text) else text
