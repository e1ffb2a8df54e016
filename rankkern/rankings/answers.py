"""The answers of people who gave several: votes, best-worst screens or rankings."""

from dataclasses import dataclass
from graphlib import CycleError
from itertools import pairwise

import numpy as np

from rankkern.errors import DataError, RowError
from rankkern.rankings.notation import quote
from rankkern.rankings.relations import STAR, Parts, shape_of, spell_cycle
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Ints, offsets_of, ranges


@dataclass(frozen=True)
class Answers:
    """Each answer as it was given, listed person by person. Two of them may contradict."""

    rows: Rows
    person: Ints  # the row of the `Rankings` that gave it; ascending
    counts: Ints  # how often that person gave it
    screens: Flags  # a best-worst screen, whose tied items are merely not chosen, and no draw

    @classmethod
    def one_each(cls, rows: Rows) -> "Answers":
        """The answers of people who each gave one ranking."""
        size = len(rows)
        return cls(rows, np.arange(size), np.ones(size, np.int64), np.zeros(size, np.bool_))

    def __len__(self) -> int:
        return len(self.rows)

    def of_people(self, people: Ints) -> "Answers":
        """The answers of these people, who are numbered anew in this order and may repeat."""
        starts = np.searchsorted(self.person, people)
        lengths = np.searchsorted(self.person, people, side="right") - starts
        chosen = ranges(starts, lengths)
        return Answers(
            rows=self.rows.take(chosen),
            person=np.repeat(np.arange(len(people)), lengths),
            counts=self.counts[chosen],
            screens=self.screens[chosen],
        )

    def joined(self, people: int, items: tuple[str, ...]) -> Rows:
        """For each person, the multiranking in which all of their answers hold."""
        if np.array_equal(self.person, np.arange(people)):
            return self.rows
        shapes: dict[Shape, int] = {}
        shape_ids: list[int] = []
        members: list[int] = []
        bounds = offsets_of(np.bincount(self.person, minlength=people)).tolist()
        for person, (start, stop) in enumerate(pairwise(bounds)):
            slots: dict[int, int] = {}
            parts = [part for at in range(start, stop) for part in self._parts(at, slots)]
            named = list(slots)
            try:
                shape, order = shape_of(parts, len(named), last=False) if parts else (Shape(()), [])
            except CycleError as error:
                cycle = spell_cycle(error, [quote(items[item]) for item in named])
                raise RowError(person, f"its answers form a cycle: {cycle}; {_advice()}") from None
            except DataError as error:
                raise RowError(person, f"{error}; {_advice()}") from None
            shape_ids.append(shapes.setdefault(shape, len(shapes)))
            members += [named[slot] for slot in order]
        return Rows.of(list(shapes), shape_ids, np.array(members, dtype=np.int32))

    def _parts(self, answer: int, slots: dict[int, int]) -> Parts:
        """One answer as chains of levels. `slots` numbers the person's items as they appear."""
        shape = self.rows.shapes[self.rows.shape_ids[answer]]
        items = self.rows.members_of(slice(answer, answer + 1)).tolist()
        filled = [slots.setdefault(item, len(slots)) for item in items]
        ends = offsets_of(shape.size_array).tolist()
        groups = [filled[start:stop] for start, stop in pairwise(ends)]
        if shape.complete:
            return [[*groups[: shape.above], [STAR], *groups[shape.above :]]]
        parts = [groups]
        if shape.edges is not None:
            parts = [[groups[higher], groups[lower]] for higher, lower in shape.edges]
            parts += [[group] for group in groups]
        top, free, bottom = shape.zones
        if top or bottom:
            parts.append([level for level in (filled[:top], [STAR], filled[top + free :]) if level])
        return parts


def _advice() -> str:
    return f"{option('combine', 'mean')} takes each answer as it was given"
