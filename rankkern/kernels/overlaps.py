"""Find the items that rankings share, from an index of the rankings that name each item."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Flags, Floats, Ints, extent, offsets_of
from rankkern.support.compiled import compiled, inlined

BATCH_ITEMS = 2**13


class Shared(NamedTuple):
    """Some entries of a block. The first axis of `shapes` and `slots` is the column, then row."""

    shapes: Ints
    starts: Ints  # each entry's span of `slots`
    slots: Ints  # numbered through all shapes, and listed in the column's order


class Holders(NamedTuple):
    """Item i is named by `rows[starts[i]:starts[i + 1]]`, ascending, in those `slots`."""

    starts: Ints
    rows: Ints
    slots: Ints

    @classmethod
    def of(cls, pool: Rows, span: slice) -> "Holders":
        members = pool.members_of(span)
        narrow = np.min_scalar_type(pool.item_bound)  # up to 16 bits, NumPy sorts by radix
        order = np.argsort(members.astype(narrow), kind="stable")
        rows = np.repeat(np.r_[span].astype(np.int32), pool.lengths[span])[order]
        slots = (order + pool.offsets[span.start] - pool.offsets[rows]).astype(np.int32)
        return cls(offsets_of(np.bincount(members, minlength=pool.item_bound)), rows, slots)


def mean_shared(pool: Rows, rows: slice = slice(None), columns: slice = slice(None)) -> float:
    """How many items a row and a column have in common, on average."""

    def shares(span: slice) -> Floats:
        counts = np.bincount(pool.members_of(span), minlength=pool.item_bound)
        return np.asarray(counts / len(pool.shape_ids[span]))

    ours = shares(rows)
    return float(ours @ (ours if rows == columns else shares(columns)))


class Overlaps:
    def __init__(self, pool: Rows, skipped: Flags | None = None) -> None:
        """An entry is left out if both its shapes are `skipped`."""
        self._pool = pool
        self._holders = Holders.of(pool, slice(0, len(pool)))
        self._skipped = np.zeros(len(pool), bool) if skipped is None else skipped[pool.shape_ids]
        self.slot_starts = offsets_of([shape.k for shape in pool.shapes])

    def sizes(self, rows: slice, columns: slice) -> Ints:
        """How many items each row has in common with each column."""
        counts = np.zeros((extent(rows), extent(columns)), dtype=np.int32)
        pool, (starts, holders, _) = self._pool, self._holders
        _count(pool.offsets, pool.members, starts, holders, rows.start, columns.start, counts)
        return counts

    def count(self, rows: slice, columns: slice) -> tuple[Ints, Ints]:
        """The pairs of rankings with an item in common, as [column or row, pair], and how many."""
        counts = self.sizes(rows, columns)
        cells = np.flatnonzero(counts > 0)
        row, column = np.divmod(cells, extent(columns))
        pairs = np.array([column + columns.start, row + rows.start])
        wanted = ~self._skipped[pairs].all(axis=0)
        if rows == columns:
            wanted &= row <= column
        return pairs.compress(wanted, axis=1), counts.ravel()[cells[wanted]]

    def batches(self, pairs: Ints, counts: Ints) -> Iterator[tuple[Ints, Shared]]:
        """The pairs a few at a time, with the slots of their shared items."""
        pool = self._pool
        slot_of = np.full(len(self._holders.starts) - 1, -1, dtype=np.int32)
        for span, starts in batch_spans(counts):
            batch = pairs[:, span].copy()
            shapes = pool.shape_ids[batch]
            slots = np.empty((2, starts[-1] + 1), dtype=np.int64)
            _match(pool.offsets, pool.members, batch, self.slot_starts[shapes], slot_of, slots)
            yield batch, Shared(shapes, starts, slots)


def batch_spans(sizes: Ints) -> Iterator[tuple[slice, Ints]]:
    """Runs of sizes that add up to `BATCH_ITEMS` but for their last, and the offsets in each."""
    ends = offsets_of(sizes)
    cuts = np.flatnonzero(np.diff(ends[:-1] // BATCH_ITEMS, prepend=-1)).tolist()
    for start, stop in pairwise([*cuts, len(sizes)]):
        yield slice(start, stop), ends[start : stop + 1] - ends[start]


@inlined
def first_holder(starts: Ints, holders: Ints, item: int, row: int) -> int:
    """Where an item's holders from this row on begin."""
    low = starts[item]
    size = starts[item + 1] - starts[item]
    while size:
        half = size >> 1
        low += (size - half) * (holders[np.uint64(low + half)] < row)
        size = half
    return low  # type: ignore[no-any-return]


@compiled
def _count(
    offsets: Ints,
    members: Ints,
    holder_starts: Ints,
    holders: Ints,
    row_start: int,
    column_start: int,
    counts: Ints,
) -> None:
    for row in range(len(counts)):
        for at in range(offsets[row_start + row], offsets[row_start + row + 1]):
            low = first_holder(holder_starts, holders, members[at], column_start)
            end = holder_starts[members[at] + 1]
            while low < end and holders[low] < column_start + counts.shape[1]:
                counts[row, np.uint64(holders[low] - column_start)] += 1
                low += 1


@compiled
def _match(
    offsets: Ints, members: Ints, pairs: Ints, first_slots: Ints, slot_of: Ints, slots: Ints
) -> None:
    """`slot_of` is -1 throughout, before and after. `slots` needs one spare column."""
    matched = np.uint64(0)
    count = pairs.shape[1]
    for pair in range(count):
        column, row = pairs[0, pair], pairs[1, pair]
        if pair == 0 or pairs[1, pair - 1] != row:
            for at in range(offsets[row], offsets[row + 1]):
                slot_of[members[at]] = at - offsets[row]
        start = offsets[column]
        first = first_slots[0, pair]
        second = first_slots[1, pair]
        for slot in range(offsets[column + 1] - start):
            # Writing every item and keeping only the shared ones saves a branch that is a toss-up.
            other = slot_of[np.uint64(members[np.uint64(start + slot)])]
            slots[0, matched], slots[1, matched] = first + slot, second + other
            matched += np.uint64(other >= 0)
        if pair == count - 1 or pairs[1, pair + 1] != row:
            for at in range(offsets[row], offsets[row + 1]):
                slot_of[members[at]] = -1
