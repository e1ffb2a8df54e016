"""Known groups of people: how each ranks the items, and the shares that tell them apart."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankkern.explore.effects import CLEAR, ItemEffect, PairEffect
from rankkern.explore.leaderboard import by_place
from rankkern.explore.residuals import same_question
from rankkern.people.columns import FEWEST_SHOWN, POOLED, Column
from rankkern.people.population import Population
from rankkern.preferences.statistics import (
    LISTED,
    PairStatistics,
    Sums,
    nan_to_none,
    pair_candidates,
    strongest,
)
from rankkern.support.arrays import Floats, Ints

_LEAST_QUOTED = 0.05  # a smaller gap in first choices gives way to a pair's


@dataclass(frozen=True)
class Group:
    name: str
    size: int  # in people
    mean_positions: dict[str, float | None]
    first_shares: dict[str, float | None] | None  # None where people were shown different items


@dataclass(frozen=True)
class PairDifference:
    above: str
    below: str
    shares: dict[str, float | None]  # of each group's people who order them so


@dataclass(frozen=True)
class Highlight:
    """The share who put `item` first, or else above `below`, in two groups that differ in it."""

    item: str
    below: str | None
    shares: dict[str, float]  # the lower first


class Groups:
    """The people by the values of a column. Numbers are cut into thirds, and rare values pooled."""

    def __init__(self, population: Population, column: Column) -> None:
        if column.levels is None:
            column = _thirds(column, population)
        column = column.pooled(population.row_counts)
        self._population = population
        self._statistics = PairStatistics(population)
        self._number = {name: at for at, name in enumerate(population.names)}
        self.names = list(column.levels or ())
        self.sizes = np.bincount(column.codes, population.row_counts, len(self.names))
        masses = (population.row_mass * (column.codes == at) for at in range(len(self.names)))
        self._weights = np.column_stack([population.by_answer(each) for each in masses])

    @cached_property
    def _first_shares(self) -> Floats | None:
        """By [group, item], the share of the answers that put the item first. Ties split theirs."""
        population = self._population
        if population.partial:
            return None
        firsts = np.array([by_place(population, each, 1)[1] for each in self._weights.T])
        return np.asarray(firsts / self._weights.sum(axis=0)[:, None])

    @cached_property
    def _unequal_lists(self) -> bool:
        return not (self._population.partial or same_question(self._population))

    def _pairs(self, items: Ints) -> Sums:
        """Among lists of unequal length a tie says only that a list was short, so is left out."""
        sums = self._statistics.pairs(self._weights, items)
        return sums._replace(weight=sums.second) if self._unequal_lists else sums

    def described(self) -> list[Group]:
        def by_item(values: Floats) -> dict[str, float | None]:
            return dict(zip(self._population.names, nan_to_none(values), strict=True))

        positions = self._statistics.positions(self._weights)
        firsts = self._first_shares
        return [
            Group(
                name=name,
                size=int(self.sizes[at]),
                mean_positions=by_item(positions[at]),
                first_shares=None if firsts is None else by_item(firsts[at]),
            )
            for at, name in enumerate(self.names)
        ]

    def differences(self, effects: list[PairEffect]) -> list[PairDifference]:
        """The pairs whose shares vary most between the groups.

        The length of a list moves its shares too, so there only pairs with `effects` qualify.
        """
        statistics = self._statistics
        moved = {(self._number[each.above], self._number[each.below]) for each in effects}
        if self._unequal_lists:
            items: Ints = np.unique([*moved]).astype(np.int64)
        else:
            items = pair_candidates(statistics.items(self._weights).contrast() * statistics.places)
        names = self._population.names_of(items)
        sums = self._pairs(items)
        enough = sums.weight > FEWEST_SHOWN - 0.5  # a share of fewer is noise, and gives them away
        sums = Sums(*(each * enough for each in sums))
        shares = sums.shares
        contrasts = np.triu(sums.contrast(), 1).ravel()
        if self._unequal_lists:
            contrasts *= [(a, b) in moved or (b, a) in moved for a in items for b in items]
        differences = []
        for at in strongest(contrasts, 2 * LISTED).tolist():
            if contrasts[at] > 1e-10:
                a, b = divmod(at, len(items))
                if sums.first[:, a, b].sum() < 0:
                    a, b = b, a
                by_group = dict(zip(self.names, nan_to_none(shares[:, a, b]), strict=True))
                differences.append(PairDifference(names[a], names[b], by_group))
        return differences

    def highlight(self, items: list[ItemEffect], pairs: list[PairEffect]) -> Highlight | None:
        """The plain shares that show one of these effects best: first choices, or else a pair."""
        number = self._number
        candidates = []
        if (shares := self._first_shares) is not None:
            for effect in (each for each in items if each.p_value <= CLEAR):
                at = number[effect.item]
                size, extremes = self._extremes(effect, shares[:, at], self._weights.sum(axis=0))
                if np.ptp([*extremes.values()] or 0) >= _LEAST_QUOTED:
                    candidates.append((size, Highlight(effect.item, None, extremes)))
        for pair in [each for each in pairs if each.p_value <= CLEAR and not candidates]:
            sums = self._pairs(np.array([number[pair.above], number[pair.below]]))
            size, extremes = self._extremes(pair, sums.shares[:, 0, 1], sums.weight[:, 0, 1])
            if extremes:
                candidates.append((size, Highlight(pair.above, pair.below, extremes)))
        return max(candidates, key=lambda each: each[0])[1] if candidates else None

    def _extremes(
        self, effect: ItemEffect | PairEffect, shares: Floats, weights: Floats
    ) -> tuple[float, dict[str, float]]:
        """How far the effect's group stands out; its share, and that of the opposite group.

        There are no shares if they run against the effect, as adjusting can make them.
        """
        usable = (weights >= FEWEST_SHOWN) & (np.array(self.names, object) != POOLED)
        if usable.sum() < 2:
            return 0.0, {}
        mean = np.average(shares[usable], weights=weights[usable])
        leads = np.where(usable, np.sign(effect.effect) * (shares - mean) * weights**0.5, 0.0)
        group = len(self.names) - 1 if effect.level is None else self.names.index(effect.level)
        if leads[group] <= 1e-9:
            return 0.0, {}
        both = sorted([group, int(leads.argmin())], key=lambda at: shares[at])
        return float(leads[group]), {self.names[at]: float(shares[at]) for at in both}


def _thirds(column: Column, population: Population) -> Column:
    """The lowest, the middle and the highest third of the people, as far as ties allow."""
    values = column.values
    weights = population.row_mass
    low, high = np.quantile(values, [1 / 3, 2 / 3], weights=weights, method="inverted_cdf")
    low = min(low, values[values < values.max()].max())
    high = values[values > max(low, high)].min(initial=values.max())
    names = f"{low:.4g} or less", "in between", f"{high:.4g} or more"
    return replace(column, values=1.0 * (values > low) + (values >= high), levels=names)
