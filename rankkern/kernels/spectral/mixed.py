"""A job that mixes complete rankings with short ones of other shapes, as three jobs.

The complete ones may have a route of their own among themselves. Against a ranking that names k
items they show only what k items at a time can, so the projection of order k is exact there.
"""

from dataclasses import replace

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route
from rankkern.kernels.spectral.kernel import SpectralKernel
from rankkern.kernels.spectral.low_order import LowOrder
from rankkern.support.arrays import Flags, Floats, Ints, extent, offsets_of
from rankkern.support.notices import LONG_SECONDS
from rankkern.support.prices import STEP
from rankkern.support.resources import Resources


def with_mixed_route(
    kernel: SpectralKernel, job: Job, memory: int, routes: list[Route]
) -> list[Route]:
    """These routes, and if none of them is quick, one that takes the best for each part."""
    shapes = job.pool.shapes
    order = max((shape.k for shape in shapes if not shape.complete), default=job.n)
    quick = any(
        r.fits(memory) and replace(r, cached=False).seconds(job) < LONG_SECONDS for r in routes
    )
    if quick or all(shape.k <= order for shape in shapes):
        return routes
    complete = job.pool.are_complete()
    others = np.flatnonzero(~complete)
    wholes = np.flatnonzero(complete)
    relative = replace(job, scale="relative")
    parts = [
        (kernel, relative.take(others)),
        (LowOrder(kernel, order), relative.take(others, wholes)),
        (kernel, relative.take(wholes)),
    ]
    chosen = []
    left = memory
    for part_kernel, part in parts:
        fitting = [route for route in part_kernel.routes(part, left // 2) if route.fits(left)]
        if not fitting:
            return routes
        chosen.append(min(fitting, key=lambda route: route.seconds(part)))
        left -= int(chosen[-1].memory)
    divisor = kernel.spectrum(job.n).divisor(job.scale)
    down, across = (float(complete[span].mean()) for span in (job.rows, job.columns))
    shares = (1 - down) * (1 - across), down + across - 2 * down * across, down * across

    def precompute(resources: Resources) -> None:
        for route in chosen:
            if route.precompute:
                route.precompute(resources)

    mixed = Route(
        "mixed",
        lambda resources: _Mixed(complete, [route.build(resources) for route in chosen], divisor),
        memory=sum(route.memory for route in chosen),
        setup_seconds=sum(route.setup_seconds for route in chosen),
        entry_seconds=float(np.dot(shares, [route.entry_seconds for route in chosen])) + 5 * STEP,
        scratch=max(route.scratch for route in chosen),
        tile=min(route.tile or 256 for route in chosen),
        precompute=precompute,
    )
    return [*routes, mixed]


class _Mixed(Evaluator):
    """Each part keeps the pool's order, so a span of the pool is one span in each."""

    def __init__(self, complete: Flags, evaluators: list[Evaluator], divisor: float) -> None:
        self._others, self._between, self._wholes = evaluators
        self._kinds = (~complete, complete)
        self.divisor = divisor
        self._before = [offsets_of(kind) for kind in self._kinds]
        self.diagonal = np.empty(len(complete))
        for kind, evaluator in zip(self._kinds, evaluators[::2], strict=True):
            self.diagonal[kind] = evaluator.diagonal / evaluator.divisor

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        def span(whole: slice, kind: int, shift: int = 0) -> slice:
            start, stop = self._before[kind][[whole.start, whole.stop]].tolist()
            return slice(start + shift, stop + shift)

        def block(evaluator: Evaluator, down: slice, across: slice) -> Floats:
            values = np.zeros((extent(down), extent(across)))
            if values.size:
                evaluator.fill(down, across, values)
            return values / evaluator.divisor

        def cells(down: int, across: int) -> tuple[Ints, ...]:
            sides = self._kinds[down][rows], self._kinds[across][columns]
            return np.ix_(*map(np.flatnonzero, sides))

        shift = int(self._before[0][-1])
        out[cells(0, 0)] = block(self._others, span(rows, 0), span(columns, 0))
        out[cells(0, 1)] = block(self._between, span(rows, 0), span(columns, 1, shift))
        out[cells(1, 0)] = block(self._between, span(columns, 0), span(rows, 1, shift)).T
        out[cells(1, 1)] = block(self._wholes, span(rows, 1), span(columns, 1))
