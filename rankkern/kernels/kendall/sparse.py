"""Pair kernels on any shapes, at a cost that depends on the shared items and not on n.

Write Φ_ij = b + α_i + β_j + γ_ij, where α, β and γ vanish unless their items are named. Then
Σ Φ_ij Φ'_ij is a constant of the two shapes, plus a term for each shared item, plus Σ γ γ' over the
pairs of shared items. A block is filled with the constants, and patched from an inverted index.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route, tile_for
from rankkern.kernels.kendall.pair_weights import PairLaw, PairWeights, Separable
from rankkern.kernels.kendall.sparse_loops import FIELDS, patch
from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Floats, chunks, extent, offsets_of


def sparse_route(
    job: Job,
    weights: PairWeights,
    divisor: float,
    memory: int,
    skip_complete: bool = False,
) -> Route:
    """With `skip_complete`, entries between two complete rankings are left to someone else."""
    pool, channels = job.pool, weights.channels
    seconds, working = weights.price(job)
    tabled = [not weights.has_terms(shape) for shape in pool.shapes]
    sizes = [
        8.0 * s.k * (FIELDS + s.k * table) for s, table in zip(pool.shapes, tabled, strict=True)
    ]
    index_bytes = 32.0 * len(pool.members) + 8.0 * pool.item_bound

    naming = np.bincount(pool.members) / len(pool)
    shared = float(naming @ naming)  # between two rankings drawn at random
    per_channel = shared * (shared * 4e-9 if any(tabled) else 1.5e-8) + min(shared, 1) * 1e-8
    entry_seconds = 1.5e-9 + min(shared, 1) * job.mean_length * 2e-9 + shared * 4e-8
    entry_seconds += per_channel * channels
    scratch = 300.0 * max(shape.k for shape in pool.shapes) + 4.0 * pool.item_bound

    def build(rows: Rows, part: PairWeights) -> Evaluator:
        return _Sparse(rows, part, divisor, skip_complete)

    held = (sum(sizes) + working) * channels + index_bytes
    if held + scratch <= memory or channels == 1 or not isinstance(weights, Separable):
        tile = tile_for(entry_seconds)
        return Route(
            "sparse", lambda _: build(pool, weights), held, seconds, entry_seconds, scratch, tile
        )
    tile = 32
    block_bytes = sum(sorted(sizes)[-2 * tile :]) + working
    width = int(np.clip(memory / 8 / block_bytes, 1, channels))
    parts = [weights.channel_span(span) for span in chunks(slice(0, channels), width)]
    return Route(
        "sparse",
        lambda _: _ByChannels(pool, parts, build, divisor, tile),
        memory=index_bytes,
        setup_seconds=seconds,
        entry_seconds=entry_seconds + 2 * seconds / len(pool.shapes) / tile,
        scratch=scratch + block_bytes * width,
        tile=tile,
    )


class _Sparse(Evaluator):
    def __init__(
        self, pool: Rows, weights: PairWeights, divisor: float, skip_complete: bool
    ) -> None:
        n, channels, shapes = weights.n, weights.channels, pool.shapes
        slot_starts = offsets_of([shape.k for shape in shapes])
        table_starts = offsets_of([0 if weights.has_terms(s) else s.k**2 for s in shapes])
        fields = np.zeros((slot_starts[-1], channels, FIELDS))
        levels = np.zeros(slot_starts[-1], dtype=np.int64)
        tables = np.empty((table_starts[-1], channels))
        among = np.empty((len(shapes), channels))
        sums = np.empty((len(shapes), 4, channels))
        # In order of zones, so that shapes which share reduced weights come together.
        for index in sorted(range(len(shapes)), key=lambda index: shapes[index].zones):
            law = weights.law(shapes[index])
            slots = slice(slot_starts[index], slot_starts[index + 1])
            among[index] = law.among_rest
            sums[index] = _describe(law, n, weights.centre, fields[slots])
            if law.table is None:
                levels[slots] = law.levels
            else:
                table = law.table.reshape(-1, channels)
                tables[table_starts[index] : table_starts[index + 1]] = table

        constant, total, alphas, betas = sums.transpose(1, 0, 2)
        self._left = np.hstack([constant, total, alphas, betas])
        self._right = np.hstack([n * (n - 1.0) * constant + total, constant, betas, alphas])
        by_item = np.argsort(pool.members, kind="stable")
        self._shape_ids = pool.shape_ids
        self._arrays = (
            (pool.offsets, pool.members, pool.shape_ids),
            (
                offsets_of(np.bincount(pool.members, minlength=pool.item_bound)),
                np.repeat(np.arange(len(pool), dtype=np.int32), pool.lengths)[by_item],
            ),
            (slot_starts, table_starts, levels, fields, tables, among),
            np.array([skip_complete and shape.complete for shape in shapes]),
        )
        self.divisor = divisor
        self.negligible = weights.negligible
        self.diagonal = pool.per_shape(self.length_of)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        row_shapes, row_ids = np.unique(self._shape_ids[rows], return_inverse=True)
        column_shapes, column_ids = np.unique(self._shape_ids[columns], return_inverse=True)
        constants = self._left[row_shapes] @ self._right[column_shapes].T
        np.take(constants[:, column_ids], row_ids, axis=0, out=out, mode="clip")
        patch(*self._arrays, rows.start, columns.start, rows == columns, out)


def _describe(law: PairLaw, n: int, centre: float, fields: Floats) -> Floats:
    """Fill in each slot's fields, and return b, Σ(Φ - b), Σα and Σβ."""
    k, among = len(fields), law.among_rest
    alpha, beta = law.over_rest - among, law.under_rest - among
    if law.terms is not None and law.levels is not None:
        value, offset, slope, tie = law.terms
        fields[:, :, :4] = np.stack(law.terms, axis=-1)
        first, end = (np.searchsorted(law.levels, law.levels, side) for side in ("left", "right"))
        ties = tie * (end - first - 1)[:, None]
        outgoing = ties + _sums_from(offset)[end] + value * _sums_from(slope)[end]
        incoming = ties + offset * first[:, None] + slope * _sums_from(value[::-1])[k - first]
    else:
        table = law.dense()[:k, :k]
        table[np.arange(k), np.arange(k)] = 0.0
        outgoing, incoming = table.sum(axis=1), table.sum(axis=0)
    alphas, betas = alpha.sum(axis=0), beta.sum(axis=0)
    gamma_rows = outgoing - (k - 1) * (among + alpha) - (betas - beta)
    gamma_columns = incoming - (k - 1) * (among + beta) - (alphas - alpha)
    # A shared item then adds α A' + A α' + β B' + B β'.
    fields[:, :, 4], fields[:, :, 5] = alpha, beta
    fields[:, :, 6] = ((n - 1) * alpha - beta) / 2 + gamma_rows
    fields[:, :, 7] = ((n - 1) * beta - alpha) / 2 + gamma_columns
    total = (n - 1) * (alphas + betas) + gamma_rows.sum(axis=0)
    return np.array([0 * among if centre else among, total, alphas, betas])


