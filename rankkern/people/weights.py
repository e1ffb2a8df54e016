"""Survey weights: a weighted row is one person, who stands for more people or fewer."""

from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.people.labels import as_labels, place_of
from rankkern.spelling import option
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.numbers import numbers_in
from rankkern.support.units import counted


def as_counts(given: Any, rows: int) -> Ints:
    """The counts that a caller gave, checked."""
    counts = np.asarray(given)
    if counts.shape != (rows,) or counts.dtype.kind not in "iu" or (counts < 0).any():
        raise DataError("the counts must be whole numbers of at least 0, one for each row")
    return counts


def as_weights(cells: Any, ids: Array, counts: Ints) -> Floats:
    """The weight of each of a row's `counts` people. Those who weigh anything average 1."""
    if cells is None:
        return np.ones(len(ids))
    texts = as_labels(cells, ids, option("weight_column"))
    spelt, unclear = numbers_in(texts.tolist(), None)
    weights = np.array([float(each or "nan") for each in spelt])
    if unclear is not None:
        weights[unclear] = np.nan
    if (wrong := ~((weights >= 0) & np.isfinite(weights))).any():
        row = int(wrong.argmax())
        fault = f"has the weight {texts[row]!r}" if texts[row] else "has no weight"
        raise DataError(f"{place_of(ids, row)} {fault}; a survey weight is a number of at least 0")
    people = counts * (weights > 0)
    if not people.any():
        raise DataError("every survey weight is 0")
    weights /= weights[people > 0].max()  # lest a sum overflow or underflow
    return np.asarray(weights / np.average(weights, weights=people))


def effective_size(weights: Floats, counts: Ints) -> float:
    """How many people of equal weight would give a mean as precise (Kish, 1965)."""
    return float((counts @ weights) ** 2 / (counts @ weights**2))


def weight_notes(weights: Floats, counts: Ints) -> list[str]:
    """Sentences on what the weights do to the sample."""
    size = effective_size(weights, counts)
    people = int(counts[weights > 0].sum())
    notes = [f"With their survey weights, the {people:,} people are worth a sample of {size:,.0f}."]
    if weightless := int((weights == 0).sum()):
        notes.append(f"Left out for a weight of 0: {counted(weightless, 'row')}.")
    return notes
