import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankkern
from tests import oracle
from tests.kernels.spectral.routes import ROUTES, gram_by
from tests.samples import parsed, random_rankings

STEPS = {"(1 2 4)": 0.6, "(1 4 2)": 0.6, "(1 3)(2 4)": 0.3, "(3 4)": 1.0}
KERNELS = {
    "adjacent": {"beta": 0.8},
    "transposition": {"beta": 0.15},
    "diffusion": {"beta": 0.7, "steps": STEPS},
    "mallows": {"dispersion": 0.4},
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("n", "scale"), [(4, "raw"), (5, "cosine"), (6, "relative")])
def test_each_route_alone_matches_enumeration(route, kernel, n, scale):
    texts = [*random_rankings([n, len(kernel)], n, 18), "a = b"]
    expected = oracle.gram(texts, n, kernel, scale, **KERNELS[kernel])
    data, options = parsed(texts, n), {"kernel": kernel, "scale": scale, **KERNELS[kernel]}
    tolerance = 1e-13 * expected.max()

    square = gram_by(route, data, **options)
    assert_allclose(square, expected, rtol=0, atol=tolerance)
    assert np.array_equal(square, square.T)
    across = gram_by(route, data[:7], data[5:], **options)
    assert_allclose(across, expected[:7, 5:], rtol=0, atol=tolerance)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("n", [2, 3])
def test_the_smallest_groups(route, n):
    texts = ["a > b", "b > a", "a = b", "a > *", "* > a"]
    for kernel in ("adjacent", "transposition", "mallows"):
        expected = oracle.gram(texts, n, kernel, "relative", **KERNELS[kernel])
        found = gram_by(route, parsed(texts, n), kernel=kernel, **KERNELS[kernel])
        assert_allclose(found, expected, rtol=1e-13)


@pytest.mark.parametrize("route", ROUTES)
def test_more_columns_than_one_pass_takes(route):
    texts = random_rankings(3, 6, 2500, ("total", "chain", "top"))
    sets = {text: oracle.uniform(text, 6) for text in set(texts)}
    sets = np.array([sets[text] for text in texts])
    expected = sets[:5] @ oracle.DEFINITIONS["adjacent"](6, beta=1.0) @ sets.T * 720
    data = parsed(texts, 6)
    assert_allclose(gram_by(route, data[:5], data, beta=1.0), expected, rtol=0, atol=1e-12)


def test_the_routes_agree_beyond_enumeration():
    data = parsed(random_rankings(1, 8, 9), 8)
    expected = gram_by("product", data, beta=2.0)
    assert_allclose(gram_by("compact", data, beta=2.0), expected, atol=1e-13 * expected.max())


def test_the_product_route_can_embed_block_by_block():
    data = parsed(random_rankings(2, 7, 700), 7)
    held = rankkern.gram(data[:20], data)
    assert_allclose(rankkern.gram(data[:20], data, max_memory="25MB"), held, rtol=0, atol=1e-13)


def test_neither_workers_nor_the_cache_change_a_bit():
    data = parsed(random_rankings(4, 8, 12, ("chain", "top", "parts")), 8)
    first = rankkern.gram(data, cache=False, n_jobs=1)
    rankkern.gram(data[:5], n_jobs=2)  # leaves some of the entries
    assert np.array_equal(rankkern.gram(data, n_jobs=2), first)
    assert np.array_equal(rankkern.gram(data, n_jobs=1), first)


def test_a_large_table_is_mirrored_to_the_same_bits_as_it_is_looked_up():
    scores = np.random.default_rng(0).random((300, 10))
    data = rankkern.Rankings.from_scores(np.vstack([scores, scores[:2]]))
    square = rankkern.gram(data, beta=1.0)
    assert (square[260:, :40] == rankkern.gram(data[260:], data[:40], beta=1.0)).all()
    assert (square[300:] == square[:2]).all()
