"""Where D items lie, by their tie groups, in a uniform order that agrees with a shape."""

import itertools
import math
from typing import Any

import numpy as np

from rankkern.positions.walks import applied, distinct_mask, distinct_tuples, step_matrices
from rankkern.rankings.downsets import Walk, walk
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats
from rankkern.support.prices import CALL, FETCH


def law_price(shape: Shape, n: int, order: int) -> tuple[float, float, float]:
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


def position_law(shape: Shape, n: int, order: int) -> Any:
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
                longer = longer.transpose(0, 2, 3, 1).reshape(
                    width, shorter.shape[1], groups**picked
                )
                chances[picked] = np.concatenate([chances[picked], longer], axis=1)
                codes[picked] = np.append(codes[picked], codes[picked - 1] * n + position)
    return joint.reshape((n,) * order + (groups,) * order)
