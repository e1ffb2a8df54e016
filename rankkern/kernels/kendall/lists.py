"""Kendall's kernel for long top-k lists with ties, such as counts that are mostly zero.

The unnamed items are one tie at the bottom, so no pair among them counts. If two lists name a and b
items and share l, then concordant minus discordant pairs come to

    T + Σ (c + c') + l (n - a - b + l) - (a - l) (b - l).

The sum is over the shared items, and c is the number of named items below one less the number above
it. T counts the pairs of shared items: walking one list, each item adds its sign to every level of
the other, in two vector additions.
"""

import math

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route, tile_for
from rankkern.kernels.overlaps import mean_shared
from rankkern.rankings.rows import Rows
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, aligned_zeros
from rankkern.support.compiled import compiled_no_refcount
from rankkern.support.prices import CALL, FETCH, STEP

_FAN = 32  # levels in a block, and blocks in all
_SHORTEST = 20  # on average; the sparse route serves shorter lists as well
_LONGEST = 2**15 - 1  # a balance is held in 16 bits
_SIGNS = aligned_zeros((_FAN, _FAN), np.int16)
_SIGNS[:] = np.sign(np.arange(_FAN) - np.arange(_FAN)[:, None])


def lists_routes(job: Job) -> list[Route]:
    pool = job.pool
    fits = (
        s.complete and not s.below and s.k <= _LONGEST and s.above <= _FAN**2 for s in pool.shapes
    )
    if job.total or job.mean_length < _SHORTEST or not all(fits):
        return []
    seconds = 5 * FETCH + job.mean_length * STEP + mean_shared(pool) * 5 * STEP
    route = Route(
        "lists",
        lambda _: _Lists(pool, job.n),
        memory=32.0 * len(pool.members),
        setup_seconds=len(pool.members) * 2 * FETCH + len(pool.shapes) * 5 * CALL,
        entry_seconds=seconds,
        scratch=4.0 * pool.item_bound,
        tile=tile_for(seconds),
        steady=True,
    )
    return [route]


class _Lists(Evaluator):
    def __init__(self, pool: Rows, n: int) -> None:
        self._pool = pool
        self._n = n
        self._bound = pool.item_bound
        self._longest = max(shape.k for shape in pool.shapes)
        self._codes = np.empty(len(pool.members), dtype=np.int32)  # c above, and level + 1 below
        self.divisor = math.comb(n, 2)
        self.diagonal = np.empty(len(pool))
        for shape, rows, _ in pool.by_shape():
            sizes = shape.size_array
            margins = shape.k + sizes - 2 * np.cumsum(sizes)
            codes = np.repeat((margins << 16) + np.arange(1, len(sizes) + 1), sizes)
            self._codes[pool.offsets[rows, None] + np.arange(shape.k)] = codes
            among = (shape.k**2 - int(sizes @ sizes)) // 2
            self.diagonal[rows] = among + shape.k * (n - shape.k)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        scratch = (
            np.zeros(self._bound, dtype=np.int32),
            np.empty((2, self._longest + 1), dtype=np.int32),
            aligned_zeros(((_FAN + 1) * _FAN,), np.int16),
        )
        lists = self._pool.offsets, self._pool.members, self._codes
        _fill(*lists, self._n, rows.start, columns.start, rows == columns, _SIGNS, *scratch, out)


@compiled_no_refcount
def _fill(
    offsets: Ints,
    members: Ints,
    codes: Ints,
    n: int,
    first_row: int,
    first_column: int,
    upper: bool,
    signs: Ints,
    code_of: Ints,
    shared: Ints,
    balances: Ints,
    out: Floats,
) -> None:
    """`balances` has a number for each block, and then one for each level within its block."""
    for row in range(out.shape[0]):
        start = offsets[first_row + row]
        stop = offsets[first_row + row + 1]
        blocks = 1
        for at in range(start, stop):
            code_of[members[at]] = codes[at]
            blocks = 2 + ((codes[at] & 0xFFFF) - 1) // _FAN
        for column in range(row if upper else 0, out.shape[1]):
            begin = offsets[first_column + column]
            end = offsets[first_column + column + 1]
            matched = np.uint64(0)
            for entry in range(np.uint64(begin), np.uint64(end)):
                code = code_of[np.uint64(members[entry])]
                shared[0, matched] = code
                shared[1, matched] = codes[entry]
                matched += np.uint64(code != 0)
            for at in range(blocks * _FAN):
                balances[at] = 0
            total = np.int64(0)
            marked = np.uint64(0)
            for item in range(matched):
                while shared[1, marked] != shared[1, item]:  # a tie is marked once it has ended
                    level = np.uint64((shared[0, marked] & 0xFFFF) - 1)
                    block = level >> np.uint64(5)
                    within = level & np.uint64(_FAN - 1)
                    place = level - within + np.uint64(_FAN)
                    step = simd.load(signs, within * np.uint64(_FAN), _FAN)
                    simd.store(balances, place, simd.load(balances, place, _FAN) + step)
                    if blocks > 2:
                        step = simd.load(signs, block * np.uint64(_FAN), _FAN)
                        simd.store(balances, 0, simd.load(balances, 0, _FAN) + step)
                    marked += np.uint64(1)
                level = np.uint64((shared[0, item] & 0xFFFF) - 1)
                total += balances[level >> np.uint64(5)] + balances[level + np.uint64(_FAN)]
                total += (shared[0, item] >> 16) + (shared[1, item] >> 16)
            both = np.int64(matched)
            row_only, column_only = stop - start - both, end - begin - both
            out[row, column] = (
                total + both * (n - row_only - column_only - both) - row_only * column_only
            )
        for at in range(start, stop):
            code_of[members[at]] = 0
