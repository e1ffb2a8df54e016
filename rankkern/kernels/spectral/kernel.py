"""What all Fourier-space kernels share: their routes, their reach and their cache entries."""

import math
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Kernel, Route, unreachable
from rankkern.kernels.product import product_route
from rankkern.kernels.spectral.coefficients import LARGEST_N, Coefficients
from rankkern.kernels.spectral.spectrum import Spectrum
from rankkern.kernels.spectral.table_routes import table_route
from rankkern.kernels.spectral.tables import TableMaker, table_price
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.resources import Resources

MOST_ITEMS = 100_000
_MOST_COLUMNS = 1e15  # no memory holds so many, and pricing them is slow at large n
_MOST_NAMED = 12  # 13! patterns would overflow their 32-bit ranks


class SpectralKernel(Kernel):
    """A kernel given by its Fourier matrices."""

    scales = ("cosine", "relative", "raw")
    has_spectrum = True

    @abstractmethod
    def spectrum(self, n: int) -> Spectrum: ...

    def routes(self, job: Job, memory: int) -> list[Route]:
        longest = max(shape.k for shape in job.pool.shapes)
        log_columns = math.lgamma(job.n + 1) - math.lgamma(job.n - longest + 1)
        if job.n > MOST_ITEMS or longest > _MOST_NAMED or log_columns > math.log(_MOST_COLUMNS):
            size = 8 * math.exp(min(log_columns, 700))
            return [unreachable(size)]
        spectrum = self.spectrum(job.n)
        price, maker = partial(table_price, spectrum), partial(TableMaker, spectrum)
        routes = [table_route("table", job, spectrum, price, maker)]
        if job.n <= LARGEST_N:
            routes.append(_coefficient_route(job, spectrum, memory))
        return routes

    def advice(self, job: Job, memory: int) -> str:
        n = job.n
        longest = max(job.pool.shapes, key=lambda shape: shape.k)

        def fits(shape: Shape) -> bool:
            one = Rows.of([shape], [0], np.arange(shape.k))
            alone = replace(job, pool=one, rows=slice(0, 1), columns=slice(0, 1))
            return any(route.fits(memory) for route in self.routes(alone, memory))

        if not fits(longest):
            lengths = range(1, min(n, _MOST_NAMED + 1))
            hardest = (Shape((1,) * k, above=int(k == 1)) for k in lengths)
            most = len(list(takewhile(fits, hardest)))
            lists = most + len(list(takewhile(fits, map(Shape.top, lengths[most:]))))
            besides = f", and so would top-{lists} lists" if lists > most and job.starred else ""
            length = f"orders all {n:,}" if longest.is_total(n) else f"names {longest.k:,}"
            fitting = f"any one shape that names up to {most}" if most else "no ranking"
            return (
                f"In {job.place_of(longest)} the ranking {length} items, and at n = {n:,} "
                f"{fitting} would fit{besides}."
            )
        if (count := len(job.pool.shapes)) > 1:
            return (
                f"It mixes {count:,} shapes; the longest would fit by itself, so use fewer at once."
            )
        return "Its table would fit, so use fewer rankings at once."


def _coefficient_route(job: Job, spectrum: Spectrum, memory: int) -> Route:
    """For many shapes among few items, where tables would outnumber the entries."""
    embedding = Coefficients(spectrum, job.scale)
    own = embedding.own_bytes
    route = product_route(job, embedding, memory - own)

    def build(resources: Resources) -> Evaluator:
        embedding.prepare(TableMaker(spectrum, resources).whole_matrices())
        return route.build(resources)

    total = Shape.top(job.n - 1)
    seconds = table_price(spectrum, [(total, total)]).seconds + route.setup_seconds
    return replace(
        route,
        build=build,
        memory=route.memory + own,
        setup_seconds=seconds,
        precompute=lambda resources: TableMaker(spectrum, resources).whole_matrices(),
    )
