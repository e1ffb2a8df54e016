"""Sums over the items that two rankings both put above an item, and what `sparse` makes of them.

The sums so far are kept in a tree with four children to a node. Each child holds the sum over its
earlier siblings, so a query reads one child per level and no branch depends on the data.

Each loop of `sparse` is compiled for one channel, or for blocks of `LANES`. In the second case
`fields`, `among`, `tables` and `totals` have one more axis, and their numbers are short vectors.
"""

import numpy as np

from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled

# Where an item i stands to the item j, in the first ranking and in the second.
ABOVE_ABOVE = 0
ABOVE_TIED = 4
TIED_ABOVE = 8
TIED_TIED = 12
# An item's payload: how many items it stands for, times 1 and each ranking's `Terms.value`.
COUNT, FIRST, SECOND, BOTH = range(4)
# The columns that hold `Terms`.
VALUE, OFFSET, SLOPE, TIE = range(4)
# In `sparse`, a slot's fields are its `Terms`, then these.
ALPHA, BETA, ALPHA_MATE, BETA_MATE = range(4, 8)
FIELDS = 8
LANES = 8  # as `simd.row` reads them

_LATER = np.repeat([0.0, 1.0], 16)


def new_tree(levels: int) -> Floats:
    """Scratch for `dominance`, when the second ranking has at most so many tie groups."""
    return np.empty((3 * levels + 80, 4))


@compiled
def dominance(
    starts: Ints, first: Ints, second: Ints, payload: Floats, tree: Floats, sums: Floats
) -> None:
    """For each item, sum the payloads in the four relations. An item is tied with itself.

    Each span of `starts` is a problem of its own. `first` and `second` hold tie groups, the first
    ascending and the second from 0 on. `payload` is [item, 4] and `sums` is [item, 16].
    """
    zero = simd.splat(0.0, simd.load(payload, 0, 4))
    for span in range(len(starts) - 1):
        start = starts[span]
        end = starts[span + 1]
        last = 0
        for item in range(start, end):
            last = second[item] if second[item] > last else last
        # The total of each single group comes first, then the tree's levels from the leaves up.
        size = last + 1
        rest = last
        while rest:
            size = size + (rest | 3) + 1
            rest >>= 2
        for node in range(size):
            simd.store(tree, 4 * node, zero)

        while start < end:
            stop = start + 1
            while stop < end and first[stop] == first[start]:
                stop += 1
            # Query, add the group, and query again if it is a tie: the difference is the group's.
            for relation in range(0, TIED_ABOVE + 1, TIED_ABOVE):
                if relation and stop == start + 1:
                    simd.store(sums, 16 * start + TIED_ABOVE, zero)
                    simd.store(sums, 16 * start + TIED_TIED, simd.load(payload, 4 * start, 4))
                    break
                for item in range(start, stop):
                    node = second[np.uint64(item)]
                    base = last + 1
                    rest = last
                    above = zero
                    tied = simd.load(tree, 4 * node, 4)
                    while rest:
                        above = above + simd.load(tree, 4 * (base + node), 4)
                        node >>= 2
                        base = base + (rest | 3) + 1
                        rest >>= 2
                    if relation:
                        above = above - simd.load(sums, 16 * item + ABOVE_ABOVE, 4)
                        tied = tied - simd.load(sums, 16 * item + ABOVE_TIED, 4)
                    simd.store(sums, 16 * item + relation, above)
                    simd.store(sums, 16 * item + relation + ABOVE_TIED, tied)
                for item in range(start, start if relation else stop):
                    node = second[np.uint64(item)]
                    base = last + 1
                    rest = last
                    added = simd.load(payload, 4 * item, 4)
                    simd.store(tree, 4 * node, simd.load(tree, 4 * node, 4) + added)
                    while rest:
                        for sibling in range(1, 4):
                            at = 4 * (base + (node & ~3) + sibling)
                            later = simd.load(_LATER, 4 * (3 + sibling - (node & 3)), 4)
                            simd.store(tree, at, simd.load(tree, at, 4) + added * later)
                        node >>= 2
                        base = base + (rest | 3) + 1
                        rest >>= 2
            start = stop


