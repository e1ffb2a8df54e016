"""BLT, from Hill, Wichmann and Woodall's Algorithm 123, with OpenSTV's ties, skips and remarks."""

import re

from rankkern.errors import DataError
from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.from_arrays import UNDERVOTE
from rankkern.readers import limits
from rankkern.readers.ballots.ballots import NUMBER, Levels, look_up, numbered_items, parse_ballots
from rankkern.readers.columns import some
from rankkern.readers.containers.source import numbered_lines
from rankkern.readers.options import Options
from rankkern.readers.parsed import Parsed

_SIZES = re.compile(rf"({NUMBER})\s++{NUMBER}")
_WITHDRAWN = re.compile(rf"(?:-{NUMBER}\s*+)++")
_PLACE = rf"(?:-|{NUMBER}(?:={NUMBER})*+)"
_BALLOT = re.compile(rf"(?:\([^)]*+\)\s*+)?({NUMBER})(?:\.0*+)?((?:\s++{_PLACE})*+)")
_WITHOUT_REMARK = re.compile(r'(?:"[^"]*+"|[^#])*+')
_NAME = re.compile(r'"((?:[^"]|"")*+)"|([^\s,]++)')


def is_blt(content: bytes) -> bool:
    """Two numbers come first, and a lone 0 stands before a quoted name."""
    first = next(numbered_lines(content), (0, ""))[1].partition("#")[0].strip()
    return bool(_SIZES.fullmatch(first) and re.search(rb'[\r\n]0\s++"', content))


def parse(content: bytes, options: Options, faults: Faults, notes: list[str]) -> Parsed:
    bare = ((at, _WITHOUT_REMARK.findall(line)[0].strip()) for at, line in numbered_lines(content))
    lines = [(at, line) for at, line in bare if line]
    if not lines or not (sizes := _SIZES.fullmatch(lines[0][1])):
        raise DataError("a BLT file starts with the numbers of candidates and of seats")
    limits.check("named items", n := int(sizes[1]))
    end = next((at for at, (_, line) in enumerate(lines) if line == "0"), None)
    if end is None:
        raise DataError("no line '0' ends the ballots; is the file cut short?")
    given = _candidates([line for _, line in lines[end + 1 :]], n)
    names, items = numbered_items(dict(enumerate(given, start=1)), options, notes)
    items.setdefault(0, UNDERVOTE)
    body = lines[1:end]
    if body and _WITHDRAWN.fullmatch(body[0][1]):
        gone = [int(own) for own in re.findall("[0-9]+", body.pop(0)[1])]
        withdrawn = some(names[own - 1] for own in gone if 0 < own <= n)
        notes.append(f"Withdrawn, but kept as the voters ranked them: {withdrawn}.")

    def ballot_of(line: str) -> tuple[int, Levels]:
        if not (ballot := _BALLOT.fullmatch(line)):
            raise DataError(f"expected 'count item item=tied 0', found {shown(line)}")
        places = ballot[2].replace("-", "0").split()
        return int(ballot[1]), look_up([place.split("=") for place in places], items)

    return parse_ballots("blt", body, ballot_of, names, options, faults)


def _candidates(lines: list[str], n: int) -> list[str]:
    """A name on each line, perhaps before a party, or all names and the title in a row."""
    words = [
        [quoted.replace('""', '"').strip() or bare for quoted, bare in _NAME.findall(line)]
        for line in lines
    ]
    every = [word for own in words for word in own]
    if len(lines) <= n and len(every) in (n, n + 1):
        return every[:n]
    if len(lines) < n:
        raise DataError(f"it announces {n:,} candidates, but their names do not follow the ballots")
    return [line.partition('"')[0].strip() or words[at][0] for at, line in enumerate(lines[:n])]
