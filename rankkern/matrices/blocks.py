"""Compute a matrix in blocks, on several threads or elsewhere.

`Matrix.fill` is the one block function. An entry's bits depend on the job and its plan alone, and
never on the block that it is asked for in, on the workers or on the destination.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rankkern.kernels.base import Embedding, Evaluator, Job, Progress
from rankkern.matrices.scaling import Scaling, warn_empty
from rankkern.support.arrays import Array, Flags, Floats, Ints, chunks, extent
from rankkern.support.compiled import compiled
from rankkern.support.parallel import in_order, serial_blas

STRIP_ENTRIES = 2**20
_CACHED_ENTRIES = 2**16  # a block that is passed over twice should stay in the processor's cache
_TILES_IN_PIECE = 16
_LEAST_ROWS = 64

Blocks = Generator[Array, None, None]


class Piece(NamedTuple):
    """What one task computes."""

    rows: slice
    columns: slice


# Has `fill` called in other processes, and yields each piece's values in order.
Remote = Callable[["Matrix", Sequence[Piece]], Generator[Array, None, None]]


def no_progress(stage: str, done: int, total: int) -> None:
    pass


@dataclass
class Matrix(ABC):
    """A matrix that is ready to be computed, whole or as consecutive blocks of rows."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    workers: int
    progress: Progress
    # Two runs of one job round alike if their plans are equal.
    plan: dict[str, Any] = field(default_factory=dict, kw_only=True)
    shared_bytes: float = field(default=0.0, kw_only=True)
    worker_bytes: float = field(default=0.0, kw_only=True)
    spare_memory: float = field(default=math.inf, kw_only=True)  # for the blocks themselves
    remote: Remote | None = field(default=None, kw_only=True)

    @abstractmethod
    def fill(self, rows: slice, columns: slice, out: Array) -> None:
        """Write one piece. Several threads may call this at once."""

    @property
    def strip_height(self) -> int:
        return max(1, STRIP_ENTRIES // max(1, self.shape[1]))

    @property
    def piece_width(self) -> int:
        return max(1, self.shape[1])

    @property
    def least_spare(self) -> int:
        """With room for fewer rows, a strip would be computed too many times over."""
        height = min(self.shape[0], self.strip_height, _LEAST_ROWS)
        return height * self.shape[1] * self.dtype.itemsize

    def to_array(self) -> Array:
        out = np.empty(self.shape, self.dtype)
        for _ in self.fill_strips(self._strips(slice(0, self.shape[0])), out):
            pass
        return out

    def fill_strips(self, strips: Sequence[slice], out: Array, top: int = 0) -> Iterator[slice]:
        """Write whole strips to `out`, which starts at row `top`. Yields each once it is done."""
        pieces = [Piece(rows, columns) for rows in strips for columns in self._across()]
        with closing(self._run(pieces, lambda at: _part(out, pieces[at], top))) as done:
            yield from (piece.rows for piece in done if piece.columns.stop == self.shape[1])

    def blocks(self, span: slice | None = None) -> Blocks:
        """All rows, or a span of them. A block's memory is reused once the next is asked for."""
        span = slice(0, self.shape[0]) if span is None else span
        row_bytes = max(1, self.shape[1]) * self.dtype.itemsize
        fitting = max(1, int(min(max(self.spare_memory, self.least_spare) / row_bytes, 2**40)))
        strips = [part for strip in self._strips(span) for part in chunks(strip, fitting)]
        if not strips:
            return
        across, height = self._across(), max(map(extent, strips))
        wanted = 1 if self.remote or self.workers == 1 else 1 + -(-2 * self.workers // len(across))
        depth = min(wanted, fitting // height, len(strips))
        ring = np.empty((depth, height, self.shape[1]), self.dtype)
        pieces = [Piece(rows, columns) for rows in strips for columns in across]

        def target(at: int) -> Array:
            return ring[at // len(across) % depth, : extent(pieces[at].rows), pieces[at].columns]

        with closing(self._run(pieces, target, len(across), depth)) as done:
            for at, (rows, columns) in enumerate(done):
                if columns == across[-1]:
                    yield ring[at // len(across) % depth, : extent(rows)]

    def _strips(self, span: slice) -> list[slice]:
        """Cut where the whole matrix is cut."""
        strips = chunks(self._covering(span), self.strip_height) if extent(span) else []
        return [_common(strip, span) for strip in strips]

    def _covering(self, span: slice) -> slice:
        """The whole strips that a span touches."""
        stop = span.stop + -span.stop % self.strip_height
        return slice(span.start - span.start % self.strip_height, min(stop, self.shape[0]))

    def _across(self) -> list[slice]:
        return chunks(slice(0, self.shape[1]), self.piece_width) or [slice(0, 0)]

    def _run(
        self,
        pieces: Sequence[Piece],
        target: Callable[[int], Array],
        group: int = 1,
        depth: int | None = None,
        after: Callable[[int], None] | None = None,
    ) -> Generator[Piece, None, None]:
        """Fill each piece's target, in at most `depth` groups of pieces that are not yet used."""

        def work(at: int, values: Array | None = None) -> int:
            if values is None:
                self.fill(*pieces[at], target(at))
            else:
                target(at)[:] = values
            if after:
                after(at)
            return at

        def fetched(remote: Remote) -> Generator[int, None, None]:
            with closing(remote(self, pieces)) as results:
                yield from (work(at, values) for at, values in enumerate(results))

        if self.remote:
            done = fetched(self.remote)
        else:
            ahead = None if depth is None else depth * group
            done = in_order(work, range(len(pieces)), self.workers, ahead, group)
        with serial_blas(), closing(done):
            for at in done:
                self._review(pieces[at].rows, target(at))
                yield pieces[at]
                self.progress("Matrix", at + 1, len(pieces))

    def _review(self, rows: slice, values: Array) -> None:  # noqa: B027
        """Sees each piece in the caller's thread, where a warning reaches the user."""


class Empty(Matrix):
    def fill(self, rows: slice, columns: slice, out: Array) -> None:
        pass


@dataclass
class Evaluated(Matrix):
    job: Job
    evaluator: Evaluator
    scaling: Scaling

    def _evaluate(self, rows: slice, columns: slice, out: Floats) -> None:
        """`columns` counts from the job's first column."""
        first = self.job.columns.start
        columns = slice(first + columns.start, first + columns.stop)
        self.evaluator.fill(rows, columns, out)
        if rows == columns:
            _reflect(out)
        if self.scaling.needed:
            self.scaling.apply(rows, columns, out)


@dataclass
class ByRows(Evaluated):
    """For evaluators so fast that mirroring half the matrix would cost more than it saves."""

    def fill(self, rows: slice, columns: slice, out: Array) -> None:
        if self.dtype == np.float64 and not self.scaling.needed:
            self._evaluate(rows, columns, out)
            return
        height = max(1, _CACHED_ENTRIES // self.shape[1])
        scratch = np.empty((min(height, len(out)), self.shape[1]))
        for part in chunks(rows, height):
            self._evaluate(part, columns, scratch[: extent(part)])
            out[_from(part, rows.start)] = scratch[: extent(part)]


@dataclass
class ByTiles(Evaluated):
    """Square blocks. Below the diagonal of a symmetric matrix they mirror the ones above."""

    tile: int

    @property
    def strip_height(self) -> int:
        return self.tile

    @property
    def piece_width(self) -> int:
        return self.tile * max(1, min(_TILES_IN_PIECE, STRIP_ENTRIES // self.tile**2))

    def fill(self, rows: slice, columns: slice, out: Array) -> None:
        """A tile's rounding may depend on its size, so even a few rows come from whole tiles."""
        strip = self._covering(rows)
        kept = _from(rows, strip.start)
        for part in chunks(columns, self.tile):
            target = out[:, _from(part, columns.start)]
            if self.job.symmetric and part.start < strip.start:
                target[:] = self._tile(part, strip).T[kept]
            else:
                target[:] = self._tile(strip, part)[kept]

    def _tile(self, rows: slice, columns: slice) -> Floats:
        out = np.empty((extent(rows), extent(columns)))
        self._evaluate(rows, columns, out)
        return out

    def fill_strips(self, strips: Sequence[slice], out: Array, top: int = 0) -> Iterator[slice]:
        """Where two of the strips cross, one tile is computed and the other copied."""
        mirrored = {strip.start for strip in strips} if self.job.symmetric else set()
        width = self.piece_width if self.remote else self.tile
        pieces: list[Piece] = []
        for rows in strips:
            for columns in chunks(slice(0, self.shape[1]), self.tile):
                if columns.start in mirrored and columns.start < rows.start:
                    continue
                last = pieces[-1].columns if pieces and pieces[-1].rows == rows else None
                if last and last.stop == columns.start and extent(last) < width:
                    pieces[-1] = Piece(rows, slice(last.start, columns.stop))
                else:
                    pieces.append(Piece(rows, columns))

        def mirror(at: int) -> None:
            rows = pieces[at].rows
            for columns in chunks(pieces[at].columns, self.tile):
                if columns.start in mirrored and columns.start > rows.start:
                    out[_from(columns, top), rows] = out[_from(rows, top), columns].T

        with closing(
            self._run(pieces, lambda at: _part(out, pieces[at], top), after=mirror)
        ) as done:
            yield from (piece.rows for piece in done if piece.columns.stop == self.shape[1])

    def blocks(self, span: slice | None = None) -> Blocks:
        span = slice(0, self.shape[0]) if span is None else span
        cover = self._covering(span)
        held_bytes = extent(cover) * self.shape[1] * self.dtype.itemsize
        if not self.job.symmetric or not extent(span) or held_bytes > self.spare_memory:
            yield from super().blocks(span)  # computes each half of a symmetric matrix
            return
        held = np.empty((extent(cover), self.shape[1]), self.dtype)
        for rows in self.fill_strips(self._strips(cover), held, cover.start):
            yield held[_from(_common(rows, span), cover.start)]


@dataclass
class Expanded(Matrix):
    """The matrix of the distinct rankings, with rows and columns repeated.

    Only the strips of it that some row asks for are computed, and each of them once.
    """

    distinct: Evaluated
    rows: Ints
    columns: Ints

    def __post_init__(self) -> None:
        self._values = np.empty(self.distinct.shape, self.dtype)
        self._columns = self.columns.astype(np.uint32)
        self._strip_of = self.rows // self.distinct.strip_height
        self._known: Flags = np.zeros(int(self._strip_of.max()) + 1, dtype=bool)

    def fill(self, rows: slice, columns: slice, out: Array) -> None:
        _gather(self._values, self.rows[rows], self._columns, out)

    def to_array(self) -> Array:
        for _ in self._computing(slice(0, self.shape[0])):
            pass
        return self._copies(self.progress).to_array()

    def blocks(self, span: slice | None = None) -> Blocks:
        span = slice(0, self.shape[0]) if span is None else span
        needed = np.maximum.accumulate(self._strip_of[span])
        start = span.start
        for strip in self._computing(span):
            stop = span.start + int(np.searchsorted(needed, strip, "right"))
            if stop < span.stop:
                yield from self._copies(no_progress).blocks(slice(start, stop))
                start = stop
        yield from self._copies(self.progress).blocks(slice(start, span.stop))

    def _computing(self, span: slice) -> Iterator[int]:
        """Compute the strips that these rows lack, and yield the number of each in turn."""
        strips = self.distinct._strips(slice(0, self.distinct.shape[0]))
        lacking = [at for at in np.unique(self._strip_of[span]).tolist() if not self._known[at]]
        distinct = replace(
            self.distinct,
            workers=min(self.workers, self.distinct.workers),
            progress=lambda _, done, total: self.progress("Distinct rankings", done, total),
            spare_memory=self.spare_memory,
            remote=self.remote,
        )
        for rows in distinct.fill_strips([strips[at] for at in lacking], self._values):
            self._known[rows.start // distinct.strip_height] = True
            yield rows.start // distinct.strip_height

    def _copies(self, progress: Progress) -> Matrix:
        """Copying is never worth sending away."""
        common = self.shape, self.dtype, self.workers, progress
        return _Copies(*common, self, spare_memory=self.spare_memory)


@dataclass
class _Copies(Matrix):
    source: Matrix

    def fill(self, rows: slice, columns: slice, out: Array) -> None:
        self.source.fill(rows, columns, out)


@dataclass
class Embedded(Matrix):
    """A row of explicit features for each ranking."""

    job: Job
    embedding: Embedding

    def fill(self, rows: slice, columns: slice, out: Array) -> None:
        strip = self._covering(rows)  # an embedding's rounding may depend on its batch
        values = self.embedding.embed(self.job.pool.take(np.r_[strip]))[_from(rows, strip.start)]
        if self.job.scale != "cosine":
            np.divide(values, np.sqrt(self.embedding.divisor), out=out)
            return
        lengths = np.vecdot(values, values)
        roots = np.sqrt(np.where(lengths <= self.embedding.negligible, np.inf, lengths))
        np.add(values / roots[:, None], 0.0, out=out)

    def _review(self, rows: slice, values: Array) -> None:
        if self.job.scale == "cosine":
            block = replace(self.job, place=lambda index: self.job.place(rows.start + index))
            warn_empty(np.asarray(~values.any(axis=1)), block)


def _from(span: slice, origin: int) -> slice:
    return slice(span.start - origin, span.stop - origin)


def _common(one: slice, other: slice) -> slice:
    return slice(max(one.start, other.start), min(one.stop, other.stop))


def _part(out: Array, piece: Piece, top: int) -> Array:
    return out[_from(piece.rows, top), piece.columns]


@compiled
def _reflect(square: Floats) -> None:
    for row in range(len(square)):
        for column in range(row):
            square[row, column] = square[column, row]


@compiled
def _gather(distinct: Array, rows: Ints, columns: Ints, out: Array) -> None:
    for row in range(len(rows)):
        source, target = distinct[rows[row]], out[row]
        for column in range(len(columns)):
            target[column] = source[columns[column]]
