"""What an analysis asks of a space, and what a space costs before it is built."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from rankkern.errors import ReachError
from rankkern.operators.base import USUAL_WORKLOAD, Workload
from rankkern.operators.gram import GramOperator
from rankkern.support.arrays import Floats
from rankkern.support.prices import FETCH, VECTOR

BYTES_PER_SOLVED = 160  # a solver's vectors and the folds' indices
MULTIPLY_ADD = 0.55 * VECTOR


@dataclass(frozen=True)
class Requirements:
    """What an analysis will ask of its space."""

    solved: int = 0  # the most rows in one solve; 0 if products are all that it needs
    whole: bool = False  # its solver reads single entries, so it needs the matrix of those rows
    landmarks: int | None = None
    seed: int = 0
    direct: bool = False  # its solver needs features or the matrix; products alone will not do
    instead: str = ""  # flags for a solver that needs less, which a refusal offers first
    workload: Workload = USUAL_WORKLOAD  # if it solves, only the width of a solve counts


@dataclass(frozen=True)
class OperatorPlan:
    """A space that fits. `build` takes the rows' weights, which matter to landmarks alone."""

    build: Callable[[Floats], GramOperator]
    shared_bytes: float
    worker_bytes: float  # of one solve
    solve_seconds: float  # on one core; without solves, for all the products of the workload
    price: Callable[[], float]

    @cached_property
    def seconds(self) -> float:
        """To build it on one core, from an empty cache. Infinite if `build` would refuse."""
        try:
            return self.price()
        except ReachError:
            return math.inf


def array_seconds(values: float, workload: Workload) -> float:
    """For products with an array of so many values."""
    return workload.products * values * (4 * VECTOR + workload.width * MULTIPLY_ADD)


def feature_seconds(size: int, width: int, use: Requirements) -> float:
    if use.solved:
        return use.solved * width * (width * MULTIPLY_ADD + FETCH) + width**3 * VECTOR / 8
    return array_seconds(2.0 * size * width, use.workload)
