"""What anyone can read off the answers: where each item stands, and which of two comes first.

Both rest on the stated pairs. Where all answers are complete (total orders, top-k lists, ties),
everyone has weighed every pair, and a tie counts half each way. Otherwise a pair counts only
among those who stated it, or for whom it was a draw. Items are numbered as in `Population.listed`.
"""

from typing import NamedTuple

import numpy as np

from rankkern.people.population import Population
from rankkern.preferences.stated import Stated, reach, slot_draws, slot_tallies
from rankkern.support.arrays import Floats, Ints

MOST_PAIRED = 60  # among more items, pairs are drawn from those whose positions stand out
LISTED = 5  # how many items or pairs a summary names


def stated_by(population: Population) -> Stated:
    """The stated pairs of the distinct answers, among the listed items."""
    rows = population.listed_rows
    # Only the written form shows draws. Otherwise the canonical one is free of the rows' order.
    if (written := population.drawn | population.screens).any():
        both = rows.followed_by(population.listed_written)
        rows = both.take(np.arange(len(population)) + len(population) * written)
    return Stated(rows, population.listed, population.screens)


def items_at(population: Population, place: int) -> Ints:
    """The item that each distinct answer puts alone in this place, from 0; or else -1.

    A chain gives places among its own items.
    """
    items = np.full(len(population), -1)
    for shape, rows, members in population.listed_rows.by_shape():
        wins, losses = (each[:-1] for each in slot_tallies(shape, population.n))
        size = reach(shape, population.n)
        for slot in np.flatnonzero((losses == place) & (wins == size - 1 - place) & (size > 1)):
            items[rows] = members[:, slot]
    return items


class Sums(NamedTuple):
    """Of a value from -1 to 1, over the answers that have one: Σ w, Σ w·value and Σ w·value²."""

    weight: Floats
    first: Floats
    second: Floats

    @property
    def means(self) -> Floats:
        """NaN where no answer has a value."""
        return np.asarray(self.first / np.where(self.weight > 0, self.weight, np.nan))

    @property
    def shares(self) -> Floats:
        """For pairs, the share who put a above b, with half of the ties."""
        return np.clip((1 + self.means) / 2, 0, 1)

    def contrast(self) -> Floats:
        """How far the means lie apart between the columns, each weighed by its size.

        A value that few answers have counts for less, so that chance does not put it first.
        """
        means = np.nan_to_num(self.means)
        weight = self.weight.sum(axis=0)
        pooled = self.first.sum(axis=0) / np.where(weight > 0, weight, 1)
        between = (self.weight * (means - pooled) ** 2).sum(axis=0)
        return np.asarray(np.sqrt(between.clip(0) / (weight.max(initial=0) or 1.0)))


class PairStatistics:
    """Sums under weights by [distinct answer, column]. Each result has the columns first."""

    def __init__(self, population: Population) -> None:
        self.stated = stated_by(population)
        self.partial = population.partial
        # Among chains, an item that nobody names takes no place from the others.
        self.places = self.stated.n if self.partial else population.n

    def items(self, weights: Floats) -> Sums:
        """An item's value is its mean sign against the others, and weighs as its pairs do."""
        sums = np.zeros((3, weights.shape[1], self.stated.n))
        can_draw = self.stated.can_draw
        for shape, rows, members in self.stated.rows.by_shape():
            wins, losses = slot_tallies(shape, self.places)
            net = wins - losses
            if self.partial:
                pairs = wins + losses + np.outer(can_draw[rows], slot_draws(shape))
            else:
                pairs = np.full(len(net), self.places - 1.0)
            for totals, values in zip(sums, (pairs, net, net**2 / pairs.clip(1)), strict=True):
                unnamed = values[..., -1:]
                excess = values[..., :-1] - unnamed
                for total, column in zip(totals, weights[rows].T[:, :, None], strict=True):
                    total += np.bincount(members.ravel(), (column * excess).ravel(), len(total))
                    total += (column * unnamed).sum()
        return Sums(*sums)

    def as_positions(self, items: Sums) -> Floats:
        """Each item's mean position, where 1 is the best."""
        return (self.places + 1) / 2 - (self.places - 1) / 2 * items.means

    def positions(self, weights: Floats) -> Floats:
        return self.as_positions(self.items(weights))

    def pairs(self, weights: Floats, items: Ints) -> Sums:
        """A pair's value is 1 if a is above b, and -1 if below, for each a and b of these items."""
        wins = self.stated.wins(weights, items)
        ordered = wins + wins.mT
        if self.partial:
            weighed = ordered + self.stated.draws(weights, items)
        else:
            weighed = np.broadcast_to(weights.sum(axis=0)[:, None, None], wins.shape)
        return Sums(weighed, wins - wins.mT, ordered)


def nan_to_none(values: Floats) -> list[float | None]:
    """The values as JSON can hold them."""
    return list(np.where(np.isnan(values), None, values).tolist())  # type: ignore[call-overload]


def strongest(sizes: Floats | Ints, count: int) -> Ints:
    """The indices of the largest sizes. Those that only rounding tells apart keep their order."""
    return np.argsort(-np.round(sizes, 10), kind="stable")[:count]


def pair_candidates(sizes: Floats) -> Ints:
    """The items whose pairs are examined, from how much each item stands out."""
    return np.sort(strongest(sizes, MOST_PAIRED))


def strongest_pairs(leads: Floats, count: int) -> list[tuple[int, int]]:
    """The pairs (a, b) with the largest positive leads, from an antisymmetric matrix."""
    cells = strongest(leads.ravel(), count).tolist()
    return [divmod(cell, len(leads)) for cell in cells if leads.flat[cell] > 1e-10]
