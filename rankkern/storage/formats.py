"""Write a matrix in any format, and read any of them back."""

import csv
import gzip
import importlib
import io
import os
import re
import sys
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from tokenize import TokenError
from typing import BinaryIO, cast

from rankkern.errors import DataError, OptionError, RankkernError
from rankkern.spelling import option
from rankkern.storage import BINARY_FORMATS, npy, parquet_writer, text
from rankkern.storage.contents import Header, StoredMatrix
from rankkern.support.arrays import Array

# What the parsers below us raise on damaged bytes.
_DAMAGE = (ValueError, LookupError, TypeError, EOFError, TokenError, csv.Error, zlib.error)
_NAME_BYTES = 150  # of a row or a column, as text and as JSON
_ENTRY_SECONDS = {"npy": 6e-9, "parquet": 6e-9, "csv": 1.2e-7, "libsvm": 1.8e-7}


def write(
    header: Header,
    blocks: Generator[Array, None, None],
    form: str,
    stream: BinaryIO,
    start: int = 0,
) -> None:
    """Every format but Parquet writes a block before it asks for the next one, and so can go on
    from row `start` in a stream that holds the rows before it.
    """
    with closing(blocks):
        if form == "parquet":
            parquet_writer.write(header, blocks, stream)
        else:
            writer = {"npy": npy.write, "csv": text.write_csv, "libsvm": text.write_libsvm}[form]
            writer(header, blocks, stream, start)


def quicker_formats(form: str) -> list[str]:
    return [] if form in BINARY_FORMATS else [option("format", "npy")]


def load_writer(form: str) -> None:
    """Import what `write` would, for a caller that measures its memory first."""
    if form != "npy":
        importlib.import_module("pyarrow" if form == "parquet" else "pyarrow.compute")


def writing_bytes(header: Header, form: str) -> int:
    """The most memory that `write` takes, beside its libraries."""
    names = _NAME_BYTES * sum(header.shape)
    if form == "parquet":
        return names + parquet_writer.writing_bytes(header)
    return names + (0 if form == "npy" else 300 * max(text.TEXT_GROUP_ENTRIES, header.shape[1]))


def writing_seconds(shape: tuple[int, int], form: str) -> float:
    """Roughly, on a disk that takes 1 GB a second."""
    return shape[0] * shape[1] * _ENTRY_SECONDS[form]


def load(source: str | os.PathLike[str] | BinaryIO, *, mmap: bool = False) -> StoredMatrix:
    """Read back a matrix that `rankkern gram` wrote, in any format, plain or gzipped.

    `source` is a path, `-` for standard input, or a binary stream. The format is told from the
    content. With `mmap`, the values of an .npy file stay on the disk, read-only.
    """
    if isinstance(source, io.TextIOBase):
        raise TypeError("load needs a path or a binary stream; open the file with 'rb'")
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    name = "standard input" if path == "-" else path or "the stream"
    with blaming(name), ExitStack() as stack:
        if path is None or path == "-":
            stream = sys.stdin.buffer if path else cast(BinaryIO, source)
            path = None
        else:
            stream = stack.enter_context(open(path, "rb"))
        if path is None or not stream.seekable():
            stream = io.BytesIO(stream.read())
            path = None
        if _start(stream).startswith(b"\x1f\x8b"):
            stream = io.BytesIO(gzip.decompress(stream.read()))
            path = None
        if mmap and not (path and _start(stream).startswith(npy.MAGIC)):
            raise OptionError(f"mmap needs the path of a plain .npy file, not {name}")
        return _read(stream, path if mmap else None)


@contextmanager
def blaming(name: str, wanted: str = "a matrix") -> Iterator[None]:
    """Turn whatever goes wrong in reading a matrix into an error that names the file."""
    try:
        yield
    except OptionError:
        raise
    except RankkernError as error:
        raise DataError(f"cannot read {name} as {wanted}: {error}") from None
    except OSError as error:
        raise DataError(f"cannot read {name}: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise DataError(f"{name} is damaged or cut short: {error}") from None


def _start(stream: BinaryIO) -> bytes:
    start = stream.read(64)
    stream.seek(0)
    return start


def _read(stream: BinaryIO, mapped_path: str | None) -> StoredMatrix:
    start = _start(stream)
    if start.startswith(npy.MAGIC):
        return npy.read(stream, mapped_path)
    if start.startswith(parquet_writer.MAGIC):
        from rankkern.storage import parquet

        return parquet.read(stream)
    if re.match(rb'(\xef\xbb\xbf)?(id|"id"),', start):
        return text.read_csv(stream)
    if re.match(rb"[-+.\de]+ +\d+:", start):
        return text.read_libsvm(stream)
    raise DataError(
        "it is not .npy, Parquet, LIBSVM, or CSV that starts with `id,`" if start else "it is empty"
    )
