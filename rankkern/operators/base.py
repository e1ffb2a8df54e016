"""What an analysis asks of a kernel, and what an operator costs before it is built."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rankkern.errors import ReachError
from rankkern.operators.gram import GramOperator
from rankkern.support.arrays import Floats


class Workload(NamedTuple):
    """About how many products will be asked for, and of how many vectors each."""

    products: int
    width: int = 1


USUAL_WORKLOAD = Workload(50)  # what a few eigenvectors take


@dataclass(frozen=True)
class Requirements:
    """What an analysis will ask of its operator."""

    solved: int = 0  # the most rows in one solve; 0 if products are all that it needs
    whole: bool = False  # its solver reads single entries, so it needs the matrix of those rows
    landmarks: int | None = None
    seed: int = 0
    direct: bool = False  # its solver needs features or the matrix; products alone will not do
    instead: str = ""  # options for a solver that needs less, which a refusal offers first
    workload: Workload = USUAL_WORKLOAD  # if it solves, only the width of a solve counts


@dataclass(frozen=True, kw_only=True)
class OperatorPlan:
    """One way to reach the kernel, with rough prices for one core."""

    method: str
    build: Callable[[Floats], GramOperator]  # from the rows' weights, which only landmarks use
    price: Callable[[], float]  # the seconds to build it; it refuses if `build` would
    shared_bytes: float
    worker_bytes: float
    pass_seconds: float = 0.0  # what all the vectors of one product share
    vector_seconds: float = 0.0
    solve_seconds: float = 0.0  # of one solve; without solves, of all the workload's products
    leading_bytes: float = 0.0  # of its own features for a preconditioner, if it has any

    @cached_property
    def seconds(self) -> float:
        """To build it from an empty cache. Infinite if `build` would refuse."""
        try:
            return self.price()
        except ReachError:
            return math.inf

    @property
    def memory(self) -> float:
        return self.shared_bytes + self.worker_bytes

    def product_seconds(self, workload: Workload) -> float:
        return workload.products * (self.pass_seconds + workload.width * self.vector_seconds)
