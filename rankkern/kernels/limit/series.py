"""The limit kernel between two chains, as a cosine series.

With c_0 = 1 and c_j = √2 cos(πjx), a chain of k has the coefficients

    F(j_1, ..., j_k) = k! ∫ c_j1(x_1) ⋯ c_jk(x_k) over x_1 < ... < x_k,

and K = Σ exp(-tπ² Σ j²) F F', where an item has the same j in both chains and j = 0 unless both
name it. F is one integral over the score where the chain's two halves meet. A table groups the
terms by which items have j > 0, and then by the multiset of those j.
"""

import functools
import itertools
import math
from collections.abc import Container

import numpy as np
from numpy.polynomial import legendre

from rankkern.fourier.patterns import Patterns
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, chunks, ranges
from rankkern.support.compiled import compiled_no_refcount, inlined
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR

_LANES = 8
_BATCH = 2**22  # coefficients at a time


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
        half = simd.load(before, row * width + at, _LANES)
        total = simd.multiply_add(half, simd.load(after, other_row * width + at, _LANES), total)
    return float(simd.total(total))


@compiled_no_refcount
def _join_each(before: Floats, after: Floats, rows: Ints, other_rows: Ints, out: Floats) -> None:
    for entry in range(len(out)):
        out[entry] = join(before, after, rows[entry], other_rows[entry])


def series_price(k: int, other: int, time: float, most: int) -> tuple[float, float]:
    """Seconds and peak bytes for `chain_table`."""
    radius = series_radius(other, time)
    nodes = node_count(other, radius)
    halves = (radius + 1) ** ((other + 1) // 2) * nodes
    seconds = 1000 * CALL + halves * nodes * 2 * VECTOR + nodes**3 * STEP
    peak = 0.0
    for m in range(1, min(k, most) + 1):
        multisets = 1 + ball_volume(m, radius) / math.factorial(m)
        cells = math.perm(k, m) * math.perm(other, m)
        seconds += (
            multisets * (math.perm(other, m) * nodes * 5 * VECTOR + cells * 0.5 * VECTOR)
            + cells * 10 * FETCH
        )
        peak = max(peak, 16.0 * cells + 64.0 * m * multisets)
    return seconds, peak + 40.0 * (halves + nodes**2 + _BATCH)


def chain_table(k: int, other: int, time: float, most: int) -> Floats:
    """By the patterns of k ≤ `other` slots, with at most `most` items that have j > 0."""
    patterns = Patterns(k + other, k, other)
    radius = series_radius(other, time)
    if k == 0 or radius < 1:
        return np.ones(patterns.size)
    table = np.zeros(patterns.size)
    table[0] = 1.0
    chains = {length: _Chain(length, radius) for length in {k, other}}
    for m in range(1, min(k, most) + 1):
        multisets = _multisets(m, radius)
        weights = np.exp(-time * math.pi**2 * (multisets**2).sum(axis=1)) / _symmetries(multisets)
        products = np.zeros((math.perm(k, m), math.perm(other, m)))
        for part in chunks(slice(0, len(multisets)), max(1, _BATCH // products.shape[1])):
            roots = np.sqrt(weights[part, None])
            terms = {n: roots * chain.coefficients(multisets[part]) for n, chain in chains.items()}
            products += terms[k].T @ terms[other]
        _add_by_pattern(products, patterns, m, table)
    # Each pattern also has the terms of every pattern within it.
    listing = patterns.listing()
    for slot in range(k):
        (matched,) = np.nonzero(listing[:, slot] >= 0)
        smaller = listing[matched]
        smaller[:, slot] = -1
        table[matched] += table[patterns.index(smaller)]
    return table


@functools.cache
def _placements(k: int, m: int) -> Ints:
    return np.array(list(itertools.permutations(range(k), m)))


def _add_by_pattern(products: Floats, patterns: Patterns, m: int, table: Floats) -> None:
    theirs = _placements(patterns.other, m).astype(np.int8)
    for slots, row in zip(_placements(patterns.k, m), products, strict=True):
        listing = np.full((len(theirs), patterns.k), -1, dtype=np.int8)
        listing[:, slots] = theirs
        table[patterns.index(listing)] += row


def _multisets(m: int, radius: float) -> Ints:
    """Every 1 ≤ j_1 ≤ ... ≤ j_m within the ball."""
    multisets = np.zeros((1, 0), dtype=np.int64)
    for left in range(m, 0, -1):
        least = multisets[:, -1] if multisets.shape[1] else np.ones(1, dtype=np.int64)
        most = np.sqrt((radius**2 - (multisets**2).sum(axis=1)) / left).astype(np.int64)
        counts = np.maximum(0, most - least + 1)
        multisets = np.column_stack([np.repeat(multisets, counts, axis=0), ranges(least, counts)])
    return multisets


def _symmetries(multisets: Ints) -> Floats:
    """How many reorderings leave each sorted row as it is."""
    run, count = np.ones(len(multisets)), np.ones(len(multisets))
    for before, after in itertools.pairwise(multisets.T):
        run = np.where(before == after, run + 1, 1.0)
        count *= run
    return count


class _Chain:
    def __init__(self, k: int, radius: float) -> None:
        self._k = k
        self._split = (k + 1) // 2
        self._quadrature = Quadrature(k, radius)
        self._before = self._quadrature.before(k, self._split, range(k))
        self._after = self._quadrature.after(k, self._split, range(k))

    def coefficients(self, multisets: Ints) -> Floats:
        """F for each multiset and each way to place it among the slots."""
        slots = _placements(self._k, multisets.shape[1]).T
        first, second = self._quadrature.powers(slots, self._split)
        return joined(self._before, self._after, multisets @ first, multisets @ second)
