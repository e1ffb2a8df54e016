import math
import tracemalloc

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.special import ive
from scipy.stats import betabinom

import rankkern
from rankkern import Rankings
from rankkern.kernels.independent import kernel as module
from tests import oracle
from tests.kernels.routes import assert_close, by_route, grouped
from tests.samples import parsed, random_rankings

NAME = "adjacent-independent"


@pytest.fixture
def every_route(monkeypatch):
    monkeypatch.setattr(module, "_WIDE", 0.0)


def slow(marginals, beta, rates=None):
    """The cosines, from each ranking's marginal of each item's place."""
    n = marginals.shape[-1]
    path = np.diag(np.ones(n - 1) if rates is None else rates, 1)
    walk = expm(beta * (path + path.T - np.diag((path + path.T).sum(axis=1))))
    factors = np.einsum("rip,tip->rti", marginals @ walk, marginals)
    own = np.sqrt(np.einsum("rri->ri", factors))
    return np.prod(factors / own / own[:, None], axis=2)


def marginals_of_levels(scores):
    better, tied = (
        (test(scores[:, None], scores[..., None])).sum(2) for test in (np.less, np.equal)
    )
    places = np.arange(scores.shape[1])
    return ((places >= better[..., None]) & (places < (better + tied)[..., None])) / tied[..., None]


def marginals_of_chain(items, n):
    k = len(items)
    named = [betabinom.pmf(np.arange(n) - slot, n - k, slot + 1, k - slot) for slot in range(k)]
    marginals = np.tile((1 - np.sum(named, axis=0)) / (n - k), (n, 1))
    marginals[items] = named
    return marginals


@pytest.mark.parametrize("beta", [0.0, 0.05, 2.0, 1e300])
def test_every_route_equals_the_definition(beta, every_route):
    texts = [*random_rankings(4, 6, 18), "a > * & a > b > c", "a > * > f & b > c & b > d", "a = b"]
    for scale in ("cosine", "relative"):
        found = by_route(parsed(texts, 6), NAME, scale, beta=beta)
        assert set(found) == {"places", "modes", "items", "places, all items", "modes, all items"}
        for matrix in found.values():
            # By 200 the walk has mixed to 1e-23, and an older SciPy's expm overflows far beyond.
            assert_close(matrix, oracle.gram(texts, 6, NAME, scale, beta=min(beta, 200.0)))


