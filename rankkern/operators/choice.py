"""Choose an analysis's kernel, unless its call names one, and the cheapest way to reach it.

The ways are landmarks, if they are asked for; the matrix; held features; and products alone,
by features, subsets, the group or streaming.
"""

import warnings
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rankkern.errors import OptionError, RankkernWarning, ReachError
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import KERNELS
from rankkern.matrices.defaults import DEFAULT_KERNELS, NO_CONTRAST, kernel_note, lacks_contrast
from rankkern.matrices.landmarks import landmark_bytes
from rankkern.operators.base import USUAL_WORKLOAD, OperatorPlan, Requirements, Workload
from rankkern.operators.gram import (
    BLOCK_VALUES,
    DenseGram,
    FeatureGram,
    GramOperator,
    LandmarkGram,
    PartGram,
)
from rankkern.operators.kernel import ScaledKernel
from rankkern.operators.planning import announce_products, plan_products
from rankkern.operators.solving import STRIP_ROWS
from rankkern.people.points import Points
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints
from rankkern.support.checks import positive_whole
from rankkern.support.notices import LONG_SECONDS
from rankkern.support.prices import FETCH, STEP, VECTOR
from rankkern.support.resources import Resources, memory_need
from rankkern.support.units import format_seconds

# Up to so many features, a solve through them beats one on a matrix of any size that fits.
THIN_WIDTH = 128

_FEW_ROWS = 4000  # up to here a direct solve is quick, and no penalty can slow it
_SOLVES = 20  # of a typical cross-validation
_ITERATIONS = 150  # of a typical solve: about 30 at a penalty of 1, and 300 at 100
_MODEST_BYTES = 2**28
_WORTH_HOLDING = 3  # an operator of more than modest size must be so many times as quick
_LEAST_RANK = 32  # of a preconditioner from landmarks
_MOST_RANK = 1024
_BYTES_PER_SOLVED = 160  # a solver's vectors and the folds' indices
_MULTIPLY_ADD = 0.55 * VECTOR
# What a result gives as its kernel when it rests on none.
STATED_PAIRS = {"name": "stated-pairs", "options": {}, "scale": "raw"}


def plan_operator(
    kernel: ScaledKernel, points: Points, resources: Resources, needs: Requirements
) -> OperatorPlan:
    """The cheapest plan that meets these needs on these distinct points, and fits."""
    if needs.landmarks is not None:
        return _by_landmarks(kernel, points, resources, needs)
    plans = [held := _by_matrix(kernel, points, resources, needs)]
    if width := kernel.width(points):
        features = _by_features(kernel, points, resources, needs, width)
        plans = [held, features] if needs.solved and width > THIN_WIDTH else [features, held]
    fitting = [plan for plan in plans if plan.memory < resources.memory]
    if fitting and (len(points) <= _FEW_ROWS or needs.direct or needs.whole):
        return fitting[0]
    if not needs.direct and not needs.whole:
        plans += _by_products(kernel, points, resources, needs, held)

    def cost(plan: OperatorPlan) -> float:
        if needs.solved:
            return plan.seconds + _SOLVES * plan.solve_seconds
        is_large = plan.shared_bytes > _MODEST_BYTES
        return (plan.seconds + plan.solve_seconds) * (_WORTH_HOLDING if is_large else 1)

    if fitting := [plan for plan in plans if plan.memory < resources.memory]:
        return min(fitting, key=cost)
    need = memory_need(min(plan.memory for plan in plans), resources.memory)
    instead = f"Or use {needs.instead}. " if needs.instead else ""
    landmarks = option("landmarks", 256)
    approximate = f"embed and cluster also take {landmarks}."
    if needs.solved:
        approximate = f"Or use {landmarks}, or draw fewer with {option('sample')}."
    raise ReachError(
        f"the kernel on {len(points):,} distinct rankings needs {need}. Raise it, or use "
        f"{option('kernel', 'kendall')} or spearman, which need no matrix among few items. "
        f"{instead}{approximate}"
    )


def _array_seconds(values: float, workload: Workload) -> float:
    """The time of products with an array of so many values."""
    return workload.products * values * (4 * VECTOR + workload.width * _MULTIPLY_ADD)


def _feature_seconds(size: int, width: int, needs: Requirements) -> float:
    if needs.solved:
        return needs.solved * width * (width * _MULTIPLY_ADD + FETCH) + width**3 * VECTOR / 8
    return _array_seconds(2.0 * size * width, needs.workload)


def _solver_bytes(needs: Requirements) -> float:
    return needs.solved * (_BYTES_PER_SOLVED + 96.0 * needs.workload.width)


