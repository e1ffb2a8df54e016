"""The head-to-head counts of all items, and the orders that follow from them."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from rankkern.people.population import Population
from rankkern.preferences.statistics import stated_by
from rankkern.search.kemeny import best_orders
from rankkern.support.arrays import Flags, Floats, Ints

BYTES_PER_PAIR = 48

_ROUNDING = 1e-12
_CONVINCING = 5  # unanswered wins; between equals, one side has so many once in 32 times


class Majorities:
    """Of the answers as given, so two items that never met have no count."""

    def __init__(self, population: Population) -> None:
        stated = stated_by(population)
        self.wins = stated.wins(population.weights)
        draws = stated.draws(population.weights)
        self._unbeaten = (self.wins > 0) | (draws > 0)  # whether a ever won or drew against b
        self.gains = self.wins - self.wins.T
        weighed = population.weights.sum() * population.n * (population.n - 1) / 2
        if population.partial:
            weighed = self.wins.sum() + draws.sum() / 2 or 1.0
        else:  # `*` has the pairs of all the items that it stands for
            self.gains *= np.outer(population.multiples, population.multiples)
        self.gains /= weighed
        self.tolerance = _ROUNDING * float(np.abs(self.gains).sum())

    def agreement(self, order: Ints) -> float:
        """The pairs that agree with the order less those that do not, as a share of all.

        On complete rankings this is the mean of Kendall's τ.
        """
        places = np.argsort(order)
        return float(self.gains.sum(where=places[:, None] < places))

    def condorcet_winner(self) -> int | None:
        """Among the items that anybody compared."""
        compared = np.flatnonzero(self._unbeaten.any(axis=0) | self._unbeaten.any(axis=1))
        beaten = (self.wins > self.wins.T * (1 + _ROUNDING)).sum(axis=1)
        best = int(beaten.argmax())
        return best if beaten[best] == len(compared) - 1 else None

    def uneven(self) -> bool:
        """Whether some pairs were stated less than half as often as others."""
        stated = (self.wins + self.wins.T)[~np.eye(len(self.wins), dtype=np.bool_)]
        return bool(2 * stated.min() < stated.max())

    def connected_sets(self) -> Ints:
        """A number for each item, which it shares with all that comparisons connect it to."""
        return np.asarray(connected_components(self._unbeaten, connection="weak")[1])

    def undisputed(self, given: Flags) -> Flags:
        """`given`, and each stated pair that nothing contradicts, even through other items.

        Once any answers contradict each other, a pair that was seldom stated may be luck.
        """
        count, sets = connected_components(self._unbeaten | given, connection="strong")
        stated = self.wins > 0 if count == len(sets) else self.wins >= _CONVINCING
        return np.asarray(given | (stated & (sets[:, None] != sets)))


def nearest_keeping(order: Ints, scores: Floats, keep: Flags) -> Ints:
    """`order` sorts the scores. If it breaks `keep`, the order that keeps it at the least cost."""
    if not np.tril(keep[np.ix_(order, order)]).any():
        return order
    return best_orders(np.subtract.outer(scores, scores), keep).orders
