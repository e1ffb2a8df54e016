"""Compute a matrix in blocks, on several threads or elsewhere.

`Matrix.fill` is the one block function. An entry's bits depend on the job and its plan alone, and
never on the block that it is asked for in, on the workers or on the destination.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rankkern.support.arrays import Array, chunks, extent
from rankkern.support.parallel import in_order, serial_blas
from rankkern.support.resources import Progress

STRIP_ENTRIES = 2**20
_LEAST_ROWS = 64

Blocks = Generator[Array, None, None]


class Piece(NamedTuple):
    """What one task computes."""

    rows: slice
    columns: slice


# Has `fill` called in other processes, and yields each piece's values in order.
Remote = Callable[["Matrix", Sequence[Piece]], Generator[Array, None, None]]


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
        with closing(self._run(pieces, lambda at: part_of(out, pieces[at], top))) as done:
            yield from (piece.rows for piece in done if piece.columns.stop == self.shape[1])

    def blocks(self, span: slice | None = None) -> Blocks:
        """All rows, or a span of them. A block's memory is reused once the next is asked for."""
        span = slice(0, self.shape[0]) if span is None else span
        row_bytes = max(1, self.shape[1]) * self.dtype.itemsize
        fitting = max(1, int(min(max(self.spare_memory, self.least_spare) / row_bytes, 2**40)))
        strips = [part for strip in self._strips(span) for part in chunks(strip, fitting)]
        if not strips:
            return
        across = self._across()
        height = max(map(extent, strips))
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
        return [common_span(strip, span) for strip in strips]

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


def counted_from(span: slice, origin: int) -> slice:
    return slice(span.start - origin, span.stop - origin)


def common_span(one: slice, other: slice) -> slice:
    return slice(max(one.start, other.start), min(one.stop, other.stop))


def part_of(out: Array, piece: Piece, top: int) -> Array:
    return out[counted_from(piece.rows, top), piece.columns]
