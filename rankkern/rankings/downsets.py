"""Draw a uniform total order of a poset, best item first, as a Markov chain.

A state says how many items of each group are placed. These are the poset's down-sets, up to
swapping tied items. Counting them is the hard part of a general partial order, so it has a budget.
"""

import functools
import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from operator import mul
from typing import NamedTuple

import numpy as np

from rankkern.errors import ReachError
from rankkern.rankings.posets import Poset, bits
from rankkern.support.arrays import Floats, Ints
from rankkern.support.deadline import check_deadline

DOWNSET_BUDGET = 2**16


class Step(NamedTuple):
    """The ways to fill one position, one array entry each, ordered by source."""

    sources: Ints
    targets: Ints
    groups: Ints
    chances: Floats  # that the next item comes from this group, given the source


@dataclass(frozen=True)
class Walk:
    steps: tuple[Step, ...]

    @property
    def widths(self) -> list[int]:
        """The number of states before each step, and after the last."""
        return [int(step.sources[-1]) + 1 for step in self.steps] + [1]

    @property
    def moves(self) -> int:
        return sum(len(step.sources) for step in self.steps)


@functools.lru_cache(maxsize=32)
def walk(poset: Poset, budget: int = DOWNSET_BUDGET) -> Walk:
    """The chain for this poset. Raises `ReachError` as soon as it has over `budget` states."""
    if _fewest_states(poset) > budget:
        raise _over_budget(poset, budget)
    sizes, above = poset.sizes, poset.above
    strides = [1, *accumulate((size + 1 for size in sizes), mul)]
    children: list[list[int]] = [[] for _ in sizes]
    for higher, lower in poset.covers():
        children[higher].append(lower)

    # A state is its counts in mixed radix, with masks of the finished and the open groups.
    layer = {0: (0, 0, sum(1 << group for group, mask in enumerate(above) if not mask))}
    layers = []
    states = 1
    for _ in range(sum(sizes)):
        check_deadline()
        following: dict[int, tuple[int, int, int]] = {}
        moves = []
        for state, (source, finished, available) in layer.items():
            for group in bits(available):
                target = state + strides[group]
                if target not in following:
                    done, open_ = finished, available
                    if target // strides[group] % (sizes[group] + 1) == sizes[group]:
                        done |= 1 << group
                        open_ ^= 1 << group
                        open_ |= sum(1 << g for g in children[group] if not above[g] & ~done)
                    following[target] = (len(following), done, open_)
                moves.append((source, following[target][0], group))
            if states + len(following) > budget:
                raise _over_budget(poset, budget)
        layers.append(np.array(moves, dtype=np.int32).T)
        states += len(following)
        layer = following

    steps = []
    completions = np.ones(1, dtype=object)  # exact integers, since the counts outgrow a float
    for sources, targets, groups in reversed(layers):
        onward = completions[targets]
        completions = np.add.reduceat(onward, np.flatnonzero(np.diff(sources, prepend=-1)))
        chances = (onward / completions[sources]).astype(np.float64)
        steps.append(Step(sources, targets, groups, chances))
    return Walk(tuple(reversed(steps)))


def _fewest_states(poset: Poset) -> int:
    """A quick lower bound: unrelated groups, and unrelated parts, advance independently."""
    antichains: defaultdict[int, int] = defaultdict(lambda: 1)
    for size, above in zip(poset.sizes, poset.above, strict=True):
        antichains[above.bit_count()] *= size + 1
    parts = poset.side_by_side(poset.everything)
    return max([math.prod(poset.count(part) + 1 for part in parts), *antichains.values()])


def _over_budget(poset: Poset, budget: int) -> ReachError:
    return ReachError(
        f"{sum(poset.sizes):,} of its items must be counted together, and have over {budget:,} "
        "down-sets, which is the budget for a partial order; any order on up to 14 items fits, "
        "and so do ties, top-k lists and single chains"
    )
