"""A kernel's Fourier matrices for one n, given by what they do to a few columns."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from rankkern.fourier.diagrams import Partition
from rankkern.kernels.base import format_options
from rankkern.kernels.exponentials import exp_divisor
from rankkern.support.arrays import Floats

# Takes W to (left, right) such that W'ᵀ κ̂(λ) W = left(W')ᵀ right(W).
Factorise = Callable[[Floats], tuple[Floats, Floats]]


class KernelSpec:
    """A kernel with its options, among n items.

    Unless `divisor` says otherwise, its tables hold the relative kernel.
    """

    negligible = 0.0
    definite = True  # positive semi-definite, so only rounding can take a cosine past 1

    def __init__(self, n: int, name: str, options: dict[str, Any]) -> None:
        self.n = n
        self.name = name
        self.identity = {"n": n, "kernel": name, **options}
        self.label = format_options(name, options)

    def divisor(self, scale: str) -> float:
        """What turns a table's values into this scale."""
        if scale != "raw":
            return 1.0
        exp_divisor(math.lgamma(self.n + 1), scale, self.name, self.n)
        return float(math.factorial(self.n))


class Spectrum(KernelSpec, ABC):
    """The matrices act on letters, so the best position is letter n - 1."""

    @abstractmethod
    def factorise(self, partition: Partition) -> Factorise: ...

    @abstractmethod
    def seconds(self, partition: Partition, columns: int) -> float:
        """A rough price for factorising so many columns."""

    def dense_bytes(self, partition: Partition) -> float:
        """The memory for any whole d_λ x d_λ matrices that `factorise` makes."""
        return 0.0
