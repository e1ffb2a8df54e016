"""The bytes of a file or a stream, unpacked, and as UTF-8 text."""

import codecs
import gzip
import io
import math
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from rankkern.errors import DataError
from rankkern.readers.errors import LIMITS, check_limit
from rankkern.spelling import option
from rankkern.support.job_files import note_input

_PIECE = 2**22
_UNPACKED_AT_ONCE = 2**27
_ENCODINGS = {"utf_8": "UTF-8", "utf_32": "UTF-32", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_OTHER_SCRIPTS = (
    *("cp1251", "gb18030", "cp932", "cp949", "big5"),
    *("cp1253", "cp1255", "cp1256", "cp874", "cp1250"),
)
# Windows-1252 shows other scripts as runs of accented letters, and Polish with signs inside words.
_GARBLED = re.compile(
    rb"(?!(.)\1)[\x82\x83\xa1-\xff]{4,}|(?<=[a-zA-Z])[\xa3\xa5\xaf\xb3\xb9\xbf](?=[a-z])"
)
_EXPORT = "; save the table as CSV or Parquet"
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old or a locked Excel workbook; save it as .xlsx or CSV",
    rb"\xfd7zXZ\0": "packed with xz; unpack it, or use gzip",
    rb"\x28\xb5\x2f\xfd": "packed with zstd; unpack it, or use gzip",
    rb"BZh[1-9]1AY&SY": "packed with bzip2; unpack it, or use gzip",
    rb"\x89HDF": "HDF5, as .h5ad and .loom files are; pass its matrix to rankkern.read",
    rb"ARROW1\0|FEA1.{,4}\0": "an Arrow or Feather file" + _EXPORT,
    rb"SQLite format 3\0": "an SQLite database" + _EXPORT,
    rb".{8}DUCK.\0": "a DuckDB database" + _EXPORT,
    rb"(RDX[23]\n)?X\n\0": "R's own format" + _EXPORT,
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": "a SAS file" + _EXPORT,
    rb"MATLAB [57]\.[03] MAT": "a MATLAB file" + _EXPORT,
    rb"Obj\x01": "an Avro file" + _EXPORT,
    rb"ORC[\0-\x08\x11]|ORC\n[\0-\x08]": "an ORC file" + _EXPORT,
    rb"\x80[\x02-\x05]": "a Python pickle" + _EXPORT,
    rb"%PDF-": "a PDF document" + _EXPORT,
    rb"(?i)\s*+<(\?xml|!doctype html|html)": "XML or a web page" + _EXPORT,
}
LINE_END = re.compile(rb"\r\n?|\n")


