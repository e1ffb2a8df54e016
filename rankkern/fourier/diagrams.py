"""Partitions and standard tableaux, which label the representations of S_n and their rows.

Tableaux come in last-letter order: by the row that holds n, top row first, then by the row that
holds n - 1, and so on. Restricted to S_(n-1), a representation is then block diagonal.

`base` selects the tableaux whose first row starts 1, ..., base. They span the vectors that S_base
leaves fixed.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from rankkern.errors import OptionError
from rankkern.support.arrays import Ints
from rankkern.support.checks import as_whole

Partition = tuple[int, ...]
Tableau = tuple[tuple[int, ...], ...]

_remembered = functools.lru_cache(maxsize=1 << 14)


class Branch(NamedTuple):
    """The tableaux that hold the last letter in one corner."""

    smaller: Partition  # the partition without that corner
    row: int
    content: int  # the corner's column minus its row
    span: slice


def as_partition(parts: Sequence[int]) -> Partition:
    """Check that these are positive whole numbers, largest first."""
    whole = isinstance(parts, tuple | list) and all(isinstance(p, Integral) for p in parts)
    if not whole or not parts or min(parts) < 1 or list(parts) != sorted(parts, reverse=True):
        raise OptionError(f"{parts!r} is not a partition: give positive parts, largest first")
    return tuple(int(part) for part in parts)


def partitions(n: int, depth: int | None = None) -> list[Partition]:
    """The partitions of n from (n,) downwards, with at most `depth` boxes below the first row."""
    n = as_whole(n, "n", 0)
    if n == 0:
        return [()]
    deepest = n - 1 if depth is None else min(as_whole(depth, "depth", 0), n - 1)
    return [(n - below, *tail) for below in range(deepest + 1) for tail in _tails(below, n - below)]


def _tails(boxes: int, widest: int) -> Iterator[Partition]:
    if boxes == 0:
        yield ()
    for width in range(min(boxes, widest), 0, -1):
        for tail in _tails(boxes - width, width):
            yield (width, *tail)


def dimension(partition: Sequence[int]) -> int:
    """The number of standard tableaux, which is the dimension of the representation."""
    return count_tableaux(as_partition(partition), 0)


def content_sum(partition: Partition) -> int:
    """Column minus row, summed over the boxes: the eigenvalue of the sum of all transpositions."""
    return sum(width * (width - 1) // 2 - row * width for row, width in enumerate(partition))


@_remembered
def count_tableaux(partition: Partition, base: int) -> int:
    if base > (partition[0] if partition else 0):
        return 0
    if len(partition) <= 1:
        return 1
    if base > 1:
        return sum(count_tableaux(smaller, base) for smaller, _, _ in _corners(partition))
    # The hook length formula, with the long first row cancelled against n!.
    first = partition[0]
    tail = partition[1:]
    heights = [sum(width > column for width in tail) for column in range(tail[0])]
    hooks = math.prod(first - column + height for column, height in enumerate(heights))
    falling = math.perm(sum(partition), sum(tail) + tail[0])
    return falling * count_tableaux(tail, 0) // (hooks * math.factorial(sum(tail)))


def _corners(partition: Partition) -> Iterator[tuple[Partition, int, int]]:
    for row, width in enumerate(partition):
        if row + 1 == len(partition) or partition[row + 1] < width:
            shorter = (width - 1,) if width > 1 else ()
            yield partition[:row] + shorter + partition[row + 1 :], row, width - 1 - row


@_remembered
def branches(partition: Partition, base: int) -> tuple[Branch, ...]:
    """The corners that can hold the last letter, with the span of tableaux that each one has."""
    corners = []
    start = 0
    for smaller, row, content in _corners(partition):
        if count := count_tableaux(smaller, base):
            corners.append(Branch(smaller, row, content, slice(start, start + count)))
            start += count
    return tuple(corners)


@functools.lru_cache(maxsize=1 << 10)
def fixed_rows(partition: Partition, base: int, within: int = 0) -> Ints:
    """Where the tableaux of `base` stand among those of a smaller base."""
    if len(partition) <= 1:
        return np.zeros(1, dtype=np.int64)
    return np.concatenate(
        [
            branch.span.start + fixed_rows(branch.smaller, base, within)
            for branch in branches(partition, within)
            if count_tableaux(branch.smaller, base)
        ]
    )


def tableaux(partition: Sequence[int]) -> list[Tableau]:
    """The standard tableaux on 1, ..., n, in the order of the representation's rows."""
    shape = as_partition(partition)
    n = sum(shape)
    if len(shape) == 1:
        return [(tuple(range(1, n + 1)),)]
    return [
        (*rows[:row], (*(rows[row] if row < len(rows) else ()), n), *rows[row + 1 :])
        for smaller, row, _ in _corners(shape)
        for rows in tableaux(smaller)
    ]
