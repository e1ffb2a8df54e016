"""Columns beside the rankings, as the terms of a linear model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.people.labels import as_labels, as_numbers, named_columns
from rankkern.people.population import Cells, Population
from rankkern.support.arrays import Array, Flags, Floats, Ints

MOST_LEVELS = 200

_NOTHING_LEFT = 1e-7  # of a column's length, once others are taken out of it


def texts_of(covariates: Any, categorical: Collection[str], ids: Array) -> dict[str, Array]:
    if isinstance(covariates, str | Sequence) or isinstance(categorical, str):
        raise TypeError("covariates maps names to columns, and categorical lists some of the names")
    texts = {
        str(name): as_labels(cells, ids, f"the column {name!r}")
        for name, cells in named_columns(covariates).items()
    }
    if unknown := [name for name in categorical if name not in texts]:
        raise OptionError(f"--categorical: {unknown[0]!r} is not among the --covariates")
    return texts


@dataclass(frozen=True)
class Covariate:
    name: str
    values: Floats  # by row: the number, or the index of the level; NaN where missing
    levels: list[str]  # none for a continuous one

    @classmethod
    def of(cls, name: str, texts: Array, categorical: bool) -> "Covariate":
        distinct, codes = np.unique(texts, return_inverse=True)
        numbers = None if categorical else as_numbers(distinct)
        if numbers is not None:
            return cls(name, numbers[codes], [])
        levels = [text for text in distinct.tolist() if text]
        return cls(name, np.where(texts == "", np.nan, codes - len(distinct) + len(levels)), levels)

    @cached_property
    def present(self) -> Flags:
        return ~np.isnan(self.values)

    def among(self, rows: Flags) -> "Covariate":
        if not self.levels:
            return replace(self, values=self.values[rows])
        used, codes = np.unique(self.values[rows], return_inverse=True)
        return Covariate(self.name, codes.astype(float), [self.levels[int(at)] for at in used])


@dataclass(frozen=True)
class TermCoding:
    """A term's columns: one in standard deviations, or one for each level but the largest."""

    name: str
    levels: list[str]  # of its columns
    reference: str | None
    spread: float | None


@dataclass(frozen=True)
class Design:
    """Each stratum has a mean of its own, and all share the columns' slopes."""

    units: Cells
    strata: Ints
    columns: Floats  # [unit, column]
    owners: Ints  # each column's term
    codings: list[TermCoding]

    @classmethod
    def of(
        cls, population: Population, terms: Sequence[Covariate], strata: Covariate | None
    ) -> "Design":
        units = population.units(*(each.values for each in [*terms, strata] if each))
        codings, blocks = zip(*(_coded(term, units) for term in terms), strict=True)
        numbers = strata.values[units.rows] if strata else np.zeros(len(units.rows))
        owners = np.repeat(np.arange(len(terms)), [block.shape[1] for block in blocks])
        design = cls(units, numbers.astype(np.int64), np.hstack(blocks), owners, list(codings))
        design._check(strata, population.people)
        return design

    def take(self, chosen: Flags) -> "Design":
        own = self.units.take(chosen), self.strata[chosen], self.columns[chosen]
        return Design(*own, self.owners, self.codings)

    @cached_property
    def _averaging(self) -> Any:
        from scipy.sparse import csr_array

        mass = self.units.mass
        count = len(self.strata)
        shares = mass / np.bincount(self.strata, mass)[self.strata]
        return csr_array((shares, (self.strata, np.arange(count))))

    def centred(self, values: Floats) -> Floats:
        """Less the mean of the stratum."""
        return np.asarray(values - (self._averaging @ values)[self.strata])

    def residuals(self, values: Floats, basis: Floats) -> Floats:
        values = self.centred(values)
        return np.asarray(values - basis @ ((basis.T * self.units.mass) @ values))

    def split(self, tested: Flags) -> tuple[Floats, Floats]:
        """Orthonormal bases, under the people's weights: of the other columns, then of these."""
        others = self._basis(self.centred(self.columns[:, ~tested]))
        return others, self._basis(self.residuals(self.columns[:, tested], others))

    def _basis(self, columns: Floats) -> Floats:
        roots = np.sqrt(self.units.mass)[:, None]
        vectors, lengths, _ = np.linalg.svd(roots * columns, full_matrices=False)
        return np.asarray(vectors[:, lengths > _NOTHING_LEFT * np.linalg.norm(roots)] / roots)

    def _check(self, strata: Covariate | None, people: int) -> None:
        count = len(self.owners) + len(np.unique(self.strata))
        if people <= count:
            raise DataError(f"{people:,} people are too few for the {count:,} means and slopes")
        for at, coding in enumerate(self.codings):
            own = self.owners == at
            earlier = self.owners <= at
            part = replace(self, columns=self.columns[:, earlier])
            if part.split(own[earlier])[1].shape[1] == own.sum():
                continue
            columns = self.centred(self.columns)
            before = earlier & ~own
            slopes = np.linalg.lstsq(columns[:, before], columns[:, own])[0]
            involved = self.owners[before][np.abs(slopes).max(axis=1) > 1e-6]
            names = [self.codings[other].name for other in np.unique(involved)]
            others = " and ".join(map(repr, [*names, strata.name] if strata else names))
            raise DataError(
                f"the column {coding.name!r} is collinear with {others}, so their effects cannot "
                "be told apart; leave one out"
            )


def _coded(term: Covariate, units: Cells) -> tuple[TermCoding, Floats]:
    values = term.values[units.rows]
    mass = units.mass
    if not np.ptp(values):
        value = term.levels[0] if term.levels else f"{values[0]:g}"
        raise DataError(f"the column {term.name!r} is constant: everyone has {value!r}")
    if not term.levels and len(both := np.unique(values)) == 2:
        # The test is the same, and "half a unit more" of a yes or no means nothing.
        levels = [f"{value:.15g}" for value in both]
        term = replace(term, levels=levels)
        values = (values == both[1]) * 1.0
    if not term.levels:
        values = values - np.average(values, weights=mass)
        spread = float(np.sqrt(np.average(values**2, weights=mass)))
        return TermCoding(term.name, [], None, spread), values[:, None] / spread
    if len(term.levels) > MOST_LEVELS:
        raise DataError(
            f"the column {term.name!r} has {len(term.levels):,} different values that are not all "
            f"numbers, and a term takes at most {MOST_LEVELS}; --strata takes any number"
        )
    largest = int(np.bincount(values.astype(np.int64), mass).argmax())
    others = np.delete(np.arange(len(term.levels)), largest)
    coding = TermCoding(term.name, [term.levels[at] for at in others], term.levels[largest], None)
    return coding, (values[:, None] == others).astype(np.float64)
