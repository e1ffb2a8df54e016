"""Which kernel an analysis uses: the one that its call names or implies, or else one that fits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import DEFAULT_KERNEL, KERNELS
from rankkern.operators.base import USUAL_WORKLOAD
from rankkern.operators.choice import OperatorPlan, Requirements, plan_operator
from rankkern.operators.default import CANDIDATES, default_kernel_for
from rankkern.operators.kernel import ScaledKernel
from rankkern.people.population import Population
from rankkern.support.resources import Resources

# Under a diffusion most rankings are about equally far apart. Its clusters then follow the first
# choice, and their silhouette rises with k whatever the data.
FOR_CLUSTERS = CANDIDATES[1:]

# What a result gives as its kernel when it rests on none.
STATED_PAIRS = {"name": "stated-pairs", "options": {}, "scale": "raw"}


def implied_kernel(
    kernel: str | Kernel | None, scale: str | None, options: Mapping[str, Any], usual: str
) -> str | Kernel | None:
    """A kernel's option asks for a kernel too: the `usual` one, unless only adjacent takes it."""
    if kernel is not None:
        return kernel
    given = {name for name, value in options.items() if value is not None}
    if scale == "relative" or given & set(KERNELS[DEFAULT_KERNEL].own_options):
        return DEFAULT_KERNEL
    return usual if given else None


class Bound(NamedTuple):
    scaled: ScaledKernel
    binding: OperatorPlan
    about: dict[str, Any]


class KernelChoice:
    """Making it checks the options."""

    def __init__(
        self,
        kernel: str | Kernel | None,
        scale: str | None,
        options: Mapping[str, Any],
        candidates: Sequence[str] = CANDIDATES,
    ) -> None:
        kernel = implied_kernel(kernel, scale, options, candidates[0])
        self.named = None if kernel is None else ScaledKernel.of(kernel, scale, **options)
        self._scale = scale
        self._candidates = candidates

    def bind(self, population: Population, resources: Resources, use: Requirements) -> Bound:
        points = population.points
        scaled = self.named
        said = {}
        if scaled is None:
            usual = replace(use, workload=USUAL_WORKLOAD)  # more draws must not change the kernel
            name, said["note"] = default_kernel_for(points, resources, usual, self._candidates)
            scaled = ScaledKernel.of(name, self._scale)
        scaled = scaled.with_widths(population.rankings, resources)
        about = scaled.about(population.n, use.landmarks) | said
        return Bound(scaled, plan_operator(scaled, points, resources, use), about)
