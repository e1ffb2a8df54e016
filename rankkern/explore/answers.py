"""What each unit of people says of one item or one pair, as a number from -1 to 1."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankkern.explore.traits import above, tallies
from rankkern.people.population import Cells, Population
from rankkern.preferences.stated import reach
from rankkern.rankings.rows import Rows, with_unnamed
from rankkern.support.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class StatedPairs:
    """An entry for each pair that each unit states."""

    units: Ints
    pairs: Ints  # into `first` and `second`
    signs: Floats  # 1 if the first item is above the second
    first: Ints  # the lower of two item numbers
    second: Ints

    @classmethod
    def of(cls, rows: Rows, n: int) -> "StatedPairs":
        parts = []
        for shape, numbers, members in rows.by_shape():
            k = shape.k
            slots = np.minimum(np.arange(reach(shape, n)), shape.k)
            if len(slots) > k:
                members = with_unnamed(members, n)
            higher, lower = np.nonzero(above(shape, slots[:k, None], slots))
            over, under = np.nonzero(above(shape, slots[k:, None], slots[:k]))
            ends = (members[:, at].ravel() for at in (np.r_[higher, over + k], np.r_[lower, under]))
            parts.append((numbers.repeat(len(higher) + len(over)), *ends))
        units, higher, lower = map(np.concatenate, zip(*parts, strict=True))
        codes = np.minimum(higher, lower) * np.int64(n) + np.maximum(higher, lower)
        codes, pairs = np.unique(codes, return_inverse=True)
        return cls(units, pairs, np.where(higher < lower, 1.0, -1.0), *np.divmod(codes, n))

    def among(self, chosen: Flags) -> "StatedPairs":
        kept = chosen[self.units]
        units = (np.cumsum(chosen) - 1)[self.units[kept]]
        return replace(self, units=units, pairs=self.pairs[kept], signs=self.signs[kept])

    def surprises(self, mass: Floats) -> Floats:
        """Each sign less its mean among those who stated the pair. `mass` is by entry."""
        sums, totals = (np.bincount(self.pairs, each) for each in (mass * self.signs, mass))
        return np.asarray(self.signs - sums[self.pairs] / totals[self.pairs])


class CompleteAnswers:
    """Everyone places every item, and a tie is 0."""

    def __init__(self, population: Population, units: Cells) -> None:
        from scipy.sparse import csr_array

        rows = population.listed_rows.take(units.kinds)
        self._rest = np.empty(len(rows))
        excess = np.empty(len(rows.members))
        for shape, numbers, _ in rows.by_shape():
            net = np.subtract(*tallies(shape, population.n)) / (population.n - 1)
            self._rest[numbers] = net[-1]
            excess[rows.offsets[numbers, None] + np.arange(shape.k)] = net[:-1] - net[-1]
        shape_of_table = len(rows), len(population.listed)
        self._excess = csr_array((excess, rows.members, rows.offsets), shape_of_table).tocsc()
        self.mentions = np.diff(self._excess.indptr)

    def item(self, item: int) -> Floats:
        """Its mean sign against the other items."""
        return self._rest + _column(self._excess, item, 0.0)

    def pair(self, first: int, second: int) -> Floats:
        return np.asarray(
            np.sign(_column(self._excess, first, 0) - _column(self._excess, second, 0))
        )


class StatedAnswers:
    """NaN where a unit states nothing."""

    def __init__(self, pairs: StatedPairs, units: Cells, n: int) -> None:
        from scipy.sparse import csc_array

        mass = units.mass[pairs.units]
        count = len(units.counts)
        self._codes = pairs.first * n + pairs.second
        self._n = n
        self._signs = csc_array(
            (pairs.signs, (pairs.units, pairs.pairs)), (count, len(self._codes))
        )
        # Against the other people's mean, so that an item is not blamed for its opponents.
        others = 1 - units.weights[pairs.units] / np.bincount(pairs.pairs, mass)[pairs.pairs]
        shared = others > 1e-9
        surprises = (pairs.surprises(mass) / others.clip(1e-9))[shared]
        own = pairs.pairs[shared]
        cells = np.tile(pairs.units[shared], 2), np.r_[pairs.first[own], pairs.second[own]]
        # One table sums the surprises and, as its imaginary part, counts them.
        self._items = csc_array((np.r_[surprises, -surprises] + 1j, cells), (count, n))
        self._items.data = self._items.data.real / self._items.data.imag
        self.mentions = np.diff(self._items.indptr)

    def item(self, item: int) -> Floats:
        """How much better it did in its stated pairs than it does for others."""
        return _column(self._items, item, np.nan)

    def pair(self, first: int, second: int) -> Floats:
        """`first` is the lower number."""
        at = int(np.searchsorted(self._codes, code := first * self._n + second))
        if at == len(self._codes) or self._codes[at] != code:
            return np.full(self._signs.shape[0], np.nan)
        return _column(self._signs, at, np.nan)


def _column(table: Any, at: int, absent: float) -> Floats:
    span = slice(*table.indptr[at : at + 2])
    column = np.full(table.shape[0], absent, np.float64)
    column[table.indices[span]] = table.data[span]
    return column
