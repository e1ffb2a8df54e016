import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankkern
from rankkern import DataError, OptionError, Rankings, RankkernWarning, ReachError

DATA = Rankings.parse(["a > b > c", "c > a > *", "b > d"])


def test_items_are_matched_by_name_and_n_comes_from_the_training_rows():
    train = Rankings.parse(["a > b > c", "c > b > a"])
    found = rankkern.gram(Rankings.parse(["b > a > c"]), train, kernel="kendall", scale="raw")
    assert_array_equal(found, [[1 / 3, -1 / 3]])
    found = rankkern.gram(Rankings.parse(["c > *"]), train, kernel="kendall", scale="raw")
    assert_allclose(found, [[-2 / 3, 2 / 3]], rtol=1e-15)


def test_an_item_that_only_the_new_rows_name_needs_room():
    new = Rankings.parse(["a > b", "z > a"])
    with pytest.raises(DataError, match=r"row 2.*'z'.*--n-items"):
        rankkern.gram(new, DATA)
    together = rankkern.gram(Rankings.parse(["a > b", "z > a", *DATA.to_text()]))
    assert_allclose(rankkern.gram(new, DATA.over(None, 5)), together[:2, 2:], rtol=1e-13)


def test_a_kernel_object_is_its_name_and_options():
    kernel = rankkern.kernels.Adjacent(beta=0.3)
    assert_array_equal(rankkern.gram(DATA, kernel=kernel), rankkern.gram(DATA, beta=0.3))
    with pytest.raises(OptionError, match="carries its own options"):
        rankkern.gram(DATA, kernel=kernel, beta=1)


def test_defaults_depend_on_n_and_not_on_the_rows():
    assert_array_equal(rankkern.gram(DATA), rankkern.gram(DATA, beta=4**2 / 20))
    assert_allclose(rankkern.gram(DATA[:2]), rankkern.gram(DATA)[:2, :2], rtol=1e-14)


def test_no_rows_give_an_empty_matrix():
    assert rankkern.gram(DATA[:0]).shape == (0, 0)
    assert rankkern.gram(DATA[:0], DATA).shape == (0, 3)
    assert rankkern.gram(DATA, DATA[:0]).shape == (3, 0)


def test_a_ranking_that_says_nothing_gets_zeros_and_a_warning():
    data = Rankings.parse(["a > b > c", "a = b = c"])
    with pytest.warns(RankkernWarning, match="zero length.*row 2"):
        assert_array_equal(rankkern.gram(data, kernel="kendall"), [[1, 0], [0, 0]])
    assert_array_equal(rankkern.gram(data, kernel="kendall", scale="raw"), [[1, 0], [0, 0]])


def test_values_that_float32_would_lose_are_refused():
    data = Rankings.parse(["a > b > *"], n_items=40)
    assert rankkern.gram(data, scale="raw")[0, 0] > 0
    with pytest.raises(ReachError, match="underflow float32"):
        rankkern.gram(data, scale="raw", dtype=np.float32)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "kendal"}, "no kernel 'kendal'"),
        ({"kernel": "kendall", "scale": "relative"}, "has no --scale relative"),
        ({"dtype": "int8"}, "--dtype"),
        ({"n_jobs": 0}, "--jobs"),
        ({"max_memory": "plenty"}, "--max-memory"),
        ({"betta": 1}, "does not take --betta"),
        *(({"beta": beta}, "--beta") for beta in (-1, np.inf, np.nan, "1")),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(OptionError, match=message):
        rankkern.gram(DATA, **options)


def test_an_array_is_not_taken_for_rankings():
    with pytest.raises(TypeError, match="from_ranks"):
        rankkern.gram(np.array([[1, 2, 3]]))
