"""Of `ranks` and `scores`: columns that are no items of one ranking."""

import re

import numpy as np

from rankkern.readers.checks import groups_error, stray_error
from rankkern.readers.columns import screens_of, span_of
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.numbers import leading_numbers
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import ITEM_HEADERS, common_start, role_of, simplified
from rankkern.readers.tables import SAMPLE, Table
from rankkern.support.arrays import Flags, Floats
from rankkern.support.numbers import is_number

_WIDEST = 300  # columns among which groups are looked for
_ENOUGH_ROWS = 4  # different ones; fewer could have their ties in one column by chance
_MANY_GENES = 500
_PEOPLE = re.compile(r"(gsm|srr|patient|judge|rater|voter|respondent)[0-9]+")
_SAMPLES = re.compile(r"(sample|cell|subject)[0-9]+")


def check_headers(table: Table, schema: Schema, options: Options) -> None:
    """A column such as `count` is an item only if its ranks fit in."""
    picked = schema.columns
    for at in dict.fromkeys(picked[:20] + picked[-20:]):
        role = role_of(table.names[at])
        if role and (schema.layout == "scores" or not _fits_in(table, picked, at, options)):
            name = table.reference(at)
            advice = [] if options.given(role) else [Advice("to set it aside", **{role: name})]
            raise stray_error(table, picked, [at], "may say something about its row", *advice)
    if not options.given("id_column", "transpose") and _has_items_in_rows(table, schema, options):
        raise ReadError(
            f"the items seem to be in the rows, under {table.quoted(0)}",
            Advice("if each column is a ranking", transpose=True),
            Advice("if each row is", id_column="1"),
        )


def _has_items_in_rows(table: Table, schema: Schema, options: Options) -> bool:
    if 0 in (*schema.columns, *schema.roles.values()) or table.names[0].lower() == "id":
        return False
    values = leading_numbers(table, schema.columns[:SAMPLE], options)
    if schema.layout == "ranks" and len(values) > 1:  # the ranks outweigh any header
        across, down = (_are_rankings(lines)[:, -1].mean() for lines in (values.T, values))
        if across > 0.75 and down < 0.5:
            return False
        if 2 < len(table) <= SAMPLE and down == 1 and across < 0.5:
            return True
    headers = [simplified(table.names[at]) for at in schema.columns[:20]]
    if simplified(table.names[0]) in ITEM_HEADERS or all(map(_PEOPLE.fullmatch, headers)):
        return True
    # Tasters also rank samples, but are fewer than genes, and have a header of their own.
    if len(table) >= _MANY_GENES and not table.names[0] and all(map(_SAMPLES.fullmatch, headers)):
        return not any(map(is_number, table.sample(0)))
    as_in_gsea = table.names[0] == "NAME" and all(name[-1:].isdigit() for name in headers)
    return as_in_gsea and not np.isin(np.nan_to_num(values), range(11)).all()  # unlike ratings


def check_structure(table: Table, schema: Schema, options: Options) -> None:
    """Columns that fall into groups, each a ranking by itself, or that fit no ranking."""
    picked = schema.columns
    if not 2 < len(picked) <= _WIDEST:
        return
    screens = screens_of(table, picked) or []
    shared = len({name for screen in screens for name in screen}) < sum(map(len, screens))
    if not shared and schema.layout == "scores":
        return
    ranks = leading_numbers(table, picked, options).T
    if shared and (picked[0] in table.heading.questions or _have_one_best(ranks, screens, schema)):
        first = span_of([picked[at] for at in screens[0].values()])
        raise ReadError(
            "the same items come in several groups of columns",
            Advice("if each is one answer", screens=True),
            Advice("for the first", columns=first),
        )
    if schema.layout == "ranks" and len(picked) <= _WIDEST / 2:  # the search is quadratic
        from_zero = bool(options.markers) and (ranks == 0).any(axis=1).mean() > 0.9
        _check_groups(table, picked, ranks + from_zero)


def _have_one_best(values: Floats, screens: list[dict[str, int]], schema: Schema) -> bool:
    """The best number in the table comes once in nearly every answered screen."""
    if np.isnan(values).all() or len(values) < 2:
        return False
    best = np.nanmax(values) if schema.layout == "scores" else np.nanmin(values)
    parts = [values[:, list(screen.values())] for screen in screens]
    bests = [(part == best).sum(axis=1)[np.nan_to_num(part).any(axis=1)] for part in parts]
    return bool(10 * sum((count == 1).sum() for count in bests) >= 9 * sum(map(len, bests)) > 0)


