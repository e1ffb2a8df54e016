"""Distinct rankings, each with the people who gave it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rankkern.errors import DataError
from rankkern.people.points import Points
from rankkern.people.weights import as_weights, effective_size
from rankkern.rankings.canonical import canonical, identities
from rankkern.rankings.collection import Rankings, align
from rankkern.rankings.rows import Rows
from rankkern.rankings.unnamed import item_names
from rankkern.support.arrays import Array, Floats, Ints

MOST_UNNAMED = 100  # beyond so many, the items that no row names are listed as one, `*`


class Cells(NamedTuple):
    """Sets of people whom an analysis cannot tell apart."""

    kinds: Ints  # which of the distinct rankings they gave
    counts: Ints
    weights: Floats  # of one of them
    rows: Ints  # one of their rows in the data

    @property
    def mass(self) -> Floats:
        return self.counts * self.weights

    def take(self, chosen: Array) -> "Cells":
        return Cells._make(each[chosen] for each in self)


@dataclass(frozen=True)
class Population:
    """A counted row and its repeats make the same population, and so the same results."""

    rankings: Rankings  # the first row of each kind, as written
    rows: Rows  # the same, canonical
    by_row: Cells  # a unit for each row of the data
    weighted: bool
    named: Ints  # the items that some row names, and those asked about

    @classmethod
    def of(cls, data: Rankings, survey_weights: Any = None, asked: ArrayLike = ()) -> "Population":
        data = align(data, None)
        if not data.counts.any():
            raise DataError("every count is 0" if len(data) else "there are no rankings")
        if data.n_items < 2:
            raise DataError(
                f"a ranking needs at least 2 items, but n is {data.n_items}; see --n-items"
            )
        weights = as_weights(survey_weights, data.ids, data.counts)
        rows = canonical(data.rows, data.n_items)
        _, firsts, of_row = np.unique(identities(rows), return_index=True, return_inverse=True)
        by_row = Cells(of_row, data.counts * (weights > 0), weights, np.arange(len(data)))
        weighted = bool(np.ptp(weights[by_row.counts > 0]) > 0)
        rankings = Points.of(data).take(firsts).ranked
        rows = rows.take(firsts)
        named = np.concatenate([rankings.rows.members, rows.members, np.asarray(asked, np.int32)])
        return cls(rankings, rows, by_row, weighted, np.unique(named))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def of_row(self) -> Ints:
        return self.by_row.kinds

    @property
    def points(self) -> Points:
        return Points.of(self.rankings)

    @property
    def n(self) -> int:
        return self.rankings.n_items

    @cached_property
    def counts(self) -> Floats:
        return self.summed(self.by_row, self.by_row.counts)

    @cached_property
    def weights(self) -> Floats:
        """The counts under the survey weights. Both add up to the same."""
        return self.summed(self.by_row, self.by_row.mass)

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.weights / self.weights.sum())

    @cached_property
    def people(self) -> int:
        return int(self.counts.sum())

    @property
    def distinct(self) -> int:
        """Only those that somebody gave: a row can be counted 0 times."""
        return int(np.count_nonzero(self.weights))

    @cached_property
    def partial(self) -> bool:
        """Whether somebody leaves open how two items compare, as one who never saw them would."""
        shapes = np.unique(self.rows.shape_ids[self.weights > 0]).tolist()
        return not all(self.rows.shapes[shape].complete for shape in shapes)

    def summed(self, units: Cells, values: Array) -> Floats:
        """From a value for each unit to a sum for each distinct ranking."""
        return np.bincount(units.kinds, values, len(self)).astype(np.float64, copy=False)

    def units(self, *columns: Array) -> Cells:
        """Those who count, merged where ranking, weight and these numbers by row are equal."""
        live = self.by_row.take(self.by_row.counts > 0)
        keys = [*(column[live.rows] for column in columns), live.weights, live.kinds]
        order = np.lexsort(keys)
        starts = np.flatnonzero(np.any([np.diff(k[order], prepend=np.nan) for k in keys], axis=0))
        return live.take(order[starts])._replace(counts=np.add.reduceat(live.counts[order], starts))

    @cached_property
    def listed(self) -> Ints:
        """The items that results speak of. They number them as this array does."""
        named = self.named
        if self.n - len(named) <= MOST_UNNAMED:
            return np.arange(self.n)
        return np.union1d(named, np.setdiff1d(np.arange(len(named) + 1), named)[:1])

    @cached_property
    def multiples(self) -> Floats:
        """How many items each listed one stands for."""
        return np.where(np.isin(self.listed, self.named), 1.0, 1.0 + self.n - len(self.listed))

    @cached_property
    def listed_rows(self) -> Rows:
        members = np.searchsorted(self.listed, self.rows.members).astype(np.int32)
        return replace(self.rows, members=members)

    @cached_property
    def names(self) -> list[str]:
        names = item_names(self.rankings.items, self.listed.tolist())
        if len(names) < self.n and "*" not in names:
            names[int(self.multiples.argmax())] = "*"
        return names

    def spell(self, order: Ints) -> list[str]:
        return [self.names[item] for item in order.tolist()]

    def about(self) -> dict[str, Any]:
        about: dict[str, Any] = {
            "rows": len(self.of_row),
            "people": self.people,
            "distinct": self.distinct,
            "n_items": self.n,
        }
        if self.weighted:
            about["effective_size"] = effective_size(self.by_row.weights, self.by_row.counts)
        if len(self.listed) < self.n:
            about["unnamed"] = int(self.multiples.max())
        return about | ({"partial": True} if self.partial else {})
