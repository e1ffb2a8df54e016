"""The kernel matrix K of some rows, as an operator: held, as features, or from products alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankkern.errors import DataError
from rankkern.matrices.landmarks import Landmarks
from rankkern.operators.solving import Solver, cholesky, conjugate_gradients, weighted_gram
from rankkern.spelling import option
from rankkern.support.arrays import Array, Floats, Ints, chunks
from rankkern.support.parallel import in_order

ROUNDING = 1e-12  # of the largest kernel value; a squared distance below it is no distance
BLOCK_VALUES = 2**23
ALL = slice(None)

_STRIP_ENTRIES = 2**21
_CACHED_ENTRIES = 2**17
_LEAST_REST = 1e-6  # of the diagonal; with less, Woodbury's identity could lose every digit
_PRECONDITIONER_RANK = 32


class GramOperator(ABC):
    """Several threads may use one at once. Their number never changes a result."""

    diagonal: Floats
    block_entries = 2**19  # so many at a time are the cheapest to ask of `rows`
    # A dense or sparse F, where F Fᵀ has K's largest eigenvalues, and the diagonal of that.
    _leading: tuple[Any, Floats] | None = None

    def __len__(self) -> int:
        return len(self.diagonal)

    @abstractmethod
    def times(self, columns: Floats) -> Floats:
        """K @ columns."""

    @abstractmethod
    def entries(self, rows: Ints, columns: Ints) -> Floats:
        """A copy of K at these rows and columns."""

    def rows(self, chosen: Ints, columns: slice = ALL) -> Floats:
        """A copy of these rows of K."""
        return self.entries(chosen, np.arange(*columns.indices(len(self))))

    def solver(self, shifts: Floats) -> Solver:
        """Solves with K + diag(shifts). Raises `LinAlgError` if rounding leaves that singular."""
        return PartGram(self, np.arange(len(self))).solver(shifts)

    def take(self, chosen: Ints) -> "GramOperator":
        """K among these rows, which may repeat."""
        return PartGram(self, chosen)

    def part_times(self, rows: Ints, chosen: Ints, columns: Floats) -> Floats:
        """K[rows, chosen] @ columns."""
        return self.times(selection(chosen, len(self)).T @ columns)[rows]

    def leading(self, rank: int = _PRECONDITIONER_RANK) -> tuple[Any, Floats]:
        """The features of a preconditioner, and their squared lengths. They are made once."""
        if self._leading is None:
            self._leading = self._leading_features(rank)
        return self._leading

    def _leading_features(self, rank: int) -> tuple[Any, Floats]:
        drawn = LandmarkGram(self.entries, len(self), np.ones(len(self)), rank, seed=0)
        return drawn.features, drawn.diagonal

    def whole(self) -> Floats:
        """K itself, not to be changed."""
        return self.rows(np.arange(len(self)))

    def support(self, columns: Floats) -> tuple[Ints, Floats]:
        """Rows and coefficients that extend K @ columns to new rows, by the kernel itself."""
        return np.arange(len(self)), columns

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


def selection(chosen: Ints, size: int) -> Any:
    """The sparse matrix that picks these of so many rows. Its transpose adds them back."""
    from scipy import sparse

    picks = np.ones(len(chosen)), chosen, np.arange(len(chosen) + 1)
    return sparse.csr_array(picks, (len(chosen), size))


class PartGram(GramOperator):
    """K among some rows of another operator, with no copy. A product costs that of all the rows."""

    def __init__(self, source: GramOperator, chosen: Ints) -> None:
        self._source = source
        self._chosen = chosen
        self._padding = selection(chosen, len(source)).T
        self.diagonal = source.diagonal[chosen]
        self.block_entries = source.block_entries

    def times(self, columns: Floats) -> Floats:
        return self._source.times(self._padding @ columns)[self._chosen]

    def squared_lengths(self, columns: Floats) -> Floats:
        return self._source.squared_lengths(self._padding @ columns)

    def entries(self, rows: Ints, columns: Ints) -> Floats:
        return self._source.entries(self._chosen[rows], self._chosen[columns])

    def take(self, chosen: Ints) -> GramOperator:
        return PartGram(self._source, self._chosen[chosen])

    def solver(self, shifts: Floats) -> Solver:
        """The preconditioner inverts F Fᵀ + D by Woodbury's identity. D restores the diagonal."""
        features, explained = self._source.leading()
        rest = np.maximum(self.diagonal - explained[self._chosen], _LEAST_REST * self.diagonal)
        weights = 1 / (shifts + rest)[:, None]
        small = cholesky(weighted_gram(features, self._padding @ weights), 1.0)

        def preconditioner(vectors: Floats) -> Floats:
            slopes = small(features.T @ (self._padding @ (weights * vectors)))
            return np.asarray(weights * (vectors - (features @ slopes)[self._chosen]))

        def shifted(vectors: Floats) -> Floats:
            return self.times(vectors) + shifts[:, None] * vectors

        return lambda right: conjugate_gradients(shifted, preconditioner, right)


class FeatureGram(GramOperator):
    """K = F Fᵀ."""

    def __init__(self, features: Array) -> None:
        self.features = features
        self.diagonal = np.vecdot(features, features)

    def times(self, columns: Floats) -> Floats:
        return np.asarray(self.features @ (self.features.T @ columns))

    def entries(self, rows: Ints, columns: Ints | slice) -> Floats:
        return np.asarray(self.features[rows] @ self.features[columns].T)

    def rows(self, chosen: Ints, columns: slice = ALL) -> Floats:
        return self.entries(chosen, columns)

    def solver(self, shifts: Floats) -> Solver:
        """Woodbury's identity leaves a small system."""
        scaled = self.features.T / shifts
        inner = cholesky(scaled @ self.features, 1.0)

        def roughly(right: Floats) -> Floats:
            return np.asarray((right.T / shifts).T - scaled.T @ inner(scaled @ right))

        def refined(right: Floats) -> Floats:  # the identity loses digits as a shift nears 0
            first = roughly(right)
            return first + roughly(right - (first.T * shifts).T - self.times(first))

        return refined

    def take(self, chosen: Ints) -> GramOperator:
        return FeatureGram(self.features[chosen])

    def part_times(self, rows: Ints, chosen: Ints, columns: Floats) -> Floats:
        return np.asarray(self.features[rows] @ (self.features[chosen].T @ columns))


