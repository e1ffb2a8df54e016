"""Kernel ridge read as a Gaussian process: its marginal likelihood, and the SD of a new value."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize

from rankkern.operators import FeatureGram, OperatorPlan, Requirements, ScaledKernel, plan_operator
from rankkern.people.points import Points
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.resources import Resources, no_progress

_ROWS_AT_ONCE = 256  # each holds its kernel values with all the model's rows

# Log-normal priors for standardised values, as (median, SD of the logarithm, least, most).
_WEIGHT_PRIOR = 0.1, 2.5, 1e-6, 1e2
_WIDTH_PRIOR = 1.5, 1.0, 0.1, 20.0
_NOISE_PRIOR = 0.1, 2.5, 1e-6, 1e1
MEAN_VARIANCE = 1.0  # of the constant that all the values share


@dataclass(frozen=True)
class Covariance:
    """A weighted sum of components, plus a constant, plus noise.

    A component is given by a matrix. One that has a width γ is a matrix of distances d, scaled so
    that unrelated rows have 1, and adds exp(-γ d) / (1 - exp(-γ)). Any other is added as it is.
    """

    weights: dict[str, float]
    widths: dict[str, float]
    noise: float

    def factor(self, name: str) -> float:
        """What multiplies the component's matrix, or its exponential."""
        contrast = -math.expm1(-self.widths[name]) if name in self.widths else 1.0
        return self.weights[name] / contrast

    def term(self, name: str, matrix: Floats) -> Floats:
        unscaled = np.exp(-self.widths[name] * matrix) if name in self.widths else matrix
        return self.factor(name) * unscaled


def _inverse(terms: Collection[Floats], noise: float) -> tuple[Floats, float]:
    """The inverse of the values' covariance, and the logarithm of the covariance's determinant."""
    total = np.full_like(next(iter(terms)), MEAN_VARIANCE)
    for term in terms:
        total += term
    total.flat[:: len(total) + 1] += noise
    root, failed = lapack.dpotrf(total.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the covariance is not positive definite")
    log_determinant = 2 * float(np.log(root.diagonal()).sum())
    half = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    half.flat[:: len(half) + 1] /= 2
    return np.ascontiguousarray(half.T + half), log_determinant


def log_likelihood(
    covariance: Covariance, matrices: Mapping[str, Floats], values: Floats
) -> tuple[float, Floats]:
    """The log marginal likelihood of `values` [row, output], less its constant, and its gradient.

    The gradient is in the logarithms of the weights, the widths and the noise, in that order.
    """
    terms = {name: covariance.term(name, matrices[name]) for name in covariance.weights}
    inverse, log_determinant = _inverse(terms.values(), covariance.noise)
    solved = inverse @ values
    outputs = values.shape[1]
    slope = solved @ solved.T - outputs * inverse  # twice the derivative in each entry
    by_weight = {name: np.vdot(slope, term) for name, term in terms.items()}
    by_width = [
        -width * (np.vdot(slope, terms[name] * matrices[name]) + by_weight[name] / np.expm1(width))
        for name, width in covariance.widths.items()
    ]
    gradient = np.array([*by_weight.values(), *by_width, covariance.noise * np.trace(slope)])
    return -float(np.vdot(values, solved) + outputs * log_determinant) / 2, gradient / 2


def fit_covariance(
    matrices: Mapping[str, Floats],
    distances: Collection[str],
    values: Floats,
    start: Covariance | None = None,
    steps: int = 60,
) -> tuple[Covariance, float]:
    """The most probable covariance of standardised `values`, and its log posterior.

    The `distances` get a width.
    """
    priors = [_WEIGHT_PRIOR] * len(matrices) + [_WIDTH_PRIOR] * len(distances) + [_NOISE_PRIOR]
    medians, sds, least, most = np.transpose(priors)

    def covariance_at(logs: Floats) -> Covariance:
        numbers = iter(np.exp(logs).tolist())
        weights = {name: next(numbers) for name in matrices}
        return Covariance(weights, {name: next(numbers) for name in distances}, next(numbers))

    def loss(logs: Floats) -> tuple[float, Floats]:
        likelihood, gradient = log_likelihood(covariance_at(logs), matrices, values)
        scores = (logs - np.log(medians)) / sds
        return scores @ scores / 2 - likelihood, scores / sds - gradient

    first = [*start.weights.values(), *start.widths.values(), start.noise] if start else medians
    bounds = np.log(np.c_[least, most])
    limits = {"maxfun": steps, "ftol": 1e-5, "gtol": 0.02}
    best = minimize(loss, np.log(first), jac=True, bounds=bounds, options=limits)
    return covariance_at(best.x), -float(best.fun)


def held_out_parts(
    covariance: Covariance,
    matrices: Mapping[str, Floats],
    values: Floats,
    sites: Sequence[Ints] = (),
) -> tuple[dict[str, Floats], Floats]:
    """Each component's part in predicting each row from all the others, and the errors left.

    The rows of each of the `sites` are held out together.
    """
    terms = {name: covariance.term(name, matrices[name]) for name in covariance.weights}
    inverse, _ = _inverse(terms.values(), covariance.noise)
    solved = inverse @ values
    errors = solved / inverse.diagonal()[:, None]
    parts = {
        name: term @ solved - np.vecdot(term, inverse)[:, None] * errors
        for name, term in terms.items()
    }
    for rows in sites:
        errors[rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], solved[rows])
        without_site = solved - inverse[:, rows] @ errors[rows]
        for name, term in terms.items():
            parts[name][rows] = term[rows] @ without_site
    return parts, errors


def plan_for_sd(kernel: ScaledKernel, support: Points, resources: Resources) -> OperatorPlan:
    """A plan with a direct solver, since an iterative one would start afresh for each new row."""
    needs = Requirements(len(support), direct=True, instead=f"no {option('sd')}")
    return plan_operator(kernel, support, resources, needs)


@dataclass(frozen=True)
class PredictiveSD:
    """For labels f + noise, where f has the covariance `variance` · K and noise `variance` / C."""

    variance: float  # the one of highest marginal likelihood
    penalty: float  # C
    weights: Floats  # of the model's rows

    def of_rows(
        self, kernel: ScaledKernel, support: Points, resources: Resources
    ) -> Callable[[Points], Floats]:
        """A function from new rows to the SDs of their labels."""
        quiet = replace(resources, progress=no_progress)
        precisions = self.penalty * self.weights
        gram = plan_for_sd(kernel, support, quiet).build(self.weights)
        if isinstance(gram, FeatureGram):
            known = gram.features
            root = cho_factor((known.T * precisions) @ known + np.eye(known.shape[1]))

            def unexplained(new: Points) -> Floats:
                features = kernel.features(new, quiet).to_array()
                return np.asarray(np.vecdot(features, cho_solve(root, features.T).T))
        else:
            solve = gram.solver(1 / precisions)

            def unexplained(new: Points) -> Floats:
                values = kernel.between(new, support, quiet)
                explained = np.vecdot(values, solve(values.T).T)
                return np.asarray(np.maximum(kernel.diagonal(new, quiet) - explained, 0.0))

        def sds(new: Points) -> Floats:
            spans = chunks(slice(0, len(new)), _ROWS_AT_ONCE)
            left = np.concatenate([[], *(unexplained(new.take(np.r_[span])) for span in spans)])
            return np.asarray(np.sqrt(self.variance * (left + 1 / self.penalty)))

        return sds
