"""The people whom a model learns from, a row each, and the items that it knows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.learn.protocol import Protocol, draw_people
from rankkern.learn.rank.column_kernel import Coded, Coding
from rankkern.learn.rank.conditions import FEW_ITEMS
from rankkern.learn.tasks.base import group_numbers
from rankkern.people.points import Points
from rankkern.people.weights import as_counts, as_weights, weight_notes
from rankkern.preferences.stated import Stated
from rankkern.preferences.worths import People, fit_worths
from rankkern.rankings.canonical import canonical, identities
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Floats, Ints
from rankkern.support.units import counted

MOST_LISTED = 100  # of the items that no row names; with more, a few stand for them all

_MOST_EXPANDED = 300_000  # with more people, those of one counted row are held out in parties


def distinct(rows: Rows, n: int) -> tuple[Ints, Ints]:
    """The first row of each different ranking, and which of them each row is."""
    _, firsts, numbers = np.unique(identities(canonical(rows, n)), True, True)
    return firsts, numbers


def first_others(items: Ints, count: int) -> Ints:
    return np.setdiff1d(np.arange(len(items) + count), items)[:count]


@dataclass(frozen=True)
class Voters:
    """Different rankings."""

    stated: Stated
    mass: Floats  # the summed weight of the people who gave each
    squares: Floats  # and their summed squared weights


@dataclass(frozen=True)
class Sample:
    """Everyone states a pair and has a weight above 0."""

    stated: Stated
    weights: Floats
    groups: Ints  # people who must be held out together share a number
    columns: Coded | None
    origins: Ints  # each person's row in the data

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Ints) -> "Sample":
        """Their weights are scaled to add up to their effective number."""
        weights = self.weights[rows] / self.weights[rows].max()
        weights *= weights.sum() / (weights @ weights)
        columns = None if self.columns is None else self.columns.take(rows)
        return Sample(self.stated[rows], weights, self.groups[rows], columns, self.origins[rows])

    @cached_property
    def voters(self) -> Voters:
        firsts, numbers = distinct(self.stated.rows, self.stated.n)
        mass, squares = (np.bincount(numbers, self.weights**at).astype(float) for at in (1, 2))
        return Voters(self.stated[firsts], mass, squares)

    @cached_property
    def worths(self) -> Floats:
        stated, mass = self.voters.stated, self.voters.mass
        return fit_worths(stated, People(mass, np.ones(len(mass))))


class Respondents:
    """The rows of the data that can be learned from. `notes` says what was left out."""

    def __init__(self, data: Rankings, given: Mapping[str, Any], also: tuple[int, ...]) -> None:
        """The items `also` are wanted even if no row names them."""
        self.inputs = inputs = Points.of(data, None, given.get("columns"))
        self.coding = Coding.of(inputs.columns)
        self._coded = self.coding.coded(inputs.columns) if inputs.columns else None
        self._groups = group_numbers(given.get("groups"), inputs)
        counts = as_counts(given.get("counts", data.counts), len(data))
        self._weights = as_weights(given.get("survey_weights"), data.ids, counts)

        named = np.union1d(data.rows.members, np.array(also, dtype=np.int32))
        spare = data.n_items - len(named)
        listed = spare <= MOST_LISTED
        unnamed = first_others(named, spare if listed else FEW_ITEMS + 1)
        self.stand_ins = unnamed[:0] if listed else unnamed
        self.stated = Stated.of(data, np.concatenate([named, unnamed]))

        silent = self.stated.pair_counts() == 0
        self._counts = counts * ~silent * (self._weights > 0)
        if not self._counts.any():
            raise DataError("no training row states any pair: none puts one item above another")
        self.notes = weight_notes(self._weights, counts) if "survey_weights" in given else []
        if silent.any():
            rows = counted(int(silent.sum()), "row")
            first = inputs.place(int(silent.argmax()))
            self.notes.append(f"Left out for stating no pair: {rows} (first: {first}).")

    @property
    def people(self) -> int:
        return int(self._counts.sum(dtype=float))

    def draw(self, protocol: Protocol, repeat: int) -> Sample:
        if protocol.balance:
            raise OptionError("--balance draws equally from each class, so it needs classes")
        counts = self._counts
        if protocol.sample is not None and protocol.sample < self.people:
            drawn = draw_people(counts, protocol.sample, protocol.random(repeat))
            counts = np.bincount(drawn, minlength=len(counts))
        party = max(1.0, counts.sum(dtype=float) / _MOST_EXPANDED)
        parties = np.ceil(counts / party).astype(np.int64)
        rows = np.repeat(np.arange(len(counts)), parties)
        weights = self._weights * counts / parties.clip(1)
        everyone = np.arange(len(counts))
        groups = everyone if self._groups is None else self._groups
        sample = Sample(self.stated, weights, groups, self._coded, everyone).take(rows)
        return replace(sample, groups=np.arange(len(rows))) if self._groups is None else sample
