"""The kernel density at every total order of a small group, as one convolution.

With an order written as the list π of its items, K(π', π) = κ(π⁻¹π'). So the density is p ∗ κ,
where p spreads each person evenly over the orders that agree with their ranking.
"""

import math

import numpy as np

from rankkern.fourier.transform import fft, ifft
from rankkern.positions.extensions import share_of_orders, slots_above
from rankkern.rankings.rows import Rows, with_unnamed
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, offsets_of
from rankkern.support.compiled import compiled


def smooth(masses: Floats, transform: dict[tuple[int, ...], Floats]) -> Floats:
    """masses ∗ κ, from κ's Fourier matrices."""
    return ifft({shape: block @ transform[shape] for shape, block in fft(masses).items()})


def spread(rows: Rows, weights: Floats, n: int) -> Floats:
    """Share each weight among its ranking's total orders, listed as `permutations(n)` lists them.

    All orders with one beginning are neighbours in that list. So a ranking costs only as many
    steps as it has beginnings after which it says nothing more: one, for a top-k list.
    """
    starts = offsets_of([math.perm(n, length) for length in range(n)])
    beginnings = np.zeros(starts[-1])
    for shape, numbers, members in rows.by_shape():
        above = slots_above(shape, n - shape.k)
        each = weights[numbers] / round(share_of_orders(shape, n) * math.factorial(n))
        _add_beginnings(above, with_unnamed(members, n).astype(np.int64), each, starts, beginnings)
    masses = beginnings[:1]
    for length in range(1, n):
        masses = np.repeat(masses, n + 1 - length) + beginnings[starts[length] : starts[length + 1]]
    return masses


@compiled
def _add_beginnings(
    above: Ints, items: Ints, weights: Floats, starts: Ints, beginnings: Floats
) -> None:
    n = len(above)
    everything = (1 << n) - 1
    ready = np.zeros(1 << n, dtype=np.int64)  # the slots that may follow those placed
    for placed in range(1 << n):
        for slot in range(n):
            if not placed >> slot & 1 and not above[slot] & ~placed:
                ready[placed] |= 1 << slot
    stack = np.empty((n * n, 3), dtype=np.int64)  # the slots placed, the items left, the rank
    for row in range(len(items)):
        stack[0, 0], stack[0, 1], stack[0, 2] = 0, everything, 0
        height = 1 if weights[row] else 0
        while height:
            height -= 1
            placed, left, rank = stack[height, 0], stack[height, 1], stack[height, 2]
            choices, remaining = ready[placed], simd.popcount(left)
            if choices | placed == everything:
                beginnings[starts[n - remaining] + rank] += weights[row]
                continue
            while choices:
                lowest = choices & -choices
                choices ^= lowest
                item = 1 << items[row, simd.popcount(lowest - 1)]
                stack[height, 0], stack[height, 1] = placed | lowest, left ^ item
                stack[height, 2] = rank * remaining + simd.popcount(left & (item - 1))
                height += 1
