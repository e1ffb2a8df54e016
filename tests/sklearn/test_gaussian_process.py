import itertools
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import WhiteKernel

from rankkern.sklearn import GaussianProcessKernel


def random_ranks(seed, count, n):
    return np.random.default_rng(seed).random((count, n)).argsort(axis=1) + 1


def discordance(left, right):
    signs = [np.sign(x[:, :, None] - x[:, None, :]).reshape(len(x), -1) for x in (left, right)]
    return (signs[0][:, None] != signs[1]).sum(axis=2) / 2


def test_values_and_gradient_are_those_of_the_definition():
    ranks, others = random_ranks(0, 12, 7), random_ranks(1, 5, 7)
    kernel, apart = GaussianProcessKernel("mallows", dispersion=0.3), discordance(ranks, ranks)
    values, gradient = kernel(ranks, eval_gradient=True)
    np.testing.assert_allclose(values, np.exp(-0.3 * apart))
    np.testing.assert_allclose(gradient[:, :, 0], -0.3 * apart * values, atol=1e-8)
    np.testing.assert_allclose(kernel(ranks, others), np.exp(-0.3 * discordance(ranks, others)))
    np.testing.assert_allclose(kernel.diag(ranks), 1)


@pytest.mark.parametrize(
    ("options", "learned"),
    [
        ({}, ["stretch"]),
        ({"beta": 2.0}, ["beta"]),
        ({"beta": 2.0, "width_bounds": "fixed"}, []),
        ({"kernel": "kendall"}, []),
        ({"kernel": "kendall", "outer": "gaussian", "gamma": 0.5}, ["gamma"]),
    ],
)
def test_what_is_learned(options, learned):
    kernel = pickle.loads(pickle.dumps(clone(GaussianProcessKernel(**options))))
    assert [each.name for each in kernel.hyperparameters if not each.fixed] == learned
    assert kernel(random_ranks(0, 4, 4), eval_gradient=True)[1].shape == (4, 4, len(learned))


@pytest.mark.parametrize(
    ("name", "width", "true"), [("adjacent", "beta", 1.5), ("mallows", "dispersion", 0.2)]
)
def test_marginal_likelihood_finds_the_width_and_caches_nothing(
    name, width, true, tmp_path, monkeypatch
):
    monkeypatch.setenv("RANKKERN_CACHE_DIR", str(tmp_path / "cache"))
    ranks = np.array(list(itertools.permutations(range(1, 6))))
    covariance = GaussianProcessKernel(name, **{width: true})(ranks) + 0.01 * np.eye(120)
    draws = np.linalg.cholesky(covariance) @ np.random.default_rng(0).normal(size=(120, 20))
    kernel = GaussianProcessKernel(name, **{width: true * 3}) + WhiteKernel(0.01, "fixed")
    fitted = GaussianProcessRegressor(kernel).fit(ranks, draws).kernel_.k1
    assert getattr(fitted, width) == pytest.approx(true, rel=0.1)
    assert not list(tmp_path.rglob("cache/**/*.*"))
