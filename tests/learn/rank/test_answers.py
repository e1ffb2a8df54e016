"""What the model finds in simulated people, and what it must not find."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest

import rankkern
from rankkern import Rankings
from rankkern.errors import CostWarning, DataError, OptionError, ReachError
from rankkern.learn.rank import columns as column_ridge
from rankkern.learn.rank import training_set
from rankkern.learn.tasks import rank as experiment
from rankkern.support import notices
from tests.learn.rank import simulated

QUICK = {"task": "rank", "n_jobs": 1}
HOLDOUT = {"folds": 2, "holdout": True, **QUICK}


def methods(found):
    record = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    return record["results"][0], {each["name"]: each for each in record["baselines"]}


@pytest.mark.parametrize(("n", "length"), [(7, 7), (25, 8)])
def test_the_rest_of_a_ranking_gives_calibrated_pairs(n, length):
    table = simulated.chains(simulated.orders(1600, n)[0], length)
    data = simulated.rankings(table, n, "unknown")
    model, others = methods(rankkern.evaluate(data, shape="rest+3", draws=3, **HOLDOUT))
    assert model["mean"] > others["worths"]["mean"] + 0.1
    assert model["log_loss"] < min(others[x]["log_loss"] for x in ("ridge", "neighbours"))
    assert abs(model["confidence"] - model["accuracy"]) < 0.02


@pytest.mark.parametrize("n", [5, 25])
def test_columns_predict_and_shuffled_columns_do_not(n):
    table, traits = simulated.orders(300, n, popularity=0)
    data = simulated.rankings(table)
    model, others = methods(rankkern.evaluate(data, columns=simulated.columns(traits), **HOLDOUT))
    assert model["mean"] > others["extra-trees"]["mean"] > others["worths"]["mean"] + 0.3
    assert abs(model["confidence"] - model["accuracy"]) < 0.03
    shuffled = simulated.columns(np.random.default_rng(1).permutation(traits))
    model, _ = methods(rankkern.evaluate(data, columns=shuffled, **HOLDOUT))
    assert abs(model["mean"]) < 0.1
    assert model["log_loss"] == pytest.approx(np.log(2), abs=0.02)


@pytest.mark.parametrize(("n", "length"), [(6, 6), (6, 3), (25, 4)])
def test_random_rankings_are_predicted_at_chance(n, length):
    table = simulated.orders(1000, n, taste=0, popularity=0)[0][:, :length]
    data = simulated.rankings(table, n, "last")
    model, others = methods(rankkern.evaluate(data, shape="rest+2", draws=4, **HOLDOUT))
    for each in model, *others.values():
        assert abs(each["mean"]) < 0.09, each["name"]
    assert model["log_loss"] == pytest.approx(np.log(2), abs=0.02)


def test_a_kernel_finds_what_no_linear_model_can():
    rng, texts = np.random.default_rng(0), []
    for one, other in rng.integers(2, size=(200, 2)):
        pairs = "ab"[:: 1 - 2 * one], "cd"[:: 1 - 2 * other], "ef"[:: 1 - 2 * (one ^ other)]
        texts.append(" & ".join(" > ".join(pair) for pair in pairs))
    model, others = methods(rankkern.evaluate(Rankings.parse(texts), order="e,f", **HOLDOUT))
    assert model["mean"] == 1
    assert others["no-kernel"]["mean"] < 0.3


def test_a_group_is_never_split():
    table = simulated.orders(40, 5, taste=0, popularity=0)[0].repeat(6, axis=0)
    data, person = simulated.rankings(table), np.arange(40).repeat(6)
    columns = {"x": np.random.default_rng(0).normal(size=40)[person]}
    assert rankkern.evaluate(data, columns=columns, **HOLDOUT).best.mean > 0.5
    model, _ = methods(rankkern.evaluate(data, columns=columns, groups=person, **HOLDOUT))
    assert abs(model["mean"]) < 0.2
    assert model["confidence"] < 0.62


def test_recommendations_follow_a_lists_company():
    table = simulated.orders(1100, 150, taste=3)[0]
    model = rankkern.fit(simulated.rankings(table[:1000, :8], 150, "last"), **QUICK)
    liked = [{f"i{at}" for at in row} for row in table[1000:, 3:8]]
    found = model.predict(simulated.rankings(table[1000:, :3], 150, "last"), top=5).values
    hits = sum(len(own & set(text.split(" > "))) for own, text in zip(liked, found, strict=True))
    popular = set(model.predict(top=5).values[0].split(" > "))
    assert hits > 2 * sum(len(own & popular) for own in liked)


def pairs_of(data, **settings):
    model = rankkern.fit(data, **settings, **QUICK)
    return model.predict(Rankings.parse(["a > b", "*"]), pair_probabilities=True).pairs


def test_counts_are_people_and_weights_have_no_unit():
    texts, counts = ["a > b > c > d", "b > a > d > c", "c > a > *"], np.array([9, 4, 2])
    data = Rankings.parse(texts)
    assert pairs_of(data, counts=counts) == pairs_of(
        Rankings.parse(np.repeat(texts, counts).tolist())
    )
    one, other = (pairs_of(data, counts=counts, survey_weights=[x, 8 * x, 0]) for x in (1, 1024))
    assert one == other
    assert (one["above"][-1], one["below"][-1]) == ("d", "c")


def test_a_huge_count_is_held_out_in_parties(monkeypatch):
    monkeypatch.setattr(training_set, "_MOST_EXPANDED", 100)
    data, counts = Rankings.parse(["a > b", "b > a"]), np.array([3, 1]) * 10**12
    assert pairs_of(data, counts=counts)["probability"] == [pytest.approx(0.75, abs=0.03)]


def test_items_that_no_row_names_cost_nothing():
    texts = ["a > b > *", "a > c > *", "d > e > *", "e > d > *"] * 10
    data, new = Rankings.parse(texts, 20_000_000), Rankings.parse(["d > *", "z > a", "* > y"])
    rankkern.fit(data, **QUICK).predict(new)  # whatever must load
    tracemalloc.start()
    model = rankkern.fit(data, **QUICK)
    found = model.predict(new, pair_probabilities=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    first, second, third = (text.split(" > ") for text in found.values)
    assert (first[:2], first[-1], len(first)) == (["d", "e"], "*", 6)
    assert second.index("z") < second.index("a")
    assert (sorted(second), third[-2:]) == (list("*abcdez"), ["*", "y"])
    assert set(found.pairs["above"] + found.pairs["below"]) == set("abcdez")
    assert model.predict(new[1]).values == found.values[1:2]
    with pytest.raises(DataError, match="--top 5 is more than the 4 items left"):
        model.predict(new, top=5)
    assert rankkern.evaluate(data, **HOLDOUT).best.mean > 0


def test_a_few_unnamed_items_are_listed():
    model = rankkern.fit(Rankings.parse(["a > b > *"] * 3, 4), **QUICK)
    assert model.predict().values == ["a > b > #3 > #4"]


def test_a_model_says_which_rows_it_left_out():
    model = rankkern.fit(Rankings.parse(["a > b", "a = b", "a > b"]), **QUICK)
    assert "Left out for stating no pair: 1 row (first: row 2)." in model.notes


def test_one_row_is_enough_for_a_model():
    model = rankkern.fit(Rankings.parse(["b > a > c"]), columns={"x": [1]}, **QUICK)
    assert model.predict(columns={"x": [5, None]}).values == ["b > a > c"] * 2


def test_threads_change_nothing_and_results_can_be_kept():
    table, traits = simulated.orders(60, 5)
    settings = {"task": "rank", "shape": "2+2", "columns": simulated.columns(traits), "folds": 2}
    one, two = (rankkern.evaluate(simulated.rankings(table), n_jobs=x, **settings) for x in (1, 2))
    assert pickle.loads(pickle.dumps(one)).to_dict() == two.to_dict()
    assert [each.name for each in one.baselines][-3:] == ["neighbours", "extra-trees", "density"]
    assert len(one.to_frame()) == 60 * 20
    assert one.plot().axes
    assert "neighbours" in one._repr_html_()


def test_large_jobs_say_what_they_do(monkeypatch):
    monkeypatch.setattr(experiment, "_MOST_VOTERS", 20)
    monkeypatch.setattr(column_ridge, "_MOST_CENTRES", 30)
    monkeypatch.setattr(notices, "LONG_SECONDS", 0)
    table, traits = simulated.orders(80, 6)
    data, columns = simulated.rankings(table), simulated.columns(traits)
    with pytest.warns(CostWarning, match="--landmarks"):
        assert rankkern.fit(data, columns=columns, **QUICK).name == "none"
    with pytest.warns(CostWarning):
        notes = rankkern.evaluate(data, columns=columns, order="i0,i1", holdout=True, **QUICK).notes
    assert "no kernel on rankings" in notes[0]
    assert "up to 30 of them as centres" in notes[1]
    with pytest.warns(CostWarning):
        model = rankkern.fit(data, landmarks=10, **QUICK)
    assert (model.name, len(model.to_dict()["mass"]) <= 10) == ("kendall", True)


def test_what_cannot_fit_is_refused():
    table, traits = simulated.orders(2000, 40)
    data = simulated.rankings(table)
    needs = set()
    for limit in "100MB", "200MB":
        with pytest.raises(ReachError, match="--landmarks 256") as refusal:
            rankkern.fit(data, columns=simulated.columns(traits), max_memory=limit, **QUICK)
        needs.add(str(refusal.value).split(", and --max-memory")[0])
    assert len(needs) == 1  # so the limit that it names is not raised again
    with pytest.raises(ReachError, match="--top or --order"):
        rankkern.fit(data[:5], **QUICK).predict(data, pair_probabilities=True, max_memory="100MB")
    with pytest.raises(OptionError, match="takes no --order"):
        rankkern.fit(data, order="i0,i1", **QUICK)


@pytest.mark.parametrize("seed", range(3))
def test_items_that_a_row_puts_last_speak_against_their_like(seed):
    rng = np.random.default_rng(seed)
    tastes = rng.gumbel(size=(200, 40)) + 3 * (np.arange(40) // 20 == np.arange(200)[:, None] % 2)
    lists = rankkern.Rankings.from_orders(np.argsort(-tastes)[:, :5].tolist(), unranked="last")
    new = rankkern.Rankings.parse(["1 > 2 > *", "* > 1 = 2", "21 > * > 1 > 2", "* > 21"])
    orders = rankkern.fit(lists, **QUICK).predict(new, top=3).values
    camps = [{int(item) // 20 for item in order.split(" > ")} for order in orders]
    assert camps == [{0}, {1}, {1}, {0}]


@pytest.mark.parametrize("scale", ["cosine", "raw"])
def test_a_scale_alone_keeps_the_default_kernel(scale):
    data = simulated.rankings(simulated.orders(20, 4)[0])
    assert rankkern.fit(data, scale=scale, **QUICK).name == "kendall"
