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
    n, k, (top, free, bottom) = len(weights), shape.k, shape.zones
    rest = min(1, n - k)
    values = weights[:, None]
    zone = values[top : n - bottom]
    middle = thin_values(zone, free if shape.layered else free + rest)
    means = np.concatenate([values[:top], middle, values[n - bottom :]])
    if not shape.layered:
        means = (Decomposition(shape, rest).positions() @ means)[:k]
    elif shape.tied:
        means = tie_means(means, shape.size_array)
    return np.append(means, zone.mean())


def item_price(n: int, job: Pool) -> tuple[float, float]:
    seconds, peak = 0.0, 0.0
    for shape in job.pool.shapes:
        seconds += 5 * CALL + (n + shape.zones.free * (n - shape.k)) * 5 * STEP
        if not shape.layered:
            seconds += tangle_price(job, shape, n, order=1)[0]
            peak = max(peak, 32.0 * shape.k**2)
    return seconds, peak + 32.0 * n


class TensorMeans:
    def __init__(self, weights: Floats) -> None:
        self._n, self._order = len(weights), weights.ndim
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
                seconds, peak = seconds + walking, max(peak, held)
        return seconds, peak + 56 * size

    def table(self, shape: Shape) -> Floats:
        (top, free, bottom), count = shape.zones, len(shape.sizes)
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
