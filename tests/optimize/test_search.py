"""`Search`, on simulated problems small enough to enumerate."""

import itertools
import math

import numpy as np
import pytest

from rankkern import DataError, ExhaustedError, OptionError, RankkernWarning, ReachError
from rankkern.optimize.search import Search

TOWNS = np.random.default_rng(1).random((8, 2))
ROADS = np.linalg.norm(TOWNS[:, None] - TOWNS, axis=2)


def tour(order):
    return float(ROADS[order, np.roll(order, 1)].sum())


def run(search, cost, trials):
    for _ in range(trials):
        order = search.ask()
        search.tell(order, cost(order))
    return search


@pytest.mark.parametrize("sign", [1, -1])
def test_it_finds_the_best_tour_and_says_why(sign):
    search = run(Search(range(8), minimize=sign > 0, places="ring"), lambda o: sign * tour(o), 45)
    shortest = min(tour([0, *rest]) for rest in itertools.permutations(range(1, 8)))
    assert search.best.value == pytest.approx(sign * shortest)
    assert tour(search.best.ranking) == pytest.approx(shortest)
    assert search.components[0].name == "adjacency"
    assert len({tuple(trial.ranking) for trial in search.trials}) == 45
    for each in search.suggest(3):
        assert each.predicted == pytest.approx(sign * tour(each.ranking), abs=0.02)
        assert 0 < each.sd < 0.1


def test_a_prediction_does_not_rest_on_trials_under_way_or_on_the_order_of_telling():
    rng = np.random.default_rng(0)
    orders = list(itertools.permutations(range(4)))
    told = [(order, rng.normal() + order.index(0)) for order in orders[:20]]
    searches = Search(range(4)), Search(range(4), seed=1)
    for order, _ in told[::-1]:
        searches[1].tell(order, None)
    searches[1].tell(orders[20], math.nan)
    for search in searches:
        for trial in told:
            search.tell(*trial)
    first, second = (
        {tuple(each.ranking): (each.predicted, each.sd) for each in search.suggest(batch)}
        for search, batch in zip(searches, (4, 3), strict=True)
    )
    assert set(first) == set(orders[20:])
    for order in orders[21:]:
        assert first[order] == pytest.approx(second[order])


def test_the_first_design_is_spread_and_seeded():
    def likeness(orders):
        return np.abs(np.triu(np.corrcoef(np.argsort(orders, axis=1)), 1)).max()

    design = Search(range(12)).ask(batch=8)
    rng = np.random.default_rng(0)
    assert likeness(design) < min(likeness(rng.random((8, 12))) for _ in range(20))
    assert design == Search(range(12)).ask(batch=8)
    assert design != Search(range(12), seed=1).ask(batch=8)


@pytest.mark.parametrize(
    ("items", "require", "admits"),
    [
        ("ab", None, lambda o: True),
        (
            "abcd",
            "a > b & c > d",
            lambda o: o.find("a") < o.find("b") and o.find("c") < o.find("d"),
        ),
        ("abcde", "c > * > a", lambda o: o[0] + o[-1] == "ca"),
        ("abcd", "a = d > b", lambda o: max(o.find("a"), o.find("d")) < o.find("b")),
    ],
)
def test_every_allowed_order_comes_once_and_then_it_says_so(items, require, admits):
    allowed = [list(o) for o in itertools.permutations(items) if admits("".join(o))]
    search = run(Search(list(items), require=require), lambda o: o.index("b"), len(allowed) - 1)
    with pytest.warns(RankkernWarning, match="only 1 untried order of the 5"):
        last = search.ask(batch=5)
    assert sorted([trial.ranking for trial in search.trials] + last) == allowed
    with pytest.raises(ExhaustedError, match="no untried order"):
        search.ask()


def test_the_last_of_many_orders_is_found():
    allowed = [o for o in itertools.permutations(range(7)) if o.index(0) < o.index(1) < o.index(2)]
    search = Search(range(7), require="0 > 1 > 2")
    for order in allowed[:400] + allowed[401:]:
        search.tell(order, None)
    assert search.ask() == list(allowed[400])
    with pytest.raises(ExhaustedError):
        search.ask()


def test_a_requirement_holds_even_if_the_best_trial_breaks_it():
    search = Search(range(9), require="8 > 0 & 3 > 2")
    search.tell(range(9), -100)
    run(search, lambda order: order.index(0) - order.index(8), 20)
    for order in [search.best.ranking, *(trial.ranking for trial in search.trials[1:])]:
        assert order.index(8) < order.index(0)
        assert order.index(3) < order.index(2)


