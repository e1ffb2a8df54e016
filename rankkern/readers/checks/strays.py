"""Rows, columns and codes that are no part of the rankings.

Among columns, these are a serial number, a label or a summary. Among rows, they are a header,
units, totals or facts about the items.
"""

import re
import statistics
from collections.abc import Iterator

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import name_of
from rankkern.rankings.texts import Texts
from rankkern.readers.columns import some, span_of
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.groups import Entries
from rankkern.readers.numbers import leading_numbers, unmarked_numbers
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import FILLERS, mostly, place_of, simplified
from rankkern.readers.tables import SAMPLE, Table, as_texts
from rankkern.spelling import option
from rankkern.support.arrays import Floats
from rankkern.support.numbers import NOT_AVAILABLE, number_in

_NARROW = 30  # columns, which are all looked at; among more, some item would be odd by chance
_MOST_STRAYS = 5  # at either end of a wider table
_FEW_ROWS = 5  # to tell what kind of numbers a column holds
_MANY_ROWS = 10  # to tell it from a sign that fewer rows would give by chance
_COARSE = 11  # values on a scale of ratings, as from 0 to 10
_SIZE = re.compile(r"(?i)(?<![a-z])(?:params|parameters|[gt]?flops)(?![a-z])")
_SUMMARIES = ("total", "totals", "sum", "mean", "average", "grandtotal", "median", "avg")
_STATISTICS = (*_SUMMARIES, "sd", "std", "stdev", "stddev", "variance", "min", "max", "count", "n")


def stray_error(
    table: Table, picked: list[int], strays: list[int], why: str, *advice: Advice
) -> ReadError:
    """The error that says `why` the first of the strays is no item."""
    items = [at for at in picked if at not in strays]
    cause = f"the column {shown(table.names[strays[0]])} {why}"
    if strays[1:]:
        cause += f", and these seem no items either: {some(table.names[at] for at in strays[1:])}"
    advice = advice or (Advice("to leave it out", columns=span_of(items)),)
    return ReadError(cause, [*advice, Advice("if it is an item", columns=span_of(picked))])


def check_strays(table: Table, schema: Schema, options: Options) -> None:
    """Stop at columns whose numbers are of another kind than the rest, and at a code among them."""
    picked = schema.columns
    if len(picked) == 1 and len(table) > 2 and not (options.declared or options.n_items):
        raise DataError(
            f"only the column {shown(table.names[picked[0]])} holds numbers, which ranks one "
            f"item; check {option('layout')}, {option('delimiter')} and "
            f"{option('transpose', True)}"
        )
    if len(picked) < 3:
        return
    looked_at = picked if len(picked) <= 200 else picked[:100] + picked[-100:]
    numbers = dict(zip(looked_at, unmarked_numbers(table, looked_at, options), strict=True))
    ranked = len(picked) if schema.layout == "ranks" else 0
    strays: dict[int, str] = {}

    def is_stray(at: int) -> bool:
        if at not in strays:
            rest = [other for other in looked_at if other != at and other not in strays]
            others = np.array([numbers[other] for other in rest])
            if why := _oddity(numbers[at], others, sum(other < at for other in rest), ranked):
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
            [
                Advice("if it marks no answer", missing=[*sorted(options.markers), *marks]),
                Advice("if it is an answer", columns=span_of(picked)),
            ],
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
    typical = [each for each in value_sets if low <= statistics.median(each.tolist()) <= high]
    scale = np.unique(np.concatenate(typical or value_sets))
    if _is_scale(scale, others, max(_COARSE, ranked)):
        foreign = cells[~np.isin(cells, scale)]
        is_far = (np.abs(foreign - scale.mean()) > 2 * np.ptp(scale)).all()
        if 2 * len(foreign) > len(cells) and (len(set(foreign)) > 4 or is_far):
            return f"is not on the others' scale, from {scale[0]:g} to {scale[-1]:g}"
    if ranked:
        return None
    # An unpopular item, or a gene that is seldom seen, may also have only 0 and 1.
    others_vary = np.median(list(map(len, value_sets))) > 4
    overlap = np.isin(others, values).mean() if len(cells) >= _MANY_ROWS and others_vary else 1
    is_binary = values.tolist() in ([0, 1], [-1, 1]) and (values[0] not in others or overlap < 0.25)
    if is_binary or (values.tolist() == [1, 2] and high > _COARSE and overlap < 0.1):
        return "has only two values, as a label has"
    if _are_whole(values) and len(values) > 1 and len(cells) >= _MANY_ROWS:
        if np.mean(list(map(_are_whole, value_sets))) < 0.1:
            return "has whole numbers among measurements, as ids and labels do"
        if len(values) == len(cells) and values[0] > 20 * np.nanmax(np.abs(others)):
            return "has long numbers that never repeat, as ids do"
    for part in (others, others[:position], others[position:]):
        if len(part) > 1 and (summary := _summary_of(column, part)):
            return f"is the {summary} of other columns"
    return None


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
    return len(values) <= most and uses.mean() >= 3 and uses[-1] >= max(2, uses.mean() / 4)


