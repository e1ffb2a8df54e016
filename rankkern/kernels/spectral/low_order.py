"""A kernel's projection on the partitions with at most D boxes below the first row.

The group acts on the N ordered tuples of D positions through exactly the representations with at
most D boxes below the first row. So there is an N x N matrix A with

    K(σ', σ) = Σ A[σ'(I), σ(I)], over the sets I of D items, each in any one order.

With M a shape's marginals, the table M A M'ᵀ has a row for the groups of D items in one ranking
and a column for their groups in the other. Where two shapes meet too seldom to repay their table,
the second one's marginals are applied entry by entry.
"""

import itertools
import math
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankkern.errors import OptionError, ReachError
from rankkern.fourier.diagrams import Partition, count_tableaux, partitions
from rankkern.fourier.representation import Swaps
from rankkern.fourier.riffles import top_columns
from rankkern.kernels.base import Evaluator, Job, Route, unreachable
from rankkern.kernels.spectral.kernel import SpectralKernel
from rankkern.kernels.spectral.spectrum import Factorise, Spectrum
from rankkern.positions.means import marginals_price, tuple_marginals
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints, groups_of
from rankkern.support.cache import Key
from rankkern.support.checks import positive_whole
from rankkern.support.compiled import compiled_no_refcount
from rankkern.support.memo import Memo
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR
from rankkern.support.resources import Resources

_MOST_TUPLES = 100_000
_LOOK_UPS_PER_TILE = 2**28  # large tiles give each two shapes long runs of columns
_ROWS = 16  # their sums and one row of a table stay in the first-level cache
_Block = tuple[Ints, Ints, Ints, Ints, int, Ints, Floats]


class LowOrder(SpectralKernel):
    """The part of a Fourier-space kernel that the positions of `max_order` items at a time show.

    It is an orthogonal projection, so it is again a kernel. It takes rankings of any length.
    """

    kernel: SpectralKernel
    max_order: int

    def __init__(self, kernel: SpectralKernel, max_order: int) -> None:
        if not isinstance(kernel, SpectralKernel):
            raise OptionError(f"{option('max_order')} is for the diffusion kernels and mallows")
        self.kernel = kernel
        self.max_order = positive_whole(max_order, option("max_order"))
        if isinstance(kernel, LowOrder):  # the cache knows a projection by one order
            self.kernel, self.max_order = kernel.kernel, min(self.max_order, kernel.max_order)
        self.name = kernel.name
        self.most_interacting = self.max_order

    def options(self, n: int) -> dict[str, Any]:
        return self.kernel.options(n) | {"max_order": self.max_order}

    def spectrum(self, n: int) -> Spectrum:
        return _Projected(self.kernel.spectrum(n), self.options(n))

    def routes(self, job: Job, memory: int) -> list[Route]:
        order = self.max_order
        longest = max(shape.k for shape in job.pool.shapes)
        if longest <= order:  # such rankings have no other part
            return self.kernel.routes(job, memory)
        # A table's set-up grows with the rankings' length here, so it counts against the table.
        routes = [replace(route, cached=False) for route in super().routes(job, memory)]
        size = math.perm(job.n, min(order, 16))
        if size > _MOST_TUPLES:
            return [*routes, unreachable(32.0 * min(size, 1e100) ** 2)]
        spectrum = self.kernel.spectrum(job.n)
        spectrum.divisor(job.scale)
        return [*routes, tuple_route(job, spectrum, order, memory)]

    def advice(self, job: Job, memory: int) -> str:
        second, third = (option("max_order", order) for order in (2, 3))
        return f"Within 2 GB, {second} takes about 70 items and {third} about 18."


class _Projected(Spectrum):
    def __init__(self, whole: Spectrum, options: dict[str, Any]) -> None:
        super().__init__(whole.n, whole.name, options)
        self._whole = whole
        self._shortest = whole.n - options["max_order"]
        self.negligible = whole.negligible
        self.definite = whole.definite

    def factorise(self, partition: Partition) -> Factorise:
        if partition[0] < self._shortest:
            return lambda columns: (columns[:0], np.zeros_like(columns[:0]))
        return self._whole.factorise(partition)

    def seconds(self, partition: Partition, columns: int) -> float:
        return self._whole.seconds(partition, columns) if partition[0] >= self._shortest else 0.0

    def dense_bytes(self, partition: Partition) -> float:
        return self._whole.dense_bytes(partition) if partition[0] >= self._shortest else 0.0

    def divisor(self, scale: str) -> float:
        return self._whole.divisor(scale)


