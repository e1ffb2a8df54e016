"""`neighbours` on total orders: how many items have the same successor in both."""

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route, tile_for
from rankkern.rankings.rows import with_unnamed
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled_no_refcount
from rankkern.support.prices import FETCH, STEP, VECTOR


def succession_route(job: Job) -> Route:
    size = float(len(job.pool) * job.n)
    seconds = 4 * STEP + 2 * job.n * VECTOR
    return Route(
        "successions",
        lambda _: _Successions(job),
        24 * size,
        size * FETCH,
        seconds,
        0,
        tile_for(seconds),
    )


class _Successions(Evaluator):
    def __init__(self, job: Job) -> None:
        orders = with_unnamed(job.pool.members.reshape(len(job.pool), -1), job.n)
        self._next = np.full(orders.shape, -1, np.int32)
        np.put_along_axis(self._next, orders[:, :-1], orders[:, 1:], axis=1)
        self.diagonal = np.full(len(orders), job.n - 1.0)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        _count(self._next[rows], self._next[columns], out)


@compiled_no_refcount
def _count(rows: Ints, columns: Ints, out: Floats) -> None:
    for row in range(len(rows)):
        for column in range(len(columns)):
            ours = rows[row]
            theirs = columns[column]
            same = 0
            for item in range(len(ours)):
                same += (ours[item] == theirs[item]) & (ours[item] >= 0)
            out[row, column] = same
