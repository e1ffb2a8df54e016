"""The compiled half of `sparse`: what shared items add to each entry.

Each loop is compiled for a single channel, or for blocks of `LANES` channels. In the second case
`fields`, `among`, `tables` and `totals` have one more axis, and their numbers are short vectors.
Python calls each loop itself, so a job compiles only those that it needs.
"""

import numpy as np

from rankkern.kernels.kendall.dominance import (
    ABOVE_ABOVE,
    ABOVE_TIED,
    ALPHA,
    ALPHA_MATE,
    BETA,
    BETA_MATE,
    BOTH,
    COUNT,
    FIELDS,
    FIRST,
    OFFSET,
    SECOND,
    SLOPE,
    TIE,
    TIED_ABOVE,
    TIED_TIED,
    VALUE,
)
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled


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
