"""Pair kernels on any shapes, at a cost that depends on the shared items and not on n.

Write Φ_ij = b + α_i + β_j + γ_ij, where α, β and γ vanish unless their items are named. Then
Σ Φ_ij Φ'_ij is a constant of the two shapes, plus a term for each shared item, plus Σ γ γ' over the
pairs of shared items. A block is filled with the constants, and patched from an inverted index.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route, tile_for
from rankkern.kernels.kendall import dominance as loops
from rankkern.kernels.kendall.dominance import BETA, FIELDS, LANES
from rankkern.kernels.overlaps import BATCH_ITEMS, Overlaps, Shared, mean_shared
from rankkern.positions.pair_weights import PairMeans, PairWeights, Separable
from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Floats, chunks, extent, offsets_of
from rankkern.support.prices import FETCH, STEP

_FEW_SHARED = 5  # up to here, visiting every pair beats sorting
_WIDEST_TILE = 64  # when each block needs its own set-up


def sparse_route(
    job: Job, weights: PairWeights, divisor: float, memory: int, skip_complete: bool = False
) -> Route:
    """With `skip_complete`, entries between two complete rankings are left to someone else."""
    pool, channels = job.pool, weights.channels
    seconds, working = weights.price(job)
    tabled = [not weights.has_terms(shape) for shape in pool.shapes]
    sizes = [
        8.0 * s.k * (FIELDS + s.k * table) for s, table in zip(pool.shapes, tabled, strict=True)
    ]
    index_bytes = 32.0 * len(pool.members) + 8.0 * pool.item_bound
    blocks, lanes = _blocks(channels)

    shared = mean_shared(pool)
    by_table = 1 - (1 - float(np.mean(np.array(tabled)[pool.shape_ids]))) ** 2
    per_block = shared * (by_table * shared * 3 * STEP + FETCH) + min(shared, 1) * 2 * FETCH
    entry_seconds = (
        1.5 * STEP + min(shared, 1) * (job.mean_length * 2 * STEP + 6 * FETCH) + shared * 6 * FETCH
    )
    entry_seconds += per_block * blocks * (3 if lanes > 1 else 1)
    longest = max(shape.k for shape in pool.shapes)
    tile = tile_for(entry_seconds)
    scratch = 450.0 * (longest + BATCH_ITEMS) + 4.0 * pool.item_bound + 100.0 * tile**2

    def build(rows: Rows, part: PairWeights) -> Evaluator:
        return _Sparse(rows, part, divisor, skip_complete)

    held = sum(sizes) * blocks * lanes + working * channels + index_bytes
    if held + scratch <= memory or not isinstance(weights, Separable):
        return Route(
            "sparse",
            lambda _: build(pool, weights),
            memory=held,
            setup_seconds=seconds,
            entry_seconds=entry_seconds,
            scratch=scratch,
            tile=tile,
        )
    # A worker holds the means of one block's shapes, for as many channels as fit.
    largest = np.cumsum(sorted(sizes, reverse=True)[: 2 * _WIDEST_TILE]) + working
    fitting = int(np.searchsorted(largest * lanes, memory / 2))
    tile = _WIDEST_TILE if fitting == len(largest) else max(1, fitting // 2)
    block_bytes = float(largest[: 2 * tile][-1]) * lanes
    width = int(np.clip(memory / 16 / block_bytes, 1, blocks))
    parts = [weights.channel_span(span) for span in chunks(slice(0, channels), width * lanes)]
    return Route(
        "sparse",
        lambda _: _InPieces(pool, parts, build, divisor, tile),
        memory=index_bytes,
        setup_seconds=seconds,
        entry_seconds=entry_seconds + 2 * seconds / len(pool.shapes) / tile,
        scratch=scratch + block_bytes * width,
        tile=tile,
    )


def _blocks(channels: int) -> tuple[int, int]:
    """The number of blocks of channels, and their width."""
    return (1, 1) if channels == 1 else (-(-channels // LANES), LANES)


def _store(target: Floats, values: Floats) -> None:
    """Copy [index, channel] to [block, index, lane]."""
    whole, rest = divmod(values.shape[1], lanes := target.shape[2])
    blocked = values[:, : whole * lanes].reshape(len(values), whole, lanes)
    target[:whole] = blocked.swapaxes(0, 1)
    if rest:
        target[whole, :, :rest] = values[:, whole * lanes :]


class _Sparse(Evaluator):
    def __init__(
        self, pool: Rows, weights: PairWeights, divisor: float, skip_complete: bool
    ) -> None:
        n = weights.n
        channels = weights.channels
        shapes = pool.shapes
        blocks, lanes = _blocks(channels)
        self._overlaps = Overlaps(pool, np.array([skip_complete and s.complete for s in shapes]))
        slot_starts = self._overlaps.slot_starts
        tabled = np.array([not weights.has_terms(shape) for shape in shapes])
        table_starts = offsets_of(tabled * np.diff(slot_starts) ** 2)
        fields = np.zeros((blocks, slot_starts[-1] * FIELDS, lanes))
        tables = np.zeros((blocks, table_starts[-1], lanes))
        among = np.zeros((blocks, len(shapes), lanes))
        self._levels = np.full(slot_starts[-1], -1)
        self._table_rows = np.zeros(slot_starts[-1], dtype=np.int64)
        sums = np.empty((len(shapes), 4, channels))
        # In order of zones, so that shapes which share reduced weights come together.
        for index in sorted(range(len(shapes)), key=lambda index: shapes[index].zones):
            means = weights.means(shapes[index])
            k = shapes[index].k
            first = slot_starts[index]
            by_slot = np.zeros((k, FIELDS, channels))
            sums[index] = _describe(means, n, weights.centre, by_slot)
            _store(fields[:, first * FIELDS : (first + k) * FIELDS], by_slot.reshape(-1, channels))
            _store(among[:, index : index + 1], means.among_rest[None])
            if means.table is None:
                self._levels[first : first + k] = means.levels
                continue
            gamma = means.table - means.over_rest[:, None] - by_slot[:, BETA]
            gamma[np.arange(k), np.arange(k)] = 0.0
            start = table_starts[index]
            _store(tables[:, start : start + k * k], gamma.reshape(-1, channels))
            self._table_rows[first : first + k] = start + k * np.arange(k) - first

        constant, total, alphas, betas = sums.transpose(1, 0, 2)
        self._left = np.hstack([constant, total, alphas, betas])
        self._right = np.hstack([n * (n - 1.0) * constant + total, constant, betas, alphas])
        self._pool = pool
        self._shape_ids = pool.shape_ids
        self._tabled = tabled[pool.shape_ids]
        self._longest = max(shape.k for shape in shapes)
        self._values = fields[0, loops.VALUE :: FIELDS, 0].copy()  # the same in every channel
        self._lanes = () if lanes == 1 else (lanes,)
        self._blocks = [
            [array.reshape(len(array), *self._lanes) for array in block]
            for block in zip(fields, among, tables, strict=True)
        ]
        self.divisor = divisor
        self.negligible = weights.negligible

    @cached_property
    def diagonal(self) -> Floats:  # type: ignore[override]
        return self._pool.per_shape(self.length_of)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        row_shapes, row_ids = np.unique(self._shape_ids[rows], return_inverse=True)
        column_shapes, column_ids = np.unique(self._shape_ids[columns], return_inverse=True)
        constants = self._left[row_shapes] @ self._right[column_shapes].T
        np.take(constants[:, column_ids], row_ids, axis=0, out=out, mode="clip")

        pairs, counts = self._overlaps.count(rows, columns)
        few = (counts <= _FEW_SHARED) | self._tabled[pairs].any(axis=0)
        for chosen, add in ((few, self._by_pairs), (~few, self._by_sorting)):
            for batch, shared in self._overlaps.batches(pairs[:, chosen], counts[chosen]):
                totals = np.zeros((batch.shape[1], *self._lanes))
                add(shared, totals)
                patch = totals.sum(axis=1) if self._lanes else totals
                out[batch[1] - rows.start, batch[0] - columns.start] += patch

    def _by_pairs(self, shared: Shared, totals: Floats) -> None:
        gammas = np.empty((2 * self._longest, *self._lanes))
        for fields, among, tables in self._blocks:
            loops.add_items(fields, shared.starts, shared.slots, totals)
            means = fields, among, tables, self._table_rows, self._levels
            loops.add_pairs(*means, *shared, gammas, totals)

    def _by_sorting(self, shared: Shared, totals: Floats) -> None:
        """In O(l log l) for l shared items: Σ γ γ' = Σ Φ Φ' + Σ u u' - Σ Φ u' - Σ u Φ'."""
        shapes, starts, slots = shared
        levels = self._levels
        count = shared.starts[-1]
        by_row, ranks = np.empty((2, 2, count), dtype=np.int64)
        loops.arrange(levels, starts, slots, np.full(self._longest, -1), by_row, ranks)
        first, second = self._values.take(slots[:, :count])
        payload = np.column_stack([np.ones(count), first, second, first * second])
        sums = np.empty((count, 16))
        loops.dominance(starts, ranks[0], ranks[1], payload, loops.new_tree(self._longest), sums)
        for fields, among, _ in self._blocks:
            loops.add_items(fields, starts, slots, totals)
            loops.add_products(fields, among, shapes, starts, slots, sums, totals)
            loops.subtract_margins(fields, among, levels, shapes[1], starts, slots, totals)
            loops.subtract_margins(fields, among, levels, shapes[0], starts, by_row, totals)


