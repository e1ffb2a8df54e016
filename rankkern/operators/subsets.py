"""K·v through the sets of items that rankings name together: 2^k steps for a ranking of k items.

For each set, add up v by where the rankings hold it, multiply by the terms of `moebius.py`, and
read the result back.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.kernels.base import Job, Kernel
from rankkern.kernels.overlaps import mean_shared
from rankkern.matrices.planning import choose_route, one_of_each_shape
from rankkern.operators.base import OperatorPlan
from rankkern.operators.moebius import Cells, Sites, index_cells, moebius_terms
from rankkern.operators.products import MatrixFreeGram
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, chunks, extent, groups_of, offsets_of, ranges
from rankkern.support.compiled import compiled_no_refcount, inlined
from rankkern.support.parallel import in_order
from rankkern.support.prices import CALL, FETCH, STEP
from rankkern.support.resources import Resources

Piece = tuple[Cells, int, Floats]  # an index, one of its pieces, and its terms

_LARGEST_SET = 7
_AHEAD = 24  # visits between the one fetched and the one used
_MANY_ITEMS = 3  # for each that a ranking names
_LANES = 4  # vectors that go through together
_LEAST_VISITS = 2**20  # less work than this is not worth a thread
_VISITS_IN_TASK = 4  # for each ranking, since every task has a result of its own to add

# Of the preconditioner:
_MOST_PLACES = 1500  # sites with an order; a matrix of that side is decomposed
_VALUES_IN_ROW = 20  # on average, at most
_MOST_FEATURES = 2000


def subset_plan(kernel: Kernel, job: Job, resources: Resources) -> OperatorPlan:
    pool = job.pool
    lengths = tuple(shape.k for shape in job.pool.shapes)
    largest = longest = max(lengths)
    if kernel.most_interacting is not None and 2 * longest <= job.n:
        largest = min(longest, kernel.most_interacting)
    if largest > _LARGEST_SET or longest**largest > 2**24:
        raise ReachError(f"rankings of {longest} items have too many subsets")
    # Among few items two rankings must share some, and no smaller set needs a term.
    levels = [Sites(lengths, size) for size in range(max(0, 2 * min(lengths) - job.n), largest + 1)]
    route = choose_route(kernel, one_of_each_shape(job), resources.memory)

    counts = np.bincount(pool.shape_ids).astype(np.float64)
    # So many items, if equally popular, would be shared as often.
    items = max(longest, round(job.mean_length**2 / max(mean_shared(pool), 1e-30)))
    visits, cells, pairs, terms, probes = np.zeros((5, len(levels)))
    for at, level in enumerate(levels):
        orders = float(math.factorial(level.size))
        sites = float(level.starts[-1])
        sets = math.comb(items, level.size)
        visits[at] = counts @ np.diff(level.starts)
        cells[at] = min(visits[at], math.comb(pool.item_bound, level.size) * sites * orders)
        pairs[at] = min(visits[at] * (1 + visits[at] / sets), cells[at] * sites * orders)
        terms[at] = sites**2 * orders + orders**2 / 4
        probes[at] = sites * orders * math.comb(longest, level.size)
    held = 8 * (visits.sum() + cells.sum() + terms.sum() + len(pool))
    indexing = max(
        56 * visits.max(), route.memory + probes.sum() * 8 * (len(lengths) + 8 * longest)
    )
    probing = probes.sum() * (len(lengths) * route.entry_seconds + 10 * longest * FETCH)
    vector_seconds = (2 * visits.sum() + 8 * cells.sum() + pairs.sum()) * STEP
    # Among few items the terms of different sizes cancel, so none approximates the whole.
    sparse = job.n >= _MANY_ITEMS * longest > 0 and Sites(lengths, 1).count <= _MOST_PLACES
    return OperatorPlan(
        method="subsets",
        build=lambda _: _BySubsets(kernel, job, resources, levels, sparse),
        shared_bytes=held,
        worker_bytes=max(indexing, 8 * _LANES * 4 * len(pool)),
        price=lambda: probing + (10 * visits.sum() + 2**largest * terms.sum() / 8) * FETCH,
        pass_seconds=vector_seconds / 2 + 5 * CALL * len(levels),
        vector_seconds=vector_seconds / 2,
        leading_bytes=16.0 * _VALUES_IN_ROW * len(pool) if sparse else 0.0,
    )


class _BySubsets(MatrixFreeGram):
    def __init__(
        self, kernel: Kernel, job: Job, resources: Resources, levels: list[Sites], sparse: bool
    ) -> None:
        super().__init__(kernel, job, resources)
        size = len(job.pool)
        self._alone = np.zeros((size, 1))
        self._low: list[tuple[Cells, Floats]] = []
        pieces: list[Piece] = []
        for sites, terms in zip(levels, moebius_terms(kernel, job, levels, resources), strict=True):
            cells, rows, lone_sites = index_cells(job.pool, sites)
            self._alone[:, 0] += np.bincount(rows, terms[lone_sites, lone_sites, 0], size)
            if sparse and sites.size <= 2 and sites.count <= _MOST_PLACES:
                self._low.append((cells, terms))
            flat = terms.reshape(len(terms), -1)
            pieces += [(cells, piece, flat) for piece in range(len(cells.piece_sets) - 1)]
        ends = offsets_of([np.ptp(cells.piece_visits[at : at + 2]) for cells, at, _ in pieces])
        tasks = groups_of(ends[:-1] // max(_VISITS_IN_TASK * size, _LEAST_VISITS))
        self._tasks = [[pieces[at] for at in numbers] for _, numbers in tasks]

    def _product(self, vectors: Floats) -> Floats:
        job = self._job
        out = np.empty((extent(self._job.rows), vectors.shape[1]))
        for span in chunks(slice(0, vectors.shape[1]), _LANES):
            batch = np.zeros((len(job.pool), 1 if extent(span) == 1 else _LANES))
            batch[job.columns, : extent(span)] = vectors[:, span]
            total = self._alone * batch
            for part in in_order(partial(_run, batch), self._tasks, self.workers, self.workers + 1):
                total += part
            out[:, span] = total[job.rows, : extent(span)]
        return out

    def _leading_features(self, rank: int) -> tuple[Any, Floats]:
        if not self._low:
            return super()._leading_features(rank)
        features = _sparse_features(self._low, len(self._job.pool))
        return features, features.power(2).sum(axis=1)


def _run(vectors: Floats, pieces: list[Piece]) -> Floats:
    widest = max(cells.widest for cells, _, _ in pieces)
    out = np.zeros(vectors.shape)
    sums, results = np.empty((2, widest * vectors.shape[1]))
    for piece in pieces:
        _piece(*piece, vectors, sums, results, out)
    return out


@compiled_no_refcount
def _piece(
    cells: Cells,
    piece: int,
    terms: Floats,
    vectors: Floats,
    sums: Floats,
    results: Floats,
    out: Floats,
) -> None:
    if vectors.shape[1] == 1:
        _in_lanes(cells, piece, terms, vectors, sums, results, out, 1)
    else:
        _in_lanes(cells, piece, terms, vectors, sums, results, out, _LANES)


@inlined
def _in_lanes(
    cells: Cells,
    piece: int,
    terms: Floats,
    vectors: Floats,
    sums: Floats,
    results: Floats,
    out: Floats,
    lanes: int,
) -> None:
    visits = range(cells.piece_visits[piece], cells.piece_visits[piece + 1])
    sets = range(cells.piece_sets[piece], cells.piece_sets[piece + 1])
    first, last = np.int64(cells.set_starts[sets.start]), np.int64(cells.set_starts[sets.stop])
    ahead = np.uint64(_AHEAD)
    final = np.uint64(len(cells.rows) - 1)
    for at in range(lanes * (last - first)):
        sums[np.uint64(at)] = 0.0
    for visit in visits:
        simd.prefetch(vectors, lanes * cells.rows[min(visit + ahead, final)])
        row = lanes * cells.rows[visit]
        at = lanes * (cells.cells[visit] - first)
        simd.store(sums, at, simd.load(sums, at, lanes) + simd.load(vectors, row, lanes))

    zero = simd.splat(0.0, simd.load(sums, 0, lanes))
    count = np.uint64(len(cells.quotients))
    for number in sets:
        members = range(cells.set_starts[number], cells.set_starts[number + np.uint32(1)])
        for cell in members:
            total = zero
            site = cells.sites[cell]
            order = cells.orders[cell]
            for other in members:
                pattern = cells.sites[other] * count + cells.quotients[order, cells.orders[other]]
                theirs = simd.load(sums, lanes * (other - first), lanes)
                total = total + theirs * simd.splat(terms[site, pattern], zero)
            simd.store(results, lanes * (cell - first), total)

    for visit in visits:
        simd.prefetch(out, lanes * cells.rows[min(visit + ahead, final)])
        row = lanes * cells.rows[visit]
        at = lanes * (cells.cells[visit] - first)
        simd.store(out, row, simd.load(out, row, lanes) + simd.load(results, at, lanes))


def _sparse_features(levels: list[tuple[Cells, Floats]], size: int) -> Any:
    """Sparse features for the largest eigenvalues of K, from which a preconditioner is made.

    Among many items, those belong to the sets of up to two items that many rankings name. Each
    eigenvector of such a set's terms is a feature, which is 0 for a ranking without the set.
    """
    from scipy import sparse

    candidates = [_candidates(cells, terms) for cells, terms in levels]
    strengths = np.concatenate([strength.ravel() for *_, strength, _ in candidates])
    costs = np.concatenate([cost.ravel() for *_, cost in candidates])
    best = np.argsort(-strengths, kind="stable")[:_MOST_FEATURES]
    chosen = np.zeros(len(strengths), dtype=np.bool_)
    chosen[best[np.cumsum(costs[best]) <= _VALUES_IN_ROW * size]] = True

    parts = []
    for (cells, _), (sets, roots, strength, _) in zip(levels, candidates, strict=True):
        taken, chosen = np.split(chosen, [strength.size])
        numbers, directions = np.nonzero(taken.reshape(strength.shape))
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
