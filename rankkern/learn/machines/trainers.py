"""Fit a machine under one kernel to some of the samples, and score the others.

Whatever a kernel takes from the data, it takes from the training samples alone: the columns'
scales, an automatic width, the landmarks, and learned weights.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rankkern.errors import OptionError
from rankkern.learn.folds import Fold, Split
from rankkern.learn.grids import LearnedBlend, LearnedTensor, Method
from rankkern.learn.machines.base import Samples
from rankkern.learn.machines.metrics import METRICS, Tested
from rankkern.learn.machines.tensors import Placements, check_order, tensor_path
from rankkern.learn.settings import Protocol
from rankkern.operators import GramOperator, LandmarkGram, OperatorPlan, ScaledKernel, plan_operator
from rankkern.operators.blend import Explanation, learn_blend
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints
from rankkern.support.parallel import in_order
from rankkern.support.resources import Resources, no_progress

Result = TypeVar("Result")

_TENSOR_FITS = 8  # SVMs behind one learned tensor: from 1 to 10
_BLEND_SECONDS = 2.0  # to learn a blend's weights
_BLEND_PRICED = 30  # samples from which a blend is learned merely to be priced


class Fit(NamedTuple):
    """A point's scores are its kernel values with `support`, times these coefficients."""

    support: Ints
    coefficients: Floats
    intercepts: Floats
    kernels: tuple[ScaledKernel, ...]  # one for all outputs, or one for each


@dataclass(kw_only=True)
class Trainer(ABC):
    """All that cross-validation knows of a kernel. Several threads may use one at once."""

    samples: Samples
    widths: dict[str, Any] = field(default_factory=dict)  # that were `auto`
    explanation: Explanation | None = None  # of a blend

    @abstractmethod
    def fit(self, train: Ints, penalties: Sequence[float]) -> Iterator[Fit]:
        """One fit for each penalty, in ascending order."""

    @abstractmethod
    def scores(self, fit: Fit, points: Ints) -> Floats:
        """[point, output], without the intercepts."""

    def test(self, split: Split, penalties: Sequence[float]) -> Iterator[Tested]:
        samples, machine = self.samples, self.samples.machine
        for fit in self.fit(split.train, penalties):
            scores = self.scores(fit, samples.points[split.test].ravel()) + fit.intercepts
            scores = scores.reshape(len(split.test), -1)
            yield Tested(
                truths=samples.targets[split.test],
                weights=samples.weights[split.test],
                answers=machine.decide(scores),
                class_scores=machine.class_scores(scores),
            )

    def losses(self, split: Split, penalties: Sequence[float]) -> Floats:
        loss = METRICS[self.samples.machine.metric].loss
        return np.array([loss(tested) for tested in self.test(split, penalties)])


@dataclass(kw_only=True)
class GramTrainer(Trainer):
    kernel: ScaledKernel
    gram: GramOperator

    def fit(self, train: Ints, penalties: Sequence[float]) -> Iterator[Fit]:
        gram, machine = self.gram, self.samples.machine
        batch = self.samples.merged(train)
        if isinstance(gram, LandmarkGram):
            for slopes, intercepts in machine.solve_linear(gram, batch, penalties):
                yield Fit(gram.landmarks, gram.projection @ slopes, intercepts, (self.kernel,))
        else:
            support = batch.points.ravel()
            for coefficients, intercepts in machine.solve(gram.take(support), batch, penalties):
                yield Fit(support, coefficients, intercepts, (self.kernel,))

    def scores(self, fit: Fit, points: Ints) -> Floats:
        if isinstance(self.gram, LandmarkGram):
            return self.gram.features_times(self.gram.of_landmarks.T @ fit.coefficients)[points]
        return self.gram.part_times(points, fit.support, fit.coefficients)


@dataclass(kw_only=True)
class TensorTrainer(Trainer):
    """Learns U afresh from each set of training rows: for each class, if there are over two."""

    method: str
    placed: Placements

    def fit(self, train: Ints, penalties: Sequence[float]) -> Iterator[Fit]:
        machine = self.samples.machine
        points, targets, weights = self.samples.merged(train)
        paths = [
            tensor_path(self.method, self.placed, points[:, 0], targets == each, weights, penalties)
            for each in map(machine.classes.index, machine.sides)
        ]
        for models in zip(*paths, strict=True):
            tensors, coefficients, intercepts = map(np.array, zip(*models, strict=True))
            options = ({"weights": each.reshape(self.placed.shape)} for each in tensors)
            kernels = tuple(ScaledKernel("high-order", each, "raw") for each in options)
            yield Fit(points[:, 0], coefficients.T, intercepts, kernels)

    def scores(self, fit: Fit, points: Ints) -> Floats:
        columns = []
        for kernel, coefficients in zip(fit.kernels, fit.coefficients.T, strict=True):
            features = partial(self.placed.on_items, kernel.options["weights"].ravel())
            columns.append(features(points) @ (coefficients @ features(fit.support)))
        return np.column_stack(columns)


class Cost(NamedTuple):
    """Of one method on one draw, on one core."""

    held_bytes: float
    solver_bytes: float
    build_seconds: float  # infinite if the kernel is out of reach
    fit_seconds: float
    shared: bool  # whether one trainer can serve every fold


