"""Of the `order` layout: columns that are no places of one ranking."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise, zip_longest
from string import ascii_lowercase

from rankkern.rankings.faults import shown
from rankkern.readers.checks import AS_NAMES, AS_RANKS, AS_SCORES, groups_error, stray_error
from rankkern.readers.columns import span_of
from rankkern.readers.errors import Advice, Overruling, ReadError
from rankkern.readers.headers import has_notation
from rankkern.readers.lists import SIGN_NAMES, separator_in
from rankkern.readers.numbers import levels_advice
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import (
    FILLERS,
    ITEM_HEADERS,
    WITH_UNIT,
    ballot_mark,
    is_place,
    mostly,
    role_of,
    simplified,
)
from rankkern.readers.tables import Table, distinct
from rankkern.spelling import option
from rankkern.support.numbers import NOT_AVAILABLE, is_number

_EXTREMES = re.compile(r"best|most|top|pos\Z"), re.compile(r"worst|least|bottom|neg\Z")
_SMALL_NUMBERS = frozenset(map(str, range(21)))  # which number items as often as they rate them


def check_one_list(table: Table, at: int, strict: bool = False) -> None:
    """A list with another separator would pass for one name. `strict` if lists are expected."""
    sample = table.sample(at)
    if not sample or (strict and any(";" in cell for cell in sample)):
        return
    if strict and any(map(has_notation, sample)):
        raise ReadError(f"{table.quoted(at)} holds the notation", Advice(layout="text"))
    header = [table.names[at]] if table.heading.assumed else []  # which may be the first list
    sign = separator_in(sample) or separator_in(sample + header)
    for mark in ",|\n" if strict and not sign else "":
        parts = [part.strip() for cell in set(sample) for part in cell.split(mark)]
        if 2 * len(parts) >= 3 * len(set(parts)) > 0 or sample[0].count(mark) > 1:
            sign = mark
    if sign:
        word = SIGN_NAMES.get(sign, sign)
        cause = f"{shown(sample[0])} would be one name, but looks like a list"
        if len(table.names) == 1 and sign not in ("json", "\n"):
            cause += f", or like a row for {option('delimiter', word)}"
        raise ReadError(cause, Advice(columns=str(at + 1), layout="order", cell_separator=word))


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
        advice = Advice("to read them best first", columns=table.reference(*picked[::-1]))
        raise ReadError("the columns seem to run from worst to best", advice)
    cells = table.sample(picked[0])
    if first in ("rank", "place", "position") and cells == [str(n + 1) for n in range(len(cells))]:
        raise ReadError("each ranking seems to run down a column", Advice(transpose=True))
    if len(picked) > 1000:
        return
    check_pointers(table, picked, schema.spare(table)[:200], options)
    if not all(is_place(table.names[at]) for at in picked):
        _check_repeated_columns(table, picked)
        _check_groups(table, picked, options)


def check_ratings(table: Table, picked: list[int], names: list[str], options: Options) -> None:
    """A ranking names an item once, whereas two ratings or scores in a row agree by chance."""
    picked = picked[:100]
    rows = list(map(list, table.head_rows(picked)))
    for row in rows:  # padding repeats too, but only in the last places
        while len(row) > 1 and row[-1] == row[-2]:
            row.pop()
    named = {cell for cell in set(chain(*rows)) if _is_name(cell, options)}

    def equal_pairs(cells: Iterable[str]) -> int:
        return sum(n * (n - 1) // 2 for cell, n in Counter(cells).items() if cell in named)

    seen = sum(map(equal_pairs, rows))
    by_chance = equal_pairs(chain(*rows)) - sum(map(equal_pairs, zip_longest(*rows)))
    if by_chance / len(rows) >= 3 + 3 * seen or not named:
        return
    such = f"its cells, such as {shown(min(named))},"
    if all(map(is_number, names[:1000])) or mostly(WITH_UNIT.fullmatch, names):
        under_items = 0 not in picked and simplified(table.names[0]) in ITEM_HEADERS
        is_varied = len(names) > len(picked) or not all(map(str.isdecimal, names))
        is_varied &= not (_SMALL_NUMBERS.issuperset(names) or options.declared or options.n_items)
        if under_items or is_varied or seen > 3:
            advice = [AS_SCORES, AS_RANKS, AS_NAMES]
            if 0 not in picked and not role_of(table.names[0]):
                advice.insert(0, Advice("if the rows are items", layout="scores", transpose=True))
            raise ReadError(f"{such} could be scores, and not names", *advice)
    elif seen > 4 and not any(is_place(table.names[at]) for at in picked):
        keep = Overruling(AS_NAMES.when, **AS_NAMES)
        raise ReadError(f"{such} look like ratings; {levels_advice(named)}", keep)


def check_pointers(table: Table, picked: list[int], spare: list[int], options: Options) -> None:
    """Pairs of columns that tell which others were best and worst, as A, B, C or 1, 2, 3."""
    groups = [group for group, _, _ in _sharing({at: table.sample(at) for at in picked}, options)]
    trials = []
    for pair in pairwise(sorted({*picked, *spare})):
        # Beside the items shown, a trial has columns about its people and for other traits.
        candidates = [[at for at in group if at not in pair] for group in (*groups, picked)]
        fitting = (some for some in candidates if _points_at(table, pair, some, pair[0] in spare))
        if offered := next(fitting, None):
            trials.append((offered, pair))
    if trials:
        raise _best_worst(table, trials)


def _points_at(table: Table, pair: tuple[int, int], offered: list[int], is_spare: bool) -> bool:
    if not 2 < len(offered) <= 26:
        return False
    heads = table.head_rows(pair)
    answers = [(a.lower(), b.lower()) for a, b in heads if NOT_AVAILABLE.isdisjoint((a, b))]
    if not answers or 10 * sum(a == b for a, b in answers) > len(answers):
        return False
    shown_sets = [[*filter(None, row)] for row in table.head_rows(offered)]
    if 2 * sum(len({*row}) < len(row) for row in shown_sets) > len(shown_sets):  # as ratings do
        return False
    used = {cell for answer in answers for cell in answer}
    items = {cell.lower() for at in offered for cell in table.sample(at)}
    letters = set(ascii_lowercase[: len(offered)])
    pointing = any(
        10 * sum({*answer} <= pointers for answer in answers) >= 9 * len(answers)
        for pointers in (letters, {str(at + 1) for at in range(len(offered))})
    )
    best, worst = _best_first(table, pair)
    headers = (simplified(table.names[at]) for at in (best, worst))
    if all(word.search(name) for word, name in zip(_EXTREMES, headers, strict=True)):
        restated = table.head(best) == table.head(offered[0])  # the order's own best
        return not restated and (pointing or (is_spare and used <= items))
    # Coded answers beside the places, such as an age group and a region, seldom agree too.
    all_used = all(len(set(side)) == len(offered) for side in zip(*answers, strict=True))
    apart = len(answers) >= max(20, 50 * sum(a == b for a, b in answers))
    enough = not is_spare or (all_used and apart)
    return pointing and enough and len(used) > 2 and used.isdisjoint(items)


def _best_first(table: Table, pair: Sequence[int]) -> Sequence[int]:
    return pair[::-1] if _EXTREMES[1].search(simplified(table.names[pair[0]])) else pair


def _check_repeated_columns(table: Table, picked: list[int]) -> None:
    """Columns at either end that only ever repeat one of the others."""
    rows = table.head_rows(picked)
    for ends, rest in (
        (slice(-2, None), slice(-2)),
        (slice(2), slice(2, None)),
        (slice(-1, None), slice(-1)),
    ):
        filled = [(row[ends], [*filter(None, row[rest])]) for row in rows if all(row[ends])]
        cases = {(picks, tuple(others)) for picks, others in filled}
        fitting = sum({*picks} <= {*of} and len({*of}) == len(of) > 1 for picks, of in cases)
        if fitting < max(4 - len(picked[ends]), 0.9 * len(cases)):
            continue
        if len(picked[ends]) == 2:
            raise _best_worst(table, [(picked[rest], picked[ends])])
        last = table.reference(picked[-1])
        offered = [at for at in picked[rest] if {*table.sample(at)} & {*table.sample(picked[-1])}]
        others = span_of(offered or picked[rest])
        raise ReadError(
            f"{shown(last)} always picks one of the other columns",
            Advice(layout="best-worst", columns=others, best_column=last),
            Advice("if the others are an order", columns=others),
        )


def _best_worst(table: Table, trials: Sequence[tuple[list[int], Sequence[int]]]) -> ReadError:
    """Each trial is the columns of the items shown, and two that pick from them."""
    # The worst of one trait beside the best of the next also passes for a pair, but overlaps both.
    apart = list(trials[:1])
    for offered, pair in trials[1:]:
        if pair[0] != apart[-1][1][1] and offered == trials[0][0]:
            apart.append((offered, pair))
    advice = []
    for offered, pair in apart[::-1][:3]:  # the overall verdict usually comes last
        best, worst = map(table.reference, _best_first(table, pair))
        picks = {"best_column": best, "worst_column": worst}
        advice.append(Advice(layout="best-worst", columns=span_of(offered), **picks))
    advice.append(Advice("if those are an order", layout="order", columns=span_of(trials[0][0])))
    names = " and ".join(map(table.quoted, apart[-1][1]))
    return ReadError(f"{names} seem to pick the best and the worst of other columns", *advice)


def _check_groups(table: Table, picked: list[int], options: Options) -> None:
    """The places of one ranking share their names. Another contest or a precinct shares none."""
    if len(table) < 3 or len(picked) < 3:
        return
    if len(_sharing({at: table.sample(at) for at in picked}, options)) == 1:
        return
    groups = _sharing({at: distinct(table.columns[at])[1] for at in picked}, options)
    contests = [group for group, names, total in groups if 3 * len(names) <= 2 * total]
    # Under V1, V2, ... such groups may come from people who agree.
    series = len({re.sub(r"[0-9]+\Z", "", table.names[at]) for at in picked}) == 1
    if len(contests) > 1 and not series:
        raise groups_error(picked, contests)
    for group, names, _ in groups if contests else ():
        # People may all agree on one place: between others, or at an end if they are few.
        at_end = group[0] in (picked[0], picked[-1])
        most_names = 0 if at_end and len(table) >= 20 else 1
        if len(group) == 1 and len(names) > (max(4, len(table) / 2) if series else most_names):
            advice = Advice("to leave it out", columns=span_of(contests[0]))
            raise stray_error(table, picked, group, "shares no name with the others", advice)


def _sharing(
    cells: dict[int, list[str]], options: Options
) -> list[tuple[list[int], set[str], int]]:
    """Groups of columns that names link, with their names and the sum of each column's number."""
    names = {
        at: {cell for cell in set(some) if _is_name(cell, options)} for at, some in cells.items()
    }
    first_column: dict[str, int] = {}
    group_of: dict[int, int] = {}
    for at in filter(names.get, names):
        group_of[at] = at
        linked = {group_of[first_column.setdefault(name, at)] for name in names[at]}
        group_of = {column: at if old in linked else old for column, old in group_of.items()}
    groups: dict[int, list[int]] = {}
    for at, label in group_of.items():
        groups.setdefault(label, []).append(at)
    return [
        (group, set().union(*(names[at] for at in group)), sum(len(names[at]) for at in group))
        for group in groups.values()
    ]


def _is_name(cell: str, options: Options) -> bool:
    blank = cell in NOT_AVAILABLE or cell in options.markers or cell.lower() in FILLERS
    return not (blank or ballot_mark(cell))
