"""The options that would bring a refused job within reach, or make a long one quicker."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import Job, Kernel
from rankkern.kernels.registry import AUTO, KERNELS, make_kernel
from rankkern.matrices.people import routes_of
from rankkern.matrices.planning import Plan, Request
from rankkern.people.means import has_several_answers
from rankkern.spelling import either, option
from rankkern.support.arrays import extent
from rankkern.support.deadline import check_deadline, expired, within
from rankkern.support.notices import announce
from rankkern.support.resources import Resources
from rankkern.support.units import format_seconds

_PATIENCE = 300  # seconds of set-up, beyond which a route is no advice
_WINDOW_BETA = 4.0
_HIGHEST_ORDER = 3
_LONGEST_CUT = 8
_WORTH_SAYING = 3  # times as quick
_MORE_MEMORY = 2, 4, 16
_LANDMARKS = 256


def _as_options(options: dict[str, Any]) -> str:
    """Several options, as the caller would write them."""
    plain = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in options.items()
    }
    return either(" ", ", ").join(option(name, value) for name, value in plain.items())


@dataclass(frozen=True)
class Suggestion:
    """A kernel by name, with its options."""

    name: str
    options: dict[str, Any]

    def as_options(self, **more: str) -> str:
        return _as_options({"kernel": self.name} | self.options | more)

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
    """Those settings that are in reach, as options."""
    for setting in settings:
        if (scale := _scale_in_reach(setting.kernel, job, memory)) is not None:
            yield setting.as_options(**scale)


def _scale_in_reach(kernel: Kernel, job: Job, memory: int) -> dict[str, str] | None:
    """None if the kernel is out of reach; otherwise the option, if any, that its scale needs."""
    for scale in dict.fromkeys([job.scale, "cosine"]):
        with suppress(OptionError, ReachError):
            check_deadline()
            scaled = replace(job, scale=scale)
            routes = routes_of(kernel, scaled, memory) if scale in kernel.scales else []
            if any(route.fits(memory) and route.setup_seconds <= _PATIENCE for route in routes):
                return {} if scale == job.scale else {"scale": scale}
    return None


@contextmanager
def offering_alternatives(request: Request, memory: int, seconds: float = 1.2) -> Iterator[None]:
    """Add to a refusal the options that would fit this job, as many as `seconds` can check."""
    try:
        yield
    except ReachError as error:
        with within(seconds):
            offers = _as_means(request, memory) or _offers(request, memory)
        raise ReachError(f"{str(error).rstrip('.')}.{offers}") from None


def _as_means(request: Request, memory: int) -> str:
    """Where each person's answers were joined into one partial order, that is the likely cause."""
    if request.combine != "all" or not any(
        map(has_several_answers, (request.data, request.against))
    ):
        return ""
    means = replace(request, combine="mean")
    advice = f" {option('combine', 'mean')} takes each answer as it was given, and joins none."
    if _scale_in_reach(means.kernel, means.job, memory) == {}:
        return advice
    return f"{advice} It needs one more change.{_offers(means, memory)}"


def _offers(request: Request, memory: int) -> str:
    kernel = request.kernel
    job = request.job
    message = ""
    scale = _scale_in_reach(kernel, job, memory) if job.scale != "cosine" else None
    if not scale:  # otherwise the scale alone is at fault, so nothing need be given up
        if first := next(fitting(nearest(kernel), job, memory), None):
            message = f" The nearest kernel that fits: {first}."
        elif expired():
            return f" {nearest(kernel)[0].as_options()} may fit."
    others = list(fitting(settings_for(job.n), job, memory))
    changes = (
        _other_options(kernel, job, memory, "beta"),
        _other_options(kernel, job, memory, "max_order"),
        _truncations(request, memory),
    )
    added = (
        [_as_options(scale)] if scale else [text for each in changes for text in islice(each, 1)]
    )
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
        if value != options.get(name):
            changed = make_kernel(kernel.name, **options | {name: value})
            if (scale := _scale_in_reach(changed, job, memory)) is not None:
                yield _as_options({name: value} | scale)


def _truncations(request: Request, memory: int) -> Iterator[str]:
    """The longest cut that fits. Shorter ones are cheaper, so a bisection finds it."""
    fits = 1
    refused = min(_LONGEST_CUT + 1, max(shape.k for shape in request.job.pool.shapes))
    offer = None
    while refused - fits > 1 and not expired():
        length = (fits + refused) // 2
        against = None if request.against is None else request.against.truncate(length)
        shorter = replace(request, data=request.data.truncate(length), against=against)
        if (scale := _scale_in_reach(request.kernel, shorter.job, memory)) is None:
            refused = length
        else:
            fits = length
            offer = _as_options({"truncate": length} | scale)
    if offer:
        yield offer


class MatrixLoad(NamedTuple):
    """What one run makes of a matrix: the share that it computes, and its time for writing."""

    share: float = 1.0
    writing_seconds: float = 0.0
    quicker_writing: Sequence[str] = ()


def announce_matrix(
    kernel: Kernel, plan: Plan, entry_bytes: int, resources: Resources, load: MatrixLoad
) -> None:
    """Warn of a matrix that will take long, with the options that would make it quicker."""
    job = plan.job
    memory = resources.memory

    def waiting(plan: Plan) -> float:
        setup = plan.route.setup_seconds
        return setup + (plan.seconds - setup) * load.share / resources.workers

    def better(kernel: Kernel, memory: int) -> str | None:
        with suppress(OptionError, ReachError):
            other = Plan.of(kernel, job, entry_bytes, memory)
            wait = waiting(other) + load.writing_seconds
            if job.scale in kernel.scales and wait * _WORTH_SAYING < seconds:
                return f"({format_seconds(max(wait, 1))})"
        return None

    def quicker() -> Iterator[str]:
        for times in _MORE_MEMORY:
            if wait := better(kernel, times * memory):
                yield f"{times} times the {option('max_memory')} {wait}"
                break
        for setting in [*nearest(kernel)[:1], *settings_for(job.n)]:
            if wait := better(setting.kernel, memory):
                yield f"{setting.as_options()} {wait}"
        computing = waiting(plan) - plan.route.setup_seconds
        if extent(job.columns) > 2 * _WORTH_SAYING * _LANDMARKS and 2 * computing > seconds:
            yield f"{option('landmarks', _LANDMARKS)}, an approximation"
        if 2 * load.writing_seconds > seconds:
            yield from load.quicker_writing

    seconds = waiting(plan) + load.writing_seconds
    work = f"{kernel.name} on {extent(job.rows):,} x {extent(job.columns):,} rankings"
    if plan.route.cached and 2 * plan.route.setup_seconds > seconds:
        work += ", unless its tables are cached,"
    announce(work, seconds, quicker())
