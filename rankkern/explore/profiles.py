"""What each cluster is like: its consensus, and what sets it apart from the others."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from rankkern.errors import ReachError
from rankkern.explore.consensus import STARTS
from rankkern.explore.density import Listed, Searched, density_of
from rankkern.explore.kmeans import Partition, memberships
from rankkern.explore.traits import LISTED, Traits, pair_candidates, strongest, strongest_pairs
from rankkern.kernels.base import Kernel, Resources
from rankkern.kernels.registry import make_kernel
from rankkern.spaces.kernel import ScaledKernel
from rankkern.spaces.population import Population
from rankkern.support.arrays import Floats, Ints

_MOST_SEARCHED = 300  # items; beyond, a search for each cluster would outlast the clustering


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
    share: float
    silhouette: float | None
    consensus: list[str]
    typical: str  # the member's ranking that lies nearest to the cluster's mean
    items: list[ItemContrast]  # those that set it apart most
    pairs: list[PairContrast]
    mean_positions: dict[str, float]


class ConsensusRule:
    """By the kernel itself where it scores total orders quickly, else by Kendall's or Borda's."""

    def __init__(
        self, population: Population, named: Kernel, resources: Resources, rng: np.random.Generator
    ) -> None:
        self._rng = rng
        self._density: Listed | Searched | None = None
        self.method = "borda"
        self.kernel: str | None = None
        if population.n > _MOST_SEARCHED:
            return
        for kernel in named, make_kernel("kendall"):
            with suppress(ReachError):
                scaled = ScaledKernel.of(kernel, None)
                self._density = density_of(population, scaled, resources, quick=True)
                self.method, self.kernel = self._density.method, kernel.name
                return

    def order(self, weights: Floats, borda: Ints) -> Ints:
        if self._density is None:
            return borda
        return np.asarray(
            self._density.peaks(weights, borda, 1, starts=STARTS, rng=self._rng).orders[0]
        )


def mean_score(scores: Floats | None, weights: Floats) -> float | None:
    return None if scores is None or not weights.any() else float(weights @ scores / weights.sum())


def describe(
    population: Population,
    partition: Partition,
    scores: Floats | None,
    judges: Floats,
    rule: ConsensusRule,
) -> list[Cluster]:
    traits, clusters = Traits(population), []
    for label, weights in enumerate(
        memberships(partition.labels, population.weights, partition.k).T
    ):
        positions = traits.positions(weights[:, None])[0]
        borda = strongest(-positions, population.n)
        members = np.flatnonzero(weights)
        nearest = members[partition.distances[members].argmin()]
        items, pairs = _contrasts(population, traits, weights) if partition.k > 1 else ([], [])
        clusters.append(
            Cluster(
                cluster=label + 1,
                size=int(weights.sum()),
                share=float(weights.sum() / population.people),
                silhouette=mean_score(scores, judges * (weights > 0)),
                consensus=population.spell(rule.order(weights, borda)),
                typical=population.rankings[nearest].to_text()[0],
                items=items,
                pairs=pairs,
                mean_positions=dict(zip(population.names, positions.tolist(), strict=True)),
            )
        )
    return clusters


def _contrasts(
    population: Population, traits: Traits, weights: Floats
) -> tuple[list[ItemContrast], list[PairContrast]]:
    names, sides = population.names, np.column_stack([weights, population.weights - weights])
    inside, outside = traits.positions(sides)
    gaps = np.abs(inside - outside)
    items = [
        ItemContrast(names[item], float(inside[item]), float(outside[item]))
        for item in strongest(gaps, LISTED)
        if gaps[item] > 1e-10
    ]
    paired = pair_candidates(gaps)
    inside, outside = traits.above(sides, paired)
    pairs = [
        PairContrast(names[paired[a]], names[paired[b]], float(inside[a, b]), float(outside[a, b]))
        for a, b in strongest_pairs(inside - outside, LISTED)
    ]
    return items, pairs
