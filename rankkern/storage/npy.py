"""NumPy's format. The names and options follow the matrix as a second array, a string of JSON.

`np.load` stops after the first array, so there is no second file to lose, and a pipe carries both.
"""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from rankkern.errors import DataError
from rankkern.storage.contents import Header, StoredMatrix, parse_record
from rankkern.support.arrays import Array

MAGIC = b"\x93NUMPY"


def write(header: Header, blocks: Iterator[Array], stream: BinaryIO) -> None:
    _start_array(stream, header.dtype.str, header.shape)
    for block in blocks:
        stream.write(np.ascontiguousarray(block).reshape(-1).view(np.uint8).data)
    record = header.to_json(ids=list(header.ids), columns=list(header.columns))
    _start_array(stream, f"|S{len(record)}", ())
    stream.write(record)


def _start_array(stream: BinaryIO, dtype: str, shape: tuple[int, ...]) -> None:
    fields = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, fields)


def read(stream: BinaryIO, mapped_path: str | None = None) -> StoredMatrix:
    values: Array
    if mapped_path is None:
        values = np.lib.format.read_array(stream, allow_pickle=False)
    else:
        values = mapped = np.lib.format.open_memmap(mapped_path, mode="r")
        stream.seek(mapped.offset + mapped.nbytes)
    end = stream.tell()
    if not stream.read(1):
        return StoredMatrix(values, "npy")  # as np.save writes it
    stream.seek(end)
    text = np.lib.format.read_array(stream, allow_pickle=False)
    if text.dtype.kind != "S" or text.ndim:
        raise DataError("it holds more than one array")
    about = parse_record(text.item())
    del about["shape"]
    return StoredMatrix(values, "npy", about.pop("ids"), about.pop("columns"), about)
