"""A Gaussian process on the trials so far, kept up to date as they come. Higher is better here."""

import math

import numpy as np
from scipy.linalg import blas, cholesky, lapack
from scipy.special import erfcx, log_ndtr

from rankkern.operators.blend import DISTANCES, Explanation, standardised
from rankkern.operators.posterior import MEAN_VARIANCE, Covariance, fit_covariance, precision
from rankkern.optimize.likeness import Likeness
from rankkern.support.arrays import Floats, Ints

_MOST_FITTED = 500  # trials that the covariance is learned from; predictions use them all
# The steps of the likelihood's search in each pass, after which the relevances are updated.
_FIRST_PASSES = 25, 6, 6, 15
_LATER_PASSES = (6,)  # from an earlier fit on nearly the same trials
_RELEVANCE_PRIOR = 2.0  # as strong as so many trials' evidence on one item
_SKEWED = 10.0  # if the worst value is so many typical gaps from the best, try squashing them
_FAILURE_SPREAD = 0.15  # of the predicted success, about the 0.5 at which an order is doubted


class _Scale:
    """Values as the process sees them: each gap g to the best, or g / (1 + g), standardised."""

    def __init__(self, values: Floats, squashed: bool) -> None:
        self.squashed = squashed
        self._best = values.max()
        self._unit = np.median(self._best - values[values < self._best])
        self.gaps = (self._best - values) / self._unit
        self._seen = self.gaps / (1 + self.gaps) if squashed else self.gaps
        self.scores = standardised(-self._seen)

    def undone(self, scores: Floats) -> Floats:
        gaps = self._seen.mean() - self._seen.std() * scores
        if self.squashed:
            gaps = np.minimum(gaps / np.maximum(1 - gaps, 1e-300), self.gaps.max())
        return np.asarray(self._best - self._unit * gaps)

    def log_slope(self, rows: Ints) -> float:
        """The Jacobian that makes these rows' likelihoods on the two scales comparable."""
        squashing = 2 * np.log1p(self.gaps[rows]).sum() if self.squashed else 0.0
        return -float(squashing + len(rows) * np.log(self._seen.std()))


class Surrogate:
    """Its rows are the finished trials, then the failed ones, and then those under way.

    The last two kinds count as if their values had come out as predicted. That leaves predictions
    as they are, and takes away the reason to explore near them.
    """

    def __init__(self, n: int, places: Floats | None) -> None:
        self._likeness = Likeness(n, places)
        self._orders: Ints = np.empty((0, n), dtype=np.int64)
        self._whitener = np.empty((0, 0))  # the inverse Cholesky factor of the rows' covariance
        weights = dict.fromkeys(self._likeness.names, 1.0)
        self._covariance = Covariance(weights, dict.fromkeys(DISTANCES, 1.0), 1.0)  # until a fit
        self._fits: dict[bool, Covariance] = {}  # by whether the scale is squashed
        self._next_fit = 0  # at so many values, or sooner if a new one lies far out
        self._fitted_spread = 0.0
        self._scale: _Scale | None = None

    def update(self, orders: Ints, values: Floats, failed: int) -> None:
        """Take these rows, of which the first have `values`."""
        spread = float(np.ptp(values)) if len(values) else 0.0
        if spread > _SKEWED * self._fitted_spread or (spread and len(values) >= self._next_fit):
            self._learn(orders, values)
            self._fitted_spread = spread
            self._next_fit = len(values) + max(1, min(len(values) // 6, 20), len(values) // 20)
        shared = min(len(orders), len(self._orders))
        kept = int(np.cumprod((orders[:shared] == self._orders[:shared]).all(axis=1)).sum())
        self._extend(orders, kept)
        self._finished = len(values)
        targets = np.zeros((len(orders), 2))
        if self._scale is not None:
            self._scale = _Scale(values, self._scale.squashed)
            targets[: len(values), 0] = self._scale.scores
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
        scales = [scale := _Scale(values, squashed=False)]
        if scale.gaps.max() > _SKEWED:
            scales.append(_Scale(values, squashed=True))
        for steps in _LATER_PASSES if len(values) < 2 * self._next_fit else _FIRST_PASSES:
            matrices = self._likeness.matrices(sample)
            evidence = {}
            for scale in scales:
                start = self._fits.get(scale.squashed)
                scores = scale.scores[rows, None]
                fit, likelihood = fit_covariance(matrices, DISTANCES, scores, start, steps)
                self._fits[scale.squashed] = fit
                evidence[scale] = likelihood + scale.log_slope(rows)
            self._scale = max(evidence, key=evidence.__getitem__)
            self._covariance = self._fits[self._scale.squashed]
            self._learn_relevance(matrices, self._scale.scores[rows])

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
        scores = standardised(self._scale.scores[rows, None])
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

    def novelty(self, orders: Ints) -> Floats:
        """Highest for an order that no component correlates with any row, either way."""
        matrices = self._likeness.matrices(orders).items()
        cosines = np.array([1 - each if name in DISTANCES else each for name, each in matrices])
        return np.asarray(-np.square(cosines * cosines).sum(axis=(0, 2)))

    def promise(self, orders: Ints, boldness: float) -> Floats:
        """The logarithm of the expected improvement, with each SD taken `boldness` times.

        Orders like those that failed count less.
        """
        means, sds, success = self._posterior(orders)
        logs = np.log(sds) + log_ndtr((success - 0.5) / _FAILURE_SPREAD)
        z = np.maximum((means - self._incumbent) / (boldness * sds), -1e4)
        near = np.minimum(z, 10.0)  # beyond it the improvement is z itself
        ratio = 1 / math.sqrt(2 * math.pi) + near * erfcx(-near / math.sqrt(2)) / 2
        return np.asarray(logs + np.log(ratio) - near**2 / 2 + np.log(np.maximum(z / 10, 1)))
