"""Fit one model to all the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rankkern.learn.model import Model
from rankkern.learn.protocol import make_splits
from rankkern.learn.selection.attempts import attempting
from rankkern.learn.selection.grids import GridPoint, KernelGrid
from rankkern.learn.selection.trainers import TrainerFactory
from rankkern.learn.tasks.base import Cases, Dataset
from rankkern.spaces.kernel import Expansion, ScaledKernel
from rankkern.support.arrays import Floats
from rankkern.support.parallel import in_order


def best_choice(
    dataset: Dataset,
    cases: Cases,
    grids: Sequence[KernelGrid],
    penalties: Sequence[float],
    trainers: TrainerFactory,
) -> tuple[KernelGrid, GridPoint, float]:
    """Among all kernels, settings and penalties, by cross-validation."""
    protocol, options = trainers.protocol, [(g, point) for g in grids for point in g.points]
    workers = min(trainers.room(grid.points[0].method, [cases])[1] for grid in grids)
    losses = np.full((len(options), len(penalties)), np.inf)
    if losses.size > 1:
        dataset.check_folds(cases, protocol.folds)
        rows, rng = np.arange(len(cases)), protocol.random(0, 0)
        splits = make_splits(rows, protocol.folds, cases.strata, cases.groups, rng)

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


def fit_choice(
    cases: Cases,
    grid: KernelGrid,
    point: GridPoint,
    penalty: float,
    trainers: TrainerFactory,
    **reading: Any,
) -> Model:
    """`reading` holds the model's fields that say how new rows are read."""
    everyone = np.arange(len(cases))
    fit = trainers.of(point.method, cases)(everyone).fit(everyone, [penalty])[0]
    points, numbers = np.unique(fit.support, return_inverse=True)
    coefficients = np.zeros((len(points), fit.coefficients.shape[1]))
    np.add.at(coefficients, numbers, fit.coefficients)
    kept = np.abs(coefficients).sum(axis=1) > 0
    kept[0] = True  # a constant model still needs a row to hold its items and columns
    coefficients = coefficients[kept]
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
        cases.inputs.take(points[kept]),
        tuple(parts),
        cases.task.classes,
        bool(fit.tensors),
        cases.task.question,
        **reading,
    )
