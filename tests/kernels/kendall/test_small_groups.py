"""Each evaluator alone against the enumeration of S_n."""

import numpy as np
import pytest

import rankkern
from tests import oracle
from tests.kernels.kendall import twins
from tests.kernels.kendall.routes import NAMED_WEIGHTS, assert_close, check_routes
from tests.samples import KINDS, parsed, random_rankings

COMPLETE = ("total", "top", "bottom", "ends", "tied top")
SAMPLES = {"total": ("total",), "complete": COMPLETE, "mixed": KINDS}
WEIGHTS = (*NAMED_WEIGHTS, "top:1", "top:2", "additive", "multiplicative", "matrix")
TANGLES = [
    "a > c & b > c & b > d",
    "a > c & b > c & b > d & e > f > g",
    "h > * & a > c & b > c & b > d",
    "h > * > g & a = e > c & b > c & b > d",
    "a > b > c & d > e > f & g > h",
    "a > b = c > d & e = f > g",
    "a > e & b > e & b > f & c > f & c > g & d > g & d > h",
    "a > b > c > d > e > f & a > g > h > f",
    "b > * & c > d > e",
    "h > g > f > e > d > c > b > a",
    "c > a > b > h > e > d > f",
    "c > a = b > h > e = d > f > *",
]


def spelled(weights, n):
    """Random numbers of both signs, where the name leaves them open."""
    rng = np.random.default_rng(n)
    if weights == "matrix":
        return rng.normal(size=(n, n))
    return (weights, rng.normal(size=n)) if weights in ("additive", "multiplicative") else weights


def weighted_routes(weights, sample):
    if sample == "mixed" or weights == "matrix" or (sample == "complete" and weights != "average"):
        return {"sparse", "product"}
    if (weights, sample) == ("average", "total"):
        return {"counting", "product"}
    return {"counting", "sparse", "product"}


@pytest.mark.parametrize("n", [2, 3, 4, 6])
@pytest.mark.parametrize("sample", SAMPLES)
def test_kendall(n, sample):
    texts = random_rankings(n, n, 27, SAMPLES[sample])
    counted = {"bits", "counting"} if sample != "mixed" or n == 2 else set()
    sparse = set() if sample == "total" else {"sparse"}
    expected = oracle.gram(texts, n, "kendall")
    check_routes(parsed(texts, n), expected, {"product", *sparse, *counted}, "kendall")


@pytest.mark.parametrize("n", [2, 3, 6])
@pytest.mark.parametrize("sample", SAMPLES)
def test_spearman(n, sample):
    texts = random_rankings(n, n, 27, SAMPLES[sample])
    expected = oracle.gram(texts, n, "spearman")
    check_routes(parsed(texts, n), expected, {"sparse", "product"}, "spearman")


@pytest.mark.parametrize("n", [3, 6])
@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("name", WEIGHTS)
def test_weighted_kendall(n, sample, name):
    texts, weights = random_rankings(n + 1, n, 18, SAMPLES[sample]), spelled(name, n)
    expected = oracle.gram(texts, n, "weighted-kendall", weights=weights)
    routes = weighted_routes(name, sample)
    check_routes(parsed(texts, n), expected, routes, "weighted-kendall", weights=weights)


@pytest.mark.parametrize("name", ["kendall", *WEIGHTS])
def test_tangles_and_parts_of_eight_items(name):
    weights = spelled(name, 8)
    expected = twins.by_listing(TANGLES, 8, twins.channels(weights, 8))
    kernel = {"kernel": "weighted-kendall", "weights": weights}
    kernel = {"kernel": "kendall"} if name == "kendall" else kernel
    check_routes(parsed(TANGLES, 8), expected, {"sparse", "product"}, **kernel)


@pytest.mark.parametrize(
    ("kernel", "weights"),
    [
        ("kendall", None),
        ("weighted-kendall", "average"),
        ("weighted-kendall", "multiplicative:hyperbolic"),
        ("high-order", "triples"),
    ],
)
def test_evaluators_that_are_short_of_memory(kernel, weights):
    texts = random_rankings(5, 5, 9)
    options = {"weights": weights} if weights else {}
    routes = {"product"} if kernel == "high-order" else {"sparse", "product"}
    expected = oracle.gram(texts, 5, kernel, **options)
    check_routes(parsed(texts, 5), expected, routes, kernel, memory=1000, **options)


@pytest.mark.parametrize(
    ("order", "n"), [(1, 2), (1, 6), (2, 2), (2, 6), (3, 2), (3, 6), (4, 3), (4, 5)]
)
def test_any_tensor(order, n):
    texts = random_rankings(order, n, 18)
    tensor = np.random.default_rng(order).normal(size=(n,) * order)
    expected = oracle.gram(texts, n, "high-order", weights=tensor)
    routes = {"sparse", "product"} if order == 1 else {"product"}
    check_routes(parsed(texts, n), expected, routes, "high-order", weights=tensor)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_any_tensor_on_tangles(order):
    tensor = np.random.default_rng(order).normal(size=(8,) * order)
    found = rankkern.gram(parsed(TANGLES, 8), kernel="high-order", weights=tensor, scale="raw")
    assert_close(found, twins.by_listing(TANGLES, 8, tensor[..., None]))


@pytest.mark.parametrize("weights", ["triples", "triples:hyperbolic", "triples:logarithmic"])
def test_triples(weights):
    texts = random_rankings(3, 5, 18)
    found = rankkern.gram(parsed(texts, 5), kernel="high-order", weights=weights, scale="raw")
    assert_close(found, oracle.gram(texts, 5, "high-order", weights=weights))


@pytest.mark.parametrize("scale", ["raw", "relative", "cosine"])
def test_mallows_on_total_orders(scale):
    texts = random_rankings(1, 5, 12, ("total",))
    found = rankkern.gram(parsed(texts, 5), kernel="mallows", dispersion=0.3, scale=scale)
    assert_close(found, oracle.gram(texts, 5, "mallows", scale, dispersion=0.3))
