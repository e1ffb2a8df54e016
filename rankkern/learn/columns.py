"""Columns beside the rankings: their cells as text or numbers, and the kernel on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.from_arrays import name_of
from rankkern.support.arrays import Array, Floats

_NOT_AVAILABLE = ("", "NA", "NaN", "nan")


def as_texts(cells: Any, count: int | None, what: str) -> Array:
    """One text for each row. A missing cell is empty."""
    values = np.asarray(cells, dtype=object)
    if values.ndim != 1 or count not in (None, len(values)):
        raise DataError(f"{what} has the shape {values.shape}, but there are {count} rankings")
    texts = ["" if _is_missing(cell) else name_of(cell).strip() for cell in values.tolist()]
    return np.array(texts, dtype=object)


def _is_missing(cell: Any) -> bool:
    try:
        return cell is None or bool(cell != cell)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself
        return True


def as_number(text: str) -> float | None:
    """NaN for a missing cell, and None for one that is no finite number."""
    if text in _NOT_AVAILABLE:
        return np.nan
    try:
        number = float(text)
    except ValueError:
        return None
    return number if abs(number) < 1e150 and "_" not in text else None


def as_numbers(texts: Array) -> Floats | None:
    """None unless every cell is a number or missing."""
    numbers = [as_number(text) for text in texts.tolist()]
    return None if None in numbers else np.array(numbers, dtype=np.float64)


@dataclass(frozen=True)
class Column:
    """Categories as text, or numbers in standard deviations from `centre`, NaN where missing."""

    values: Array
    centre: float | None = None
    spread: float = 1.0

    @classmethod
    def of(cls, texts: Array) -> "Column":
        numbers = as_numbers(texts)
        if numbers is None or np.isnan(numbers).all():
            return cls(texts)
        centre, spread = float(np.nanmean(numbers)), float(np.nanstd(numbers)) or 1.0
        return cls((numbers - centre) / spread, centre, spread)

    def like(self, texts: Array, name: str) -> "Column":
        """New cells, measured as this column's were."""
        if self.centre is None:
            return Column(texts)
        numbers = as_numbers(texts)
        if numbers is None:
            row = next(at for at, text in enumerate(texts) if as_number(text) is None)
            raise DataError(
                f"row {row + 1}: the column {name!r} held numbers in training, not {texts[row]!r}"
            )
        return Column((numbers - self.centre) / self.spread, self.centre, self.spread)

    def unlikeness(self, other: "Column") -> Floats:
        """Half a squared Euclidean distance, so its negative exponential is a kernel."""
        if self.centre is None:
            codes = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)[1]
            left, right = np.split(codes, [len(self.values)])
            return np.asarray(left[:, None] != right, dtype=np.float64)
        apart = np.nan_to_num(self.values)[:, None] - np.nan_to_num(other.values)
        return np.asarray(apart**2 / 2 + (np.isnan(self.values)[:, None] != np.isnan(other.values)))


def column_kernel(left: Mapping[str, Column], right: Mapping[str, Column]) -> Floats:
    """A Gaussian kernel in which every column weighs the same."""
    total = sum(left[name].unlikeness(column) for name, column in right.items())
    return np.asarray(np.exp(-total / len(right)))
