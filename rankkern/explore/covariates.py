"""Columns beside the rankings, as the terms of a linear model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankkern.errors import DataError
from rankkern.explore.residuals import indicators
from rankkern.people.columns import POOLED, Column
from rankkern.people.population import Cells, Population, Sparse
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats, Ints

MOST_LEVELS = 200

_NOTHING_LEFT = 1e-7  # of a column's length, once others are taken out of it


@dataclass(frozen=True)
class Term:
    """A column as the model has it, and the effects that are reported for it.

    A continuous one is in standard deviations. Otherwise there is a column for each level but
    the largest, and a level's effect is against everyone else.
    """

    column: Column
    levels: list[str | None]  # one for each effect; None for a continuous term
    contrasts: Floats  # [column, effect]
    reference: str | None = None  # where everyone else is one level
    spread: float | None = None


@dataclass(frozen=True)
class Design:
    """Each stratum has a mean of its own, and all share the columns' slopes."""

    cells: Cells
    sites: Ints | None  # by cell, as are the next two
    strata: Ints
    columns: Floats
    owners: Ints  # each column's term
    terms: list[Term]
    site_copies: Ints | None = None  # by cell, where a "site" stands for several equal people

    @classmethod
    def of(
        cls, population: Population, columns: Sequence[Column], strata: Column | None
    ) -> "Design":
        keys = columns if strata is None else [*columns, strata]
        cells = population.cells(*(column.values for column in keys))
        terms, blocks = zip(*(_coded(column, cells) for column in columns), strict=True)
        design = cls(
            cells=cells,
            sites=None if population.sites is None else population.sites[cells.rows],
            strata=np.zeros_like(cells.rows) if strata is None else strata.codes[cells.rows],
            columns=np.hstack(blocks),
            owners=np.repeat(np.arange(len(terms)), [block.shape[1] for block in blocks]),
            terms=list(terms),
        )
        design._check(strata, population.people)
        return design

    def take(self, chosen: Flags | Ints) -> "Design":
        return replace(
            self,
            cells=self.cells.take(chosen),
            sites=None if self.sites is None else self.sites[chosen],
            strata=self.strata[chosen],
            columns=self.columns[chosen],
        )

    def observed(self, cells: Ints, contexts: Ints, times: Floats) -> "Design":
        """These cells, each in a context that it faced so many times. A cell may be in several.

        Each context has a mean of its own in each stratum, and a unit stays one unit.
        """
        design = self.take(cells)
        strata = contexts.astype(np.int64) * (self.strata.max() + 1) + design.strata
        return replace(
            design,
            cells=design.cells._replace(weights=design.cells.weights * times),
            sites=self.units[cells],
            strata=np.unique(strata, return_inverse=True)[1],
            site_copies=self.copies[self.units[cells]],
        )

    def reweighted(self, row_weights: Floats) -> "Design":
        return replace(self, cells=self.cells._replace(weights=row_weights[self.cells.rows]))

    @property
    def codes(self) -> Ints:
        """Each cell's level of the first term."""
        return self.terms[0].column.codes[self.cells.rows]

    def between(self, pair: tuple[int, int]) -> "Design":
        """The people of two levels of the first term, which then has one column."""
        others = self.owners > 0
        columns = np.column_stack([self.codes == pair[0], self.columns[:, others]])
        design = replace(self, columns=columns, owners=np.r_[0, self.owners[others]])
        return design.take(np.isin(self.codes, pair))

    @cached_property
    def units(self) -> Ints:
        """Each cell's independent unit: its site, or else itself."""
        if self.sites is None:
            return np.arange(len(self.strata))
        return np.unique(self.sites, return_inverse=True)[1]

    @cached_property
    def copies(self) -> Ints:
        """How many independent copies each unit stands for: a cell's people, or one site."""
        if self.sites is None:
            return self.cells.counts
        copies = np.ones(self.units.max() + 1, np.int64)
        if self.site_copies is not None:
            copies[self.units] = self.site_copies
        return copies

    @cached_property
    def _averaging(self) -> Sparse:
        totals = np.bincount(self.strata, self.cells.mass)
        return indicators(self.strata, len(totals), self.cells.mass / totals[self.strata])

    def centred(self, values: Floats) -> Floats:
        """The values less the mean of their stratum."""
        return np.asarray(values - (self._averaging @ values)[self.strata])

    def split(self, tested: Flags) -> tuple[Floats, Floats]:
        """Orthonormal bases, under the people's weights: of the other columns, then of these."""
        others = self._basis(self.centred(self.columns[:, ~tested]))
        columns = self.centred(self.columns[:, tested])
        return others, self._basis(columns - others @ ((others.T * self.cells.mass) @ columns))

    def _basis(self, columns: Floats) -> Floats:
        roots = np.sqrt(self.cells.mass)[:, None]
        vectors, lengths, _ = np.linalg.svd(roots * columns, full_matrices=False)
        return np.asarray(vectors[:, lengths > _NOTHING_LEFT * np.linalg.norm(roots)] / roots)

    def _check(self, strata: Column | None, people: int) -> None:
        count = len(self.owners) + len(np.unique(self.strata))
        if people <= count:
            raise DataError(f"{people:,} people are too few for the {count:,} means and slopes")
        for at, term in enumerate(self.terms):
            tested = self.owners == at
            so_far = self.owners <= at
            part = replace(self, columns=self.columns[:, so_far])
            if part.split(tested[so_far])[1].shape[1] == tested.sum():
                continue
            columns = self.centred(self.columns)
            before = self.owners < at
            slopes = np.linalg.lstsq(columns[:, before], columns[:, tested])[0]
            involved = self.owners[before][np.abs(slopes).max(axis=1) > 1e-6]
            names = [repr(self.terms[other].column.name) for other in np.unique(involved)]
            others = " and ".join(names if strata is None else [*names, "the strata"])
            raise DataError(
                f"the column {term.column.name!r} is collinear with {others}, so their effects "
                "cannot be told apart; leave one out"
            )


