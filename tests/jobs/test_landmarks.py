import json

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.metrics import adjusted_rand_score

import rankkern
from rankkern import Rankings, ReachError
from rankkern.cli import main
from rankkern.learn.machines.linear import FeatureMatrix, squared_hinge_path
from rankkern.matrices import landmarks
from tests import oracle
from tests.samples import parsed, random_rankings

TEXTS = random_rankings(0, 5, 60, ["total", "top", "chain"])
DATA = parsed(TEXTS, 5)


def two_camps(count, n=7, seed=0):
    rng = np.random.default_rng(seed)
    camps = rng.integers(2, size=count)
    scores = rng.normal(size=(count, n)) + np.outer(2 * camps - 1, np.linspace(-1.5, 1.5, n))
    return Rankings.from_scores(scores), camps, scores


def test_features_are_the_projection_onto_the_landmarks(monkeypatch):
    monkeypatch.setattr(landmarks, "_STRIP_ENTRIES", 100)
    exact = oracle.gram(TEXTS, 5, "adjacent", "cosine", beta=0.5)
    values = rankkern.features(DATA, kernel="adjacent", beta=0.5, landmarks=12, seed=3).values
    found = values @ values.T
    chosen = np.flatnonzero(found.diagonal() > 1 - 1e-9)
    assert values.shape == (60, 12)
    inverse = np.linalg.pinv(exact[np.ix_(chosen, chosen)], rcond=1e-10)
    assert_allclose(found, exact[:, chosen] @ inverse @ exact[chosen], rtol=0, atol=1e-10)


def test_a_kernel_of_low_rank_is_exact_with_few_landmarks():
    values = rankkern.features(DATA, kernel="kendall", landmarks=25).values
    assert values.shape[1] == 10
    assert_allclose(values @ values.T, oracle.gram(TEXTS, 5, "kendall", "cosine"), atol=1e-11)


def test_landmarks_are_drawn_by_weight_and_never_from_nobody():
    weights = np.array([1.0, 0.0, 3.0])
    draws = [_drawn(weights, 1, seed)[0] for seed in range(2000)]
    assert_allclose(np.bincount(draws) / 2000, weights / 4, atol=0.03)
    assert _drawn(weights, 5, 0).tolist() == [0, 2]


def test_written_features_match_between_files_and_shards(tmp_path):
    options = {"kernel": "adjacent", "landmarks": 9, "seed": 1}
    whole = rankkern.features(DATA, **options).values
    parts = [tmp_path / f"{number}.npy" for number in (1, 2)]
    for number, path in enumerate(parts, start=1):
        rankkern.write_gram(DATA, path, shard=(number, 2), **options)
    rankkern.merge(parts, tmp_path / "all.parquet")
    stored = rankkern.load(tmp_path / "all.parquet")
    assert_array_equal(stored.values, whole)
    assert (stored.about["kind"], stored.about["landmarks"]) == ("features", 9)
    assert_allclose(rankkern.features(DATA[:7], DATA, **options).values, whole[:7], atol=1e-12)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("noise", [0.0, 2.0])
def test_the_squared_hinge_reaches_a_general_optimisers_minimum(intercept, noise):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(300, 6)), rng.integers(1, 4, 300).astype(float)
    signs = np.sign(rows[:, 0] + 0.7 * intercept + noise * rng.normal(size=300))
    rows[:, -1] = 1.0 if intercept else rows[:, -1]
    design, penalties = FeatureMatrix(6, rows.__getitem__, rows.dot, intercept), [0.001, 0.1, 10.0]
    for penalty, found in zip(
        penalties, squared_hinge_path(design, signs, weights, penalties), strict=True
    ):

        def objective(w, penalty=penalty):
            slack = np.maximum(1 - signs * (rows @ w), 0)
            return (w[: 6 - intercept] ** 2).sum() / 2 + penalty * weights @ slack**2

        assert objective(found) <= minimize(objective, np.zeros(6), tol=1e-12).fun * (1 + 1e-8)


