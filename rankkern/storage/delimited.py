"""CSV: a header `id,<columns>`, then one line for each row."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from rankkern.errors import DataError
from rankkern.storage.contents import Header, StoredMatrix, digits, joined_rows
from rankkern.support.arrays import Array, Floats
from rankkern.support.cells import csv_cell, guard, unguard

TEXT_GROUP_ENTRIES = 2**16

_FIRST_CELL = re.compile(r'"((?:[^"]|"")*)",|([^,]*),')


def write(header: Header, blocks: Iterator[Array], stream: BinaryIO, start: int = 0) -> None:
    if not start:
        names = (csv_cell(guard(name)) for name in ["id", *header.columns])
        stream.write(",".join(names).encode() + b"\n")
    for rows, group in header.cut(blocks, TEXT_GROUP_ENTRIES, start):
        lines = zip(header.ids[rows], joined_rows(digits(group), group.shape, ","), strict=True)
        stream.write("".join(f"{csv_cell(guard(name))},{line}\n" for name, line in lines).encode())


def read(stream: BinaryIO) -> StoredMatrix:
    lines = whole_lines(stream)
    columns = [unguard(cell) for cell in next(csv.reader([next(lines)[1]]))[1:]]
    ids, rows = [], []
    for number, line in lines:
        first = _FIRST_CELL.match(line)
        if first is None:
            raise DataError(f"line {number} has no values")
        ids.append(unguard(first[2] if first[1] is None else first[1].replace('""', '"')))
        rows.append(numbers(line[first.end() :].split(","), number, len(columns)))
    return StoredMatrix(np.array(rows).reshape(len(ids), len(columns)), "csv", ids, columns)


def whole_lines(stream: Iterable[bytes]) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered from 1."""
    for number, line in enumerate(stream, start=1):
        if not line.endswith(b"\n"):  # its last number may have lost digits
            raise DataError(f"it breaks off in line {number}, which has no line ending")
        if line.strip():
            yield number, line.decode("utf-8-sig" if number == 1 else "utf-8").rstrip("\r\n")


def numbers(cells: list[str], line: int, width: int) -> Floats:
    if len(cells) != width:
        raise DataError(f"line {line} should have {width:,} values, and has {len(cells):,}")
    try:
        return np.array(cells, dtype=np.float64)
    except ValueError as error:
        raise DataError(f"line {line}: {error}") from None
