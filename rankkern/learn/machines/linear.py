"""Ridge regression on any operator, and linear machines on the features of landmarks.

The latter take more rows than scikit-learn's can, since LIBLINEAR copies them fourfold.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rankkern.operators import GramOperator, LandmarkGram
from rankkern.support.arrays import Array, Floats, Ints, chunks

_BLOCK_VALUES = 2**20
_MOST_STEPS = 100


def ridge_path(
    gram: GramOperator, targets: Floats, weights: Floats, penalties: Sequence[float]
) -> Iterator[tuple[Floats, Floats]]:
    """For each column of targets, the f of least ‖f‖² + penalty · Σ weight · (mean + f - target)².

    Yields its coefficients and the means, for each penalty.
    """
    means = np.average(targets, axis=0, weights=weights)
    for penalty in penalties:
        shifts = 1 / (penalty * weights)
        try:
            coefficients: Array = gram.solver(shifts)(targets - means)
        except np.linalg.LinAlgError:  # the ridge is lost in the rounding
            coefficients = np.linalg.lstsq(gram.whole() + np.diag(shifts), targets - means)[0]
        yield coefficients, means


@dataclass(frozen=True)
class FeatureMatrix:
    """A matrix that is never held whole. With `intercept`, its last column is not penalised."""

    width: int
    rows: Callable[[Ints], Floats]
    times: Callable[[Floats], Floats]
    intercept: bool

    @classmethod
    def of(cls, gram: LandmarkGram, points: Ints, intercept: bool) -> "FeatureMatrix":
        width = gram.features.shape[1]
        return cls(
            width=width + intercept,
            rows=lambda at: np.c_[gram.features_of(points[at]), np.ones((len(at), int(intercept)))],
            times=lambda slopes: gram.features_times(slopes[:width])[points] + slopes[width:].sum(),
            intercept=intercept,
        )

    def moments(self, chosen: Ints, weights: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Σ weight · x xᵀ and Σ weight · target · x over the chosen rows."""
        second = np.zeros((self.width,) * 2)
        first = np.zeros((self.width, *targets.shape[1:]))
        for part in chunks(slice(0, len(chosen)), max(256, _BLOCK_VALUES // self.width)):
            roots = np.sqrt(weights[chosen[part]])
            block = self.rows(chosen[part]) * roots[:, None]
            second += block.T @ block
            first += ((roots * targets[chosen[part]].T) @ block).T
        return second, first

    @property
    def penalised(self) -> Floats:
        return np.append(np.ones(self.width - self.intercept), [0.0] * self.intercept)

    def solve(self, second: Floats, first: Floats, ridge: float) -> Floats:
        # The floor keeps the system regular when no row is left to decide the intercept.
        floor = 1e-14 * max(float(np.trace(second)), ridge)
        return np.asarray(np.linalg.solve(second + np.diag(ridge * self.penalised + floor), first))


def linear_ridge_path(
    design: FeatureMatrix, targets: Floats, weights: Floats, penalties: Sequence[float]
) -> Iterator[tuple[Floats, Floats]]:
    """As `ridge_path`, with a slope for each feature."""
    means = np.average(targets, axis=0, weights=weights)
    moments = design.moments(np.arange(len(targets)), weights, targets - means)
    return ((design.solve(*moments, 1 / penalty), means) for penalty in penalties)


def squared_hinge_path(
    design: FeatureMatrix, signs: Floats, weights: Floats, penalties: Sequence[float]
) -> Iterator[Floats]:
    """The w of least ‖w‖²/2 + penalty · Σ weight · max(0, 1 - sign · x · w)², by Newton's method.

    A step reads the matrix once, and then only the rows that have entered or left the margin.
    """
    slopes = np.zeros(design.width)
    slack = np.ones(len(signs))
    inside = np.ones(len(signs), dtype=np.bool_)
    second, first = design.moments(np.arange(len(signs)), weights, signs)
    for penalty in penalties:
        ridge = 0.5 / penalty
        for _ in range(_MOST_STEPS):
            step = design.solve(second, first, ridge) - slopes
            gain = signs * design.times(step)
            shrinking = ridge * design.penalised * step
            length = _best_length(
                slack, gain, weights, float(shrinking @ slopes), float(shrinking @ step)
            )
            slopes = slopes + length * step
            slack = slack - length * gain
            before = inside
            inside = slack > 0
            for direction, changed in ((1, inside & ~before), (-1, before & ~inside)):
                more = design.moments(np.flatnonzero(changed), weights, signs)
                second = second + direction * more[0]
                first = first + direction * more[1]
            if np.array_equal(before, inside) or length * np.abs(gain).max() < 1e-5:
                break
        yield slopes


def _best_length(slack: Floats, gain: Floats, weights: Floats, start: float, rise: float) -> float:
    """Where the objective's slope along a step is zero, up to the whole step."""
    from scipy.optimize import brentq

    pull = weights * gain

    def slope(length: float) -> float:
        return float(start + length * rise - pull @ np.maximum(slack - length * gain, 0.0))

    if slope(1.0) <= 0 or (initial := slope(0.0)) >= 0:
        return 1.0
    return 1.0 if slope(1.0) < -0.01 * initial else float(brentq(slope, 0.0, 1.0, rtol=1e-3))
