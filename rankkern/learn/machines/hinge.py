"""The multi-class hinge with a kernel on (case, alternative) pairs, which scikit-learn lacks.

    minimise ‖f‖²/2 + Σ_i cost_i · max_y ([y ≠ y_i] + f(i, y) - f(i, y_i))

In the dual each case shares its cost among its alternatives, and f has the coefficient
cost_i · [y = y_i] - share_iy. A step moves share between the two alternatives of one case that
are furthest from optimal, by the exact best amount.
"""

import warnings

import numpy as np

from rankkern.errors import SolverWarning
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled

_SWEEPS_AT_ONCE = 100  # between which an interrupt is heard
_MOST_SWEEPS = 200_000


def solve_hinge(
    gram: Floats, truths: Ints, costs: Floats, start: Floats | None = None, tolerance: float = 1e-3
) -> Floats:
    """The coefficients [case, alternative]; `gram` lists the alternatives case by case.

    `start` is the solution for costs that are no larger. No margin is off by over `tolerance`.
    """
    shape = len(truths), len(gram) // len(truths)
    right = np.arange(shape[1]) == truths[:, None]
    whole = right * costs[:, None]
    coefficients = np.zeros(shape) if start is None else start
    shares = np.maximum(whole - coefficients, 0.0)
    losses = ~right + (gram @ coefficients.ravel()).reshape(shape)
    # With small costs every score is small, and their differences still decide the order.
    tolerance *= min(1.0, float(costs.max() * np.diagonal(gram).max())) or 1.0
    for _ in range(_MOST_SWEEPS // _SWEEPS_AT_ONCE):
        if _sweep(gram, shares.ravel(), losses.ravel(), shape[1], tolerance, _SWEEPS_AT_ONCE):
            break
    else:
        message = f"the multi-class hinge stopped short of its optimum; lower {option('penalty')}"
        warnings.warn(message, SolverWarning, stacklevel=2)
    return np.asarray(whole - shares)


@compiled
def _sweep(
    gram: Floats, shares: Floats, losses: Floats, width: int, tolerance: float, sweeps: int
) -> bool:
    for _ in range(sweeps):
        settled = True
        for first in range(0, len(shares), width):
            gains, loses = first, -1
            for at in range(first, first + width):
                if losses[at] > losses[gains]:
                    gains = at
                if shares[at] > 0 and (loses < 0 or losses[at] < losses[loses]):
                    loses = at
            slope = losses[gains] - losses[loses]
            if slope <= tolerance:
                continue
            settled = False
            up, down = gram[loses], gram[gains]
            curvature = up[loses] + down[gains] - 2 * up[gains]
            step = shares[loses] if curvature * shares[loses] <= slope else slope / curvature
            shares[gains] += step
            shares[loses] -= step
            for at in range(len(losses)):
                losses[at] += step * (up[at] - down[at])
        if settled:
            return True
    return False
