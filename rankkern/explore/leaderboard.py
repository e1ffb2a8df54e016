"""Each item's worth with its uncertainty, and how often it took each place."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from rankkern.errors import DesignWarning, PartialResultWarning, ReachError
from rankkern.explore.traits import strongest, tallies
from rankkern.people.population import Cells, Population
from rankkern.preferences.likelihood import PlackettLuce
from rankkern.preferences.stated import Stated, reach
from rankkern.preferences.uncertainty import Uncertainty, all_equal, bytes_needed, components
from rankkern.preferences.worths import People, fit_worths
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints
from rankkern.support.notices import announce
from rankkern.support.resources import memory_need

MOST_PLACES = 20

_SECONDS_PER_PRODUCT = 2e-10
_SECONDS_PER_CELL = 1.5e-7


@dataclass(frozen=True)
class Standing:
    """The intervals are 95%. They and the chance are None if they did not fit the memory."""

    name: str
    worth: float  # a log-worth, centred on 0
    worth_low: float | None
    worth_high: float | None
    place_low: int | None  # the best place that the data leave open
    place_high: int | None
    chance_first: float | None
    people: float  # who compared it with another item, under the survey weights
    first_share: float  # of those people
    top3_share: float
    place_shares: list[float]  # for each of the first 20 places


class Worths:
    """Fitted to some of a population's people, among the items that they compare."""

    def __init__(self, population: Population, units: Cells, memory: int) -> None:
        rows = population.listed_rows.take(units.kinds)
        count = len(population.listed)
        everything = any(reach(shape, count) > shape.k for shape in rows.shapes)
        also = np.arange(count if everything else 0)
        self.stated = Stated.of(replace(population.rankings, written=rows), also)
        self.items = self.stated.items
        n = self.stated.n
        if 48 * n**2 > memory and not all(map(PlackettLuce.takes, rows.shapes)):
            raise ReachError(
                f"worths from ties or partial orders of {n:,} items need "
                f"{memory_need(48 * n**2, memory)}; raise it, or shorten the rows with --truncate"
            )
        self.speaks = bool(n and self.stated.pair_counts().any())
        if self.speaks:
            self.people = People.of(self.stated, units.counts, units.weights)
        self.values = fit_worths(self.stated, self.people) if self.speaks else np.zeros(n)

    @property
    def ranks(self) -> Ints:
        """Places in `items`, best first. The fit is no finer than this rounding."""
        return strongest(self.values.round(5), len(self.values))


@dataclass(frozen=True)
class Leaderboard:
    standings: list[Standing]
    p_all_equal: float | None
    separate: list[list[str]]  # the sets of items that no comparison joins, if there are several


def leaderboard(
    population: Population, worths: Worths, wins: Floats | None, seed: int, memory: int
) -> Leaderboard:
    """`wins` is among all the listed items."""
    if not worths.speaks:
        return Leaderboard([], None, [])
    stated = worths.stated
    names = population.spell(worths.items)
    n = worths.stated.n
    columns: list[list[float | None]] = [[None] * n] * 5
    p_value = None
    sets = []
    if wins is None or bytes_needed(n) > memory:
        warnings.warn(
            f"the worths have no intervals: for {n:,} items those need "
            f"{memory_need(bytes_needed(n), memory)}",
            PartialResultWarning,
            stacklevel=3,
        )
    else:
        seconds = _SECONDS_PER_PRODUCT * n**2 * (10 * n + len(stated))
        seconds += _SECONDS_PER_CELL * n * len(stated)
        announce(f"the intervals of {n:,} worths", seconds, ["--truncate 10"])
        errors = Uncertainty.of(stated, worths.people, worths.values)
        parts = *errors.intervals(), *errors.places(), errors.chances_of_first(seed)
        columns = [each.tolist() for each in parts]
        p_value = all_equal(stated, worths.people)
        sets = _separate(wins[np.ix_(worths.items, worths.items)], worths.ranks, names)
    people, places = (each[worths.items] for each in _by_place(population))
    shares = places / people[:, None]
    standings = [
        Standing(
            names[at],
            float(worths.values[at]),
            *(column[at] for column in columns),  # type: ignore[call-arg]
            float(people[at]),
            float(shares[at, 0]),
            float(shares[at, :3].sum()),
            shares[at].tolist(),
        )
        for at in worths.ranks.tolist()
    ]
    return Leaderboard(standings, p_value, sets)


def _separate(wins: Floats, order: Ints, names: list[str]) -> list[list[str]]:
    numbers = components(wins).tolist()
    sets = dict[int, list[str]]()
    for item in order.tolist():
        sets.setdefault(numbers[item], []).append(names[item])
    if len(sets) == 1:
        return []
    first, second, *_ = found = sorted(sets.values(), key=len, reverse=True)
    warnings.warn(
        f"the comparisons do not connect the items: they fall into {len(found):,} sets, and "
        f"nothing says how {first[0]!r} compares with {second[0]!r}",
        DesignWarning,
        stacklevel=4,
    )
    return found


def _by_place(population: Population) -> tuple[Floats, Floats]:
    """The people who compared each item; and by [item, place], those who put it there."""
    count = len(population.listed)
    sums = np.zeros((1 + min(count, MOST_PLACES), count))
    for shape, numbers, members in population.listed_rows.by_shape():
        weights = population.weights[numbers]
        for total, values in zip(
            sums, place_table(shape, population.n, len(sums) - 1), strict=True
        ):
            slots = np.flatnonzero(values[:-1] != values[-1])
            excess = np.outer(weights, values[slots] - values[-1])
            total += np.bincount(members[:, slots].ravel(), excess.ravel(), count)
            total += weights.sum() * values[-1]
    return sums[0], sums[1:].T.clip(0)


def place_table(shape: Shape, n: int, places: int) -> Floats:
    """By slot: whether it is compared at all, and then its share of each of the first places.

    A chain gives places among its own items. An item shares the places that its stated pairs
    leave open, but those that a top-k list leaves out have none.
    """
    wins, losses = tallies(shape, n)
    compared = wins + losses > 0
    last = reach(shape, n) - wins
    at = np.arange(places)[:, None]
    shares = compared * ((losses <= at) & (at < last)) / (last - losses).clip(1)
    if not wins[-1] and n - shape.k > 1:
        shares[:, -1] = 0
    return np.vstack([compared, shares])
