"""Weights from files and arrays, and what a user is told when they are wrong."""

import re

import numpy as np
import pytest

import rankkern
from rankkern import DataError, OptionError, RankkernWarning
from rankkern.kernels.registry import make_kernel
from tests import oracle
from tests.kernels.kendall.routes import assert_close
from tests.samples import parsed, random_rankings

TEXTS = random_rankings(0, 4, 9)
VECTOR = np.array([3.0, 2.0, 0.5, -1.0])
MATRIX = np.arange(16.0).reshape(4, 4)


def gram(weights, kernel="weighted-kendall"):
    return rankkern.gram(parsed(TEXTS, 4), kernel=kernel, weights=weights, scale="raw")


@pytest.mark.parametrize(
    "content",
    [
        "3\n2\n0.5\n-1\n",
        "3,2,0.5,-1",
        "3, 2, .5, -1\n",
        "\ufeff3 2\t5e-1 -1\r\n",
        "# best first\n3\n\n2\n0.5\n-1",
    ],
)
@pytest.mark.parametrize("kind", ["additive", "multiplicative"])
def test_discounts_from_text(tmp_path, content, kind):
    (path := tmp_path / "u.txt").write_text(content, "utf-8")
    expected = oracle.gram(TEXTS, 4, "weighted-kendall", weights=(kind, VECTOR))
    assert_close(gram(f"{kind}:{path}"), expected)


@pytest.mark.parametrize("kernel", ["weighted-kendall", "high-order"])
def test_a_matrix_from_a_file_or_a_list(tmp_path, kernel):
    np.save(tmp_path / "u.npy", MATRIX.astype(">i4"))
    np.savetxt(tmp_path / "u.csv", MATRIX, delimiter=",")
    expected = oracle.gram(TEXTS, 4, kernel, weights=MATRIX)
    for source in (tmp_path / "u.npy", str(tmp_path / "u.csv"), MATRIX.tolist()):
        assert_close(gram(source, kernel), expected)


def test_a_kernel_keeps_its_own_copy():
    given = MATRIX.copy()
    kernel = make_kernel("weighted-kendall", weights=given)
    given[:] = 1
    assert_close(rankkern.gram(parsed(TEXTS, 4), kernel=kernel, scale="raw"), gram(MATRIX))
    assert kernel.options(4) != make_kernel("weighted-kendall", weights=given).options(4)


@pytest.mark.parametrize(
    ("kernel", "weights", "expected", "found"),
    [
        ("weighted-kendall", np.ones((3, 3)), "(4, 4)", "(3, 3)"),
        ("weighted-kendall", np.ones(4), "(4, 4)", "(4,)"),
        ("weighted-kendall", ("additive", np.ones(5)), "(4,)", "(5,)"),
        ("weighted-kendall", ("multiplicative", MATRIX), "(4,)", "(4, 4)"),
        ("high-order", np.ones((4, 4, 3)), "(4, 4, 4)", "(4, 4, 3)"),
        ("high-order", 1.0, "(4,)", "()"),
        ("high-order", ("triples", []), "(4,)", "(0,)"),
    ],
)
def test_the_expected_shape_is_named(kernel, weights, expected, found):
    with pytest.raises(DataError, match=re.escape(f"shape {expected}, found shape {found}")):
        gram(weights, kernel)


@pytest.mark.parametrize("wild", [np.nan, np.inf, -np.inf, 1e200])
@pytest.mark.parametrize("kernel", ["weighted-kendall", "high-order"])
def test_a_number_that_is_not_finite_is_placed(kernel, wild):
    matrix = MATRIX.copy()
    matrix[1, 2] = wild
    with pytest.raises(DataError, match=r"shape \(4, 4\).* at position \(2, 3\)"):
        gram(matrix, kernel)


@pytest.mark.parametrize(
    ("weights", "kernel"),
    [
        (("multiplicative", np.full(4, 1e60)), "weighted-kendall"),
        (("triples", np.full(4, 1e40)), "high-order"),
    ],
)
def test_huge_discounts_that_are_allowed_stay_finite(weights, kernel):
    assert np.isfinite(gram(weights, kernel)).all()


def test_discounts_whose_triples_would_overflow():
    with pytest.raises(DataError, match=r"up to 1e\+40"):
        gram(("triples", np.full(4, 1e60)), "high-order")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("u.txt", None, "No such file"),
        ("u.txt", b" \n", "no numbers"),
        ("u.txt", b"# nothing\n", "no numbers"),
        ("u.txt", b"1\n2\nthree\n4", "line 3.*'three'"),
        ("u.txt", b"1 2\n3\n", "line 2 has 1 number"),
        ("u.csv", b"1,2,,3,4\n", "line 1.*blank"),
        ("u.txt", b"\xff\xfe1\x00", "UTF-8"),
        ("u.npy", b"", "NumPy"),
        ("u.npy", b"1 2 3 4 5 6 7 8", "NumPy"),
    ],
)
def test_a_file_that_cannot_be_read(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=f"cannot read weights from .*{name}: .*{cause}"):
        gram(f"additive:{tmp_path / name}")


def test_pickled_objects_are_never_loaded(tmp_path):
    np.save(tmp_path / "u.npy", MATRIX.astype(object))
    with pytest.raises(DataError, match="cannot read weights"):
        gram(tmp_path / "u.npy")


@pytest.mark.parametrize("weights", [MATRIX * 1j, [[1, 2], [3]], [["a"]], {"a": 1}])
def test_an_array_that_is_not_real_numbers(weights):
    with pytest.raises(DataError, match="real numbers"):
        gram(weights)


@pytest.mark.parametrize(
    ("kernel", "weights", "advice"),
    [
        *(
            ("weighted-kendall", weights, "write average, top:K")
            for weights in ("top", "top:0", "top:-1", "top:1.5", "additive", "average:2", "triples")
        ),
        ("weighted-kendall", "top:5", "from 1 to n, which is 4"),
        ("weighted-kendall", "additive:linear", "hyperbolic, logarithmic"),
        ("high-order", "average", "write triples"),
    ],
)
def test_a_name_that_does_not_exist(kernel, weights, advice):
    with pytest.raises(OptionError, match=advice):
        gram(weights, kernel)


def test_weights_that_cancel_leave_a_ranking_of_zero_length():
    data = parsed(["a = b = c", "a > b > c"], 3)
    with pytest.warns(RankkernWarning, match="zero length.*row 1"):
        found = rankkern.gram(data, kernel="high-order", weights=[0.1, 0.2, -0.3])
    assert found.tolist() == [[0, 0], [0, 1]]
