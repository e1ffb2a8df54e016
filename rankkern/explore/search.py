"""A local search for a total order of high density: move one item at a time to its best place.

An order is the list of its items, best first. `ahead[a, b]` says that a must stay above b.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from rankkern.explore.terms import Layout, Summands
from rankkern.support.arrays import Flags, Floats, Ints
from rankkern.support.compiled import compiled_no_refcount, inlined
from rankkern.support.parallel import in_order
from rankkern.support.resources import Resources


class Landscape(ABC):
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
    landscape: Landscape, peaks: Ints, ahead: Flags, count: int, guess: Ints
) -> tuple[Ints, Floats]:
    """The peaks and the best orders around them, those most like `guess` first; and densities.

    A swap may cross a plateau to where a climb can go on, so the leader is climbed from again.
    """
    while True:
        orders, densities = _surroundings(landscape, peaks, ahead, count)
        by_guess = np.lexsort(np.argsort(guess)[orders].T[::-1])
        orders, densities = orders[by_guess], densities[by_guess]
        leader = orders[np.argmax(densities >= densities.max() - landscape.tolerance)]
        climbed = leader[None].copy()
        landscape.climb(climbed, ahead)
        if (climbed == leader).all() or (climbed == peaks).all(axis=1).any():
            return orders, densities
        peaks = np.vstack([peaks, climbed])


def _surroundings(
    landscape: Landscape, peaks: Ints, ahead: Flags, count: int
) -> tuple[Ints, Floats]:
    """Enough of the orders that swaps of neighbours reach to hold the `count` best."""
    found = dict(zip(map(tuple, peaks.tolist()), landscape.densities(peaks).tolist(), strict=True))
    waiting = dict(found)
    for _ in range(count - 1):
        if not waiting:
            break
        best = max(waiting, key=waiting.__getitem__)
        order = np.array(best)
        density = waiting.pop(best)
        gains = landscape.swap_gains(order)
        free = np.flatnonzero(~ahead[order[:-1], order[1:]])
        free = free[np.argsort(-gains[free], kind="stable")[:count]]
        for other, gain in zip(map(tuple, swapped(order, free).tolist()), gains[free], strict=True):
            if other not in found:
                found[other] = waiting[other] = density + float(gain)
    return np.array(list(found)), np.array(list(found.values()))


class Sampled(Landscape):
    """Any density that can be asked about a batch of orders."""

    def __init__(self, densities: Callable[[Ints], Floats], tolerance: float) -> None:
        self._densities = densities
        self.tolerance = tolerance

    def densities(self, orders: Ints) -> Floats:
        return self._densities(orders)

    def climb(self, orders: Ints, ahead: Flags) -> None:
        # The orders advance together, since a batch costs little more than a single order.
        n = orders.shape[1]
        unmoved = np.zeros(len(orders), dtype=np.int64)
        item = 0
        while len(active := np.flatnonzero(unmoved < n)):
            choices = [_placings(orders[at], item, ahead) for at in active]
            ends = np.cumsum([len(placings) for placings in choices])
            densities = np.split(self.densities(np.vstack(choices)), ends[:-1])
            for at, placings, own in zip(active, choices, densities, strict=True):
                unmoved[at] += 1
                if own.max() > own[0] + self.tolerance:
                    orders[at] = placings[own.argmax()]
                    unmoved[at] = 1
            item = (item + 1) % n


def _placings(order: Ints, item: int, ahead: Flags) -> Ints:
    """The order itself, and then the item in each place that it may take."""
    rest = order[order != item]
    first = np.flatnonzero(ahead[rest, item]).max(initial=-1) + 1
    last = np.flatnonzero(ahead[item, rest]).min(initial=len(rest))
    places = np.arange(first, last + 1)[:, None]
    positions = np.arange(len(order))
    others = np.append(rest, item)[positions - (positions > places)]
    return np.vstack([order, np.where(positions == places, item, others)])


class Termwise(Landscape):
    """A sum of terms, where a swap of neighbours costs only the summands that it changes."""

    def __init__(
        self, layouts: list[Layout], values: list[Floats], tolerance: float, resources: Resources
    ) -> None:
        self.tolerance = tolerance
        self._resources = resources
        self._terms = list(zip(layouts, values, strict=True))

    def densities(self, orders: Ints) -> Floats:
        wholes = [_arrays(layout, layout.whole, values) for layout, values in self._terms]
        return np.array([sum(_sum(o, term, 0, len(term[2])) for term in wholes) for o in orders])

    def _gains(self) -> Any:
        terms = (_arrays(layout, layout.gains, values) for layout, values in self._terms)
        return tuple(terms), np.array([layout.starts for layout, _ in self._terms])

    def swap_gains(self, order: Ints) -> Floats:
        terms, starts = self._gains()
        return np.array([_gain(order, terms, starts, at) for at in range(len(order) - 1)])

    def climb(self, orders: Ints, ahead: Flags) -> None:
        terms, starts = self._gains()

        def climb_from(order: Ints) -> None:
            # Sweep by sweep, so that an interrupt is heard.
            while _sweep(order, terms, starts, ahead, self.tolerance):
                pass

        for done, _ in enumerate(in_order(climb_from, list(orders), self._resources.workers)):
            if len(orders) > 1:
                self._resources.progress("Starts", done + 1, len(orders))


def _arrays(layout: Layout, summands: Summands, values: Floats) -> Any:
    indices = layout.row_of, summands.positions, summands.channels
    return (*(np.ascontiguousarray(a, dtype=np.int64) for a in indices), summands.factors, values)


@compiled_no_refcount
def _sum(order: Ints, term: Any, start: int, stop: int) -> float:
    row_of, positions, channels, factors, values = term
    total = 0.0
    for at in range(start, stop):
        code = 0
        for axis in range(positions.shape[1]):
            code = code * len(order) + order[positions[at, axis]]
        total += factors[at] * values[row_of[code], channels[at]]
    return total


@compiled_no_refcount
def _gain(order: Ints, terms: Any, starts: Ints, at: int) -> float:
    total = 0.0
    for term in range(len(terms)):
        total += _sum(order, terms[term], starts[term, at], starts[term, at + 1])
    return total


@inlined
def _move(order: Ints, source: int, target: int) -> None:
    step = 1 if target > source else -1
    for at in range(source, target, step):
        order[at], order[at + step] = order[at + step], order[at]


@compiled_no_refcount
def _sweep(order: Ints, terms: Any, starts: Ints, ahead: Flags, tolerance: float) -> bool:
    """Give each item its best place. Returns whether any moved."""
    n = len(order)
    moved = False
    for item in range(n):
        home = 0
        while order[home] != item:
            home += 1
        best, target = 0.0, home
        for step in (-1, 1):
            at, gain = home, 0.0
            while 0 <= at + step < n:
                upper = min(at, at + step)
                if ahead[order[upper], order[upper + 1]]:
                    break
                gain += _gain(order, terms, starts, upper)
                order[at] = order[at + step]
                order[at + step] = item
                at += step
                if gain > best + tolerance:
                    best, target = gain, at
            _move(order, at, home)
        _move(order, home, target)
        moved |= target != home
    return moved
