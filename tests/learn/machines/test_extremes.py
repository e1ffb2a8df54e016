"""Learning with very many items, and with very large counts."""

import json
import tracemalloc
import warnings

import numpy as np
import pytest

import rankkern
from rankkern.errors import CostWarning, DataError, RankkernWarning, ReachError
from rankkern.learn.experiment import solving
from rankkern.learn.machines.svm import svm_path
from rankkern.operators import DenseGram
from tests.cli.running import run, write_table
from tests.learn.planted import camps, uniform

CALL = ("evaluate", "p.csv", "--label", "y", "--n-items", "1000", "--folds", "2", "--json")


def write_lists(length, ending=""):
    """Each class has its own first two items."""
    rng = np.random.default_rng(0)
    rows = [[at % 2, 2 + at % 2, *(4 + rng.permutation(20)[: length - 2])] for at in range(20)]
    write_table("p.csv", [" > ".join(map(str, row)) + ending for row in rows], y=["u", "v"] * 10)


@pytest.mark.parametrize(
    "options", ["--kernel adjacent-limit --truncate 3", "--max-order 1 --beta 4"]
)
def test_each_way_round_a_refusal_finds_a_signal_among_a_thousand_items(options):
    write_lists(5)
    assert json.loads(run(*CALL, *options.split()).stdout)["results"][0]["mean"] == 1


@pytest.mark.parametrize("n", [60, 1000])
def test_with_no_kernel_named_one_that_fits_is_used_and_named(n):
    write_lists(5)
    result = run(*CALL, "--n-items", n)
    assert "The kernel is kendall" in result.stderr
    assert json.loads(result.stdout)["results"][0]["mean"] == 1


def test_a_refusal_does_not_claim_to_have_left_settings_out():
    write_lists(5)
    said = run(*CALL, "--kernel", "adjacent", code=1).stderr
    assert "out of reach" in said
    assert "left out of the default grid" not in said


def test_only_the_middle_of_a_default_grid_is_warned_about():
    rng = np.random.default_rng(0)
    lists = [" > ".join(map(str, rng.permutation(8)[:3])) + " > *" for _ in range(40)]
    write_table("p.csv", lists, y=["u", "v"] * 20)
    assert run(*CALL, "--kernel", "adjacent", "--penalty", "1").stderr.count("hardly tells") == 1


def test_an_svm_ends_and_says_so_when_its_costs_outgrow_the_precision():
    rng = np.random.default_rng(0)
    points, positive = rng.normal(size=(40, 4)), rng.random(40) < 0.5
    gram = points @ points.T

    def scores(cost):
        with solving():
            coefficients, intercept = next(svm_path(DenseGram(gram), positive, np.ones(40), [cost]))
        return gram @ coefficients + intercept

    with pytest.warns(RankkernWarning, match="was given a lower penalty"):
        found = scores(1e14)
    np.testing.assert_allclose(found, scores(1e4), atol=1e-4)


def test_balancing_huge_counts_asks_for_a_sample():
    data, camp = camps(1, 20)
    with pytest.raises(DataError, match="take a --sample"):
        rankkern.evaluate(data, camp, counts=np.full(20, 10**12), balance=True, kernel="kendall")


def test_a_long_cross_validation_says_so_before_it_starts():
    with warnings.catch_warnings(action="error"), pytest.raises(CostWarning, match="--repeats"):
        rankkern.evaluate(*camps(0, 60), kernel="adjacent", repeats=100_000, n_jobs=1)


def test_the_rest_of_a_list_among_millions_is_refused_at_once():
    lists = rankkern.Rankings.parse(["a > b > *", "b > a > *"] * 9, n_items=20_000_000)
    with pytest.raises(ReachError, match="of about 20,000,002 items"):
        rankkern.fit(lists, order="a,b")


def test_a_default_width_that_tells_no_rows_apart_is_taken_from_each_training_fold():
    rng = np.random.default_rng(0)
    lists = [[at % 2, *(2 + rng.permutation(18)[:2])] for at in range(40)]
    data = rankkern.Rankings.from_orders(lists, unranked="last", n_items=20_000)
    result = rankkern.evaluate(data, np.arange(40) % 2, kernel="mallows", penalty=10, folds=2).best
    assert (result.curve, result.mean) == ([], 1)
    assert all("dispersion" in each for each in result.chosen)


def test_other_inputs_join_the_matrix_within_the_memory_limit():
    (_, data), (_, second) = uniform(0, 1500), uniform(1, 1500)
    x = np.random.default_rng(0).normal(size=1500)
    settings = {"kernel": "mallows dispersion=0.5", "penalty": 1, "max_memory": "70MB"}
    rankkern.fit(data[:9], x[:9], columns=x[:9], **settings)  # loads the code
    tracemalloc.start()
    try:
        rankkern.fit(data, x, columns=x, second=second, **settings)
        assert tracemalloc.get_traced_memory()[1] < 70e6
    finally:
        tracemalloc.stop()


def test_repeats_that_cannot_be_kept_are_refused():
    with pytest.raises(rankkern.ReachError, match="lower --repeats"):
        rankkern.evaluate(*camps(0, 60), kernel="kendall", repeats=10**6)
