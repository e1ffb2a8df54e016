"""Everything that can refuse a job, and the set-up that comes before its first entry."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import LONGEST_SETUP, Job, Kernel, Resources, Route
from rankkern.matrices.alternatives import offering_alternatives
from rankkern.matrices.blocks import ByRows, ByTiles, Evaluated, Expanded, Matrix, Supplied
from rankkern.matrices.contrast import warn_of_low_contrast
from rankkern.matrices.planning import Distinct, choose_route, make_job, memory_need
from rankkern.matrices.scaling import Scaling, warn_empty
from rankkern.rankings.canonical import identities
from rankkern.rankings.collection import Rankings
from rankkern.rankings.notation import quote
from rankkern.support.arrays import Floats, Ints, extent
from rankkern.support.parallel import serial_blas
from rankkern.support.units import format_count, format_seconds

_GATHER_SECONDS = 8e-10


def as_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    for allowed in (np.dtype(np.float64), np.dtype(np.float32)):
        if allowed == dtype:
            return allowed
    raise OptionError(f"--dtype must be float64 or float32, not {dtype!r}")


def prepare_gram(
    data: Rankings,
    against: Rankings | None,
    kernel: Kernel,
    scale: str,
    distance: bool,
    dtype: np.dtype[Any],
    resources: Resources,
) -> Matrix:
    """`data` must be aligned with `against`."""
    shape = len(data), len(data if against is None else against)
    if 0 in shape:
        return Supplied(shape, dtype, 1, resources.progress, lambda _: np.empty((1, 0)))
    job = make_job(data, against, kernel, scale)
    with offering_alternatives(data, against, kernel, job, resources.memory):
        route = choose_route(kernel, job, resources.memory)
    if not route.tile and route.entry_seconds <= _GATHER_SECONDS:
        return _warned(_evaluated(kernel, job, route, None, distance, dtype, resources))

    numbers = identities(job.pool)
    counts = [np.count_nonzero(np.bincount(numbers[span])) for span in (job.rows, job.columns)]
    distinct_bytes = int(counts[0]) * int(counts[1]) * dtype.itemsize
    saved = route.seconds(job) * (1 - counts[0] * counts[1] / job.entries)
    spare = resources.memory - route.memory - route.scratch
    # Repeats also go when the route's rounding could tell two copies of a ranking apart.
    worthwhile = saved > job.entries * _GATHER_SECONDS or (route.tile and saved > 0)
    if not worthwhile or distinct_bytes > spare / 2:
        return _warned(_evaluated(kernel, job, route, numbers, distance, dtype, resources))

    distinct = Distinct.of(job, numbers)
    resources = replace(resources, memory=resources.memory - distinct_bytes)
    route = choose_route(kernel, distinct.job, resources.memory)
    small = _evaluated(kernel, distinct.job, route, distinct.identities, distance, dtype, resources)
    warn_empty(np.isin(numbers, distinct.identities[small.scaling.empty]), job)
    values = small.to_array()
    return Expanded(
        shape, dtype, resources.workers, resources.progress, values, distinct.rows, distinct.columns
    )


def _warned(matrix: Evaluated) -> Evaluated:
    warn_empty(matrix.scaling.empty, matrix.job)
    return matrix


def _evaluated(
    kernel: Kernel,
    job: Job,
    route: Route,
    numbers: Ints | None,
    distance: bool,
    dtype: np.dtype[Any],
    resources: Resources,
) -> Evaluated:
    with serial_blas():
        evaluator = route.build(resources)
        warn_of_low_contrast(kernel, job, evaluator, resources.memory)
    scaling = Scaling(evaluator, job, numbers, distance)
    scaling.check_range(dtype)
    workers = resources.workers_within(route.memory, route.scratch)
    common = (extent(job.rows), extent(job.columns)), dtype, workers, resources.progress
    if not route.tile:
        return ByRows(*common, job, evaluator, scaling)
    spare = resources.memory - route.memory - workers * route.scratch
    return ByTiles(*common, job, evaluator, scaling, route.tile, spare)


def prepare_features(
    data: Rankings, kernel: Kernel, scale: str, dtype: np.dtype[Any], resources: Resources
) -> tuple[Matrix, list[str]]:
    """The features whose inner products are the kernel on this scale, and their names."""
    job = make_job(data, None, kernel, scale)
    embedding = kernel.embedding(job.n)
    seconds, working = embedding.cost(job) if len(data) else (0.0, 0.0)
    needed = working + 200.0 * embedding.dimension  # the names are most of it
    if needed > resources.memory or seconds > LONGEST_SETUP:
        need = memory_need(needed, resources.memory)
        raise ReachError(
            f"{kernel.name} has {format_count(embedding.dimension)} features at n = {job.n:,}, "
            f"which need {need if needed > resources.memory else format_seconds(seconds)}. "
            "The Gram matrix needs no features."
        )

    def supply(rows: slice) -> Floats:
        block = replace(job, place=lambda index: job.place(rows.start + index))
        values = embedding.embed(job.pool.take(np.r_[rows]))
        if scale != "cosine":
            return np.asarray(values / np.sqrt(embedding.divisor))
        lengths = np.vecdot(values, values)
        empty = lengths <= embedding.negligible
        warn_empty(empty, block)
        return np.asarray(values / np.sqrt(np.where(empty, np.inf, lengths))[:, None] + 0.0)

    shape = len(data), embedding.dimension
    workers = resources.workers_within(needed, working)
    matrix = Supplied(shape, dtype, workers, resources.progress, supply)
    return matrix, embedding.names(_item_names(data))


def _item_names(data: Rankings) -> list[str]:
    """Quoted where a feature's name would be ambiguous. Items without a name are numbered."""

    def spell(name: str) -> str:
        ambiguous = name == "id" or "," in name or name.startswith("#") or " in top " in name
        return quote(name, always=ambiguous)

    unnamed = range(len(data.items) + 1, data.n_items + 1)
    return [*map(spell, data.items), *(f"#{number}" for number in unnamed)]
