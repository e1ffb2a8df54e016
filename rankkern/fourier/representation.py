"""Young's orthogonal representation of S_n.

A permutation is an array g with g[i] the image of i, counted from 0, and gh applies h first.
Swap i exchanges i and i + 1. It acts on a tableau with 1/a on the diagonal and √(1 - 1/a²) towards
the tableau with the two letters exchanged, a being their axial distance.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rankkern.errors import OptionError
from rankkern.fourier.diagrams import Partition, as_partition, branches, count_tableaux, fixed_rows
from rankkern.support.arrays import Floats, Ints, offsets_of
from rankkern.support.compiled import compiled_no_refcount

_ROW_FIELDS = np.array([1, 1, 0, 0], dtype=np.int32)  # those of a run that are rows


@dataclass(frozen=True)
class Swaps:
    """The adjacent swaps from `base` on, as they act on the tableaux of that base.

    In last-letter order a swap pairs up whole runs of consecutive rows. Swap i is stored as the
    lines `runs[starts[i - base]:starts[i - base + 1]]`, each (first row, its partner, length,
    axial distance). A run that is its own partner changes sign. Fixed rows are not stored.
    """

    base: int
    size: int
    starts: Ints
    runs: Ints

    @classmethod
    def of(cls, partition: Partition, base: int = 0) -> "Swaps":
        levels = []
        reached: dict[Partition, list[Ints]] = {partition: [np.zeros(1, dtype=np.int32)]}
        for _ in range(sum(partition) - base - 1):
            level_runs: list[Ints] = [np.empty((0, 4), dtype=np.int32)]
            smaller: dict[Partition, list[Ints]] = {}
            for shape, pieces in reached.items():
                if len(shape) == 1:  # a single row: this swap and all lower ones do nothing
                    continue
                firsts = np.concatenate(pieces)
                copies = _last_swap(shape, base) + firsts[:, None, None] * _ROW_FIELDS
                level_runs.append(copies.reshape(-1, 4))
                for branch in branches(shape, base):
                    smaller.setdefault(branch.smaller, []).append(firsts + branch.span.start)
            levels.append(np.concatenate(level_runs))
            reached = smaller
        runs = np.concatenate([np.empty((0, 4), dtype=np.int32), *reversed(levels)])
        starts = offsets_of([len(level) for level in reversed(levels)])
        return cls(base, count_tableaux(partition, base), starts, runs)

    def apply(self, word: Sequence[int] | Ints, matrix: Floats) -> None:
        """Multiply a C-contiguous matrix from the left by each swap in turn, in place."""
        swaps = np.asarray(word, dtype=np.int64) - self.base
        apply_word(self.starts, self.runs, swaps, matrix.reshape(-1), matrix.size // self.size)


@functools.lru_cache(maxsize=1 << 12)
def _last_swap(partition: Partition, base: int) -> Ints:
    """The runs of the swap that exchanges the last two letters."""
    paths = {
        (outer.row, inner.row): (
            outer.span.start + inner.span.start,
            inner.span.stop - inner.span.start,
            outer.content - inner.content,
        )
        for outer in branches(partition, base)
        for inner in branches(outer.smaller, base)
    }
    runs = [
        (first, first if axial == -1 else paths[inner, outer][0], length, axial)
        for (outer, inner), (first, length, axial) in paths.items()
        if axial == -1 or axial > 1
    ]
    return np.array(runs, dtype=np.int32).reshape(-1, 4)


@compiled_no_refcount
def apply_word(starts: Ints, runs: Ints, word: Ints, flat: Floats, width: int) -> None:
    for swap in word:
        for run in range(starts[swap], starts[swap + 1]):
            first, partner = np.uint64(runs[run, 0] * width), np.uint64(runs[run, 1] * width)
            length = np.uint64(runs[run, 2] * width)
            if first == partner:
                for at in range(first, first + length):
                    flat[at] = -flat[at]
                continue
            stay = 1.0 / runs[run, 3]
            cross = math.sqrt(1.0 - stay * stay)
            for step in range(length):
                row, to = first + np.uint64(step), partner + np.uint64(step)
                flat[row], flat[to] = (
                    stay * flat[row] + cross * flat[to],
                    cross * flat[row] - stay * flat[to],
                )


@functools.lru_cache(maxsize=1 << 10)
def last_swaps(partition: Partition, base: int) -> Swaps:
    """`Swaps.of`, remembered. Meant for the few letters that a transform moves."""
    return Swaps.of(partition, base)


def move_to_end(partition: Partition, base: int, letter: int, matrix: Floats) -> Floats:
    """ρ(c) · matrix, where c sends `letter` to the end and moves the later ones down.

    The rows are the tableaux of `base`. Moving letter base - 1, which stands for any of the
    first `base`, leaves that space: the result then has the rows of base - 1.
    """
    if letter < base:
        moved = np.zeros((count_tableaux(partition, base - 1), *matrix.shape[1:]))
        moved[fixed_rows(partition, base, base - 1)] = matrix
        base -= 1
    else:
        moved = np.array(matrix, order="C")
    last_swaps(partition, base).apply(np.arange(letter, sum(partition) - 1), moved)
    return moved


def as_permutation(permutation: ArrayLike, n: int) -> Ints:
    images = np.asarray(permutation)
    if images.shape != (n,) or not np.array_equal(np.sort(images), np.arange(n)):
        raise OptionError(f"{permutation!r} is not a permutation of 0, ..., {n - 1}")
    return images.astype(np.int64)


def word_of(permutation: Ints) -> Ints:
    """A shortest list of adjacent swaps that, applied in turn, make up the permutation."""
    images = permutation.tolist()
    word = []
    for end in range(1, len(images)):
        for at in range(end, 0, -1):
            if images[at - 1] < images[at]:
                break
            images[at - 1], images[at] = images[at], images[at - 1]
            word.append(at - 1)
    return np.array(word, dtype=np.int64)


def young(partition: Sequence[int], permutation: ArrayLike) -> Floats:
    """The orthogonal matrix ρ_λ(g), with rows and columns in the order of `tableaux(λ)`."""
    shape = as_partition(partition)
    word = word_of(as_permutation(permutation, sum(shape)))
    swaps = Swaps.of(shape)
    matrix = np.eye(swaps.size)
    swaps.apply(word, matrix)
    return matrix
