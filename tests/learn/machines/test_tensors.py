"""Learned weights and rules, against sums over all total orders."""

import functools
import itertools

import numpy as np
import pytest

import rankkern
from rankkern import OptionError, ReachError
from rankkern.learn.experiment import solving
from rankkern.learn.machines.tensors import Placements, alternate
from tests import oracle
from tests.learn.planted import camps, places, spell, uniform
from tests.samples import parsed, random_rankings

N = 4
TEXTS = random_rankings(3, N, 36)
LABELS = np.random.default_rng(0).random(36) < 0.4


@functools.cache
def means(order):
    """[ranking, tuple of positions, tuple of items]: the mean of P ⊗ ... ⊗ P."""
    matrices = [np.eye(N)[:, positions] for positions in oracle.group(N)]
    powers = np.array([functools.reduce(np.kron, [each] * order) for each in matrices])
    return np.array([np.tensordot(oracle.uniform(text, N), powers, 1) for text in TEXTS])


@pytest.mark.parametrize("order", [2, 3])
def test_placements_of_every_kind_of_ranking(order):
    placed, rng = Placements(parsed(TEXTS, N), order), np.random.default_rng(1)
    tensor, factors, rows = rng.normal(size=N**order), rng.normal(size=36), rng.permutation(36)
    expected = means(order)[rows]
    np.testing.assert_allclose(placed.on_items(tensor, rows), tensor @ expected, atol=1e-12)
    np.testing.assert_allclose(placed.on_positions(tensor, rows), expected @ tensor, atol=1e-12)
    total = np.tensordot(factors, expected, 1)
    np.testing.assert_allclose(placed.total(factors, rows), total, atol=1e-12)


@pytest.mark.parametrize("order", [2, 3])
def test_svd_takes_the_leading_vector_of_the_difference_of_the_class_means(order):
    settings = {"kernel": "high-order", "weights": "learn:svd", "weight_order": order}
    (found,) = rankkern.fit(parsed(TEXTS, N), LABELS, penalty=1, **settings).weights.values()
    difference = means(order)[LABELS].mean(axis=0) - means(order)[~LABELS].mean(axis=0)
    assert found.shape == (N,) * order
    assert np.linalg.norm(found) == pytest.approx(1)
    # At order 3 the largest singular value may be double, and either vector is right.
    assert np.linalg.norm(found.ravel() @ difference) == pytest.approx(
        np.linalg.norm(difference, 2)
    )


@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("penalty", [0.01, 1, 100])
def test_the_alternating_objective_falls_and_never_rises(order, penalty):
    placed, signs = Placements(parsed(TEXTS, N), order), np.where(LABELS, 1, -1)
    with solving():
        rounds = list(alternate(placed, np.arange(36), LABELS, np.full(36, penalty * 1.0)))
    objectives = []
    for tensor, coefficients, intercept in rounds:
        features = tensor @ means(order)
        items = coefficients @ features
        hinge = np.maximum(0, 1 - signs * (features @ items + intercept)).sum()
        objectives.append(items @ items / 2 + tensor @ tensor / 2 + penalty * hinge)
    assert rounds[0].tensor.sum() == {2: 6, 3: 4}[order]
    assert len(objectives) > 1
    assert (np.diff(objectives) < 0).all()


@pytest.mark.parametrize("method", ["svd", "alternating"])
def test_weights_find_the_places_that_matter(method):
    orders, data = uniform(1, 300)
    labels = orders[:, -1] < 2  # only the last place tells
    settings = {"kernel": f"high-order weights=learn:{method}", "penalty": 10}
    model = rankkern.fit(data[:200], labels[:200], **settings)
    assert model.predict(data[200:]).values == list(map(str, labels[200:]))
    (tensor,) = model.weights.values()
    assert 4 in np.unravel_index(np.abs(tensor - np.median(tensor)).argmax(), tensor.shape)
    again = {"kernel": "high-order", "weights": tensor, "scale": "raw", "penalty": 10}
    passed_back = rankkern.fit(data[:200], labels[:200], **again).predict(data[200:])
    np.testing.assert_allclose(passed_back.scores, model.predict(data[200:]).scores, atol=0.02)


def test_three_classes_each_get_weights_against_the_rest():
    data, labels = camps(2, 90, classes=3, noise=0.5)
    found = rankkern.evaluate(data, labels, kernel="high-order weights=learn:svd", penalty=10)
    assert found.best.mean > 0.9
    model = rankkern.fit(data, labels, kernel="high-order weights=learn:svd", penalty=10)
    assert list(model.weights) == ["east", "north", "west"]
    assert np.mean(model.predict(data).values == labels) > 0.9


def test_the_limits_of_learning_are_stated():
    data, labels = camps(1, 20, n=11)
    with pytest.raises(ReachError, match="up to 10 items"):
        rankkern.fit(data, labels, kernel="high-order", weights="learn:svd", weight_order=3)
    with pytest.raises(OptionError, match="2 or 3"):
        rankkern.fit(data, labels, kernel="high-order", weights="learn:svd", weight_order=4)
    with pytest.raises(OptionError, match="--kernel high-order"):
        rankkern.fit(data, labels, kernel="weighted-kendall", weights="learn:svd")


@pytest.mark.parametrize(
    "kernel", ["kendall", "weighted-kendall", "high-order", "high-order weights=learn:alternating"]
)
def test_the_planted_rule_comes_first(kernel):
    orders, data = uniform(4, 200)
    labels = np.where(places(orders)[:, 3] < places(orders)[:, 1], "yes", "no")
    first, second = rankkern.fit(data, labels, kernel=kernel, penalty=10).rules(2)
    assert (first.above, first.below, first.favours, first.weight) == ("d", "b", "yes", 1)
    assert second.weight < 0.7


@pytest.mark.parametrize("kernel", ["kendall", "weighted-kendall"])
@pytest.mark.parametrize("scale", ["cosine", "raw"])
def test_rules_are_the_best_linear_fit_to_the_score_over_all_orders(kernel, scale):
    texts = [text for text in TEXTS if ">" in text]
    model = rankkern.fit(
        parsed(texts, N), np.arange(len(texts)) % 2, kernel=kernel, scale=scale, penalty=10
    )
    scores = model.predict(parsed(spell(oracle.group(N).argsort(axis=1)), N)).scores[:, 0]
    fitted = np.linalg.lstsq(oracle.pair_signs(N), scores - scores.mean())[0]
    expected = {
        pair[:: 1 if weight > 0 else -1]: abs(weight) / np.abs(fitted).max()
        for pair, weight in zip(itertools.combinations("abcd", 2), fitted, strict=True)
    }
    assert {(r.above, r.below): r.weight for r in model.rules(6)} == pytest.approx(expected)
