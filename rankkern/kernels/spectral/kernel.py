"""What all Fourier-space kernels share: their routes, their reach and their cache entries."""

import math
from abc import abstractmethod
from dataclasses import replace
from itertools import takewhile

import numpy as np

from rankkern.kernels.base import LONGEST_SETUP, Evaluator, Job, Kernel, Resources, Route
from rankkern.kernels.product import product_route
from rankkern.kernels.spectral.coefficients import LARGEST_N, Coefficients
from rankkern.kernels.spectral.lookup import lookup_evaluator, lookup_price
from rankkern.kernels.spectral.spectrum import Spectrum
from rankkern.kernels.spectral.tables import Pair, TableMaker, ordered, table_price
from rankkern.rankings.shapes import Shape

_MOST_ITEMS = 100_000
_MOST_NAMED = 12  # 13! patterns would overflow their 32-bit ranks
_MOST_PAIRS = 50_000
_FEW_PAIRS = 300  # tables for so many pairs of shapes are always worth keeping


class SpectralKernel(Kernel):
    """A kernel given by its Fourier matrices."""

    scales = ("cosine", "relative", "raw")

    @abstractmethod
    def spectrum(self, n: int) -> Spectrum: ...

    def routes(self, job: Job, memory: int) -> list[Route]:
        longest = max(shape.k for shape in job.pool.shapes)
        if job.n > _MOST_ITEMS or longest > _MOST_NAMED:
            log_columns = math.lgamma(job.n + 1) - math.lgamma(job.n - longest + 1)
            size = 8 * math.exp(min(log_columns, 700))
            return [Route("table", _unreachable, size, setup_seconds=math.inf)]
        spectrum = self.spectrum(job.n)
        spectrum.divisor(job.scale)  # refuse an impossible scale before any work
        routes = [_table_route(job, spectrum)]
        if job.n <= LARGEST_N:
            routes.append(_coefficient_route(job, spectrum, memory))
        return routes

    def precompute(self, job: Job, route: Route, resources: Resources) -> None:
        maker = TableMaker(self.spectrum(job.n), resources)
        if route.name == "table":
            maker.ensure(_pairs(job))
        else:
            maker.whole_matrices()

    def advice(self, job: Job, memory: int) -> str:
        n = job.n
        longest = max(job.pool.shapes, key=lambda shape: shape.k)
        elsewhere = "The Kendall family (--kernel kendall) takes any n."
        if n > _MOST_ITEMS:
            return f"{self.name} takes at most {_MOST_ITEMS:,} items. {elsewhere}"
        spectrum = self.spectrum(n)

        def fits(k: int) -> bool:
            chain = Shape((1,) * k)
            price = table_price(spectrum, [(chain, chain)])
            return price.memory <= memory and price.seconds <= LONGEST_SETUP

        most = len(list(takewhile(fits, range(1, min(n, _MOST_NAMED) + 1))))
        if longest.k > most:
            length = f"orders all {n:,}" if longest.is_total(n) else f"names {longest.k:,}"
            fitting = f"any one shape that names up to {most}" if most else "no ranking"
            return (
                f"In {job.place_of(longest)} the ranking {length} items, and at n = {n:,} "
                f"{fitting} would fit. {elsewhere}"
            )
        if (count := len(job.pool.shapes)) > 1:
            return (
                f"It mixes {count:,} shapes; each would fit by itself, so use fewer at once. "
                f"{elsewhere}"
            )
        return f"Its table would fit, so use fewer rankings at once. {elsewhere}"


def _unreachable(_: Resources) -> Evaluator:
    raise AssertionError("a route with an endless set-up was chosen")


def _pairs(job: Job) -> list[Pair]:
    """The pairs of shapes that meet, and each shape with itself for the diagonal."""
    shapes = job.pool.shapes
    rows, columns = (np.unique(job.pool.shape_ids[span]) for span in (job.rows, job.columns))
    pairs = [ordered(shapes[a], shapes[b]) for a in rows for b in columns]
    return list(dict.fromkeys([(shape, shape) for shape in shapes] + pairs))


def _table_route(job: Job, spectrum: Spectrum) -> Route:
    sides = (len(np.unique(job.pool.shape_ids[span])) for span in (job.rows, job.columns))
    held, entry_seconds = lookup_price(job)
    if math.prod(sides) > _MOST_PAIRS:
        return Route("table", _unreachable, held, setup_seconds=math.inf)
    pairs = _pairs(job)
    price = table_price(spectrum, pairs)
    return Route(
        "table",
        lambda resources: lookup_evaluator(job, TableMaker(spectrum, resources, held), pairs),
        memory=max(price.memory, price.inverting + held),
        setup_seconds=price.seconds,
        entry_seconds=entry_seconds,
        cached=len(pairs) <= _FEW_PAIRS,
    )


def _coefficient_route(job: Job, spectrum: Spectrum, memory: int) -> Route:
    """For many shapes among few items, where tables would outnumber the entries."""
    embedding = Coefficients(spectrum, job.scale)
    own = embedding.own_bytes
    route = product_route(job, embedding, memory - own)

    def build(resources: Resources) -> Evaluator:
        embedding.prepare(TableMaker(spectrum, resources).whole_matrices())
        return route.build(resources)

    total = Shape.top(job.n - 1)
    seconds = table_price(spectrum, [(total, total)]).seconds
    seconds += route.setup_seconds
    return replace(route, build=build, memory=route.memory + own, setup_seconds=seconds)
