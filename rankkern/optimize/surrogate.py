"""A Gaussian process on the trials so far, kept up to date as they come. Higher is better here."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import blas, cholesky, lapack
from scipy.special import erfcx, log_ndtr

from rankkern.operators.blend import DISTANCES, Explanation, standardised
from rankkern.operators.posterior import Covariance, fit_covariance
from rankkern.optimize.likeness import Likeness
from rankkern.support.arrays import Floats, Ints

_MOST_FITTED = 500  # trials that the covariance is learned from; predictions use them all
# In each pass, so many steps of the likelihood's search come before one of the relevances.
_FIRST_PASSES = 25, 0, 0, 6, 0, 0, 6, 0, 0, 15
_LATER_PASSES = (6,)  # from an earlier fit on nearly the same trials
_LINEAR = "trend", "precedence"
_SKEWED = 10.0  # if the worst value is so many typical gaps from the best, try squashing them
_WIDEST_GAP = 1e100  # in typical gaps; its square is still finite
_FAILURE_SPREAD = 0.15  # of the predicted success, about the 0.5 at which an order is doubted
_CAUTION = 5.0  # the weight of that doubt beside the expected improvement


class _Scale:
    """Values as the process sees them: each gap g to the best, or g / (1 + g), standardised."""

    def __init__(self, values: Floats, squashed: bool) -> None:
        self.squashed = squashed
        self._best = values.max()
        self._unit = float(np.median(self._best - values[values < self._best]))
        self.gaps = np.minimum(self._best - values, _WIDEST_GAP * self._unit) / self._unit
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


def _sample(values: Floats) -> Ints:
    """Evenly spaced trials to learn from, with the best and the worst, so that some differ."""
    spaced = np.linspace(0, len(values) - 1, min(len(values), _MOST_FITTED))
    return np.union1d(spaced.round().astype(np.int64), [values.argmin(), values.argmax()])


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
        self._fits: dict[tuple[bool, bool], Covariance] = {}  # by whether squashed, and linear
        self._next_fit = 0  # at so many values, or sooner if a new one lies far out
        self._next_step = 0  # of the relevances alone, which costs less
        self._fitted_spread = 0.0
        self._scale: _Scale | None = None

    def update(self, orders: Ints, values: Floats, failed: int) -> None:
        """Take these rows, of which the first have `values`."""
        count = len(values)
        spread = float(np.ptp(values)) if count else 0.0
        if spread > _SKEWED * self._fitted_spread or (spread and count >= self._next_fit):
            passes = _LATER_PASSES if count < 2 * self._next_fit else _FIRST_PASSES
            self._learn(orders, values, passes)
            self._fitted_spread = spread
            self._next_fit = count + max(1, min(count // 6, 40), count // 20)
        elif spread and count >= self._next_step:
            self._learn(orders, values, [0])
        self._hold(orders)
        self._finished = count
        targets = np.zeros((len(orders), 2))
        if self._scale is not None:
            self._scale = _Scale(values, self._scale.squashed)
            targets[:count, 0] = self._scale.scores
        self._success = count / (count + failed) if failed else 1.0
        targets[:count, 1] = 1 - self._success
        targets[count : count + failed, 1] = -self._success
        self._whitened = self._whitener @ targets
        self._whitened[count:, 0] = self._whitened[count + failed :, 1] = 0.0
        # The value to improve on is one without its noise.
        weights = self._whitened[:, 0] @ self._whitener
        self.fitted = (targets[:, 0] - self._covariance.noise * weights)[:count]
        self._incumbent = self.fitted.max(initial=0.0)
        if len(under_way := orders[count + failed :]):
            self._incumbent = max(self._incumbent, self._posterior(under_way)[0].max())

    def _hold(self, orders: Ints) -> None:
        """Take these rows, and factorise only those from the first that has changed."""
        shared = min(len(orders), len(self._orders))
        kept = int(np.cumprod((orders[:shared] == self._orders[:shared]).all(axis=1)).sum())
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

    def _matrices(self, orders: Ints) -> dict[str, Floats]:
        """Each component among these orders, which then stand in the place of the rows."""
        self._orders = orders[:0]
        self._likeness.extend(0, orders)
        return self._likeness.matrices(orders)

    def _learn(self, orders: Ints, values: Floats, passes: Sequence[int]) -> None:
        """Fit the covariance, the scale and the relevances, each from where it stands."""
        rows = _sample(values)
        likeness = self._likeness
        for steps in passes:
            if steps or self._scale is None:
                self._scale = self._fit(self._matrices(orders[rows]), values, rows, steps)
            self._hold(orders[rows])
            scores = _Scale(values, self._scale.squashed).scores[rows]
            weights = (self._covariance.weights[name] for name in _LINEAR)
            likeness.set_relevance(
                likeness.relevance.updated(likeness.places, self._whitener, scores, *weights)
            )
            self._orders = orders[:0]  # since the kernel has changed
        self._next_step = len(values) + 1 + len(values) // 35

    def _fit(self, matrices: dict[str, Floats], values: Floats, rows: Ints, steps: int) -> _Scale:
        """Take the most probable covariance, and return its scale.

        The linear components also compete alone. Beside them, one that explains nothing still keeps
        a small weight, and trials would be spent on exploring it.
        """
        scales = [scale := _Scale(values, squashed=False)]
        if scale.gaps.max() > _SKEWED:
            scales.append(_Scale(values, squashed=True))
        evidence = {}
        for scale, linear in itertools.product(scales, (False, True)):
            parts = {name: matrices[name] for name in _LINEAR} if linear else matrices
            start = self._fits.get((scale.squashed, linear))
            scores = scale.scores[rows, None]
            fit, likelihood = fit_covariance(
                parts, () if linear else DISTANCES, scores, start, steps
            )
            self._fits[scale.squashed, linear] = fit
            evidence[scale, linear] = likelihood + scale.log_slope(rows)
        scale, linear = max(evidence, key=evidence.__getitem__)
        fit = self._fits[scale.squashed, linear]
        weights = dict.fromkeys(matrices, 0.0) | fit.weights
        self._covariance = Covariance(weights, self._covariance.widths | fit.widths, fit.noise)
        return scale

    def explanation(self, orders: Ints, values: Floats) -> Explanation:
        """Of the finished trials that `update` last took."""
        if self._scale is None:
            return Explanation([], 0.0, len(values))
        rows = _sample(values)
        scores = standardised(self._scale.scores[rows, None])
        whole = self._fits[self._scale.squashed, False]
        found = Explanation.of(whole, self._matrices(orders[rows]), scores)
        return replace(found, squashed=self._scale.squashed)

    def _posterior(self, orders: Ints, rows: int | None = None) -> tuple[Floats, Floats, Floats]:
        """Each order's mean, its SD given the first `rows`, and its predicted success."""
        covariance = self._covariance
        prior = self._likeness.variances(orders, covariance)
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
        """Rises with the expected improvement, in which each SD is taken `boldness` times.

        Orders like those that failed count less.
        """
        means, sds, success = self._posterior(orders)
        z = np.maximum((means - self._incumbent) / (boldness * sds), -1e4)
        near = np.minimum(z, 10.0)  # beyond it the improvement is z itself
        ratio = 1 / math.sqrt(2 * math.pi) + near * erfcx(-near / math.sqrt(2)) / 2
        logs = np.log(sds * ratio * np.maximum(z / 10, 1)) - near**2 / 2
        # A sharp fit spreads the logarithms over hundreds, which would hide any risk of failure.
        safety = log_ndtr((success - 0.5) / _FAILURE_SPREAD)
        return np.asarray(np.arcsinh(logs) + _CAUTION * safety)
