"""Find each entry's overlap pattern, and look it up.

Short rankings use a direct index, Σ (the column's slot + 1) · (k' + 1)^place, which takes one
vector multiply-add per slot. It leaves most of a table unused, so long rankings rank the pattern
compactly instead. Both work on 32 columns at a time.

Where most pairs of rankings share no item, a row is filled first, and then patched from an index.
"""

import numpy as np

from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled, compiled_no_refcount

LANES = 32
CHUNK = 1024  # columns whose indices stay in the first-level cache
_LINE = 8  # entries in a cache line
_AHEAD = 512  # entries between the one asked for and the one written


@compiled_no_refcount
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
    indices: Ints,
    firsts: Ints,
) -> None:
    width = out.shape[1]
    shape = -1
    for row in range(len(out)):
        if row_shapes[row] != shape:
            shape = row_shapes[row]
            for column in range(width):
                firsts[column] = entrances[shape, column_shapes[column]]
        items = members[offsets[row] : offsets[row + 1]]
        for start in range(0, width, CHUNK):
            count = min(CHUNK, width - start)
            for at in range(start, start + count, LANES):
                length = simd.widen(simd.load(lengths, at, LANES), np.uint32)
                radix = length + simd.splat(1, length)
                index = simd.splat(0, length)
                for item in items:
                    code = simd.load(codes, item * stride + at, LANES)
                    index = index * radix + simd.widen(code, np.uint32)
                simd.store(indices, at - start, index + simd.load(firsts, at, LANES))
                for line in range(0, LANES, _LINE):
                    simd.prefetch(out, row * width + at + line + _AHEAD)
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
    indices = np.empty(CHUNK, dtype=np.uint64)
    for start in range(0, width, CHUNK):
        count = min(CHUNK, width - start)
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
                    entry = np.uint64(at) + lane
                    indices[entry] = starts[entrance[shapes[entry]] + masks[lane]] + ranks[lane]
                    simd.prefetch(values, indices[entry])  # it arrives while the next are ranked
            target = out[row, start : start + count]
            for column in range(count):
                target[column] = values[indices[column]]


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
    offsets, members, row_shapes = rows
    lengths, column_shapes, first = columns
    begins, owners, slots = holders
    entrances, starts, values = tables
    patterns, touched, disjoint = scratch  # a pattern has four bits for each slot
    width = out.shape[1]
    shape = -1
    for row in range(len(out)):
        entrance = entrances[row_shapes[row]]
        if row_shapes[row] != shape:
            shape = row_shapes[row]
            for column in range(width):
                disjoint[column] = values[starts[entrance[np.uint32(column_shapes[column])]]]
        for at in range(0, width, _LINE):
            simd.prefetch(out, row * width + at + _AHEAD)
            simd.store_first(out, row * width + at, simd.load(disjoint, at, _LINE), width - at)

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
