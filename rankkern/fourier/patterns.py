"""Overlap patterns: which slot of one ranking holds the same item as which slot of another.

A pattern gives, for each of the first ranking's k slots, the second ranking's slot or -1. Its
index is `starts[mask] + rank`. The mask marks the matched slots. The rank reads them, in order, as
digits: each digit is the matched slot's place among the second ranking's slots still unmatched.
For k = n that is the lexicographic order of S_n.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankkern.support import simd
from rankkern.support.arrays import Ints, offsets_of
from rankkern.support.compiled import compiled


@dataclass(frozen=True)
class Patterns:
    """The patterns between k and `other` slots filled from n items."""

    n: int
    k: int
    other: int

    def _ranks(self, shared: int) -> int:
        return math.perm(self.other, shared) if self.k + self.other - shared <= self.n else 0

    @property
    def size(self) -> int:
        return sum(math.comb(self.k, shared) * self._ranks(shared) for shared in range(self.k + 1))

    @cached_property
    def starts(self) -> Ints:
        ranks = np.array([self._ranks(shared) for shared in range(self.k + 1)])
        return offsets_of(ranks[np.bitwise_count(np.arange(1 << self.k))])

    def listing(self) -> Ints:
        """Every pattern, in index order."""
        return _list(self.starts, self.k, self.other)

    def index(self, patterns: Ints) -> Ints:
        return _index(self.starts, np.ascontiguousarray(patterns, dtype=np.int8), self.other)

    def seen_from_other(self) -> Ints:
        """Each pattern's index when the two rankings change places."""
        return Patterns(self.n, self.other, self.k).index(_invert(self.listing(), self.other))


@compiled
def _list(starts: Ints, k: int, other: int) -> Ints:
    patterns = np.full((starts[-1], k), -1, dtype=np.int8)
    order = np.empty(other, dtype=np.int8)
    for mask in range(len(starts) - 1):
        for slot in range(other):
            order[slot] = slot
        for index in range(starts[mask], starts[mask + 1]):
            shared = 0
            for slot in range(k):
                if mask >> slot & 1:
                    patterns[index, slot] = order[shared]
                    shared += 1
            # Step to the next permutation that differs within the first `shared` places.
            _reverse(order, shared)
            pivot = other - 2
            while pivot >= 0 and order[pivot] > order[pivot + 1]:
                pivot -= 1
            if pivot >= 0:
                larger = other - 1
                while order[larger] < order[pivot]:
                    larger -= 1
                order[pivot], order[larger] = order[larger], order[pivot]
                _reverse(order, pivot + 1)
    return patterns


@compiled
def _reverse(order: Ints, start: int) -> None:
    for step in range((len(order) - start) // 2):
        low = start + step
        high = len(order) - 1 - step
        order[low], order[high] = order[high], order[low]


@compiled
def _invert(patterns: Ints, other: int) -> Ints:
    inverse = np.full((len(patterns), other), -1, dtype=np.int8)
    for row in range(len(patterns)):
        for slot in range(patterns.shape[1]):
            if patterns[row, slot] >= 0:
                inverse[row, patterns[row, slot]] = slot
    return inverse


@compiled
def _index(starts: Ints, patterns: Ints, other: int) -> Ints:
    indices = np.empty(len(patterns), dtype=np.int64)
    for row in range(len(patterns)):
        mask = 0
        rank = 0
        unmatched = (1 << other) - 1
        for slot in range(patterns.shape[1]):
            if patterns[row, slot] >= 0:
                bit = 1 << patterns[row, slot]
                rank = rank * simd.popcount(unmatched) + simd.popcount(unmatched & (bit - 1))
                unmatched ^= bit
                mask |= 1 << slot
        indices[row] = starts[mask] + rank
    return indices
