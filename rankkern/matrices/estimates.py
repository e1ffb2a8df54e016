"""What a Gram matrix would cost, from the prices that choose its route. Nothing is computed."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import DTypeLike

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.auto_width import AutoWidthKernel
from rankkern.kernels.base import Job, Kernel
from rankkern.kernels.registry import KERNELS, make_kernel
from rankkern.matrices.alternatives import offering_alternatives
from rankkern.matrices.planning import Plan, make_job
from rankkern.matrices.prepare import as_dtype
from rankkern.rankings.collection import Rankings, align
from rankkern.support.resources import Progress, make_resources
from rankkern.support.results import Result
from rankkern.support.units import format_seconds

_ADVICE_SECONDS = 0.3  # for each of several refused kernels
_FEW_TANGLED = 5  # shapes; with more, the search for advice would outlast a quick job


@dataclass(frozen=True, repr=False)
class Estimate(Result):
    """The rough cost of one kernel's matrix, on one core and with an empty cache.

    `status` is "in reach", "out of reach" or "needs options"; for the last two, `reason` says why.
    `seconds` leaves out reading, compiling and writing, and `memory_bytes` leaves out the matrix.
    """

    kernel: str
    status: str
    output_bytes: int
    options: dict[str, Any] | None = None
    route: str | None = None
    seconds: float | None = None
    memory_bytes: int | None = None
    reason: str | None = None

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
    dtype: DTypeLike = "float64",
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    reserve: int = 0,
) -> list[Estimate]:
    """Whether `gram` would take this job on the cosine scale, and at what cost, for each kernel.

    `kernels` holds names or kernel objects, and defaults to every kernel with its default options.
    `against`, `dtype` and `max_memory` are as in `gram`. So are `n_jobs`, `cache`, `cache_dir` and
    `progress`, which change no estimate.
    `reserve` is the part of `max_memory`, in bytes, that the rest of the process needs.
    """
    memory = make_resources(
        n_jobs or 1, max_memory, cache, cache_dir, progress, reserve=reserve
    ).memory
    entry_bytes = as_dtype(dtype).itemsize
    data = align(data, against)
    size = len(data) * len(data if against is None else against) * entry_bytes
    kernels = KERNELS if kernels is None else [kernels] if isinstance(kernels, str) else kernels
    job: Job | None = None
    estimates = []
    for given in kernels:
        name = given if isinstance(given, str) else given.name
        found = Estimate(name, "in reach", size, seconds=0.0, memory_bytes=0)
        try:
            kernel = make_kernel(given)
            if isinstance(kernel, AutoWidthKernel):  # choosing a width is computing
                kernel = kernel.with_defaults
            if size:
                job = job or make_job(data, against, kernel, "cosine")  # the same for every kernel
                found = replace(found, options=kernel.options(data.n_items))
                tangled = sum(not shape.layered for shape in job.pool.shapes)
                patience = _ADVICE_SECONDS if tangled <= _FEW_TANGLED else 0.0
                with offering_alternatives(data, against, kernel, job, memory, patience):
                    plan = Plan.of(kernel, job, entry_bytes, memory, reserve)
                found = replace(
                    found, route=plan.route.name, seconds=plan.seconds, memory_bytes=plan.memory
                )
        except ReachError as error:
            found = Estimate(name, "out of reach", size, found.options, reason=str(error))
        except OptionError as error:
            if not isinstance(given, str) or given not in KERNELS:  # the caller is at fault
                raise
            found = Estimate(name, "needs options", size, reason=str(error))
        estimates.append(found)
    return estimates
