"""The kernel for a caller who names none, and the width for one who names only the kernel.

For a matrix both rest on the training rows alone, and never on the machine or the memory limit. So
a training matrix, its test matrix and all their shards agree.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rankkern.kernels.base import LONGEST_SETUP, AutoWidthKernel, Job, Kernel
from rankkern.kernels.registry import AUTO, WIDTHS, make_kernel
from rankkern.matrices.advice import offering_alternatives
from rankkern.matrices.contrast import can_judge, low_contrast
from rankkern.matrices.planning import Plan, Request, check_scale, choose_route
from rankkern.matrices.widths import USUAL_MEMORY, auto_widths, training_sample, usual_route
from rankkern.people.means import takes_means
from rankkern.rankings.collection import Rankings, align
from rankkern.spelling import option
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources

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

# Up to here adjacent's default β suits even uniformly random total orders, its worst case.
_FEW_ITEMS = 10

_ANY_MIX_FITS = 7  # items
_SLOW_ENTRY = 1e-6  # seconds; an hour of quicker entries is the matrix's size, not the kernel's
_LONGEST_TRIAL = 10.0  # seconds of set-up that are spent on looking for contrast
_PATIENCE = 1.0  # seconds for each width that is tried in place of a default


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
    takes_means(combine)
    is_free = kernel is None and all(value is None for value in options.values())
    if is_free and len(request.training) and scale in make_kernel(fallback).scales:
        if not (fault := _fault(request, resources)):
            return request
        options = {"beta": AUTO}
        request = replace(
            request, kernel=make_kernel(fallback, **options), chosen=f"{usual} {fault}"
        )

    given = None if isinstance(kernel, Kernel) else options
    if not (widths := widths_from_rows(request, given, resources)):
        return request
    if isinstance(request.kernel, AutoWidthKernel):
        options = request.kernel.given
    else:
        request = replace(
            request, chosen=f"its default {min(widths)} hardly tells these rows apart"
        )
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
            return auto_widths(kernel, training_sample(request), resources)
    if options is None or len(request.training) < 2:
        return {}
    unnamed = [name for name in WIDTHS if name in kernel.options(n) and options.get(name) is None]
    if not unnamed or not lacks_contrast(request, resources):
        return {}
    open_kernel = AutoWidthKernel(kernel, dict(options), unnamed)
    widths = auto_widths(open_kernel, training_sample(request), resources, _PATIENCE)
    wider = replace(request, kernel=make_kernel(kernel.name, **{**options, **widths}))
    helps = usual_route(wider.kernel, _square(wider)) and not lacks_contrast(wider, resources)
    return widths if helps else {}


def _fault(request: Request, resources: Resources) -> str:
    """What keeps the usual kernel from serving these training rows, if anything does."""
    if request.training.n_items <= _ANY_MIX_FITS:
        return ""
    job = _square(request)
    if (route := usual_route(request.kernel, job)) is None:
        return "is out of reach"
    is_slow = route.entry_seconds > _SLOW_ENTRY
    if is_slow and Plan.of(request.kernel, job, 8, USUAL_MEMORY).seconds > LONGEST_SETUP:
        return "would take over an hour"
    return "hardly tells these rows apart" if lacks_contrast(request, resources) else ""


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
    if not can_judge(job := training_sample(request)):
        return False
    route = usual_route(kernel, job)
    if route and route.setup_seconds > _LONGEST_TRIAL and is_adjacent:
        # At the same β its cosines are of the same size, and it needs no set-up.
        kernel = make_kernel("adjacent-independent", **options)
        route = usual_route(kernel, job := replace(job, scale="cosine"))
    if route is None or route.setup_seconds > _LONGEST_TRIAL:
        return False
    with offering_alternatives(request, resources.memory), serial_blas():
        if not route.fits(resources.memory):  # a small limit may refuse, but it changes no choice
            choose_route(request.kernel, request.job, resources.memory)  # the job's own refusal
            route = choose_route(kernel, job, resources.memory)
        return low_contrast(kernel, job, route.build(resources)) is not None
