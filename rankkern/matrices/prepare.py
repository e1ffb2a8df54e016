"""Everything that can refuse a job, and the set-up that comes before its first entry."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import LONGEST_SETUP, Job, Kernel, Route
from rankkern.kernels.scaling import warn_empty
from rankkern.matrices.advice import MatrixLoad, announce_matrix, offering_alternatives
from rankkern.matrices.blocks import STRIP_ENTRIES, Empty, Matrix
from rankkern.matrices.contrast import warn_of_low_contrast
from rankkern.matrices.entries import Entries
from rankkern.matrices.evaluated import ByRows, ByTiles, Embedded, Evaluated, Expanded
from rankkern.matrices.planning import Plan, Request
from rankkern.rankings.collection import Rankings
from rankkern.rankings.notation import quote
from rankkern.spelling import option
from rankkern.support.arrays import extent
from rankkern.support.notices import announce
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources, memory_need
from rankkern.support.units import format_bytes, format_count, format_seconds

FLOAT = np.dtype(np.float64)


def as_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    for allowed in (np.dtype(np.float64), np.dtype(np.float32)):
        if allowed == dtype:
            return allowed
    raise OptionError(f"{option('dtype')} must be float64 or float32, not {dtype!r}")


def prepare_gram(
    request: Request,
    resources: Resources,
    dtype: np.dtype[Any] = FLOAT,
    distance: bool = False,
    load: MatrixLoad | None = None,
) -> Matrix:
    """The kernel's values or distances, ready to be computed."""
    if 0 in request.shape:
        return Empty(request.shape, dtype, 1, resources.progress)
    kernel = request.kernel
    job = request.job
    with offering_alternatives(request, resources.memory):
        plan = Plan.of(kernel, job, dtype.itemsize, resources.memory)
    announce_matrix(kernel, plan, dtype.itemsize, resources, load or MatrixLoad())
    distinct = plan.distinct
    resources = replace(resources, memory=resources.memory - plan.distinct_bytes)
    computed = job if distinct is None else distinct.job
    small = _evaluated(kernel, computed, plan.route, distance, dtype, resources)
    if distinct is None:
        warn_empty(small.entries.scaling.empty, job)
        return small
    warn_empty(
        np.isin(job.identities, job.identities[distinct.kept[small.entries.scaling.empty]]), job
    )
    return Expanded(
        shape=request.shape,
        dtype=dtype,
        workers=resources.workers,
        progress=resources.progress,
        distinct=small,
        rows=distinct.rows,
        columns=distinct.columns,
        plan=small.plan | {"distinct": True},
        shared_bytes=small.shared_bytes + plan.distinct_bytes,
        worker_bytes=small.worker_bytes,
    )


def _evaluated(
    kernel: Kernel,
    job: Job,
    route: Route,
    distance: bool,
    dtype: np.dtype[Any],
    resources: Resources,
) -> Evaluated:
    with serial_blas():
        entries = Entries(job, route, resources, distance)
        warn_of_low_contrast(kernel, job, entries.evaluator, resources.memory)
    entries.scaling.check_range(dtype)
    workers = resources.workers_within(route.memory, route.scratch)
    common = (extent(job.rows), extent(job.columns)), dtype, workers, resources.progress
    # A route's size tells apart its variants, which may add their terms in different orders.
    size = format_bytes(route.memory + route.scratch)
    costs: dict[str, Any] = {
        "plan": {"route": route.name, "tile": route.tile, "size": size, "distinct": False},
        "shared_bytes": route.memory,
        "worker_bytes": route.scratch + 24.0 * (route.tile**2 or extent(job.columns)),
    }
    if not route.tile:
        return ByRows(*common, job, entries, **costs)
    spare = resources.memory - route.memory - workers * route.scratch
    return ByTiles(*common, job, entries, route.tile, spare_memory=spare, **costs)


def prepare_features(
    request: Request, resources: Resources, dtype: np.dtype[Any] = FLOAT
) -> tuple[Matrix, list[str]]:
    """The features of the rows, whose inner products are the kernel, and their names."""
    data = request.data
    kernel = request.kernel
    job = replace(request, against=None).job
    embedding = kernel.embedding(job.n)
    seconds, working = job.features_cost(embedding) if len(data) else (0.0, 0.0)
    needed = working + 200.0 * embedding.dimension  # the names are most of it
    if needed > resources.memory or seconds > LONGEST_SETUP:
        need = memory_need(needed, resources.memory)
        raise ReachError(
            f"{kernel.name} has {format_count(embedding.dimension)} features at n = {job.n:,}, "
            f"which need {need if needed > resources.memory else format_seconds(seconds)}. "
            "The Gram matrix needs no features."
        )
    announce(f"the features of {kernel.name}", seconds / resources.workers)

    matrix = Embedded(
        shape=(len(data), embedding.dimension),
        dtype=dtype,
        workers=resources.workers_within(needed, working),
        progress=resources.progress,
        job=job,
        embedding=embedding,
        plan={"route": "features"},
        shared_bytes=needed,
        worker_bytes=working + 24.0 * max(STRIP_ENTRIES, embedding.dimension),
    )
    return matrix, embedding.names(_item_names(data))


def _item_names(data: Rankings) -> list[str]:
    """Quoted where a feature's name would be ambiguous. Items without a name are numbered."""

    def spell(name: str) -> str:
        ambiguous = name == "id" or "," in name or name.startswith("#") or " in top " in name
        return quote(name, always=ambiguous)

    unnamed = range(len(data.items) + 1, data.n_items + 1)
    return [*map(spell, data.items), *(f"#{number}" for number in unnamed)]
