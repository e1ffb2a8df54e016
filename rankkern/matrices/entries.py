"""Any block of a job's entries, on its scale, with no notice and no warning."""

import numpy as np

from rankkern.kernels.base import Job, Route
from rankkern.kernels.scaling import Scaling
from rankkern.matrices.blocks import counted_from
from rankkern.support.arrays import Floats, chunks, extent
from rankkern.support.resources import Resources

_BAND = 32  # rows mirrored at a time, which stay in the processor's cache
_BLOCK = 256, 1024  # for a route that has no tile of its own


class Entries:
    """Rows and columns are spans of the job's pool."""

    def __init__(
        self, job: Job, route: Route, resources: Resources, distance: bool = False
    ) -> None:
        self.evaluator = route.build(resources)
        self.scaling = Scaling(self.evaluator, job, distance)
        self._tiled = bool(route.tile)
        self._sides = (route.tile, route.tile) if route.tile else _BLOCK

    def tiles(self, rows: slice, columns: slice) -> list[tuple[slice, slice]]:
        height, width = self._sides
        return [
            (down, across) for down in chunks(rows, height) for across in chunks(columns, width)
        ]

    def block(self, rows: slice, columns: slice) -> Floats:
        out = np.empty((extent(rows), extent(columns)))
        for down, across in self.tiles(rows, columns):
            place = counted_from(down, rows.start), counted_from(across, columns.start)
            out[place] = self.tile(down, across)
        return out

    def tile(self, rows: slice, columns: slice) -> Floats:
        self.fill(rows, columns, out := np.empty((extent(rows), extent(columns))))
        return out

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        """Write a block of a size that the route takes."""
        self.evaluator.fill(rows, columns, out)
        if self._tiled and rows == columns:  # the evaluator may have left out the lower half
            for band in chunks(slice(0, len(out)), _BAND):
                out[band, : band.start] = out[: band.start, band].T
                corner = out[band, band]
                np.copyto(corner, corner.T, where=np.tri(len(corner), dtype=np.bool_))
        if self.scaling.needed:
            self.scaling.apply(rows, columns, out)
