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
from rankkern.operators.choice import THIN_WIDTH
from rankkern.operators.gram import DenseGram, FeatureGram, GramOperator
from rankkern.support.arrays import Flags, Floats
from rankkern.support.prices import CALL, FETCH

_MOST_STEPS = 60
_MOST_FOR_LIBSVM = 1000  # rows with features; beyond, their matrix costs more than it saves


def svm_path(
    space: GramOperator, positive: Flags, weights: Floats, penalties: Sequence[float]
) -> Iterator[tuple[Floats, float]]:
    svm = Svm()
    return (svm.solve(space, positive, penalty * weights) for penalty in penalties)


def svm_seconds(rows: float, linear: float) -> float:
    """The cheaper of LIBSVM and an interior-point method, whose steps cost `linear` seconds."""
    return min(200 * CALL + 4 * FETCH * rows**2, 300 * CALL + 40 * linear)


class Svm:
    """Solves problems of growing difficulty, and remembers when LIBSVM has met its match."""

    def __init__(self) -> None:
        self._difficulty = 0

    def solve(self, space: GramOperator, positive: Flags, costs: Floats) -> tuple[Floats, float]:
        """Minimise ‖w‖²/2 + Σ costs · hinge. The score is K @ coefficients + intercept."""
        size = len(space)
        found = None
        if positive.all() or not positive.any():
            return np.zeros(size), 1.0 if positive.any() else -1.0
        if isinstance(space, FeatureGram) and size > _MOST_FOR_LIBSVM:
            return interior_point(space, positive, costs) or _with_lower_costs(
                space, positive, costs
            )
        problem = (held := DenseGram(space.whole())), positive, costs
        # LIBSVM gets about as long as the method after it would take.
        if self._difficulty == 0:
            found = _libsvm(*problem, 2000 + 2 * size)
        if found is None:
            self._difficulty = max(self._difficulty, 1)
            if (factor := thin_factor(held.whole())) is not None:
                found = interior_point(*problem, FeatureGram(factor.T))
        if found is None and self._difficulty == 1:
            found = _libsvm(*problem, 4000 + size**2 // 12)
        if found is None:
            self._difficulty = 2
            # Without a limit, LIBSVM may never stop.
            found = interior_point(*problem) or _libsvm(*problem, 20_000 + 4 * size**2)
        return found or _with_lower_costs(*problem)


def _with_lower_costs(space: GramOperator, positive: Flags, costs: Floats) -> tuple[Floats, float]:
    """Huge costs drown the margin in rounding. As they grow, the solution stops changing."""
    while (found := interior_point(space, positive, costs := costs / 100)) is None:
        held = isinstance(space, DenseGram)
        if held and (found := _libsvm(space, positive, costs, 4000 + len(space) ** 2 // 12)):
            break
    warnings.warn(
        "an SVM could not be solved in double precision, and was given a lower penalty; the "
        "penalty is multiplied by the counts and the kernel's scale, so lower --penalty",
        SolverWarning,
        stacklevel=2,
    )
    return found


def _libsvm(
    space: GramOperator, positive: Flags, costs: Floats, limit: int
) -> tuple[Floats, float] | None:
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        machine = SVC(kernel="precomputed", C=1.0, max_iter=limit, random_state=0)
        machine.fit(space.whole(), positive, sample_weight=costs)
    if machine.fit_status_:
        return None
    coefficients = np.zeros(len(space))
    coefficients[machine.support_] = machine.dual_coef_[0]
    return coefficients, float(machine.intercept_[0])


def thin_factor(gram: Floats) -> Floats | None:
    """F with FᵀF = gram up to rounding, by pivoted Cholesky, if few rows are enough."""
    left = np.diagonal(gram).copy()
    rounding = 1e-13 * left.max()
    factor = np.empty((min(THIN_WIDTH, len(gram) // 2), len(gram)))
    for rank in range(len(factor)):
        pivot = left.argmax()
        if left[pivot] <= rounding:
            return factor[:rank] if rank else None
        factor[rank] = (gram[pivot] - factor[:rank, pivot] @ factor[:rank]) / np.sqrt(left[pivot])
        left -= factor[rank] ** 2
    return None


def interior_point(
    space: GramOperator, positive: Flags, costs: Floats, thin: GramOperator | None = None
) -> tuple[Floats, float] | None:
    """Mehrotra's predictor and corrector on the dual. None if rounding gets in its way.

    `thin` only finds the steps. The gap that proves the answer is measured on `space` itself.
    """
    signs = np.where(positive, 1.0, -1.0)
    size = len(space)
    # Rows: each multiplier and its room below the cost; then the price of each of those bounds.
    primal = np.stack([costs, costs]) / 2
    prices = np.full((2, size), 1 + np.abs(space.times(signs * primal[0])).mean())
    intercept = 0.0
    ridge = 1e-13 * float(space.diagonal.sum())
    for _ in range(_MOST_STEPS):
        coefficients = signs * primal[0]
        excess = signs * (space.times(coefficients) + intercept) - 1
        hinge = costs @ np.maximum(-excess, 0)
        gap = hinge + primal[0] @ excess  # between the two objectives
        if gap <= 1e-7 * primal[0].sum() and abs(coefficients.sum()) <= 1e-9 * primal[0].sum():
            return coefficients, intercept
        try:
            inverse = (thin or space).solver((prices / primal).sum(axis=0) + ridge)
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
        primal, prices = primal + step * move, prices + step * change
        intercept += float(step * shift)
    return None
