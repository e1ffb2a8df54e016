import itertools

import numpy as np
import pytest
from sklearn.svm import SVC

import rankkern
from rankkern import DataError, OptionError, ReachError
from tests import oracle
from tests.learn.planted import camps, places, spell, uniform
from tests.samples import parsed

QUICK = {"penalty": 1, "beta": 0.5, "folds": 3, "n_jobs": 1}


def certain_pairs(text, n):
    """The pairs (better, worse) on which all of a ranking's total orders agree."""
    positions = oracle.group(n)[oracle.uniform(text, n) > 0]
    pairs = itertools.permutations(range(n), 2)
    return {(a, b) for a, b in pairs if (positions[:, a] < positions[:, b]).all()}


def test_a_pair_is_an_svm_of_true_rankings_against_their_twins():
    data, _ = camps(1, 30, noise=2)
    model = rankkern.fit(data, order="a,e", **QUICK)
    texts = {True: [], False: []}
    for text in data.to_text():
        order = text.split(" > ")
        rest, pair = ([x for x in order if (x in "ae") == own] for own in (False, True))
        for true in texts:
            texts[true].append(f"{' > '.join(rest)} & {' > '.join(pair[:: 1 if true else -1])}")
    new = ["b > c > d & a > e", "b > c > d & e > a"]
    gram = oracle.gram(texts[True] + texts[False] + new, 5, "adjacent", "cosine", beta=0.5)
    machine = SVC(kernel="precomputed", tol=1e-8).fit(gram[:60, :60], np.arange(60) < 30)
    found = model.predict(parsed(["b > c > d", "e > b > c > a > d"], 5))
    assert found.names == ["a > e", "e > a"]
    for scores in found.scores:  # what a new person says of a and e is not looked at
        np.testing.assert_allclose(scores, machine.decision_function(gram[60:, :60]), atol=5e-3)


@pytest.mark.parametrize(
    ("question", "chance"),
    [
        ({"shape": "3+2"}, 1 / 2),
        ({"shape": "rest+2", "draws": 2}, 1 / 2),
        ({"shape": "2+3"}, 1 / 6),
        ({"order": "a,b,c"}, 1 / 6),
        ({"order": "a,b", "given": "c,d"}, 1 / 2),
    ],
)
def test_uniformly_random_rankings_score_at_chance(question, chance):
    found = rankkern.evaluate(uniform(2, 300)[1], **question, **QUICK)
    for result in found.results + found.baselines:
        assert abs(result.mean - chance) < 3 * np.sqrt(chance * (1 - chance) / 300)


def test_random_top_lists_score_at_chance():
    orders, _ = uniform(3, 400)
    data = parsed([text + " > *" for text in spell(orders[:, :3], 5)], 5)
    for question in {"shape": "rest+2"}, {"order": "a,b"}:
        assert abs(rankkern.evaluate(data, **question, **QUICK).best.mean - 0.5) < 0.08


@pytest.mark.parametrize("question", [{"shape": "3+2"}, {"shape": "2+3"}, {"order": "a,c,e"}])
def test_a_condition_that_tells_the_camp_beats_the_majority(question):
    data, _ = camps(4, 300, noise=0.3)
    found = rankkern.evaluate(data, **question, **QUICK | {"penalty": 10})
    assert found.best.mean > 0.85
    assert found.baselines[0].mean < 0.6


def test_columns_alone_predict_an_order():
    data, camp = camps(5, 60, noise=0.2)
    model = rankkern.fit(data, order="c,a,e", shape="0+3", columns={"camp": camp}, **QUICK)
    found = model.predict(columns={"camp": ["north", "east"]})
    assert found.values == ["e > c > a", "a > c > e"]
    assert found.scores.shape == (2, 6)


def test_each_case_is_true_to_its_person_who_stays_in_one_fold():
    orders, data = uniform(6, 30)
    found = rankkern.evaluate(data, shape="2+3", draws=3, **QUICK | {"penalty": [0.1, 1]})
    cases = found._folds[0].draw
    for fold in found._folds:
        for split in fold, *found._experiment._inner_splits(fold):
            assert not set(cases.rows[split.train]) & set(cases.rows[split.test])
    texts = cases.inputs.rankings.to_text()
    for row, points, target in zip(cases.rows, cases.points, cases.targets, strict=True):
        truth = certain_pairs(spell(orders)[row], 5)
        holds = [certain_pairs(texts[point], 5) <= truth for point in points]
        assert holds == [at == target for at in range(6)]
    table = found.to_columns()
    for name, order in zip(table["id"], table["truth"], strict=True):
        ranks = places(orders)[int(name) - 1, ["abcde".index(x) for x in order.split(" > ")]]
        assert (np.diff(ranks) > 0).all()


