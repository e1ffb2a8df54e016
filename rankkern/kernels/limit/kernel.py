"""`adjacent-limit`: every item has a score in [0, 1] that diffuses for a time β/n².

Chains of 7 or more are too long for a whole table. Tables then serve few shared items, and the
rest are summed.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.fourier.patterns import Patterns
from rankkern.fourier.transform import permutations
from rankkern.kernels.base import Evaluator, Job, Kernel, Route, non_negative, unreachable
from rankkern.kernels.limit.series import (
    Quadrature,
    ball_volume,
    chain_table,
    join,
    joined,
    node_count,
    series_price,
    series_radius,
)
from rankkern.kernels.overlaps import Overlaps
from rankkern.kernels.spectral.lookup import table_route
from rankkern.kernels.spectral.spectrum import KernelSpec
from rankkern.kernels.spectral.tables import FormulaTables, Pair, Price, patterns_of
from rankkern.positions.extensions import agreement_table, slots_above
from rankkern.rankings.canonical import name_everyone
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints, groups_of, ranges
from rankkern.support.checks import positive_whole
from rankkern.support.compiled import compiled_no_refcount
from rankkern.support.memo import Memo
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR

_MOST_NAMED = 7
_FEW_SHAPES = 20  # beyond this, their number may be why a job is refused
LONGEST = 12

_TILE = 128
_SAMPLE = 300
_MOST_TABLED = 5
_KEPT_BYTES = 3e8


class AdjacentLimit(Kernel):
    """What `adjacent` tends to as n grows with β/n² fixed. It takes rankings without `*`.

    `beta` defaults to n²/100. `max_order` keeps the terms in which at most so many items interact.
    """

    name = "adjacent-limit"
    scales = ("cosine", "relative")

    def __init__(self, beta: float | None = None, max_order: int | None = None) -> None:
        self.beta = None if beta is None else non_negative(beta, option("beta"))
        self.max_order = (
            None if max_order is None else positive_whole(max_order, option("max_order"))
        )
        self.smooths = max_order is None

    def options(self, n: int) -> dict[str, Any]:
        order = {} if self.max_order is None else {"max_order": self.max_order}
        return {"beta": n * n / 100 if self.beta is None else self.beta, **order}

    def routes(self, job: Job, memory: int) -> list[Route]:
        if job.starred:
            raise ReachError(
                f"{self.name} takes rankings without *, but {job.starred} puts the items that it "
                "leaves out below or above the others."
            )
        spec = KernelSpec(job.n, self.name, self.options(job.n))
        longest = _longest(job)
        if longest > LONGEST:
            return [unreachable(8.0 * math.factorial(min(longest, 80)) ** 2)]
        named = replace(job, pool=name_everyone(job.pool, job.n))
        routes = [unreachable(8.0 * math.factorial(longest) ** 2)]
        if longest <= _MOST_NAMED:
            price, maker = partial(_price, spec), partial(_LimitTables, spec)
            routes = [table_route("limit", named, spec, price, maker)]
        time, _ = _series_settings(spec)
        chains = all(shape.layered and not shape.tied for shape in named.pool.shapes)
        if longest >= _MOST_NAMED and chains and time > 0 and self.max_order is None:
            routes.append(long_chain_route(named, time))
        return routes

    def advice(self, job: Job, memory: int) -> str:
        count = len(job.pool.shapes)
        mixing = (
            f" It mixes {count:,} shapes, and each two need a table." if count > _FEW_SHAPES else ""
        )
        return (
            f"Its longest ranking names {_longest(job):,} items; any one shape of up to 6 fits "
            f"when {option('beta')} is at least n²/100, and chains of 10 from n²/20.{mixing}"
        )


def _longest(job: Job) -> int:
    return max(job.n if s.zones.free < s.k else s.k for s in job.pool.shapes)


def _series_settings(spec: KernelSpec) -> tuple[float, int]:
    """The time, and the most items that may interact."""
    return spec.identity["beta"] / spec.n**2, spec.identity.get("max_order", _MOST_NAMED)


def _price(spec: KernelSpec, pairs: Sequence[Pair]) -> Price:
    time, most = _series_settings(spec)
    sizes = [Patterns(a.k + b.k, a.k, b.k).size for a, b in pairs]
    lengths = {(a.k, b.k) for a, b in pairs}
    series = [series_price(k, other, max(time, 1e-30), most) for k, other in lengths]
    if time == 0 and most >= max(k for k, _ in lengths):
        series = [(0.0, 0.0)]
    seconds = sum(seconds for seconds, _ in series) + sum(sizes) * 0.5 * CALL
    return Price(seconds, max(peak for _, peak in series) + 24.0 * sum(sizes))


class _LimitTables(FormulaTables):
    method = "cosines"

    def _formula(self, pairs: Sequence[Pair]) -> Floats:
        time, most = _series_settings(self.spec)
        if time == 0:
            return np.array([agreement_table(*pair, self._n) for pair in pairs])
        possible = patterns_of(pairs[0], self._n)
        patterns = replace(possible, n=possible.k + possible.other)
        chains = chain_table(patterns.k, patterns.other, time, most)
        turned = Patterns(patterns.n, patterns.other, patterns.k)
        there, back = turned.seen_from_other(), patterns.seen_from_other()
        tables = []
        for first, second in pairs:
            table = _mean_over_chains(chains, patterns, first)[there]
            tables.append(_mean_over_chains(table, turned, second)[back])
        return np.array(tables)[:, patterns.index(possible.listing())]


def _mean_over_chains(table: Floats, patterns: Patterns, shape: Shape) -> Floats:
    """Put a shape in place of the first chain: it is the mean of the chains that agree with it."""
    above = slots_above(shape).tolist()
    listing = patterns.listing()
    total = np.zeros(len(table))
    count = 0
    for order in itertools.permutations(range(shape.k)):
        if not any(above[a] >> b & 1 for a, b in itertools.combinations(order, 2)):
            total += table[patterns.index(listing[:, list(order)])]
            count += 1
    return total / count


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
