"""Find the header among a sheet's first rows: below any title, and up to three rows deep."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import name_of
from rankkern.readers.errors import check_limit
from rankkern.readers.options import Options
from rankkern.readers.spelling import (
    common_start,
    loosely,
    mostly,
    place_of,
    rank_in,
    role_of,
    without_label,
)
from rankkern.spelling import option
from rankkern.support.numbers import NOT_AVAILABLE, is_number
from rankkern.support.units import counted

HEAD = 50  # the filled rows that are looked at

Records = Sequence[tuple[int, list[str]]]  # filled rows, stripped, with their line numbers

_ANSWER_CAPTIONS = ("", "Response", "Open-Ended Response")  # SurveyMonkey's
_TELLING = ("id", "ranking", "order", "rank", "winner", "loser", "startdate")
_GRID = re.compile(r"(.*?)\s*\[([^\[\]]+)\]", re.DOTALL)  # Google Forms': Question [Item]
_DASH = re.compile(r"\s[-–—]\s")
_NOTATION = re.compile(r"[^\s>]\s*>\s*[^\s>]")


@dataclass(frozen=True)
class Heading:
    names: list[str]
    questions: dict[int, str] = field(default_factory=dict)  # of a survey's columns
    captions: dict[int, str] = field(default_factory=dict)  # an item's name, if not the column's
    assumed: bool = False  # nobody has said that there is a header
    numbered: bool = False  # there is none
    tool: str = ""
    index: tuple[int, ...] = ()  # the columns of a data frame's index
    annotations: tuple[int, ...] = ()  # columns that the format says are no items

    @classmethod
    def of(cls, names: Sequence[object], assumed: bool = False) -> "Heading":
        check_limit("columns", len(names))
        headers = [name_of(name).strip() for name in names]
        # A question is text with a space in it or after it, which sets it apart from `x[1]`.
        grids = {
            at: grid
            for at, name in enumerate(headers)
            if name.endswith("]") and " " in name and len(name) < 5000
            if (grid := _GRID.fullmatch(name))
        }
        asked = [grid[1] for grid in grids.values()]
        shared = {question for question, following in pairwise(asked) if question == following}
        grids = {at: grid for at, grid in grids.items() if grid[1] in shared}
        questions = {at: grid[1] for at, grid in grids.items()}
        return cls(headers, questions, {at: grid[2].strip() for at, grid in grids.items()}, assumed)

    @classmethod
    def by_number(cls, width: int, first: int = 1) -> "Heading":
        check_limit("columns", width)
        return cls([str(first + at) for at in range(width)], numbered=True)

    def item_name(self, at: int) -> str:
        return self.captions.get(at, self.names[at])

    def full_name(self, at: int) -> str:
        if at in self.questions and at not in self.captions:
            return f"{self.questions[at]} [{self.names[at]}]"
        return self.names[at]


def has_notation(cell: str) -> bool:
    return ">" in cell and _NOTATION.search(cell[:1000]) is not None


def find_heading(records: Records, options: Options, notes: list[str]) -> tuple[Heading, int]:
    """The heading, and how many of the records lie above the data."""
    if not records:
        raise DataError("it is empty")
    rows = [cells for _, cells in records]
    if options.header_rows is None and (grid := _ballot_grid(rows)):
        notes.append(f"Read a header of {grid[1]} rows; {option('header_rows')} overrides.")
        return grid
    titles = 0 if options.skip_lines is not None else _title_rows(records)
    if titles and (options.header_rows or 1) > 1:  # a narrow first row is the header's own
        titles -= records[titles][0] == records[titles - 1][0] + 1
    if titles:
        title = next(filter(None, rows[0]))
        notes.append(f"Set aside {counted(titles, 'row')} above the header, from {shown(title)}.")
    rows = rows[titles:]
    depth = options.header_rows or _header_depth(rows)
    if depth > min(len(rows), HEAD):
        raise DataError(f"{option('header_rows', depth)} leaves no data, or is more than {HEAD}")
    if depth > 1:
        notes.append(f"Read a header of {depth} rows; {option('header_rows')} overrides.")
        return _two_rows(rows[0], rows[1]), titles + depth
    names = rows[0]
    if _is_one_short(names, rows[1:]):
        if _lacks_index_name(names, rows[1:]):
            names = ["", *names]
        elif len(names) > 1 and options.header:
            names = [*names, ""]
        elif len(names) > 1:
            raise DataError(
                f"its rows have {len(names) + 1} cells, but the header has {len(names)}; a cell "
                "that contains the delimiter needs double quotes, and if the last column has no "
                f"name pass {option('header', True)}"
            )
    return Heading.of(names, options.header is None and not options.header_rows), titles + 1


def _ballot_grid(rows: Sequence[list[str]]) -> tuple[Heading, int] | None:
    """Dominion's: a row of contests, one of candidates, and one for the columns before them."""
    for at, (contests, candidates, first) in enumerate(
        zip(rows[:10], rows[1:], rows[2:], strict=False)
    ):
        start = next(place for place, cell in enumerate(candidates) if cell)
        aligned = start and not any(contests[:start]) and any(contests[start : start + 1])
        if aligned and all(first[:start]) and any(cell.endswith("(1)") for cell in candidates):
            merged: Iterable[str] = accumulate(contests[start:], lambda left, cell: cell or left)
            questions = dict(enumerate(merged, start))
            names = Heading.of([*first[:start], *candidates[start:]]).names
            return Heading(names, questions, tool="Dominion"), at + 3
    return None


