"""Where tuples of distinct items lie under a shape, and the means of weights on those positions."""

import functools
import itertools
import math
from typing import Any

import numpy as np

from rankkern.positions.decomposition import Decomposition
from rankkern.positions.pair_weights import PairMatrix, Pool, partial_order_price, tie_means
from rankkern.positions.thinning import thin_tensor, thin_values
from rankkern.positions.walks import (
    applied,
    distinct_mask,
    distinct_tuples,
    group_means,
    step_matrices,
)
from rankkern.rankings.downsets import Walk, walk
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, offsets_of
from rankkern.support.prices import CALL, FETCH, STEP


def tuple_means(weights: Floats, shape: Shape) -> Floats:
    """E weights[positions] by the slots of distinct items. Slot k is any unnamed item."""
    if weights.ndim == 2:
        return PairMatrix(weights).means(shape).dense()[..., 0]
    return item_means(weights, shape) if weights.ndim == 1 else TensorMeans(weights).table(shape)


def item_means(weights: Floats, shape: Shape) -> Floats:
    """E weights[position] for each slot, and last for an unnamed item."""
    n = len(weights)
    top, free, bottom = shape.zones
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
        positions = Decomposition(shape, _stand_ins(shape, n)).positions()
        return np.asarray(positions @ by_order)[: shape.k]
    return tie_means(by_order, shape.size_array) if shape.tied else by_order


def item_price(n: int, job: Pool, linear: bool = False) -> tuple[float, float]:
    """Of `item_means`, or if `linear` of `centred_places`."""
    seconds, peak = 0.0, 0.0
    for shape in job.pool.shapes:
        numbers = shape.k if linear else n + shape.zones.free * (n - shape.k)
        seconds += 5 * CALL + numbers * 5 * STEP
        if not shape.layered:
            seconds += partial_order_price(job, shape, n, order=1)[0]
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
                walking, held = partial_order_price(job, shape, self._n, self._order)
                seconds = seconds + walking
                peak = max(peak, held)
        return seconds, peak + 56 * size

    def table(self, shape: Shape) -> Floats:
        top, free, bottom = shape.zones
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


def marginals_price(shape: Shape, n: int, order: int) -> tuple[float, float, float]:
    """Seconds, peak bytes, and the numbers in the result."""
    size = float(math.perm(n, order))
    if shape.complete:
        return 30 * CALL + size * 5 * FETCH, 64 * size, size
    chain = walk(shape.poset(n - shape.k))
    groups = len(shape.sizes) + 1
    carried = float(math.comb(n, order - 1) * groups ** (order - 1))
    seconds = n * order * 50 * CALL + (chain.moves * carried + size * groups**order) * FETCH
    peak = 32 * max(chain.widths) * carried + 32.0 * (groups * n) ** order
    return seconds, peak, size * groups**order


def tuple_marginals(shape: Shape, n: int, order: int) -> Any:
    """A row for each tuple of groups, the unnamed items' last, and a column for each of positions.

    It is a sparse matrix for a complete shape, whose groups each have their own positions.
    """
    from scipy.sparse import csr_array

    sizes = np.append(shape.size_array, n - shape.k)
    kept = np.flatnonzero(distinct_mask(n, order))
    counts = distinct_tuples(sizes, order).ravel()
    if shape.complete:
        groups = np.insert(np.arange(len(shape.sizes)), shape.above, len(shape.sizes))
        group_at = np.repeat(groups, sizes[groups])
        tuples = tuple(group_at[axis] for axis in np.unravel_index(kept, (n,) * order))
        rows = np.ravel_multi_index(tuples, (len(sizes),) * order)
        return csr_array((1 / counts[rows], (rows, np.arange(len(kept)))), (len(counts), len(kept)))
    ascending = _ascending(walk(shape.poset(n - shape.k)), len(sizes), order)
    joint = np.zeros((len(sizes),) * order + (n,) * order)
    for axes in itertools.permutations(range(order)):
        joint += ascending.transpose(*(order + axis for axis in axes), *axes)
    return joint.reshape(len(counts), -1).take(kept, axis=1) / counts[:, None]


def _ascending(chain: Walk, groups: int, order: int) -> Floats:
    """The chance that positions p_1 < ... < p_D hold items of groups g_1, ..., g_D, as [p, g]."""
    n = len(chain.steps)
    joint = np.zeros((n ** (order - 1), n, groups ** (order - 1), groups))
    # For each number of positions picked so far: their codes, and [state, positions, groups].
    codes = [np.zeros(int(picked == 0), dtype=np.int64) for picked in range(order)]
    chances = [np.ones((1, len(codes[picked]), groups**picked)) for picked in range(order)]
    for position, (step, width) in enumerate(zip(chain.steps, chain.widths[1:], strict=True)):
        advance, emit, both = step_matrices(step, width, groups)
        joint[codes[-1], position] = applied(emit, chances[-1]).transpose(1, 2, 0)
        for picked in range(order - 1, -1, -1):
            chances[picked] = applied(advance, chances[picked])
            if picked:
                shorter = chances[picked - 1]
                longer = applied(both, shorter).reshape(width, groups, *shorter.shape[1:])
                longer = longer.transpose(0, 2, 3, 1)
                longer = longer.reshape(width, shorter.shape[1], groups**picked)
                chances[picked] = np.concatenate([chances[picked], longer], axis=1)
                codes[picked] = np.append(codes[picked], codes[picked - 1] * n + position)
    return joint.reshape((n,) * order + (groups,) * order)
