"""Of the `order` layout: columns that are no places of one ranking."""

import re
from collections import Counter
from itertools import pairwise
from string import ascii_lowercase

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.readers.columns import simplified, span_of
from rankkern.readers.errors import ReadError
from rankkern.readers.headers import has_notation
from rankkern.readers.items import warn
from rankkern.readers.lists import SIGN_NAMES, separator_in
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import FILLERS, ballot_mark, place_of, place_within
from rankkern.readers.tables import Table, distinct
from rankkern.support.numbers import NOT_AVAILABLE

_EXTREMES = re.compile(r"best|most|top|pos\Z"), re.compile(r"worst|least|bottom|neg\Z")


def check_one_list(table: Table, at: int, strict: bool = False) -> None:
    """A list with another separator would pass for one name. `strict` if lists are expected."""
    sample = table.sample(at)
    if not sample or (strict and any(";" in cell for cell in sample)):
        return
    if strict and any(map(has_notation, sample)):
        cause = f"{shown(table.names[at])} holds the notation; pass --layout text"
        raise ReadError(cause, [{"layout": "text"}])
    header = [table.names[at]] * table.heading.assumed  # which may be the first list
    sign = separator_in(sample) or separator_in(sample + header)
    for own in ",|\n" if strict and not sign else "":
        parts = [part.strip() for cell in set(sample) for part in cell.split(own)]
        if 2 * len(parts) >= 3 * len(set(parts)) > 0 or any(c.count(own) > 1 for c in sample[:1]):
            sign = own
    if sign:
        word = SIGN_NAMES.get(sign, sign)
        raise ReadError(
            f"{shown(sample[0])} would be one name, but looks like a list; pass --columns "
            f"{at + 1} --layout order --cell-separator {word if word.isalpha() else repr(word)}"
            + f", or --delimiter {word if word.isalpha() else repr(word)}"
            * (len(table.names) == 1 and sign not in ("json", "\n")),
            [{"columns": str(at + 1), "layout": "order", "cell_separator": word}],
        )


def check_lists(table: Table, columns: list[int]) -> None:
    """Among several columns, only one whose cells no other has can hold whole lists."""
    uses = Counter(cell for at in columns for cell in set(table.sample(at)))
    for at in columns:
        if all(uses[cell] == 1 for cell in table.sample(at)):
            check_one_list(table, at)


def check_places(table: Table, schema: Schema, options: Options) -> None:
    picked = schema.columns
    first, last = (simplified(table.names[picked[at]]) for at in (0, -1))
    if first.startswith(("worst", "least")) and last.startswith(("best", "most")):
        raise DataError(
            "the columns seem to run from worst to best; list them best first with --columns"
        )
    cells = table.sample(picked[0])
    if first in ("rank", "place", "position") and cells == [str(n + 1) for n in range(len(cells))]:
        raise ReadError(
            "each ranking seems to run down a column; pass --transpose", [{"transpose": True}]
        )
    if len(picked) > 1000:
        return
    check_pointers(table, picked, schema.spare(table)[:200])
    headers = [table.names[at] for at in picked]
    if not all(place_of(name) is not None or place_within(name) for name in headers):
        _check_repeated_columns(table, picked)
        _check_groups(table, picked, options)


def check_pointers(table: Table, picked: list[int], spare: list[int]) -> None:
    """Two columns that tell which others were the best and the worst, as A, B, C or 1, 2, 3."""
    for pair in pairwise(sorted({*picked, *spare})):
        offered = [at for at in picked if at not in pair]
        if not 2 < len(offered) <= 26:
            continue
        heads = zip(*map(table.head, pair), strict=True)
        answers = [(a.lower(), b.lower()) for a, b in heads if a and b]
        used = {cell for own in answers for cell in own}
        numbers = {str(at + 1) for at in range(len(offered))}
        items = {cell.lower() for at in offered for cell in table.sample(at)}
        headers = [simplified(table.names[at]) for at in pair]
        if swapped := bool(_EXTREMES[1].search(headers[0])):
            headers.reverse()
        telling = all(word.search(name) for word, name in zip(_EXTREMES, headers, strict=True))
        pointing = used <= set(ascii_lowercase[: len(offered)]) or used <= numbers
        if telling:
            restated = table.head(pair[swapped]) == table.head(offered[0])  # the order's own best
            found = not restated and (pointing or (pair[0] in spare and used <= items))
        else:
            # Coded answers beside the places, such as an age group and a region, seldom agree too.
            all_used = all(len(set(own)) == len(offered) for own in zip(*answers, strict=True))
            apart = len(answers) >= max(20, 50 * sum(a == b for a, b in answers))
            enough = pair[0] in picked or (all_used and apart)
            found = pointing and enough and len(used) > 2 and used.isdisjoint(items)
        if found and answers and 10 * sum(a == b for a, b in answers) <= len(answers):
            raise _best_worst(table, offered, pair[:: -1 if swapped else 1])