def _title_rows(records: Records) -> int:
    """Narrow rows are a title only if a header plainly follows, or data could be lost."""
    rows = [cells for _, cells in records]
    filled = [[at for at, cell in enumerate(cells) if cell] for cells in rows]
    width = max(map(len, filled))
    left = min(places[0] for places in filled)
    titles = 0
    for at, cells in enumerate(rows[:-2]):
        count = len(filled[at])
        remark = cells[0].startswith("# ")
        if _has_telling_name(cells) or any(map(has_notation, cells)):
            break
        if count > 2 and not (remark and count < width):
            break
        if count > 1 and _header_depth(rows[at:]) > 1:
            break
        following = rows[at + 1]
        wider = len(filled[at + 1]) > count
        gap = records[at + 1][0] > records[at][0] + 1
        named = any(cell.lower() in ("ranking", "order") for cell in following)
        narrow = filled[at][0] == left and (2 * count <= width or remark)
        if width == 1 and gap:  # a title, a gap, a header, and then lists or the notation
            lists = [any(map(_is_whole_ranking, row)) for row in rows[at : at + 3]]
            wider = lists == [False, False, True]
        if (
            (named and any(any(map(_is_whole_ranking, row)) for row in rows[at + 2 :]))
            or (wider and (gap or remark))
            or (wider and narrow and is_header(following, rows[at + 2 :]))
        ):
            titles = at + 1
    return titles


def _is_whole_ranking(cell: str) -> bool:
    return ";" in cell or has_notation(cell)


def _has_telling_name(cells: list[str]) -> bool:
    places = sum(place_of(cell) is not None and not cell[0].isdigit() for cell in cells)
    return places > 1 or any(cell.lower() in _TELLING for cell in cells)


def is_header(cells: list[str], below: Sequence[list[str]]) -> bool:
    """By its names, or by having words where the rows below have numbers."""
    if any(is_number(cell) or has_notation(cell) for cell in cells):
        return False
    if _has_telling_name(cells) or [*map(place_of, cells[:3])] == [1, 2, 3]:
        return True
    return any(cell and _are_numbers(below, at) for at, cell in enumerate(cells))


def _are_numbers(rows: Sequence[list[str]], at: int) -> bool:
    column = [cells[at] for cells in rows if at < len(cells) and cells[at] not in NOT_AVAILABLE]
    return bool(column) and all(is_number(without_label(cell)) or rank_in(cell) for cell in column)


