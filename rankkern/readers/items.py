"""From cells to items: which are blanks or ballot marks, and which names are suspiciously alike."""

import re
import warnings
from collections.abc import Callable, Sequence
from decimal import Decimal

import numpy as np

from rankkern.errors import InputWarning
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import BLANK, by_first_appearance, name_of
from rankkern.rankings.rows import Rows
from rankkern.readers import limits
from rankkern.readers.options import Options
from rankkern.readers.spelling import SHORT_MARKS, ballot_mark, loosely
from rankkern.support.arrays import Ints

_WHOLE = re.compile(r"-?(0|[1-9][0-9]*)(\.0+)?|-?[0-9](\.[0-9]+)?[eE]\+[01]?[0-9]")


def number_items(
    codes: Ints,
    cells: list[str],
    options: Options,
    notes: list[str],
    owners: Callable[[], Ints] | None = None,
) -> tuple[Ints, list[str]]:
    """For each of the coded cells its item's number, BLANK or a ballot mark; and the items' names.

    `owners` says which ranking each belongs to, where a ranking names an item only once.
    """
    limits.check("named items", len(cells))
    filled = [cell for cell in cells if cell and cell not in options.markers]
    # pandas writes 3 as 3.0 in those columns that have a blank, and NumPy as 3.0e+00.
    whole = all(_WHOLE.fullmatch(cell) and float(cell).is_integer() for cell in filled)
    if whole and not all(cell.lstrip("-").isdecimal() for cell in filled):
        plain = {cell: f"{Decimal(cell).to_integral_value():f}" for cell in filled}
        cells = [plain.get(cell, cell) for cell in cells]
        notes.append("The items are whole numbers, so 3.0 was read as 3.")
    short = _short_marks(codes, cells, options, owners) if owners else {}
    items: dict[str, int] = {}
    marks: dict[str, None] = {}
    numbers = np.full(len(cells), BLANK, dtype=np.int32)
    for at, name in enumerate(map(name_of, cells)):
        if name and name not in options.markers:
            if mark := ballot_mark(name) or short.get(name):
                marks[name] = None
            numbers[at] = mark or items.setdefault(name, len(items))
    if marks:
        notes.append(f"Read as ballot marks, not as items: {', '.join(map(shown, marks))}.")
    return numbers[codes].ravel(), list(items)


def _short_marks(
    codes: Ints, cells: list[str], options: Options, owners: Callable[[], Ints]
) -> dict[str, int]:
    """`over` could be an item, but not among numbers, beside `undervote`, or twice in one row."""
    names = set(cells) - {""} - options.markers
    short = {
        n: SHORT_MARKS[n.lower()] for n in names - options.declared if n.lower() in SHORT_MARKS
    }
    if not short:
        return {}
    others = names - set(short)
    if others and (all(map(str.isdecimal, others)) or any(map(ballot_mark, others))):
        return short
    for name in short:
        rankings = owners()[np.array([cell == name for cell in cells])[codes].ravel()]
        if len(np.unique(rankings)) < len(rankings):
            return short
    warn(f"{shown(min(short))} counts as an item; if it is a ballot mark, pass --missing")
    return {}


def without_unused(rows: Rows, names: list[str], named: Ints) -> tuple[Rows, list[str]]:
    """Keep the items that are `named`, even if no row gives them a place."""
    named = np.concatenate([named[named >= 0], rows.members])
    numbers, names = by_first_appearance(named, names)
    members = numbers[len(numbers) - len(rows.members) :].copy()
    return Rows(rows.shapes, rows.shape_ids, rows.offsets, members), names


def warn_of_similar(names: Sequence[str], noun: str = "items") -> None:
    first: dict[str, str] = {}
    pairs = [
        (own, name) for name in names if (own := first.setdefault(loosely(name), name)) != name
    ]
    if pairs:
        listed = "; ".join(f"{shown(one)} and {shown(other)}" for one, other in pairs[:3])
        more = f" (and {len(pairs) - 3:,} more)" if len(pairs) > 3 else ""
        warn(f"these names differ only in case or spacing, and count as two {noun}: {listed}{more}")


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)
