"""exp(t Δ̂(λ)) applied to a few columns, for the Laplacian Δ of any symmetric set of steps.

The exponential is never formed for a large representation. A Chebyshev series on the sparse Δ̂(λ)
runs until its terms fall below the rounding of a float, which takes about √(t ‖Δ‖) products.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankkern.fourier.diagrams import Partition, count_tableaux
from rankkern.fourier.representation import Swaps, word_of
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, aligned_zeros, chunks, offsets_of
from rankkern.support.compiled import compiled_no_refcount, inlined
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR

_NEGLIGIBLE = 2.0**-60
_WIDE, _NARROW = 16, 4  # columns that go through the series together
_LARGEST_DENSE = 2500  # beyond this dimension a dense eigendecomposition is not tried
_LARGEST_GRAPH = 1000  # nor beyond this n the one that finds the spectral gap


@dataclass(frozen=True)
class Laplacian:
    """Δ = Σ weight · (step - 1) on S_n. Each step is the sequence of adjacent swaps in a word."""

    words: Sequence[Ints]
    weights: Floats
    degrees: Floats  # for each letter, the total weight of the steps that move it
    gap: float  # no eigenvalue outside the trivial representation is above -gap

    @classmethod
    def adjacent(cls, weights: Floats) -> "Laplacian":
        n = len(weights) + 1
        degrees = np.append(weights, 0) + np.append(0, weights)
        edges = np.column_stack([np.arange(n - 1), np.arange(1, n)])
        # Raising a weight never narrows the gap, so the lightest uniform path bounds it.
        uniform = 4 * math.sin(math.pi / (2 * n)) ** 2 * float(weights.min()) if n > 1 else 0.0
        gap = uniform if len(set(weights.tolist())) < 2 else max(uniform, _gap(edges, weights, n))
        return cls(list(np.arange(n - 1)[:, None]), weights, degrees, gap * (1 - 1e-12))

    @classmethod
    def of_steps(cls, steps: Ints, weights: Floats) -> "Laplacian":
        n = steps.shape[1]
        moving = (steps != np.arange(n)).any(axis=1)  # the identity would add only rounding
        steps, weights = steps[moving], weights[moving]
        moved = steps != np.arange(n)
        # Further steps only widen the gap that the transpositions have by themselves.
        swaps = moved.sum(axis=1) == 2
        gap = _gap(np.nonzero(moved[swaps])[1].reshape(-1, 2), weights[swaps], n)
        return cls([word_of(step) for step in steps], weights, weights @ moved, gap)

    @cached_property
    def _swap_count(self) -> int:
        return sum(len(word) for word in self.words)

    @cached_property
    def _is_adjacent(self) -> bool:
        return all(len(word) == 1 for word in self.words)

    def stiffness(self, time: float) -> float:
        """How far the fastest step's rounding is magnified while the slowest one still matters."""
        rates = self.weights[self.weights > 0]
        if not len(rates) or self._has_mixed(time):
            return 0.0
        return float(rates.max()) * min(time, 1 / float(rates.min()))

    def _has_mixed(self, time: float) -> bool:
        """Nothing that a float can hold is left outside the trivial representation."""
        return time * self.gap > -math.log(_NEGLIGIBLE)

    def _radius(self, partition: Partition) -> float:
        """A bound on the spectrum: λ occurs in the walk of as many letters as lie below row one."""
        busiest = np.sort(self.degrees)[partition[0] :].sum()
        return 2 * float(min(busiest, self.weights.sum()))

    def _costs(self, partition: Partition, time: float, columns: int) -> tuple[float, float]:
        """Seconds by the series, and by a dense eigendecomposition."""
        n = sum(partition)
        size = count_tableaux(partition, 0)
        if len(partition) == 1 or self._has_mixed(time):
            return 0.0, math.inf
        touched = min(1.0, 2 * (n - partition[0]) / n)
        if self._is_adjacent:
            product = size * max(columns, _NARROW) * (1 + touched * n) * 3 * VECTOR
        else:
            passes = self._swap_count * touched + 3 * len(self.words)
            product = size * (columns + 2) * passes * 6 * VECTOR + CALL * len(self.words)
        terms = 8 + math.sqrt(42 * time * self._radius(partition))
        dense = 4 * VECTOR * size**3 + STEP * size**2 * self._swap_count + 10 * CALL
        return terms * (product + 10 * FETCH), dense if size <= _LARGEST_DENSE else math.inf

    def seconds(self, partition: Partition, time: float, columns: int) -> float:
        """A rough estimate of what `exponential` takes on so many columns."""
        by_series, dense = self._costs(partition, time, columns)
        return dense if self.is_dense(partition, time) else by_series

    def is_dense(self, partition: Partition, time: float) -> bool:
        """The method ignores which columns come, so a block's bits are the same in every job."""
        by_series, dense = self._costs(partition, time, min(count_tableaux(partition, 0), 64))
        return dense < by_series

    def exponential(self, partition: Partition, time: float) -> Callable[[Floats], Floats]:
        """The map from columns to exp(time · Δ̂(λ)) · columns."""
        radius = self._radius(partition)
        if time * radius == 0:
            return lambda columns: columns
        if self._has_mixed(time):
            return np.zeros_like
        swaps = Swaps.of(partition)
        if self.is_dense(partition, time):
            return self._by_eigenvectors(swaps, time, radius)
        # Map the spectrum [-radius, -gap] onto [-1, 1].
        gap = min(self.gap, radius / 2)
        half_width = (radius - gap) / 2
        series = chebyshev_series(time * half_width, math.exp(-time * gap))
        scale = 1 / half_width
        shift = 1 + gap / half_width
        if not self._is_adjacent:
            return lambda columns: self._by_words(swaps, scale, shift, series, columns)
        weights = np.bincount(np.concatenate(self.words), self.weights, len(swaps.starts) - 1)
        rates = np.asarray(2 * scale * weights)
        matrix = _assemble(swaps, rates, 2 * shift)
        return lambda columns: _by_panels(matrix, series, columns)

    def _product(self, swaps: Swaps, columns: Floats) -> Floats:
        total: Floats = columns * -self.weights.sum()
        for word, weight in zip(self.words, self.weights, strict=True):
            moved = columns * weight
            swaps.apply(word, moved)
            total += moved
        return total

    def _by_eigenvectors(
        self, swaps: Swaps, time: float, radius: float
    ) -> Callable[[Floats], Floats]:
        values, vectors = np.linalg.eigh(self._product(swaps, np.eye(swaps.size)))
        # Steps that do not connect the group have true zeros, whose rounding a long time inflates.
        values[values > -1e-14 * radius] = 0.0
        with np.errstate(over="ignore"):
            decayed = vectors * np.exp(time * values)
        return lambda columns: decayed @ (vectors.T @ columns)

    def _by_words(
        self, swaps: Swaps, scale: float, shift: float, series: Floats, columns: Floats
    ) -> Floats:
        result = np.empty_like(columns)
        for part in chunks(slice(0, columns.shape[1]), max(_NARROW, 2**17 // swaps.size)):
            previous = np.zeros(1)
            current = np.ascontiguousarray(columns[:, part])
            total = series[0] * current
            for degree, coefficient in enumerate(series[1:]):
                mapped = scale * self._product(swaps, current) + shift * current
                previous, current = current, 2 * mapped - previous if degree else mapped
                total += coefficient * current
            result[:, part] = total
        return result


def _gap(edges: Ints, weights: Floats, n: int) -> float:
    """A lower bound on the gap of these transpositions on S_n.

    It equals the gap of the weighted graph itself (Aldous' conjecture, proved by Caputo, Liggett
    and Richthammer in 2010).
    """
    if not 2 <= n <= _LARGEST_GRAPH:
        return 0.0
    graph = np.zeros((n, n))
    np.add.at(graph, tuple(edges.T), weights)
    graph += graph.T
    values = np.linalg.eigvalsh(np.diag(graph.sum(axis=1)) - graph)
    return max(0.0, float(values[1] - 1e-12 * values[-1]))


def chebyshev_series(x: float, factor: float) -> Floats:
    """The Chebyshev coefficients of factor · exp(x (y - 1)) on [-1, 1].

    They are the Bessel values 2 I_j(x) exp(-x), the first halved. The continued fraction for their
    ratios is stable downwards, and they sum to 1. `scipy.special.ive` fails for large x, and takes
    longer to import than a small job takes to run.
    """
    ratios = np.ones(int(30 + 14 * math.sqrt(x)))
    ratio = 0.0
    for degree in range(len(ratios) - 1, 0, -1):
        ratios[degree] = ratio = x / (2 * degree + x * ratio)
    series: Floats = np.cumprod(ratios, dtype=np.float64)
    series[1:] *= 2
    series *= factor / series.sum()
    return series[: max(2, int(np.count_nonzero(series > _NEGLIGIBLE)))]


_Sparse = tuple[Floats, Ints, Ints, Floats]  # the diagonal, and the rest in compressed rows


def _assemble(swaps: Swaps, weights: Floats, shift: float) -> _Sparse:
    """shift + Σ weights[i] · (swap i - 1)."""
    first, partner, length, _ = swaps.runs[swaps.runs[:, 0] != swaps.runs[:, 1]].T
    # A run adds an entry to each of its rows, so the counts change only at its two ends.
    changes = np.zeros(swaps.size + 2, dtype=np.int64)
    for start in (first, partner):
        changes += np.bincount(start + 1, minlength=len(changes))
        changes -= np.bincount(start + length + 1, minlength=len(changes))
    pointers = offsets_of(np.cumsum(changes[:-1])).astype(np.uint64)
    matrix = (
        np.full(swaps.size, shift),
        pointers,
        np.empty(pointers[-1], np.uint32),
        np.empty(pointers[-1]),
    )
    _add_swaps(swaps.starts, swaps.runs, weights, *matrix)
    return matrix


@compiled_no_refcount
def _add_swaps(
    starts: Ints,
    runs: Ints,
    weights: Floats,
    diagonal: Floats,
    pointers: Ints,
    partners: Ints,
    values: Floats,
) -> None:
    """`pointers[row + 1]` moves from the start of the row's entries to their end."""
    for swap in range(len(weights)):
        for run in range(starts[swap], starts[swap + 1]):
            stay = 1.0 / runs[run, 3]
            cross = weights[swap] * math.sqrt(1.0 - stay * stay)
            for step in range(runs[run, 2]):
                row, partner = runs[run, 0] + step, runs[run, 1] + step
                diagonal[row] += weights[swap] * (stay - 1.0)
                if row != partner:
                    diagonal[partner] -= weights[swap] * (stay + 1.0)
                    for source, target in ((row, partner), (partner, row)):
                        partners[pointers[source + 1]] = target
                        values[pointers[source + 1]] = cross
                        pointers[source + 1] += np.uint64(1)


def _by_panels(matrix: _Sparse, series: Floats, columns: Floats) -> Floats:
    size, count = columns.shape
    result = np.empty_like(columns)
    done = 0
    while done < count:
        width = _WIDE if count - done > 2 * _NARROW else _NARROW
        used = min(width, count - done)
        start, near, far = aligned_zeros((3, size, width))
        start[:, :used] = columns[:, done : done + used]
        _clenshaw(*matrix, series, start, near, far)
        result[:, done : done + used] = (near if len(series) % 2 == 0 else far)[:, :used]
        done += used
    return result


@compiled_no_refcount
def _clenshaw(
    diagonal: Floats,
    pointers: Ints,
    partners: Ints,
    values: Floats,
    series: Floats,
    start: Floats,
    near: Floats,
    far: Floats,
) -> None:
    """Sum the series for half the given matrix, writing into `far` and `near` by turns."""
    matrix = diagonal, pointers, partners, values
    for degree in range(len(series) - 1, -1, -1):
        factor = 1.0 if degree else 0.5
        if start.shape[1] == _WIDE:
            _recur(matrix, factor, series[degree], start, near, far, _WIDE)
        else:
            _recur(matrix, factor, series[degree], start, near, far, _NARROW)
        near, far = far, near


@inlined
def _recur(
    matrix: _Sparse,
    factor: float,
    coefficient: float,
    start: Floats,
    near: Floats,
    far: Floats,
    width: int,
) -> None:
    """far ← factor · matrix · near + coefficient · start - far."""
    diagonal, pointers, partners, values = matrix
    for row in range(len(diagonal)):
        here = simd.load(near, row * width, width)
        total = simd.splat(diagonal[row], here) * here
        for entry in range(pointers[row], pointers[row + 1]):
            other = simd.load(near, np.int64(partners[entry]) * width, width)
            total = simd.multiply_add(simd.splat(values[entry], here), other, total)
        fresh = simd.splat(coefficient, here) * simd.load(start, row * width, width)
        fresh = fresh - simd.load(far, row * width, width)
        simd.store(far, row * width, simd.multiply_add(simd.splat(factor, here), total, fresh))


def poisson_chances(mean: float, spare: int) -> Floats:
    """The chances of 0, 1, ... steps, until `spare` past the last that a float could tell from 0.

    Ratios outwards from the mode keep every digit, which log-factorials would not.
    """
    mode = int(mean)
    last = int(mean + 9.5 * math.sqrt(mean)) + 20 + spare
    fewer = np.cumprod(np.arange(mode, 0, -1) / mean)[::-1]
    chances = np.concatenate([fewer, [1.0], np.cumprod(mean / np.arange(mode + 1, last))])
    return np.asarray(chances / chances.sum())
