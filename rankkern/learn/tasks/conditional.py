"""Given what a person has ranked, predict how they order other items (Kondor & Barbosa, 2010)."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.learn.protocol import Protocol, Split, draw_people
from rankkern.learn.solvers.hinge import solve_hinge
from rankkern.learn.solvers.linear import Design, squared_hinge_path
from rankkern.learn.solvers.svm import svm_path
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
from rankkern.rankings.notation import quote
from rankkern.rankings.relations import Parts
from rankkern.spaces.landmarks import LandmarkSpace
from rankkern.spaces.points import Points
from rankkern.spaces.space import Space
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.units import counted

_PEOPLE_IN_A_REPEAT = 500  # as in Kondor & Barbosa
_USUAL_POINTS = 4000  # multirankings to train on, unless a sample is asked for


@functools.cache
def alternatives(size: int) -> Ints:
    """Every order of `size` things, as rows."""
    return np.array(list(itertools.permutations(range(size))))


def twins(people: Points, conditions: Sequence[Parts], items: Ints) -> Points:
    """For each person in turn, their condition joined with each order of their `items`."""
    orders = items[:, alternatives(items.shape[1]), None]
    joined = zip(conditions, orders.tolist(), strict=True)
    rows = rows_of([*parts, order] for parts, own in joined for order in own)
    repeated = people.take(np.repeat(np.arange(len(people)), orders.shape[1]))
    return replace(repeated, rankings=replace(repeated.ranked, rows=rows, must_be_complete=False))


def spell_order(items: Sequence[str], order: Sequence[int]) -> str:
    return " > ".join(quote(items[at]) if at < len(items) else f"#{at + 1}" for at in order)


@dataclass(frozen=True)
class Ordering(Task):
    name, subject, default_penalties = "conditional", "an order", (0.01, 0.1, 1.0, 10.0)

    question: Question = field()  # no default, although other tasks have None

    @property
    def reads_entries(self) -> bool:
        return self.question.size > 2

    def solve(self, space: Space, batch: Batch, penalties: Sequence[float]) -> Iterator[Solution]:
        """A pair is an SVM of true rankings against their twins; more need the joint hinge."""
        if not self.reads_entries:
            true = (np.arange(2) == batch.targets[:, None]).ravel()
            for found, intercept in svm_path(space, true, batch.weights.repeat(2), penalties):
                yield found[:, None], np.array([intercept])
            return
        gram, start = space.whole(), None
        for penalty in penalties:
            start = solve_hinge(gram, batch.targets, penalty * batch.weights, start)
            yield start.reshape(-1, 1), np.zeros(1)

    def solve_linear(
        self, space: LandmarkSpace, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        """Each true order must beat each of its twins by a margin."""
        points, truths, weights = batch
        cases, wrong = np.nonzero(np.arange(points.shape[1]) != truths[:, None])
        true, false = points[cases, truths[cases]], points[cases, wrong]
        design = Design(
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
        targets, people = self.question.targets, range(len(new))
        conditions = [self.question.condition(Relations(new.ranked, at), targets) for at in people]
        orders = np.array(targets)[alternatives(len(targets))].tolist()
        scores = scored(twins(new, conditions, np.tile(targets, (len(new), 1))))
        scores = scores.reshape(len(new), len(orders))
        names = [spell_order(new.ranked.items, order) for order in orders]
        return Prediction([names[at] for at in self.decide(scores)], scores, names)


class Conditional(Dataset):
    """People, each with a condition and with every order of the items that they are asked."""

    def __init__(self, inputs: Points, question: Question, groups: Any, draws: int = 1) -> None:
        if not isinstance(draws, int) or draws < 1:
            raise OptionError(f"--draws must be a whole number of at least 1, not {draws!r}")
        self.inputs, self.question, self.notes = inputs, question, []
        self.task = Ordering(question)
        self._data, self._draws = inputs.ranked, draws
        self._groups = group_numbers(groups, inputs)
        self._people = [Relations(self._data, row) for row in range(len(inputs))]
        rng = np.random.default_rng(0)  # whether a draw succeeds does not depend on it
        able = np.array([question.draw(person, rng) is not None for person in self._people])
        self._rows = np.flatnonzero(able & (self._data.counts > 0))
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
        """With a sample, and a note that says so, if everyone's twins would be too many."""
        if for_model and not self.question.targets:
            raise OptionError("a model orders certain items; name them with --order a,b,c")
        each = len(alternatives(self.question.size)) * self._draws
        size = max(2, min(_USUAL_POINTS // each, self.people if for_model else _PEOPLE_IN_A_REPEAT))
        if protocol.sample is not None or self.people <= size:
            return protocol
        countable = for_model and len(self._rows) * each <= 50 * _USUAL_POINTS
        if countable and self.draw(protocol, 0).training_points <= _USUAL_POINTS:
            return protocol  # most of them repeat
        self.notes.append(f"Drew {size:,} of the {self.people:,} people; --sample sets the number.")
        return replace(protocol, sample=size)

    def draw(self, protocol: Protocol, repeat: int) -> Cases:
        if protocol.balance:
            raise OptionError("--balance draws equally from each class, so it needs classes")
        rows, rng = self._rows, protocol.random(repeat)
        weights = self._data.counts[rows].astype(np.float64)
        if protocol.sample is not None and protocol.sample < self.people:
            rows = rows[draw_people(self._data.counts[rows], protocol.sample, rng)]
            weights = np.ones(len(rows))
        groups = np.arange(len(rows)) if self._groups is None else self._groups[rows]
        people = np.repeat(np.arange(len(rows)), self._draws)
        rows, weights, groups = rows[people], weights[people], groups[people]

        drawn = [found for row in rows if (found := self.question.draw(self._people[row], rng))]
        truths = np.array([truth for _, truth in drawn])
        # The alternatives start from a random order, so that a tie between scores tells nothing.
        orders = alternatives(self.question.size)
        targets = rng.integers(len(orders), size=len(rows))
        items = np.take_along_axis(truths, orders[targets].argsort(axis=1), axis=1)
        joined = twins(self.inputs.take(rows), [parts for parts, _ in drawn], items)
        inputs, points = joined.distinct()
        points = points.reshape(len(rows), -1)
        return Cases(self.task, inputs, points, targets, weights, rows, groups, items)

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
