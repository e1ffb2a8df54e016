"""The named weightings between total orders, in O(n log n).

Walk one order from best to worst, and add each item's weight at its place in the other. The sum
before a place is kept in a tree with eight children to a node, where each child holds the sum over
its earlier siblings. A query reads one number per level, and an addition is one vector per level.
"""

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route, tile_for
from rankkern.kernels.total_orders import by_item, orders_of
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, aligned_zeros
from rankkern.support.compiled import compiled
from rankkern.support.prices import FETCH, STEP

_TOP, _AVERAGE, _ADDITIVE, _MULTIPLICATIVE = range(4)
_KINDS = ("top", "average", "additive", "multiplicative")
_FAN = 8
_LATER = np.triu(np.ones((_FAN, _FAN)), 1)


def orders_route(job: Job, kind: str, discounts: Floats, negligible: float = 0.0) -> Route:
    """There is a discount for each place that counts: K of them for top:K, and otherwise n."""
    kept = len(discounts)
    passes = 3 if kind == "additive" else 1
    entry_seconds = 5 * FETCH + kept * 1.5 * STEP + kept**2 / job.n * passes * 7 * STEP
    return Route(
        "counting",
        lambda _: _Orders(job, _KINDS.index(kind), discounts, negligible),
        memory=32.0 * job.n * len(job.pool),
        entry_seconds=entry_seconds,
        scratch=48.0 * job.n,
        tile=tile_for(entry_seconds),
    )


class _Orders(Evaluator):
    def __init__(self, job: Job, kind: int, discounts: Floats, negligible: float) -> None:
        pool, n = job.pool, job.n
        self._kind = kind
        self._discounts = np.ascontiguousarray(discounts)
        self._orders = orders_of(job).astype(np.uint32)
        self._places = by_item(self._orders, np.arange(n)[None])
        self.divisor = n if kind == _AVERAGE else 1.0
        self.negligible = negligible
        self.diagonal = pool.per_shape(self.length_of)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        kept = len(self._discounts)
        tree = aligned_zeros((kept + kept // (_FAN - 1) + 13 * _FAN,))  # a node fills a cache line
        scratch = np.empty(kept, dtype=np.uint32), np.empty(kept), np.empty(kept), tree
        orders, places = self._orders[rows], self._places[columns]
        _fill(orders, places, self._kind, self._discounts, *scratch, rows == columns, out)


@compiled
def _fill(
    orders: Ints,
    places: Ints,
    kind: int,
    discounts: Floats,
    seen: Ints,
    weights: Floats,
    sums: Floats,
    tree: Floats,
    upper: bool,
    out: Floats,
) -> None:
    kept = len(discounts)
    for row in range(len(out)):
        for column in range(row if upper else 0, out.shape[1]):
            count = np.uint64(0)
            for at in range(kept):
                seen[count] = places[column, orders[row, at]]
                count += np.uint64(seen[count] < kept)
            total = 0.0
            # (u_i + u_j)(v_i + v_j) takes three sweeps: of 1, u_i and v_i.
            for sweep in range(3 if kind == _ADDITIVE else 1):
                for at in range(count):
                    u = discounts[at]
                    v = discounts[seen[at]]
                    plain = u * v if kind == _MULTIPLICATIVE else 1.0
                    weights[at] = plain if sweep == 0 else u if sweep == 1 else v
                _sum_before(seen, weights, int(count), kept, tree, sums)
                for at in range(count):
                    position = np.float64(at)
                    place = np.float64(seen[at])
                    u = discounts[at]
                    v = discounts[seen[at]]
                    if kind == _AVERAGE:
                        total += sums[at] * (kept - (position if position > place else place))
                    elif kind != _ADDITIVE:
                        total += sums[at] * weights[at]
                    elif sweep == 0:  # the items above it in both orders, and those below it
                        total += (2 * sums[at] + (kept - 1) - position - place) * (u * v)
                    else:
                        total += sums[at] * (v if sweep == 1 else u)
            out[row, column] = total


@compiled
def _sum_before(
    places: Ints, weights: Floats, count: int, bound: int, tree: Floats, sums: Floats
) -> None:
    """For each of `count` items, sum the weights of the earlier items with an earlier place."""
    for at in range(len(tree)):
        tree[at] = 0.0
    for at in range(count):
        node = int(places[at])
        level = 0
        last = bound - 1
        total = 0.0
        while last:
            total += tree[np.uint64(level + node)]
            within = node & (_FAN - 1)
            siblings = simd.load(tree, level + node - within, _FAN)
            added = simd.load(_LATER, within * _FAN, _FAN) * simd.splat(weights[at], siblings)
            simd.store(tree, level + node - within, siblings + added)
            node >>= 3
            level = level + (last | (_FAN - 1)) + 1
            last >>= 3
        sums[at] = total
