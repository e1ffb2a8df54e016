"""The route through κ on the whole group, run at sizes where the definition can check it."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

import rankkern
from rankkern.explore import density
from rankkern.fourier import whole_group
from rankkern.kernels.spectral import diffusion, long_lists
from rankkern.kernels.spectral.kernel import SpectralKernel
from tests import oracle
from tests.samples import parsed


def top_lists(n, lengths, each=3):
    """Near one order, so that the entries are not all tiny."""
    rng, names = np.random.default_rng(n), np.array(list(oracle.names(n)))
    orders = ((k, np.argsort(np.arange(n) + rng.normal(0, 2, n))) for k in list(lengths) * each)
    return [" > ".join([*names[order[:k]], "*"][:n]) for k, order in orders]


@contextmanager
def only_by_group():
    with (
        mock.patch.object(diffusion, "LONG_LIST_ITEMS", range(13)),
        mock.patch.object(diffusion, "window", return_value=None),
        mock.patch.object(SpectralKernel, "routes", side_effect=lambda *_: []),
    ):
        yield


@pytest.mark.parametrize("n", [2, 3, 4, 6])
@pytest.mark.parametrize("beta", [0.0, 0.7, 30.0])
@pytest.mark.parametrize("scale", ["cosine", "relative", "raw"])
def test_every_length_against_the_definition(n, beta, scale):
    texts = top_lists(n, range(n + 1))
    expected, data = oracle.gram(texts, n, "adjacent", scale, beta=beta), parsed(texts, n)
    with only_by_group():
        square = rankkern.gram(data, beta=beta, scale=scale, cache=False)
        block = rankkern.gram(data[:4], data[2:], beta=beta, scale=scale, cache=False)
    np.testing.assert_allclose(square, expected, rtol=0, atol=1e-12 * expected.max())
    np.testing.assert_allclose(block, expected[:4, 2:], rtol=0, atol=1e-12 * expected.max())
    assert (square == square.T).all()


@pytest.mark.parametrize("lengths", [range(1, 9), [2, 5], [8]])
@pytest.mark.parametrize("rates", [None, [3, 2, 1, 0, 0.5, 0.2, 1], [0] * 7])
def test_several_blocks_agree_with_the_fourier_engine(lengths, rates):
    data, options = parsed(top_lists(8, lengths), 8), {"swap_weights": rates, "cache": False}
    with only_by_group():
        found = rankkern.gram(data, **options)
    np.testing.assert_allclose(found, rankkern.gram(data, **options), rtol=0, atol=1e-13)


def test_neither_threads_nor_the_cache_change_a_bit(tmp_path):
    data = parsed(top_lists(8, [3, 6, 8]), 8)
    with only_by_group(), mock.patch.object(whole_group, "_BLOCKS_IN_TASK", 5):
        alone = rankkern.gram(data, n_jobs=1, cache=False)
        [entry] = rankkern.precompute(data[:1], n_jobs=2, cache_dir=tmp_path)
        assert (rankkern.gram(data, cache_dir=tmp_path) == alone).all()
        [again] = rankkern.precompute(data, cache_dir=tmp_path)
    assert (entry.built, again.built, again.path) == (True, False, entry.path)


def test_a_search_does_not_diffuse_again_at_every_step():
    data = parsed(top_lists(6, [2, 4, 6]), 6)
    with (
        only_by_group(),
        mock.patch.object(density, "MOST_LISTED", 0),
        mock.patch.object(long_lists, "diffusion", wraps=whole_group.diffusion) as diffusing,
    ):
        found = rankkern.consensus(data, kernel="adjacent", cache=False)
    assert 1 <= diffusing.call_count <= 2
    assert found.density == pytest.approx(rankkern.consensus(data, kernel="adjacent").density)


@pytest.mark.parametrize(
    ("n", "lengths", "memory", "route"),
    [
        (11, range(1, 12), "2GB", "group"),
        (12, range(1, 13), "16GB", "group"),
        (12, range(1, 13), "8GB", None),
        (12, range(1, 5), "16GB", "table"),
    ],
)
def test_reach(n, lengths, memory, route):
    data = parsed(top_lists(n, lengths), n)
    [estimate] = rankkern.estimate(data, kernels="adjacent", max_memory=memory)
    assert (estimate.route if estimate.in_reach else None) == route
