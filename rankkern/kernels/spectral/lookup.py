"""The table evaluator: each entry is one look-up by overlap pattern.

Short rankings use a direct index, Σ (the column's slot + 1) · (k' + 1)^place, which takes one
vector multiply-add per slot. It leaves most of a table unused, so long rankings rank the pattern
compactly instead. Both work on 16 columns at a time.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.fourier.patterns import Patterns
from rankkern.kernels.base import Evaluator, Job
from rankkern.kernels.spectral.tables import Pair, TableMaker, patterns_of
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, extent
from rankkern.support.compiled import compiled

_LANES = 16
_CHUNK = 1024  # columns whose indices stay in the first-level cache
_MOST_DIRECT = 2**22


def lookup_price(job: Job) -> tuple[float, float]:
    """The evaluator's bytes, and its seconds per entry."""
    codes = 2.0 * job.pool.item_bound * (extent(job.columns) + _LANES)
    direct, compact = _sizes(job)
    if _use_direct(job, direct):
        return codes + 8 * direct, 6e-10
    return codes + 8 * compact, 2e-9 if compact < 2**17 else 5e-9


def lookup_evaluator(job: Job, maker: TableMaker, pairs: Sequence[Pair]) -> Evaluator:
    return _Lookup(job, maker, pairs, direct=_use_direct(job, _sizes(job)[0]))


def _sides(job: Job) -> list[list[int]]:
    return [np.unique(job.pool.shape_ids[span]).tolist() for span in (job.rows, job.columns)]


def _sizes(job: Job) -> tuple[float, float]:
    """The entries of all tables, under the direct index and under the compact one."""
    rows, columns = (Counter(job.pool.shapes[s].k for s in side) for side in _sides(job))
    meetings = [(k, other, rows[k] * columns[other]) for k in rows for other in columns]
    return (
        float(sum(count * (other + 1) ** k for k, other, count in meetings)),
        float(sum(count * (Patterns(job.n, k, other).size + 2**k) for k, other, count in meetings)),
    )


def _use_direct(job: Job, size: float) -> bool:
    return size <= min(_MOST_DIRECT, job.entries)


class _Lookup(Evaluator):
    scaled = True

    def __init__(self, job: Job, maker: TableMaker, pairs: Sequence[Pair], direct: bool) -> None:
        self._job, self._direct = job, direct
        shapes = job.pool.shapes
        row_shapes, column_shapes = _sides(job)
        meetings = {
            (a, b): patterns_of((shapes[a], shapes[b]), job.n)
            for a in row_shapes
            for b in column_shapes
        }
        spans = self._lay_out(meetings)

        # The diagonal pairs come first unless the cache lacks them, so scale only at the end.
        lengths = np.empty(len(shapes))
        indices: dict[tuple[Patterns, bool], Ints | slice] = {}
        for a, b, table, turned in self._oriented(maker, pairs):
            if a == b:
                k = shapes[a].k
                lengths[a] = table[Patterns(job.n, k, k).index(np.arange(k)[None])[0]]
            if (a, b) in spans:
                stored = patterns_of((shapes[b], shapes[a]), job.n) if turned else meetings[a, b]
                if (stored, turned) not in indices:
                    indices[stored, turned] = self._places(stored, turned)
                self._values[spans[a, b]][indices[stored, turned]] = table
        self._scale(lengths, spans, maker)
        self._index_columns()

    def _lay_out(self, meetings: dict[tuple[int, int], Patterns]) -> dict[tuple[int, int], slice]:
        """Give each table its span of `_values`, and note where the compiled loops find it."""
        count = len(self._job.pool.shapes)
        self._entrances = np.zeros((count, count), dtype=np.uint64)
        spans, starts = {}, []
        used = masks = 0
        for meeting, patterns in meetings.items():
            size = (patterns.other + 1) ** patterns.k if self._direct else patterns.size
            spans[meeting] = slice(used, used + size)
            self._entrances[meeting] = used if self._direct else masks
            starts.append(used + patterns.starts)
            used += size
            masks += len(patterns.starts)
        self._starts = np.concatenate(starts).astype(np.uint64)
        self._values = np.zeros(used)
        return spans

    def _oriented(
        self, maker: TableMaker, pairs: Sequence[Pair]
    ) -> Iterator[tuple[int, int, Floats, bool]]:
        number = {shape: index for index, shape in enumerate(self._job.pool.shapes)}
        for (first, second), table in maker.tables(pairs):
            yield number[first], number[second], table, False
            if first != second:
                yield number[second], number[first], table, True

    def _places(self, stored: Patterns, turned: bool) -> Ints | slice:
        """Where a stored table's entries go within its span."""
        order: Any = stored.seen_from_other() if turned else slice(None)
        if self._direct:
            used = Patterns(stored.n, stored.other, stored.k) if turned else stored
            powers = (used.other + 1) ** np.arange(used.k - 1, -1, -1)
            order = ((used.listing() + 1) @ powers)[order]
        return order if isinstance(order, slice) else np.asarray(order, dtype=np.uint32)

    def _scale(
        self, lengths: Floats, spans: dict[tuple[int, int], slice], maker: TableMaker
    ) -> None:
        job, negligible = self._job, maker.spectrum.negligible
        if job.scale != "cosine":
            divisor = maker.spectrum.divisor(job.scale)
            self._values /= divisor
            self.diagonal = (lengths / divisor)[job.pool.shape_ids]
            return
        if lengths.min() < -negligible:
            place = job.place_of(job.pool.shapes[int(lengths.argmin())])
            raise DataError(f"κ is not positive semi-definite: {place} has a negative length")
        roots = np.sqrt(np.where(lengths > negligible, lengths, math.inf))
        for (a, b), span in spans.items():
            same = a == b and lengths[a] > negligible
            self._values[span] /= lengths[a] if same else roots[a] * roots[b]
        self.diagonal = (lengths > negligible).astype(np.float64)[job.pool.shape_ids]

    def _index_columns(self) -> None:
        """For each item, where each column ranking has it: its slot + 1, or its slot's bit."""
        pool, columns = self._job.pool, self._job.columns
        lengths = pool.lengths[columns]
        first, last = pool.offsets[columns.start], pool.offsets[columns.stop]
        owners = np.repeat(np.arange(len(lengths)), lengths)
        slots = np.arange(first, last) - pool.offsets[columns][owners]
        width = len(lengths) + _LANES  # vector loads may run past the last column
        self._codes = np.zeros((pool.item_bound, width), dtype=np.uint16)
        self._codes[pool.members[first:last], owners] = slots + 1 if self._direct else 1 << slots
        self._lengths = np.zeros(width, dtype=np.uint16)
        self._lengths[: len(lengths)] = lengths
        self._column_shapes = pool.shape_ids[columns].astype(np.uint32)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        pool = self._job.pool
        arguments = (
            pool.offsets[rows.start : rows.stop + 1],
            pool.members,
            pool.shape_ids[rows],
            self._codes,
            self._lengths,
            self._column_shapes,
            self._entrances,
            self._values,
            out,
        )
        if self._direct:
            _fill_direct(*arguments)
        else:
            _fill_compact(*arguments, self._starts)


