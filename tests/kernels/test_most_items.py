"""Among 2³¹ - 1 items, nothing of length n is made, even on the way to a refusal."""

import tracemalloc

import pytest

import rankkern
from rankkern import Rankings, ReachError
from rankkern.rankings.collection import MAX_ITEMS


@pytest.mark.parametrize("text", ["a > b > *", "a > b > c"])
@pytest.mark.parametrize(
    ("job", "options"),
    [
        (rankkern.gram, {"beta": 1e14}),
        (rankkern.gram, {"kernel": "weighted-kendall"}),
        (rankkern.gram, {"kernel": "weighted-kendall", "weights": "top:3"}),
        (rankkern.gram, {"kernel": "weighted-kendall", "weights": "additive:hyperbolic"}),
        (rankkern.features, {"kernel": "kendall"}),
        (rankkern.features, {"kernel": "spearman"}),
        (rankkern.features, {"kernel": "weighted-kendall", "weights": "top:3"}),
    ],
)
def test_a_refusal_takes_little_memory(text, job, options):
    data = Rankings.parse([text], MAX_ITEMS)
    tracemalloc.start()
    try:
        with pytest.raises(ReachError):
            job(data, **options)
        assert tracemalloc.get_traced_memory()[1] < 1e8
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kernel", ["adjacent", "transposition", "adjacent-limit"])
@pytest.mark.parametrize("n", [2, 1000, MAX_ITEMS])
def test_rankings_that_say_nothing_are_unrelated(kernel, n):
    found = rankkern.gram(Rankings.parse(["*", "a = b"], n), kernel=kernel, scale="relative")
    assert found.tolist() == [[1, 1], [1, 1]]


def test_spearman_holds_nothing_of_length_n():
    data = Rankings.parse(["a > b > *", "b > c > *", "* > a", "a > b", "b > a > c"], MAX_ITEMS)
    found = rankkern.gram(data, kernel="spearman")
    assert found[0, 1:3] == pytest.approx([0.5, -(0.5**0.5)], abs=1e-8)
    assert found[3, 4] == pytest.approx(-0.5, abs=1e-8)
