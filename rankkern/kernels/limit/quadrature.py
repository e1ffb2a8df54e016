"""A chain's cosine coefficients, as one integral over the score where its two halves meet.

With c_0 = 1 and c_j = √2 cos(πjx), a chain of k has the coefficients

    F(j_1, ..., j_k) = k! ∫ c_j1(x_1) ⋯ c_jk(x_k) over x_1 < ... < x_k,

and K = Σ exp(-tπ² Σ j²) F F', where an item has the same j in both chains and j = 0 unless both
name it.
"""

import math
from collections.abc import Container

import numpy as np
from numpy.polynomial import legendre

from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled_no_refcount, inlined

_LANES = 8


def series_radius(k: int, time: float) -> float:
    """F has length √k!, so the terms outside this ball sum to less than 2^-53."""
    return min(1e9, math.sqrt((math.lgamma(k + 1) + 53 * math.log(2)) / (time * math.pi**2)))


def ball_volume(dimension: int, radius: float) -> float:
    """Of the part where no coordinate is negative."""
    return (math.sqrt(math.pi) * radius / 2) ** dimension / math.gamma(dimension / 2 + 1)


def node_count(k: int, radius: float) -> int:
    """Enough to hold half a chain's integrand as a polynomial, to the last digit."""
    frequency = math.pi / 2 * math.sqrt((k + 1) // 2) * radius
    return math.ceil((frequency + 12 * math.cbrt(frequency) + k + 4) / _LANES) * _LANES


class Quadrature:
    """F is the product of a row of `before` and a row of `after`.

    A half has a row for each choice of j in its `varied` slots, as digits in `base`. The slot at
    the chain's outer end gives the leading digit.
    """

    def __init__(self, longest: int, radius: float) -> None:
        nodes, weights = legendre.leggauss(count := node_count(longest, radius))
        self.base = int(radius) + 1
        self._weights = weights / 2
        self._cosines = np.cos(np.outer(np.arange(self.base), nodes + 1) * math.pi / 2)
        self._cosines[1:] *= math.sqrt(2)
        to_series = legendre.legvander(nodes, count - 1).T * weights
        to_series *= np.arange(count)[:, None] + 0.5
        self._from_zero = legendre.legval(nodes, legendre.legint(to_series, lbnd=-1)) / 2

    def _times_cosines(self, half: Floats) -> Floats:
        return np.asarray(half[:, None] * self._cosines).reshape(-1, half.shape[1])

    def before(self, k: int, split: int, varied: Container[int]) -> Floats:
        half = np.full((1, len(self._weights)), float(math.factorial(k)))
        for slot in range(split):
            half = half @ self._from_zero if slot else half
            half = self._times_cosines(half) if slot in varied else half
        half *= self._weights
        return half

    def after(self, k: int, split: int, varied: Container[int]) -> Floats:
        half = np.ones((1, len(self._weights)))
        to_one = self._weights[:, None] - self._from_zero
        for slot in range(k - 1, split - 1, -1):
            half = (self._times_cosines(half) if slot in varied else half) @ to_one
        return half

    def powers(self, ranks: Ints, split: int) -> tuple[Ints, Ints]:
        """What a j adds to the row of each half, from its rank among the varied slots.

        `split` of those slots lie in the first half.
        """
        is_before = ranks < split
        powers = self.base ** np.where(is_before, split - 1 - ranks, ranks - split)
        return powers * is_before, powers * ~is_before


def joined(before: Floats, after: Floats, rows: Ints, other_rows: Ints) -> Floats:
    values = np.empty(rows.shape)
    _join_each(before, after, rows.ravel(), other_rows.ravel(), values.ravel())
    return values


@inlined
def join(before: Floats, after: Floats, row: int, other_row: int) -> float:
    width = before.shape[1]
    total = simd.splat(0.0, simd.load(before, 0, _LANES))
    for at in range(0, width, _LANES):
        own = simd.load(before, row * width + at, _LANES)
        total = simd.multiply_add(own, simd.load(after, other_row * width + at, _LANES), total)
    return float(simd.total(total))


@compiled_no_refcount
def _join_each(before: Floats, after: Floats, rows: Ints, other_rows: Ints, out: Floats) -> None:
    for entry in range(len(out)):
        out[entry] = join(before, after, rows[entry], other_rows[entry])
