"""The named weightings between complete rankings, in O(k log k) for k named items.

The items that neither ranking names are all alike, so they enter as one item with a count.
"""

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route, tile_for
from rankkern.kernels.kendall.dominance import (
    ABOVE_ABOVE,
    ABOVE_TIED,
    BOTH,
    COUNT,
    FIRST,
    OFFSET,
    SECOND,
    SLOPE,
    TIE,
    TIED_ABOVE,
    TIED_TIED,
    VALUE,
    dominance,
    new_tree,
)
from rankkern.kernels.overlaps import BATCH_ITEMS, Overlaps, batch_spans
from rankkern.positions.pair_weights import Separable
from rankkern.support.arrays import Flags, Floats, Ints, offsets_of
from rankkern.support.compiled import compiled
from rankkern.support.prices import CALL, FETCH

# For `average`, a group's row holds its first position and its size in place of `Terms`.
_START = 1
_SIZE = 2
# A shape's facts: where its levels and terms start, its unnamed group, and its slots above that.
_LEVELS, _TERMS, _REST, _TOP = range(4)


def counting_route(job: Job, weights: Separable | None) -> Route:
    """None stands for `average`. Only entries between two complete rankings are written."""
    groups = sum(shape.k + 1 for shape in job.pool.shapes)
    longest = max(shape.k for shape in job.pool.shapes)
    entry_seconds = 5 * FETCH + min(job.n, 2 * job.mean_length) * 5 * FETCH
    tile = tile_for(entry_seconds)
    return Route(
        "counting",
        lambda _: _Counting(job, weights),
        memory=80.0 * groups + (0 if weights is None else 64.0 * job.n),
        setup_seconds=len(job.pool.shapes) * (10 * CALL + job.n * 2 * FETCH),
        entry_seconds=entry_seconds,
        scratch=250.0 * (2 * longest + BATCH_ITEMS) + 16.0 * job.pool.item_bound + 100.0 * tile**2,
        tile=tile,
    )


class _Counting(Evaluator):
    def __init__(self, job: Job, weights: Separable | None) -> None:
        pool, n = job.pool, job.n
        levels, terms, facts = [], [], []
        for shape in pool.shapes:
            sizes = shape.layers(n)
            if not shape.complete:
                sizes = sizes[:0]
                terms.append(np.empty((0, 4)))
            elif weights is None:
                terms.append(np.column_stack([0 * sizes, offsets_of(sizes)[:-1], sizes, 0 * sizes]))
            else:
                terms.append(np.hstack(weights.group_terms(sizes)))
            named = np.repeat(np.arange(len(shape.sizes)), shape.size_array)
            levels.append(named + (named >= shape.above))
            facts.append((shape.above, shape.zones.top))
        self._pool = pool
        self._n = n
        starts = (offsets_of([len(part) for part in parts])[:-1] for parts in (levels, terms))
        self._facts = np.column_stack([*starts, facts])
        self._levels = np.concatenate(levels)
        self._terms = np.concatenate(terms).astype(np.float64)
        self._complete = np.array([shape.complete for shape in pool.shapes])[pool.shape_ids]
        self._overlaps = Overlaps(pool)
        self._longest = max(shape.k for shape in pool.shapes)
        self._item_bound = pool.item_bound
        self._add_up = _add_up_thresholds if weights is None else _add_up_terms
        self.divisor, self.negligible = (n, 0.0) if weights is None else (1.0, weights.negligible)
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
        payload = np.empty((room, 4))
        sums = np.empty((room, 16))
        tree = new_tree(self._longest + 1)
        slot_of = np.full(self._item_bound, -1, dtype=np.int32)
        scratch = slot_of, np.zeros(self._longest + 1, dtype=np.bool_)
        shapes = pool.shape_ids, self._facts, self._levels, self._terms
        for span, starts in batch_spans(named + (named < self._n)):
            batch = pairs[:, span].copy(), self._n - named[span], starts
            _list_items(
                pool.offsets, pool.members, *shapes, *batch, *scratch, groups, rows, payload
            )
            dominance(starts, groups[0], groups[1], payload, tree, sums)
            self._add_up(self._terms, self._n, starts, rows, payload, sums, totals[span])
        return totals


