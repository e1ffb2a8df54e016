"""From statements that one item lies above another to the shape of a partial order."""

import sys
from collections import Counter
from collections.abc import Sequence
from graphlib import CycleError
from itertools import pairwise

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.arrange import arrange
from rankkern.rankings.posets import Poset, bits, closure, mask_of
from rankkern.rankings.shapes import Exhaustive, Shape

STAR = -1
MAX_PARTS = 100_000
MAX_RELATED_ITEMS = 1_000  # giving a partial order its shape takes time in their square, or more

Parts = list[list[list[int]]]  # parts, then levels from the best, then tied slots or STAR


def shape_of(parts: Parts, count: int, last: bool, repair: bool = False) -> tuple[Shape, list[int]]:
    """The shape, and which of the `count` items fills each of its slots.

    `last` puts unnamed items last where no star says where. A cycle raises `CycleError`, unless
    `repair` drops the relations that contradict one another.
    """
    if len(parts) > MAX_PARTS:
        raise DataError(f"it has {len(parts):,} parts or comparisons; the limit is {MAX_PARTS:,}")
    if len(parts) > 1 and count > MAX_RELATED_ITEMS:
        raise DataError(
            f"it names {count:,} items in several parts; the limit is {MAX_RELATED_ITEMS:,}"
        )
    if last and not any(STAR in level for part in parts for level in part):
        everyone = [list(range(count)), [STAR]]
        parts = [[*parts[0], [STAR]]] if len(parts) == 1 else [*parts, everyone]
    if len(parts) > 1:
        return _merge(parts, count, repair)
    levels = [level for level in parts[0] if STAR not in level]
    sizes = tuple(len(level) for level in levels)
    star = next((at for at, level in enumerate(parts[0]) if STAR in level), None)
    shape = Shape(sizes) if star is None else Shape(sizes, star, len(sizes) - star)
    return shape, [slot for level in levels for slot in level]


def spell_cycle(error: CycleError, names: Sequence[str]) -> str:
    cycle = [names[node] if node < len(names) else "*" for node in error.args[1]]
    return " > ".join(cycle if len(cycle) <= 12 else [*cycle[:10], "...", cycle[-1]])


def _merge(parts: Parts, count: int, repair: bool) -> tuple[Shape, list[int]]:
    everything = (1 << count + 1) - 1  # the last node is the rest, which no part names
    statements: Counter[tuple[int, int]] = Counter()
    for part in parts:
        masks = [mask_of(slot for slot in level if slot != STAR) for level in part]
        others = everything & ~sum(masks)  # what `*` stands for in this part
        masks = [m | others if STAR in level else m for m, level in zip(masks, part, strict=True)]
        statements.update(pairwise(masks))
    if repair:
        parents = _without_contradictions(statements, count + 1)
    else:
        parents = [0] * (count + 1)
        for higher, lower in statements:
            for node in bits(lower):
                parents[node] |= higher
    try:
        above = closure(parents)
    except CycleError:  # if it runs through the rest alone, then the rest may be empty
        named = closure([mask & everything >> 1 for mask in parents[:count]])
        shape, order, _ = arrange(Poset((1,) * count + (sys.maxsize,), (*named, 0)))
        if shape.k < count:
            raise
        return Exhaustive(shape.sizes, shape.above, shape.below, shape.edges), order
    # An endless rest is the group that stays unnamed, so the shape holds for any n.
    shape, order, _ = arrange(Poset((1,) * count + (sys.maxsize,), above))
    return shape, order


def _without_contradictions(statements: Counter[tuple[int, int]], nodes: int) -> list[int]:
    """Each pair goes to its majority; then whatever still lies on a cycle is dropped."""
    from scipy.sparse.csgraph import connected_components

    wins = np.zeros((nodes, nodes), dtype=np.int64)
    for (higher, lower), times in statements.items():
        wins[np.ix_(list(bits(higher)), list(bits(lower)))] += times
    above = wins > wins.T
    component = connected_components(above, connection="strong")[1]
    above &= component[:, None] != component
    return [mask_of(np.flatnonzero(column).tolist()) for column in above.T]
