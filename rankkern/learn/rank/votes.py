"""Let the training people vote on each pair, each with a say that grows with their likeness.

The likeness is a ranking kernel, so this is the data smoothed by that kernel and read at the
condition. A say is exp(z) or exp(2z), where z is the kernel's value in SDs over the voters: that
suits kernels with negative values, and conditions of every size, with no width to choose.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import hstack

from rankkern.learn.rank.conditions import as_rankings
from rankkern.learn.rank.forecast import Outputs
from rankkern.learn.rank.residuals import by_item
from rankkern.learn.rank.sample import Voters, distinct
from rankkern.operators.kernel import ScaledKernel
from rankkern.preferences.stated import Stated, reach, slot_order
from rankkern.support.arrays import Array, Floats
from rankkern.support.resources import Resources, no_progress

_PRIOR_PEOPLE = 10.0  # so many average people join each vote
_LEAST_EXPONENT = -18.0  # smaller says are nothing, and their powers slow in single precision


class Votes:
    def __init__(self, voters: Voters) -> None:
        self._voters = voters
        self._outputs = Outputs(voters.stated.n)
        self._mass, self._squares = (x.astype(np.float32) for x in (voters.mass, voters.squares))
        self._ballots, self._unnamed = _ballots(voters.stated)
        self._prior = _PRIOR_PEOPLE * (self._tally(self._mass[None]) + 0.5) / voters.mass.sum()

    def _tally(self, says: Array) -> Floats:
        """[row, wins or losses, output]."""
        totals = (says @ self._ballots).reshape(len(says), 2, -1)
        return np.asarray((totals + (says @ self._unnamed)[:, :, None]).clip(0))

    def _shifts(self, says: Array) -> Floats:
        """How the log-odds differ from everyone's."""
        # With this factor the says add up to their effective number of people.
        people = (says @ self._mass) / (np.square(says) @ self._squares)
        logs = np.log1p(self._tally(says * self._mass) * people[:, None, None] / self._prior)
        return np.asarray(logs[:, 0] - logs[:, 1])

    def odds(self, conditions: Stated, kernel: ScaledKernel, resources: Resources) -> Floats:
        """[predictor, row, output]: the sharp vote, and what it adds to the broad one."""
        odds = np.zeros((2, len(conditions), len(self._outputs)))
        n = conditions.n
        if not len(speaking := np.flatnonzero(conditions.pair_counts())):
            return odds
        firsts, numbers = distinct(conditions.rows.take(speaking), n)
        asked = as_rankings(conditions.rows.take(speaking[firsts]), n)
        voters = as_rankings(self._voters.stated.rows, n)
        pieces = []
        shares = self._mass / self._mass.sum()
        for block in kernel.matrix(
            asked, voters, replace(resources, progress=no_progress)
        ).blocks():
            says = np.exp(np.maximum(_standardised(block, shares), _LEAST_EXPONENT))
            broad = self._shifts(says)
            sharp = self._shifts(np.square(says))
            pieces.append(np.array([sharp, sharp - broad]))
        odds[:, speaking] = np.concatenate(pieces, axis=1)[:, numbers]
        return odds


def _ballots(stated: Stated) -> tuple[Any, Array]:
    """[ranking, wins and then losses of each output], and two numbers to add to those halves."""
    rows = stated.rows
    n = stated.n
    unnamed = np.zeros((len(stated), 2), np.float32)
    if (outputs := Outputs(n)).by_pair:
        signs = stated.signs(*outputs.pairs)
        return np.hstack([signs > 0, signs < 0]).astype(np.float32), unnamed
    named = np.zeros((len(rows.members), 2))
    for shape, numbers, _ in rows.by_shape():
        order = slot_order(shape)
        sizes = np.append(np.ones(shape.k), n - shape.k)
        shares = np.column_stack([order @ sizes, sizes @ order]) / max(1, reach(shape, n) - 1)
        unnamed[numbers] = shares[-1]
        named[rows.offsets[numbers, None] + np.arange(shape.k)] = shares[:-1] - shares[-1]
    table = hstack([by_item(rows, half, n) for half in named.T], "csr", np.float32)
    return table.toarray() if 20 * table.nnz > np.prod(table.shape) else table, unnamed


def _standardised(values: Floats, shares: Array) -> Array:
    """In each row, the distance below its largest value in SDs."""
    high = values.max(axis=1, keepdims=True)
    low = values.min(axis=1, keepdims=True)
    varies = high - low > 1e-11 * np.abs(high)
    below = ((values - high) * (varies / np.where(varies, high - low, 1))).astype(np.float32)
    variance = np.square(below - (below @ shares)[:, None]) @ shares
    return np.asarray(below / np.sqrt(variance.clip(1e-12))[:, None])
