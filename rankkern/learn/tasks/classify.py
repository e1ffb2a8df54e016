"""Classes: an SVM for each pair of them, and a vote."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankkern.learn.solvers.linear import Design, squared_hinge_path
from rankkern.learn.solvers.svm import svm_path
from rankkern.learn.tasks.base import Batch, Cases, Prediction, Solution, Task
from rankkern.spaces.landmarks import LandmarkSpace
from rankkern.spaces.points import Points
from rankkern.spaces.space import Space
from rankkern.support.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Classification(Task):
    name = "classify"

    classes: tuple[str, ...]
    against_rest: bool = False  # an output for each class, as learned weights have

    @property
    def _pairs(self) -> list[tuple[int, int]]:
        """One output for each. A positive score favours the second."""
        return list(itertools.combinations(range(len(self.classes)), 2))

    @property
    def sides(self) -> list[str]:
        if len(self.classes) == 2 or self.against_rest:
            return list(self.classes[len(self.classes) == 2 :])
        return [f"{self.classes[b]} over {self.classes[a]}" for a, b in self._pairs]

    def solve(self, space: Space, batch: Batch, penalties: Sequence[float]) -> Iterator[Solution]:
        coefficients = np.zeros((len(penalties), len(space), len(self._pairs)))
        intercepts = np.zeros((len(penalties), len(self._pairs)))
        for output, pair in enumerate(self._pairs):
            rows = np.flatnonzero(np.isin(batch.targets, pair))
            part = space if len(rows) == len(space) else space.take(rows)
            path = svm_path(part, batch.targets[rows] == pair[1], batch.weights[rows], penalties)
            for at, solution in enumerate(path):
                coefficients[at, rows, output], intercepts[at, output] = solution
        return zip(coefficients, intercepts, strict=True)

    def solve_linear(
        self, space: LandmarkSpace, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        def path(pair: tuple[int, int]) -> list[Floats]:
            rows = np.flatnonzero(np.isin(batch.targets, pair))
            design = Design.of(space, batch.points[rows, 0], intercept=True)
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

    def spell(self, cases: Cases, chosen: Ints, answers: Array) -> list[Any]:
        return [self.classes[at] for at in answers]

    def predict(self, new: Points, scored: Callable[[Points], Floats]) -> Prediction:
        scores = scored(new)
        return Prediction([self.classes[at] for at in self.decide(scores)], scores, self.sides)