def coupling_price(spectrum: Spectrum, order: int) -> tuple[float, float]:
    """Seconds, and the peak bytes besides the matrix itself."""
    size = float(math.perm(spectrum.n, order))
    seconds = 0.8 * VECTOR * size**3
    peak = 0.0
    for partition in partitions(spectrum.n, order):
        rows = count_tableaux(partition, 0)
        columns = count_tableaux(partition, spectrum.n - order)
        seconds += spectrum.seconds(partition, rows) + 100 * CALL
        peak = max(peak, 8 * size * (3 * rows * columns + size) + 48 * rows**2)
    return seconds, peak


def coupling(spectrum: Spectrum, order: int, resources: Resources) -> Floats:
    """A, with the tuples in lexicographic order and position 0 the best."""
    n = spectrum.n
    size = math.perm(spectrum.n, order)
    label = f"n={n} {spectrum.label}: tuples of {order} positions"
    key = Key("table", spectrum.identity | {"tuples": order}, label)
    if (stored := resources.cache.load(key, size * size)) is not None:
        return stored.reshape(size, size)
    matrix = np.zeros((size, size))
    work = partitions(n, order)
    for done, partition in enumerate(work, start=1):
        dimension = count_tableaux(partition, 0)
        left, right = spectrum.factorise(partition)(np.eye(dimension))
        basis = _basis(partition, order)
        # Schur's lemma: the sum over all tuples is N · copies / d times the trace.
        share = math.factorial(order) * dimension**3 / (size * basis[0].size)
        applied = basis.reshape(-1, dimension) @ (share * left.T @ right)
        matrix += applied.reshape(size, -1) @ basis.reshape(size, -1).T
        resources.progress("Fourier blocks", done, len(work))
    resources.cache.save(key, [matrix])
    return matrix


def _basis(partition: Partition, order: int) -> Floats:
    """For each tuple, the columns of ρ(g) that S_(n-D) fixes, g taking the top D places there."""
    n = sum(partition)
    swaps = Swaps.of(partition)
    columns = top_columns(partition, order)[:, None]
    letters = np.arange(n - 1, n - 1 - order, -1)[None]
    for top in range(n - order, n):  # sink each letter in turn through all the places below it
        sunk, places = [columns], [letters]
        for swap in range(top - 1, -1, -1):
            sunk.append(sunk[-1].copy())
            swaps.apply([swap], sunk[-1])
            places.append(places[-1] + (places[-1] == swap) - (places[-1] == swap + 1))
        columns = np.concatenate(sunk, axis=1)
        letters = np.concatenate(places)
        del sunk
    return np.ascontiguousarray(columns.transpose(1, 2, 0)[np.lexsort(-letters.T[::-1])])


def tuple_route(job: Job, spectrum: Spectrum, order: int, memory: int) -> Route:
    n = job.n
    shapes = job.pool.shapes
    size = float(math.perm(n, order))
    sets = math.comb(n, order)
    seconds, building = coupling_price(spectrum, order)
    rows, columns = (Counter(job.pool.shape_ids[s].tolist()) for s in (job.rows, job.columns))
    working = kept = 0.0
    numbers = {}
    for number, shape in enumerate(shapes):
        try:
            marginal_seconds, peak, numbers[number] = marginals_price(shape, n, order)
        except ReachError as error:
            raise ReachError(f"{job.place_of(shape)}: {error}") from None
        working = max(working, peak)
        seconds += marginal_seconds + numbers[number] * size * (
            STEP if shape.complete else 0.3 * VECTOR
        )
    height = sum(math.comb(len(shapes[s].sizes) + order, order) for s in rows)
    for number, count in columns.items():
        tabled = height * numbers[number] * (STEP if shapes[number].complete else 0.6 * VECTOR)
        direct = job.rows.stop * count * sets * 2 * FETCH if shapes[number].complete else math.inf
        seconds += min(tabled, direct) + len(rows) * 3 * CALL
        kept += 8.0 * (height * (len(shapes[number].sizes) + 1) ** order + numbers[number])
    held = 8 * size**2 + 16.0 * n * len(job.pool)
    scratch = max(building, working + 24 * size * sets)
    spare = min(kept + 16 * len(rows) * size * sets, max(0.0, memory - held - scratch) / 2)
    return Route(
        "tuples",
        lambda resources: _Tuples(
            job, spectrum, coupling(spectrum, order, resources), order, spare
        ),
        memory=held + spare,
        setup_seconds=seconds,
        entry_seconds=sets * 8 * VECTOR,
        scratch=scratch,
        tile=int(np.clip(math.sqrt(_LOOK_UPS_PER_TILE / sets), 16, 1024)),
        precompute=lambda resources: coupling(spectrum, order, resources),
    )


