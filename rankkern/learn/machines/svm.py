"""The two-class SVM: scikit-learn's LIBSVM, and an interior-point method where that crawls.

With a kernel of low rank and classes that overlap, LIBSVM's iterations grow with C, into the
millions. The interior-point method solves the same problem in about twenty factorisations.
"""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import sklearn
from sklearn.svm import SVC

from rankkern.errors import SolverWarning
from rankkern.operators import DenseGram, FeatureGram, GramOperator
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats
from rankkern.support.prices import CALL, FETCH

_MOST_STEPS = 60

Margin = tuple[Floats, float]  # the score is K @ coefficients + intercept


def svm_seconds(rows: float, linear: float) -> float:
    """The cheaper of LIBSVM and an interior-point method, whose steps cost `linear` seconds."""
    return min(200 * CALL + 4 * FETCH * rows**2, 300 * CALL + 40 * linear)


def svm_path(
    gram: GramOperator, positive: Flags, weights: Floats, penalties: Sequence[float]
) -> Iterator[Margin]:
    """A solution for each of the ascending penalties."""
    margin = None
    for penalty in penalties:
        if margin is None:
            margin = solve_svm(gram, positive, penalty * weights)
        yield margin
        # Once no row pays its full cost, a higher cost changes nothing.
        if (np.abs(margin[0]) > 0.99 * penalty * weights).any():
            margin = None


def solve_svm(gram: GramOperator, positive: Flags, costs: Floats) -> Margin:
    """The minimum of ‖w‖²/2 + Σ costs · hinge."""
    if positive.all() or not positive.any():
        return np.zeros(len(gram)), 1.0 if positive.any() else -1.0
    if not isinstance(gram, FeatureGram):
        gram = DenseGram(gram.whole())
    while True:
        margin = _libsvm(gram, positive, costs) if isinstance(gram, DenseGram) else None
        if margin := margin or interior_point(gram, positive, costs):
            return margin
        costs = costs / 100  # huge costs drown the margin in rounding, and have ceased to move it
        warnings.warn(
            "an SVM could not be solved in double precision, and was given a lower penalty; "
            f"it is multiplied by the counts and the kernel's scale, so lower {option('penalty')}",
            SolverWarning,
            stacklevel=2,
        )


def _libsvm(gram: DenseGram, positive: Flags, costs: Floats) -> Margin | None:
    """None if it needs longer than the interior-point method would."""
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        limit = 4000 + len(gram) ** 2 // 12
        machine = SVC(kernel="precomputed", C=1.0, max_iter=limit, random_state=0)
        machine.fit(gram.whole(), positive, sample_weight=costs)
    if machine.fit_status_:
        return None
    coefficients = np.zeros(len(gram))
    coefficients[machine.support_] = machine.dual_coef_[0]
    return coefficients, float(machine.intercept_[0])


def interior_point(gram: GramOperator, positive: Flags, costs: Floats) -> Margin | None:
    """The solution by Mehrotra's method on the dual, or None if rounding gets in its way."""
    signs = np.where(positive, 1.0, -1.0)
    size = len(gram)
    # Rows: each multiplier and its room below the cost; then the price of each of those bounds.
    primal = np.stack([costs, costs]) / 2
    prices = np.full((2, size), 1 + np.abs(gram.times(signs * primal[0])).mean())
    intercept = 0.0
    ridge = 1e-13 * float(gram.diagonal.sum())
    for _ in range(_MOST_STEPS):
        coefficients = signs * primal[0]
        excess = signs * (gram.times(coefficients) + intercept) - 1
        hinge = costs @ np.maximum(-excess, 0)
        gap = hinge + primal[0] @ excess  # between the two objectives
        if gap <= 1e-7 * primal[0].sum() and abs(coefficients.sum()) <= 1e-9 * primal[0].sum():
            return coefficients, intercept
        try:
            inverse = gram.solver((prices / primal).sum(axis=0) + ridge)
        except np.linalg.LinAlgError:
            return None
        level = inverse(np.ones(size))
        aim = np.zeros((2, size))
        for corrected in (False, True):
            pull = aim / primal
            free = inverse(signs * (pull[0] - pull[1] - excess))
            shift = (free.sum() + coefficients.sum()) / level.sum()
            move = signs * (free - shift * level) * [[1.0], [-1.0]]
            change = pull - prices * (1 + move / primal)
            step = 1 / max(1.0, -1.01 * (move / primal).min(), -1.01 * (change / prices).min())
            if not corrected:
                now = (primal * prices).mean()
                then = ((primal + step * move) * (prices + step * change)).mean()
                aim = now * (then / now) ** 3 - move * change
        primal = primal + step * move
        prices = prices + step * change
        intercept += float(step * shift)
    return None
