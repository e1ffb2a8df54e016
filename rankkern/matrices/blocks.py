"""Compute a matrix in blocks, on several threads.

The blocks depend on the job alone, never on the workers or the destination, and so the bytes do.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Progress
from rankkern.matrices.scaling import Scaling
from rankkern.support.arrays import Array, Floats, Ints, chunks, extent
from rankkern.support.compiled import compiled
from rankkern.support.parallel import in_order, serial_blas

Task = TypeVar("Task")
Result = TypeVar("Result")

_STRIP_ENTRIES = 2**20
_CACHED_ENTRIES = 2**16  # a block that is passed over twice should stay in the processor's cache


@dataclass
class Matrix(ABC):
    """A matrix that is ready to be computed, whole or as consecutive blocks of rows."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    workers: int
    progress: Progress

    @abstractmethod
    def _write_rows(self, rows: slice, out: Array) -> None: ...

    def _strips(self) -> list[slice]:
        height = max(1, _STRIP_ENTRIES // max(1, self.shape[1]))
        return chunks(slice(0, self.shape[0]), height)

    def _run(
        self, work: Callable[[Task], Result], tasks: Sequence[Task], ahead: int | None = None
    ) -> Generator[Result, None, None]:
        with serial_blas(), closing(in_order(work, tasks, self.workers, ahead)) as results:
            for done, result in enumerate(results, start=1):
                yield result
                self.progress("Matrix", done, len(tasks))

    def to_array(self) -> Array:
        out = np.empty(self.shape, self.dtype)
        for _ in self._run(lambda rows: self._write_rows(rows, out[rows]), self._strips()):
            pass
        return out

    def blocks(self) -> Generator[Array, None, None]:
        """A block's memory is reused once the next has been asked for."""
        strips, ahead = self._strips(), 2 * self.workers + 2 if self.workers > 1 else 1
        buffers: dict[int, Array] = {}

        def compute(index: int) -> Array:
            if index < ahead:
                buffers[index] = np.empty((extent(strips[0]), self.shape[1]), self.dtype)
            block = buffers[index % ahead][: extent(strips[index])]
            self._write_rows(strips[index], block)
            return block

        return self._run(compute, range(len(strips)), ahead)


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

    def _write_rows(self, rows: slice, out: Array) -> None:
        everything = slice(0, self.shape[1])
        if self.dtype == np.float64 and not self.scaling.needed:
            self._evaluate(rows, everything, out)
            return
        height = max(1, _CACHED_ENTRIES // self.shape[1])
        scratch = np.empty((min(height, len(out)), self.shape[1]))
        for part in chunks(rows, height):
            self._evaluate(part, everything, scratch[: extent(part)])
            out[part.start - rows.start : part.stop - rows.start] = scratch[: extent(part)]


@dataclass
class ByTiles(Evaluated):
    """Square blocks. Below the diagonal of a symmetric matrix they mirror the ones above."""

    tile: int
    spare_memory: float

    def _tile(self, rows: slice, columns: slice) -> Floats:
        out = np.empty((extent(rows), extent(columns)))
        self._evaluate(rows, columns, out)
        return out

    def _strips(self) -> list[slice]:
        return chunks(slice(0, self.shape[0]), self.tile)

    def _write_rows(self, rows: slice, out: Array) -> None:
        for columns in chunks(slice(0, self.shape[1]), self.tile):
            if self.job.symmetric and columns.start < rows.start:
                out[:, columns] = self._tile(columns, rows).T
            else:
                out[:, columns] = self._tile(rows, columns)

    def to_array(self) -> Array:
        out = np.empty(self.shape, self.dtype)
        symmetric = self.job.symmetric

        def compute(spans: tuple[slice, slice]) -> None:
            rows, columns = spans
            out[rows, columns] = tile = self._tile(rows, columns)
            if symmetric and rows != columns:
                _write_transposed(tile, out, columns.start, rows.start)

        tiles = [
            (rows, columns)
            for rows in self._strips()
            for columns in chunks(slice(rows.start if symmetric else 0, self.shape[1]), self.tile)
        ]
        for _ in self._run(compute, tiles):
            pass
        return out

    def blocks(self) -> Generator[Array, None, None]:
        if self.job.entries * self.dtype.itemsize > self.spare_memory:
            strip_bytes = self.tile * self.shape[1] * self.dtype.itemsize
            self.workers = max(1, min(self.workers, int(self.spare_memory / strip_bytes / 2) - 1))
            yield from super().blocks()  # computes each half of a symmetric matrix
        else:
            whole = self.to_array()
            yield from (whole[rows] for rows in Matrix._strips(self))


@dataclass
class Expanded(Matrix):
    """The matrix of the distinct rankings, with rows and columns repeated."""

    distinct: Array
    rows: Ints
    columns: Ints

    def _write_rows(self, rows: slice, out: Array) -> None:
        _gather(self.distinct, self.rows[rows], self.columns.astype(np.uint32), out)


@dataclass
class Supplied(Matrix):
    """Rows that a function computes."""

    supply: Callable[[slice], Floats]

    def _write_rows(self, rows: slice, out: Array) -> None:
        out[:] = self.supply(rows)


@compiled
def _reflect(square: Floats) -> None:
    for row in range(len(square)):
        for column in range(row):
            square[row, column] = square[column, row]


@compiled
def _write_transposed(tile: Floats, out: Array, top: int, left: int) -> None:
    # Eight rows at a time, so that each cache line of the tile is read once.
    for start in range(0, tile.shape[1], 8):
        for at in range(0, tile.shape[0], 8):
            for row in range(np.uint64(start), np.uint64(min(start + 8, tile.shape[1]))):
                for column in range(np.uint64(at), np.uint64(min(at + 8, tile.shape[0]))):
                    out[np.uint64(top) + row, np.uint64(left) + column] = tile[column, row]


@compiled
def _gather(distinct: Array, rows: Ints, columns: Ints, out: Array) -> None:
    for row in range(len(rows)):
        source, target = distinct[rows[row]], out[row]
        for column in range(len(columns)):
            target[column] = source[columns[column]]
