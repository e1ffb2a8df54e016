"""The riffle matrices: the mean of ρ_λ over all the orders that agree with a shape.

Only partitions with at most k boxes below the first row survive the mean, and only the columns of
the tableaux of base n - k. For a chain this is Kondor & Barbosa's Π.

The best position holds one of the items that nothing is above. Taking it away leaves a smaller
shape, so the matrices grow from S_0 to S_n, one position at a time. No level holds more than the
n!/(n - k)! numbers of the result, and the last few levels are most of the work.
"""

import functools
import math
import sys

import numpy as np

from rankkern.fourier.diagrams import Partition, branches, count_tableaux, fixed_rows, partitions
from rankkern.fourier.representation import move_to_end
from rankkern.fourier.transform import Blocks
from rankkern.rankings.downsets import Step, Walk, walk
from rankkern.rankings.notation import parse_shape
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints
from rankkern.support.checks import as_whole
from rankkern.support.parallel import in_order

_SHARED_NUMBERS = 2**21  # a smaller level is done before threads would have started
_MOST_WORKERS = 4  # each holds one product, and the estimate of memory allows for so many


def riffle(shape: str, n: int) -> Blocks:
    """The riffle matrices of a shape such as "chain-3", "top-2" or "3+2", among n items.

    The mean is over the maps from letters to positions that agree with the shape, where slot j and
    position j, both counted from the best and from 0, are letter n - 1 - j. The columns are the
    tableaux whose first row starts 1, ..., n - k.
    """
    n = as_whole(n, "n", 1)
    return riffle_matrices(parse_shape(shape, n), n)


def top_columns(partition: Partition, k: int) -> Floats:
    """The riffle matrix of a top-k list: columns of the identity."""
    rows = fixed_rows(partition, sum(partition) - k)
    columns = np.zeros((count_tableaux(partition, 0), len(rows)))
    columns[rows, np.arange(len(rows))] = 1.0
    return columns


def riffle_matrices(shape: Shape, n: int, workers: int = 1) -> Blocks:
    """One matrix for each partition in `partitions(n, shape.k)`."""
    chain, remaining = _states(shape, n)
    level: list[Blocks] = [{(): np.ones((1, 1))}]
    for step, left in zip(reversed(chain.steps), reversed(remaining[:-1]), strict=True):
        level = _grow(level, step, left, len(shape.sizes), workers)
    return level[0]


def _grow(below: list[Blocks], step: Step, left: Ints, groups: int, workers: int) -> list[Blocks]:
    """The matrices of each state, from those of the states that have one position fewer."""
    m = int(left[0].sum())
    named = left[:, :groups].sum(axis=1).tolist()
    higher = (left.cumsum(axis=1) - left).tolist()
    moves = list(zip(*(array.tolist() for array in step), strict=True))

    def for_partition(partition: Partition) -> dict[int, Floats]:
        rows = {branch.smaller: branch.span for branch in branches(partition, 0)}
        matrices = {
            state: np.zeros((count_tableaux(partition, 0), count_tableaux(partition, m - k)))
            for state, k in enumerate(named)
            if m - k <= partition[0]
        }
        mover = functools.lru_cache(maxsize=8)(_mean_move)
        written = set()
        for source, target, group, chance in moves:
            if source not in matrices:
                continue
            base = m - named[source]
            is_rest = group == groups
            count = 1 if is_rest else int(left[source, group])
            move = mover(partition, base, m - 1 - higher[source][group], count)
            for smaller, _, _, span in branches(partition, base - is_rest):
                out = matrices[source][rows[smaller]]
                factor = chance * move[span]
                if (source, smaller) in written:
                    out += below[target][smaller] @ factor
                else:
                    np.matmul(below[target][smaller], factor, out=out)
                    written.add((source, smaller))
        return matrices

    work = partitions(m, max(named))
    worth_sharing = sum(math.perm(m, k) for k in named) >= _SHARED_NUMBERS
    results = in_order(for_partition, work, min(workers, _MOST_WORKERS) if worth_sharing else 1)
    level: list[Blocks] = [{} for _ in named]
    for partition, matrices in zip(work, results, strict=True):
        for state, matrix in matrices.items():
            level[state][partition] = matrix
    return level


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
