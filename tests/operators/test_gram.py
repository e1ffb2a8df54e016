"""Every kind of space against the matrix of the definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankkern
from rankkern.operators import (
    DenseGram,
    FeatureGram,
    LandmarkGram,
    Requirements,
    ScaledKernel,
    plan_operator,
)
from rankkern.people.points import Points
from rankkern.support.resources import make_resources
from tests import oracle
from tests.samples import parsed, random_rankings

TEXTS = random_rankings(0, 5, 60, ["total", "top", "chain"])
POINTS = Points.of(parsed(TEXTS, 5))
RESOURCES = make_resources(1, "2GB", False, None, None)


@pytest.mark.parametrize(
    ("name", "options", "use", "kind"),
    [
        ("kendall", {}, Requirements(), FeatureGram),
        ("adjacent", {"beta": 0.5}, Requirements(), DenseGram),
        ("kendall", {}, Requirements(landmarks=30), LandmarkGram),  # more than its rank, so exact
    ],
)
def test_a_space_is_its_kernel_matrix(name, options, use, kind):
    kernel, gram = ScaledKernel(name, options), oracle.gram(TEXTS, 5, name, "cosine", **options)
    space = plan_operator(kernel, POINTS, RESOURCES, use).build(np.ones(60))
    rng = np.random.default_rng(0)
    columns, shifts, some = rng.normal(size=(60, 3)), rng.uniform(0.01, 2, 60), np.array([7, 2, 7])
    assert type(space) is kind
    assert_allclose(space.diagonal, gram.diagonal(), atol=1e-10)
    assert_allclose(space.rows(some), gram[some], atol=1e-10)
    assert_allclose(space.take(some).whole(), gram[np.ix_(some, some)], atol=1e-10)
    assert_allclose(
        space.part_times(some, some[:2], columns[:2]),
        gram[some][:, some[:2]] @ columns[:2],
        atol=1e-10,
    )
    for right in columns, columns[:, 0]:
        assert_allclose(space.times(right), gram @ right, atol=1e-10)
        expected = np.linalg.solve(gram + np.diag(shifts), right)
        assert_allclose(space.solver(shifts)(right), expected, atol=1e-8)
    rows, coefficients = space.support(columns)
    for new in some, np.arange(60):
        found = kernel.times(POINTS.take(new), POINTS.take(rows), coefficients, RESOURCES)
        assert_allclose(found, gram[new] @ columns, atol=1e-9)


def test_many_rows_are_learned_from_few_features_as_from_their_matrix():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(1500, 10))
    data, values = rankkern.Rankings.from_scores(scores), scores[:, 0] + rng.normal(size=1500)
    settings = {"penalty": 0.1, "folds": 4, "holdout": True, "n_jobs": 1}
    gram = rankkern.gram(data, kernel="kendall")
    for labels, agreement in (values, 1), (values > 0, 0.99):  # LIBSVM stops within 0.001
        few = rankkern.evaluate(data, labels, kernel="kendall", max_memory="40MB", **settings)
        held = rankkern.evaluate(None, labels, gram=gram, **settings)
        one, other = (each.to_frame()[each.results[0].name].to_numpy() for each in (few, held))
        same = one == other if labels.dtype == bool else np.abs(one - other) < 1e-9
        assert same.mean() >= agreement
