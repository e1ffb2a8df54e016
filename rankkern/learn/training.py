"""Fit one model to all the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rankkern.learn.calibration import Calibration
from rankkern.learn.metrics import Tested
from rankkern.learn.model import Model
from rankkern.learn.protocol import Protocol, Split, make_splits
from rankkern.learn.selection.attempts import attempting
from rankkern.learn.selection.costs import announce_search
from rankkern.learn.selection.grids import GridPoint, KernelGrid
from rankkern.learn.selection.trainers import Fit, TrainerFactory
from rankkern.learn.spread import Spread
from rankkern.learn.tasks.base import Cases, Dataset
from rankkern.learn.tasks.classify import Classification, LeastSquares
from rankkern.operators.kernel import Expansion, ScaledKernel
from rankkern.support.arrays import Floats, Ints
from rankkern.support.parallel import in_order


def model_splits(dataset: Dataset, cases: Cases, protocol: Protocol) -> list[Split]:
    dataset.check_folds(cases, protocol.folds)
    rows = np.arange(len(cases))
    rng = protocol.random(0, 0)
    return make_splits(rows, protocol.folds, cases.strata, cases.groups, rng)


def best_choice(
    dataset: Dataset,
    cases: Cases,
    grids: Sequence[KernelGrid],
    penalties: Sequence[float],
    trainers: TrainerFactory,
) -> tuple[KernelGrid, GridPoint, float]:
    """Among all kernels, settings and penalties, by cross-validation."""
    protocol = trainers.protocol
    options = [(g, point) for g in grids for point in g.points]
    workers = min(trainers.room(grid.points[0].method, [cases])[1] for grid in grids)
    losses = np.full((len(options), len(penalties)), np.inf)
    if losses.size > 1:
        splits = model_splits(dataset, cases, protocol)
        announce_search(grids, cases, trainers, 1, len(splits) * len(penalties))

        def total_losses(point: GridPoint) -> Floats:
            trainer = trainers.of(point.method, cases)
            found = in_order(lambda s: trainer(s.train).losses(s, penalties), splits, workers)
            return np.asarray(sum(found))

        for at, (grid, point) in enumerate(options):
            with attempting(grid, point):
                losses[at] = total_losses(point)
            trainers.resources.progress("Settings", at + 1, len(options))
    best, penalty = divmod(int(losses.argmin()), len(penalties))
    return *options[best], penalties[penalty]


def calibrate(
    dataset: Dataset, cases: Cases, point: GridPoint, penalty: float, trainers: TrainerFactory
) -> Calibration:
    """On the scores that each row gets from the folds that leave it out."""
    assert isinstance(cases.task, Classification)
    trainer = trainers.of(point.method, cases)

    def tested(split: Split) -> Tested:
        # Scores grow with the rows under a small penalty, so a fold makes up for those it lacks.
        own = penalty * cases.weights.sum() / cases.weights[split.train].sum()
        return next(trainer(split.train).test(split, [own]))

    splits = model_splits(dataset, cases, trainers.protocol)
    folds = in_order(tested, splits, trainers.room(point.method, [cases])[1])
    truths, weights, _, scores = map(np.concatenate, zip(*folds, strict=True))
    return Calibration.of(scores, truths, weights, cases.task.class_weights(truths, weights))


def _spread(cases: Cases, fit: Fit, penalty: float, numbers: Ints) -> Spread:
    _, targets, weights = cases.merged(np.arange(len(cases)))
    variance = float(fit.coefficients[:, 0] @ (targets - fit.intercepts[0]) / weights.sum())
    return Spread(variance, penalty, np.bincount(numbers, weights).astype(np.float64))


def fit_choice(
    cases: Cases,
    grid: KernelGrid,
    point: GridPoint,
    penalty: float,
    trainers: TrainerFactory,
    sd: bool = False,
    **others: Any,
) -> Model:
    """`others` are the model's calibration, and its fields that say how new rows are read."""
    everyone = np.arange(len(cases))
    trainer = trainers.of(point.method, cases)(everyone)
    fit = next(trainer.fit(everyone, [penalty]))
    points, numbers = np.unique(fit.support, return_inverse=True)
    coefficients = np.zeros((len(points), fit.coefficients.shape[1]))
    np.add.at(coefficients, numbers, fit.coefficients)
    kept = np.asarray(coefficients.any(axis=1) | sd)
    kept[0] = True  # a constant model still needs a row to hold its items and columns
    coefficients = coefficients if kept.all() else coefficients[kept]
    if isinstance(point.method, ScaledKernel):
        parts = [Expansion(point.method, coefficients, fit.intercepts)]
    else:
        kernels = [ScaledKernel("high-order", {"weights": each}, "raw") for each in fit.tensors]
        parts = [
            Expansion(kernel, coefficients[:, [at]], fit.intercepts[[at]])
            for at, kernel in enumerate(kernels)
        ]
    count = trainers.protocol.landmarks
    return Model(
        cases.task.name,
        grid.name,
        point.tuned | {"C": penalty} | ({"landmarks": count} if count else {}),
        trainer.cases.inputs.take(points[kept]),
        tuple(parts),
        cases.task.classes,
        bool(fit.tensors),
        cases.task.question,
        least_squares=isinstance(cases.task, LeastSquares),
        spread=_spread(cases, fit, penalty, numbers) if sd else None,
        **others,
    )
