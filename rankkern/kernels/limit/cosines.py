"""The table of two chains under the limit kernel, as a cosine series.

With c_0 = 1 and c_j = √2 cos(πjx), a chain of k has the coefficients

    F(j_1, ..., j_k) = k! ∫ c_j1(x_1) ⋯ c_jk(x_k) over x_1 < ... < x_k,

and K = Σ exp(-tπ² Σ j²) F F', where an item has the same j in both chains and j = 0 unless both
name it. The terms are grouped by which items have j > 0, and then by the multiset of those j.
"""

import functools
import itertools
import math

import numpy as np
from numpy.polynomial import legendre

from rankkern.fourier.patterns import Patterns
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, chunks, ranges
from rankkern.support.compiled import borrowing

_LANES = 8
_BATCH = 2**22  # coefficients at a time


def _radius(k: int, time: float) -> float:
    """F has length √k!, so the terms outside this ball sum to less than 2^-53."""
    return math.sqrt((math.lgamma(k + 1) + 53 * math.log(2)) / (time * math.pi**2))


def _node_count(k: int, radius: float) -> int:
    """Enough to hold half a chain's integrand as a polynomial, to the last digit."""
    frequency = math.pi / 2 * math.sqrt((k + 1) // 2) * radius
    return math.ceil((frequency + 12 * math.cbrt(frequency) + k + 4) / _LANES) * _LANES


def series_price(k: int, other: int, time: float, most: int) -> tuple[float, float]:
    """Seconds and peak bytes for `chain_table`."""
    radius = min(_radius(other, time), 1e9)
    nodes = _node_count(other, radius)
    halves = (radius + 1) ** ((other + 1) // 2) * nodes
    seconds, peak = 0.01 + halves * nodes * 2e-10 + nodes**3 * 1e-9, 0.0
    for m in range(1, min(k, most) + 1):
        ball = (math.sqrt(math.pi) * radius / 2) ** m / math.gamma(m / 2 + 1)
        multisets, cells = 1 + ball / math.factorial(m), math.perm(k, m) * math.perm(other, m)
        seconds += multisets * (math.perm(other, m) * nodes * 5e-10 + cells * 5e-11) + cells * 1e-7
        peak = max(peak, 16.0 * cells + 64.0 * m * multisets)
    return seconds, peak + 40.0 * (halves + nodes**2 + _BATCH)


def chain_table(k: int, other: int, time: float, most: int) -> Floats:
    """By the patterns of k ≤ `other` slots, with at most `most` items that have j > 0."""
    patterns, radius = Patterns(k + other, k, other), _radius(other, time)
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
            found = {n: roots * chain.coefficients(multisets[part]) for n, chain in chains.items()}
            products += found[k].T @ found[other]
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
    found = np.zeros((1, 0), dtype=np.int64)
    for left in range(m, 0, -1):
        least = found[:, -1] if found.shape[1] else np.ones(1, dtype=np.int64)
        most = np.sqrt((radius**2 - (found**2).sum(axis=1)) / left).astype(np.int64)
        counts = np.maximum(0, most - least + 1)
        found = np.column_stack([np.repeat(found, counts, axis=0), ranges(least, counts)])
    return found


def _symmetries(multisets: Ints) -> Floats:
    """How many reorderings leave each sorted row as it is."""
    run, count = np.ones(len(multisets)), np.ones(len(multisets))
    for before, after in itertools.pairwise(multisets.T):
        run = np.where(before == after, run + 1, 1.0)
        count *= run
    return count


class _Chain:
    """F as one integral, over the score where the upper half of the chain meets the lower."""

    def __init__(self, k: int, radius: float) -> None:
        nodes, weights = legendre.leggauss(count := _node_count(k, radius))
        self._k, self._base = k, int(radius) + 1
        cosines = math.sqrt(2) * np.cos(np.outer(np.arange(self._base), nodes + 1) * math.pi / 2)
        cosines[0] = 1.0
        to_series = legendre.legvander(nodes, count - 1).T * weights
        to_series *= np.arange(count)[:, None] + 0.5
        from_zero = legendre.legval(nodes, legendre.legint(to_series, lbnd=-1)) / 2

        def extended(half: Floats) -> Floats:
            return np.asarray(half[:, None] * cosines).reshape(-1, count)

        self._split = (k + 1) // 2
        before, after = cosines, np.ones((1, count))
        for _ in range(self._split - 1):
            before = extended(before @ from_zero)
        for _ in range(k - self._split):
            after = extended(after) @ (weights[:, None] / 2 - from_zero)
        self._before, self._after = before * (weights / 2 * math.factorial(k)), after

    def coefficients(self, multisets: Ints) -> Floats:
        """F for each multiset and each way to place it among the slots."""
        slots = _placements(self._k, multisets.shape[1]).T
        is_before = slots < self._split
        # Each half counts from its outer end, whose j is the leading digit.
        powers = self._base ** np.where(is_before, self._split - 1 - slots, slots - self._split)
        rows = multisets @ (powers * is_before), multisets @ (powers * ~is_before)
        values = np.empty(rows[0].shape)
        _row_products(self._before, self._after, rows[0].ravel(), rows[1].ravel(), values.ravel())
        return values


@borrowing
def _row_products(left: Floats, right: Floats, rows: Ints, others: Ints, out: Floats) -> None:
    width = left.shape[1]
    for entry in range(len(out)):
        total = simd.splat(0.0, simd.load(left, 0, _LANES))
        for at in range(0, width, _LANES):
            own = simd.load(left, rows[entry] * width + at, _LANES)
            total = simd.multiply_add(
                own, simd.load(right, others[entry] * width + at, _LANES), total
            )
        out[entry] = simd.total(total)
