"""What anyone can read off a ranking: where each item stands, and which of two comes first.

Both are means over the total orders that agree with the ranking, so tied items come first half
the time each, and the items left off a top-k list share the remaining places.
"""

from collections.abc import Iterator

import numpy as np

from rankkern.positions.means import item_means
from rankkern.positions.pair_weights import PairLaw, Separable
from rankkern.spaces.population import Population
from rankkern.support.arrays import Floats, Ints, chunks

MOST_PAIRED = 60  # among more items, pairs are drawn from those whose positions stand out
LISTED = 5

_BATCH_VALUES = 2**19


class Traits:
    """Sums of traits over the distinct rankings, with a row for each column of weights."""

    def __init__(self, population: Population) -> None:
        n = self._n = population.n
        self._by_shape = list(population.rows.by_shape())
        places = np.arange(n, dtype=np.float64) - (n - 1) / 2
        self._places = [item_means(places, shape) for shape, _, _ in self._by_shape]
        concordance = Separable.by_worse(np.broadcast_to(1.0, (n, 1)), centre=0.5)
        self._laws = [concordance.law(shape) for shape, _, _ in self._by_shape]

    def places(self, weights: Floats, power: int = 1) -> Floats:
        """Σ weight · (position - the middle position)^power, for each item."""
        sums = np.zeros((weights.shape[1], self._n))
        for (_, numbers, members), places in zip(self._by_shape, self._places, strict=True):
            values = places**power
            for total, column in zip(sums, weights[numbers].T, strict=True):
                excess = np.outer(column, values[:-1] - values[-1])
                total += np.bincount(members.ravel(), excess.ravel(), self._n)
                total += column.sum() * values[-1]
        return sums

    def positions(self, weights: Floats) -> Floats:
        """Each item's mean position, where 1 is the best."""
        return np.asarray(self.places(weights / weights.sum(axis=0)) + (self._n + 1) / 2)

    def signs(self, weights: Floats, items: Ints, power: int = 1) -> Floats:
        """Σ weight · (P(a above b) - P(b above a))^power, for each a and b of these items."""
        sums = np.zeros((weights.shape[1], len(items) ** 2))
        for numbers, signs in self._pair_signs(items):
            sums += weights[numbers].T @ signs.reshape(len(numbers), -1) ** power
        return sums.reshape(-1, len(items), len(items))

    def above(self, weights: Floats, items: Ints) -> Floats:
        """The share of the people who put a above b."""
        return np.clip((1 + self.signs(weights / weights.sum(axis=0), items)) / 2, 0, 1)

    def _pair_signs(self, items: Ints) -> Iterator[tuple[Ints, Floats]]:
        column_of = np.full(self._n, len(items))
        column_of[items] = np.arange(len(items))
        for (shape, numbers, members), law in zip(self._by_shape, self._laws, strict=True):
            for part in chunks(slice(0, len(numbers)), max(1, _BATCH_VALUES // len(items) ** 2)):
                slots = np.full((len(numbers[part]), len(items) + 1), shape.k)
                np.put_along_axis(slots, column_of[members[part]], np.arange(shape.k), axis=1)
                yield numbers[part], _signs_of_slots(law, slots[:, :-1])


def _signs_of_slots(law: PairLaw, slots: Ints) -> Floats:
    first, second = slots[:, :, None], slots[:, None, :]
    if law.levels is None:
        table = 2 * law.dense()[:, :, 0] - 1
        np.fill_diagonal(table, 0.0)
        return np.asarray(table[first, second])
    # A layered ranking may be too long for a table.
    unnamed, levels = len(law.levels), np.append(law.levels, 0)
    lead = np.append(2 * law.over_rest[:, 0] - 1, 0.0)
    signs = np.where(second == unnamed, lead[first], np.sign(levels[second] - levels[first]))
    return np.where(first == unnamed, -lead[second], signs)


def strongest(sizes: Floats, count: int) -> Ints:
    """The indices of the largest sizes. Those that only rounding tells apart keep their order."""
    return np.argsort(-np.round(sizes, 10), kind="stable")[:count]


def pair_candidates(sizes: Floats) -> Ints:
    """The items whose pairs are examined, from how much each item stands out."""
    return np.sort(strongest(sizes, MOST_PAIRED))


def strongest_pairs(leads: Floats, count: int) -> list[tuple[int, int]]:
    """The pairs (a, b) with the largest positive leads, from an antisymmetric matrix."""
    found = strongest(leads.ravel(), count).tolist()
    return [divmod(at, len(leads)) for at in found if leads.flat[at] > 1e-10]
