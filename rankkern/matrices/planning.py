"""Make a job of some rankings, and choose the cheapest route that fits."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankkern.errors import DataError, OptionError, ReachError
from rankkern.kernels.base import Job, Kernel, Route
from rankkern.matrices.entries import Entries
from rankkern.matrices.people import PeopleJob, routes_of
from rankkern.people.means import answer_shares, takes_means
from rankkern.rankings.canonical import canonical
from rankkern.rankings.collection import Rankings
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats, Ints, extent
from rankkern.support.prices import VECTOR
from rankkern.support.resources import Resources, memory_need
from rankkern.support.units import counted, format_seconds

_GATHER_SECONDS = 8 * VECTOR  # to copy an entry to a repeat
_FILL_SECONDS = 15 * VECTOR  # to scale an entry and put it in fresh memory, by any route


@dataclass(frozen=True)
class Request:
    """The matrix that a caller wants. `data` must be aligned with `against`."""

    data: Rankings
    against: Rankings | None
    kernel: Kernel
    scale: str = "cosine"
    combine: str = "all"
    chosen: str = ""  # why the kernel or its width is not the usual default, if it is not

    @property
    def training(self) -> Rankings:
        """The rankings of the columns."""
        return self.data if self.against is None else self.against

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.data), len(self.training)

    @cached_property
    def job(self) -> Job:
        return make_job(self.data, self.against, self.kernel, self.scale, self.combine)


def check_scale(kernel: Kernel, scale: str) -> None:
    if scale not in kernel.scales:
        known = ", ".join(kernel.scales)
        raise OptionError(f"{kernel.name} has no {option('scale', scale)}; it has {known}")


def make_job(
    data: Rankings, against: Rankings | None, kernel: Kernel, scale: str, combine: str = "all"
) -> Job:
    """The job of `data`, which must be aligned, against `against` or itself."""
    check_scale(kernel, scale)
    n = data.n_items
    if n < 2:
        raise DataError(f"a ranking needs at least 2 items, but n is {n}; see {option('n_items')}")
    inputs = [data] if against is None else [data, against]
    rows = slice(0, len(data))
    columns = rows if against is None else slice(len(data), len(data) + len(against))

    def place(index: int) -> str:
        if against is not None and index >= len(data):
            return f"{against.place(index - len(data))} of {option('against')}"
        return data.place(index)

    def needs_star(shape: Shape) -> bool:
        return shape.zones.free < shape.k < n - 1

    if takes_means(combine, *inputs):
        answers, shares = answer_shares(*inputs)
        pool = answers.take(shares.indices[shares.indptr[:-1]])
        shapes = (shape for each in inputs for shape in each.given.rows.shapes)
        starred = "an answer" if any(map(needs_star, shapes)) else None
        return PeopleJob(
            pool, n, rows, columns, scale, place, starred, answers=answers, shares=shares
        )
    written = data.rows if against is None else data.rows.followed_by(against.rows)
    stars = np.array(list(map(needs_star, written.shapes)), dtype=bool)
    starred = place(int(stars[written.shape_ids].argmax())) if stars.any() else None
    return Job(canonical(written, n), n, rows, columns, scale, place, starred)


def one_of_each_shape(job: Job) -> Job:
    """The square job whose row s has the pool's shape s."""
    return job.take(np.unique(job.pool.shape_ids, return_index=True)[1])


@dataclass(frozen=True)
class Distinct:
    """A job without its repeated rankings, and where each original row and column went.

    The rest keep their order, so that the first rows of the matrix need only the first of them.
    """

    job: Job
    kept: Ints  # its pool, as rows of the whole job's
    rows: Ints
    columns: Ints

    @classmethod
    def of(cls, job: Job) -> "Distinct":
        kept, rows = _first_copies(job.identities[job.rows])
        if job.symmetric:
            return cls(job.take(kept), kept, rows, rows)
        others, columns = _first_copies(job.identities[job.columns])
        others += job.columns.start
        return cls(job.take(kept, others), np.concatenate([kept, others]), rows, columns)