@dataclass(frozen=True)
class Trainers:
    """Makes trainers, and runs folds on as many threads as the memory allows."""

    protocol: Protocol
    resources: Resources

    def map(
        self,
        work: Callable[[Trainer, Fold[Any]], Result],
        method: Method,
        folds: Sequence[Fold[Any]],
    ) -> Iterator[Result]:
        """What `work` gives for each fold, with a trainer that has not seen the fold's test."""
        for samples, group in groupby(folds, key=lambda fold: fold.draw):
            cost = self.cost(method, samples)
            if self.protocol.holdout or not cost.shared:
                workers = self.resources.workers_within(0, cost.held_bytes + cost.solver_bytes)
                yield from in_order(
                    lambda fold: work(self.trainer(method, fold.draw, fold.train), fold),
                    folds,
                    workers,
                )
                return
            workers = self.resources.workers_within(cost.held_bytes, cost.solver_bytes)
            shared = partial(work, self.trainer(method, samples, np.arange(len(samples))))
            yield from in_order(shared, list(group), workers)
            del shared  # before the next matrix takes its room

    def trainer(self, method: Method, samples: Samples, train: Ints) -> Trainer:
        """A trainer for all the samples, whose kernel is settled by those of `train`."""
        if isinstance(method, LearnedTensor):
            placed = Placements(samples.inputs.ranked, method.order)
            return TensorTrainer(samples=samples, method=method.method, placed=placed)
        kernel, explanation = self.settle(method, samples, train)
        samples = samples.seen_by(kernel)
        points = samples.points[train]
        columns = {name: c.standardised(points[:, 0]) for name, c in samples.inputs.columns.items()}
        if columns:
            samples = replace(samples, inputs=replace(samples.inputs, columns=columns))
        weights = np.bincount(points.ravel(), samples.weights[train].repeat(points.shape[1]))
        named = method.options if isinstance(method, ScaledKernel) else {}
        return GramTrainer(
            samples=samples,
            kernel=kernel,
            gram=self._plan(kernel, samples).build(weights.astype(np.float64)),
            widths={key: x for key, x in kernel.options.items() if x is not named.get(key)},
            explanation=explanation,
        )

    def settle(
        self, method: ScaledKernel | LearnedBlend, samples: Samples, train: Ints
    ) -> tuple[ScaledKernel, Explanation | None]:
        """The kernel, with the widths or the weights that these samples give it."""
        if isinstance(method, ScaledKernel) and not method.is_auto:
            return method, None
        quiet = replace(self.resources, progress=no_progress)
        points = samples.inputs.take(samples.points[train].ravel())
        if isinstance(method, ScaledKernel):
            return method.with_widths(points, quiet), None
        blend, explanation = learn_blend(
            points,
            samples.targets[train],
            quiet,
            classes=bool(samples.machine.classes),
            places=method.places,
            sites=samples.units[train],
            weights=samples.weights[train],
            seed=self.protocol.seed,
        )
        return ScaledKernel(blend, {}, "raw", method.join), explanation

    def cost(self, method: Method, samples: Samples) -> Cost:
        """What a trainer will take. Refuses one that cannot fit the memory."""
        protocol, machine = self.protocol, samples.machine
        share = (1 - 1 / protocol.folds) * (1 - 1 / protocol.inner_folds)
        rows = share * samples.training_points
        if isinstance(method, LearnedTensor):
            held, solver = self._tensor_bytes(method.order, samples)
            return Cost(held, solver, 0.0, _TENSOR_FITS * machine.seconds(rows, math.inf), True)
        blended = isinstance(method, LearnedBlend)
        some = np.arange(len(samples))[: _BLEND_PRICED if blended else None]
        kernel = self.settle(method, samples, some)[0]
        plan = self._plan(kernel, samples.seen_by(kernel))
        solve = share**2 * plan.solve_seconds
        measured = any(each.centre is not None for each in samples.inputs.columns.values())
        return Cost(
            held_bytes=plan.shared_bytes,
            solver_bytes=plan.worker_bytes,
            build_seconds=plan.seconds + (_BLEND_SECONDS if blended else 0),
            fit_seconds=solve if protocol.landmarks else machine.seconds(rows, solve),
            shared=kernel is method and not measured and not protocol.landmarks,
        )

    def _tensor_bytes(self, order: int, samples: Samples) -> tuple[float, float]:
        data = samples.inputs.ranked
        check_order(order, data.n_items)
        if self.protocol.landmarks:
            raise OptionError(f"learned weights take no {option('landmarks')}")
        tuples = data.n_items**order
        held = 8.0 * tuples * (tuples * (len(data.rows.shapes) + 3) + 3 * len(data))
        solver = 16.0 * samples.training_points**2
        what = f"learning weights from {len(data):,} rankings of {len(data.rows.shapes):,} shapes"
        self.resources.require(held + solver, what, f"Draw fewer rows with {option('sample')}.")
        return held, solver

    def _plan(self, kernel: ScaledKernel, samples: Samples) -> OperatorPlan:
        needs = samples.machine.needs(samples.training_points)
        needs = replace(needs, landmarks=self.protocol.landmarks, seed=self.protocol.seed)
        # Beyond one output: the coefficients, and the scores of the rows that test them.
        outputs = len(samples.machine.sides)
        size = 16.0 * max(0, outputs - 1) * len(samples)
        advice = f"Raise it, or use {needs.instead}." if needs.instead else "Raise it."
        self.resources.require(
            size, f"{outputs:,} scores for each of {len(samples):,} rows", advice
        )
        memory = self.resources.memory - int(size)
        spare = replace(self.resources, memory=memory, progress=no_progress)
        plan = plan_operator(kernel, samples.inputs, spare, needs)
        return replace(plan, worker_bytes=plan.worker_bytes + size)
