"""The kernel of an analysis: the one that its call names or implies, or else a default."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import KERNELS
from rankkern.operators.base import USUAL_WORKLOAD
from rankkern.operators.choice import OperatorPlan, Requirements, plan_operator
from rankkern.operators.kernel import ScaledKernel
from rankkern.people.points import Points
from rankkern.spelling import option
from rankkern.support.notices import LONG_SECONDS
from rankkern.support.resources import Resources
from rankkern.support.units import format_seconds

DEFAULT_KERNELS = {
    "matrix": ("adjacent", "adjacent-independent"),
    "explore": ("adjacent", "kendall", "spearman"),
    "labels": ("adjacent", "kendall", "spearman"),
    "clusters": ("kendall", "spearman"),
    "density": ("adjacent", "kendall"),
    "votes": ("kendall", "spearman"),
}

# What a result gives as its kernel when it rests on none.
STATED_PAIRS = {"name": "stated-pairs", "options": {}, "scale": "raw"}

_MOST_DIFFUSED = 100  # among more items, adjacent's default β finds only equal lists alike


def kernel_note(name: str, why: str = "") -> str:
    """The sentence that tells the user of a default. `why` says why it is not the first choice."""
    since = f", since {why}" if why else ""
    return f"The kernel is {name}{since}; {option('kernel')} names another."


class DefaultKernel(NamedTuple):
    name: str
    note: str


def default_kernel(
    purpose: str, points: Points, resources: Resources, needs: Requirements
) -> DefaultKernel:
    """The first kernel for this purpose that is quick on these distinct points, or the quickest.

    The choice rests on prices alone, so neither the cache nor the machine's load changes it.
    """
    candidates = DEFAULT_KERNELS[purpose]
    if purpose == "labels" and points.ranked.n_items > _MOST_DIFFUSED:
        candidates = candidates[1:]
    seconds: dict[str, float] = {}
    for name in candidates:
        with suppress(ReachError, OptionError):
            plan = plan_operator(ScaledKernel(name), points, resources, needs)
            seconds[name] = plan.price() + plan.solve_seconds
            if seconds[name] <= LONG_SECONDS:
                break
    first = candidates[0]
    chosen = min(seconds, key=seconds.__getitem__, default=first)  # whose refusal gives advice
    if chosen == first:
        return DefaultKernel(chosen, kernel_note(chosen))
    why = f"would take {format_seconds(seconds[first])}" if first in seconds else "is out of reach"
    return DefaultKernel(chosen, kernel_note(chosen, f"{first} {why}"))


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
