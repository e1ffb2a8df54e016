"""A second oracle for larger n: follow the positions of the named items, with no Fourier step."""

import itertools
import math

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.sparse.linalg import expm_multiply

import rankkern
from rankkern import Rankings
from tests.oracle import swap

# Each shape, with its condition on the positions p of its items among n.
SHAPES = {
    "{0} > {1}": lambda p, n: p[0] < p[1],
    "{0} > {1} > {2}": lambda p, n: (p[0] < p[1]) & (p[1] < p[2]),
    "{0} > {1} > *": lambda p, n: (p[0] == 0) & (p[1] == 1),
    "* > {0} = {1}": lambda p, n: np.minimum(p[0], p[1]) == n - 2,
    "{0} > * > {1}": lambda p, n: (p[0] == 0) & (p[1] == n - 1),
    "{0} = {1} > {2}": lambda p, n: np.maximum(p[0], p[1]) < p[2],
    "{0} > * & {1} > {2}": lambda p, n: (p[0] == 0) & (p[1] < p[2]),
}
LONGER = {
    "{0} > {1} & {2} > {3}": lambda p, n: (p[0] < p[1]) & (p[2] < p[3]),
    "{0} > {1} > {2} > {3}": lambda p, n: (np.diff(p, axis=0) > 0).all(axis=0),
    "{0} > {1} & {2} > {1} & {2} > {3}": lambda p, n: (p[0] < p[1]) & (p[2] < p[[1, 3]].min(0)),
}


def by_tuples(rows, n, steps, beta):
    """The relative kernel between (condition, items) pairs, whose items are 0, ..., count - 1."""
    count = len(rows[0][1])
    tuples = np.array(list(itertools.permutations(range(n), count)))
    digits, every = n ** np.arange(count - 1, -1, -1), np.arange(len(tuples))
    laplacian = -sum(weight for _, weight in steps) * scipy.sparse.eye_array(len(tuples))
    for step, weight in steps:
        targets = np.searchsorted(tuples @ digits, np.array(step)[tuples] @ digits)
        laplacian += scipy.sparse.csr_array((np.full(len(tuples), weight), (every, targets)))
    laws = np.column_stack([holds(tuples.T[items], n) for holds, items in rows])
    laws = laws / laws.sum(axis=0)
    return laws.T @ expm_multiply(beta * laplacian, laws) * math.perm(n, count)


def path(n, weights):
    return [(swap(n, at, at + 1), weight) for at, weight in enumerate(weights)]


def cases():
    yield "adjacent", 24, 3, {"beta": 6.0}, path(24, [1.0] * 23)
    yield "adjacent", 9, 5, {"beta": 1.0}, path(9, [1.0] * 8)
    weights = [1 / (at + 1) for at in range(11)]
    yield "adjacent", 12, 4, {"beta": 3.0, "swap_weights": weights}, path(12, weights)
    swaps = [(swap(11, a, b), 1.0) for a, b in itertools.combinations(range(11), 2)]
    yield "transposition", 11, 4, {"beta": 0.05}, swaps
    turn = " ".join(map(str, range(1, 12)))
    steps = {f"({turn})": 0.5, f"({' '.join(turn.split()[::-1])})": 0.5, "(1 3)": 2.0}
    moves = [(np.roll(range(11), 1), 0.5), (np.roll(range(11), -1), 0.5), (swap(11, 0, 2), 2.0)]
    yield "diffusion", 11, 4, {"beta": 0.9, "steps": steps}, moves


@pytest.mark.parametrize(("kernel", "n", "count", "options", "steps"), list(cases()))
def test_the_tables_match_the_walk_of_the_named_items(kernel, n, count, options, steps):
    rng = np.random.default_rng(n)
    shapes = SHAPES | LONGER if count > 3 else SHAPES
    rows = [(form, rng.permutation(count)) for form in shapes for _ in range(2)]
    conditions = [(lambda p, n, form=form: shapes[form](p[:4], n), items) for form, items in rows]
    expected = by_tuples(conditions, n, steps, options["beta"])
    data = Rankings.parse([form.format(*items) for form, items in rows], n)
    found = rankkern.gram(data, kernel=kernel, scale="relative", cache=False, **options)
    assert_allclose(found, expected, rtol=1e-12, atol=1e-13 * expected.max())
