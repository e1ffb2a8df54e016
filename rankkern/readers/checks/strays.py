"""Columns and codes among ranks or scores that are no items: an id, a label, a summary, a 99."""

from collections.abc import Iterator

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.from_arrays import name_of
from rankkern.readers.checks import stray_error
from rankkern.readers.columns import span_of
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.numbers import leading_numbers
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import mostly
from rankkern.readers.tables import Table
from rankkern.spelling import option
from rankkern.support.arrays import Floats

_NARROW = 30  # columns, which are all looked at; among more, some item would be odd by chance
_MOST_STRAYS = 5  # at either end of a wider table
_FEW_ROWS = 5  # to tell what kind of numbers a column holds
_MANY_ROWS = 10  # to tell it from a sign that fewer rows would give by chance
_COARSE = 11  # values on a scale of ratings, as from 0 to 10
_EXPECTED = 4  # higher ratings, before it counts that a column has none
_LABELS = ([0, 1], [-1, 1], [1, 2])


def check_strays(table: Table, schema: Schema, options: Options) -> None:
    """Stop at columns whose numbers are of another kind than the rest, and at a code among them."""
    picked = schema.columns
    if len(picked) == 1 and len(table) > 2 and not (options.declared or options.n_items):
        raise DataError(
            f"only the column {table.quoted(*picked)} holds numbers, which ranks one "
            f"item; check {option('layout')}, {option('delimiter')} and "
            f"{option('transpose', True)}"
        )
    if len(picked) < 3:
        return
    looked_at = picked if len(picked) <= 200 else picked[:100] + picked[-100:]
    numbers = dict(zip(looked_at, leading_numbers(table, looked_at, options), strict=True))
    ranked = len(picked) if schema.layout == "ranks" else 0
    strays: dict[int, str] = {}

    def is_stray(at: int) -> bool:
        if at in strays or table.heading.item_name(at) in options.declared:
            return at in strays
        rest = [other for other in looked_at if other != at and other not in strays]
        others = np.array([numbers[other] for other in rest])
        column = numbers[at]
        if len(np.unique(column)) == 1:  # the table may be sorted by it
            column = leading_numbers(table.spread(at), [0], options)[0]
        is_empty = len(column) >= _FEW_ROWS and np.isnan(column).all()
        if is_empty and options.columns is None and np.isfinite(others).all():
            strays[at] = "has no number, while every row fills all the others"
        elif why := _oddity(column, others, sum(other < at for other in rest), ranked):
            strays[at] = why
        return at in strays

    # From the outside in, so that one stray does not hide another.
    for inward in (looked_at, looked_at[::-1]):
        all(map(is_stray, inward[:_MOST_STRAYS]))
    for at in looked_at if len(picked) <= _NARROW else ():
        is_stray(at)
    if strays:
        raise stray_error(table, picked, list(strays), next(iter(strays.values())))
    _check_codes(np.array(list(numbers.values())), picked, ranked, options)


def _check_codes(numbers: Floats, picked: list[int], ranked: int, options: Options) -> None:
    """Stop at one or two values far off a scale that has no gap, as 99 is among 1, ..., 5."""
    values, uses = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if not 3 < len(values) <= max(_COARSE, ranked) + 2 or (values != values.round()).any():
        return
    gap = int(np.argmax(np.diff(values))) + 1
    codes, scale = sorted((values[:gap], values[gap:]), key=len)
    is_far = values[gap] - values[gap - 1] >= max(np.ptp(scale), 4)
    is_scale = (np.diff(scale) == 1).all() and _is_scale(scale, numbers, len(scale))
    if np.ptp(codes) > 1 or not is_far or not is_scale:
        return
    is_place = ranked and codes.max() <= ranked + 1  # or a rank below 1, which has its own error
    if not is_place and uses[np.isin(values, codes)].sum() >= 3:
        marks = [name_of(code) for code in codes.tolist()]
        raise ReadError(
            f"{marks[0]} is far off the scale from {scale[0]:g} to {scale[-1]:g}",
            Advice("if it marks no answer", missing=[*sorted(options.markers), *marks]),
            Advice("if it is an answer", columns=span_of(picked)),
        )