@dataclass(frozen=True)
class Source:
    suffix: str  # in lower case, without any .gz
    content: bytes
    gzipped: bool = False

    @classmethod
    def open(cls, source: str | os.PathLike[str] | IO[Any]) -> "Source":
        """A path, `-` for standard input, or an open file."""
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
        if name:
            note_input(name)
        try:
            if not isinstance(source, str | os.PathLike):
                content = b"".join(_pieces(source))
            elif name == "-":
                content = b"".join(_pieces(sys.stdin.buffer))
            elif os.path.isfile(name):
                check_limit("bytes", os.path.getsize(name))
                content = Path(name).read_bytes()
            else:  # a named pipe, whose size nobody knows
                with open(name, "rb") as stream:
                    content = b"".join(_pieces(stream))
            if gzipped := content.startswith(b"\x1f\x8b"):
                content = _unpacked(content)
        except (OSError, EOFError, UnicodeError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise DataError(f"it cannot be read: {cause}") from None
        return cls(Path(name.lower().removesuffix(".gz")).suffix, content, gzipped)

    def text(self, encoding: str | None, notes: list[str]) -> tuple[bytes, str]:
        """The content in UTF-8, and the encoding that it had."""
        content = self.content
        for start, what in _OTHER_FORMATS.items():
            if re.match(start, content, re.DOTALL):
                raise DataError(f"it is {what}")
        if encoding is None:
            encoding = _encoding_of(content)
            if encoding == "Windows-1252":
                _check_western(content)
                notes.append(
                    f"It is not UTF-8, and was read as {encoding}; see {option('encoding')}."
                )
            content = content if encoding == "UTF-8" else _recoded(content, encoding)
        else:
            content = _recoded(content, encoding)
        if (at := content.find(b"\0")) >= 0:
            raise DataError(
                f"line {line_at(content, at)} has a NUL byte, so it is not text; "
                f"if it is UTF-16 with no byte-order mark, pass {option('encoding', 'utf-16-le')}"
            )
        check_limit("bytes", len(content))
        _check_lines(content)
        return _without_fence(content.removeprefix(codecs.BOM_UTF8)), encoding


def line_at(content: bytes, at: int) -> int:
    ends = content.count(b"\n", 0, at) + content.count(b"\r", 0, at)
    return 1 + ends - content.count(b"\r\n", 0, at)


def lines_of(content: bytes, start: int = 0) -> Iterator[str]:
    """With their ends, whichever of the three kinds those are."""
    stream = io.BytesIO(content)
    stream.seek(start)
    return iter(io.TextIOWrapper(stream, "utf-8", newline=""))


def numbered_lines(content: bytes) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers from 1."""
    stripped = enumerate(map(str.strip, lines_of(content)), start=1)
    return ((number, line) for number, line in stripped if line)


def blank_out(content: bytes, lines: int) -> bytes:
    """Empty the first lines, so that the others keep their numbers."""
    for number, end in enumerate(LINE_END.finditer(content) if lines else (), start=1):
        if number == lines:
            return b"\n" * lines + content[end.end() :]
    return b"" if lines else content


def _pieces(stream: IO[Any] | gzip.GzipFile) -> Iterator[bytes]:
    size = 0
    while piece := stream.read(_PIECE):
        size += len(piece)
        check_limit("bytes", size)
        yield piece.encode() if isinstance(piece, str) else piece


def _unpacked(packed: bytes) -> bytes:
    """A large file is measured first, so that refusing it takes little memory."""
    pieces: list[bytes] = []
    stream = _pieces(gzip.GzipFile(fileobj=io.BytesIO(packed)))
    for piece in stream:
        pieces.append(piece)
        if len(pieces) * _PIECE > _UNPACKED_AT_ONCE:
            pieces.clear()
            size = sum(map(len, stream)) + _UNPACKED_AT_ONCE + _PIECE
            return gzip.GzipFile(fileobj=io.BytesIO(packed)).read(size)
    return b"".join(pieces)


def _encoding_of(content: bytes) -> str:
    """The first that decodes it. The settings turn off the library's guesses from language."""
    from charset_normalizer import from_bytes

    matches = from_bytes(
        content, 1, 1, math.inf, cp_isolation=list(_ENCODINGS), preemptive_behaviour=False
    )
    valid = {name for match in matches for name in match.could_be_from_charset}
    # If none does, decoding as the last one finds the line at fault.
    return _ENCODINGS[next((name for name in _ENCODINGS if name in valid), "cp1252")]


def _check_western(content: bytes) -> None:
    """Refuse text whose names would be nonsense in Windows-1252, which decodes nearly anything."""
    beyond_ascii = len(content.translate(None, bytes(range(128))))
    garbled = list(_GARBLED.finditer(content))
    if 20 * sum(len(each[0]) for each in garbled) > beyond_ascii:
        raise DataError(
            f"line {line_at(content, garbled[0].start())} is neither UTF-8 nor Western text; "
            + _other_encodings(content)
        )


def _other_encodings(content: bytes) -> str:
    """Advice: the encodings in which the first foreign word is all letters, with that word."""
    word = re.search(rb"[A-Za-z]{,20}[\x80-\xff][A-Za-z\x80-\xff]*+", content)
    offers = []
    for encoding in _OTHER_SCRIPTS:
        with suppress(UnicodeError):
            content.decode(encoding)
            if word and (text := word[0].decode(encoding)).isidentifier():
                offers.append(f"{option('encoding', encoding)} gives {text[:20]!r}")
    return f"name its encoding: {'; '.join(offers) or 'see ' + option('encoding')}"


def _recoded(content: bytes, encoding: str) -> bytes:
    try:
        return content.decode(encoding).encode()
    except UnicodeError as error:
        raise DataError(
            f"line {line_at(content, getattr(error, 'start', 0))} is not valid {encoding}; "
            + _other_encodings(content)
        ) from None


def _check_lines(content: bytes) -> None:
    """Leap to the last line end within the limit, so that a whole file takes a few searches."""
    longest = LIMITS["bytes in a line"]
    start = 0
    while len(content) - start > longest:
        end = content.rfind(b"\n", start, start + longest + 1)
        end = max(end, content.rfind(b"\r", max(end, start), start + longest + 1))
        if end < 0:
            check_limit("bytes in a line", longest + 1, f"line {line_at(content, start)}")
        start = end + 1


def _without_fence(content: bytes) -> bytes:
    """Text copied from Markdown comes between two lines of backticks."""
    if content.startswith(b"```") and content.rstrip().endswith(b"```"):
        return blank_out(content.rstrip()[:-3], 1)
    return content
