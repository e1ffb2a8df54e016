"""How a matrix is cut up and who computes each piece never changes its bytes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankkern
from rankkern import Rankings
from rankkern.kernels import make_kernel
from rankkern.matrices.evaluated import ByRows, ByTiles, Expanded
from rankkern.matrices.planning import Request
from rankkern.matrices.prepare import prepare_gram
from rankkern.support.resources import make_resources
from tests import oracle
from tests.samples import parsed, random_rankings


def totals(count, n):
    return Rankings.from_scores(np.random.default_rng(n).random((count, n)))


def repeated(count):
    texts = random_rankings(3, 5, 9, ["total", "chain", "top"])
    return parsed([texts[at] for at in np.random.default_rng(0).integers(9, size=count)], 5)


JOBS = {
    "look-ups": (lambda: parsed(random_rankings(0, 6, 1100, ["chain", "top"]), 6), "adjacent"),
    "short bits": (lambda: totals(1100, 9), "kendall"),
    "tiles of bits": (lambda: totals(600, 60), "kendall"),
    "tiles of a product": (lambda: totals(700, 12), "spearman"),
    "repeats": (lambda: repeated(1100), "high-order"),
}


def prepared(data, kernel, workers, dtype=np.float64, against=None):
    resources = make_resources(workers, "2GB", True, None, None)
    return prepare_gram(Request(data, against, make_kernel(kernel)), resources, np.dtype(dtype))


def test_the_jobs_cover_every_way_to_cut_a_matrix():
    kinds = {type(prepared(make(), kernel, 1)) for make, kernel in JOBS.values()}
    assert kinds == {ByRows, ByTiles, Expanded}


@pytest.mark.parametrize("job", JOBS)
def test_same_bytes_for_any_workers_whole_or_streamed(job):
    make, kernel = JOBS[job]
    data = make()
    expected = prepared(data, kernel, 1).to_array()
    assert_array_equal(expected, expected.T)
    assert prepared(data, kernel, 3).to_array().tobytes() == expected.tobytes()
    for workers in (1, 3):
        matrix = prepared(data, kernel, workers)
        matrix.spare_memory = 0  # makes tiles stream too
        assert b"".join(block.tobytes() for block in matrix.blocks()) == expected.tobytes()
    single = prepared(data, kernel, 2, np.float32).to_array()
    assert single.tobytes() == expected.astype(np.float32).tobytes()


@pytest.mark.parametrize("job", JOBS)
def test_any_part_of_a_large_matrix_is_the_matrix_of_its_rows(job):
    make, kernel = JOBS[job]
    data = make()
    rows, columns = np.random.default_rng(0).integers(len(data), size=(2, 25))
    whole = rankkern.gram(data, kernel=kernel)
    part = rankkern.gram(data[rows], data[columns], kernel=kernel)
    assert_allclose(part, whole[np.ix_(rows, columns)], rtol=0, atol=1e-13)
    assert_allclose(rankkern.gram(data[5:], data, kernel=kernel), whole[5:], rtol=0, atol=1e-13)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("count", [300, 513, 519, 777])
def test_mirrored_tiles_equal_the_definition_whatever_is_left_at_the_edge(count, dtype):
    scores = np.random.default_rng(count).random((count, 40))
    signs = np.sign(scores[:, :, None] - scores[:, None]).reshape(count, -1)
    expected = (signs @ signs.T / (40 * 39)).astype(dtype)
    matrix = prepared(Rankings.from_scores(scores), "kendall", 1, dtype)
    assert isinstance(matrix, ByTiles)
    assert_array_equal(matrix.to_array(), expected)
    later = [block.copy() for block in matrix.blocks(slice(260, count))]
    assert_array_equal(np.vstack(later), expected[260:])


def test_repeats_equal_the_definition():
    data = repeated(300)
    expected = oracle.gram(data.to_text(), 5, "high-order", "cosine", weights="triples")
    assert_allclose(rankkern.gram(data, kernel="high-order"), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("n", [2, 3, 7, 8, 11, 12, 50, 150])
def test_tau_between_total_orders_is_the_correctly_rounded_fraction(n):
    scores = np.random.default_rng(n).random((70, n))
    signs = np.sign(scores[:, :, None] - scores[:, None]).reshape(70, -1)
    found = rankkern.gram(Rankings.from_scores(scores), kernel="kendall")
    assert_array_equal(found, signs @ signs.T / (n * (n - 1)))


def test_progress_counts_up_to_the_end():
    calls = []
    rankkern.gram(totals(1500, 6), kernel="kendall", progress=lambda *call: calls.append(call))
    assert len(calls) > 1
    assert calls == [("Matrix", done, len(calls)) for done in range(1, len(calls) + 1)]
