"""PrefLib's .soc, .soi, .toc, .toi and .cat files, in the current layout or that before 2022."""

import re
from dataclasses import dataclass, replace
from itertools import islice

from rankkern.errors import DataError
from rankkern.rankings.faults import Faults, shown
from rankkern.readers.assembly import Parsed
from rankkern.readers.ballots import NUMBER, Levels, Lines, look_up, numbered_items, parse_ballots
from rankkern.readers.errors import check_limit
from rankkern.readers.options import Options
from rankkern.readers.source import numbered_lines

SUFFIXES = (".soc", ".soi", ".toc", ".toi", ".cat")

_GROUP = rf"\s*+(?:{NUMBER}|\{{\s*+(?:{NUMBER}(?:\s*+,\s*+{NUMBER})*+)?\s*+\}})\s*+"
_ORDER = re.compile(rf"{_GROUP}(?:,{_GROUP})*+,?|\s*+")
_OLD_TOTALS = re.compile(rf"{NUMBER}\s*+,\s*+({NUMBER})\s*+,\s*+{NUMBER}")
_OLD_ITEM = re.compile(rf"({NUMBER})\s*+,(.*)")


@dataclass(frozen=True)
class _File:
    """A file cut into its header's facts and its lines of data."""

    names: dict[int, str]  # by the file's own numbers
    voters: int | None
    body: Lines
    imbued: bool = False  # PrefLib added the items that a voter left out, as a last tie


def is_preflib(content: bytes) -> bool:
    if content[:100].lstrip().startswith(b"#"):
        return b"# NUMBER ALTERNATIVES:" in content[:10_000]
    lines = (line for _, line in numbered_lines(content))
    if not re.fullmatch("[0-9]{1,7}", first := next(lines, "")):
        return False
    numbers = [line.partition(",")[0] for line in islice(lines, int(first))]
    counted = any(numbers == [str(at + base) for at in range(len(numbers))] for base in (0, 1))
    return counted and _OLD_TOTALS.fullmatch(next(lines, "")) is not None


def is_old(content: bytes) -> bool:
    return re.fullmatch(NUMBER, next(numbered_lines(content), (0, ""))[1]) is not None


def _split(content: bytes) -> _File:
    lines = list(numbered_lines(content))
    if not lines:
        raise DataError("it is empty")
    if is_old(content):
        return _split_old(lines)
    fields = (line[1:].partition(":") for _, line in lines if line.startswith("#"))
    header = {key.strip().upper(): value.strip() for key, _, value in fields}
    n = header.get("NUMBER ALTERNATIVES", "")
    voters = header.get("NUMBER VOTERS", "")
    if not re.fullmatch(NUMBER, n):
        raise DataError(
            "it has no line '# NUMBER ALTERNATIVES: n', nor does it start with n as PrefLib's "
            "files did before 2022"
        )
    check_limit("named items", int(n))
    first = 0 if "ALTERNATIVE NAME 0" in header else 1
    names = {at: header.get(f"ALTERNATIVE NAME {at}", "") for at in range(first, first + int(n))}
    body = [(number, line) for number, line in lines if not line.startswith("#")]
    imbued = (header.get("DATA TYPE"), header.get("MODIFICATION TYPE")) == ("toc", "imbued")
    return _File(names, int(voters) if re.fullmatch(NUMBER, voters) else None, body, imbued)


def _split_old(lines: Lines) -> _File:
    n = int(lines[0][1])
    check_limit("named items", n)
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
    return _File(names, int(totals[1]), lines[n + 2 :])


def parse(content: bytes, options: Options, faults: Faults, notes: list[str]) -> Parsed:
    file = _split(content)
    names, items = numbered_items(file.names, options, notes)
    separator = "," if is_old(content) else ":"

    def ballot_of(line: str) -> tuple[int, Levels]:
        count, has_count, order = line.partition(separator)
        if not (has_count and re.fullmatch(NUMBER, count.strip()) and _ORDER.fullmatch(order)):
            form = f"count{separator} item,item,{{tied,tied}}"
            raise DataError(f"expected '{form}', found {shown(line)}")
        groups = [re.findall("[0-9]+", group) for group in re.findall(r"\{[^}]*\}|[0-9]+", order)]
        if file.imbued and len(groups) > 1 and len(groups[-1]) > 1:
            groups.pop()  # or the summaries would count it as draws
        return int(count.strip()), look_up(groups, items)

    if file.imbued:
        options = replace(options, unranked="last")
    parsed = parse_ballots("preflib", file.body, ballot_of, names, options, faults)
    parsed = replace(parsed, needs_unranked=not file.imbued)
    voters = sum(parsed.counts.tolist())
    if file.voters not in (None, voters) and len(parsed.rows) and not faults.skipped:
        raise DataError(
            f"it announces {file.voters:,} voters but holds {voters:,}; if it was not cut short, "
            "correct its header"
        )
    return parsed
