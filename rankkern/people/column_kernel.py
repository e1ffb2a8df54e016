"""Columns as a kernel sees them, the Gaussian kernel on them, and its explicit features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rankkern.people.columns import Column
from rankkern.support.arrays import Array, Floats, Ints

SERIES_ERROR = 1e-12  # of a kernel value that comes from features

_MOST_TERMS = 500  # of one column's series; its first term underflows soon after


@dataclass(frozen=True)
class ScaledColumn:
    """Categories as text, or numbers in units of `spread` from `centre`, NaN where missing."""

    values: Array
    centre: float | None = None
    spread: float = 1.0

    @classmethod
    def unscaled(cls, column: Column) -> "ScaledColumn":
        return cls(column.values, 0.0) if column.levels is None else cls(column.texts)

    def take(self, rows: Ints | slice) -> "ScaledColumn":
        return replace(self, values=self.values[rows])

    def standardised(self, rows: Ints | slice = slice(None)) -> "ScaledColumn":
        """An unscaled column, in standard deviations from the mean of these rows alone."""
        if self.centre is None or np.isnan(self.values[rows]).all():
            return self
        centre = float(np.nanmean(self.values[rows]))
        spread = float(np.nanstd(self.values[rows])) or 1.0
        return ScaledColumn(self.values[:0], centre, spread).like(self)

    def like(self, unscaled: "ScaledColumn") -> "ScaledColumn":
        """Other cells, measured as this column's are."""
        if self.centre is None:
            return unscaled
        return replace(self, values=(unscaled.values - self.centre) / self.spread)

    def read(self, name: str, cells: Any, ids: Array) -> "ScaledColumn":
        """New cells, unscaled. They must be numbers if this column's are."""
        kind = Column(name, np.empty(0), np.empty(0), () if self.centre is None else None)
        return ScaledColumn.unscaled(kind.like(cells, ids))

    @property
    def numbers(self) -> Floats:
        """0 for a missing number, and for every category."""
        return np.zeros(len(self.values)) if self.centre is None else np.nan_to_num(self.values)

    @property
    def categories(self) -> Array:
        """For numbers, whether each is missing."""
        return self.values if self.centre is None else np.isnan(self.values)

    def unlikeness(self, other: "ScaledColumn") -> Floats:
        """Half a squared Euclidean distance, so its negative exponential is a kernel."""
        codes = np.unique(np.r_[self.categories, other.categories], return_inverse=True)[1]
        left, right = np.split(codes, [len(self.values)])
        return np.asarray(
            (self.numbers[:, None] - other.numbers) ** 2 / 2 + (left[:, None] != right)
        )


def column_kernel(left: Mapping[str, ScaledColumn], right: Mapping[str, ScaledColumn]) -> Floats:
    """A Gaussian kernel in which every column weighs the same."""
    total = sum(left[name].unlikeness(column) for name, column in right.items())
    return np.asarray(np.exp(-total / len(right)))


class ColumnBasis(NamedTuple):
    """Functions of one column that span `column_kernel` with some training rows.

    The Gaussian is the sum over k of φ_k(x) φ_k(y), where φ_k(x) = exp(-x²/2) x^k / √k!. The terms
    of a training row follow a Poisson distribution, whose tail bounds the error for any new row.
    """

    terms: int
    levels: list[Any]  # the training rows' categories

    @classmethod
    def of(cls, training: ScaledColumn, columns: int) -> "ColumnBasis | None":
        """None if a row lies so far out that the series would be too long."""
        from scipy.special import pdtrc

        tails = pdtrc(np.arange(_MOST_TERMS), np.square(training.numbers).max() / columns)
        terms = int((tails > SERIES_ERROR**2).sum()) + 1
        return cls(terms, np.unique(training.categories).tolist()) if terms <= _MOST_TERMS else None

    @property
    def width(self) -> int:
        return self.terms * len(self.levels)

    def features(self, column: ScaledColumn, columns: int, training: bool) -> Floats:
        """[row, feature]. A new row's, times a training row's, are this column's factor."""
        scaled = column.numbers[:, None] / np.sqrt(columns)
        steps = np.hstack([np.exp(-(scaled**2) / 2), scaled / np.sqrt(np.arange(1, self.terms))])
        same = column.categories[:, None] == np.array(self.levels, dtype=object)
        by_level = np.where(same, 1.0, 0.0 if training else np.exp(-1 / columns))
        return row_products(steps.cumprod(axis=1), by_level)


def row_products(left: Floats, right: Floats) -> Floats:
    """The features of the product of two kernels, from those of each."""
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), left.shape[1] * right.shape[1])
