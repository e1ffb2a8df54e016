"""K·v without K: by features, on the group, or by streaming. `subsets.py` has a fourth way."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.fourier.convolution import Convolution, convolution_price
from rankkern.fourier.patterns import Patterns
from rankkern.kernels.base import Job, Kernel
from rankkern.kernels.scaling import Norms, warn_empty
from rankkern.kernels.spectral.kernel import LARGEST_N, SpectralKernel
from rankkern.kernels.spectral.tables import TableMaker, table_price
from rankkern.matrices.blocks import STRIP_ENTRIES, counted_from
from rankkern.matrices.contrast import warn_of_low_contrast
from rankkern.matrices.entries import Entries
from rankkern.matrices.evaluated import scaled_features
from rankkern.matrices.planning import (
    choose_route,
    entries_of,
    one_of_each_shape,
    own_values,
)
from rankkern.operators.base import OperatorPlan
from rankkern.operators.gram import BLOCK_VALUES, GramOperator
from rankkern.positions.spreading import Spreading, spreading_seconds
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, chunks, extent
from rankkern.support.parallel import in_order, serial_blas
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR
from rankkern.support.resources import Resources

_WORTH_A_WARNING = 1.0  # seconds, for a set-up that the products do not need
_SAMPLED = 5000  # rankings that show whether the kernel tells any apart
_GROUP_BATCH_VALUES = 2**17
_SIDE = 1024  # a streamed task is a square of some multiple of this
_MOST_TASKS_ACROSS = 128


class MatrixFreeGram(GramOperator):
    """The matrix of a job, never held. If the job is not square, it offers only `times`."""

    block_entries = BLOCK_VALUES  # each block sets the kernel up anew

    def __init__(self, kernel: Kernel, job: Job, resources: Resources) -> None:
        self._kernel = kernel
        self._job = job
        self._resources = resources
        self.workers = resources.workers

    @abstractmethod
    def _product(self, vectors: Floats) -> Floats:
        """K @ vectors, for a C-contiguous array with a column for each vector."""

    def times(self, columns: Floats) -> Floats:
        shape = extent(self._job.rows), *columns.shape[1:]
        if not columns.size:
            return np.empty(shape)
        with serial_blas():
            vectors = np.ascontiguousarray(columns.reshape(len(columns), -1), np.float64)
            return self._product(vectors).reshape(shape)

    def entries(self, rows: Ints, columns: Ints) -> Floats:
        return entries_of(self._kernel, self._job.take(rows, columns), self._resources)

    @cached_property
    def diagonal(self) -> Floats:  # type: ignore[override]
        return reviewed_diagonal(self._kernel, self._job, self._resources)


def reviewed_diagonal(kernel: Kernel, job: Job, resources: Resources) -> Floats:
    """Each row of the pool against itself, with the warnings that the matrix would give."""
    with serial_blas():
        diagonal, empty = own_values(kernel, job, resources)
        warn_empty(empty, job)
        sample = job.take(np.arange(0, len(job.pool), -(-len(job.pool) // _SAMPLED)))
        with suppress(ReachError):
            route = choose_route(kernel, sample, resources.memory)
            if route.setup_seconds < _WORTH_A_WARNING:
                warn_of_low_contrast(kernel, sample, route.build(resources), resources.memory)
    return diagonal


class MixedGram(MatrixFreeGram):
    """L K Rᵀ, for sparse L and R: they repeat distinct rankings, or average a person's answers."""

    def __init__(
        self, kernel: Kernel, job: Job, resources: Resources, inner: GramOperator, *sides: Any
    ) -> None:
        super().__init__(kernel, job, resources)
        self._inner = inner
        self._left, self._right = sides

    def _product(self, vectors: Floats) -> Floats:
        return np.asarray(self._left @ self._inner.times(self._right.T @ vectors))


