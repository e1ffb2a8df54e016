"""A column beside the rankings: numbers, or categories."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.people.labels import as_labels, named_columns, place_of
from rankkern.readers.spelling import natural_order
from rankkern.spelling import option
from rankkern.support.arrays import Array, Flags, Floats, Ints
from rankkern.support.numbers import NOT_AVAILABLE, numbers_in

FEWEST_SHOWN = 5  # people; a smaller category could give them away
POOLED = "(other)"
JOINED = " and others"  # ends the name of a level that smaller ones have joined

_FEWEST_MEASURES = 10  # more different numbers than this are a measurement rather than codes
_LARGEST = 1e150  # its square is still finite


@dataclass(frozen=True)
class Column:
    """A value for each row: a number, or the index of one of the `levels`. NaN is missing."""

    name: str
    texts: Array  # as they were written; empty where missing
    values: Floats
    levels: tuple[str, ...] | None  # in natural order. None for numbers

    @classmethod
    def of(
        cls, name: str, cells: Any, ids: Array, categorical: bool = False, advice: str = ""
    ) -> "Column":
        """Numbers if every cell is one or is missing, and otherwise categories.

        A few words among many numbers are refused, with this `advice` for making categories.
        """
        texts = as_labels(cells, ids, f"the column {name!r}")
        codes, distinct = _coded(texts)
        if not categorical:
            numbers, words = _parsed(name, distinct)
            if not words.any() and not np.isnan(numbers).all():
                return cls(name, texts, numbers[codes], None)
            if np.isfinite(numbers).sum() > max(_FEWEST_MEASURES, 2 * words.sum()):
                row = int(words[codes].argmax())
                raise DataError(
                    f"the column {name!r} holds numbers, but {place_of(ids, row)} has "
                    f"{texts[row]!r}; blank such cells" + (f", or {advice}" if advice else "")
                )
        levels = tuple(sorted(filter(None, distinct), key=natural_order))
        return cls(name, texts, _indices(distinct, levels, np.nan)[codes], levels)

    def like(self, cells: Any, ids: Array) -> "Column":
        """New cells of this column's kind. A level that it lacks has the index -1."""
        texts = as_labels(cells, ids, f"the column {self.name!r}")
        codes, distinct = _coded(texts)
        if self.levels is not None:
            return replace(self, texts=texts, values=_indices(distinct, self.levels, -1)[codes])
        numbers, words = _parsed(self.name, distinct)
        if words.any():
            row = int(words[codes].argmax())
            raise DataError(
                f"{place_of(ids, row)}: the column {self.name!r} held numbers in training, "
                f"not {texts[row]!r}"
            )
        return replace(self, texts=texts, values=numbers[codes])

    def __len__(self) -> int:
        return len(self.values)

    @property
    def present(self) -> Flags:
        return ~np.isnan(self.values)

    @property
    def codes(self) -> Ints:
        """Each row's index among the levels, or -1 where it is missing."""
        return np.nan_to_num(self.values, nan=-1).astype(np.int64)

    def take(self, rows: Ints | Flags) -> "Column":
        """These rows, with the same levels."""
        return replace(self, texts=self.texts[rows], values=self.values[rows])

    def as_categories(self) -> "Column":
        """A level for each value that occurs. Equal numbers are one level, however written."""
        rows = np.flatnonzero(self.present)
        _, firsts, codes = np.unique(self.values[rows], return_index=True, return_inverse=True)
        values = np.full(len(self), np.nan)
        values[rows] = codes
        return replace(self, values=values, levels=tuple(self.texts[rows[firsts]].tolist()))

    def pooled(self, people: Array, owners: Ints | None = None) -> "Column":
        """With the levels of under five people as one last level.

        If even those are too few, they join the smallest other level. Merely left out, they would
        be the difference between a total and the rest. `people` counts those of each row; or of
        each of the `owners`, if a row here is only one of its owner's answers.

        Numbers stay as they are, unless all but a few people have the same one.
        """
        owners = np.arange(len(self)) if owners is None else owners
        if self.levels is None:
            codes = np.unique(self.values[self.present], return_inverse=True)[1]
            sizes = np.bincount(codes, people[owners][self.present], 1)
            is_telling = 0 < sizes.sum() - sizes.max() < FEWEST_SHOWN <= sizes.max()
            return self.as_categories().pooled(people, owners) if is_telling else self
        count = len(self.levels)
        codes, rows = np.divmod(np.unique(self.codes * len(people) + owners), len(people))
        sizes = np.bincount(codes + 1, people[rows], count + 1)[1:]
        kept = (sizes >= FEWEST_SHOWN) & (np.array(self.levels, object) != POOLED)
        levels = [self.levels[at] for at in np.flatnonzero(kept)]
        numbers = np.where(kept, np.cumsum(kept) - 1, np.nan)
        rare = people[np.unique(rows[np.isin(codes, np.flatnonzero(~kept))])].sum()
        if 0 < rare < FEWEST_SHOWN and levels:
            smallest = int(sizes[kept].argmin())
            numbers[~kept] = smallest
            levels[smallest] += JOINED
        elif rare:
            numbers[~kept] = len(levels)
            levels.append(POOLED)
        pooled = replace(self, values=np.append(numbers, np.nan)[self.codes], levels=tuple(levels))
        return replace(pooled, texts=np.array([*levels, ""], dtype=object)[pooled.codes])


def columns_of(
    table: Any, ids: Array, categorical: Collection[str] | None = None
) -> dict[str, Column]:
    """The columns of a mapping, a data frame, a Series or an array, by name.

    `categorical` names those whose numbers are mere codes; None if there is no such option.
    """
    if isinstance(table, str | Sequence) or isinstance(categorical, str):
        raise TypeError("columns map names to values, and categorical lists some of the names")
    cells = {str(name): each for name, each in named_columns(table).items()}
    if unknown := [name for name in categorical or () if name not in cells]:
        raise OptionError(
            f"{option('categorical')}: {unknown[0]!r} is not among the {option('covariates')}"
        )
    advice = "" if categorical is None else f"name the column in {option('categorical')}"
    return {
        name: Column.of(name, each, ids, name in (categorical or ()), advice)
        for name, each in cells.items()
    }


def _coded(texts: Array) -> tuple[Ints, list[str]]:
    """Each text's index among the different ones, and those."""
    index: dict[str, int] = {}
    codes = [index.setdefault(text, len(index)) for text in texts.tolist()]
    return np.array(codes, dtype=np.int64), list(index)


def _indices(texts: Sequence[str], levels: Sequence[str], unknown: float) -> Floats:
    index = {level: float(at) for at, level in enumerate(levels)} | {"": np.nan}
    return np.array([index.get(text, unknown) for text in texts], dtype=np.float64)


def _parsed(name: str, texts: list[str]) -> tuple[Floats, Flags]:
    """Each text's number or NaN, and whether it is a word: neither a number nor missing."""
    spelt, unclear = numbers_in(texts, None)
    numbers = np.array([float(each or "nan") for each in spelt])
    numbers[np.abs(numbers) >= _LARGEST] = np.nan
    words = np.isnan(numbers) & np.array([text not in NOT_AVAILABLE for text in texts], np.bool_)
    if unclear is not None and not words.any():
        raise DataError(
            f"in the column {name!r}, {texts[unclear]!r} could hold decimals or thousands; read "
            f"the file with {option('decimal', '.')} or {option('decimal', ',')}"
        )
    return numbers, words