def _describe(means: PairMeans, n: int, centre: float, fields: Floats) -> Floats:
    """Fill in each slot's fields, and return b, Σ(Φ - b), Σα and Σβ."""
    k = len(fields)
    among = means.among_rest
    alpha, beta = means.over_rest - among, means.under_rest - among
    if means.terms is not None and means.levels is not None:
        value, offset, slope, tie = means.terms
        np.stack(means.terms, axis=1, out=fields[:, : len(means.terms)])
        first, end = (
            np.searchsorted(means.levels, means.levels, side) for side in ("left", "right")
        )
        ties = tie * (end - first - 1)[:, None]
        outgoing = ties + _sums_from(offset)[end] + value * _sums_from(slope)[end]
        incoming = ties + offset * first[:, None] + slope * _sums_from(value[::-1])[k - first]
    else:
        table = means.dense()[:k, :k]
        table[np.arange(k), np.arange(k)] = 0.0
        outgoing, incoming = table.sum(axis=1), table.sum(axis=0)
    alphas, betas = alpha.sum(axis=0), beta.sum(axis=0)
    gamma_rows = outgoing - (k - 1) * (among + alpha) - (betas - beta)
    gamma_columns = incoming - (k - 1) * (among + beta) - (alphas - alpha)
    # A shared item then adds α A' + A α' + β B' + B β'.
    fields[:, loops.ALPHA], fields[:, BETA] = alpha, beta
    fields[:, loops.ALPHA_MATE] = ((n - 1) * alpha - beta) / 2 + gamma_rows
    fields[:, loops.BETA_MATE] = ((n - 1) * beta - alpha) / 2 + gamma_columns
    total = (n - 1) * (alphas + betas) + gamma_rows.sum(axis=0)
    return np.array([0 * among if centre else among, total, alphas, betas])


def _sums_from(values: Floats) -> Floats:
    """The sum of the rows from each one on, then zero."""
    return np.concatenate([np.cumsum(values[::-1], axis=0)[::-1], np.zeros((1, values.shape[1]))])


class _InPieces(Evaluator):
    """When all channels of all shapes do not fit, take a few of each at a time."""

    def __init__(
        self,
        pool: Rows,
        parts: Sequence[Separable],
        build: Callable[[Rows, PairWeights], Evaluator],
        divisor: float,
        tile: int,
    ) -> None:
        self._pool = pool
        self._parts = parts
        self._build = build
        self.divisor = divisor
        self.negligible = parts[0].negligible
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
