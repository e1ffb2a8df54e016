"""How far a new label may lie from its prediction: kernel ridge, read as a Gaussian process.

Labels are f + noise, where f has the covariance `variance` · K and the noise `variance` / C.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rankkern.operators.choice import OperatorPlan, Requirements, plan_operator
from rankkern.operators.gram import FeatureGram
from rankkern.operators.kernel import ScaledKernel
from rankkern.people.points import Points
from rankkern.support.arrays import Floats, chunks
from rankkern.support.resources import Resources, no_progress

_ROWS_AT_ONCE = 256  # each holds its kernel values with all the model's rows


def bind_for_spread(kernel: ScaledKernel, support: Points, resources: Resources) -> OperatorPlan:
    """Never an iterative solver, which would start afresh for each new row."""
    return plan_operator(
        kernel, support, resources, Requirements(len(support), direct=True, instead="no --sd")
    )


@dataclass(frozen=True)
class Spread:
    variance: float  # the one of highest marginal likelihood
    penalty: float
    weights: Floats  # of the model's rows

    def of_rows(
        self, kernel: ScaledKernel, support: Points, resources: Resources
    ) -> Callable[[Points], Floats]:
        """A function from new rows to the SDs of their labels."""
        from scipy.linalg import cho_factor, cho_solve

        quiet = replace(resources, progress=no_progress)
        precisions = self.penalty * self.weights
        space = bind_for_spread(kernel, support, quiet).build(self.weights)
        if isinstance(space, FeatureGram):
            known = space.features
            root = cho_factor((known.T * precisions) @ known + np.eye(known.shape[1]))

            def unexplained(new: Points) -> Floats:
                features = kernel.features(new, quiet).to_array()
                return np.asarray(np.vecdot(features, cho_solve(root, features.T).T))
        else:
            solve = space.solver(1 / precisions)

            def unexplained(new: Points) -> Floats:
                values = kernel.between(new, support, quiet)
                own = kernel.diagonal(new, quiet)
                return np.asarray(np.maximum(own - np.vecdot(values, solve(values.T).T), 0.0))

        def sds(new: Points) -> Floats:
            spans = chunks(slice(0, len(new)), _ROWS_AT_ONCE)
            left = np.concatenate([[], *(unexplained(new.take(np.r_[span])) for span in spans)])
            return np.asarray(np.sqrt(self.variance * (left + 1 / self.penalty)))

        return sds