@pytest.mark.parametrize("beta", [30.0, 900.0, 5000.0])
def test_chains_and_ratings_among_many_items(beta, every_route):
    n, rng = 120, np.random.default_rng(0)
    chains = [rng.permutation(12)[:k] for k in (2, 3, 3, 7, 12)]
    scores = np.minimum(np.array([rng.permutation(n) for _ in range(3)]) // 2, 4)
    texts = [" > ".join(map(str, chain)) for chain in chains]
    texts += [
        " > ".join(" = ".join(map(str, np.flatnonzero(row == s))) for s in range(5))
        for row in scores
    ]
    expected = slow(
        np.array([*(marginals_of_chain(c, n) for c in chains), *marginals_of_levels(scores)]), beta
    )
    for matrix in by_route(Rankings.parse(texts), NAME, beta=beta).values():
        assert_close(matrix, expected, tolerance=1e-11)  # SciPy's own marginals are no closer


@pytest.mark.parametrize(("n", "count"), [(30, 75), (90, 40), (230, 12)])
def test_long_orders_and_lists_by_panels_and_by_gathers(n, count, every_route):
    places = np.random.default_rng(n).random((count, n)).argsort(axis=1)
    places[::5] = np.minimum(places[::5], n // 2)
    places[-1] = places[1]
    beta = n * n / 3
    expected = slow(marginals_of_levels(places), beta)
    data = Rankings.from_ranks(places + 1)
    matrices = by_route(data, NAME, beta=beta)
    assert "modes, all items" in matrices
    for matrix in matrices.values():
        np.testing.assert_allclose(matrix, expected, rtol=1e-10)
        assert (matrix == matrix.T).all()
        assert (matrix[-1] == matrix[1]).all()
    pair = rankkern.gram(data[1:2], data[2:3], kernel=NAME, beta=beta)
    assert pair[0, 0] == pytest.approx(expected[1, 2], rel=1e-10)


def test_a_few_long_orders_need_no_table_of_all_places():
    n, beta = 2000, 2e6
    places = np.random.default_rng(0).random((3, n)).argsort(axis=1)
    data = Rankings.from_ranks(places + 1)
    found = rankkern.gram(data, kernel=NAME, beta=beta)
    angles = np.pi * np.arange(n) / n
    first, second = (np.cos(np.outer(row + 0.5, angles[1:8])) for row in places[:2])
    weights = 2 * np.exp(-4 * beta * np.sin(angles[1:8] / 2) ** 2)
    both, own = (np.log1p(first * other @ weights).sum() for other in (second, first))
    assert found[0, 1] == pytest.approx(math.exp(both - own), rel=1e-10, abs=0)

    tracemalloc.start()
    rankkern.gram(data, kernel=NAME, beta=beta)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * n  # an eighth of the table


def test_short_rankings_in_many_tiles_of_different_items():
    n, rng = 300, np.random.default_rng(0)
    chains = [rng.permutation(n)[: 2 + at % 2] for at in range(70)]
    data = Rankings.parse([" > ".join(map(str, chain)) for chain in chains], n)
    expected = slow(np.array([marginals_of_chain(chain, n) for chain in chains]), 9000.0)
    found = by_route(data, NAME, only=["items"], beta=9000.0)["items"]
    assert_close(found, expected, tolerance=1e-11)  # SciPy's own marginals are no closer


def test_swap_weights_on_long_ratings():
    data, scores = grouped(3, 40, 6, [0.1, 0.2, 0.7])
    rates = np.linspace(0.2, 3, 39)
    found = rankkern.gram(data, kernel=NAME, beta=300.0, swap_weights=rates.tolist())
    assert found.min() > 0.01
    assert_close(found, slow(marginals_of_levels(scores), 300.0, rates))


def test_leaving_out_the_middle_changes_nothing():
    n = 700
    scores = np.ones((5, n), dtype=int)
    scores[0, :3], scores[1, 1:4], scores[2, :4], scores[4, :200] = [-2, -1, 0], 0, [0, 0, 0, 2], 0
    scores[3, :3] = [-1, -2, 0]
    found = rankkern.gram(Rankings.from_ranks(scores + 3), kernel=NAME, beta=1.5)
    assert_close(found, slow(marginals_of_levels(scores), 1.5))


def test_tiny_factors_keep_their_digits():
    items = [f"i{at}" for at in range(40)]
    swapped = [items[-1], *items[1:-1], items[0]]
    found = rankkern.gram(Rankings.from_orders([items, swapped]), kernel=NAME, beta=1.0)[0, 1]
    far, home = ive(39, 2) + 2 * ive(40, 2) + ive(41, 2), ive(0, 2) + ive(1, 2)
    assert found == pytest.approx((far / home) ** 2, rel=1e-11, abs=0)


def test_unnamed_items_cost_nothing_and_lose_no_digits():
    n = 2 * 10**9
    lists = Rankings.parse(["a > *", "b > *", "a > b > *", "b > a > *"], n)
    near, far = (ive(d, 8.0) + ive(d + 1, 8.0) for d in (0, 1))
    second = ive(0, 8.0) + ive(3, 8.0)
    found = rankkern.gram(lists, kernel=NAME, beta=4.0)
    assert found[2, 3] == pytest.approx(far**2 / (near * second), rel=1e-12)
    assert found[0, 1] == pytest.approx((1 - near) ** 2 / near / n, rel=1e-6)

    chains = Rankings.parse(["a > b", "b > a", "c > d"], n)
    odd = np.arange(1, 99, 2)  # the cosine series of the density 2x
    excess = np.sum(32 / (math.pi * odd) ** 4 * np.exp(-0.05 * (math.pi * odd) ** 2))
    found = rankkern.gram(chains, kernel=NAME, beta=0.05 * n * n)
    expected = [((1 - excess) / (1 + excess)) ** 2, (1 + excess) ** -2]
    np.testing.assert_allclose(found[0, 1:], expected, rtol=1e-8)


def test_it_is_near_adjacent():
    data = parsed(random_rankings(8, 7, 40, ("total", "top")), 7)
    own, exact = (rankkern.gram(data, kernel=name, beta=10.0) for name in (NAME, "adjacent"))
    assert np.corrcoef(own.ravel(), exact.ravel())[0, 1] > 0.98
