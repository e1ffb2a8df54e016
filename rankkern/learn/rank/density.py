"""Kondor & Barbosa's method: P(d > e | R) = p(R & d > e) / p(R), where p is the smoothed data."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_expit

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.registry import DEFAULT_KERNEL
from rankkern.learn.rank.conditions import FEW_ITEMS, as_rankings, has_star
from rankkern.learn.rank.exam import Exam
from rankkern.learn.rank.forecast import Outputs
from rankkern.learn.rank.sample import Sample, Voters
from rankkern.learn.selection.grids import KernelGrid, make_grids
from rankkern.learn.tasks.relations import Relations, rows_of
from rankkern.matrices.planning import Plan, make_job
from rankkern.operators.kernel import ScaledKernel
from rankkern.people.points import Points
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Floats, Ints
from rankkern.support.resources import Resources

_TRIALS = 500  # the questions on which the smoothing is chosen
_MOST_SHAPES = 12
_MOST_SECONDS = 20.0


def _both_ways(exam: Exam) -> Rankings:
    """Each condition with its pair, and then with the pair reversed."""
    data = as_rankings(exam.conditions.rows, exam.conditions.n)
    pairs = exam.asked.tolist()
    parts = (Relations(data, row).restricted(None) for row in range(len(data)))
    joined = (
        [*own, way]
        for own, (a, b) in zip(parts, pairs, strict=True)
        for way in ([[a], [b]], [[b], [a]])
    )
    return as_rankings(rows_of(joined), data.n_items)


def smoothings(
    grids: Sequence[KernelGrid], exam: Exam, voters: Voters, folds: int, memory: int
) -> list[ScaledKernel]:
    """The settings of the first kernel that smooths, or else of the default, that are in reach."""
    n = voters.stated.n
    some = exam.take(slice(0, _TRIALS))
    shown = exam.conditions.rows
    # Joining a pair to a `*` names every item.
    long = shown.lengths.max() > FEW_ITEMS or has_star(shown, n).any()
    if long or len(shown.shapes) * len(voters.stated.rows.shapes) > _MOST_SHAPES:
        return []
    for grid in [*grids, *make_grids(DEFAULT_KERNEL, {}, n, "relative", "sum")]:
        methods = [each.method for each in grid.points if isinstance(each.method, ScaledKernel)]
        if methods[0].kernel.smooths:
            break
    found = []
    seconds = 0.0
    sides = (_both_ways(some), as_rankings(voters.stated.rows, n))
    with suppress(ReachError, OptionError):
        for scaled in methods:
            job = make_job(*sides, scaled.kernel, "relative")
            plan = Plan.of(scaled.kernel, job, 8, memory, 0)
            setup = plan.route.setup_seconds
            times = folds + len(exam.people) / len(some.people) / len(methods)
            if (seconds := seconds + setup + (plan.seconds - setup) * times) > _MOST_SECONDS:
                break
            found.append(replace(scaled, scale="relative"))
    return found


@dataclass(frozen=True)
class Density:
    kernel: ScaledKernel
    voters: Voters
    resources: Resources

    @classmethod
    def tuned(
        cls,
        kernels: Sequence[ScaledKernel],
        everyone: Sample,
        train: Ints,
        exam: Exam,
        resources: Resources,
        rng: np.random.Generator,
    ) -> "Density":
        """The smoothing is chosen on some training people's questions, without those people."""
        groups = rng.permutation(np.unique(everyone.groups[train]))
        held = np.isin(everyone.groups, groups[: min(_TRIALS, len(groups) // 5)])
        losses = [0.0]
        if len(kernels) > 1 and held[exam.people].any():
            trial = exam.take(np.flatnonzero(held[exam.people])[:_TRIALS])
            signs = everyone.stated[trial.people].signs(trial.asked[:, :1], trial.asked[:, 1:])[
                :, 0
            ]
            others = everyone.take(train[~held[train]]).voters
            odds = (cls(each, others, resources)._log_odds(trial) for each in kernels)
            losses = [-everyone.weights[trial.people] @ log_expit(signs * x) for x in odds]
        return cls(kernels[int(np.argmin(losses))], everyone.take(train).voters, resources)

    def _log_odds(self, exam: Exam) -> Floats:
        voters = Points.of(as_rankings(self.voters.stated.rows, exam.conditions.n))
        densities = self.kernel.times(
            Points.of(_both_ways(exam)), voters, self.voters.mass, self.resources
        )
        return np.asarray(-np.diff(np.log(densities.clip(1e-12)).reshape(-1, 2))[:, 0])

    def __call__(self, exam: Exam) -> Floats:
        scores = np.zeros((len(exam.people), exam.conditions.n))
        scores[np.arange(len(scores)), exam.asked[:, 0]] = self._log_odds(exam)
        return Outputs(exam.conditions.n).of_items(scores)
