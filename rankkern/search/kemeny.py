"""The order that gains most, where putting a anywhere above b gains `gains[a, b]`.

With the wins of each pair as gains, this is Kemeny's consensus. A local search finds a good order.
Wherever no pair across a gap in it would rather swap, the two sides are problems of their own.
Each small one is solved exactly over its subsets. A large one goes to an integer program, where
that is wanted and quick, and is otherwise searched further.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array

from rankkern.support.arrays import Flags, Floats, Ints
from rankkern.support.compiled import compiled

EXACT_ITEMS = 22  # time and memory double with each item: 22 take 38 MB
_KICK = 12  # a restart shuffles so many items
_ROUNDING = 1e-12
# The integer program stops at counts, never at a time, so that every machine gets the same answer.
_PROGRAMMED_ITEMS = 150
_MOST_WORK = 2e7  # simplex steps times constraints, over all rounds
_MOST_BRANCHED = 1000  # constraints
_MOST_NODES = 100
_SLACK = 1e-6


class Best(NamedTuple):
    orders: Ints  # items, best first
    proved: Flags  # that no order gains more


def best_orders(
    gains: Floats,
    keep: Flags | None = None,
    exact_items: int = EXACT_ITEMS,
    restarts: int = 2000,
    program: bool = False,
) -> Best:
    """The best order for one n × n matrix, or for each of a stack. It is the same on every run.

    `keep[a, b]` says that a must stay above b; it has the shape of `gains` and no cycle.
    `program` tries integer programming past `exact_items`.
    """
    n = gains.shape[-1]
    stack = gains.reshape(int(np.prod(gains.shape[:-2])), n, n)
    kept = np.zeros(stack.shape, dtype=np.bool_) if keep is None else keep.reshape(stack.shape)
    orders = np.empty(stack.shape[:2], dtype=np.int64)
    proved = np.ones(len(stack), dtype=np.bool_)
    for at, (table, ahead) in enumerate(zip(stack, kept, strict=True)):
        margins = np.subtract(table, table.T, dtype=np.float64)
        order = obeying(np.argsort(-margins.sum(axis=1), kind="stable"), ahead)
        # What it costs to put a above b, beside the better way round.
        tolerance = _ROUNDING * n * float(np.abs(margins).max(initial=0))
        costs = np.maximum(-margins, 0, out=margins)
        costs[ahead] = 0
        costs[ahead.T] = np.inf
        _settle(costs, order, tolerance)
        for start, stop in _cyclic_stretches(costs, order):
            items = order[start:stop]
            part = costs[np.ix_(items, items)]
            if len(items) <= exact_items:
                items[:] = items[_exact(part, tolerance)]
            elif program and (best := _programmed(part)) is not None:
                items[:] = items[best]
            else:
                items[:] = items[_searched(part, restarts, tolerance)]
                proved[at] = False
        orders[at] = order
    return Best(orders.reshape(gains.shape[:-1]), proved.reshape(gains.shape[:-2]))


@compiled
def obeying(order: Ints, ahead: Flags) -> Ints:
    """Keep taking the order's first item that has nothing left to wait for."""
    n = len(order)
    waiting = np.zeros(n, np.int64)
    result = np.empty(n, np.int64)
    for higher in range(n):
        for lower in range(n):
            waiting[lower] += ahead[higher, lower]
    for place in range(n):
        at = 0
        while at < n - 1 and waiting[order[at]] != 0:
            at += 1
        result[place] = item = order[at]
        for lower in range(n):
            waiting[lower] -= ahead[item, lower]
        waiting[item] = -1
    return result


@compiled
def _cyclic_stretches(costs: Floats, order: Ints) -> list[tuple[int, int]]:
    """The shortest stretches of places that hold every pair with a cost."""
    stretches = []
    start = 0
    end = 0
    for upper in range(len(order)):
        end = max(end, upper)
        for lower in range(end + 1, len(order)):
            if costs[order[upper], order[lower]] > 0:
                end = lower
        if end == upper:
            if start < upper:
                stretches.append((start, upper + 1))
            start = upper + 1
    return stretches


@compiled
def _settle(costs: Floats, order: Ints, tolerance: float) -> None:
    """Move one item at a time to its best place, until none has a better."""
    moved = True
    while moved:
        moved = False
        for home in range(len(order)):
            item = order[home]
            best = 0.0
            target = home
            for step in (-1, 1):
                at = home + step
                saving = 0.0
                while 0 <= at < len(order) and saving > -np.inf:
                    saving += step * (costs[item, order[at]] - costs[order[at], item])
                    if saving > best + tolerance:
                        best, target = saving, at
                    at += step
            step = 1 if target > home else -1
            for at in range(home, target, step):
                order[at] = order[at + step]
                order[at + step] = item
            moved |= target != home