def test_the_majority_order_comes_from_the_training_people():
    orders, data = uniform(7, 31)
    found = rankkern.evaluate(data, order="a,b", **QUICK)
    first = places(orders)[:, 0] < places(orders)[:, 1]
    for fold, score in zip(found._folds, found.baselines[0].scores, strict=True):
        share = first[fold.train].mean()
        if share != 0.5:
            assert score == pytest.approx((first[fold.test] == (share > 0.5)).mean())


def test_rows_that_say_too_little_are_counted_and_all_others_are_used():
    texts = ["a > b > c & d > e", "a > b", "c > b > a & e > d"] * 300
    found = rankkern.evaluate(parsed(texts, 5), shape="3+2", **QUICK)
    assert (found.rows, found.best.mean) == (600, 1)
    assert "300 rows (first: row 2)" in found.notes[0]


@pytest.mark.parametrize(
    ("question", "error", "message"),
    [
        ({"task": "conditional"}, OptionError, "needs --shape"),
        ({"shape": "top-3"}, OptionError, "as in 3"),
        ({"shape": "3+1"}, OptionError, "from 2 to 5"),
        ({"shape": "4+2"}, OptionError, "more than the 5 items"),
        ({"shape": "3+2", "order": "a,b,c"}, OptionError, "does not fit"),
        ({"order": "a,z"}, DataError, "no item is named 'z'"),
        ({"order": "a,a"}, OptionError, "twice"),
        ({"order": "a,b", "given": "b,c"}, OptionError, "in both"),
        ({"order": "a,b", "draws": 0}, OptionError, "--draws"),
        ({"order": "a,b", "columns": {"x": range(20)}, "combine": "sum"}, OptionError, "product"),
    ],
)
def test_a_question_that_cannot_be_asked(question, error, message):
    with pytest.raises(error, match=message):
        rankkern.evaluate(uniform(0, 20)[1], **question, **QUICK)


def test_a_model_learns_from_everyone_or_stops():
    data = uniform(0, 900, n=10)[1]
    settings = {"order": "a,b,c", "kernel": "kendall", "penalty": 1, "max_memory": "100MB"}
    with pytest.raises(ReachError, match="--sample"):
        rankkern.fit(data, **settings)
    assert rankkern.fit(data, sample=50, **settings).predict(data[:1]).scores.shape == (1, 6)


CAMPS = parsed(["a > b > c > d > e", "e > d > c > b > a"] * 30, 5)


@pytest.mark.parametrize(
    "kernel", ["kendall", "spearman", "weighted-kendall", "adjacent beta=1 max-order=1"]
)
def test_a_linear_kernel_sees_the_condition(kernel):
    found = rankkern.evaluate(CAMPS, order="a,b", kernel=kernel, penalty=10, n_jobs=1)
    assert [each.mean for each in (found.best, found.baselines[1])] == [1, 1]
    assert found.baselines[0].mean <= 0.5


def test_a_linear_kernel_multiplies_the_condition_and_the_order(monkeypatch):
    settings = {"order": "a,b", "kernel": "kendall", "penalty": 10}
    conditions = ["c > d > e", "e > c", "a > b"]
    found = rankkern.fit(CAMPS, **settings).predict(parsed(conditions, 5))
    monkeypatch.setattr("rankkern.learn.machines.weights._MOST_WEIGHTS", 0)
    model = rankkern.fit(CAMPS, **settings)
    known, part = model._support, model._parts[0]
    alike = np.zeros((3, len(known)))  # the last says nothing but of a and b
    alike[:2] = rankkern.gram(parsed(conditions[:2], 5), known.condition, kernel="kendall")
    orders = rankkern.gram(parsed(["a > b", "b > a"], 5), known.rankings, kernel="kendall")
    expected = ((1 + alike) / 2 * part.coefficients[:, 0]) @ orders.T + part.intercepts
    np.testing.assert_allclose(found.scores, expected, atol=1e-12)
    assert found.values[:2] == ["a > b", "b > a"]


@pytest.mark.parametrize("size", [{"max_memory": "200MB"}, {"draws": 10**9}])
def test_too_many_twins_are_refused_before_any_is_built(size):
    with pytest.raises(ReachError, match="--task rank lists no orders"):
        rankkern.evaluate(uniform(0, 2000, n=10)[1], shape="5+5", **size)
