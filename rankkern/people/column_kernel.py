"""Columns beside the rankings, and the kernel on them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rankkern.errors import DataError
from rankkern.people.labels import as_number, as_numbers
from rankkern.support.arrays import Array, Floats


@dataclass(frozen=True)
class ScaledColumn:
    """Categories as text, or numbers in standard deviations from `centre`, NaN where missing."""

    values: Array
    centre: float | None = None
    spread: float = 1.0

    @classmethod
    def of(cls, texts: Array) -> "ScaledColumn":
        numbers = as_numbers(texts)
        if numbers is None or np.isnan(numbers).all():
            return cls(texts)
        centre = float(np.nanmean(numbers))
        spread = float(np.nanstd(numbers)) or 1.0
        return cls((numbers - centre) / spread, centre, spread)

    def like(self, texts: Array, name: str) -> "ScaledColumn":
        """New cells, measured as this column's were."""
        if self.centre is None:
            return ScaledColumn(texts)
        numbers = as_numbers(texts)
        if numbers is None:
            row = next(at for at, text in enumerate(texts) if as_number(text) is None)
            raise DataError(
                f"row {row + 1}: the column {name!r} held numbers in training, not {texts[row]!r}"
            )
        return ScaledColumn((numbers - self.centre) / self.spread, self.centre, self.spread)

    def unlikeness(self, other: "ScaledColumn") -> Floats:
        """Half a squared Euclidean distance, so its negative exponential is a kernel."""
        if self.centre is None:
            codes = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)[1]
            left, right = np.split(codes, [len(self.values)])
            return np.asarray(left[:, None] != right, dtype=np.float64)
        apart = np.nan_to_num(self.values)[:, None] - np.nan_to_num(other.values)
        return np.asarray(apart**2 / 2 + (np.isnan(self.values)[:, None] != np.isnan(other.values)))


def column_kernel(left: Mapping[str, ScaledColumn], right: Mapping[str, ScaledColumn]) -> Floats:
    """A Gaussian kernel in which every column weighs the same."""
    total = sum(left[name].unlikeness(column) for name, column in right.items())
    return np.asarray(np.exp(-total / len(right)))
