"""Overlap patterns: which slot of one ranking holds the same item as which slot of another.

A pattern gives, for each of the first ranking's k slots, the second ranking's slot or -1. Its
index is `starts[mask] + rank`. The mask marks the matched slots. The rank reads them, in order, as
digits: each digit is the matched slot's place among the second ranking's slots still unmatched.
For k = n that is the lexicographic order of S_n.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from rankkern.support import simd
from rankkern.support.arrays import Ints, offsets_of
from rankkern.support.compiled import compiled_no_refcount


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
        listing = np.full((self.size, self.k), -1, dtype=np.int8)
        arrangements = cache(_arrangements)
        for mask in np.flatnonzero(np.diff(self.starts)).tolist():
            block = listing[self.starts[mask] : self.starts[mask + 1]]
            slots = [slot for slot in range(self.k) if mask >> slot & 1]
            for slot, column in zip(slots, arrangements(self.other, len(slots)), strict=True):
                block[:, slot] = column
        return listing

    def index(self, patterns: Ints) -> Ints:
        indices = np.empty(len(patterns), dtype=np.int64)
        _index(self.starts, np.ascontiguousarray(patterns, dtype=np.int8), self.other, indices)
        return indices

    def seen_from_other(self) -> Ints:
        """Each pattern's index when the two rankings change places."""
        inverse = np.full((self.size, self.other), -1, dtype=np.int8)
        _invert(self.listing(), inverse)
        return Patterns(self.n, self.other, self.k).index(inverse)


def _arrangements(n: int, k: int) -> Ints:
    """As columns in lexicographic order, every sequence of k distinct numbers below n."""
    tails = np.empty((0, 1), dtype=np.int8)
    for size in range(n - k + 1, n + 1):
        firsts = np.arange(size, dtype=np.int8)[:, None]
        longer = np.empty((len(tails) + 1, size, tails.shape[1]), dtype=np.int8)
        longer[0] = firsts
        for tail, target in zip(tails, longer[1:], strict=True):
            np.add(tail, tail >= firsts, out=target)
        tails = longer.reshape(len(longer), -1)
    return tails


@compiled_no_refcount
def _invert(patterns: Ints, inverse: Ints) -> None:
    for row in range(len(patterns)):
        for slot in range(patterns.shape[1]):
            if patterns[row, slot] >= 0:
                inverse[row, patterns[row, slot]] = slot


@compiled_no_refcount
def _index(starts: Ints, patterns: Ints, other: int, indices: Ints) -> None:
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