def _by_matrix(
    kernel: ScaledKernel, points: Points, resources: Resources, needs: Requirements
) -> OperatorPlan:
    entries = float(len(points)) ** 2
    rows = float(needs.solved)
    spare = replace(resources, memory=resources.memory - int(8 * entries))
    solving = rows**2 * (rows * VECTOR / 8 + 4 * STEP + needs.workload.width * VECTOR)
    return OperatorPlan(
        method="matrix",
        build=lambda _: DenseGram(kernel.between(points, None, spare), resources.workers),
        price=lambda: kernel.seconds(points, entries, spare.memory) + entries * STEP,
        shared_bytes=8 * entries,
        worker_bytes=16 * rows**2,  # a slice and its factor
        pass_seconds=4 * entries * VECTOR,
        vector_seconds=entries * VECTOR,
        solve_seconds=solving or _array_seconds(entries, needs.workload),
    )


def _by_features(
    kernel: ScaledKernel, points: Points, resources: Resources, needs: Requirements, width: int
) -> OperatorPlan:
    whole_bytes = 16.0 * needs.solved**2 if needs.whole else 0.0
    return OperatorPlan(
        method="features",
        build=lambda _: FeatureGram(kernel.features(points, resources).to_array()),
        price=lambda: len(points) * width * FETCH,
        shared_bytes=8.0 * width * len(points),
        worker_bytes=needs.solved * (24.0 * width + _BYTES_PER_SOLVED) + whole_bytes,
        solve_seconds=_feature_seconds(len(points), width, needs),
    )


def _by_landmarks(
    kernel: ScaledKernel, points: Points, resources: Resources, needs: Requirements
) -> OperatorPlan:
    size = len(points)
    count = min(positive_whole(needs.landmarks, option("landmarks")), size)
    dtype = np.dtype(np.float32 if needs.solved else np.float64)  # each fold has its own
    needed = dtype.itemsize * size * count + landmark_bytes(count)
    needed += 24.0 * min(BLOCK_VALUES, size * count) + _BYTES_PER_SOLVED * needs.solved
    what = f"{option('landmarks', needs.landmarks)} on {size:,} distinct rankings"
    resources.require(needed, what, "Raise it, or take fewer landmarks.")
    entries = partial(_entries, kernel, points, resources)
    projecting = size * count**2 * _MULTIPLY_ADD
    return OperatorPlan(
        method="landmarks",
        build=lambda weights: LandmarkGram(entries, size, weights, count, needs.seed, dtype),
        price=lambda: kernel.seconds(points, size * count, resources.memory) + projecting,
        shared_bytes=0.0,
        worker_bytes=needed,
        solve_seconds=_feature_seconds(size, count, needs),
    )


def _entries(
    kernel: ScaledKernel, points: Points, resources: Resources, rows: Ints, columns: Ints
) -> Floats:
    others = None if rows is columns else points.take(columns)
    return kernel.between(points.take(rows), others, resources)


