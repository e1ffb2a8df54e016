"""Fit a task under one kernel to any of the cases, and score the others."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from rankkern.errors import OptionError, ReachError
from rankkern.learn.metrics import METRICS, Tested
from rankkern.learn.protocol import Protocol, Split
from rankkern.learn.solvers.placements import Placements
from rankkern.learn.solvers.weights import Learning
from rankkern.learn.tasks.base import Cases, Task
from rankkern.learn.tasks.classify import Classification
from rankkern.operators.choice import OperatorPlan, plan_operator
from rankkern.operators.gram import GramOperator
from rankkern.operators.kernel import ScaledKernel
from rankkern.operators.landmarks import LandmarkGram
from rankkern.support.arrays import Floats, Ints
from rankkern.support.resources import Resources, memory_need, no_progress

_LEARNING_FITS = 8  # SVMs behind one set of learned weights: from 1 to 10


@dataclass(frozen=True)
class Fit:
    """A point's scores are its kernel values with `support`, times these coefficients."""

    support: Ints
    coefficients: Floats
    intercepts: Floats
    tensors: tuple[Floats, ...] = ()  # learned weights, which give each output a kernel of its own


class Trainer(ABC):
    """All that cross-validation knows of a kernel. Several threads may use one at once."""

    cases: Cases

    @property
    def task(self) -> Task:
        return self.cases.task

    @abstractmethod
    def fit(self, train: Ints, penalties: Sequence[float]) -> Iterator[Fit]:
        """One fit for each penalty, in ascending order."""

    @abstractmethod
    def scores(self, fit: Fit, points: Ints) -> Floats:
        """[point, output], without the intercepts."""

    def test(self, split: Split, penalties: Sequence[float]) -> Iterator[Tested]:
        for fit in self.fit(split.train, penalties):
            scores = self.scores(fit, self.cases.points[split.test].ravel()) + fit.intercepts
            yield self.cases.tested(split.test, scores.reshape(len(split.test), -1), self.task)

    def losses(self, split: Split, penalties: Sequence[float]) -> Floats:
        return np.array([METRICS[self.task.metric].loss(x) for x in self.test(split, penalties)])


@dataclass
class SpaceTrainer(Trainer):
    cases: Cases
    space: GramOperator

    def fit(self, train: Ints, penalties: Sequence[float]) -> Iterator[Fit]:
        batch = self.cases.merged(train)
        support = batch.points.ravel()
        path = self.task.solve(self.space.take(support), batch, penalties)
        return (Fit(support, *solution) for solution in path)

    def scores(self, fit: Fit, points: Ints) -> Floats:
        return self.space.part_times(points, fit.support, fit.coefficients)


@dataclass
class LandmarkTrainer(Trainer):
    cases: Cases
    space: LandmarkGram

    def fit(self, train: Ints, penalties: Sequence[float]) -> Iterator[Fit]:
        space = self.space
        path = self.task.solve_linear(space, self.cases.merged(train), penalties)
        return (Fit(space.landmarks, space.projection @ slopes, levels) for slopes, levels in path)

    def scores(self, fit: Fit, points: Ints) -> Floats:
        return self.space.features_times(self.space.of_landmarks.T @ fit.coefficients)[points]


class WeightTrainer(Trainer):
    """Learns U afresh from each set of training rows: for each class, if there are over two."""

    def __init__(self, cases: Cases, learning: Learning) -> None:
        self.cases = cases
        self._learning = learning
        self._placed = Placements(cases.inputs.ranked, learning.order)

    @property
    def task(self) -> Task:
        return Classification(self.cases.task.classes, True, self.cases.task.metric)

    def fit(self, train: Ints, penalties: Sequence[float]) -> Iterator[Fit]:
        points, targets, weights = self.cases.merged(train)
        paths = [
            self._learning.path(self._placed, points[:, 0], targets == each, weights, penalties)
            for each in map(self.task.classes.index, self.task.sides)
        ]
        shape = (self._learning.n,) * self._learning.order
        return (
            Fit(
                points[:, 0],
                np.column_stack([model.coefficients for model in models]),
                np.array([model.intercept for model in models]),
                tuple(model.tensor.reshape(shape) for model in models),
            )
            for models in zip(*paths, strict=True)
        )

    def scores(self, fit: Fit, points: Ints) -> Floats:
        on_items = self._placed.on_items
        return np.column_stack(
            [
                on_items(tensor.ravel(), points) @ (own @ on_items(tensor.ravel(), fit.support))
                for tensor, own in zip(fit.tensors, fit.coefficients.T, strict=True)
            ]
        )


