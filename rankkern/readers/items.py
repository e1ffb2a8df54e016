"""From cells to items: which are blanks or ballot marks, and which names are suspiciously alike."""

import re
import warnings
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from rankkern.errors import InputWarning
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import BLANK, name_of
from rankkern.readers import limits
from rankkern.readers.options import Options
from rankkern.readers.spelling import ballot_mark, loosely
from rankkern.support.arrays import Ints

_WHOLE = re.compile(r"-?(0|[1-9][0-9]*)(\.0+)?|-?[0-9](\.[0-9]+)?[eE]\+[01]?[0-9]")


def number_items(cells: list[str], options: Options, notes: list[str]) -> tuple[Ints, list[str]]:
    """For each cell its item's number, BLANK or a ballot mark; and the items' names."""
    limits.check("named items", len(cells))
    filled = [cell for cell in cells if cell and cell not in options.markers]
    # pandas writes 3 as 3.0 in those columns that have a blank, and NumPy as 3.0e+00.
    whole = all(_WHOLE.fullmatch(cell) and float(cell).is_integer() for cell in filled)
    if whole and not all(cell.lstrip("-").isdecimal() for cell in filled):
        plain = {cell: f"{Decimal(cell).to_integral_value():f}" for cell in filled}
        cells = [plain.get(cell, cell) for cell in cells]
        notes.append("The items are whole numbers, so 3.0 was read as 3.")
    items: dict[str, int] = {}
    marks: dict[str, None] = {}
    numbers = np.full(len(cells), BLANK, dtype=np.int32)
    for at, name in enumerate(map(name_of, cells)):
        if name and name not in options.markers:
            if mark := ballot_mark(name):
                marks[name] = None
            numbers[at] = mark or items.setdefault(name, len(items))
    if marks:
        notes.append(f"Read as ballot marks, not as items: {', '.join(map(shown, marks))}.")
    return numbers, list(items)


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
