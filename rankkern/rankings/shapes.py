"""A shape is a ranking with the items taken out: top-3, chain-5, 3+2."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rankkern.rankings.posets import Poset, bits, closure
from rankkern.support.arrays import Ints


class Zones(NamedTuple):
    """How many slots lie above the unnamed items, anywhere among them, and below them."""

    top: int
    free: int
    bottom: int


@dataclass(frozen=True)
class Shape:
    """The slots that a ranking's named items fill, and the order among them.

    Slots are numbered group by group; a group's slots are tied, and no group is listed before
    one above it. The first `above` groups lie above everything else and the last `below` groups
    below everything else. The unnamed items, or "rest", lie anywhere in between.

    `edges` holds the pairs (higher group, lower group). None means that each group lies above
    the next, which keeps long rankings small.
    """

    sizes: tuple[int, ...]
    above: int = 0
    below: int = 0
    edges: tuple[tuple[int, int], ...] | None = None

    @classmethod
    def top(cls, k: int) -> "Shape":
        return cls((1,) * k, above=k)

    @cached_property
    def k(self) -> int:
        """The number of named items."""
        return sum(self.sizes)

    @cached_property
    def zones(self) -> Zones:
        top = sum(self.sizes[: self.above])
        bottom = sum(self.sizes[len(self.sizes) - self.below :])
        return Zones(top, self.k - top - bottom, bottom)

    @cached_property
    def size_array(self) -> Ints:
        if self.tied:
            return np.array(self.sizes, dtype=np.int64)
        return np.ones(self.k, dtype=np.int64)

    @property
    def tied(self) -> bool:
        return self.k > len(self.sizes)

    @property
    def layered(self) -> bool:
        """Any two named items are ordered or tied."""
        return self.edges is None

    @property
    def complete(self) -> bool:
        """Any two items, named or not, are ordered or tied."""
        return self.layered and self.above + self.below == len(self.sizes)

    @property
    def is_top(self) -> bool:
        return self.layered and self.above == self.k

    def is_total(self, n: int) -> bool:
        return self.is_top and self.k >= n - 1

    def layers(self, n: int) -> Ints:
        """The sizes of a complete shape's groups, best first, the unnamed items' included."""
        return np.insert(self.size_array, self.above, n - self.k)

    def poset(self, rest: int) -> Poset:
        """The order on the groups, followed by one group of `rest` unnamed items if any."""
        count = len(self.sizes)
        if self.edges is None:
            above = [(1 << group) - 1 for group in range(count)]
        else:
            parents = [0] * count
            for higher, lower in self.edges:
                parents[lower] |= 1 << higher
            above = list(closure(parents))
        if rest == 0:
            return Poset(self.sizes, tuple(above))
        for group in range(count - self.below, count):
            above[group] |= 1 << count
        return Poset((*self.sizes, rest), (*above, (1 << self.above) - 1))

    def resized(self, sizes: Ints, stars: bool) -> "Shape":
        """The shape with these sizes for its groups, of which the empty ones go.

        With `stars`, a group that lay above or below all unnamed items still does.
        """
        groups = np.flatnonzero(sizes)
        edges = None
        if not self.layered and len(groups) > 1:
            edges = tuple(self.poset(0).select(groups.tolist()).covers())
        above = int((groups < self.above).sum()) if stars else 0
        below = int((groups >= len(self.sizes) - self.below).sum()) if stars else 0
        return Shape(tuple(sizes[groups].tolist()), above, below, edges)

    def spell(self, names: list[str]) -> str:
        """The notation for this shape with these names in its slots."""
        ends = [0, *accumulate(self.sizes)]
        groups = [" = ".join(names[ends[g] : ends[g + 1]]) for g in range(len(self.sizes))]
        if self.complete:
            return " > ".join([*groups[: self.above], "*", *groups[self.above :]])
        if self.edges is None:
            parts = [" > ".join(groups)]
        else:
            parts = [" > ".join(groups[g] for g in path) for path in _paths(self.edges)]
            linked = {group for edge in self.edges for group in edge}
            parts += [group for g, group in enumerate(groups) if g not in linked]
        top, free, bottom = self.zones
        if top or bottom:
            anchors = (" = ".join(names[:top]), "*", " = ".join(names[top + free :]))
            parts.insert(0, " > ".join(filter(None, anchors)))
        return " & ".join(parts)

    def label(self, n: int) -> str:
        """A short name, which `--shape` accepts."""
        if self.is_total(n):
            return "total"
        if self.k and not self.tied:
            if self.layered and self.k in self.zones:
                return f"{('top', 'chain', 'bottom')[self.zones.index(self.k)]}-{self.k}"
            if self.edges and self.zones.free == self.k:
                poset = self.poset(0)
                parts = poset.side_by_side(poset.everything)
                if all(len(poset.stacked(part)) == part.bit_count() for part in parts):
                    return "+".join(str(len(list(bits(part)))) for part in parts)
        return self.spell([str(slot + 1) for slot in range(self.k)])


class Exhaustive(Shape):
    """As it was written, it holds only while there is no unnamed item: `* > a & a = b > *`."""

    cause = "its parts form a cycle through `*`, unless it names every item"


def _paths(edges: tuple[tuple[int, int], ...]) -> list[list[int]]:
    """Join edges end to end."""
    paths: list[list[int]] = []
    for higher, lower in edges:
        path = next((path for path in paths if path[-1] == higher), None)
        if path is None:
            paths.append([higher, lower])
        else:
            path.append(lower)
    return paths
