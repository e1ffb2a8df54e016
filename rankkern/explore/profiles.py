"""What each cluster is like: its order, what sets it apart, and who is in it."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from rankkern.errors import ReachError
from rankkern.explore.covariates import Covariate
from rankkern.explore.kmeans import Partition
from rankkern.explore.leaderboard import Worths
from rankkern.explore.orders import STARTS, listed_order, with_all_items
from rankkern.explore.traits import (
    LISTED,
    Traits,
    contrast,
    known,
    pair_candidates,
    shares_of,
    strongest,
    strongest_pairs,
)
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import make_kernel
from rankkern.operators.kernel import ScaledKernel
from rankkern.people.population import Population
from rankkern.support.arrays import Array, Flags, Floats, Ints
from rankkern.support.resources import Resources

if TYPE_CHECKING:
    from rankkern.explore.density import Listed, Searched

_MOST_SEARCHED = 300  # items; beyond, a search for each cluster would outlast the clustering
_MOST_LEVELS = 20  # a column of more different texts names people, and does not sort them

Profile = dict[str, float | dict[str, float] | None]


@dataclass(frozen=True)
class ItemContrast:
    item: str
    position: float  # its mean within the cluster
    elsewhere: float


@dataclass(frozen=True)
class PairContrast:
    above: str
    below: str
    share: float  # of the cluster's people who order them so
    elsewhere: float


@dataclass(frozen=True)
class Cluster:
    cluster: int  # from 1, the largest first
    size: int  # in people
    share: float  # under the survey weights
    silhouette: float | None
    consensus: list[str]  # of the items that its members name
    others_at: int | None  # how many of those lie above the other items, if the members say so
    typical: str  # the member's ranking that lies nearest to the cluster's mean
    items: list[ItemContrast]  # those that set it apart most
    pairs: list[PairContrast]
    mean_positions: dict[str, float | None]
    stability: float | None = None
    profile: Profile = field(default_factory=dict)  # each column's mean, or its values' shares


class ConsensusRule:
    """By the worths where people saw different items. Otherwise by the kernel itself where it
    scores total orders quickly, else by Kendall's or Borda's."""

    def __init__(
        self, population: Population, named: Kernel, resources: Resources, rng: np.random.Generator
    ) -> None:
        self._population = population
        self._memory = resources.memory
        self._rng = rng
        self._density: Listed | Searched | None = None
        self.method = "worth" if population.partial else "borda"
        self.kernel: str | None = None
        if population.partial or population.n > _MOST_SEARCHED:
            return
        from rankkern.explore.density import density_of

        for kernel in named, make_kernel("kendall"):
            with suppress(ReachError):
                scaled = ScaledKernel.of(kernel, None)
                self._density = density_of(population, scaled, resources, quick=True)
                self.method = self._density.method
                self.kernel = kernel.name
                return

    def order(self, weights: Floats, borda: Ints) -> Ints:
        population = self._population
        if population.partial:
            units = population.units()
            worths = Worths(population, units.take(weights[units.kinds] > 0), self._memory)
            return worths.items[worths.ranks]
        if self._density is None:
            return borda
        guess = with_all_items(population, borda)
        peaks = self._density.peaks(weights, guess, 1, starts=STARTS, rng=self._rng)
        return listed_order(population, peaks.orders[0])


def mean_score(scores: Floats | None, weights: Floats) -> float | None:
    return None if scores is None or not weights.any() else float(weights @ scores / weights.sum())


def describe(
    population: Population,
    partition: Partition,
    scores: Floats | None,
    judges: Floats,
    rule: ConsensusRule,
) -> list[Cluster]:
    traits = Traits(population)
    clusters = []
    for label in range(partition.k):
        weights = population.weights * (partition.labels == label)
        positions = traits.positions(weights[:, None])[0]
        members = np.flatnonzero(weights)
        nearest = members[partition.distances[members].argmin()]
        order = rule.order(weights, strongest(-positions, len(positions)))
        named = _named(population, members, order)
        items, pairs = _contrasts(population, traits, weights) if partition.k > 1 else ([], [])
        clusters.append(
            Cluster(
                cluster=label + 1,
                size=int(population.counts[members].sum()),
                share=float(weights.sum() / population.weights.sum()),
                silhouette=mean_score(scores, judges * (weights > 0)),
                consensus=population.spell(order[named]),
                others_at=None if named.all() else int(named.argmin()),
                typical=population.rankings[nearest].to_text()[0],
                items=items,
                pairs=pairs,
                mean_positions=dict(zip(population.names, known(positions), strict=True)),
            )
        )
    return clusters


def _named(population: Population, members: Ints, order: Ints) -> Flags:
    """A ranking that leaves out a single item of a few still says where that one goes."""
    rows = population.rankings.rows.take(members), population.rows.take(members)
    named = np.isin(population.listed[order], np.concatenate([each.members for each in rows]))
    return np.asarray(named | (named.sum() == population.n - 1))


def _contrasts(
    population: Population, traits: Traits, weights: Floats
) -> tuple[list[ItemContrast], list[PairContrast]]:
    names = population.names
    sides = np.column_stack([weights, population.weights - weights])
    sums = traits.items(sides)
    (inside, outside) = traits.as_positions(sums)
    gaps = contrast(sums) * traits.places
    items = [
        ItemContrast(names[item], float(inside[item]), float(outside[item]))
        for item in strongest(gaps, LISTED)
        if gaps[item] > 1e-10
    ]
    paired = pair_candidates(gaps)
    sums = traits.pairs(sides, paired)
    inside, outside = shares_of(sums)
    pairs = [
        PairContrast(names[paired[a]], names[paired[b]], float(inside[a, b]), float(outside[a, b]))
        for a, b in strongest_pairs(contrast(sums) * (inside > outside), LISTED)
    ]
    return items, pairs


def column_profiles(
    columns: Mapping[str, Array], categorical: Collection[str], labels: Ints, mass: Floats, k: int
) -> list[Profile]:
    """For each cluster, over its people who have a value. `labels` and `mass` are by row."""
    profiles: list[Profile] = [{} for _ in range(k)]
    for name, texts in columns.items():
        column = Covariate.of(name, texts, name in categorical)
        if not column.present.any() or len(column.levels) > _MOST_LEVELS:
            continue
        own, weights, values = (each[column.present] for each in (labels, mass, column.values))
        parts = [values == at for at in range(len(column.levels))] or [values]
        sums = np.column_stack([np.bincount(own, weights * part, k) for part in parts])
        for profile, total, size in zip(profiles, sums, np.bincount(own, weights, k), strict=True):
            means = (total / (size or 1)).tolist()
            shares = dict(zip(column.levels, means, strict=False))
            profile[name] = (shares or means[0]) if size else None
    return profiles
