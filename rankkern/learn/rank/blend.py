"""Weigh the predictors' log-odds by a logistic regression on held-out pairs.

How much each is worth depends on how much the condition says, so the weights are piecewise linear
in its size. They also depend on the kind of pair, and each kind has weights of its own.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from rankkern.learn.rank.conditions import has_star
from rankkern.learn.rank.forecast import Forecast
from rankkern.preferences.stated import Stated
from rankkern.support.arrays import Floats, Ints

KNOTS = 4

_PULL = 0.2  # towards the weights that stand in for missing evidence
_SMOOTHING = 3.0  # between neighbouring knots
_LEAST_WORTH = 0.02  # so that the worths break a tie


class Kind(IntEnum):
    BLANK = 0  # the condition states nothing
    APART = 1  # it names neither item
    TOUCHED = 2  # it names one or both
    STARRED = 3  # both lie in its `*`


def kinds_of(conditions: Stated) -> Ints:
    """Of the pairs that each condition does not touch."""
    kinds = np.where(has_star(conditions.rows, conditions.n), Kind.STARRED, Kind.APART)
    return np.where(conditions.pair_counts() > 0, kinds, Kind.BLANK)


def sizes_of(conditions: Stated) -> Floats:
    starred = has_star(conditions.rows, conditions.n)
    sizes = np.where(starred, conditions.rows.lengths, conditions.pair_counts())
    return np.asarray(np.log(sizes.clip(1)))


class Evidence(NamedTuple):
    """Held-out pairs, each turned so that its first item was stated above its second."""

    odds: Floats  # [pair, predictor]
    weights: Floats
    kinds: Ints
    sizes: Floats

    def of_kind(self, kind: Kind) -> "Evidence":
        return Evidence(*(each[self.kinds == kind] for each in self))


@dataclass(frozen=True)
class Blend:
    """The first predictor is the worths. No weight is negative."""

    weights: Floats  # [kind, knot, predictor]
    largest: Floats  # [kind], the size at the last knot
    loss: float  # on the evidence, by which kernels can be compared

    @classmethod
    def fit(cls, evidence: Evidence) -> "Blend":
        count = evidence.odds.shape[1]
        weights = np.zeros((len(Kind), KNOTS, count))
        largest, losses = np.zeros((2, len(Kind)))
        weights[Kind.BLANK, :, 0] = 1
        for kind in Kind:
            like = Kind.BLANK if kind <= Kind.APART else Kind.APART
            weights[kind], largest[kind] = weights[like], largest[like]
            if len((own := evidence.of_kind(kind)).odds):
                largest[kind] = own.sizes.max()
                knots = KNOTS if largest[kind] else 1
                shares = _shares(own.sizes, largest[kind])[:, :knots]
                weights[kind], losses[kind] = _logistic(own, shares, weights[kind, :knots])
        return cls(weights, largest, float(losses.sum()))

    def forecast(self, conditions: Stated, odds: Floats) -> Forecast:
        """`odds` is [predictor, row, output]."""
        kinds = kinds_of(conditions)
        sizes = sizes_of(conditions)

        def blended(kinds: Ints) -> Floats:
            weights = np.einsum(
                "rk,rkp->pr", _shares(sizes, self.largest[kinds]), self.weights[kinds]
            )
            return np.asarray(np.einsum("pr,pro->ro", weights, odds))

        touched = np.where(kinds == Kind.BLANK, Kind.BLANK, Kind.TOUCHED)
        return Forecast(conditions, blended(kinds), blended(touched))


def _shares(sizes: Floats, largest: Floats | float) -> Floats:
    """[row, knot]: how much of each knot's weights a condition of this size takes."""
    place = (KNOTS - 1) * np.minimum(sizes, largest) / np.maximum(largest, 1e-9)
    return np.asarray((1 - np.abs(place[:, None] - np.arange(KNOTS))).clip(0))


def _logistic(evidence: Evidence, shares: Floats, prior: Floats) -> tuple[Floats, float]:
    knots, count = prior.shape
    design = (shares[:, :, None] * evidence.odds[:, None, :]).reshape(len(shares), -1)
    steps = np.kron(np.diff(np.eye(knots), axis=0), np.eye(count))
    penalty = _PULL / knots * np.eye(prior.size) + _SMOOTHING * steps.T @ steps
    units = (evidence.weights @ np.square(design) / 4 + penalty.diagonal()) ** -0.5

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * units
        odds = design @ weights
        pull = penalty @ (weights - prior.ravel())
        value = pull @ (weights - prior.ravel()) / 2 - evidence.weights @ log_expit(odds)
        return value, units * (pull - (evidence.weights * expit(-odds)) @ design)

    least = np.tile(_LEAST_WORTH * (np.arange(count) == 0), knots) / units
    bounds = [(each, None) for each in least]
    found = minimize(loss, prior.ravel() / units, method="L-BFGS-B", jac=True, bounds=bounds)
    return (found.x * units).reshape(prior.shape), float(found.fun)
