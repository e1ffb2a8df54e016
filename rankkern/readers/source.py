"""The bytes of a file or of standard input."""

import gzip
import os
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

from rankkern.errors import DataError, OptionError


@dataclass(frozen=True)
class Source:
    name: str
    suffix: str  # in lower case, without any .gz
    content: bytes

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Source":
        """`-` is standard input."""
        piped = os.fspath(path) == "-"
        name = "standard input" if piped else os.fspath(path)
        try:
            content = sys.stdin.buffer.read() if piped else Path(path).read_bytes()
            if content.startswith(b"\x1f\x8b"):
                content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise DataError(f"cannot read {name}: {cause}") from None
        return cls(name, Path(os.fspath(path).lower().removesuffix(".gz")).suffix, content)

    def text(self, encoding: str | None) -> str:
        if self.content.startswith(b"PK\x03\x04"):
            raise DataError(f"{self.name} is a workbook or a zip archive; save it as CSV")
        try:
            text = self.content.decode(encoding or "utf-8")
        except LookupError:
            raise OptionError(f"there is no --encoding {encoding!r}") from None
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            raise DataError(
                f"{self.name}, line {line}: not valid {encoding or 'UTF-8'}; "
                "name the encoding, as in --encoding cp1252 or --encoding utf-16"
            ) from None
        if "\0" in text:
            raise DataError(f"{self.name} is not text; if it is UTF-16, pass --encoding utf-16-le")
        return text.removeprefix("\ufeff")


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers from 1."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return [(number, line.strip()) for number, line in enumerate(lines, start=1) if line.strip()]
