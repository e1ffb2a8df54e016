"""The likelihood of one set of log-worths θ, given each answer as it was written.

Whatever its kind, an answer says that a is above b with the probability σ(θ_a − θ_b).
"""

from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from rankkern.preferences.chances import Chances
from rankkern.preferences.runs import Runs, Stage, choice_runs, pair_runs, pair_shares
from rankkern.preferences.stated import Stated
from rankkern.support.arrays import Floats

_BYTES_PER_PAIR = 48


class _Term(NamedTuple):
    runs: Runs
    weights: Floats  # of each run
    observed: Floats  # the weight with which they chose each item


class Likelihood:
    """Of some answers, each with a weight."""

    def __init__(self, stated: Stated, weights: Floats) -> None:
        self.stated = stated
        self._weights = weights
        self._shares = pair_shares(stated)
        pairs = int((stated.pair_counts() + 2 * stated.draw_counts()) @ (self._shares > 0))
        # The pairs are summed in a table of all items, unless a list of them is smaller.
        self._in_table = 2 * pairs > stated.n**2
        self.bytes_needed = _BYTES_PER_PAIR * min(2 * pairs, stated.n**2)

    @cached_property
    def _terms(self) -> list[_Term]:
        stated = self.stated
        terms = []
        for runs in chain(choice_runs(stated), () if self._in_table else pair_runs(stated)):
            weights = runs.shares * self._weights[runs.answers]
            observed = np.bincount(runs.chosen.ravel(), weights.repeat(runs.steps), stated.n)
            terms.append(_Term(runs, weights, observed.astype(np.float64)))
        if self._in_table:
            weights = self._weights * self._shares
            wins = stated.wins(weights) + stated.draws(weights) / 2
            met = np.triu(wins + wins.T)
            items = np.argwhere(met).astype(np.int32, order="C")
            runs = Runs(Stage("list"), np.zeros(0, np.int64), items, met[met != 0])
            terms.append(_Term(runs, runs.shares, wins.sum(axis=1)))
        return terms

    def loss(self, theta: Floats, curvature: bool = True) -> tuple[float, Floats, Floats]:
        """Minus the log-likelihood, its gradient, and if wanted the diagonal of its Hessian."""
        loss = 0.0
        gradient, diagonal = np.zeros((2, len(theta)))
        for runs, weights, observed in self._terms:
            utilities = _utilities(runs, theta)
            chances = Chances(runs, utilities)
            loss += float(weights @ chances.normalisers[:, 0] - observed @ utilities[:, 0])
            expected = np.zeros_like(utilities)
            chances.add_expected(expected, weights[:, None])
            gradient += runs.stage.sign * (expected[:, 0] - observed)
            if curvature:
                chances.add_expected(expected, -weights[:, None], power=2)
                diagonal += expected[:, 0].clip(0)
        return loss, gradient, diagonal

    def hessian(self, theta: Floats) -> Floats:
        links = np.zeros((len(theta), len(theta)))
        for runs, weights, _ in self._terms:
            Chances(runs, _utilities(runs, theta)).add_products(links, -weights)
        links += links.T
        links[np.diag_indices_from(links)] -= links.sum(axis=1)
        return links

    def by_answer(self, theta: Floats) -> Floats:
        """Each answer's unweighted gradient, and its Hessian's diagonal, by [answer, item]."""
        slopes = np.zeros((2, len(self.stated), len(theta), 1))
        gradient, diagonal = slopes
        for runs in chain(choice_runs(self.stated), pair_runs(self.stated)):
            chances = Chances(runs, _utilities(runs, theta))
            shares = runs.shares[:, None]
            signed = runs.stage.sign * shares
            chances.add_expected(gradient, signed)
            np.subtract.at(gradient[:, :, 0], (runs.answers[:, None], runs.chosen), signed)
            chances.add_expected(diagonal, shares)
            chances.add_expected(diagonal, -shares, power=2)
        return slopes[..., 0]


def _utilities(runs: Runs, theta: Floats) -> Floats:
    utilities = runs.stage.sign * theta[:, None]
    return np.asarray(utilities - utilities.max())
