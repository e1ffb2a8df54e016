"""Find each entry's overlap pattern, and look it up.

Short rankings use a direct index, Σ (the column's slot + 1) · (k' + 1)^place, which takes one
vector multiply-add per slot. It leaves most of a table unused, so long rankings rank the pattern
compactly instead. Both work on 16 columns at a time.
"""

import numpy as np

from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled

LANES = 16
_CHUNK = 1024  # columns whose indices stay in the first-level cache


@compiled
def fill_direct(
    offsets: Ints,
    members: Ints,
    row_shapes: Ints,
    codes: Ints,
    stride: int,
    lengths: Ints,
    column_shapes: Ints,
    entrances: Ints,
    values: Floats,
    out: Floats,
) -> None:
    width = out.shape[1]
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
            for at in range(0, count, LANES):
                length = simd.widen(simd.load(lengths, start + at, LANES), np.uint32)
                radix = length + simd.splat(1, length)
                index = simd.splat(0, length)
                for item in items:
                    code = simd.load(codes, item * stride + start + at, LANES)
                    index = index * radix + simd.widen(code, np.uint32)
                simd.store(indices, at, index + simd.load(firsts, at, LANES))
                simd.prefetch(out, (row + 1) * width + start + at)
                simd.prefetch(out, (row + 1) * width + start + at + LANES // 2)
            target = out[row, start : start + count]
            for column in range(count):
                target[column] = values[indices[column]]


@compiled
def fill_compact(
    offsets: Ints,
    members: Ints,
    row_shapes: Ints,
    codes: Ints,
    stride: int,
    lengths: Ints,
    column_shapes: Ints,
    entrances: Ints,
    values: Floats,
    out: Floats,
    starts: Ints,
) -> None:
    width = out.shape[1]
    ranks = np.empty(LANES, dtype=np.uint32)
    masks = np.empty(LANES, dtype=np.uint16)
    indices = np.empty(_CHUNK, dtype=np.uint64)
    for start in range(0, width, _CHUNK):
        count = min(_CHUNK, width - start)
        shapes = column_shapes[start : start + count]
        for row in range(len(out)):
            items = members[offsets[row] : offsets[row + 1]]
            entrance = entrances[row_shapes[row]]
            for at in range(0, count, LANES):
                unmatched = simd.load(lengths, start + at, LANES)
                one = simd.splat(1, unmatched)
                mask = one - one
                free = simd.splat(0xFFFF, one)
                weight = one
                rank = simd.widen(mask, np.uint32)
                for item in items:
                    # Where the column lacks the item, the digit is 0 and the radix 1.
                    bit = simd.load(codes, item * stride + start + at, LANES)
                    matched = simd.minimum(bit, one)
                    digit = simd.widen(simd.popcount(free & (bit - matched)), np.uint32)
                    unmatched = unmatched - matched
                    rank = rank * simd.widen(one + matched * unmatched, np.uint32) + digit
                    free = free ^ bit
                    mask = mask + matched * weight
                    weight = weight + weight
                simd.store(ranks, 0, rank)
                simd.store(masks, 0, mask)
                for lane in range(np.uint64(min(LANES, count - at))):
                    own = np.uint64(at) + lane
                    indices[own] = starts[entrance[shapes[own]] + masks[lane]] + ranks[lane]
                    simd.prefetch(values, indices[own])  # it arrives while the next are ranked
            target = out[row, start : start + count]
            for column in range(count):
                target[column] = values[indices[column]]
