"""Scores that are mostly zero, against signs of pairs counted one by one."""

import numpy as np
import pytest
from scipy import sparse, stats

import rankkern


def mostly_zeros(seed, rows, n, levels):
    rng = np.random.default_rng(seed)
    shares = rng.uniform(0.1, 0.45, (rows, 1))
    return rng.integers(1, levels + 1, (rows, n)) * (rng.random((rows, n)) < shares)


def by_lists(scores, against=None, **options):
    data = rankkern.read(sparse.csr_array(scores), "scores")
    train = None if against is None else rankkern.read(against, "scores")
    assert rankkern.estimate(data, train, kernels="kendall")[0].route == "lists"
    return rankkern.gram(data, train, kernel="kendall", n_jobs=1, **options)


@pytest.mark.parametrize("levels", [1, 5, 32, 33, 10**6])
def test_against_the_definition(levels):
    scores = mostly_zeros(levels, 300, 1200, levels)
    scores[1], scores[2] = 0, scores[0]
    some = scores[[0, 1, 2, 299]]
    signs = np.sign(some[:, :, None] - some[:, None, :]).reshape(4, -1).astype(float)
    expected = signs @ signs.T / (1200 * 1199)
    found = by_lists(scores, scale="raw")[np.ix_([0, 1, 2, 299], [0, 1, 2, 299])]
    np.testing.assert_allclose(found, expected, rtol=1e-14)


def test_new_rows_give_tau_b():
    scores = mostly_zeros(0, 300, 1500, 40)
    found = by_lists(scores[:100], scores[100:])
    for row, column in (0, 0), (99, 199), (7, 150):
        expected = stats.kendalltau(scores[row], scores[100 + column]).statistic
        assert found[row, column] == pytest.approx(expected, rel=1e-12)
