"""The search's fast kernel, against `rankkern.gram` and against the definition."""

import itertools

import numpy as np
import pytest

import rankkern
from rankkern.operators.blend import Blend, read_places
from rankkern.operators.posterior import MEAN_VARIANCE, Covariance
from rankkern.optimize.likeness import Likeness
from rankkern.optimize.relevance import Relevance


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


def test_items_and_pairs_count_by_their_relevance():
    rng = np.random.default_rng(0)
    orders = near_and_far(5, rng)
    relevance = Relevance(rng.lognormal(size=5), rng.lognormal(size=10))
    likeness = Likeness(5, None)
    likeness.extend(0, orders)
    likeness.set_relevance(relevance)
    matrices = likeness.matrices(orders)

    def signs(orders):
        places = np.argsort(orders, axis=1)
        return np.sign(places[:, :, None] - places[:, None])

    first, second = np.triu_indices(5, 1)
    weights = relevance.items[first] * relevance.items[second] * relevance.pairs
    pairs = signs(orders)[:, first, second]
    # The search rounds each pair's share to a multiple of 2⁻²⁹.
    np.testing.assert_allclose(
        matrices["precedence"], pairs * weights @ pairs.T / weights.sum(), rtol=0, atol=20 / 2**29
    )
    lengths = np.sqrt(relevance.items)
    trends, of_all = (
        signs(each) @ lengths * lengths for each in (orders, list(itertools.permutations(range(5))))
    )
    expected = trends @ trends.T / np.square(of_all).sum(axis=1).mean()
    np.testing.assert_allclose(matrices["trend"], expected, rtol=0, atol=1e-12)

    covariance = Covariance(dict.fromkeys(likeness.names, 0.3), {"place": 1, "assignment": 2}, 0.1)
    own = likeness.kernel(orders, covariance).diagonal()
    np.testing.assert_allclose(likeness.variances(orders, covariance), own, rtol=1e-12)


def test_the_one_pair_that_matters_is_found():
    rng = np.random.default_rng(0)
    places = rng.random((12, 30)).argsort(axis=0)
    first, second = np.triu_indices(12, 1)
    signs = np.sign(places[second] - places[first])
    relevance = Relevance.equal(12)
    for _ in range(8):
        covariance = signs.T * relevance.pair_shares() @ signs + 1e-3 * np.eye(30)
        whitener = np.linalg.inv(np.linalg.cholesky(covariance))
        relevance = relevance.updated(places, whitener, signs[17] * 1.0, 0.0, 1.0)
    shares = relevance.pair_shares()
    assert shares[17] > 20 * np.delete(shares, 17).max()