def _oddity(column: Floats, others: Floats, position: int, ranked: int) -> str | None:
    """Why a column is no item, if it looks like none.

    `others` has a line for each other column, and `position` of them come before this one.
    `ranked` is the number of items if the numbers are ranks, and 0 if they are scores.
    """
    cells = column[~np.isnan(column)]
    values = np.unique(cells)
    filled = [line[~np.isnan(line)] for line in others if not np.isnan(line).all()]
    if len(cells) < 2 or len(filled) < 2:
        return None
    value_sets = list(map(np.unique, filled))
    low = np.median([each[0] for each in value_sets])
    high = np.median([each[-1] for each in value_sets])
    if ranked and (cells > 2 * max(ranked, high)).mean() > 0.5 and len(values) > 1:
        return "has numbers far past the other ranks"
    if _is_serial(cells) and values[-1] > ranked and not mostly(_is_serial, filled):
        return "counts the rows"
    if len(cells) < _FEW_ROWS:
        return None
    typical = [each for each in value_sets if low <= each[len(each) // 2] <= high]
    scale = np.unique(np.concatenate(typical or value_sets))
    if _is_scale(scale, others, max(_COARSE, ranked)):
        foreign = cells[~np.isin(cells, scale)]
        is_far = (np.abs(foreign - scale.mean()) > 2 * np.ptp(scale)).all()
        if 2 * len(foreign) > len(cells) and (len(set(foreign)) > 4 or is_far):
            return f"is not on the others' scale, from {scale[0]:g} to {scale[-1]:g}"
    if ranked:
        return None
    if values.tolist() in _LABELS and _is_label(cells, others, value_sets):
        return "has only two values, as a label has"
    if _are_whole(values) and len(values) > 1 and len(cells) >= _MANY_ROWS:
        if np.mean(list(map(_are_whole, value_sets))) < 0.1:
            return "has whole numbers among measurements, as ids and labels do"
        if len(values) == len(cells) and values[0] > 20 * np.nanmax(np.abs(others)):
            return "has long numbers that never repeat, as ids do"
    for part in (others, others[:position], others[position:]):
        if len(part) > 1 and (summary := summary_of(column, part)):
            return f"is the {summary} of other columns"
    return None


def _is_label(cells: Floats, others: Floats, value_sets: list[Floats]) -> bool:
    """An unpopular item, or a gene that is seldom seen, may also have only two low values."""
    low, high = np.unique(cells)
    varied = [values for values in value_sets if len(values) > 2]
    if low < 1 and not any(low in values for values in varied or value_sets):
        return True
    if len(cells) < _MANY_ROWS or np.median(list(map(len, value_sets))) <= 3:
        return False
    if np.isin(others, [low, high]).mean() < (0.25 if low < 1 else 0.1):
        return True
    # Among ratings, an item that often gets the higher value would now and then get more.
    reached = cells == high
    return bool(np.nanmax(others) < _COARSE and reached.sum() * reached.mean() >= _EXPECTED)


def _are_whole(values: Floats) -> bool:
    return bool((values == values.round()).all())


def _is_serial(cells: Floats) -> bool:
    """Whether whole numbers count the rows: perhaps with gaps, or else in another order."""
    steps = np.diff(cells)
    if len(cells) < 4 or not _are_whole(cells):
        return False
    if (steps == 1).all():
        return True
    in_order = (steps > 0).all() or (steps < 0).all()
    shuffled = len(cells) >= _MANY_ROWS and (np.diff(np.sort(cells)) == 1).all()
    # Scores that a table is sorted by also rise, but in longer strides or with ties.
    return bool(shuffled or (in_order and len(cells) >= 8 and np.median(np.abs(steps)) == 1))


def _is_scale(values: Floats, columns: Floats, most: int) -> bool:
    """Whether these are the few values of ratings or ranks, which unlike counts have no tail."""
    uses = (columns[..., None] == values[:most]).sum(axis=(0, 1))
    return 1 < len(values) <= most and uses.mean() >= 3 and uses[-1] >= max(2, uses.mean() / 4)


def summary_of(line: Floats, others: Floats) -> str | None:
    """Which summary of the other lines a line of numbers is, but for rounding, if it is any."""
    filled = ~np.isnan(line) & ~np.isnan(others).all(axis=0)
    line = line[filled]
    others = others[:, filled]
    if len(set(line)) < 3:
        return None
    decimals = next((digits for digits in range(9) if (line.round(digits) == line).all()), 9)
    spread = np.nanmax(np.abs(others - line))
    rounding = 0.51 * 10.0**-decimals
    is_varied = len(set(line)) >= _MANY_ROWS
    if not decimals and not (is_varied and spread > 10 * rounding):
        rounding = 0  # few whole numbers lie near a mean by chance
    if spread <= 10 * rounding:  # they all but agree
        return None
    for name, summary in _summaries(others, is_varied):
        if (np.abs(line - summary) <= rounding + 1e-9 * np.abs(summary)).all():
            return name
    return None


def _summaries(lines: Floats, rarer_too: bool) -> Iterator[tuple[str, Floats]]:
    yield "sum", np.nansum(lines, axis=0)
    yield "mean", np.nanmean(lines, axis=0)
    if rarer_too:
        yield "median", np.median(lines, axis=0)
        yield "maximum", lines.max(axis=0)
        yield "minimum", lines.min(axis=0)
        yield "standard deviation", lines.std(axis=0)
        yield "standard deviation", lines.std(axis=0, ddof=1)