def _check_repeated_columns(table: Table, picked: list[int]) -> None:
    """Columns at either end that only ever repeat one of the others."""
    rows = list(zip(*map(table.head, picked), strict=True))
    for ends, rest in (
        (slice(-2, None), slice(-2)),
        (slice(2), slice(2, None)),
        (slice(-1, None), slice(-1)),
    ):
        filled = [(row[ends], [*filter(None, row[rest])]) for row in rows if all(row[ends])]
        cases = {(own, tuple(others)) for own, others in filled}
        fitting = sum({*own} <= {*of} and len({*of}) == len(of) > 1 for own, of in cases)
        if fitting < max(4 - len(picked[ends]), 0.9 * len(cases)):
            continue
        if len(picked[ends]) == 2:
            swapped = _EXTREMES[1].search(simplified(table.names[picked[ends][0]]))
            raise _best_worst(table, picked[rest], tuple(picked[ends][:: -1 if swapped else 1]))
        raise DataError(
            f"{shown(table.names[picked[-1]])} always repeats another column, so it is no place; "
            "if it names the winner of two, pass --left-column, --right-column and "
            "--outcome-column, and otherwise pick the places with --columns"
        )


def _best_worst(table: Table, offered: list[int], pair: tuple[int, ...]) -> ReadError:
    best, worst = (table.names[at] or str(at + 1) for at in pair)
    offer = {"columns": span_of(offered), "best_column": best, "worst_column": worst}
    return ReadError(
        f"{shown(best)} and {shown(worst)} seem to pick the best and the worst of the other "
        f"columns; pass --layout best-worst --columns {span_of(offered)} --best-column "
        f"{shown(best)} --worst-column {shown(worst)}, or list an order with --columns",
        [{"layout": "best-worst", **offer}],
    )


def _check_groups(table: Table, picked: list[int], options: Options) -> None:
    """The places of one ranking share their names. Another contest or a precinct shares none."""
    if len(table) < 3 or len(picked) < 3:
        return
    if len(_sharing({at: table.sample(at) for at in picked}, options)) == 1:
        return
    groups = _sharing({at: distinct(table.columns[at])[1] for at in picked}, options)
    contests = [own for own, names, total in groups if 3 * len(names) <= 2 * total]
    # Under V1, V2, ... such groups may come from people who agree.
    series = len({re.sub(r"[0-9]+\Z", "", table.names[at]) for at in picked}) == 1
    if len(contests) > 1 and not series:
        raise ReadError(
            f"the columns {' and '.join(map(span_of, contests[:8]))} share no name, so each group "
            "seems to be a ranking by itself; pick one with --columns, or list them all there",
            [{"columns": span_of(own)} for own in contests[:4]],
        )
    for own, names, _ in groups if contests else ():
        if len(own) > 1 or len(names) <= (len(table) < 20):  # a few rows may agree on one place
            continue
        cause = f"the column {shown(table.names[own[0]])} shares no name with the others"
        if len(names) > (max(4, len(table) / 2) if series else 1):
            raise ReadError(
                f"{cause}, so it seems to be no place; pick the places with --columns "
                f"{span_of(contests[0])}, or list it there too if it is one",
                [{"columns": span_of(contests[0])}],
            )
        if own[0] in (picked[0], picked[-1]):
            warn(f"{cause}, but was read as a place; if it is none, pass --columns or --label")


def _sharing(
    cells: dict[int, list[str]], options: Options
) -> list[tuple[list[int], set[str], int]]:
    """Groups of columns that names link, with their names and the sum of each column's number."""
    names = {
        at: {cell for cell in set(own) if _is_name(cell, options)} for at, own in cells.items()
    }
    first_column: dict[str, int] = {}
    group_of: dict[int, int] = {}
    for at in filter(names.get, names):
        group_of[at] = at
        linked = {group_of[first_column.setdefault(name, at)] for name in names[at]}
        group_of = {column: at if own in linked else own for column, own in group_of.items()}
    groups: dict[int, list[int]] = {}
    for at, own in group_of.items():
        groups.setdefault(own, []).append(at)
    return [
        (own, set().union(*(names[at] for at in own)), sum(len(names[at]) for at in own))
        for own in groups.values()
    ]


def _is_name(cell: str, options: Options) -> bool:
    blank = cell in NOT_AVAILABLE or cell in options.markers or cell.lower() in FILLERS
    return not (blank or ballot_mark(cell))
