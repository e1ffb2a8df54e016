"""What a kernel machine is asked to predict, from which samples, and how that is scored."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rankkern.errors import DataError
from rankkern.learn.folds import Draw
from rankkern.operators import GramOperator, LandmarkGram, Requirements, ScaledKernel
from rankkern.people.points import Points
from rankkern.spelling import option
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.prices import CALL
from rankkern.support.results import Tabular
from rankkern.support.units import counted

# For each ascending penalty: coefficients [point or feature, output], and the intercepts.
Path = Iterator[tuple[Floats, Floats]]


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Tabular):
    """A class, number or order for each row, and its `scores`, one for each of `names`.

    A model that was fitted for them also gives `probabilities`, by class, or each number's `sd`.
    """

    values: list[Any]
    scores: Floats
    names: list[str]
    probabilities: Mapping[str, Floats] = field(default_factory=dict)
    sd: Floats | None = None

    def __repr__(self) -> str:
        return f"<Prediction for {counted(len(self.values), 'row')}>"

    def __iter__(self) -> Iterator[Any]:
        return iter((self.values, self.scores, self.names))

    def to_columns(self) -> dict[str, Any]:
        columns = {"prediction": self.values} | ({} if self.sd is None else {"sd": self.sd})
        columns |= {f"probability {name}": each for name, each in self.probabilities.items()}
        return columns | {f"score {name}": self.scores[:, at] for at, name in enumerate(self.names)}


class Batch(NamedTuple):
    """Different samples, each with the weight of all its copies."""

    points: Ints  # [sample, alternative]
    targets: Array
    weights: Floats


class Tested(NamedTuple):
    truths: Array
    weights: Floats
    answers: Array
    class_scores: Floats | None = None  # [sample, class]; None if none is told from another


class Task(ABC):
    """How scores are fitted and read. It holds no data, so a saved model has one too."""

    name: ClassVar[str]
    default_penalties: ClassVar[tuple[float, ...]] = (0.01, 0.1, 1.0, 10.0, 100.0)
    metric = "accuracy"
    classes: tuple[str, ...] = ()
    uses_rankings = True  # of a new row

    @property
    def sides(self) -> list[str]:
        """For each output, what a positive score speaks for. Empty if no rule can explain it."""
        return []

    @property
    def cells(self) -> int:
        """About how many numbers the prediction of one row holds at once."""
        return len(self.sides) + len(self.classes)

    @abstractmethod
    def needs(self, rows: int) -> Requirements:
        """What `solve` asks of an operator on so many rows."""

    def seconds(self, rows: float, linear: float) -> float:
        """The time of `solve` with one penalty, given that of a linear system on so many rows."""
        return 30 * CALL + linear

    def costs(self, targets: Array, weights: Floats) -> Floats:
        """What each training sample weighs in `solve`."""
        return weights

    @abstractmethod
    def solve(self, gram: GramOperator, batch: Batch, penalties: Sequence[float]) -> Path:
        """A coefficient for each of the batch's points, which `gram` holds in their order."""

    @abstractmethod
    def solve_linear(self, gram: LandmarkGram, batch: Batch, penalties: Sequence[float]) -> Path:
        """A coefficient for each feature of `gram`, which holds all points."""

    @abstractmethod
    def decide(self, scores: Floats) -> Array:
        """A target for each row of scores."""

    def class_scores(self, scores: Floats) -> Floats | None:
        """[row, class], higher for a likelier class."""
        return None

    @abstractmethod
    def predict(self, new: Points, scored: Callable[[Points], Floats]) -> Prediction:
        """The answers for new rows, from a function that scores any points."""

    def to_dict(self) -> dict[str, Any]:
        """Its keys of a model file."""
        return {}


@dataclass(frozen=True, eq=False, kw_only=True)
class Samples(Draw):
    """A sample has one point, or one for each order that it could take."""

    task: Task
    inputs: Points  # the distinct points
    points: Ints  # [sample, alternative]
    targets: Array  # the number of a class or of an alternative, or a value

    def seen_by(self, kernel: ScaledKernel) -> "Samples":
        """The same samples, with the points that suit this kernel."""
        return self

    def _answer_keys(self) -> Ints:
        return np.unique(self.targets, return_inverse=True)[1]

    @cached_property
    def _kinds(self) -> Ints:
        """Equal for samples that a solver cannot tell apart."""
        kinds = self._answer_keys()
        for points in np.sort(self.points, axis=1).T:  # one key sorts far quicker than a row
            kinds = np.unique(points * (kinds.max() + 1) + kinds, return_inverse=True)[1]
        return kinds

    @property
    def training_points(self) -> int:
        """The most that a solver can be given."""
        return int(self._kinds.max() + 1) * int(self.points.shape[1])

    def merged(self, chosen: Ints) -> Batch:
        _, firsts, kinds = np.unique(self._kinds[chosen], return_index=True, return_inverse=True)
        weights = np.bincount(kinds, self.weights[chosen]).astype(np.float64)
        targets = self.targets[chosen[firsts]]
        return Batch(self.points[chosen[firsts]], targets, self.task.costs(targets, weights))


class Metric(NamedTuple):
    score: Callable[[Tested], float]  # what is reported of a test fold
    loss: Callable[[Tested], float]  # what the inner folds add up and minimise


def _mistakes(tested: Tested) -> float:
    return float((tested.answers != tested.truths) @ tested.weights)


def _accuracy(tested: Tested) -> float:
    return float(np.average(tested.answers == tested.truths, weights=tested.weights))


def _balanced_accuracy(tested: Tested) -> float:
    totals = np.bincount(tested.truths, tested.weights)
    right = np.bincount(tested.truths, tested.weights * (tested.answers == tested.truths))
    return float(np.mean(right[totals > 0] / totals[totals > 0]))


def _auc(tested: Tested) -> float:
    """The mean over each class and each other one of how well its own score tells the two apart.

    This is the measure M of Hand & Till (2001).
    """
    from sklearn.metrics import roc_auc_score

    truths, weights, _, scores = tested
    if scores is None:
        return 0.5
    areas = []
    for one, other in itertools.permutations(np.unique(truths), 2):
        rows = (truths == one) | (truths == other)
        areas.append(
            roc_auc_score(truths[rows] == one, scores[rows, one], sample_weight=weights[rows])
        )
    return float(np.mean(areas))


def _auc_loss(tested: Tested) -> float:
    """An inner fold of one class favours no setting."""
    return -_auc(tested) if np.ptp(tested.truths) else 0.0


def _squared_errors(tested: Tested) -> float:
    return float((tested.answers - tested.truths) ** 2 @ tested.weights)


def _r2(tested: Tested) -> float:
    if not np.ptp(tested.truths):
        raise DataError(
            f"R² needs two different values in each test fold; lower {option('folds')}, "
            f"or use {option('metric', 'mae')}"
        )
    mean = np.average(tested.truths, weights=tested.weights)
    return 1 - _squared_errors(tested) / float((tested.truths - mean) ** 2 @ tested.weights)


def _absolute_errors(tested: Tested) -> float:
    return float(np.abs(tested.answers - tested.truths) @ tested.weights)


METRICS = {
    "accuracy": Metric(_accuracy, _mistakes),
    "balanced-accuracy": Metric(_balanced_accuracy, lambda fold: -_balanced_accuracy(fold)),
    "auc": Metric(_auc, _auc_loss),
    "r2": Metric(_r2, _squared_errors),
    "mae": Metric(lambda fold: _absolute_errors(fold) / fold.weights.sum(), _absolute_errors),
}
