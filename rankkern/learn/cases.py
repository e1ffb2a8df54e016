"""What every task hands to the solvers, and what a task must provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.learn.columns import as_texts
from rankkern.learn.inputs import Inputs
from rankkern.learn.protocol import Protocol, Split
from rankkern.support.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Cases:
    """One draw from the data. A case has one point, or one for each order that it could take."""

    task: str
    inputs: Inputs  # the distinct points
    points: Ints  # [case, alternative]
    targets: Array  # the number of a class or of an alternative, or a value
    weights: Floats
    rows: Ints  # where in the data each case came from
    groups: Ints | None = None
    n_classes: int = 0
    items: Ints | None = None  # [case, place]: the items to order, as the first alternative has it

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def strata(self) -> Ints | None:
        return self.targets if self.task == "classify" else None

    @cached_property
    def _kinds(self) -> Ints:
        answers: Ints = np.unique(self.targets, return_inverse=True)[1]
        if self.task == "conditional":
            answers = self.points[np.arange(len(self)), self.targets]
        keys = np.column_stack([np.sort(self.points, axis=1), answers])
        return np.unique(keys, axis=0, return_inverse=True)[1].ravel()

    @property
    def training_points(self) -> int:
        """The most that a solver can be given."""
        return int(self._kinds.max() + 1) * int(self.points.shape[1])

    def merged(self, chosen: Ints) -> tuple[Ints, Floats]:
        """One of each different case, with the weight of all its copies. The fit is the same."""
        _, firsts, numbers = np.unique(self._kinds[chosen], True, True)
        return chosen[firsts], np.bincount(numbers, self.weights[chosen]).astype(np.float64)


class Task(ABC):
    name: str
    metric = "accuracy"
    plain_name = "majority"
    default_penalties: tuple[float, ...] = (0.01, 0.1, 1.0, 10.0, 100.0)
    inputs: Inputs
    notes: list[str]

    @abstractmethod
    def draw(self, protocol: Protocol, repeat: int) -> Cases:
        """The same object for each repeat, if nothing is drawn at random."""

    @abstractmethod
    def plain_guess(self, cases: Cases, split: Split) -> Array:
        """What doing nothing clever predicts for the test cases."""

    @abstractmethod
    def spell(self, cases: Cases, chosen: Ints, answers: Array) -> list[Any]:
        """Targets or predictions as the user would write them."""

    def check_folds(self, cases: Cases, folds: int) -> None:
        units = len(cases) if cases.groups is None else len(np.unique(cases.groups))
        if units < folds:
            what = "rows" if cases.groups is None else "people or groups"
            raise DataError(f"{folds} folds need at least {folds} {what}, but there are {units}")


def group_numbers(groups: Any, inputs: Inputs) -> Ints | None:
    if groups is None:
        return None
    texts = as_texts(groups, len(inputs), "--group")
    if (texts == "").any():
        raise DataError(f"{inputs.place(int(np.argmax(texts == '')))} has no value for --group")
    return np.unique(texts, return_inverse=True)[1]
