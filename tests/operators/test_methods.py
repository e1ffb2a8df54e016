"""Every way to multiply, against the matrix of the definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankkern
from rankkern.kernels import make_kernel
from rankkern.kernels.spectral.kernel import SpectralKernel
from rankkern.matrices.planning import make_job
from rankkern.operators import moebius, products, subsets
from rankkern.operators.products import feature_plan, group_plan, streaming_plan
from rankkern.operators.subsets import subset_plan
from rankkern.support.resources import make_resources
from tests import oracle
from tests.samples import parsed, random_rankings, without_star
from tests.settings import EVERY_SETTING, N

pytestmark = pytest.mark.filterwarnings("ignore:.*zero length", "ignore:.*hardly tells")

TEXTS = random_rankings(3, N, 10)
MEMORY = 2**30


def product_of(method, data, against, kernel, scale="cosine", memory=MEMORY):
    resources = make_resources(1, memory, True, None, None)
    return method(kernel, make_job(data, against, kernel, scale), resources).build(
        np.ones(len(data))
    )


def assert_is(product, matrix, width=5):
    vectors = np.random.default_rng(0).normal(size=(matrix.shape[1], width))
    found, tolerance = product.times(vectors), 1e-11 * np.abs(matrix).max()
    assert_allclose(found, matrix @ vectors, rtol=0, atol=tolerance)
    return vectors, found


def filled(forms, count, n, popular=None):
    """Rankings of these forms, in turn, that draw on the first `popular` of n items."""
    rng = np.random.default_rng(0)
    forms = [forms[row % len(forms)] for row in range(count)]
    texts = [form.format(*rng.permutation(popular or n)) for form in forms]
    return rankkern.Rankings.parse(texts, items=list(map(str, range(n))))


@pytest.mark.parametrize(("name", "options"), EVERY_SETTING.values(), ids=list(EVERY_SETTING))
def test_each_method_gives_the_definition_on_every_scale(name, options):
    kernel = make_kernel(name, **options)
    data = parsed([without_star(t, N) if name == "adjacent-limit" else t for t in TEXTS], N)
    methods = [subset_plan, streaming_plan]
    methods += [feature_plan] * kernel.has_features
    methods += [group_plan] * isinstance(kernel, SpectralKernel)
    for scale in kernel.scales:
        matrix = oracle.gram(TEXTS, N, name, scale, **options)
        for method in methods:
            if scale == "cosine":
                assert_is(product_of(method, data[:3], data[3:], kernel), matrix[:3, 3:], 1)
            else:
                assert_is(product_of(method, data, None, kernel, scale), matrix)


CHAIN = "{} > {} > {} > {}"
LONG = " > ".join(["{}"] * 9)


@pytest.mark.parametrize(
    ("name", "options", "forms", "n"),
    [
        ("adjacent-limit", {}, [CHAIN, "{} > {}", "{} = {} > {}", "{} > {} & {} > {}"], 200),
        ("adjacent", {"beta": 0.01}, ["{} > {} > {} > *", "{} > *"], 300),  # T spans many powers
        ("transposition", {}, ["{} > {} > {} > {} > {} > *"], 10**5),  # keys pass 64 bits
        ("mallows", {}, [CHAIN + " > {} > *"], 7),  # any two rankings share three items
        ("kendall", {}, [LONG, LONG + " > *", "{} = {} > {} > *"], 40),
        ("kendall", {"outer": "polynomial", "degree": 2}, [CHAIN, CHAIN + " > *"], 12),
        ("spearman", {}, [LONG, "* > {} > {}"], 18),
        ("weighted-kendall", {}, [LONG, CHAIN + " > *"], 18),
        ("high-order", {}, [CHAIN, CHAIN + " > {} > *"], 10),
        ("adjacent", {"max_order": 2}, [CHAIN, CHAIN + " > *"], 12),
    ],
)
def test_subsets_of_short_rankings_among_many_items(name, options, forms, n):
    data, kernel = filled(forms, 150, n, min(n, 12)), make_kernel(name, **options)
    data = data.over(data.items[::-1], n)  # so that the items in use have large numbers
    assert_is(product_of(subset_plan, data, None, kernel), rankkern.gram(data, kernel=kernel))


@pytest.mark.parametrize("n", [2, 3, 7])
def test_the_group_at_other_sizes(n):
    texts, options = random_rankings(1, n, 9, ["total", "top", "chain", "ties"]), {"beta": 0.3}
    product = product_of(group_plan, parsed(texts, n), None, make_kernel("adjacent", **options))
    assert_is(product, rankkern.gram(parsed(texts, n), **options), width=30)


@pytest.mark.parametrize("method", [feature_plan, subset_plan, streaming_plan])
def test_neither_pieces_nor_threads_change_a_product(method, monkeypatch):
    monkeypatch.setattr(products, "_SIDE", 64)
    monkeypatch.setattr(products, "STRIP_ENTRIES", 2000)
    monkeypatch.setattr(subsets, "_LEAST_VISITS", 0)
    monkeypatch.setattr(moebius, "_CELLS_IN_PIECE", 20)
    data, kernel = filled([CHAIN, "{} > {} > *"], 300, 9), make_kernel("kendall")
    matrix = rankkern.gram(data, kernel=kernel)
    memory = 10**5 if method is feature_plan else MEMORY  # too little to hold the features
    for rows, against in (slice(70), data), (slice(None), None):
        product = product_of(method, data[rows], against, kernel, memory=memory)
        vectors, found = assert_is(product, matrix[rows], width=6)
        product.workers = 3
        assert_array_equal(product.times(vectors), found)
    assert_allclose(product.squared_lengths(vectors), np.diag(vectors.T @ matrix @ vectors))
