"""`average`, the mean of the n top-K kernels, without visiting n thresholds for each entry.

As a function of K, each Φ_ij of a shape lies in a space of few dimensions: one for each of its
slots, and two more. Sums over K are inner products, so a basis of that space serves as well as the
thresholds do, whenever one of the two rankings has such a shape. Two complete rankings need no
basis, since their sum has a closed form.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Resources, Route
from rankkern.kernels.kendall.pair_weights import Separable
from rankkern.kernels.kendall.sparse import sparse_route
from rankkern.kernels.kendall.thinning import slot_laws
from rankkern.kernels.kendall.weighted_counting import counting_route
from rankkern.kernels.kendall.weighted_orders import orders_route
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats


def thresholds(n: int) -> Separable:
    """One channel for each top:K from 2 on; top:1 has no pair."""
    return Separable.by_worse(np.triu(np.ones((n, n)))[:, 1:])


def average_routes(job: Job, memory: int) -> list[Route]:
    if job.total:
        return [orders_route(job, "average", np.ones(job.n))]
    counting = counting_route(job, None)
    if job.complete:
        return [counting]
    n, zones = job.n, _zones(job.pool.shapes, job.n)
    channels = min(n - 1, sum(top + middle + bottom for (top, bottom), middle in zones.items()))
    basis_bytes = 40.0 * n * channels

    def sparse(weights: Separable) -> Route:
        spare = int(memory - basis_bytes - counting.memory - counting.scratch)
        return sparse_route(job, weights, n, spare, skip_complete=True)

    def build(resources: Resources) -> Evaluator:
        weights = thresholds(n) if channels == n - 1 else _basis(zones, n)
        return _Mixed(job, sparse(weights).build(resources), counting.build(resources))

    # The price needs only the basis' size.
    route = sparse(Separable.by_worse(np.broadcast_to(0.0, (n, channels))))
    complete = np.array([shape.complete for shape in job.pool.shapes])[job.pool.shape_ids].mean()
    return [
        replace(
            route,
            build=build,
            memory=route.memory + counting.memory + basis_bytes,
            setup_seconds=route.setup_seconds + n * channels**2 * 3e-10,
            entry_seconds=route.entry_seconds + complete**2 * counting.entry_seconds,
            scratch=route.scratch + counting.scratch,
        )
    ]


def _zones(shapes: Iterable[Shape], n: int) -> dict[tuple[int, int], int]:
    """For each (top, bottom) of an incomplete shape, the longest chain that must be spanned."""
    zones: dict[tuple[int, int], int] = {}
    for top, free, bottom in (shape.zones for shape in shapes if not shape.complete):
        zones[top, bottom] = max(zones.get((top, bottom), 0), min(free + 2, n - top - bottom))
    return zones


def _basis(zones: dict[tuple[int, int], int], n: int) -> Separable:
    """Orthonormal combinations of the thresholds that span P(a slot is in the top K).

    The spanning set is badly conditioned, but every Φ_ij is a mixture of its members, and QR
    reproduces each member to rounding.
    """
    spanning = []
    for (top, bottom), middle in zones.items():
        laws = np.zeros((top + middle + bottom, n))
        laws[np.r_[:top, top + middle : len(laws)], np.r_[:top, n - bottom : n]] = 1.0
        laws[top : top + middle, top : n - bottom] = slot_laws(middle, n - top - bottom)
        spanning.append(np.cumsum(laws, axis=1))
    basis = np.linalg.qr(np.concatenate(spanning).T)[0]
    return Separable.by_worse(np.cumsum(basis[::-1], axis=0)[::-1])


class _Mixed(Evaluator):
    def __init__(self, job: Job, sparse: Evaluator, counting: Evaluator) -> None:
        self._parts = sparse, counting
        complete = np.array([shape.complete for shape in job.pool.shapes])[job.pool.shape_ids]
        self.divisor = job.n
        self.diagonal = np.where(complete, counting.diagonal, sparse.diagonal)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        for part in self._parts:
            part.fill(rows, columns, out)
