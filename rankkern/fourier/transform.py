"""Fast Fourier transforms on S_n, and from riffled blocks to look-up tables.

Both follow Clausen: split the group by where the last letter goes, move that letter back with a
few sparse swaps, and continue in S_(n-1). All cosets of a level are handled as one batch, which is
the last axis of every array.

The private routines number letters from the end: slot or position j, counted from the best, is
letter n - 1 - j. That puts a ranking's named items on the last letters, where they are cheap.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rankkern.errors import OptionError, ReachError
from rankkern.fourier.diagrams import Partition, as_partition, branches, count_tableaux, partitions
from rankkern.fourier.patterns import Patterns
from rankkern.fourier.representation import last_swaps, move_to_end
from rankkern.support.arrays import Floats, Ints
from rankkern.support.checks import as_whole

Blocks = dict[Partition, Floats]

LARGEST_GROUP = 11


def permutations(n: int) -> Ints:
    """All of S_n in lexicographic order, one permutation of 0, ..., n - 1 per row, as int8."""
    n = _listable(n)
    return Patterns(n, n, n).listing()


def _listable(n: int) -> int:
    if as_whole(n, "n", 1) > LARGEST_GROUP:
        raise ReachError(f"all of S_{n} is too large to list; that works up to n = {LARGEST_GROUP}")
    return int(n)


def _as_real(values: ArrayLike, subject: str) -> Floats:
    """A float64 copy. NumPy's own conversion would drop an imaginary part."""
    with suppress(TypeError, ValueError):
        if not np.iscomplexobj(values):
            return np.array(values, dtype=np.float64)
    raise OptionError(f"{subject} must be an array of real numbers")


def fft(function: ArrayLike | Callable[[Ints], float], n: int | None = None) -> Blocks:
    """The matrices f̂(λ) = Σ f(g) ρ_λ(g).

    Give f as its n! values in the order of `permutations(n)`, or as a callable together with n.
    """
    if callable(function):
        if n is None:
            raise OptionError("a function on S_n needs n")
        function = [function(g.astype(np.int64)) for g in permutations(n)]
    values = _as_real(function, "a function on S_n")
    if n is None:
        n = next((m for m in range(1, 21) if math.factorial(m) >= values.size), 1)
    if values.shape != (math.factorial(_listable(n)),):
        raise OptionError(f"expected {n}! values in one dimension, found shape {values.shape}")
    blocks = forward(values[_mirrored(n), None], n)
    return {partition: block[:, :, 0] for partition, block in blocks.items()}


def ifft(matrices: Mapping[Partition, ArrayLike]) -> Floats:
    """The n! values of the function with these Fourier matrices. Absent ones count as zero."""
    blocks, n = as_blocks(matrices)
    order = _mirrored(_listable(n))
    return np.asarray(to_tables([blocks], Patterns(n, n, n))[0, order] / math.factorial(n))


def as_blocks(matrices: Mapping[Partition, ArrayLike]) -> tuple[Blocks, int]:
    """Check that these are Fourier matrices of one S_n, and find that n."""
    if not isinstance(matrices, Mapping):
        raise OptionError("Fourier matrices come as a mapping from partitions to matrices")
    blocks = {
        as_partition(key): _as_real(matrices[key], f"the matrix of {key}") for key in matrices
    }
    sizes = {sum(partition) for partition in blocks}
    if len(sizes) != 1:
        raise OptionError(f"expected partitions of one n, found partitions of {sorted(sizes)}")
    for partition, block in blocks.items():
        expected = (count_tableaux(partition, 0),) * 2
        if block.shape != expected:
            raise OptionError(f"the matrix of {partition} has shape {block.shape}, not {expected}")
    return blocks, sizes.pop()


def _mirrored(n: int) -> Ints:
    """The index of each permutation once the letters are numbered from the other end."""
    return Patterns(n, n, n).index(n - 1 - permutations(n)[:, ::-1])


