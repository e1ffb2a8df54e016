"""`auto` widths: the value at which the median cosine of two training rows is near one half."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.kernels.auto_width import AutoWidthKernel
from rankkern.kernels.base import Job, Kernel
from rankkern.kernels.registry import OUTER_OPTIONS, make_kernel
from rankkern.matrices.contrast import cosines_of
from rankkern.matrices.planning import Distinct, choose_route, make_job
from rankkern.rankings.collection import Rankings
from rankkern.support.cache import Cache
from rankkern.support.notices import LONG_SECONDS, announce
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources, no_progress

_DRAWN, _KEPT = 1000, 48  # rows, and the distinct ones among them that are compared
_MOST_TRIALS = 16
_USUAL_TRIALS = 4
_NEAR = 0.04


def resolve_widths(kernel: Kernel, training: Rankings, scale: str, resources: Resources) -> Kernel:
    """The kernel with a number for each `auto`."""
    if not isinstance(kernel, AutoWidthKernel):
        return kernel
    return make_kernel(kernel.name, **kernel.given | widths_for(kernel, training, scale, resources))


def widths_for(
    kernel: AutoWidthKernel, training: Rankings, scale: str, resources: Resources
) -> dict[str, float]:
    """An inner kernel's width is settled before its outer function's."""
    defaults = kernel.with_defaults.options(training.n_items)
    widths = {name: defaults[name] for name in kernel.open}
    if len(training) < 2:
        return widths
    drawn = np.random.default_rng(0).permutation(len(training))[:_DRAWN]
    job = Distinct.of(make_job(training[drawn], None, kernel, scale)).job
    span = slice(0, min(_KEPT, len(job.pool)))
    job = replace(job, pool=job.pool.take(np.r_[span]), rows=span, columns=span)
    for name in kernel.open if span.stop > 1 else ():
        options = kernel.given | widths
        trials = replace(resources, progress=no_progress)
        if name not in OUTER_OPTIONS:  # the tables of a width that is only tried are not kept
            options |= dict.fromkeys(OUTER_OPTIONS)
            trials = replace(trials, cache=Cache(None))
        sample = job if name in OUTER_OPTIONS else replace(job, scale="cosine")
        typical = partial(_typical, kernel.name, options, name, sample, trials, [])
        widths[name] = _search(typical, widths[name], rising=name == "beta")
    return widths


def _typical(
    name: str,
    options: dict[str, Any],
    width: str,
    job: Job,
    resources: Resources,
    prices: list[float],
    value: float,
) -> float:
    kernel = make_kernel(name, **options | {width: value})
    route = choose_route(kernel, job, resources.memory)
    prices.append(replace(route, cached=False).seconds(job))
    if len(prices) == 1:
        announce(f"choosing --{width}", _USUAL_TRIALS * prices[0], [f"a number for --{width}"])
    elif prices[-1] > max(LONG_SECONDS, 4 * prices[0]):
        raise ReachError(f"--{width} {value} is far slower than the default")
    with serial_blas():
        cosines = cosines_of(route.build(resources), job.rows, job.rows)
    return float(np.median(cosines[np.triu_indices(len(cosines), 1)]))


def _search(typical: Callable[[float], float], default: float, rising: bool) -> float:
    """False position on log(-log cosine) against log width, where a Gaussian is a straight line.

    Where no width in reach gives one half, take the mildest of those that come nearest.
    """
    tried: dict[float, float] = {}
    ends: dict[bool, tuple[float, float]] = {}  # the nearest trial on each side of one half
    width = float(f"{default:.3g}")
    stride = math.log(4)
    last = math.nan
    while len(tried) < _MOST_TRIALS and width not in tried:
        try:
            tried[width] = cosine = typical(width)
        except ReachError:
            break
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