def trend(order):
    return float(np.arange(len(order)) @ order)


@pytest.mark.parametrize(
    ("value", "fails"),
    [
        (tour, lambda order: order.index(0) < order.index(1)),
        (trend, lambda order: order[0] == 7),
        (trend, lambda order: order.index(7) < order.index(5)),
    ],
    ids=["half of all", "the best", "half with the best"],
)
def test_it_learns_to_keep_away_from_failures(value, fails):
    def cost(order):
        return math.nan if fails(order) else value(order)

    values = [trial.value for trial in run(Search(range(8)), cost, 60).trials]
    assert np.isnan(values[20:]).mean() < 0.25


def test_repeats_are_averaged_and_failures_are_never_best():
    search = Search(["a", "b", "c"])
    assert search.best is None
    for order, value in [("abc", 0), ("abc", 10), ("bac", 4), ("cab", math.nan)]:
        search.tell(list(order), value)
    assert (search.best.ranking, search.best.value) == (["b", "a", "c"], 4)
    assert search.components == []


@pytest.mark.parametrize("sign", [1, -1])
def test_the_best_so_far_keeps_to_the_rules_of_the_best(sign):
    search = Search(["a", "b", "c"], minimize=sign > 0, require="a > b")
    told = [("bac", 0), ("abc", 3), ("acb", 1), ("acb", math.nan), ("acb", 9), ("cab", 2)]
    for order, value in told:
        search.tell(list(order), sign * value)
    np.testing.assert_array_equal(search.best_so_far, sign * np.array([math.nan, 3, 1, 1, 3, 2]))
    assert search.best.value == sign * 2


@pytest.mark.parametrize(
    "cost", [lambda o: 7.0, lambda o: 1e200 * tour(o), lambda o: 1e-200 * o[0]]
)
def test_values_of_any_size_or_none(cost):
    search = run(Search(range(8)), cost, 14)
    assert search.best.value == min(trial.value for trial in search.trials)


@pytest.mark.parametrize("huge", [1e9, 1e300])
def test_a_huge_value_does_not_hide_the_rest(huge):
    search = Search(range(12))
    search.tell(np.random.default_rng(0).permutation(12), huge)
    rng = np.random.default_rng(1)
    by_chance = min(trend(rng.permutation(12)) for _ in range(2000))
    assert run(search, trend, 50).best.value < by_chance
    assert "once the worst values are drawn in" in str(search.explanation)


def test_repeats_of_noise_name_no_component():
    rng = np.random.default_rng(0)
    search = Search(range(8))
    for value in rng.normal(size=24):
        order = rng.permutation(8)
        for error in rng.normal(scale=0.1, size=3):
            search.tell(order, value + error)
    assert search.components == []


def test_the_one_trial_that_differs_is_learned_from_among_many():
    rng = np.random.default_rng(0)
    search = Search(range(8))
    for at in range(600):
        search.tell(rng.permutation(8), 4.0 if at == 3 else 5.0)
    assert search.suggest()[0].sd == pytest.approx(600**-0.5, rel=0.5)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda s: s.tell(["a", "b"], 1), DataError, "leaves out 'c'"),
        (lambda s: s.tell(["a", "b", "c", "b"], 1), DataError, "'b' is in the order twice"),
        (lambda s: s.tell(["a", "b", "x"], 1), DataError, "'x' is not one of the items"),
        (lambda s: s.tell(["a", "b", "c"], "fast"), DataError, "not 'fast'"),
        (lambda s: s.tell(["a", "b", "c"], math.inf), DataError, "finite"),
        (lambda s: s.ask(batch=0), OptionError, "batch"),
        (lambda s: Search(s.items, require="a > b & b > c & c > a"), OptionError, "cycle"),
        (lambda s: Search(s.items, require="a > z"), OptionError, "'z' is not one of the items"),
        (lambda s: Search(s.items, places=np.ones((2, 2))), DataError, "3 places"),
        (lambda s: Search(["a", "a"]), DataError, "both named"),
        (lambda s: Search(["a"]), DataError, "at least 2"),
        (lambda s: Search(range(10**9)), ReachError, "up to 200 items"),
        (lambda s: Search(range(20)).ask(batch=10**6), ReachError, "up to 2,500 trials"),
    ],
)
def test_bad_input_is_named(call, error, cause):
    with pytest.raises(error, match=cause):
        call(Search(["a", "b", "c"]))
