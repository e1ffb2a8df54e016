import numpy as np
import pytest

from rankkern.search.kemeny import best_orders
from tests.preferences.twins import gain, keeps, most_gain, stated_pairs
from tests.samples import random_rankings


@pytest.mark.parametrize("whole", [True, False])
def test_no_order_that_keeps_the_pairs_gains_more(whole):
    rng = np.random.default_rng(0)
    gains = rng.integers(3, size=(24, 6, 6)) if whole else rng.normal(size=(24, 6, 6))
    keep = np.array([stated_pairs(text, 6) for text in random_rankings(0, 6, 24)])
    keep[::2] = False
    best = best_orders(gains, keep)
    assert best.proved.all()
    for own, ahead, order in zip(gains, keep, best.orders, strict=True):
        assert keeps(order, ahead)
        assert gain(own, order) == pytest.approx(most_gain(own, ahead))


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_the_optimum_of_twenty_items_but_claims_no_proof(seed):
    gains = np.random.default_rng(seed).normal(size=(20, 20))
    keep = np.zeros((20, 20), dtype=bool)
    keep[[0, 1, 5], [1, 2, 4]] = True
    exact, searched = best_orders(gains, keep), best_orders(gains, keep, exact_items=5)
    assert (exact.proved, searched.proved) == (True, False)
    assert keeps(searched.orders, keep)
    assert gain(gains, searched.orders) == pytest.approx(gain(gains, exact.orders))


def test_many_items_are_proved_where_cycles_are_short():
    gains = np.triu(np.full((300, 300), 5.0), 1)
    gains[range(2, 300, 3), range(0, 300, 3)] = 6
    names = np.random.default_rng(0).permutation(300)
    best = best_orders(gains[np.ix_(names, names)])
    assert best.proved
    assert names[best.orders].tolist() == list(range(300))


@pytest.mark.parametrize("n", [0, 1])
def test_too_few_items_to_order(n):
    assert best_orders(np.zeros((n, n))).orders.tolist() == list(range(n))


@pytest.mark.parametrize("seed", range(8))
def test_the_integer_program_proves_what_the_subsets_prove(seed):
    rng = np.random.default_rng(seed)
    gains = rng.normal(size=(16, 16)) if seed % 2 else rng.integers(2, size=(16, 16))
    keep = np.zeros((16, 16), dtype=bool)
    keep[[0, 1, 5], [1, 2, 4]] = seed < 4
    programmed = best_orders(gains, keep, exact_items=2, restarts=0, program=True)
    assert programmed.proved
    assert keeps(programmed.orders, keep)
    assert gain(gains, programmed.orders) == pytest.approx(
        gain(gains, best_orders(gains, keep).orders)
    )


def test_the_integer_program_proves_a_survey_and_gives_up_on_noise():
    rng = np.random.default_rng(0)
    utilities = rng.normal(size=(100, 60)) + 0.3 * rng.normal(size=60)
    wins = (utilities[:, :, None] > utilities[:, None]).sum(axis=0)
    assert not best_orders(wins, restarts=0).proved
    assert best_orders(wins, restarts=0, program=True).proved
    assert not best_orders(rng.normal(size=(90, 90)), restarts=0, program=True).proved
