"""Read back the Parquet files of `parquet_writer`."""

from collections.abc import Generator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rankkern.errors import DataError
from rankkern.storage.contents import StoredMatrix, parse_record
from rankkern.storage.parquet_writer import CHECKSUM_KEY
from rankkern.support.arrays import Array, chunks

_LARGEST = 2**31 - 1
_COLUMNS_AT_ONCE = 2**12  # Arrow needs kilobytes for each column that it is reading


def _opened(stream: BinaryIO) -> Any:
    """By default Arrow refuses a million columns, or a record of 100 MB."""
    return pq.ParquetFile(
        stream, thrift_container_size_limit=_LARGEST, thrift_string_size_limit=_LARGEST
    )


def read(stream: BinaryIO) -> StoredMatrix:
    about, dtype = _describe(file := _opened(stream))
    values = np.empty(about.pop("shape"), dtype)
    start = 0
    for block in _blocks(file):
        values[start : start + len(block)] = block
        start += len(block)
    return StoredMatrix(values, "parquet", about.pop("ids"), about.pop("columns"), about)


def describe(stream: BinaryIO) -> tuple[dict[str, Any], np.dtype[Any]]:
    """The record, with the names added, and the entries' type."""
    return _describe(_opened(stream))


def _describe(file: Any) -> tuple[dict[str, Any], np.dtype[Any]]:
    schema = file.schema_arrow
    if b"rankkern" not in (schema.metadata or {}):
        raise DataError("it is a Parquet file, but has no matrix's metadata")
    about = parse_record(schema.metadata[b"rankkern"])
    if "shape" not in about:
        raise DataError("it is a table of rankings or results, for rankkern.read or pandas")
    height = about["shape"][0]
    if file.metadata.num_rows != height:
        raise DataError(f"it has {file.metadata.num_rows:,} of its {height:,} rows")
    number = getattr(schema.field(1).type, "value_type", schema.field(1).type)
    # Threads that read from a Python stream can outlive the interpreter and abort it.
    numbers = range(file.num_row_groups)
    groups = (file.read_row_group(at, ["id"], use_threads=False) for at in numbers)
    about["ids"] = [name for group in groups for name in group.column(0).to_pylist()]
    if checksum := file.metadata.metadata.get(CHECKSUM_KEY):
        about["shard"]["checksum"] = checksum.decode()
    about.setdefault("columns", schema.names[1:])
    return about, np.dtype(f"f{number.byte_width}")


def read_blocks(stream: BinaryIO) -> Generator[Array, None, None]:
    """A row group at a time."""
    return _blocks(_opened(stream))


def _blocks(file: Any) -> Generator[Array, None, None]:
    names = file.schema_arrow.names[1:]
    for index in range(file.num_row_groups):
        parts = []
        for span in chunks(slice(0, len(names)), _COLUMNS_AT_ONCE):
            table = file.read_row_group(index, names[span], use_threads=False)
            if pa.types.is_floating(table.schema.field(0).type):
                parts.append(np.column_stack([column.to_numpy() for column in table.columns]))
            else:  # one column of lists
                values = table.column(0).combine_chunks()
                parts.append(values.flatten().to_numpy().reshape(len(values), -1))
        yield np.hstack(parts)
