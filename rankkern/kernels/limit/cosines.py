"""The table of two chains under the limit kernel, as a cosine series.

The terms are grouped by which items have j > 0, and then by the multiset of those j.
"""

import functools
import itertools
import math

import numpy as np

from rankkern.fourier.patterns import Patterns
from rankkern.kernels.limit.quadrature import (
    Quadrature,
    ball_volume,
    joined,
    node_count,
    series_radius,
)
from rankkern.support.arrays import Floats, Ints, chunks, ranges
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR

_BATCH = 2**22  # coefficients at a time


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