def feature_plan(kernel: Kernel, job: Job, resources: Resources) -> OperatorPlan:
    """K·v = Φ (Φᵀ v). The features are held if they fit, and otherwise made afresh in strips."""
    embedding = kernel.embedding(job.n)
    seconds = job.features_cost(embedding)[0]
    values = float(len(job.pool) * embedding.dimension)
    strip = 24.0 * max(STRIP_ENTRIES, embedding.dimension)
    scratch = one_of_each_shape(job).features_cost(embedding)[1] + strip
    hold = 8 * values + scratch <= resources.memory / 2
    passes = 2 if job.symmetric else 1
    return OperatorPlan(
        method="features",
        build=lambda _: _ByFeatures(kernel, job, resources, hold),
        price=lambda: seconds if hold else 0.0,
        shared_bytes=8 * values if hold else 0.0,
        worker_bytes=scratch,
        pass_seconds=passes * (values * 5 * VECTOR if hold else seconds),
        vector_seconds=passes * values * VECTOR,
    )


class _ByFeatures(MatrixFreeGram):
    def __init__(self, kernel: Kernel, job: Job, resources: Resources, hold: bool) -> None:
        super().__init__(kernel, job, resources)
        self._embedding = kernel.embedding(job.n)
        height = max(1, STRIP_ENTRIES // self._embedding.dimension)
        self._rows = chunks(job.rows, height)
        self._columns = chunks(job.columns, height)
        self._held: dict[int, Floats] = {}
        for span in self._rows + self._columns if hold else ():
            self._held[span.start] = self._strip(span)

    def _strip(self, span: slice) -> Floats:
        if span.start in self._held:
            return self._held[span.start]
        return scaled_features(self._job, self._embedding, span)

    def _product(self, vectors: Floats) -> Floats:
        def gathered(span: slice) -> Floats:
            return self._strip(span).T @ vectors[counted_from(span, self._job.columns.start)]

        slopes = sum(in_order(gathered, self._columns, self.workers, ahead=2 * self.workers))
        parts = in_order(lambda span: self._strip(span) @ slopes, self._rows, self.workers)
        return np.vstack(list(parts))


def group_plan(kernel: Kernel, job: Job, resources: Resources) -> OperatorPlan:
    """For few items: sum v on the n! orders, convolve with κ, and read it back."""
    if job.n > LARGEST_N or not isinstance(kernel, SpectralKernel):
        raise ReachError("the group needs a kernel with Fourier matrices, and few items")
    size = math.factorial(job.n)
    total = Shape.top(job.n - 1)
    held, setup, seconds = convolution_price(job.n)
    matrices = table_price(kernel.spectrum(job.n), [(total, total)])
    return OperatorPlan(
        method="group",
        build=lambda _: _OnGroup(kernel, job, resources),
        price=lambda: setup + (size + len(job.pool)) * job.n * FETCH,
        shared_bytes=held + 16.0 * size + 2.0 * job.n * len(job.pool),
        worker_bytes=max(
            matrices.before, matrices.delivering, 64.0 * max(size, _GROUP_BATCH_VALUES)
        ),
        pass_seconds=job.n**2 * CALL,
        vector_seconds=seconds + size * 15 * STEP + 2 * spreading_seconds(job.pool, job.n),
    )


class _OnGroup(MatrixFreeGram):
    def __init__(self, kernel: SpectralKernel, job: Job, resources: Resources) -> None:
        super().__init__(kernel, job, resources)
        n = job.n
        spectrum = kernel.spectrum(job.n)
        if job.scale == "cosine":
            lengths = own_values(kernel, replace(job, scale="raw"), resources)[0]
            roots = Norms.of(
                lengths * spectrum.divisor("raw"), spectrum.negligible, job.place
            ).roots
        else:
            roots = np.full(len(job.pool), math.sqrt(spectrum.divisor(job.scale)))
        self._roots = roots[job.rows, None], roots[job.columns, None]
        self._columns = Spreading(job.pool.take(np.r_[job.columns]), n)
        self._rows = (
            self._columns if job.symmetric else Spreading(job.pool.take(np.r_[job.rows]), n)
        )
        self._convolve = Convolution(TableMaker(spectrum, resources).whole_matrices(), n)
        self._inverses = Patterns(n, n, n).seen_from_other()  # items by place, or places by item

    def _product(self, vectors: Floats) -> Floats:
        def work(span: slice) -> Floats:
            masses = self._columns.spread(vectors[:, span] / self._roots[1])
            smoothed = self._convolve(masses.take(self._inverses, axis=1))
            return self._rows.means(smoothed.take(self._inverses, axis=1)) / self._roots[0]

        spans = chunks(
            slice(0, vectors.shape[1]), max(1, _GROUP_BATCH_VALUES // len(self._inverses))
        )
        return np.hstack(list(in_order(work, spans, self.workers)))


def streaming_plan(
    kernel: Kernel, job: Job, resources: Resources, distance: bool = False
) -> OperatorPlan:
    """Compute each block of K when it is needed, and keep none: quadratic, for every kernel."""
    route = choose_route(kernel, job, resources.memory)
    entries = job.entries / 2 if job.symmetric else job.entries
    return OperatorPlan(
        method="streaming",
        build=lambda _: _Streamed(kernel, job, resources, Entries(job, route, resources, distance)),
        price=lambda: 0.0 if route.cached else route.setup_seconds,
        shared_bytes=route.memory,
        worker_bytes=route.scratch,
        pass_seconds=entries * (route.entry_seconds + STEP),
        vector_seconds=job.entries * 0.55 * VECTOR,
    )


class _Streamed(MatrixFreeGram):
    def __init__(self, kernel: Kernel, job: Job, resources: Resources, entries: Entries) -> None:
        super().__init__(kernel, job, resources)
        self._entries = entries
        longer = max(extent(job.rows), extent(job.columns))
        side = _SIDE * -(-longer // (_SIDE * _MOST_TASKS_ACROSS))
        self._tasks = [
            (rows, columns)
            for rows in chunks(job.rows, side)
            for columns in chunks(job.columns, side)
            if not job.symmetric or rows.start <= columns.start
        ]

    def _product(self, vectors: Floats) -> Floats:
        job = self._job

        def work(task: tuple[slice, slice]) -> list[tuple[slice, Floats]]:
            direct, mirrored = (np.zeros((extent(span), vectors.shape[1])) for span in task)
            for rows, columns, tile, mirror in self._tiles(task):
                theirs = vectors[counted_from(columns, job.columns.start)]
                direct[counted_from(rows, task[0].start)] += tile @ theirs
                if mirror:
                    mirrored[counted_from(columns, task[1].start)] += tile.T @ vectors[rows]
            return [(task[0], direct), (task[1], mirrored)][: 1 + job.symmetric]

        out = np.zeros((extent(job.rows), vectors.shape[1]))
        for parts in in_order(work, self._tasks, self.workers, ahead=2 * self.workers):
            for span, part in parts:
                out[span] += part
        return out

    def squared_lengths(self, columns: Floats) -> Floats:
        def work(task: tuple[slice, slice]) -> Floats:
            terms = (
                (1 + mirror) * np.einsum("rc,rc->c", columns[down], tile @ columns[across])
                for down, across, tile, mirror in self._tiles(task)
            )
            return np.asarray(sum(terms))

        with serial_blas():
            return np.asarray(sum(in_order(work, self._tasks, self.workers)))

    def _tiles(self, task: tuple[slice, slice]) -> Iterator[tuple[slice, slice, Floats, bool]]:
        """Each tile, and whether it stands for its mirror image too."""
        mirror = self._job.symmetric and task[0] != task[1]
        for rows, columns in self._entries.tiles(*task):
            yield rows, columns, self._entries.tile(rows, columns), mirror
