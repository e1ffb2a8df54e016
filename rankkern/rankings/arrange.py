"""Give a partial order one shape, however it was written."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from rankkern.rankings.posets import Poset, bits
from rankkern.rankings.shapes import Shape

Colours = tuple[int, ...]

_MOST_REFINED = 64  # groups; refining takes time in their cube, and tables stop long before

# The rows of a symmetric shape differ in priority, but lead to the same few choices.
_remembered = functools.lru_cache(maxsize=1 << 11)


class Arrangement(NamedTuple):
    shape: Shape
    groups: list[int]  # the input's groups in the order of the shape's slots, less the rest
    symmetric: bool  # whether `priority` had to choose between groups that look alike


def arrange(poset: Poset, priority: Sequence[int] | None = None) -> Arrangement:
    """Merge interchangeable groups, leave the largest free one unnamed, and order the others.

    Orders that differ only in their numbering get the same shape, except for very large ones and
    rare regular ones. Those cost a shape more, never a wrong value.
    """
    merged, sources = _merge_twins(poset)
    first = [min(priority[g] if priority else g for g in groups) for groups in sources]
    colouring = _by_refinement if len(first) <= _MOST_REFINED else _by_counts
    colours, symmetric = colouring(merged, first)
    shape, order = _lay_out(merged, colours)
    return Arrangement(shape, [g for group in order for g in sources[group]], symmetric)


def _by_refinement(poset: Poset, priority: Sequence[int]) -> tuple[Colours, bool]:
    """A different colour for each group, and whether `priority` had a say."""
    colours, alike = _refine(poset, _numbered(poset.sizes))
    symmetric = bool(alike)
    while alike:
        chosen = min(alike, key=priority.__getitem__)
        marked = _numbered([(colour, group != chosen) for group, colour in enumerate(colours)])
        colours, alike = _refine(poset, marked)
    return colours, symmetric


def _by_counts(poset: Poset, priority: Sequence[int]) -> tuple[Colours, bool]:
    """The same, judging a group only by its size and how many others lie above and below it."""
    counts = [
        (size, above.bit_count(), below.bit_count())
        for size, above, below in zip(poset.sizes, poset.above, poset.below, strict=True)
    ]
    return _numbered(list(zip(counts, priority, strict=True))), len(set(counts)) < len(counts)


@_remembered
def _merge_twins(poset: Poset) -> tuple[Poset, list[list[int]]]:
    """The order once groups with the same relations are one, and what each was made from."""
    twins: dict[tuple[int, int], list[int]] = {}
    for group, relations in enumerate(zip(poset.above, poset.below, strict=True)):
        twins.setdefault(relations, []).append(group)
    sources = list(twins.values())
    sizes = tuple(sum(poset.sizes[group] for group in groups) for groups in sources)
    return Poset(sizes, poset.select([groups[0] for groups in sources]).above), sources


@_remembered
def _lay_out(poset: Poset, colours: Colours) -> tuple[Shape, list[int]]:
    """The shape, and the groups in the order of its slots."""
    rest = _choose_rest(poset)
    top, bottom = (0, 0) if rest is None else (poset.above[rest], poset.below[rest])
    named = poset.everything & ~(0 if rest is None else 1 << rest)
    order: list[int] = []
    for zone in (top, named & ~top & ~bottom, bottom):
        parts = poset.side_by_side(zone)
        parts.sort(key=lambda part: (-poset.count(part), min(colours[g] for g in bits(part))))
        for part in parts:
            order += sorted(bits(part), key=lambda g: (poset.above[g].bit_count(), colours[g]))

    result = poset.select(order)
    layered = all(mask == (1 << group) - 1 for group, mask in enumerate(result.above))
    edges = None if layered else tuple(result.covers())
    return Shape(result.sizes, top.bit_count(), bottom.bit_count(), edges), order


def _choose_rest(poset: Poset) -> int | None:
    """The largest, then lowest, group that is unrelated to all others in its stretch of places."""
    free = [
        next(bits(part))
        for stretch in poset.stacked(poset.everything)
        for part in poset.side_by_side(stretch)
        if part.bit_count() == 1
    ]
    return max(reversed(free), key=lambda group: poset.sizes[group], default=None)


@_remembered
def _refine(poset: Poset, colours: Colours) -> tuple[Colours, list[int]]:
    """Tell groups apart by their place in the order. Also gives the first groups left alike."""
    while len(set(colours)) < len(colours):
        refined = _numbered(
            [
                (
                    colour,
                    tuple(sorted(colours[g] for g in bits(above))),
                    tuple(sorted(colours[g] for g in bits(below))),
                )
                for colour, above, below in zip(colours, poset.above, poset.below, strict=True)
            ]
        )
        if refined == colours:
            shared = min(colour for colour, count in Counter(colours).items() if count > 1)
            return colours, [group for group, colour in enumerate(colours) if colour == shared]
        colours = refined
    return colours, []


def _numbered(signatures: Sequence[Any]) -> Colours:
    number = {signature: index for index, signature in enumerate(sorted(set(signatures)))}
    return tuple(number[signature] for signature in signatures)
