"""Distinct rankings, each with the number of people who gave it."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankkern.errors import DataError
from rankkern.matrices.planning import align
from rankkern.rankings.canonical import canonical, identities
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.spaces.points import Points
from rankkern.support.arrays import Floats, Ints

NUMBERED = re.compile(r"#\d+")


@dataclass(frozen=True)
class Population:
    """A counted row and its repeats make the same population, and so the same results."""

    rankings: Rankings  # the first row of each kind, as written
    rows: Rows  # the same, canonical
    weights: Floats
    of_row: Ints  # which of them each row of the data is

    @classmethod
    def of(cls, data: Rankings) -> "Population":
        data = align(data, None)
        if not data.counts.any():
            raise DataError("every count is 0" if len(data) else "there are no rankings")
        if data.n_items < 2:
            raise DataError(
                f"a ranking needs at least 2 items, but n is {data.n_items}; see --n-items"
            )
        rows = canonical(data.rows, data.n_items)
        _, firsts, of_row = np.unique(identities(rows), return_index=True, return_inverse=True)
        weights = np.bincount(of_row, data.counts).astype(np.float64)
        return cls(data[firsts], rows.take(firsts), weights, of_row)

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def points(self) -> Points:
        return Points.of(self.rankings)

    @property
    def n(self) -> int:
        return self.rankings.n_items

    @cached_property
    def people(self) -> int:
        return int(self.weights.sum())

    @property
    def distinct(self) -> int:
        """Only those that somebody gave: a row can be counted 0 times."""
        return int(np.count_nonzero(self.weights))

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.weights / self.weights.sum())

    @cached_property
    def names(self) -> list[str]:
        """Of all n items. Those that nobody names are numbered, and never as another is."""
        named = self.rankings.items
        taken = set(filter(NUMBERED.fullmatch, named))
        numbered = (f"#{number}" for number in itertools.count(len(named) - len(taken) + 1))
        free = (name for name in numbered if name not in taken)
        return [*named, *itertools.islice(free, self.n - len(named))]

    def spell(self, order: Ints) -> list[str]:
        return [self.names[item] for item in order.tolist()]

    def about(self) -> dict[str, int]:
        return {
            "rows": len(self.of_row),
            "people": self.people,
            "distinct": self.distinct,
            "n_items": self.n,
        }
