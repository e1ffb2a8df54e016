"""The adjacent kernel on top-k and bottom-k lists at any n, from the same lists among few items.

Each named item walks by itself, and changes an entry only if it reaches the window's edge and
comes back. Unnamed items are interchangeable, so the rest is a factor for each number of shared
items. docs/methods.md has the bound.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rankkern.kernels.spectral.kernel import MOST_ITEMS
from rankkern.kernels.spectral.spectrum import Spectrum
from rankkern.kernels.spectral.tables import Pair, TableMaker, patterns_of
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints
from rankkern.support.resources import Resources

_ERROR = 1e-15  # the most by which the window may change a cosine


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
        return width(distance) >= n or chance + _log_tail(distance, time, uniform) < math.log(
            _ERROR
        )

    low = 0
    high = 2 * n
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    if (size := width(high)) >= n or size > MOST_ITEMS:
        return None
    upper = size - 1 if not bottom else -(-(2 * top + high) // 2) if top else 0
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
