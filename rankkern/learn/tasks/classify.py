"""Classes: an SVM for each pair of them and a vote, or a ridge for each against the rest."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankkern.learn.calibration import Calibration
from rankkern.learn.solvers.linear import FeatureMatrix, ridge_path, squared_hinge_path
from rankkern.learn.solvers.ridge import kernel_ridge_path
from rankkern.learn.solvers.svm import svm_path, svm_seconds
from rankkern.learn.tasks.base import Batch, Cases, Prediction, Solution, Task
from rankkern.operators.base import Workload
from rankkern.operators.choice import Requirements
from rankkern.operators.gram import GramOperator
from rankkern.operators.landmarks import LandmarkGram
from rankkern.people.points import Points
from rankkern.support.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Classification(Task):
    name = "classify"

    classes: tuple[str, ...]
    against_rest: bool = False  # an output for each class, as learned weights have
    metric: str = "accuracy"
    balanced: bool = False  # each class weighs the same in training
    calibration: Calibration | None = None

    @property
    def _pairs(self) -> list[tuple[int, int]]:
        """One output for each. A positive score favours the second."""
        return list(itertools.combinations(range(len(self.classes)), 2))

    @property
    def sides(self) -> list[str]:
        if len(self.classes) == 2 or self.against_rest:
            return list(self.classes[len(self.classes) == 2 :])
        return [f"{self.classes[b]} over {self.classes[a]}" for a, b in self._pairs]

    def use(self, rows: int) -> Requirements:
        return Requirements(rows, direct=True, instead="--machine least-squares")

    def seconds(self, rows: float, linear: float) -> float:
        share = 2 / len(self.classes)
        return len(self._pairs) * svm_seconds(share * rows, share * linear)

    def class_weights(self, targets: Ints, weights: Floats) -> Floats:
        totals = np.bincount(targets, weights, len(self.classes))
        if not self.balanced:
            return np.ones(len(totals))
        return np.asarray(totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf))

    def costs(self, targets: Array, weights: Floats) -> Floats:
        return np.asarray(weights * self.class_weights(targets, weights)[targets])

    def solve(
        self, space: GramOperator, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        paths = []
        for pair in self._pairs:
            rows = np.flatnonzero(np.isin(batch.targets, pair))
            part = space if len(rows) == len(space) else space.take(rows)
            path = svm_path(part, batch.targets[rows] == pair[1], batch.weights[rows], penalties)
            paths.append((rows, list(path)))
        for at in range(len(penalties)):  # one at a time, since many classes leave it mostly 0
            coefficients = np.zeros((len(space), len(paths)))
            intercepts = np.zeros(len(paths))
            for output, (rows, solutions) in enumerate(paths):
                coefficients[rows, output], intercepts[output] = solutions[at]
            yield coefficients, intercepts

    def solve_linear(
        self, space: LandmarkGram, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        def path(pair: tuple[int, int]) -> list[Floats]:
            rows = np.flatnonzero(np.isin(batch.targets, pair))
            design = FeatureMatrix.of(space, batch.points[rows, 0], intercept=True)
            signs = np.where(batch.targets[rows] == pair[1], 1.0, -1.0)
            return list(squared_hinge_path(design, signs, batch.weights[rows], penalties))

        paths = np.stack([path(pair) for pair in self._pairs], axis=-1)
        return ((solution[:-1], solution[-1]) for solution in paths)

    def decide(self, scores: Floats) -> Array:
        """The first class wins a tied vote."""
        if self.against_rest and len(self.classes) > 2:
            return np.asarray(scores.argmax(axis=1))
        votes = np.zeros((len(scores), len(self.classes)), dtype=np.int64)
        for output, (first, second) in enumerate(self._pairs):
            votes[np.arange(len(scores)), np.where(scores[:, output] > 0, second, first)] += 1
        return np.asarray(votes.argmax(axis=1))

    def class_scores(self, scores: Floats) -> Floats:
        """Among pairs, a class's worst margin: for log-odds, that is how far it trails the best."""
        if self.against_rest and len(self.classes) > 2:
            return scores
        worst = np.zeros((len(self.classes), len(scores)))
        for margins, (first, second) in zip(scores.T, self._pairs, strict=True):
            np.minimum(worst[first], -margins, out=worst[first])
            np.minimum(worst[second], margins, out=worst[second])
        return worst.T

    def spell(self, cases: Cases, chosen: Ints, answers: Array) -> list[Any]:
        return [self.classes[at] for at in answers]

    def predict(self, new: Points, scored: Callable[[Points], Floats]) -> Prediction:
        scores = scored(new)
        if self.calibration is None:
            return Prediction([self.classes[at] for at in self.decide(scores)], scores, self.sides)
        chances = self.calibration.probabilities(self.class_scores(scores))
        values = [self.classes[at] for at in self.calibration.decide(chances)]
        by_class = dict(zip(self.classes, chances.T, strict=True))
        return Prediction(values, scores, self.sides, by_class)


@dataclass(frozen=True)
class LeastSquares(Classification):
    """Regresses +1 for a class and -1 for the rest, which needs only products with the kernel."""

    against_rest: bool = True

    def use(self, rows: int) -> Requirements:
        return Requirements(rows, workload=Workload(1, len(self.sides)))

    seconds = Task.seconds

    def _signs(self, batch: Batch) -> Floats:
        numbers = [self.classes.index(side) for side in self.sides]
        return np.where(batch.targets[:, None] == numbers, 1.0, -1.0)

    def solve(
        self, space: GramOperator, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        return kernel_ridge_path(space, self._signs(batch), batch.weights, penalties)

    def solve_linear(
        self, space: LandmarkGram, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        return ridge_path(space, batch.points[:, 0], self._signs(batch), batch.weights, penalties)
