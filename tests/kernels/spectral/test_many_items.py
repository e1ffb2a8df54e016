"""The window and the chain on patterns, which are exact and so chosen unasked."""

import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm

import rankkern
from rankkern import Rankings, ReachError
from rankkern.kernels import Adjacent, Transposition, make_kernel
from rankkern.kernels.spectral import lookup
from rankkern.kernels.spectral.kernel import SpectralKernel
from tests import oracle
from tests.kernels.routes import chain, drawn, route_name
from tests.samples import parsed, random_rankings

pytestmark = pytest.mark.usefixtures("any_contrast")

MILLION = 10**6
TOPS = ["{} > {} > {} > *", "{} = {} > *", "{} > *", "{} > {} = {} > *"]
BOTTOMS = ["* > {} > {} > {}", "* > {} = {}"]
MIXED = [chain(3), "{} > {} & {} > {}", "{} > * > {}", "* > {} = {}", "{} > * & {} > {}", TOPS[0]]


def by_general_engine(monkeypatch, data, **options):
    with monkeypatch.context() as patch:
        for kind in (Adjacent, Transposition):
            patch.setattr(kind, "routes", SpectralKernel.routes)
        return rankkern.gram(data, **options)


@pytest.mark.parametrize(
    ("forms", "n", "options"),
    [
        (TOPS, 40, {"beta": 4}),
        (TOPS, 12, {"beta": 0}),
        (BOTTOMS, 30, {"beta": 1}),
        (["{} > * > {}", "{} > {} > *", "* > {} > {}"], 70, {"beta": 2}),
        (TOPS, 40, {"beta": 1, "swap_weights": list(np.linspace(0.5, 1.5, 39))}),
        (BOTTOMS, 40, {"beta": 1, "swap_weights": list(np.linspace(0.5, 1.5, 39))}),
        (["{} > * > {}"], 90, {"beta": 1, "swap_weights": list(np.linspace(0.5, 1.5, 89))}),
    ],
)
def test_the_window_equals_the_general_engine(monkeypatch, forms, n, options):
    data = drawn(forms, n, popular=6)
    assert route_name(data, "adjacent", **options) == "window"
    for scale in ("cosine", "relative", "raw"):
        expected = by_general_engine(monkeypatch, data, scale=scale, **options)
        found = rankkern.gram(data, scale=scale, **options)
        assert_allclose(found, expected, rtol=0, atol=2e-14 * expected.max())


@pytest.mark.parametrize("form", ["{} > *", "* > {}"])
def test_one_item_walks_alone_among_a_million(form):
    walk = np.eye(80, k=1) + np.eye(80, k=-1)
    stays = expm(4 * (walk - np.diag(walk.sum(axis=1))))[0, 0]
    data = Rankings.parse([form.format("a"), form.format("b")], MILLION)
    expected = [MILLION * stays, MILLION * (1 - stays) / (MILLION - 1)]
    assert_allclose(rankkern.gram(data, beta=4, scale="relative")[0], expected, rtol=1e-13)


@pytest.mark.parametrize("beta", [0, 0.003, 0.2, 1.5, 50])
@pytest.mark.parametrize("n", [9, 17])
def test_the_pattern_chain_equals_the_general_engine(monkeypatch, n, beta):
    data = drawn(MIXED, n, count=48, popular=5)
    options = {"kernel": "transposition", "beta": beta, "scale": "relative"}
    assert route_name(data, "transposition") == "patterns"
    expected = by_general_engine(monkeypatch, data, **options)
    assert_allclose(rankkern.gram(data, **options), expected, rtol=0, atol=1e-13 * expected.max())


def test_the_pattern_chain_equals_enumeration():
    texts = ["a > b", "b > a", "c > a", "a > *", "* > a", "b > * > a", "a = c > *", "d > e"]
    assert route_name(parsed(texts, 5), "transposition") == "patterns"
    found = rankkern.gram(parsed(texts, 5), kernel="transposition", beta=0.2, scale="relative")
    assert_allclose(found, oracle.gram(texts, 5, "transposition", "relative", beta=0.2), rtol=1e-13)


