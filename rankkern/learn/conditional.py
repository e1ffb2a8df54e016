"""Given what a person has ranked, predict how they order other items (Kondor & Barbosa, 2010)."""

import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.learn.cases import Cases, Task, group_numbers
from rankkern.learn.inputs import Inputs, from_numbered
from rankkern.learn.protocol import Protocol, Split, draw_people
from rankkern.learn.relations import Relations
from rankkern.rankings.collection import Rankings
from rankkern.rankings.from_arrays import name_of
from rankkern.rankings.notation import quote
from rankkern.support.arrays import Array, Ints
from rankkern.support.units import counted

MOST_TARGETS = 5
_USUAL_POINTS = 4000  # multirankings to train on, unless a sample is asked for


@dataclass(frozen=True)
class Question:
    """Which items a person's condition covers, and which they are to order."""

    size: int  # how many to order
    chains: tuple[int, ...] | None  # the lengths of the random chains given; None for all others
    targets: tuple[int, ...] = ()  # empty when they are drawn at random
    given: tuple[int, ...] = ()  # a fixed condition, in place of `chains`

    @classmethod
    def parse(cls, data: Rankings, shape: str | None, order: Any, given: Any) -> "Question":
        targets, known = (
            _item_numbers(data, order, "--order"),
            _item_numbers(data, given, "--given"),
        )
        if shape is None and not targets:
            raise OptionError("conditional prediction needs --shape, such as 3+2, or --order a,b")
        shape = shape or f"{len(known) or 'rest'}+{len(targets)}"
        if not re.fullmatch(r"(rest|\d+(\+\d+)*)\+\d+", shape):
            raise OptionError(
                f"--shape {shape!r} must be the condition and then the number of items to order, "
                "as in 3+2, rest+2 (all the other items) or 0+3 (none)"
            )
        *parts, last = shape.split("+")
        size, lengths = int(last), [int(part) for part in parts if part != "rest"]
        if not 2 <= size <= MOST_TARGETS:
            raise OptionError(f"from 2 to {MOST_TARGETS} items can be ordered, not {size}")
        if sum(lengths) + size > data.n_items:
            raise OptionError(f"--shape {shape} needs more than the {data.n_items} items there are")
        if (targets and len(targets) != size) or (known and lengths != [len(known)]):
            raise OptionError(f"--shape {shape} does not fit the numbers of --given and --order")
        if both := set(targets) & set(known):
            raise OptionError(f"{data.items[min(both)]!r} is in both --given and --order")
        chains = () if known else tuple(length for length in lengths if length)
        return cls(size, chains if lengths else None, targets, known)

    @property
    def uses_rankings(self) -> bool:
        return self.chains != () or bool(self.given)

    def draw(
        self, person: Relations, rng: np.random.Generator
    ) -> tuple[list[str], list[int]] | None:
        """The condition's parts and the true order, unless the ranking cannot supply them."""
        lengths = [*([] if self.targets else [self.size]), *(self.chains or ())]
        chains = person.draw_chains(lengths, self.targets + self.given, rng)
        if chains is None:
            return None
        truth = person.order_of(self.targets) if self.targets else chains.pop(0)
        if truth is None:
            return None
        if self.chains:
            return [" > ".join(map(str, chain)) for chain in chains], truth
        return self.condition(person, truth), truth

    def condition(self, person: Relations, targets: Sequence[int]) -> list[str]:
        """All that may be used of a person's ranking, which is nothing about the targets."""
        return person.restricted(self.given or None, targets) if self.uses_rankings else []


def _item_numbers(data: Rankings, names: Any, option: str) -> tuple[int, ...]:
    if names is None:
        return ()
    if isinstance(names, str):  # a name that holds a comma goes in double quotes
        cells = re.findall(r'\s*(?:"((?:[^"]|"")*)"\s*|([^,]+))(?:,|\Z)', names)
        names = [quoted.replace('""', '"') or bare.strip() for quoted, bare in cells]
    wanted = [name_of(name) for name in names]
    for name in wanted:
        if name not in data.items:
            listed = ", ".join(data.items[:12]) + (", ..." if len(data.items) > 12 else "")
            raise DataError(f"{option}: no item is named {name!r}; the items are {listed}")
        if wanted.count(name) > 1:
            raise OptionError(f"{option} names {name!r} twice")
    return tuple(data.items.index(name) for name in wanted)


@functools.cache
def alternatives(size: int) -> Ints:
    """Every order of `size` things, as rows."""
    return np.array(list(itertools.permutations(range(size))))


def twins(people: Inputs, conditions: Sequence[list[str]], items: Ints, like: Rankings) -> Inputs:
    """For each person in turn, their condition joined with each order of their `items`."""
    orders = items[:, alternatives(items.shape[1])]
    texts = [
        " & ".join([*parts, " > ".join(map(str, order))])
        for parts, own in zip(conditions, orders.tolist(), strict=True)
        for order in own
    ]
    repeated = people.take(np.repeat(np.arange(len(people)), orders.shape[1]))
    rankings = replace(from_numbered(texts, like.items, like.n_items), ids=repeated.ids)
    return replace(repeated, rankings=rankings)


def spell_order(items: Sequence[str], order: Sequence[int]) -> str:
    return " > ".join(quote(items[at]) if at < len(items) else f"#{at + 1}" for at in order)


class Conditional(Task):
    name = "conditional"
    default_penalties = (0.01, 0.1, 1.0, 10.0)

    def __init__(self, inputs: Inputs, question: Question, groups: Any, draws: int = 1) -> None:
        assert inputs.rankings is not None
        if not isinstance(draws, int) or draws < 1:
            raise OptionError(f"--draws must be a whole number of at least 1, not {draws!r}")
        self.inputs, self.question, self.notes = inputs, question, []
        self._data, self._draws = inputs.rankings, draws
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

    def affordable(self, protocol: Protocol, most_people: int | None = None) -> Protocol:
        """With a sample, and a note that says so, if everyone's twins would be too many."""
        each = len(alternatives(self.question.size)) * self._draws
        size = max(2, min(_USUAL_POINTS // each, most_people or self.people))
        if protocol.sample is not None or self.people <= size:
            return protocol
        countable = most_people is None and len(self._rows) * each <= 50 * _USUAL_POINTS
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
        joined = twins(self.inputs.take(rows), [parts for parts, _ in drawn], items, self._data)
        inputs, points = joined.distinct()
        points = points.reshape(len(rows), -1)
        return Cases(self.name, inputs, points, targets, weights, rows, groups, items=items)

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

    def spell(self, cases: Cases, chosen: Ints, answers: Array) -> list[Any]:
        assert cases.items is not None
        places = alternatives(self.question.size)[answers]
        orders = np.take_along_axis(cases.items[chosen], places, axis=1)
        return [spell_order(self._data.items, order) for order in orders.tolist()]
