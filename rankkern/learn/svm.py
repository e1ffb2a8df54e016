"""The two-class SVM: scikit-learn's LIBSVM, and an interior-point method where that crawls.

With a kernel of low rank and classes that overlap, LIBSVM's iterations grow with C, into the
millions. The interior-point method solves the same problem in about twenty factorisations.
"""

import numpy as np
import sklearn
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from sklearn.svm import SVC

from rankkern.support.arrays import Flags, Floats

_MOST_STEPS = 60


class Svm:
    """Solves problems of growing difficulty, and remembers when LIBSVM has met its match."""

    def __init__(self) -> None:
        self._stiff = False

    def solve(self, gram: Floats, positive: Flags, costs: Floats) -> tuple[Floats, float]:
        """Minimise ‖w‖²/2 + Σ costs · hinge. The score is `gram @ coefficients + intercept`."""
        if positive.all() or not positive.any():
            return np.zeros(len(gram)), 1.0 if positive.any() else -1.0
        found = None
        if not self._stiff:  # for about as long as the other method would take
            found = _libsvm(gram, positive, costs, 3000 + len(gram) ** 2 // 12)
            self._stiff = found is None
        found = found or interior_point(gram, positive, costs) or _libsvm(gram, positive, costs, -1)
        assert found is not None
        return found


def _libsvm(
    gram: Floats, positive: Flags, costs: Floats, limit: int
) -> tuple[Floats, float] | None:
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        machine = SVC(kernel="precomputed", C=1.0, max_iter=limit, random_state=0)
        machine.fit(gram, positive, sample_weight=costs)
    if machine.fit_status_:
        return None
    coefficients = np.zeros(len(gram))
    coefficients[machine.support_] = machine.dual_coef_[0]
    return coefficients, float(machine.intercept_[0])


def interior_point(gram: Floats, positive: Flags, costs: Floats) -> tuple[Floats, float] | None:
    """Mehrotra's predictor and corrector on the dual. None if rounding gets in its way."""
    signs, size = np.where(positive, 1.0, -1.0), len(gram)
    # Rows: each multiplier and its room below the cost; then the price of each of those bounds.
    primal = np.stack([costs, costs]) / 2
    prices = np.full((2, size), 1 + np.abs(gram @ (signs * primal[0])).mean())
    intercept, ridge = 0.0, 1e-13 * float(np.trace(gram))
    for _ in range(_MOST_STEPS):
        coefficients = signs * primal[0]
        excess = signs * (gram @ coefficients + intercept) - 1
        hinge = costs @ np.maximum(-excess, 0)
        gap = hinge + primal[0] @ excess  # between the two objectives
        if gap <= 1e-7 * primal[0].sum() and abs(coefficients.sum()) <= 1e-9 * primal[0].sum():
            return coefficients, intercept
        system = gram.copy()
        system.flat[:: size + 1] += (prices / primal).sum(axis=0) + ridge
        try:
            factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        except LinAlgError:
            return None
        level = cho_solve(factor, np.ones(size), check_finite=False)
        aim = np.zeros((2, size))
        for corrected in (False, True):
            pull = aim / primal
            free = cho_solve(factor, signs * (pull[0] - pull[1] - excess), check_finite=False)
            shift = (free.sum() + coefficients.sum()) / level.sum()
            move = signs * (free - shift * level) * [[1.0], [-1.0]]
            change = pull - prices * (1 + move / primal)
            step = 1 / max(1.0, -1.01 * (move / primal).min(), -1.01 * (change / prices).min())
            if not corrected:
                now = (primal * prices).mean()
                then = ((primal + step * move) * (prices + step * change)).mean()
                aim = now * (then / now) ** 3 - move * change
        primal, prices = primal + step * move, prices + step * change
        intercept += float(step * shift)
    return None
