"""Tables of short rankings at any n, for `adjacent` and for `transposition`.

`adjacent` on top-k and bottom-k lists follows from the same lists within a window of few places.
Each named item walks by itself, and changes an entry only if it reaches the window's edge and
comes back. Unnamed items are interchangeable, so the rest is a factor for each number of shared
items. docs/methods.md has the bound.

`transposition` is a Markov chain on overlap patterns.
The sum of all swaps commutes with the group, so swapping positions is the same as swapping the
names of items. To a pattern that means: swap two slots, give a slot an item that only the other
ranking names, or give it one that neither names. The chain runs from the table at β = 0. A slot's
swaps with the earlier slots and the unnamed items add up to a Jucys-Murphy element. Those commute,
so the slots take their steps one after another.
"""

import bisect
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rankkern.fourier.exponential import poisson_chances
from rankkern.fourier.patterns import Patterns
from rankkern.kernels.spectral.kernel import MOST_ITEMS
from rankkern.kernels.spectral.spectrum import KernelSpec, Spectrum
from rankkern.kernels.spectral.tables import FormulaTables, Pair, Price, TableMaker, patterns_of
from rankkern.positions.extensions import agreement_table
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints
from rankkern.support.prices import CALL, FETCH, VECTOR
from rankkern.support.resources import Resources

_ERROR = 1e-15  # the most by which the window may change a cosine
MOST_NAMED = 8


def window(shapes: Sequence[Shape], n: int, time: float, uniform: bool) -> Ints | None:
    """The swaps to keep, best first, or None if a ranking has a free item or too many are needed.

    `time` is β times the highest rate.
    """
    top, free, bottom = (max(zone) for zone in zip(*(s.zones for s in shapes), strict=True))
    k = max(shape.k for shape in shapes)
    if not k:  # rankings that say nothing are the same in any window
        return np.arange(1)
    if free or time > n * n:
        return None

    def width(distance: int) -> int:
        ends = (2 * zone + distance for zone in (top, bottom) if zone)
        return max(2 * k + 1, sum(-(-end // 2) for end in ends))

    def is_enough(distance: int) -> bool:
        # A ranking's chance of being where it started is at least that of a uniform order.
        chance = math.log(8 * k * math.perm(width(distance), k))
        log_error = chance + _log_tail(distance, time, uniform)
        return width(distance) >= n or log_error < math.log(_ERROR)

    least = bisect.bisect_left(range(2 * n), True, lo=1, key=is_enough)
    if (size := width(least)) >= n or size > MOST_ITEMS:
        return None
    upper = size - 1 if not bottom else -(-(2 * top + least) // 2) if top else 0
    return np.concatenate([np.arange(upper), np.arange(n - size + upper, n - 1)])


def _log_tail(distance: int, time: float, uniform: bool) -> float:
    """Chernoff's bound on an item's getting so far or, with unequal rates, moving so often."""
    if time == 0:
        return -math.inf
    ratio = distance / (2 * time)
    if ratio > 1e100:
        return -200.0 * distance
    if uniform:
        return 2 * time * (math.hypot(1, ratio) - 1) - distance * math.asinh(ratio)
    return distance - 2 * time - distance * math.log(ratio) if ratio > 1 else 0.0


class WindowTables(TableMaker):
    """The tables among n items, from those of the window's spectrum."""

    def __init__(self, spectrum: Spectrum, n: int, resources: Resources, held: float) -> None:
        super().__init__(spectrum, resources, held)
        self._items = n

    def tables(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, Floats]]:
        for pair, table in super().tables(pairs):
            patterns = patterns_of(pair, self._items)
            factors = [self._factor(patterns.k, patterns.other, n) for n in range(patterns.k + 1)]
            by_mask = np.array(factors)[np.bitwise_count(np.arange(1 << patterns.k))]
            yield pair, table * np.repeat(by_mask, np.diff(patterns.starts))

    def _factor(self, k: int, other: int, shared: int) -> float:
        n = self._items
        width = self._n
        new = other - shared
        return (math.perm(n, other) * math.perm(width - k, new)) / (
            math.perm(n - k, new) * math.perm(width, other)
        )


def relabelling_price(spec: KernelSpec, pairs: Sequence[Pair]) -> Price:
    seconds = peak = 0.0
    for patterns, count in Counter(patterns_of(pair, spec.n) for pair in pairs).items():
        moves = patterns.size * patterns.k * (patterns.other + 1)
        steps = len(_step_chances(patterns, spec.identity["beta"]))
        seconds += 1000 * CALL + moves * (5 * FETCH + count * (3 * FETCH + steps * 12 * VECTOR))
        peak = max(peak, patterns.size * (32.0 * (patterns.k + patterns.other) + 40.0 * count))
    return Price(seconds, peak)


class RelabelledTables(FormulaTables):
    method = "slots"

    def _formula(self, pairs: Sequence[Pair]) -> Floats:
        patterns = patterns_of(pairs[0], self._n)
        chances = _step_chances(patterns, self.spec.identity["beta"])
        if not len(chances):
            return np.ones((len(pairs), patterns.size))
        tables = np.column_stack([agreement_table(*pair, self._n) for pair in pairs])
        for slot in range(patterns.k):
            step = _step_matrix(patterns, slot)
            current = tables
            # Every term is positive, so a value of 1 stays accurate beside one of n^k.
            tables = chances[0] * current
            for chance in chances[1:]:
                current = step @ current
                tables += chance * current
        return np.ascontiguousarray(tables.T)


def _step_chances(patterns: Patterns, beta: float) -> Floats:
    """The chance of each number of a slot's steps, which come at rate n.

    It is empty once every value is 1 to the last digit.
    """
    n, k = patterns.n, patterns.other
    if patterns.k == 0 or beta * (n - k + 1) > math.log(2.0**60 * k * k * n):
        return np.zeros(0)
    return poisson_chances(beta * n, k) if beta else np.ones(1)


def _step_matrix(patterns: Patterns, slot: int) -> Any:
    """Where one step of a slot takes each pattern. A step to a later slot changes nothing."""
    from scipy.sparse import csr_array

    listing = patterns.listing()
    unmoved = np.arange(patterns.size)
    targets = np.empty((patterns.size, slot + patterns.other + 2), dtype=np.int32)
    targets[:] = unmoved[:, None]
    for earlier in range(slot):
        swapped = listing.copy()
        swapped[:, [earlier, slot]] = listing[:, [slot, earlier]]
        targets[:, earlier] = patterns.index(swapped)
    held = np.bitwise_or.reduce(np.left_shift(1, listing.T + 1, dtype=np.int16, order="C")) >> 1
    for item in range(patterns.other):
        free = np.flatnonzero(~held >> item & 1)
        taken = listing[free]
        taken[:, slot] = item
        targets[free, slot + item] = patterns.index(taken)
    listing[:, slot] = -1
    targets[:, -2] = patterns.index(listing)

    rates = (targets != unmoved[:, None]).astype(np.float64)
    nameless = patterns.n - patterns.k - patterns.other + np.bitwise_count(held).astype(np.int64)
    rates[:, -2] *= nameless
    rates[:, -1] = patterns.n - rates.sum(axis=1)
    rates /= patterns.n
    starts = np.arange(patterns.size + 1, dtype=np.int32) * targets.shape[1]
    matrix = csr_array((rates.ravel(), targets.ravel(), starts), shape=(patterns.size,) * 2)
    matrix.eliminate_zeros()
    return matrix
