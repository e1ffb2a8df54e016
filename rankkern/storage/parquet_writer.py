"""Write a matrix as Parquet: a column `id`, then a fixed-size list `values` or each feature.

Arrow's writer works out two nesting levels for every entry of a list, which takes several times
as long as the disk does. A matrix's levels are known beforehand, so a page here is a few bytes of
them and then the values as they lie in memory. With a column for each of very many features, it
needs over twice the memory of this one. parquet.thrift defines the structs' fields.
"""

import base64
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from rankkern.storage.contents import Checksum, Header
from rankkern.support.arrays import Array

MAGIC = b"PAR1"
CHECKSUM_KEY = b"rankkern.checksum"

_LIST_GROUP_BYTES = 2**22  # it stays in the processor's cache
_COLUMNS_GROUP_BYTES = 2**25  # the footer lists each feature of each group
_MOST_GROUPS = 2**15 - 1  # some readers number them in 16 bits

_NUMBER_TYPES = {4: 4, 8: 5}
_TEXT_TYPE = 6
_OPTIONAL = 1
_REPEATED = 2
_PLAIN = 0
_RUN_LENGTHS = 3
_UNCOMPRESSED = 0
_DATA_PAGE = 0
_UTF8 = 0
_LIST = 3
_LIST_PATH = ["values", "list", "element"]


# Thrift's compact encoding, as far as the page headers and the footer use it.


class Long(int):
    """An i64. A plain int is an i32."""


class Struct(bytes):
    """One that is encoded already."""


_TYPES = {int: 5, Long: 6, str: 8, bytes: 8, list: 9, Struct: 12}


def struct(*fields: Any) -> Struct:
    """The fields numbered 1, 2, ..., of which there may be 15. None leaves one out."""
    parts = []
    last = 0
    for number, value in enumerate(fields, start=1):
        if value is not None:
            parts += [bytes([(number - last) << 4 | _TYPES[type(value)]]), _encoded(value)]
            last = number
    return Struct(b"".join(parts) + b"\0")


def varint(number: int) -> bytes:
    digits = bytearray()
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    return bytes([*digits, number])


def _encoded(value: Any) -> bytes:
    if isinstance(value, Struct):
        return value
    if isinstance(value, int):
        return varint(2 * value)  # none is negative
    if isinstance(value, list):
        kind = _TYPES[type(value[0]) if value else Struct]
        size = len(value)
        head = bytes([size << 4 | kind]) if size < 15 else bytes([0xF0 | kind]) + varint(size)
        return head + b"".join(map(_encoded, value))
    text: bytes = value.encode() if isinstance(value, str) else value
    return varint(len(text)) + text


def write(header: Header, blocks: Iterator[Array], stream: BinaryIO) -> None:
    number = _NUMBER_TYPES[header.dtype.itemsize]
    width = header.shape[1]
    checksum = Checksum(header)
    file = _Chunks(stream)
    groups = []
    for rows, values in header.regroup(checksum.over(blocks), _group_height(header)):
        height = len(values)
        start = file.size
        present = _sized(_run(height, 1))
        ids = b"".join(_sized(name.encode()) for name in header.ids[rows])
        chunks = [file.add(["id"], _TEXT_TYPE, height, present, ids)]
        if header.holds_features:
            columns = zip(header.columns, values.T.copy(), strict=True)
            chunks += [file.add([name], number, height, present, each) for name, each in columns]
        else:
            # The first levels mark where a row starts, the second that nothing is null.
            count = height * max(1, width)
            levels = _sized((_run(1, 0) + _run(width - 1, 1)) * height)
            levels += _sized(_run(count, 3 if width else 1))
            chunks.append(file.add(_LIST_PATH, number, count, levels, values.reshape(-1)))
        groups.append(struct(chunks, Long(file.size - start), Long(height)))

    notes = _notes(header)
    if checksum.wanted:
        notes.append(struct(CHECKSUM_KEY, str(checksum)))
    footer = struct(1, _schema(header, number), Long(len(header.ids)), groups, notes, "rankkern")
    stream.writelines([footer, len(footer).to_bytes(4, "little"), MAGIC])


def writing_bytes(header: Header) -> int:
    """A row group, its transpose, and the footer, which lists each column of each group."""
    height, width = header.shape
    rows = _group_height(header)
    columns = 1 + (width if header.holds_features else 1)
    return rows * (2 * width * header.dtype.itemsize + 200) + 400 * columns * (5 + height // rows)


def _group_height(header: Header) -> int:
    height, width = header.shape
    size = _COLUMNS_GROUP_BYTES if header.holds_features else _LIST_GROUP_BYTES
    fitting = size // (max(1, width) * header.dtype.itemsize)
    return max(1, min(height, fitting), -(-height // _MOST_GROUPS))


class _Chunks:
    """Counts the bytes itself, since a pipe cannot tell its position."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.size = len(MAGIC)
        stream.write(MAGIC)

    def add(self, path: list[str], kind: int, count: int, levels: bytes, values: Any) -> Struct:
        """Write one column of one group as a single page. Returns its entry in the footer."""
        content = memoryview(values if kind == _TEXT_TYPE else values.view(np.uint8))
        length = len(levels) + len(content)
        layout = struct(count, _PLAIN, _RUN_LENGTHS, _RUN_LENGTHS)
        head = struct(_DATA_PAGE, length, length, None, layout)
        self._stream.writelines([head + levels, content])
        start = Long(self.size)
        size = Long(len(head) + length)
        self.size += size
        encodings = [_PLAIN, _RUN_LENGTHS]
        about = struct(kind, encodings, path, _UNCOMPRESSED, Long(count), size, size, None, start)
        return struct(None, Long(0), about)


def _run(length: int, level: int) -> bytes:
    return varint(2 * length) + bytes([level]) if length > 0 else b""


def _sized(content: bytes) -> bytes:
    return len(content).to_bytes(4, "little") + content


def _schema(header: Header, number: int) -> list[Struct]:
    """The tree of fields, depth first: type, length, repetition, name, children and meaning."""
    if header.holds_features:
        fields = [struct(number, None, _OPTIONAL, name) for name in header.columns]
    else:
        fields = [
            struct(None, None, _OPTIONAL, _LIST_PATH[0], 1, _LIST),
            struct(None, None, _REPEATED, _LIST_PATH[1], 1),
            struct(number, None, _OPTIONAL, _LIST_PATH[2]),
        ]
    root = struct(None, None, None, "schema", 1 + (len(fields) if header.holds_features else 1))
    return [root, struct(_TEXT_TYPE, None, _OPTIONAL, "id", None, _UTF8), *fields]


def _notes(header: Header) -> list[Struct]:
    """The record, and Arrow's schema, which alone can say that the lists have one size."""
    import pyarrow as pa

    number = pa.from_numpy_dtype(header.dtype)
    if header.holds_features:
        fields = [(name, number) for name in header.columns]
        record = header.to_json()
    else:
        fields = [("values", pa.list_(number, header.shape[1]))]
        record = header.to_json(columns=list(header.columns))
    schema = pa.schema([("id", pa.string()), *fields], {"rankkern": record})
    return [
        struct("rankkern", record),
        struct("ARROW:schema", base64.b64encode(schema.serialize())),
    ]
