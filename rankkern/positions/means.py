"""The mean of a tensor of position weights over a shape, for tuples of distinct items."""

import functools

import numpy as np

from rankkern.positions.decomposition import Decomposition
from rankkern.positions.pair_weights import PairMatrix, Pool, tangle_price, tie_means
from rankkern.positions.thinning import thin_tensor, thin_values
from rankkern.positions.walks import distinct_mask, distinct_tuples, group_means
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, offsets_of
from rankkern.support.prices import CALL, FETCH, STEP


def tuple_means(weights: Floats, shape: Shape) -> Floats:
    """E weights[positions] by the slots of distinct items. Slot k is any unnamed item."""
    if weights.ndim == 2:
        return PairMatrix(weights).law(shape).dense()[..., 0]
    return item_means(weights, shape) if weights.ndim == 1 else TensorMeans(weights).table(shape)


def item_means(weights: Floats, shape: Shape) -> Floats:
    """E weights[position] for each slot, and last for an unnamed item."""
    n = len(weights)
    (top, free, bottom) = shape.zones
    values = weights[:, None]
    zone = values[top : n - bottom]
    middle = thin_values(zone, free + _stand_ins(shape, n))
    means = np.concatenate([values[:top], middle, values[n - bottom :]])
    return np.append(slot_means(shape, n, means), zone.mean())


def centred_places(n: int, shape: Shape) -> Floats:
    """`item_means` for the weights n - 1, n - 3, ..., 1 - n, with nothing of length n."""
    top, free, bottom = shape.zones
    count = free + _stand_ins(shape, n)
    zone = n - top - bottom
    middle = bottom - top + np.arange(count - 1.0, -count, -2.0) * (zone + 1) / (count + 1)
    means = np.r_[n - 1 - 2.0 * np.arange(top), middle, 2.0 * np.arange(bottom)[::-1] + 1 - n]
    return np.append(slot_means(shape, n, means[:, None]), float(bottom - top))


def _stand_ins(shape: Shape, n: int) -> int:
    """One unnamed item stands for them all, where it may lie among unrelated slots."""
    return int(not shape.layered and shape.k < n)


def slot_means(shape: Shape, n: int, by_order: Floats) -> Floats:
    """From a row for the first, second, ... of a shape's items to the mean row of each slot."""
    if not shape.layered:
        return np.asarray(Decomposition(shape, _stand_ins(shape, n)).positions() @ by_order)[
            : shape.k
        ]
    return tie_means(by_order, shape.size_array) if shape.tied else by_order


def item_price(n: int, job: Pool, linear: bool = False) -> tuple[float, float]:
    """Of `item_means`, or if `linear` of `centred_places`."""
    seconds, peak = 0.0, 0.0
    for shape in job.pool.shapes:
        seconds += (
            5 * CALL + (shape.k if linear else n + shape.zones.free * (n - shape.k)) * 5 * STEP
        )
        if not shape.layered:
            seconds += tangle_price(job, shape, n, order=1)[0]
            peak = max(peak, 32.0 * shape.k**2)
    return seconds, peak + (0.0 if linear else 32.0 * n)


class TensorMeans:
    def __init__(self, weights: Floats) -> None:
        self._n = len(weights)
        self._order = weights.ndim
        self._weights = weights * distinct_mask(self._n, self._order)
        self._thinned = functools.lru_cache(maxsize=1)(
            functools.partial(thin_tensor, self._weights)
        )

    def _rest(self, shape: Shape) -> int:
        """As many unnamed items as a tuple can hold stand for them all."""
        return min(self._order, self._n - shape.k)

    def price(self, job: Pool) -> tuple[float, float]:
        size = float(self._weights.size)
        seconds, peak = 0.0, 0.0
        for zones in {shape.zones for shape in job.pool.shapes if not shape.complete}:
            seconds += (self._n - sum(zones)) * size * 2**self._order * 3 * STEP
        for shape in job.pool.shapes:
            seconds += 20 * CALL + size * 2 * FETCH
            if not shape.complete:
                walking, held = tangle_price(job, shape, self._n, self._order)
                seconds = seconds + walking
                peak = max(peak, held)
        return seconds, peak + 56 * size

    def table(self, shape: Shape) -> Floats:
        (top, free, bottom) = shape.zones
        count = len(shape.sizes)
        groups = np.repeat(np.arange(count), shape.size_array)
        if shape.complete:
            sizes = shape.layers(self._n)
            means = self._weights
            for axis in range(self._order):
                means = np.add.reduceat(means, offsets_of(sizes)[:-1], axis=axis)
            means /= distinct_tuples(sizes, self._order)
            groups = np.append(groups + (groups >= shape.above), shape.above)
        else:
            rest = self._rest(shape)
            thinned = self._thinned(top, free + rest, bottom)
            means = group_means(thinned[..., None], shape.poset(rest))[..., 0]
            groups = np.append(groups, count if rest else 0)
        return means[np.ix_(*[groups] * self._order)]
