"""The items and pairs that each term moves: a regression for each, with errors by person."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

from rankkern.explore.answers import CompleteAnswers, StatedAnswers
from rankkern.explore.covariates import Design
from rankkern.explore.null_draws import holm
from rankkern.explore.traits import LISTED, MOST_PAIRED, strongest
from rankkern.preferences.uncertainty import LEVEL
from rankkern.support.arrays import Floats, Ints

_MOST_PAIRED = 15  # items
_MOST_VALUES = 2 * 10**8  # units times columns times the items examined, beyond the first 60


@dataclass(frozen=True)
class ItemEffect:
    item: str
    level: str | None  # against the term's reference; None for one standard deviation more
    effect: float  # in places gained
    low: float
    high: float
    p_value: float  # corrected for all the term's items and levels


@dataclass(frozen=True)
class PairEffect:
    above: str
    below: str
    level: str | None
    effect: float  # on the share who order them so
    low: float
    high: float
    p_value: float  # corrected for all the term's pairs and levels


class _Regression:
    """On a design's columns. What these people leave undetermined is NaN."""

    def __init__(self, design: Design) -> None:
        self._design = design
        (_, counts, weights, _) = design.units
        self._columns = design.centred(design.columns)
        mass = design.units.mass
        gram = (self._columns.T * mass) @ self._columns
        values, vectors = np.linalg.eigh(gram)
        kept = values > 1e-10 * mass.sum()
        self._blank = np.where((vectors[:, ~kept] ** 2).sum(axis=1) < 1e-8, 0.0, np.nan)
        solved = self._columns @ (vectors[:, kept] / values[kept]) @ vectors[:, kept].T
        self._influence = solved * weights[:, None]  # of one person on each slope
        self._squares = counts[:, None] * self._influence**2
        leverage = np.vecdot(self._influence, self._columns)
        leverage += weights / np.bincount(design.strata, mass)[design.strata]
        self._kept = (1 - leverage).clip(1e-6)
        spare = counts.sum() - kept.sum() - len(np.unique(design.strata))
        self._blank += 0.0 if spare > 0 else np.nan
        # Satterthwaite's, from the people's unequal influence.
        fourths = (self._squares * self._influence**2).sum(axis=0)
        self._freedom = (self._squares.sum(axis=0) ** 2 / fourths.clip(1e-300)).clip(
            1, max(1, spare)
        )

    def fit(self, values: Floats) -> Floats:
        """The slopes, their standard errors, and the degrees of freedom of those.

        The error is the larger of the sandwich's and the pooled one. The sandwich alone is far
        too small for a few people who happen to agree.
        """
        units = self._design.units
        values = self._design.centred(values)
        slopes = (units.counts * values) @ self._influence
        squares = (values - self._columns @ slopes) ** 2 / self._kept
        pooled = np.average(squares, weights=units.mass) * self._squares.sum(axis=0)
        errors = np.sqrt(np.maximum(squares @ self._squares, pooled))
        return np.array([slopes + self._blank, errors, self._freedom])


class Effects:
    def __init__(self, design: Design, answers: CompleteAnswers | StatedAnswers) -> None:
        self._design = design
        self._answers = answers
        self._everyone = _Regression(design)
        count = max(MOST_PAIRED, _MOST_VALUES // design.columns.size)
        self._items = np.sort(strongest(answers.mentions, count))

    def by_term(
        self, names: list[str], places: int
    ) -> list[tuple[list[ItemEffect], list[PairEffect]]]:
        """The clearest first. Pairs are drawn from the items that a term moves most clearly."""
        table = self._fitted(map(self._answers.item, self._items.tolist()))
        found = []
        fitted: dict[tuple[int, int], Floats] = {}
        for term, coding in enumerate(self._design.codings):
            own = self._design.owners == term
            levels = [*coding.levels, None]
            rows, columns, numbers = _listed(table[:, :, own], len(names), (places - 1) / 2)
            items = [
                ItemEffect(names[self._items[row]], levels[column], *each)
                for row, column, each in zip(rows, columns, numbers.tolist(), strict=True)
            ]
            moved = self._items[list(dict.fromkeys(rows.tolist()))[:_MOST_PAIRED]]
            chosen = list(itertools.combinations(sorted(moved.tolist()), 2))
            new = [pair for pair in chosen if pair not in fitted]
            fitted.update(zip(new, self._fitted(self._answers.pair(*p) for p in new), strict=True))
            paired = np.array([fitted[pair] for pair in chosen]).reshape(-1, *table.shape[1:])
            rows, columns, numbers = _listed(
                paired[:, :, own], len(names) * (len(names) - 1) // 2, 0.5
            )
            pairs = []
            for row, column, (effect, low, high, p) in zip(
                rows, columns, numbers.tolist(), strict=True
            ):
                a, b = chosen[row]
                if effect < 0:
                    a, b, effect, low, high = b, a, -effect, -high, -low
                pairs.append(PairEffect(names[a], names[b], levels[column], effect, low, high, p))
            found.append((items[: 4 * MOST_PAIRED], pairs[: 4 * LISTED]))
        return found

    def designs_differ(self) -> bool:
        """Whether the columns tell which items people were shown."""
        seen = (1.0 - np.isnan(self._answers.item(item)) for item in self._items.tolist())
        return bool((_listed(self._fitted(seen), len(self._items), 1.0)[2][:, 3] <= 0.05).any())

    def _fitted(self, traits: Iterable[Floats]) -> Floats:
        """By [trait, statistic, column], each among the people who have the trait."""
        found = []
        blank = np.full((3, len(self._design.owners)), np.nan)
        for values in traits:
            seen = ~np.isnan(values)
            if seen.all():
                found.append(self._everyone.fit(values))
            elif seen.any():
                found.append(_Regression(self._design.take(seen)).fit(values[seen]))
            else:
                found.append(blank)
        return np.array(found).reshape(-1, *blank.shape)


def _listed(table: Floats, count: int, unit: float) -> tuple[Ints, Ints, Floats]:
    """Traits and columns by rising p, with effect, interval and p corrected for `count` traits."""
    slopes, errors, freedom = table.transpose(1, 0, 2)
    rows, columns = np.nonzero(~np.isnan(slopes) & (np.abs(slopes) + errors > 1e-12))
    slopes, errors, freedom = (each[rows, columns] for each in (slopes, errors, freedom))
    sizes = np.abs(slopes) / errors.clip(1e-12)
    p_values = holm(2 * special.stdtr(freedom, -sizes), count * table.shape[2])
    half = special.stdtrit(freedom, (1 + LEVEL) / 2) * errors
    numbers = np.column_stack(
        [unit * slopes, unit * (slopes - half), unit * (slopes + half), p_values]
    )
    order = np.lexsort((-sizes.round(9), p_values.round(12)))
    return rows[order], columns[order], numbers[order]
