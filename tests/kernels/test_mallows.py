import math
from collections import Counter

import numpy as np
import pytest

import rankkern
from rankkern import Rankings
from tests import oracle
from tests.kernels.routes import assert_close, by_route, grouped
from tests.samples import parsed, random_rankings

SCALES = "cosine", "relative", "raw"


def slow_log(first, second, dispersion):
    """The closed form, from each item's level in two rankings."""

    def f(sizes):
        means = (np.exp(-dispersion * np.arange(j)).mean() for m in sizes for j in range(1, m + 1))
        return math.fsum(map(math.log, means))

    opposite = np.sum((first[:, None] < first) & (second[:, None] > second))
    cells = Counter(zip(first, second, strict=True)).values()
    return (
        -dispersion * opposite + f(Counter(first).values()) + f(Counter(second).values()) - f(cells)
    )


def slow_cosines(levels, dispersion):
    logs = np.array([[slow_log(a, b, dispersion) for b in levels] for a in levels])
    return np.exp(logs - np.add.outer(logs.diagonal(), logs.diagonal()) / 2)


@pytest.mark.parametrize("dispersion", [0.0, 1e-9, 0.3, 5.0, 1e300])
@pytest.mark.parametrize("kinds", [("top", "bottom", "ends", "total"), ("tied top", "bottom")])
def test_every_route_equals_the_mean_over_both_sets(kinds, dispersion):
    texts = [*random_rankings(3, 5, 10, kinds), "a = b = c = d = e"]
    for scale in SCALES:
        expected = oracle.gram(texts, 5, "mallows", scale, dispersion=dispersion)
        found = by_route(parsed(texts, 5), "mallows", scale, dispersion=dispersion)
        assert {"bits", "counting", "sparse", "table"} <= set(found)
        for matrix in found.values():
            assert_close(matrix, expected)


@pytest.mark.parametrize("dispersion", [1e-7, 1e-3, 0.02])
@pytest.mark.parametrize("levels", [[0.2] * 5, [0.05, 0.05, 0.85, 0.05], [1 / 60] * 60])
def test_long_ratings_equal_the_formula(levels, dispersion):
    data, scores = grouped(1, 90, 6, levels)
    expected = slow_cosines(scores, dispersion)
    for matrix in by_route(data, "mallows", dispersion=dispersion).values():
        assert_close(matrix, expected)


def test_lists_among_two_billion_items_keep_their_digits():
    n, dispersion = 2 * 10**9, 0.5
    data = Rankings.parse(["a > b > *", "b > a > *", "a > c > *", "a > *"], n)
    found = rankkern.gram(data, kernel="mallows", dispersion=dispersion)
    q = math.exp(-dispersion)  # the next item is the best of the rest with chance 1 - q
    expected = [q, q / (n - 2), 1 / math.sqrt((1 - q) * (n - 1))]
    np.testing.assert_allclose(found[0, 1:], [q, expected[1] / (1 - q), expected[2]], rtol=1e-12)


def test_no_cosine_passes_one_and_none_is_lost_at_a_large_dispersion():
    data, _ = grouped(2, 3000, 5, [0.5, 0.3, 0.2])
    for dispersion, least in (1e-12, 1.0), (50.0, 0.0):
        found = rankkern.gram(data[[0, 1, 2, 0]], kernel="mallows", dispersion=dispersion)
        assert found[0, 3] == found.max() == 1
        assert found.min() == pytest.approx(least, abs=1e-4)
    with pytest.raises(rankkern.ReachError, match="overflow"):
        rankkern.gram(data, kernel="mallows", dispersion=50.0, scale="relative")
