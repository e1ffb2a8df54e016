"""The kernel matrix K of some rows, as a held matrix or as features."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from rankkern.support.arrays import Array, Floats, Ints, chunks
from rankkern.support.parallel import in_order

ROUNDING = 1e-12  # of the largest kernel value; a squared distance below it is no distance

Solver = Callable[[Floats], Floats]

ALL = slice(None)

_STRIP_ENTRIES = 2**21


class GramOperator(ABC):
    diagonal: Floats
    block_entries = 2**19  # so many at a time are the cheapest to ask of `rows`

    def __len__(self) -> int:
        return len(self.diagonal)

    @abstractmethod
    def times(self, columns: Floats) -> Floats:
        """K @ columns."""

    @abstractmethod
    def rows(self, chosen: Ints, columns: slice = ALL) -> Floats:
        """A copy of these rows of K."""

    @abstractmethod
    def solver(self, shifts: Floats) -> Solver:
        """Solves with K + diag(shifts). Raises `LinAlgError` if rounding leaves that singular."""

    @abstractmethod
    def take(self, chosen: Ints) -> "GramOperator":
        """K among these rows, which may repeat."""

    @abstractmethod
    def part_times(self, rows: Ints, chosen: Ints, columns: Floats) -> Floats:
        """K[rows, chosen] @ columns."""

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


def cholesky(system: Floats, shifts: Floats | float) -> Solver:
    from scipy.linalg import cho_factor, cho_solve

    system.flat[:: len(system) + 1] += shifts
    root = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    return lambda right: np.asarray(cho_solve(root, right, check_finite=False))


class FeatureGram(GramOperator):
    """K = F Fᵀ."""

    def __init__(self, features: Array) -> None:
        self.features = features
        self.diagonal = np.vecdot(features, features)

    def times(self, columns: Floats) -> Floats:
        return np.asarray(self.features @ (self.features.T @ columns))

    def rows(self, chosen: Ints, columns: slice = ALL) -> Floats:
        return np.asarray(self.features[chosen] @ self.features[columns].T)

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
            for part in chunks(slice(0, len(live)), max(1, 2**17 // len(self))):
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

    def rows(self, chosen: Ints, columns: slice = ALL) -> Floats:
        return self._values[chosen, columns]

    def whole(self) -> Floats:
        return self._values

    def solver(self, shifts: Floats) -> Solver:
        return cholesky(self._values.copy(), shifts)

    def take(self, chosen: Ints) -> GramOperator:
        return DenseGram(self._values[np.ix_(chosen, chosen)])

    def part_times(self, rows: Ints, chosen: Ints, columns: Floats) -> Floats:
        return np.asarray(self._values[np.ix_(rows, chosen)] @ columns)
