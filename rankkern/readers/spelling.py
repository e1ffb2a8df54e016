"""How people write a header, a place, a tick or a ballot mark."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from rankkern.rankings.from_arrays import OVERVOTE, UNDERVOTE
from rankkern.support.numbers import is_number, normalised, number_in, numbers_in

FILLERS = ("-", "--", ".", "?", "n/a", "#n/a", "na", "null", "none")
BALLOT_MARKS = {"undervote": UNDERVOTE, "overvote": OVERVOTE}
SHORT_MARKS = {"under": UNDERVOTE, "skipped": UNDERVOTE, "over": OVERVOTE}  # or else items
SCORE = re.compile(r"([0-9]{1,9})\s*[-–—:]\s*([0-9]{1,9})")  # of both sides of a match
WITH_UNIT = re.compile(r"([$€£])\s?([0-9][0-9.,]*+)|(-?[0-9][0-9.,]*+)\s?([%€])")

# Headers that say what a column is in a layout of several rows, in order of preference.
TELLING = {
    "item_column": ("item", "itemid", "choice", "candidate", "alternative", "doc", "docid"),
    "rank_column": ("rank", "position", "place", "ranking"),
    "score_column": ("score", "rating"),
    "left_column": ("left", "modela"),
    "right_column": ("right", "modelb"),
    "outcome_column": ("outcome", "winner"),
    "winner_column": ("winner", "topitem"),
    "loser_column": ("loser", "bottomitem"),
    "best_column": ("best", "bestitem", "most"),
    "worst_column": ("worst", "worstitem", "least"),
}
PERSON_HEADERS = (
    *("respondent", "voter", "participant", "subject", "user", "person", "judge", "assessor"),
    *("rater", "worker", "annotator"),
)
ITEM_HEADERS = (
    *("item", "items", "candidate", "alternative", "feature", "probe", "probeid", "idref"),
    *("gene", "genes", "geneid", "genename", "genesymbol", "symbol"),
)

_BOOKKEEPING = {
    "id_column": (*PERSON_HEADERS, "ballot", "name", "timestamp", "date", "email", "index"),
    "count_column": ("count", "counts", "freq", "frequency", "votes"),
    "label": ("label", "class", "target", "group", "age", "sex", "gender", "total", "sum"),
}
_OPTION_OF = {name: role for role, names in _BOOKKEEPING.items() for name in names}
_TICKS = dict.fromkeys(["1", "x", "true", "yes", "✓"], True)
_TICKS |= dict.fromkeys(["", "0", "false", "no", "na", "nan"], False)
_LONGEST = 400
_WORDS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_NOUN = r"(?:rank|ranking|choice|place|position|pos|preference|pref)"
_PLACE = re.compile(
    rf"{_NOUN}[ _.#-]*(\d{{1,9}})"
    rf"|(?:(\d{{1,9}})(?:st|nd|rd|th)|({'|'.join(_WORDS)}))(?:[ _.-]*{_NOUN})?",
    re.ASCII,
)
_PLACE_IN_WORDS = re.compile(rf"(?<![a-z0-9])(?:{_PLACE.pattern})(?![a-z0-9])", re.ASCII)
_RANKS_IN_WORDS = (
    re.compile(r"(?:\(\d{1,3}\)|\[\d{1,3}\])\s*\Z", re.ASCII),
    re.compile(rf"(?<![a-z0-9]){_NOUN}[ _.#-]*\d{{1,3}}(?![a-z0-9])", re.ASCII | re.IGNORECASE),
    re.compile(_PLACE_IN_WORDS.pattern, re.ASCII | re.IGNORECASE),
    re.compile(r"[ _.:#-]*+[rR]?(?<![a-zA-Z][rR])\d{1,3}\Z|\A[rR]?\d{1,3}[ _.:-]", re.ASCII),
)
_LABELLED_NUMBER = re.compile(r"(\d+)(?: ?\([^\d()]+\)| [-=] \D+)", re.ASCII)


def simplified(name: str) -> str:
    """`Ballot ID`, `ballot_id` and `BallotId` are one header."""
    return re.sub(r"[\s_.-]+", "", name.casefold())


def role_of(name: str) -> str | None:
    """The option for a column whose header suggests an id, a count or a label."""
    if re.search(r"(?:\A|[\s_.-])(?i:id)\Z|[a-z]I[dD]\Z", name):
        return "id_column"
    return _OPTION_OF.get(simplified(name))


def place_of(text: str) -> int | None:
    """2 for `Rank_2`, `2nd choice` or `second`."""
    match = _PLACE.fullmatch(normalised(text)) if len(text) <= _LONGEST else None
    if match is None:
        return None
    return _WORDS.index(match[3]) + 1 if match[3] else int(match[1] or match[2])


def place_within(text: str) -> tuple[str, int] | None:
    """A pattern for headers such as `Your 2nd choice` or `Mayor Choice 2 (17)`, and the place."""
    text = normalised(text) if len(text) <= _LONGEST else ""
    matches = [
        match
        for match in _PLACE_IN_WORDS.finditer(text)
        if re.search(_NOUN, match[0]) or f"[{match[0]}]" in text  # unlike `First name`
    ]
    if len(matches) != 1:
        return None
    pattern = f"{text[: matches[0].start()]}*{text[matches[0].end() :]}"
    return re.sub(r"\(\d+\)", "(*)", pattern), place_of(matches[0][0]) or 0  # ES&S numbers columns


def is_place(header: str) -> bool:
    return place_of(header) is not None or place_within(header) is not None


def split_rank(text: str) -> tuple[str, int] | None:
    """The item and the rank in a header such as `Alder(2)`, `Rank 2: Alder` or `Alder_2`."""
    for pattern in _RANKS_IN_WORDS if len(text) <= _LONGEST else ():
        if matches := list(pattern.finditer(text)):
            rest = (text[: matches[-1].start()] + text[matches[-1].end() :]).replace("[]", "")
            rank = place_of(matches[-1][0]) or int(re.sub(r"\D", "", matches[-1][0]) or 0)
            return (item, rank) if (item := rest.replace("()", "").strip(" _:|,-")) else None
    return None


def is_ticked(text: str) -> bool | None:
    """None for what is neither a tick nor an empty box."""
    if (tick := _TICKS.get(text.lower())) is None and (number := number_in(text, ".")):
        return {0.0: False, 1.0: True}.get(float(number))
    return tick


def without_label(text: str) -> str:
    """The number of `1 (best)` or `5 - Excellent`, which may be a rank or a rating."""
    match = len(text) <= _LONGEST and _LABELLED_NUMBER.fullmatch(normalised(text))
    return match[1] if match else text


def rank_in(text: str) -> int | None:
    """As `place_of`, and also `#2`."""
    match = re.fullmatch("#([0-9]{1,9})", text)
    return int(match[1]) if match else place_of(text)


def is_numeric(text: str) -> bool:
    """Whether it is a number or a rank, in any of their spellings."""
    return is_number(without_label(text)) or bool(rank_in(text) or WITH_UNIT.fullmatch(text))


def ballot_mark(text: str) -> int | None:
    return BALLOT_MARKS.get(text.lower().removeprefix("$").replace(" ", ""))


def loosely(name: str) -> str:
    """What is left of a name without its letter case and spacing."""
    if not name.isascii():
        name = re.sub("[\u200b\u2060\ufeff]", "", unicodedata.normalize("NFKC", name))
    return "".join(name.casefold().split())


def natural_order(text: str) -> tuple[float, list[str | tuple[int, str]], str]:
    """A key that sorts numbers by value, and ward 2 before ward 10."""
    number = numbers_in([text], None)[0][0]
    pieces = re.split(r"([0-9]+)", text.casefold())
    digits = (piece.lstrip("0") for piece in pieces[1::2])
    key: list[str | tuple[int, str]] = list(pieces)
    key[1::2] = [(len(each), each) for each in digits]
    return math.inf if number is None else float(number), key, text


def common_start(names: Sequence[str]) -> str:
    first = min(names)
    last = max(names)
    return first[: next((at for at, letter in enumerate(first) if letter != last[at]), len(first))]


def mostly(test: Callable[[Any], object], cells: Sequence[Any]) -> bool:
    """Whether more than half of the cells pass the test."""
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def is_fractional(cell: str) -> bool:
    return is_number(cell) and re.search(r"[.,]0*[1-9]", cell) is not None
