"""From cells to items: which are blanks or ballot marks, and which names are suspiciously alike."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from rankkern.errors import InputWarning
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import BLANK, by_first_appearance, name_of
from rankkern.rankings.rows import Rows
from rankkern.readers.errors import Advice, ReadError, check_limit, some
from rankkern.readers.options import Options
from rankkern.readers.spelling import SHORT_MARKS, ballot_mark, loosely
from rankkern.spelling import option
from rankkern.support.arrays import Ints

MANY_NAMES = 300  # among more, as of web pages or films, some name looks odd by chance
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
    check_limit("named items", len(cells))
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
        notes.append(f"Read as ballot marks, not as items: {some(marks)}.")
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
    in_every_ranking = True
    for name in short:
        rankings = owners()[np.array([cell == name for cell in cells])[codes].ravel()]
        if len(np.unique(rankings)) < len(rankings):
            return short
        in_every_ranking &= len(rankings) > owners().max()
    if not in_every_ranking:
        raise ReadError(
            f"{shown(min(short))} could be a ballot mark (if it is an item, list the items with "
            f"{option('items')})",
            Advice("if it is one", missing=sorted({*options.markers, *short})),
        )
    return {}


def without_unused(rows: Rows, names: list[str], named: Ints) -> tuple[Rows, list[str]]:
    """Keep the items that are `named`, even if no row gives them a place."""
    named = np.concatenate([named[named >= 0], rows.members])
    numbers, names = by_first_appearance(named, names)
    members = numbers[len(numbers) - len(rows.members) :].copy()
    return replace(rows, members=members), names


def with_one_spelling(
    rows: Rows, names: list[str], options: Options, notes: list[str], vouched: bool
) -> tuple[Rows, list[str]]:
    """Names that differ only in case or spacing are one item, unless a ranking holds both."""
    groups = alike(names)
    if not groups:
        return rows, names
    first = np.arange(len(names), dtype=np.int32)
    for group in groups:
        first[group] = group[0]
    keys = np.sort(rows.row_of_member * len(names) + first[rows.members])
    together = Counter((keys[1:][keys[1:] == keys[:-1]] % len(names)).tolist())
    uses = np.bincount(rows.members, minlength=len(names))
    for group in groups if len(names) <= MANY_NAMES and not vouched else ():
        pair = [names[at] for at in group[:2]]
        if 0 < 10 * together[group[0]] < uses[group].max() and not options.declared >= {*pair}:
            raise ReadError(
                f"a few rankings hold both {' and '.join(map(shown, pair))}; spell them alike if "
                f"they are one item, or list the items with {option('items')} if they are two"
            )
    apart = set(together)
    if 2 * len(apart) >= len(groups):  # case counts in this file, as in the items a and A
        return rows, names
    merged = np.arange(len(names), dtype=np.int32)
    examples = []
    for group in groups:
        declared = [at for at in group if names[at] in options.declared]
        if group[0] not in apart and len(declared) < 2:
            merged[group] = chosen = max(declared or group, key=uses.__getitem__)
            others = [at for at in group if at != chosen]
            examples += [f"{shown(names[at])} as {shown(names[chosen])}" for at in others]
    if examples:
        more = f", and {len(examples) - 3:,} more" if len(examples) > 3 else ""
        notes.append(f"Read {', '.join(examples[:3])}{more}; {option('items')} keeps names apart.")
    return without_unused(replace(rows, members=merged[rows.members]), names, merged)


def alike(names: Sequence[str]) -> list[list[int]]:
    """The groups of two or more names that differ only in case or spacing."""
    keys = list(map(loosely, names))
    groups: dict[str, list[int]] = {}
    for at, key in enumerate(keys if len(set(keys)) < len(keys) else ()):
        groups.setdefault(key, []).append(at)
    return [group for group in groups.values() if len(group) > 1]


def warn_of_similar(names: Sequence[str], noun: str = "items") -> None:
    if groups := alike(names):
        listed = "; ".join(" and ".join(shown(names[at]) for at in some[:2]) for some in groups[:3])
        more = f" (and {len(groups) - 3:,} more)" if len(groups) > 3 else ""
        warn(f"these names differ only in case or spacing, and count as two {noun}: {listed}{more}")


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)
