"""Thrift's compact encoding, as far as Parquet's page headers and footer use it."""

from typing import Any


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
