"""The kernel density of a total order: its mean kernel value with everyone's rankings."""

from dataclasses import dataclass, replace

import numpy as np

from rankkern.errors import ReachError
from rankkern.explore.search import Landscape, Sampled, Termwise, best_near
from rankkern.explore.terms import terms_of
from rankkern.fourier.transform import fft, ifft, permutations
from rankkern.kernels.base import LONGEST_SETUP, Job, Route
from rankkern.kernels.scaling import warn_empty
from rankkern.matrices.planning import choose_route, make_job
from rankkern.operators.gram import ROUNDING
from rankkern.operators.kernel import ScaledKernel, linear_scale
from rankkern.people.points import Points
from rankkern.people.population import Population
from rankkern.positions.spreading import Spreading
from rankkern.preferences.stated import Stated
from rankkern.rankings.collection import Rankings, row_numbers
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.search.kemeny import obeying
from rankkern.support.arrays import Floats, Ints
from rankkern.support.notices import announce
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources, memory_need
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
    population: Population,
    scaled: ScaledKernel,
    resources: Resources,
    quick: bool = False,
) -> "Listed | Searched":
    """The set-up, which serves any weights on the population.

    `quick` refuses a search that would have to go back to the data at every step.
    """
    with serial_blas():
        if population.n <= MOST_LISTED and scaled.kernel.averages:
            return Listed(population, scaled, resources)
        return Searched(population, scaled, resources, quick)


class _Density:
    def __init__(self, population: Population, scaled: ScaledKernel, resources: Resources) -> None:
        self._population = population
        self._n = population.n
        self._resources = resources
        self._cosine = scaled.scale == "cosine" and scaled.kernel.averages
        self._scaled = (
            replace(scaled, scale=linear_scale(scaled.kernel)) if self._cosine else scaled
        )
        self._factors = np.ones(len(population))  # take each ranking to the wanted scale
        if _BYTES_PER_PAIR * self._n**2 > resources.memory:
            raise ReachError(
                f"a search for the densest order of {self._n:,} items needs "
                f"{memory_need(_BYTES_PER_PAIR * self._n**2, resources.memory)}. --method worth "
                "and --method kemeny spend nothing on items that nobody names."
            )
        self._identity = self._as_rankings(np.arange(self._n)[None])

    def _as_rankings(self, orders: Ints) -> Rankings:
        count = len(orders)
        rows = Rows.of([Shape((1,) * self._n)], np.zeros(count, np.int32), orders.ravel())
        ones = np.ones(count, dtype=np.int64)
        return replace(self._population.rankings, written=rows, ids=row_numbers(count), counts=ones)

    def _route(self, data: Rankings, against: Rankings) -> tuple[Job, Route]:
        kernel, scale = self._scaled.kernel, self._scaled.scale
        job = make_job(data, against, kernel, scale)
        try:
            return job, choose_route(kernel, job, self._resources.memory)
        except ReachError:
            kernel.routes(job, self._resources.memory)  # its own refusals say more
            raise ReachError(
                f"a consensus is a total order, and {kernel.name} cannot score one of {self._n:,} "
                "items against these rankings within --max-memory. --kernel kendall can, and so "
                "can adjacent, transposition or mallows with --max-order 2, up to about 70 items."
            ) from None

    def _measure(self) -> float:
        """Set the factors, and return a bound on the density."""
        population = self._population
        firsts = np.unique(population.rows.shape_ids, return_index=True)[1]
        job, route = self._route(population.rankings[firsts], self._identity)
        evaluator = route.build(self._resources)
        diagonal = np.where(evaluator.diagonal > evaluator.negligible, evaluator.diagonal, 0.0)
        roots = np.sqrt(diagonal / evaluator.divisor)  # a length depends on the shape alone
        lengths = roots[-1] * roots[population.rows.shape_ids]
        if not self._cosine:
            return float(population.shares @ lengths)
        warn_empty(lengths == 0, replace(job, place=population.rankings.place))
        self._factors = 1 / np.where(lengths > 0, lengths, np.inf)
        return 1.0

    def _live(self, weights: Floats) -> tuple[Ints, Floats]:
        live = np.flatnonzero(weights)
        return live, weights[live] / weights.sum() * self._factors[live]


