"""Choose, by cost, how a kernel is bound to rows."""

from dataclasses import replace

import numpy as np

from rankkern.errors import ReachError
from rankkern.matrices.landmarks import whitening_bytes
from rankkern.operators.binding import (
    BYTES_PER_SOLVED,
    MULTIPLY_ADD,
    array_seconds,
    feature_seconds,
)
from rankkern.operators.binding import OperatorPlan as OperatorPlan
from rankkern.operators.binding import Requirements as Requirements
from rankkern.operators.gram import DenseGram, FeatureGram
from rankkern.operators.kernel import ScaledKernel
from rankkern.operators.landmarks import BLOCK_VALUES, LandmarkGram
from rankkern.operators.matrix_free import iterative_bindings
from rankkern.people.points import Points
from rankkern.support.checks import positive_whole
from rankkern.support.prices import FETCH, STEP, VECTOR
from rankkern.support.resources import Resources, memory_need

# Up to so many features, a solve through them beats one on a matrix of any size that fits.
THIN_WIDTH = 128

_FEW_ROWS = 4000  # up to here a direct solve is quick, and no penalty can slow it
_SOLVES = 20  # of a typical cross-validation
_MODEST_BYTES, _WORTH_HOLDING = 2**28, 3  # a larger space must be so many times as quick


def plan_operator(
    kernel: ScaledKernel, points: Points, resources: Resources, use: Requirements
) -> OperatorPlan:
    """Landmarks if they were asked for. Else exact: features, the matrix, or products alone."""
    size = len(points)
    memory = resources.memory
    if use.landmarks is not None:
        return _by_landmarks(kernel, points, resources, use)
    options = [held := _held(kernel, points, resources, use)]
    if width := kernel.width(points):
        features = _by_features(kernel, points, resources, use, width)
        options.insert(bool(use.solved and width > THIN_WIDTH), features)
    fitting = [each for each in options if _need(each) < memory]
    if fitting and (size <= _FEW_ROWS or use.direct or use.whole):
        return fitting[0]
    if not use.direct and not use.whole:
        options += iterative_bindings(kernel, points, resources, use, held)

    def cost(binding: OperatorPlan) -> float:
        if use.solved:
            return binding.seconds + _SOLVES * binding.solve_seconds
        large = binding.shared_bytes > _MODEST_BYTES
        return (binding.seconds + binding.solve_seconds) * (_WORTH_HOLDING if large else 1)

    if fitting := [each for each in options if _need(each) < memory]:
        return min(fitting, key=cost)
    raise ReachError(
        f"the kernel on {size:,} distinct rankings needs "
        f"{memory_need(min(map(_need, options)), memory)}. Raise "
        "it, or use --kernel kendall or spearman, which need no matrix among few items. "
        + (f"Or use {use.instead}. " if use.instead else "")
        + ("Or use --landmarks 256, or draw fewer with --sample." if use.solved else _EXPLORING)
    )


_EXPLORING = "embed and cluster also take --landmarks 256."


def _need(binding: OperatorPlan) -> float:
    return binding.shared_bytes + binding.worker_bytes


def _held(
    kernel: ScaledKernel, points: Points, resources: Resources, use: Requirements
) -> OperatorPlan:
    entries = float(len(points)) ** 2
    rows = float(use.solved)
    spare = replace(resources, memory=resources.memory - int(8 * entries))
    solving = rows**2 * (rows * VECTOR / 8 + 4 * STEP + use.workload.width * VECTOR)
    return OperatorPlan(
        lambda _: DenseGram(kernel.between(points, None, spare), resources.workers),
        8 * entries,
        16 * rows**2,  # a slice and its factor
        solving or array_seconds(entries, use.workload),
        lambda: kernel.seconds(points, entries, spare.memory) + entries * STEP,
    )


def _by_features(
    kernel: ScaledKernel, points: Points, resources: Resources, use: Requirements, width: int
) -> OperatorPlan:
    return OperatorPlan(
        lambda _: FeatureGram(kernel.features(points, resources).to_array()),
        8.0 * width * len(points),
        use.solved * (24.0 * width + BYTES_PER_SOLVED) + use.whole * 16.0 * use.solved**2,
        feature_seconds(len(points), width, use),
        lambda: len(points) * width * FETCH,
    )


def _by_landmarks(
    kernel: ScaledKernel, points: Points, resources: Resources, use: Requirements
) -> OperatorPlan:
    size = len(points)
    count = min(positive_whole(use.landmarks, "--landmarks"), size)
    dtype = np.dtype(np.float32 if use.solved else np.float64)  # each fold has its own, so halve it
    needed = dtype.itemsize * size * count + whitening_bytes(count)
    needed += 24.0 * min(BLOCK_VALUES, size * count) + BYTES_PER_SOLVED * use.solved
    if needed > resources.memory:
        raise ReachError(
            f"--landmarks {use.landmarks} on {size:,} distinct rankings needs "
            f"{memory_need(needed, resources.memory)}; raise it, or take fewer landmarks"
        )
    return OperatorPlan(
        lambda weights: LandmarkGram(kernel, points, weights, count, use.seed, resources, dtype),
        0.0,
        needed,
        feature_seconds(size, count, use),
        lambda: (
            kernel.seconds(points, size * count, resources.memory) + size * count**2 * MULTIPLY_ADD
        ),
    )
