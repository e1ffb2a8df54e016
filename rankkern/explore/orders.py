"""The three rules for a consensus: Kemeny's, the worths' and a kernel's density."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankkern.operators import STATED_PAIRS, ScaledKernel
from rankkern.people.population import Population
from rankkern.preferences.majorities import BYTES_PER_PAIR, Majorities, nearest_keeping
from rankkern.preferences.stated import Stated
from rankkern.preferences.statistics import PairStatistics, strongest
from rankkern.preferences.worths import Worths
from rankkern.rankings.collection import Rankings
from rankkern.search.kemeny import best_orders
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats, Ints
from rankkern.support.resources import Resources

STARTS = 16

_FEW_RESTARTS = 100  # where Kemeny's order only stands beside another
_TAU = STATED_PAIRS | {"name": "kendall"}  # whose densest order is Kemeny's


@dataclass(frozen=True)
class BestOrders:
    rule: str
    method: str
    orders: list[Ints]  # of the listed items; the best order first
    densities: list[float | None]
    tied: int
    borda_density: float | None
    kernel: dict[str, Any]
    reached: int | None = None  # the starts that ended at the best density


class Orders:
    """Each rule gives up to `count` orders that agree with `given`."""

    def __init__(
        self,
        population: Population,
        resources: Resources,
        given: Rankings | None = None,
        count: int = 1,
    ) -> None:
        self.population = population
        self.resources = resources
        self._given = given
        self._count = count
        self._size = len(population.listed)
        self.positions = PairStatistics(population).positions(population.weights[:, None])[0]
        self.borda = strongest(-self.positions, self._size)
        fits = BYTES_PER_PAIR * self._size**2 <= resources.memory
        self.majorities = Majorities(population) if fits else None

    def overall(self) -> BestOrders:
        """The one default order: Kemeny's on complete rankings, and the worths' on the rest.

        Kemeny's never contradicts consistent majorities, but it is misled by uneven exposure.
        """
        if self.majorities is None or self.population.partial or self.population.screens.any():
            return self.by_worth()
        return self.by_kemeny()

    @cached_property
    def worths(self) -> Worths:
        return Worths.of(self.population, self.resources)

    def kemeny(self, thorough: bool = True) -> tuple[Ints, bool]:
        """The order of most agreement, and whether that is proved."""
        effort: dict[str, Any] = {"program": True} if thorough else {"restarts": _FEW_RESTARTS}
        order, proved = best_orders(self._all_pairs().gains, self._keep, **effort)
        if self._given is None:  # an item that nobody compared could go anywhere
            order = order[np.argsort(np.isnan(self.positions[order]), kind="stable")]
        return order, bool(proved)

    def by_density(self, scaled: ScaledKernel, starts: int, rng: np.random.Generator) -> BestOrders:
        from rankkern.explore.density import density_of  # the other rules need no transform

        population = self.population
        scaled = scaled.with_widths(population.points, self.resources)
        is_tau = scaled.about(population.n) == _TAU
        if is_tau and not population.partial and self._size < population.n:
            return self.by_kemeny()
        density = density_of(population, scaled, self.resources)
        given = None if self._given is None else self._given.rows
        guess = _with_all_items(population, self.borda)
        peaks = density.peaks(guess, self._count, given, starts=starts, rng=rng)
        return BestOrders(
            rule="density",
            method=density.method,
            orders=[_listed_order(population, order) for order in peaks.orders],
            densities=peaks.densities.tolist(),
            tied=peaks.tied,
            borda_density=peaks.guess_density,
            kernel=scaled.about(population.n),
            reached=peaks.reached,
        )

    def by_kemeny(self) -> BestOrders:
        order, proved = self.kemeny()
        majorities = self._all_pairs()
        losses = majorities.gains[order[:-1], order[1:]]
        method = "exhaustive" if proved else "local search"
        return self._around("kemeny", method, order, losses, majorities.tolerance)

    def by_worth(self) -> BestOrders:
        """The prior alone may not overturn what nobody disputes."""
        worths = self.worths
        scores = np.full(self._size, worths.values.min(initial=0) - 1)
        scores[worths.items] = worths.scores
        order = strongest(scores, self._size)
        if self.majorities or self._given is not None:
            order = nearest_keeping(order, scores, self._all_pairs().undisputed(self._keep))
        return self._around("worth", "worth", order, np.abs(np.diff(scores[order])), 0.0)

    def _around(
        self, rule: str, method: str, order: Ints, losses: Floats, tie: float
    ) -> BestOrders:
        """The runners-up are the swaps of neighbours that lose least."""
        if self._given is not None:
            losses = np.where(self._keep[order[:-1], order[1:]], np.inf, losses)
        orders = [order]
        for at in np.argsort(losses, kind="stable")[: self._count - 1].tolist():
            if np.isfinite(losses[at]):
                orders.append(np.r_[order[:at], order[at + 1], order[at], order[at + 2 :]])
        *scores, borda = (
            self.majorities.agreement(each) if self.majorities else None
            for each in (*orders, self.borda)
        )
        return BestOrders(
            rule=rule,
            method=method,
            orders=orders,
            densities=scores,
            tied=1 + int((losses <= tie).sum()),
            borda_density=borda,
            kernel=dict(STATED_PAIRS if self.population.partial else _TAU),
        )

    @cached_property
    def _keep(self) -> Flags:
        if self._given is None:
            return np.zeros((self._size, self._size), dtype=np.bool_)
        listed = self.population.listed
        rows = replace(self._given.rows, members=np.searchsorted(listed, self._given.rows.members))
        return np.asarray(Stated(rows, listed).ahead()[0])

    def _all_pairs(self) -> Majorities:
        self.resources.require(
            BYTES_PER_PAIR * self._size**2,
            f"a table of head-to-head counts for {self._size:,} items",
            f"Raise it, or use {option('method', 'worth')} without {option('given')}.",
        )
        assert self.majorities is not None
        return self.majorities


def _with_all_items(population: Population, order: Ints) -> Ints:
    """From an order of the listed items to one of all n, with the others beside `*`."""
    others = np.setdiff1d(np.arange(population.n), population.listed)
    at = int(population.multiples[order].argmax()) + 1
    return np.insert(population.listed[order], at, others)


def _listed_order(population: Population, order: Ints) -> Ints:
    return np.searchsorted(population.listed, order[np.isin(order, population.listed)])
