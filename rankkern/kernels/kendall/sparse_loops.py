"""The compiled half of `sparse`: add what shared items contribute to each entry."""

import numpy as np

from rankkern.kernels.kendall.dominance import (
    OFFSET,
    SLOPE,
    TIE,
    VALUE,
    column_product,
    dominance,
    set_payload,
)
from rankkern.support.arrays import Flags, Floats, Ints
from rankkern.support.compiled import compiled, inlined

# A slot's fields are its `Terms`, then these.
_ALPHA, _BETA, _ALPHA_MATE, _BETA_MATE = range(4, 8)
FIELDS = 8
_FEW_SHARED = 6  # up to here, visiting every pair beats sorting

# Each shape's first slot and first table entry; then levels, fields, tables and b.
_Laws = tuple[Ints, Ints, Ints, Floats, Floats, Floats]


@compiled
def patch(
    pool: tuple[Ints, Ints, Ints],
    postings: tuple[Ints, Ints],
    laws: _Laws,
    skipped: Flags,
    row_start: int,
    column_start: int,
    upper: bool,
    out: Floats,
) -> None:
    offsets, members, shape_ids = pool
    posting_starts, holders = postings
    slot_starts, table_starts, _, fields, _, _ = laws
    room = 1
    for row in range(row_start, row_start + len(out)):
        room = max(room, offsets[row + 1] - offsets[row])
    slots = np.empty((2, room), dtype=np.int64)  # of each shared item: the column's, the row's
    whole, real = np.empty((4, room), dtype=np.int64), np.empty(28 * room + 4)
    slot_of = np.full(len(posting_starts) - 1, -1, dtype=np.int32)
    found_by, found = np.full(out.shape[1], -1), np.empty(out.shape[1], dtype=np.int64)

    for row in range(len(out)):
        own = members[offsets[row_start + row] : offsets[row_start + row + 1]]
        own_shape, count = shape_ids[row_start + row], 0
        lowest = column_start + (row if upper else 0)
        for slot in range(len(own)):
            slot_of[own[slot]] = slot
            if count == column_start + out.shape[1] - lowest:
                continue
            at, end = posting_starts[own[slot]], posting_starts[own[slot] + 1]
            at = _first_from(holders, at, end, lowest)
            while at < end and holders[at] < column_start + out.shape[1]:
                column = holders[at] - column_start
                if found_by[column] != row:
                    found_by[column], found[count] = row, column
                    count += 1
                at += 1

        for column in found[:count]:
            shape, start = shape_ids[column_start + column], offsets[column_start + column]
            if skipped[own_shape] and skipped[shape]:
                continue
            shared, total = 0, 0.0
            for slot in range(offsets[column_start + column + 1] - start):
                if slot_of[members[start + slot]] < 0:
                    continue
                a = slots[0, shared] = slot_starts[shape] + slot
                b = slots[1, shared] = slot_starts[own_shape] + slot_of[members[start + slot]]
                shared += 1
                for c in range(fields.shape[1]):
                    total += (
                        fields[a, c, _ALPHA] * fields[b, c, _ALPHA_MATE]
                        + fields[a, c, _ALPHA_MATE] * fields[b, c, _ALPHA]
                        + fields[a, c, _BETA] * fields[b, c, _BETA_MATE]
                        + fields[a, c, _BETA_MATE] * fields[b, c, _BETA]
                    )
            tabled = table_starts[shape] < table_starts[shape + 1]
            tabled |= table_starts[own_shape] < table_starts[own_shape + 1]
            if shared > _FEW_SHARED and not tabled:
                total += _by_sorting(laws, shape, own_shape, slots, shared, whole, real)
            elif shared > 1:
                total += _by_pairs(laws, shape, own_shape, slots, shared)
            out[row, column] += total
        for item in own:
            slot_of[item] = -1


