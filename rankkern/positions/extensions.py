"""Count linear extensions: the total orders that agree with one ranking, or with two at once.

A shape's top and bottom slots take the first and last places. So the chance that a random order
agrees with some relations on u named items is their number of linear extensions, divided by
(u - ends)! · n!/(n - ends)!, where `ends` counts those places. Nothing else depends on n.
"""

import math

import numpy as np

from rankkern.fourier.patterns import Patterns
from rankkern.rankings.downsets import walk
from rankkern.rankings.posets import bits, mask_of
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, offsets_of
from rankkern.support.compiled import compiled


def share_of_orders(shape: Shape, n: int) -> float:
    """The share of all n! total orders that agree with a ranking of this shape."""
    ways = math.prod(map(math.factorial, shape.sizes))
    share = ways / (math.factorial(shape.zones.free) * math.perm(n, shape.k - shape.zones.free))
    if not shape.layered:  # each sequence of its groups is as likely as the first
        state = 0
        for step in walk(shape.poset(0)).steps:
            move = int(np.searchsorted(step.sources, state))
            share = share / step.chances[move]
            state = step.targets[move]
    return float(share)


def slots_above(shape: Shape, rest: int = 0) -> Ints:
    """For each slot and then each of `rest` unnamed items, a mask of those above it."""
    poset = shape.poset(rest)
    starts = offsets_of(poset.sizes).tolist()
    masks = [
        mask_of(slot for group in bits(higher) for slot in range(*starts[group : group + 2]))
        for higher in poset.above
    ]
    return np.repeat(np.array(masks, dtype=np.int64), np.array(poset.sizes, dtype=np.int64))


def agreement_table(first: Shape, second: Shape, n: int) -> Floats:
    """How much likelier two rankings are to hold together than apart, by overlap pattern.

    If either shape has a `*`, n must exceed both lengths together.
    """
    listing = Patterns(n, first.k, second.k).listing()
    named = first.k + second.k - (listing >= 0).sum(axis=1)
    ends = max(first.zones.top, second.zones.top) + max(first.zones.bottom, second.zones.bottom)
    orders = np.array([_orders(count, ends, n) for count in range(first.k + second.k + 1)])
    together = _count_extensions(listing, *_relations(first), *_relations(second)) / orders[named]
    return np.asarray(together / (share_of_orders(first, n) * share_of_orders(second, n)))


def _relations(shape: Shape) -> tuple[Ints, int, int]:
    return slots_above(shape), shape.zones.top, shape.zones.bottom


def _orders(named: int, ends: int, n: int) -> float:
    if ends > named:  # one item would have to be both above and below the unnamed ones
        return math.inf
    return float(math.factorial(named - ends) * math.perm(n, ends))


@compiled
def _count_extensions(
    patterns: Ints, above: Ints, top: int, bottom: int, other: Ints, other_top: int, other_end: int
) -> Floats:
    """The orders of the items that either ranking names which agree with both."""
    most = len(above) + len(other)
    counts = np.zeros(len(patterns))
    ways = np.zeros(1 << most)
    queue = np.empty(1 << most, dtype=np.int64)
    higher = np.empty(most, dtype=np.int64)
    first_items = np.arange(len(above))
    items = np.empty(len(other), dtype=np.int64)
    for row in range(len(patterns)):
        items[:] = -1
        for slot in range(len(above)):
            if patterns[row, slot] >= 0:
                items[patterns[row, slot]] = slot
        named = len(above)
        for slot in range(len(other)):
            if items[slot] < 0:
                items[slot] = named
                named += 1
        higher[:] = 0
        _relate(first_items, above, top, bottom, named, higher)
        _relate(items, other, other_top, other_end, named, higher)

        # Breadth first over the down-sets, each of which is done before any that contains it.
        queue[0], ways[0], done, queued = 0, 1.0, 0, 1
        while done < queued:
            placed = queue[done]
            done += 1
            for item in range(named):
                if not placed >> item & 1 and not higher[item] & ~placed:
                    if ways[placed | 1 << item] == 0:
                        queue[queued] = placed | 1 << item
                        queued += 1
                    ways[placed | 1 << item] += ways[placed]
            if placed == (1 << named) - 1:
                counts[row] = ways[placed]
            ways[placed] = 0.0
    return counts


@compiled
def _relate(items: Ints, above: Ints, top: int, bottom: int, named: int, higher: Ints) -> None:
    """Add one ranking's relations, those with the items that only the other names included."""
    others = (1 << named) - 1
    best = 0
    for slot in range(len(items)):
        others ^= 1 << items[slot]
        best |= (slot < top) << items[slot]
    for slot in range(len(items)):
        for upper in range(slot):
            higher[items[slot]] |= (above[slot] >> upper & 1) << items[upper]
        if slot >= len(items) - bottom:
            higher[items[slot]] |= others
    for item in range(named):
        if others >> item & 1:
            higher[item] |= best
