"""What all Fourier-space kernels share: their routes, their reach and their cache entries."""

import math
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np

from rankkern.fourier.transform import Blocks, forward, permutations
from rankkern.kernels.base import Embedding, Evaluator, Job, Kernel, Route, unreachable
from rankkern.kernels.product import product_route
from rankkern.kernels.spectral.lookup import table_route
from rankkern.kernels.spectral.spectrum import Spectrum
from rankkern.kernels.spectral.tables import TableMaker, table_price
from rankkern.rankings.rows import Rows, with_unnamed
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, chunks, offsets_of, ranges
from rankkern.support.prices import CALL, FETCH
from rankkern.support.resources import Resources

MOST_ITEMS = 100_000
_MOST_COLUMNS = 1e15  # no memory holds so many, and pricing them is slow at large n
_MOST_NAMED = 12  # 13! patterns would overflow their 32-bit ranks
LARGEST_N = 10
_BATCH_VALUES = 2**17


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
    route = product_route(job, embedding, memory - embedding.held_bytes)

    def build(resources: Resources) -> Evaluator:
        embedding.prepare(TableMaker(spectrum, resources).whole_matrices())
        return route.build(resources)

    total = Shape.top(job.n - 1)
    seconds = table_price(spectrum, [(total, total)]).seconds + route.setup_seconds
    return replace(
        route,
        build=build,
        memory=route.memory + embedding.held_bytes,
        setup_seconds=seconds,
        precompute=lambda resources: TableMaker(spectrum, resources).whole_matrices(),
    )


class Coefficients(Embedding):
    """A ranking's whole Fourier transform as its features, which only small groups allow.

    n! K = Σ d_λ tr(f̂'ᵀ κ̂ f̂), where f is the uniform distribution on a ranking's orders.
    """

    def __init__(self, spectrum: Spectrum, scale: str) -> None:
        self._n = spectrum.n
        self.dimension = math.factorial(spectrum.n)
        self.divisor = spectrum.divisor(scale)
        self.negligible = spectrum.negligible
        self.held_bytes = self.dimension * (16 + spectrum.n)  # the roots, signs and group
        self.signs = np.ones(0)  # known once the matrices are

    def cost(self, job: Job) -> tuple[float, float]:
        seconds = len(job.pool) * (self.dimension * self._n * 1.5 * FETCH + 5 * CALL) + 1000 * CALL
        return seconds, 80.0 * max(self.dimension, _BATCH_VALUES)

    def prepare(self, matrices: Blocks) -> None:
        """Split each d_λ κ̂(λ) into a square root and signs."""
        self._roots = {}
        signs = []
        for partition, matrix in matrices.items():
            values, vectors = np.linalg.eigh(matrix)
            self._roots[partition] = (vectors * np.sqrt(len(matrix) * np.abs(values))).T.copy()
            signs.append(np.repeat(np.sign(values), len(matrix)))
        self.signs = np.concatenate(signs)
        self._positions = permutations(self._n).T.copy()

    def embed(self, rows: Rows) -> Floats:
        features = np.empty((len(rows), self.dimension))
        for batch in chunks(slice(0, len(rows)), max(1, _BATCH_VALUES // self.dimension)):
            uniform = self._uniform(rows.take(np.arange(batch.start, batch.stop)))
            done = 0
            for partition, block in forward(uniform.T, self._n).items():
                weighted = self._roots[partition] @ block.reshape(len(block), -1)
                size = len(block) ** 2
                features[batch, done : done + size] = weighted.reshape(size, -1).T
                done += size
        return features

    def _uniform(self, rows: Rows) -> Floats:
        agrees = np.ones((len(rows), self.dimension), dtype=np.bool_)
        for shape, numbers, members in rows.by_shape():
            poset = shape.poset(self._n - shape.k)
            sizes = np.array(poset.sizes)
            items = with_unnamed(members, self._n)
            slots = [ranges(offsets_of(sizes)[[g]], sizes[[g]]) for g in range(len(sizes))]
            for higher, lower in poset.covers():
                worst = self._positions[items[:, slots[higher]]].max(axis=1)
                agrees[numbers] &= worst < self._positions[items[:, slots[lower]]].min(axis=1)
        return np.asarray(agrees / agrees.sum(axis=1, keepdims=True))
