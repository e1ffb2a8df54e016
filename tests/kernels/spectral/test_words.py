from unittest import mock

import numpy as np
import pytest

import rankkern
from rankkern import Rankings
from rankkern.kernels.spectral import diffusion, mixed, words
from tests import oracle
from tests.kernels.routes import assert_close, by_route, grouped
from tests.kernels.spectral.routes import gram_by
from tests.samples import parsed, random_rankings
from tests.settings import SETTINGS

COMPLETE = "top", "bottom", "ends", "total", "tied top", "tied top"
WALKS = [
    *(("adjacent", options) for options in SETTINGS["adjacent"][:2]),
    ("adjacent", {"beta": 0.0}),
    ("transposition", SETTINGS["transposition"][0]),
    ("diffusion", SETTINGS["diffusion"][0]),
]


def by_words(data, kernel, scale="cosine", **options):
    with mock.patch.object(diffusion, "_MOST_TABLED", 0):
        return by_route(data, kernel, scale, **options)["words"]


@pytest.mark.parametrize(("kernel", "options"), WALKS)
def test_words_equal_the_mean_over_both_sets(kernel, options):
    texts = [*random_rankings(7, 5, 24, COMPLETE), "a = b = c = d = e", "a = b > c > d = e"]
    for scale in "cosine", "relative", "raw":
        expected = oracle.gram(texts, 5, kernel, scale, **options)
        assert_close(by_words(parsed(texts, 5), kernel, scale, **options), expected)


@pytest.mark.parametrize("kernel", ["adjacent", "transposition"])
def test_words_equal_the_fourier_engine(kernel, monkeypatch):
    monkeypatch.setattr(words, "MOST_REMEMBERED", 8)  # so that means are forgotten too
    forms = "{} = {} > {} > *", "{} > * > {} = {}", "{} = {} = {} > * > {}"
    rng = np.random.default_rng(0)
    data = Rankings.parse([form.format(*rng.permutation(6)) for form in forms * 6], 10)
    assert_close(by_words(data, kernel), gram_by("compact", data, kernel=kernel, scale="cosine"))


def test_a_long_time_leaves_everything_alike():
    assert_close(
        by_words(grouped(0, 7, 9, [0.3, 0.3, 0.4])[0], "adjacent", beta=1e30), np.ones((9, 9))
    )


def test_approvals_among_16_items_are_a_kernel_and_are_cached(cache_dir):
    data, _ = grouped(1, 16, 60, [0.4, 0.6])
    entries = rankkern.precompute(data)
    assert {entry.kind for entry in entries} == {"words"}
    matrix = rankkern.gram(data, n_jobs=2)
    assert set(cache_dir.glob("*.rkc")) == {entry.path for entry in entries}
    assert np.linalg.eigvalsh(matrix)[0] > -1e-13
    assert 1e-3 < np.median(matrix) < 0.9
    np.testing.assert_array_equal(matrix, rankkern.gram(data, n_jobs=1, cache=False))


def test_ratings_of_ten_items_take_words():
    [found] = rankkern.estimate(grouped(2, 10, 2000, [0.2] * 5)[0], kernels="adjacent")
    assert found.route == "words"


@pytest.mark.parametrize(("kernel", "options"), [WALKS[0], ("mallows", {"dispersion": 0.4})])
def test_each_pair_of_shapes_may_take_its_own_route(kernel, options, monkeypatch):
    monkeypatch.setattr(mixed, "LONG_SECONDS", 0.0)
    monkeypatch.setattr(diffusion, "_MOST_TABLED", 0)
    texts = [
        "a > b",
        *random_rankings(7, 5, 6, COMPLETE),
        "c > a",
        "b > d > a",
        "e > b > c > a > d",
    ]
    for scale in "cosine", "raw":
        found = by_route(parsed(texts, 5), kernel, scale, only=["mixed"], **options)["mixed"]
        assert_close(found, oracle.gram(texts, 5, kernel, scale, **options))


def test_long_lists_beside_pairs_are_in_reach():
    lists = [
        " > ".join(map(str, np.random.default_rng(s).permutation(20)[:15])) + " > *"
        for s in range(4)
    ]
    data = Rankings.parse([*lists, "0 > 1", "1 > 0"], 20)
    whole = rankkern.gram(data, kernel="mallows", scale="relative")
    np.testing.assert_allclose(
        whole[:4, :4], rankkern.gram(data[:4], kernel="mallows", scale="relative")
    )
    np.testing.assert_allclose(whole[:, 4:].mean(axis=1), 1.0)  # the two pairs make up all orders