class _Tuples(Evaluator):
    def __init__(
        self, job: Job, spectrum: Spectrum, matrix: Floats, order: int, room: float
    ) -> None:
        pool, n = job.pool, job.n
        self._pool = pool
        self._n = n
        self._order = order
        self._coupling = matrix
        self._memo = Memo(room)
        self.divisor = spectrum.divisor(job.scale)
        self.negligible = spectrum.negligible
        self._sets = np.array(list(itertools.combinations(range(n), order)), dtype=np.uint32)
        self._groups = pool.slots(n).astype(np.uint32)
        self._by_place = []  # each shape's groups, once its items are sorted by group
        for shape, rows, _ in pool.by_shape():
            sizes = np.append(shape.size_array, n - shape.k)
            self._by_place.append(np.repeat(np.arange(len(sizes)), sizes))
            self._groups[rows] = self._by_place[-1][self._groups[rows]]
        self._items = np.argsort(self._groups, axis=1, kind="stable").astype(np.uint32)
        self.diagonal = pool.per_shape(self.length_of)

    def _marginal(self, shape: int) -> Any:
        return self._memo.get(
            shape, lambda: tuple_marginals(self._pool.shapes[shape], self._n, self._order)
        )

    def _radix(self, shape: int) -> int:
        return len(self._pool.shapes[shape].sizes) + 1

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        theirs = [
            (shape, at, np.ascontiguousarray(self._groups[columns][at].T))
            for shape, at in groups_of(self._pool.shape_ids[columns])
        ]
        for shape, at in groups_of(self._pool.shape_ids[rows]):
            self._fill_shape(shape, self._items[rows][at], theirs, at, out)

    def _fill_shape(
        self, shape: int, items: Ints, theirs: list[Any], at: Ints, out: Floats
    ) -> None:
        powers = self._radix(shape) ** np.arange(self._order - 1, -1, -1)
        used, lines = np.unique(self._by_place[shape][self._sets] @ powers, return_inverse=True)
        spread = self._memo.get((shape,), lambda: self._marginal(shape)[used] @ self._coupling)
        codes = np.empty(max(len(columns) for _, columns, _ in theirs), dtype=np.uint32)
        for other, columns, groups in theirs:
            marginal = self._marginal(other)
            sums = np.zeros((len(items), len(columns)))
            common = self._sets, lines, items, groups, self._radix(other), codes, sums
            if (
                self._pool.shapes[other].complete
                and sums.size < min(marginal.shape[0], len(used)) / 4
            ):
                _add_by_marginals(spread, marginal.indptr, marginal.indices, marginal.data, common)
            else:
                table = self._memo.get((shape, other), partial(_table, spread, marginal))
                _add_by_table(table, common)
            out[at[:, None], columns] = sums


def _table(spread: Floats, marginal: Any) -> Floats:
    return np.ascontiguousarray((marginal @ spread.T).T)


@compiled_no_refcount
def _encode(places: Ints, items: Ints, groups: Ints, radix: int, codes: Ints) -> None:
    """The groups that each column gives to one set of the row's items, as one number."""
    for column in range(groups.shape[1]):
        codes[column] = 0
    for place in places:
        of_item = groups[items[place]]
        for column in range(groups.shape[1]):
            codes[column] = codes[column] * np.uint32(radix) + of_item[column]


@compiled_no_refcount
def _add_by_table(table: Floats, block: _Block) -> None:
    sets, lines, items, groups, radix, codes, sums = block
    for start in range(0, len(items), _ROWS):
        for index in range(len(sets)):
            line = table[lines[index]]
            for row in range(start, min(start + _ROWS, len(items))):
                _encode(sets[index], items[row], groups, radix, codes)
                target = sums[row]
                for column in range(len(target)):
                    target[column] += line[codes[column]]


@compiled_no_refcount
def _add_by_marginals(
    spread: Floats, starts: Ints, positions: Ints, chances: Floats, block: _Block
) -> None:
    sets, lines, items, groups, radix, codes, sums = block
    for index in range(len(sets)):
        line = spread[lines[index]]
        for row in range(len(items)):
            _encode(sets[index], items[row], groups, radix, codes)
            for column in range(sums.shape[1]):
                total = 0.0
                for at in range(starts[codes[column]], starts[codes[column] + 1]):
                    total += chances[at] * line[positions[at]]
                sums[row, column] += total
