"""Metrics, class weights, survey weights and the least-squares machine."""

import itertools
import json

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

import rankkern
from rankkern import OptionError, ReachError
from rankkern.learn.machines import metrics
from tests.cli.running import run, write_table
from tests.learn.planted import camps, places, uniform

QUICK = {"kernel": "kendall", "folds": 3, "n_jobs": 1}


def rare(seed, count=300):
    """One in ten is sick, which is likelier with a above b, but never likelier than not."""
    orders, data = uniform(seed, count)
    risk = np.where(places(orders)[:, 0] < places(orders)[:, 1], 0.22, 0.005)
    return data, np.where(np.random.default_rng(seed).random(count) < risk, "sick", "well")


def test_metrics_are_those_of_their_definitions():
    rng = np.random.default_rng(0)
    truths, answers = rng.integers(3, size=(2, 40))
    weights, scores = rng.random(40), rng.integers(4, size=(40, 3)).astype(float)
    tested, areas = metrics.Tested(truths, weights, answers, scores), []
    for a, b in itertools.permutations(range(3), 2):
        margin = scores[:, b]
        wins = (np.sign(margin[truths == b][:, None] - margin[truths == a]) + 1) / 2
        areas.append(np.average(wins, weights=np.outer(weights[truths == b], weights[truths == a])))
    expected = {
        "auc": np.mean(areas),
        "balanced-accuracy": balanced_accuracy_score(truths, answers, sample_weight=weights),
        "mae": np.average(abs(truths - answers), weights=weights),
    }
    for name, value in expected.items():
        assert metrics.METRICS[name].score(tested) == pytest.approx(value)


@pytest.mark.parametrize("machine", ["svm", "least-squares"])
def test_a_rare_class_is_found_by_the_metrics_that_ask_for_it(machine):
    plain = rankkern.evaluate(*rare(0), machine=machine, **QUICK)
    assert plain.best.mean <= plain.baselines[0].mean
    assert "--metric balanced-accuracy" in plain.notes[-1]
    for metric in "balanced-accuracy", "auc":
        found = rankkern.evaluate(*rare(0), metric=metric, machine=machine, **QUICK)
        assert (found.to_dict()["metric"], found.baselines[0].mean) == (metric, 0.5)
        assert found.best.mean > 0.62
        assert not found.notes


def test_balanced_class_weights_are_scikit_learns():
    data, labels = rare(1, 120)
    model = rankkern.fit(data, labels, class_weights="balanced", penalty=0.3, **QUICK)
    gram = rankkern.gram(data, kernel="kendall")
    twin = SVC(kernel="precomputed", C=0.3, class_weight="balanced", tol=1e-6).fit(gram, labels)
    np.testing.assert_allclose(
        model.predict(data).scores[:, 0], twin.decision_function(gram), atol=0.01
    )


@pytest.mark.parametrize("landmarks", [None, 200])
def test_the_least_squares_machine_is_a_weighted_ridge_on_signs(landmarks):
    data, labels = camps(0, 90, classes=3)
    weights = np.random.default_rng(0).random(90) + 0.1
    given = {"machine": "least-squares", "penalty": 2, "landmarks": landmarks}
    found = rankkern.fit(data, labels, survey_weights=7 * weights, **given, **QUICK).predict(data)
    gram, weights = rankkern.gram(data, kernel="kendall"), weights / weights.mean()
    signs = np.where(labels[:, None] == np.unique(labels), 1.0, -1.0)
    means = np.average(signs, axis=0, weights=weights)
    twin = KernelRidge(alpha=1 / 2, kernel="precomputed").fit(gram, signs - means, weights)
    np.testing.assert_allclose(found.scores, twin.predict(gram) + means, atol=1e-5)
    assert found.values == np.unique(labels)[found.scores.argmax(axis=1)].tolist()


def test_a_lower_mae_is_better_and_its_baseline_is_the_median():
    orders, data = uniform(0, 300)
    write_table("t.csv", data.to_text(), y=places(orders)[:, 0] ** 2 / 2)
    call = "evaluate t.csv --label y --metric mae --kernel kendall --kernel mallows --folds 3"
    record = json.loads(run(*call.split(), "--json", "--report", "r.html").stdout)
    best = min(record["results"], key=lambda each: each["mean"])
    assert record["baselines"][0]["name"] == "median"
    assert [each["against"] for each in best["comparisons"]] == ["median", "correlation"]
    with open("r.html") as page:
        assert (
            f"is lowest with {best['name']}, at {best['mean']:.3f}. It beats the m" in page.read()
        )


def test_survey_weights_decide_what_is_learned_and_a_weight_of_0_is_told():
    texts, labels = ["a > b > c", "c > b > a"] * 30, ["u", "v"] * 20 + ["v", "u"] * 10
    write_table("t.csv", texts, y=labels, w=[0, *[0.5] * 39, *[9.5] * 20])
    call = "predict t.csv --label y --on t.csv --kernel kendall --penalty 1"
    assert run(*call.split(), "--columns", "ranking").stdout.splitlines()[1].startswith("r1,u")
    result = run(*call.split(), "--weight-column", "w")
    assert result.stdout.splitlines()[1].startswith("r1,v")
    assert "the 59 people are worth a sample of 24." in result.stderr
    assert "Left out for a weight of 0: 1 row." in result.stderr


@pytest.mark.parametrize(
    ("labels", "given", "message"),
    [
        (range(20), {"metric": "auc"}, "holds numbers, so --metric must be r2 or mae"),
        (range(20), {"class_weights": "balanced"}, "holds numbers"),
        ("uv" * 10, {"metric": "mae"}, "holds classes"),
        ("uv" * 10, {"sd": True}, "--sd is for numbers"),
        (range(20), {"probabilities": True}, "--probabilities is for classes"),
        (None, {"order": "a,b", "metric": "auc"}, "an order takes no --metric"),
    ],
)
def test_an_option_of_another_task_is_refused(labels, given, message):
    with pytest.raises(OptionError, match=message):
        rankkern.fit(uniform(0, 20)[1], labels and list(labels), **given, **QUICK)


def test_a_large_svm_is_refused_with_the_least_squares_machine_before_landmarks():
    data = uniform(0, 2000, n=8)[1]
    with pytest.raises(ReachError, match=r"--machine least-squares.*--landmarks"):
        rankkern.fit(data, ["u", "v"] * 1000, kernel="adjacent", max_memory="50MB")
    with pytest.raises(ReachError, match=r"4,950 scores for each.*--machine least-squares"):
        rankkern.fit(data, np.arange(2000) % 100, task="classify", max_memory="50MB", **QUICK)
