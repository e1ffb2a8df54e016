"""Mean weights of items and pairs under a partial order, one part at a time.

Parts that lie above one another take consecutive positions, and unrelated parts are shuffled
together uniformly. Only a part that splits in neither way, a prime one, needs its down-sets.
"""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rankkern.positions.thinning import slot_marginals, thin_matrix
from rankkern.positions.walks import group_means, group_positions, walk_price
from rankkern.rankings.posets import Poset, bits
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, offsets_of, ranges

_NO_POSET = Poset((), ())


@dataclass(frozen=True)
class _Part:
    kind: Literal["tie", "stack", "shuffle", "prime"]
    groups: tuple[int, ...]  # in the order in which the results list their items
    size: int
    children: tuple["_Part", ...] = ()
    poset: Poset = _NO_POSET

    def spans(self) -> list[tuple["_Part", slice]]:
        ends = offsets_of([child.size for child in self.children]).tolist()
        return [(child, slice(ends[at], ends[at + 1])) for at, child in enumerate(self.children)]

    def average(self, values: Floats) -> None:
        """Turn a row for each of the part's positions into the mean row of each of its items."""
        if self.kind == "stack":
            for child, span in self.spans():
                if child.size > 1:
                    child.average(values[span])
        elif self.kind == "tie":
            values[:] = values.mean(axis=0)
        else:
            values[:] = np.tensordot(self.positions, values, axes=1)

    @functools.cached_property
    def positions(self) -> Floats:
        """For each item, the probability of each of the part's positions."""
        if self.kind == "tie":
            return np.full((self.size, self.size), 1 / self.size)
        if self.kind == "prime":
            return np.repeat(group_positions(self.poset), self.poset.sizes, axis=0)
        marginals = np.zeros((self.size, self.size))
        for child, span in self.spans():
            if self.kind == "stack":
                marginals[span, span] = child.positions
            else:
                marginals[span] = child.positions @ slot_marginals(child.size, self.size)
        return marginals


class Decomposition:
    """A shape with `rest` unnamed items. Results list its slots first, then those items."""

    def __init__(self, shape: Shape, rest: int) -> None:
        if shape.layered:
            self._root = _layers(shape, rest)
        else:
            poset = shape.poset(rest)
            self._root = _split(poset, poset.everything)
        sizes = np.array([*shape.sizes, rest])
        groups = list(self._root.groups)
        self._order: Ints = np.argsort(ranges(offsets_of(sizes)[groups], sizes[groups]))

    def price(self, order: int, channels: int = 1) -> tuple[float, float]:
        """Seconds and peak bytes of the walks for `positions` (1) or `pair_means`."""
        prices = [walk_price(poset, order, channels) for poset in _walked(self._root, order)]
        return sum(seconds for seconds, _ in prices), max((size for _, size in prices), default=0.0)

    def positions(self) -> Floats:
        return self._root.positions[self._order]

    def pair_means(self, weights: Floats) -> Floats:
        """E weights[position of i, position of j, channel] for i ≠ j. The diagonal is arbitrary."""
        return np.asarray(_pair_means(weights, self._root)[np.ix_(self._order, self._order)])


def _split(poset: Poset, mask: int) -> _Part:
    groups = tuple(bits(mask))
    size = poset.count(mask)
    if len(groups) == 1:
        return _Part("tie", groups, size)
    kind: Literal["stack", "shuffle"] = "shuffle"
    if len(parts := poset.side_by_side(mask)) == 1:
        kind = "stack"
        parts = poset.stacked(mask)
    if len(parts) == 1:
        return _Part("prime", groups, size, poset=poset.select(groups))
    return _joined(kind, [_split(poset, part) for part in parts])


def _layers(shape: Shape, rest: int) -> _Part:
    """What `_split` would find, without a relation for every two groups."""
    ties = [_Part("tie", (group,), size) for group, size in enumerate(shape.sizes)]
    end = len(ties) - shape.below
    middle = ties[shape.above : end]
    if rest:
        unnamed = _Part("tie", (len(ties),), rest)
        middle = [_joined("shuffle", [_joined("stack", middle), unnamed]) if middle else unnamed]
    return _joined("stack", [*ties[: shape.above], *middle, *ties[end:]])


