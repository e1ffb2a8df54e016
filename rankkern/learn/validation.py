"""Repeated, nested cross-validation of several contenders on the same folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from rankkern.errors import DataError
from rankkern.learn.cases import Cases, Task
from rankkern.learn.contenders import Contender, Setting
from rankkern.learn.machines import Trainer
from rankkern.learn.protocol import Protocol, Split, make_splits
from rankkern.learn.search import Workshop, inner_losses, unless_out_of_reach
from rankkern.support.arrays import Array
from rankkern.support.parallel import in_order


@dataclass(frozen=True, eq=False)
class Fold:
    repeat: int
    number: int
    cases: Cases
    split: Split
    inner: list[Split]  # of the training rows

    def score(self, predictions: Array) -> float:
        metric = r2_score if self.cases.task == "regress" else accuracy_score
        truths, weights = self.cases.targets[self.split.test], self.cases.weights[self.split.test]
        return float(metric(truths, predictions, sample_weight=weights))


class Trial(NamedTuple):
    """One setting on one fold, with the penalty that the inner folds chose."""

    inner_loss: float
    penalty: float
    predictions: Array


@dataclass
class Trials:
    """A contender's trials: for each fold, one for each setting."""

    contender: Contender
    of_fold: dict[Fold, list[Trial]]

    def chosen(self, fold: Fold) -> tuple[int, Trial]:
        return min(enumerate(self.of_fold[fold]), key=lambda pair: pair[1].inner_loss)


def make_folds(task: Task, protocol: Protocol, nested: bool) -> list[Fold]:
    folds = []
    for repeat in range(protocol.repeats):
        cases = task.draw(protocol, repeat)
        task.check_folds(cases, protocol.folds)
        kept, rng = (cases.strata, cases.groups), protocol.random(repeat, 0)
        splits = make_splits(np.arange(len(cases)), protocol.folds, *kept, rng)
        for number, split in enumerate(splits[:1] if protocol.holdout else splits):
            if task.name == "regress" and len(split.test) < 2:
                raise DataError(
                    f"R² needs two rows in each of {protocol.folds} folds; lower --folds"
                )
            inner = make_splits(split.train, protocol.inner_folds, *kept, rng) if nested else []
            folds.append(Fold(repeat, number, cases, split, inner))
    return folds


def run_trials(
    contenders: Sequence[Contender],
    folds: Sequence[Fold],
    penalties: Sequence[float],
    workshop: Workshop,
) -> list[Trials]:
    """Take one setting at a time through all its folds, so that its matrix is computed once."""
    draws = list({id(fold.cases): fold.cases for fold in folds}.values())
    at_once, workers = workshop.plan(draws)
    total, done = len(folds) * sum(len(each.settings) for each in contenders), 0

    def through_folds(setting: Setting, choosing: bool) -> Iterator[tuple[Fold, Trial]]:
        for start in range(0, len(draws), at_once):
            trainers = {id(c): workshop.trainer(setting, c) for c in draws[start:][:at_once]}
            batch = [fold for fold in folds if id(fold.cases) in trainers]
            jobs = [(trainers[id(fold.cases)], fold, penalties, choosing) for fold in batch]
            yield from zip(batch, in_order(lambda job: _trial(*job), jobs, workers), strict=True)
            del trainers, jobs  # before the next matrices take their room

    workshop.resources.progress("Folds", done, total)
    results = []
    for contender in contenders:
        choosing = len(contender.settings) * len(penalties) > 1
        finished = []
        for setting in contender.settings:
            with unless_out_of_reach(contender, setting):
                found = {}
                for fold, trial in through_folds(setting, choosing):
                    found[fold] = trial
                    workshop.resources.progress("Folds", done + len(found), total)
                finished.append((setting, found))
            done += len(folds)
        tried = replace(contender, settings=tuple(setting for setting, _ in finished))
        results.append(Trials(tried, {f: [each[f] for _, each in finished] for f in folds}))
    return results


def _trial(trainer: Trainer, fold: Fold, penalties: Sequence[float], choosing: bool) -> Trial:
    trainer, losses = trainer.for_fold(fold.split.train), np.zeros(len(penalties))
    for split in fold.inner if choosing else ():
        losses += inner_losses(trainer, split, penalties)
    penalty = penalties[int(losses.argmin())]
    return Trial(float(losses.min()), penalty, trainer.predict(*fold.split, [penalty])[0])
