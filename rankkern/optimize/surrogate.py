"""A Gaussian process on the trials so far, kept up to date as they come. Higher is better here."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cholesky, lapack
from scipy.special import erfcx, log_ndtr

from rankkern.operators.blend import DISTANCES, Explanation, standardised
from rankkern.operators.posterior import (
    MEAN_VARIANCE,
    Covariance,
    fit_covariance,
    log_likelihood,
    precision,
)
from rankkern.optimize.likeness import Likeness
from rankkern.support.arrays import Floats, Ints

_MOST_FITTED = 500  # trials that the covariance is learned from; predictions use them all
_FIRST_PASSES = 4  # of learning the covariance and the relevances by turns, without a start
_STEPS = 6  # of the likelihood's search in a pass
_RELEVANCE_PRIOR = 2.0  # as strong as so many trials' evidence on one item
_SKEWED = 10.0  # if the worst value is so many typical gaps from the best, try logarithms
_FAILURE_SPREAD = 0.15  # of the predicted success, about the 0.5 at which an order is doubted


@dataclass(frozen=True)
class _Scale:
    """Values as the process sees them: each gap to the best, or log(1 + gap), standardised."""

    best: float
    unit: float  # of a gap
    logarithmic: bool
    mean: float
    sd: float

    @classmethod
    def of(cls, values: Floats, logarithmic: bool) -> "tuple[_Scale, Floats]":
        gaps = values.max() - values
        unit = float(np.median(gaps[gaps > 0]))
        seen = -np.log1p(gaps / unit) if logarithmic else -gaps / unit
        return cls(values.max(), unit, logarithmic, seen.mean(), seen.std()), standardised(seen)

    def undone(self, scores: Floats) -> Floats:
        gaps = -(self.mean + self.sd * scores)
        return np.asarray(self.best - self.unit * (np.expm1(gaps) if self.logarithmic else gaps))

    def log_slope(self, scores: Floats) -> float:
        """The Jacobian that makes likelihoods on the two scales comparable."""
        return len(scores) * (self.logarithmic * self.mean - math.log(self.sd))


class Surrogate:
    """Its rows are the finished trials, then the failed ones, and then those under way.

    The last two kinds count as if their values had come out as predicted. That leaves predictions
    as they are, and takes away the reason to explore near them.
    """

    def __init__(self, n: int, places: Floats | None) -> None:
        self._likeness = Likeness(n, places)
        self._orders: Ints = np.empty((0, n), dtype=np.int64)
        self._whitener = np.empty((0, 0))  # the inverse Cholesky factor of the rows' covariance
        names = self._likeness.names
        self._covariance = Covariance(
            dict.fromkeys(names, 0.2), dict.fromkeys(DISTANCES, 1.5), 0.01
        )
        self._fits: dict[bool, Covariance] = {}  # by whether the scale is logarithmic
        self._logarithmic = False
        self._next_fit = 0
        self._scale: _Scale | None = None

    def update(self, orders: Ints, values: Floats, failed: int) -> None:
        """Take these rows, of which the first have `values`."""
        varied = len(values) > 1 and np.ptp(values) > 0
        if varied and len(values) >= self._next_fit:
            self._learn(orders, values)
            self._next_fit = len(values) + max(1, min(len(values) // 6, 20), len(values) // 20)
        shared = min(len(orders), len(self._orders))
        kept = int(np.cumprod((orders[:shared] == self._orders[:shared]).all(axis=1)).sum())
        self._extend(orders, kept)
        self._finished = len(values)
        targets = np.zeros((len(orders), 2))
        if varied:
            self._scale, targets[: len(values), 0] = _Scale.of(values, self._logarithmic)
        self._success = len(values) / (len(values) + failed) if failed else 1.0
        targets[: len(values), 1] = 1 - self._success
        targets[len(values) : len(values) + failed, 1] = -self._success
        self._whitened = self._whitener @ targets
        self._whitened[len(values) :, 0] = self._whitened[len(values) + failed :, 1] = 0.0
        # The value to improve on is one without its noise.
        weights = self._whitened[:, 0] @ self._whitener
        self.fitted = (targets[:, 0] - self._covariance.noise * weights)[: len(values)]
        self._incumbent = self.fitted.max(initial=0.0)
        if len(under_way := orders[len(values) + failed :]):
            self._incumbent = max(self._incumbent, self._posterior(under_way)[0].max())

    def _extend(self, orders: Ints, kept: int) -> None:
        """Factorise only the rows after the `kept` first ones."""
        self._likeness.extend(kept, orders[kept:])
        added = self._likeness.kernel(orders[kept:], self._covariance)
        whitener = np.zeros((len(orders), len(orders)))
        whitener[:kept, :kept] = known = self._whitener[:kept, :kept]
        below = added[:, :kept] @ known.T
        rest = added[:, kept:] - below @ below.T
        rest.flat[:: len(rest) + 1] += self._covariance.noise
        if len(rest):
            whitener[kept:, kept:] = lapack.dtrtri(cholesky(rest, lower=True), lower=True)[0]
        whitener[kept:, :kept] = -whitener[kept:, kept:] @ (below @ known)
        self._whitener = whitener
        self._orders = orders

    def _sample(self, orders: Ints, values: Floats) -> tuple[Ints, Ints]:
        """Evenly spaced finished trials, which then stand in the place of the rows."""
        rows = np.linspace(0, len(values) - 1, min(len(values), _MOST_FITTED)).round().astype(int)
        self._orders = orders[:0]
        self._likeness.extend(0, orders[rows])
        return orders[rows], rows

    def _learn(self, orders: Ints, values: Floats) -> None:
        """Fit the covariance, the scale and the relevances, each from where it stands."""
        sample, rows = self._sample(orders, values)
        scales = [_Scale.of(values, False)]
        if np.ptp(values) > _SKEWED * scales[0][0].unit:
            scales.append(_Scale.of(values, True))
        for _ in range(1 if self._fits and len(values) < 2 * self._next_fit else _FIRST_PASSES):
            matrices = self._likeness.matrices(sample)
            evidence = []
            for scale, scores in scales:
                column = scores[rows, None]
                fit = fit_covariance(
                    matrices, DISTANCES, column, self._fits.get(scale.logarithmic), _STEPS
                )
                self._fits[scale.logarithmic] = fit
                if len(scales) > 1:
                    evidence.append(
                        log_likelihood(fit, matrices, column)[0] + scale.log_slope(column)
                    )
            self._logarithmic = len(scales) > 1 and evidence[1] > evidence[0]
            self._covariance = self._fits[self._logarithmic]
            self._learn_relevance(matrices, scales[self._logarithmic][1][rows])

    def _learn_relevance(self, matrices: dict[str, Floats], scores: Floats) -> None:
        """One damped step of MacKay's update: what an item's features fit over what they may.

        Often a few items decide most of the value, and the others may then be moved freely.
        """
        places, relevance = self._likeness.places, self._likeness.relevance
        n = len(places)
        first, second = np.triu_indices(n, 1)
        signs = np.sign(places[second] - places[first])
        features = np.vstack([places - (n - 1) / 2, signs], dtype=np.float32)
        of_pairs = relevance[first] * relevance[second]
        weights = self._covariance.weights
        variances = np.r_[
            weights["trend"] * relevance / relevance.sum() * 12 / (n * n - 1),
            weights["precedence"] * of_pairs / of_pairs.sum(),
        ]
        inverse = precision(self._covariance, matrices)
        fitted = variances * (features @ (inverse @ scores)) ** 2
        expected = variances * np.vecdot(features @ inverse.astype(np.float32), features).clip(0)
        fitted, expected = (
            each[:n] + np.bincount(first, each[n:], n) + np.bincount(second, each[n:], n)
            for each in (fitted, expected)
        )
        prior = _RELEVANCE_PRIOR
        step = np.sqrt((fitted + prior / relevance) / (expected + prior * relevance))
        self._likeness.set_relevance(relevance * step)

    def explanation(self, orders: Ints, values: Floats) -> Explanation:
        """Of the finished trials that `update` last took."""
        if self._scale is None:
            return Explanation([], 0.0, len(values))
        sample, rows = self._sample(orders, values)
        scores = standardised(_Scale.of(values, self._logarithmic)[1][rows, None])
        return Explanation.of(self._covariance, self._likeness.matrices(sample), scores)

    def _posterior(self, orders: Ints, rows: int | None = None) -> tuple[Floats, Floats, Floats]:
        """Each order's mean, its SD given the first `rows`, and its predicted success."""
        covariance = self._covariance
        prior = MEAN_VARIANCE + sum(map(covariance.factor, covariance.weights))
        kernel = self._likeness.kernel(orders, covariance)
        solved = blas.dtrmm(1.0, self._whitener.T, kernel.T, trans_a=True, overwrite_b=True).T
        means, success = (solved @ self._whitened).T
        variances = prior - np.vecdot(solved[:, :rows], solved[:, :rows])
        return means, np.sqrt(np.maximum(variances, 1e-12)), self._success + success

    def predict(self, order: Ints) -> tuple[float, float] | None:
        """The median and the SD of a measurement, once two trials have differed."""
        if self._scale is None:
            return None
        mean, sd, _ = self._posterior(order[None], self._finished)
        sd = np.sqrt(sd**2 + self._covariance.noise)
        low, middle, high = self._scale.undone(mean + sd * [-1, 0, 1])
        return float(middle), float(high - low) / 2

    def promise(self, orders: Ints, boldness: float | None) -> Floats:
        """The logarithm of the expected improvement, with each SD taken `boldness` times.

        With no boldness, it is that of the SD alone. Orders like those that failed count less.
        """
        means, sds, success = self._posterior(orders)
        logs = np.log(sds) + log_ndtr((success - 0.5) / _FAILURE_SPREAD)
        if boldness is None:
            return np.asarray(logs)
        z = np.maximum((means - self._incumbent) / (boldness * sds), -1e4)
        near = np.minimum(z, 10.0)  # beyond it the improvement is z itself
        ratio = 1 / math.sqrt(2 * math.pi) + near * erfcx(-near / math.sqrt(2)) / 2
        return np.asarray(logs + np.log(ratio) - near**2 / 2 + np.log(np.maximum(z / 10, 1)))
