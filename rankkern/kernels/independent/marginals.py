"""The distinct marginals of an item's place in a pool of rankings."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rankkern.kernels.base import Job
from rankkern.positions.means import slot_means
from rankkern.positions.pair_weights import partial_order_price
from rankkern.positions.thinning import slot_marginals
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, offsets_of
from rankkern.support.prices import CALL, FETCH


class Marginals:
    """The first marginals are uniform on `intervals`, and the others belong to the `loose` shapes.

    A loose shape is not complete. It has a marginal for each group. Whatever the shape, an unnamed
    item is uniform between the top and the bottom.
    """

    def __init__(self, job: Job) -> None:
        self.n = job.n
        shapes = job.pool.shapes
        self._job = job
        self.loose = [shape for shape in shapes if not shape.complete]
        bounds = [_intervals(shape, job.n) for shape in shapes]
        codes, numbers = np.unique(np.concatenate(bounds), return_inverse=True)
        self.intervals = np.column_stack(np.divmod(codes, job.n + 1))
        by_shape = np.split(numbers, offsets_of([len(each) for each in bounds])[1:-1])
        self.count = len(codes)
        self.rests = np.array([marginals[-1] for marginals in by_shape])  # by shape
        self.slots = []
        for shape, marginals in zip(shapes, by_shape, strict=True):
            groups = marginals[:-1] if shape.complete else self.count + np.arange(len(shape.sizes))
            self.count += 0 if shape.complete else len(groups)
            self.slots.append(np.repeat(groups, shape.size_array))

    def of_pool(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The pool's offsets and members, each member's marginal, and each row's for the rest."""
        pool = self._job.pool
        by_shape = [marginals.astype(np.int32) for marginals in self.slots]
        of_members = np.concatenate([by_shape[shape] for shape in pool.shape_ids.tolist()])
        return pool.offsets, pool.members, of_members, self.rests[pool.shape_ids]

    def chances(self, size: int, cut: int) -> Floats:
        """Each marginal's chance of `size` places. Any others, after place `cut`, are left out."""
        n = self.n
        starts, ends = (side - (n - size) * (side > cut) for side in self.intervals.T[:, :, None])
        parts = [((starts <= np.arange(size)) & (np.arange(size) < ends)) / np.diff(self.intervals)]

        @functools.lru_cache(maxsize=4)
        def by_place(top: int, free: int, bottom: int) -> Floats:
            middle = np.pad(slot_marginals(free, n - top - bottom), ((0, 0), (top, bottom)))
            return np.vstack([np.eye(top, n), middle, np.eye(bottom, n, n - bottom)])

        parts += [group_means(shape, n, by_place(*chain)) for shape, chain in self.chains()]
        return np.vstack(parts)

    def price(self) -> tuple[float, float]:
        """The seconds and bytes that any use of the marginals takes."""
        pool = self._job.pool
        partial_orders = [shape for shape in self.loose if not shape.layered]
        seconds = sum(
            partial_order_price(self._job, shape, self.n, 1)[0] for shape in partial_orders
        )
        seconds += 12 * CALL * len(self.slots) + 10 * FETCH * sum(map(len, self.slots))
        working = 32.0 * max((shape.k**2 for shape in partial_orders), default=0)
        return seconds, working + 48.0 * len(pool.members) + 8.0 * pool.item_bound

    def chains(self) -> Iterator[tuple[Shape, "Chain"]]:
        for shape in self.loose:
            yield shape, Chain.of(shape, self.n)


def _intervals(shape: Shape, n: int) -> Ints:
    """Each group's first place and end as one number, and last those of the unnamed items."""
    if not shape.complete:
        return np.array([shape.zones.top * (n + 1) + n - shape.zones.bottom])
    ends = offsets_of(shape.layers(n))
    codes = ends[:-1] * (n + 1) + ends[1:]
    return np.append(np.delete(codes, shape.above), codes[shape.above])


class Chain(NamedTuple):
    """A loose shape's items fill its `top` and `bottom` places, and `free` of those between."""

    top: int
    free: int
    bottom: int

    @classmethod
    def of(cls, shape: Shape, n: int) -> "Chain":
        top, free, bottom = shape.zones
        return cls(top, free + (not shape.layered and shape.k < n), bottom)


def group_means(shape: Shape, n: int, by_place: Floats) -> Floats:
    """Values for the places of a shape's `Chain` to their means for each of its groups."""
    return slot_means(shape, n, by_place)[offsets_of(shape.size_array)[:-1]]
