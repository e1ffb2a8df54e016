"""Give a partial order one shape, however it was written."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rankkern.rankings.posets import Poset, bits
from rankkern.rankings.shapes import Shape


class Arrangement(NamedTuple):
    shape: Shape
    groups: list[int]  # the input's groups in the order of the shape's slots, less the rest
    symmetric: bool  # whether `priority` had to choose between groups that look alike


def arrange(poset: Poset, priority: Sequence[int] | None = None) -> Arrangement:
    """Merge interchangeable groups, leave the largest free one unnamed, and order the others.

    Orders that differ only in their numbering get the same shape, except for rare regular ones
    that colour refinement cannot tell apart. Those cost a table more, never a wrong value.
    """
    twins: dict[tuple[int, int], list[int]] = {}
    for group, relations in enumerate(zip(poset.above, poset.below, strict=True)):
        twins.setdefault(relations, []).append(group)
    sources = list(twins.values())
    sizes = tuple(sum(poset.sizes[group] for group in groups) for groups in sources)
    merged = Poset(sizes, poset.select([groups[0] for groups in sources]).above)

    rest = _choose_rest(merged)
    top, bottom = (0, 0) if rest is None else (merged.above[rest], merged.below[rest])
    named = merged.everything & ~(0 if rest is None else 1 << rest)
    first = [min(priority[g] if priority else g for g in groups) for groups in sources]
    colours, symmetric = _distinguish(merged, first)

    order: list[int] = []
    for zone in (top, named & ~top & ~bottom, bottom):
        parts = merged.side_by_side(zone)
        parts.sort(key=lambda part: (-merged.count(part), min(colours[g] for g in bits(part))))
        for part in parts:
            order += sorted(bits(part), key=lambda g: (merged.above[g].bit_count(), colours[g]))

    result = merged.select(order)
    layered = all(mask == (1 << group) - 1 for group, mask in enumerate(result.above))
    edges = None if layered else tuple(result.covers())
    shape = Shape(result.sizes, top.bit_count(), bottom.bit_count(), edges)
    return Arrangement(shape, [g for group in order for g in sources[group]], symmetric)


def _choose_rest(poset: Poset) -> int | None:
    """The largest, then lowest, group that is unrelated to all others in its stretch of places."""
    free = [
        next(bits(part))
        for stretch in poset.stacked(poset.everything)
        for part in poset.side_by_side(stretch)
        if part.bit_count() == 1
    ]
    return max(reversed(free), key=lambda group: poset.sizes[group], default=None)


def _distinguish(poset: Poset, priority: list[int]) -> tuple[list[int], bool]:
    """Number the groups by their place in the order, and by priority where that is not enough."""
    count = len(poset.sizes)
    colours = _numbered(poset.sizes)
    symmetric = False
    while len(set(colours)) < count:
        refined = _numbered(
            [
                (
                    colours[group],
                    tuple(sorted(colours[g] for g in bits(poset.above[group]))),
                    tuple(sorted(colours[g] for g in bits(poset.below[group]))),
                )
                for group in range(count)
            ]
        )
        if refined == colours:
            symmetric = True
            alike = [group for group in range(count) if colours.count(colours[group]) > 1]
            chosen = min(alike, key=lambda group: (colours[group], priority[group]))
            refined = _numbered([(colours[group], group != chosen) for group in range(count)])
        colours = refined
    return colours, symmetric


def _numbered(signatures: Sequence[Any]) -> list[int]:
    number = {signature: index for index, signature in enumerate(sorted(set(signatures)))}
    return [number[signature] for signature in signatures]
