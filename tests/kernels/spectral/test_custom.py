import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankkern
from rankkern import DataError, OptionError, RankkernWarning
from rankkern.fourier import dimension, partitions
from rankkern.kernels import FourierKernel, FunctionKernel
from tests import oracle
from tests.fourier.definitions import representation
from tests.kernels.spectral.routes import ROUTES, gram_by
from tests.samples import parsed, random_rankings

N = 5
TEXTS = random_rankings(8, N, 12)
DATA = parsed(TEXTS, N)


def expected_gram(kappa, scale, texts=TEXTS):
    orders = oracle.group(N)
    on_orders = np.array([kappa[oracle.number_of(orders[:, s.argsort()])] for s in orders])
    return oracle.mean_over_sets(on_orders, texts, N, scale)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("scale", ["raw", "relative", "cosine"])
def test_any_fourier_matrices(route, scale):
    rng = np.random.default_rng(0)
    roots = {parts: rng.normal(size=(dimension(parts),) * 2) for parts in partitions(N)}
    matrices = {parts: root @ root.T for parts, root in roots.items() if parts != (3, 2)}
    kappa = sum(len(m) * np.tensordot(representation(p), m) for p, m in matrices.items()) / 120
    expected = expected_gram(kappa, scale)
    found = gram_by(route, DATA, kernel=FourierKernel(matrices), scale=scale)
    assert_allclose(found, expected, rtol=0, atol=1e-13 * expected.max())


@pytest.mark.parametrize("route", ROUTES)
def test_any_symmetric_function_even_an_indefinite_one(route):
    values = np.random.default_rng(1).normal(size=120)
    kappa = values + values[oracle.number_of(oracle.group(N).argsort(axis=1))]
    found = gram_by(route, DATA, kernel=FunctionKernel(kappa), scale="raw")
    assert_allclose(found, expected_gram(kappa, "raw"), rtol=0, atol=1e-13)


def test_position_zero_is_the_best():
    same_winner = FunctionKernel(lambda g: g[0] == 0, N)
    data = parsed(["a > b > *", "a > *", "b > *", "* > a"], N)
    found = rankkern.gram(data, kernel=same_winner, scale="raw")
    assert_allclose(found[0], [1, 1, 0, 0], atol=1e-14)


def test_two_functions_do_not_share_cache_entries():
    for place in (0, 1):
        kappa = (oracle.group(N)[:, place] == place) * 1.0
        found = rankkern.gram(DATA, kernel=FunctionKernel(kappa), scale="raw")
        assert_allclose(found, expected_gram(kappa, "raw"), atol=1e-14)


def test_an_indefinite_cosine_is_not_clipped():
    texts = random_rankings(9, N, 120)
    kappa = 1.0 - 0.5 * (oracle.group(N)[:, 0] == 0)
    expected = expected_gram(kappa, "cosine", texts)
    assert expected.max() == pytest.approx(2)
    found = rankkern.gram(parsed(texts, N), kernel=FunctionKernel(kappa), cache=False)
    assert_allclose(found, expected, atol=1e-13)


@pytest.mark.parametrize("route", ROUTES)
def test_a_ranking_of_zero_length_gets_zeros(route):
    kernel = FourierKernel({(4, 1): np.eye(4)})
    with pytest.warns(RankkernWarning, match="zero length.*row 2"):
        found = gram_by(route, parsed(["a > *", "a = b"], N), kernel=kernel, scale="cosine")
    assert found.tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize(
    ("matrices", "scale", "error", "cause"),
    [
        ({(4, 1): np.triu(np.ones((4, 4)))}, "raw", DataError, r"\(4, 1\) is not symmetric"),
        ({(5,): [[np.nan]]}, "raw", DataError, "finite"),
        ({(4,): [[1]]}, "raw", OptionError, "S_4, but there are 5 items"),
        ({(4, 1): np.eye(4)}, "relative", OptionError, "mean of κ"),
        ({(5,): [[-1]]}, "cosine", DataError, "not positive semi-definite"),
    ],
)
def test_an_unusable_kappa_is_explained(matrices, scale, error, cause):
    with pytest.raises(error, match=cause):
        rankkern.gram(DATA, kernel=FourierKernel(matrices), scale=scale)
