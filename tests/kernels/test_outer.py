import math

import numpy as np
import pytest

import rankkern
from rankkern import OptionError, Rankings, ReachError
from rankkern.errors import ZeroLengthWarning
from rankkern.kernels.exponentials import exponentiate
from tests import oracle
from tests.samples import parsed, random_rankings


def test_the_exponential_is_the_library_s_to_two_roundings():
    rng = np.random.default_rng(0)
    powers = np.r_[-np.inf, 0.0, -np.geomspace(1e-300, 707, 5000), rng.uniform(-9, 709, 5001)]
    exponentiate(found := powers[None].copy())
    np.testing.assert_allclose(found[0, 2:], np.exp(powers[2:]), rtol=4.5e-16)
    assert found[0, :2].tolist() == [0, 1]


def test_a_gaussian_of_kendall_is_mallows_on_total_orders():
    data = parsed(random_rankings(0, 9, 300, ("total",)), 9)
    found = rankkern.gram(data, kernel="kendall", outer="gaussian", gamma=0.2 * math.comb(9, 2) / 4)
    np.testing.assert_allclose(found, rankkern.gram(data, kernel="mallows", dispersion=0.2), 1e-13)


@pytest.mark.parametrize("degree", [1, 2, 5])
def test_a_polynomial_of_a_table_kernel(degree):
    texts, options = random_rankings(2, 4, 9), {"beta": 0.5, "gamma": 0.3, "degree": degree}
    run = {"kernel": "adjacent", "scale": "relative", "outer": "polynomial"} | options
    np.testing.assert_allclose(rankkern.gram(parsed(texts, 4), **run), oracle.gram(texts, 4, **run))


def test_a_ranking_of_zero_length_is_still_reported():
    with pytest.warns(ZeroLengthWarning):
        found = rankkern.gram(
            Rankings.parse(["a > b", "a = b"]), kernel="kendall", outer="gaussian"
        )
    np.testing.assert_allclose(found, [[1, 1 / math.e], [1 / math.e, 1]])


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"gamma": 1.0}, OptionError, "needs --outer"),
        ({"outer": "cubic"}, OptionError, "gaussian or polynomial"),
        ({"outer": "gaussian", "degree": 2}, OptionError, "--degree is for"),
        ({"outer": "gaussian", "gamma": -1}, OptionError, "--gamma must be"),
        ({"outer": "polynomial", "degree": 0}, OptionError, "--degree must be"),
        ({"outer": "polynomial", "degree": 2000}, ReachError, "overflow"),
    ],
)
def test_bad_options_are_explained(options, error, words):
    with pytest.raises(error, match=words):
        rankkern.gram(Rankings.parse(["a > b"]), kernel="kendall", **options)
