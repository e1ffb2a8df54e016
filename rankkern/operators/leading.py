"""Sparse features for the largest eigenvalues of K, from which a preconditioner is made.

Among many items, those belong to the sets of up to two items that many rankings name. Each
eigenvector of such a set's terms is a feature, which is 0 for a ranking without the set.
"""

from typing import Any

import numpy as np

from rankkern.operators.cells import Cells
from rankkern.support.arrays import Floats, Ints, offsets_of, ranges

MOST_PLACES = 1500  # sites with an order; a matrix of that side is decomposed
VALUES_IN_ROW = 20  # on average, at most

_MOST_FEATURES = 2000


def leading_features(levels: list[tuple[Cells, Floats]], size: int) -> Any:
    from scipy import sparse

    found = [_candidates(cells, terms) for cells, terms in levels]
    strengths = np.concatenate([strength.ravel() for *_, strength, _ in found])
    costs = np.concatenate([cost.ravel() for *_, cost in found])
    best = np.argsort(-strengths, kind="stable")[:_MOST_FEATURES]
    chosen = np.zeros(len(strengths), dtype=np.bool_)
    chosen[best[np.cumsum(costs[best]) <= VALUES_IN_ROW * size]] = True

    parts = []
    for (cells, _), (sets, roots, strength, _) in zip(levels, found, strict=True):
        own, chosen = np.split(chosen, [strength.size])
        numbers, directions = np.nonzero(own.reshape(strength.shape))
        starts = cells.set_starts.astype(np.int64)
        sizes = np.diff(starts)[sets[numbers]]
        members = ranges(starts[sets[numbers]], sizes)
        values = roots[_places(cells)[members], np.repeat(directions, sizes)]
        shape = len(cells.sites), len(numbers)
        by_cell = sparse.csc_array((values, members, offsets_of(sizes)), shape).tocsr()
        wanted = (np.diff(by_cell.indptr) > 0)[cells.cells]
        rows, visited = cells.rows[wanted].astype(np.int32), cells.cells[wanted].astype(np.int32)
        visits = sparse.csr_array((np.ones(len(rows)), (rows, visited)), (size, shape[0]))
        parts.append(visits @ by_cell)
    return sparse.hstack(parts, format="csr").sorted_indices()


def _places(cells: Cells) -> Ints:
    return cells.sites.astype(np.int64) * len(cells.quotients) + cells.orders


def _candidates(cells: Cells, terms: Floats) -> tuple[Ints, Floats, Floats, Ints]:
    """The commonest sets; the roots of the terms; by both, a feature's length² and its values."""
    from scipy import sparse

    count = len(terms) * len(cells.quotients)
    matrix = terms[:, :, cells.quotients].transpose(0, 2, 1, 3).reshape(count, count)
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-9 * np.abs(values).max()
    roots = vectors[:, kept] * np.sqrt(values[kept])
    visits = np.bincount(cells.cells, minlength=len(cells.sites))
    shape = len(cells.set_starts) - 1, count
    by_set = sparse.csr_array((visits, _places(cells), cells.set_starts.astype(np.int64)), shape)
    totals = by_set.sum(axis=1)
    sets = np.argsort(-totals, kind="stable")[:_MOST_FEATURES]
    return sets, roots, by_set[sets] @ roots**2, np.repeat(totals[sets], kept.sum())
