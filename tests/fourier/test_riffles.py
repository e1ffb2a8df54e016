import numpy as np
import pytest
from numpy.testing import assert_allclose

from rankkern import OptionError
from rankkern.fourier import partitions, riffle, riffles
from rankkern.fourier.riffles import top_columns
from rankkern.rankings.notation import parse_shape
from tests.fourier.definitions import columns_of_base, representation
from tests.oracle import group, number_of, uniform

# Slots are filled by a, b, c, ... in turn.
SHAPES = [
    ("chain-2", "a > b"),
    ("chain-4", "a > b > c > d"),
    ("chain-5", "a > b > c > d > e"),
    ("top-2", "a > b > *"),
    ("bottom-2", "* > a > b"),
    ("3+2", "a > b > c & d > e"),
    ("2+2", "a > b & c > d"),
    *[(text, text) for text in ("a > * > b", "a = b > c", "a > b = c > *", "a = b = c > * > d")],
    ("a > * & b > c", "a > * & b > c"),
    ("a > b > d & a > c > d", "a > b = c > d"),
]


@pytest.mark.parametrize("n", [5, 6])
@pytest.mark.parametrize(("shape", "text"), SHAPES)
def test_a_riffle_matrix_is_the_mean_over_the_shape(shape, text, n):
    k = sum(letter.isalpha() for letter in text)
    chances = uniform(text, n)[number_of(n - 1 - group(n)[:, ::-1])]  # the best is letter n - 1
    found = riffle(shape, n)
    assert list(found) == partitions(n, k)
    for parts in partitions(n):
        mean = np.tensordot(chances, representation(parts), 1)
        columns = columns_of_base(parts, n - k)
        if columns:
            assert_allclose(found[parts], mean[:, columns], atol=1e-14)
        assert_allclose(np.delete(mean, columns, axis=1), 0, atol=1e-14)


def test_a_top_list_has_columns_of_the_identity():
    for parts, matrix in riffle("top-3", 9).items():
        assert_allclose(matrix, top_columns(parts, 3), atol=1e-14)


@pytest.mark.parametrize(("shape", "n", "orders"), [("chain-3", 40, 6), ("3+2", 11, 12)])
def test_plancherel_gives_the_share_of_orders_that_agree(shape, n, orders):
    energy = sum(len(matrix) * (matrix**2).sum() for matrix in riffle(shape, n).values())
    assert energy == pytest.approx(orders, rel=1e-13)


@pytest.mark.parametrize(("shape", "n"), [("chain-5", 4), ("zigzag", 4), ("total", 0)])
def test_an_impossible_shape_is_refused(shape, n):
    with pytest.raises(OptionError):
        riffle(shape, n)


def test_workers_do_not_change_a_bit(monkeypatch):
    monkeypatch.setattr(riffles, "_SHARED_NUMBERS", 5000)
    shared = riffles.riffle_matrices(parse_shape("3+2", 9), 9, workers=2)
    for parts, matrix in riffle("3+2", 9).items():
        assert np.array_equal(shared[parts], matrix)
