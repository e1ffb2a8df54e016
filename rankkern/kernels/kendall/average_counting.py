"""`average` between complete rankings, in O(k log k) for k named items.

The items that neither ranking names are all alike, so they enter as one item with a count.
"""

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route, tile_for
from rankkern.kernels.kendall.dominance import (
    ABOVE_ABOVE,
    ABOVE_TIED,
    COUNT,
    TIED_ABOVE,
    TIED_TIED,
    dominance,
    new_tree,
)
from rankkern.kernels.overlaps import BATCH_ITEMS, Overlaps, batch_spans
from rankkern.support.arrays import Flags, Floats, Ints, offsets_of
from rankkern.support.compiled import compiled
from rankkern.support.prices import CALL, FETCH

# A shape's facts: where its levels and bounds start, its unnamed group, and its slots above that.
_LEVELS, _BOUNDS, _REST, _TOP = range(4)


def counting_route(job: Job) -> Route:
    """Only entries between two complete rankings are written."""
    groups = sum(shape.k + 1 for shape in job.pool.shapes)
    longest = max(shape.k for shape in job.pool.shapes)
    entry_seconds = 5 * FETCH + min(job.n, 2 * job.mean_length) * 5 * FETCH
    tile = tile_for(entry_seconds)
    return Route(
        "counting",
        lambda _: _Counting(job),
        memory=80.0 * groups,
        setup_seconds=len(job.pool.shapes) * (10 * CALL + job.n * 2 * FETCH),
        entry_seconds=entry_seconds,
        scratch=250.0 * (2 * longest + BATCH_ITEMS) + 16.0 * job.pool.item_bound + 100.0 * tile**2,
        tile=tile,
    )


class _Counting(Evaluator):
    def __init__(self, job: Job) -> None:
        pool = job.pool
        self._pool = pool
        self._n = job.n
        levels, bounds, facts = [], [], []
        for shape in pool.shapes:
            named = np.repeat(np.arange(len(shape.sizes)), shape.size_array)
            levels.append(named + (named >= shape.above))
            bounds.append(offsets_of(shape.layers(job.n)))
            facts.append((shape.above, shape.zones.top))
        starts = (offsets_of([len(part) for part in parts])[:-1] for parts in (levels, bounds))
        self._facts = np.column_stack([*starts, facts])
        self._levels = np.concatenate(levels)  # each slot's group
        self._bounds = np.concatenate(bounds).astype(np.float64)  # each group's first place
        self._complete = pool.are_complete()
        self._overlaps = Overlaps(pool)
        self._longest = max(shape.k for shape in pool.shapes)
        self._item_bound = pool.item_bound
        self.divisor = job.n
        self.diagonal = pool.per_shape(self.length_of)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        pairs, shared = self._overlaps.count(rows, columns)
        cells = pairs[1] - rows.start, pairs[0] - columns.start
        wanted = self._complete[pairs].all(axis=0)
        disjoint = np.outer(self._complete[rows], self._complete[columns])
        disjoint[cells] = False
        if rows == columns:
            disjoint = np.triu(disjoint)
        if disjoint.any():
            self._fill_disjoint(rows, columns, disjoint, out)
        out[cells[0][wanted], cells[1][wanted]] = self._entries(pairs[:, wanted], shared[wanted])

    def _fill_disjoint(self, rows: slice, columns: slice, disjoint: Flags, out: Floats) -> None:
        """With no item in common only the shapes matter, so one entry serves each two."""
        row_ids, column_ids = (
            np.unique(self._pool.shape_ids[span], return_inverse=True)[1]
            for span in (rows, columns)
        )
        kinds = np.add.outer(row_ids * (column_ids.max() + 1), column_ids)[disjoint]
        examples = np.full(kinds.max() + 1, -1)
        examples[kinds] = np.flatnonzero(disjoint)
        row, column = np.divmod(examples[examples >= 0], out.shape[1])
        values = np.zeros(len(examples))
        pairs = np.array([column + columns.start, row + rows.start])
        values[examples >= 0] = self._entries(pairs, 0 * row)
        out[disjoint] = values[kinds]

    def _entries(self, pairs: Ints, shared: Ints) -> Floats:
        pool = self._pool
        totals = np.empty(len(shared))
        named = (pool.offsets[pairs + 1] - pool.offsets[pairs]).sum(axis=0) - shared
        room = BATCH_ITEMS + 2 * self._longest + 1
        groups, rows = np.empty((2, 2, room), dtype=np.int64)
        payload = np.zeros((room, 4))
        sums = np.empty((room, 16))
        tree = new_tree(self._longest + 1)
        slot_of = np.full(self._item_bound, -1, dtype=np.int32)
        scratch = slot_of, np.zeros(self._longest + 1, dtype=np.bool_)
        shapes = pool.shape_ids, self._facts, self._levels
        for span, starts in batch_spans(named + (named < self._n)):
            batch = pairs[:, span].copy(), self._n - named[span], starts
            _list_items(
                pool.offsets, pool.members, *shapes, *batch, *scratch, groups, rows, payload
            )
            dominance(starts, groups[0], groups[1], payload, tree, sums)
            _add_up_thresholds(self._bounds, self._n, starts, rows, payload, sums, totals[span])
        return totals


