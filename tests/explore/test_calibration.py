"""A few sets of each simulation. `make reproduce` runs enough to hold each to its target."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

import rankkern
from benchmarks import calibration
from rankkern.explore.lloyd import best_of
from tests.explore.simulated import mallows


def test_p_values_are_uniform_under_every_null():
    found = {name: calibration.outcomes(name, 25) for name in calibration.NULLS}
    for name, p_values in found.items():
        assert 0.3 < p_values.mean() < 0.7, name
    assert 0.02 < np.mean(np.hstack(list(found.values())) <= 0.05) < 0.09


@pytest.mark.parametrize("name", calibration.PLANTED)
def test_planted_effects_are_found(name):
    assert calibration.outcomes(name, 3).max() <= 0.02


@pytest.mark.parametrize("name", calibration.INTERVALS)
def test_intervals_cover(name):
    assert 0.9 <= calibration.outcomes(name, 30).mean() < 1


@pytest.mark.parametrize("dispersion", [0, 0.5, 1.5])
def test_one_mallows_population_has_no_structure(dispersion):
    orders = mallows(np.random.default_rng(0), "abcdef", dispersion, 200)
    found = rankkern.cluster(rankkern.Rankings.from_orders(orders), max_k=4)
    assert found.structure is False
    assert "no clear clusters" in found._repr_html_()
    assert dispersion or max(each.stability for each in found.clusters) < 0.75


def test_camps_are_stable_and_profiled_under_the_weights():
    rng, sides = np.random.default_rng(0), np.arange(90) < 60
    orders = mallows(rng, "abcdef", 1.5, 60) + mallows(rng, "fedcba", 1.5, 30)
    columns = {
        "age": [*range(60), *[None] * 30],
        "side": sides,
        "name": [f"p{x}" for x in range(90)],
    }
    found = rankkern.cluster(
        rankkern.Rankings.from_orders(orders), covariates=columns, survey_weights=4 - 3 * sides
    )
    assert found.structure is True
    assert [(each.size, each.stability) for each in found.clusters] == [(30, 1), (60, 1)]
    assert found.clusters[0].share == pytest.approx(2 / 3)
    assert found.clusters[0].profile == {"age": None, "side": {"False": 1, "True": 0}}
    assert found.clusters[1].profile["age"] == pytest.approx(29.5)


@pytest.mark.parametrize(
    ("texts", "shown"),
    [
        (["x > y > *", "p > q > *"], "x &gt; y &gt; *"),
        (["* > x > y", "* > p > q"], "* &gt; x &gt; y"),
    ],
)
def test_a_clusters_order_has_only_what_its_members_named(texts, shown):
    found = rankkern.cluster(rankkern.Rankings.parse(texts[:1] + texts, n_items=7), 2)
    assert [each.consensus for each in found.clusters] == [["x", "y"], ["p", "q"]]
    assert f"<td>{shown}</td>" in found._repr_html_()


@pytest.mark.parametrize("k", [2, 5, 9])
def test_k_means_agrees_with_scikit_learn(k):
    rng = np.random.default_rng(k)
    points, weights = rng.normal(size=(300, 4)), rng.random(300)
    theirs = KMeans(k, n_init=4, random_state=k).fit(points, None, weights)
    ours = best_of(points[None], weights[None], k, 4, np.random.RandomState(k))
    assert ours.labels[0].tolist() == theirs.labels_.tolist()
    assert ours.squares[0] == pytest.approx(theirs.inertia_)
