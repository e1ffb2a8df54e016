"""Given what a person has ranked, predict how they order other items (Kondor & Barbosa, 2010)."""

import functools
import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError, ReachError, SampleWarning
from rankkern.learn.protocol import Protocol, Split, draw_people
from rankkern.learn.solvers.hinge import solve_hinge
from rankkern.learn.solvers.linear import FeatureMatrix, squared_hinge_path
from rankkern.learn.solvers.svm import svm_path, svm_seconds
from rankkern.learn.tasks.base import (
    Batch,
    Cases,
    Dataset,
    Prediction,
    Solution,
    Task,
    group_numbers,
)
from rankkern.learn.tasks.questions import Question
from rankkern.learn.tasks.relations import Relations, rows_of
from rankkern.operators.choice import Requirements
from rankkern.operators.gram import GramOperator
from rankkern.operators.landmarks import LandmarkGram
from rankkern.people.points import Points
from rankkern.rankings.collection import Rankings
from rankkern.rankings.notation import quote
from rankkern.rankings.relations import Parts
from rankkern.rankings.rows import Rows
from rankkern.rankings.unnamed import item_names
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.resources import memory_need
from rankkern.support.units import counted

_PEOPLE_IN_A_REPEAT = 500  # as in Kondor & Barbosa
_USUAL_POINTS = 4000  # multirankings to train on, unless a sample is asked for
_TWIN_BYTES = 400  # of a multiranking while it is built
_ITEM_BYTES = 200


@functools.cache
def alternatives(size: int) -> Ints:
    """Every order of `size` things, as rows."""
    return np.array(list(itertools.permutations(range(size))))


def twins(people: Points, conditions: Sequence[Parts], items: Ints, apart: bool) -> Points:
    """For each person in turn, each order of their `items`: joined with their condition, or not."""
    orders = items[:, alternatives(items.shape[1]), None]
    owners = np.repeat(np.arange(len(people)), orders.shape[1])
    repeated = people.take(owners)

    def as_rankings(rows: Rows) -> Rankings:
        return replace(repeated.ranked, written=rows, must_be_complete=False)

    joined = zip([[]] * len(people) if apart else conditions, orders.tolist(), strict=True)
    rows = rows_of([*parts, order] for parts, own in joined for order in own)
    condition = as_rankings(rows_of(conditions).take(owners)) if apart else None
    return replace(repeated, rankings=as_rankings(rows), condition=condition)


def spell_order(items: Sequence[str], order: Sequence[int]) -> str:
    names = zip(order, item_names(items, order), strict=True)
    return " > ".join(quote(name) if at < len(items) else name for at, name in names)


