"""Sizes, times, counts and names as people read and write them."""

import math
import re

from rankkern.errors import OptionError
from rankkern.spelling import option

_PREFIXES = ("", "k", "M", "G", "T", "P")


def parse_bytes(size: int | str) -> int:
    """`2GB`, `512 MiB` or a plain number of bytes."""
    match = re.fullmatch(r"(\d+\.?\d*)\s*(?:([kmgt])(i?))?b?", str(size).strip().lower())
    if match is None or float(match[1]) <= 0:
        raise OptionError(
            f"{option('max_memory')} must be a size such as 2GB or 500MB, not {size!r}"
        )
    power = " kmgt".index(match[2] or " ")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)


def format_bytes(size: float) -> str:
    """Three digits and a decimal unit."""
    for power, prefix in enumerate(_PREFIXES):
        if size < 999.5 * 1000**power:
            return f"{size / 1000**power:.3g} {prefix}B"
    return f"{format_count(size)} bytes"


def format_count(count: float) -> str:
    """Every digit up to a trillion, then a power of ten. Takes integers too large for a float."""
    if count < 10**12:
        return f"{int(count):,}"
    return "over 10^300" if count > 10**300 else f"about 10^{math.log10(count):.0f}"


def format_seconds(seconds: float) -> str:
    """A rough duration."""
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{format_count(seconds / length)} {unit}"
    return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """Show control characters, which users' names may hold, instead of sending them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
