"""A worth for each item, from the answers as they were given."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from rankkern.errors import SolverWarning
from rankkern.people.population import Population
from rankkern.preferences.likelihood import Likelihood
from rankkern.preferences.stated import Stated
from rankkern.preferences.statistics import stated_by
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints
from rankkern.support.resources import Resources

# Each log-worth has a normal prior, whose variance is estimated from the data. It is never weaker
# than this, so that an unbeaten item stays finite.
WEAKEST_PRECISION = 0.1
# The estimate counts one imagined item with this squared log-worth. Without it, a few items that
# happen to lie close together would have a prior of no width, and intervals of none.
_IMAGINED_SQUARE = 0.5
_PRIOR_SETTLED = 0.001  # a relative change; the data never fix the width nearly so well
_PRIOR_ROUNDS = 20
_ROUNDS = 60
_STEPS = 25
_SETTLED = 1e-5  # the gradient, in standard errors
_DIGITS = 5  # the fit is no finer than this
_WELL_KNOWN = 10  # answers; an item with so many is not displaced from the lead by one with one


@dataclass(frozen=True)
class Worths:
    """The fit among the items that some answer compares."""

    items: Ints  # as `Population.listed` numbers them
    values: Floats  # their log-worths, centred on 0
    precision: float  # of the prior
    likelihood: Likelihood
    answers: Ints  # which of the population's distinct answers the likelihood holds
    seen: Floats  # in how many answers each item was compared

    @classmethod
    def of(cls, population: Population, resources: Resources) -> "Worths":
        """With no items, if no answer compares two."""
        everything = stated_by(population)
        weights = population.by_answer(population.row_counts * population.effective_weights)
        compares = everything.pair_counts() + everything.draw_counts() > 0
        answers = np.flatnonzero(compares & (weights > 0))
        rows = everything.rows.take(answers)
        counts = population.counts[answers]
        of_all = everything.reaches()[answers] > rows.lengths
        named = np.bincount(rows.members, (counts * ~of_all).repeat(rows.lengths), everything.n)
        seen = named.astype(np.float64) + counts @ of_all
        items = np.flatnonzero(seen)
        rows = replace(rows, members=np.searchsorted(items, rows.members).astype(np.int32))
        likelihood = Likelihood(Stated(rows, items, population.screens[answers]), weights[answers])
        resources.require(
            likelihood.bytes_needed,
            f"fitting worths to ties or partial orders of {len(items):,} items",
            f"Raise it, or shorten the rows with {option('truncate')}.",
        )
        values, precision = most_probable(likelihood, None) if len(items) else (np.zeros(0), 1.0)
        return cls(
            items,
            values,
            precision=precision,
            likelihood=likelihood,
            answers=answers,
            seen=seen[items],
        )

    @property
    def scores(self) -> Floats:
        """What the items are sorted by: the values, but that one answer alone wins no lead."""
        scores = self.values.round(_DIGITS)
        if (self.seen < _WELL_KNOWN).all():
            return scores
        ceiling = scores[self.seen > 1].max() - 0.1**_DIGITS
        return np.where(self.seen > 1, scores, np.minimum(scores, ceiling))

    @property
    def ranks(self) -> Ints:
        """Places in `items`, best first."""
        return np.argsort(-self.scores, kind="stable")


def most_probable(
    likelihood: Likelihood, precision: float | None = WEAKEST_PRECISION
) -> tuple[Floats, float]:
    """The most probable log-worths, centred on 0, and the precision of their prior.

    With a `precision` of None, it is estimated as well.
    """

    def in_units(steps: Floats, start: Floats, units: Floats, prior: float) -> tuple[float, Floats]:
        theta = start + units * steps
        value, gradient, _ = likelihood.loss(theta, curvature=False)
        return value + prior * float(theta @ theta) / 2, units * (gradient + prior * theta)

    # A favourite may be known a thousand times as well as a write-in. So L-BFGS works in
    # standard errors, which are measured afresh every few steps.
    theta = np.zeros(likelihood.stated.n)
    prior = precision or 1.0
    estimating = precision is None
    last = np.inf
    for round_ in range(1, _ROUNDS + 1):
        _, gradient, information = likelihood.loss(theta)
        if estimating and round_ > 1:
            before, prior = prior, _estimated_precision(theta, information, prior)
            estimating = abs(prior / before - 1) > _PRIOR_SETTLED and round_ < _PRIOR_ROUNDS
        units = (information + prior) ** -0.5
        steepest = np.abs(units * (gradient + prior * theta)).max()
        if steepest < _SETTLED and not estimating:
            return theta, prior
        # An estimated prior is about to move, so a close fit to it would be wasted.
        goal = max(_SETTLED / 10, steepest / 1000 if estimating else 0.0)
        options = {"maxiter": _STEPS * round_, "ftol": 0, "gtol": goal}
        start = np.zeros(len(theta))
        fit = minimize(in_units, start, (theta, units, prior), "L-BFGS-B", True, options=options)
        if not estimating and (fit.fun >= last or not fit.nit):
            return theta, prior  # rounding hides any further gain
        last = np.inf if estimating else fit.fun
        theta = theta + units * fit.x
        theta -= theta.mean()
    warnings.warn("the worths had not settled when the search stopped", SolverWarning, stacklevel=2)
    return theta, prior


def _estimated_precision(theta: Floats, information: Floats, precision: float) -> float:
    """MacKay's (1992) estimate: the number of worths that the data decide, over their squares.

    Both depend on the estimate itself, so this follows how each worth would shrink by itself.
    """
    pulls = theta * (information + precision)
    for _ in range(_PRIOR_ROUNDS):
        shrinkage = 1 / (information + precision)
        decided = (1 - 1 / len(theta)) * (information @ shrinkage)
        squares = (pulls * shrinkage) @ (pulls * shrinkage)
        proposal = (decided + 1) / (squares + _IMAGINED_SQUARE)
        # A whole step could swing to and fro.
        precision = max(WEAKEST_PRECISION, float(np.sqrt(precision * proposal)))
    return precision
