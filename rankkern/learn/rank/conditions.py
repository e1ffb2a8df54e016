"""A condition is the part of a person's ranking that a prediction may use."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rankkern.rankings.canonical import name_everyone
from rankkern.rankings.collection import Rankings, row_numbers
from rankkern.rankings.notation import quote
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Array, Flags, Ints, offsets_of
from rankkern.support.cells import guard

# Up to so many items, each pair is predicted by itself and every `*` is written out. With more,
# a pair's log-odds is the difference of two items' scores, and unnamed items cost nothing.
FEW_ITEMS = 20


def blanks(count: int) -> Rows:
    return Rows.of([Shape(())][:count], np.zeros(count, np.int32), np.empty(0, np.int32))


def as_rankings(rows: Rows, n: int) -> Rankings:
    """Of items that have no names."""
    return Rankings(rows, (), n, row_numbers(len(rows)), np.ones(len(rows), np.int64))


def quoted_names(names: Iterable[str]) -> Array:
    """For the notation. Quotes also keep a spreadsheet from taking an order for a formula."""
    return np.array([quote(name, always=guard(name) != name) for name in names], dtype=object)


def written_out(rows: Rows, n: int) -> Rows:
    """With no `*` that stands for nothing, and among few items with none at all."""
    shapes = [replace(s, above=0, below=0) if s.k == n else s for s in rows.shapes]
    rows = replace(rows, shapes=tuple(shapes))
    return name_everyone(rows, n) if n <= FEW_ITEMS and len(rows) else rows


def shuffled_members(rows: Rows, rng: np.random.Generator) -> Ints:
    """Indices into the members, which put those of each row in a random order."""
    return np.argsort(row_of_member(rows) + rng.random(len(rows.members)), kind="stable")


def row_of_member(rows: Rows) -> Ints:
    return np.repeat(np.arange(len(rows)), rows.lengths)


def has_star(rows: Rows, n: int) -> Flags:
    """Whether each row says where some unnamed items lie."""
    starred = [shape.zones.free < shape.k < n for shape in rows.shapes]
    return np.array(starred, dtype=np.bool_)[rows.shape_ids]


def restricted(rows: Rows, kept: Flags, stars: bool = False) -> Rows:
    """What the rows say among the members that are `kept`.

    With `stars`, a member that lay above or below all unnamed items still does.
    """
    shapes: dict[Shape, int] = {}
    shape_ids = np.zeros(len(rows), dtype=np.int32)
    for shape, numbers, _ in rows.by_shape():
        flags = kept[rows.offsets[numbers, None] + np.arange(shape.k)]
        before = np.pad(flags.cumsum(axis=1), ((0, 0), (1, 0)))
        sizes = np.diff(before[:, offsets_of(shape.sizes)], axis=1)
        if shape.layered and not shape.tied:  # only the number kept in each zone matters
            for zone in np.split(sizes, [shape.above, shape.k - shape.below], axis=1):
                zone.sort(axis=1)
        patterns, pattern_ids = np.unique(sizes, axis=0, return_inverse=True)
        found = [shapes.setdefault(_part(shape, each, stars), len(shapes)) for each in patterns]
        shape_ids[numbers] = np.array(found)[pattern_ids.ravel()]
    return Rows.of(list(shapes), shape_ids, rows.members[kept])


def _part(shape: Shape, sizes: Ints, stars: bool) -> Shape:
    groups = np.flatnonzero(sizes)
    part = Shape(tuple(sizes[groups].tolist()))
    if not shape.layered and len(groups) > 1:
        part = replace(part, edges=tuple(shape.poset(0).select(groups.tolist()).covers()))
    if stars:
        above = groups < shape.above
        below = groups >= len(shape.sizes) - shape.below
        part = replace(part, above=int(above.sum()), below=int(below.sum()))
    return part


def without(rows: Rows, items: Ints, n: int) -> Rows:
    """The rows less some items: the same for all, or a line of them for each row.

    Among many items these join the `*`, named or not, so the result tells nothing of their order.
    """
    rows = written_out(rows, n)
    return restricted(rows, ~among(rows, items, n), stars=True)


def among(rows: Rows, items: Ints, n: int) -> Flags:
    """Whether each member is one of `items`: the same for all rows, or a line for each."""
    cells = np.arange(len(rows))[:, None] * n + items
    return np.isin(row_of_member(rows) * n + rows.members, cells)
