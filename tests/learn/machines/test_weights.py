"""Models that are saved as weights: the same answers, and nobody's row."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankkern
from rankkern.people.column_kernel import ColumnBasis, ScaledColumn, column_kernel
from tests.learn.planted import camps, uniform

RNG = np.random.default_rng(0)
DATA, CAMP = camps(1, 80, noise=2)
SALARY = RNG.lognormal(10, 0.5, 80).round()
COLUMNS = {"salary": SALARY, "age": [None, 30, 41, 57] * 20}
NEW = {
    "salary": [0, 3e4, 1e9, None],
    "age": [20, None, 99, 50],
    "region": ["hill", "", "sea", "dale"],
}
REGION = {"region": ["hill", "dale"] * 40}


def test_the_kernel_on_columns_is_the_stated_one():
    ages = ScaledColumn(np.array([10, 30, np.nan]), 0.0).standardised()
    columns = {"age": ages, "region": ScaledColumn(np.array(list("aba"), dtype=object))}
    apart = np.array([[0, 2 + 1, 0.5 + 1], [2 + 1, 0, 0.5 + 1 + 1], [0.5 + 1, 0.5 + 1 + 1, 0]])
    np.testing.assert_allclose(column_kernel(columns, columns), np.exp(-apart / 2))


def test_a_columns_features_give_the_gaussian_for_any_new_value():
    training, new = np.array([-6.0, 0.3, 4]), np.r_[np.linspace(-30, 30, 61), 1e100]
    basis = ColumnBasis.of(ScaledColumn(training, 0.0), 1)
    left, right = (basis.features(ScaledColumn(x, 0.0), 1, x is training) for x in (new, training))
    expected = np.exp(-((new[:, None] - training) ** 2) / 2)
    np.testing.assert_allclose(left @ right.T, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "settings",
    [
        {"labels": CAMP},
        {"labels": CAMP, "kernel": "weighted-kendall weights=top:2", "probabilities": True},
        {"labels": CAMP, "kernel": "high-order weights=learn:svd"},
        {"labels": SALARY, "sd": True, "counts": np.arange(80) % 3},
        {"labels": SALARY, "landmarks": 6},
        {"labels": CAMP, "columns": COLUMNS, "machine": "least-squares"},
        {"labels": CAMP, "columns": REGION, "combine": "product", "second": uniform(0, 80, 3)[1]},
        {"order": "a,b,c", "columns": REGION},
    ],
)
def test_weights_predict_as_the_rows_did(settings, caplog, monkeypatch):
    settings = {"kernel": "kendall", "penalty": 1} | settings
    rankkern.fit(DATA, **settings).save("model.json")
    record = json.loads(Path("model.json").read_text())
    assert not record["rankings"]["rows"]
    assert not any(column["values"] for column in record["columns"].values())
    assert not caplog.text
    monkeypatch.setattr("rankkern.learn.machines.weights._MOST_WEIGHTS", 0)
    model = rankkern.fit(DATA, **settings)
    assert "training ranking" in model.personal_data
    loaded = rankkern.load_model("model.json")
    new = rankkern.Rankings.parse(["a > b > c > d > e", "e > d > *", "d > a", "b = c > e & d > a"])
    others = {"columns": NEW, "second": settings.get("second") and settings["second"][:4]}
    before, after = (each.predict(new, **others).to_frame() for each in (model, loaded))
    pd.testing.assert_frame_equal(after, before, rtol=1e-9, atol=1e-9)
    if "labels" in settings and "combine" not in settings:
        assert [x.weight for x in loaded.rules(3)] == pytest.approx(
            [x.weight for x in model.rules(3)]
        )


def test_a_rare_category_or_many_columns_need_rows():
    rare = {"salary": SALARY, "ward": ["a"] * 79 + ["b"]}
    for columns in rare, dict(enumerate(RNG.normal(size=(6, 80)))):
        model = rankkern.fit(DATA, SALARY, kernel="kendall", penalty=1, columns=columns)
        assert "80 training rankings with their columns" in model.personal_data


def test_a_few_people_are_not_hidden_by_weights_or_by_their_many_twins():
    assert rankkern.fit(DATA[:4], SALARY[:4], kernel="kendall", penalty=1).personal_data
    ward = {"ward": ["a"] * 77 + ["b"] * 3}
    settings = {"order": "a,b", "kernel": "kendall", "penalty": 0.01}
    assert "'ward'" in rankkern.fit(DATA, columns=ward, **settings).personal_data
