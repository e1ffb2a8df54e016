"""Put rankings on common items, and choose the cheapest route that fits."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rankkern.errors import DataError, OptionError, ReachError
from rankkern.kernels.base import Job, Kernel, Route
from rankkern.rankings.canonical import canonical
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Ints, extent
from rankkern.support.prices import VECTOR
from rankkern.support.resources import memory_need
from rankkern.support.units import counted, format_seconds

_GATHER_SECONDS = 8 * VECTOR  # to copy an entry to a repeat
_FILL_SECONDS = 15 * VECTOR  # to scale an entry and put it in fresh memory, by any route


def check_scale(kernel: Kernel, scale: str) -> None:
    if scale not in kernel.scales:
        known = ", ".join(kernel.scales)
        raise OptionError(f"{kernel.name} has no --scale {scale}; it has {known}")


def make_job(data: Rankings, against: Rankings | None, kernel: Kernel, scale: str) -> Job:
    """`data` must be aligned already."""
    check_scale(kernel, scale)
    n = data.n_items
    if n < 2:
        raise DataError(f"a ranking needs at least 2 items, but n is {n}; see --n-items")
    written = data.rows if against is None else data.rows.followed_by(against.rows)
    rows = slice(0, len(data))
    columns = rows if against is None else slice(len(data), len(written))
    place = _namer(data, against)
    starred = np.array([shape.zones.free < shape.k < n - 1 for shape in written.shapes], dtype=bool)
    first = place(int(starred[written.shape_ids].argmax())) if starred.any() else None
    return Job(canonical(written, n), n, rows, columns, scale, place, first)


def _namer(data: Rankings, against: Rankings | None) -> Callable[[int], str]:
    def place(index: int) -> str:
        if against is not None and index >= len(data):
            return f"{against.place(index - len(data))} of --against"
        return data.place(index)

    return place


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
        row_span = column_span = slice(0, len(kept))
        columns = rows
        if not job.symmetric:
            others, columns = _first_copies(job.identities[job.columns])
            kept = np.concatenate([kept, job.columns.start + others])
            column_span = slice(row_span.stop, len(kept))
        smaller = replace(
            job,
            pool=job.pool.take(kept),
            rows=row_span,
            columns=column_span,
            place=lambda index: job.place(int(kept[index])),
        )
        return cls(smaller, kept, rows, columns)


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
    def of(cls, kernel: Kernel, job: Job, entry_bytes: int, memory: int, reserve: int) -> "Plan":
        route = choose_route(kernel, job, memory, reserve)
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
        """From an empty cache."""
        route = replace(self.route, cached=False)
        filling = self.job.entries * _FILL_SECONDS
        if self.distinct is None:
            return float(route.seconds(self.job) + filling)
        return float(
            route.seconds(self.distinct.job) + self.job.entries * _GATHER_SECONDS + filling
        )

    @property
    def memory(self) -> int:
        return int(self.route.memory + self.route.scratch + self.distinct_bytes)


def choose_route(kernel: Kernel, job: Job, memory: int, reserve: int = 0) -> Route:
    routes = kernel.routes(job, memory)
    fitting = [route for route in routes if route.memory + route.scratch <= memory]
    quick = [route for route in routes if route.fits(memory)]
    if quick:
        return min(quick, key=lambda route: route.seconds(job))

    size = f"{extent(job.rows):,} x {counted(extent(job.columns), 'ranking')} of {job.n:,} items"
    seconds = min((route.setup_seconds for route in fitting), default=math.inf)
    if math.isfinite(seconds):
        need = f"about {format_seconds(seconds)} before its first entry"
    elif fitting:
        need = "more than the Fourier engine can hold"
    else:
        need = memory_need(min(route.memory + route.scratch for route in routes), memory, reserve)
    advice = kernel.advice(job, memory)
    raise ReachError(f"{kernel.name} on {size} is out of reach: it needs {need}. {advice}")