class Listed(_Density):
    """Sum the data once on the group, and smooth it there."""

    method = "exhaustive"

    def __init__(self, population: Population, scaled: ScaledKernel, resources: Resources) -> None:
        super().__init__(population, scaled, resources)
        self._orders = permutations(self._n)
        job, route = self._route(self._identity, self._as_rankings(self._orders))
        evaluator = route.build(resources)
        kappa = np.empty((1, len(self._orders)))
        step = 2**13  # few enough for a route that makes its features afresh
        for at in range(0, len(self._orders), step):
            part = kappa[:, at : at + step]
            evaluator.fill(job.rows, slice(1 + at, 1 + at + part.shape[1]), part)
        self._transform = fft(kappa[0] / evaluator.divisor)
        if self._cosine:
            self._measure()

    def peaks(
        self, weights: Floats, guess: Ints, count: int, given: Rows | None = None, **_: object
    ) -> Peaks:
        n = self._n
        (live, shares) = self._live(weights)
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


class Searched(_Density):
    """Climb from several starts."""

    method = "local search"

    def __init__(
        self,
        population: Population,
        scaled: ScaledKernel,
        resources: Resources,
        quick: bool = False,
    ) -> None:
        super().__init__(population, scaled, resources)
        job = make_job(population.rankings, None, scaled.kernel, self._scaled.scale)
        self._terms = terms_of(scaled.kernel, job, resources)
        if quick and self._terms is None:
            raise ReachError(f"{scaled.kernel.name} has no quick search among {self._n:,} items")
        self._tolerance = ROUNDING * self._measure()

    def _price(self, starts: int) -> None:
        n, population = self._n, self._population
        if self._terms is not None:
            summands = sum(len(layout.gains.factors) for layout in self._terms.layouts)
            seconds = _SWEEPS * starts * n * summands * _SECONDS_PER_SUMMAND + starts * 1e-4
        else:
            route = self._route(self._identity, population.rankings)[1]
            seconds = _SWEEPS * starts * n**2 * (len(population) * route.entry_seconds + n * 1e-7)
            if seconds > LONGEST_SETUP:
                raise ReachError(
                    f"a search among the orders of {n:,} items would take about "
                    f"{format_seconds(seconds)} with "
                    f"{self._scaled.kernel.name}; fewer --starts or more --max-memory may fit, "
                    "and so may --kernel spearman"
                )
        if (needed := 100 * starts * n) > self._resources.memory:
            raise ReachError(
                f"--starts {starts} needs {memory_need(needed, self._resources.memory)}"
            )
        announce(f"a search from {starts:,} starts", seconds, ["fewer --starts", "--method kemeny"])

    def _landscape(self, weights: Floats, starts: int) -> Landscape:
        (live, shares) = self._live(weights)
        resources = self._resources
        self._price(starts)
        if self._terms is not None:
            values = self._terms.values(self._population.rows.take(live), shares)
            return Termwise(self._terms.layouts, values, self._tolerance, resources)
        data = self._population.rankings[live]
        silent = replace(resources, progress=lambda stage, done, total: None, kept={})
        points = Points.of(data)

        def densities(orders: Ints) -> Floats:
            return self._scaled.times(Points.of(self._as_rankings(orders)), points, shares, silent)

        return Sampled(densities, self._tolerance)

    def peaks(
        self,
        weights: Floats,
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
            landscape = self._landscape(weights, starts)
            orders = np.array([guess, *(rng.permutation(n) for _ in range(starts - 1))])
            if given is not None:
                orders = np.array([obeying(order, ahead) for order in orders])
            landscape.climb(orders, ahead)
            ends = landscape.densities(np.vstack([guess, orders]))
            found, densities = best_near(landscape, orders, ahead, max(count + 1, _NEARBY), guess)
        best, tied = _ranked(densities, self._tolerance, count)
        reached = int((ends[1:] >= densities.max() - self._tolerance).sum())
        return Peaks(found[best], densities[best], tied, float(ends[0]), reached)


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
