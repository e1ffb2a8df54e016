"""Files that the first release wrote. They are never regenerated: every release must open them."""

from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import rankkern
from tests import oracle
from tests.cli.running import run

FOLDER = Path(__file__).parent / "version1"
IDS = ["=ann", "b,o", "cé"]
RANKINGS = ["a > b > c", "b > a > c", "c > *"]
VALUES = oracle.gram(RANKINGS, 3, "weighted-kendall", weights="top:3")
ABOUT = {
    "written_by": "rankkern 0.1.0",
    "kind": "gram",
    "kernel": "weighted-kendall",
    "options": {"weights": "top:3"},
    "scale": "raw",
    "n_items": 3,
    "items": ["a", "b", "c"],
}


@pytest.mark.parametrize(
    ("form", "ids", "about"),
    [
        ("npy", IDS, ABOUT),
        ("parquet", IDS, ABOUT),
        ("csv", IDS, {}),
        ("libsvm", None, {"kind": "gram"}),
    ],
)
def test_a_matrix_opens_whole(form, ids, about):
    stored = rankkern.load(FOLDER / f"gram.{form}")
    assert_allclose(stored.values, VALUES, atol=1e-14)
    assert (stored.ids, stored.columns, stored.about) == (ids, ids, about)
    if form == "libsvm":
        assert stored.labels.tolist() == [1, 2, 1]


def test_features_open_whole():
    stored = rankkern.load(FOLDER / "features.parquet")
    assert_allclose(stored.values @ stored.values.T, VALUES, atol=1e-14)
    assert (stored.ids, stored.about) == (IDS, ABOUT | {"kind": "features"})
    assert len(set(stored.columns)) == 6


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_cleaned_rankings_open_whole(form):
    reading = rankkern.read_with_report(FOLDER / f"cleaned.{form}")
    assert (reading.rankings.ids.tolist(), reading.rankings.to_text()) == (IDS, RANKINGS)
    assert reading.other_columns["side"].tolist() == ["left", "right", "left"]


def test_the_config_runs(tmp_path):
    run("gram", "--config", FOLDER / "job.toml", "-o", tmp_path / "k.libsvm")
    stored = rankkern.load(tmp_path / "k.libsvm")
    assert_allclose(stored.values, VALUES, atol=1e-14)
    assert stored.labels.tolist() == [1, 2, 1]
