import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rankkern import OptionError, ReachError
from rankkern.fourier import dimension, fft, ifft, partitions, permutations
from tests.fourier.definitions import representation
from tests.oracle import group, number_of


def random_function(n, seed=0):
    return np.random.default_rng([n, seed]).normal(size=math.factorial(n))


@pytest.mark.parametrize("n", range(1, 8))
def test_permutations_are_in_lexicographic_order(n):
    assert np.array_equal(permutations(n), group(n))


@pytest.mark.parametrize("n", range(1, 7))
def test_fft_is_the_direct_sum(n):
    f = random_function(n)
    found = fft(f)
    assert list(found) == partitions(n)
    for parts, matrix in found.items():
        assert_allclose(matrix, np.tensordot(f, representation(parts), 1), atol=1e-12)


@pytest.mark.parametrize("n", range(1, 7))
def test_ifft_is_the_direct_sum(n):
    rng = np.random.default_rng(n)
    matrices = {parts: rng.normal(size=(dimension(parts),) * 2) for parts in partitions(n)}
    terms = {
        parts: len(matrix) * np.tensordot(representation(parts), matrix) / math.factorial(n)
        for parts, matrix in matrices.items()
    }
    assert_allclose(ifft(matrices), sum(terms.values()), atol=1e-14)
    for parts, matrix in matrices.items():
        assert_allclose(ifft({parts: matrix}), terms[parts], atol=1e-14)


def test_inversion_and_plancherel():
    f = random_function(8)
    matrices = fft(f)
    assert_allclose(ifft(matrices), f, atol=1e-13)
    energy = sum(len(matrix) * (matrix**2).sum() for matrix in matrices.values())
    assert energy / len(f) == pytest.approx(f @ f, rel=1e-13)


def test_convolution_becomes_a_product():
    f, h = random_function(5), random_function(5, seed=1)
    convolution = np.zeros(120)
    for g, value in zip(group(5), f, strict=True):
        convolution[number_of(g[group(5)])] += value * h
    left, right = fft(f), fft(h)
    for parts, matrix in fft(convolution).items():
        assert_allclose(matrix, left[parts] @ right[parts], atol=1e-11)


def test_a_callable_gives_the_same_as_its_values():
    values = [g[0] * 100 + g[2] for g in itertools.permutations(range(4))]
    for parts, matrix in fft(lambda g: g[0] * 100 + g[2], 4).items():
        assert np.array_equal(matrix, fft(values)[parts])


def test_the_apa_election_has_its_published_projections(shared):
    """Diaconis (1989), recomputed, on the complete ballots."""
    ballots = np.loadtxt(shared / "data/tables/apa1980.csv", int, delimiter=",", skiprows=1)
    complete = ballots[(ballots > 0).all(axis=1)] - 1
    assert len(complete) == 5738
    counts = np.bincount(number_of(complete.argsort(axis=1)), minlength=120)
    lengths = [(ifft({parts: matrix}) ** 2).sum() / 120 for parts, matrix in fft(counts).items()]
    assert_allclose(lengths, [2286.43, 298.25, 459.15, 78.21, 27.20, 6.83, 0.22], atol=0.005)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fft(np.ones(7)), "values in one dimension"),
        (lambda: fft(np.ones((2, 3))), "values in one dimension"),
        (lambda: fft(np.ones(6), 4), "expected 4! values"),
        (lambda: fft([1.0], 0), "whole number"),
        (lambda: fft(np.ones(6) * 1j), "real numbers"),
        (lambda: fft(["a", "b"]), "real numbers"),
        (lambda: fft(sum), "needs n"),
        (lambda: permutations(2.5), "whole number"),
        (lambda: ifft({}), "partitions of one n"),
        (lambda: ifft({(2,): [[1]], (3,): [[1]]}), "partitions of one n"),
        (lambda: ifft({(2, 1): np.eye(3)}), r"not \(2, 2\)"),
        (lambda: ifft({(2,): [[1j]]}), "real numbers"),
        (lambda: ifft([np.eye(1)]), "mapping"),
    ],
)
def test_bad_arguments_are_explained(call, cause):
    with pytest.raises(OptionError, match=cause):
        call()


@pytest.mark.parametrize("call", [lambda: fft(sum, 12), lambda: ifft({(30,): [[1]]})])
def test_a_group_too_large_to_list_is_refused(call):
    with pytest.raises(ReachError, match="up to n = 11"):
        call()
