"""The transposition kernel at any n, as a Markov chain on overlap patterns.

The sum of all swaps commutes with the group, so swapping positions is the same as swapping the
names of items. To a pattern that means: swap two slots, give a slot an item that only the other
ranking names, or give it one that neither names. The chain runs from the table at β = 0.
"""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from rankkern.fourier.patterns import Patterns
from rankkern.fourier.poisson import poisson_law
from rankkern.kernels.spectral.spectrum import KernelSpec
from rankkern.kernels.spectral.tables import FormulaTables, Pair, Price, patterns_of
from rankkern.positions.extensions import agreement_table
from rankkern.support.arrays import Floats
from rankkern.support.prices import CALL, FETCH, VECTOR

MOST_NAMED = 8


def relabelling_price(spec: KernelSpec, pairs: Sequence[Pair]) -> Price:
    seconds = peak = 0.0
    for patterns, count in Counter(patterns_of(pair, spec.n) for pair in pairs).items():
        moves = patterns.size * patterns.k * (patterns.other + 1)
        steps = len(_step_chances(patterns, spec.identity["beta"]))
        seconds += 1000 * CALL + moves * (10 * FETCH + count * (5 * FETCH + steps * 7 * VECTOR))
        peak = max(peak, 28.0 * moves + 40.0 * count * patterns.size)
    return Price(seconds, peak)


class RelabelledTables(FormulaTables):
    method = "patterns"

    def _formula(self, pairs: Sequence[Pair]) -> Floats:
        patterns = patterns_of(pairs[0], self._n)
        chances = _step_chances(patterns, self.spec.identity["beta"])
        if not len(chances):
            return np.ones((len(pairs), patterns.size))
        current = np.column_stack([agreement_table(*pair, self._n) for pair in pairs])
        # Every term is positive, so a value of 1 stays accurate beside one of n^k.
        total = chances[0] * current
        step = _step_matrix(patterns)
        for chance in chances[1:]:
            current = step @ current
            total += chance * current
        return np.ascontiguousarray(total.T)


def _clock(patterns: Patterns) -> int:
    """The rate of all swaps that touch one of the first ranking's items."""
    return math.comb(patterns.n, 2) - math.comb(patterns.n - patterns.k, 2)


def _step_chances(patterns: Patterns, beta: float) -> Floats:
    """The Poisson law of the number of ticks; empty once every value is 1 to the last digit."""
    n, k = patterns.n, patterns.other
    if patterns.k == 0 or beta * (n - k + 1) > math.log(2.0**60 * k * k * n):
        return np.zeros(0)
    mean = beta * _clock(patterns)
    return poisson_law(mean, k) if mean else np.ones(1)


def _step_matrix(patterns: Patterns) -> Any:
    """Where one tick of the clock takes each pattern."""
    from scipy.sparse import csr_array

    listing = patterns.listing()
    size = patterns.size
    own = np.arange(size, dtype=np.int32)
    nameless = patterns.n - patterns.k - patterns.other + (listing >= 0).sum(axis=1)
    targets = []
    for a, b in itertools.combinations(range(patterns.k), 2):
        swapped = listing.copy()
        swapped[:, [a, b]] = listing[:, [b, a]]
        targets.append(patterns.index(swapped).astype(np.int32))
    for item in range(patterns.other):
        (free,) = np.nonzero((listing != item).all(axis=1))
        for slot in range(patterns.k):
            taken = listing[free]
            taken[:, slot] = item
            targets.append(own.copy())
            targets[-1][free] = patterns.index(taken)
    for slot in range(patterns.k):
        released = listing.copy()
        released[:, slot] = -1
        targets.append(patterns.index(released).astype(np.int32))

    columns = np.column_stack([*targets, own])
    del targets
    rates = (columns != own[:, None]).astype(np.float64)
    rates[:, -1 - patterns.k : -1] *= nameless[:, None]
    rates[:, -1] = _clock(patterns) - rates.sum(axis=1)
    rates /= _clock(patterns)
    starts = np.arange(size + 1, dtype=np.int32) * columns.shape[1]
    matrix = csr_array((rates.ravel(), columns.ravel(), starts), shape=(size, size))
    matrix.eliminate_zeros()
    return matrix
