"""Which jobs fit, which evaluator takes them, and how the others are refused."""

import itertools
import tracemalloc

import numpy as np
import pytest

import rankkern
from rankkern import Rankings, ReachError
from rankkern.rankings.downsets import walk
from rankkern.rankings.posets import Poset
from tests.kernels.kendall import twins
from tests.kernels.kendall.routes import NAMED_WEIGHTS, assert_close, by_route, chosen_route

KERNELS = [
    {"kernel": "kendall"},
    {"kernel": "spearman"},
    *({"kernel": "weighted-kendall", "weights": weights} for weights in NAMED_WEIGHTS),
]


def lists(count, k, n, unranked, among=None):
    rng = np.random.default_rng(k)
    orders = [rng.choice(among or n, k, replace=False) for _ in range(count)]
    return Rankings.from_orders(orders, n_items=n, unranked=unranked)


def fence(posts):
    """One tangle whose down-sets grow like the Fibonacci numbers."""
    return " & ".join(f"h{at} > l{at} & h{at + 1} > l{at}" for at in range(posts))


@pytest.mark.parametrize("options", KERNELS)
def test_real_sizes_fit_the_default_memory(options):
    genes = Rankings.from_scores(np.random.default_rng(0).integers(0, 3000, (20, 2000)))
    for data in (genes, lists(100, 100, 10_000, "last"), lists(100, 300, 3000, "unknown")):
        assert chosen_route(data, **options).setup_seconds < 10


@pytest.mark.parametrize("options", KERNELS)
@pytest.mark.parametrize("unranked", ["last", "unknown"])
def test_short_lists_need_no_room_for_every_pair_of_items(options, unranked):
    data = lists(600, 5, 20_000, unranked, among=400)
    rankkern.gram(data, n_jobs=1, **options)  # compiling takes memory too
    tracemalloc.start()
    try:
        rankkern.gram(data, n_jobs=1, **options)
        assert tracemalloc.get_traced_memory()[1] < 1000 * data.n_items
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("unranked", ["last", "unknown"])
def test_short_lists_among_many_items(unranked):
    """τ from each list's mean signs, with all the items that no list names taken at once."""
    n, k, data = 10**6, 8, lists(12, 8, 10**6, unranked, among=14)
    names = [text.removesuffix(" > *").split(" > ") for text in data.to_text()]
    ahead = np.ones(k) if unranked == "last" else 1 - 2 * np.arange(1, k + 1) / (k + 1)

    def sign(own, a, b):
        if a in own and b in own:
            return np.sign(own.index(b) - own.index(a))
        return ahead[own.index(a)] if a in own else -ahead[own.index(b)] if b in own else 0

    pairs = [*itertools.combinations(data.items, 2), *((a, None) for a in data.items)]
    signs = np.array([[sign(own, a, b) for a, b in pairs] for own in names])
    copies = np.array([n - len(data.items) if b is None else 1 for _, b in pairs])
    found = rankkern.gram(data, kernel="kendall", scale="raw")
    assert_close(found * (n * (n - 1) / 2), (signs * copies) @ signs.T)


@pytest.mark.parametrize("options", KERNELS)
@pytest.mark.parametrize("kinds", [("ties", "top", "total"), ("chain", "tied chain", "ties")])
def test_blocks_of_many_batches_agree_with_single_entries(options, kinds):
    scores = twins.random_scores(0, 150, kinds, 24)
    data, only = Rankings.from_scores(scores, unranked="unknown"), {"sparse", "counting"}
    small = by_route(data, None, tile=3, only=only, **options)
    for name, found in by_route(data, None, tile=24, only=only, **options).items():
        assert_close(found, small[name], name)


@pytest.mark.parametrize("weights", ["average", "multiplicative:hyperbolic"])
def test_little_memory_changes_only_the_rounding(weights):
    scores = twins.random_scores(1, 200, ("chain", "tied chain", "ties"), 30)
    data = Rankings.from_scores(scores, unranked="unknown")
    options = {"kernel": "weighted-kendall", "weights": weights}
    tight = rankkern.gram(data, max_memory="20MB", n_jobs=1, **options)
    assert_close(tight, rankkern.gram(data, **options))
    assert (rankkern.gram(data, max_memory="20MB", n_jobs=2, **options) == tight).all()


def test_the_evaluator_suits_the_job():
    rng = np.random.default_rng(0)
    for data, options, expected in [
        (Rankings.from_scores(rng.random((50, 2000))), KERNELS[0], "counting"),
        (Rankings.from_scores(rng.random((50, 2000))), KERNELS[4], "counting"),
        (Rankings.from_scores(rng.random((2000, 10))), KERNELS[4], "product"),
        (lists(500, 5, 20_000, "last"), KERNELS[0], "sparse"),
        (lists(2000, 100, 10_000, "last"), KERNELS[3], "sparse"),
        (lists(500, 5, 20_000, "unknown"), KERNELS[1], "sparse"),
        (lists(2000, 5, 10, "unknown"), KERNELS[0], "product"),
    ]:
        assert chosen_route(data, **options).name == expected


@pytest.mark.parametrize("options", [*KERNELS, {"kernel": "high-order"}])
def test_a_tangle_past_the_budget_is_refused_by_row(options):
    data = Rankings.parse(["h0 > l0", fence(30)])
    with pytest.raises(ReachError, match=r"row 2: \d+ of its items .* over 65,536 down-sets"):
        rankkern.gram(data, **options)


def test_a_refusal_does_not_wait_for_a_whole_layer():
    """One item below 3,000 unrelated ones: the second layer alone has 4.5 million states."""
    poset = Poset((1,) * 3001, (0,) * 3000 + (2**3000 - 1,))
    tracemalloc.start()
    try:
        with pytest.raises(ReachError):
            walk(poset, budget=4000)
        assert tracemalloc.get_traced_memory()[1] < 3e7
    finally:
        tracemalloc.stop()


def test_the_budget_counts_down_sets():
    antichain = Poset((1,) * 6, (0,) * 6)
    assert sum(walk(antichain, budget=64).widths) == 64
    with pytest.raises(ReachError):
        walk(antichain, budget=63)


def test_many_unconnected_parts_need_no_budget():
    """Swapping two parts changes nothing, so their best items have a mean sign of zero."""
    data = Rankings.parse([" & ".join(f"a{at} > b{at}" for at in range(60))])
    values, names = rankkern.features(data, scale="raw")
    signs = dict(zip(names, values[0] * (120 * 119 / 2) ** 0.5, strict=True))
    assert [signs["a0 > b0"], signs["a0 > a1"], signs["a0 > b1"]] == pytest.approx([1, 0, 2 / 3])


def test_two_long_chains_are_past_the_budget():
    chains = (" > ".join(f"{name}{at}" for at in range(256)) for name in "ab")
    with pytest.raises(ReachError, match="row 1: 512 of its items"):
        rankkern.gram(Rankings.parse([" & ".join(chains)]), kernel="kendall")


def test_triples_of_too_many_items():
    with pytest.raises(ReachError, match="n up to 240"):
        rankkern.gram(Rankings.parse(["a > b"], 241), kernel="high-order")