@compiled
def add_items(fields: Floats, starts: Ints, slots: Ints, totals: Floats) -> None:
    """α A' + A α' + β B' + B β' for each shared item."""
    for pair in range(len(totals)):
        total = simd.row(totals, pair)
        total = simd.splat(0.0, total)
        for item in range(starts[pair], starts[pair + 1]):
            a, b = FIELDS * slots[0, item], FIELDS * slots[1, item]
            total = total + (
                simd.row(fields, a + ALPHA) * simd.row(fields, b + ALPHA_MATE)
                + simd.row(fields, a + ALPHA_MATE) * simd.row(fields, b + ALPHA)
                + simd.row(fields, a + BETA) * simd.row(fields, b + BETA_MATE)
                + simd.row(fields, a + BETA_MATE) * simd.row(fields, b + BETA)
            )
        simd.add_to_row(totals, pair, total)


@compiled
def add_pairs(
    fields: Floats,
    among: Floats,
    tables: Floats,
    table_rows: Ints,
    levels: Ints,
    shapes: Ints,
    starts: Ints,
    slots: Ints,
    gammas: Floats,
    totals: Floats,
) -> None:
    """Σ γ γ' over the pairs of shared items, one pair at a time.

    γ_ij is `tables[table_rows[i] + j]` in a shape whose `levels` are -1. `gammas` is scratch.
    """
    width = totals.size // len(totals)
    for pair in range(len(totals)):
        start = starts[pair]
        count = starts[pair + 1] - starts[pair]
        total = zero = simd.splat(0.0, simd.row(totals, pair))
        for s in range(count if count > 1 else 0):
            for side in range(2):
                i = slots[side, start + s]
                row = side * count
                if levels[i] < 0:
                    table_row = table_rows[i]
                    for t in range(count):
                        gamma = simd.row(tables, table_row + slots[side, np.uint64(start + t)])
                        simd.store(gammas, width * (row + t), gamma)
                    continue
                level = levels[i]
                value = simd.row(fields, FIELDS * i + VALUE)
                margin = simd.row(among, shapes[side, pair]) + simd.row(fields, FIELDS * i + ALPHA)
                for t in range(count):
                    j = slots[side, np.uint64(start + t)]
                    drop = levels[np.uint64(j)] - level
                    at = FIELDS * j
                    above = simd.row(fields, at + OFFSET) + simd.row(fields, at + SLOPE) * value
                    phi = above * simd.splat(drop > 0, zero)
                    phi = phi + simd.row(fields, at + TIE) * simd.splat(drop == 0, zero)
                    simd.store(
                        gammas, width * (row + t), phi - margin - simd.row(fields, at + BETA)
                    )
            simd.store(gammas, width * s, zero)
            line = zero
            for t in range(count):
                line = line + simd.row(gammas, t) * simd.row(gammas, count + t)
            total = total + line
        simd.add_to_row(totals, pair, total)


@compiled
def arrange(
    levels: Ints, starts: Ints, slots: Ints, bucket: Ints, by_row: Ints, ranks: Ints
) -> None:
    """List each entry's slots again in the row's order, with the sides swapped, in `by_row`.

    `ranks` numbers each side's tie groups from 0. `bucket` is -1 throughout, before and after.
    """
    for pair in range(len(starts) - 1):
        start = starts[pair]
        stop = starts[pair + 1]
        low = high = slots[1, start]
        for item in range(start, stop):
            slot = slots[1, item]
            low = slot if slot < low else low
            high = slot if slot > high else high
        for item in range(start, stop):
            ranks[0, item] = levels[slots[0, item]]
            bucket[slots[1, item] - low] = item
        placed, group, last = start, -1, -1
        for slot in range(low, high + 1):
            item = bucket[np.uint64(slot - low)]
            if item >= 0:
                group += levels[slot] != last
                last = levels[slot]
                by_row[0, placed] = slot
                by_row[1, placed] = slots[0, item]
                ranks[1, item] = group
                bucket[slot - low] = -1
                placed += 1


