"""Kernels on total orders that compare one whole number for each item: its place or its successor.

An entry takes O(n), where the same kernel's features number n².
"""

from collections.abc import Callable

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route, tile_for
from rankkern.rankings.rows import with_unnamed
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.compiled import compiled_no_refcount
from rankkern.support.prices import FETCH, STEP, VECTOR

_CACHED_ITEMS = 2**14


def places_route(job: Job, distance: str) -> Route:
    """The route to a kernel whose squared distance is `distance`: "footrule" or "hamming"."""
    return _route("places", job, lambda: _Places(job, distance))


def successor_route(job: Job, weights: str) -> Route:
    """The route of `high-order` with the weights "neighbours", "adjacency" or "ring"."""
    return _route("successors", job, lambda: _Successors(job, weights))


def _route(name: str, job: Job, build: Callable[[], Evaluator]) -> Route:
    size = float(len(job.pool) * job.n)
    seconds = 4 * STEP + 2 * job.n * VECTOR
    return Route(
        name,
        lambda _: build(),
        memory=24 * size,
        setup_seconds=size * FETCH,
        entry_seconds=seconds,
        tile=tile_for(seconds),
        steady=True,
    )


def orders_of(job: Job) -> Ints:
    """The items of each total order, best first."""
    return with_unnamed(job.pool.members.reshape(len(job.pool), -1), job.n)


def by_item(orders: Ints, by_place: Ints) -> Ints:
    """For each ranking and item, the number that `by_place` has at the item's place."""
    count, n = orders.shape
    numbers = np.empty((count, n), orders.dtype)
    values = np.broadcast_to(by_place, orders.shape)
    for rows in chunks(slice(0, count), max(1, _CACHED_ITEMS // n)):
        # One flat index is twice as quick as `put_along_axis`.
        numbers.ravel()[orders[rows] + n * np.r_[rows][:, None]] = values[rows]
    return numbers


class _Places(Evaluator):
    """Minus half the distance. It is the inner product of features, but for a constant."""

    scaled = True

    def __init__(self, job: Job, distance: str) -> None:
        self._places = by_item(orders_of(job), np.arange(job.n)[None])
        self._most = job.n if distance == "footrule" else 1
        self.diagonal = np.zeros(len(job.pool))

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        out[:] = 0.0
        _add_differences(self._places[rows], self._places[columns], self._most, -0.5, out)


class _Successors(Evaluator):
    """How many of one order's links, from an item to the next, the other order has too."""

    def __init__(self, job: Job, weights: str) -> None:
        orders = orders_of(job)
        following = np.roll(orders, -1, axis=1)
        preceding = np.roll(orders, 1, axis=1)
        closed = weights == "ring" and job.n > 2
        if not closed:
            following[:, -1] = -1
            preceding[:, 0] = -1
        self._links = [by_item(orders, following)]
        if weights != "neighbours":
            self._links.append(by_item(orders, preceding))
        # The last item has no link, which must not match another order's lack of one.
        self._successors = np.where(self._links[0] < 0, np.int32(-2), self._links[0])
        self.diagonal = np.full(len(orders), len(self._links) * (job.n if closed else job.n - 1.0))

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        ways = len(self._links)  # a link that holds either way round is two features
        out[:] = ways * ways * self._successors.shape[1]
        for links in self._links:
            _add_differences(self._successors[rows], links[columns], 1, -1.0 * ways, out)


@compiled_no_refcount
def _add_differences(rows: Ints, columns: Ints, most: int, weight: float, out: Floats) -> None:
    """Add `weight` times the sum over the items of each difference, taken as `most` if larger."""
    cap = np.int32(most)
    for row in range(len(rows)):
        ours = rows[row]
        for column in range(len(columns)):
            theirs = columns[column]
            total = 0
            for item in range(len(ours)):
                total += int(min(abs(np.int32(ours[item] - theirs[item])), cap))
            out[row, column] += weight * total
