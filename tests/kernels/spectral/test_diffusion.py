import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankkern
from rankkern import DataError, OptionError, Rankings, ReachError
from tests import oracle
from tests.kernels.spectral.routes import ROUTES, gram_by
from tests.samples import parsed, random_rankings

TEXTS = random_rankings(0, 5, 9)
DATA = parsed(TEXTS, 5)
CONNECTED = {"(1 2 3 4 5)": 1.0, "(5 4 3 2 1)": 1.0, "(1 2)": 1.0}
DIFFUSIONS = [
    {"kernel": "adjacent"},
    {"kernel": "transposition"},
    {"kernel": "diffusion", "steps": CONNECTED},
]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("options", DIFFUSIONS)
def test_without_time_the_kernel_is_the_overlap_of_two_sets(route, options):
    sets = np.array([oracle.uniform(text, 5) for text in TEXTS])
    found = gram_by(route, DATA, scale="raw", beta=0, **options)
    assert_allclose(found, sets @ sets.T, rtol=0, atol=1e-14)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("options", DIFFUSIONS)
@pytest.mark.parametrize("beta", [1e3, 1e308])
def test_after_a_long_time_all_rankings_are_unrelated(route, options, beta):
    assert_allclose(gram_by(route, DATA, beta=beta, **options), 1, rtol=1e-13)


@pytest.mark.parametrize("weights", [[3, 1, 0.5, 0], [0, 0, 0, 2], [0, 0, 0, 0], [1, 0, 1, 5]])
def test_swap_weights_count_from_the_best_place(weights):
    found = rankkern.gram(DATA, beta=0.6, swap_weights=weights, scale="raw")
    expected = oracle.gram(TEXTS, 5, "adjacent", beta=0.6, swap_weights=weights)
    assert_allclose(found, expected, rtol=0, atol=1e-14)
    spelled = ",".join(map(str, weights))
    assert np.array_equal(rankkern.gram(DATA, beta=0.6, swap_weights=spelled, scale="raw"), found)


def test_a_swap_of_weight_zero_is_a_wall_forever():
    data = Rankings.parse(["a > b > *", "b > a > *", "a > c > *"], 6)
    found = rankkern.gram(data, beta=1e300, swap_weights=[1, 0, 1, 1, 1])
    assert_allclose(found, [[1, 1, 0], [1, 1, 0], [0, 0, 1]], atol=1e-13)


def test_weights_too_far_apart_for_a_float_are_refused():
    weights = [1e20, 1, 1, 1]
    with pytest.raises(ReachError, match="--beta at most 1e-14"):
        rankkern.gram(DATA, beta=1.0, swap_weights=weights)
    expected = oracle.gram(TEXTS, 5, "adjacent", beta=100.0, swap_weights=[1, 0, 0, 0])
    found = rankkern.gram(DATA, beta=1e-14, swap_weights=weights, scale="raw")
    assert_allclose(found, expected, rtol=0, atol=1e-9)


def test_a_heavy_step_that_moves_nothing_changes_nothing():
    lazy = rankkern.gram(DATA, kernel="diffusion", steps={**CONNECTED, "()": 1e30})
    assert np.array_equal(lazy, rankkern.gram(DATA, kernel="diffusion", steps=CONNECTED))
    still = rankkern.gram(DATA, kernel="diffusion", steps={"()": 1})
    assert_allclose(still, rankkern.gram(DATA, beta=0), atol=1e-14)


@pytest.mark.parametrize(
    ("kernel", "beta"), [("adjacent", 25 / 20), ("transposition", math.log(5) / 5)]
)
def test_the_default_beta_follows_n(kernel, beta):
    expected = oracle.gram(TEXTS, 5, kernel, "cosine", beta=beta)
    assert_allclose(rankkern.gram(DATA, kernel=kernel), expected, atol=1e-14)


def test_steps_from_a_file_a_list_and_a_mapping_are_one_kernel(tmp_path, cache_dir):
    lines = ["# a comment", "(2,1) 0.25", "", "(1 2)(5) 0.75  # adds up", "(3 4 5) 2", "(4 3 5) 2"]
    path = tmp_path / "steps.txt"
    path.write_text("\r\n".join(lines), encoding="utf-8-sig")
    steps = {"(1 2)": 1.0, "(3 4 5)": 2.0, "(5 4 3)": 2.0}
    expected = oracle.gram(TEXTS, 5, "diffusion", "cosine", steps=steps, beta=1.0)
    entries = []
    for source in (steps, lines, path, str(path)):
        assert_allclose(rankkern.gram(DATA, kernel="diffusion", steps=source), expected, atol=1e-14)
        entries.append(set(cache_dir.iterdir()))
    assert entries[0] == entries[-1]


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (["(1 2) 1", "(1 2 3) 1"], r"line 2: .* not symmetric.* inverse \(1 3 2\) has 0"),
        (["(1 2 3) 1", "(1 3 2) 2"], "line 1: .* not symmetric"),
        (["(1 2)"], "line 1: expected cycles and a weight"),
        (["1 2 0.5"], "expected cycles and a weight"),
        (["(1 2) 1 2"], "expected cycles and a weight"),
        *[([f"(1 2) {weight}"], "weight must be") for weight in ("-1", "nan", "inf", "1e99", "x")],
        (["(0 1) 1"], "no position 0"),
        (["(1 2) 1", "(1 6) 1"], "line 2: there is no position 6 among 5"),
        (["(1 2)(2 3) 1"], "repeated"),
        (["# nothing"], "lists no step"),
        ("no such file.txt", "cannot read steps from no such file.txt"),
    ],
)
def test_bad_steps_are_explained(steps, cause):
    with pytest.raises(DataError, match=cause):
        rankkern.gram(DATA, kernel="diffusion", steps=steps)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *[({"beta": beta}, "--beta must be") for beta in (-1, math.nan, math.inf, "1", True)],
        ({"swap_weights": [1, 1]}, "needs 4 numbers"),
        ({"swap_weights": "1,x,1,1"}, "list of numbers"),
        ({"swap_weights": 3}, "list of numbers"),
        *[({"swap_weights": [1, w, 1, 1]}, "each of") for w in (-1, math.nan, math.inf)],
        ({"kernel": "diffusion"}, "needs --steps"),
        ({"kernel": "diffusion", "steps": 3}, "steps must be"),
    ],
)
def test_bad_options_are_explained(options, cause):
    with pytest.raises(OptionError, match=cause):
        rankkern.gram(DATA, **options)


def test_where_raw_values_underflow_the_other_scales_are_exact():
    n, beta = 200, 50.0
    data = Rankings.parse(["a > *", "b > *", "* > a"], n)
    # One item's walk on a path, in its cosine basis.
    angles = np.pi * np.arange(1, n) / n
    modes = 2 * np.cos(angles / 2) ** 2 * np.exp(-beta * (2 - 2 * np.cos(angles)))
    stays, crosses = 1 + modes.sum(), 1 + modes @ (-1.0) ** np.arange(1, n)
    expected = np.array([stays, (n - stays) / (n - 1), crosses])
    assert_allclose(rankkern.gram(data, beta=beta, scale="relative")[0], expected, atol=1e-12)
    assert_allclose(rankkern.gram(data, beta=beta)[0], expected / stays, atol=1e-13)
    for kernel in ("adjacent", "transposition"):
        with pytest.raises(ReachError, match=r"10\^-375 at n = 200, which underflow.* relative"):
            rankkern.gram(data, kernel=kernel, scale="raw")
