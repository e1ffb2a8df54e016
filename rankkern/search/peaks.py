"""The peaks of a density over total orders, and the best orders around them.

An order is the list of its items, best first. `ahead[a, b]` says that a must stay above b.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from rankkern.search.climb import INSERTION, climb, neighbourhood
from rankkern.support.arrays import Flags, Floats, Ints


class Density(ABC):
    """A density over total orders. Differences up to `tolerance` are rounding."""

    tolerance: float

    @abstractmethod
    def densities(self, orders: Ints) -> Floats: ...

    @abstractmethod
    def climb(self, orders: Ints, ahead: Flags) -> None:
        """Improve each order, in place, until no one item has a better place."""

    def swap_gains(self, order: Ints) -> Floats:
        """What each swap of two neighbours would add."""
        densities = self.densities(np.vstack([order, swapped(order, np.arange(len(order) - 1))]))
        return np.asarray(densities[1:] - densities[0])


def swapped(order: Ints, positions: Ints) -> Ints:
    """One copy of the order for each position, with the item there and the next exchanged."""
    orders = np.tile(order, (len(positions), 1))
    rows = np.arange(len(positions))
    orders[rows, positions] = order[positions + 1]
    orders[rows, positions + 1] = order[positions]
    return orders


def best_near(
    density: Density, peaks: Ints, ahead: Flags, count: int, guess: Ints
) -> tuple[Ints, Floats]:
    """The peaks and the best orders around them, those most like `guess` first; and densities.

    A swap may cross a plateau to where a climb can go on, so the leader is climbed from again.
    """
    while True:
        orders, densities = _surroundings(density, peaks, ahead, count)
        by_guess = np.lexsort(np.argsort(guess)[orders].T[::-1])
        orders, densities = orders[by_guess], densities[by_guess]
        leader = orders[np.argmax(densities >= densities.max() - density.tolerance)]
        climbed = leader[None].copy()
        density.climb(climbed, ahead)
        if (climbed == leader).all() or (climbed == peaks).all(axis=1).any():
            return orders, densities
        peaks = np.vstack([peaks, climbed])


def _surroundings(density: Density, peaks: Ints, ahead: Flags, count: int) -> tuple[Ints, Floats]:
    """Enough of the orders that swaps of neighbours reach to hold the `count` best."""
    met = dict(zip(map(tuple, peaks.tolist()), density.densities(peaks).tolist(), strict=True))
    waiting = dict(met)
    for _ in range(count - 1):
        if not waiting:
            break
        best = max(waiting, key=waiting.__getitem__)
        order = np.array(best)
        height = waiting.pop(best)
        gains = density.swap_gains(order)
        free = np.flatnonzero(~ahead[order[:-1], order[1:]])
        free = free[np.argsort(-gains[free], kind="stable")[:count]]
        for other, gain in zip(map(tuple, swapped(order, free).tolist()), gains[free], strict=True):
            if other not in met:
                met[other] = waiting[other] = height + float(gain)
    return np.array(list(met)), np.array(list(met.values()))


class Sampled(Density):
    """Any density that can be asked about a batch of orders."""

    def __init__(self, densities: Callable[[Ints], Floats], tolerance: float) -> None:
        self._densities = densities
        self.tolerance = tolerance

    def densities(self, orders: Ints) -> Floats:
        return self._densities(orders)

    def climb(self, orders: Ints, ahead: Flags) -> None:
        n = orders.shape[1]
        moves = neighbourhood(n, [INSERTION])
        orders[:] = climb(
            self._densities, orders, ahead, moves=moves, tolerance=self.tolerance, batch=n
        )[0]
