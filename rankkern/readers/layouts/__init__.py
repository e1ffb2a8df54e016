"""From the columns of a table to rows of answers, with a module for each kind of layout."""

from typing import NamedTuple

import numpy as np

from rankkern.rankings.faults import Faults
from rankkern.rankings.from_arrays import rows_from_lists
from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Array, Flags, Ints


class Listed(NamedTuple):
    """What a layout finds: the answers that were not skipped, and the names of their items."""

    rows: Rows
    names: list[str]
    # For all answers, the skipped ones included: whether they pick a best and a worst, so that
    # their ties are no draws; and how often they were given.
    screens: bool | Flags = False
    times: Ints | None = None


def rows_by_level(items: Ints, levels: Array, names: list[str], last: bool, faults: Faults) -> Rows:
    """An answer for each row of `items`, where a lower level is better and BLANK is no item."""
    order = np.argsort(levels, axis=1, kind="stable")
    members = np.take_along_axis(items, order, axis=1).ravel()
    levels = np.take_along_axis(levels, order, axis=1).ravel()
    return rows_from_lists(
        members, np.full(len(items), items.shape[1]), levels, names, last, faults
    )


def are_screens(rows: Rows, values: Array) -> bool:
    """Whether numbers code best and worst: three at most, with nearly always one item an end."""
    if not len(rows) or len(np.unique(values[:10_000])) > 3:
        return False
    if any(shape.above or len(shape.sizes) > 3 for shape in rows.shapes):
        return False
    picks = np.array([s.sizes[::2] in ((1,), (1, 1)) or s.sizes[1:] == (1,) for s in rows.shapes])
    tied = np.array([shape.tied and len(shape.sizes) > 1 for shape in rows.shapes])
    return bool(picks[rows.shape_ids].mean() >= 0.9 and tied[rows.shape_ids].mean() >= 0.75)
