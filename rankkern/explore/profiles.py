"""What each cluster is like: its order and leaderboard, what sets it apart, and who is in it."""

from dataclasses import dataclass, replace

import numpy as np

from rankkern.explore.leaderboard import Standing, leaderboard_of
from rankkern.explore.orders import Orders
from rankkern.people.columns import FEWEST_SHOWN, Column
from rankkern.people.population import Population
from rankkern.preferences.majorities import BYTES_PER_PAIR
from rankkern.preferences.mixture import Memberships
from rankkern.preferences.statistics import (
    LISTED,
    PairStatistics,
    nan_to_none,
    pair_candidates,
    strongest,
    strongest_pairs,
)
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats, Ints
from rankkern.support.notices import announce
from rankkern.support.resources import Resources
from rankkern.support.units import counted

Profile = dict[str, float | dict[str, float] | None]

# For each ordered pair: of the items in an answer, and of all the items.
_COUNTING_SECONDS = 7e-9
_KEMENY_SECONDS = 7e-7


@dataclass(frozen=True)
class ItemContrast:
    item: str
    position: float  # its mean within the cluster
    elsewhere: float


@dataclass(frozen=True)
class PairContrast:
    above: str
    below: str
    share: float  # of the cluster's answers that order them so, with half of those that tie them
    elsewhere: float
    stated: float  # the same without the ties, such as lists that name neither
    stated_elsewhere: float


@dataclass(frozen=True, kw_only=True)
class Cluster:
    """Every share and mean counts a person by their probability of being in the cluster."""

    cluster: int  # from 1, the largest first
    size: int  # the people whose likeliest cluster it is
    share: float  # under the survey weights
    silhouette: float | None = None
    stability: float | None
    consensus: list[str]  # of the items that its members name
    others_at: int | None  # how many of those lie above the other items, if the members say so
    leaderboard: list[Standing]  # with no intervals, since the same answers chose its members
    typical: str  # the answers of its most typical member
    items: list[ItemContrast]  # those that set it apart most
    pairs: list[PairContrast]
    mean_positions: dict[str, float | None]
    profile: Profile  # each column's mean, or the share of the cluster in each of its categories
    groups: dict[str, dict[str, float]]  # the share of each category that is in the cluster


def describe(
    population: Population, memberships: Memberships, resources: Resources
) -> tuple[list[Cluster], str]:
    """The clusters, and the least sure of the methods that found their orders."""
    _announce(population, memberships.probabilities.shape[1], resources)
    statistics = PairStatistics(population)
    columns = [column.pooled(population.row_counts) for column in population.columns.values()]
    labels = memberships.probabilities.argmax(axis=1)
    stability = memberships.stability
    clusters = []
    methods = set()
    for label, chances in enumerate(memberships.probabilities.T):
        weighted = replace(population, row_weights=population.row_weights * chances)
        weighted = weighted.with_counts(population.row_counts)
        members = (labels == label) & (population.row_counts > 0)
        size = int(population.row_counts[members].sum())
        if not size:  # it is nobody's likeliest
            members = weighted.row_counts > 0
        orders = Orders(weighted, resources)
        best = orders.overall()
        methods.add(best.method)
        order = best.orders[0]
        named = _named(population, members, order)
        typical = np.where(members, memberships.closeness[:, label], -np.inf).argmax()
        answers = population.rankings[population.answer_kinds[population.answer_rows == typical]]
        items, pairs = _contrasts(population, statistics, weighted.weights)
        clusters.append(
            Cluster(
                cluster=label + 1,
                size=size,
                share=float(weighted.row_mass.sum() / population.row_mass.sum()),
                stability=None if stability is None else float(stability[label]),
                consensus=population.names_of(order[named]),
                others_at=None if named.all() else int(named.argmin()),
                leaderboard=leaderboard_of(orders, intervals=False).standings,
                typical=" & ".join(answers.to_text()),
                items=items,
                pairs=pairs,
                mean_positions=dict(
                    zip(population.names, nan_to_none(orders.positions), strict=True)
                ),
                profile={each.name: _profile(each, population, chances) for each in columns},
                groups={
                    each.name: _group_shares(each, population, chances)
                    for each in columns
                    if each.levels is not None
                },
            )
        )
    return clusters, max(methods)  # "worth", "local search" or "exhaustive"


def _announce(population: Population, k: int, resources: Resources) -> None:
    """Each cluster's order starts from the head-to-heads of all items, if there is room."""
    pairs = len(population.listed) ** 2
    if BYTES_PER_PAIR * pairs <= resources.memory:
        stated = np.square(population.listed_rows.lengths, dtype=np.float64).sum()
        seconds = _COUNTING_SECONDS * stated + (
            0 if population.partial else _KEMENY_SECONDS * pairs
        )
        announce(f"the orders of {counted(k, 'cluster')}", k * seconds, [option("truncate", 100)])


def _named(population: Population, members: Flags, order: Ints) -> Flags:
    """Which items of the order the members name. If that is all but one, it has a place too."""
    answers = np.flatnonzero(population.by_answer(members))
    rows = population.rankings.rows.take(answers), population.rows.take(answers)
    named = np.isin(population.listed[order], np.concatenate([each.members for each in rows]))
    return np.asarray(named | (named.sum() == population.n - 1))


def _contrasts(
    population: Population, statistics: PairStatistics, weights: Floats
) -> tuple[list[ItemContrast], list[PairContrast]]:
    """The items and pairs on which the answers of this weight differ most from the rest."""
    names = population.names
    sides = np.column_stack([weights, population.weights - weights])
    sums = statistics.items(sides)
    inside, outside = statistics.as_positions(sums)
    gaps = sums.contrast() * statistics.places
    items = [
        ItemContrast(names[item], float(inside[item]), float(outside[item]))
        for item in strongest(gaps, LISTED)
        if gaps[item] > 1e-10
    ]
    paired = pair_candidates(gaps)
    sums = statistics.pairs(sides, paired)
    inside, outside = sums.shares
    stated = sums._replace(first=(sums.first + sums.second) / 2).means.clip(0, 1)
    pairs = [
        PairContrast(
            above=names[paired[a]],
            below=names[paired[b]],
            share=float(inside[a, b]),
            elsewhere=float(outside[a, b]),
            stated=float(stated[0, a, b]),
            stated_elsewhere=float(stated[1, a, b]),
        )
        for a, b in strongest_pairs(sums.contrast() * (inside > outside), LISTED)
    ]
    return items, pairs


def _profile(
    column: Column, population: Population, chances: Floats
) -> float | dict[str, float] | None:
    """Over the cluster's people who have a value; None if they are so few as to be given away."""
    present = column.present
    if (population.row_counts * chances)[present].sum() < FEWEST_SHOWN - 1e-6:
        return None
    weights = (population.row_mass * chances)[present]
    if column.levels is None:
        return float(np.average(column.values[present], weights=weights))
    shares = np.bincount(column.codes[present], weights, len(column.levels)) / weights.sum()
    return dict(zip(column.levels, shares.tolist(), strict=True))


def _group_shares(column: Column, population: Population, chances: Floats) -> dict[str, float]:
    """For each category, the share of its people who are in the cluster."""
    if _profile(column, population, chances) is None:
        return {}
    mass = np.bincount(column.codes + 1, population.row_mass)[1:]
    inside = np.bincount(column.codes + 1, population.row_mass * chances)[1:]
    return dict(zip(column.levels or (), (inside / mass).tolist(), strict=True))
