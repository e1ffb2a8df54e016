"""Explicit features: their inner products, their values and their names."""

import numpy as np
import pytest

import rankkern
from rankkern import OptionError, Rankings, RankkernWarning, ReachError
from tests import oracle
from tests.kernels.kendall.routes import NAMED_WEIGHTS, assert_close
from tests.samples import parsed, random_rankings

KERNELS = [
    ("kendall", {}),
    ("spearman", {}),
    *(("weighted-kendall", {"weights": weights}) for weights in NAMED_WEIGHTS),
    ("weighted-kendall", {"weights": np.random.default_rng(0).normal(size=(5, 5))}),
    ("high-order", {"weights": "triples"}),
    ("high-order", {"weights": np.random.default_rng(0).normal(size=(5, 5, 5))}),
]


def named(text, **options):
    values, names = rankkern.features(Rankings.parse([text]), scale="raw", **options)
    return dict(zip(names, values[0].tolist(), strict=True))


@pytest.mark.parametrize(("kernel", "options"), KERNELS)
@pytest.mark.parametrize("scale", ["raw", "cosine"])
def test_inner_products_are_the_kernel(kernel, options, scale):
    texts = [text for text in random_rankings(0, 5, 18) if ">" in text]
    values, names = rankkern.features(parsed(texts, 5), kernel=kernel, scale=scale, **options)
    assert len(set(names)) == len(names) == values.shape[1]
    assert_close(values @ values.T, oracle.gram(texts, 5, kernel, scale, **options))


@pytest.mark.parametrize(("kernel", "options"), KERNELS)
def test_new_rows_get_the_columns_of_the_training_rows(kernel, options):
    train = Rankings.parse(["a > b > c > d > e", "c > a > *"])
    new = Rankings.parse(["e > c > a", "d > *"])
    old = rankkern.features(train, kernel=kernel, **options)
    found = rankkern.features(new, train, kernel=kernel, **options)
    assert found.names == old.names
    assert_close(found.values @ old.values.T, rankkern.gram(new, train, kernel=kernel, **options))


def test_each_name_says_what_its_column_holds():
    root = 3**-0.5
    assert named("x > y = z") == pytest.approx({"x > y": root, "x > z": root, "y > z": 0})
    assert named("x > y > z", kernel="spearman") == pytest.approx(
        {"x": 0.5**0.5, "y": 0, "z": -(0.5**0.5)}
    )
    for options, expected in [
        ({"kernel": "weighted-kendall", "weights": "top:2"}, {"x > y": 1}),
        ({"kernel": "high-order"}, {"x, y, z": 1}),
        (
            {"kernel": "weighted-kendall"},
            dict.fromkeys(
                ["x > y in top 2", *(f"{p} > {q} in top 3" for p, q in ("xy", "xz", "yz"))], root
            ),
        ),
    ]:
        found = {name: value for name, value in named("x > y > z", **options).items() if value}
        assert found == pytest.approx(expected)


def test_items_without_a_name_are_numbered():
    assert rankkern.features(Rankings.parse(["a > b"], 3)).names == ["a > b", "a > #3", "b > #3"]


def test_a_ranking_of_zero_length_gets_zeros():
    with pytest.warns(RankkernWarning, match="zero length"):
        assert rankkern.features(Rankings.parse(["a = b = c"])).values.tolist() == [[0, 0, 0]]


def test_refusals():
    with pytest.raises(OptionError, match="no explicit features"):
        rankkern.features(Rankings.parse(["a > b"]), kernel="mallows")
    with pytest.raises(ReachError, match="needs no features"):
        rankkern.features(Rankings.parse(["a > b"], 20_000))
    with pytest.raises(OptionError, match="400 at most"):
        rankkern.features(Rankings.parse(["a > b"], 401), kernel="weighted-kendall")