@compiled
def add_products(
    fields: Floats,
    among: Floats,
    shapes: Ints,
    starts: Ints,
    slots: Ints,
    sums: Floats,
    totals: Floats,
) -> None:
    """Σ Φ Φ' + Σ u u' over the pairs of shared items, where u_ij = b + α_i + β_j.

    `sums` come from `dominance`, so the channels must have the same `Terms.value`.
    """
    for pair in range(len(totals)):
        zero = simd.splat(0.0, simd.row(totals, pair))
        total = outs = ins = other_outs = other_ins = zero
        others = simd.splat(starts[pair + 1] - starts[pair] - 1, zero)
        constant, other_constant = (
            simd.row(among, shapes[0, pair]),
            simd.row(among, shapes[1, pair]),
        )
        for item in range(np.uint64(starts[pair]), np.uint64(starts[pair + 1])):
            a, b = FIELDS * slots[0, item], FIELDS * slots[1, item]
            offset, slope = simd.row(fields, b + OFFSET), simd.row(fields, b + SLOPE)
            tie = simd.row(fields, b + TIE)
            by_offset = (
                offset * simd.splat(sums[item, ABOVE_ABOVE + COUNT], zero)
                + slope * simd.splat(sums[item, ABOVE_ABOVE + SECOND], zero)
                + tie * simd.splat(sums[item, ABOVE_TIED + COUNT], zero)
            )
            by_slope = (
                offset * simd.splat(sums[item, ABOVE_ABOVE + FIRST], zero)
                + slope * simd.splat(sums[item, ABOVE_ABOVE + BOTH], zero)
                + tie * simd.splat(sums[item, ABOVE_TIED + FIRST], zero)
            )
            by_tie = (
                offset * simd.splat(sums[item, TIED_ABOVE + COUNT], zero)
                + slope * simd.splat(sums[item, TIED_ABOVE + SECOND], zero)
                + tie * simd.splat(sums[item, TIED_TIED + COUNT] - 1.0, zero)
            )
            out = simd.row(fields, a + ALPHA) + constant
            into = simd.row(fields, a + BETA)
            other_out = simd.row(fields, b + ALPHA) + other_constant
            other_into = simd.row(fields, b + BETA)
            total = total + (
                simd.row(fields, a + OFFSET) * by_offset
                + simd.row(fields, a + SLOPE) * by_slope
                + simd.row(fields, a + TIE) * by_tie
                + others * (out * other_out + into * other_into)
                - (out * other_into + into * other_out)
            )
            outs, other_outs = outs + out, other_outs + other_out
            ins, other_ins = ins + into, other_ins + other_into
        simd.add_to_row(totals, pair, total + outs * other_ins + ins * other_outs)


@compiled
def subtract_margins(
    fields: Floats,
    among: Floats,
    levels: Ints,
    other_shapes: Ints,
    starts: Ints,
    slots: Ints,
    totals: Floats,
) -> None:
    """Σ Φ u', where Φ belongs to the side that `slots` has first, and is sorted by."""
    for pair in range(len(totals)):
        constant = simd.row(among, other_shapes[pair])
        zero, one = simd.splat(0.0, constant), simd.splat(1.0, constant)
        # Sums over the items so far, over those above the present group, and over those in it.
        total = count = values = outs = mixed = tied = tied_margins = zero
        above = zero, zero, zero, zero
        level = -1
        for item in range(np.uint64(starts[pair]), np.uint64(starts[pair + 1])):
            j = slots[0, item]
            other = FIELDS * slots[1, item]
            if levels[np.uint64(j)] != level:
                level = levels[np.uint64(j)]
                above = (count, values, outs, mixed)
                tied = tied_margins = zero
            out = constant + simd.row(fields, other + ALPHA)
            into = simd.row(fields, other + BETA)
            total = total - (
                simd.row(fields, FIELDS * j + OFFSET) * (above[2] + above[0] * into)
                + simd.row(fields, FIELDS * j + SLOPE) * (above[3] + above[1] * into)
                + simd.row(fields, FIELDS * j + TIE) * (tied_margins + tied * (out + into))
            )
            value = simd.row(fields, FIELDS * j + VALUE)
            count = count + one
            values = values + value
            outs = outs + out
            mixed = mixed + out * value
            tied = tied + one
            tied_margins = tied_margins + out + into
        simd.add_to_row(totals, pair, total)
