"""When a job is refused, find the flags that would bring it within reach."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import Job, Kernel
from rankkern.kernels.registry import AUTO, KERNELS, make_kernel
from rankkern.matrices.planning import make_job
from rankkern.rankings.collection import Rankings
from rankkern.support.deadline import check_deadline, expired, within
from rankkern.support.units import flag

_PATIENCE = 300  # seconds of set-up, beyond which a route is no advice
_WINDOW_BETA = 4.0
_HIGHEST_ORDER = 3
_LONGEST_CUT = 8


@dataclass(frozen=True)
class Suggestion:
    """A kernel by name, as flags or as an object."""

    name: str
    options: dict[str, Any]

    def __str__(self) -> str:
        flags = (
            f"{flag(name)} {value:{'' if isinstance(value, str) else '.12g'}}"
            for name, value in self.options.items()
        )
        return " ".join([f"--kernel {self.name}", *flags])

    @property
    def kernel(self) -> Kernel:
        """A default stands in for `auto`, since it is only priced."""
        return make_kernel(self.name, **{k: v for k, v in self.options.items() if v != AUTO})


def settings_for(n: int) -> list[Suggestion]:
    """The settings that suit large n: for chains, for top-k lists, and for anything."""
    return [
        Suggestion("adjacent-limit", {"beta": float(f"{n * n / 100:.12g}")}),
        Suggestion("transposition", {"beta": float(f"{math.log(n) / n:.3g}")}),
        Suggestion("kendall", {}),
    ]


def nearest(kernel: Kernel) -> list[Suggestion]:
    """Other kernels that reach far, the most like this one first."""
    independent = Suggestion("adjacent-independent", {"beta": AUTO})
    gaussian = Suggestion("kendall", {"outer": "gaussian", "gamma": AUTO})
    linear = Suggestion("kendall", {}), Suggestion("spearman", {})
    like = {
        "mallows": [gaussian, independent],
        "high-order": [Suggestion("weighted-kendall", {}), *linear],
        "weighted-kendall": [*linear],
        "kendall": [*linear],
        "spearman": [*linear],
    }
    return [s for s in like.get(kernel.name, [independent, gaussian]) if s.name != kernel.name]


def fitting(settings: Iterable[Suggestion], job: Job, memory: int) -> Iterator[str]:
    for setting in settings:
        if (scale := scale_flags(setting.kernel, job, memory)) is not None:
            yield f"{setting}{scale}"


def scale_flags(kernel: Kernel, job: Job, memory: int) -> str | None:
    """None if the kernel is out of reach; otherwise the flag, if any, that its scale needs."""
    for scale in dict.fromkeys([job.scale, "cosine"]):
        with suppress(OptionError, ReachError):
            check_deadline()
            routes = (
                kernel.routes(replace(job, scale=scale), memory) if scale in kernel.scales else []
            )
            if any(route.fits(memory) and route.setup_seconds <= _PATIENCE for route in routes):
                return "" if scale == job.scale else f" --scale {scale}"
    return None


@contextmanager
def offering_alternatives(
    data: Rankings,
    against: Rankings | None,
    kernel: Kernel,
    job: Job,
    memory: int,
    seconds: float = 1.2,
) -> Iterator[None]:
    """Add to a refusal the flags that would fit this job, as many as `seconds` can check."""
    try:
        yield
    except ReachError as error:
        with within(seconds):
            offers = _offers(data, against, kernel, job, memory)
        raise ReachError(f"{str(error).rstrip('.')}.{offers}") from None


def _offers(data: Rankings, against: Rankings | None, kernel: Kernel, job: Job, memory: int) -> str:
    message = ""
    own = scale_flags(kernel, job, memory) if job.scale != "cosine" else None
    if not own:  # otherwise the scale alone is at fault, so nothing need be given up
        if first := next(fitting(nearest(kernel), job, memory), None):
            message = f" The nearest kernel that fits: {first}."
        elif expired():
            return f" {nearest(kernel)[0]} may fit."
    others = list(fitting(settings_for(job.n), job, memory))
    changes = (
        _other_options(kernel, job, memory, "beta"),
        _other_options(kernel, job, memory, "max_order"),
        _truncations(data, against, kernel, job, memory),
    )
    added = [own.strip()] if own else [flags for each in changes for flags in islice(each, 1)]
    if added:
        message += f" Add one of these to make it fit: {'; '.join(added)}."
    if others:
        lead = "Or put" if added else "To make it fit, put"
        message += f" {lead} one of these in place of the kernel's options: {'; '.join(others)}."
    return message


def _other_options(kernel: Kernel, job: Job, memory: int, name: str) -> Iterator[str]:
    """The same kernel with one option changed, nearest to what was asked first."""
    if kernel.name not in KERNELS or name not in KERNELS[kernel.name].options:
        return
    options = kernel.options(job.n)
    fractions = [float(f"{job.n**2 / share:.12g}") for share in (100, 20, 10)]
    betas = {"adjacent": [_WINDOW_BETA, 1.0], "adjacent-limit": fractions}
    for value in betas.get(kernel.name, []) if name == "beta" else range(_HIGHEST_ORDER, 0, -1):
        changed = make_kernel(kernel.name, **options | {name: value})
        if value != options.get(name) and (scale := scale_flags(changed, job, memory)) is not None:
            yield f"{flag(name)} {value:.12g}{scale}"


def _truncations(
    data: Rankings, against: Rankings | None, kernel: Kernel, job: Job, memory: int
) -> Iterator[str]:
    """The longest cut that fits. Shorter ones are cheaper, so a bisection finds it."""
    fits = 1
    refused = min(_LONGEST_CUT, max(s.k for s in job.pool.shapes) - 1) + 1
    scale = None
    while refused - fits > 1 and not expired():
        length = (fits + refused) // 2
        train = None if against is None else against.truncate(length)
        shorter = make_job(data.truncate(length), train, kernel, job.scale)
        found = scale_flags(kernel, shorter, memory)
        fits, refused, scale = (fits, length, scale) if found is None else (length, refused, found)
    if scale is not None:
        yield f"--truncate {fits}{scale}"
