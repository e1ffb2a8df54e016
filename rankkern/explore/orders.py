"""The three rules for a consensus: a kernel's density, Kemeny's, and the worths'."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.explore.kernel_choice import STATED_PAIRS
from rankkern.explore.leaderboard import Worths
from rankkern.explore.majorities import BYTES_PER_PAIR, Majorities, nearest_keeping
from rankkern.explore.traits import Traits, strongest
from rankkern.operators.kernel import ScaledKernel
from rankkern.people.population import Population
from rankkern.preferences.stated import Stated
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Flags, Floats, Ints
from rankkern.support.resources import Resources, memory_need

STARTS = 16

_TAU = STATED_PAIRS | {"name": "kendall"}  # whose densest order is Kemeny's


@dataclass(frozen=True)
class Found:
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
        self, population: Population, given: Rankings | None, count: int, resources: Resources
    ) -> None:
        self._population = population
        self._given = given
        self._count = count
        self._resources = resources
        self._size = len(population.listed)
        self.traits = Traits(population)
        self.positions = self.traits.positions(population.weights[:, None])[0]
        self.borda = strongest(-self.positions, self._size)
        fits = BYTES_PER_PAIR * self._size**2 <= resources.memory
        self.majorities = Majorities(population) if fits else None

    @cached_property
    def worths(self) -> Worths:
        return Worths(self._population, self._population.units(), self._resources.memory)

    @cached_property
    def kemeny(self) -> tuple[Ints, bool]:
        order, proved = self._all_pairs().kemeny(self._keep)
        if self._given is None:  # an item that nobody compared could go anywhere
            order = order[np.argsort(np.isnan(self.positions[order]), kind="stable")]
        return order, proved

    def by_density(self, scaled: ScaledKernel, starts: int, rng: np.random.Generator) -> Found:
        from rankkern.explore.density import density_of  # the other rules need no transform

        population = self._population
        scaled = scaled.with_widths(population.rankings, self._resources)
        is_tau = scaled.about(population.n) == _TAU
        if is_tau and not population.partial and self._size < population.n:
            return self.by_kemeny()
        density = density_of(population, scaled, self._resources)
        given = None if self._given is None else self._given.rows
        guess = with_all_items(population, self.borda)
        peaks = density.peaks(population.weights, guess, self._count, given, starts=starts, rng=rng)
        return Found(
            "density",
            density.method,
            [listed_order(population, order) for order in peaks.orders],
            peaks.densities.tolist(),
            peaks.tied,
            peaks.guess_density,
            scaled.about(population.n),
            peaks.reached,
        )

    def by_kemeny(self) -> Found:
        (order, proved) = self.kemeny
        majorities = self._all_pairs()
        losses = majorities.gains[order[:-1], order[1:]]
        method = "exhaustive" if proved else "local search"
        return self._around("kemeny", method, order, losses, majorities.tolerance)

    def by_worth(self) -> Found:
        """The prior alone may not overturn what nobody disputes."""
        worths = self.worths
        scores = np.full(self._size, worths.values.min(initial=0) - 1)
        scores[worths.items] = worths.values.round(5)
        order = strongest(scores, self._size)
        if self.majorities or self._given is not None:
            order = nearest_keeping(order, scores, self._all_pairs().undisputed(self._keep))
        return self._around("worth", "worth", order, np.abs(np.diff(scores[order])), 0.0)

    def _around(self, rule: str, method: str, order: Ints, losses: Floats, tie: float) -> Found:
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
        about = dict(STATED_PAIRS if self._population.partial else _TAU)
        return Found(rule, method, orders, scores, 1 + int((losses <= tie).sum()), borda, about)

    @cached_property
    def _keep(self) -> Flags:
        if self._given is None:
            return np.zeros((self._size, self._size), dtype=np.bool_)
        listed, rows = self._population.listed, self._given.rows
        rows = replace(rows, members=np.searchsorted(listed, rows.members))
        return np.asarray(Stated(rows, listed).ahead()[0])

    def _all_pairs(self) -> Majorities:
        if self.majorities is None:
            need = memory_need(BYTES_PER_PAIR * self._size**2, self._resources.memory)
            raise ReachError(
                f"the head-to-head counts of {self._size:,} items need {need}; raise it, or use "
                "--method worth without --given"
            )
        return self.majorities


def with_all_items(population: Population, order: Ints) -> Ints:
    """From an order of the listed items to one of all n, with the others beside `*`."""
    others = np.setdiff1d(np.arange(population.n), population.listed)
    at = int(population.multiples[order].argmax()) + 1
    return np.insert(population.listed[order], at, others)


def listed_order(population: Population, order: Ints) -> Ints:
    return np.searchsorted(population.listed, order[np.isin(order, population.listed)])
