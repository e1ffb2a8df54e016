"""What a task supplies to be cross-validated and fitted, and what it reports of each method."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Generic

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rankkern.errors import DataError, PartialResultWarning, ReachError
from rankkern.learn.folds import Drawn, Fold
from rankkern.learn.model_file import SavedModel
from rankkern.learn.settings import Protocol, Settings, Stream
from rankkern.people.columns import Column, columns_of
from rankkern.people.labels import place_of
from rankkern.people.population import Population
from rankkern.people.weights import weight_notes
from rankkern.rankings.collection import Rankings
from rankkern.spelling import option
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources
from rankkern.support.results import plain
from rankkern.support.units import counted


@dataclass(frozen=True)
class PairedTest:
    """The mean difference with its 95% interval and two-sided p-value, given two folds or more."""

    against: str
    difference: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class Rule:
    above: str
    below: str
    favours: str
    weight: float  # as a share of the strongest rule's


@dataclass(frozen=True, kw_only=True, repr=False)
class Outcome:
    """How one kernel or baseline did. A field that does not apply to it is None."""

    name: str
    scores: list[float]  # by fold
    kernel: str | None = None
    scale: str | None = None
    options: dict[str, Any] | None = None  # those that no fold chose
    chosen: list[dict[str, Any]] | None = None  # by fold
    usual_choice: dict[str, Any] | None = None
    curve: list[dict[str, Any]] | None = None  # the score of each setting alone
    comparisons: list[PairedTest] | None = None
    rules: list[Rule] | None = None
    # Of a blend.
    components: list[dict[str, Any]] | None = None
    explanation: str | None = None
    # Of the probabilities that `rank` gives to pairs.
    log_loss: float | None = None
    accuracy: float | None = None
    confidence: float | None = None
    calibration: list[dict[str, float]] | None = None
    _answers: list[Array]  # by fold
    _tensors: dict[str, Floats] = field(default_factory=dict)  # learned weights, by class

    def __repr__(self) -> str:
        return f"<Outcome of {self.name}: {self.mean:.3f}>"

    @property
    def mean(self) -> float:
        return float(np.mean(self.scores))

    @property
    def sd(self) -> float:
        return sd_of(self.scores)

    def to_dict(self) -> dict[str, Any]:
        record = {"name": self.name, "mean": self.mean, "sd": self.sd} | plain(self)
        kept = ("scale",) if self.kernel else ()
        return {key: value for key, value in record.items() if value is not None or key in kept}


def sd_of(scores: Sequence[float] | Floats) -> float:
    return float(np.std(scores, ddof=1)) if len(scores) > 1 else 0.0


class Experiment(ABC, Generic[Drawn]):
    """One task on some people. `notes` tell the user what was chosen for them or left out."""

    task_name: str
    metric: str
    classes: tuple[str, ...] = ()
    penalties: list[float] | None = None

    def __init__(
        self, data: Rankings, settings: Settings, protocol: Protocol, resources: Resources
    ) -> None:
        self.settings = settings
        self.protocol = protocol
        self.resources = resources
        self.people = _population(data, settings)
        self.notes: list[str] = []
        if self.people.sites is None and not data.expanded and len(set(data.ids)) < len(data):
            self.people = replace(self.people, sites=np.unique(data.ids, return_inverse=True)[1])
            self.notes.append(
                f"Rows that share an id are kept in one fold; {option('group')} overrides that."
            )
        if settings.survey_weights is not None:
            self.notes += weight_notes(self.people.row_weights, self.people.row_counts)
        self._draws: dict[int, Drawn] = {}

    def draw(self, repeat: int) -> Drawn:
        """The samples of a repeat: the same object for all, unless they are drawn at random."""
        repeat = repeat if self._is_random else 0
        if repeat not in self._draws:
            self._draws[repeat] = self._draw(repeat)
        return self._draws[repeat]

    @property
    def _is_sampled(self) -> bool:
        return self.protocol.balance or (self.protocol.sample or math.inf) < self.people.people

    @property
    def _is_random(self) -> bool:
        return self._is_sampled

    def _people_of(self, repeat: int) -> Population:
        """Everyone, or the sample of this repeat."""
        if not self._is_sampled or self.protocol.sample is None:
            return self.people
        return self.people.draw(self.protocol.sample, self.protocol.rng(Stream.SAMPLE, repeat))

    def _note_left_out(self, why: str, rows: Ints, noun: str = "row") -> None:
        if len(rows):
            first = place_of(self.people.ids, int(rows[0]))
            self.notes.append(f"Left out for {why}: {counted(len(rows), noun)} (first: {first}).")

    @abstractmethod
    def _draw(self, repeat: int) -> Drawn: ...

    @abstractmethod
    def prepare_folds(self) -> None:
        """Refuse a cross-validation that cannot fit, and announce a long one."""

    def can_test(self, fold: Fold[Drawn]) -> bool:
        return True

    @abstractmethod
    def score(self, folds: Sequence[Fold[Drawn]]) -> tuple[list[Outcome], list[Outcome]]:
        """The outcome of each kernel, and of each baseline."""

    @abstractmethod
    def table(self, fold: Fold[Drawn], answers: dict[str, Array]) -> tuple[Ints, dict[str, Any]]:
        """The sample behind each test, and the truth and these answers as the user writes them."""

    @abstractmethod
    def fit(self) -> SavedModel:
        """One model of everyone, with the settings that do best on held-out people."""


def _population(data: Rankings, settings: Settings) -> Population:
    """Its sites are what a fold must keep whole: the data's sites and the groups, linked."""
    columns = columns_of(settings.columns, data.ids)
    people = Population.of(data, settings.survey_weights, counts=settings.counts, columns=columns)
    if settings.groups is None:
        return people
    groups = Column.of("group", settings.groups, data.ids, categorical=True).codes
    if groups.min() < 0:
        raise DataError(f"{data.place(int(groups.argmin()))} has no value for {option('group')}")
    if people.sites is not None:
        size = len(groups)
        links = coo_array((np.ones(size), (groups, size + people.sites)), shape=(2 * size,) * 2)
        groups = connected_components(links, directed=False)[1][groups]
    return replace(people, sites=groups)


@contextmanager
def solving() -> Iterator[None]:
    """Give results that do not depend on the threads, and no warning twice."""
    caught: list[warnings.WarningMessage] = []
    try:
        with serial_blas(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield
    except ReachError:  # the job did not go on without them after all
        caught = [each for each in caught if each.category is not PartialResultWarning]
        raise
    finally:
        for each in {str(each.message): each for each in caught}.values():
            warnings.warn(each.message, stacklevel=3)
