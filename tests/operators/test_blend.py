"""The learned sum, against its definition by enumeration, and on simulated values."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

import rankkern
from rankkern.operators.blend import Blend, learn_blend, read_places
from rankkern.operators.posterior import Covariance, held_out_parts, log_likelihood
from rankkern.people.points import Points
from rankkern.support.resources import make_resources

WEIGHTS = {"trend": 0.3, "precedence": 0.2, "place": 0.5, "assignment": 0.7, "adjacency": 1.1}
WIDTHS = {"place": 0.8, "assignment": 2.0}
RESOURCES = make_resources(n_jobs=1)


def features(place, distances):
    """Of one total order, where item i is at place[i]."""
    pairs = list(itertools.permutations(range(len(place)), 2))
    return {
        "trend": list(place),
        "precedence": [place[i] < place[j] for i, j in pairs],
        "place": [p <= t for p in place for t in range(len(place))],
        "assignment": [p == t for p in place for t in range(len(place))],
        "adjacency": [distances[place[i], place[j]] == 1 for i, j in pairs],
        "geometry": [distances[place[i], place[j]] for i, j in pairs],
    }


@pytest.mark.parametrize("places", [None, "ring", "grid:2x3"])
def test_the_sum_matches_its_definition_on_every_type_of_ranking(places):
    rows = {
        "0 > 1 > 2 > 3 > 4 > 5": lambda p: p == (0, 1, 2, 3, 4, 5),
        "3 > 0 > 5 > 2 > 1 > 4": lambda p: p[3] < p[0] < p[5] < p[2] < p[1] < p[4],
        "2 > 4 > *": lambda p: (p[2], p[4]) == (0, 1),
        "1 = 3 > *": lambda p: {p[1], p[3]} == {0, 1},
        "5 > 1 > 0": lambda p: p[5] < p[1] < p[0],
        "0 > 1 & 2 > 1 & 2 > 3": lambda p: p[0] < p[1] and p[2] < p[1] and p[2] < p[3],
    }
    weights = WEIGHTS | ({"geometry": 0.9} if places else {})
    group = list(itertools.permutations(range(6)))
    every = [features(place, read_places(places or "line", 6)) for place in group]
    expected = 0
    for name, weight in weights.items():
        table = np.array([each[name] for each in every], dtype=float)
        table -= table.mean(axis=0)
        table /= np.linalg.norm(table[0])
        means = np.array([table[list(map(admits, group))].mean(axis=0) for admits in rows.values()])
        if name in WIDTHS:
            halved = ((means[:, None] - means) ** 2).sum(axis=2) / 2
            expected += weight * np.exp(-WIDTHS[name] * halved) / (1 - np.exp(-WIDTHS[name]))
        else:
            expected += weight * means @ means.T
    stored = json.dumps(Blend(Covariance(weights, WIDTHS, 0.1), read_places(places, 6)).record())
    blend = Blend.from_record(json.loads(stored), 6)
    data = rankkern.Rankings.parse(rows)
    values = rankkern.gram(data, kernel=blend, scale="raw")
    np.testing.assert_allclose(values, expected, atol=1e-12)
    product = rankkern.operator(data, kernel=blend, scale="raw") @ np.ones(len(rows))
    np.testing.assert_allclose(product, expected.sum(axis=1), atol=1e-11)


def test_the_likelihood_its_gradient_and_leaving_one_out():
    rng = np.random.default_rng(0)
    x, values = rng.normal(size=(12, 3)), rng.normal(size=(12, 2))
    matrices = {"line": x @ x.T, "bump": ((x[:, None] - x) ** 2).sum(axis=2)}

    def covariance(logs):
        line, bump, width, noise = np.exp(logs)
        return (
            1
            + line * x @ x.T
            + bump * np.exp(-width * matrices["bump"]) / (1 - np.exp(-width))
            + noise * np.eye(12)
        )

    def slow(logs):
        return multivariate_normal(cov=covariance(logs)).logpdf(values.T).sum()

    logs = np.log([0.4, 0.9, 0.3, 0.2])
    fitted = Covariance({"line": 0.4, "bump": 0.9}, {"bump": 0.3}, 0.2)
    likelihood, gradient = log_likelihood(fitted, matrices, values)
    assert likelihood == pytest.approx(slow(logs) + 12 * np.log(2 * np.pi))
    np.testing.assert_allclose(gradient, approx_fprime(logs, slow), atol=1e-5)
    parts, errors = held_out_parts(fitted, matrices, values)
    whole = covariance(logs)
    solved = np.linalg.solve(whole[1:, 1:], values[1:])
    np.testing.assert_allclose(errors[0], values[0] - whole[0, 1:] @ solved)
    np.testing.assert_allclose(parts["line"][0], 0.4 * matrices["line"][0, 1:] @ solved)
    parts, errors = held_out_parts(fitted, matrices, values, [np.arange(3)])
    solved = np.linalg.solve(whole[3:, 3:], values[3:])
    np.testing.assert_allclose(errors[:3], values[:3] - whole[:3, 3:] @ solved)
    np.testing.assert_allclose(parts["line"][:3], 0.4 * matrices["line"][:3, 3:] @ solved)


def simulated(rows, seed=0):
    rng = np.random.default_rng(seed)
    orders = np.array([rng.permutation(7) for _ in range(rows)])
    links = rng.normal(size=(7, 7))
    tours = (links + links.T)[orders[:, :-1], orders[:, 1:]].sum(axis=1)
    return Points.of(rankkern.Rankings.from_orders(orders)), tours, rng


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_it_names_what_made_the_values(classes):
    points, tours, _ = simulated(150)
    labels = tours.argsort().argsort() * classes // 150 if classes else tours
    _, explanation = learn_blend(points, labels, RESOURCES, classes=bool(classes))
    assert explanation.components[0].name == "adjacency"
    assert explanation.components[0].share > 0.8
    assert sum(each.share for each in explanation.components) == pytest.approx(1)
    assert "which items are adjacent explains" in str(explanation)


def test_it_cannot_tell_from_few_rows_or_from_noise():
    points, tours, rng = simulated(100)
    few = learn_blend(points.take(np.arange(12)), tours[:12], RESOURCES)[1]
    noise = learn_blend(points, rng.normal(size=100), RESOURCES)[1]
    constant = learn_blend(points, np.full(100, 0.1), RESOURCES)[1]
    for explanation in few, noise, constant:
        assert not explanation.components
        assert "cannot tell" in str(explanation)


@pytest.mark.parametrize(
    ("places", "cause"),
    [
        ("grid:2x2", "4 places for 6 items"),
        ("circle", "write line, ring"),
        (np.ones((5, 5)), r"\(6, 6\), found shape \(5, 5\)"),
        (np.full((6, 6), np.nan), "found nan"),
    ],
)
def test_wrong_places_are_refused(places, cause):
    with pytest.raises(rankkern.RankkernError, match=cause):
        read_places(places, 6)


def test_a_damaged_record_is_refused():
    record = Blend(Covariance(WEIGHTS | {"trend": -1.0}, WIDTHS, 0.1)).record()
    with pytest.raises(rankkern.DataError, match="positive"):
        Blend.from_record(record, 6)


def test_it_learns_from_the_mean_of_several_answers():
    points, tours, _ = simulated(240)
    table = {"person": np.arange(240) // 2, "ranking": points.ranked.to_text()}
    data = rankkern.read(pd.DataFrame(table), person_column="person")
    labels = tours.reshape(-1, 2).mean(axis=1)
    blend, explanation = learn_blend(Points.of(data, combine="mean"), labels, RESOURCES)
    assert explanation.components[0].name == "adjacency"
    assert explanation.explained > 0.99
    assert blend.covariance.widths == {"place": 1.0, "assignment": 1.0}


def test_a_few_repeats_that_agree_by_chance_are_no_evidence():
    points, _, rng = simulated(22)
    rows = np.r_[:22, :3]
    labels = (rng.random(22) < 0.4)[rows]
    assert not learn_blend(points.take(rows), labels, RESOURCES, classes=True)[1].components
