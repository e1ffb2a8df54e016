"""What every kernel machine does, the samples that it is fitted to, and what it predicts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rankkern.errors import DataError
from rankkern.learn.folds import Draw
from rankkern.learn.settings import Protocol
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


class Machine(ABC):
    """How scores are fitted and read. It holds no data, so a saved model has one too."""

    task: ClassVar[str]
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

    def points_of(self, new: Points, support: Points) -> Points:
        """The points to score for new rows, in the form of a model's `support`."""
        return new

    @abstractmethod
    def predict(self, scores: Floats, items: Sequence[str]) -> Prediction:
        """The answers for new rows, from the scores of `points_of` them."""

    def to_dict(self) -> dict[str, Any]:
        """Its keys of a model file."""
        return {}


@dataclass(frozen=True, eq=False, kw_only=True)
class Samples(Draw):
    """A sample has one point, or one for each order that it could take."""

    machine: Machine
    inputs: Points  # the distinct points
    points: Ints  # [sample, alternative]
    targets: Array  # the number of a class or of an alternative, or a value

    @property
    def classes(self) -> Ints | None:
        return self.targets if self.machine.classes else None

    def check_folds(self, protocol: Protocol) -> None:
        folds = protocol.folds
        sampled = protocol.sample or protocol.balance
        unit = "row" if self.unit_count() == len(self) else "group"
        for number, name in enumerate(self.machine.classes):
            if (size := self.unit_count(np.flatnonzero(self.targets == number))) < folds:
                raise DataError(
                    f"the class {name!r} has {counted(size, unit)}"
                    f"{' in a sample' if sampled else ''}, fewer than the {folds} folds; "
                    f"lower {option('folds')}, or merge or drop the class"
                )
        super().check_folds(protocol)

    def seen_by(self, kernel: ScaledKernel) -> "Samples":
        """The same samples, with the points that suit this kernel."""
        return self

    def people_behind(self, points: Ints) -> Points:
        """One point for each row of the data that has any of these."""
        chosen = np.flatnonzero(np.isin(self.points, points).any(axis=1))
        firsts = chosen[np.unique(self.rows[chosen], return_index=True)[1]]
        return self.inputs.take(self.points[firsts, 0])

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
        return Batch(self.points[chosen[firsts]], targets, self.machine.costs(targets, weights))
