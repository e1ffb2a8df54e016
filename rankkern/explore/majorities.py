"""The head-to-head counts of all items, and the orders that follow from them."""

import numpy as np

from rankkern.people.population import Population
from rankkern.preferences.stated import Stated
from rankkern.preferences.uncertainty import components
from rankkern.search.kemeny import best_orders
from rankkern.support.arrays import Flags, Floats, Ints

BYTES_PER_PAIR = 48

_ROUNDING = 1e-12


class Majorities:
    def __init__(self, population: Population) -> None:
        self.wins = Stated(population.listed_rows, population.listed).wins(population.weights)
        self.gains = self.wins - self.wins.T
        weighed = population.people * population.n * (population.n - 1) / 2
        if population.partial:
            weighed = self.wins.sum() or 1.0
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

    def kemeny(self, keep: Flags) -> tuple[Ints, bool]:
        """The order of most agreement, and whether that is proved."""
        orders, proved = best_orders(self.gains, keep)
        return orders, bool(proved)

    def condorcet_winner(self) -> int | None:
        """Among the items that anybody compared."""
        compared = np.flatnonzero(self.wins.any(axis=0) | self.wins.any(axis=1))
        beaten = (self.wins > self.wins.T * (1 + _ROUNDING)).sum(axis=1)
        best = int(beaten.argmax())
        return best if beaten[best] == len(compared) - 1 else None

    def uneven(self) -> bool:
        """Whether some pairs were stated less than half as often as others."""
        stated = (self.wins + self.wins.T)[~np.eye(len(self.wins), dtype=np.bool_)]
        return bool(2 * stated.min() < stated.max())

    def undisputed(self, given: Flags) -> Flags:
        """`given`, and each stated pair that nothing contradicts, even through other items."""
        linked = (self.wins > 0) | given
        sets = components(linked, both_ways=True)
        return np.asarray(given | (linked & (sets[:, None] != sets)))


def nearest_keeping(order: Ints, scores: Floats, keep: Flags) -> Ints:
    """`order` sorts the scores. If it breaks `keep`, the order that keeps it at the least cost."""
    if not np.tril(keep[np.ix_(order, order)]).any():
        return order
    return best_orders(np.subtract.outer(scores, scores), keep).orders
