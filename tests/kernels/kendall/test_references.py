"""Other implementations, and cases small enough to check by hand."""

import json

import numpy as np
import pytest
from scipy import stats

import rankkern
from rankkern import Rankings, RankkernWarning
from tests.kernels.kendall import twins
from tests.kernels.kendall.routes import assert_close, by_route
from tests.samples import parsed

FAMILY = ("kendall", "spearman", "weighted-kendall", "high-order", "mallows")


def tau(texts, n, scale="raw"):
    return rankkern.gram(parsed(texts, n), kernel="kendall", scale=scale)


@pytest.mark.parametrize("n", [5, 40, 2500])
@pytest.mark.parametrize(
    ("kernel", "scipy"), [("kendall", stats.kendalltau), ("spearman", stats.spearmanr)]
)
def test_scipy_with_and_without_ties(n, kernel, scipy):
    scores = twins.random_scores(n + 1, n, ("total", "ties", "top", "bottom"), 6)
    expected = np.array([[scipy(a, b).statistic for b in scores] for a in scores])
    assert_close(rankkern.gram(Rankings.from_scores(scores), kernel=kernel), expected)


def test_kernrank(shared):
    cases = json.loads((shared / "reference" / "kernrank.json").read_text())["cases"]
    assert len(cases) == 62
    for number, case in enumerate(cases):
        scores, options = np.array(case["X"], dtype=float), kernrank_options(case)
        unranked = "last" if case["fun"] == "kendall_top" else "unknown"
        data = Rankings.from_scores(scores, unranked=unranked)
        for route, found in by_route(data, None, **options).items():
            if case["fun"] == "kendall_total":
                found = found / np.sqrt(np.outer(found.diagonal(), found.diagonal()))
            assert_close(found, np.array(case["K"]), f"case {number} by {route}")


def kernrank_options(case):
    """kernrank counts places from the worst."""
    if case["fun"] != "kendall_weight":
        return {"kernel": "kendall"}
    discounts = np.array(case.get("u", []))[::-1]
    weights = {
        "ken": f"top:{case['n']}",
        "aken": "average",
        "top": f"top:{case.get('top_items')}",
        "add": ("additive", discounts),
        "mult": ("multiplicative", discounts),
    }[case["method"]]
    return {"kernel": "weighted-kendall", "weights": weights}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a > b = c > d", 5 / 6),
        ("a > b > *", 5 / 6),
        ("a > b", 1 / 6),
        ("a > c & b > c & b > d", 8 / 15),
    ],
)
def test_against_the_alphabet(text, expected):
    assert tau([text, "a > b > c > d"], 4)[0, 1] == pytest.approx(expected, abs=1e-15)


def test_the_cosine_scale_is_tau_b():
    found = tau(["a > b = c > d", "a > b > c > d"], 4, "cosine")[0, 1]
    assert found == pytest.approx(5 / 30**0.5, abs=1e-15)


def test_chains_stay_positive_semi_definite():
    expected = np.array([[11, 9, -5], [9, 27, 9], [-5, 9, 11]]) / 27
    assert_close(tau(["a > b", "a > b > c", "b > c"], 3), expected)


def test_new_rows_against_training_rows():
    new, train = Rankings.parse(["b > a > c"]), Rankings.parse(["a > b > c", "c > b > a"])
    assert_close(rankkern.gram(new, train, kernel="kendall"), np.array([[1, -1]]) / 3)


def test_orders_are_not_ranks():
    rows = [[2, 3, 1, 4], [3, 1, 4, 2]]
    assert rankkern.gram(Rankings.from_orders(rows), kernel="kendall")[0, 1] == 0
    assert rankkern.gram(Rankings.from_ranks(rows), kernel="kendall")[0, 1] == -2 / 3


@pytest.mark.parametrize(
    ("build", "expected"), [(Rankings.from_ranks, 1), (Rankings.from_scores, 0)]
)
def test_which_end_is_best(build, expected):
    data = build([[1, 2, 3, 4], [1, 2, 4, 3]])
    found = rankkern.gram(data, kernel="weighted-kendall", weights="top:2", scale="raw")
    assert found[0, 1] == expected


@pytest.mark.parametrize("columns", [[0, 1, 2], [0, 2, 1], [2, 1, 0]])
def test_columns_never_break_a_tie(columns):
    data = Rankings.from_scores(np.array([[2, 1, 1], [3, 2, 1]])[:, columns])
    assert rankkern.gram(data, kernel="kendall", scale="raw")[0, 1] == 2 / 3


@pytest.mark.parametrize("kernel", FAMILY)
def test_two_spellings_of_one_set(kernel):
    found = rankkern.gram(parsed(["a > b & b > c", "a > b > c", "c > d > *"], 5), kernel=kernel)
    assert found[0].tolist() == found[1].tolist()


@pytest.mark.parametrize("kernel", ["kendall", "spearman"])
def test_a_ranking_that_says_nothing(kernel):
    data = parsed(["a = b = c", "a > b > c"], 3)
    assert rankkern.gram(data, kernel=kernel, scale="raw").tolist() == [[0, 0], [0, 1]]
    with pytest.warns(RankkernWarning, match="zero length.*row 1"):
        assert rankkern.gram(data, kernel=kernel).tolist() == [[0, 0], [0, 1]]