def _by_products(
    kernel: ScaledKernel,
    points: Points,
    resources: Resources,
    needs: Requirements,
    held: OperatorPlan,
) -> list[OperatorPlan]:
    """Without the matrix; and for solves also with it, since they then need no copy of it."""
    workload = Workload(_ITERATIONS, needs.workload.width) if needs.solved else needs.workload
    memory = resources.memory
    plans = []
    with suppress(ReachError) if held.shared_bytes < memory else nullcontext():
        if kernel.stored or points.joined:
            streamed = replace(
                held,
                method="streaming",
                build=lambda _: _Joined(kernel, points, resources),
                price=lambda: 0.0,
                shared_bytes=0.0,
                worker_bytes=memory / 4,
                pass_seconds=kernel.seconds(points, float(len(points)) ** 2, memory),
            )
            plans.append(streamed)
        else:
            spare = max(memory // 4, memory - int(2 * _solver_bytes(needs)))  # half to precondition
            request = kernel.request(points)
            plans.append(plan_products(request, replace(resources, memory=spare), workload))
    if needs.solved and held.shared_bytes < memory:
        plans.append(replace(held, worker_bytes=0.0))
    return [_iterating(plan, len(points), resources, needs, workload) for plan in plans]


def _iterating(
    plan: OperatorPlan, size: int, resources: Resources, needs: Requirements, workload: Workload
) -> OperatorPlan:
    """A plan for products, with the cost of the workload, and of a preconditioner if it solves."""
    seconds = plan.product_seconds(workload)
    worker_bytes = plan.worker_bytes + _solver_bytes(needs)
    # As many landmarks as take no longer than the product itself, and leave room for it.
    wanted = min(seconds / _array_seconds(2.0 * size, workload), size / 4, _MOST_RANK)
    room = resources.memory - plan.shared_bytes - worker_bytes
    rank = max(1, int(min(max(wanted, _LEAST_RANK), room / 48 / size)))
    leading_bytes = (plan.leading_bytes or 8.0 * size * rank) if needs.solved else 0.0
    seconds += _array_seconds(leading_bytes / 4, workload)
    if needs.solved and not plan.leading_bytes:
        worker_bytes += 8.0 * rank * min(size, STRIP_ROWS) + 16.0 * min(BLOCK_VALUES, size * rank)
        seconds += _feature_seconds(size, rank, needs)

    def build(weights: Floats) -> GramOperator:
        if not needs.solved:
            announce_products((size, size), plan, workload, resources.workers)
        operator = plan.build(weights)
        every_row = np.arange(len(operator))  # this gives the diagonal's warnings
        if needs.solved:  # now, before several threads ask for it
            with warnings.catch_warnings(action="ignore", category=RankkernWarning):
                operator.leading(rank)
        return PartGram(operator, every_row) if plan.method == "matrix" else operator

    return replace(
        plan,
        build=build,
        price=lambda: plan.price() + leading_bytes / 8 * FETCH,
        shared_bytes=plan.shared_bytes + leading_bytes,
        worker_bytes=worker_bytes,
        solve_seconds=seconds,
    )


class _Joined(GramOperator):
    """The kernel on a stored matrix or on more than a ranking, streamed."""

    block_entries = BLOCK_VALUES

    def __init__(self, kernel: ScaledKernel, points: Points, resources: Resources) -> None:
        self._kernel = kernel
        self._points = points
        self._resources = resources
        self.diagonal = kernel.diagonal(points, resources)

    def times(self, columns: Floats) -> Floats:
        return self._kernel.times(self._points, self._points, columns, self._resources)

    def entries(self, rows: Ints, columns: Ints) -> Floats:
        return _entries(self._kernel, self._points, self._resources, rows, columns)


class DefaultKernel(NamedTuple):
    name: str
    note: str


def default_kernel(
    purpose: str, points: Points, resources: Resources, needs: Requirements
) -> DefaultKernel:
    """The first kernel for this purpose that is quick on these distinct points, or the quickest.

    `adjacent` must also tell them apart. Neither the cache nor the machine's load changes it.
    """
    first = DEFAULT_KERNELS[purpose][0]
    fault = "is out of reach"
    seconds: dict[str, float] = {}
    for name in DEFAULT_KERNELS[purpose]:
        kernel = ScaledKernel(name)
        with suppress(ReachError, OptionError):
            plan = plan_operator(kernel, points, resources, needs)
            price = plan.price() + plan.solve_seconds
            if name == "adjacent" and lacks_contrast(kernel.request(points), resources):
                fault = NO_CONTRAST
                continue
            seconds[name] = price
            if price <= LONG_SECONDS:
                break
    chosen = min(seconds, key=seconds.__getitem__, default=first)  # whose refusal gives advice
    if first in seconds:
        fault = f"would take {format_seconds(seconds[first])}"
    return DefaultKernel(chosen, kernel_note(chosen, "" if chosen == first else f"{first} {fault}"))


def _implied_kernel(
    kernel: str | Kernel | None, scale: str | None, options: Mapping[str, Any], purpose: str
) -> str | Kernel | None:
    """The kernel that a call asks for, if any. A kernel's option asks for one too."""
    if kernel is not None:
        return kernel
    given = {name for name, value in options.items() if value is not None}
    if scale == "relative" or given & set(KERNELS["adjacent"].own_options):
        return "adjacent"
    return DEFAULT_KERNELS[purpose][0] if given else None


class BoundKernel(NamedTuple):
    kernel: ScaledKernel
    plan: OperatorPlan
    about: dict[str, Any]  # for the result: the name, options, scale and perhaps a note


class KernelChoice:
    """A call's kernel keywords. Making it checks them; `named` is None if they ask for none."""

    def __init__(
        self,
        kernel: str | Kernel | None,
        scale: str | None,
        options: Mapping[str, Any],
        purpose: str = "explore",
    ) -> None:
        kernel = _implied_kernel(kernel, scale, options, purpose)
        self.named = None if kernel is None else ScaledKernel.of(kernel, scale, **options)
        self.is_asked = kernel is not None or scale not in (None, "cosine")  # if only by its scale
        self._scale = scale
        self._purpose = purpose

    def bind(self, points: Points, resources: Resources, needs: Requirements) -> BoundKernel:
        """The named kernel or the default, with its widths and its plan for distinct points."""
        kernel = self.named
        said = {}
        if kernel is None:
            usual = replace(needs, workload=USUAL_WORKLOAD)  # more draws must not change the kernel
            name, said["note"] = default_kernel(self._purpose, points, resources, usual)
            kernel = ScaledKernel.of(name, self._scale)
        kernel = kernel.with_widths(points, resources)
        about = kernel.about(points.ranked.n_items, needs.landmarks) | said
        return BoundKernel(kernel, plan_operator(kernel, points, resources, needs), about)
