"""Partial orders on groups of interchangeable items, held as bit masks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from rankkern.support.arrays import Flags

_MANY_GROUPS = 64  # from here on, a matrix of flags is quicker than visiting each bit


def bits(mask: int) -> Iterator[int]:
    """The set bits of a mask, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def mask_of(groups: Iterable[int]) -> int:
    return sum(1 << group for group in groups)


def _as_flags(masks: Sequence[int], width: int) -> Flags:
    packed = b"".join(mask.to_bytes((width + 7) // 8, "little") for mask in masks)
    rows = np.frombuffer(packed, dtype=np.uint8).reshape(len(masks), -1)
    return np.unpackbits(rows, axis=1, count=width, bitorder="little").view(np.bool_)


def _as_masks(flags: Flags) -> tuple[int, ...]:
    rows = np.packbits(flags, axis=1, bitorder="little")
    return tuple(int.from_bytes(row.tobytes(), "little") for row in rows)


def closure(parents: Sequence[int]) -> tuple[int, ...]:
    """Everything above each group, from its direct parents. Raises `graphlib.CycleError`."""
    graph = {group: list(bits(mask)) for group, mask in enumerate(parents)}
    above = list(parents)
    for group in TopologicalSorter(graph).static_order():
        for parent in graph[group]:
            above[group] |= above[parent]
    return tuple(above)


@dataclass(frozen=True)
class Poset:
    """Group g has `sizes[g]` items in no order, all below every group in the mask `above[g]`."""

    sizes: tuple[int, ...]
    above: tuple[int, ...]

    @cached_property
    def below(self) -> tuple[int, ...]:
        if len(self.sizes) >= _MANY_GROUPS:
            return _as_masks(_as_flags(self.above, len(self.sizes)).T)
        below = [0] * len(self.sizes)
        for group, mask in enumerate(self.above):
            for higher in bits(mask):
                below[higher] |= 1 << group
        return tuple(below)

    @property
    def everything(self) -> int:
        return (1 << len(self.sizes)) - 1

    def count(self, mask: int) -> int:
        """The number of items in these groups."""
        return sum(self.sizes[group] for group in bits(mask))

    def covers(self) -> list[tuple[int, int]]:
        """The pairs (higher, lower) with nothing between them."""
        pairs = []
        for group, mask in enumerate(self.above):
            direct = unvisited = mask
            while unvisited:  # the last is usually the nearest, and rules out most of the others
                nearest = unvisited.bit_length() - 1
                direct &= ~self.above[nearest]
                unvisited = (unvisited ^ 1 << nearest) & direct
            pairs += [(higher, group) for higher in bits(direct)]
        return sorted(pairs)

    def select(self, groups: Sequence[int]) -> "Poset":
        """The order among these groups alone, numbered as listed."""
        sizes = tuple(self.sizes[group] for group in groups)
        if len(groups) >= _MANY_GROUPS:
            flags = _as_flags([self.above[group] for group in groups], len(self.sizes))
            return Poset(sizes, _as_masks(flags[:, list(groups)]))
        number = {group: index for index, group in enumerate(groups)}
        kept = mask_of(groups)
        above = (mask_of(number[g] for g in bits(self.above[group] & kept)) for group in groups)
        return Poset(sizes, tuple(above))

    def side_by_side(self, mask: int) -> list[int]:
        """Split these groups into the most parts with no relation between parts."""
        return self._parts(mask, flip=0)

    def stacked(self, mask: int) -> list[int]:
        """Split these groups into the most parts that lie wholly above one another, top first."""
        parts = self._parts(mask, flip=mask)
        return sorted(parts, key=lambda part: self.above[next(bits(part))].bit_count())

    def _parts(self, mask: int, flip: int) -> list[int]:
        parts = []
        while mask:
            part = frontier = mask & -mask
            while frontier:
                reached = 0
                for group in bits(frontier):
                    reached |= (self.above[group] | self.below[group]) ^ flip
                frontier = reached & mask & ~part
                part |= frontier
            parts.append(part)
            mask &= ~part
        return parts