@inlined
def _first_from(ascending: Ints, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@compiled
def _by_pairs(laws: _Laws, first: int, second: int, slots: Ints, shared: int) -> float:
    """Σ γ γ' over the pairs of shared items, one pair at a time."""
    slot_starts, table_starts, levels, fields, tables, among = laws
    total = 0.0
    for s in range(shared):
        for t in range(shared):
            if s == t:
                continue
            for c in range(fields.shape[1]):
                product = 1.0
                for side in range(2):
                    shape, i, j = second if side else first, slots[side, s], slots[side, t]
                    if table_starts[shape] < table_starts[shape + 1]:
                        start, k = slot_starts[shape], slot_starts[shape + 1] - slot_starts[shape]
                        phi = tables[table_starts[shape] + (i - start) * k + j - start, c]
                    else:
                        above = fields[j, c, OFFSET] + fields[j, c, SLOPE] * fields[i, c, VALUE]
                        phi = above * (levels[i] < levels[j])
                        phi += fields[j, c, TIE] * (levels[i] == levels[j])
                    product *= phi - among[shape, c] - fields[i, c, _ALPHA] - fields[j, c, _BETA]
                total += product
    return total


@compiled
def _by_sorting(
    laws: _Laws, first: int, second: int, slots: Ints, shared: int, whole: Ints, real: Floats
) -> float:
    """The same in O(l log l). Only the first channel may have a `Terms.value` other than 0."""
    slot_starts, _, levels, fields, _, among = laws
    first_levels, second_levels, first_order, second_order = whole[0], whole[1], whole[2], whole[3]
    payload = real[: 4 * shared].reshape(shared, 4)
    sums = real[4 * shared : 20 * shared].reshape(shared, 16)
    tree = real[20 * shared : 28 * shared + 4].reshape(2 * shared + 1, 4)

    # The items come in the first ranking's order. Bucket them by slot to get the second's.
    start, k = slot_starts[second], slot_starts[second + 1] - slot_starts[second]
    first_order[:k] = -1
    for item in range(shared):
        first_order[slots[1, item] - start] = item
    placed, groups, last = 0, 0, -1
    for slot in range(k):
        if first_order[slot] >= 0:
            groups += levels[start + slot] != last
            last = levels[start + slot]
            second_order[placed], second_levels[first_order[slot]] = first_order[slot], groups - 1
            placed += 1
    for item in range(shared):
        a, b = slots[0, item], slots[1, item]
        first_order[item], first_levels[item] = item, levels[a]
        set_payload(payload, item, 1.0, fields[a, 0, VALUE], fields[b, 0, VALUE])
    dominance(shared, first_levels, second_levels, groups, payload, tree, sums)

    # With u = b + α_i + β_j: Σ γ γ' = Σ Φ Φ' - Σ Φ u' - Σ u Φ' + Σ u u'.
    channels, total = fields.shape[1], 0.0
    flat = fields.reshape(-1, FIELDS)
    for c in range(channels):
        outs = ins = other_outs = other_ins = 0.0
        for item in range(shared):
            a, b = slots[0, item] * channels + c, slots[1, item] * channels + c
            out, other_out = flat[a, _ALPHA] + among[first, c], flat[b, _ALPHA] + among[second, c]
            into, other_into = flat[a, _BETA], flat[b, _BETA]
            total += column_product(sums, item, flat, a, b)
            total += (shared - 1) * (out * other_out + into * other_into)
            total -= out * other_into + into * other_out
            outs, other_outs = outs + out, other_outs + other_out
            ins, other_ins = ins + into, other_ins + other_into
        total += outs * other_ins + ins * other_outs
        for side in range(2):
            constant = among[first if side else second, c]
            total -= _against_margins(levels, fields, c, slots, side, whole, shared, constant)
    return total


@inlined
def _against_margins(
    levels: Ints,
    fields: Floats,
    c: int,
    slots: Ints,
    side: int,
    whole: Ints,
    shared: int,
    constant: float,
) -> float:
    """Σ Φ_ij (b' + α'_i + β'_j), where Φ is one side's and the rest the other's."""
    total = values = outs = mixed = 0.0  # the last three run over the items above
    start = 0
    while start < shared:
        j = slots[side, whole[2 + side, start]]  # tied items have the same terms
        stop, group_outs, group_ins = start, 0.0, 0.0
        while stop < shared and levels[slots[side, whole[2 + side, stop]]] == levels[j]:
            other = slots[1 - side, whole[2 + side, stop]]
            group_outs += constant + fields[other, c, _ALPHA]
            group_ins += fields[other, c, _BETA]
            stop += 1
        size = stop - start
        total += fields[j, c, OFFSET] * (size * outs + start * group_ins)
        total += fields[j, c, SLOPE] * (size * mixed + values * group_ins)
        total += fields[j, c, TIE] * (size - 1) * (group_outs + group_ins)
        values += size * fields[j, c, VALUE]
        outs += group_outs
        mixed += group_outs * fields[j, c, VALUE]
        start = stop
    return total
