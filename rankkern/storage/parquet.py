"""Parquet: a column `id`, then a fixed-size list `values`, or a column for each feature."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rankkern.errors import DataError
from rankkern.storage.contents import Header, StoredMatrix, parse_record
from rankkern.support.arrays import Array

_ROW_GROUP_BYTES = 2**25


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
    gate = _Gate(stream)
    with pq.ParquetWriter(
        gate, schema, use_dictionary=False, write_statistics=False, compression="none"
    ) as writer:
        try:
            for rows, group in header.regroup(blocks, _ROW_GROUP_BYTES // header.dtype.itemsize):
                if header.holds_features:
                    arrays = list(group.T.copy())
                else:
                    arrays = [pa.FixedSizeListArray.from_arrays(group.ravel(), width)]
                writer.write_table(pa.table([header.ids[rows], *arrays], schema=schema))
        except BaseException:
            gate.stream = None
            raise


def read(stream: BinaryIO) -> StoredMatrix:
    file = pq.ParquetFile(stream)
    schema = file.schema_arrow
    if b"rankkern" not in (schema.metadata or {}):
        raise DataError("it is a Parquet file, but has no matrix's metadata")
    about = parse_record(schema.metadata[b"rankkern"])
    height, width = about.pop("shape")
    if file.metadata.num_rows != height:
        raise DataError(f"it has {file.metadata.num_rows:,} of its {height:,} rows")
    listed = about["kind"] != "features"
    number = schema.types[1].value_type if listed else schema.types[1]
    values = np.empty((height, width), f"f{number.byte_width}")
    ids: list[str] = []
    for index in range(file.num_row_groups):
        # Threads that read from a Python stream can outlive the interpreter and abort it.
        names, *columns = file.read_row_group(index, use_threads=False).columns
        part = values[len(ids) : len(ids) + len(names)]
        if listed:
            part[:] = columns[0].combine_chunks().flatten().to_numpy().reshape(part.shape)
        else:
            for at, column in enumerate(columns):
                part[:, at] = column.to_numpy()
        ids += names.to_pylist()
    return StoredMatrix(values, "parquet", ids, about.pop("columns", schema.names[1:]), about)
