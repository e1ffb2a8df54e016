"""A worth for each item, from whatever each person stated."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from rankkern.errors import DataError, SolverWarning
from rankkern.preferences.likelihood import terms_of
from rankkern.preferences.stated import Stated
from rankkern.support.arrays import Floats

PRIOR_PRECISION = 0.1  # of a normal prior on each log-worth, so that an unbeaten item stays finite

_ROUNDS = 60
_STEPS = 25
_SETTLED = 1e-5  # the gradient, in standard errors


@dataclass(frozen=True)
class People:
    """Row r is `counts[r]` people, each of whom has the survey weight `weights[r]`.

    The weights are scaled to add up to Kish's effective sample size, so their unit is immaterial.
    """

    counts: Floats
    weights: Floats

    @classmethod
    def of(
        cls, stated: Stated, counts: ArrayLike | None = None, weights: ArrayLike | None = None
    ) -> "People":
        """Those who state a pair. The others get no weight."""
        counts, weights = (
            np.ones(len(stated)) if given is None else np.asarray(given, dtype=np.float64)
            for given in (counts, weights)
        )
        weights = weights * ((stated.pair_counts() > 0) & (counts > 0))
        if not weights.any():
            raise DataError("no ranking that counts puts one item above another")
        weights /= weights.max()
        return cls(counts, weights * (counts @ weights) / (counts @ weights**2))

    @property
    def mass(self) -> Floats:
        return self.counts * self.weights

    @property
    def effective(self) -> float:
        return float(self.mass.sum())


def fit_worths(stated: Stated, people: People, precision: float = PRIOR_PRECISION) -> Floats:
    """The most probable log-worths, centred on 0. With lists and chains, nothing costs n²."""
    terms = [term for _, term in terms_of(stated, people.mass)]

    def loss(theta: Floats) -> tuple[float, Floats, Floats]:
        values, gradients, diagonals = zip(*(term.loss(theta) for term in terms), strict=True)
        value = sum(values) + precision * float(theta @ theta) / 2
        return value, sum(gradients, precision * theta), np.sum(diagonals, axis=0) + precision

    def in_units(steps: Floats, start: Floats, units: Floats) -> tuple[float, Floats]:
        value, gradient, _ = loss(start + units * steps)
        return value, units * gradient

    # A favourite may be known a thousand times as well as a write-in. So L-BFGS works in
    # standard errors, which are measured afresh every few steps.
    theta = np.zeros(stated.n)
    last = np.inf
    for round_ in range(1, _ROUNDS + 1):
        value, gradient, diagonal = loss(theta)
        units = diagonal**-0.5
        if np.abs(units * gradient).max() < _SETTLED or value >= last:
            return theta
        options = {"maxiter": _STEPS * round_, "ftol": 0, "gtol": _SETTLED / 10}
        found = minimize(
            in_units, np.zeros(stated.n), (theta, units), "L-BFGS-B", jac=True, options=options
        )
        theta = theta + units * found.x
        last = value
        theta -= theta.mean()
    warnings.warn("the worths had not settled when the search stopped", SolverWarning, stacklevel=2)
    return theta
