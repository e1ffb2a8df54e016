"""Any block of a job's entries, on its scale, with no notice and no warning."""

import numpy as np

from rankkern.kernels.base import Job, Route
from rankkern.kernels.scaling import Scaling
from rankkern.matrices.blocks import counted_from
from rankkern.support import simd
from rankkern.support.arrays import Array, Floats, chunks, extent
from rankkern.support.compiled import compiled_no_refcount
from rankkern.support.resources import Resources

_LINE = 8  # entries in a cache line
_BLOCK = 256, 1024  # for a route that has no tile of its own


class Entries:
    """Rows and columns are spans of the job's pool."""

    def __init__(
        self, job: Job, route: Route, resources: Resources, distance: bool = False
    ) -> None:
        self.evaluator = route.build(resources)
        self.scaling = Scaling(self.evaluator, job, distance)
        self._tiled = bool(route.tile)
        self._small = job.small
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
            self.mirror(slice(0, len(out)), slice(0, len(out)), out)
        if self.scaling.needed:
            self.scaling.apply(rows, columns, out)

    def mirror(self, rows: slice, columns: slice, out: Array, top: int = 0) -> None:
        """Copy a block's entries from above the diagonal to below it. `out` starts at row `top`."""
        if self._small:
            below = np.r_[columns][:, None] > np.r_[rows]
            source = out[counted_from(rows, top), columns]
            np.copyto(out[counted_from(columns, top), rows], source.T, where=below)
        else:
            _mirror(rows.start, rows.stop, columns.start, columns.stop, top, out)


@compiled_no_refcount
def _mirror(first: int, last: int, left: int, right: int, top: int, out: Array) -> None:
    """In squares of one cache line a side, while the next squares are on their way."""
    width = out.shape[1]
    for band in range(left, right, _LINE):
        for row in range(first, min(last, band + _LINE), _LINE):
            source = (row - top) * width
            for column in range(band, min(band + _LINE, right)):
                target = (column - top) * width + row
                simd.prefetch(out, target + _LINE * width)
                simd.prefetch(out, source + (column - band) * width + band + 2 * _LINE)
                count = min(last, column) - row
                if count >= _LINE:  # a loop of a constant length is unrolled
                    for at in range(_LINE):
                        out.flat[target + at] = out.flat[source + at * width + column]
                else:
                    for at in range(count):
                        out.flat[target + at] = out.flat[source + at * width + column]
