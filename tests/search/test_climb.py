"""The local search, against neighbours and requirements written from their definitions."""

import itertools

import numpy as np
import pytest

from rankkern.search.climb import INSERTION, REVERSAL, SWAP, climb, neighbourhood
from rankkern.search.kemeny import obeying


def neighbours(order, kinds=(INSERTION, SWAP, REVERSAL)):
    found = set()
    for i, j in itertools.permutations(range(len(order)), 2):
        inserted, swapped = list(order), list(order)
        inserted.insert(j, inserted.pop(i))
        swapped[i], swapped[j] = swapped[j], swapped[i]
        low, high = sorted((i, j))
        turned = [*order[:low], *order[low : high + 1][::-1], *order[high + 1 :]]
        found |= {tuple((inserted, swapped, turned)[kind]) for kind in kinds}
    return found


def agrees(order, ahead):
    return not any(ahead[late, early] for early, late in itertools.combinations(order, 2))


def assignment_cost(n, rng):
    flows, distances = rng.random((2, n, n))
    return lambda orders: np.array([(flows[np.ix_(o, o)] * distances).sum() for o in orders])


@pytest.mark.parametrize("n", [2, 3, 7])
@pytest.mark.parametrize("kinds", [(0, 1, 2), (0,), (1,), (2,), (0, 1), (1, 2)])
def test_each_neighbour_is_tried_once(n, kinds):
    seen = []

    def flat(orders):
        seen.extend(map(tuple, orders.tolist()))
        return np.zeros(len(orders))

    start = np.random.default_rng(n).permutation(n).tolist()
    climb(flat, np.array([start]), moves=neighbourhood(n, kinds), batch=1000)
    assert sorted(seen[1:]) == sorted(neighbours(start, kinds))


@pytest.mark.parametrize("density", [0.0, 0.15, 1.0])
@pytest.mark.parametrize("batch", [1, 16, 1000])
def test_it_ends_on_a_peak_and_never_leaves_the_requirement(density, batch):
    rng = np.random.default_rng(batch)
    names = rng.permutation(8)
    ahead = np.triu(rng.random((8, 8)) < density, 1)[np.ix_(names, names)]
    cost = assignment_cost(8, rng)

    def objective(orders):
        assert all(agrees(order, ahead) for order in orders)
        return cost(orders)

    starts = np.array([obeying(rng.permutation(8), ahead) for _ in range(3)])
    peaks, values = climb(objective, starts, ahead, batch=batch)
    assert (values == cost(peaks)).all()
    assert (values >= cost(starts)).all()
    for peak, value in zip(peaks.tolist(), values, strict=True):
        assert sorted(peak) == list(range(8))
        assert (cost([o for o in neighbours(peak) if agrees(o, ahead)]) <= value).all()


def test_rounds_bound_the_work():
    cost = assignment_cost(12, np.random.default_rng(0))
    sizes = []

    def objective(orders):
        sizes.append(len(orders))
        return cost(orders)

    _, values = climb(objective, np.arange(12)[None], batch=10, rounds=3)
    assert sum(sizes) <= 1 + 3 * 2 * 10
    assert values[0] > cost([np.arange(12)])[0]
