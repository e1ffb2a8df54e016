import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankkern
from rankkern import OptionError, Rankings
from rankkern.kernels import Adjacent, FunctionKernel, Kendall, LowOrder
from rankkern.kernels.spectral import low_order
from tests import oracle
from tests.kernels.routes import chain, drawn, route_name
from tests.samples import parsed, random_rankings
from tests.settings import SETTINGS

pytestmark = pytest.mark.usefixtures("any_contrast")


@pytest.fixture
def only(monkeypatch):
    every_route = LowOrder.routes

    def choose(name):
        def routes(self, job, memory):
            return [route for route in every_route(self, job, memory) if route.name == name]

        monkeypatch.setattr(LowOrder, "routes", routes)

    return choose


@pytest.mark.parametrize("kernel", ["adjacent", "transposition", "diffusion", "mallows"])
@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("route", ["tuples", "table", "product"])
def test_each_route_equals_the_projection_by_enumeration(only, kernel, order, route):
    only(route)
    texts = random_rankings(order, 5, 9)
    options = SETTINGS[kernel][0] | {"max_order": order, "scale": "raw"}
    expected = oracle.gram(texts, 5, kernel, **options)
    found = rankkern.gram(parsed(texts, 5), kernel=kernel, cache=False, **options)
    assert_allclose(found, expected, rtol=0, atol=1e-13 * expected.max())


@pytest.mark.parametrize("order", [2, 3])
def test_many_rows_of_many_shapes_against_others(only, monkeypatch, order):
    only("tuples")
    monkeypatch.setattr(low_order, "_LOOK_UPS_PER_TILE", 2**16)
    texts = random_rankings(7, 6, 150, ["total", "total", "tied top", "chain", "partial order"])
    expected = oracle.gram(texts, 6, "adjacent", "cosine", beta=0.5, max_order=order)
    data = parsed(texts, 6)
    assert_allclose(rankkern.gram(data, beta=0.5, max_order=order), expected, rtol=0, atol=1e-13)
    found = rankkern.gram(data[:20], data[20:], beta=0.5, max_order=order)
    assert_allclose(found, expected[:20, 20:], rtol=0, atol=1e-13)


def test_the_highest_order_is_the_whole_kernel():
    data = parsed(random_rankings(0, 5, 9), 5)
    for order in (4, 1000):
        assert_array_equal(rankkern.gram(data, max_order=order), rankkern.gram(data))


def test_long_rankings_keep_their_kernel_with_short_ones():
    """A ranking of two items has nothing above order 2, so the projection loses nothing of it."""
    short = Rankings.parse(["0 > 1", "2 > 0 > *", "1 > * > 3"], 14)
    long = drawn([chain(5), f"{chain(3)} & {chain(2)}", "{} = " + chain(3) + " > *"], 14, 6, 5)
    assert route_name(long, "adjacent", max_order=2) == "tuples"
    found = rankkern.gram(short, long, max_order=2, scale="relative")
    assert_allclose(found, rankkern.gram(short, long, scale="relative"), rtol=0, atol=1e-12)


def test_total_orders_of_twenty_under_transposition_follow_the_characters():
    n, beta = 20, 0.05
    positions = np.argsort(np.random.default_rng(0).random((30, n)), axis=1)
    positions[1:10, 4:] = np.sort(positions[1:10, 4:])
    moves = np.take_along_axis(positions[None], np.argsort(positions)[:, None], axis=2)
    fixed = (moves == np.arange(n)).sum(axis=2)
    swaps = ((np.take_along_axis(moves, moves, axis=2) == np.arange(n)).sum(axis=2) - fixed) / 2
    expected = (
        1
        + (n - 1) * np.exp(-beta * n) * (fixed - 1)
        + n * (n - 3) / 2 * np.exp(-beta * (2 * n - 2)) * (fixed * (fixed - 3) / 2 + swaps)
        + (n - 1) * (n - 2) / 2 * np.exp(-beta * 2 * n) * ((fixed - 1) * (fixed - 2) / 2 - swaps)
    )
    data = Rankings.from_ranks(positions + 1)
    found = rankkern.gram(data, kernel="transposition", beta=beta, max_order=2, scale="relative")
    assert_allclose(found, expected, rtol=0, atol=1e-13 * expected.max())


@pytest.mark.parametrize(("n", "order"), [(50, 2), (15, 3)])
def test_the_promised_sizes_are_in_reach(n, order):
    forms = [chain(n), chain(n // 2), "{} = " + chain(9) + " > *", f"{chain(6)} & {chain(5)}"]
    assert route_name(drawn(forms, n, 1000, n), "adjacent", max_order=order) == "tuples"


def test_any_kernel_given_by_its_matrices_can_be_projected():
    texts = random_rankings(0, 4, 9)
    on_orders = oracle.DEFINITIONS["mallows"](4, 0.3)
    kernel = LowOrder(FunctionKernel(on_orders[0]), 1)
    expected = oracle.mean_over_sets(oracle.projected(on_orders, 4, 1), texts, 4, "raw")
    assert_allclose(
        rankkern.gram(parsed(texts, 4), kernel=kernel, scale="raw"), expected, rtol=1e-12
    )


def test_wrong_orders_and_kernels_are_named():
    for order in (0, -1, 1.5):
        with pytest.raises(OptionError, match="--max-order must be"):
            rankkern.kernels.make_kernel("adjacent", max_order=order)
    with pytest.raises(OptionError, match="for the diffusion kernels"):
        LowOrder(Kendall(), 2)


def test_projecting_twice_keeps_the_lower_order_and_its_own_cache_entries():
    texts = random_rankings(0, 5, 9)
    data, kernel = parsed(texts, 5), Adjacent(0.3)
    for projected, order in [(LowOrder(LowOrder(kernel, 1), 2), 1), (LowOrder(kernel, 2), 2)]:
        expected = oracle.gram(texts, 5, "adjacent", "cosine", max_order=order, beta=0.3)
        assert_allclose(rankkern.gram(data, kernel=projected), expected, rtol=0, atol=1e-13)
        assert projected.options(5)["max_order"] == order
