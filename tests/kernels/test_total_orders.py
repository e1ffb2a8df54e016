"""`footrule`, `hamming` and the weights on links, by every route and on long orders."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import rankkern
from rankkern import OptionError, Rankings
from tests import oracle
from tests.kernels.routes import by_route
from tests.samples import KINDS, parsed, random_rankings

SETTINGS = [
    ("footrule", {"gamma": 0.3}),
    ("hamming", {"gamma": 0.5}),
    *(("high-order", {"weights": weights}) for weights in ("neighbours", "adjacency", "ring")),
]


def random_places(count, n):
    return np.random.default_rng(n).random((count, n)).argsort(axis=1)


@pytest.mark.parametrize(("kernel", "options"), SETTINGS)
@pytest.mark.parametrize(
    ("n", "kinds"), [(2, ["total"]), (3, ["total"]), (5, ["total"]), (5, KINDS)]
)
def test_every_route_equals_the_definition(kernel, options, n, kinds):
    texts = random_rankings(3, n, 18, kinds)
    expected = oracle.gram(texts, n, kernel, "raw", **options)
    matrices = by_route(parsed(texts, n), kernel, "raw", **options)
    assert matrices
    for matrix in matrices.values():
        assert_allclose(matrix, expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("n", [37, 70_000])
def test_long_total_orders_give_the_usual_distances(n):
    places = random_places(6, n)
    data = Rankings.from_ranks(places + 1)
    footrule = cdist(places, places, "cityblock")
    hamming = cdist(places, places, "hamming") * n
    assert_allclose(rankkern.gram(data, kernel="footrule"), np.exp(-3 * footrule / (n * n - 1)))
    assert_allclose(rankkern.gram(data, kernel="hamming"), np.exp(-hamming / (n - 1)))


def test_short_lists_among_many_items_keep_their_digits():
    n = 20_000
    data = Rankings.parse(["a > *", "b > *"], n_items=n)
    # a and b each differ by (sure of first place) - (uniform on the other places).
    squares = {"hamming": 1 + 1 / (n - 1), "footrule": n * (2 * n - 1) / (3 * (n - 1))}
    for kernel, square in squares.items():
        value = rankkern.gram(data, kernel=kernel, gamma=1 / square)[0, 1]
        assert value == pytest.approx(np.exp(-1), rel=1e-11)


def test_a_tour_equals_its_reverse_and_a_ring_its_rotations():
    data = Rankings.parse(["a > b > c > d > e", "e > d > c > b > a", "c > d > e > a > b"])
    cosines = {"neighbours": [1, 0, 0.75], "adjacency": [1, 1, 0.75], "ring": [1, 1, 1]}
    for weights, expected in cosines.items():
        assert_allclose(rankkern.gram(data, kernel="high-order", weights=weights)[0], expected)


@pytest.mark.parametrize("kernel", ["footrule", "hamming"])
def test_gamma_may_be_auto_or_extreme(kernel):
    data = Rankings.from_ranks(random_places(30, 12) + 1)
    above = np.triu_indices(30, 1)
    assert np.median(rankkern.gram(data, kernel=kernel, gamma="auto")[above]) == pytest.approx(
        0.5, abs=0.05
    )
    for rankings in (data, data.truncate(6)):
        assert (rankkern.gram(rankings, kernel=kernel, gamma=0) == 1).all()
        assert (rankkern.gram(rankings, kernel=kernel, gamma=1e308) == np.eye(30)).all()
    with pytest.raises(OptionError, match="does not take --outer"):
        rankkern.gram(data, kernel=kernel, outer="gaussian")
    with pytest.raises(OptionError, match="--gamma must be"):
        rankkern.gram(data, kernel=kernel, gamma=-1)
