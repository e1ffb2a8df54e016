"""Diffusion kernels, κ = exp(βΔ) (Kondor & Barbosa, 2010)."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankkern.errors import OptionError, ReachError
from rankkern.fourier.diagrams import Partition, content_sum, dimension
from rankkern.fourier.exponential import Laplacian
from rankkern.kernels.base import Job, Route, non_negative
from rankkern.kernels.spectral.kernel import SpectralKernel
from rankkern.kernels.spectral.long_lists import LONG_LIST_ITEMS, long_list_route
from rankkern.kernels.spectral.lookup import table_route
from rankkern.kernels.spectral.many_items import (
    MOST_NAMED,
    RelabelledTables,
    WindowTables,
    relabelling_price,
    window,
)
from rankkern.kernels.spectral.mixed import with_mixed_route
from rankkern.kernels.spectral.spectrum import Factorise, KernelSpec, Spectrum
from rankkern.kernels.spectral.steps import Steps, StepSource
from rankkern.kernels.spectral.tables import table_price
from rankkern.kernels.spectral.word_walks import WordWalk
from rankkern.kernels.spectral.words import has_words, word_route
from rankkern.kernels.weights import check_swap_weights, parse_swap_weights
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints

_STIFFEST = 1e6  # costs six of a float's sixteen digits
_MOST_TABLED = 100  # shapes; even pricing the tables of more is slow
_QUICK_TABLES = 2.0  # seconds
_WORTH_WAITING = 5  # times as long as words take


class _Heat(SpectralKernel):
    smooths = True

    def __init__(self, beta: float | None = None) -> None:
        self.beta = None if beta is None else non_negative(beta, option("beta"))

    def _beta(self, default: float) -> float:
        return default if self.beta is None else self.beta

    @abstractmethod
    def _walk(self, n: int) -> WordWalk: ...

    def _by_tables(self, job: Job, memory: int) -> list[Route]:
        return super().routes(job, memory)

    def routes(self, job: Job, memory: int) -> list[Route]:
        if not has_words(job):
            return with_mixed_route(self, job, memory, self._by_tables(job, memory))
        spec = KernelSpec(job.n, self.name, self.options(job.n))

        def words() -> Route:
            return word_route(job, spec, self._walk(job.n))

        if len(job.pool.shapes) > _MOST_TABLED and (route := words()).fits(memory):
            return [route]
        routes = self._by_tables(job, memory)
        # Tables are far quicker to read, and later jobs reuse them. The shapes alone decide
        # whether they are worth building, so that `precompute` builds what `gram` will read.
        setups = [each.setup_seconds for each in routes if each.cached and each.fits(memory)]
        if setups and (min(setups) < _QUICK_TABLES or not any(s.tied for s in job.pool.shapes)):
            return routes
        route = words()
        is_far_quicker = _WORTH_WAITING * route.setup_seconds <= min(setups, default=math.inf)
        if setups and not (is_far_quicker and route.fits(memory)):
            return routes
        return [*(replace(each, cached=False) for each in routes), route]


class Adjacent(_Heat):
    """Neighbouring places swap, at the rate `swap_weights[i]` for places i + 1 and i + 2.

    Up to 100 items, `beta` defaults to n²/20, at which the slowest mode keeps about 0.6 of its
    weight. Beyond, that is out of reach, and the default is 4, which top-k lists have at any n.
    """

    name = "adjacent"

    def __init__(
        self, beta: float | None = None, swap_weights: str | Sequence[float] | None = None
    ) -> None:
        super().__init__(beta)
        self.swap_weights = parse_swap_weights(swap_weights)

    def options(self, n: int) -> dict[str, Any]:
        return {
            "beta": self._beta(n * n / 20 if n <= 100 else 4.0),
            "swap_weights": check_swap_weights(self.swap_weights, n),
        }

    def spectrum(self, n: int) -> "_Exponential":
        options = self.options(n)
        rates = np.ones(n - 1) if self.swap_weights is None else np.array(self.swap_weights[::-1])
        return _Exponential(n, self.name, options, Laplacian.adjacent(rates))

    def _walk(self, n: int) -> WordWalk:
        pairs = np.column_stack([np.arange(n - 1), np.arange(1, n)])
        return self.spectrum(n).walk(partial(_swaps, pairs, n), 2.0)

    def _by_tables(self, job: Job, memory: int) -> list[Route]:
        options = self.options(job.n)
        rates = self.swap_weights
        time = options["beta"] * (1.0 if rates is None else max(rates))
        spec = KernelSpec(job.n, self.name, options)
        kept = window(job.pool.shapes, job.n, time, uniform=rates is None)
        if kept is None or max(shape.k for shape in job.pool.shapes) > MOST_NAMED:
            routes = super()._by_tables(job, memory)
            if job.n in LONG_LIST_ITEMS and all(shape.is_top for shape in job.pool.shapes):
                times = options["beta"] * np.array(rates or [1.0] * (job.n - 1))
                routes.append(long_list_route(job, spec, times))
            return routes
        within = Adjacent(options["beta"], rates and [rates[swap] for swap in kept])
        spectrum = within.spectrum(len(kept) + 1)
        price = partial(table_price, spectrum)
        maker = partial(WindowTables, spectrum, job.n)
        return [table_route("window", job, spec, price, maker)]


class Transposition(_Heat):
    """Any two places swap at rate 1. `beta` defaults to ln(n)/n, twice the time it takes to mix."""

    name = "transposition"

    def options(self, n: int) -> dict[str, Any]:
        return {"beta": self._beta(math.log(n) / n)}

    def spectrum(self, n: int) -> Spectrum:
        return _Central(n, self.name, self.options(n))

    def _walk(self, n: int) -> WordWalk:
        pairs = np.column_stack(np.triu_indices(n, 1))
        return WordWalk(
            steps=partial(_swaps, pairs, n),
            weights=np.ones(len(pairs)),
            degrees=np.full(n, n - 1.0),
            gap=n,
            beta=self.options(n)["beta"],
            moved=2.0,
            central=True,
        )

    def _by_tables(self, job: Job, memory: int) -> list[Route]:
        longest = max(shape.k for shape in job.pool.shapes)
        if longest > MOST_NAMED or job.n <= 2 * longest:
            return super()._by_tables(job, memory)
        spec = KernelSpec(job.n, self.name, self.options(job.n))
        price, maker = partial(relabelling_price, spec), partial(RelabelledTables, spec)
        return [table_route("patterns", job, spec, price, maker)]


class Diffusion(_Heat):
    """Any weighted steps that are closed under inverse. `beta` defaults to 1.

    `steps` is a file, a list of lines such as "(1 3)(2 4) 0.5", or a mapping of cycles to weights.
    """

    name = "diffusion"

    def __init__(self, steps: StepSource | None = None, beta: float | None = None) -> None:
        super().__init__(beta)
        if steps is None:
            raise OptionError(f"the diffusion kernel needs {option('steps')}")
        self._steps = Steps(steps)

    def options(self, n: int) -> dict[str, Any]:
        return {"beta": self._beta(1.0), "steps": self._steps.spelled()}

    def spectrum(self, n: int) -> "_Exponential":
        laplacian = Laplacian.of_steps(*self._steps.on_letters(n))
        return _Exponential(n, self.name, self.options(n), laplacian)

    def _walk(self, n: int) -> WordWalk:
        steps = self._steps.on_letters(n)[0]
        moved = (steps != np.arange(n)).sum(axis=1)
        return self.spectrum(n).walk(
            lambda: steps[moved > 0], moved.sum() / max(1, np.count_nonzero(moved))
        )


class _Exponential(Spectrum):
    """Each side diffuses for β/2: the series is shorter, and the blocks cannot be indefinite."""

    def __init__(self, n: int, name: str, options: dict[str, Any], laplacian: Laplacian) -> None:
        super().__init__(n, name, options)
        self._time = options["beta"] / 2
        self._laplacian = laplacian
        if laplacian.stiffness(self._time) > _STIFFEST:
            fastest = float(laplacian.weights.max())
            raise ReachError(
                f"{name} has weights so far apart that rounding the heaviest, {fastest:g}, would "
                f"swamp the lightest; keep those above 0 within a factor of {_STIFFEST:,.0f}, or "
                f"{option('beta')} at most {_STIFFEST / fastest:.3g}"
            )

    def walk(self, steps: Callable[[], Ints], moved: float) -> WordWalk:
        """`steps` are the Laplacian's, which count places from the worst."""
        laplacian = self._laplacian
        return WordWalk(
            steps=lambda: self.n - 1 - steps()[:, ::-1],
            weights=laplacian.weights,
            degrees=laplacian.degrees,
            gap=laplacian.gap,
            beta=2 * self._time,
            moved=moved,
        )

    def seconds(self, partition: Partition, columns: int) -> float:
        return self._laplacian.seconds(partition, self._time, columns)

    def dense_bytes(self, partition: Partition) -> float:
        return 40.0 * dimension(partition) ** 2 * self._laplacian.is_dense(partition, self._time)

    def factorise(self, partition: Partition) -> Factorise:
        diffuse = self._laplacian.exponential(partition, self._time)

        def both_sides(columns: Floats) -> tuple[Floats, Floats]:
            diffused = diffuse(columns)
            return diffused, diffused

        return both_sides


class _Central(Spectrum):
    """The sum of all transpositions commutes with the group, so each κ̂(λ) is a number."""

    def seconds(self, partition: Partition, columns: int) -> float:
        return 0.0

    def factorise(self, partition: Partition) -> Factorise:
        weight = math.exp(-self.identity["beta"] * (math.comb(self.n, 2) - content_sum(partition)))
        return lambda columns: (columns, weight * columns)


def _swaps(pairs: Ints, n: int) -> Ints:
    steps = np.tile(np.arange(n, dtype=np.int16), (len(pairs), 1))
    np.put_along_axis(steps, pairs, pairs[:, ::-1], axis=1)
    return steps