@pytest.mark.parametrize("time", [0.01, 1, math.log(MILLION), 40])
def test_top_two_lists_among_a_million_have_their_closed_form(time):
    """Pairs of positions hold (n), twice (n-1, 1), (n-2, 2) and (n-2, 1, 1)."""
    n, beta = MILLION, time / MILLION
    data = Rankings.parse(["a > b > *", "b > a > *"], n)
    first = (n - 1) * math.exp(-beta * n)
    even = n * (n - 3) / 2 * math.exp(-beta * (2 * n - 2))
    odd = (n - 1) * (n - 2) / 2 * math.exp(-beta * 2 * n)
    # even - odd, without the cancellation
    difference = math.exp(-beta * 2 * n) * (n * (n - 3) / 2 * math.expm1(2 * beta) - 1)
    found = rankkern.gram(data, kernel="transposition", beta=beta, scale="relative")
    assert_allclose(found[0], [1 + 2 * first + even + odd, 1 + difference], rtol=1e-13)


@pytest.mark.parametrize(
    ("kernel", "forms"),
    [
        ("adjacent", TOPS),
        ("adjacent", BOTTOMS),
        ("transposition", MIXED),
        ("adjacent-limit", MIXED[:2]),
    ],
)
def test_a_million_items_cost_no_memory_and_give_a_kernel(kernel, forms):
    data = drawn(forms, MILLION)
    kernel = make_kernel(kernel)  # an object keeps its default width
    relative = rankkern.gram(data, kernel=kernel, scale="relative")
    tracemalloc.start()
    try:
        cosine = rankkern.gram(data, kernel=kernel, n_jobs=1)
        assert tracemalloc.get_traced_memory()[1] < MILLION
    finally:
        tracemalloc.stop()
    assert_array_equal(cosine.diagonal(), 1)
    assert np.linalg.eigvalsh(cosine)[0] > -1e-13
    roots = np.sqrt(relative.diagonal())
    assert_allclose(relative / np.outer(roots, roots), cosine, rtol=1e-14)


@pytest.mark.parametrize("kernel", ["adjacent", "transposition"])
def test_the_raw_scale_is_refused_where_it_would_underflow(kernel):
    with pytest.raises(ReachError, match=r"underflow.*--scale cosine"):
        rankkern.gram(drawn(TOPS, MILLION), kernel=kernel, scale="raw")


@pytest.mark.parametrize(
    ("kernel", "form", "route"),
    [
        ("adjacent", chain(5) + " > *", "window"),
        ("adjacent", "* > {} = " + chain(4), "window"),
        ("transposition", f"{chain(4)} & {chain(3)}", "patterns"),
        ("adjacent-limit", chain(6), "limit"),
    ],
)
def test_the_longest_promised_rankings_are_in_reach(kernel, form, route):
    assert route_name(drawn([form], MILLION), kernel) == route


@pytest.mark.parametrize("seed", range(3))
def test_filling_and_patching_equals_looking_up_every_entry(monkeypatch, seed):
    data = drawn(MIXED, 5000, count=333, popular=400, seed=seed)
    matrices = []
    for postings in (True, False):
        monkeypatch.setattr(lookup, "_use_postings", lambda job, postings=postings: postings)
        whole = rankkern.gram(data, kernel="transposition")
        assert_array_equal(
            rankkern.gram(data[40:90], data[7:], kernel="transposition"), whole[40:90, 7:]
        )
        matrices.append(whole)
    assert_array_equal(*matrices)


def test_filling_and_patching_equals_enumeration(monkeypatch):
    monkeypatch.setattr(lookup, "_use_postings", lambda job: True)
    texts = [t for t in random_rankings(0, 6, 90) if sum(map(str.isalpha, t)) <= 3]
    found = rankkern.gram(parsed(texts, 6), beta=0.5)
    assert_allclose(found, oracle.gram(texts, 6, "adjacent", "cosine", beta=0.5), atol=1e-13)