def _header_depth(rows: Sequence[list[str]]) -> int:
    for depth in (3, 2):
        if len(rows) >= depth and rows[depth - 1][0].startswith(('{"ImportId"', "{'ImportId'")):
            return depth
    if len(rows) < 3 or any(is_number(cell) or has_notation(cell) for cell in rows[1]):
        return 1
    if _is_qualtrics(rows[0], rows[1]):
        return 2
    # A merged cell leaves blanks in the first row, and the second has the names.
    first = rows[0] + [""] * (len(rows[1]) - len(rows[0]))
    start = next(at for at, cell in enumerate(first) if cell)
    under = [at for at, cell in enumerate(rows[1]) if cell and at > start and not first[at]]
    if not under or _has_telling_name(first[1:]):
        return 1
    telling = "Response" in rows[1] or _has_telling_name(rows[1])
    return 2 if telling or any(_are_numbers(rows[2:], at) for at in under) else 1


def _is_qualtrics(first: list[str], second: list[str]) -> bool:
    openings = (("StartDate", "Start Date"), ("V1", "ResponseID"))
    return (first[0], second[0]) in openings or second[0].startswith('{"ImportId"')


def _two_rows(first: list[str], second: list[str]) -> Heading:
    width = max(len(first), len(second))
    check_limit("columns", width)
    first, second = ([*map(name_of, row), *[""] * (width - len(row))] for row in (first, second))
    if all(first[: max(at + 1 for at, cell in enumerate(second) if cell)]):
        # Every column has a short name, and below it "Question - Item", as Qualtrics writes.
        questions = {
            at: stem[1] for at, name in enumerate(first) if (stem := re.match(r"(.+?)_\d+", name))
        }
        captions = {}
        for at, question in questions.items():
            beside = [second[o] for o in (at - 1, at + 1) if questions.get(o) == question]
            worded = second[at] and not second[at].startswith("{")
            captions[at] = item_in(second[at], beside) if worded else first[at]
        return Heading(first, questions, captions, tool="Qualtrics" if questions else "")
    names = []
    questions = {}
    question = ""
    for at, (above, caption) in enumerate(zip(first, second, strict=True)):
        question = above or question
        names.append(above if caption in _ANSWER_CAPTIONS else caption)
        if caption not in _ANSWER_CAPTIONS and question:
            questions[at] = question
    return Heading(names, questions, tool="SurveyMonkey" if "Response" in second else "")


def item_in(caption: str, neighbours: list[str]) -> str:
    """Drop the question, which the neighbours share. Either may have a dash of its own."""
    if neighbours and not _DASH.search(caption):  # older exports have "Question?-Item"
        question, dash, _ = common_start([caption, *neighbours]).rpartition("-")
        return caption.removeprefix(question + dash) if " " in question else caption
    parts = _DASH.split(caption)
    shared = len(parts) - 1
    for other in neighbours:
        pairs = enumerate(zip(parts, _DASH.split(other), strict=False))
        shared = min(shared, next((at for at, (a, b) in pairs if loosely(a) != loosely(b)), shared))
    return " - ".join(parts[shared:])


def _is_one_short(names: list[str], rows: Sequence[list[str]]) -> bool:
    """Whether every row has one more cell than the header, which is not always blank."""
    if len(rows) < 2 or any(len(cells) != len(names) + 1 for cells in rows):
        return False
    last = -2 if not names[-1] and len(names) > 1 else -1  # a delimiter may end every line
    return any(cells[last] for cells in rows)


def _lacks_index_name(names: list[str], rows: Sequence[list[str]]) -> bool:
    """R's write.table gives the rows' names no place in the header."""
    labels = [cells[0] for cells in rows]
    end = -1 if not names[-1] and len(names) > 1 else None
    rest = [cell for cells in rows for cell in cells[1:end]]
    if len({*labels, ""}) <= len(labels):
        return False
    if labels == [str(at + 1) for at in range(len(rows))]:
        return True
    # Otherwise a stray delimiter in every row would do the same, as in `u,1,5` under `id,a`.
    names_an_id = names[0].lower() in _TELLING or role_of(names[0]) == "id_column"
    if names_an_id or len(names) < 2:
        return False
    if all(label.isdecimal() and len(label) < 20 for label in labels):  # a subset's row numbers
        return len(rows) > 2 and labels == sorted(labels, key=int)
    numeric = mostly(is_number, rest[:1000])
    shared = len(rows) > 2 and 2 * len(set(rest)) <= len(rest) and set(rest).isdisjoint(labels)
    return not any(map(is_number, labels)) and (numeric or shared)
