"""The route through tables, whatever their source: an entry is one look-up by overlap pattern."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rankkern.fourier.patterns import Patterns
from rankkern.kernels.base import Evaluator, Job, Route, unreachable
from rankkern.kernels.overlaps import Holders, mean_shared
from rankkern.kernels.scaling import Norms, to_cosines
from rankkern.kernels.spectral.lookup_loops import (
    CHUNK,
    LANES,
    fill_compact,
    fill_direct,
    fill_patched,
)
from rankkern.kernels.spectral.spectrum import KernelSpec
from rankkern.kernels.spectral.tables import Pair, Price, Tables, ordered, patterns_of
from rankkern.support.arrays import Floats, Ints, extent
from rankkern.support.prices import FETCH, STEP, VECTOR
from rankkern.support.resources import Resources

_TILE = 256
_MOST_PAIRS = 50_000
_FEW_PAIRS = 300  # tables for so many pairs of shapes are always worth keeping
_MOST_DIRECT = 2**22
_MANY_ITEMS = 128  # more than any two rankings with a table can name
_MOST_CODE_BYTES = 2**26


def table_route(
    name: str,
    job: Job,
    spec: KernelSpec,
    price: Callable[[Sequence[Pair]], Price],
    source: Callable[[Resources, float], Tables],
) -> Route:
    """`source` is told how many bytes the evaluator holds."""
    spec.divisor(job.scale)  # refuse an impossible scale before any work
    held, entry_seconds = _lookup_price(job)
    if math.prod(map(len, _sides(job))) > _MOST_PAIRS:
        return unreachable(held)
    pairs = _pairs(job)
    set_up = price(pairs)
    return Route(
        name,
        lambda resources: _lookup_evaluator(job, spec, source(resources, held).tables(pairs)),
        memory=max(set_up.before, set_up.delivering + held),
        setup_seconds=set_up.seconds,
        entry_seconds=entry_seconds,
        tile=_TILE if entry_seconds > FETCH else 0,  # then mirroring is quicker than looking up
        steady=True,
        cached=len(pairs) <= _FEW_PAIRS,
        precompute=lambda resources: source(resources, 0.0).ensure(pairs),
    )


def _pairs(job: Job) -> list[Pair]:
    """The pairs of shapes that meet, and each shape with itself for the diagonal."""
    shapes = job.pool.shapes
    rows, columns = _sides(job)
    pairs = [ordered(shapes[a], shapes[b]) for a in rows for b in columns]
    return list(dict.fromkeys([(shape, shape) for shape in shapes] + pairs))


def _lookup_price(job: Job) -> tuple[float, float]:
    """The evaluator's bytes, and its seconds per entry."""
    direct, compact = _sizes(job)
    if _use_postings(job):
        shared = mean_shared(job.pool, job.rows, job.columns)
        return 48.0 * len(job.pool.members) + 8 * compact, 4 * VECTOR + 2 * FETCH * shared
    if _use_direct(job, direct):
        return _code_bytes(job) + 8 * direct, 6 * VECTOR
    # Most of a look-up is the wait for whichever cache holds the tables, or for the memory.
    steps = 3 if compact < 2**17 else 6 if compact < 2**21 else 15
    return _code_bytes(job) + 8 * compact, steps * STEP


def _lookup_evaluator(
    job: Job, spec: KernelSpec, tables: Iterator[tuple[Pair, Floats]]
) -> Evaluator:
    if _use_postings(job):
        return _SparseLookup(job, spec, tables, direct=False)
    return _DenseLookup(job, spec, tables, _use_direct(job, _sizes(job)[0]))


def _code_bytes(job: Job) -> float:
    return 2.0 * job.pool.item_bound * (extent(job.columns) + LANES)


def _use_postings(job: Job) -> bool:
    if job.pool.item_bound < _MANY_ITEMS:
        return False
    return (
        _code_bytes(job) > _MOST_CODE_BYTES or mean_shared(job.pool, job.rows, job.columns) < 0.03
    )


