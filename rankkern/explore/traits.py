"""What anyone can read off a ranking: where each item stands, and which of two comes first.

Both rest on the stated pairs. Where all rankings are complete (total orders, top-k lists, ties),
everyone has weighed every pair, and a tie counts half each way. Otherwise a pair counts only
among those who stated it. Items are numbered as `Population.listed` has them.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rankkern.people.population import Population
from rankkern.preferences.stated import slot_order
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Flags, Floats, Ints, chunks, offsets_of

MOST_PAIRED = 60  # among more items, pairs are drawn from those whose positions stand out
LISTED = 5

_BATCH_VALUES = 2**19
_ROUNDING = 1e-11

_slot_order = lru_cache(maxsize=1)(slot_order)


class Sums(NamedTuple):
    """Of a trait from -1 to 1, over the people who have it: Σ w, Σ w·trait and Σ w·trait²."""

    weight: Floats
    first: Floats
    second: Floats

    @property
    def means(self) -> Floats:
        """NaN where nobody has the trait."""
        return np.asarray(self.first / np.where(self.weight > 0, self.weight, np.nan))


class Traits:
    """Sums over the distinct rankings, with a leading axis for the columns of the weights."""

    def __init__(self, population: Population) -> None:
        self._n = population.n
        self._listed = len(population.listed)
        self.partial = population.partial
        self._by_shape = list(population.listed_rows.by_shape())
        # Among chains, an item that nobody names takes no place from the others.
        self.places = self._listed if self.partial else self._n

    def items(self, weights: Floats) -> Sums:
        """An item's trait is its mean sign against the others, and weighs as its pairs do."""
        sums = np.zeros((3, weights.shape[1], self._listed))
        for shape, numbers, members in self._by_shape:
            wins, losses = tallies(shape, self.places)
            pairs = wins + losses if self.partial else np.full(len(wins), self._n - 1.0)
            net = wins - losses
            for totals, values in zip(sums, (pairs, net, net**2 / pairs.clip(1)), strict=True):
                for total, column in zip(totals, weights[numbers].T, strict=True):
                    excess = np.outer(column, values[:-1] - values[-1])
                    total += np.bincount(members.ravel(), excess.ravel(), self._listed)
                    total += column.sum() * values[-1]
        return Sums(*sums)

    def as_positions(self, items: Sums) -> Floats:
        """Each item's mean position, where 1 is the best."""
        return (self.places + 1) / 2 - (self.places - 1) / 2 * items.means

    def positions(self, weights: Floats) -> Floats:
        return self.as_positions(self.items(weights))

    def pairs(self, weights: Floats, items: Ints) -> Sums:
        """A pair's trait is 1 if a is above b, and -1 if below, for each a and b of these items."""
        wins = self.wins(weights, items)
        stated = wins + wins.mT
        everyone = np.broadcast_to(weights.sum(axis=0)[:, None, None], wins.shape)
        return Sums(stated if self.partial else everyone, wins - wins.mT, stated)

    def wins(self, weights: Floats, items: Ints) -> Floats:
        """Σ weight over those who state a above b. A row costs at most its length squared."""
        size = len(items) + 1  # the last stands for all the others
        column_of = np.full(self._listed, size - 1)
        column_of[items] = np.arange(size - 1)
        wins = np.zeros((weights.shape[1], size, size))
        for shape, numbers, members in self._by_shape:
            width = min(shape.k, size - 1)
            rest = np.array(shape.k)
            for part in chunks(slice(0, len(numbers)), max(1, _BATCH_VALUES // (width + 1) ** 2)):
                columns = column_of[members[part]]
                slots = np.argsort(columns, axis=1)[:, :width] if width < shape.k else None
                if slots is None:
                    slots = np.arange(width)[None]
                columns = np.take_along_axis(columns, slots, axis=1)
                # A named item first meets all others as if they were unnamed; then that is mended.
                over, under = above(shape, slots, rest), above(shape, rest, slots)
                both = above(shape, slots[:, :, None], slots[:, None, :]).astype(np.int8)
                both = both - over[:, :, None] - under[:, None, :]
                cells = (size * columns[:, :, None] + columns[:, None, :]).ravel()
                for total, column in zip(wins, weights[numbers[part]].T, strict=True):
                    amounts = (column[:, None, None] * both).ravel()
                    total += np.bincount(cells, amounts, size**2).reshape(size, size)
                    for view, flags in (total.T, over), (total, under):
                        view += np.bincount(
                            columns.ravel(), (column[:, None] * flags).ravel(), size
                        )
        wins[np.abs(wins) <= _ROUNDING * np.abs(weights).sum(axis=0)[:, None, None]] = 0
        return wins[:, :-1, :-1]


def above(shape: Shape, first: Ints, second: Ints) -> Flags:
    """Whether one slot is stated above another. Slot k stands for every unnamed item."""
    if not shape.layered:
        return np.asarray(_slot_order(shape)[first, second])
    # A layered ranking may be too long for a table. Each slot spans a range of levels.
    groups = np.repeat(np.arange(len(shape.sizes)), shape.size_array)
    best = np.append(groups, shape.above - 0.5)
    worst = np.append(groups, len(shape.sizes) - shape.below - 0.5)
    return np.asarray(worst[first] < best[second])


def tallies(shape: Shape, n: int) -> tuple[Floats, Floats]:
    """How many of n items are stated below each slot, and above it. The last slot is unnamed."""
    slots = np.arange(shape.k)
    rest = np.array(shape.k)
    if shape.layered:
        ends = offsets_of(shape.size_array)
        wins, losses = (
            np.repeat(each, shape.size_array) for each in (shape.k - ends[1:], ends[:-1])
        )
    else:
        named = _slot_order(shape)[:-1, :-1]
        wins, losses = named.sum(axis=1), named.sum(axis=0)
    over = above(shape, slots, rest)
    under = above(shape, rest, slots)
    unnamed = float(n - shape.k)
    return (
        np.append(wins + unnamed * over, under.sum()),
        np.append(losses + unnamed * under, over.sum()),
    )


def shares_of(pairs: Sums) -> Floats:
    """The share who put a above b."""
    return np.clip((1 + pairs.means) / 2, 0, 1)


def known(values: Floats) -> list[float | None]:
    """Fit for JSON, which has no NaN."""
    return list(np.where(np.isnan(values), None, values).tolist())  # type: ignore[call-overload]


def contrast(sums: Sums) -> Floats:
    """How far each trait's means lie apart between the columns, with each weighed by its size.

    A trait that few people have counts for less, so that chance does not put it first.
    """
    means = np.nan_to_num(sums.means)
    weight = sums.weight.sum(axis=0)
    pooled = sums.first.sum(axis=0) / np.where(weight > 0, weight, 1)
    between = (sums.weight * (means - pooled) ** 2).sum(axis=0)
    return np.asarray(np.sqrt(between.clip(0) / (weight.max() or 1.0)))


def strongest(sizes: Floats | Ints, count: int) -> Ints:
    """The indices of the largest sizes. Those that only rounding tells apart keep their order."""
    return np.argsort(-np.round(sizes, 10), kind="stable")[:count]


def pair_candidates(sizes: Floats) -> Ints:
    """The items whose pairs are examined, from how much each item stands out."""
    return np.sort(strongest(sizes, MOST_PAIRED))


def strongest_pairs(leads: Floats, count: int) -> list[tuple[int, int]]:
    """The pairs (a, b) with the largest positive leads, from an antisymmetric matrix."""
    found = strongest(leads.ravel(), count).tolist()
    return [divmod(at, len(leads)) for at in found if leads.flat[at] > 1e-10]
