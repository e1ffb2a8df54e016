"""Single entries of the kernel, for any pool of canonical rankings."""

from dataclasses import replace

import numpy as np

from rankkern.kernels.base import Job, Kernel, Route
from rankkern.kernels.scaling import Scaling
from rankkern.matrices.blocks import counted_from
from rankkern.matrices.planning import choose_route
from rankkern.support.arrays import Flags, Floats, Ints, chunks, extent
from rankkern.support.resources import Resources

_BLOCK = 256, 1024  # for a route that has no tile of its own


class Entries:
    """Blocks on the job's scale. Rows and columns are spans of the pool."""

    def __init__(
        self, job: Job, route: Route, resources: Resources, distance: bool = False
    ) -> None:
        self.evaluator = route.build(resources)
        self.scaling = Scaling(self.evaluator, job, distance)
        self._sides = (route.tile, route.tile) if route.tile else _BLOCK

    @classmethod
    def of(cls, kernel: Kernel, job: Job, resources: Resources) -> "Entries":
        return cls(job, choose_route(kernel, job, resources.memory), resources)

    def tiles(self, rows: slice, columns: slice) -> list[tuple[slice, slice]]:
        height, width = self._sides
        return [(own, other) for own in chunks(rows, height) for other in chunks(columns, width)]

    def block(self, rows: slice, columns: slice) -> Floats:
        out = np.empty((extent(rows), extent(columns)))
        for own, other in self.tiles(rows, columns):
            place = counted_from(own, rows.start), counted_from(other, columns.start)
            out[place] = self.tile(own, other)
        return out

    def tile(self, rows: slice, columns: slice) -> Floats:
        out = np.zeros((extent(rows), extent(columns)))
        self.evaluator.fill(rows, columns, out)
        if rows == columns:
            out = np.triu(out) + np.triu(out, 1).T
        if self.scaling.needed:
            self.scaling.apply(rows, columns, out)
        return out


def among(job: Job, kept: Ints) -> Job:
    """The square job of some rankings of the pool."""
    span = slice(0, len(kept))
    return replace(
        job,
        pool=job.pool.take(kept),
        rows=span,
        columns=span,
        place=lambda index: job.place(int(kept[index])),
    )


def one_of_each_shape(job: Job) -> Job:
    """Its row s has the pool's shape s."""
    return among(job, np.unique(job.pool.shape_ids, return_index=True)[1])


def own_values(kernel: Kernel, job: Job, resources: Resources) -> tuple[Floats, Flags]:
    """Each ranking of the pool against itself, and whether it has no cosines. Its shape decides."""
    alone = replace(one_of_each_shape(job), rows=slice(0, 1), columns=slice(0, 1))
    scaling = Entries.of(kernel, alone, resources).scaling
    return scaling.own[job.pool.shape_ids], scaling.empty[job.pool.shape_ids]