def _joined(kind: Literal["stack", "shuffle"], children: list[_Part]) -> _Part:
    if len(children) == 1:
        return children[0]
    groups = tuple(group for child in children for group in child.groups)
    size = sum(child.size for child in children)
    if kind == "shuffle":  # a tie among unrelated parts is just so many single items
        single = _Part("tie", (), 1)
        children = [p for c in children for p in ([single] * c.size if c.kind == "tie" else [c])]
    return _Part(kind, groups, size, tuple(children))


def _two_chains(first: int, second: int) -> Poset:
    above = [(1 << slot) - 1 for slot in range(first)]
    above += [((1 << slot) - 1) << first for slot in range(second)]
    return Poset((1,) * (first + second), tuple(above))


def _meetings(part: _Part) -> set[tuple[int, int]]:
    """The sizes, larger first, of every two children."""
    sizes = sorted(child.size for child in part.children)
    distinct = set(sizes)
    return {(a, b) for a in distinct for b in distinct if a > b or (a == b and sizes.count(a) > 1)}


def _walked(part: _Part, order: int) -> list[Poset]:
    if part.kind == "prime":
        return [part.poset]
    meetings = _meetings(part) if part.kind == "shuffle" and order == 2 else ()
    chains = [_two_chains(a, b) for a, b in meetings if b > 1]
    return chains + [poset for child in part.children for poset in _walked(child, order)]


def _pair_means(weights: Floats, part: _Part) -> Floats:
    m = part.size
    if part.kind == "tie":
        mean = (weights.sum(axis=(0, 1)) - np.trace(weights)) / max(1, m * (m - 1))
        return np.broadcast_to(mean, weights.shape)
    if part.kind == "prime":
        group = np.repeat(np.arange(len(part.poset.sizes)), part.poset.sizes)
        return group_means(weights, part.poset)[np.ix_(group, group)]

    # First between slots of different children, as if each child were a chain.
    larger = [(child, span) for child, span in part.spans() if child.size > 1]
    if part.kind == "stack":
        means = weights.copy()
        inside = [weights[span, span] for _, span in larger]
    else:
        meetings = _meetings(part)
        thinned = {m: weights}
        for k in sorted({a + b for a, b in meetings} | {c.size for c, _ in larger}, reverse=True):
            thinned[k] = thin_matrix(thinned[min(thinned)], k)
        means = _shuffled(thinned, part, meetings)
        inside = [thinned[child.size] for child, _ in larger]
    for child, span in larger:
        child.average(means[span])
        child.average(means.swapaxes(0, 1)[span])
    for (child, span), child_weights in zip(larger, inside, strict=True):
        means[span, span] = _pair_means(child_weights, child)
    return means


def _shuffled(thinned: dict[int, Floats], part: _Part, meetings: set[tuple[int, int]]) -> Floats:
    starts: dict[int, list[int]] = {}
    for child, span in part.spans():
        starts.setdefault(child.size, []).append(span.start)
    slots = {size: np.add.outer(at, np.arange(size)).ravel() for size, at in starts.items()}
    means = np.zeros(thinned[part.size].shape)
    for a, b in meetings:
        weights = thinned[a + b]
        if b == 1:
            ahead = _against_one(weights)
            behind = _against_one(weights.swapaxes(0, 1))
            forth = ahead[:, None]
            back = behind[None]
        else:
            both = group_means(weights, _two_chains(a, b))
            forth, back = both[:a, a:], both[a:, :a]
        copies = len(starts[a]), len(starts[b])
        means[np.ix_(slots[a], slots[b])] = np.tile(forth, (*copies, 1))
        means[np.ix_(slots[b], slots[a])] = np.tile(back, (*copies[::-1], 1))
    return means


def _against_one(weights: Floats) -> Floats:
    """Each slot of a chain against one more item, which is equally likely to be anywhere."""
    m = len(weights)
    later = np.triu(np.ones((m, m)), 1)
    after = np.einsum("sv,svc->sc", later, weights)[:-1]
    before = np.einsum("vs,svc->sc", later, weights)[1:]
    return np.asarray((after + before) / m)
