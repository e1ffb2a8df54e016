"""Kernels of order 1 on short rankings: a sparse product, since all unnamed items weigh alike."""

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route
from rankkern.kernels.overlaps import mean_shared
from rankkern.positions.means import centred_places, item_means, item_price
from rankkern.support.arrays import Floats
from rankkern.support.prices import CALL, STEP


def single_item_route(job: Job, weights: Floats | None, divisor: float, negligible: float) -> Route:
    """No `weights` means the centred places."""
    seconds, working = item_price(job.n, job, linear=weights is None)
    return Route(
        "sparse",
        lambda _: _SingleItems(job, weights, divisor, negligible),
        memory=working + 48.0 * len(job.pool.members),
        setup_seconds=seconds + 10000 * CALL,  # importing scipy.sparse
        entry_seconds=4 * STEP + mean_shared(job.pool) * 3 * STEP,
        tile=512,
    )


class _SingleItems(Evaluator):
    """Φ = b + v, where v is zero for unnamed items."""

    def __init__(self, job: Job, weights: Floats | None, divisor: float, negligible: float) -> None:
        from scipy.sparse import csr_array

        pool, n = job.pool, job.n
        means = [
            centred_places(n, shape) if weights is None else item_means(weights, shape)
            for shape in pool.shapes
        ]
        excess = [mean[:-1] - mean[-1] for mean in means]
        values = np.concatenate([excess[shape] for shape in pool.shape_ids])
        self._excess = csr_array((values, pool.members, pool.offsets), (len(pool), pool.item_bound))
        unnamed = np.array([mean[-1] for mean in means])[pool.shape_ids]
        sums = np.array([own.sum() for own in excess])[pool.shape_ids]
        self._left = np.column_stack([unnamed, sums])
        self._right = np.column_stack([n * unnamed + sums, unnamed])
        lengths = [m[:-1] @ m[:-1] + (n + 1 - len(m)) * m[-1] ** 2 for m in means]
        self.diagonal = np.array(lengths)[pool.shape_ids]
        self.divisor = divisor
        self.negligible = negligible

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        (self._excess[rows] @ self._excess[columns].T).toarray(out=out)
        out += self._left[rows] @ self._right[columns].T
