"""The stated pairs of a ranking: those that hold in every total order that it admits.

A top-k list states each named item above each unnamed one, and a chain states only its own pairs.
Two named items that are tied are a draw. The tail of a list is no draw, and nor is the middle of
a best-worst screen: those items were merely not chosen. All this follows from the shape alone, so
no linear extension is counted.

The functions of a shape take slots. Slot k, the last, stands for every unnamed item.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows, with_unnamed
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Array, Flags, Floats, Ints, chunks, offsets_of

CELLS = 1 << 21  # the size of a temporary array
_ROUNDING = 1e-11  # relative to the sums that were subtracted


def above(shape: Shape, first: ArrayLike, second: ArrayLike) -> Flags:
    """Whether slot `first` is stated above slot `second`. The two are broadcast."""
    groups = _slot_groups(shape)
    higher, lower = groups[np.asarray(first)], groups[np.asarray(second)]
    if not shape.layered:
        return np.asarray(_group_order(shape)[higher, lower])
    # A layered ranking may be too long for a table. The unnamed items span a range of levels.
    count = len(shape.sizes)
    worst = np.where(higher < count, higher, count - shape.below - 0.5)
    best = np.where(lower < count, lower, shape.above - 0.5)
    return np.asarray(worst < best)


def tied(shape: Shape, first: ArrayLike, second: ArrayLike) -> Flags:
    """Whether two different slots are named and tied. The two are broadcast."""
    groups = _slot_groups(shape)
    first, second = np.asarray(first), np.asarray(second)
    return np.asarray((groups[first] == groups[second]) & (first != second))


def slot_order(shape: Shape) -> Flags:
    """The table of `above`, for every two slots."""
    slots = np.arange(shape.k + 1)
    return above(shape, slots[:, None], slots)


def slot_tallies(shape: Shape, n: int) -> tuple[Floats, Floats]:
    """How many of n items are stated below each slot; and how many above it."""
    slots = np.arange(shape.k)
    if shape.layered:
        ends = offsets_of(shape.size_array)
        wins = np.repeat(shape.k - ends[1:], shape.size_array)
        losses = np.repeat(ends[:-1], shape.size_array)
    else:
        named = slot_order(shape)[:-1, :-1]
        wins, losses = named.sum(axis=1), named.sum(axis=0)
    over = above(shape, slots, shape.k)
    under = above(shape, shape.k, slots)
    unnamed = float(n - shape.k)
    return (
        np.append(wins + unnamed * over, under.sum()),
        np.append(losses + unnamed * under, over.sum()),
    )


def slot_draws(shape: Shape) -> Ints:
    """How many other slots are tied with each slot."""
    return np.append(np.repeat(shape.size_array - 1, shape.size_array), 0)


def reach(shape: Shape, n: int) -> int:
    """How many of n items the shape speaks of: all, if it says where the unnamed ones lie."""
    return shape.k if shape.zones.free == shape.k else n


def _slot_groups(shape: Shape) -> Ints:
    return np.repeat(np.arange(len(shape.sizes) + 1), np.append(shape.size_array, 1))


@lru_cache(maxsize=16)
def _group_order(shape: Shape) -> Flags:
    masks = shape.poset(1).above
    return np.array([[mask >> group & 1 for mask in masks] for group in range(len(masks))], bool)


@dataclass(frozen=True)
class PairList:
    """The sparse form: an entry for each pair that each row states or draws."""

    rows: Ints
    first: Ints  # the lower of the two items' numbers
    second: Ints
    signs: Floats  # 1 if the first item is above the second, -1 if below, and 0 for a draw


@dataclass(frozen=True)
class Stated:
    """The stated pairs of many rankings. Every result numbers the items as `items` lists them."""

    rows: Rows
    items: Ints  # their numbers in the rankings, ascending
    screens: Flags | None = None  # the rows that are best-worst screens, and so have no draws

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
        if isinstance(index, slice):
            chosen = np.arange(*index.indices(len(self)))
        else:
            chosen = np.arange(len(self))[index]
        screens = None if self.screens is None else self.screens[chosen]
        return Stated(self.rows.take(chosen), self.items, screens)

    def pieces(self, cells_each: int) -> Iterator[tuple[slice, "Stated"]]:
        """Runs of rows that are short enough to hold so many numbers for each."""
        for span in _spans(len(self), cells_each):
            yield span, self[span]

    @property
    def can_draw(self) -> Flags:
        """Whether each row's ties are draws."""
        return np.ones(len(self), np.bool_) if self.screens is None else ~self.screens

    def wins(self, weights: ArrayLike | None = None, items: Ints | None = None) -> Floats:
        """At [a, b], the summed weight of the rows that state a above b.

        Weights by [row, column] give sums by [column, a, b]. With `items`, a and b index those.
        A row that names k items costs k², however many it leaves unnamed.
        """
        return self._pair_sums(above, weights, items)

    def draws(self, weights: ArrayLike | None = None, items: Ints | None = None) -> Floats:
        """At [a, b] and [b, a], the summed weight of the rows where a and b draw. See `wins`."""
        weights = np.ones(len(self)) if weights is None else np.asarray(weights)
        return self._pair_sums(tied, (weights.T * self.can_draw).T, items)

    def _pair_sums(
        self, relation: Callable[..., Flags], weights: ArrayLike | None, items: Ints | None
    ) -> Floats:
        weights = np.ones(len(self)) if weights is None else np.asarray(weights, dtype=np.float64)
        columns = np.atleast_2d(weights.T)
        size = self.n if items is None else len(items) + 1  # the last stands for all the others
        index_of = np.full(self.n, size - 1)
        index_of[slice(None) if items is None else items] = np.arange(size - (items is not None))
        sums = np.zeros((len(columns), size * size))
        over_all, under_all = np.zeros((2, len(columns), size))
        for shape, rows, members in self.rows.by_shape():
            if relation is tied and not shape.tied:
                continue
            if not (weighed := columns[:, rows].any(axis=0)).all():
                rows, members = rows[weighed], members[weighed]
            holds = partial(relation, shape)
            has_rest = shape.k < self.n
            width = min(shape.k, size)
            slots = np.arange(width)[None]
            for span in _spans(len(rows), width**2 // 2):
                indices = index_of[members[span]]
                if width < shape.k:  # only the slots that hold chosen items matter
                    slots = np.argsort(indices, axis=1)[:, :width]
                    indices = np.take_along_axis(indices, slots, axis=1)
                if width < shape.k or span.start == 0:
                    # A slot above the unnamed items first wins against all; named ones mend that.
                    over = holds(slots, shape.k) & has_rest
                    under = holds(shape.k, slots) & has_rest
                    change = holds(slots[:, :, None], slots[:, None, :]).astype(np.int8)
                    change = change - over[:, :, None] - under[:, None, :]
                    higher, lower = np.nonzero(change.any(axis=0))
                    change = change[:, higher, lower]
                cells = ((indices * size)[:, higher] + indices[:, lower]).ravel()
                for at, column in enumerate(columns[:, rows[span], None]):
                    np.add.at(sums[at], cells, (column * change).ravel())
                    np.add.at(over_all[at], indices.ravel(), (column * over).ravel())
                    np.add.at(under_all[at], indices.ravel(), (column * under).ravel())
        tables = sums.reshape(len(columns), size, size)
        if over_all.any() or under_all.any():
            for item in range(size):  # line by line, so as to hold no second table
                added = over_all[:, item, None] + under_all
                line = tables[:, item]
                line += added
                line[np.abs(line) <= _ROUNDING * np.abs(added)] = 0
        if items is not None:
            tables = tables[:, :-1, :-1]
        return tables[0] if weights.ndim == 1 else tables

    def signs(self, first: ArrayLike, second: ArrayLike) -> Array:
        """For each row and pair, 1 if `first` is stated above `second`, -1 if below, or else 0.

        The two list the pairs: once for all rows, or with a line for each row.
        """
        first, second = np.asarray(first), np.asarray(second)
        signs = np.zeros((len(self), first.shape[-1]), dtype=np.int8)
        for shape, rows, slots in self._slots():
            one, other = _chosen(slots, first, rows), _chosen(slots, second, rows)
            if shape.k**2 < one.size:
                order = slot_order(shape)
                signs[rows] = (order.astype(np.int8) - order.T)[one, other]
            else:
                signs[rows] = above(shape, one, other).astype(np.int8) - above(shape, other, one)
        return signs

    def ahead(self, items: Ints | None = None) -> Flags:
        """At [row, a, b], whether the row states a above b. Call it on `pieces(n * n)`.

        With `items`, a and b index those. They are the same for all rows, or a line for each.
        """
        size = self.n if items is None else items.shape[-1]
        ahead = np.empty((len(self), size, size), dtype=np.bool_)
        for shape, rows, slots in self._slots():
            if items is not None:
                slots = _chosen(slots, items, rows)
            ahead[rows] = above(shape, slots[:, :, None], slots[:, None, :])
        return ahead

    def order_of(self, items: Ints) -> tuple[Ints, Flags]:
        """Each row's order of a few items, best first; and whether it states every pair of them.

        The order holds indices into `items`, which are the same for all rows, or a line for each.
        """
        size = items.shape[-1]
        beaten_by = self.ahead(items).sum(axis=1)
        strict = beaten_by.sum(axis=1) == size * (size - 1) // 2
        return np.argsort(beaten_by, axis=1, kind="stable"), strict

    def tallies(self) -> tuple[Floats, Floats]:
        """At [row, a], how many items the row states below a; and how many above it."""
        wins, losses = np.empty((2, len(self), self.n))
        for shape, rows, slots in self._slots():
            wins[rows], losses[rows] = (each[slots] for each in slot_tallies(shape, self.n))
        return wins, losses

    def reaches(self) -> Ints:
        """How many items each row speaks of."""
        sizes = [reach(shape, self.n) for shape in self.rows.shapes]
        return np.array(sizes, np.int64)[self.rows.shape_ids]

    def pair_counts(self) -> Ints:
        """How many pairs each row puts in an order."""
        counts = []
        for shape in self.rows.shapes:
            wins, _ = slot_tallies(shape, self.n)
            counts.append(wins[:-1].sum() + (self.n - shape.k) * wins[-1])
        return np.array(counts, dtype=np.int64)[self.rows.shape_ids]

    def draw_counts(self) -> Ints:
        """How many pairs draw in each row."""
        counts = np.array([slot_draws(shape).sum() // 2 for shape in self.rows.shapes], np.int64)
        return counts[self.rows.shape_ids] * self.can_draw

    def pair_list(self) -> PairList:
        """Every stated pair and draw. There are `pair_counts() + draw_counts()` for each row."""
        none = np.zeros(0, np.int64)
        parts = [_entries(none, none[:, None], none, none, 0)]  # for when there are no rows
        can_draw = self.can_draw
        for shape, rows, members in self.rows.by_shape():
            k = shape.k
            slots = np.minimum(np.arange(reach(shape, self.n)), k)
            if len(slots) > k:
                members = with_unnamed(members, self.n)
            higher, lower = np.nonzero(above(shape, slots[:k, None], slots))
            over, under = np.nonzero(above(shape, slots[k:, None], slots[:k]))
            parts.append(_entries(rows, members, np.r_[higher, over + k], np.r_[lower, under], 1))
            one, other = np.nonzero(np.triu(tied(shape, slots[:k, None], slots[:k])))
            drawing = can_draw[rows]
            parts.append(_entries(rows[drawing], members[drawing], one, other, 0))
        return PairList(*map(np.concatenate, zip(*parts, strict=True)))

    def _slots(self) -> Iterator[tuple[Shape, Ints, Ints]]:
        """A shape, some of its rows, and the slot of each item in each of those."""
        for shape, rows, members in self.rows.by_shape():
            for span in _spans(len(rows), self.n):
                slots = np.full((len(rows[span]), self.n), shape.k, dtype=np.int32)
                np.put_along_axis(slots, members[span], np.arange(shape.k, dtype=np.int32), 1)
                yield shape, rows[span], slots


def _spans(count: int, cells_each: int) -> list[slice]:
    return chunks(slice(0, count), max(1, CELLS // max(1, cells_each)))


def _chosen(slots: Ints, items: Ints, rows: Ints) -> Ints:
    return slots[:, items] if items.ndim == 1 else np.take_along_axis(slots, items[rows], 1)


def _entries(rows: Ints, members: Ints, higher: Ints, lower: Ints, sign: int) -> tuple[Array, ...]:
    """The fields of a `PairList`, for the same pairs of slots in each of these rows."""
    one, other = members[:, higher].ravel(), members[:, lower].ravel()
    signs = np.where(one < other, sign, -sign).astype(np.float64)
    return rows.repeat(len(higher)), np.minimum(one, other), np.maximum(one, other), signs
