import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankkern
from rankkern import OptionError, Rankings, ReachError
from tests import oracle
from tests.samples import parsed, random_rankings


def mallows(data, **options):
    return rankkern.gram(data, kernel="mallows", **options)


@pytest.mark.parametrize("scale", ["raw", "relative", "cosine"])
@pytest.mark.parametrize("dispersion", [0.0, 1e-9, 0.3, 5.0, 1e300])
def test_partial_rankings_at_any_dispersion(scale, dispersion):
    texts = random_rankings(5, 5, 9)
    expected = oracle.gram(texts, 5, "mallows", scale, dispersion=dispersion)
    found = mallows(parsed(texts, 5), dispersion=dispersion, scale=scale)
    assert_allclose(found, expected, rtol=0, atol=1e-13 * expected.max())


@pytest.mark.parametrize("scale", ["raw", "relative", "cosine"])
def test_total_orders_get_the_same_values_beside_a_partial_ranking(scale):
    texts = random_rankings(6, 7, 5, ("total",))
    mixed = mallows(parsed([*texts, "a > b"], 7), scale=scale)
    assert_allclose(mixed[:5, :5], mallows(parsed(texts, 7), scale=scale), rtol=1e-12)


def test_first_places_at_large_n_follow_the_geometric_law():
    n, q = 200, math.exp(-0.5)
    data = Rankings.parse(["a > *", "b > *", "* > a"], n)
    law = q ** np.arange(n) * (1 - q) / (1 - q**n)  # of where the first item goes
    expected = n * np.array([law[0], (1 - law[0]) / (n - 1), law[-1]])
    assert_allclose(mallows(data, dispersion=0.5, scale="relative")[0], expected, atol=1e-12)
    with pytest.raises(ReachError, match="underflow"):
        mallows(data, dispersion=5.0, scale="raw")


def test_total_orders_need_nothing_precomputed(cache_dir):
    assert rankkern.precompute(shapes=["total"], n_items=50, kernel="mallows") == []
    assert not list(cache_dir.iterdir())


@pytest.mark.parametrize("dispersion", [-1, math.nan, math.inf, "1"])
def test_a_bad_dispersion_is_explained(dispersion):
    with pytest.raises(OptionError, match="--dispersion must be"):
        mallows(parsed(["a > b"], 3), dispersion=dispersion)
