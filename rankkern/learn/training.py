"""Fit one model to all the rows."""

from collections.abc import Sequence

import numpy as np

from rankkern.learn.cases import Cases, Task
from rankkern.learn.contenders import Contender, Setting
from rankkern.learn.machines import Trainer
from rankkern.learn.model import Model, Part
from rankkern.learn.protocol import Protocol, make_splits
from rankkern.learn.search import Workshop, inner_losses, unless_out_of_reach
from rankkern.learn.similarity import Similarity
from rankkern.support.arrays import Floats
from rankkern.support.parallel import in_order


def fit_best(
    task: Task,
    contenders: Sequence[Contender],
    penalties: Sequence[float],
    protocol: Protocol,
    workshop: Workshop,
) -> Model:
    """Choose among all kernels, settings and penalties by cross-validation, then fit."""
    cases = task.draw(protocol, 0)
    _, workers = workshop.plan([cases])
    options = [(contender, setting) for contender in contenders for setting in contender.settings]
    losses = np.full((len(options), len(penalties)), np.inf)
    if losses.size > 1:
        task.check_folds(cases, protocol.folds)
        rows, rng = np.arange(len(cases)), protocol.random(0, 0)
        splits = make_splits(rows, protocol.folds, cases.strata, cases.groups, rng)

        def total_losses(trainer: Trainer) -> Floats:
            found = in_order(lambda split: inner_losses(trainer, split, penalties), splits, workers)
            return np.asarray(sum(found))

        for at, (contender, setting) in enumerate(options):
            with unless_out_of_reach(contender, setting):
                losses[at] = total_losses(workshop.trainer(setting, cases))
            workshop.resources.progress("Settings", at + 1, len(options))
    best, penalty = divmod(int(losses.argmin()), len(penalties))
    return fit_setting(task, cases, *options[best], penalties[penalty], workshop)


def fit_setting(
    task: Task,
    cases: Cases,
    contender: Contender,
    setting: Setting,
    penalty: float,
    workshop: Workshop,
) -> Model:
    trainer = workshop.trainer(setting, cases)
    fit = trainer.fit(np.arange(len(cases)), [penalty])[0]
    points, numbers = np.unique(fit.support, return_inverse=True)
    coefficients = np.zeros((len(points), fit.coefficients.shape[1]))
    np.add.at(coefficients, numbers, fit.coefficients)
    kept = np.abs(coefficients).sum(axis=1) > 0
    kept[0] = True  # a constant model still needs a row to hold its items and columns
    coefficients = coefficients[kept]
    if isinstance(setting.method, Similarity):
        parts = [Part(setting.method, coefficients, fit.intercepts)]
    else:
        kernels = [Similarity("high-order", {"weights": each}, "raw") for each in fit.tensors]
        parts = [
            Part(kernel, coefficients[:, [at]], fit.intercepts[[at]])
            for at, kernel in enumerate(kernels)
        ]
    count = workshop.protocol.landmarks
    return Model(
        task.name,
        contender.name,
        setting.tuned | {"C": penalty} | ({"landmarks": count} if count else {}),
        cases.inputs.take(points[kept]),
        tuple(parts),
        tuple(getattr(task, "classes", ())),
        trainer.against_rest,
        getattr(task, "question", None),
    )
