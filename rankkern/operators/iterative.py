"""A space that has only products with K, and solves by conjugate gradients."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.operators.gram import ALL, GramOperator, Solver, cholesky
from rankkern.operators.planning import Multiplier, summed
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.compiled import compiled

TOLERANCE = 1e-10  # a solve's residual, as a share of the right-hand side
MOST_ITERATIONS = 5000

STRIP_ROWS = 2**15
_LEAST_REST = 1e-6  # of the diagonal; with less, Woodbury's identity could lose every digit


@dataclass
class IterativeGram(GramOperator):
    """K among the `chosen` of some rows, or all. A product always costs that of all the rows."""

    diagonal: Floats
    multiplier: Multiplier
    entries: Callable[[Ints, Ints], Floats]
    # A dense or sparse F, where F Fᵀ has K's largest eigenvalues, and the diagonal of that.
    leading: Callable[[], tuple[Any, Floats]]
    chosen: Ints | None = None
    block_entries = 2**23  # each block sets the kernel up anew

    @property
    def size(self) -> int:
        return self.multiplier.shape[0]

    def _among_all(self, rows: Ints) -> Ints:
        return rows if self.chosen is None else self.chosen[rows]

    def _padded(self, columns: Floats) -> Floats:
        return columns if self.chosen is None else summed(columns, self.chosen, self.size)

    def _cut(self, columns: Floats) -> Floats:
        return columns if self.chosen is None else columns[self.chosen]

    def times(self, columns: Floats) -> Floats:
        return self._cut(self.multiplier.times(self._padded(columns)))

    def squared_lengths(self, columns: Floats) -> Floats:
        return self.multiplier.squared_lengths(self._padded(columns))

    def rows(self, chosen: Ints, columns: slice = ALL) -> Floats:
        others = np.arange(*columns.indices(len(self)))
        return self.entries(self._among_all(chosen), self._among_all(others))

    def take(self, chosen: Ints) -> GramOperator:
        return replace(self, diagonal=self.diagonal[chosen], chosen=self._among_all(chosen))

    def part_times(self, rows: Ints, chosen: Ints, columns: Floats) -> Floats:
        padded = summed(columns, self._among_all(chosen), self.size)
        return self.multiplier.times(padded)[self._among_all(rows)]

    def solver(self, shifts: Floats) -> Solver:
        """Several right-hand sides go as one long vector, so that they share each product."""
        from scipy.sparse.linalg import LinearOperator, cg

        rows = len(self)
        inverse = self._preconditioner(shifts)

        def solve(right: Floats) -> Floats:
            def flat(apply: Solver) -> Any:
                shape = (right.size, right.size)
                return LinearOperator(shape, lambda v: apply(v.reshape(rows, -1)), dtype=float)

            columns = right.reshape(rows, -1)
            norms = np.linalg.norm(columns, axis=0)
            found, failed = cg(
                flat(lambda vectors: self.times(vectors) + shifts[:, None] * vectors),
                (columns / np.where(norms > 0, norms, 1.0)).ravel(),
                rtol=0.0,
                atol=TOLERANCE,
                maxiter=MOST_ITERATIONS,
                M=flat(inverse),
            )
            if failed:
                raise ReachError(
                    f"the ridge on {rows:,} rows did not reach a residual of {TOLERANCE:g} in "
                    f"{MOST_ITERATIONS:,} steps; lower --penalty, or use --scale cosine"
                )
            return np.asarray(found.reshape(rows, -1) * norms).reshape(right.shape)

        return solve

    def _preconditioner(self, shifts: Floats) -> Solver:
        """Inverts F Fᵀ + D by Woodbury's identity. D restores the diagonal of K + diag(shifts)."""
        features, explained = self.leading()
        rest = np.maximum(self.diagonal - self._cut(explained), _LEAST_REST * self.diagonal)
        weights = 1 / (shifts + rest)[:, None]
        small = cholesky(weighted_gram(features, self._padded(weights)), 1.0)

        def inverse(vectors: Floats) -> Floats:
            slopes = small(features.T @ self._padded(weights * vectors))
            return weights * (vectors - self._cut(features @ slopes))

        return inverse


def weighted_gram(features: Any, weights: Floats) -> Floats:
    """The upper triangle of Fᵀ diag(weights) F, which is all that `cholesky` reads."""
    gram = np.zeros((features.shape[1],) * 2)
    if isinstance(features, np.ndarray):
        for span in chunks(slice(0, len(features)), STRIP_ROWS):
            scaled = features[span] * np.sqrt(weights[span])
            gram += scaled.T @ scaled
    else:  # SciPy's product of sparse matrices is far slower
        _add_rows(features.indptr, features.indices, features.data, weights[:, 0], gram)
    return gram


@compiled
def _add_rows(starts: Ints, columns: Ints, values: Floats, weights: Floats, gram: Floats) -> None:
    """The columns of each row must ascend."""
    for row in range(len(weights)):
        end = np.uint64(starts[row + 1])
        for at in range(np.uint64(starts[row]), end if weights[row] else np.uint64(0)):
            line = gram[columns[at]]
            value = values[at] * weights[row]
            for other in range(at, end):
                line[np.uint64(columns[other])] += value * values[other]
