"""The kernel density of a total order: its mean kernel value with everyone's rankings."""

from dataclasses import dataclass, replace

import numpy as np

from rankkern.errors import ReachError
from rankkern.fourier.transform import fft, ifft, permutations
from rankkern.kernels.base import LONGEST_SETUP
from rankkern.operators import ROUNDING, ScaledKernel, linear_scale
from rankkern.operators.terms import Termwise, termwise_form
from rankkern.people.points import Points
from rankkern.people.population import Population
from rankkern.positions.spreading import Spreading
from rankkern.preferences.stated import Stated
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.search.kemeny import obeying
from rankkern.search.peaks import Density, Sampled, best_near
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints
from rankkern.support.notices import announce
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources
from rankkern.support.units import format_seconds

MOST_LISTED = 9  # up to so many items, every order is scored

_NEARBY = 6  # orders around the peaks that are always looked at
_BYTES_PER_PAIR = 2
_SECONDS_PER_SUMMAND = 4e-9
_SWEEPS = 4  # about so many are needed from a random start


@dataclass(frozen=True)
class Peaks:
    """The best orders found, best first. Among equals, the one most like `guess` leads."""

    orders: Ints
    densities: Floats
    tied: int  # orders found with the best density
    guess_density: float
    reached: int | None  # the starts that ended at the best density; None if all orders were scored


def density_of(
    population: Population, scaled: ScaledKernel, resources: Resources
) -> "Listed | Searched":
    """The density of these people, ready to give its `peaks`."""
    kind = Listed if population.n <= MOST_LISTED and scaled.kernel.averages else Searched
    return kind(population, scaled, resources)


class _KernelDensity:
    def __init__(self, population: Population, scaled: ScaledKernel, resources: Resources) -> None:
        self._population = population
        self._n = population.n
        self._resources = replace(resources, kept={})  # the kernel's tables serve many calls
        self._cosine = scaled.scale == "cosine" and scaled.kernel.averages
        self._scaled = (
            replace(scaled, scale=linear_scale(scaled.kernel)) if self._cosine else scaled
        )
        self._factors = np.ones(len(population))  # take each ranking to the wanted scale
        resources.require(
            _BYTES_PER_PAIR * self._n**2,
            f"a search for the densest order of {self._n:,} items",
            f"{option('method', 'worth')} and {option('method', 'kemeny')} spend nothing on items "
            "that nobody names.",
        )
        self._identity = self._as_rankings(np.arange(self._n)[None])

    def _as_rankings(self, orders: Ints) -> Rankings:
        rows = Rows.of([Shape((1,) * self._n)], np.zeros(len(orders), np.int32), orders.ravel())
        return self._population.rankings.with_rows(rows)

    def _entry_seconds(self, data: Rankings) -> float:
        """The price of one kernel value between a total order and these. Refuses if it has none."""
        try:
            return self._scaled.price(self._identity, data, self._resources.memory).entry_seconds
        except ReachError as error:
            raise ReachError(
                f"a consensus is a total order, and {self._scaled.kernel.name} cannot score one of "
                f"{self._n:,} items against these rankings within {option('max_memory')}. "
                f"{option('kernel', 'kendall')} can, and so can adjacent, transposition or mallows "
                f"with {option('max_order', 2)}, up to about 70 items."
            ) from error

    def _measure(self) -> float:
        """A bound on the density. On the cosine scale, this sets the factors too."""
        population = self._population
        firsts = np.unique(population.rows.shape_ids, return_index=True)[1]
        examples = population.rankings[firsts]  # a length depends on the shape alone
        self._entry_seconds(examples)
        both = examples.with_rows(examples.rows.followed_by(self._identity.rows))
        by_shape = self._scaled.lengths(both, self._resources)  # in one call, with one set-up
        lengths = by_shape[-1] * by_shape[population.rows.shape_ids]
        if not self._cosine:
            return float(population.shares @ lengths)
        if not lengths.all():
            self._scaled.lengths(population.rankings, self._resources, warn=True)
        self._factors = 1 / np.where(lengths > 0, lengths, np.inf)
        return 1.0

    def _live(self) -> tuple[Ints, Floats]:
        """The answers that somebody gave, and the weight of each in the density."""
        live = np.flatnonzero(self._population.shares)
        return live, self._population.shares[live] * self._factors[live]


