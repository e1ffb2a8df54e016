import numpy as np
import pytest
from numpy.testing import assert_allclose

from rankkern import OptionError
from rankkern.fourier import dimension, partitions, young
from tests.fourier.definitions import representation
from tests.oracle import group


def test_a_case_to_check_by_hand():
    root = np.sqrt(3) / 2
    assert_allclose(young((2, 1), [1, 0, 2]), [[-1, 0], [0, 1]])
    assert_allclose(young((2, 1), [0, 2, 1]), [[0.5, root], [root, -0.5]])


@pytest.mark.parametrize("n", range(1, 6))
def test_the_whole_group_matches_the_definition(n):
    for parts in partitions(n):
        assert_allclose([young(parts, g) for g in group(n)], representation(parts), atol=1e-14)


@pytest.mark.parametrize("parts", [*partitions(7), (4, 3, 1), (6, 2, 1), (14, 1, 1), (60, 1)])
def test_it_is_an_orthogonal_homomorphism(parts):
    rng = np.random.default_rng(parts)
    g, h = (rng.permutation(sum(parts)) for _ in range(2))
    assert_allclose(young(parts, g[h]), young(parts, g) @ young(parts, h), atol=1e-13)
    assert_allclose(young(parts, g) @ young(parts, g).T, np.eye(dimension(parts)), atol=1e-13)
    assert_allclose(young(parts, g.argsort()), young(parts, g).T, atol=1e-13)


def test_matrix_entries_are_orthonormal_functions():
    entries = [
        np.array([young(parts, g).ravel() for g in group(5)]) * np.sqrt(dimension(parts) / 120)
        for parts in partitions(5)
    ]
    assert_allclose(np.hstack(entries).T @ np.hstack(entries), np.eye(120), atol=1e-14)


def test_the_standard_character_counts_fixed_points():
    g = np.random.default_rng(0).permutation(40)
    assert np.trace(young((39, 1), g)) == pytest.approx((g == np.arange(40)).sum() - 1, abs=1e-12)


@pytest.mark.parametrize("images", [[1, 2, 3], [0, 0, 1], [0, 1], [[0, 1, 2]], "012"])
def test_what_is_not_a_permutation_is_refused(images):
    with pytest.raises(OptionError, match="not a permutation"):
        young((2, 1), images)
