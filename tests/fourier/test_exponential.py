import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.special import ive

from rankkern.fourier import exponential, partitions
from rankkern.fourier.exponential import Laplacian
from tests.fourier.definitions import representation
from tests.oracle import number_of, swap

N = 6
ADJACENT = [swap(N, at, at + 1) for at in range(N - 1)]
STEPS = {
    "even path": (ADJACENT, [1.0] * 5),
    "uneven path": (ADJACENT, [3.0, 0.1, 1.0, 0.5, 2.0]),
    "broken path": (ADJACENT, [1.0, 2.0, 0.0, 1.0, 1.0]),
    "star": ([swap(N, 0, at) for at in range(1, N)], [1.0, 0.5, 2.0, 1.0, 0.25]),
    "cycles": ([[1, 2, 3, 4, 5, 0], [5, 0, 1, 2, 3, 4], swap(N, 0, 1)], [0.7, 0.7, 1.5]),
    "even steps": ([[1, 2, 0, 3, 4, 5], [2, 0, 1, 3, 4, 5], [0, 1, 3, 2, 5, 4]], [1.0, 1.0, 2.0]),
    "lazy": ([list(range(N)), swap(N, 1, 2)], [4.0, 1.0]),
}


def laplacian_of(name):
    steps, weights = STEPS[name]
    if steps is ADJACENT:
        return Laplacian.adjacent(np.array(weights))
    return Laplacian.of_steps(np.array(steps), np.array(weights))


def dense(name, parts):
    steps, weights = STEPS[name]
    matrices = representation(parts)[number_of(np.array(steps))]
    return np.tensordot(weights, matrices - np.eye(matrices.shape[1]), 1)


@pytest.mark.parametrize("costs", [(0.0, 1.0), (1.0, 0.0)], ids=["series", "dense"])
@pytest.mark.parametrize("name", STEPS)
def test_each_method_gives_the_matrix_exponential(name, costs, monkeypatch):
    monkeypatch.setattr(Laplacian, "_costs", lambda *_: costs)
    rng = np.random.default_rng(0)
    for parts in partitions(N):
        generator = dense(name, parts)
        for time, count in [(0.0, 2), (1e-300, 1), (1e-9, 3), (0.3, 37), (2.0, 9), (40.0, 5)]:
            columns = rng.normal(size=(len(generator), count))
            expected = expm(time * generator) @ columns
            found = laplacian_of(name).exponential(parts, time)(columns)
            assert_allclose(found, expected, rtol=0, atol=1e-14 * (5 + 10 * time))


@pytest.mark.parametrize("name", STEPS)
def test_the_spectrum_lies_within_its_bounds(name):
    laplacian = laplacian_of(name)
    for parts in partitions(N)[1:]:
        values = np.linalg.eigvalsh(dense(name, parts))
        assert -laplacian._radius(parts) - 1e-13 <= values[0]
        assert values[-1] <= -laplacian.gap + 1e-13


@pytest.mark.parametrize("name", ["even path", "uneven path", "star"])
def test_past_the_gap_only_the_trivial_representation_is_left(name):
    laplacian = laplacian_of(name)
    assert laplacian.gap == pytest.approx(-np.linalg.eigvalsh(dense(name, (5, 1)))[-1])
    time = 42 / laplacian.gap
    assert laplacian.exponential((6,), time)(np.ones((1, 1))) == 1
    for parts in partitions(N)[1:]:
        generator = dense(name, parts)
        assert np.abs(expm(time * generator)).max() < 2.0**-60
        assert not laplacian.exponential(parts, time)(np.eye(len(generator))).any()
        assert laplacian.seconds(parts, time, 100) == 0


@pytest.mark.parametrize("name", ["broken path", "even steps", "lazy"])
@pytest.mark.parametrize("time", [1e9, 1e308])
def test_steps_that_do_not_connect_the_group_end_in_a_projection(name, time):
    for parts in partitions(N):
        generator = dense(name, parts)
        found = laplacian_of(name).exponential(parts, time)(np.eye(len(generator)))
        assert_allclose(found, expm(100 * generator), atol=1e-12)


@pytest.mark.parametrize("x", [1e-8, 0.5, 30.0, 1e4, 1e7])
def test_the_series_holds_bessel_values(x):
    series = exponential.chebyshev_series(x, 1.0)
    expected = 2 * ive(np.arange(len(series) + 1), x)
    expected[0] /= 2
    assert_allclose(series, expected[:-1], rtol=1e-10)
    assert expected[-1] < 2.0**-60
    assert math.fsum(series) == pytest.approx(1, abs=1e-14)
