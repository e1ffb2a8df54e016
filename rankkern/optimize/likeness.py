"""The blend between many new total orders and the trials, as fast as a climb needs it.

The orders of one call mostly differ by a move or two. So the sums are worked out once for a central
order, which is row 0 in the loops, and each other row adds only the terms in which it differs.
"""

import numpy as np
from scipy.spatial.distance import squareform

from rankkern.operators.blend import DISTANCES, pair_weights
from rankkern.operators.posterior import MEAN_VARIANCE, Covariance
from rankkern.optimize.relevance import Relevance
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.compiled import compiled

_ALL_PAIRS = 2**29  # shared out among the pairs as whole numbers, whose sums are exact in int32


class Likeness:
    """Its results have a row for each order and a column for each trial.

    Where all items and pairs have equal relevance, the components are those of `Blend`.
    """

    def __init__(self, n: int, places: Floats | None) -> None:
        self.places = np.empty((n, 0), dtype=np.int16)  # [item, trial]
        self.set_relevance(Relevance.equal(n))
        self._distances = {  # by the distance in whole steps
            "place": np.arange(n * n // 2 + 1) * 3 / (n * n - 1),
            "assignment": np.arange(n + 1) / (n - 1),
        }
        self._tensors = {name: _Tensor(u) for name, u in pair_weights(n, places).items()}
        self.names = ["trend", "precedence", *DISTANCES, *self._tensors]

    def set_relevance(self, relevance: Relevance) -> None:
        self.relevance = relevance
        shares = relevance.pair_shares()
        self._of_pairs = squareform(np.ceil(_ALL_PAIRS * shares)).astype(np.int32)
        self._all_pairs = float(self._of_pairs.sum()) / 2
        self._trends = relevance.trends(self.places.T.argsort(axis=1))

    def extend(self, kept: int, orders: Ints) -> None:
        """Keep so many of the first trials, and add these."""
        added = np.argsort(orders, axis=1).T.astype(np.int16)
        self.places = np.ascontiguousarray(np.hstack([self.places[:, :kept], added]))
        self._trends = np.vstack([self._trends[:kept], self.relevance.trends(orders)])
        for tensor in self._tensors.values():
            tensor.extend(kept, added)

    def matrices(self, orders: Ints) -> dict[str, Floats]:
        """Each component by itself, as `Covariance` takes it."""
        return {
            name: self._sum(
                orders,
                {each: float(each == name) for each in self.names},
                [self._distances[each] * (each == name) for each in DISTANCES],
            )
            for name in self.names
        }

    def kernel(self, orders: Ints, covariance: Covariance) -> Floats:
        """The covariance without its noise."""
        tables = [covariance.term(name, self._distances[name]) for name in DISTANCES]
        return self._sum(orders, covariance.weights, [tables[0] + MEAN_VARIANCE, tables[1]])

    def variances(self, orders: Ints, covariance: Covariance) -> Floats:
        """Each order's `kernel` with itself, which is more with relevant items near the ends."""
        others = sum(covariance.factor(name) for name in self.names if name != "trend")
        trends = self.relevance.trends(orders)
        trend = covariance.weights["trend"] * np.vecdot(trends, trends)
        return np.asarray(MEAN_VARIANCE + others + trend)

    def _sum(self, orders: Ints, weights: dict[str, float], tables: list[Floats]) -> Floats:
        orders, places = _with_centre(orders)
        out = (weights["trend"] * self.relevance.trends(orders)) @ self._trends.T
        by_steps, by_moved = tables
        _add_distances(places, self.places, by_steps, by_moved, out)
        if factor := weights["precedence"] / self._all_pairs:
            _add_pairs(orders, places, self.places, self._of_pairs, factor, out)
        for name, tensor in self._tensors.items():
            if factor := weights[name] / tensor.variance:
                arrays = tensor.weights, tensor.pairs, tensor.features
                _add_tensor(orders, places, *arrays, tensor.shared, factor, out)
        return out[1:]


class _Tensor:
    """The trials' features weights[place of i, place of j], for `adjacency` or `geometry`."""

    def __init__(self, centred: Floats) -> None:
        n = len(centred)
        # From a least weight of 0, so that few pairs of places count. Each counts once if it can.
        self.weights = ((centred - centred.min()) / np.ptp(centred)).astype(np.float32)
        np.fill_diagonal(self.weights, 0.0)
        symmetric = (self.weights == self.weights.T).all()
        counted = (np.triu(self.weights) if symmetric else self.weights).astype(np.float64)
        self.pairs = np.ascontiguousarray(np.argwhere(counted))
        self.shared = counted.sum() ** 2 / (n * (n - 1) / (1 + symmetric))  # by unrelated orders
        self.variance = np.vdot(counted, counted) - self.shared
        self.features = np.empty((n, n, 0), dtype=np.float32)  # with room for more trials

    def extend(self, kept: int, places: Ints) -> None:
        size = kept + places.shape[1]
        if size > self.features.shape[2]:
            self.features = np.pad(
                self.features[:, :, :kept], [(0, 0), (0, 0), (0, size - kept + 64)]
            )
        self.features[:, :, kept:size] = self.weights[places[:, None], places]


@compiled
def _with_centre(orders: Ints) -> tuple[Ints, Ints]:
    """The orders below the one of their mean places, and each item's place in each."""
    count, n = orders.shape
    stacked = np.empty((count + 1, n), dtype=np.int64)
    places = np.empty((count + 1, n), dtype=np.int16)
    totals = np.zeros(n, dtype=np.int64)
    for row in range(count):
        for at in range(n):
            item = stacked[row + 1, at] = orders[row, at]
            places[row + 1, item] = at
            totals[item] += at
    for item in range(n):
        at = 0
        for other in range(n):
            at += totals[other] * n + other < totals[item] * n + item
        stacked[0, at] = item
        places[0, item] = at
    return stacked, places


@compiled
def _add_distances(
    places: Ints, trials: Ints, by_steps: Floats, by_moved: Floats, out: Floats
) -> None:
    """Functions of the footrule and Hamming distances."""
    n, size = trials.shape
    steps = np.zeros((2, size), dtype=np.int16)
    moved = np.zeros((2, size), dtype=np.int16)
    for row in range(len(places)):
        slot = min(row, 1)
        footrule, hamming = steps[slot], moved[slot]
        for at in range(size):
            footrule[at] = steps[0, at]
            hamming[at] = moved[0, at]
        for item in range(n):
            theirs, now, before = trials[item], places[row, item], places[0, item]
            if row and now == before:
                continue
            known = np.int16(slot)
            for at in range(size):
                gap, old_gap = np.int16(now - theirs[at]), np.int16(before - theirs[at])
                footrule[at] += abs(gap) - known * abs(old_gap)
                hamming[at] += np.int16(gap != 0) - known * np.int16(old_gap != 0)
        for at in range(size):
            out[row, at] += by_steps[np.uint16(footrule[at])] + by_moved[np.uint16(hamming[at])]


@compiled
def _add_pairs(
    orders: Ints, places: Ints, trials: Ints, weights: Ints, factor: float, out: Floats
) -> None:
    """The weight of the concordant pairs less that of the discordant ones."""
    n, size = trials.shape
    sums = np.zeros((2, size), dtype=np.int32)
    before = places[0]
    for row in range(len(orders)):
        total, order = sums[min(row, 1)], orders[row]
        for at in range(size):
            total[at] = sums[0, at]
        latest = -1  # in the central order, of the items so far
        for late in range(n):
            item = order[late]
            for early in range(late if latest > before[item] or not row else 0):
                other = order[early]
                if before[other] > before[item] or not row:
                    change = np.int32(weights[other, item] * (2 if row else 1))
                    for at in range(size):
                        total[at] += change if trials[other, at] < trials[item, at] else -change
            latest = max(latest, before[item])
        for at in range(size):
            out[row, at] += factor * total[at]


@compiled
def _add_tensor(
    orders: Ints,
    places: Ints,
    weights: Array,
    pairs: Ints,
    features: Array,
    shared: float,
    factor: float,
    out: Floats,
) -> None:
    size = out.shape[1]
    sums = np.full((2, size), -shared)
    for row in range(len(orders)):
        total = sums[min(row, 1)]
        for at in range(size):
            total[at] = sums[0, at]
        for pair in range(len(pairs)):
            first, second = pairs[pair, 0], pairs[pair, 1]
            weight = np.float64(weights[first, second])
            i, j = orders[row, first], orders[row, second]
            change = weight - (weights[places[0, i], places[0, j]] if row else 0.0)
            for at in range(size if change else 0):
                total[at] += change * features[i, j, at]
            # The items that the centre has at these places may be where they count for nothing.
            i, j = orders[0, first], orders[0, second]
            for at in range(0 if weights[places[row, i], places[row, j]] else size):
                total[at] -= weight * features[i, j, at]
        for at in range(size):
            out[row, at] += factor * total[at]
