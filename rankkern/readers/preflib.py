"""PrefLib's .soc, .soi, .toc, .toi and .cat files, in the current layout or that before 2022."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.from_arrays import name_of, rows_from_lists
from rankkern.rankings.rows import Rows
from rankkern.readers import limits
from rankkern.readers.options import Options
from rankkern.readers.source import numbered_lines
from rankkern.support.arrays import Ints

SUFFIXES = (".soc", ".soi", ".toc", ".toi", ".cat")

_NUMBER = r"[0-9]{1,15}+"
_GROUP = rf"\s*+(?:{_NUMBER}|\{{\s*+(?:{_NUMBER}(?:\s*+,\s*+{_NUMBER})*+)?\s*+\}})\s*+"
_ORDER = re.compile(rf"{_GROUP}(?:,{_GROUP})*+,?|\s*+")
_OLD_TOTALS = re.compile(rf"{_NUMBER}\s*+,\s*+({_NUMBER})\s*+,\s*+{_NUMBER}")
_OLD_ITEM = re.compile(rf"({_NUMBER})\s*+,(.*)")


@dataclass(frozen=True)
class Ballots:
    """A file cut into its header's facts and its lines of data."""

    old: bool
    names: dict[int, str]  # by the file's own numbers
    voters: int | None
    body: list[tuple[int, str]]


def is_preflib(content: bytes) -> bool:
    if content[:100].lstrip().startswith(b"#"):
        return b"# NUMBER ALTERNATIVES:" in content[:10_000]
    lines = (line for _, line in numbered_lines(content))
    if not re.fullmatch("[0-9]{1,7}", first := next(lines, "")):
        return False
    numbers = [line.partition(",")[0] for line in islice(lines, int(first))]
    counted = any(numbers == [str(at + base) for at in range(len(numbers))] for base in (0, 1))
    return counted and _OLD_TOTALS.fullmatch(next(lines, "")) is not None


def split(content: bytes) -> Ballots:
    lines = list(numbered_lines(content))
    if not lines:
        raise DataError("it is empty")
    if re.fullmatch(_NUMBER, lines[0][1]):
        return _split_old(lines)
    fields = (line[1:].partition(":") for _, line in lines if line.startswith("#"))
    header = {key.strip().upper(): value.strip() for key, _, value in fields}
    n, voters = header.get("NUMBER ALTERNATIVES", ""), header.get("NUMBER VOTERS", "")
    if not re.fullmatch(_NUMBER, n):
        raise DataError(
            "it has no line '# NUMBER ALTERNATIVES: n', nor does it start with n as PrefLib's "
            "files did before 2022"
        )
    limits.check("named items", int(n))
    first = 0 if "ALTERNATIVE NAME 0" in header else 1
    names = {at: header.get(f"ALTERNATIVE NAME {at}", "") for at in range(first, first + int(n))}
    body = [(number, line) for number, line in lines if not line.startswith("#")]
    return Ballots(False, names, int(voters) if re.fullmatch(_NUMBER, voters) else None, body)


def _split_old(lines: list[tuple[int, str]]) -> Ballots:
    n = int(lines[0][1])
    limits.check("named items", n)
    if len(lines) < n + 2:
        raise DataError(f"it announces {n} items, but ends before their names and totals do")
    names: dict[int, str] = {}
    for number, line in lines[1 : n + 1]:
        item = _OLD_ITEM.fullmatch(line)
        if item is None or int(item[1]) in names:
            raise DataError(f"line {number}: expected a new 'number,name', found {shown(line)}")
        names[int(item[1])] = item[2].strip()
    number, line = lines[n + 1]
    if (totals := _OLD_TOTALS.fullmatch(line)) is None:
        raise DataError(f"line {number}: expected 'voters,votes,orders', found {shown(line)}")
    return Ballots(True, names, int(totals[1]), lines[n + 2 :])


def item_names(ballots: Ballots, notes: list[str]) -> list[str]:
    names = {number: name_of(name or number) for number, name in ballots.names.items()}
    uses = Counter(names.values())
    if len(uses) < len(names):
        notes.append("Items that share a name were told apart by their numbers.")
    return [name if uses[name] == 1 else f"{name} ({number})" for number, name in names.items()]


def parse(
    ballots: Ballots, names: list[str], options: Options, faults: Faults
) -> tuple[Rows, Ints]:
    """The rows that are kept, and the count of every line."""
    numbers = {own: at for at, own in enumerate(ballots.names)}
    unranked = {own for own, at in numbers.items() if {str(own), names[at]} & options.markers}
    unranked |= {int(marker) for marker in options.markers if re.fullmatch(_NUMBER, marker)}
    numbers |= dict.fromkeys(unranked, -1)
    separator = "," if ballots.old else ":"
    counts, lengths = np.zeros((2, len(ballots.body)), dtype=np.int64)
    members: list[int] = []
    levels: list[int] = []
    for row, (_, line) in enumerate(ballots.body):
        count, found, order = line.partition(separator)
        if not (found and re.fullmatch(_NUMBER, count.strip()) and _ORDER.fullmatch(order)):
            form = f"count{separator} item,item,{{tied,tied}}"
            faults.reject(row, f"expected '{form}', found {shown(line)}")
            continue
        counts[row] = int(count.strip())
        groups = [re.findall("[0-9]+", own) for own in re.findall(r"\{[^}]*\}|[0-9]+", order)]
        try:
            items = [numbers[int(item)] for group in groups for item in group]
        except KeyError as error:
            faults.reject(row, f"there is no item {error.args[0]} in the file's header")
            continue
        lengths[row] = len(items)
        members += items
        levels += [level for level, group in enumerate(groups) for _ in group]
    listed = np.array(members, dtype=np.int32)
    return rows_from_lists(listed, lengths, np.array(levels), names, options.last, faults), counts