class Listed(_KernelDensity):
    """Sum the data once on the group, and smooth it there."""

    method = "exhaustive"

    def __init__(self, population: Population, scaled: ScaledKernel, resources: Resources) -> None:
        super().__init__(population, scaled, resources)
        self._orders = permutations(self._n)
        orders = self._as_rankings(self._orders)
        self._entry_seconds(orders)
        self._transform = fft(self._scaled.entries(self._identity, orders, self._resources)[0])
        if self._cosine:
            self._measure()

    def peaks(self, guess: Ints, count: int, given: Rows | None = None, **_: object) -> Peaks:
        n = self._n
        live, shares = self._live()
        # Items are renumbered by the guess, so that it is the first order of the list.
        number = np.argsort(guess).astype(np.int32)
        rows = _renumbered(self._population.rows.take(live), number)
        masses = Spreading(rows, n).spread(shares[:, None])[0]
        with serial_blas():
            # An order is the list π of its items, so K(π', π) = κ(π⁻¹π'): a convolution.
            densities = ifft({at: block @ self._transform[at] for at, block in fft(masses).items()})
        allowed = np.arange(len(densities))
        if given is not None:
            allowed = np.flatnonzero(
                Spreading(_renumbered(given, number), n).spread(np.ones((1, 1)))
            )
        peak = max(float(np.abs(block).max()) for block in self._transform.values())
        tolerance = ROUNDING * max(np.abs(densities).max(), peak * masses.mean())
        best, tied = _ranked(densities[allowed], tolerance, count)
        best = allowed[best]
        return Peaks(guess[self._orders[best]], densities[best], tied, float(densities[0]), None)


class Searched(_KernelDensity):
    """Climb from several starts."""

    method = "local search"

    def __init__(self, population: Population, scaled: ScaledKernel, resources: Resources) -> None:
        super().__init__(population, scaled, resources)
        self._terms = termwise_form(self._scaled, population.rankings, resources)
        self._tolerance = ROUNDING * self._measure()

    def _price(self, starts: int) -> None:
        n = self._n
        population = self._population
        if self._terms is not None:
            summands = sum(len(layout.gains.factors) for layout in self._terms.layouts)
            seconds = _SWEEPS * starts * n * summands * _SECONDS_PER_SUMMAND + starts * 1e-4
        else:
            each_order = len(population) * self._entry_seconds(population.rankings) + n * 1e-7
            seconds = _SWEEPS * starts * n**2 * each_order
            if seconds > LONGEST_SETUP:
                raise ReachError(
                    f"a search among the orders of {n:,} items would take about "
                    f"{format_seconds(seconds)} with {self._scaled.kernel.name}; fewer "
                    f"{option('starts')} or more {option('max_memory')} may fit, and so may "
                    f"{option('kernel', 'spearman')}"
                )
        self._resources.require(100 * starts * n, option("starts", starts))
        quicker = [f"fewer {option('starts')}", option("method", "kemeny")]
        announce(f"a search from {starts:,} starts", seconds, quicker)

    def _density(self, starts: int) -> Density:
        live, shares = self._live()
        resources = self._resources
        self._price(starts)
        if self._terms is not None:
            values = self._terms.values(self._population.rows.take(live), shares)
            return Termwise(self._terms.layouts, values, self._tolerance, resources)
        data = self._population.rankings[live]
        silent = replace(resources, progress=lambda stage, done, total: None)
        points = Points.of(data)

        def densities(orders: Ints) -> Floats:
            return self._scaled.times(Points.of(self._as_rankings(orders)), points, shares, silent)

        return Sampled(densities, self._tolerance)

    def peaks(
        self,
        guess: Ints,
        count: int,
        given: Rows | None = None,
        *,
        starts: int,
        rng: np.random.Generator,
    ) -> Peaks:
        n = self._n
        ahead = np.zeros((n, n), dtype=np.bool_)
        if given is not None:
            ahead = Stated(given, np.arange(n)).ahead()[0]
        with serial_blas():
            density = self._density(starts)
            orders = np.array([guess, *(rng.permutation(n) for _ in range(starts - 1))])
            if given is not None:
                orders = np.array([obeying(order, ahead) for order in orders])
            density.climb(orders, ahead)
            ends = density.densities(np.vstack([guess, orders]))
            nearby, densities = best_near(density, orders, ahead, max(count + 1, _NEARBY), guess)
        best, tied = _ranked(densities, self._tolerance, count)
        reached = int((ends[1:] >= densities.max() - self._tolerance).sum())
        return Peaks(nearby[best], densities[best], tied, float(ends[0]), reached)


def _renumbered(rows: Rows, number: Ints) -> Rows:
    return replace(rows, members=number[rows.members])


def _ranked(densities: Floats, tolerance: float, count: int) -> tuple[Ints, int]:
    """The indices of the highest, with equals in their listed order; and how many tie for first."""
    order = np.argsort(-densities)
    drops = -densities[order]
    ends = [0]
    while ends[-1] < min(count, len(order)):
        ends.append(int(np.searchsorted(drops, drops[ends[-1]] + tolerance, side="right")))
        order[ends[-2] : ends[-1]].sort()
    return order[:count], ends[1]