def _check_groups(table: Table, picked: list[int], ranks: Floats) -> None:
    ranks = ranks[~np.isnan(ranks).all(axis=1)]
    if not len(ranks) or _are_rankings(ranks)[:, -1].mean() > 0.75:
        return
    if _are_tied_rankings(ranks).mean() > 0.9:
        return
    groups = _runs(picked, ranks) or _all_but_one(picked, ranks)
    stray = sorted(set(picked).difference(*groups))
    if not groups or len(groups[0]) < (2 if len(groups) > 1 else 3):
        return
    stems = [common_start([table.heading.full_name(at) for at in group]) for group in groups]
    named = len(groups) > 1 and len(set(stems)) == len(stems) and min(map(len, stems)) > 1
    varied = len(np.unique(np.nan_to_num(ranks), axis=0)) >= _ENOUGH_ROWS
    if not (named or varied or len(ranks) >= 20):
        return
    if len(groups) == 1:
        raise stray_error(table, picked, stray, f"cannot fit the ranking in {span_of(groups[0])}")
    raise groups_error(picked, groups)


def _runs(picked: list[int], ranks: Floats) -> list[list[int]]:
    """The longest runs of columns that nearly every row fills with 1, ..., k."""
    groups: list[list[int]] = []
    start = 0
    while start < len(picked):
        filled = np.cumsum(~np.isnan(ranks[:, start:]), axis=1)
        broken = (~_are_rankings(ranks[:, start:])).sum(axis=0)
        fitting = (10 * broken <= (filled > 0).sum(axis=0)) & (filled > 1).any(axis=0)
        length = int(np.flatnonzero(fitting).max(initial=0)) + 1
        groups += [picked[start : start + length]] if length > 1 else []
        start += length
    return groups


def _all_but_one(picked: list[int], ranks: Floats) -> list[list[int]]:
    """The one column without which nearly every row is 1, ..., k may stand among the others."""
    for at in range(1, len(picked) - 1):
        rest = np.delete(ranks, at, axis=1)
        rest = rest[(~np.isnan(rest)).sum(axis=1) > 1]
        if 2 * len(rest) > len(ranks) and _are_rankings(rest)[:, -1].mean() >= 0.9:
            return [picked[:at] + picked[at + 1 :]]
    return []


def _are_rankings(ranks: Floats) -> Flags:
    """For each row and j, whether the ranks in its columns up to j are 1, ..., k in some order."""
    filled = ~np.isnan(ranks)
    count = np.cumsum(filled, axis=1)
    # A stable sort brings equal ranks together, with the leftmost first.
    order = np.argsort(ranks, axis=1, kind="stable")
    ordered = np.take_along_axis(ranks, order, axis=1)
    odd = filled & ~np.isin(ranks, np.arange(1, ranks.shape[1] + 1))
    rows, places = np.nonzero(ordered[:, 1:] == ordered[:, :-1])
    odd[rows, order[rows, places + 1]] = True
    highest = np.maximum.accumulate(np.where(filled, ranks, 0), axis=1)
    return np.asarray(~np.logical_or.accumulate(odd, axis=1) & (highest == count))


def _are_tied_rankings(ranks: Floats) -> Flags:
    """For each row, whether its ties use up places, as in 1, 2, 2, 4 or 1, 2.5, 2.5, 4."""
    above = (ranks[:, None] < ranks[..., None]).sum(axis=2)
    level = (ranks[:, None] == ranks[..., None]).sum(axis=2)
    fitting = (ranks == above + 1) | (ranks == above + (level + 1) / 2) | np.isnan(ranks)
    return np.asarray(fitting.all(axis=1))


def _fits_in(table: Table, picked: list[int], at: int, options: Options) -> bool:
    """Its ranks are in range, and it ties no more than the other columns do."""
    lines = leading_numbers(table, [at, *(other for other in picked[:200] if other != at)], options)
    ranks = lines[0]
    if len(picked) < 2 or ((ranks < 1) | (ranks > len(picked))).any():
        return False
    others = np.sort(lines[1:], axis=0)
    return not (others == ranks).any() or bool((others[1:] == others[:-1]).any())
