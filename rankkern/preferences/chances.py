"""The chances in runs of choices: an item is chosen in proportion to its worth, exp(utility).

A run's log-likelihood is the summed utility of what it chose, less its *normaliser*: the sum of
the log of each pool's worth. This module gives the normalisers and their derivatives. A run costs
the length of its line, however many items an open pool holds, and the square for the Hessian.
"""

import math
from typing import NamedTuple

import numpy as np

from rankkern.preferences.runs import Runs
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled

# The least worth of a pool, where no item's exceeds 1. Below it, a square could underflow; and an
# open pool, which is the total less some items, would lose too many digits.
_LEAST_POOL = 1e-100
_LEAST_OPEN_POOL = 1e-4


class _Scale(NamedTuple):
    """The worths in one unit, and the pools that are measured in it. The others are infinite."""

    worths: Floats  # [item, column]
    pools: Floats  # [step, run, column]


class Chances:
    """Of some runs, under several sets of utilities at once. Each set is a column."""

    def __init__(self, runs: Runs, utilities: Floats) -> None:
        """The utilities are by [item, column], and the highest of each column is 0.

        Pools of too little worth are measured again in a smaller unit, which caps only the worths
        of items that they do not hold.
        """
        self._runs = runs._replace(items=runs.items.view(np.uint32))  # unsigned indices are quicker
        least = _LEAST_OPEN_POOL if runs.is_open else _LEAST_POOL
        self._scales = [self._measured(utilities)]
        pools = self._scales[0].pools
        logs = np.maximum(pools, least)
        np.log(logs, out=logs)
        waiting = pools < least
        while waiting.any():
            pools[waiting] = np.inf
            shift = -len(self._scales) * math.log(least)
            self._scales.append(self._measured(np.minimum(utilities + shift, 0)))
            pools = self._scales[-1].pools
            pools[~waiting] = np.inf
            logs[waiting] = np.log(np.maximum(pools[waiting], least)) - shift
            waiting = pools < least
        self.normalisers = logs.sum(axis=0)  # [run, column]

    def _measured(self, utilities: Floats) -> _Scale:
        runs = self._runs
        worths = np.exp(utilities)
        return _Scale(worths, _pools(runs.items, runs.earlier, runs.steps, runs.is_open, worths))

    def add_expected(self, sums: Floats, weights: Floats, power: int = 1) -> None:
        """Add the powers of each item's chances, under weights by [run, column].

        `sums` is by [item, column]; or by [answer, item, column], to keep the answers apart.
        """
        runs = self._runs
        targets = runs.answers if sums.ndim == 3 else np.zeros(len(runs.items), np.int64)
        sums = sums if sums.ndim == 3 else sums[None]
        for worths, pools in self._scales:
            rates = weights / (pools if power == 1 else pools**power)
            _add_chances(
                runs.items, runs.earlier, runs.is_open, worths**power, rates, targets, sums
            )

    def add_products(self, links: Floats, weights: Floats) -> None:
        """Add L, where L + Lᵀ has off its diagonal the summed products of two items' chances.

        That is for whole runs under one column, with a weight for each run.
        """
        runs = self._runs
        last_steps = np.minimum(np.arange(runs.items.shape[1]), runs.steps - 1)
        for scale in self._scales:
            worths = scale.worths[:, 0]
            named = worths[runs.items]
            # Two items share the choices up to the earlier one's.
            shared = np.cumsum(weights / scale.pools[:, :, 0] ** 2, axis=0).T.take(last_steps, 1)
            if not runs.is_open:
                _add_pairs(runs.items, shared * named, named, links)
                continue
            # Start from two unnamed items, correct for each named one, and for each two of those.
            spared = shared - shared[:, -1:]
            with_any = np.bincount(runs.items.ravel(), spared.ravel(), len(worths))
            links += np.outer((with_any + shared[:, -1].sum() / 2) * worths, worths)
            _add_pairs(runs.items, named, -spared * named, links)


@compiled
def _pools(items: Ints, earlier: int, steps: int, is_open: bool, worths: Floats) -> Floats:
    """The worth of each choice's pool, by [step, run, column]."""
    pools = np.empty((steps, len(items), worths.shape[1]))
    for column in range(worths.shape[1]):
        worth = worths[:, column].copy()
        total = worth.sum()
        for run in range(len(items)):
            others = 0.0
            for slot in range(0 if is_open else steps, items.shape[1]):
                others += worth[items[run, np.uint32(slot)]]
            pool = total - others if is_open else others
            for step in range(steps - 1, -1, -1):
                pool += worth[items[run, np.uint32(earlier + step)]]
                pools[np.uint32(step), run, column] = pool
    return pools


@compiled
def _add_chances(
    items: Ints,
    earlier: int,
    is_open: bool,
    worths: Floats,
    rates: Floats,
    targets: Ints,
    sums: Floats,
) -> None:
    """Add each item's worth times the rates, by [step, run, column], of the pools that hold it."""
    steps, count, columns = rates.shape
    exposures = np.zeros(len(worths))
    of_all = 0.0  # the exposure of every item
    for column in range(columns):
        for run in range(count):
            rate = 0.0
            for step in range(steps):
                rate += rates[step, run, column]
                exposures[items[run, np.uint32(earlier + step)]] += rate
            if is_open:  # all the items, less those of the line
                of_all += rate
                rate = -rate
            for slot in range(0 if is_open else steps, items.shape[1]):
                exposures[items[run, np.uint32(slot)]] += rate
            if run == count - 1 or targets[run + 1] != targets[run]:
                for item in range(len(worths)):
                    exposure = exposures[item] + of_all
                    sums[targets[run], item, column] += worths[item, column] * exposure
                    exposures[item] = 0.0
                of_all = 0.0


@compiled
def _add_pairs(items: Ints, firsts: Floats, seconds: Floats, links: Floats) -> None:
    """For each two slots of a line, add the earlier one's `firsts` times the later's `seconds`."""
    for run in range(len(items)):
        for slot in range(items.shape[1]):
            line = links[items[run, slot]]
            for later in range(slot + 1, items.shape[1]):
                line[items[run, later]] += firsts[run, slot] * seconds[run, later]