def _sums_from(values: Floats) -> Floats:
    """The sum of the rows from each one on, then zero."""
    return np.concatenate([np.cumsum(values[::-1], axis=0)[::-1], np.zeros((1, values.shape[1]))])


class _ByChannels(Evaluator):
    """When all channels of all shapes do not fit, take a few of each at a time."""

    def __init__(
        self,
        pool: Rows,
        parts: Sequence[Separable],
        build: Callable[[Rows, PairWeights], Evaluator],
        divisor: float,
        tile: int,
    ) -> None:
        self._pool, self._parts, self._build = pool, parts, build
        self.divisor = divisor
        firsts = np.unique(pool.shape_ids, return_index=True)[1]
        lengths = np.zeros(len(firsts))
        for span in chunks(slice(0, len(firsts)), tile):
            for part in parts:
                lengths[span] += self._evaluator(pool.take(firsts[span]), part).diagonal
        self.diagonal = lengths[pool.shape_ids]

    def _evaluator(self, rows: Rows, part: Separable) -> Evaluator:
        return self._build(rows, part.channel_span(slice(None)))  # a copy, to drop its caches

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        block = self._pool.take(np.r_[rows] if rows == columns else np.r_[rows, columns])
        spans = slice(0, extent(rows)), slice(len(block) - extent(columns), len(block))
        term = np.empty_like(out)
        out[:] = 0.0
        for part in self._parts:
            self._evaluator(block, part).fill(*spans, term)
            out += term
