"""Matrices whose entries come from an evaluator, from an embedding, or from a smaller one."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from rankkern.kernels.base import Embedding, Job
from rankkern.kernels.scaling import Norms, warn_empty
from rankkern.matrices.blocks import (
    STRIP_ENTRIES,
    Blocks,
    Matrix,
    Piece,
    common_span,
    counted_from,
    part_of,
)
from rankkern.matrices.entries import Entries
from rankkern.support.arrays import Array, Flags, Floats, Ints, chunks, extent
from rankkern.support.compiled import compiled
from rankkern.support.resources import Progress, no_progress

_CACHED_ENTRIES = 2**16  # a block that is passed over twice should stay in the processor's cache
_TILES_IN_PIECE = 16


@dataclass
class Evaluated(Matrix):
    job: Job
    entries: Entries

    def _in_pool(self, columns: slice) -> slice:
        return counted_from(columns, -self.job.columns.start)


@dataclass
class ByRows(Evaluated):
    """For evaluators so fast that mirroring half the matrix would cost more than it saves."""

    def fill(self, rows: slice, columns: slice, out: Array) -> None:
        if self.dtype == np.float64 and not self.entries.scaling.needed:
            self.entries.fill(rows, self._in_pool(columns), out)
            return
        height = max(1, _CACHED_ENTRIES // self.shape[1])
        scratch = np.empty((min(height, len(out)), self.shape[1]))
        for part in chunks(rows, height):
            self.entries.fill(part, self._in_pool(columns), scratch[: extent(part)])
            out[counted_from(part, rows.start)] = scratch[: extent(part)]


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
        kept = counted_from(rows, strip.start)
        for part in chunks(columns, self.tile):
            target = out[:, counted_from(part, columns.start)]
            if self.job.symmetric and part.start < strip.start:
                target[:] = self.entries.tile(part, strip).T[kept]
            else:
                target[:] = self.entries.tile(strip, self._in_pool(part))[kept]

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
                    self.entries.mirror(rows, columns, out, top)

        with closing(
            self._run(pieces, lambda at: part_of(out, pieces[at], top), after=mirror)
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
            yield held[counted_from(common_span(rows, span), cover.start)]


@dataclass
class Embedded(Matrix):
    """A row of explicit features for each ranking."""

    job: Job
    embedding: Embedding

    def fill(self, rows: slice, columns: slice, out: Array) -> None:
        strip = self._covering(rows)  # an embedding's rounding may depend on its batch
        out[:] = scaled_features(self.job, self.embedding, strip)[counted_from(rows, strip.start)]

    def _review(self, rows: slice, values: Array) -> None:
        if self.job.scale == "cosine":
            block = replace(self.job, place=lambda index: self.job.place(rows.start + index))
            warn_empty(np.asarray(~values.any(axis=1)), block)


def scaled_features(job: Job, embedding: Embedding, span: slice) -> Floats:
    """The features of some rows of the pool, whose inner products are on the job's scale."""
    values = job.features(embedding, span)
    if job.scale != "cosine":
        return np.asarray(values / np.sqrt(embedding.divisor))
    norms = Norms.of(np.vecdot(values, values), embedding.negligible, job.place)
    return values / norms.roots[:, None] + 0.0  # the sum turns -0 into 0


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
        if self.distinct.job.small:
            np.take(self._values[self.rows[rows]], self.columns, axis=1, out=out, mode="clip")
        else:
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


@compiled
def _gather(distinct: Array, rows: Ints, columns: Ints, out: Array) -> None:
    for row in range(len(rows)):
        source = distinct[rows[row]]
        target = out[row]
        for column in range(len(columns)):
            target[column] = source[columns[column]]
