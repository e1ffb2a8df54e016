"""The ways to bind a kernel by its products alone, each with its price."""

import warnings
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from rankkern.errors import RankkernWarning, ReachError
from rankkern.matrices.planning import make_job
from rankkern.operators.base import Method, Product, Workload
from rankkern.operators.binding import (
    BYTES_PER_SOLVED,
    OperatorPlan,
    Requirements,
    array_seconds,
    feature_seconds,
)
from rankkern.operators.entries import Entries
from rankkern.operators.gram import GramOperator
from rankkern.operators.iterative import STRIP_ROWS, IterativeGram
from rankkern.operators.kernel import ScaledKernel
from rankkern.operators.landmarks import BLOCK_VALUES, LandmarkGram
from rankkern.operators.planning import Multiplier, ProductPlan, announce_products
from rankkern.people.points import Points
from rankkern.support.arrays import Floats, Ints
from rankkern.support.prices import FETCH, VECTOR
from rankkern.support.resources import Resources

_ITERATIONS = 150  # of a typical solve: about 30 at a penalty of 1, and 300 at 100
_LEAST_RANK, _MOST_RANK = 32, 1024  # of a preconditioner from landmarks


def iterative_bindings(
    kernel: ScaledKernel,
    points: Points,
    resources: Resources,
    use: Requirements,
    held: OperatorPlan,
) -> Iterator[OperatorPlan]:
    """Without the matrix; and for solves also with it, since they then need no copy of it."""
    workload = Workload(_ITERATIONS, use.workload.width) if use.solved else use.workload
    entries = float(len(points)) ** 2
    memory = resources.memory
    methods = []
    with suppress(ReachError) if held.shared_bytes < memory else nullcontext():
        if kernel.stored or points.joined:
            seconds = kernel.seconds(points, entries, memory)
            methods.append(
                Method(
                    "streaming",
                    lambda _: _Joined(kernel, points, resources),
                    memory=0.0,
                    scratch=memory / 4,
                    setup_seconds=0.0,
                    pass_seconds=seconds,
                    vector_seconds=entries * VECTOR,
                )
            )
        else:
            ranked = points.ranked
            named = (kernel.kernel, kernel.scale)
            spare = max(memory // 4, memory - int(2 * _solver_bytes(use)))  # half to precondition
            methods.append(ProductPlan.of(ranked, None, *named, spare, workload).method)
    if use.solved and held.shared_bytes < memory:
        methods.append(
            Method(
                "its matrix",
                lambda _: _Held(held.build(np.ones(len(points)))),
                memory=held.shared_bytes,
                scratch=0.0,
                setup_seconds=held.seconds,
                pass_seconds=array_seconds(entries, Workload(1, 0)),
                vector_seconds=entries * VECTOR,
            )
        )
    return (_binding(kernel, points, resources, use, method, workload) for method in methods)


def _solver_bytes(use: Requirements) -> float:
    return use.solved * (BYTES_PER_SOLVED + 96.0 * use.workload.width)


def _binding(
    kernel: ScaledKernel,
    points: Points,
    resources: Resources,
    use: Requirements,
    method: Method,
    workload: Workload,
) -> OperatorPlan:
    size = len(points)
    seconds = method.seconds(workload)
    each = method.scratch + _solver_bytes(use)
    # As many landmarks as take no longer than the product itself, and leave room for it.
    rank = min(seconds / array_seconds(2.0 * size, workload), size / 4, _MOST_RANK)
    room = resources.memory - method.memory - each
    rank = max(1, int(min(max(rank, _LEAST_RANK), room / 48 / size)))
    leading_bytes = bool(use.solved) * (method.leading_bytes or 8.0 * size * rank)
    seconds += array_seconds(leading_bytes / 4, workload)
    if use.solved and not method.leading_bytes:
        each += 8.0 * rank * min(size, STRIP_ROWS) + 16.0 * min(BLOCK_VALUES, size * rank)
        seconds += feature_seconds(size, rank, use)

    def build(_: Floats) -> GramOperator:
        if not use.solved:
            announce_products((size, size), method, workload, resources.workers)
        multiplier = Multiplier.of(method, (size, size), resources)

        @cache
        def leading() -> tuple[Any, Floats]:
            if method.leading_bytes:
                features = multiplier.product.leading()
                return features, features.power(2).sum(axis=1)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RankkernWarning)  # the diagonal gives them
                drawn = LandmarkGram(kernel, points, np.ones(size), rank, 0, resources)
            return drawn.features, drawn.diagonal

        def entries(rows: Ints, columns: Ints) -> Floats:
            left, right = points.take(rows), points.take(columns)
            if kernel.stored or points.joined:
                return kernel.between(left, right, resources)
            job = make_job(left.ranked, right.ranked, kernel.kernel, kernel.scale)
            return Entries.of(kernel.kernel, job, resources).block(job.rows, job.columns)

        if use.solved:
            leading()  # before several threads ask for it
        return IterativeGram(kernel.diagonal(points, resources), multiplier, entries, leading)

    setup = method.setup_seconds + leading_bytes / 8 * FETCH
    return OperatorPlan(build, method.memory + leading_bytes, each, seconds, lambda: setup)


@dataclass
class _Held(Product):
    space: GramOperator

    def times(self, vectors: Floats, workers: int) -> Floats:
        return self.space.times(vectors)


@dataclass
class _Joined(Product):
    kernel: ScaledKernel
    points: Points
    resources: Resources

    def times(self, vectors: Floats, workers: int) -> Floats:
        return self.kernel.times(self.points, self.points, vectors, self.resources)
