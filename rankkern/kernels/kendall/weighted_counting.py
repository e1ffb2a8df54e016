"""The named weightings between complete rankings, in O(k log k) for k named items.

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
    VALUE,
    column_product,
    dominance,
    set_payload,
)
from rankkern.kernels.kendall.pair_weights import Separable
from rankkern.support.arrays import Floats, Ints, offsets_of
from rankkern.support.compiled import compiled, inlined

# For `average`, a group's row holds its first position and its size in place of `Terms`.
_START, _SIZE = 1, 2


def counting_route(job: Job, weights: Separable | None) -> Route:
    """None stands for `average`. Only entries between two complete rankings are written."""
    groups = sum(shape.k + 1 for shape in job.pool.shapes)
    longest = max(shape.k for shape in job.pool.shapes)
    entry_seconds = 5e-8 + min(job.n, 2 * job.mean_length) * 4e-8
    return Route(
        "counting",
        lambda _: _Counting(job, weights),
        memory=80.0 * groups + (0 if weights is None else 64.0 * job.n),
        setup_seconds=len(job.pool.shapes) * (1e-4 + job.n * 2e-8),
        entry_seconds=entry_seconds,
        scratch=500.0 * longest + 4.0 * job.pool.item_bound,
        tile=tile_for(entry_seconds),
    )


class _Counting(Evaluator):
    def __init__(self, job: Job, weights: Separable | None) -> None:
        pool, n = job.pool, job.n
        levels, terms, facts = [], [], []
        for shape in pool.shapes:
            sizes = np.insert(shape.size_array, shape.above, n - shape.k)
            if not shape.complete:
                sizes = sizes[:0]
                terms.append(np.empty((0, 4)))
            elif weights is None:
                terms.append(np.column_stack([0 * sizes, offsets_of(sizes)[:-1], sizes, 0 * sizes]))
            else:
                terms.append(np.hstack(weights.group_terms(sizes)))
            named = np.repeat(np.arange(len(shape.sizes)), shape.size_array)
            levels.append(named + (named >= shape.above))
            facts.append((shape.above, shape.zones.top, len(sizes)))
        self._arrays = (
            (pool.offsets, pool.members, pool.shape_ids),
            np.column_stack(
                [
                    offsets_of([len(level) for level in levels])[:-1],
                    offsets_of([len(rows) for rows in terms])[:-1],
                    facts,
                ]
            ),
            np.concatenate(levels),
            np.concatenate(terms).astype(np.float64),
            n,
            pool.item_bound,
            weights is None,
        )
        self.divisor, self.negligible = (n, 0.0) if weights is None else (1.0, weights.negligible)
        self.diagonal = pool.per_shape(self.length_of)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        _fill(*self._arrays, rows.start, columns.start, rows == columns, out)


@compiled
def _fill(
    pool: tuple[Ints, Ints, Ints],
    facts: Ints,
    levels: Ints,
    terms: Floats,
    n: int,
    item_bound: int,
    average: bool,
    row_start: int,
    column_start: int,
    upper: bool,
    out: Floats,
) -> None:
    offsets, members, shape_ids = pool
    room = 1
    for start, count in ((row_start, out.shape[0]), (column_start, out.shape[1])):
        room += (offsets[start + 1 : start + count + 1] - offsets[start : start + count]).max()
    first, second = np.empty(room, dtype=np.int64), np.empty(room, dtype=np.int64)
    payload, sums, tree = np.empty((room, 4)), np.empty((room, 16)), np.empty((2 * room + 1, 4))
    counts = np.empty(room)
    slot_of = np.full(item_bound, -1, dtype=np.int32)
    met = np.zeros(room, dtype=np.int64)  # the last entry in which a slot's item was shared
    disjoint, disjoint_row = np.empty(len(facts)), np.full(len(facts), -1)
    entry = 0

    for row in range(len(out)):
        own = members[offsets[row_start + row] : offsets[row_start + row + 1]]
        own_levels, own_terms, own_rest, _, own_groups = facts[shape_ids[row_start + row]]
        if own_groups == 0:
            continue
        for slot in range(len(own)):
            slot_of[own[slot]] = slot
        for column in range(row if upper else 0, out.shape[1]):
            shape = shape_ids[column_start + column]
            if facts[shape, 4] == 0:
                continue
            other = members[offsets[column_start + column] : offsets[column_start + column + 1]]
            entry += 1
            shared = 0
            for item in other:
                if slot_of[item] >= 0:
                    met[slot_of[item]] = entry
                    shared += 1
            if shared == 0 and disjoint_row[shape] == row:
                out[row, column] = disjoint[shape]
                continue

            # List the items in the column's order. Its unnamed ones come after its top slots.
            other_levels, other_terms = facts[shape, 0], facts[shape, 1]
            other_rest, top = facts[shape, 2], facts[shape, 3]
            neither = n - len(own) - len(other) + shared
            inserted = len(own) - shared + (neither > 0)
            cells = len(other) + inserted
            counts[:cells] = 1.0
            for slot in range(len(other)):
                cell, found = slot if slot < top else slot + inserted, slot_of[other[slot]]
                first[cell] = levels[other_levels + slot]
                second[cell] = levels[own_levels + found] if found >= 0 else own_rest
            first[top : top + inserted] = other_rest
            cell = top
            for slot in range(len(own)):
                if met[slot] != entry:
                    second[cell] = levels[own_levels + slot]
                    cell += 1
            if neither > 0:
                second[cell], counts[cell] = own_rest, neither

            for cell in range(cells):
                a, b = other_terms + first[cell], own_terms + second[cell]
                set_payload(payload, cell, counts[cell], terms[a, VALUE], terms[b, VALUE])
            dominance(cells, first, second, own_groups, payload, tree, sums)
            total = 0.0
            for cell in range(cells):
                a, b = other_terms + first[cell], own_terms + second[cell]
                if not average:
                    total += counts[cell] * column_product(sums, cell, terms, a, b)
                elif terms[a, _SIZE] == 1.0 and terms[b, _SIZE] == 1.0:
                    thresholds = n - max(terms[a, _START], terms[b, _START])
                    total += thresholds * sums[cell, ABOVE_ABOVE + COUNT]
                else:
                    total += counts[cell] * _over_thresholds(sums, cell, terms[a], terms[b], n)
            out[row, column] = total
            if shared == 0:
                disjoint[shape], disjoint_row[shape] = total, row
        for item in own:
            slot_of[item] = -1


@compiled
def _over_thresholds(sums: Floats, cell: int, a: Floats, b: Floats, n: int) -> float:
    """Σ_K Σ_i Φ_ij Φ'_ij under top:K, for an item j that is tied in either ranking.

    The summand is a polynomial in K of degree at most 4 while K crosses both of j's groups, then
    one, then neither. Three-point Gauss quadrature for whole numbers sums each piece exactly.
    """
    low = max(a[_START], b[_START])
    ends = a[_START] + a[_SIZE], b[_START] + b[_SIZE]
    total = 0.0
    for high in (min(ends), max(ends), float(n)):
        if high <= low:
            continue
        length, middle = high - low, (low + 1 + high) / 2
        spread = max((3 * length * length - 7) / 20, 0.25)
        outer = length * (length * length - 1) / (24 * spread)
        for side in range(-1, 2):
            threshold = middle + side * np.sqrt(spread)
            across, within = _top_weights(a, threshold, high)
            other_across, other_within = _top_weights(b, threshold, high)
            total += (outer if side else length - 2 * outer) * (
                across * other_across * sums[cell, ABOVE_ABOVE + COUNT]
                + across * other_within * sums[cell, ABOVE_TIED + COUNT]
                + within * other_across * sums[cell, TIED_ABOVE + COUNT]
                + within * other_within * (sums[cell, TIED_TIED + COUNT] - 1.0)
            )
        low = high
    return total


@inlined
def _top_weights(group: Floats, threshold: float, piece_end: float) -> tuple[float, float]:
    """Φ_ij under top:K for j in this group, when i is above the group and when it is in it."""
    size = group[_SIZE]
    inside = size if piece_end > group[_START] + size else threshold - group[_START]
    return inside / size, inside * (inside - 1) / max(2 * size * (size - 1), 1.0)
