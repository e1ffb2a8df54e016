"""`auto` widths: the value at which the median cosine of two training rows is near one half."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from rankkern.errors import ReachError
from rankkern.kernels.base import AutoWidthKernel, Job, Kernel, Route
from rankkern.kernels.registry import OUTER_OPTIONS, make_kernel
from rankkern.matrices.contrast import cosines_of
from rankkern.matrices.people import routes_of
from rankkern.matrices.planning import Distinct, Request, choose_route
from rankkern.spelling import option
from rankkern.support.cache import Cache
from rankkern.support.notices import LONG_SECONDS, announce
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources, no_progress

# The arrays' share of the default limit. Defaults are priced for it, whatever the limit is.
USUAL_MEMORY = 1_600_000_000

_DRAWN_ROWS = 1000
_COMPARED_ROWS = 48  # distinct ones, among those drawn
_MOST_TRIALS = 16
_USUAL_TRIALS = 4
_NEAR = 0.04


def training_sample(request: Request) -> Job:
    """The square job of some distinct training rows, which are always the same ones."""
    drawn = np.random.default_rng(0).permutation(len(request.training))[:_DRAWN_ROWS]
    return Distinct.of(replace(request, data=request.training[drawn], against=None).job).job


def usual_route(kernel: Kernel, job: Job) -> Route | None:
    """The route that the default limit would take, if any."""
    with suppress(ReachError):
        routes = routes_of(kernel, job, USUAL_MEMORY)
        fitting = (route for route in routes if route.fits(USUAL_MEMORY))
        return min(fitting, key=lambda route: route.seconds(job), default=None)
    return None


def auto_widths(
    kernel: AutoWidthKernel, sample: Job, resources: Resources, patience: float = LONG_SECONDS
) -> dict[str, float]:
    """A number for each `auto`. An inner kernel's width is settled before its outer function's.

    A width is not tried if that would take over `patience` seconds, and far longer than the first.
    """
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
            trial = replace(trial, cache=Cache(None))
        tried = make_kernel(kernel.name, **options)
        route = usual_route(tried, job)
        if route is None and not prices and resources.memory > USUAL_MEMORY:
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
            cosines = cosines_of(route.build(trial), job.rows, job.rows)
        return float(np.median(cosines[np.triu_indices(len(cosines), 1)]))

    for name in kernel.open if len(compared.pool) > 1 else ():
        prices.clear()
        widths[name] = _search(partial(median_cosine, name), widths[name], rising=name == "beta")
    return widths


def _search(typical: Callable[[float], float | None], default: float, rising: bool) -> float:
    """False position on log(-log cosine) against log width, where a Gaussian is a straight line.

    Where no width in reach gives one half, take the mildest of those that come nearest.
    """
    tried: dict[float, float] = {}
    ends: dict[bool, tuple[float, float]] = {}  # the nearest trial on each side of one half
    width = float(f"{default:.3g}")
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
        width = float(f"{math.exp(min(max(x, -690), 690)):.3g}")
    least = min((abs(cosine - 0.5) for cosine in tried.values()), default=0.0)
    enough = _NEAR if least < _NEAR else least + _NEAR / 2
    return next((w for w, cosine in tried.items() if abs(cosine - 0.5) < enough), default)
