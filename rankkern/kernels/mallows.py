"""The Mallows kernel, exp(-dispersion · discordant pairs) (Jiao & Vert, 2015)."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.fourier.diagrams import Partition, count_tableaux
from rankkern.fourier.representation import Swaps, apply_word
from rankkern.kernels.base import Job, Route, non_negative
from rankkern.kernels.kendall.discordance import discordance_routes
from rankkern.kernels.kendall.pairwise import Kendall
from rankkern.kernels.mallows_groups import group_routes
from rankkern.kernels.spectral.kernel import SpectralKernel
from rankkern.kernels.spectral.mixed import with_mixed_route
from rankkern.kernels.spectral.spectrum import Factorise, Spectrum, exp_divisor
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.compiled import compiled
from rankkern.support.prices import VECTOR

_FEW_ITEMS = 100
_FEW_SHAPES = 32


@dataclass(frozen=True)
class Mallows(SpectralKernel):
    """Lists, ties and ratings have a closed form, at any n. Others go through Fourier space.

    `dispersion` defaults to 2/C(n,2), which gives two unrelated orders about 1/e.
    """

    dispersion: float | None = None
    name = "mallows"
    smooths = True

    def __post_init__(self) -> None:
        if self.dispersion is not None:
            non_negative(self.dispersion, "--dispersion")

    def options(self, n: int) -> dict[str, Any]:
        given = self.dispersion
        return {"dispersion": 2 / math.comb(n, 2) if given is None else float(given) + 0.0}

    def spectrum(self, n: int) -> "_MallowsSpectrum":
        return _MallowsSpectrum(n, self.name, self.options(n))

    def routes(self, job: Job, memory: int) -> list[Route]:
        if not job.complete:
            return with_mixed_route(self, job, memory, super().routes(job, memory))
        dispersion = min(self.options(job.n)["dispersion"], 1e4)  # more is 0 too, but may overflow
        if job.total:
            log_peak = -self.spectrum(job.n).log_mean * (job.scale == "relative")
            peak = exp_divisor(log_peak, "relative", self.name, job.n)
            return discordance_routes(job, lambda count: peak * np.exp(-dispersion * count))
        routes = group_routes(job, dispersion, memory)
        if job.n <= _FEW_ITEMS and len(job.pool.shapes) <= _FEW_SHAPES:  # a look-up is quicker yet
            with suppress(ReachError):
                tables = (route for route in super().routes(job, memory) if route.name == "table")
                routes += [replace(route, cached=False) for route in tables]
        return routes

    def advice(self, job: Job, memory: int) -> str:
        if job.complete:
            return Kendall().advice(job, memory)
        return super().advice(job, memory) + " Lists, ties and ratings alone fit at any n."


class _MallowsSpectrum(Spectrum):
    """With q = exp(-dispersion), κ = C_1 ⋯ C_(n-1), where C_j = 1 + q s_j + q² s_j s_(j-1) + ⋯."""

    def __init__(self, n: int, name: str, options: dict[str, Any]) -> None:
        super().__init__(n, name, options)
        self.dispersion: float = options["dispersion"]
        self._q = math.exp(-self.dispersion)
        self._sums = np.cumsum(self._q ** np.arange(n))  # of each factor's coefficients
        self.log_mean = float(np.log(self._sums / np.arange(1, n + 1)).sum())

    def seconds(self, partition: Partition, columns: int) -> float:
        return self.n**2 * count_tableaux(partition, 0) * (columns + 1) * 4 * VECTOR

    def divisor(self, scale: str) -> float:
        return exp_divisor(-self.log_mean, scale, self.name, self.n) if scale == "raw" else 1.0

    def factorise(self, partition: Partition) -> Factorise:
        if len(partition) == 1:
            return lambda columns: (columns, columns)
        swaps = Swaps.of(partition)

        def apply(columns: Floats) -> tuple[Floats, Floats]:
            result = np.empty_like(columns)
            for part in chunks(slice(0, columns.shape[1]), max(8, 2**15 // swaps.size)):
                panel = np.array(columns[:, part], order="C")
                _multiply(swaps.starts, swaps.runs, self._q, self._sums, panel.ravel(), len(panel))
                result[:, part] = panel
            return columns, result

        return apply


@compiled
def _multiply(starts: Ints, runs: Ints, q: float, sums: Floats, flat: Floats, size: int) -> None:
    """Apply each factor by Horner's rule, divided by its sum so that nothing grows."""
    start = np.empty_like(flat)
    word = np.empty(1, dtype=np.int64)
    for factor in range(len(sums) - 1, 0, -1):
        for at in range(len(flat)):
            start[at] = flat[at] = flat[at] / sums[factor]
        for swap in range(factor):
            word[0] = swap
            apply_word(starts, runs, word, flat, len(flat) // size)
            for at in range(len(flat)):
                flat[at] = start[at] + q * flat[at]
