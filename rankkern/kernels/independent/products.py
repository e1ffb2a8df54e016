"""The product over all items of one factor for each two marginals."""

from collections.abc import Callable

import numpy as np

from rankkern.kernels.base import Job, Route, tile_for
from rankkern.kernels.exponentials import EXP_SECONDS, LogCosines
from rankkern.kernels.independent.marginals import Marginals
from rankkern.kernels.overlaps import Holders, first_holder, mean_shared
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled
from rankkern.support.prices import FETCH, STEP

NAME = "adjacent-independent"

_VANISHED = -1500.0  # a log-cosine that gives 0 on every scale
_GRID = 2.0**16


def table_route(
    name: str,
    job: Job,
    marginals: Marginals,
    logs: Callable[[], Floats],
    seconds: float,
    size: float,
) -> Route:
    """The route by `logs()`, each factor's logarithm, which takes `seconds` and `size` bytes."""
    mixing, held = marginals.price()
    cells = marginals.count**2 + len(job.pool.shapes) * len(set(marginals.rests.tolist()))
    look_up = STEP * (2.5 if marginals.count < 400 else 4 if marginals.count < 2000 else 12)
    shapes = STEP * 3 * (1 - 1 / len(job.pool.shapes))
    entry_seconds = EXP_SECONDS + STEP + shapes + mean_shared(job.pool) * look_up
    entry_seconds += job.mean_length * STEP / 10
    return Route(
        name,
        lambda _: ByTable(job, marginals, logs()),
        memory=held + size + 48.0 * cells,
        setup_seconds=mixing + seconds + 3 * FETCH * cells,
        entry_seconds=entry_seconds,
        tile=2 * tile_for(entry_seconds),
    )


class _Product(LogCosines):
    def __init__(self, job: Job, marginals: Marginals, diagonal_logs: Floats) -> None:
        """`diagonal_logs` has the logarithm of each marginal against itself."""
        named = np.array([diagonal_logs[slots].sum() for slots in marginals.slots])
        unnamed = job.n - np.array([len(slots) for slots in marginals.slots])
        super().__init__(
            job, NAME, (named + unnamed * diagonal_logs[marginals.rests]) * (job.scale != "cosine")
        )
        pool = job.pool
        self._n = job.n
        self._rankings = (
            pool.offsets,
            pool.members,
            marginals.of_members(),
            marginals.rests[pool.shape_ids],
        )


class ByTable(_Product):
    """A constant of the two shapes, plus four look-ups for each shared item.

    Large logarithms cancel in that sum, so each is held as a part that adds exactly and the rest.
    """

    def __init__(self, job: Job, marginals: Marginals, logs: Floats) -> None:
        diagonal_logs = logs.diagonal().copy()
        pool = job.pool
        super().__init__(job, marginals, diagonal_logs)
        logs = np.maximum(
            (logs + logs.T - np.add.outer(diagonal_logs, diagonal_logs)) / 2, _VANISHED
        )
        self._table = np.empty((*logs.shape, 2))
        self._table[..., 0] = np.rint(logs * _GRID) / _GRID
        self._table[..., 1] = logs - self._table[..., 0]
        rests, kinds = np.unique(marginals.rests, return_inverse=True)
        with_rests = self._table[:, rests]
        alone = np.array([with_rests[slots].sum(axis=0) for slots in marginals.slots])
        self._shapes = pool.shape_ids, kinds[pool.shape_ids], alone
        starts, holders, slots = Holders.of(pool, slice(0, len(pool)))
        self._index = starts, holders, self._rankings[2][pool.offsets[holders] + slots]

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        corner = rows.start, columns.start
        _by_table(self._n, self._rankings, self._shapes, self._index, self._table, corner, out)
        self.to_values(rows, columns, out)