@compiled
def _fill_direct(
    offsets: Ints,
    members: Ints,
    row_shapes: Ints,
    codes: Ints,
    lengths: Ints,
    column_shapes: Ints,
    entrances: Ints,
    values: Floats,
    out: Floats,
) -> None:
    width, stride = out.shape[1], codes.shape[1]
    indices = np.empty(_CHUNK, dtype=np.uint32)
    firsts = np.zeros(_CHUNK, dtype=np.uint32)
    for start in range(0, width, _CHUNK):
        count = min(_CHUNK, width - start)
        shape = -1
        for row in range(len(out)):
            if row_shapes[row] != shape:
                shape = row_shapes[row]
                for column in range(count):
                    firsts[column] = entrances[shape, column_shapes[start + column]]
            items = members[offsets[row] : offsets[row + 1]]
            for at in range(0, count, _LANES):
                length = simd.widen(simd.load(lengths, start + at, _LANES), np.uint32)
                radix = length + simd.splat(1, length)
                index = simd.splat(0, length)
                for item in items:
                    code = simd.load(codes, item * stride + start + at, _LANES)
                    index = index * radix + simd.widen(code, np.uint32)
                simd.store(indices, at, index + simd.load(firsts, at, _LANES))
                simd.prefetch(out, (row + 1) * width + start + at)
                simd.prefetch(out, (row + 1) * width + start + at + _LANES // 2)
            target = out[row, start : start + count]
            for column in range(count):
                target[column] = values[indices[column]]


@compiled
def _fill_compact(
    offsets: Ints,
    members: Ints,
    row_shapes: Ints,
    codes: Ints,
    lengths: Ints,
    column_shapes: Ints,
    entrances: Ints,
    values: Floats,
    out: Floats,
    starts: Ints,
) -> None:
    width, stride = out.shape[1], codes.shape[1]
    ranks = np.empty(_CHUNK, dtype=np.uint32)
    masks = np.empty(_CHUNK, dtype=np.uint16)
    indices = np.empty(_CHUNK, dtype=np.uint64)
    for start in range(0, width, _CHUNK):
        count = min(_CHUNK, width - start)
        shapes = column_shapes[start : start + count]
        for row in range(len(out)):
            items = members[offsets[row] : offsets[row + 1]]
            for at in range(0, count, _LANES):
                unmatched = simd.load(lengths, start + at, _LANES)
                one = simd.splat(1, unmatched)
                mask, free, weight = one - one, simd.splat(0xFFFF, one), one
                rank = simd.widen(mask, np.uint32)
                for item in items:
                    # Where the column lacks the item, the digit is 0 and the radix 1.
                    bit = simd.load(codes, item * stride + start + at, _LANES)
                    matched = simd.minimum(bit, one)
                    digit = simd.widen(simd.popcount(free & (bit - matched)), np.uint32)
                    unmatched = unmatched - matched
                    rank = rank * simd.widen(one + matched * unmatched, np.uint32) + digit
                    free = free ^ bit
                    mask = mask + matched * weight
                    weight = weight + weight
                simd.store(ranks, at, rank)
                simd.store(masks, at, mask)
            entrance = entrances[row_shapes[row]]
            for column in range(count):
                indices[column] = starts[entrance[shapes[column]] + masks[column]] + ranks[column]
            # Apart from the loop above, so that many cache misses can be under way at once.
            target = out[row, start : start + count]
            for column in range(count):
                target[column] = values[indices[column]]
