"""Cut long rankings short, so that they come within a kernel's reach."""

import numpy as np

from rankkern.rankings.posets import Poset, bits, mask_of
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Ints, offsets_of, ranges
from rankkern.support.checks import positive_whole


def truncate(rows: Rows, n: int, length: int) -> tuple[Rows, Flags]:
    """The rankings of n items cut to `length`, and which of them lost something.

    A cut ranking never claims more than the whole one did.
    """
    length = positive_whole(length, option("truncate"))
    shapes: dict[Shape, int] = {}
    numbers, changed = [], []
    kept = np.ones(len(rows.members), dtype=np.bool_)
    for shape, chosen, _ in rows.by_shape():
        shorter, groups = _cut(shape, n, length)
        numbers.append(shapes.setdefault(shorter, len(shapes)))
        changed.append(shorter != shape)
        dropped = np.setdiff1d(np.arange(len(shape.sizes)), groups)
        slots = ranges(offsets_of(shape.sizes)[dropped], shape.size_array[dropped])
        kept[rows.offsets[chosen, None] + slots] = False
    ids = rows.shape_ids
    cut = Rows.of(list(shapes), np.array(numbers, dtype=np.int32)[ids], rows.members[kept])
    return cut, np.array(changed, dtype=np.bool_)[ids]


def _cut(shape: Shape, n: int, length: int) -> tuple[Shape, list[int]]:
    """The shorter shape, and the groups that it keeps."""
    count = len(shape.sizes)
    if not shape.layered:
        return _cut_parts(shape, length)
    sizes = shape.size_array
    if shape.k == n:  # no item is left for `*`, so the order is complete
        first = _fitting(sizes, length)
        if first >= count - 1:  # the last group is whatever remains
            return shape, list(range(count))
        return Shape(shape.sizes[:first], first), list(range(first))
    ranked = count - shape.below
    first = _fitting(sizes[:ranked], length)
    last = _fitting(sizes[ranked:][::-1], length - int(sizes[:first].sum()))
    groups = [*range(first), *range(count - last, count)]
    return Shape(tuple(shape.sizes[g] for g in groups), min(first, shape.above), last), groups


def _fitting(sizes: Ints, length: int) -> int:
    """How many leading groups fit whole."""
    return int(np.searchsorted(np.cumsum(sizes), length, side="right"))


def _cut_parts(shape: Shape, length: int) -> tuple[Shape, list[int]]:
    """Keep what lies within `length` of the start of every chain that it is in."""
    poset = shape.poset(0)
    count = len(shape.sizes)
    top = range(shape.above)
    middle = range(shape.above, count - shape.below)
    bottom = range(count - 1, middle.stop - 1, -1)
    upside_down = Poset(poset.sizes, poset.below)
    zones = (
        _near(poset, top, length),
        _near(poset, middle, length),
        _near(upside_down, bottom, length),
    )
    groups = sorted(group for zone in zones for group in zone)
    if len(groups) == count:
        return shape, groups
    # What is dropped joins the unnamed items, so an end stays one only if it was beyond all that.
    above = _leading(poset, zones[0])
    below = _leading(upside_down, zones[2])
    result = poset.select(groups)
    layered = all(mask == (1 << group) - 1 for group, mask in enumerate(result.above))
    return Shape(result.sizes, above, below, None if layered else tuple(result.covers())), groups


def _near(poset: Poset, zone: range, length: int) -> list[int]:
    depths: dict[int, int] = {}
    dropped = 0
    for group in zone:
        if not poset.above[group] & dropped:
            higher = (depths[g] for g in bits(poset.above[group]) if g in depths)
            depths[group] = max(higher, default=0) + poset.sizes[group]
        if depths.get(group, length + 1) > length:
            dropped |= 1 << group
    return [group for group in zone if not dropped >> group & 1]


def _leading(poset: Poset, zone: list[int]) -> int:
    """The most leading groups of a zone that lie above every other group, kept or not."""
    for size in range(len(zone), 0, -1):
        others = poset.everything & ~mask_of(zone[:size])
        if all(poset.below[group] & others == others for group in zone[:size]):
            return size
    return 0
