"""The checks that each kernel of the registry inherits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import rankkern
from rankkern.kernels import KERNELS, make_kernel
from tests import oracle
from tests.samples import parsed, random_rankings, without_star
from tests.settings import EVERY_SETTING, SETTINGS, N

every_setting = pytest.mark.parametrize(
    ("kernel", "options"), EVERY_SETTING.values(), ids=list(EVERY_SETTING)
)
pytestmark = pytest.mark.filterwarnings("ignore:.*zero length")

TEXTS = random_rankings(1, N, 18)


def taken_by(kernel, texts):
    return parsed([without_star(t, N) if kernel == "adjacent-limit" else t for t in texts], N)


def test_every_kernel_has_a_definition_and_settings():
    assert set(KERNELS) == set(oracle.DEFINITIONS) == set(SETTINGS)


@every_setting
def test_equals_the_mean_over_both_sets_on_every_scale(kernel, options):
    for scale in make_kernel(kernel, **options).scales:
        found = rankkern.gram(taken_by(kernel, TEXTS), kernel=kernel, scale=scale, **options)
        expected = oracle.gram(TEXTS, N, kernel, scale, **options)
        assert_allclose(found, expected, rtol=0, atol=1e-12 * expected.max())


@every_setting
@settings(max_examples=4)
@given(seed=st.integers(2, 2**32))
def test_random_mixes_against_each_other(kernel, options, seed):
    texts = list(np.random.default_rng(seed).permutation(random_rankings(seed, N, 9)))
    test, train = taken_by(kernel, texts[:3]), taken_by(kernel, texts[3:])
    found = rankkern.gram(test, train, kernel=kernel, cache=False, **options)
    expected = oracle.gram(texts, N, kernel, "cosine", **options)[:3, 3:]
    assert_allclose(found, expected, rtol=0, atol=1e-12)


@every_setting
def test_is_symmetric_and_positive_semi_definite_with_a_unit_diagonal(kernel, options):
    matrix = rankkern.gram(taken_by(kernel, TEXTS), kernel=kernel, **options)
    assert_array_equal(matrix, matrix.T)
    assert np.linalg.eigvalsh(matrix)[0] > -1e-13
    assert set(matrix.diagonal()) <= ({1.0, 1.5**3} if "degree" in options else {0.0, 1.0})


@every_setting
def test_renaming_the_items_changes_nothing(kernel, options):
    renamed = [text.translate(str.maketrans("abcde", "ceadb")) for text in TEXTS]
    before, after = (
        rankkern.gram(taken_by(kernel, texts), kernel=kernel, **options)
        for texts in (TEXTS, renamed)
    )
    assert_allclose(after, before, rtol=0, atol=1e-13)


@every_setting
@pytest.mark.parametrize(
    "spellings",
    [
        ["a > b > c", "a > b & b > c", "b > c & a > c & a > b"],
        ["a > b > *", "a > b > c = d = e", "a > * & b > c = d = e"],
        ["a > b > c > d > e", "a > b > c > d > *", "* > b > c > d > e"],
        ["a > b & c > d", "c > d & a > b"],
    ],
)
def test_one_set_in_any_spelling_gives_identical_rows(kernel, options, spellings):
    matrix = rankkern.gram(taken_by(kernel, [*spellings, *TEXTS[:3]]), kernel=kernel, **options)
    for row in matrix[1 : len(spellings)]:
        assert_array_equal(row, matrix[0])


@every_setting
def test_distance_is_the_one_that_the_kernel_induces(kernel, options):
    data = taken_by(kernel, [*TEXTS[:9], TEXTS[0]])
    matrix = oracle.gram([*TEXTS[:9], TEXTS[0]], N, kernel, "cosine", **options)
    squares = np.add.outer(matrix.diagonal(), matrix.diagonal()) - 2 * matrix
    found = rankkern.gram(data, kernel=kernel, distance=True, **options)
    assert_allclose(found**2, squares, rtol=0, atol=1e-12)
    assert found[0, 9] == found.trace() == 0


@every_setting
def test_precompute_leaves_gram_nothing_to_build(kernel, options, cache_dir):
    data = taken_by(kernel, TEXTS[:6])
    entries = rankkern.precompute(data, kernel=kernel, **options)
    cached = rankkern.gram(data, kernel=kernel, **options)
    assert set(cache_dir.glob("*.rkc")) == {entry.path for entry in entries}
    assert_array_equal(cached, rankkern.gram(data, kernel=kernel, cache=False, **options))


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_option_of_another_kernel_is_an_error(kernel):
    foreign = "dispersion" if "beta" in KERNELS[kernel].options else "beta"
    with pytest.raises(rankkern.OptionError, match=f"does not take --{foreign}"):
        make_kernel(kernel, **{foreign: 1.0})