@dataclass
class TrainerFactory:
    """Makes trainers within the memory, and keeps the time that their spaces took."""

    resources: Resources
    protocol: Protocol
    gram_seconds: float = field(default=0.0, init=False)

    def room(self, method: ScaledKernel | Learning, draws: Sequence[Cases]) -> tuple[int, int]:
        """How many of these draws may hold their spaces at once, and how many folds may run."""
        needs = [self._need(method, cases) for cases in draws]
        held, each = map(max, zip(*needs, strict=True))
        workers = self.resources.workers_within(held, each)
        spare = self.resources.memory - workers * each
        return int(max(1, min(spare / 2 / max(held, 1), 4 * workers))), workers

    def seconds(self, method: ScaledKernel | Learning, cases: Cases) -> tuple[float, float]:
        """To build the space, which is infinite if that is out of reach, and to fit once."""
        share = (1 - 1 / self.protocol.folds) * (1 - 1 / self.protocol.inner_folds)
        rows = share * cases.training_points
        if isinstance(method, Learning):
            return 0.0, _LEARNING_FITS * cases.task.seconds(rows, math.inf)
        binding = self._bind(method, cases := cases.seen_by(method))
        solve = share**2 * binding.solve_seconds
        if self.protocol.landmarks:  # each fold has its own
            return self.protocol.folds * binding.seconds, solve
        return binding.seconds, cases.task.seconds(rows, solve)

    def reaches(self, kernel: ScaledKernel, cases: Cases) -> bool:
        with suppress(ReachError):
            return math.isfinite(self.seconds(kernel, cases)[0])
        return False

    def _need(self, method: ScaledKernel | Learning, cases: Cases) -> tuple[float, float]:
        if isinstance(method, ScaledKernel):
            binding = self._bind(method, cases.seen_by(method))
            return binding.shared_bytes, binding.worker_bytes
        if self.protocol.landmarks:
            raise OptionError("learned weights take no --landmarks")
        data, memory = cases.inputs.ranked, self.resources.memory
        tuples = data.n_items**method.order
        held = 8.0 * tuples * (tuples * (len(data.rows.shapes) + 3) + 3 * len(data))
        if held + (each := 16.0 * cases.training_points**2) > memory:
            raise ReachError(
                f"learning weights from {len(data):,} rankings of {len(data.rows.shapes):,} shapes "
                f"needs {memory_need(held + each, memory)}; draw fewer rows with --sample"
            )
        return held, each

    def _bind(self, kernel: ScaledKernel, cases: Cases) -> OperatorPlan:
        protocol = self.protocol
        task = cases.task
        memory = self.resources.memory
        use = replace(
            task.use(cases.training_points), landmarks=protocol.landmarks, seed=protocol.seed
        )
        # Beyond one output: the coefficients, and the scores of the rows that test them.
        outputs = 16.0 * len(task.sides[1:]) * len(cases)
        if outputs >= memory:
            instead = f", or use {use.instead}" if use.instead else ""
            raise ReachError(
                f"{len(task.sides):,} scores for each of {len(cases):,} rows need "
                f"{memory_need(outputs, memory)}. Raise it{instead}."
            )
        spare = replace(self.resources, memory=memory - int(outputs), progress=no_progress)
        binding = plan_operator(kernel, cases.inputs, spare, use)
        return replace(binding, worker_bytes=binding.worker_bytes + outputs)

    def of(self, method: ScaledKernel | Learning, cases: Cases) -> Callable[[Ints], Trainer]:
        """Takes a fold's training cases, since landmarks come from those alone."""
        cases = cases if isinstance(method, Learning) else cases.seen_by(method)

        def trainer(train: Ints) -> Trainer:
            if isinstance(method, Learning):
                return WeightTrainer(cases, method)
            each = np.repeat(cases.weights[train], cases.points.shape[1])
            start = time.perf_counter()
            weights = np.bincount(cases.points[train].ravel(), each).astype(np.float64)
            space = self._bind(method, cases).build(weights)
            self.gram_seconds += time.perf_counter() - start
            if isinstance(space, LandmarkGram):
                return LandmarkTrainer(cases, space)
            return SpaceTrainer(cases, space)

        if self.protocol.landmarks:
            return trainer
        shared = trainer(np.arange(len(cases)))
        return lambda _: shared
