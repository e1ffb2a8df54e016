"""Numbers: kernel ridge about their mean."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rankkern.learn.solvers.linear import ridge_path
from rankkern.learn.solvers.ridge import kernel_ridge_path
from rankkern.learn.tasks.base import Batch, Cases, Prediction, Solution, Task
from rankkern.operators.choice import Requirements
from rankkern.operators.gram import GramOperator
from rankkern.operators.landmarks import LandmarkGram
from rankkern.people.points import Points
from rankkern.support.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Regression(Task):
    name = "regress"

    metric: str = "r2"

    @property
    def plain_name(self) -> str:
        return "median" if self.metric == "mae" else "mean"

    @property
    def sides(self) -> list[str]:
        return ["a higher value"]

    def use(self, rows: int) -> Requirements:
        return Requirements(rows)

    def solve(
        self, space: GramOperator, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        return kernel_ridge_path(space, batch.targets[:, None], batch.weights, penalties)

    def solve_linear(
        self, space: LandmarkGram, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        points, targets, weights = batch
        return ridge_path(space, points[:, 0], targets[:, None], weights, penalties)

    def decide(self, scores: Floats) -> Array:
        return scores[:, 0]

    def spell(self, cases: Cases, chosen: Ints, answers: Array) -> list[Any]:
        return list(answers.tolist())

    def predict(self, new: Points, scored: Callable[[Points], Floats]) -> Prediction:
        scores = scored(new)
        return Prediction(scores[:, 0].tolist(), scores[:, :0], [])