@compiled
def _by_table(
    n: int,
    rankings: tuple[Ints, Ints, Ints, Ints],
    shapes: tuple[Ints, Ints, Floats],
    index: tuple[Ints, Ints, Ints],
    table: Floats,
    corner: tuple[int, int],
    out: Floats,
) -> None:
    offsets, members, marginals, rests = rankings
    shape_ids, kinds, alone = shapes
    starts, holders, held_as = index
    first_row, first = corner
    width = out.shape[1]
    stride = 2 * len(table)
    shape = -1
    constants = np.empty(2 * width)
    sums = np.empty(2 * width)
    theirs = 2 * rests[first:][:width]
    for row in range(first_row, first_row + len(out)):
        rest = rests[row]
        if shape_ids[row] != shape:
            shape = shape_ids[row]
            left = n - (offsets[row + 1] - offsets[row])
            for at in range(width):
                column = first + at
                both = simd.load(table, rest * stride + theirs[at], 2)
                both = both * simd.splat(left - (offsets[column + 1] - offsets[column]), both)
                ours = simd.load(alone, 2 * (shape * alone.shape[1] + kinds[column]), 2)
                other = simd.load(alone, 2 * (shape_ids[column] * alone.shape[1] + kinds[row]), 2)
                simd.store(constants, 2 * at, both + ours + other)
        for at in range(2 * width):
            sums[at] = constants[at]
        for member in range(offsets[row], offsets[row + 1]):
            item = members[member]
            named = marginals[member] * stride
            unnamed = rest * stride
            for at in range(first_holder(starts, holders, item, first), starts[item + 1]):
                column = holders[np.uint64(at)] - first
                if column >= width:
                    break
                marginal = 2 * held_as[np.uint64(at)]
                other = theirs[np.uint64(column)]
                gained = simd.load(table, named + marginal, 2) + simd.load(
                    table, unnamed + other, 2
                )
                lost = simd.load(table, named + other, 2) + simd.load(table, unnamed + marginal, 2)
                simd.store(sums, 2 * column, simd.load(sums, 2 * column, 2) + (gained - lost))
        line = out[row - first_row]
        for at in range(width):
            line[at] = sums[2 * at] + sums[2 * at + 1]


class ByModes(_Product):
    """For too many marginals to tabulate: an inner product for each item that either ranking names."""

    def __init__(self, job: Job, marginals: Marginals, features: Floats) -> None:
        self._features = features
        self._logs = np.log1p(np.vecdot(features, features))
        self._items = job.pool.item_bound
        super().__init__(job, marginals, self._logs)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        marginals = (self._features, self._logs, np.exp(-self._logs / 2))
        corner = (rows.start, columns.start)
        _by_modes(self._n, self._items, self._rankings, marginals, corner, rows == columns, out)
        self.to_values(rows, columns, out)


@compiled
def _by_modes(
    n: int,
    items: int,
    rankings: tuple[Ints, Ints, Ints, Ints],
    of_marginals: tuple[Floats, Floats, Floats],
    corner: tuple[int, int],
    upper: bool,
    out: Floats,
) -> None:
    offsets, members, marginals, rests = rankings
    features, logs, scales = of_marginals
    marginal_of = np.empty(items, np.int64)
    seen = np.full(items, -1)

    def excess(a: int, b: int) -> float:
        total = 0.0
        for mode in range(features.shape[1]):
            total += features[a, mode] * features[b, mode]
        return total

    marginal_of[:], out[:] = -1, 0.0
    for at in range(len(out)):
        row = corner[0] + at
        for member in range(offsets[row], offsets[row + 1]):
            marginal_of[members[member]] = marginals[member]
        for place in range(at if upper else 0, out.shape[1]):
            column = corner[1] + place
            product = 1.0
            neither = n
            visit = at * out.shape[1] + place
            for member in range(offsets[column], offsets[column + 1]):
                a = marginal_of[members[member]]
                b = marginals[member]
                a = rests[row] if a < 0 else a
                product *= max(0.0, 1 + excess(a, b)) * scales[a] * scales[b]
                seen[members[member]] = visit
                neither -= 1
            for member in range(offsets[row], offsets[row + 1]):
                if seen[members[member]] != visit:
                    a, b = marginals[member], rests[column]
                    product *= max(0.0, 1 + excess(a, b)) * scales[a] * scales[b]
                    neither -= 1
            a, b = rests[row], rests[column]
            unnamed = np.log1p(max(excess(a, b), -1 + 1e-16)) - (logs[a] + logs[b]) / 2
            out[at, place] = np.log(product) + neither * unnamed
        for member in range(offsets[row], offsets[row + 1]):
            marginal_of[members[member]] = -1
