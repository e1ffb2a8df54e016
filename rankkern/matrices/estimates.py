"""What a Gram matrix would cost, from the prices that choose its route. Nothing is computed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import DTypeLike

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import Job, Kernel, Route
from rankkern.kernels.registry import KERNELS, make_kernel
from rankkern.matrices.alternatives import offering_alternatives
from rankkern.matrices.planning import Distinct, align, choose_route, make_job, make_resources
from rankkern.matrices.prepare import GATHER_SECONDS, as_dtype
from rankkern.rankings.canonical import identities
from rankkern.rankings.collection import Rankings


@dataclass(frozen=True)
class Estimate:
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


def estimate(
    data: Rankings,
    against: Rankings | None = None,
    *,
    kernels: Iterable[str | Kernel] | None = None,
    dtype: DTypeLike = "float64",
    max_memory: int | str = "2GB",
    reserve: int = 0,
) -> list[Estimate]:
    """Whether `gram` would take this job on the cosine scale, and at what cost, for each kernel.

    `kernels` holds names or kernel objects, and defaults to every kernel with its default options.
    `reserve` is the part of `max_memory`, in bytes, that the rest of the process needs.
    """
    memory = make_resources(1, max_memory, False, None, None, reserve=reserve).memory
    entry_bytes = as_dtype(dtype).itemsize
    data = align(data, against)
    size = len(data) * len(data if against is None else against) * entry_bytes
    kernels = KERNELS if kernels is None else [kernels] if isinstance(kernels, str) else kernels
    jobs: tuple[Job, Job] | None = None
    estimates = []
    for given in kernels:
        name = given if isinstance(given, str) else given.name
        found = Estimate(name, "in reach", size, seconds=0.0, memory_bytes=0)
        try:
            kernel = make_kernel(given)
            if size:
                if jobs is None:  # the same for every kernel
                    job = make_job(data, against, kernel, "cosine")
                    jobs = job, Distinct.of(job, identities(job.pool)).job
                found = replace(found, options=kernel.options(data.n_items))
                with offering_alternatives(data, against, kernel, jobs[0], memory):
                    route, seconds, held = _price(kernel, *jobs, memory, entry_bytes, reserve)
                found = replace(found, route=route.name, seconds=seconds, memory_bytes=held)
        except ReachError as error:
            found = Estimate(name, "out of reach", size, found.options, reason=str(error))
        except OptionError as error:
            if not isinstance(given, str) or given not in KERNELS:  # the caller is at fault
                raise
            found = Estimate(name, "needs options", size, reason=str(error))
        estimates.append(found)
    return estimates


def _price(
    kernel: Kernel, job: Job, distinct: Job, memory: int, entry_bytes: int, reserve: int
) -> tuple[Route, float, int]:
    """The route, its seconds and its bytes. Repeated rankings are computed once if that pays."""
    route = choose_route(kernel, job, memory, reserve)
    seconds, held = _cold_seconds(route, job), route.memory + route.scratch
    distinct_bytes = distinct.entries * entry_bytes
    if distinct.entries < job.entries and distinct_bytes <= (memory - held) / 2:
        other = choose_route(kernel, distinct, memory - distinct_bytes)
        shorter = _cold_seconds(other, distinct) + job.entries * GATHER_SECONDS
        if shorter < seconds:
            route, seconds, held = other, shorter, other.memory + other.scratch + distinct_bytes
    return route, float(seconds), int(held)


def _cold_seconds(route: Route, job: Job) -> float:
    return replace(route, cached=False).seconds(job)
