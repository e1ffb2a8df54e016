"""The stated pairs of a ranking: those that hold in every total order that it admits.

A top-k list states each named item above each unnamed one, a chain states only its own pairs,
and a tie states nothing. They follow from the shape alone, so no linear extension is counted.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Array, Flags, Floats, Ints, chunks

CELLS = 1 << 21  # the size of a temporary array
_ROUNDING = 1e-11  # relative to the sums that were subtracted


def slot_order(shape: Shape) -> Flags:
    """Whether slot i is stated above slot j. Slot k, the last, stands for every unnamed item."""
    count = len(shape.sizes)
    if shape.layered:
        groups = np.triu(np.ones((count + 1, count + 1), dtype=np.bool_), 1)
        groups[:, count] = np.arange(count + 1) < shape.above
        groups[count, count - shape.below : count] = True
    else:
        masks = shape.poset(1).above
        groups = np.array([[mask >> g & 1 for mask in masks] for g in range(count + 1)], np.bool_)
    if not shape.tied:
        return groups
    group_of = np.repeat(np.arange(count + 1), (*shape.sizes, 1))
    return groups[np.ix_(group_of, group_of)]


def reach(shape: Shape, n: int) -> int:
    """How many of n items the shape speaks of: all, if it says where the unnamed ones lie."""
    return shape.k if shape.zones.free == shape.k else n


@dataclass(frozen=True)
class Stated:
    """The stated pairs of many rankings. Every result numbers the items as `items` lists them."""

    rows: Rows
    items: Ints  # their numbers in the rankings, ascending

    @classmethod
    def of(cls, rankings: Rankings, also: ArrayLike = ()) -> "Stated":
        """Among the items that some row names, and `also` these. The others cost nothing."""
        rows = rankings.rows
        items = np.union1d(rows.members, np.asarray(also, dtype=np.int32))
        members = np.searchsorted(items, rows.members).astype(np.int32)
        return cls(replace(rows, members=members), items)

    @property
    def n(self) -> int:
        return len(self.items)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: slice | Ints | Flags) -> "Stated":
        return Stated(self.rows.take(np.arange(len(self))[index]), self.items)

    def pieces(self, cells_each: int) -> Iterator[tuple[slice, "Stated"]]:
        """Runs of rows that are short enough to hold so many numbers for each."""
        for span in chunks(slice(0, len(self)), max(1, CELLS // max(1, cells_each))):
            yield span, Stated(self.rows.take(np.arange(span.start, span.stop)), self.items)

    def wins(self, weights: ArrayLike | None = None) -> Floats:
        """At [a, b], the summed weight of the rows that state a above b.

        A row that names k items costs k², however many it leaves unnamed.
        """
        weights = np.ones(len(self)) if weights is None else np.asarray(weights, dtype=np.float64)
        wins = np.zeros((self.n, self.n))
        over_all, under_all = np.zeros(self.n), np.zeros(self.n)
        for shape, rows, members in self.rows.by_shape():
            order = slot_order(shape)
            over = order[:-1, -1]
            under = order[-1, :-1]
            if shape.k < self.n:
                # A slot above the unnamed items first wins against all; named ones correct that.
                np.add.at(over_all, members[:, over], weights[rows, None])
                np.add.at(under_all, members[:, under], weights[rows, None])
                change = order[:-1, :-1].astype(np.int8) - over[:, None] - under
            else:
                change = order[:-1, :-1].astype(np.int8)
            higher, lower = np.nonzero(change)
            for span in chunks(slice(0, len(rows)), max(1, CELLS // max(1, len(higher)))):
                named = members[span].astype(np.int64)
                cells = (named * self.n)[:, higher] + named[:, lower]
                amounts = np.outer(weights[rows[span]], change[higher, lower])
                np.add.at(wins.reshape(-1), cells.ravel(), amounts.ravel())
        for item in range(self.n) if over_all.any() or under_all.any() else ():
            added = over_all[item] + under_all
            wins[item] += added
            wins[item, np.abs(wins[item]) <= _ROUNDING * np.abs(added)] = 0
        return wins

    def signs(self, first: ArrayLike, second: ArrayLike) -> Array:
        """For each row and pair, 1 if `first` is stated above `second`, -1 if below, or else 0.

        The two list the pairs: once for all rows, or with a line for each row.
        """
        first, second = np.asarray(first), np.asarray(second)
        signs = np.zeros((len(self), first.shape[-1]), dtype=np.int8)
        for rows, order, slots in self._placed():
            table = order.astype(np.int8) - order.T
            one, other = (
                slots[:, items] if items.ndim == 1 else np.take_along_axis(slots, items[rows], 1)
                for items in (first, second)
            )
            signs[rows] = table[one, other]
        return signs

    def ahead(self) -> Flags:
        """At [row, a, b], whether the row states a above b. Call it on `pieces(n * n)`."""
        ahead = np.empty((len(self), self.n, self.n), dtype=np.bool_)
        for rows, order, slots in self._placed():
            ahead[rows] = order[slots[:, :, None], slots[:, None, :]]
        return ahead

    def tallies(self) -> tuple[Floats, Floats]:
        """At [row, a], how many items the row states below a; and how many above it."""
        wins, losses = np.empty((2, len(self), self.n))
        for rows, order, slots in self._placed():
            unnamed = self.n - len(order) + 1
            wins[rows] = (order[:, :-1].sum(axis=1) + unnamed * order[:, -1])[slots]
            losses[rows] = (order[:-1].sum(axis=0) + unnamed * order[-1])[slots]
        return wins, losses

    def pair_counts(self) -> Ints:
        """How many pairs each row states."""
        counts = []
        for shape in self.rows.shapes:
            if shape.layered:
                named = (shape.k**2 - sum(size**2 for size in shape.sizes)) // 2
            else:
                named = int(slot_order(shape)[:-1, :-1].sum())
            counts.append(named + (shape.k - shape.zones.free) * (self.n - shape.k))
        return np.array(counts, dtype=np.int64)[self.rows.shape_ids]

    def _placed(self) -> Iterator[tuple[Ints, Flags, Ints]]:
        """Some rows of one shape, its `slot_order`, and the slot of each item in each row."""
        for shape, rows, members in self.rows.by_shape():
            order = slot_order(shape)
            for span in chunks(slice(0, len(rows)), max(1, CELLS // max(1, self.n))):
                slots = np.full((len(rows[span]), self.n), shape.k, dtype=np.int32)
                np.put_along_axis(slots, members[span], np.arange(shape.k, dtype=np.int32), 1)
                yield rows[span], order, slots
