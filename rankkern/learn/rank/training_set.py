"""The answers that a model of rankings learns from, as a view of the `Population`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankkern.learn.folds import Draw
from rankkern.learn.queries import FEW_ITEMS
from rankkern.people.column_kernel import ScaledColumn
from rankkern.people.population import MOST_UNNAMED, Population
from rankkern.preferences.likelihood import Likelihood
from rankkern.preferences.stated import Stated
from rankkern.preferences.worths import most_probable
from rankkern.support.arrays import Floats, Ints

_MOST_EXPANDED = 300_000  # with more people, a counted row is split into equal batches instead


@dataclass(frozen=True)
class DistinctRankings:
    stated: Stated
    mass: Floats  # the summed weight of the people who gave each
    squares: Floats  # and their summed squared weights


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingSet(Draw):
    """A sample for each answer of each person, as it was given."""

    answers: Stated  # the distinct ones
    kinds: Ints  # which of them each sample is
    answers_given: Floats  # by each sample's person, in all
    columns: Mapping[str, ScaledColumn]  # unscaled

    @classmethod
    def of(cls, people: Population, answers: Stated) -> "TrainingSet":
        """A counted row is split into its people. Their answers stay together, as a site does."""
        batch = max(1.0, people.people / _MOST_EXPANDED)
        batches = np.ceil(people.row_counts / batch).astype(np.int64)
        rows = np.repeat(np.arange(len(batches)), batches)
        split = people.take(rows)
        person = split.answer_rows
        everyone = cls(
            rows=rows[person],
            weights=(people.row_mass / batches.clip(1))[rows[person]] * split.answer_counts,
            units=person if split.sites is None else split.sites[person],
            answers=answers,
            kinds=split.answer_kinds,
            answers_given=np.bincount(person, split.answer_counts)[person].astype(np.float64),
            columns={x: ScaledColumn.unscaled(c).take(person) for x, c in split.columns.items()},
        )
        return everyone.take(np.flatnonzero(split.answer_counts))

    def take(self, chosen: Ints) -> "TrainingSet":
        """These samples, with weights that add up to their effective number."""
        weights = self.weights[chosen] / self.weights[chosen].max()
        return replace(
            self,
            rows=self.rows[chosen],
            weights=weights * (weights.sum() / (weights @ weights)),
            units=self.units[chosen],
            kinds=self.kinds[chosen],
            answers_given=self.answers_given[chosen],
            columns={name: column.take(chosen) for name, column in self.columns.items()},
        )

    @cached_property
    def test_weights(self) -> Floats:
        """A person's answers share their weight, so that a score is a mean over people."""
        return self.weights / self.answers_given

    @property
    def n(self) -> int:
        return self.answers.n

    @cached_property
    def stated(self) -> Stated:
        return self.answers[self.kinds]

    @cached_property
    def distinct(self) -> DistinctRankings:
        kinds, kind_of = np.unique(self.kinds, return_inverse=True)
        mass, squares = (np.bincount(kind_of, self.weights**at).astype(float) for at in (1, 2))
        return DistinctRankings(self.answers[kinds], mass, squares)

    @cached_property
    def worths(self) -> Floats:
        stated = self.distinct.stated
        return most_probable(Likelihood(stated, self.distinct.mass))[0]

    @cached_property
    def scales(self) -> dict[str, ScaledColumn]:
        """How these samples measure each column: its mean and SD, or each of its categories."""
        scales = {name: column.standardised() for name, column in self.columns.items()}
        return {
            name: replace(c, values=np.unique(c.values) if c.centre is None else np.empty(0))
            for name, c in scales.items()
        }


def modelled_answers(people: Population, asked: tuple[int, ...]) -> tuple[Stated, Ints]:
    """The distinct answers, among the items that the model knows; and its placeholder items.

    If too many items are neither named nor `asked` for, a few placeholders stand for them all.
    """
    named = np.union1d(people.named, np.array(asked, dtype=np.int32))
    unnamed = people.n - len(named)
    others = first_others(named, unnamed if unnamed <= MOST_UNNAMED else FEW_ITEMS + 1)
    answers = Stated.of(people.rankings, np.concatenate([named, others]))
    return replace(answers, screens=people.screens), others[: 0 if len(others) == unnamed else None]


def first_others(items: Ints, count: int) -> Ints:
    """The lowest numbers that are not among the `items`."""
    return np.setdiff1d(np.arange(len(items) + count), items)[:count]
