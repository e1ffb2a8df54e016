"""Chains too long for a whole table. Tables serve few shared items, and the rest are summed."""

import itertools
import math
from functools import partial

import numpy as np

from rankkern.fourier.transform import permutations
from rankkern.kernels.base import Evaluator, Job, Route
from rankkern.kernels.limit.series import (
    Quadrature,
    ball_volume,
    join,
    joined,
    node_count,
    series_radius,
)
from rankkern.kernels.overlaps import Overlaps
from rankkern.support.arrays import Floats, Ints, groups_of, ranges
from rankkern.support.compiled import compiled_no_refcount
from rankkern.support.memo import Memo
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR

LONGEST = 12

_TILE = 128
_SAMPLE = 300
_MOST_TABLED = 5
_KEPT_BYTES = 3e8


def long_chain_route(job: Job, time: float) -> Route:
    """Every ranking must be a chain with no tie."""
    lengths = sorted(shape.k for shape in job.pool.shapes)
    radius = series_radius(lengths[-1], time)
    nodes = node_count(lengths[-1], radius)
    terms = [ball_volume(m, radius + 0.4 * math.sqrt(m)) for m in range(lengths[-1] + 1)]
    alone = np.array(terms) * nodes * STEP + 10 * CALL
    seconds = _expected_pairs(job, lengths[-1]) * alone
    tabled, held, building = 0, 0.0, 0.0
    for m in range(1, _MOST_TABLED + 1):
        subsets = sum(math.comb(k, m) for k in lengths)
        cells = subsets**2 * math.factorial(m)
        table_seconds = terms[m] * (cells * 0.5 * VECTOR + subsets * nodes * STEP)
        if (
            table_seconds > max(seconds[m], 0.1)
            or 8 * cells + 32 * subsets * terms[m] > _KEPT_BYTES
        ):
            break
        tabled = m
        held = held + 8 * cells
        seconds[m] = table_seconds
        building = 32 * subsets * terms[m]
    return Route(
        "occurring",
        lambda _: _LongChains(job, time, tabled),
        memory=held + max(building, _KEPT_BYTES) + 16.0 * len(job.pool.members),
        setup_seconds=float(seconds[1:].sum() + alone[lengths].sum()),
        entry_seconds=10 * FETCH,
        scratch=40.0 * nodes * (radius + 1) ** ((lengths[-1] + 1) // 2),
        tile=_TILE,
    )


def _expected_pairs(job: Job, longest: int) -> Floats:
    """How many entries share each number of items, judging by evenly spaced rows."""
    rows, columns = (
        np.unique(np.linspace(span.start, span.stop - 1, _SAMPLE).astype(np.int64))
        for span in (job.rows, job.columns)
    )
    sample = job.pool.take(np.r_[rows, columns])
    shared = Overlaps(sample).sizes(slice(0, len(rows)), slice(len(rows), len(sample)))
    counts = np.bincount(shared[rows[:, None] < columns], minlength=longest + 1)
    return np.asarray(counts * job.entries / shared.size)


class _LongChains(Evaluator):
    def __init__(self, job: Job, time: float, tabled: int) -> None:
        self._lengths = job.pool.lengths
        self._tabled = tabled
        longest = int(self._lengths.max())
        self._radius = series_radius(longest, time)
        self._quadrature = Quadrature(longest, self._radius)
        self._decay = np.exp(-time * math.pi**2 * np.arange(self._quadrature.base) ** 2)
        self._memo = Memo(_KEPT_BYTES)
        self._overlaps = Overlaps(job.pool)
        self._subsets = np.zeros((longest + 1, 1 << longest), dtype=np.int64)
        self._tables = [self._table(shared) for shared in range(1, tabled + 1)]
        self.diagonal = job.pool.per_shape(self.length_of)

    def _halves(self, k: int, slots: tuple[int, ...]) -> tuple[Floats, Floats]:
        first, second = slots[: (len(slots) + 1) // 2], slots[(len(slots) + 1) // 2 :]
        before = partial(self._quadrature.before, k, first[-1] + 1, first)
        after = partial(self._quadrature.after, k, first[-1] + 1, second)
        if len(first) > 3:  # large, and seldom needed twice
            return before(), after()
        return self._memo.get((k, first), before), self._memo.get((k, first[-1], second), after)

    def _table(self, shared: int) -> Floats:
        """By the order of the shared items in the column, the row's slots, and the column's."""
        points = np.zeros((1, 0), dtype=np.int64)
        for _ in range(shared):
            counts = np.sqrt(self._radius**2 - (points**2).sum(axis=1)).astype(np.int64) + 1
            points = np.column_stack([points.repeat(counts, axis=0), ranges(0 * counts, counts)])
        powers = self._quadrature.powers(np.arange(shared), (shared + 1) // 2)
        columns: list[Floats] = []
        for k in np.unique(self._lengths).tolist():
            for slots in itertools.combinations(range(k), shared):
                self._subsets[k, sum(1 << slot for slot in slots)] = len(columns)
                columns.append(
                    joined(*self._halves(k, slots), points @ powers[0], points @ powers[1])
                )
        roots = np.column_stack(columns) * np.sqrt(self._decay[points].prod(axis=1))[:, None]
        digits = self._quadrature.base ** np.arange(shared - 1, -1, -1)
        moved = (np.searchsorted(points @ digits, points @ digits[p]) for p in permutations(shared))
        return np.array([roots.T @ roots[at] for at in moved])

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        out[:] = 1.0
        pairs, counts = self._overlaps.count(rows, columns)
        for count, alike in groups_of(counts):
            for batch, shared in self._overlaps.batches(pairs[:, alike], counts[alike]):
                firsts = self._overlaps.slot_starts[shared.shapes][:, :, None]
                slots = shared.slots[:, :-1].reshape(2, -1, count) - firsts
                values = self._entries(self._lengths[batch], slots)
                out[batch[1] - rows.start, batch[0] - columns.start] = values

    def _entries(self, lengths: Ints, slots: Ints) -> Floats:
        """`slots` is [side, pair, shared item], ascending on the first side."""
        count = slots.shape[2]
        masks = (1 << slots).sum(axis=2)
        orders = np.zeros(slots.shape[1], dtype=np.int64)  # lexicographic, of the shared items
        for at in range(count):
            orders = orders * (count - at) + (slots[1, :, at:] < slots[1, :, at, None]).sum(axis=1)
        if count <= self._tabled:
            return np.asarray(self._tables[count - 1][orders, *self._subsets[lengths, masks]])
        keys = np.column_stack([lengths[0], masks[0], lengths[1], masks[1], orders])
        return np.array([self._summed(*key) for key in keys.tolist()])

    def _summed(self, *key: int) -> float:
        if key[1].bit_count() < key[0]:
            return float(self._sum(*key))
        return float(self._memo.get(key, partial(self._sum, *key)))  # as on the diagonal

    def _sum(self, k: int, mask: int, other: int, other_mask: int, order: int) -> Floats:
        slots, theirs = (tuple(s for s in range(LONGEST) if m >> s & 1) for m in (mask, other_mask))
        left = list(range(len(slots)))
        ranks = []
        while left:
            digit, order = divmod(order, math.factorial(len(left) - 1))
            ranks.append(left.pop(digit))
        split = (len(slots) + 1) // 2
        steps = np.column_stack(
            [
                *self._quadrature.powers(np.arange(len(slots)), split),
                *self._quadrature.powers(np.array(ranks), split),
            ]
        )
        # Vary last the items that lie in the same half of both, so that rows are reused in cache.
        late, their_late = steps[:, 1] > 0, steps[:, 3] > 0
        steps = steps[np.lexsort([late, late == their_late])]
        halves = *self._halves(k, slots), *self._halves(other, theirs)
        return np.array(_sum_over_ball(halves, steps, self._decay, self._radius**2))


def _sum_over_ball(halves: tuple[Floats, ...], steps: Ints, decay: Floats, square: float) -> float:
    state = np.zeros(len(steps), dtype=np.int64), np.zeros(len(steps))
    return _sweep(halves, steps, decay, square, *state)


@compiled_no_refcount
def _sweep(
    halves: tuple[Floats, ...], steps: Ints, decay: Floats, square: float, j: Ints, sums: Floats
) -> float:
    """Count through the ball as an odometer does. A sum for each wheel keeps rounding low."""
    before, after, their_before, their_after = halves
    a = b = c = d = used = 0
    while True:
        value = join(before, after, a, b) * join(their_before, their_after, c, d)
        wheel = len(j) - 1
        while True:
            sums[wheel] += decay[j[wheel]] * value
            turn = 1 if used + 2 * j[wheel] + 1 <= square else -j[wheel]
            used += turn * (2 * j[wheel] + turn)
            j[wheel] += turn
            a, b = a + turn * steps[wheel, 0], b + turn * steps[wheel, 1]
            c, d = c + turn * steps[wheel, 2], d + turn * steps[wheel, 3]
            if turn == 1:
                break
            value = sums[wheel]
            sums[wheel] = 0.0
            wheel -= 1
            if wheel < 0:
                return float(value)
