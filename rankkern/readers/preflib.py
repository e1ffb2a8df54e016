"""PrefLib's .soc, .soi, .toc, .toi and .cat files, in the format used since September 2022."""

import re
import warnings
from dataclasses import replace

import numpy as np

from rankkern.errors import DataError, RankkernWarning
from rankkern.rankings.collection import Rankings, is_last
from rankkern.rankings.rows import Rows
from rankkern.readers.source import numbered_lines

SUFFIXES = (".soc", ".soi", ".toc", ".toi", ".cat")

_GROUP = r"\s*(?:\d+|\{\s*(?:\d+(?:\s*,\s*\d+)*)?\s*\})\s*"
_LINE = re.compile(rf"(\d{{1,18}})\s*:({_GROUP}(?:,{_GROUP})*|\s*)")


def is_preflib(text: str) -> bool:
    return text.lstrip().startswith("#") and "# NUMBER ALTERNATIVES:" in text[:10_000]


def read_preflib(name: str, text: str, unranked: str | None) -> tuple[Rankings, list[int]]:
    """The rankings with their counts, and the line of each."""
    lines = numbered_lines(text)
    fields = (line[1:].partition(":") for _, line in lines if line.startswith("#"))
    header = {key.strip(): value.strip() for key, _, value in fields}
    if not header.get("NUMBER ALTERNATIVES", "").isdecimal():
        raise DataError(
            f"{name} has no line '# NUMBER ALTERNATIVES: n'; only PrefLib's current format, "
            "in use since September 2022, can be read"
        )
    n = int(header["NUMBER ALTERNATIVES"])
    names = [header.get(f"ALTERNATIVE NAME {item}") or str(item) for item in range(1, n + 1)]

    body = [(number, line) for number, line in lines if not line.startswith("#")]
    counts, lengths = [], []
    members: list[int] = []
    tied: list[bool] = []
    for row, (number, line) in enumerate(body):
        try:
            count, groups = _parse(line, names)
        except DataError as error:
            raise DataError(f"{name}, row {row + 1} (line {number}): {error}") from None
        counts.append(count)
        lengths.append(sum(map(len, groups)))
        members += [item - 1 for group in groups for item in group]
        tied += [at > 0 for group in groups for at in range(len(group))]

    if header.get("NUMBER VOTERS", "").isdecimal() and int(header["NUMBER VOTERS"]) != sum(counts):
        warnings.warn(
            f"{name} announces {header['NUMBER VOTERS']} voters but holds {sum(counts)}; "
            "it may be cut short",
            RankkernWarning,
            stacklevel=2,
        )
    rows = Rows.layered(
        np.array(members, np.int32), np.array(tied, np.bool_), np.array(lengths), is_last(unranked)
    )
    try:
        data = Rankings.assemble(rows, names, must_be_complete=unranked is None)
    except DataError as error:
        raise DataError(f"{name}: {error}") from None
    return replace(data, counts=np.array(counts, dtype=np.int64)), [number for number, _ in body]


def _parse(line: str, names: list[str]) -> tuple[int, list[list[int]]]:
    match = _LINE.fullmatch(line)
    if match is None:
        raise DataError(f"expected 'count: item,item,{{tied,tied}}', found {line[:60]!r}")
    texts = re.findall(r"\{[^}]*\}|\d+", match[2])
    groups = [[int(item) for item in re.findall(r"\d+", text)] for text in texts]
    seen: set[int] = set()
    for item in (item for group in groups for item in group):
        if not 1 <= item <= len(names):
            raise DataError(f"there is no item {item}; they are numbered from 1 to {len(names)}")
        if item in seen:
            raise DataError(f"item {item} ({names[item - 1]!r}) is repeated")
        seen.add(item)
    if not seen:
        raise DataError("it ranks no item")
    return int(match[1]), groups
