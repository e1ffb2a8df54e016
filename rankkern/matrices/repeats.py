"""Compute each distinct ranking once, and copy its row and column to its repeats."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rankkern.matrices.blocks import Blocks, Matrix
from rankkern.matrices.evaluated import Evaluated
from rankkern.support.arrays import Array, Flags, Ints
from rankkern.support.compiled import compiled
from rankkern.support.resources import Progress, no_progress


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
