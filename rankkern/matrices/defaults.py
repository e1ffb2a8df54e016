"""The kernel for a caller who names none, and the width for one who names only the kernel.

For a matrix both rest on the training rows alone, and never on the machine or the memory limit. So
a training matrix, its test matrix and all their shards agree. A width from the rows, which is also
what `auto` means, is the one at which the median cosine of two of them is near one half.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.kernels.base import LONGEST_SETUP, AutoWidthKernel, Job, Kernel, Route
from rankkern.kernels.registry import AUTO, OUTER_OPTIONS, WIDTHS, make_kernel
from rankkern.matrices.advice import offering_alternatives
from rankkern.matrices.contrast import can_judge, cosines_of, low_contrast, one_by_one
from rankkern.matrices.people import routes_of
from rankkern.matrices.planning import Distinct, Plan, Request, check_scale, choose_route
from rankkern.people.means import takes_means
from rankkern.rankings.collection import Rankings, align
from rankkern.spelling import option
from rankkern.support.notices import LONG_SECONDS, announce
from rankkern.support.parallel import serial_blas
from rankkern.support.prices import CALL
from rankkern.support.resources import Resources, no_progress

# By purpose, the kernels to try in turn.
DEFAULT_KERNELS = {
    "matrix": ("adjacent", "adjacent-independent"),
    "features": ("kendall",),
    "explore": ("adjacent", "kendall", "spearman"),
    "labels": ("adjacent", "kendall", "spearman"),
    # Under a diffusion most rankings are about equally far apart. Its clusters then follow the
    # first choice, and their silhouette rises with k whatever the data.
    "clusters": ("kendall", "spearman"),
    "density": ("adjacent", "kendall"),
    "votes": ("kendall", "spearman"),
}

NO_CONTRAST = "hardly tells these rows apart"

# Up to here adjacent's default β suits even uniformly random total orders, its worst case.
_FEW_ITEMS = 10

_ANY_MIX_FITS = 7  # items
_SLOW_ENTRY = 1e-6  # seconds; an hour of quicker entries is the matrix's size, not the kernel's
_LONGEST_TRIAL = 3.0  # seconds of set-up that are spent on looking for contrast
_PATIENCE = 1.0  # seconds for a trial that has a cheaper substitute, or may be skipped
_TRIAL_PAIRS = 1000  # a choice must not hang on luck, as a warning may
_TRIAL_ITEMS = 5000  # named in all the rows of a trial; short rows need many, to share some
# The arrays' share of the default limit. Defaults are priced for it, whatever the limit is.
_USUAL_MEMORY = 1_600_000_000

_DRAWN_ROWS = 1000
_COMPARED_ROWS = 48  # distinct ones, among those drawn
_MOST_TRIALS = 16
_USUAL_TRIALS = 4
_NEAR = 0.04


def kernel_note(name: str, why: str = "") -> str:
    """The sentence that tells the user of a default. `why` says why it is not the first choice."""
    since = f", since {why}" if why else ""
    return f"The kernel is {name}{since}; {option('kernel')} names another."


def make_request(
    data: Rankings,
    against: Rankings | None,
    kernel: str | Kernel | None,
    options: Mapping[str, Any],
    scale: str,
    combine: str,
    resources: Resources,
) -> Request:
    """What a call asks for, checked and aligned, with its kernel and every width settled."""
    usual, fallback = DEFAULT_KERNELS["matrix"]
    named = make_kernel(usual if kernel is None else kernel, **options)
    check_scale(named, scale)
    request = Request(align(data, against), against, named, scale, combine)
    takes_means(combine)  # it refuses another word
    is_free = kernel is None and all(value is None for value in options.values())
    if is_free and len(request.training) and scale in make_kernel(fallback).scales:
        if not (fault := _fault(request, resources)):
            return request
        options = {"beta": AUTO}
        other = make_kernel(fallback, **options)
        request = replace(request, kernel=other, chosen=f"{usual} {fault}")

    given = None if isinstance(kernel, Kernel) else options
    if not (widths := widths_from_rows(request, given, resources)):
        return request
    if isinstance(request.kernel, AutoWidthKernel):
        options = request.kernel.given
    else:
        request = replace(request, chosen=f"its default {min(widths)} {NO_CONTRAST}")
    return replace(request, kernel=make_kernel(request.kernel.name, **{**options, **widths}))


def widths_from_rows(
    request: Request, options: Mapping[str, Any] | None, resources: Resources
) -> dict[str, float]:
    """A number for each width that is `auto`, or whose default gives no contrast.

    `options` came with the kernel's name. A kernel object has none, and keeps its defaults.
    """
    kernel = request.kernel
    n = request.training.n_items
    if isinstance(kernel, AutoWidthKernel):
        if len(request.training) < 2:
            return {name: kernel.with_defaults.options(n)[name] for name in kernel.open}
        with offering_alternatives(replace(request, kernel=kernel.with_defaults), resources.memory):
            return _auto_widths(kernel, _training_sample(request), resources)
    if options is None or len(request.training) < 2:
        return {}
    unnamed = [name for name in WIDTHS if name in kernel.options(n) and options.get(name) is None]
    if not unnamed or not lacks_contrast(request, resources):
        return {}
    open_kernel = AutoWidthKernel(kernel, dict(options), unnamed)
    widths = _auto_widths(open_kernel, _training_sample(request), resources, checked=True)
    wider = replace(request, kernel=make_kernel(kernel.name, **{**options, **widths}))
    helps = _usual_route(wider.kernel, _square(wider)) and not lacks_contrast(wider, resources)
    return widths if helps else {}


def _fault(request: Request, resources: Resources) -> str:
    """What keeps the usual kernel from serving these training rows, if anything does."""
    if request.training.n_items <= _ANY_MIX_FITS:
        return ""
    job = _square(request)
    if (route := _usual_route(request.kernel, job)) is None:
        return "is out of reach"
    is_slow = route.entry_seconds > _SLOW_ENTRY
    if is_slow and Plan.of(request.kernel, job, 8, _USUAL_MEMORY).seconds > LONGEST_SETUP:
        return "would take over an hour"
    return NO_CONTRAST if lacks_contrast(request, resources) else ""


def _square(request: Request) -> Job:
    if request.against is None:
        return request.job
    return replace(request, data=request.against, against=None).job


def lacks_contrast(request: Request, resources: Resources) -> bool:
    """Whether a sample of the training rows shows that the kernel hardly tells them apart."""
    kernel = request.kernel
    n = request.training.n_items
    options = kernel.options(n)
    is_adjacent = kernel.name == "adjacent" and options.keys() <= {"beta", "swap_weights"}
    if is_adjacent and n <= _FEW_ITEMS:
        return False
    given = request.training.given.rows
    rows = _TRIAL_ITEMS * len(request.training) // max(1, len(given.members))
    if not can_judge(job := _training_sample(request, max(rows, _COMPARED_ROWS))):
        return False
    route = _usual_route(kernel, job)
    if route and route.setup_seconds > _PATIENCE and is_adjacent:
        # At the same β its cosines are of the same size, and it needs no set-up.
        kernel = make_kernel("adjacent-independent", **options)
        route = _usual_route(kernel, job := replace(job, scale="cosine"))
    if route is None or route.setup_seconds > _LONGEST_TRIAL:
        return False
    if resources.cache.directory is None:
        resources = replace(resources, cache=resources.cache.for_trial())
    with offering_alternatives(request, resources.memory), serial_blas():
        if not route.fits(resources.memory):  # a small limit may refuse, but it changes no choice
            choose_route(request.kernel, request.job, resources.memory)  # the job's own refusal
            route = choose_route(kernel, job, resources.memory)
        evaluator = route.build(resources)
        cosine = one_by_one(evaluator)
        # Among a few rows the pairs are most of the matrix, and a call costs more than an entry.
        if len(job.pool) <= _COMPARED_ROWS and route.entry_seconds < CALL:
            upper = np.triu(cosines_of(evaluator, job.rows), 1)
            cosine = (upper + upper.T).item
        return low_contrast(kernel, job, cosine, _TRIAL_PAIRS) is not None


def _training_sample(request: Request, rows: int = _DRAWN_ROWS) -> Job:
    """The square job of some distinct training rows, which are always the same ones."""
    drawn = np.random.default_rng(0).permutation(len(request.training))[: min(rows, _DRAWN_ROWS)]
    return Distinct.of(replace(request, data=request.training[drawn], against=None).job).job


def _usual_route(kernel: Kernel, job: Job) -> Route | None:
    """The route that the default limit would take, if any."""
    with suppress(ReachError):
        routes = routes_of(kernel, job, _USUAL_MEMORY)
        fitting = (route for route in routes if route.fits(_USUAL_MEMORY))
        return min(fitting, key=lambda route: route.seconds(job), default=None)
    return None


def _auto_widths(
    kernel: AutoWidthKernel, sample: Job, resources: Resources, checked: bool = False
) -> dict[str, float]:
    """A number for each `auto`. An inner kernel's width is settled before its outer function's.

    If the defaults were `checked` and gave no contrast, nobody asked for this search. It then
    starts from their tables, and has less patience with a width that takes far longer to try.
    """
    patience = _PATIENCE if checked else LONG_SECONDS
    defaults = kernel.with_defaults.options(sample.n)
    widths = {name: defaults[name] for name in kernel.open}
    compared = sample.take(np.arange(min(_COMPARED_ROWS, len(sample.pool))))
    prices: list[float] = []

    def median_cosine(name: str, value: float) -> float | None:
        options = kernel.given | widths | {name: value}
        job = compared
        trial = replace(resources, progress=no_progress)
        if name not in OUTER_OPTIONS:  # the tables of a width that is only tried are not kept
            options |= dict.fromkeys(OUTER_OPTIONS)
            job = replace(job, scale="cosine")
            trial = replace(trial, cache=resources.cache.for_trial())
        tried = make_kernel(kernel.name, **options)
        route = _usual_route(tried, job)
        if route is None and not prices and resources.memory > _USUAL_MEMORY:
            route = choose_route(tried, job, resources.memory)
        if route is None:
            return None
        prices.append(replace(route, cached=False).seconds(job))
        if len(prices) == 1:
            quicker = [f"a number for {option(name)}"]
            announce(f"choosing {option(name)}", _USUAL_TRIALS * prices[0], quicker)
        elif prices[-1] > max(patience, 4 * prices[0]):
            return None
        if not route.fits(resources.memory):  # a small limit may refuse, but it changes no width
            route = choose_route(tried, job, resources.memory)
        with serial_blas():
            cosines = cosines_of(route.build(trial), job.rows)
        return float(np.median(cosines[np.triu_indices(len(cosines), 1)]))

    for name in kernel.open if len(compared.pool) > 1 else ():
        prices.clear()
        start = widths[name] if checked else _rounded(widths[name])
        found = _search(partial(median_cosine, name), start, rising=name == "beta")
        widths[name] = widths[name] if found is None else found
    return widths


def _rounded(width: float) -> float:
    return float(f"{width:.3g}")


def _search(typical: Callable[[float], float | None], width: float, rising: bool) -> float | None:
    """False position on log(-log cosine) against log width, where a Gaussian is a straight line.

    Where no width in reach gives one half, take the mildest of those that come nearest.
    """
    tried: dict[float, float] = {}
    ends: dict[bool, tuple[float, float]] = {}  # the nearest trial on each side of one half
    stride = math.log(4)
    last = math.nan
    while len(tried) < _MOST_TRIALS and width not in tried:
        if (cosine := typical(width)) is None:
            break
        tried[width] = cosine
        levelled = len(ends) < 2 and abs(cosine - last) < 1e-3 and 0.02 < cosine < 0.98
        if abs(cosine - 0.5) < _NEAR or levelled:
            break
        x = math.log(width)
        y = math.log(-math.log2(min(max(cosine, 1e-300), 1 - 1e-16)))
        ends[y > 0] = (x, y)
        last = cosine
        if len(ends) == 2:
            (low, below), (high, above) = ends[False], ends[True]
            x = low + (high - low) * min(max(below / (below - above), 0.15), 0.85)
        else:
            step = math.copysign(min(max(abs(y), stride / 8), stride), y)
            x = x + (step if rising else -step)
            stride = 1.5 * stride
        width = _rounded(math.exp(min(max(x, -690), 690)))
    least = min((abs(cosine - 0.5) for cosine in tried.values()), default=0.0)
    enough = _NEAR if least < _NEAR else least + _NEAR / 2
    return next((w for w, cosine in tried.items() if abs(cosine - 0.5) < enough), None)