@compiled
def _list_items(
    offsets: Ints,
    members: Ints,
    shape_ids: Ints,
    facts: Ints,
    levels: Ints,
    terms: Floats,
    pairs: Ints,
    neither: Ints,
    starts: Ints,
    slot_of: Ints,
    met: Flags,
    groups: Ints,
    rows: Ints,
    payload: Floats,
) -> None:
    """For each pair, list the items in the column's order: their groups and rows of `terms`.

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

        first_term, row_term = facts[shape, _TERMS], facts[row_shape, _TERMS]
        for cell in range(np.uint64(starts[pair]), np.uint64(starts[pair + 1])):
            a = rows[0, cell] = first_term + groups[0, cell]
            b = rows[1, cell] = row_term + groups[1, cell]
            count = neither[pair] if np.int64(cell) == at else 1
            first, second = terms[np.uint64(a), VALUE], terms[np.uint64(b), VALUE]
            payload[cell, COUNT] = count
            payload[cell, FIRST] = count * first
            payload[cell, SECOND] = count * second
            payload[cell, BOTH] = count * first * second
        if pair == len(neither) - 1 or pairs[1, pair + 1] != row:
            for slot in range(row_k):
                slot_of[members[row_start + slot]] = -1


@compiled
def _add_up_terms(
    terms: Floats, n: int, starts: Ints, rows: Ints, payload: Floats, sums: Floats, totals: Floats
) -> None:
    """Σ_j Σ_i Φ_ij Φ'_ij, from each item's `Terms` in the two rankings."""
    for pair in range(len(totals)):
        total = 0.0
        for item in range(np.uint64(starts[pair]), np.uint64(starts[pair + 1])):
            a, b = np.uint64(rows[0, item]), np.uint64(rows[1, item])
            offset = terms[b, OFFSET]
            slope = terms[b, SLOPE]
            tie = terms[b, TIE]
            by_offset = (
                offset * sums[item, ABOVE_ABOVE + COUNT]
                + slope * sums[item, ABOVE_ABOVE + SECOND]
                + tie * sums[item, ABOVE_TIED + COUNT]
            )
            by_slope = (
                offset * sums[item, ABOVE_ABOVE + FIRST]
                + slope * sums[item, ABOVE_ABOVE + BOTH]
                + tie * sums[item, ABOVE_TIED + FIRST]
            )
            by_tie = (
                offset * sums[item, TIED_ABOVE + COUNT]
                + slope * sums[item, TIED_ABOVE + SECOND]
                + tie * (sums[item, TIED_TIED + COUNT] - 1.0)
            )
            total += payload[item, COUNT] * (
                terms[a, OFFSET] * by_offset + terms[a, SLOPE] * by_slope + terms[a, TIE] * by_tie
            )
        totals[pair] = total


@compiled
def _add_up_thresholds(
    terms: Floats, n: int, starts: Ints, rows: Ints, payload: Floats, sums: Floats, totals: Floats
) -> None:
    """Σ_j Σ_K Σ_i Φ_ij Φ'_ij under top:K.

    The summand is a polynomial in K of degree at most 4 while K crosses both of j's groups, then
    one, then neither. Three-point Gauss quadrature for whole numbers sums each piece exactly.
    """
    for pair in range(len(totals)):
        total = 0.0
        for item in range(np.uint64(starts[pair]), np.uint64(starts[pair + 1])):
            a, b = np.uint64(rows[0, item]), np.uint64(rows[1, item])
            start, size = terms[a, _START], terms[a, _SIZE]
            other_start, other_size = terms[b, _START], terms[b, _SIZE]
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
