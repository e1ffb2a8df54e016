"""The kernel for a user who names none: the first of a short list that fits the rankings."""

from collections.abc import Sequence
from typing import NamedTuple

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import Resources
from rankkern.kernels.registry import DEFAULT_KERNEL
from rankkern.spaces.choice import Use, bind
from rankkern.spaces.kernel import ScaledKernel
from rankkern.spaces.points import Points
from rankkern.support.notices import LONG_SECONDS
from rankkern.support.units import format_seconds

CANDIDATES = DEFAULT_KERNEL, "kendall", "spearman"


class Fitting(NamedTuple):
    name: str
    note: str  # a sentence for the user: which kernel it is, and why not the first


def fitting_kernel(
    points: Points, resources: Resources, use: Use, candidates: Sequence[str] = CANDIDATES
) -> Fitting:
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
        return Fitting(chosen, f"The kernel is {chosen}; --kernel names another.")
    why = f"would take {format_seconds(seconds[first])}" if first in seconds else "is out of reach"
    return Fitting(chosen, f"The kernel is {chosen}, since {first} {why}; --kernel names another.")


def _seconds(scaled: ScaledKernel, points: Points, resources: Resources, use: Use) -> float:
    """To build the space, and to use it once."""
    binding = bind(scaled, points, resources, use)
    return binding.price() + binding.solve_seconds
