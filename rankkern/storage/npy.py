"""NumPy's format. The names and options follow the matrix as a second array, a string of JSON.

`np.load` stops after the first array, so there is no second file to lose, and a pipe carries both.
"""

import os
from collections.abc import Generator, Iterator
from typing import Any, BinaryIO

import numpy as np

from rankkern.errors import DataError
from rankkern.storage.contents import Checksum, Header, StoredMatrix, parse_record
from rankkern.support.arrays import Array, chunks, extent

MAGIC = b"\x93NUMPY"
_BLOCK_BYTES = 2**22


def write(header: Header, blocks: Iterator[Array], stream: BinaryIO, start: int = 0) -> None:
    checksum = Checksum(header)
    if not start:
        _start_array(stream, header.dtype.str, header.shape)
    elif checksum.wanted:  # this ends where the earlier rows do
        for block in read_blocks(stream, start):
            checksum.add(block)
    for block in checksum.over(blocks):
        stream.write(np.ascontiguousarray(block).reshape(-1).view(np.uint8).data)
    more = {"shard": header.about["shard"] | {"checksum": str(checksum)}} if checksum.wanted else {}
    record = header.to_json_with_names(**more)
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
    about = _record(stream)
    if about is None:
        return StoredMatrix(values, "npy")  # as np.save writes it
    del about["shape"]
    return StoredMatrix(values, "npy", about.pop("ids"), about.pop("columns"), about)


def describe(stream: BinaryIO) -> tuple[dict[str, Any], np.dtype[Any]]:
    """The record and the entries' type, without reading the entries."""
    (height, width), dtype = _layout(stream)
    stream.seek(height * width * dtype.itemsize, os.SEEK_CUR)
    about = _record(stream)
    if about is None:
        raise DataError("it has no record after its values, so it is cut short or not rankkern's")
    if about["shape"] != [height, width]:
        raise DataError("its record does not match its values")
    return about, dtype


def read_blocks(stream: BinaryIO, stop: int | None = None) -> Generator[Array, None, None]:
    """Consecutive rows. They are read, since mapped pages would count as resident memory."""
    (height, width), dtype = _layout(stream)
    most = max(1, _BLOCK_BYTES // dtype.itemsize // max(1, width))
    for rows in chunks(slice(0, height if stop is None else stop), most):
        content = stream.read(extent(rows) * width * dtype.itemsize)
        yield np.frombuffer(content, dtype).reshape(extent(rows), width)


def _layout(stream: BinaryIO) -> tuple[tuple[int, ...], np.dtype[Any]]:
    stream.seek(0)
    np.lib.format.read_magic(stream)
    shape, by_columns, dtype = np.lib.format.read_array_header_1_0(stream)
    if len(shape) != 2 or by_columns or dtype.kind != "f":
        raise DataError(f"it holds {dtype} in the shape {shape}, not as rankkern writes it")
    return shape, dtype


def _record(stream: BinaryIO) -> dict[str, Any] | None:
    end = stream.tell()
    if not stream.read(1):
        return None
    stream.seek(end)
    text = np.lib.format.read_array(stream, allow_pickle=False)
    if text.dtype.kind != "S" or text.ndim:
        raise DataError("it holds more than one array")
    return parse_record(text.item())
