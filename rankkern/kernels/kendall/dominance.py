"""Sums over the items that two rankings both put above an item, with a Fenwick tree."""

from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled, inlined

# Where an item i stands to the item j, in the first ranking and in the second.
ABOVE_ABOVE, ABOVE_TIED, TIED_ABOVE, TIED_TIED = 0, 4, 8, 12
# An item's payload: how many items it stands for, times 1 and each ranking's `Terms.value`.
COUNT, FIRST, SECOND, BOTH = range(4)
# The columns that hold `Terms`.
VALUE, OFFSET, SLOPE, TIE = range(4)


@compiled
def dominance(
    count: int, first: Ints, second: Ints, levels: int, payload: Floats, tree: Floats, sums: Floats
) -> None:
    """For each of `count` items, sum the payloads in the four relations. It is tied with itself.

    `first` and `second` hold tie groups, the first ascending and the second below `levels`.
    `payload` is [item, 4], `sums` is [item, 16], and `tree` is scratch of [2 · levels + 1, 4].
    """
    zero = simd.splat(0.0, simd.load(payload, 0, 4))
    for node in range(2 * levels + 1):
        simd.store(tree, 4 * node, zero)
    points = 4 * (levels + 1)  # past the tree lies the total of each single level
    start = 0
    while start < count:
        stop = start + 1
        while stop < count and first[stop] == first[start]:
            stop += 1
        for item in range(start, stop):
            simd.store(sums, 16 * item + ABOVE_ABOVE, _prefix(tree, second[item]))
            simd.store(sums, 16 * item + ABOVE_TIED, simd.load(tree, points + 4 * second[item], 4))
        for item in range(start, stop):
            own, node = simd.load(payload, 4 * item, 4), second[item] + 1
            point = points + 4 * second[item]
            simd.store(tree, point, simd.load(tree, point, 4) + own)
            while node < levels:
                simd.store(tree, 4 * node, simd.load(tree, 4 * node, 4) + own)
                node += node & -node
        if stop == start + 1:
            simd.store(sums, 16 * start + TIED_ABOVE, zero)
            simd.store(sums, 16 * start + TIED_TIED, simd.load(payload, 4 * start, 4))
        else:
            for item in range(start, stop):
                at, level = 16 * item, second[item]
                above = _prefix(tree, level) - simd.load(sums, at + ABOVE_ABOVE, 4)
                tied = simd.load(tree, points + 4 * level, 4) - simd.load(sums, at + ABOVE_TIED, 4)
                simd.store(sums, at + TIED_ABOVE, above)
                simd.store(sums, at + TIED_TIED, tied)
        start = stop


@inlined
def _prefix(tree: Floats, node: int) -> Floats:
    total: Floats = simd.load(tree, 0, 4)  # node 0 stays zero
    while node > 0:
        total = total + simd.load(tree, 4 * node, 4)
        node &= node - 1
    return total


@inlined
def set_payload(payload: Floats, item: int, count: float, first: float, second: float) -> None:
    payload[item, COUNT] = count
    payload[item, FIRST] = count * first
    payload[item, SECOND] = count * second
    payload[item, BOTH] = count * first * second


@inlined
def column_product(sums: Floats, item: int, terms: Floats, a: int, b: int) -> float:
    """Σ_i Φ_ij Φ'_ij for one item j, whose `Terms` in the two rankings are rows a and b."""
    total: float = (
        terms[a, OFFSET]
        * (
            terms[b, OFFSET] * sums[item, ABOVE_ABOVE + COUNT]
            + terms[b, SLOPE] * sums[item, ABOVE_ABOVE + SECOND]
            + terms[b, TIE] * sums[item, ABOVE_TIED + COUNT]
        )
        + terms[a, SLOPE]
        * (
            terms[b, OFFSET] * sums[item, ABOVE_ABOVE + FIRST]
            + terms[b, SLOPE] * sums[item, ABOVE_ABOVE + BOTH]
            + terms[b, TIE] * sums[item, ABOVE_TIED + FIRST]
        )
        + terms[a, TIE]
        * (
            terms[b, OFFSET] * sums[item, TIED_ABOVE + COUNT]
            + terms[b, SLOPE] * sums[item, TIED_ABOVE + SECOND]
            + terms[b, TIE] * (sums[item, TIED_TIED + COUNT] - 1.0)
        )
    )
    return total
