"""Choose, by cost, how a kernel is bound to rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rankkern.errors import ReachError
from rankkern.kernels.base import Resources
from rankkern.matrices.landmarks import whitening_bytes
from rankkern.matrices.planning import memory_need
from rankkern.spaces.kernel import ScaledKernel
from rankkern.spaces.landmarks import BLOCK_VALUES, LandmarkSpace
from rankkern.spaces.points import Points
from rankkern.spaces.space import FeatureSpace, HeldSpace, Space
from rankkern.support.arrays import Floats
from rankkern.support.checks import positive_whole

# Up to so many features, a solve through them beats one on a matrix of any size that fits.
THIN_WIDTH = 128

_BYTES_PER_SOLVED = 160  # a solver's vectors and the folds' indices


@dataclass(frozen=True)
class Use:
    """What an analysis will ask of its space."""

    solved: int = 0  # the most rows in one solve; 0 if products are all that it needs
    whole: bool = False  # its solver reads single entries, so it needs the matrix of those rows
    landmarks: int | None = None
    seed: int = 0
    direct: bool = False  # its solver needs features or the matrix; products alone will not do
    instead: str = ""  # flags for a solver that needs less, which a refusal offers first


@dataclass(frozen=True)
class Binding:
    """A space that fits. `build` takes the rows' weights, which matter to landmarks alone."""

    build: Callable[[Floats], Space]
    shared_bytes: float
    worker_bytes: float  # of one solve


def bind(kernel: ScaledKernel, points: Points, resources: Resources, use: Use) -> Binding:
    """Landmarks if they were asked for; else exact features where cheaper; else the matrix."""
    size, memory = len(points), resources.memory
    if use.landmarks is not None:
        return _by_landmarks(kernel, points, resources, use)
    spare = replace(resources, memory=memory - 8 * size**2)
    held = Binding(
        lambda _: HeldSpace(kernel.between(points, None, spare), resources.workers),
        8.0 * size**2,
        16.0 * use.solved**2,  # a slice and its factor
    )
    options = [held]
    if width := kernel.width(points):
        solving = use.solved * (24.0 * width + _BYTES_PER_SOLVED)
        features = Binding(
            lambda _: FeatureSpace(kernel.features(points, resources).to_array()),
            8.0 * width * size,
            solving + use.whole * held.worker_bytes,
        )
        options.insert(bool(use.solved and width > THIN_WIDTH), features)
    needs = [each.shared_bytes + each.worker_bytes for each in options]
    for binding, needed in zip(options, needs, strict=True):
        if needed < memory:
            return binding
    raise ReachError(
        f"the kernel on {size:,} distinct rankings needs {memory_need(min(needs), memory)}. Raise "
        "it, or use --kernel kendall or spearman, which need no matrix among few items. "
        + f"Or use {use.instead}. " * bool(use.instead)
        + ("Or use --landmarks 256, or draw fewer with --sample." if use.solved else _EXPLORING)
    )


_EXPLORING = "embed and cluster also take --landmarks 256."


def _by_landmarks(kernel: ScaledKernel, points: Points, resources: Resources, use: Use) -> Binding:
    size = len(points)
    count = min(positive_whole(use.landmarks, "--landmarks"), size)
    dtype = np.dtype(np.float32 if use.solved else np.float64)  # each fold has its own, so halve it
    needed = dtype.itemsize * size * count + whitening_bytes(count)
    needed += 24.0 * min(BLOCK_VALUES, size * count) + _BYTES_PER_SOLVED * use.solved
    if needed > resources.memory:
        raise ReachError(
            f"--landmarks {use.landmarks} on {size:,} distinct rankings needs "
            f"{memory_need(needed, resources.memory)}; raise it, or take fewer landmarks"
        )
    return Binding(
        lambda weights: LandmarkSpace(kernel, points, weights, count, use.seed, resources, dtype),
        0.0,
        needed,
    )
