"""Repeated, nested cross-validation of several kernels on the same folds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rankkern.learn.metrics import METRICS, Tested
from rankkern.learn.protocol import Protocol, Split, make_splits
from rankkern.learn.selection.attempts import attempting
from rankkern.learn.selection.grids import GridPoint, KernelGrid
from rankkern.learn.selection.trainers import Trainer, TrainerFactory
from rankkern.learn.tasks.base import Cases, Dataset
from rankkern.support.arrays import Array, Ints
from rankkern.support.parallel import in_order


@dataclass(frozen=True, eq=False)
class Fold:
    repeat: int
    number: int
    cases: Cases
    split: Split
    inner: list[Split]  # of the training rows

    def score(self, answers: Array) -> float:
        """Of answers that come with no scores."""
        cases = self.cases
        test = self.split.test
        tested = Tested(cases.targets[test], cases.weights[test], answers)
        return METRICS[cases.task.metric].score(tested)


class Trial(NamedTuple):
    """One setting on one fold, with the penalty that the inner folds chose."""

    inner_loss: float
    penalty: float
    predictions: Array
    score: float


@dataclass
class Trials:
    """A grid's trials: for each fold, one for each setting."""

    grid: KernelGrid
    of_fold: dict[Fold, list[Trial]]

    def chosen(self, fold: Fold) -> tuple[int, Trial]:
        return min(enumerate(self.of_fold[fold]), key=lambda pair: pair[1].inner_loss)


def make_folds(dataset: Dataset, protocol: Protocol, nested: bool) -> list[Fold]:
    folds = []
    for repeat in range(protocol.repeats):
        cases = dataset.draw(protocol, repeat)
        dataset.check_folds(cases, protocol.folds)
        kept = (cases.strata, cases.groups)
        rng = protocol.random(repeat, 0)
        splits = make_splits(np.arange(len(cases)), protocol.folds, *kept, rng)
        for number, split in enumerate(splits[:1] if protocol.holdout else splits):
            inner = make_splits(split.train, protocol.inner_folds, *kept, rng) if nested else []
            folds.append(Fold(repeat, number, cases, split, inner))
    return folds


def run_trials(
    grids: Sequence[KernelGrid],
    folds: Sequence[Fold],
    penalties: Sequence[float],
    trainers: TrainerFactory,
) -> list[Trials]:
    """Take one setting at a time through all its folds, so that its space is built once."""
    draws = list({id(fold.cases): fold.cases for fold in folds}.values())
    rooms = [trainers.room(grid.points[0].method, draws) for grid in grids]  # refuse before work
    total = len(folds) * sum(len(grid.points) for grid in grids)
    done = 0

    def through_folds(
        point: GridPoint, choosing: bool, at_once: int, workers: int
    ) -> Iterator[tuple[Fold, Trial]]:
        for start in range(0, len(draws), at_once):
            ready = {id(c): trainers.of(point.method, c) for c in draws[start:][:at_once]}
            batch = [fold for fold in folds if id(fold.cases) in ready]
            jobs = [(ready[id(fold.cases)], fold, penalties, choosing) for fold in batch]
            yield from zip(batch, in_order(lambda job: _trial(*job), jobs, workers), strict=True)
            del ready, jobs  # before the next spaces take their room

    trainers.resources.progress("Folds", done, total)
    results = []
    for grid, room in zip(grids, rooms, strict=True):
        finished = []
        for point in grid.points:
            with attempting(grid, point):
                found = {}
                for fold, trial in through_folds(
                    point, len(grid.points) * len(penalties) > 1, *room
                ):
                    found[fold] = trial
                    trainers.resources.progress("Folds", done + len(found), total)
                finished.append((point, found))
            done += len(folds)
        tried = replace(grid, points=tuple(point for point, _ in finished))
        results.append(Trials(tried, {f: [each[f] for _, each in finished] for f in folds}))
    return results


def _trial(
    ready: Callable[[Ints], Trainer], fold: Fold, penalties: Sequence[float], choosing: bool
) -> Trial:
    trainer = ready(fold.split.train)
    losses = np.zeros(len(penalties))
    for split in fold.inner if choosing else ():
        losses += trainer.losses(split, penalties)
    penalty = penalties[int(losses.argmin())]
    tested = next(trainer.test(fold.split, [penalty]))
    score = METRICS[trainer.task.metric].score(tested)
    return Trial(float(losses.min()), penalty, tested.answers, score)