def _programmed(costs: Floats) -> Ints | None:
    """The cheapest order, or None if the limits come first.

    A variable for each pair a < b is 1 if b goes above a. Three pairs may form no cycle; those
    constraints are added as they are broken, and whole numbers are asked for once none is.
    """
    n = len(costs)
    if n > _PROGRAMMED_ITEMS:
        return None
    first, second = np.triu_indices(n, 1)
    variable = np.zeros((n, n), dtype=np.int64)
    variable[first, second] = np.arange(len(first))
    prices = costs[second, first] - costs[first, second]
    bounds = np.column_stack([np.zeros(len(first)), np.isfinite(prices)])
    prices[np.isinf(prices)] = 0
    prices *= 1000 / np.abs(prices).max()  # far above the solver's tolerance
    a, b, c = np.nonzero(np.less.outer(np.arange(n), np.arange(n))[:, :, None] & (variable > 0))
    triples = np.column_stack([variable[a, b], variable[b, c], variable[a, c]])
    pattern = np.array([1.0, 1.0, -1.0])  # 0 ≤ ab + bc − ac ≤ 1

    turned = (prices < 0).astype(np.float64)
    chosen = np.zeros(0, dtype=np.int64)
    signs = np.zeros(0)
    whole = False
    work = 0.0
    while True:
        sums = turned[triples] @ pattern
        excess = np.maximum(sums - 1, -sums)
        broken = np.flatnonzero(excess > _SLACK)
        if not len(broken):
            if np.abs(turned - turned.round()).max() < _SLACK:
                beaten_by = np.bincount(np.where(turned > 0.5, first, second), minlength=n)
                return np.argsort(beaten_by)
            whole = True
        chosen = np.append(chosen, broken)
        signs = np.append(signs, np.sign(sums[broken]))
        steps = int((_MOST_WORK - work) / len(chosen))
        if steps < len(chosen) / 10 or (whole and len(chosen) > _MOST_BRANCHED):
            return None
        layout = (
            np.outer(signs, pattern).ravel(),
            triples[chosen].ravel(),
            3 * np.arange(len(chosen) + 1),
        )
        solution = linprog(
            prices,
            csr_array(layout, shape=(len(chosen), len(prices))),
            signs > 0,
            bounds=bounds,
            integrality=int(whole),
            options={"maxiter": steps, "mip_max_nodes": _MOST_NODES, "mip_rel_gap": 0},
        )
        if not solution.success:
            return None
        if solution.fun > -_SLACK:  # nothing beats the order that came in
            return np.arange(n)
        turned = solution.x
        work += len(chosen) * (len(chosen) if whole else max(solution.nit, _MOST_NODES))


def _searched(costs: Floats, restarts: int, tolerance: float) -> Ints:
    """Shuffle a few items and settle again, going on from any order that is no worse."""
    n = len(costs)
    order = np.arange(n)
    random = np.random.default_rng(0)
    size = min(n, 8 * _KICK)
    upper = np.triu(np.ones((size, size), np.bool_))
    for _ in range(restarts):
        # Settling a stretch costs its length squared, so long orders are mended piece by piece.
        start = random.integers(n - size + 1)
        items = order[start : start + size]
        part = costs[items[:, None], items]
        trial: Ints = np.arange(size)
        chosen = random.permutation(size)[:_KICK]
        trial[np.sort(chosen)] = chosen
        trial = obeying(trial, np.isinf(part).T.copy())
        _settle(part, trial, tolerance)
        if part.take(trial, 0).take(trial, 1).sum(where=upper) <= part.sum(where=upper):
            items[:] = items[trial]
    _settle(costs, order, tolerance)
    return order


@compiled
def _exact(costs: Floats, tolerance: float) -> Ints:
    """Dynamic programming over the set of items that fill the last places."""
    n = len(costs)
    half = n // 2
    # The cost of an item above a set, as the sum of two look-ups: one for each half of the set.
    above = np.zeros((2, 1 << n - half, n))
    for side in range(2):
        for bit in range(n - half if side else half):
            for others in range(1 << bit):
                for item in range(n):
                    cost = above[side, others, item] + costs[item, side * half + bit]
                    above[side, others | 1 << bit, item] = cost
    least = np.zeros(1 << n)
    first = np.zeros(1 << n, np.int8)
    for subset in range(1, 1 << n):
        low = subset & (1 << half) - 1
        high = subset >> half
        best = np.inf
        for item in range(n):
            if subset >> item & 1:
                cost = least[subset ^ 1 << item] + above[0, low, item] + above[1, high, item]
                if cost < best - tolerance:
                    best, first[subset] = cost, item
        least[subset] = best
    order = np.empty(n, np.int64)
    subset = (1 << n) - 1
    for place in range(n):
        order[place] = first[subset]
        subset ^= 1 << order[place]
    return order
