"""Turn orders, ranks and scores into rows."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankkern.errors import DataError, RowError
from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.rows import Rows
from rankkern.spelling import option
from rankkern.support.arrays import Array, Flags, Ints, offsets_of, ranges

Missing = str | float | None

# What a list of items may hold besides their numbers.
BLANK = -1
UNDERVOTE = -2
OVERVOTE = -3
_PADDING = ("0", "-1", "-", "NA", "N/A")


def name_of(item: Any) -> str:
    """Items are matched by name. 3.0 from a float column is the item 3, and é has one spelling."""
    if isinstance(item, float | np.floating) and float(item).is_integer():
        return str(int(item))
    return unicodedata.normalize("NFC", str(item))


def is_blank(cell: Any) -> bool:
    if cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(cell, float | np.floating) and math.isnan(cell)


def rows_from_orders(
    orders: Iterable[Iterable[Any]], missing: Missing, last: bool
) -> tuple[Rows, list[str]]:
    """Each order lists items, best first. None, NaN, "" and `missing` are skipped."""
    skipped = {"", "" if missing is None else name_of(missing)}
    items: dict[str, int] = {}
    numbers: dict[Any, int] = {}

    def number(cell: Any) -> int:
        if is_blank(cell) or name_of(cell) in skipped:
            return BLANK
        numbers[cell] = items.setdefault(name_of(cell), len(items))
        return numbers[cell]

    if hasattr(orders, "to_numpy"):  # iterating over a data frame would give its columns
        orders = orders.to_numpy()
    members: list[int] = []
    lengths: list[int] = []
    for row, order in enumerate(orders.tolist() if isinstance(orders, np.ndarray) else orders):
        try:
            if isinstance(order, str | set | frozenset | dict):
                raise TypeError
            listed_items = [numbers[cell] if cell in numbers else number(cell) for cell in order]
        except TypeError:
            raise RowError(row, f"expected a sequence of items, found {shown(order)}") from None
        members += listed_items
        lengths.append(len(listed_items))
    listed, sizes = np.array(members, np.int32), np.array(lengths, np.int64)
    return rows_from_lists(listed, sizes, None, list(items), last, Faults()), list(items)


def rows_from_lists(
    members: Ints,
    lengths: Ints,
    levels: Array | None,
    names: Sequence[str],
    last: bool,
    faults: Faults,
) -> Rows:
    """Lists that lie end to end, each best first. Neighbours with equal `levels` tie."""

    def keep(wanted: Flags) -> None:
        nonlocal members, lengths, levels
        members = members[wanted]
        levels = None if levels is None else levels[wanted]
        lengths = _by_row(np.add, wanted.view(np.uint8), offsets_of(lengths), np.int64)

    lowest = members.min(initial=0)
    flaws = _faulty_marks(members, offsets_of(lengths)) if lowest < BLANK else []
    if lowest < 0:
        keep(members >= 0)
    offsets = offsets_of(lengths)
    if len(rows := rows_with_repeats(members, offsets, len(names))):
        places = ranges(offsets[rows], lengths[rows])
        owners = np.repeat(rows, lengths[rows])
        stops = faults.policy in (None, "error")
        again = np.ones(len(places), dtype=np.bool_)
        again[np.unique(owners * len(names) + members[places], return_index=True)[1]] = False
        for row, item in zip(owners[again].tolist(), members[places[again]].tolist(), strict=True):
            cause = f"{shown(names[item])} is repeated"
            if stops or names[item] in _PADDING:
                cause += f"; if it means 'no item', pass {option('missing')}"
            flaws.append((row, cause, "keeps its best place"))
        first = np.ones(len(members), dtype=np.bool_)
        first[places[again]] = False
        keep(first)
    flaws += [(row, "", "") for row in np.flatnonzero(lengths == 0).tolist()]
    for row, cause, remedy in sorted(flaws, key=itemgetter(0)):
        if remedy:
            faults.repair(row, cause, remedy)
        else:
            faults.reject_blank(row)
    if faults.skipped:
        kept = faults.kept(len(lengths))
        keep(np.repeat(kept, lengths))
        lengths = lengths[kept]
    return Rows.layered(members, _ties(levels, lengths), lengths, last)


def _faulty_marks(members: Ints, offsets: Ints) -> list[tuple[int, str, str]]:
    """An undervote after the last choice is only a blank. Any other mark is a fault."""
    places = np.flatnonzero(members < BLANK)
    rows = np.searchsorted(offsets, places, side="right") - 1
    chosen = offsets_of(members >= 0)
    over = members[places] == OVERVOTE
    faulty = over | (chosen[offsets[rows + 1]] > chosen[places])
    causes = ("it has an undervote before a later choice", "it has an overvote")
    marks = zip(rows[faulty].tolist(), over[faulty].tolist(), strict=True)
    return [(row, causes[is_over], "closes the gap") for row, is_over in marks]


def _by_row(operation: np.ufunc, values: Array, offsets: Ints, dtype: Any) -> Ints:
    totals = np.zeros(len(offsets) - 1, dtype=dtype)
    filled = offsets[1:] > offsets[:-1]
    totals[filled] = operation.reduceat(values, offsets[:-1][filled], dtype=dtype)
    return totals


def rows_with_repeats(members: Ints, offsets: Ints, bound: int) -> Ints:
    """The rows that hold a number twice. All numbers are below `bound`."""
    lengths = np.diff(offsets)
    if bound <= 64:
        dtype = np.min_scalar_type(2**bound - 1)
        seen = _by_row(np.bitwise_or, dtype.type(1) << members.astype(dtype), offsets, dtype)
        return np.flatnonzero(np.bitwise_count(seen) != lengths)
    repeating = [np.zeros(0, np.int64)]
    for first in range(0, len(lengths), 2**10):  # short sorts, so that the cost stays linear
        sizes = lengths[first : first + 2**10]
        wide = np.int32 if bound < 2**21 else np.int64
        keys: Array = np.repeat(np.arange(len(sizes), dtype=wide) * bound, sizes)
        keys += members[offsets[first] : offsets[first + len(sizes)]]
        keys.sort()
        if len(twice := keys[1:][keys[1:] == keys[:-1]]):
            repeating.append(first + np.unique(twice // bound))
    return np.concatenate(repeating)


def by_first_appearance(members: Ints, names: Sequence[str]) -> tuple[Ints, list[str]]:
    """Number the items anew, and forget the names that no longer occur."""
    unseen = np.ones(len(names), dtype=np.bool_)
    order: list[int] = []
    for start in range(0, len(members), 2**16):
        if len(order) == len(names):
            break
        some = members[start : start + 2**16]
        fresh = list(dict.fromkeys(some[unseen[some]].tolist()))
        unseen[fresh] = False
        order += fresh
    numbers = np.zeros(len(names), dtype=np.int32)
    numbers[order] = np.arange(len(order))
    return numbers[members], [names[item] for item in order]


def as_table(values: ArrayLike, missing: Missing) -> tuple[Array, Flags]:
    """A table of numbers, and which cells are present. Integers keep every digit."""
    try:
        table = np.asarray(values)
        if table.dtype.kind == "c":
            raise TypeError("they are complex")
        if table.dtype.kind not in "iuf":
            table = table.astype(np.float64)
        present = ~np.isnan(table) & ~np.ma.getmaskarray(np.asanyarray(values))
        if missing is not None:
            present &= table != float(missing)
    except (TypeError, ValueError) as error:
        raise DataError(f"expected a table of real numbers: {error}") from None
    if table.ndim != 2:
        raise DataError(f"expected a row per ranking and a column per item, found {table.shape}")
    return table, present


def reject_markers(ranks: Array, present: Flags, names: Sequence[str] = ()) -> None:
    """Stop at a rank below 1, which as often means "not ranked" as "best"."""
    suspect = present & (ranks <= 0)
    if suspect.any():
        row, column = np.argwhere(suspect)[0]
        value = name_of(ranks[row, column])
        where = f" in column {shown(names[column])}" if names else ""
        cause = (
            f"the rank {value}{where} could mean 'not ranked' (pass {option('missing', value)}) "
            f"or a place better than 1 (pass {option('missing', 'NA')})"
        )
        if len(names) > 1:
            cause += f"; if the column is no item, pass {option('label')} or {option('columns')}"
        raise RowError(int(row), cause)


def rows_from_table(
    table: Array, present: Flags, high_is_best: bool, last: bool, faults: Faults
) -> Rows:
    """Each row gives a number to each item. Equal numbers tie."""
    full = bool(present.all())
    lengths = np.full(len(table), table.shape[1]) if full else present.sum(axis=1)
    for row in np.flatnonzero(lengths == 0).tolist():
        faults.reject_blank(row)
    if faults.skipped:
        kept = faults.kept(len(table))
        table = table[kept]
        present = present[kept]
        lengths = lengths[kept]

    shift = table.shape[1].bit_length()
    low, high = (int(table.min()), int(table.max())) if _is_whole(table) else (0, 2**31)
    if (high - low + 2) << shift < 2**31 and max(-low, high) < 2**31:
        # Sorting the column's number along with the value is quicker than argsort.
        keys = table.astype(np.int32, order="C")
        keys = np.subtract(high, keys, out=keys) if high_is_best else np.subtract(keys, low, keys)
        if not full:
            keys[~present] = high - low + 1
        keys <<= shift
        keys |= np.arange(table.shape[1], dtype=np.int32)
        keys.sort(axis=1)
        keys = keys.ravel() if full else keys[keys < (high - low + 1) << shift]
        members = keys & (1 << shift) - 1
        levels = np.right_shift(keys, shift, out=keys)
    else:
        order = np.argsort(table, axis=1)[:, :: -1 if high_is_best else 1]
        ranked = np.take_along_axis(present, order, axis=1)
        members = order[ranked]
        levels = np.take_along_axis(table, order, axis=1)[ranked]
    return Rows.layered(members, _ties(levels, lengths), lengths, last)


def _is_whole(table: Array) -> bool:
    return table.dtype.kind in "iu" and table.size > 0


def _ties(levels: Array | None, lengths: Ints) -> Flags:
    tied = np.zeros(lengths.sum(), dtype=np.bool_)
    if levels is not None:
        np.equal(levels[1:], levels[:-1], out=tied[1:])
        tied[np.cumsum(lengths)[:-1]] = False
    return tied