@compiled
def _list_items(
    offsets: Ints,
    members: Ints,
    shape_ids: Ints,
    facts: Ints,
    levels: Ints,
    pairs: Ints,
    neither: Ints,
    starts: Ints,
    slot_of: Ints,
    met: Flags,
    groups: Ints,
    rows: Ints,
    payload: Floats,
) -> None:
    """For each pair, list the items in the column's order: their groups and rows of the bounds.

    `slot_of` is -1 and `met` is false throughout, before and after.
    """
    for pair in range(len(neither)):
        column, row = pairs[0, pair], pairs[1, pair]
        shape, row_shape = shape_ids[column], shape_ids[row]
        start, row_start = offsets[column], offsets[row]
        k, row_k = offsets[column + 1] - start, offsets[row + 1] - row_start
        first_level, row_level = facts[shape, _LEVELS], facts[row_shape, _LEVELS]
        top, row_rest = facts[shape, _TOP], facts[row_shape, _REST]
        if pair == 0 or pairs[1, pair - 1] != row:
            for slot in range(row_k):
                slot_of[members[row_start + slot]] = slot

        # The items that the column does not name come after its top slots.
        inserted = starts[pair + 1] - starts[pair] - k
        for slot in range(k):
            at = starts[pair] + (slot if slot < top else slot + inserted)
            row_slot = slot_of[np.uint64(members[start + slot])]
            groups[0, at] = levels[first_level + slot]
            groups[1, at] = levels[row_level + row_slot] if row_slot >= 0 else row_rest
            met[np.uint64(row_slot + 1)] = True
        at = starts[pair] + top
        for slot in range(row_k):
            if not met[slot + 1]:
                groups[0, at] = facts[shape, _REST]
                groups[1, at] = levels[row_level + slot]
                at += 1
            met[slot + 1] = False
        if neither[pair]:
            groups[0, at] = facts[shape, _REST]
            groups[1, at] = row_rest
        else:
            at = -1

        first_bound, row_bound = facts[shape, _BOUNDS], facts[row_shape, _BOUNDS]
        for cell in range(np.uint64(starts[pair]), np.uint64(starts[pair + 1])):
            rows[0, cell] = first_bound + groups[0, cell]
            rows[1, cell] = row_bound + groups[1, cell]
            payload[cell, COUNT] = neither[pair] if np.int64(cell) == at else 1
        if pair == len(neither) - 1 or pairs[1, pair + 1] != row:
            for slot in range(row_k):
                slot_of[members[row_start + slot]] = -1


@compiled
def _add_up_thresholds(
    bounds: Floats, n: int, starts: Ints, rows: Ints, payload: Floats, sums: Floats, totals: Floats
) -> None:
    """Σ_j Σ_K Σ_i Φ_ij Φ'_ij under top:K.

    The summand is a polynomial in K of degree at most 4 while K crosses both of j's groups, then
    one, then neither. Three-point Gauss quadrature for whole numbers sums each piece exactly.
    """
    for pair in range(len(totals)):
        total = 0.0
        for item in range(np.uint64(starts[pair]), np.uint64(starts[pair + 1])):
            start = bounds[np.uint64(rows[0, item])]
            size = bounds[np.uint64(rows[0, item] + 1)] - start
            other_start = bounds[np.uint64(rows[1, item])]
            other_size = bounds[np.uint64(rows[1, item] + 1)] - other_start
            above = sums[item, ABOVE_ABOVE + COUNT]
            tied = sums[item, TIED_TIED + COUNT] - 1.0
            above_tied, tied_above = sums[item, ABOVE_TIED + COUNT], sums[item, TIED_ABOVE + COUNT]
            # A group of one is never crossed: it is in the top K, or it is not.
            end = start + size if size > 1 else start
            other_end = other_start + other_size if other_size > 1 else other_start
            low = start if start > other_start else other_start
            of_item = 0.0
            for high in (end, other_end) if end < other_end else (other_end, end):
                if high <= low:
                    continue
                length = high - low
                middle = (low + 1 + high) / 2
                spread = (3 * length * length - 7) / 20 if length > 1 else 1.0
                outer = length * (length * length - 1) / (24 * spread)
                step = np.sqrt(spread)
                for side in range(-1, 2):
                    threshold = middle + side * step
                    across, within = _top_weights(threshold - start, size, high > end)
                    other = _top_weights(threshold - other_start, other_size, high > other_end)
                    of_item += (outer if side else length - 2 * outer) * (
                        across * (other[0] * above + other[1] * above_tied)
                        + within * (other[0] * tied_above + other[1] * tied)
                    )
                low = high
            of_item += (n - low) * (above + (above_tied + tied_above) / 2 + tied / 4)
            total += payload[item, COUNT] * of_item
        totals[pair] = total


@compiled
def _top_weights(inside: float, size: float, crossed: bool) -> tuple[float, float]:
    """Φ_ij when `inside` places of j's group are in the top K: for i above it, and for i in it."""
    if crossed:
        return 1.0, 0.5
    return inside / size, inside * (inside - 1) / (2 * size * (size - 1))