def _first_copies(identities: Ints) -> tuple[Ints, Ints]:
    """Where each identity first occurs, ascending, and each one's index in that list."""
    _, firsts, inverse = np.unique(identities, return_index=True, return_inverse=True)
    kept = np.sort(firsts)
    return kept, np.searchsorted(kept, firsts)[inverse]


@dataclass(frozen=True)
class Plan:
    """How a job is done: by one route, on all its rankings or on the distinct ones alone."""

    job: Job
    route: Route
    distinct: Distinct | None = None
    distinct_bytes: int = 0

    @classmethod
    def of(cls, kernel: Kernel, job: Job, entry_bytes: int, memory: int) -> "Plan":
        route = choose_route(kernel, job, memory)
        if not route.tile and route.entry_seconds <= _GATHER_SECONDS:
            return cls(job, route)
        sides = (np.bincount(job.identities[span]) for span in (job.rows, job.columns))
        entries = math.prod(int(np.count_nonzero(side)) for side in sides)
        saved = route.seconds(job) * (1 - entries / job.entries)
        size = entries * entry_bytes
        # Repeats also go when the route's rounding could tell two copies of a ranking apart.
        unsteady = route.tile and not route.steady
        worthwhile = saved > (0 if unsteady else job.entries * _GATHER_SECONDS)
        if not worthwhile or size > (memory - route.memory - route.scratch) / 2:
            return cls(job, route)
        distinct = Distinct.of(job)
        return cls(job, choose_route(kernel, distinct.job, memory - size), distinct, size)

    @property
    def seconds(self) -> float:
        """The time on one core, from an empty cache."""
        route = replace(self.route, cached=False)
        filling = self.job.entries * _FILL_SECONDS
        if self.distinct is None:
            return float(route.seconds(self.job) + filling)
        copying = self.job.entries * _GATHER_SECONDS
        return float(route.seconds(self.distinct.job) + copying + filling)

    @property
    def memory(self) -> int:
        return int(self.route.memory + self.route.scratch + self.distinct_bytes)


def choose_route(kernel: Kernel, job: Job, memory: int) -> Route:
    """The quickest route that fits. If none does, the refusal says what the job needs."""
    routes = routes_of(kernel, job, memory)
    if quick := [route for route in routes if route.fits(memory)]:
        return min(quick, key=lambda route: route.seconds(job))

    fitting = [route for route in routes if route.memory + route.scratch <= memory]
    size = f"{extent(job.rows):,} x {counted(extent(job.columns), 'ranking')} of {job.n:,} items"
    seconds = min((route.setup_seconds for route in fitting), default=math.inf)
    if math.isfinite(seconds):
        need = f"about {format_seconds(seconds)} before its first entry"
    elif fitting:
        need = "more than the Fourier engine can hold"
    else:
        need = memory_need(min(route.memory + route.scratch for route in routes), memory)
    advice = kernel.advice(job.of_answers(kernel) if isinstance(job, PeopleJob) else job, memory)
    raise ReachError(f"{kernel.name} on {size} is out of reach: it needs {need}. {advice}")


def entries_of(kernel: Kernel, job: Job, resources: Resources) -> Floats:
    """The whole matrix of a job, on one thread and with no notice or warning."""
    route = choose_route(kernel, job, resources.memory)
    return Entries(job, route, resources).block(job.rows, job.columns)


def own_values(kernel: Kernel, job: Job, resources: Resources) -> tuple[Floats, Flags]:
    """Each row of the pool against itself, and whether it has no cosines."""
    kinds: Ints | slice = slice(None)
    if not isinstance(job, PeopleJob):  # a ranking's shape decides
        job, kinds = one_of_each_shape(job), job.pool.shape_ids
    alone = replace(job, rows=slice(0, 1), columns=slice(0, 1))
    scaling = Entries(alone, choose_route(kernel, alone, resources.memory), resources).scaling
    return scaling.diagonal[kinds], scaling.empty[kinds]
