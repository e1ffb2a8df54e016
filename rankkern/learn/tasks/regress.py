"""Numbers: kernel ridge about their mean."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.learn.solvers.linear import Design, ridge_path
from rankkern.learn.tasks.base import Batch, Cases, Prediction, Solution, Task
from rankkern.spaces.landmarks import LandmarkSpace
from rankkern.spaces.points import Points
from rankkern.spaces.space import Space
from rankkern.support.arrays import Array, Floats, Ints


class Regression(Task):
    name, plain_name, metric = "regress", "mean", "r2"

    @property
    def sides(self) -> list[str]:
        return ["a higher value"]

    def solve(self, space: Space, batch: Batch, penalties: Sequence[float]) -> Iterator[Solution]:
        mean = np.average(batch.targets, weights=batch.weights)
        for penalty in penalties:
            shifts, centred = 1 / (penalty * batch.weights), batch.targets - mean
            try:
                coefficients = space.solver(shifts)(centred)
            except np.linalg.LinAlgError:  # the ridge is lost in the rounding
                coefficients = np.linalg.lstsq(space.whole() + np.diag(shifts), centred)[0]
            yield coefficients[:, None], np.array([mean])

    def solve_linear(
        self, space: LandmarkSpace, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        mean = np.average(batch.targets, weights=batch.weights)
        design = Design.of(space, batch.points[:, 0], intercept=False)
        path = ridge_path(design, batch.targets - mean, batch.weights, penalties)
        return ((slopes[:, None], np.array([mean])) for slopes in path)

    def decide(self, scores: Floats) -> Array:
        return scores[:, 0]

    def losses(self, truths: Array, answers: Array) -> Array:
        return np.asarray((answers - truths) ** 2)

    def score(self, truths: Array, answers: Array, weights: Floats) -> float:
        from sklearn.metrics import r2_score

        if len(truths) < 2:
            raise DataError("R² needs two rows in each fold; lower --folds")
        return float(r2_score(truths, answers, sample_weight=weights))

    def spell(self, cases: Cases, chosen: Ints, answers: Array) -> list[Any]:
        return list(answers.tolist())

    def predict(self, new: Points, scored: Callable[[Points], Floats]) -> Prediction:
        scores = scored(new)
        return Prediction(scores[:, 0].tolist(), scores[:, :0], [])
