"""What a way to multiply must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rankkern.support.arrays import Floats
from rankkern.support.resources import Resources


class Workload(NamedTuple):
    """About how many products will be asked for, and of how many vectors each."""

    products: int
    width: int = 1


USUAL_WORKLOAD = Workload(50)  # what a few eigenvectors take


class Product(ABC):
    """Several threads may use one at once. Their number never changes a result."""

    @abstractmethod
    def times(self, vectors: Floats, workers: int) -> Floats:
        """K @ vectors, for a C-contiguous array with a column for each vector."""

    def squared_lengths(self, vectors: Floats, workers: int) -> Floats:
        """vᵀ K v for each vector, if K is square."""
        return np.asarray(np.einsum("rc,rc->c", vectors, self.times(vectors, workers)))

    def leading(self) -> Any:
        """A sparse F, where F Fᵀ has K's largest eigenvalues, if the method has `leading_bytes`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Method:
    """One way to multiply, with rough prices for one core."""

    name: str
    build: Callable[[Resources], Product]
    memory: float
    scratch: float  # bytes for each worker
    setup_seconds: float
    pass_seconds: float  # what all the vectors of one product share
    vector_seconds: float
    leading_bytes: float = 0.0

    def seconds(self, workload: Workload) -> float:
        """Without the set-up."""
        return workload.products * (self.pass_seconds + workload.width * self.vector_seconds)
