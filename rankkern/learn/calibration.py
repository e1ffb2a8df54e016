"""Class probabilities: a softmax of the classes' scores, fitted on rows that training never saw.

With two classes this is Platt's scaling (1999).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from rankkern.support.arrays import Floats, Ints


@dataclass(frozen=True)
class Calibration:
    slope: float
    offsets: tuple[float, ...]
    worths: tuple[float, ...]  # of a right answer in each class, as the class weights have it

    @classmethod
    def of(cls, scores: Floats, truths: Ints, weights: Floats, worths: Floats) -> "Calibration":
        from scipy.optimize import minimize

        count = scores.shape[1]
        # Platt's targets stop short of 1, so that classes that separate still give a finite slope.
        doubt = (1 / (np.bincount(truths, weights, count) + 2))[truths, None]
        targets = np.where(np.arange(count) == truths[:, None], 1 - doubt, doubt / (count - 1))
        shares = (weights / weights.sum())[:, None]
        middle = (shares * scores).sum(axis=0)
        unit = float(np.sqrt((shares * (scores - middle) ** 2).sum())) or 1.0
        standard = (scores - middle) / unit

        def loss(point: Floats) -> tuple[float, Floats]:
            logs = log_softmax(point[0] * standard + point[1:], axis=1)
            excess = shares * (np.exp(logs) - targets)
            gradient = np.r_[(excess * standard).sum(), excess.sum(axis=0)]
            return -float((shares * targets * logs).sum()), gradient

        bounds = [(0, None), *[(None, None)] * count]
        found = minimize(loss, np.zeros(count + 1), jac=True, bounds=bounds, tol=1e-12).x
        slope = float(found[0] / unit)
        return cls(slope, tuple((found[1:] - slope * middle).tolist()), tuple(worths.tolist()))

    def probabilities(self, scores: Floats) -> Floats:
        return np.asarray(softmax(self.slope * scores + self.offsets, axis=1))

    def decide(self, probabilities: Floats) -> Ints:
        return np.asarray((probabilities * self.worths).argmax(axis=1))
