import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from rankkern import Rankings
from rankkern.preferences import stated as module
from rankkern.preferences.stated import Stated
from tests.preferences.twins import stated_pairs
from tests.samples import parsed, random_rankings


@pytest.mark.parametrize(("n", "cells"), [(3, 1 << 20), (5, 1 << 20), (6, 7)])
def test_every_view_holds_the_pairs_of_every_order(n, cells, monkeypatch):
    monkeypatch.setattr(module, "CELLS", cells)
    texts = [*random_rankings(n, n, 90), "a = b", "a > * & b > c", "* > a & c > b"]
    stated, rng = Stated.of(parsed(texts, n)), np.random.default_rng(n)
    ahead = np.array([stated_pairs(text, n) for text in texts])
    signs = ahead.astype(int) - ahead.transpose(0, 2, 1)
    weights = rng.random(len(texts))
    first, second = rng.integers(n, size=(2, len(texts), 4))

    assert (stated.ahead() == ahead).all()
    assert (stated.wins() == ahead.sum(axis=0)).all()
    assert stated.wins(weights) == pytest.approx(np.tensordot(weights, ahead, 1), abs=1e-12)
    assert (np.array(stated.tallies()) == [ahead.sum(axis=2), ahead.sum(axis=1)]).all()
    assert (stated.pair_counts() == ahead.sum(axis=(1, 2))).all()
    assert (stated.signs(first[0], second[0]) == signs[:, first[0], second[0]]).all()
    assert (
        stated.signs(first, second) == signs[np.arange(len(texts))[:, None], first, second]
    ).all()

    listed = stated.pair_list()
    rebuilt = np.zeros_like(signs)
    np.add.at(rebuilt, (listed.rows, listed.first, listed.second), listed.signs.astype(int))
    assert (rebuilt == np.triu(signs)).all()
    assert len(listed.rows) == (stated.pair_counts() + stated.draw_counts()).sum()

    items = rng.permutation(n)[:2]
    columns = rng.normal(size=(len(texts), 3))
    among = ahead[:, items][:, :, items]
    assert (stated.ahead(items) == among).all()
    assert stated.wins(columns, items) == pytest.approx(np.tensordot(columns.T, among, 1))


def test_only_a_stated_tie_is_a_draw():
    texts = ["a = b", "c > a = b > d", "c > a = b > d", "d > *", "a = c = d > *"]
    stated = replace(Stated.of(parsed(texts, 4)), screens=np.arange(5) == 2)
    assert stated.draw_counts().tolist() == [1, 1, 0, 0, 3]
    draws = [[0, 3, 16, 16], [3, 0, 0, 0], [16, 0, 0, 16], [16, 0, 16, 0]]
    assert stated.draws(2 ** np.arange(5)).tolist() == draws
    assert stated.draws(items=np.array([3, 0])).tolist() == [[0, 1], [1, 0]]
    listed = stated[1:].pair_list()
    assert sorted(listed.rows[listed.signs == 0]) == [0, 3, 3, 3]


def test_the_order_of_chosen_items():
    stated = Stated.of(parsed(["c > a > d > b", "b > *", "b > d > *", "a > b & a > d"], 4))
    orders, strict = stated.order_of(np.array([0, 1, 3]))
    assert strict.tolist() == [True, False, True, False]
    assert orders[strict].tolist() == [[0, 2, 1], [1, 2, 0]]


def test_a_pair_that_nobody_states_has_exactly_no_wins():
    stated = Stated.of(Rankings.parse(["a > b > *", "a > b > c > *", "a > c > b > d"] * 50))
    wins = stated.wins(np.random.default_rng(0).random(150))
    assert not wins[:, 0].any()
    assert not wins.diagonal().any()


def test_items_that_no_row_names_cost_nothing():
    rankings = Rankings.parse(["c > a > *", "a > *"], items=list("abc"), n_items=10**9)
    tracemalloc.start()
    stated = Stated.of(rankings, also=[7])
    wins = stated.wins()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert stated.items.tolist() == [0, 2, 7]
    assert wins.tolist() == [[0, 1, 2], [1, 0, 1], [0, 0, 0]]
    assert peak < 10**7
