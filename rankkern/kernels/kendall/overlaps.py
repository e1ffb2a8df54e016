"""Find the items that rankings share, from an index of the rankings that name each item."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Flags, Ints, extent, offsets_of
from rankkern.support.compiled import compiled

BATCH_ITEMS = 2**13


class Shared(NamedTuple):
    """Some entries of a block. The first axis of `shapes` and `slots` is the column, then row."""

    shapes: Ints
    starts: Ints  # each entry's span of `slots`
    slots: Ints  # numbered through all shapes, and listed in the column's order


class Overlaps:
    def __init__(self, pool: Rows, skipped: Flags) -> None:
        """An entry is left out if both its shapes are `skipped`."""
        self._pool, self._skipped = pool, skipped[pool.shape_ids]
        self.slot_starts = offsets_of([shape.k for shape in pool.shapes])
        self._holder_starts = offsets_of(np.bincount(pool.members, minlength=pool.item_bound))
        owners = np.repeat(np.arange(len(pool), dtype=np.int32), pool.lengths)
        self._holders = owners[np.argsort(pool.members, kind="stable")]

    def count(self, rows: slice, columns: slice) -> tuple[Ints, Ints]:
        """The pairs of rankings with an item in common, as [column or row, pair], and how many."""
        counts = np.zeros((extent(rows), extent(columns)), dtype=np.int32)
        pool, index = self._pool, (self._holder_starts, self._holders)
        _count(pool.offsets, pool.members, *index, rows.start, columns.start, counts)
        cells = np.flatnonzero(counts > 0)
        row, column = np.divmod(cells, extent(columns))
        pairs = np.array([column + columns.start, row + rows.start])
        wanted = ~self._skipped[pairs].all(axis=0)
        if rows == columns:
            wanted &= row <= column
        return pairs.compress(wanted, axis=1), counts.ravel()[cells[wanted]]

    def batches(self, pairs: Ints, counts: Ints) -> Iterator[tuple[Ints, Shared]]:
        """The pairs a few at a time, with the slots of their shared items."""
        pool, slot_of = self._pool, np.full(len(self._holder_starts) - 1, -1, dtype=np.int32)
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
            low, end = holder_starts[members[at]], holder_starts[members[at] + 1]
            high = end
            while low < high:  # find the first holder in the block
                middle = (low + high) >> 1
                if holders[middle] < column_start:
                    low = middle + 1
                else:
                    high = middle
            while low < end and holders[low] < column_start + counts.shape[1]:
                counts[row, np.uint64(holders[low] - column_start)] += 1
                low += 1


@compiled
def _match(
    offsets: Ints, members: Ints, pairs: Ints, first_slots: Ints, slot_of: Ints, slots: Ints
) -> None:
    """`slot_of` is -1 throughout, before and after. `slots` needs one spare column."""
    found, count = np.uint64(0), pairs.shape[1]
    for pair in range(count):
        column, row = pairs[0, pair], pairs[1, pair]
        if pair == 0 or pairs[1, pair - 1] != row:
            for at in range(offsets[row], offsets[row + 1]):
                slot_of[members[at]] = at - offsets[row]
        start, first, second = offsets[column], first_slots[0, pair], first_slots[1, pair]
        for slot in range(offsets[column + 1] - start):
            # Writing every item and keeping only the shared ones saves a branch that is a toss-up.
            other = slot_of[np.uint64(members[np.uint64(start + slot)])]
            slots[0, found], slots[1, found] = first + slot, second + other
            found += np.uint64(other >= 0)
        if pair == count - 1 or pairs[1, pair + 1] != row:
            for at in range(offsets[row], offsets[row + 1]):
                slot_of[members[at]] = -1
