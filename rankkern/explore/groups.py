"""Known groups of people: where each puts the items, and how far apart each two lie."""

import itertools
import warnings
from dataclasses import dataclass

import numpy as np

from rankkern.errors import DataError, DesignWarning, ReachError
from rankkern.explore.covariates import MOST_LEVELS, Covariate
from rankkern.explore.traits import (
    LISTED,
    Traits,
    contrast,
    known,
    pair_candidates,
    shares_of,
    strongest,
)
from rankkern.operators.gram import GramOperator
from rankkern.people.labels import as_numbers
from rankkern.people.population import Population
from rankkern.support.arrays import Floats

_MOST_PEOPLE = 10**9 - 1  # as many as NumPy's hypergeometric sampler takes
_MOST_NUMBERS = 10  # a column of more is a measurement


@dataclass(frozen=True)
class Group:
    name: str
    size: int  # in people
    mean_positions: dict[str, float | None]


@dataclass(frozen=True)
class Discrepancy:
    groups: list[str]
    mmd_squared: float | None  # unbiased, so it can be negative; None for a group of one
    p_value: float | None = None  # corrected for all the pairs of groups that were tested


@dataclass(frozen=True)
class PairDifference:
    above: str
    below: str
    shares: dict[str, float | None]  # of each group's people who order them so


def check_groups(group: Covariate, people: float) -> None:
    names = group.levels
    if len(names) < 2:
        found = f"everyone is in {names[0]!r}" if names else "nobody has a group"
        raise DataError(f"a comparison needs at least 2 groups, but {found}")
    advice = "--covariates takes a measurement such as age as one continuous term"
    if len(names) == people:
        raise DataError(
            f"everyone is alone in their group, so there is nothing to compare; {advice}"
        )
    if len(names) > MOST_LEVELS:
        raise DataError(f"there are {len(names):,} groups, and the most is {MOST_LEVELS}; {advice}")
    if people > _MOST_PEOPLE:
        raise ReachError(f"the counts add up to {people:,.0f}; under a billion can be permuted")
    if len(names) > _MOST_NUMBERS and as_numbers(np.array(names)) is not None:
        warnings.warn(
            f"each of {len(names):,} numbers is taken as a group of its own, which leaves the test "
            f"little power; {advice}",
            DesignWarning,
            stacklevel=4,
        )


class GroupedPeople:
    def __init__(self, population: Population, group: Covariate) -> None:
        self._population = population
        self.names = group.levels
        self.codes = group.values.astype(np.int64)  # by row
        self.sizes = np.bincount(self.codes, population.by_row.counts)
        self.weights = self._table(population.by_row.mass)  # by [ranking, group]
        self.pairs = list(itertools.combinations(range(len(self.names)), 2))

    def _table(self, by_row: Floats) -> Floats:
        table = np.zeros((len(self._population), len(self.names)))
        np.add.at(table, (self._population.of_row, self.codes), by_row)
        return table

    def mmd_squares(self, space: GramOperator) -> list[float | None]:
        """For each of `pairs`, with nobody compared with themselves."""
        units = self._population.by_row
        sizes = self.weights.sum(axis=0)
        sums = self.weights.T @ space.times(self.weights)
        own = self._table(units.mass * units.weights)
        couples = sizes**2 - own.sum(axis=0)
        within = (sums.diagonal() - space.diagonal @ own) / np.where(
            self.sizes > 1, couples, np.nan
        )
        squares = within[:, None] + within - 2 * sums / np.outer(sizes, sizes)
        return known(np.array([squares[pair] for pair in self.pairs]))

    def described(self) -> tuple[list[Group], list[PairDifference]]:
        traits = Traits(self._population)
        items = self._population.names
        sums = traits.items(self.weights)
        groups = [
            Group(name, int(size), dict(zip(items, known(own), strict=True)))
            for name, size, own in zip(
                self.names, self.sizes, traits.as_positions(sums), strict=True
            )
        ]
        paired = pair_candidates(contrast(sums) * traits.places)
        sums = traits.pairs(self.weights, paired)
        pairs = []
        shares = shares_of(sums)
        spreads = np.triu(contrast(sums), 1).ravel()
        for at in strongest(spreads, 2 * LISTED).tolist():
            if spreads[at] > 1e-10:
                a, b = divmod(at, len(paired))
                a, b = (a, b) if sums.first[:, a, b].sum() >= 0 else (b, a)
                by_group = dict(zip(self.names, known(shares[:, a, b]), strict=True))
                pairs.append(PairDifference(items[paired[a]], items[paired[b]], by_group))
        return groups, pairs
