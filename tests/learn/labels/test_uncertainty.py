"""Class probabilities and predictive SDs, on simulated people."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct

import rankkern
from tests.cli.running import run, write_table
from tests.learn.planted import camps, places, uniform


def chancy(seed, count, classes, strength=0.7):
    orders, data = uniform(seed, count)
    chances = softmax(strength * places(orders)[:, :classes] + np.arange(classes) / 2, axis=1)
    drawn = np.random.default_rng(seed + 1).random((count, 1))
    return data, np.array(list("wxyz"))[(chances.cumsum(axis=1) < drawn).sum(axis=1)], chances


@pytest.mark.parametrize("machine", ["svm", None])
@pytest.mark.parametrize(("classes", "strength"), [(2, 0.7), (4, 0.7), (3, 0.0)])
def test_probabilities_are_calibrated(machine, classes, strength):
    given = {"kernel": "kendall", "penalty": 0.1, "machine": machine, "n_jobs": 1}
    new, _, truth = chancy(99, 500, classes, strength)
    overconfidence = []
    for seed in range(0, 20, 2):
        data, labels, _ = chancy(seed, 600, classes, strength)
        found = rankkern.fit(data, labels, probabilities=True, **given).predict(new)
        chances = np.column_stack(list(found.probabilities.values()))
        likeliest = chances.argmax(axis=1)
        np.testing.assert_allclose(chances.sum(axis=1), 1)
        assert found.values == [list(found.probabilities)[at] for at in likeliest]
        overconfidence.append((chances - truth)[np.arange(500), likeliest].mean())
    assert abs(np.mean(overconfidence)) < 0.02
    if machine is None:
        assert np.abs(chances - truth).mean() < 0.05


def test_classes_that_separate_are_not_called_certain():
    data, labels = camps(0, 30, noise=0.1)
    found = rankkern.fit(data, labels, kernel="kendall", probabilities=True).predict(data)
    assert np.max(list(found.probabilities.values()), axis=0) == pytest.approx(16 / 17, abs=0.01)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


@pytest.mark.parametrize("count", [15, 60])  # through the matrix, and through the features
def test_the_sd_is_that_of_a_gaussian_process(count):
    orders, data = uniform(0, count)
    labels = places(orders)[:, 0] + np.random.default_rng(0).normal(size=count)
    model = rankkern.fit(data, labels, kernel="kendall", penalty=4, sd=True)
    new = rankkern.Rankings.parse(["a > b", "e > d > c > b > a", "c > *"]).over(data.items)
    known, asked = (rankkern.features(each, kernel="kendall").values for each in (data, new))
    centred, system = labels - labels.mean(), known @ known.T + np.eye(count) / 4
    variance = centred @ np.linalg.solve(system, centred) / count
    kernel = ConstantKernel(variance, "fixed") * DotProduct(0, "fixed")
    twin = GaussianProcessRegressor(kernel, alpha=variance / 4, optimizer=None).fit(known, centred)
    sds = np.hypot(twin.predict(asked, return_std=True)[1], np.sqrt(variance / 4))
    np.testing.assert_allclose(model.predict(new).sd, sds)


@pytest.mark.parametrize("kernel", ["kendall", "mallows dispersion=0.3"])
def test_two_sds_cover_95_in_100(kernel):
    covered = []
    for seed in range(8):
        orders, data = uniform(seed, 500, n=6)
        at, noise = places(orders), np.random.default_rng(seed).normal(size=500)
        labels = at[:, 0] + (at[:, 1] - 2.5) * (at[:, 2] - 2.5) / 3 + noise
        model = rankkern.fit(data[:150], labels[:150], kernel=kernel, sd=True, n_jobs=1)
        found = model.predict(data[150:])
        covered += list(abs(labels[150:] - found.values) < 1.96 * found.sd)
    assert 0.93 < np.mean(covered) < 0.97


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_predictions_written_in_batches_are_the_same(ending, monkeypatch):
    orders, data = uniform(0, 60)
    write_table("t.csv", data.to_text(), y=places(orders)[:, 0] * 1.5, c=list("xyz") * 20)
    read = getattr(pd, f"read_{ending}")
    for flags, column in ("--label y --sd", "sd"), ("--label c --probabilities", "probability x"):
        run(*f"predict t.csv --columns ranking {flags} --penalty 1 --beta 1 --save-model m".split())
        call = "predict --model m --on t.csv --columns ranking -o "
        run(*f"{call} whole.{ending}".split())
        with monkeypatch.context() as patch:
            patch.setattr("rankkern.learn.machines.model._CELL_BYTES", 2 * 10**7)
            run(*f"{call} parts.{ending}".split())
        pd.testing.assert_frame_equal(read(f"parts.{ending}"), read(f"whole.{ending}"))
        assert (read(f"parts.{ending}")[column] > 0).all()
