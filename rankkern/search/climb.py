"""The local search over total orders, for any objective that can value a batch of them.

An order is the list of its items, first to last. `ahead[a, b]` says that a must stay before b.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from rankkern.support.arrays import Flags, Floats, Ints
from rankkern.support.compiled import compiled, inlined

Objective = Callable[[Ints], Floats]  # from one order in each row to their values

INSERTION, SWAP, REVERSAL = range(3)

_MOST_JOINED = 8  # of one round's gains; further ones seldom survive the moves before them


def neighbourhood(n: int, kinds: Sequence[int] = (INSERTION, SWAP, REVERSAL)) -> Ints:
    """Every move of these kinds as a row (kind, place, other place), in a fixed, scattered order.

    An insertion takes the item at one place to the other. A reversal turns round all between them.
    """
    place, other = np.indices((n, n)).reshape(2, -1)
    distinct = {  # on a short span, two kinds make the same move
        INSERTION: (other > place) | (other < place - 1),
        SWAP: other - place > (INSERTION in kinds),
        REVERSAL: other - place > (2 if SWAP in kinds else INSERTION in kinds),
    }
    moves = [np.c_[np.full(n * n, kind), place, other][distinct[kind]] for kind in kinds]
    return np.random.default_rng(0).permutation(np.vstack(moves))


def climb(
    objective: Objective,
    starts: Ints,
    ahead: Flags | None = None,
    *,
    moves: Ints | None = None,
    tolerance: float = 0.0,
    batch: int = 128,
    rounds: int | None = None,
) -> tuple[Ints, Floats]:
    """The order that each start climbs to, and its value. The starts must keep to `ahead`.

    In a round, each order tries the next `batch` of `moves`, by default the whole `neighbourhood`.
    It takes the best one, and with it any of the next best that add to the gain. An order stops
    once no move gains more than `tolerance`, or after `rounds` rounds.
    """
    orders = np.array(starts, dtype=np.int64)
    values = np.array(objective(orders), dtype=np.float64)
    moves = neighbourhood(orders.shape[1]) if moves is None else moves
    required = np.ascontiguousarray(np.argwhere(np.zeros((0, 0)) if ahead is None else ahead))
    batch = min(batch, len(moves))
    fruitless = np.zeros(len(orders), dtype=np.int64)  # moves tried since the last gain

    for done in itertools.count() if rounds is None else range(rounds):
        climbing = np.flatnonzero(fruitless < len(moves))
        if not len(climbing):
            break
        tried = moves.take(np.arange(done * batch, (done + 1) * batch), axis=0, mode="wrap")
        bases = orders[climbing]
        floors = values[climbing] + tolerance
        plans = tried[None].repeat(len(climbing), axis=0)
        fruitless[climbing] += batch
        # First each move alone, and then the best of them one upon another.
        for joined in (False, True):
            candidates, allowed = _moved(bases, plans, required, joined)
            scores = np.full(allowed.shape, -np.inf)
            if allowed.any():
                scores[allowed] = objective(candidates[allowed])
            ranked = np.argsort(-scores, axis=1, kind="stable")[:, :_MOST_JOINED]
            scores = scores[np.arange(len(scores))[:, None], ranked]
            gained = np.flatnonzero(scores[:, 0] > np.maximum(floors, values[climbing]))
            orders[climbing[gained]] = candidates[gained, ranked[gained, 0]]
            values[climbing[gained]] = scores[gained, 0]
            fruitless[climbing[gained]] = 0
            gains = scores > floors[:, None]
            if joined or not gains[:, 1:].any():
                break
            plans = tried[ranked]
            plans[~gains | ~gains[:, 1:2]] = -1
    return orders, values


@compiled
def _moved(bases: Ints, plans: Ints, required: Ints, joined: bool) -> tuple[Ints, Flags]:
    """Each base after each move of its plan, and whether that keeps the required pairs in order.

    A move of kind -1 ends a plan. `joined` moves build on one another, and then each acts on the
    two items that its places hold in the base.
    """
    count, n = bases.shape
    orders = np.empty((count, plans.shape[1], n), dtype=np.int64)
    allowed = np.zeros((count, plans.shape[1]), dtype=np.bool_)
    places = np.empty(n, dtype=np.int64)
    for row in range(count):
        source = base = bases[row]
        for step in range(plans.shape[1]):
            kind, place, other = plans[row, step, 0], plans[row, step, 1], plans[row, step, 2]
            if kind < 0:
                break
            order = orders[row, step]
            for at in range(n):
                order[at] = source[at]
            if joined:
                _locate(order, places)
                place, other = places[base[place]], places[base[other]]
            _apply(order, kind, place, other)
            if len(required):
                _locate(order, places)
            pair = 0
            while pair < len(required) and places[required[pair, 0]] < places[required[pair, 1]]:
                pair += 1
            allowed[row, step] = pair == len(required)
            if joined and allowed[row, step]:
                source = order
    return orders, allowed


@inlined
def _locate(order: Ints, places: Ints) -> None:
    for at in range(len(order)):
        places[order[at]] = at


@inlined
def _apply(order: Ints, kind: int, place: int, other: int) -> None:
    if kind == INSERTION:
        item = order[place]
        step = 1 if other > place else -1
        for at in range(place, other, step):
            order[at] = order[at + step]
        order[other] = item
        return
    low, high = min(place, other), max(place, other)
    for inward in range(1 if kind == SWAP else (high - low + 1) // 2):
        order[low + inward], order[high - inward] = order[high - inward], order[low + inward]
