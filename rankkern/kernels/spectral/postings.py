"""Look-ups where most pairs of rankings share no item: fill a row, then patch it from an index."""

import numpy as np

from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled_no_refcount

_LANES = 8
_AHEAD = 512  # entries between the one asked for and the one written


@compiled_no_refcount
def fill_patched(
    rows: tuple[Ints, Ints, Ints],
    columns: tuple[Ints, Ints, int],
    holders: tuple[Ints, Ints, Ints],
    tables: tuple[Ints, Ints, Floats],
    scratch: tuple[Ints, Ints, Floats],
    out: Floats,
) -> None:
    """`tables` are the entrances, the starts and the values of the compact index."""
    (offsets, members, row_shapes), (lengths, column_shapes, first) = rows, columns
    (begins, owners, slots), (entrances, starts, values) = holders, tables
    patterns, touched, disjoint = scratch  # a pattern has four bits for each slot
    width = out.shape[1]
    shape = -1
    for row in range(len(out)):
        entrance = entrances[row_shapes[row]]
        if row_shapes[row] != shape:
            shape = row_shapes[row]
            for column in range(width):
                disjoint[column] = values[starts[entrance[np.uint32(column_shapes[column])]]]
        for at in range(0, width, _LANES):
            simd.prefetch(out, row * width + at + _AHEAD)
            simd.store_first(out, row * width + at, simd.load(disjoint, at, _LANES), width - at)

        count = 0
        k = offsets[row + 1] - offsets[row]
        for slot in range(k):
            item = members[offsets[row] + slot]
            for posting in range(begins[item], begins[item + 1]):
                column = owners[posting] - first
                if 0 <= column < width:
                    if patterns[column] == 0:
                        touched[count] = column
                        count += 1
                    patterns[column] |= (np.int64(slots[posting]) + 1) << 4 * slot
        for column in touched[:count]:
            mask = 0
            rank = 0
            unmatched = (1 << lengths[column]) - 1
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
