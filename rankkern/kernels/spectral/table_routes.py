"""The route through look-up tables, wherever the tables come from."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from rankkern.kernels.base import Job, Route, unreachable
from rankkern.kernels.spectral.lookup import lookup_evaluator, lookup_price
from rankkern.kernels.spectral.spectrum import KernelSpec
from rankkern.kernels.spectral.tables import Pair, Price, Tables, ordered
from rankkern.support.prices import FETCH
from rankkern.support.resources import Resources

_TILE = 256
_MOST_PAIRS = 50_000
_FEW_PAIRS = 300  # tables for so many pairs of shapes are always worth keeping


def table_route(
    name: str,
    job: Job,
    spec: KernelSpec,
    price: Callable[[Sequence[Pair]], Price],
    source: Callable[[Resources, float], Tables],
) -> Route:
    """`source` is told how many bytes the evaluator holds."""
    spec.divisor(job.scale)  # refuse an impossible scale before any work
    sides = (len(np.unique(job.pool.shape_ids[span])) for span in (job.rows, job.columns))
    held, entry_seconds = lookup_price(job)
    if math.prod(sides) > _MOST_PAIRS:
        return unreachable(held)
    pairs = _pairs(job)
    set_up = price(pairs)
    return Route(
        name,
        lambda resources: lookup_evaluator(job, spec, source(resources, held).tables(pairs)),
        memory=max(set_up.before, set_up.delivering + held),
        setup_seconds=set_up.seconds,
        entry_seconds=entry_seconds,
        tile=_TILE if entry_seconds > FETCH else 0,  # then mirroring is quicker than looking up
        steady=True,
        cached=len(pairs) <= _FEW_PAIRS,
        precompute=lambda resources: source(resources, 0.0).ensure(pairs),
    )


def _pairs(job: Job) -> list[Pair]:
    """The pairs of shapes that meet, and each shape with itself for the diagonal."""
    shapes = job.pool.shapes
    rows, columns = (np.unique(job.pool.shape_ids[span]) for span in (job.rows, job.columns))
    pairs = [ordered(shapes[a], shapes[b]) for a in rows for b in columns]
    return list(dict.fromkeys([(shape, shape) for shape in shapes] + pairs))
