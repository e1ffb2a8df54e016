"""The two-class SVM: sequential minimal optimisation, and an interior-point method where it crawls.

The first is LIBSVM's method (Fan, Chen & Lin, 2005), but each penalty starts from the solution of
the one before, which LIBSVM cannot. With a kernel of low rank and classes that overlap, its steps
grow with C, into the millions. The second solves the same problem in about twenty factorisations.
"""

import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from rankkern.errors import SolverWarning
from rankkern.operators import DenseGram, FeatureGram, GramOperator
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats
from rankkern.support.compiled import compiled, inlined
from rankkern.support.prices import CALL, FETCH

_MOST_STEPS = 60  # of the interior-point method
_MOST_HELD = 1000  # rows with features; beyond, their matrix costs more than it saves
_TOLERANCE = 1e-3  # of a margin, as in LIBSVM
_ROUNDING = 1e-9  # of a coefficient, as a share of its range
_MAGNITUDE = 2**63 - 1
_INDEX = 2**20 - 1  # no matrix that can be held has more rows

Margin = tuple[Floats, float]  # the score is K @ coefficients + intercept


def svm_seconds(rows: float, linear: float) -> float:
    """The time of the quicker method, where an interior-point step costs `linear` seconds."""
    return min(30 * CALL + 2 * FETCH * rows**2, 300 * CALL + 40 * linear)


def svm_path(
    gram: GramOperator, positive: Flags, weights: Floats, penalties: Sequence[float]
) -> Iterator[Margin]:
    """For each ascending penalty, the minimum of ‖w‖²/2 + penalty · Σ weight · hinge."""
    size = len(gram)
    signs = np.where(positive, 1.0, -1.0)
    if np.ptp(signs) == 0:
        yield from [(np.zeros(size), signs[0])] * len(penalties)
        return
    thin = isinstance(gram, FeatureGram)
    matrix = None if thin and size > _MOST_HELD else np.ascontiguousarray(gram.whole())
    # The steps that take about as long as the interior-point method would.
    limit = 2000 + (2 * size if thin else size**2 // 12)
    margin = np.zeros(size), 0.0
    for before, penalty in pairwise([penalties[0], *penalties]):
        costs = penalty * weights
        if matrix is not None and (
            solved := _from_start(matrix, signs, costs, margin[0], penalty / before, limit)
        ):
            margin = solved
        else:
            if matrix is not None and not thin:
                gram = DenseGram(matrix)
            matrix = None  # a higher penalty would crawl too
            margin = _within_precision(gram, positive, costs)
        yield margin


def _from_start(
    matrix: Floats, signs: Floats, costs: Floats, start: Floats, growth: float, limit: int
) -> Margin | None:
    """The solution, from the best multiple of the one for costs that were `growth` times lower."""
    scores = matrix @ start
    factor = min(growth, float(signs @ start) / max(float(start @ scores), 1e-300))
    lower, upper = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
    coefficients = (factor * start).clip(lower, upper)
    residuals = signs - factor * scores
    if not _pair_steps(matrix, lower, upper, coefficients, residuals, limit):
        return None
    # With all coefficients at their bounds, a whole interval of intercepts is optimal. One that
    # rounding left just inside would pick its end, where a single class is predicted.
    rising = coefficients < upper - _ROUNDING * costs
    falling = coefficients > lower + _ROUNDING * costs
    if (free := rising & falling).any():
        return coefficients, float(residuals[free].mean())
    return coefficients, float(residuals[rising].max() + residuals[falling].min()) / 2


@inlined
def _near_argmax(values: Floats) -> int:
    """Each index takes the place of its value's last bits, so that vectors can find the largest."""
    bits = values.view(np.int64)
    best = -_MAGNITUDE
    for at in range(len(bits)):
        ordered = bits[at] ^ (bits[at] >> 63 & _MAGNITUDE)  # as an integer, also if negative
        best = max(best, ordered & ~_INDEX | at)
    return best & _INDEX


@compiled
def _pair_steps(
    matrix: Floats,
    lower: Floats,
    upper: Floats,
    coefficients: Floats,
    residuals: Floats,
    limit: int,
) -> bool:
    """Whether so many steps reach the optimum. Each moves weight between the best two rows."""
    size = len(residuals)
    diagonal, scratch = np.empty(size), np.empty(size)
    for row in range(size):
        diagonal[row] = matrix[row, row]
    for _ in range(limit):
        for row in range(size):
            residual = residuals[row]
            scratch[row] = residual if coefficients[row] < upper[row] else -np.inf
        rises = _near_argmax(scratch)
        highest, first, curvature = residuals[rises], matrix[rises], diagonal[rises]
        open_gaps = 0
        for row in range(size):
            gap = highest - residuals[row]
            gap = gap if (gap > 0) & (coefficients[row] > lower[row]) else 0.0
            open_gaps += gap > _TOLERANCE
            scratch[row] = gap * gap / max(curvature + diagonal[row] - 2 * first[row], 1e-12)
        if not open_gaps:
            return True
        falls = _near_argmax(scratch)
        room, spare = upper[rises] - coefficients[rises], coefficients[falls] - lower[falls]
        step = min(scratch[falls] / (highest - residuals[falls]), room, spare)
        coefficients[rises] = upper[rises] if step == room else coefficients[rises] + step
        coefficients[falls] = lower[falls] if step == spare else coefficients[falls] - step
        second = matrix[falls]
        for row in range(size):
            residuals[row] -= step * (first[row] - second[row])
    return False


def _within_precision(gram: GramOperator, positive: Flags, costs: Floats) -> Margin:
    """Huge costs drown the margin in rounding, but as they grow they also cease to move it."""
    if margin := interior_point(gram, positive, costs):
        return margin
    warnings.warn(
        "an SVM could not be solved in double precision, and was given a lower penalty; "
        f"it is multiplied by the counts and the kernel's scale, so lower {option('penalty')}",
        SolverWarning,
        stacklevel=2,
    )
    return next(svm_path(gram, positive, costs, [0.01]))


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
