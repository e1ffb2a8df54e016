"""Signs that a row or a column is no part of the rankings: ids, labels, units and totals."""

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.texts import Texts
from rankkern.readers.columns import bookkeeping_option, simplified, some
from rankkern.readers.detection import Plan
from rankkern.readers.items import warn
from rankkern.readers.options import Options
from rankkern.readers.spelling import FILLERS, NOT_AVAILABLE, number_in, place_of, place_within
from rankkern.readers.tables import SAMPLE, Table, as_texts
from rankkern.support.arrays import Array, Flags
from rankkern.support.units import flag

_SUMMARIES = ("total", "totals", "sum", "mean", "average", "grandtotal", "median", "avg")
_STATISTICS = (*_SUMMARIES, "sd", "std", "stdev", "stddev", "variance", "min", "max", "count", "n")
_ITEM_HEADERS = ("item", "items", "candidate", "alternative", "gene")


def reject_summaries(table: Table, plan: Plan, faults: Faults) -> None:
    """A spreadsheet's last rows, of totals and means, would pass for more rankings."""
    first = table.columns[0]
    if plan.layout == "text" or 0 in plan.columns or not isinstance(first, Texts) or len(table) < 3:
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
            faults.reject(len(table) - len(tail) + at, cause)
    numeric = plan.layout != "order" and plan.roles.get("label") != 0
    if numeric and len(table) > 3 and tail[-1:] == [""] and all(above[:-1] + tail[:-1]):
        warn(
            f"the last row, unlike the others, has no {shown(table.names[0])}; it counts as a "
            "ranking, so remove it if it holds totals"
        )


def reject_units(table: Table, picked: list[int], options: Options, faults: Faults) -> None:
    """A first row of words above numbers belongs to the header."""
    if len(table) < 2 or not all(isinstance(table.columns[at], Texts) for at in picked[:20]):
        return
    heads = [as_texts(table.columns[at]).head(2).tolist() for at in picked[:20]]
    blanks = NOT_AVAILABLE | options.markers
    words = [own for own, _ in heads if own not in blanks and own.lower() not in FILLERS]
    if len(words) < 2 or not any(number_in(below, ".") for _, below in heads):
        return
    if not any(own.isdigit() for word in words for own in word) and not any(map(place_of, words)):
        cause = f"it has no number, and looks like units or captions: {some(words[:3])}"
        faults.reject(0, cause)


def check_headers(table: Table, plan: Plan) -> None:
    """Of `ranks` or `scores`. A column such as `count` is an item only if its ranks fit in."""
    picked = plan.columns
    for at in dict.fromkeys(picked[:20] + picked[-20:]):
        if (option := bookkeeping_option(table.names[at])) is None:
            continue
        if plan.layout == "scores" or not _fits_in(table, picked, at):
            raise DataError(
                f"the column {shown(table.names[at])} could be an item, or say something about "
                f"its row; set it aside with {flag(option)}, or name the items with --columns"
            )
    if 0 not in (*picked, *plan.roles.values()) and simplified(table.names[0]) in _ITEM_HEADERS:
        warn(
            f"each row was read as a ranking of the columns, though the first is named "
            f"{shown(table.names[0])}; if the rows are the items, transpose the table"
        )


def _ranks(table: Table, at: int) -> Array:
    column = table.columns[at]
    if isinstance(column, np.ndarray):
        return column[:SAMPLE].astype(np.float64)
    cells = as_texts(column).head(SAMPLE).tolist()
    return np.array([float(number_in(cell, ".") or place_of(cell) or "nan") for cell in cells])


def _fits_in(table: Table, picked: list[int], at: int) -> bool:
    """Its ranks are in range, and it ties no more than the other columns do."""
    own = _ranks(table, at)
    if len(picked) < 2 or ((own < 1) | (own > len(picked))).any():
        return False
    others = np.sort([_ranks(table, other) for other in picked[:200] if other != at], axis=0)
    return not (others == own).any() or bool((others[1:] == others[:-1]).any())


def check_places(table: Table, picked: list[int]) -> None:
    """Of an `order` whose header does not number the places."""
    first, last = (simplified(table.names[picked[at]]) for at in (0, -1))
    if first.startswith(("worst", "least")) and last.startswith(("best", "most")):
        raise DataError(
            "the columns seem to run from worst to best; list them best first with --columns"
        )
    cells = table.sample(picked[0])
    if first in ("rank", "place", "position") and cells == [str(n + 1) for n in range(len(cells))]:
        raise DataError("each ranking seems to run down a column; transpose the table")
    numbered = place_of(table.names[picked[0]]) is not None or place_within(table.names[picked[0]])
    if numbered or len(table) < 3 or not 2 < len(picked) <= 1000:
        return
    samples = [set(table.sample(at)) for at in picked]
    for at, own in ((0, samples[0]), (-1, samples[-1])):
        others = [sample for sample in samples if sample is not own]
        union = set().union(*others)
        telling = len(own) > (len(table) < 20)  # a few rows may well agree on one place
        if telling and own.isdisjoint(union) and 3 * len(union) <= 2 * sum(map(len, others)):
            warn(
                f"the column {shown(table.names[picked[at]])} shares no name with the others, but "
                "was read as a place; if it is none, pass --columns, --id-column or --label"
            )


def warn_of_ids(table: Table, picked: list[int], are_ranks: bool) -> None:
    if _has_serial_numbers(table, picked):
        suspects = picked[:1]
    else:
        suspects = _out_of_range(table, picked) if are_ranks else []
    if suspects in (picked[:1], picked[-1:]):
        warn(
            f"the column {shown(table.names[suspects[0]])} looks like ids or labels, but was read "
            "as an item; if it is none, pass --id-column, --label or --columns"
        )


def _out_of_range(table: Table, picked: list[int]) -> list[int]:
    """The columns whose ranks are mostly far past the number of items."""
    if not 3 <= len(picked) <= 100:
        return []
    return [at for at in picked if (_ranks(table, at) > 2 * len(picked)).mean() > 0.5]


def _has_serial_numbers(table: Table, picked: list[int]) -> bool:
    """A first column that never repeats a whole number, where the others keep repeating theirs."""
    cells = table.sample(picked[0])
    if (
        len(picked) < 3
        or len(set(cells)) < max(len(cells), 5)
        or not all(map(str.isdecimal, cells))
    ):
        return False
    others = {cell for at in picked[1:100] for cell in table.sample(at)}
    return 2 * len(others) <= len(cells)


def warn_of_labels(values: Array, present: Flags, names: list[str]) -> None:
    """Numeric labels or ids pass for ranks. They show by tying with columns that never tie."""
    if len(values) < 20 or len(names) > 100:
        return
    both = present[:, :, None] & present[:, None, :]
    ties = ((values[:, :, None] == values[:, None, :]) & both).sum(axis=0)
    np.fill_diagonal(ties, 0)
    best = slice(0, 0)
    for start in range(len(names)):
        stop = start + 1
        while stop < len(names) and not ties[stop, start:stop].any():
            stop += 1
        best = max(best, slice(start, stop), key=lambda span: span.stop - span.start)
    inside = names[best]
    outside = [*range(best.start), *range(best.stop, len(names))]
    if len(inside) >= 3 and outside and ties[outside].sum() >= len(values) / 2:
        warn(
            f"{some(inside)} never tie with one another, but {some(names[at] for at in outside)} "
            "do with them; all were read as items, so pass --columns if some are not"
        )
