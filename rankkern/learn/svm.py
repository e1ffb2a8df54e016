"""The two-class SVM: scikit-learn's LIBSVM, and an interior-point method where that crawls.

With a kernel of low rank and classes that overlap, LIBSVM's iterations grow with C, into the
millions. The interior-point method solves the same problem in about twenty factorisations.
"""

import warnings
from collections.abc import Callable

import numpy as np
import sklearn
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from sklearn.svm import SVC

from rankkern.errors import RankkernWarning
from rankkern.support.arrays import Flags, Floats

_MOST_STEPS = 60
_HIGHEST_THIN_RANK = 128


class Svm:
    """Solves problems of growing difficulty, and remembers when LIBSVM has met its match."""

    def __init__(self) -> None:
        self._difficulty = 0

    def solve(self, gram: Floats, positive: Flags, costs: Floats) -> tuple[Floats, float]:
        """Minimise ‖w‖²/2 + Σ costs · hinge. The score is `gram @ coefficients + intercept`."""
        if positive.all() or not positive.any():
            return np.zeros(len(gram)), 1.0 if positive.any() else -1.0
        problem, size, found = (gram, positive, costs), len(gram), None
        # LIBSVM gets about as long as the method after it would take.
        if self._difficulty == 0:
            found = _libsvm(*problem, 2000 + 2 * size)
        if found is None:
            self._difficulty = max(self._difficulty, 1)
            if (factor := thin_factor(gram)) is not None:
                found = interior_point(*problem, factor)
        if found is None and self._difficulty == 1:
            found = _libsvm(*problem, 4000 + size**2 // 12)
        if found is None:
            self._difficulty = 2
            # Without a limit, LIBSVM may never stop.
            found = interior_point(*problem) or _libsvm(*problem, 20_000 + 4 * size**2)
        return found or _with_lower_costs(*problem)


def _with_lower_costs(gram: Floats, positive: Flags, costs: Floats) -> tuple[Floats, float]:
    """Huge costs drown the margin in rounding. As they grow, the solution stops changing."""
    while (found := interior_point(gram, positive, costs := costs / 100)) is None:
        if found := _libsvm(gram, positive, costs, 4000 + len(gram) ** 2 // 12):
            break
    warnings.warn(
        "an SVM could not be solved in double precision, and was given a lower penalty; the "
        "penalty is multiplied by the counts and the kernel's scale, so lower --penalty",
        RankkernWarning,
        stacklevel=2,
    )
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


def thin_factor(gram: Floats) -> Floats | None:
    """F with FᵀF = gram up to rounding, by pivoted Cholesky, if few rows are enough."""
    left = np.diagonal(gram).copy()
    rounding = 1e-13 * left.max()
    factor = np.empty((min(_HIGHEST_THIN_RANK, len(gram) // 2), len(gram)))
    for rank in range(len(factor)):
        pivot = left.argmax()
        if left[pivot] <= rounding:
            return factor[:rank] if rank else None
        factor[rank] = (gram[pivot] - factor[:rank, pivot] @ factor[:rank]) / np.sqrt(left[pivot])
        left -= factor[rank] ** 2
    return None


def _inverse(gram: Floats, factor: Floats | None, diagonal: Floats) -> Callable[[Floats], Floats]:
    """Of gram + diag(diagonal). With a thin factor, Woodbury's identity leaves a small system."""
    if factor is None:
        system = gram.copy()
        system.flat[:: len(gram) + 1] += diagonal
        root = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        return lambda right: np.asarray(cho_solve(root, right, check_finite=False))
    scaled = factor / diagonal
    root = cho_factor(scaled @ factor.T + np.eye(len(factor)), check_finite=False)

    def roughly(right: Floats) -> Floats:
        inner = cho_solve(root, scaled @ right, check_finite=False)
        return np.asarray(right / diagonal - inner @ scaled)

    def refined(right: Floats) -> Floats:  # the identity loses digits as the diagonal nears 0
        first = roughly(right)
        return first + roughly(right - diagonal * first - factor @ first @ factor)

    return refined


def interior_point(
    gram: Floats, positive: Flags, costs: Floats, factor: Floats | None = None
) -> tuple[Floats, float] | None:
    """Mehrotra's predictor and corrector on the dual. None if rounding gets in its way.

    `factor` only finds the steps. The gap that proves the answer is measured on `gram` itself.
    """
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
        try:
            inverse = _inverse(gram, factor, (prices / primal).sum(axis=0) + ridge)
        except LinAlgError:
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
        primal, prices = primal + step * move, prices + step * change
        intercept += float(step * shift)
    return None
