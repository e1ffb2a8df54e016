"""Look-ups where most pairs of rankings share no item: fill a row, then patch it from an index."""

import numpy as np

from rankkern.kernels.base import Job
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import borrowing

_LANES = 8
_AHEAD = 512  # entries between the one asked for and the one written


def _members(job: Job, span: slice) -> Ints:
    return job.pool.members[job.pool.offsets[span.start] : job.pool.offsets[span.stop]]


def mean_shared(job: Job) -> float:
    """How many items a row and a column have in common, on average."""
    items, counts = np.unique(_members(job, job.rows), return_counts=True)
    theirs = np.sort(_members(job, job.columns))
    found = np.searchsorted(theirs, items, "right") - np.searchsorted(theirs, items)
    return float(counts @ found.astype(np.float64)) / job.entries


class Postings:
    """For each item of each ranking, the columns that name it too, and in which slot."""

    def __init__(self, job: Job) -> None:
        pool, members = job.pool, _members(job, job.columns)
        self._job, self._lengths = job, pool.lengths[job.columns]
        order = np.argsort(members, kind="stable")
        self._owners = np.repeat(np.arange(len(self._lengths)), self._lengths)[order]
        starts = pool.offsets[job.columns] - pool.offsets[job.columns.start]
        self._slots = order - starts[self._owners]
        self._begins = np.searchsorted(members[order], pool.members)
        self._ends = np.searchsorted(members[order], pool.members, "right")

    def fill(
        self, rows: slice, columns: slice, tables: tuple[Ints, Ints, Floats], out: Floats
    ) -> None:
        """`tables` are the entrances, the starts and the values of the compact index."""
        pool, first = self._job.pool, columns.start - self._job.columns.start
        width = out.shape[1]
        _fill(
            (pool.offsets[rows.start : rows.stop + 1], pool.shape_ids[rows]),
            (self._lengths[first : first + width], pool.shape_ids[columns], first),
            (self._begins, self._ends, self._owners, self._slots),
            tables,
            (np.zeros(width, np.int64), np.empty(width, np.int64), np.empty(width + _LANES)),
            out,
        )


@borrowing
def _fill(
    rows: tuple[Ints, Ints],
    columns: tuple[Ints, Ints, int],
    index: tuple[Ints, Ints, Ints, Ints],
    tables: tuple[Ints, Ints, Floats],
    scratch: tuple[Ints, Ints, Floats],
    out: Floats,
) -> None:
    (offsets, row_shapes), (lengths, column_shapes, first) = rows, columns
    (begins, ends, owners, slots), (entrances, starts, values) = index, tables
    patterns, touched, disjoint = scratch  # a pattern has four bits for each slot
    width, shape = out.shape[1], -1
    for row in range(len(out)):
        entrance = entrances[row_shapes[row]]
        if row_shapes[row] != shape:
            shape = row_shapes[row]
            for column in range(width):
                disjoint[column] = values[starts[entrance[np.uint32(column_shapes[column])]]]
        for at in range(0, width, _LANES):
            simd.prefetch(out, row * width + at + _AHEAD)
            simd.store_first(out, row * width + at, simd.load(disjoint, at, _LANES), width - at)

        count, k = 0, offsets[row + 1] - offsets[row]
        for slot in range(k):
            for posting in range(begins[offsets[row] + slot], ends[offsets[row] + slot]):
                column = owners[posting] - first
                if 0 <= column < width:
                    if patterns[column] == 0:
                        touched[count] = column
                        count += 1
                    patterns[column] |= (slots[posting] + 1) << 4 * slot
        for column in touched[:count]:
            mask, rank, unmatched = 0, 0, (1 << lengths[column]) - 1
            for slot in range(k):
                code = (patterns[column] >> 4 * slot) & 15
                if code:
                    bit = 1 << (code - 1)
                    rank = rank * simd.popcount(unmatched) + simd.popcount(unmatched & (bit - 1))
                    unmatched ^= bit
                    mask |= 1 << slot
            patterns[column] = 0
            start = starts[np.int64(entrance[column_shapes[column]]) + mask]
            out[row, column] = values[np.int64(start) + rank]
