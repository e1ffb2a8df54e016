"""The kernel values of `embed`, `cluster` and `compare`, which know K only as a `Space`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rankkern.errors import OptionError, ReachError
from rankkern.explore.population import Population
from rankkern.explore.setting import FLOAT, Setting
from rankkern.matrices.blocks import Matrix
from rankkern.matrices.landmarks import Landmarks
from rankkern.matrices.planning import memory_need
from rankkern.matrices.prepare import prepare_features
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.checks import positive_whole
from rankkern.support.parallel import in_order, serial_blas

ROUNDING = 1e-12  # of the largest kernel value; a squared distance below it is no distance

_STRIP_ENTRIES = 2**21


class Space(ABC):
    """The kernel matrix K of some distinct rankings."""

    diagonal: Floats

    @abstractmethod
    def times(self, columns: Floats) -> Floats:
        """K @ columns."""

    @abstractmethod
    def rows(self, chosen: Ints) -> Floats:
        """A copy of these rows of K."""

    @abstractmethod
    def new_times(self, new: Rankings, columns: Floats) -> Floats:
        """The kernel between new rankings of the same items and these, times `columns`."""

    def squared_lengths(self, columns: Floats) -> Floats:
        """cᵀ K c, for each column c."""
        return np.asarray(np.einsum("rc,rc->c", columns, self.times(columns)))

    @property
    def negligible(self) -> float:
        return ROUNDING * float(np.abs(self.diagonal).max())

    def variance(self, shares: Floats) -> float:
        """The mean squared distance from the mean, or 0 if rounding could explain it."""
        variance = float(shares @ self.diagonal - self.squared_lengths(shares[:, None])[0])
        return variance if variance > self.negligible else 0.0


def population_space(
    population: Population, setting: Setting, landmarks: int | None, seed: int
) -> Space:
    data, resources = population.rankings, setting.resources
    if landmarks is None:
        return kernel_space(data, setting)
    needed = 8.0 * min(positive_whole(landmarks, "--landmarks"), len(data)) * len(data)
    if needed >= resources.memory:
        raise ReachError(
            f"--landmarks {landmarks} on {len(data):,} distinct rankings needs "
            f"{memory_need(needed, resources.memory)}; raise it, or take fewer landmarks"
        )
    counted = replace(data, counts=population.weights.astype(np.int64))
    drawn = Landmarks.drawn(counted, landmarks, seed, setting.kernel, setting.scale, resources)
    return FeatureSpace(data, partial(drawn.features, dtype=FLOAT, resources=resources))


def kernel_space(data: Rankings, setting: Setting) -> Space:
    """Exact features where they are the smaller, and otherwise the whole matrix."""
    memory, needed = setting.resources.memory, 8 * len(data) ** 2
    try:
        width = setting.kernel.embedding(data.n_items).dimension
    except OptionError:
        width = len(data)
    if 2 * width < len(data) and 8 * width * len(data) < memory:
        exact = setting.kernel, setting.scale, FLOAT, setting.resources
        return FeatureSpace(data, lambda rankings: prepare_features(rankings, *exact)[0])
    if needed >= memory:
        raise ReachError(
            f"the kernel matrix of {len(data):,} distinct rankings needs "
            f"{memory_need(needed, memory)}. Raise it, or use --kernel kendall or spearman, which "
            "need no matrix among few items. embed and cluster also take --landmarks 256."
        )
    resources = replace(setting.resources, memory=memory - needed)
    return GramSpace(data, replace(setting, resources=resources))


class FeatureSpace(Space):
    """K = F Fᵀ."""

    def __init__(self, data: Rankings, embedded: Callable[[Rankings], Matrix]) -> None:
        self._embedded = embedded
        self._features = embedded(data).to_array()
        self.diagonal = np.vecdot(self._features, self._features)

    def times(self, columns: Floats) -> Floats:
        return self._features @ (self._features.T @ columns)

    def rows(self, chosen: Ints) -> Floats:
        return self._features[chosen] @ self._features.T

    def new_times(self, new: Rankings, columns: Floats) -> Floats:
        return streamed_product(self._embedded(new), self._features.T @ columns)


class GramSpace(Space):
    def __init__(self, data: Rankings, setting: Setting) -> None:
        self._data, self._setting = data, setting
        self._values = setting.matrix(data).to_array()
        self.diagonal = self._values.diagonal().copy()

    def times(self, columns: Floats) -> Floats:
        size, live = len(self.diagonal), np.flatnonzero(columns.any(axis=1))
        if 4 * len(live) < size:  # K is symmetric, so a few of its rows are enough
            total = np.zeros(columns.shape[::-1])
            for part in chunks(slice(0, len(live)), max(1, 2**17 // size)):
                total += columns[live[part]].T @ self._values[live[part]]
            return total.T
        if columns.shape[1] == 1:  # memory sets the pace, and this reads only half of K
            from scipy.linalg.blas import dsymv

            return np.asarray(dsymv(1.0, self._values.T, columns[:, 0]))[:, None]
        return np.vstack(self._by_strips(lambda rows: self._values[rows] @ columns))

    def squared_lengths(self, columns: Floats) -> Floats:
        def from_upper_half(rows: slice) -> Floats:
            product = self._values[rows, rows] @ columns[rows]
            product += 2 * (self._values[rows, rows.stop :] @ columns[rows.stop :])
            return np.asarray(np.einsum("rc,rc->c", columns[rows], product))

        return np.asarray(np.sum(self._by_strips(from_upper_half), axis=0))

    def _by_strips(self, work: Callable[[slice], Floats]) -> list[Floats]:
        size = len(self.diagonal)
        strips = chunks(slice(0, size), max(512, _STRIP_ENTRIES // size))
        return list(in_order(work, strips, self._setting.resources.workers))

    def rows(self, chosen: Ints) -> Floats:
        return self._values[chosen]

    def new_times(self, new: Rankings, columns: Floats) -> Floats:
        return streamed_product(self._setting.matrix(new, self._data), columns)


def streamed_product(matrix: Matrix, columns: Floats) -> Floats:
    """matrix @ columns, without holding the matrix."""
    if not matrix.shape[0]:
        return np.empty((0, *columns.shape[1:]))
    with serial_blas():
        return np.concatenate([block @ columns for block in matrix.blocks()])