@dataclass(frozen=True)
class Ordering(Task):
    name = "conditional"
    subject = "an order"
    default_penalties = (0.01, 0.1, 1.0, 10.0)

    question: Question = field()  # no default, although other tasks have None
    apart: bool = False  # how `predict` builds its twins

    def use(self, rows: int) -> Requirements:
        return Requirements(rows, whole=self.question.size > 2, direct=True, instead="--task rank")

    def seconds(self, rows: float, linear: float) -> float:
        return svm_seconds(rows, linear)

    def solve(
        self, space: GramOperator, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        """A pair is an SVM of true rankings against their twins; more need the joint hinge."""
        if self.question.size == 2:
            true = (np.arange(2) == batch.targets[:, None]).ravel()
            for found, intercept in svm_path(space, true, batch.weights.repeat(2), penalties):
                yield found[:, None], np.array([intercept])
            return
        gram = space.whole()
        start = None
        for penalty in penalties:
            start = solve_hinge(gram, batch.targets, penalty * batch.weights, start)
            yield start.reshape(-1, 1), np.zeros(1)

    def solve_linear(
        self, space: LandmarkGram, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        """Each true order must beat each of its twins by a margin."""
        points, truths, weights = batch
        cases, wrong = np.nonzero(np.arange(points.shape[1]) != truths[:, None])
        true = points[cases, truths[cases]]
        false = points[cases, wrong]
        design = FeatureMatrix(
            space.features.shape[1],
            lambda at: space.features_of(true[at]) - space.features_of(false[at]),
            lambda slopes: (scores := space.features_times(slopes))[true] - scores[false],
            intercept=False,
        )
        path = squared_hinge_path(design, np.ones(len(true)), weights[cases], penalties)
        return ((slopes[:, None], np.zeros(1)) for slopes in path)

    def decide(self, scores: Floats) -> Array:
        return np.asarray(scores.argmax(axis=1))

    def spell(self, cases: Cases, chosen: Ints, answers: Array) -> list[Any]:
        assert cases.items is not None
        places = alternatives(self.question.size)[answers]
        orders = np.take_along_axis(cases.items[chosen], places, axis=1)
        return [spell_order(cases.inputs.ranked.items, order) for order in orders.tolist()]

    def predict(self, new: Points, scored: Callable[[Points], Floats]) -> Prediction:
        targets = self.question.targets
        people = range(len(new))
        conditions = [self.question.condition(Relations(new.ranked, at), targets) for at in people]
        orders = np.array(targets)[alternatives(len(targets))].tolist()
        scores = scored(twins(new, conditions, np.tile(targets, (len(new), 1)), self.apart))
        scores = scores.reshape(len(new), len(orders))
        names = [spell_order(new.ranked.items, order) for order in orders]
        return Prediction([names[at] for at in self.decide(scores)], scores, names)


class Conditional(Dataset):
    """People, each with a condition and with every order of the items that they are asked."""

    def __init__(
        self, inputs: Points, weights: Floats, given: Mapping[str, Any], memory: int
    ) -> None:
        question = Question.parse(inputs.ranked, *map(given.get, ("shape", "order", "given")))
        if not isinstance(draws := given.get("draws", 1), int) or draws < 1:
            raise OptionError(f"--draws must be a whole number of at least 1, not {draws!r}")
        self.inputs = inputs
        self.question = question
        self.notes = []
        self.task = Ordering(question)
        self._data = inputs.ranked
        self._weights = weights
        self._draws = draws
        self._memory = memory
        self._groups = group_numbers(given.get("groups"), inputs)
        self._drawn: dict[tuple[Protocol, int], Cases] = {}
        self._check_rest()
        self._people = [Relations(self._data, row) for row in range(len(inputs))]
        rng = np.random.default_rng(0)  # whether a draw succeeds does not depend on it
        able = np.array([question.draw(person, rng) is not None for person in self._people])
        self._rows = np.flatnonzero(able & (self._data.counts * weights > 0))
        if not len(self._rows):
            raise DataError("no ranking orders enough of the items that the prediction needs")
        if not able.all():
            self.notes.append(
                f"Left out for ordering too few of the items needed: "
                f"{counted(int((~able).sum()), 'row')} (first: {inputs.place(int(able.argmin()))})."
            )

    @property
    def people(self) -> int:
        return int(self._data.counts[self._rows].sum())

    def affordable(self, protocol: Protocol, for_model: bool) -> Protocol:
        if for_model and not self.question.targets:
            raise OptionError("a model orders certain items; name them with --order a,b,c")
        each = len(alternatives(self.question.size)) * self._draws
        size = max(2, min(_USUAL_POINTS // each, self.people if for_model else _PEOPLE_IN_A_REPEAT))
        if protocol.sample is not None or self.people <= size:
            return protocol
        countable = for_model and len(self._rows) * each <= 50 * _USUAL_POINTS
        if countable and self._different(*self._asked(protocol, 0)[:2]) <= _USUAL_POINTS:
            return protocol  # most of them repeat
        self._check_room(size * each * _TWIN_BYTES, size)
        self.notes.append(f"Drew {size:,} of the {self.people:,} people.")
        warnings.warn(
            f"only {size:,} of the {self.people:,} people are used, since each makes {each:,} "
            f"multirankings. --task rank learns from all rows; so does --sample {self.people}, "
            "given the memory",
            SampleWarning,
            stacklevel=2,
        )
        return replace(protocol, sample=size)

    def _check_rest(self) -> None:
        """The rest of a top-k list is a tie of all other items, each of which must be named."""
        n = self._data.n_items
        starred = any(x.above or x.below for x in self._data.rows.shapes)
        needed = _ITEM_BYTES * n * min(len(self._data), _PEOPLE_IN_A_REPEAT)
        if starred and self.question.chains is None and needed > self._memory:
            raise ReachError(
                f"the rest of these lists names each of {n:,} items, which needs "
                f"{memory_need(needed, self._memory)}. Use --task rank, or --shape 1+2."
            )

    def _check_room(self, needed: float, rows: int) -> None:
        if needed > self._memory:
            draws = f", with --draws {self._draws}," if self._draws > 1 else ""
            raise ReachError(
                f"every order of {self.question.size} items for {rows:,} rows{draws} needs "
                f"{memory_need(needed, self._memory)}. --task rank lists no orders, and learns "
                "from all rows. Or draw fewer with --sample."
            )

    def _asked(
        self, protocol: Protocol, repeat: int
    ) -> tuple[Ints, list[tuple[Parts, list[int]]], Floats, np.random.Generator]:
        """Each case's row, its condition and true order, and its weight."""
        if protocol.balance:
            raise OptionError("--balance draws equally from each class, so it needs classes")
        rows = self._rows
        rng = protocol.random(repeat)
        counts = self._data.counts[rows]
        if protocol.sample is not None and protocol.sample < self.people:
            rows = rows[draw_people(counts, protocol.sample, rng)]
            counts = np.ones(len(rows), dtype=np.int64)
        each = len(alternatives(self.question.size)) * self._draws
        self._check_room(len(rows) * each * _TWIN_BYTES, len(rows))
        rows, counts = rows.repeat(self._draws), counts.repeat(self._draws)
        drawn = [found for row in rows if (found := self.question.draw(self._people[row], rng))]
        return rows, drawn, counts * self._weights[rows], rng

    def _different(self, rows: Ints, drawn: Sequence[tuple[Parts, list[int]]]) -> int:
        """The multirankings that a solver would be given, without building them."""
        others = replace(self.inputs, rankings=None, stored=np.zeros(len(self.inputs), np.int64))
        kinds = others.distinct()[1][rows].tolist()
        cases = set(zip(kinds, map(repr, drawn), strict=True))
        return len(cases) * len(alternatives(self.question.size))

    def draw(self, protocol: Protocol, repeat: int) -> Cases:
        if (protocol, repeat) not in self._drawn:
            self._drawn[protocol, repeat] = self._cases(protocol, repeat)
        return self._drawn[protocol, repeat]

    def _cases(self, protocol: Protocol, repeat: int) -> Cases:
        rows, drawn, weights, rng = self._asked(protocol, repeat)
        if not protocol.landmarks:  # a fold's part of the matrix, and a copy for the solver
            self._check_room(16.0 * self._different(rows, drawn) ** 2, len(rows) // self._draws)
        people = np.arange(len(rows)) // self._draws
        groups = people if self._groups is None else self._groups[rows]
        truths = np.array([truth for _, truth in drawn])
        # The alternatives start from a random order, so that a tie between scores tells nothing.
        orders = alternatives(self.question.size)
        targets = rng.integers(len(orders), size=len(rows))
        items = np.take_along_axis(truths, orders[targets].argsort(axis=1), axis=1)
        asked = self.inputs.take(rows), [parts for parts, _ in drawn], items

        def cases(apart: bool) -> Cases:
            inputs, points = twins(*asked, apart).distinct()
            points = points.reshape(len(rows), -1)
            return Cases(self.task, inputs, points, targets, weights, rows, groups, items)

        return replace(cases(False), apart=cases(True) if self.question.uses_rankings else None)

    def plain_guess(self, cases: Cases, split: Split) -> Array:
        """The order that agrees with most pairs in the training people's whole rankings."""
        assert cases.items is not None
        totals = np.bincount(cases.rows[split.train], cases.weights[split.train])
        voters = [(self._people[row], totals[row]) for row in np.flatnonzero(totals)]

        @functools.cache
        def votes(better: int, worse: int) -> float:
            return float(sum(weight for person, weight in voters if person.prefers(better, worse)))

        def support(order: list[int]) -> float:
            return sum(votes(*pair) for pair in itertools.combinations(order, 2))

        orders = cases.items[split.test][:, alternatives(self.question.size)].tolist()
        return np.array([np.argmax([support(order) for order in own]) for own in orders])
