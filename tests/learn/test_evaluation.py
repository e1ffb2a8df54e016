"""Nested cross-validation with a label, against a twin made of scikit-learn's own search."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC

import rankkern
from rankkern import DataError, OptionError, RankkernWarning, ReachError
from rankkern.kernels import Mallows
from rankkern.learn.api import make_experiment
from rankkern.learn.evaluation import paired_test
from rankkern.learn.experiment import solving
from rankkern.learn.folds import make_folds
from rankkern.operators import ScaledKernel
from tests import oracle
from tests.learn.planted import camps, places, spell, uniform
from tests.samples import parsed

QUICK = {"kernel": "kendall", "penalty": 1, "n_jobs": 1}


@pytest.mark.parametrize("classes", [2, 3])
def test_every_choice_and_prediction_is_that_of_a_plain_nested_search(classes):
    data, labels = camps(1, 60, classes=classes, noise=2)
    grid = {"dispersion": [0.1, 1.0], "penalty": [0.3, 3.0]}
    found = rankkern.evaluate(data, labels, kernel="mallows", folds=3, inner_folds=3, **grid)
    result, codes = found.results[0], np.unique(labels, return_inverse=True)[1]
    grams = {d: oracle.gram(data.to_text(), 5, "mallows", "cosine", dispersion=d) for d in (0.1, 1)}
    for at, fold in enumerate(found._folds):
        train, test, splits = fold.train, fold.test, found._experiment._inner_splits(fold)
        assert sorted(np.concatenate([each.test for each in splits])) == sorted(train)
        inner = [
            [np.searchsorted(train, rows) for rows in (each.train, each.test)] for each in splits
        ]

        def errors(choice, train=train, inner=inner):
            gram = grams[choice[0]][np.ix_(train, train)]
            machine = SVC(kernel="precomputed", C=choice[1])
            return (cross_val_predict(machine, gram, codes[train], cv=inner) != codes[train]).sum()

        d, c = min(((d, c) for d in grams for c in grid["penalty"]), key=errors)
        assert result.chosen[at] == {"dispersion": d, "C": c}
        machine = SVC(kernel="precomputed", C=c).fit(grams[d][np.ix_(train, train)], codes[train])
        expected = machine.predict(grams[d][np.ix_(test, train)])
        assert result._answers[at].tolist() == expected.tolist()
        assert result.scores[at] == pytest.approx((expected == codes[test]).mean())


def test_regression_is_weighted_kernel_ridge_about_the_mean():
    orders, data = uniform(2, 80, n=4)
    counts = np.random.default_rng(0).integers(1, 9, 80)
    values = 100 + places(orders)[:, 0] + np.arange(80) % 2
    found = rankkern.evaluate(replace(data, counts=counts), values, **QUICK | {"penalty": 2})
    assert (found.task, found.metric) == ("regress", "r2")
    gram = oracle.gram(data.to_text(), 4, "kendall")
    for at, fold in enumerate(found._folds):
        train, test = np.repeat(fold.train, counts[fold.train]), fold.test
        mean = values[train].mean()
        ridge = KernelRidge(alpha=0.5, kernel="precomputed")
        ridge.fit(gram[np.ix_(train, train)], values[train] - mean)
        expected = ridge.predict(gram[np.ix_(test, train)]) + mean
        np.testing.assert_allclose(found.results[0]._answers[at], expected, atol=1e-9)
        score = r2_score(values[test], expected, sample_weight=counts[test])
        assert found.results[0].scores[at] == pytest.approx(score)
        assert found.baselines[0]._answers[at] == pytest.approx(mean)
    assert found.results[0].mean > 0.6


def test_counts_weigh_as_repeated_rows():
    data, labels = camps(3, 40, noise=3)
    counts = np.where(labels == "north", 4, 1)
    weighted = replace(data, counts=counts)
    one = rankkern.fit(weighted, labels, **QUICK).predict(data)
    many = rankkern.fit(weighted.expand_counts(), np.repeat(labels, counts), **QUICK).predict(data)
    np.testing.assert_allclose(one.scores, many.scores, atol=1e-9)
    assert rankkern.evaluate(weighted, labels, **QUICK).baselines[0].mean == pytest.approx(0.8)


KERNELS = ["adjacent", "high-order weights=learn:svd", "high-order weights=learn:alternating"]


def test_a_planted_signal_is_found_and_shuffled_labels_score_at_chance():
    data, labels = camps(4, 300)
    settings = {"kernel": KERNELS, "beta": [0.05, 1], "penalty": [0.1, 10], "inner_folds": 2}
    for result in rankkern.evaluate(data[:90], labels[:90], folds=3, **settings).results:
        assert result.mean > 0.95
        assert result.comparisons[0].p_value < 0.01
    shuffled = np.random.default_rng(0).permutation(labels)
    for result in rankkern.evaluate(uniform(5, 300)[1], shuffled, folds=3, **settings).results:
        assert abs(result.mean - 0.5) < 0.09  # three standard errors
    noise = np.random.default_rng(1).normal(size=300)
    assert rankkern.evaluate(data, noise, beta=[0.05, 1], folds=3).results[0].mean < 0.03


@pytest.mark.parametrize("kernel", [*KERNELS, "blend"])
def test_a_folds_predictions_do_not_depend_on_its_test_labels(kernel):
    data, labels = camps(6, 60, noise=3)
    settings = {"kernel": kernel, "folds": 3, "inner_folds": 2, "holdout": True}
    experiment = make_experiment(data, settings | {"labels": labels, "penalty": [0.1, 10]}, False)
    (fold,) = make_folds(experiment.draw, experiment.protocol)
    targets = fold.draw.targets.copy()
    targets[fold.test] ^= 1
    flipped = replace(fold, draw=replace(fold.draw, targets=targets))
    with solving():
        before, after = (experiment.score([each])[0][0] for each in (fold, flipped))
    assert before._answers[0].tolist() == after._answers[0].tolist()
    assert before.mean == pytest.approx(1 - after.mean)


@pytest.mark.parametrize(
    "settings",
    [
        {"kernel": "kendall"},
        {"kernel": "mallows dispersion=auto"},
        {"kernel": "kendall", "landmarks": 20},
        {"task": "rank"},
        {"task": "rank", "order": "a,b", "kernel": "mallows dispersion=auto"},
        {"order": "a,b", "kernel": "kendall"},
    ],
)
def test_one_test_row_changes_the_prediction_of_no_other(settings):
    orders, _ = uniform(12, 50)
    x = np.random.default_rng(0).normal(size=50) + places(orders)[:, 0]
    labels = None if settings.keys() & {"task", "order"} else x + places(orders)[:, 1]

    def predictions():
        data = parsed(spell(orders), 5)
        found = rankkern.evaluate(data, labels, columns={"x": x}, holdout=True, **settings)
        table = found.to_columns()
        return table["id"], [table[each.name] for each in found.results + found.baselines]

    ids, before = predictions()
    row = int(ids[0]) - 1
    x[row] = 1e4
    orders[row] = orders[row, ::-1]
    for one, other in zip(before, predictions()[1], strict=True):
        assert one[1:] == pytest.approx(other[1:], abs=1e-5 if "landmarks" in settings else 1e-9)


def test_a_group_stays_in_one_fold_and_cannot_be_memorised():
    _, people = uniform(7, 60, n=7)
    person = np.repeat(np.arange(60), 4)
    data, labels = people[person], person % 2
    settings = {"kernel": "mallows", "dispersion": 2, "penalty": [1, 10]}
    assert rankkern.evaluate(data, labels, groups=range(240), **settings).results[0].mean > 0.9
    found = rankkern.evaluate(data, labels, groups=person, **settings)
    assert found.results[0].mean < 0.7
    for fold in found._folds:
        for split in fold, *found._experiment._inner_splits(fold):
            assert not set(person[split.train]) & set(person[split.test])


def test_samples_are_of_people_and_can_be_balanced():
    data, labels = camps(8, 40)
    counts = np.where(labels == "east", 50, 1)
    data = replace(data, counts=counts)
    found = rankkern.evaluate(data, labels, sample=30, balance=True, repeats=2, **QUICK)
    first, second = found._folds[0].draw, found._folds[-1].draw
    assert np.bincount(first.targets).tolist() == [15, 15]
    assert first.rows.tolist() != second.rows.tolist()
    assert (first.weights == 1).all()
    assert (np.bincount(first.rows, minlength=40) <= counts).all()
    drawn = rankkern.evaluate(data, labels, sample=800, **QUICK)._folds[0].draw
    assert len(drawn) == 800
    assert (drawn.targets == 0).mean() > 0.97


def test_the_seed_decides_everything_and_the_threads_nothing():
    data, labels = camps(9, 60, noise=3)
    settings = {"kernel": "kendall,mallows", "sample": 40, "repeats": 2, "folds": 2}
    settings |= {"inner_folds": 2, "penalty": [1, 1000]}
    one, two, other = (
        rankkern.evaluate(data, labels, **settings, **own).to_record()
        for own in ({"n_jobs": 1}, {"n_jobs": 3}, {"seed": 1})
    )
    assert one == two
    assert one["results"] != other["results"]


def test_other_columns_and_a_second_ranking_join_as_a_sum_or_a_product():
    orders, data = uniform(10, 160, n=3)
    others, second = uniform(11, 160, n=3)
    first, third = (places(each)[:, 0] < places(each)[:, 1] for each in (orders, others))
    region = np.where(np.arange(160) % 2, "hill", "dale")
    settings = QUICK | {"penalty": 10}

    def score(labels, **own):
        return rankkern.evaluate(data, labels, **settings, **own).results[0].mean

    assert score(region, columns={"age": np.arange(160) % 2 * 30}) == 1
    assert score(third, second=second) == 1
    assert score(first ^ third, second=second, combine="product") == 1
    assert score(first ^ (region == "hill"), columns={"region": region}, combine="product") == 1
    assert score(first ^ (region == "hill"), columns={"region": region}, combine="sum") < 0.8


def test_the_paired_test_widens_the_plain_one_for_shared_rows():
    differences = np.random.default_rng(0).normal(0.02, 0.03, 10)
    plain, reference = paired_test("x", differences, 0.0, 99, 99), stats.ttest_1samp(differences, 0)
    assert plain.p_value == pytest.approx(reference.pvalue)
    assert (plain.low, plain.high) == pytest.approx(tuple(reference.confidence_interval()))
    widened = reference.statistic * np.sqrt((1 / 10) / (1 / 10 + 1 / 4))
    for units, freedom in (99, 9), (6, 5):
        p_value = paired_test("x", differences, 0.25, units, 99).p_value
        assert p_value == pytest.approx(2 * stats.t.sf(widened, freedom))
    assert paired_test("x", np.zeros(5), 0.25, 99, 99).p_value == 1
    assert paired_test("x", np.full(5, 0.1), 0.25, 5, 99).p_value == 1 / 16
    assert paired_test("x", np.full(5, 1 / 12), 0.25, 60, 60).p_value == 1 / 16  # a row a fold
    assert paired_test("x", np.ones(1), 0.25, 99, 99).p_value is None


@pytest.mark.parametrize(
    ("settings", "grid"),
    [
        ({"kernel": "adjacent"}, [{"beta": b} for b in (0.125, 0.375, 1.25, 3.75)]),
        ({"kernel": "adjacent beta=2,1", "scale": "relative"}, [{"beta": 1}, {"beta": 2}]),
        ({"kernel": ("mallows", {"dispersion": 1, "max_order": [1, 2]})}, "max_order"),
        ({"kernel": "weighted-kendall", "weights": "top:3,2"}, "top:2 top:3"),
        ({"kernel": "weighted-kendall", "weights": "top"}, "top:2 top:3 top:4 top:5"),
        ({"kernel": Mallows(0.5)}, []),
    ],
)
def test_grids(settings, grid):
    if isinstance(grid, str):
        tops = [{"weights": top} for top in grid.split()]
        grid = tops if "top" in grid else [{grid: 1}, {grid: 2}]
    found = rankkern.evaluate(*camps(1, 20), penalty=1, folds=2, inner_folds=2, **settings)
    assert [point["setting"] for point in found.results[0].curve] == grid


def test_a_default_grid_goes_on_without_a_value_that_is_out_of_reach(monkeypatch):
    between = ScaledKernel.between

    def refusing(self, *given):
        if self.options.get("beta", 0) > 2:
            raise ReachError("too far")
        return between(self, *given)

    monkeypatch.setattr(ScaledKernel, "between", refusing)
    settings = {"penalty": 1, "folds": 2}
    with pytest.warns(RankkernWarning, match="beta=3.75 is out of reach"):
        assert len(rankkern.evaluate(*camps(1, 20), **settings).results[0].curve) == 3
    with pytest.warns(RankkernWarning, match="beta=3.75 is out of reach"):
        assert rankkern.fit(*camps(1, 20), **settings).chosen["beta"] < 2
    with pytest.raises(ReachError, match="too far"):
        rankkern.evaluate(*camps(1, 20), beta=[1, 3], **settings)


@pytest.mark.parametrize(
    ("labels", "settings", "error", "message"),
    [
        (["x", "y"] * 9 + ["x", None], {}, DataError, r"missing in 1 row \(first: row 20\)"),
        (["1", "2"] * 9 + ["NA", "1"], {}, DataError, "missing in 1 row"),
        (["x"] * 20, {}, DataError, "every row has 'x'"),
        ([1, 1.0] * 10, {}, DataError, "needs two values"),
        (["x"] * 17 + ["y"] * 3, {}, DataError, "'y' has 3 rows, fewer than the 5 folds"),
        (["x", "y"] * 10, {"groups": [1, 2] * 10}, DataError, "has 1 group"),
        (["x", "y"] * 10, {"groups": [""] * 20}, DataError, "row 1 has no value for --group"),
        (["x", "y"] * 10, {"task": "regress"}, DataError, "row 1 has 'x'"),
        (["x", "y"] * 10, {"sample": 30, "balance": True}, DataError, "takes 15 from each"),
        (["x", "y"] * 9, {}, DataError, "there are 20 rankings"),
        (range(20), {"balance": True}, OptionError, "needs classes"),
        (range(20), {"folds": 20}, DataError, "two different values in each"),
        (range(20), {"folds": 1}, OptionError, "--folds"),
        (range(20), {"penalty": "0,1"}, OptionError, "--penalty"),
        (range(20), {"beta": 1}, OptionError, "kendall kernel does not take --beta"),
        (range(20), {"kernel": "kendall,spearman", "beta": 1}, OptionError, "none of the kernels"),
        (range(20), {"kernel": "kendall,kendall"}, OptionError, "twice"),
        (range(20), {"kernel": "adjacent beta=1,-1"}, OptionError, "--beta"),
        (range(20), {"weight_order": 3}, OptionError, "--weight-order needs"),
        (range(20), {"kernel": KERNELS[1]}, OptionError, "learned from classes"),
        (range(20), {"shape": "3+2"}, OptionError, "a label takes no --shape"),
        (["u", "v"] * 10, {"max_memory": "1kB"}, ReachError, "--sample"),
        (None, {}, OptionError, "say what to predict"),
    ],
)
def test_what_cannot_work_gets_a_plain_message(labels, settings, error, message):
    with pytest.raises(error, match=message):
        rankkern.evaluate(uniform(0, 20)[1], labels, **QUICK | settings)


def test_rows_that_are_left_out_are_counted():
    data, labels = camps(1, 30)
    data = replace(data, counts=(np.arange(30) != 5).astype(int))
    found = rankkern.evaluate(data, ["", *labels[1:]], skip_unlabelled=True, **QUICK).to_record()
    assert found["rows"] == 28
    assert [note.split(": ")[1][:5] for note in found["notes"]] == ["1 row", "1 row"]


def test_one_stray_word_does_not_make_every_number_a_class():
    with pytest.raises(DataError, match="holds numbers, but row 120 has 'refused'"):
        rankkern.fit(uniform(0, 120)[1], [*range(119), "refused"], **QUICK)