def _coded(column: Column, cells: Cells) -> tuple[Term, Floats]:
    """A column's term, and its values by [cell, column of the model]."""
    distinct = len(np.unique(column.values))
    if distinct == 1:
        raise DataError(f"the column {column.name!r} is constant: everyone has {column.texts[0]!r}")
    is_measure = column.levels is None and distinct > 2  # half a unit of a yes or no means nothing
    if is_measure and column.take(cells.rows).pooled(cells.counts).levels is None:
        values = column.values[cells.rows]
        values = values - np.average(values, weights=cells.mass)
        spread = float(np.sqrt(np.average(values**2, weights=cells.mass)))
        return Term(column, [None], np.eye(1), spread=spread), values[:, None] / spread
    if distinct > MOST_LEVELS:
        raise DataError(
            f"the column {column.name!r} has {distinct:,} different values that are not all "
            f"numbers, and a term takes at most {MOST_LEVELS}; {option('strata')} takes any number"
        )
    column = column.as_categories()
    codes = column.codes[cells.rows]
    sizes = np.bincount(codes, cells.mass)
    coded = np.delete(np.arange(distinct), sizes.argmax())
    # Only the pooled levels get effects. Those of a few people would tell how they answered.
    pooled = column.take(cells.rows).pooled(cells.counts)
    names = pooled.levels or ()
    members = np.zeros((distinct, len(names)))  # the weight of each level in each pooled one
    members[codes, pooled.codes] = sizes[codes]
    shown = [at for at, name in enumerate(names) if name != POOLED and len(names) > 1]
    reference = None
    if len(shown) == len(names) == 2:
        reference = names[shown.pop(members.sum(axis=0).argmax())]
    inside = members[:, shown]
    outside = sizes[:, None] - inside
    contrasts = inside / inside.sum(axis=0) - outside / outside.sum(axis=0)
    term = Term(column, [names[at] for at in shown], contrasts[coded], reference=reference)
    return term, (codes[:, None] == coded).astype(np.float64)
