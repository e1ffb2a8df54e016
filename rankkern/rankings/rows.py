"""The columnar form of many rankings, before the items have names."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rankkern.rankings.shapes import Shape
from rankkern.rankings.texts import number_runs, runs_of
from rankkern.support.arrays import Flags, Floats, Ints, groups_of, offsets_of, ranges


@dataclass(frozen=True)
class Rows:
    """Row r has `shapes[shape_ids[r]]`, filled with `members[offsets[r]:offsets[r + 1]]`.

    Members are item numbers. Every listed shape occurs.
    """

    shapes: tuple[Shape, ...]
    shape_ids: Ints
    offsets: Ints
    members: Ints

    @classmethod
    def of(cls, shapes: Sequence[Shape], shape_ids: Sequence[int] | Ints, members: Ints) -> "Rows":
        ids = np.asarray(shape_ids, dtype=np.int32)
        lengths = np.array([shape.k for shape in shapes], dtype=np.int64)[ids]
        return cls(tuple(shapes), ids, offsets_of(lengths), members.astype(np.int32, copy=False))

    @classmethod
    def blank(cls, count: int) -> "Rows":
        """So many rows that say nothing."""
        return cls.of([Shape(())][:count], np.zeros(count, np.int32), np.zeros(0, np.int32))

    @classmethod
    def layered(cls, members: Ints, tied: Flags, lengths: Ints, last: bool) -> "Rows":
        """Rows of items, best first. `tied` marks an item that ties with the one before it."""
        if len(lengths) and not tied.any() and lengths.min() == lengths.max():
            shape_ids: Ints = np.zeros(len(lengths), np.int32)
            patterns = [bytes(int(lengths[0]))]
        else:
            shape_ids, patterns = number_runs([runs_of(tied, lengths)])
        shapes = []
        for pattern in patterns:
            starts = np.flatnonzero(~np.frombuffer(pattern, dtype=np.bool_))
            sizes = tuple(np.diff(starts, append=len(pattern)).tolist())
            shapes.append(Shape(sizes, above=len(sizes) if last else 0))
        return cls.of(shapes, shape_ids, members)

    def __len__(self) -> int:
        return len(self.shape_ids)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def item_bound(self) -> int:
        """One more than the largest item that any row names."""
        return int(self.members.max(initial=0)) + 1

    def are_complete(self) -> Flags:
        """For each row, whether its shape is complete."""
        return np.array([shape.complete for shape in self.shapes], np.bool_)[self.shape_ids]

    def members_of(self, span: slice) -> Ints:
        start, stop, _ = span.indices(len(self))
        return self.members[self.offsets[start] : self.offsets[stop]]

    def per_shape(self, value_of_row: Callable[[int], float]) -> Floats:
        """For each row, a value that depends only on its shape, found once for each shape."""
        firsts = np.unique(self.shape_ids, return_index=True)[1]
        return np.array([value_of_row(row) for row in firsts.tolist()])[self.shape_ids]

    def take(self, rows: Ints) -> "Rows":
        chosen = self.shape_ids[rows]
        used = np.flatnonzero(np.bincount(chosen))
        shape_ids = np.searchsorted(used, chosen)
        lengths = self.offsets[1:][rows] - self.offsets[:-1][rows]
        members = self.members[ranges(self.offsets[rows], lengths)]
        return Rows.of([self.shapes[shape] for shape in used], shape_ids, members)

    def followed_by(self, other: "Rows") -> "Rows":
        number = {shape: index for index, shape in enumerate(self.shapes)}
        renumbered = np.array([number.setdefault(s, len(number)) for s in other.shapes], np.int32)
        shape_ids = np.concatenate([self.shape_ids, renumbered[other.shape_ids]])
        return Rows.of(list(number), shape_ids, np.concatenate([self.members, other.members]))

    @property
    def row_of_member(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.lengths)

    def restricted(self, kept: Flags, stars: bool = False) -> "Rows":
        """What the rows say among the members that are `kept`.

        With `stars`, a member that lay above or below all unnamed items still does.
        """
        shapes: dict[Shape, int] = {}
        shape_ids = np.zeros(len(self), dtype=np.int32)
        for shape, numbers, _ in self.by_shape():
            flags = kept[self.offsets[numbers, None] + np.arange(shape.k)]
            before = np.pad(flags.cumsum(axis=1), ((0, 0), (1, 0)))
            sizes = np.diff(before[:, offsets_of(shape.sizes)], axis=1)
            if shape.layered and not shape.tied:  # only the number kept in each zone matters
                for zone in np.split(sizes, [shape.above, shape.k - shape.below], axis=1):
                    zone.sort(axis=1)
            patterns, pattern_ids = np.unique(sizes, axis=0, return_inverse=True)
            smaller = [shape.resized(pattern, stars) for pattern in patterns]
            ids = np.array([shapes.setdefault(each, len(shapes)) for each in smaller])
            shape_ids[numbers] = ids[pattern_ids.ravel()]
        return Rows.of(list(shapes), shape_ids, self.members[kept])

    def by_shape(self) -> Iterator[tuple[Shape, Ints, Ints]]:
        """Each shape with its row numbers and their members, one row of the array per ranking."""
        if len(self.shapes) == 1:
            shape = self.shapes[0]
            yield shape, np.arange(len(self)), self.members.reshape(len(self), shape.k)
            return
        for number, rows in groups_of(self.shape_ids):
            shape = self.shapes[number]
            yield shape, rows, self.members[self.offsets[rows, None] + np.arange(shape.k)]

    def slots(self, n: int) -> Ints:
        """For each row and item, the slot that the item fills, or k if it is unnamed."""
        slots = np.empty((len(self), n), dtype=np.int32)
        for shape, rows, members in self.by_shape():
            slots[rows] = shape.k
            slots[rows[:, None], members] = np.arange(shape.k, dtype=np.int32)
        return slots


def with_unnamed(members: Ints, n: int, at: int | None = None) -> Ints:
    """Add to each row the items that it does not name, ascending, before slot `at` or last."""
    unnamed = np.ones((len(members), n), dtype=np.bool_)
    np.put_along_axis(unnamed, members, False, axis=1)
    others = np.nonzero(unnamed)[1].reshape(len(members), -1)
    return np.hstack(
        [members[:, :at], others.astype(members.dtype), members[:, n if at is None else at :]]
    )
