"""ABIF, the Aggregated Ballot Information Format: `4: a > b = c`, or rated, `4: a/5, b/2`."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, islice

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.from_arrays import BLANK, name_of
from rankkern.readers.assembly import Parsed
from rankkern.readers.ballots import NUMBER, Levels, parse_ballots
from rankkern.readers.errors import ReadError
from rankkern.readers.items import without_unused
from rankkern.readers.options import Options
from rankkern.readers.source import numbered_lines
from rankkern.readers.tables import SAMPLE
from rankkern.spelling import option

_NAME = r'(\[[^\]]*+\]|"[^"]*+"|[^\[\]">=,/#:&<*]++)'
_REMARK = r"\s*+(?:#.*+)?"
_COUNT = re.compile(rf"({NUMBER})\s*+[:*]")
_TERM = re.compile(rf"\s*+{_NAME}\s*+(?:/\s*+(-?{NUMBER}(?:\.[0-9]++)?))?\s*+([>=,]|(?=#)|\Z)")
_DECLARATION = re.compile(rf"=\s*+{_NAME}\s*+:\s*+{_NAME}{_REMARK}")
_OLD_DECLARATION = re.compile(rf"(?=\[){_NAME}\s*+:\s*+{_NAME}{_REMARK}")


def is_abif(content: bytes) -> bool:
    """Every ballot opens with a count, which is not just the start of a name such as `9:30`."""
    lines = (line for _, line in numbered_lines(content) if not _is_remark(line))
    ballots = list(islice((line for line in lines if not _declared(line)), SAMPLE))
    counts = [int(count[1]) for count in map(_COUNT.match, ballots) if count]
    if len(counts) < len(ballots) or not any(set(line) & set(">=/") for line in ballots):
        return False
    if any(re.search(r"[>=&]\s*+[0-9]++\s*+[:*]", line) for line in ballots):
        return False
    times = all(re.match("[0-9]++:[0-9]", line) for line in ballots)
    if times and not any(re.search(r"[>=,]\s*+[0-9]", line) for line in ballots):
        return False
    if len(counts) > 2 and counts == list(range(1, len(counts) + 1)):
        raise ReadError(
            "the numbers 1, 2, 3, ... before the rankings could count voters (pass "
            f"{option('layout', 'abif')}) or number the lines (pass {option('delimiter', ':')} "
            f"{option('header', False)} {option('id_column', '1')})",
            {"layout": "abif"},
        )
    return True


def parse(content: bytes, options: Options, faults: Faults, notes: list[str]) -> Parsed:
    lines = [(at, line) for at, line in numbered_lines(content) if not _is_remark(line)]
    full_names = dict(filter(None, (_declared(line) for _, line in lines)))
    items = {name: at for at, name in enumerate(dict.fromkeys(full_names.values()))}
    declared = np.arange(len(items))

    def number(token: str) -> int:
        name = full_names.get(token, token)
        return BLANK if {token, name} & options.markers else items.setdefault(name, len(items))

    def ballot_of(line: str) -> tuple[int, Levels]:
        if not (count := _COUNT.match(line)):
            raise DataError(f"expected 'count: item > item = tied', found {shown(line)}")
        return int(count[1]), [list(map(number, tied)) for tied in _levels(line[count.end() :])]

    body = [(at, line) for at, line in lines if not _declared(line)]
    parsed = parse_ballots("abif", body, ballot_of, items, options, faults)
    rows, names = without_unused(parsed.rows, parsed.names, declared)
    return replace(parsed, rows=rows, names=names)


def _is_remark(line: str) -> bool:
    return line.startswith(("#", "{"))  # the second opens metadata


def _declared(line: str) -> tuple[str, str] | None:
    """The short and the full name of `=short:[Full Name]`, or of the older `[Full Name]:short`."""
    if line[0] not in "=[":
        return None
    if new := _DECLARATION.fullmatch(line):
        short, full = map(_bare, new.group(1, 2))
    elif old := _OLD_DECLARATION.fullmatch(line):
        full, short = map(_bare, old.group(1, 2))
    else:
        return None
    return (short, full) if short and full else None


@lru_cache(maxsize=1024)
def _bare(name: str) -> str:
    return name_of((name[1:-1] if name[0] in '["' else name).strip())


def _levels(ballot: str) -> list[list[str]]:
    """By the signs, or by the ratings where commas leave the order to them."""
    terms: list[re.Match[str]] = []
    if re.fullmatch(_REMARK, ballot):
        return []
    while not terms or terms[-1][3]:
        start = terms[-1].end() if terms else 0
        if not (term := _TERM.match(ballot, start)) or not _bare(term[1]):
            raise DataError(
                f"expected a name at {shown(ballot[start:])}; one with a sign needs [brackets]"
            )
        terms.append(term)
    if any(term[3] == "," for term in terms):
        if not all(term[2] for term in terms):
            raise DataError("a comma gives no order unless each name has a rating, as in a/5, b/2")
        terms.sort(key=lambda term: -float(term[2]))
        rated = groupby(terms, lambda term: float(term[2]))
        return [[_bare(term[1]) for term in tied] for _, tied in rated]
    levels: list[list[str]] = [[]]
    for term in terms:
        levels[-1].append(_bare(term[1]))
        levels += [[]] if term[3] == ">" else []
    return levels
