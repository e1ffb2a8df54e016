"""BLT, from Hill, Wichmann and Woodall's Algorithm 123, with OpenSTV's ties, skips and remarks."""

import csv
import re

from rankkern.errors import DataError
from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.from_arrays import UNDERVOTE
from rankkern.readers.assembly import Parsed
from rankkern.readers.ballots import NUMBER, Levels, Lines, look_up, numbered_items, parse_ballots
from rankkern.readers.errors import check_limit, some
from rankkern.readers.options import Options
from rankkern.readers.source import numbered_lines

_SIZES = re.compile(rf"({NUMBER})(?:\s++|,){NUMBER},*+")
_WITHDRAWN = re.compile(rf"(?:-{NUMBER}\s*+)++")
_PLACE = rf"(?:-|{NUMBER}(?:={NUMBER})*+)"
_BALLOT = re.compile(rf"(?:\([^)]*+\)\s*+)?({NUMBER})(?:\.0*+)?((?:\s++{_PLACE})*+)")
_LAST_BALLOTS = re.compile(r'((?:[^"a-zA-Z]*\s)?)0(\s++".*+)?')
_WITHOUT_REMARK = re.compile(r'(?:"[^"]*+"|[^#])*+')
_NAME = re.compile(r'"((?:[^"]|"")*+)"|([^\s,]++)')
_NAME_IN_REMARK = re.compile(r"#\s*+ALTERNATIVE NAME [0-9]++:(.*+)")
_CANDIDATE = re.compile(r'"?Candidate [0-9]++"?,')


def is_blt(content: bytes) -> bool:
    """Two numbers come first. Later a lone 0 stands before a quoted name, or `Candidate 1` does."""
    first = next(numbered_lines(content), (0, ""))[1].partition("#")[0].strip()
    names = rb'[\r\n]"?Candidate 1"?,' if "," in first else rb'\s0\s++"'
    return bool(_SIZES.fullmatch(first) and re.search(names, content))


def parse(content: bytes, options: Options, faults: Faults, notes: list[str]) -> Parsed:
    written = list(numbered_lines(content))
    bare = ((at, _WITHOUT_REMARK.findall(line)[0].strip()) for at, line in written)
    lines = [(at, line) for at, line in bare if line]
    if not lines or not (sizes := _SIZES.fullmatch(lines[0][1])):
        raise DataError("a BLT file starts with the numbers of candidates and of seats")
    n = int(sizes[1])
    check_limit("named items", n)
    body, footer = _split_commas(lines[1:]) if "," in lines[0][1] else _split(lines[1:])
    remarked = [name[1].strip() for _, line in written if (name := _NAME_IN_REMARK.match(line))]
    given = remarked if len(remarked) == n else _candidates(footer, n)
    names, items = numbered_items(dict(enumerate(given, start=1)), options, notes)
    items.setdefault(0, UNDERVOTE)
    if body and _WITHDRAWN.fullmatch(body[0][1]):
        gone = [int(number) for number in re.findall("[0-9]+", body.pop(0)[1])]
        withdrawn = some(names[number - 1] for number in gone if 0 < number <= n)
        notes.append(f"Withdrawn, but kept as the voters ranked them: {withdrawn}.")

    def ballot_of(line: str) -> tuple[int, Levels]:
        if not (ballot := _BALLOT.fullmatch(line)):
            raise DataError(f"expected 'count item item=tied 0', found {shown(line)}")
        places = ballot[2].replace("-", "0").split()
        return int(ballot[1]), look_up([place.split("=") for place in places], items)

    return parse_ballots("blt", _ballots(body, n), ballot_of, names, options, faults)


def _split(lines: Lines) -> tuple[Lines, list[str]]:
    """The lines before the 0 that ends the ballots, and the texts after it."""
    for end in reversed(range(len(lines))):
        number, line = lines[end]
        if last := _LAST_BALLOTS.fullmatch(line):
            ballots = last[1].strip()
            names = (last[2] or "").strip()
            if ballots and ballots.split()[-1] != "0":
                break  # that 0 only ends a ballot
            body = [*lines[:end], (number, ballots)] if ballots else lines[:end]
            return body, list(filter(None, [names, *(text for _, text in lines[end + 1 :])]))
    raise DataError("no line '0' ends the ballots; is the file cut short?")


def _split_commas(lines: Lines) -> tuple[Lines, list[str]]:
    """As `_split`, for a file with commas, no zeros, and lines `"Candidate 1","Name","Party"`."""
    end = next((at for at, (_, line) in enumerate(lines) if _CANDIDATE.match(line)), len(lines))
    body = [(number, f"{line.replace(',', ' ').strip()} 0") for number, line in lines[:end]]
    cells = csv.reader(line for _, line in lines[end:] if _CANDIDATE.match(line))
    return body, ['"' + row[1].replace('"', '""') + '"' for row in cells]


def _ballots(body: Lines, n: int) -> Lines:
    """One line for each ballot. A ballot ends at its 0, which need not be at a line's end.

    Some programs leave the 0 out, and some write an early 0 for a place that was skipped.
    """
    words = [(number, line.split()) for number, line in body]
    if all(_is_whole(line, n) for _, line in words) or words[-1][1][-1] != "0":
        return body
    ballots: Lines = []
    pending: list[str] = []
    for number, line in words:
        for word in line:
            pending.append(word)
            if word == "0" and len(pending) > 1:
                ballots.append((number, " ".join(pending)))
                pending = []
    return ballots


def _is_whole(words: list[str], n: int) -> bool:
    """Whether a line is just one ballot. With an early 0, it must name no candidate twice."""
    places = [word for word in words[1:] if word not in ("0", "-")]
    plain = len(set(places)) == len(places) and all(
        int(x) <= n for x in places if re.fullmatch(NUMBER, x)
    )
    return words[-1] == "0" and ("0" not in words[1:-1] or plain)


def _candidates(lines: list[str], n: int) -> list[str]:
    """A name on each line, perhaps before a party, or several to a line. A title may follow."""
    words = [
        [quoted.replace('""', '"').strip() or bare for quoted, bare in _NAME.findall(line)]
        for line in lines
    ]
    every = [word for line in words for word in line]
    # The title, a source and a comment.
    in_a_row = 0 < n <= len(every) <= n + 3 and (len(lines) < n or len(words[0]) >= max(n, 3))
    if (in_a_row and lines[0].startswith('"')) or (len(lines) <= n and len(every) in (n, n + 1)):
        return every[:n]
    if len(lines) < n:
        raise DataError(f"it announces {n:,} candidates, but their names do not follow the ballots")
    return [line.partition('"')[0].strip() or words[at][0] for at, line in enumerate(lines[:n])]
