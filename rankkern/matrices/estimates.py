"""What a Gram matrix would cost, from the prices that choose its route."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Unpack

from numpy.typing import DTypeLike

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import AutoWidthKernel, Job, Kernel
from rankkern.kernels.registry import KERNELS, make_kernel
from rankkern.matrices.advice import offering_alternatives
from rankkern.matrices.defaults import make_request
from rankkern.matrices.planning import Plan, Request
from rankkern.matrices.prepare import as_dtype
from rankkern.rankings.collection import Rankings, align
from rankkern.support.cache import Cache
from rankkern.support.memory import MemoryLimit
from rankkern.support.resources import RunOptions, make_resources
from rankkern.support.results import Result
from rankkern.support.units import format_seconds

_ADVICE_SECONDS = 0.3  # for each of several refused kernels
_FEW_PARTIAL_ORDERS = 5  # shapes; with more, the search for advice would outlast a quick job


@dataclass(frozen=True, repr=False)
class Estimate(Result):
    """The rough cost of one kernel's matrix, on one core and with an empty cache.

    `status` is "in reach", "out of reach" or "needs options"; for the last two, `reason` says why.
    `seconds` leaves out reading, compiling and writing, and `memory_bytes` leaves out the matrix.
    `default` marks the kernel that `gram` takes when none is named, and `chosen` says why
    that is not `adjacent`.
    """

    kernel: str
    status: str
    output_bytes: int
    options: dict[str, Any] | None = None
    route: str | None = None
    seconds: float | None = None
    memory_bytes: int | None = None
    reason: str | None = None
    default: bool = False
    chosen: str = ""

    @property
    def in_reach(self) -> bool:
        return self.status == "in reach"

    def __repr__(self) -> str:
        cost = "" if self.seconds is None else f", about {format_seconds(self.seconds)}"
        return f"<Estimate: {self.kernel} {self.status}{cost}>"


def estimate(
    data: Rankings,
    against: Rankings | None = None,
    *,
    kernels: Iterable[str | Kernel] | None = None,
    combine: str = "all",
    dtype: DTypeLike = "float64",
    **options: Unpack[RunOptions],
) -> list[Estimate]:
    """Whether `gram` would take this job on the cosine scale, and at what cost, for each kernel.

    `kernels` holds names or kernel objects. Without it, every kernel is priced with its default
    options, and the one that `gram` would choose is marked. The rest is as in `gram`.
    """
    resources = replace(make_resources(**options), cache=Cache(None))
    entry_bytes = as_dtype(dtype).itemsize
    data = align(data, against)
    size = len(data) * len(data if against is None else against) * entry_bytes
    default = None
    if kernels is None:
        with suppress(ReachError):
            default = make_request(data, against, None, {}, "cosine", combine, resources)
        kernels = _every_kernel(default.kernel if default else None)
    job: Job | None = None
    estimates = []
    for given in [kernels] if isinstance(kernels, str) else kernels:
        name = given if isinstance(given, str) else given.name
        priced = Estimate(name, "in reach", size, seconds=0.0, memory_bytes=0)
        try:
            kernel = make_kernel(given)
            if isinstance(kernel, AutoWidthKernel):  # the width hardly changes the price
                kernel = kernel.with_defaults
            if size:
                request = Request(data, against, kernel, "cosine", combine)
                job = job or request.job  # the same for every kernel
                priced = replace(priced, options=kernel.options(data.n_items))
                shapes = sum(not shape.layered for shape in job.pool.shapes)
                patience = _ADVICE_SECONDS if shapes <= _FEW_PARTIAL_ORDERS else 0.0
                with offering_alternatives(request, resources.memory, patience):
                    plan = Plan.of(kernel, job, entry_bytes, resources.memory)
                priced = replace(
                    priced, route=plan.route.name, seconds=plan.seconds, memory_bytes=plan.memory
                )
        except ReachError as error:
            priced = Estimate(name, "out of reach", size, priced.options, reason=str(error))
        except OptionError as error:
            if not isinstance(given, str) or given not in KERNELS:  # the caller is at fault
                raise
            priced = Estimate(name, "needs options", size, reason=str(error))
        if default and name == default.kernel.name:
            priced = replace(priced, default=True, chosen=default.chosen)
        estimates.append(priced)
    return estimates


def _every_kernel(kernel: Kernel | None) -> list[str | Kernel]:
    """Their names, with this kernel in place of its own."""
    return [kernel if kernel and kernel.name == name else name for name in KERNELS]


def estimate_command(
    data: Rankings, kernel: Kernel | None, combine: str, dtype: DTypeLike, max_memory: int | str
) -> list[Estimate]:
    """Each kernel's cost under `rankkern gram`, whose limit also counts the process.

    `kernel` is priced in place of the one of its name. Without it, the default is marked.
    """
    kernels = _every_kernel(kernel) if kernel else None
    limit = MemoryLimit(max_memory)
    limit.reserve_for(data)
    with limit.in_force():
        return estimate(data, kernels=kernels, combine=combine, dtype=dtype, max_memory=max_memory)
