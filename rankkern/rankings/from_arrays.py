"""Turn orders, ranks and scores into rows."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankkern.errors import DataError, RowError
from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Array, Flags

Missing = str | float | None


def name_of(item: Any) -> str:
    """Items are matched by name, and 3.0 from a float column is the item 3."""
    if isinstance(item, float | np.floating) and float(item).is_integer():
        return str(int(item))
    return str(item)


def rows_from_orders(
    orders: Iterable[Iterable[Any]], missing: Missing, last: bool
) -> tuple[Rows, list[str]]:
    """Each order lists items, best first. None, NaN, "" and `missing` are skipped."""
    skipped = {"", "" if missing is None else name_of(missing)}
    items: dict[str, int] = {}
    numbers: dict[Any, int] = {None: -1}

    def number(cell: Any) -> int:
        name = name_of(cell)
        if name in skipped or (isinstance(cell, Real) and math.isnan(cell)):
            return -1
        numbers[cell] = items.setdefault(name, len(items))
        return numbers[cell]

    members: list[int] = []
    lengths: list[int] = []
    for row, order in enumerate(orders.tolist() if isinstance(orders, np.ndarray) else orders):
        try:
            if isinstance(order, str | set | frozenset | dict):
                raise TypeError
            found = [numbers[cell] if cell in numbers else number(cell) for cell in order]
        except TypeError:
            raise RowError(row, f"expected a sequence of items, found {order!r}") from None
        found = [item for item in found if item >= 0]
        if not found:
            raise RowError(row, "it ranks no item")
        if len(set(found)) < len(found):
            name = list(items)[next(item for item in found if found.count(item) > 1)]
            raise RowError(row, f"{name!r} is repeated; if it means 'no item', pass --missing")
        members += found
        lengths.append(len(found))
    untied = np.zeros(len(members), dtype=np.bool_)
    rows = Rows.layered(np.array(members, np.int32), untied, np.array(lengths, np.int64), last)
    return rows, list(items)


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


def reject_markers(ranks: Array, present: Flags) -> None:
    """Stop at a rank below 1, which as often means "not ranked" as "best"."""
    suspect = present & (ranks <= 0)
    if suspect.any():
        row, column = np.argwhere(suspect)[0]
        value = name_of(ranks[row, column])
        raise RowError(
            int(row),
            f"the rank {value} could mean 'not ranked' (pass --missing {value}) "
            "or a place better than 1 (pass --missing NA)",
        )


def rows_from_table(table: Array, present: Flags, high_is_best: bool, last: bool) -> Rows:
    """Each row gives a number to each item. Equal numbers tie."""
    lengths = present.sum(axis=1)
    if not lengths.all():
        raise RowError(int(np.argmin(lengths)), "it ranks no item")
    order = np.argsort(table, axis=1)[:, :: -1 if high_is_best else 1]
    kept = np.take_along_axis(present, order, axis=1)
    values = np.take_along_axis(table, order, axis=1)[kept]
    tied = np.zeros(len(values), dtype=np.bool_)
    tied[1:] = values[1:] == values[:-1]
    tied[np.cumsum(lengths)[:-1]] = False
    return Rows.layered(order[kept], tied, lengths, last)
