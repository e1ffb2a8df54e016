"""Each evaluator alone against slow twins, at sizes that reach every branch of its loops."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import rankkern
from rankkern import Rankings
from tests import oracle
from tests.kernels.kendall import twins
from tests.kernels.kendall.routes import NAMED_WEIGHTS, assert_close, by_route, check_routes
from tests.samples import parsed

COMPLETE = ("total", "ties", "top", "bottom", "ends", "short top", "short top")
LAYERED = (*COMPLETE, "chain", "tied chain", "short chain", "chain")
SAMPLES = {"total": ("total",), "complete": COMPLETE}


def ranked(scores):
    return Rankings.from_scores(scores, unranked="unknown")


def with_reverse(scores):
    """The extreme counts are the ones that overflow."""
    return np.vstack([scores, -scores[:1], scores[:1]])


@pytest.mark.parametrize("n", [11, 12, 16, 17, 33, 63, 64, 65, 128, 129, 257])
@pytest.mark.parametrize("sample", SAMPLES)
def test_kendall_around_word_boundaries(n, sample):
    scores = with_reverse(twins.random_scores(n, n, SAMPLES[sample], 19))
    routes = {"bits", "counting", "product"} | (set() if sample == "total" else {"sparse"})
    check_routes(ranked(scores), twins.kendall(scores), routes, "kendall", tile=18)


@pytest.mark.parametrize("sample", SAMPLES)
def test_bits_on_rows_of_over_a_thousand_entries(sample):
    scores = twins.random_scores(0, 13, SAMPLES[sample], 1100)
    found = by_route(ranked(scores[:5]), ranked(scores), "kendall", tile=2000, only={"bits"})
    assert_close(found["bits"], twins.kendall(scores)[:5])


@pytest.mark.parametrize("n", [2047, 2048, 2049, 4097])
@pytest.mark.parametrize("sample", SAMPLES)
def test_kendall_around_block_boundaries(n, sample):
    scores = with_reverse(twins.random_scores(n, n, SAMPLES[sample], 4))
    routes = {"counting"} if sample == "total" else {"counting", "sparse"}
    check_routes(ranked(scores), twins.kendall(scores), routes, "kendall", only=routes)


@pytest.mark.parametrize("n", [65535, 65536, 65537, 131100])
@pytest.mark.parametrize("sample", SAMPLES)
def test_kendall_around_stretch_boundaries(n, sample):
    scores = with_reverse(twins.random_scores(n, n, SAMPLES[sample], 2))
    raw = by_route(ranked(scores), None, "kendall", only={"counting"})["counting"]
    found = raw / np.sqrt(np.outer(raw.diagonal(), raw.diagonal()))
    assert_close(found[1], [stats.kendalltau(scores[1], row).statistic for row in scores])
    assert (found[0, 2], found[0, 3]) == (-1, 1)


@pytest.mark.parametrize("weights", ["kendall", *NAMED_WEIGHTS, "top:30"])
@pytest.mark.parametrize("kinds", [COMPLETE, LAYERED], ids=["complete", "layered"])
def test_ties_lists_and_long_chains(weights, kinds):
    scores = twins.random_scores(1, 40, kinds, 22)
    options = {"kernel": "weighted-kendall", "weights": weights}
    routes = {"sparse", "product"}
    if weights == "average" and kinds == COMPLETE:
        routes.add("counting")
    if weights == "kendall":
        options = {"kernel": "kendall"}
    check_routes(ranked(scores), twins.weighted(scores, weights), routes, only=routes, **options)


@pytest.mark.parametrize("memory", [2**31, 10**5])
def test_average_on_short_chains_among_many_items(memory):
    scores = twins.random_scores(2, 70, ("short chain", "ties", "short chain", "top"), 9)
    expected, routes = twins.weighted(scores, "average"), {"sparse"}
    check_routes(ranked(scores), expected, routes, "weighted-kendall", only=routes, memory=memory)


def test_average_on_short_lists_among_many_items():
    tops = twins.random_scores(2, 50, ("short top",), 6)
    scores = np.vstack([tops, -tops[:2], tops[2:3] - tops[3:4], np.maximum(tops[4:], 48)])
    expected, routes = twins.weighted(scores, "average"), {"sparse", "counting"}
    check_routes(ranked(scores), expected, routes, "weighted-kendall", only=routes)


def test_average_on_chains_below_a_top_list():
    """The basis has 5 of the 7 dimensions, and must reach the fixed place too."""
    texts = ["a > * & b > c", "d > * & a > e", "b > a > *", "* > c", "h > g > f > e > d > c > *"]
    expected = twins.by_listing(texts, 8, twins.channels("average", 8))
    check_routes(parsed(texts, 8), expected, {"sparse"}, "weighted-kendall", only={"sparse"})


def test_a_matrix_on_ties_lists_and_long_chains():
    scores = twins.random_scores(3, 30, LAYERED, 11)
    matrix = np.random.default_rng(0).normal(size=(30, 30))
    expected, routes = twins.weighted(scores, matrix), {"sparse", "product"}
    check_routes(ranked(scores), expected, routes, "weighted-kendall", weights=matrix)


@pytest.mark.parametrize("n", [7, 8, 9, 63, 64, 65, 511, 512, 513, 1100])
@pytest.mark.parametrize("weights", [*NAMED_WEIGHTS, "half", "all"])
def test_weights_on_total_orders(n, weights):
    weights = {"half": f"top:{n // 2}", "all": f"top:{n}"}.get(weights, weights)
    scores = with_reverse(twins.random_scores(n, n, ("total",), 3))
    expected, routes = twins.weighted_totals(scores, weights), {"counting"}
    options = {"weights": weights, "only": routes, "tile": 3}
    check_routes(ranked(scores), expected, routes, "weighted-kendall", **options)


@pytest.mark.parametrize("n", [4097, 70_000])
def test_weights_that_reduce_to_counting_on_long_total_orders(n):
    scores = with_reverse(twins.random_scores(n, n, ("total",), 2))
    taus = np.array([stats.kendalltau(scores[1], row).statistic for row in scores])
    concordant, data = math.comb(n, 2) * (1 + taus) / 2, ranked(scores)
    for weights in (f"top:{n}", ("additive", np.full(n, 0.5)), ("multiplicative", np.ones(n))):
        found = rankkern.gram(
            data[1], data, kernel="weighted-kendall", weights=weights, scale="raw"
        )
        assert_close(found[0], concordant)


@pytest.mark.parametrize("weights", NAMED_WEIGHTS)
def test_an_order_shares_no_weight_with_its_reverse(weights):
    scores = np.array([np.arange(70_000), -np.arange(70_000)])
    found = rankkern.gram(ranked(scores), kernel="weighted-kendall", weights=weights)
    assert found.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("kernel", ["kendall", "spearman"])
@pytest.mark.parametrize("scale", ["raw", "cosine"])
def test_70000_items_against_their_reverse(kernel, scale):
    order = np.random.default_rng(0).permutation(70_000)
    found = rankkern.gram(ranked(np.array([order, -order])), kernel=kernel, scale=scale)
    assert found.tolist() == [[1, -1], [-1, 1]]


@pytest.mark.parametrize("n", [12, 300, 3000])
def test_mallows_on_long_total_orders(n):
    scores = with_reverse(twins.random_scores(n, n, ("total",), 4))
    expected = np.exp(twins.kendall(scores) - 1)  # the default dispersion is 2/C(n,2)
    routes = {"bits", "counting"} if n < 1000 else {"counting"}
    check_routes(ranked(scores), expected, routes, "mallows", only=routes)
    assert_close(rankkern.gram(ranked(scores), kernel="mallows"), expected)


def test_spearman_on_long_chains():
    n = 500
    scores = twins.random_scores(4, n, LAYERED, 11)
    named = (~np.isnan(scores)).sum(axis=1, keepdims=True)
    places = stats.rankdata(scores, axis=1, nan_policy="omit") * (n + 1) / (named + 1)
    centred = np.nan_to_num(places - (n + 1) / 2)
    expected = centred @ centred.T / (n * (n * n - 1) / 12)
    check_routes(ranked(scores), expected, {"sparse", "product"}, "spearman")


def test_the_twins_agree_with_the_enumeration():
    scores = twins.random_scores(5, 6, LAYERED, 22)
    texts = Rankings.from_scores(scores, items=oracle.names(6), unranked="unknown").to_text()
    assert_close(twins.weighted(scores, "kendall"), oracle.gram(texts, 6, "kendall"))
    for weights in NAMED_WEIGHTS:
        expected = oracle.gram(texts, 6, "weighted-kendall", weights=weights)
        assert_close(twins.weighted(scores, weights), expected)


def test_bits_on_a_processor_with_no_popcount_for_vectors(tmp_path):
    """Where there is one, no other test reaches the adders."""
    test = f"{__file__}::test_bits_over_several_stretches_of_words"
    plainest = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "pytest", "-q", test], env=plainest, check=True)


def test_bits_over_several_stretches_of_words():
    scores = with_reverse(np.random.default_rng(0).random((35, 190)))
    check_routes(ranked(scores), twins.kendall(scores), {"bits"}, "kendall", tile=24, only={"bits"})
