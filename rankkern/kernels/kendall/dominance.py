"""Sums over the items that two rankings both put above an item.

The sums so far are kept in a tree with four children to a node. Each child holds the sum over its
earlier siblings, so a query reads one child per level and no branch depends on the data.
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
