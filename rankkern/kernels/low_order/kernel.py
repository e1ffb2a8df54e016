"""`--max-order D`: keep the partitions with at most D boxes below the first row."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from rankkern.errors import OptionError
from rankkern.fourier.diagrams import Partition
from rankkern.kernels.base import Job, Route, unreachable
from rankkern.kernels.low_order.tuples import tuple_route
from rankkern.kernels.spectral.kernel import SpectralKernel
from rankkern.kernels.spectral.spectrum import Factorise, Spectrum
from rankkern.support.checks import positive_whole

_MOST_TUPLES = 100_000


class LowOrder(SpectralKernel):
    """The part of a Fourier-space kernel that the positions of `max_order` items at a time show.

    It is an orthogonal projection, so it is again a kernel. It takes rankings of any length.
    """

    kernel: SpectralKernel
    max_order: int

    def __init__(self, kernel: SpectralKernel, max_order: int) -> None:
        if not isinstance(kernel, SpectralKernel):
            raise OptionError("--max-order is for the diffusion kernels and mallows")
        self.kernel = kernel
        self.max_order = positive_whole(max_order, "--max-order")
        if isinstance(kernel, LowOrder):  # the cache knows a projection by one order
            self.kernel, self.max_order = kernel.kernel, min(self.max_order, kernel.max_order)
        self.name = kernel.name
        self.most_interacting = self.max_order

    def options(self, n: int) -> dict[str, Any]:
        return self.kernel.options(n) | {"max_order": self.max_order}

    def spectrum(self, n: int) -> Spectrum:
        return _Projected(self.kernel.spectrum(n), self.options(n))

    def routes(self, job: Job, memory: int) -> list[Route]:
        order = self.max_order
        longest = max(shape.k for shape in job.pool.shapes)
        if longest <= order:  # such rankings have no other part
            return self.kernel.routes(job, memory)
        # A table's set-up grows with the rankings' length here, so it counts against the table.
        routes = [replace(route, cached=False) for route in super().routes(job, memory)]
        size = math.perm(job.n, min(order, 16))
        if size > _MOST_TUPLES:
            return [*routes, unreachable(32.0 * min(size, 1e100) ** 2)]
        spectrum = self.kernel.spectrum(job.n)
        spectrum.divisor(job.scale)
        return [*routes, tuple_route(job, spectrum, order, memory)]

    def advice(self, job: Job, memory: int) -> str:
        return "Within 2 GB, --max-order 2 takes about 70 items and --max-order 3 about 18."


class _Projected(Spectrum):
    def __init__(self, whole: Spectrum, options: dict[str, Any]) -> None:
        super().__init__(whole.n, whole.name, options)
        self._whole = whole
        self._shortest = whole.n - options["max_order"]
        self.negligible = whole.negligible
        self.definite = whole.definite

    def factorise(self, partition: Partition) -> Factorise:
        if partition[0] < self._shortest:
            return lambda columns: (columns[:0], np.zeros_like(columns[:0]))
        return self._whole.factorise(partition)

    def seconds(self, partition: Partition, columns: int) -> float:
        return self._whole.seconds(partition, columns) if partition[0] >= self._shortest else 0.0

    def dense_bytes(self, partition: Partition) -> float:
        return self._whole.dense_bytes(partition) if partition[0] >= self._shortest else 0.0

    def divisor(self, scale: str) -> float:
        return self._whole.divisor(scale)
