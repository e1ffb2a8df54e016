"""Any κ that the user gives, as Fourier matrices or as a function on S_n."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankkern.errors import DataError, OptionError
from rankkern.fourier.diagrams import Partition, count_tableaux
from rankkern.fourier.representation import Swaps, word_of
from rankkern.fourier.transform import as_blocks, fft
from rankkern.kernels.base import Job, Route
from rankkern.kernels.spectral.kernel import SpectralKernel
from rankkern.kernels.spectral.spectrum import Factorise, Spectrum
from rankkern.kernels.weights import fingerprint
from rankkern.support.arrays import Floats, Ints
from rankkern.support.prices import VECTOR


class FourierKernel(SpectralKernel):
    """The κ whose transform `rankkern.fourier.fft(κ)` is `matrices`. Absent ones count as zero.

    K(σ', σ) = κ(σ'σ⁻¹), where σ maps items to positions and position 0 is the best. The matrices
    must be symmetric. The kernel is positive semi-definite if they all are.
    """

    name = "fourier"

    def __init__(self, matrices: Mapping[Partition, ArrayLike]) -> None:
        self._matrices, self.n = as_blocks(matrices)
        if not all(np.isfinite(matrix).all() for matrix in self._matrices.values()):
            raise DataError("κ must be finite")
        self._largest = max(float(np.abs(matrix).max()) for matrix in self._matrices.values())
        for partition, matrix in self._matrices.items():
            if np.abs(matrix - matrix.T).max() > 1e-12 * self._largest:
                raise DataError(
                    f"κ must give a permutation and its inverse the same value, but its Fourier "
                    f"matrix at {partition} is not symmetric"
                )
        ordered = sorted(self._matrices.items())
        self._fingerprint = fingerprint(*(part for pair in ordered for part in pair))

    def options(self, n: int) -> dict[str, Any]:
        if n != self.n:
            raise OptionError(f"this κ is a function on S_{self.n}, but there are {n} items")
        return {"matrices": self._fingerprint}

    def routes(self, job: Job, memory: int) -> list[Route]:
        routes = super().routes(job, memory)
        if job.scale == "cosine" and self._indefinite:
            # Its cosines may pass 1, and those from a product of features are clipped there.
            return [route for route in routes if route.name == "table"]
        return routes

    @cached_property
    def _indefinite(self) -> bool:
        lowest = min(np.linalg.eigvalsh(matrix)[0] for matrix in self._matrices.values())
        return bool(lowest < -1e-12 * self._largest)

    def spectrum(self, n: int) -> Spectrum:
        return _Given(n, self.options(n), self)


class FunctionKernel(FourierKernel):
    """κ as a callable on permutations of 0, ..., n - 1, or as its n! values in lexicographic order.

    The argument g = σ'σ⁻¹ takes an item's position in one order to its position in the other.
    """

    def __init__(self, function: ArrayLike | Callable[[Ints], float], n: int | None = None) -> None:
        super().__init__(fft(function, n))


class _Given(Spectrum):
    """Its tables hold n! times the raw kernel."""

    def __init__(self, n: int, options: dict[str, Any], kernel: FourierKernel) -> None:
        super().__init__(n, kernel.name, options)
        self._matrices = kernel._matrices
        self.negligible = 1e-13 * kernel._largest
        self.definite = not kernel._indefinite

    def seconds(self, partition: Partition, columns: int) -> float:
        size = count_tableaux(partition, 0)
        each = size * (size + 5 * self.n**2) * VECTOR
        return columns * each if partition in self._matrices else 0.0

    def divisor(self, scale: str) -> float:
        if scale != "relative":
            return super().divisor(scale)
        total = float(self._matrices.get((self.n,), np.zeros((1, 1)))[0, 0])
        if total <= self.negligible:
            raise OptionError("the relative scale divides by the mean of κ, which is not positive")
        return total

    def factorise(self, partition: Partition) -> Factorise:
        if partition not in self._matrices:
            return lambda columns: (columns, np.zeros_like(columns))
        swaps = Swaps.of(partition)
        mirror = word_of(np.arange(self.n)[::-1])

        def apply(columns: Floats) -> tuple[Floats, Floats]:
            mirrored = np.array(columns, order="C")  # the user's best position is letter 0
            swaps.apply(mirror, mirrored)
            return mirrored, self._matrices[partition] @ mirrored

        return apply
