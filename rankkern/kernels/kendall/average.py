"""`average`: the mean of the n top-K kernels, although no entry visits n thresholds.

As a function of K, each Φ_ij of a shape lies in a space of few dimensions: one for each of its
slots, and two more. Sums over K are inner products, so a basis of that space serves as well as the
thresholds do, whenever one of the two rankings has such a shape. Two complete rankings can do
without a basis, since their sum has a closed form.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route
from rankkern.kernels.kendall.average_counting import counting_route
from rankkern.kernels.kendall.sparse import sparse_route
from rankkern.kernels.kendall.weighted_orders import orders_route
from rankkern.positions.pair_weights import Separable
from rankkern.positions.thinning import slot_marginals
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats
from rankkern.support.prices import FETCH, VECTOR
from rankkern.support.resources import Resources


def thresholds(n: int) -> Separable:
    """One channel for each top:K from 2 on; top:1 has no pair."""
    return Separable.by_worse(np.triu(np.ones((n, n)))[:, 1:])


def average_routes(job: Job, memory: int) -> list[Route]:
    if job.total:
        return [orders_route(job, "average", np.ones(job.n))]
    counting = counting_route(job)
    if job.complete:
        return [counting, _basis_route(job, job.pool.shapes, memory)]
    incomplete = [shape for shape in job.pool.shapes if not shape.complete]
    spare = int(memory - counting.memory - counting.scratch)
    route = _basis_route(job, incomplete, spare)
    complete = job.pool.are_complete().mean()
    return [
        replace(
            route,
            build=lambda resources: _Mixed(job, route.build(resources), counting.build(resources)),
            memory=route.memory + counting.memory,
            setup_seconds=route.setup_seconds + counting.setup_seconds,
            entry_seconds=route.entry_seconds + complete**2 * counting.entry_seconds,
            scratch=route.scratch + counting.scratch,
        )
    ]


def _basis_route(job: Job, shapes: Iterable[Shape], memory: int) -> Route:
    """Right for the entries in which either ranking has one of these shapes."""
    n = job.n
    zones = _zones(shapes, job.n)
    channels = min(n - 1, sum(_anchors(zones)) + sum(zones.values()))
    basis_bytes = 40.0 * n * channels

    def sparse(weights: Separable) -> Route:
        return sparse_route(job, weights, n, int(memory - basis_bytes), not job.complete)

    def build(resources: Resources) -> Evaluator:
        return sparse(thresholds(n) if channels == n - 1 else _basis(zones, n)).build(resources)

    # The price needs only the basis' size.
    route = sparse(Separable.by_worse(np.broadcast_to(0.0, (n, channels))))
    return replace(
        route,
        build=build,
        memory=route.memory + basis_bytes,
        setup_seconds=route.setup_seconds + n * channels * (channels * 3 * VECTOR + 5 * FETCH),
    )


def _zones(shapes: Iterable[Shape], n: int) -> dict[tuple[int, int], int]:
    """For each (top, bottom) of these shapes, the longest chain that must be spanned."""
    zones: dict[tuple[int, int], int] = {}
    for top, free, bottom in (shape.zones for shape in shapes):
        zones[top, bottom] = max(zones.get((top, bottom), 0), min(free + 2, n - top - bottom))
    return zones


def _anchors(zones: dict[tuple[int, int], int]) -> tuple[int, int]:
    """How many of the first places and of the last ones some shape fixes."""
    return max(top for top, _ in zones), max(bottom for _, bottom in zones)


def _basis(zones: dict[tuple[int, int], int], n: int) -> Separable:
    """Orthonormal combinations of the thresholds that span P(a slot is in the top K).

    The spanning set is badly conditioned, but every Φ_ij is a mixture of its members, and QR
    reproduces each member to rounding.
    """
    first, last = _anchors(zones)
    spanning = [np.eye(first, n), np.eye(last, n, n - last)]
    for (top, bottom), middle in zones.items():
        spanning.append(np.pad(slot_marginals(middle, n - top - bottom), ((0, 0), (top, bottom))))
    basis = np.linalg.qr(np.cumsum(np.concatenate(spanning), axis=1).T)[0]
    return Separable.by_worse(np.cumsum(basis[::-1], axis=0)[::-1])


class _Mixed(Evaluator):
    def __init__(self, job: Job, sparse: Evaluator, counting: Evaluator) -> None:
        self._parts = sparse, counting
        self.divisor = job.n
        self.diagonal = np.where(job.pool.are_complete(), counting.diagonal, sparse.diagonal)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        for part in self._parts:
            part.fill(rows, columns, out)
