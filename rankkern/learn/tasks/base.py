"""What a task must provide, and the cases that it is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from rankkern.errors import DataError
from rankkern.learn.metrics import Tested
from rankkern.learn.protocol import Protocol, Split
from rankkern.learn.tasks.questions import Question
from rankkern.operators.choice import Requirements
from rankkern.operators.gram import GramOperator
from rankkern.operators.kernel import ScaledKernel
from rankkern.operators.landmarks import LandmarkGram
from rankkern.people.labels import as_labels
from rankkern.people.points import Points
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.prices import CALL
from rankkern.support.results import Tabular, plain
from rankkern.support.units import counted

Solution = tuple[Floats, Floats]  # coefficients [point or feature, output], and the intercepts


class _Predicted(NamedTuple):
    values: list[Any]
    scores: Floats
    names: list[str]


class Prediction(_Predicted, Tabular):
    """A class, number or order for each row, and its `scores`, one for each of `names`.

    A model that was fitted for them also gives `probabilities`, by class, or each number's `sd`.
    """

    probabilities: Mapping[str, Floats] = MappingProxyType({})
    sd: Floats | None = None

    def __new__(
        cls,
        values: list[Any],
        scores: Floats,
        names: list[str],
        probabilities: dict[str, Floats] | None = None,
        sd: Floats | None = None,
    ) -> Self:
        made = super().__new__(cls, values, scores, names)
        made.probabilities = probabilities or {}
        made.sd = sd
        return made

    def __repr__(self) -> str:
        return f"<Prediction for {counted(len(self.values), 'row')}>"

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self._asdict() | {"probabilities": self.probabilities, "sd": self.sd}))

    def numbers(self) -> dict[str, Floats]:
        """The columns after `prediction`."""
        numbers = {} if self.sd is None else {"sd": self.sd}
        numbers |= {f"probability {name}": each for name, each in self.probabilities.items()}
        return numbers | {f"score {name}": self.scores[:, at] for at, name in enumerate(self.names)}

    def to_columns(self) -> dict[str, list[Any]]:
        return {"prediction": self.values} | {k: v.tolist() for k, v in self.numbers().items()}


class Batch(NamedTuple):
    """Different cases, each with the weight of all its copies."""

    points: Ints  # [case, alternative]
    targets: Array
    weights: Floats


@dataclass(frozen=True)
class Cases:
    """One draw from the data. A case has one point, or one for each order that it could take."""

    task: "Task"
    inputs: Points  # the distinct points
    points: Ints  # [case, alternative]
    targets: Array  # the number of a class or of an alternative, or a value
    weights: Floats
    rows: Ints  # where in the data each case came from
    groups: Ints | None = None
    items: Ints | None = None  # [case, place]: the items to order, as the first alternative has it
    apart: "Cases | None" = None  # the same cases, with each condition beside its order

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def strata(self) -> Ints | None:
        return self.targets if self.task.classes else None

    def seen_by(self, kernel: ScaledKernel) -> "Cases":
        """A kernel that is linear in pairs or places would add a condition to its order, and so
        learn no link between the two. It multiplies them."""
        if self.apart is None:
            return self
        order = kernel.kernel.options(self.inputs.ranked.n_items).get("max_order")
        return self.apart if kernel.kernel.has_features or order in (1, 2) else self

    def tested(self, chosen: Ints, scores: Floats, task: "Task") -> Tested:
        answers = task.decide(scores)
        by_class = task.class_scores(scores)
        return Tested(self.targets[chosen], self.weights[chosen], answers, by_class)

    @cached_property
    def _kinds(self) -> Ints:
        answers: Ints = np.unique(self.targets, return_inverse=True)[1]
        if self.items is not None:
            answers = self.points[np.arange(len(self)), self.targets]
        keys = np.column_stack([np.sort(self.points, axis=1), answers])
        return np.unique(keys, axis=0, return_inverse=True)[1].ravel()

    @property
    def training_points(self) -> int:
        """The most that a solver can be given."""
        return int(self._kinds.max() + 1) * int(self.points.shape[1])

    def merged(self, chosen: Ints) -> Batch:
        _, firsts, numbers = np.unique(self._kinds[chosen], True, True)
        weights = np.bincount(numbers, self.weights[chosen]).astype(np.float64)
        targets = self.targets[chosen[firsts]]
        return Batch(self.points[chosen[firsts]], targets, self.task.costs(targets, weights))


class Task(ABC):
    """It holds no data, so a saved model has one too. Penalties come in ascending order."""

    name: ClassVar[str]
    subject: ClassVar[str] = "a label"
    default_penalties: ClassVar[tuple[float, ...]] = (0.01, 0.1, 1.0, 10.0, 100.0)
    metric = "accuracy"
    classes: tuple[str, ...] = ()
    question: Question | None = None

    @property
    def plain_name(self) -> str:
        return "majority"

    @abstractmethod
    def use(self, rows: int) -> Requirements:
        """What `solve` asks of a space of so many rows."""

    def seconds(self, rows: float, linear: float) -> float:
        """Of `solve` with one penalty, given those of one linear system on so many rows."""
        return 30 * CALL + linear

    def costs(self, targets: Array, weights: Floats) -> Floats:
        """What each training case weighs in `solve`."""
        return weights

    @property
    def sides(self) -> list[str]:
        """For each output, what a positive score speaks for. Empty if no rule can explain it."""
        return []

    @abstractmethod
    def solve(
        self, space: GramOperator, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        """`space` holds the batch's points, in their order."""

    @abstractmethod
    def solve_linear(
        self, space: LandmarkGram, batch: Batch, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        """On the features of all points, with a coefficient for each feature."""

    @abstractmethod
    def decide(self, scores: Floats) -> Array:
        """A target for each row of scores."""

    def class_scores(self, scores: Floats) -> Floats | None:
        """[row, class], higher for a likelier class."""
        return None

    @abstractmethod
    def spell(self, cases: Cases, chosen: Ints, answers: Array) -> list[Any]:
        """Targets or predictions as the user would write them."""

    @abstractmethod
    def predict(self, new: Points, scored: Callable[[Points], Floats]) -> Prediction: ...


class Dataset(ABC):
    """The rows that a task learns from. `notes` says what was left out of them."""

    task: Task
    inputs: Points
    notes: list[str]

    @abstractmethod
    def draw(self, protocol: Protocol, repeat: int) -> Cases:
        """The same object for each repeat, if nothing is drawn at random."""

    @abstractmethod
    def plain_guess(self, cases: Cases, split: Split) -> Array:
        """What doing nothing clever predicts for the test cases."""

    def affordable(self, protocol: Protocol, for_model: bool) -> Protocol:
        """With a sample, and a warning that says so, if all the rows would be too many."""
        return protocol

    def check_folds(self, cases: Cases, folds: int) -> None:
        units = len(cases) if cases.groups is None else len(np.unique(cases.groups))
        if units < folds:
            what = "rows" if cases.groups is None else "people or groups"
            raise DataError(f"{folds} folds need at least {folds} {what}, but there are {units}")


def group_numbers(groups: Any, inputs: Points) -> Ints | None:
    if groups is None:
        return None
    texts = as_labels(groups, inputs.ids, "--group")
    if (texts == "").any():
        raise DataError(f"{inputs.place(int(np.argmax(texts == '')))} has no value for --group")
    return np.unique(texts, return_inverse=True)[1]
