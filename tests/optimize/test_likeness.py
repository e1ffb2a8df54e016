"""The search's fast kernel, against `rankkern.gram` and against the definition."""

import itertools

import numpy as np
import pytest

import rankkern
from rankkern.operators.blend import Blend, read_places
from rankkern.operators.posterior import MEAN_VARIANCE, Covariance
from rankkern.optimize.likeness import Likeness


def near_and_far(n, rng):
    base = rng.permutation(n)
    near = [np.insert(np.delete(base, i), j, base[i]) for i, j in rng.integers(n, size=(20, 2))]
    return np.array([*near, base[::-1], rng.permutation(n)])


@pytest.mark.parametrize(
    ("n", "places"),
    [(2, None), (3, "ring"), (9, None), (9, "ring"), (12, "grid:3x4"), (7, "one-way"), (200, None)],
)
def test_it_is_the_blend(n, places):
    rng = np.random.default_rng(n)
    one_way = places == "one-way"
    places = rng.random((n, n)) if one_way else read_places(places, n)
    trials, orders = near_and_far(n, rng), near_and_far(n, rng)
    likeness = Likeness(n, places)
    likeness.extend(0, np.vstack([trials[:5], orders[:3]]))
    likeness.extend(5, trials[5:])
    weights = dict(zip(likeness.names, rng.random(6).tolist(), strict=False))
    covariance = Covariance(weights, {"place": 0.7, "assignment": 3.0}, 0.1)
    new, old = (rankkern.Rankings.from_orders(each, items=range(n)) for each in (orders, trials))
    expected = rankkern.gram(new, old, kernel=Blend(covariance, places), scale="raw")
    # The search holds the distances between places in single precision.
    tolerance = {"rtol": 0, "atol": 1e-11 if places is None else 1e-6}
    values = likeness.kernel(orders, covariance)
    np.testing.assert_allclose(values - MEAN_VARIANCE, expected, **tolerance)
    terms = [covariance.term(*each) for each in likeness.matrices(orders).items()]
    np.testing.assert_allclose(sum(terms), expected, **tolerance)


def test_items_count_by_their_relevance():
    rng = np.random.default_rng(0)
    orders = near_and_far(6, rng)
    relevance = np.array([128.0, 1, 64, 20, 3, 100])
    likeness = Likeness(6, None)
    likeness.extend(0, orders)
    likeness.set_relevance(relevance)
    matrices = likeness.matrices(orders)
    pairs = list(itertools.combinations(range(6), 2))
    for (row, p), (column, q) in itertools.product(enumerate(orders.argsort(axis=1)), repeat=2):
        signs = [np.sign((p[i] - p[j]) * (q[i] - q[j])) for i, j in pairs]
        tau = np.average(signs, weights=[relevance[i] * relevance[j] for i, j in pairs])
        rho = np.average((p - 2.5) * (q - 2.5), weights=relevance) / np.var(p)
        assert matrices["precedence"][row, column] == pytest.approx(tau, abs=1e-12)
        assert matrices["trend"][row, column] == pytest.approx(rho, abs=1e-12)