class LandmarkGram(FeatureGram):
    """Nyström features. Landmarks are drawn by `weights`, so a row of weight 0 is never one."""

    def __init__(
        self,
        entries: Callable[[Ints, Ints], Floats],
        size: int,
        weights: Floats,
        count: int,
        seed: int,
        dtype: DTypeLike = np.float64,
    ) -> None:
        drawn = Landmarks.drawn(weights, count, seed, lambda chosen: entries(chosen, chosen))
        self.landmarks, gram, self.projection = drawn
        self.of_landmarks = gram @ self.projection
        # The features are divided by this, lest single precision overflow or underflow.
        self.unit = 1.0 if dtype == np.float64 else float(np.sqrt(gram.diagonal().max())) or 1.0
        features = np.empty((size, self.projection.shape[1]), dtype)
        for rows in chunks(slice(0, size), max(1, BLOCK_VALUES // len(gram))):
            features[rows] = entries(np.r_[rows], self.landmarks) @ (self.projection / self.unit)
        super().__init__(features)

    def support(self, columns: Floats) -> tuple[Ints, Floats]:
        return self.landmarks, self.projection @ (self.features.T @ columns)

    def features_of(self, rows: Ints) -> Floats:
        return np.multiply(self.features[rows], self.unit, dtype=np.float64)

    def features_times(self, slopes: Floats) -> Floats:
        scaled = (slopes * self.unit).astype(self.features.dtype)
        return np.asarray(self.features @ scaled, np.float64)


class DenseGram(GramOperator):
    def __init__(self, values: Floats, workers: int = 1) -> None:
        self._values = values
        self._workers = workers
        self.diagonal = values.diagonal().copy()

    def times(self, columns: Floats) -> Floats:
        if columns.size == len(self):  # memory sets the pace, and this reads only half of K
            from scipy.linalg.blas import dsymv

            return np.asarray(dsymv(1.0, self._values.T, columns.ravel())).reshape(columns.shape)
        live = np.flatnonzero(columns.any(axis=1))
        if 4 * len(live) < len(self):  # K is symmetric, so a few of its rows are enough
            total = np.zeros(columns.shape[::-1])
            for part in chunks(slice(0, len(live)), max(1, _CACHED_ENTRIES // len(self))):
                total += columns[live[part]].T @ self._values[live[part]]
            return total.T
        return np.vstack(self._by_strips(lambda rows: self._values[rows] @ columns))

    def squared_lengths(self, columns: Floats) -> Floats:
        def from_upper_half(rows: slice) -> Floats:
            product = self._values[rows, rows] @ columns[rows]
            product += 2 * (self._values[rows, rows.stop :] @ columns[rows.stop :])
            return np.asarray(np.einsum("rc,rc->c", columns[rows], product))

        return np.asarray(np.sum(self._by_strips(from_upper_half), axis=0))

    def _by_strips(self, work: Callable[[slice], Floats]) -> list[Floats]:
        strips = chunks(slice(0, len(self)), max(512, _STRIP_ENTRIES // len(self)))
        return list(in_order(work, strips, self._workers))

    def entries(self, rows: Ints, columns: Ints) -> Floats:
        out = np.empty((len(rows), len(columns)))
        for part in chunks(slice(0, len(rows)), max(1, _CACHED_ENTRIES // len(self))):
            out[part] = self._values.take(rows[part], 0).take(columns, 1)  # quicker than np.ix_
        return out

    def rows(self, chosen: Ints, columns: slice = ALL) -> Floats:
        return self._values[chosen, columns]

    def whole(self) -> Floats:
        return self._values

    def solver(self, shifts: Floats) -> Solver:
        return cholesky(self._values.copy(), shifts)

    def take(self, chosen: Ints) -> GramOperator:
        return DenseGram(self.entries(chosen, chosen))

    def part_times(self, rows: Ints, chosen: Ints, columns: Floats) -> Floats:
        return np.asarray(self.entries(rows, chosen) @ columns)


def check_gram(values: Array, count: int | None = None) -> None:
    """Refuse what cannot be a Gram matrix, by the tests that take no factorisation."""
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        size = " x ".join(f"{length:,}" for length in values.shape)
        raise DataError(f"a Gram matrix is square, but this one is {size}")
    if count not in (None, len(values)):
        raise DataError(f"the Gram matrix has {len(values):,} rows, but there are {count:,} labels")
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0] + 1
        raise DataError(f"the Gram matrix has no finite value at row {row}, column {column}")
    lengths = np.sqrt(np.maximum(np.diagonal(values), 0))
    slack = 1e-5 * float(lengths.max(initial=0.0)) ** 2
    for rows in chunks(slice(0, len(values)), 512):
        if (np.abs(values[rows] - values[:, rows].T) > slack).any():
            raise DataError(
                f"the Gram matrix is not symmetric; write it without {option('against')}"
            )
        if (np.abs(values[rows]) > lengths[rows, None] * lengths + slack).any():
            raise DataError(
                "the matrix is not positive semi-definite, so it is no Gram matrix; "
                "does it hold distances?"
            )
