"""Spaces without a matrix, against those with one."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankkern
from rankkern.operators import Requirements, ScaledKernel, choice, plan_operator, solving
from rankkern.operators import kernel as scaled_kernels
from rankkern.people.column_kernel import ScaledColumn
from rankkern.people.points import Points
from rankkern.support.resources import make_resources
from tests.operators.test_methods import CHAIN, filled

RESOURCES = make_resources(1, "2GB", True, None, None)
CHAINS = filled([CHAIN, "{} > {}"], 900, 20)
LIMIT = ScaledKernel("adjacent-limit")


def spaces(kernel, points):
    use = Requirements(len(points))
    held = plan_operator(kernel, points, RESOURCES, use)
    bindings = choice._by_products(kernel, points, RESOURCES, use, held)
    return [binding.build(np.ones(len(points))) for binding in bindings]


@pytest.mark.parametrize(
    ("kernel", "points"),
    [
        (LIMIT, Points.of(CHAINS)),
        (ScaledKernel("kendall"), Points.of(filled(["{} > {}"], 4000, 3000)[::4])),  # few share
        (ScaledKernel("adjacent", {}, "relative"), Points.of(filled([CHAIN + " > *"], 200, 6))),
        (
            LIMIT,
            replace(
                Points.of(CHAINS[:60]), columns={"age": ScaledColumn(np.arange(60.0) % 7, 0.0)}
            ),
        ),
    ],
)
def test_it_does_what_the_matrix_does(kernel, points):
    gram, rng = kernel.between(points, None, RESOURCES), np.random.default_rng(0)
    some = rng.integers(len(points), size=len(points) * 3 // 4)  # with repeats
    among, shifts = gram[np.ix_(some, some)], rng.uniform(0.1, 2, len(some))
    columns = rng.normal(size=(len(some), 3)) * [1, 1e-9, 0]
    for space in spaces(kernel, points):
        part = space.take(some)
        assert_allclose(part.diagonal, among.diagonal())
        assert_allclose(part.take(np.array([5, 1])).whole(), among[np.ix_([5, 1], [5, 1])])
        assert_allclose(part.squared_lengths(columns), np.diag(columns.T @ among @ columns))
        found = space.part_times(np.arange(9), some, columns)
        assert_allclose(found, gram[:9, some] @ columns, atol=1e-10)
        solve, expected = part.solver(shifts), np.linalg.solve(among + np.diag(shifts), columns)
        assert_allclose((solve(columns) - expected) / [1, 1e-9, 1], 0, atol=1e-8)
        assert_allclose(solve(columns[:, 0]), expected[:, 0], rtol=0, atol=1e-8)


def test_the_preconditioner_saves_most_of_the_steps():
    points, ones = Points.of(filled([CHAIN], 8000, 30)), np.ones(8000)
    space = plan_operator(LIMIT, points, RESOURCES, Requirements(8000)).build(ones)
    steps, times, right = [], space.times, np.sin(np.arange(8000))
    space.times = lambda vectors: steps.append(1) or times(vectors)
    space.solver(ones)(right)
    with_it = len(steps)
    solving.conjugate_gradients(lambda v: space.times(v) + v, lambda v: v, right)
    assert 3 * with_it < len(steps) - with_it


def test_a_solve_that_does_not_converge_is_refused(monkeypatch):
    monkeypatch.setattr(solving, "MOST_ITERATIONS", 2)
    with pytest.raises(rankkern.ReachError, match="lower --penalty"):
        spaces(LIMIT, Points.of(CHAINS))[0].solver(np.ones(900))(np.arange(900.0))


def test_an_svm_never_gets_products_alone():
    points = Points.of(filled([CHAIN], 5000, 30))
    assert plan_operator(LIMIT, points, RESOURCES, Requirements(5000)).shared_bytes < 5000**2
    assert (
        plan_operator(LIMIT, points, RESOURCES, Requirements(5000, direct=True)).shared_bytes
        == 8 * 5000**2
    )


def test_the_analyses_give_what_they_give_on_the_matrix(monkeypatch):
    rng = np.random.default_rng(0)
    values, groups = rng.normal(size=900), rng.integers(3, size=900)
    options = {"kernel": "adjacent-limit", "n_jobs": 1}

    def results():
        tried = rankkern.evaluate(CHAINS, values, penalty=2, folds=3, **options)
        model = rankkern.fit(CHAINS, values, penalty=2, **options)
        mapped = rankkern.embed(CHAINS, **options)
        return [
            tried.to_frame()[tried.results[0].name],
            model.predict(CHAINS[:50]).values,
            mapped.coordinates,
            mapped.project(CHAINS[:50]),
            rankkern.cluster(CHAINS, k=2, starts=2, **options).silhouette,
            rankkern.compare(CHAINS, groups, permutations=19, **options).null,
        ]

    held = results()
    monkeypatch.setattr(scaled_kernels, "_FEW_ENTRIES", 0)
    by_matrix = choice._by_matrix
    monkeypatch.setattr(choice, "_by_matrix", lambda *x: replace(by_matrix(*x), shared_bytes=1e30))
    for found, expected in zip(results(), held, strict=True):
        assert_allclose(found, expected, rtol=0, atol=1e-8)
