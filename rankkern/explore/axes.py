"""The principal axes of weighted rankings: eigenvectors of √P · (centred K) · √P."""

from collections.abc import Callable

import numpy as np

from rankkern.operators.gram import GramOperator
from rankkern.support.arrays import Floats

_MOST_DENSE = 800  # rankings; up to here a whole decomposition is as quick


def leading_axes(
    space: GramOperator, shares: Floats, count: int, rng: np.random.Generator, rough: bool = False
) -> tuple[Floats, Floats]:
    """The variances along up to `count` axes, and coefficients that sum to zero for each.

    K @ coefficients holds the coordinates, up to a shift. Axes without variance are left out.
    `rough` settles for three passes over K, which find about the right subspace.
    """
    size = len(shares)
    roots = np.sqrt(shares)[:, None]
    unit = float(np.abs(space.diagonal).max()) or 1.0  # ARPACK's test of convergence has a floor

    def centred(vectors: Floats) -> Floats:
        return np.asarray(roots * vectors - shares[:, None] * (roots.T @ vectors))

    def apply(vectors: Floats) -> Floats:
        product = space.times(centred(vectors.reshape(size, -1)))
        return np.asarray(roots * (product - shares @ product) / unit)

    if size <= max(_MOST_DENSE, 4 * count):
        values, vectors = np.linalg.eigh(apply(np.eye(size)))
    elif rough:
        values, vectors = _subspace(apply, rng.normal(size=(size, count)))
    else:
        from scipy.sparse.linalg import LinearOperator, eigsh
        from threadpoolctl import threadpool_limits

        operator = LinearOperator((size, size), apply, dtype=np.float64)
        start = rng.normal(size=size)
        with threadpool_limits(1, "blas"):  # SciPy has its own, which may only just have loaded
            values, vectors = eigsh(operator, count, which="LA", v0=start, tol=1e-12)
    kept = np.argsort(-values, kind="stable")[:count]
    kept = kept[values[kept] * unit > space.negligible]
    variances = values[kept] * unit
    return variances, centred(vectors[:, kept]) / np.sqrt(variances)


def _subspace(apply: Callable[[Floats], Floats], basis: Floats) -> tuple[Floats, Floats]:
    for _ in range(2):
        basis = np.linalg.qr(apply(basis))[0]
    values, vectors = np.linalg.eigh(basis.T @ apply(basis))
    return values, basis @ vectors
