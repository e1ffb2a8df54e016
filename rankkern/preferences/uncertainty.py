"""How well the worths are known, with each person as one independent draw.

One person's pairs hang together, and people need not follow the model, so the covariance is the
sandwich H⁻¹ (Σ w² g gᵀ) H⁻¹ of each person's gradient g. With few people that is too small, since
the fit has absorbed a part of each g: all of it, for an item that one person ranked. That part,
the person's leverage on the item, is put back at the model's variance times the dispersion.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special
from scipy.sparse.csgraph import connected_components

from rankkern.preferences.likelihood import terms_of
from rankkern.preferences.stated import Stated, reach
from rankkern.preferences.worths import PRIOR_PRECISION, People
from rankkern.support.arrays import Flags, Floats, Ints
from rankkern.support.checks import generator

LEVEL = 0.95
_DRAWS = 4000


def bytes_needed(n: int) -> int:
    """The most that this module holds at once for n items."""
    return 8 * (6 * n * n + 2 * _DRAWS * n)


@dataclass(frozen=True)
class Uncertainty:
    worths: Floats  # log-worths, centred on 0
    covariance: Floats
    freedom: Floats  # the degrees of freedom of each variance, after Satterthwaite

    @classmethod
    def of(cls, stated: Stated, people: People, worths: Floats) -> "Uncertainty":
        n = stated.n
        hessian = sum((t.links(worths) for _, t in terms_of(stated, people.mass)), np.zeros((n, n)))
        hessian = -(hessian + hessian.T)
        hessian[np.diag_indices(n)] += PRIOR_PRECISION - hessian.sum(axis=1)
        information = hessian.diagonal().copy()

        spread, (restored, expected, noise) = np.zeros((n, n)), np.zeros((3, n))
        for span, piece in stated.pieces(n):
            for rows, term in terms_of(piece, people.mass[span]):
                counts = people.counts[span][rows]
                weights = people.weights[span][rows, None]
                gradients, diagonals = term.by_row(worths)
                gradients *= np.sqrt(counts)[:, None] * weights
                spread += gradients.T @ gradients
                leverage, variance = weights * diagonals / information, weights**2 * diagonals
                restored += counts @ (leverage * variance)
                expected += counts @ variance
                noise += counts @ ((1 - leverage) * variance) ** 2
        # How much more people vary than the model says, over all items. One unit of the model's
        # own variance on each side decides it where the fit has absorbed nearly everything.
        dispersion = (spread.trace() + 1) / ((expected - restored).sum() + 1)
        spread[np.diag_indices(n)] += dispersion * restored + PRIOR_PRECISION

        inverse = linalg.inv(hessian, overwrite_a=True)
        inverse -= inverse.mean(axis=0)
        freedom = (expected + PRIOR_PRECISION) ** 2 / np.maximum(noise, 1e-12)
        return cls(worths, inverse @ spread @ inverse.T, freedom)

    def _quantiles(self) -> Floats:
        return np.asarray(special.stdtrit(self.freedom, (1 + LEVEL) / 2))

    def intervals(self) -> tuple[Floats, Floats]:
        """The ends of a 95% interval for each log-worth."""
        half = self._quantiles() * np.sqrt(self.covariance.diagonal())
        return self.worths - half, self.worths + half

    def places(self) -> tuple[Ints, Ints]:
        """The best and worst place of each item, from 1, that the data leave open.

        An item is placed below each one that beats it in a two-sided test at 5%. These intervals
        cover 95% or more; quantiles of simulated places cover under 90% where noise is large.
        """
        variances = self.covariance.diagonal()
        quantiles = self._quantiles()
        errors = np.sqrt((variances[:, None] + variances - 2 * self.covariance).clip(0))
        gaps = self.worths[:, None] - self.worths
        beats = gaps > errors * np.add.outer(quantiles, quantiles) / 2
        return 1 + beats.sum(axis=0), len(beats) - beats.sum(axis=1)

    def chances_of_first(self, seed: int = 0) -> Floats:
        """From normal draws of the worths that are as wide as `intervals`."""
        n = len(self.worths)
        values, vectors = linalg.eigh(self.covariance)
        widening = self._quantiles() / special.ndtri((1 + LEVEL) / 2)
        root = (widening[:, None] * vectors * np.sqrt(values.clip(0))) @ vectors.T
        errors = generator(seed).standard_normal((_DRAWS // 2, n)) @ root.T
        firsts = [(self.worths + sign * errors).argmax(axis=1) for sign in (1, -1)]
        return np.bincount(np.concatenate(firsts), minlength=n) / _DRAWS


def all_equal(stated: Stated, people: People) -> float:
    """The p-value of "no item is preferred to another, on average".

    Let u be a person's wins less losses for each item. Under the null it has mean 0, whatever
    they were shown, and so has Σ uᵢ·uⱼ over pairs of different people. That sum is referred to
    the χ² curve with the variance and skewness that it has when people's signs flip at random.
    It needs no inverse, so it holds with more items than people.
    """
    n = stated.n
    sizes = np.array([max(1, reach(shape, n)) for shape in stated.rows.shapes])
    scales = people.weights / sizes[stated.rows.shape_ids]
    # Items that many were asked about would drown the others.
    exposure = np.zeros(n)
    for span, piece in stated.pieces(n):
        wins, losses = piece.tallies()
        exposure += (people.counts * people.weights**2)[span] @ (wins + losses > 0)
    units = np.divide(1, np.sqrt(exposure), out=np.zeros(n), where=exposure > 0)

    total = np.zeros(n)
    spread = np.zeros((n, n))
    tilted = np.zeros((n, n))
    own = np.zeros(3)
    for span, piece in stated.pieces(n):
        net = np.subtract(*piece.tallies()) * scales[span, None] * units
        counts = people.counts[span]
        lengths = (net**2).sum(axis=1)
        total += counts @ net
        spread += (net.T * counts) @ net
        tilted += (net.T * (counts * lengths)) @ net
        own += [counts @ lengths**power for power in (1, 2, 3)]
    # Traces of the powers of the people's Gram matrix, with its diagonal set to 0.
    second = np.vdot(spread, spread) - own[1]
    third = np.vdot(spread @ spread - 3 * tilted, spread) + 2 * own[2]
    if second <= 1e-12 * own[1]:  # no two people speak of the same items
        return 1.0
    score = (total @ total - own[0]) / np.sqrt(2 * second)
    freedom = second**3 / max(third, 1e-3 * second**1.5) ** 2
    return float(special.chdtrc(freedom, max(0.0, freedom + score * np.sqrt(2 * freedom))))


def components(wins: Floats | Flags, both_ways: bool = False) -> Ints:
    """Number the sets of items that comparisons connect. Only the prior relates two such sets.

    With `both_ways`, a set holds items that beat one another, directly or through others. The
    data give the direction of a gap between two such sets, and the prior its size.
    """
    connection = "strong" if both_ways else "weak"
    return np.asarray(connected_components(wins > 0, connection=connection)[1])
