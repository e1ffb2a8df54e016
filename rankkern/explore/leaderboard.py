"""Each item's worth with its uncertainty, the places that it took, and where its supporters go."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from rankkern.errors import DesignWarning, OptionError, PartialResultWarning
from rankkern.explore.orders import Orders
from rankkern.people.population import Population
from rankkern.preferences.stated import reach, slot_draws, slot_tallies
from rankkern.preferences.statistics import LISTED, MOST_PAIRED, items_at, stated_by, strongest
from rankkern.preferences.uncertainty import Sample, Uncertainty, all_equal, bytes_needed
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints, groups_of
from rankkern.support.notices import announce
from rankkern.support.resources import memory_need

MOST_PLACES = 20

_SECONDS_PER_PRODUCT = 2e-10
_SECONDS_PER_CELL = 1.5e-7


@dataclass(frozen=True, kw_only=True)
class Standing:
    """The intervals are 95%. They and the chance are None if they did not fit the memory."""

    name: str
    worth: float  # a log-worth, centred on 0 or on the reference item
    worth_low: float | None = None
    worth_high: float | None = None
    place_low: int | None = None  # the best place that the data leave open
    place_high: int | None = None
    chance_first: float | None = None
    people: float  # who compared it with another item, under the survey weights
    answers: float  # in which they did so
    first_share: float  # of those answers
    top3_share: float
    last_share: float
    place_shares: list[float]  # for each of the first 20 places


@dataclass(frozen=True)
class Leaderboard:
    standings: list[Standing]
    p_all_equal: float | None = None
    errors: dict[str, str | int] | None = None  # the independent `unit`, and their `count`
    separate: list[list[str]] = field(default_factory=list)  # sets that no comparison joins


def leaderboard_of(
    orders: Orders, seed: int = 0, reference: str | None = None, intervals: bool = True
) -> Leaderboard:
    """The leaderboard of the same people, without the items that none of them compared."""
    population = orders.population
    worths = orders.worths
    names = population.names_of(worths.items)
    if reference is not None and reference not in names:
        raise OptionError(f"{option('reference')}: no answer compares {reference!r}")
    n = len(names)
    if not n:
        return Leaderboard([])
    anchor = None if reference is None else names.index(reference)
    answers, *places, last = by_place(population, population.weights)[:, worths.items]
    shares = np.transpose(places) / answers[:, None]
    columns = {
        "name": np.array(names, object),
        "worth": worths.values - (0 if anchor is None else worths.values[anchor]),
        "people": answers if population.one_each else _people_by_item(orders),
        "answers": answers,
        "first_share": shares[:, 0],
        "top3_share": shares[:, :3].sum(axis=1).clip(max=1),
        "last_share": last / answers,
        "place_shares": shares,
    }

    def standings() -> list[Standing]:
        rows = zip(*(column[worths.ranks].tolist() for column in columns.values()), strict=True)
        return [Standing(**dict(zip(columns, row, strict=True))) for row in rows]

    if not intervals:
        return Leaderboard(standings())
    if orders.majorities is None or bytes_needed(n) > orders.resources.memory:
        need = memory_need(bytes_needed(len(population.listed)), orders.resources.memory)
        message = f"the worths have no intervals: for {n:,} items those need {need}"
        warnings.warn(message, PartialResultWarning, stacklevel=3)
        return Leaderboard(standings())
    size = len(worths.answers)
    seconds = _SECONDS_PER_PRODUCT * n**2 * (10 * n + size) + _SECONDS_PER_CELL * n * size
    announce(f"the intervals of {n:,} worths", seconds, [option("truncate", 10)])
    sample = Sample.of(population, worths)
    uncertainty = Uncertainty.of(sample)
    columns["worth_low"], columns["worth_high"] = uncertainty.intervals(anchor)
    columns["place_low"], columns["place_high"] = uncertainty.places()
    columns["chance_first"] = uncertainty.chances_of_first(seed)
    ranked = worths.items[worths.ranks]
    connected = groups_of(orders.majorities.connected_sets()[ranked])
    sets = [population.names_of(ranked[members]) for _, members in connected]
    return Leaderboard(
        standings=standings(),
        p_all_equal=all_equal(sample),
        errors={"unit": sample.unit, "count": sample.size},
        separate=sorted(sets, key=len, reverse=True) if len(sets) > 1 else [],
    )


def warn_of_separate_sets(board: Leaderboard, comparisons: str = "the comparisons") -> None:
    if board.separate:
        first, second, *_ = board.separate
        warnings.warn(
            f"{comparisons} do not connect the items: they fall into {len(board.separate):,} "
            f"sets, and nothing says how {first[0]!r} compares with {second[0]!r}",
            DesignWarning,
            stacklevel=4,
        )


def _people_by_item(orders: Orders) -> Floats:
    """The summed weight of the people who compared each item, in however many answers."""
    population = orders.population
    stated = stated_by(population)
    rows = stated.rows
    compares = np.isin(np.arange(len(stated)), orders.worths.answers)
    saw_all = population.answers @ (compares & (stated.reaches() > rows.lengths)) > 0
    layout = (compares.repeat(rows.lengths), rows.members, rows.offsets)
    saw = population.answers.astype(np.bool_) @ csr_array(layout, shape=(len(rows), stated.n))
    people = (population.row_mass * ~saw_all) @ saw + population.row_mass @ saw_all
    return np.asarray(people[orders.worths.items])


def by_place(population: Population, of_answers: Floats, places: int = MOST_PLACES) -> Floats:
    """The rows of `_place_table`, summed for each item with these weights of the answers."""
    stated = stated_by(population)
    can_draw = stated.can_draw
    sums = np.zeros((2 + min(stated.n, places), stated.n))
    for shape, rows, members in stated.rows.by_shape():
        weights = of_answers[rows]
        if len(shape.sizes) == 1 and shape.zones.free:  # a screen with no choice says nothing
            weights = weights * can_draw[rows]
        table = _place_table(shape, population.n, len(sums) - 2)
        # Every item first counts as an unnamed one, and the named ones mend that.
        sums += weights.sum() * table[:, -1:]
        lines, slots = np.nonzero(table[:, :-1] != table[:, -1:])
        excess = np.outer(weights, table[lines, slots] - table[lines, -1])
        np.add.at(sums.reshape(-1), (lines * stated.n + members[:, slots]).ravel(), excess.ravel())
    return sums.clip(0)


def _place_table(shape: Shape, n: int, places: int) -> Floats:
    """By slot: whether it is compared at all, its share of each first place, and of the last.

    A chain gives places among its own items. An item shares the places that its stated pairs
    leave open, but those that a top-k list leaves out have none.
    """
    wins, losses = slot_tallies(shape, n)
    compared = wins + losses + slot_draws(shape) > 0
    size = reach(shape, n)
    at = np.r_[:places, size - 1][:, None]
    shares = compared * ((losses <= at) & (at < size - wins)) / (size - wins - losses).clip(1)
    if not wins[-1] and n - shape.k > 1:
        shares[:, -1] = 0
    return np.vstack([compared, shares])


@dataclass(frozen=True)
class Transfer:
    """The second choices on the ballots that put one item first."""

    item: str
    ballots: float  # under the survey weights
    next: dict[str, float]  # the share of them for each of the commonest second choices
    none: float  # the share with no single second choice


def transfers_of(population: Population, order: Ints) -> list[Transfer]:
    """For the first items of the order. There are none unless every answer is a whole ballot."""
    if population.partial or population.screens.any():
        return []
    count = len(population.listed)
    first = items_at(population, 0)
    second = items_at(population, 1) % (count + 1)  # the last number stands for no item
    if (second == count).all():
        return []
    transfers = []
    for item in order[:MOST_PAIRED].tolist():
        ballots = np.bincount(second[first == item], population.weights[first == item], count + 1)
        if ballots.any():
            shares = ballots / ballots.sum()
            commonest = [at for at in strongest(shares[:-1], LISTED).tolist() if shares[at]]
            transfers.append(
                Transfer(
                    item=population.names[item],
                    ballots=float(ballots.sum()),
                    next={population.names[at]: float(shares[at]) for at in commonest},
                    none=float(shares[-1]),
                )
            )
    return transfers