def _summary_of(line: Floats, others: Floats) -> str | None:
    """Which summary of the other lines a line of numbers is, but for rounding, if it is any."""
    filled = ~np.isnan(line) & ~np.isnan(others).all(axis=0)
    line = line[filled]
    others = others[:, filled]
    if len(set(line)) < 3 or np.isinf(line).any() or np.isinf(others).any():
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


def reject_derived(entries: Entries, picked: list[int]) -> None:
    """In a small table, rows that sum up the others, or that are facts about the items.

    A table of benchmarks has both among its columns: an average, and each model's size.
    """
    table = entries.table
    if not (2 < len(table) <= SAMPLE and 1 < len(picked) <= SAMPLE):
        return
    values = np.array([leading_numbers(table, at) for at in picked]).T
    titles = table.head(0) if 0 not in picked else [""] * len(table)
    causes = {}
    if table.is_transposed:
        highest = np.nan_to_num(np.abs(values)).max(axis=1)
        scale = next((top for top in (1, 100) if (highest <= top).mean() > 0.5), np.inf)
        for row, title in enumerate(titles):
            if _SIZE.search(title) or (highest[row] > 50 * scale and len(table) <= 50):
                causes[row] = "says something else of the items than the others, such as a size"
            elif re.split(r"[\W_]", title.lower())[0] in _SUMMARIES:
                causes[row] = "looks like a summary of the others"
    rest = [row for row in range(len(table)) if row not in causes]
    for row in (rest[0], rest[-1]) if len(rest) > 3 and len(picked) > 2 else ():
        if summary := _summary_of(values[row], values[[other for other in rest if other != row]]):
            causes[row] = f"is the {summary} of the others"
    keep = option("columns", span_of(picked))
    for row, cause in sorted(causes.items()):
        name = shown(titles[row]) if titles[row] else "it"
        entries.reject_row(row, f"{name} {cause}; if it is a ranking too, pass {keep}")


def header_advice() -> str:
    return (
        f"if it is data pass {option('header', False)}, and if it names the columns pass "
        f"{option('header', True)}"
    )


def check_header(table: Table, names: list[str], cells: set[str]) -> None:
    """Taking a first row of data for the header would drop it. `cells` are those below `names`."""
    counting = names in ([str(first + at) for at in range(len(names))] for first in (0, 1))
    # Beside an unnamed index, or with a number that no row has, these only number the columns.
    if not (counting and (table.names[0] == "" or not cells.issuperset(names))):
        raise DataError(f"the first line looks like a ranking; {header_advice()}")


def reject_summaries(entries: Entries, schema: Schema) -> None:
    """A spreadsheet's last rows, of totals and means, would pass for more rankings."""
    table = entries.table
    first = table.columns[0]
    if 0 in schema.columns or not isinstance(first, Texts) or len(table) < 3:
        return
    last = Texts(first.chunks[-2:])
    tail = last.select(np.arange(len(last)) >= len(last) - 10).tolist()
    words = [simplified(cell).rstrip(":") for cell in tail]
    start = len(tail)
    while start and words[start - 1] in _STATISTICS:
        start -= 1
    # Max and Min are also people, so a word that is only ever a summary must open the block.
    start = next((at for at in range(start, len(tail)) if words[at] in _SUMMARIES), len(tail))
    above = first.head(min(SAMPLE, len(table) - len(tail) + start)).tolist()
    for at in range(start, len(tail)):
        if above and tail[at] not in above:
            cause = f"{tail[at]!r} looks like a summary of the rows above; rename it if it is none"
            entries.reject_row(len(table) - len(tail) + at, cause)
    numeric = schema.layout != "order" and schema.roles.get("label") != 0
    if numeric and len(table) > 3 and tail[-1:] == [""] and all(above[:-1] + tail[:-1]):
        cause = f"it alone has no {shown(table.names[0])}, so it seems to hold totals"
        entries.reject_row(len(table) - 1, cause)


def reject_units(entries: Entries, picked: list[int], options: Options) -> None:
    """A first row of words above numbers belongs to the header."""
    table = entries.table
    if len(table) < 2 or not all(isinstance(table.columns[at], Texts) for at in picked[:20]):
        return
    heads = [as_texts(table.columns[at]).head(2).tolist() for at in picked[:20]]
    blanks = NOT_AVAILABLE | options.markers
    words = [top for top, _ in heads if top not in blanks and top.lower() not in FILLERS]
    if len(words) < 2 or not any(number_in(below, ".") for _, below in heads):
        return
    if not any(sign.isdigit() for word in words for sign in word) and not any(map(place_of, words)):
        cause = f"it has no number, and looks like units or captions: {some(words[:3])}"
        entries.reject_row(0, cause)
