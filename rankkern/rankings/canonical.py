"""One spelling for each set of total orders, with as few named items as its structure allows."""

from collections.abc import Iterator

import numpy as np

from rankkern.rankings.arrange import arrange
from rankkern.rankings.rows import Rows, with_unnamed
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Ints, groups_of, offsets_of, ranges


def canonical(rows: Rows, n: int) -> Rows:
    """The same rankings of n items. Two rows are equal now if they admit the same total orders."""
    shapes: dict[Shape, int] = {}
    shape_ids = np.zeros(len(rows), dtype=np.int32)
    pieces = []
    for written, numbers, members in rows.by_shape():
        for shape, chosen, filled in _respell(written, members, n):
            shape_ids[numbers[chosen]] = shapes.setdefault(shape, len(shapes))
            pieces.append((numbers[chosen], _sort_ties(shape, filled, n)))
    return _gathered(list(shapes), shape_ids, pieces)


def identities(rows: Rows) -> Ints:
    """Number canonical rows so that equal rows, and no others, share a number."""
    numbers = np.empty(len(rows), dtype=np.int64)
    taken = 0
    for shape, chosen, members in rows.by_shape():
        within = np.zeros(len(chosen), dtype=np.int64)
        if shape.k and len(chosen) > 1:
            packed = np.ascontiguousarray(members).view(f"V{members.itemsize * shape.k}")
            if shape.k == 2:  # whole numbers sort several times as quickly, and in the same order
                packed = packed.view(">u8").astype(np.uint64)
            within = np.unique(packed.ravel(), return_inverse=True)[1]
        numbers[chosen] = taken + within
        taken += int(within.max()) + 1
    return numbers


def distinct(rows: Rows, n: int) -> tuple[Ints, Ints]:
    """The first row of each distinct ranking of n items, and which of those each row is."""
    _, firsts, kinds = np.unique(identities(canonical(rows, n)), True, True)
    return firsts, kinds


def name_everyone(rows: Rows, n: int) -> Rows:
    """The same rankings with no `*`: those that have one get a slot for each of the n items."""
    if all(shape.zones.free == shape.k for shape in rows.shapes):
        return rows
    shapes, pieces = [], []
    for shape, numbers, members in rows.by_shape():
        if shape.zones.free < shape.k:
            count = len(shape.sizes)
            cut = shape.k - shape.zones.bottom
            middle = count - shape.below
            poset = shape.poset(n - shape.k).select([*range(middle), count, *range(middle, count)])
            members = with_unnamed(members, n, cut)
            shape = Shape(poset.sizes, edges=None if shape.complete else tuple(poset.covers()))
        shapes.append(shape)
        pieces.append((numbers, members))
    return _gathered(shapes, rows.shape_ids, pieces)


def _gathered(shapes: list[Shape], shape_ids: Ints, pieces: list[tuple[Ints, Ints]]) -> Rows:
    """Each piece is some rows' numbers and their members."""
    if len(pieces) == 1:
        return Rows.of(shapes, shape_ids, pieces[0][1].ravel())
    result = Rows.of(shapes, shape_ids, np.empty(sum(p.size for _, p in pieces), dtype=np.int32))
    for numbers, filled in pieces:
        result.members[result.offsets[numbers, None] + np.arange(filled.shape[1])] = filled
    return result


def _respell(shape: Shape, members: Ints, n: int) -> Iterator[tuple[Shape, Ints | slice, Ints]]:
    """Canonical shapes, each with the rows that take it and their new members."""
    rest = n - shape.k
    if shape.complete or (shape.layered and rest == 0):
        yield _leave_out_largest_tie(shape, members, n)
    elif len(shape.sizes) == 1:  # `a = b` says nothing
        yield Shape(()), slice(None), members[:, :0]
    elif shape.layered and shape.zones.free == shape.k:
        yield shape, slice(None), members
    else:
        yield from _rearrange(shape, members, n)


def _leave_out_largest_tie(shape: Shape, members: Ints, n: int) -> tuple[Shape, slice, Ints]:
    rest = n - shape.k
    at = shape.above
    sizes = (*shape.sizes[:at], rest, *shape.sizes[at:]) if rest else shape.sizes
    chosen = len(sizes) - 1 - sizes[::-1].index(max(sizes))
    if rest and chosen == at:
        return shape, slice(None), members
    if rest:
        members = with_unnamed(members, n, shape.zones.top)
    start = n - sum(sizes[chosen:])
    kept = np.hstack([members[:, :start], members[:, start + sizes[chosen] :]])
    reduced = Shape(sizes[:chosen] + sizes[chosen + 1 :], chosen, len(sizes) - 1 - chosen)
    return reduced, slice(None), kept


def _rearrange(shape: Shape, members: Ints, n: int) -> Iterator[tuple[Shape, Ints | slice, Ints]]:
    poset = shape.poset(n - shape.k)
    sizes = np.array(poset.sizes)
    starts = offsets_of(sizes)[:-1]
    result, groups, symmetric = arrange(poset)
    if len(shape.sizes) in groups:  # the unnamed items get slots, and others go unnamed
        members = with_unnamed(members, n)
    if not symmetric:
        yield result, slice(None), members[:, ranges(starts[groups], sizes[groups])]
        return
    # In `a > b & c > d` either part could come first, so the items decide.
    lowest = np.minimum.reduceat(members, starts[starts < members.shape[1]], axis=1)
    priorities = lowest.argsort(axis=1).argsort(axis=1)
    patterns, pattern_ids = np.unique(priorities, axis=0, return_inverse=True)
    for pattern, chosen in groups_of(pattern_ids.ravel()):
        result, groups, _ = arrange(poset, [*patterns[pattern].tolist(), n])
        yield result, chosen, members[chosen][:, ranges(starts[groups], sizes[groups])]


def _sort_ties(shape: Shape, members: Ints, n: int) -> Ints:
    if not shape.tied:
        return members
    floor = np.repeat(np.arange(len(shape.sizes)) * n, shape.size_array)
    return np.sort(members + floor, axis=1) - floor