def _sides(job: Job) -> list[list[int]]:
    """The numbers of the shapes among the rows, and of those among the columns."""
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
    """Lays the tables out in one array, on the job's scale."""

    scaled = True

    def __init__(
        self, job: Job, spec: KernelSpec, tables: Iterator[tuple[Pair, Floats]], direct: bool
    ) -> None:
        self._job = job
        self._direct = direct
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
        for a, b, table, turned in self._oriented(tables):
            if a == b:
                k = shapes[a].k
                lengths[a] = table[Patterns(job.n, k, k).index(np.arange(k)[None])[0]]
            if (a, b) in spans:
                stored = patterns_of((shapes[b], shapes[a]), job.n) if turned else meetings[a, b]
                if (stored, turned) not in indices:
                    indices[stored, turned] = self._places(stored, turned)
                self._values[spans[a, b]][indices[stored, turned]] = table
        self._scale(lengths, spans, spec)
        self._index_columns()

    @abstractmethod
    def _index_columns(self) -> None: ...

    def _lay_out(self, meetings: dict[tuple[int, int], Patterns]) -> dict[tuple[int, int], slice]:
        """Give each table its span of `_values`, and note where the compiled loops find it."""
        count = len(self._job.pool.shapes)
        self._entrances = np.zeros((count, count), dtype=np.uint64)
        spans = {}
        starts = []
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
        self, tables: Iterator[tuple[Pair, Floats]]
    ) -> Iterator[tuple[int, int, Floats, bool]]:
        number = {shape: index for index, shape in enumerate(self._job.pool.shapes)}
        for (first, second), table in tables:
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
        self, lengths: Floats, spans: dict[tuple[int, int], slice], spec: KernelSpec
    ) -> None:
        job, negligible = self._job, spec.negligible
        if job.scale != "cosine":
            divisor = spec.divisor(job.scale)
            self._values /= divisor
            self.diagonal = (lengths / divisor)[job.pool.shape_ids]
            return
        norms = Norms.of(lengths, negligible, lambda at: job.place_of(job.pool.shapes[at]))
        for (a, b), span in spans.items():
            to_cosines(self._values[span], norms, a, b, 1.0 if spec.definite else math.inf)
        self.diagonal = np.isfinite(norms.lengths).astype(np.float64)[job.pool.shape_ids]


class _SparseLookup(_Lookup):
    def _index_columns(self) -> None:
        pool = self._job.pool
        self._holders = Holders.of(pool, self._job.columns)
        self._lengths = pool.lengths

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        pool = self._job.pool
        width = out.shape[1]
        fill_patched(
            (pool.offsets[rows.start : rows.stop + 1], pool.members, pool.shape_ids[rows]),
            (self._lengths[columns], pool.shape_ids[columns], columns.start),
            self._holders,
            (self._entrances, self._starts, self._values),
            (np.zeros(width, np.int64), np.empty(width, np.int64), np.empty(width + LANES)),
            out,
        )


class _DenseLookup(_Lookup):
    def _index_columns(self) -> None:
        """For each item, where each column ranking has it: its slot + 1, or its slot's bit."""
        pool, columns = self._job.pool, self._job.columns
        lengths = pool.lengths[columns]
        first, last = pool.offsets[columns.start], pool.offsets[columns.stop]
        owners = np.repeat(np.arange(len(lengths)), lengths)
        slots = np.arange(first, last) - pool.offsets[columns][owners]
        width = len(lengths) + LANES  # vector loads may run past the last column
        self._codes = np.zeros((pool.item_bound, width), dtype=np.uint16)
        self._codes[pool.members[first:last], owners] = slots + 1 if self._direct else 1 << slots
        self._lengths = np.zeros(width, dtype=np.uint16)
        self._lengths[: len(lengths)] = lengths
        self._column_shapes = pool.shape_ids[columns].astype(np.uint32)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        pool = self._job.pool
        first = columns.start - self._job.columns.start
        arguments = (
            pool.offsets[rows.start : rows.stop + 1],
            pool.members,
            pool.shape_ids[rows],
            self._codes.ravel()[first:],
            self._codes.shape[1],
            self._lengths[first:],
            self._column_shapes[first:],
            self._entrances,
            self._values,
            out,
        )
        if self._direct:
            firsts = np.zeros(out.shape[1] + LANES, dtype=np.uint32)
            fill_direct(*arguments, np.empty(CHUNK, dtype=np.uint32), firsts)
        else:
            fill_compact(*arguments, self._starts)
