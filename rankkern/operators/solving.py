"""Solve with K + diag(shifts): directly, or by conjugate gradients from products alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.compiled import compiled

Solver = Callable[[Floats], Floats]

TOLERANCE = 1e-10  # a solve's residual, as a share of the right-hand side
MOST_ITERATIONS = 5000
STRIP_ROWS = 2**15


def cholesky(system: Floats, shifts: Floats | float) -> Solver:
    """A solver with the system plus these shifts on its diagonal. It overwrites the system."""
    from scipy.linalg import cho_factor, cho_solve

    system.flat[:: len(system) + 1] += shifts
    root = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    return lambda right: np.asarray(cho_solve(root, right, check_finite=False))


def conjugate_gradients(times: Solver, preconditioner: Solver, right: Floats) -> Floats:
    """The solution of times(x) = right. Its columns go as one vector, and share each product."""
    from scipy.sparse.linalg import LinearOperator, cg

    rows = len(right)

    def flat(apply: Solver) -> Any:
        shape = (right.size, right.size)
        return LinearOperator(shape, lambda v: apply(v.reshape(rows, -1)), dtype=float)

    columns = right.reshape(rows, -1)
    norms = np.linalg.norm(columns, axis=0)
    solution, failed = cg(
        flat(times),
        (columns / np.where(norms > 0, norms, 1.0)).ravel(),
        rtol=0.0,
        atol=TOLERANCE,
        maxiter=MOST_ITERATIONS,
        M=flat(preconditioner),
    )
    if failed:
        raise ReachError(
            f"the ridge on {rows:,} rows did not reach a residual of {TOLERANCE:g} in "
            f"{MOST_ITERATIONS:,} steps; lower {option('penalty')}, or use "
            + option("scale", "cosine")
        )
    return np.asarray(solution.reshape(rows, -1) * norms).reshape(right.shape)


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
