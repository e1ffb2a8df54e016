"""The kernel and the width for a caller who names none."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankkern
from rankkern.errors import ContrastWarning
from rankkern.kernels.spectral.many_items import RelabelledTables
from rankkern.sklearn import GaussianProcessKernel, RankingKernel
from tests.cli.running import run, write_table
from tests.jobs.jobs import totals
from tests.operators.test_methods import CHAIN, filled

LONG = totals(40, 15)  # out of adjacent's reach
LISTS = filled(["{} > {} > {} > *"], 120, 400, 150)  # under adjacent, the identity
SHORT = filled([CHAIN], 40, 14)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_adjacent_stays_where_it_serves():
    for data in SHORT, totals(40, 8):
        assert_array_equal(rankkern.gram(data), rankkern.gram(data, beta=data.n_items**2 / 20))
        assert "chosen" not in rankkern.write_gram(data, "k.npy").about


@pytest.mark.parametrize(("data", "why"), [(LONG, "out of reach"), (LISTS, "hardly tells")])
@pytest.mark.filterwarnings("error")
def test_every_entrance_gives_way_alike(data, why):
    about = rankkern.write_gram(data, "k.npy").about
    assert about["kernel"] == "adjacent-independent"
    assert why in about["chosen"]
    expected = rankkern.gram(data, kernel=about["kernel"], **about["options"])
    assert 0.4 < np.median(expected) < 0.6

    test = data[[7, 3]]  # alone, two rows would choose otherwise
    close = {"rtol": 0, "atol": 1e-12}
    for memory in "100MB", "64GB":
        assert_allclose(rankkern.gram(test, data, max_memory=memory), expected[[7, 3]], **close)
    assert_allclose(RankingKernel().fit(data).transform(test), expected[[7, 3]], **close)
    assert_allclose(rankkern.operator(data) @ np.eye(len(data)), expected, **close)
    [marked] = [each for each in rankkern.estimate(test, data) if each.default]
    assert (marked.kernel, marked.options) == (about["kernel"], about["options"])
    for number in 1, 2:
        rankkern.write_gram(data, f"{number}.npy", shard=(number, 2), n_jobs=number)
    assert rankkern.merge(["1.npy", "2.npy"], "merged.npy").about == about | {
        "items": list(data.items)
    }


def test_the_commands_say_which_kernel_they_chose():
    write_table("long.csv", LONG.to_text())
    line = "The kernel is adjacent-independent, since adjacent is out of reach; --kernel names"
    assert line in run("gram", "long.csv", "-o", "k.npy").stderr
    assert line in run("precompute", "long.csv").stderr
    for named in ["--kernel", "adjacent"], ["--beta", "3"], ["--scale", "raw"]:
        assert "out of reach" in run("gram", "long.csv", *named, "-o", "k.npy", code=1).stderr


def test_days_of_work_are_no_default():
    scores = np.random.default_rng(0).integers(5, size=(2000, 10)).astype(float)
    scores[np.arange(2000), np.arange(2000) % 10] = np.nan
    stars = rankkern.Rankings.from_scores(scores, unranked="unknown")
    assert "over an hour" in rankkern.write_gram(stars[:2], "k.npy", stars).about["chosen"]


def test_a_default_width_without_contrast_comes_from_the_rows_and_a_named_one_stays():
    data = filled(["{} > {} > {} > *"], 30, 20_000, 20)
    about = rankkern.write_gram(data, "k.npy", kernel="mallows").about
    assert about["kernel"] == "mallows"
    assert "dispersion" in about["chosen"]
    assert 0.4 < np.median(np.load("k.npy")) < 0.6
    with pytest.warns(ContrastWarning):
        assert rankkern.gram(data, kernel="mallows", dispersion=1e-8).min() > 0.99


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize("n", [12, 10**6])  # at a million the default gives no contrast
def test_the_check_for_contrast_builds_no_table_twice(cache, n, monkeypatch):
    built = []
    formula = RelabelledTables._formula

    def counting(self, pairs):
        built.append(self.spec.identity["beta"])
        return formula(self, pairs)

    monkeypatch.setattr(RelabelledTables, "_formula", counting)
    data = filled(["{} > {} > {} > {}"], 60, n, 12)
    about = rankkern.write_gram(data, "k.npy", kernel="transposition", cache=cache).about
    assert ("chosen" in about) == (n > 12)
    assert len(built) == len(set(built))
    assert about["options"]["beta"] in built
    named = rankkern.gram(data, kernel="transposition", cache=False, **about["options"])
    assert_array_equal(np.load("k.npy"), named)


def test_a_gaussian_process_takes_long_orders_with_no_option():
    ranks = np.random.default_rng(0).random((9, 15)).argsort(axis=1) + 1
    expected = rankkern.gram(rankkern.Rankings.from_ranks(ranks), kernel="adjacent-independent")
    assert_allclose(GaussianProcessKernel()(ranks), expected)
