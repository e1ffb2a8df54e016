"""Mean weights of tuples of items under any partial order, by walking its down-sets."""

import functools
import math
from typing import Any

import numpy as np

from rankkern.rankings.downsets import Step, Walk, walk
from rankkern.rankings.posets import Poset
from rankkern.support.arrays import Flags, Floats, Ints, chunks
from rankkern.support.prices import CALL, STEP

_CARRIED_NUMBERS = 2**22  # channels are walked together while they stay below this


def walk_price(poset: Poset, order: int, channels: int = 1) -> tuple[float, float]:
    """Seconds and peak bytes. Raises `ReachError` past the budget of down-sets."""
    moves, widest = _extent(poset)
    carried = _carried(poset, order)
    seconds = moves * (carried * channels * STEP + 0.4 * CALL)
    seconds += sum(poset.sizes) * 4**order * 2.5 * CALL
    return seconds, 40.0 * max(widest * carried, _CARRIED_NUMBERS)


@functools.lru_cache(maxsize=2**12)
def _extent(poset: Poset) -> tuple[int, int]:
    """Each route and kernel asks, and the walks themselves are too large to keep."""
    chain = walk(poset)
    return chain.moves, max(chain.widths)


def _carried(poset: Poset, order: int) -> int:
    """The numbers that travel with each state."""
    groups = len(poset.sizes)
    m = sum(poset.sizes)
    return sum(math.comb(order, j) * groups**j * m ** (order - j) for j in range(1, order))


def group_positions(poset: Poset) -> Floats:
    """For an item of each group, the probability of each position."""
    chain = walk(poset)
    marginals = np.empty((len(poset.sizes), len(chain.steps)))
    reach = np.ones(1)
    for position, step in enumerate(chain.steps):
        flow = reach[step.sources] * step.chances
        marginals[:, position] = np.bincount(step.groups, flow, len(marginals))
        reach = np.bincount(step.targets, flow).astype(np.float64)
    return np.asarray(marginals / np.array(poset.sizes)[:, None])


def distinct_mask(n: int, order: int) -> Flags:
    """Which tuples of n things repeat none."""
    indices = np.ogrid[(slice(n),) * order]
    mask = np.ones((n,) * order, dtype=np.bool_)
    for axis, index in enumerate(indices):
        for other in indices[:axis]:
            mask &= index != other
    return mask


def distinct_tuples(sizes: Ints, order: int) -> Floats:
    """How many tuples of distinct items each tuple of groups has, or 1 where it has none."""
    groups = np.ogrid[(slice(len(sizes)),) * order]
    counts = np.ones((len(sizes),) * order)
    for axis, group in enumerate(groups):
        counts *= np.maximum(sizes[group] - sum(group == other for other in groups[:axis]), 1)
    return counts


def group_means(weights: Floats, poset: Poset) -> Floats:
    """E weights[positions] of distinct items, by their groups. The last axis is a channel."""
    chain = walk(poset)
    order = weights.ndim - 1
    batch = max(1, _CARRIED_NUMBERS // (max(chain.widths) * _carried(poset, order)))
    parts = chunks(slice(0, weights.shape[-1]), batch)
    sums = [_sums(weights[..., part], chain, len(poset.sizes)) for part in parts]
    return np.concatenate(sums, axis=-1) / distinct_tuples(np.array(poset.sizes), order)[..., None]


def step_matrices(step: Step, width: int, groups: int) -> list[Any]:
    """From each state to the next state, to the group that is placed, and to the two together."""
    from scipy.sparse import csr_array

    return [
        csr_array((step.chances, (rows, step.sources)), shape=(count, int(step.sources[-1]) + 1))
        for rows, count in (
            (step.targets, width),
            (step.groups, groups),
            (step.targets.astype(np.int64) * groups + step.groups, width * groups),
        )
    ]


def applied(matrix: Any, tensor: Floats) -> Floats:
    """Along the tensor's first axis."""
    flat = matrix @ tensor.reshape(len(tensor), tensor[0].size)
    return np.asarray(flat).reshape(matrix.shape[0], *tensor.shape[1:])


def _sums(weights: Floats, chain: Walk, groups: int) -> Floats:
    """Each item, as it is placed, may take any axis that is still open.

    `carried[taken]` has a state, then one axis for each of the weights': a group if that axis is in
    the mask `taken`, and otherwise a position still to come.
    """
    order = weights.ndim - 1
    everything = (1 << order) - 1
    sums = np.zeros((groups,) * order + weights.shape[-1:])
    reach = np.ones(1)
    carried: dict[int, Floats] = {}

    def cut(taken: int, now: int | None) -> tuple[int | slice, ...]:
        """Drop the present position from the open axes, and pick it on the axis `now`."""
        return tuple(0 if a == now else slice(1 - (taken >> a & 1), None) for a in range(order))

    for step, width in zip(chain.steps, chain.widths[1:], strict=True):
        advance, emit, both = step_matrices(step, width, groups)
        following = {t: applied(advance, tensor[:, *cut(t, None)]) for t, tensor in carried.items()}
        for taken in (0, *carried):
            for axis in (a for a in range(order) if not taken >> a & 1):
                if taken:
                    piece = carried[taken][:, *cut(taken, axis)]
                else:
                    piece = np.multiply.outer(reach, weights[cut(0, axis)])
                if (wider := taken | 1 << axis) == everything:
                    sums += np.moveaxis(applied(emit, piece), 0, axis)
                    continue
                placed = applied(both, piece).reshape(width, groups, *piece.shape[1:])
                placed = np.moveaxis(placed, 1, axis + 1)
                if wider in following:
                    following[wider] += placed
                else:
                    following[wider] = placed
        carried = following
        reach = advance @ reach
        weights = weights[cut(0, None)]
    return sums
