"""Count concordant and discordant pairs between complete rankings, in whole numbers.

Two evaluators: packed bits for small n, and O(n log n) counting for large n.
"""

import math
from collections.abc import Callable

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route, tile_for
from rankkern.kernels.kendall import bits, counting
from rankkern.rankings.rows import Rows, with_unnamed
from rankkern.support.arrays import Floats, Ints, chunks, offsets_of
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR

# The kernel's value on the job's scale, from the number of discordant pairs of two total orders.
OfDiscordant = Callable[[Floats], Floats]

_CACHED_ENTRIES = 2**15


def discordance_routes(job: Job, value: OfDiscordant | None = None) -> list[Route]:
    """Without `value`, ties are allowed and the kernel is Kendall's."""
    n = job.n
    count = len(job.pool)
    pairs = math.comb(job.n, 2)
    planes = 1 if job.total else 2
    words = -(-pairs // 64) * planes
    ordering_seconds = count * n * FETCH + len(job.pool.shapes) * 10 * CALL
    counting_seconds = 5 * FETCH + n * planes * 4 * STEP
    by_counting = Route(
        "counting",
        lambda _: _Counting(job, value),
        memory=32.0 * n * count,
        setup_seconds=ordering_seconds,
        entry_seconds=counting_seconds,
        tile=tile_for(counting_seconds),
    )
    if n > bits.MOST_ITEMS:
        return [by_counting]
    padded = count + 32
    tabled = pairs if value else 0
    packed_seconds = 4 * VECTOR + words * planes * 2 * VECTOR
    by_bits = Route(
        "bits",
        lambda _: _Bits(job, value),
        memory=8.0 * (words * padded + 3 * tabled) + 24.0 * n * padded,
        setup_seconds=ordering_seconds + padded * pairs * planes * VECTOR + tabled * FETCH,
        entry_seconds=packed_seconds,
        tile=0 if words < 8 else tile_for(packed_seconds),
        steady=True,
    )
    return [by_bits, by_counting]


def _orders(rows: Rows, n: int) -> Ints:
    """Each ranking's items, best first."""
    orders = np.empty((len(rows), n), dtype=np.uint32)
    for shape, numbers, members in rows.by_shape():
        top = shape.zones.top
        k = shape.k
        if shape.is_total(n):  # the one item left is the sum of all, less those named
            orders[numbers, :k] = members
            orders[numbers, k] = math.comb(n, 2) - np.einsum("ij->i", members, dtype=np.int64)
        else:
            orders[numbers] = with_unnamed(members, n, top)
    return orders


def _by_item(orders: Ints, by_position: Ints) -> Ints:
    result = np.empty_like(orders)
    np.put_along_axis(result, orders, by_position, axis=1)
    return result


class _Pairs(Evaluator):
    def __init__(self, job: Job, value: OfDiscordant | None) -> None:
        self._value = value
        self._strict = job.total
        self._pairs = math.comb(job.n, 2)
        self._orders = _orders(job.pool, job.n)
        self._shape_ids = job.pool.shape_ids
        if job.total:
            self.scaled = True
            self.diagonal = np.repeat(value(np.zeros(1)) if value else 1.0, len(job.pool))
        else:
            self.divisor = self._pairs
            self._sizes = [shape.layers(job.n) for shape in job.pool.shapes]
            untied = [self._pairs - int(sizes @ (sizes - 1)) // 2 for sizes in self._sizes]
            self.diagonal = np.array(untied, dtype=np.float64)[self._shape_ids]

    def _group_bounds(self, end: bool) -> Ints:
        """For each ranking and position, where its tie group starts or ends."""
        bounds = [np.repeat(offsets_of(s)[:-1] + end * s, s) for s in self._sizes]
        return np.array(bounds, dtype=np.uint32)[self._shape_ids]

    def _positions(self) -> Ints:
        return _by_item(self._orders, np.arange(self._orders.shape[1], dtype=np.uint32)[None])


class _Bits(_Pairs):
    def __init__(self, job: Job, value: OfDiscordant | None) -> None:
        super().__init__(job, value)
        if self._strict:
            levels = self._positions()
        else:
            levels = _by_item(self._orders, self._group_bounds(False))
        self._blank = -job.columns.start % bits.LANES  # so that the columns start a panel
        self._better = bits.pack(levels, self._blank)
        self._values = value(np.arange(self._pairs + 1.0)) if value else None
        if not self._strict:
            self._untied = bits.pack(job.n - 1 - levels, self._blank)
            self._untied |= self._better

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        row, column = self._blank + rows.start, self._blank + columns.start
        skipped = column % bits.LANES
        block = np.empty((len(out), skipped + out.shape[1])) if skipped else out
        column -= skipped
        if not self._strict:
            bits.fill_tied(self._better, self._untied, row, column, block)
        elif self._values is None:
            bits.fill_strict(self._better, self._pairs, row, column, rows == columns, block)
        else:
            for part in chunks(slice(0, len(out)), max(8, _CACHED_ENTRIES // out.shape[1])):
                bits.fill_strict(self._better, None, row + part.start, column, False, block[part])
                bits.look_up(self._values, block[part])
        if skipped:
            out[:] = block[:, skipped:]


class _Counting(_Pairs):
    def __init__(self, job: Job, value: OfDiscordant | None) -> None:
        super().__init__(job, value)
        self._places = self._positions()
        if not self._strict:
            self._ends = self._group_bounds(True)
            self._lows = _by_item(self._orders, self._group_bounds(False))
            self._highs = _by_item(self._orders, self._ends)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        orders = self._orders[rows]
        places = self._places[columns]
        upper = rows == columns
        if self._strict:
            counting.fill_strict(orders, places, upper, out)
            out[:] = self._value(out) if self._value else (self._pairs - 2 * out) / self._pairs
        else:
            lows, highs = self._lows[columns], self._highs[columns]
            counting.fill_tied(orders, self._ends[rows], places, lows, highs, upper, out)
