"""Kernel ridge about the mean, on any space."""

from collections.abc import Iterator, Sequence

import numpy as np

from rankkern.operators.gram import GramOperator
from rankkern.support.arrays import Array, Floats


def kernel_ridge_path(
    space: GramOperator, targets: Floats, weights: Floats, penalties: Sequence[float]
) -> Iterator[tuple[Floats, Floats]]:
    """Minimise ‖f‖² + penalty · Σ weight · (mean + f - target)², for each column of targets."""
    means = np.average(targets, axis=0, weights=weights)
    for penalty in penalties:
        shifts = 1 / (penalty * weights)
        centred = targets - means
        try:
            coefficients: Array = space.solver(shifts)(centred)
        except np.linalg.LinAlgError:  # the ridge is lost in the rounding
            coefficients = np.linalg.lstsq(space.whole() + np.diag(shifts), centred)[0]
        yield coefficients, means