def test_with_every_row_a_landmark_regression_is_kernel_ridge():
    data, _, scores = two_camps(80, 5)
    settings = {"beta": 0.5, "penalty": 3.0}
    exact, approximate = (
        rankkern.fit(data[:60], scores[:60, 0], landmarks=count, **settings).predict(data[60:])
        for count in (None, 60)
    )
    assert_allclose(approximate.values, exact.values, rtol=0, atol=1e-5)


def test_accuracy_nears_the_exact_one_and_shuffled_labels_stay_at_chance():
    data, camps, _ = two_camps(400)
    exact = rankkern.evaluate(data, camps, beta=2, penalty=[0.1, 1]).best.mean
    found = rankkern.evaluate(data, camps, beta=2, penalty=[0.1, 1], landmarks=40)
    assert found.best.mean > max(0.95, exact - 0.015)
    assert found.to_record()["protocol"]["landmarks"] == 40
    shuffled = np.random.default_rng(0).permutation(camps)
    assert rankkern.evaluate(data, shuffled, beta=0.3, penalty=100, landmarks=300).best.mean < 0.58


def test_three_classes_orders_and_saved_models(tmp_path):
    data, _, scores = two_camps(300, 5)
    winners = scores[:, :3].argmax(axis=1).astype(str)
    model = rankkern.fit(data, winners, kernel="kendall", task="classify", landmarks=30)
    model.save(tmp_path / "model.json")
    assert rankkern.load_model(tmp_path / "model.json").predict(data).values == list(winners)
    for order in ("0,4", "0,2,4"):
        found = rankkern.evaluate(data, order=order, given="1,3", beta=1, penalty=1, landmarks=40)
        assert found.best.mean > found.baselines[0].mean + 0.15


def test_maps_and_clusters_agree_with_the_exact_ones():
    data, camps, _ = two_camps(150, 5)
    exact, full = (rankkern.embed(data, beta=1, landmarks=count) for count in (None, 150))
    assert_allclose(full.coordinates, exact.coordinates, rtol=0, atol=1e-6)
    few = rankkern.embed(data, beta=1, landmarks=15)
    assert_allclose(few.project(data[:5]), few.coordinates[:5], atol=1e-10)
    assert few.kernel["options"]["landmarks"] == 15
    found = rankkern.cluster(data, k=2, kernel="adjacent", landmarks=15)
    assert adjusted_rand_score(camps, found.labels) > 0.85


def test_a_matrix_that_will_not_fit_suggests_landmarks_and_they_do():
    data, camps, _ = two_camps(5000, 8)
    with pytest.raises(ReachError, match="--landmarks 256"):
        rankkern.evaluate(data, camps, kernel="adjacent", max_memory="70MB")
    small = {"max_memory": "70MB", "landmarks": 256}
    assert rankkern.evaluate(data, camps, beta=2, penalty=1, **small).best.mean > 0.95
    exact, approximate = (
        rankkern.embed(data, kernel="adjacent", **more).coordinates[:, 0] for more in ({}, small)
    )
    assert abs(np.corrcoef(exact, approximate)[0, 1]) > 0.99


@pytest.mark.parametrize(
    "command", ["evaluate --label group --beta 2", "embed --kernel adjacent", "cluster -k 2"]
)
def test_the_commands_take_the_flag(command, request):
    data = request.config.rootpath / "sample_data" / "simulated_survey.csv"
    result = CliRunner().invoke(main, [*command.split(), str(data), "--landmarks", "20", "--json"])
    record = json.loads(result.stdout)
    assert (record.get("protocol") or record["kernel"]["options"])["landmarks"] == 20


@pytest.mark.parametrize("command", ["embed", "cluster -k 2"])
def test_a_share_of_the_landmarks_variance_is_not_passed_off_as_the_kernels(command, request):
    call = [*command.split(), str(request.config.rootpath / "sample_data/simulated_survey.csv")]
    for flags, said in (([], "of the variance."), (["--landmarks", "2"], "the landmarks keep.")):
        assert said in CliRunner().invoke(main, [*call, "--kernel", "kendall", *flags]).stdout


def _drawn(weights, count, seed):
    return landmarks.Landmarks.drawn(weights, count, seed, lambda rows: np.eye(len(rows))).chosen
