"""From statements that one item lies above another to the shape of a partial order."""

import sys
from collections import Counter
from collections.abc import Sequence
from graphlib import CycleError
from itertools import chain, pairwise, zip_longest

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.arrange import arrange
from rankkern.rankings.posets import Poset, bits, closure, mask_of
from rankkern.rankings.shapes import Exhaustive, Shape

STAR = -1
MAX_PARTS = 100_000
MAX_RELATED_ITEMS = 1_000  # giving a partial order its shape takes time in their square, or more

Parts = list[list[list[int]]]  # parts, then levels from the best, then tied slots or STAR
Statements = list[tuple[int, int]]  # of one part: a mask of slots, and one that lies below it


def shape_of(
    parts: Parts, count: int, last: bool, repair: bool = False, times: Sequence[int] = ()
) -> tuple[Shape, list[int]]:
    """The shape, and which of the `count` items fills each of its slots.

    `last` puts unnamed items last where no star says where. A cycle raises `CycleError`, unless
    `repair` drops the relations that contradict one another. `times` says how often each part
    was stated, if not once.
    """
    if len(parts) > MAX_PARTS:
        raise DataError(f"it has {len(parts):,} parts or comparisons; the limit is {MAX_PARTS:,}")
    if len(parts) > 1 and count > MAX_RELATED_ITEMS:
        raise DataError(
            f"it names {count:,} items in several parts; the limit is {MAX_RELATED_ITEMS:,}"
        )
    starred = any(STAR in level for part in parts for level in part)
    if len(parts) > 1:
        return _merge(parts, count, last and not starred, repair, times)
    if last and not starred:
        parts = [[*parts[0], [STAR]]]
    levels = [level for level in parts[0] if STAR not in level]
    sizes = tuple(len(level) for level in levels)
    star = next((at for at, level in enumerate(parts[0]) if STAR in level), None)
    shape = Shape(sizes) if star is None else Shape(sizes, star, len(sizes) - star)
    return shape, [slot for level in levels for slot in level]


def spell_cycle(error: CycleError, names: Sequence[str]) -> str:
    cycle = [names[node] if node < len(names) else "*" for node in error.args[1]]
    return " > ".join(cycle if len(cycle) <= 12 else [*cycle[:10], "...", cycle[-1]])


def _merge(
    parts: Parts, count: int, last: bool, repair: bool, times: Sequence[int]
) -> tuple[Shape, list[int]]:
    everything = (1 << count + 1) - 1  # the last node is the rest, which no part names
    statements: list[Statements] = []
    starred = False
    for part in parts:
        masks = [mask_of(slot for slot in level if slot != STAR) for level in part]
        others = everything & ~sum(masks)  # what `*` stands for in this part
        masks = [m | others if STAR in level else m for m, level in zip(masks, part, strict=True)]
        starred = starred or any(STAR in level for level in part)
        statements.append(list(pairwise(masks)))
    parents = [0] * (count + 1)
    if not repair:
        for higher, lower in set(chain(*statements)):
            for node in bits(lower):
                parents[node] |= higher
    else:
        # Dropping some of what `*` says could leave an order that no shape can hold.
        if not starred:
            parents = _majorities(statements, times, count + 1)
        if not any(parents):
            parents = _earliest_parts(statements, count + 1)
    if last:
        parents[count] = everything >> 1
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


def _earliest_parts(statements: list[Statements], nodes: int) -> list[int]:
    """What lies above each node, from every part that does not contradict those kept before it."""
    kept = [0] * nodes
    for part in statements:
        above = kept
        for higher, lower in part:
            for node in bits(higher):
                higher |= above[node]
            if higher & lower:
                break
            above = [
                mask | higher if (mask | 1 << node) & lower else mask
                for node, mask in enumerate(above)
            ]
        else:
            kept = above
    return kept


def _majorities(statements: list[Statements], times: Sequence[int], nodes: int) -> list[int]:
    """What lies above each node once each pair goes to its majority, and cycles are dropped."""
    from scipy.sparse.csgraph import connected_components

    stated: Counter[tuple[int, int]] = Counter()
    for part, count in zip_longest(statements, times):
        stated.update(dict.fromkeys(part, count or 1))
    wins = np.zeros((nodes, nodes), dtype=np.int64)
    for (higher, lower), count in stated.items():
        wins[np.ix_(list(bits(higher)), list(bits(lower)))] += count
    above = wins > wins.T
    component = connected_components(above, connection="strong")[1]
    above &= component[:, None] != component
    return [mask_of(np.flatnonzero(column).tolist()) for column in above.T]
