"""The answers of people who gave several: votes, best-worst screens or rankings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from graphlib import CycleError
from itertools import pairwise

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import Faults
from rankkern.rankings.notation import quote
from rankkern.rankings.relations import STAR, Parts, shape_of, spell_cycle
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Exhaustive, Shape
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Ints, offsets_of, ranges


@dataclass(frozen=True)
class JoinRule:
    """What the options of reading ask of a join that is put off until it is needed."""

    repair: bool = False
    unnamed_last: bool = False  # the items that none of a person's answers names
    truncate: int | None = None


@dataclass(frozen=True)
class Answers:
    """Each answer as it was given, listed person by person. Two of them may contradict."""

    rows: Rows
    person: Ints  # the row of the `Rankings` that gave it; ascending
    counts: Ints  # how often that person gave it
    screens: Flags  # a best-worst screen, whose tied items are merely not chosen, and no draw
    rule: JoinRule = field(default_factory=JoinRule)

    @classmethod
    def one_each(cls, rows: Rows) -> "Answers":
        """The answers of people who each gave one ranking."""
        size = len(rows)
        return cls(rows, np.arange(size), np.ones(size, np.int64), np.zeros(size, np.bool_))

    @classmethod
    def concatenate(cls, parts: Sequence["Answers"], people: Sequence[int]) -> "Answers":
        """The answers of several groups of so many people, who are numbered on."""
        starts = offsets_of(people)
        return cls(
            rows=reduce(Rows.followed_by, (part.rows for part in parts)),
            person=np.concatenate([part.person + starts[at] for at, part in enumerate(parts)]),
            counts=np.concatenate([part.counts for part in parts]),
            screens=np.concatenate([part.screens for part in parts]),
            rule=parts[0].rule,
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def draws(self) -> Flags:
        """Whether each answer is a comparison of two items that neither won."""
        drawn = np.array([shape == Shape((2,)) for shape in self.rows.shapes], np.bool_)
        return np.asarray(drawn[self.rows.shape_ids] & ~self.screens)

    def positions_of(self, people: Ints) -> tuple[Ints, Ints]:
        """Where these people's answers are, person after person, and how many each gave."""
        starts = np.searchsorted(self.person, people)
        lengths = np.searchsorted(self.person, people, side="right") - starts
        return ranges(starts, lengths), lengths

    def of_people(self, people: Ints) -> "Answers":
        """The answers of these people, who are numbered anew in this order and may repeat."""
        chosen, lengths = self.positions_of(people)
        return replace(
            self,
            rows=self.rows.take(chosen),
            person=np.repeat(np.arange(len(people)), lengths),
            counts=self.counts[chosen],
            screens=self.screens[chosen],
        )

    def joined(self, people: int, items: tuple[str, ...], n: int, faults: Faults) -> Rows:
        """For each person whom `faults` does not skip, the ranking in which all answers hold."""
        if not self.rule.unnamed_last and np.array_equal(self.person, np.arange(people)):
            return self.rows
        rows = self.rows
        shapes: dict[Shape, int] = {}
        known: dict[tuple[tuple[int, ...], bytes], tuple[Shape, list[int]]] = {}
        shape_ids: list[int] = []
        members: list[int] = []
        bounds = offsets_of(np.bincount(self.person, minlength=people)).tolist()
        for person, (start, stop) in enumerate(pairwise(bounds)):
            numbers: dict[int, int] = {}
            listed = rows.members[rows.offsets[start] : rows.offsets[stop]].tolist()
            slots = tuple(numbers.setdefault(item, len(numbers)) for item in listed)
            named = list(numbers)
            pattern = slots, rows.shape_ids[start:stop].tobytes()
            join = known.get(pattern)
            if join is None:
                names = [items[item] if item < len(items) else f"#{item + 1}" for item in named]
                join = self._join(person, range(start, stop), slots, names, n, faults)
            if join is None:
                continue
            if person not in faults.repaired:
                known[pattern] = join
            shape, order = join
            shape_ids.append(shapes.setdefault(shape, len(shapes)))
            members += [named[slot] for slot in order]
        return Rows.of(list(shapes), shape_ids, np.array(members, dtype=np.int32))

    def _join(
        self,
        person: int,
        answers: range,
        slots: tuple[int, ...],
        names: list[str],
        n: int,
        faults: Faults,
    ) -> tuple[Shape, list[int]] | None:
        """One person's shape and which of the `names` fills each slot, or None if skipped."""
        parts: Parts = []
        times: list[int] = []
        start = 0
        for answer in answers:
            shape = self.rows.shapes[self.rows.shape_ids[answer]]
            filling = [*slots[start : start + shape.k], STAR]
            start += shape.k
            for part in _parts_of(shape):
                parts.append([[filling[slot] for slot in level] for level in part])
                times.append(int(self.counts[answer]))
        if not parts:
            return Shape(()), []
        last = self.rule.unnamed_last
        try:
            shape, order = shape_of(parts, len(names), last)
            if not isinstance(shape, Exhaustive) or shape.k == n:
                return shape, order
            cause = "its answers put other items both above and below the unnamed ones"
        except CycleError as error:
            cause = f"its answers form a cycle: {spell_cycle(error, list(map(quote, names)))}"
        except DataError as error:
            faults.reject(person, f"{error}; {_advice()}")
            return None
        faults.repair(person, f"{cause}; {_advice()}", "drops what contradicts")
        if person in faults.skipped:
            return None
        return shape_of(parts, len(names), last, repair=True, times=times)


@lru_cache(maxsize=256)
def _parts_of(shape: Shape) -> Parts:
    """A shape as chains of levels of its slots."""
    slots = list(range(shape.k))
    groups = [slots[start:stop] for start, stop in pairwise(offsets_of(shape.size_array))]
    if not groups:
        return []
    if shape.complete:
        return [[*groups[: shape.above], [STAR], *groups[shape.above :]]]
    parts = [groups]
    if shape.edges is not None:
        parts = [[groups[higher], groups[lower]] for higher, lower in shape.edges]
        parts += [[group] for group in groups]
    top, free, bottom = shape.zones
    if top or bottom:
        parts.append([level for level in (slots[:top], [STAR], slots[top + free :]) if level])
    return parts


def _advice() -> str:
    return f"{option('combine', 'mean')} takes each answer as it was given"