def forward(values: Floats, n: int) -> Blocks:
    """Transform each column: a function on the maps from slots to positions, in pattern order."""
    digits = values.reshape(*range(n, 0, -1), -1)
    level: Blocks = {(): digits.transpose(*range(n - 1, -1, -1), n).reshape(1, 1, -1)}
    for m in range(1, n + 1):
        below = level
        level = {}
        batch = math.perm(n, n - m) * values.shape[1]
        for partition in partitions(m):
            size = count_tableaux(partition, 0)
            total = np.zeros((size, size, batch))
            for digit in range(m):
                term = np.zeros_like(total) if digit else total
                for smaller, _, _, span in branches(partition, 0):
                    term[span, span] = below[smaller][:, :, digit * batch : (digit + 1) * batch]
                if digit:
                    last_swaps(partition, 0).apply(np.arange(m - 2, m - 2 - digit, -1), term)
                    total += term
            level[partition] = total
    return level


@dataclass
class _Prefixes:
    """The beginnings of patterns that leave the same problem, and that problem for each."""

    masks: Ints
    ranks: Ints
    blocks: Blocks


def to_tables(batch: Sequence[Blocks], patterns: Patterns) -> Floats:
    """Σ d_λ ⟨B_λ, ρ_λ(g)⟩ for every overlap pattern g, with one row for each set of blocks B.

    A block's columns are the tableaux of base n - k and its rows those of base n - other. Each
    level settles the next of the k slots: it matches one of the other ranking's slots, or none.
    """
    n = patterns.n
    base = patterns.n - patterns.k
    stacked = {
        partition: np.stack([blocks[partition] for blocks in batch], axis=-1)
        * float(count_tableaux(partition, 0))
        for partition in batch[0]
    }
    start = np.zeros(1, dtype=np.int32)
    level = {n - patterns.other: _Prefixes(start, start, stacked)}
    del stacked
    for slot in range(patterns.k):
        rests = {rest - 1 for rest in level if rest} | {rest for rest in level if rest < n - slot}
        level = {rest: _settle(level, n - slot, rest, base, slot, len(batch)) for rest in rests}
    tables = np.zeros((len(batch), patterns.size))
    for prefixes in level.values():
        for values in prefixes.blocks.values():  # only the trivial representation is left
            indices = patterns.starts[prefixes.masks] + prefixes.ranks
            tables[:, indices] = values.reshape(len(indices), len(batch)).T
    return tables


def _settle(
    level: dict[int, _Prefixes], m: int, rest: int, base: int, slot: int, batch: int
) -> _Prefixes:
    """Extend by one slot every prefix that then leaves `rest` letters unnamed on the other side."""
    moves: list[tuple[int, int]] = []  # the prefixes' key, and the letter that the slot meets
    masks: list[Ints] = []
    ranks: list[Ints] = []
    if rest in level:
        for digit in range(m - rest):
            moves.append((rest, m - 1 - digit))
            masks.append(level[rest].masks | 1 << slot)
            ranks.append(level[rest].ranks * (m - rest) + digit)
    if rest + 1 in level:
        moves.append((rest + 1, rest))
        masks.append(level[rest + 1].masks)
        ranks.append(level[rest + 1].ranks)

    width = sum(map(len, masks)) * batch
    blocks = {
        smaller: np.zeros((count_tableaux(smaller, rest), count_tableaux(smaller, base), width))
        for smaller in partitions(m - 1, m - 1 - max(rest, base))
    }
    done = 0
    for key, letter in moves:
        part = slice(done, done + len(level[key].masks) * batch)
        done = part.stop
        for partition, block in level[key].blocks.items():
            moved = move_to_end(partition, key, letter, block)
            columns = {branch.smaller: branch.span for branch in branches(partition, base)}
            for smaller, _, _, rows in branches(partition, rest):
                if smaller in columns:
                    blocks[smaller][:, :, part] += moved[rows, columns[smaller]]
    return _Prefixes(np.concatenate(masks), np.concatenate(ranks), blocks)
