"""Share each ranking's weight among its total orders, and take means over them.

Orders are lists of items, as `permutations(n)` lists them. All orders with one beginning are
neighbours there. So a ranking costs only as many steps as it has beginnings after which it says
nothing more: one, for a top-k list.
"""

import math

import numpy as np

from rankkern.positions.extensions import share_of_orders, slots_above
from rankkern.rankings.rows import Rows, with_unnamed
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, offsets_of
from rankkern.support.compiled import compiled
from rankkern.support.prices import CALL, FETCH


def spreading_seconds(rows: Rows, n: int) -> float:
    seconds = 0.0
    for shape, count in zip(rows.shapes, np.bincount(rows.shape_ids).tolist(), strict=True):
        lowest = n - int(np.bitwise_or.reduce(slots_above(shape, n - shape.k))).bit_count()
        beginnings = share_of_orders(shape, n) * math.factorial(n) / math.factorial(lowest)
        seconds += count * (2 * beginnings + n / 2) * FETCH + CALL
    return seconds


class Spreading:
    """`means` is the transpose of `spread`."""

    def __init__(self, rows: Rows, n: int) -> None:
        self._n = n
        self._count = len(rows)
        self._starts = offsets_of([math.perm(n, length) for length in range(n)])
        self._shapes = [
            (
                numbers,
                _ready(slots_above(shape, n - shape.k)),
                with_unnamed(members, n).astype(np.uint8),
                round(share_of_orders(shape, n) * math.factorial(n)),
            )
            for shape, numbers, members in rows.by_shape()
        ]

    def spread(self, weights: Floats) -> Floats:
        """From [ranking, column] to [column, order]."""
        beginnings = np.zeros((weights.shape[1], self._starts[-1]))
        for numbers, ready, items, orders in self._shapes:
            _walk(ready, items, weights[numbers] / orders, self._starts, beginnings, True)
        masses, *longer = np.split(beginnings, self._starts[1:-1], axis=1)
        for length, added in enumerate(longer, start=1):
            masses = np.repeat(masses, self._n + 1 - length, axis=1) + added
        return masses

    def means(self, values: Floats) -> Floats:
        """From [column, order] to [ranking, column]."""
        sums = [values]
        for children in range(2, self._n + 1):
            sums.append(sums[-1].reshape(len(values), -1, children) @ np.ones(children))
        beginnings = np.hstack(sums[::-1])
        means = np.empty((self._count, len(values)))
        for numbers, ready, items, orders in self._shapes:
            totals = np.zeros((len(numbers), len(values)))
            _walk(ready, items, totals, self._starts, beginnings, False)
            means[numbers] = totals / orders
        return means


def _ready(above: Ints) -> Ints:
    """For each set of slots that have been placed, those that may follow."""
    placed = np.arange(1 << len(above))[:, None]
    slots = 1 << np.arange(len(above))
    return np.asarray(((placed & slots == 0) & (above & ~placed == 0)) @ slots)


@compiled
def _walk(
    ready: Ints, items: Ints, weights: Floats, starts: Ints, beginnings: Floats, outwards: bool
) -> None:
    n = items.shape[1]
    everything = (1 << n) - 1
    stack = np.empty((n * n, 3), dtype=np.int64)  # the slots placed, the items left, the rank
    for row in range(len(items)):
        stack[0, 0] = 0
        stack[0, 1] = everything
        stack[0, 2] = 0
        height = 1
        while height:
            height -= 1
            placed = stack[height, 0]
            left = stack[height, 1]
            rank = stack[height, 2]
            choices = ready[placed]
            remaining = simd.popcount(left)
            if choices | placed == everything:
                at = starts[n - remaining] + rank
                for column in range(len(beginnings)):
                    if outwards:
                        beginnings[column, at] += weights[row, column]
                    else:
                        weights[row, column] += beginnings[column, at]
                continue
            while choices:
                lowest = choices & -choices
                choices ^= lowest
                item = 1 << items[row, simd.popcount(lowest - 1)]
                stack[height, 0], stack[height, 1] = placed | lowest, left ^ item
                stack[height, 2] = rank * remaining + simd.popcount(left & (item - 1))
                height += 1
