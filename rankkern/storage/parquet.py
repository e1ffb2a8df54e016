"""Parquet: a column `id`, then a fixed-size list `values`, or a column for each feature."""

import io
from collections.abc import Generator, Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rankkern.errors import DataError
from rankkern.storage.contents import Checksum, Header, StoredMatrix, parse_record
from rankkern.support.arrays import Array

# Arrow spends its time on two levels for each entry of a list. Groups and pages that stay in the
# processor's cache make that quicker, and let the next blocks be computed meanwhile.
_LIST_GROUP_BYTES = 2**22
_COLUMNS_GROUP_BYTES = 2**25  # the footer lists each feature of each group
_SETTINGS = {"use_dictionary": False, "write_statistics": False, "compression": "none"}
_SETTINGS |= {"data_page_size": 2**17, "write_batch_size": 2**14}
_CHECKSUM = b"rankkern.checksum"


class _Gate(io.RawIOBase):
    """Arrow writes a footer even after a failure, which would make half a matrix look whole."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream: BinaryIO | None = stream

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return len(data) if self.stream is None else self.stream.write(data)


def write(header: Header, blocks: Iterator[Array], stream: BinaryIO) -> None:
    width, number = header.shape[1], pa.from_numpy_dtype(header.dtype)
    if header.holds_features:
        fields, record = [(name, number) for name in header.columns], header.to_json()
    else:
        fields = [("values", pa.list_(number, width))]
        record = header.to_json(columns=list(header.columns))
    schema = pa.schema([("id", pa.string()), *fields], {"rankkern": record})
    gate, checksum = _Gate(stream), Checksum(header)
    with pq.ParquetWriter(gate, schema, **_SETTINGS) as writer:
        try:
            for rows, group in header.regroup(checksum.over(blocks), _group_height(header)):
                if header.holds_features:
                    arrays = list(group.T.copy())
                else:
                    arrays = [pa.FixedSizeListArray.from_arrays(group.ravel(), width)]
                writer.write_table(pa.table([header.ids[rows], *arrays], schema=schema))
            if checksum.wanted:
                writer.add_key_value_metadata({_CHECKSUM: str(checksum)})
        except BaseException:
            gate.stream = None
            raise


def writing_bytes(header: Header) -> int:
    """A row group, its encoding, and the footer, which lists each column of each group."""
    (height, width), rows = header.shape, _group_height(header)
    columns = 1 + (width if header.holds_features else 1)
    return 4 * rows * width * header.dtype.itemsize + 2000 * columns * (2 + height // rows)


def _group_height(header: Header) -> int:
    height, width = header.shape
    size = _COLUMNS_GROUP_BYTES if header.holds_features else _LIST_GROUP_BYTES
    return max(1, min(height, size // (max(1, width) * header.dtype.itemsize)))


def read(stream: BinaryIO) -> StoredMatrix:
    about, dtype = describe(stream)
    values, start = np.empty(about.pop("shape"), dtype), 0
    for block in read_blocks(stream):
        values[start : start + len(block)] = block
        start += len(block)
    return StoredMatrix(values, "parquet", about.pop("ids"), about.pop("columns"), about)


def describe(stream: BinaryIO) -> tuple[dict[str, Any], np.dtype[Any]]:
    """The record, with the names added, and the entries' type."""
    file = pq.ParquetFile(stream)
    schema = file.schema_arrow
    if b"rankkern" not in (schema.metadata or {}):
        raise DataError("it is a Parquet file, but has no matrix's metadata")
    about = parse_record(schema.metadata[b"rankkern"])
    height = about["shape"][0]
    if file.metadata.num_rows != height:
        raise DataError(f"it has {file.metadata.num_rows:,} of its {height:,} rows")
    number = schema.types[1] if about["kind"] == "features" else schema.types[1].value_type
    # Threads that read from a Python stream can outlive the interpreter and abort it.
    about["ids"] = file.read(["id"], use_threads=False).column(0).to_pylist()
    if checksum := file.metadata.metadata.get(_CHECKSUM):
        about["shard"]["checksum"] = checksum.decode()
    about.setdefault("columns", schema.names[1:])
    return about, np.dtype(f"f{number.byte_width}")


def read_blocks(stream: BinaryIO) -> Generator[Array, None, None]:
    """A row group at a time."""
    file = pq.ParquetFile(stream)
    for index in range(file.num_row_groups):
        names, *columns = file.read_row_group(index, use_threads=False).columns
        if pa.types.is_floating(columns[0].type):
            yield np.column_stack([column.to_numpy() for column in columns])
        else:
            for rows in columns[0].chunks if len(names) else ():
                yield rows.flatten().to_numpy().reshape(len(rows), -1)
