"""The riffle matrices: the mean of ρ_λ over all the orders that agree with a shape.

Only partitions with at most k boxes below the first row survive the mean, and only the columns of
the tableaux of base n - k. For a chain this is Kondor & Barbosa's Π.

The best position holds one of the items that nothing is above. Taking it away leaves a smaller
shape, so the matrices grow from S_0 to S_n, one position at a time. No level holds more than the
n!/(n - k)! numbers of the result, and the last few levels are most of the work.
"""

import functools
import sys

import numpy as np

from rankkern.fourier.diagrams import Partition, branches, count_tableaux, fixed_rows, partitions
from rankkern.fourier.representation import move_to_end
from rankkern.fourier.transform import Blocks
from rankkern.rankings.downsets import Walk, walk
from rankkern.rankings.notation import parse_shape
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints


def riffle(shape: str, n: int) -> Blocks:
    """The riffle matrices of a shape such as "chain-3", "top-2" or "3+2", among n items.

    The mean is over the maps from letters to positions that agree with the shape, where slot j and
    position j, both counted from the best and from 0, are letter n - 1 - j. The columns are the
    tableaux whose first row starts 1, ..., n - k.
    """
    return riffle_matrices(parse_shape(shape, n), n)


def top_columns(partition: Partition, k: int) -> Floats:
    """The riffle matrix of a top-k list: columns of the identity."""
    rows = fixed_rows(partition, sum(partition) - k)
    columns = np.zeros((count_tableaux(partition, 0), len(rows)))
    columns[rows, np.arange(len(rows))] = 1.0
    return columns


def riffle_matrices(shape: Shape, n: int) -> Blocks:
    """One matrix for each partition in `partitions(n, shape.k)`."""
    chain, remaining = _states(shape, n)
    level: list[Blocks] = [{(): np.ones((1, 1))}]
    for m, step in enumerate(reversed(chain.steps), start=1):
        left = remaining[n - m]
        named = left[:, : len(shape.sizes)].sum(axis=1).tolist()
        below = level
        level = [
            {
                p: np.zeros((count_tableaux(p, 0), count_tableaux(p, m - k)))
                for p in partitions(m, k)
            }
            for k in named
        ]
        mover = functools.lru_cache(maxsize=64)(_mean_move)
        for source, target, group, chance in zip(*(a.tolist() for a in step), strict=True):
            base = m - named[source]
            highest = m - 1 - int(left[source, :group].sum())
            is_rest = group == len(shape.sizes)
            count = 1 if is_rest else int(left[source, group])
            for partition, matrix in level[source].items():
                move = mover(partition, base, highest, count)
                rows = {branch.smaller: branch.span for branch in branches(partition, 0)}
                for smaller, _, _, span in branches(partition, base - is_rest):
                    matrix[rows[smaller]] += below[target][smaller] @ (chance * move[span])
    return level[0]


def _mean_move(partition: Partition, base: int, highest: int, count: int) -> Floats:
    """The mean of `move_to_end` over the letters of one tie group."""
    identity = np.eye(count_tableaux(partition, base))
    moves = (move_to_end(partition, base, highest - at, identity) for at in range(count))
    return functools.reduce(np.add, moves) / count


def _states(shape: Shape, n: int) -> tuple[Walk, list[Ints]]:
    """The walk, and for each of its states the items left in each group."""
    poset = shape.poset(n - shape.k)
    chain = walk(poset, sys.maxsize)  # the matrices outgrow memory long before the states do
    remaining = [np.array([poset.sizes])]
    for step, width in zip(chain.steps, chain.widths[1:], strict=True):
        after = remaining[-1][step.sources]
        after[np.arange(len(after)), step.groups] -= 1
        remaining.append(np.empty((width, len(poset.sizes)), dtype=np.int64))
        remaining[-1][step.targets] = after
    return chain, list(remaining)
