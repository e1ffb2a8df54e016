"""`rankkern.operator`, as SciPy's users meet it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.linalg import LinearOperator, eigsh

import rankkern
from rankkern.errors import ContrastWarning, CostWarning, ZeroLengthWarning
from rankkern.support import notices
from tests.operators.test_methods import CHAIN, LONG, filled
from tests.samples import parsed, random_rankings

DATA = parsed(random_rankings(0, 5, 40, ["total", "top", "chain"]) * 2, 5)


@pytest.mark.parametrize("options", [{}, {"kernel": "kendall", "scale": "raw"}, {"distance": True}])
@pytest.mark.parametrize("against", [None, DATA[:25]])
def test_it_is_the_matrix_of_gram(options, against):
    operator, matrix = (f(DATA, against, **options) for f in (rankkern.operator, rankkern.gram))
    vectors = np.random.default_rng(0).normal(size=(matrix.shape[1], 3))
    assert isinstance(operator, LinearOperator)
    assert operator.shape == matrix.shape
    for given in vectors, vectors[:, 0], vectors[:, :0], vectors * (1 + 2j), vectors > 0:
        assert_allclose(operator @ given, matrix @ given, atol=1e-12)
    assert_allclose(operator.T @ np.eye(len(DATA)), matrix.T, atol=1e-12)
    assert_allclose(np.ones(len(DATA)) @ operator, matrix.sum(axis=0), atol=1e-12)


def test_scipy_finds_its_eigenvalues():
    found = eigsh(rankkern.operator(DATA), 3, v0=np.ones(80), return_eigenvectors=False)
    assert_allclose(np.sort(found), np.linalg.eigvalsh(rankkern.gram(DATA))[-3:])


@pytest.mark.parametrize(
    ("form", "n", "kernel", "method"),
    [
        (CHAIN, 60, "adjacent-limit", "subsets"),
        (LONG, 100, "kendall", "subsets"),
        (LONG, 9, "kendall", "features"),
        (CHAIN + " > {} > {} > {} > {}", 8, "adjacent", "group"),
        (LONG + " > {} > {} > {}", 12, "mallows", "streaming"),
    ],
)
def test_many_rows_go_by_a_linear_method_if_there_is_one(form, n, kernel, method):
    data = filled([form], 20_000 if method == "subsets" else 6000, n)
    operator, vector = rankkern.operator(data, kernel=kernel), np.sin(np.arange(len(data)))
    assert operator.method == method
    assert method in repr(operator)
    expected = rankkern.gram(data[:20], data, kernel=kernel) @ vector
    assert_allclose((operator @ vector)[:20], expected, atol=1e-10)


def test_streaming_says_what_it_costs(monkeypatch):
    monkeypatch.setattr(notices, "LONG_SECONDS", 0.0)
    with pytest.warns(CostWarning, match="each product .* takes .* by streaming"):
        assert rankkern.operator(DATA, distance=True).seconds > 0


def test_it_warns_and_refuses_as_gram_does():
    with pytest.warns(ZeroLengthWarning, match="row 2"):
        operator = rankkern.operator(parsed(["a > b", "a = b"], 3), kernel="kendall")
    assert_allclose(operator @ np.ones(2), [1, 0], atol=1e-14)
    with pytest.warns(ContrastWarning):
        rankkern.operator(filled(["{} > {} > *"], 200, 40), beta=0.001)
    with pytest.raises(rankkern.ReachError, match="without \\*"):
        rankkern.operator(filled(["{} > *"], 5, 9), kernel="adjacent-limit")
    with pytest.raises(rankkern.ReachError, match="underflow float32"):
        rankkern.operator(filled(["{} > *"], 5, 40), scale="raw", dtype="float32")
    with pytest.raises(rankkern.DataError, match="no rankings"):
        rankkern.operator(DATA[:0])


def test_single_precision_is_kept():
    assert (rankkern.operator(DATA, dtype="float32") @ np.ones(80, "float32")).dtype == "float32"
