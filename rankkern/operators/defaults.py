"""The kernel of an analysis: the one that its call names or implies, or else a default."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import KERNELS
from rankkern.matrices.defaults import DEFAULT_KERNELS, kernel_note, lacks_contrast
from rankkern.operators.base import USUAL_WORKLOAD, OperatorPlan, Requirements
from rankkern.operators.choice import plan_operator
from rankkern.operators.kernel import ScaledKernel
from rankkern.people.points import Points
from rankkern.support.notices import LONG_SECONDS
from rankkern.support.resources import Resources
from rankkern.support.units import format_seconds

# What a result gives as its kernel when it rests on none.
STATED_PAIRS = {"name": "stated-pairs", "options": {}, "scale": "raw"}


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
                fault = "hardly tells these rows apart"
                continue
            seconds[name] = price
            if price <= LONG_SECONDS:
                break
    chosen = min(seconds, key=seconds.__getitem__, default=first)  # whose refusal gives advice
    if first in seconds:
        fault = f"would take {format_seconds(seconds[first])}"
    return DefaultKernel(chosen, kernel_note(chosen, "" if chosen == first else f"{first} {fault}"))


def implied_kernel(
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
        kernel = implied_kernel(kernel, scale, options, purpose)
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
