"""The principal axes of weighted rankings: eigenvectors of √P · (centred K) · √P."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from rankkern.operators import ROUNDING
from rankkern.people.points import Points
from rankkern.people.population import Population
from rankkern.rankings.answers import Answers
from rankkern.support.arrays import Floats, Ints

_MOST_DENSE = 800  # rankings; up to here a whole decomposition is as quick


def person_points(population: Population) -> tuple[Points, Ints]:
    """The distinct people as a kernel takes them, and which of them each row is."""
    kinds = population.answer_kinds
    if population.one_each:
        used, of_row = np.unique(kinds, return_inverse=True)
        return population.points.take(used), of_row
    answers = Answers(
        rows=population.rankings.rows.take(kinds),
        person=population.answer_rows,
        counts=population.answer_counts,
        screens=population.screens[kinds],
    )
    people = replace(
        population.rankings,
        written=None,
        answers=answers,
        ids=population.ids,
        counts=population.row_counts,
    )
    return Points.of(people, combine="mean").distinct()


class InnerProducts(Protocol):
    """What is needed of K. A `GramOperator` has it."""

    @property
    def negligible(self) -> float: ...

    def times(self, columns: Floats) -> Floats: ...


def leading_axes(
    gram: InnerProducts, shares: Floats, count: int, rng: np.random.Generator, rough: bool = False
) -> tuple[Floats, Floats]:
    """The variances along up to `count` axes, and coefficients that sum to zero for each.

    K @ coefficients holds the coordinates, up to a shift. Axes without variance are left out.
    `rough` settles for three passes over K, which find about the right subgram.
    """
    size = len(shares)
    roots = np.sqrt(shares)[:, None]
    unit = gram.negligible / ROUNDING or 1.0  # ARPACK's test of convergence has a floor

    def centred(vectors: Floats) -> Floats:
        return np.asarray(roots * vectors - shares[:, None] * (roots.T @ vectors))

    def apply(vectors: Floats) -> Floats:
        product = gram.times(centred(vectors.reshape(size, -1)))
        return np.asarray(roots * (product - shares @ product) / unit)

    if size <= max(_MOST_DENSE, 4 * count):
        values, vectors = np.linalg.eigh(apply(np.eye(size)))
    elif rough:
        values, vectors = _subspace(apply, rng.normal(size=(size, count)))
    else:
        values, vectors = _lanczos(apply, size, count, rng)
    kept = np.argsort(-values, kind="stable")[:count]
    kept = kept[values[kept] * unit > gram.negligible]
    variances = values[kept] * unit
    return variances, centred(vectors[:, kept]) / np.sqrt(variances)


def _lanczos(
    apply: Callable[[Floats], Floats], size: int, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """At least the `count` largest eigenvalues, with their vectors.

    One run sees only one direction of a repeated eigenvalue, but for rounding. So what is left is
    searched again, until it holds nothing larger.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh
    from threadpoolctl import threadpool_limits

    values = np.zeros(0)
    vectors = np.zeros((size, 0))

    def deflated(vector: Floats) -> Floats:
        # The shift keeps the operator from vanishing, which ARPACK takes for an error.
        return np.asarray(
            apply(vector).ravel() - vectors @ (values * (vector @ vectors)) + shift * vector
        )

    def largest(wanted: int, start: Floats, tolerance: float) -> tuple[Floats, Floats]:
        operator = LinearOperator((size, size), deflated, dtype=np.float64)
        shifted, directions = eigsh(operator, wanted, which="LA", v0=start, tol=tolerance)
        return shifted - shift, directions

    with threadpool_limits(1, "blas"):  # SciPy has its own, which may only just have loaded
        shift = 0.0
        values, vectors = largest(count, rng.normal(size=size), 1e-12)
        shift = values.max()
        while count > 1:
            value, vector = largest(1, rng.normal(size=size), 1e-3)
            if value[0] <= np.sort(values)[-count] + 1e-9 * shift:
                break
            value, vector = largest(1, vector[:, 0], 1e-12)
            values = np.append(values, value)
            vectors = np.hstack([vectors, vector])
    return values, vectors


def _subspace(apply: Callable[[Floats], Floats], basis: Floats) -> tuple[Floats, Floats]:
    for _ in range(2):
        basis = np.linalg.qr(apply(basis))[0]
    values, vectors = np.linalg.eigh(basis.T @ apply(basis))
    return values, basis @ vectors
