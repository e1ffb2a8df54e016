import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankkern
from rankkern import OptionError, Rankings, ReachError
from rankkern.kernels import AdjacentLimit
from rankkern.kernels.base import Route
from rankkern.kernels.limit.kernel import _LongChains
from tests import oracle
from tests.kernels.routes import chain, drawn, route_name
from tests.samples import parsed

pytestmark = pytest.mark.usefixtures("any_contrast")

FORMS = [chain(3), chain(2), "{} > {} = {}"]


def limit(data, time, **options):
    beta = time * data.n_items**2
    return rankkern.gram(data, kernel="adjacent-limit", beta=beta, scale="relative", **options)


def test_adjacent_approaches_it_as_one_over_n():
    errors = []
    for n in (10, 20, 40):
        data = drawn(FORMS, n, popular=4)
        exact = rankkern.gram(data, beta=0.01 * n * n, scale="relative")
        errors.append(np.abs(exact - limit(data, 0.01)).max())
    assert_allclose(np.divide(errors[:-1], errors[1:]), 2, rtol=0.06)


def test_it_depends_on_n_only_through_the_time():
    assert_array_equal(*(limit(drawn(FORMS, n), 1 / 64) for n in (8, 2**20)))


@pytest.mark.parametrize("time", [1e-4, 0.01, 0.3])
def test_a_pair_has_its_closed_form(time):
    """Among the cosines of two scores, only an odd one with an even one can tell their order."""
    odd, even = np.arange(1, 400, 2.0)[:, None], np.arange(0, 400, 2.0)
    squares = np.where(even, 64, 32) / (math.pi**2 * (odd**2 - even**2)) ** 2
    terms = squares * np.exp(-time * math.pi**2 * (odd**2 + even**2))
    data = Rankings.parse(["a > b", "b > a", "a > c", "c > a", "c > d"], 1000)
    both, one = 2 * terms.sum(), terms[:, 0].sum()
    expected = [1 + both, 1 - both, 1 + one, 1 - one, 1]
    assert_allclose(limit(data, time)[0], expected, rtol=0, atol=1e-13)


def test_no_time_leaves_the_chance_that_both_hold():
    texts = ["a > b > c", "c > a > d", "a > b & c > d", "b = e > a", "a > b > c > d > e"]
    expected = oracle.gram(texts, 5, "adjacent", "relative", beta=0)
    assert_allclose(limit(parsed(texts, 5), 0), expected, rtol=1e-14)


def test_a_very_long_time_leaves_nothing():
    assert_array_equal(limit(drawn(FORMS, 100), 1e6), 1)


def test_chains_of_six_average_to_shorter_ones_and_are_a_kernel():
    """`a > ... > e` is the mean of the six chains that put f somewhere in it."""
    longer = [" > ".join([*"abcde"[:at], "f", *"abcde"[at:]]) for at in range(6)]
    others = drawn([chain(6)], 1000, popular=7).to_text()
    others = [text.translate(str.maketrans("0123456", "abcdefg")) for text in others]
    matrix = limit(Rankings.parse(["a > b > c > d > e", *longer, *others], 1000), 0.01)
    assert_allclose(matrix[1:7].mean(axis=0), matrix[0], rtol=0, atol=1e-12)
    assert np.linalg.eigvalsh(matrix)[0] > -1e-11


def test_the_chains_on_some_items_average_to_one():
    orders = [" > ".join(order) for order in itertools.permutations("abcd")]
    matrix = limit(Rankings.parse([*orders, "d > x > a > y > b"], 100), 0.005)
    assert_allclose(matrix[:24].mean(axis=0), 1, rtol=1e-13)


def test_max_order_is_the_limit_of_adjacent_at_that_order():
    errors = []
    for n in (12, 24):
        data = drawn([chain(3)], n, popular=4)
        exact = rankkern.gram(data, beta=0.01 * n * n, scale="relative", max_order=1)
        errors.append(np.abs(exact - limit(data, 0.01, max_order=1)).max())
    assert errors[0] / errors[1] == pytest.approx(2, rel=0.1)
    assert_array_equal(limit(data, 0.01, max_order=3), limit(data, 0.01))


@pytest.mark.parametrize("tabled", [0, 2, 5])
def test_summing_the_patterns_that_occur_equals_the_whole_tables(monkeypatch, tabled):
    data = drawn([chain(6), chain(5), chain(2), chain(6), "{}"], 100, count=30, popular=7)
    expected = limit(data, 0.1)

    def occurring(self, job, memory):
        return [Route("", lambda _: _LongChains(job, 0.1, tabled), 0, tile=8)]

    monkeypatch.setattr(AdjacentLimit, "routes", occurring)
    assert_allclose(limit(data, 0.1), expected, rtol=0, atol=1e-13)
    assert_allclose(limit(data[:9], 0.1, against=data[4:]), expected[:9, 4:], rtol=0, atol=1e-13)


def test_chains_of_ten_average_to_shorter_ones_and_are_a_kernel():
    nine = list("abcdefghi")
    longer = [" > ".join([*nine[:at], "j", *nine[at:]]) for at in range(10)]
    others = ["j > c > x > a > i > y > e > z > b > h", "d > a > j"]
    data = Rankings.parse([" > ".join(nine), *longer, *others], 100)
    assert route_name(data, "adjacent-limit", beta=2000) == "occurring"
    matrix = limit(data, 0.2)
    assert_allclose(matrix[1:11].mean(axis=0), matrix[0], rtol=0, atol=1e-13)
    assert np.linalg.eigvalsh(matrix)[0] > -1e-12


def test_what_it_cannot_take():
    with pytest.raises(ReachError, match=r"without \*, but row 2"):
        limit(Rankings.parse(["a > b", "c > *"], 50), 0.01)
    with pytest.raises(OptionError, match="no --scale raw"):
        rankkern.gram(drawn(FORMS, 50), kernel="adjacent-limit", scale="raw")
    with pytest.raises(ReachError, match="--beta 10000"):
        limit(drawn([chain(6)], 1000), 1e-6)
