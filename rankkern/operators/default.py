"""The kernel for a user who names none: the first of a short list that fits the rankings."""

from collections.abc import Sequence
from typing import NamedTuple

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.registry import DEFAULT_KERNEL
from rankkern.operators.choice import Requirements, plan_operator
from rankkern.operators.kernel import ScaledKernel
from rankkern.people.points import Points
from rankkern.support.notices import LONG_SECONDS
from rankkern.support.resources import Resources
from rankkern.support.units import format_seconds

CANDIDATES = DEFAULT_KERNEL, "kendall", "spearman"


class DefaultKernel(NamedTuple):
    name: str
    note: str  # a sentence for the user: which kernel it is, and why not the first


def default_kernel_for(
    points: Points, resources: Resources, use: Requirements, candidates: Sequence[str] = CANDIDATES
) -> DefaultKernel:
    """The first candidate that is quick on these distinct points, or else the quickest.

    The choice rests on prices alone, so neither the cache nor the machine's load changes it.
    """
    seconds: dict[str, float] = {}
    for name in candidates:
        try:
            seconds[name] = _seconds(ScaledKernel(name), points, resources, use)
        except (ReachError, OptionError):
            continue
        if seconds[name] <= LONG_SECONDS:
            break
    first = candidates[0]
    chosen = min(seconds, key=seconds.__getitem__, default=first)  # whose refusal gives advice
    if chosen == first:
        return DefaultKernel(chosen, f"The kernel is {chosen}; --kernel names another.")
    why = f"would take {format_seconds(seconds[first])}" if first in seconds else "is out of reach"
    return DefaultKernel(
        chosen, f"The kernel is {chosen}, since {first} {why}; --kernel names another."
    )


def _seconds(
    scaled: ScaledKernel, points: Points, resources: Resources, use: Requirements
) -> float:
    """To build the space, and to use it once."""
    binding = plan_operator(scaled, points, resources, use)
    return binding.price() + binding.solve_seconds
