"""Choose a kernel machine's settings by cross-validation: inside each fold, or for one model."""

import math
import warnings
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from rankkern.errors import ContrastWarning, OptionError, PartialResultWarning, ReachError
from rankkern.kernels.base import format_options
from rankkern.learn.experiment import Experiment, Outcome, sd_of
from rankkern.learn.folds import Draw, Fold, Split, make_folds, make_splits
from rankkern.learn.grids import (
    GridPoint,
    KernelGrid,
    LearnedTensor,
    make_grids,
    named_kernels,
    parse_grid,
)
from rankkern.learn.machines.base import Machine, Samples
from rankkern.learn.machines.metrics import METRICS, Tested
from rankkern.learn.machines.model import Model
from rankkern.learn.machines.trainers import Trainer, Trainers
from rankkern.learn.machines.weights import as_weights
from rankkern.learn.model_file import ReadingRules
from rankkern.learn.settings import Protocol, Settings, Stream
from rankkern.operators import Expansion, ScaledKernel, default_kernel
from rankkern.operators.posterior import PredictiveSD
from rankkern.people.column_kernel import ScaledColumn
from rankkern.people.points import Points
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.spelling import option
from rankkern.support.arrays import Array
from rankkern.support.notices import announce
from rankkern.support.resources import Resources
from rankkern.support.units import counted

_POINT_BYTES = 200  # of a point that a repeat has drawn


class Choice(NamedTuple):
    grid: KernelGrid
    point: GridPoint
    penalty: float


class _Trial(NamedTuple):
    """One grid point on one fold, with the penalty that the inner folds chose."""

    choice: Choice
    inner_loss: float
    widths: dict[str, Any]
    answers: Array
    score: float


class KernelExperiment(Experiment[Samples]):
    """A subclass sets `machine` and `grids`, and then calls `_complete`."""

    machine: Machine
    grids: list[KernelGrid]
    penalties: list[float]
    join: str  # how the kernels on a row's other inputs join that on its ranking
    baseline_name = "majority"

    def __init__(
        self, data: Rankings, settings: Settings, protocol: Protocol, resources: Resources
    ) -> None:
        # The points hold the rankings, so the population is spared finding the distinct ones too.
        blank = replace(data, written=Rows.blank(len(data)), answers=None)
        super().__init__(blank, settings, protocol, resources)
        columns = {name: ScaledColumn.unscaled(c) for name, c in self.people.columns.items()}
        points = Points.of(data, settings.second, combine=settings.answers or "all")
        self.inputs = replace(points, columns=columns)

    @abstractmethod
    def _baseline(self, fold: Fold[Any]) -> Array:
        """What doing nothing clever predicts for the test samples."""

    def _rows_of(self, repeat: int) -> Draw:
        """A counted row is one sample, and so is each person who is drawn."""
        people = self._people_of(repeat)
        rows = np.flatnonzero(people.row_counts)
        if self._is_sampled:
            rows = rows.repeat(people.row_counts[rows])
        weights = people.row_weights if self._is_sampled else people.row_mass
        units = np.arange(len(rows)) if people.sites is None else people.sites[rows]
        return Draw(rows=rows, weights=weights[rows], units=units)

    def _named_grids(self) -> list[KernelGrid]:
        """Empty if the settings leave the kernel open."""
        if (specs := named_kernels(self.settings, "labels")) is None:
            return []
        options, scale = self.settings.kernel_options, self.settings.scale
        return make_grids(specs, options, self.people.n, scale, self.join, self._poor_widths)

    def _poor_widths(self, kernel: ScaledKernel) -> set[str]:
        """The options whose defaults would tell none of these rankings apart."""
        with suppress(ReachError):  # the fit itself will refuse
            return kernel.with_widths(self.inputs, self.resources).options.keys() - kernel.options
        return set()

    def _complete(self) -> None:
        """Settle the penalties, and the kernel if none was named."""
        self.task_name = self.machine.task
        self.metric = self.machine.metric
        self.classes = self.machine.classes
        self._choices: dict[str, Choice] = {}  # by kernel, what most folds chose
        if landmarks := self.protocol.landmarks:
            most = counted(landmarks, "landmark")
            self.notes.append(f"The kernels are approximated from up to {most}.")
        given = self.settings.penalty
        given = self.machine.default_penalties if given is None else given
        self.penalties = parse_grid(given, option("penalty"))
        if not all(1e-30 <= each <= 1e30 for each in self.penalties):
            raise OptionError(f"each {option('penalty')} must be from 1e-30 to 1e30, not {given!r}")
        if not self.grids:
            samples = self.draw(0)
            needs = replace(self.machine.needs(samples.training_points), landmarks=landmarks)
            name, note = default_kernel("labels", samples.inputs, self.resources, needs)
            self.grids = make_grids(name, {}, self.people.n, join=self.join)
            self.notes.append(note)

    @property
    def _trainers(self) -> Trainers:
        return Trainers(self.protocol, self.resources)

    @cached_property
    def _correlation(self) -> list[KernelGrid]:
        """The baseline that is the same machine with Spearman's kernel, if that can run."""
        if self.inputs.rankings is None:
            return []
        grid = make_grids("spearman", {}, self.people.n, join=self.join)[0]
        with suppress(ReachError):
            if math.isfinite(self._trainers.cost(grid.method, self.draw(0)).build_seconds):
                return [replace(grid, name="correlation")]
        self.notes.append("The correlation baseline is out of reach, and is left out.")
        return []

    def _has_choices(self, grid: KernelGrid) -> bool:
        return len(grid.points) * len(self.penalties) > 1

    def prepare_folds(self) -> None:
        self._set_aside_repeats()
        nested = any(map(self._has_choices, self.grids))
        fits = 1 + (self.protocol.inner_folds * len(self.penalties) if nested else 0)
        self._announce(self.grids + self._correlation, self.protocol.tested_folds, fits)

    def _set_aside_repeats(self) -> None:
        """Each further repeat keeps its folds, its answers and any points that it drew."""
        samples, repeats = self.draw(0), self.protocol.repeats
        methods = 2 + sum(len(grid.points) for grid in self.grids)
        each = 8.0 * len(samples) * (self.protocol.tested_folds / repeats + methods)
        each += _POINT_BYTES * samples.points.size if self._is_random else 0
        size = int((repeats - 1) * each)
        advice = f"Raise it, or lower {option('repeats')}."
        self.resources.require(size, f"keeping {repeats:,} repeats", advice)
        self.resources = replace(self.resources, memory=self.resources.memory - size)

    def _announce(self, grids: Sequence[KernelGrid], folds: int, fits: int) -> None:
        """Of so many folds for each grid point, with so many fits in each."""
        protocol = self.protocol
        seconds = 0.0
        for grid in grids:
            cost = self._trainers.cost(grid.method, self.draw(0))
            draws = protocol.repeats if self._is_random else 1
            builds = draws if cost.shared and not protocol.holdout else folds
            each = builds * cost.build_seconds + folds * fits * cost.fit_seconds
            seconds += len(grid.points) * each
        quicker = [
            f"fewer {option('repeats')}" if protocol.repeats > 1 else "",
            f"one value for {option('penalty')} and each kernel option" if fits > 1 else "",
            self.machine.needs(0).instead,
            f"{option('sample')}, or {option('landmarks', 256)}, an approximation",
        ]
        count = counted(folds * fits * sum(len(grid.points) for grid in grids), "fit")
        if math.isfinite(seconds):  # else a refusal follows
            seconds /= self.resources.workers
            announce(f"cross-validation with {count}", seconds, filter(None, quicker))

    def score(self, folds: Sequence[Fold[Samples]]) -> tuple[list[Outcome], list[Outcome]]:
        """It takes one grid point at a time through all folds, so that its matrix is built once."""
        answers = [self._baseline(fold) for fold in folds]
        scores = [
            METRICS[self.metric].score(Tested(x.draw.targets[x.test], x.draw.weights[x.test], each))
            for x, each in zip(folds, answers, strict=True)
        ]
        baseline = Outcome(name=self.baseline_name, scores=scores, _answers=answers)

        grids = self.grids + self._correlation
        done = 0
        total = len(folds) * sum(len(grid.points) for grid in grids)
        self.resources.progress("Folds", done, total)
        outcomes = []
        for grid in grids:
            trials = []
            for point in grid.points:
                with _attempting(grid, point):
                    work = partial(self._trial, grid, point)
                    by_fold = []
                    for trial in self._trainers.map(work, point.method, folds):
                        by_fold.append(trial)
                        self.resources.progress("Folds", done + len(by_fold), total)
                    trials.append(by_fold)
                done += len(folds)
            outcomes.append(self._outcome(trials))
        return outcomes[: len(self.grids)], [baseline, *outcomes[len(self.grids) :]]

    def _inner_splits(self, fold: Fold[Samples]) -> list[Split]:
        rng = self.protocol.rng(Stream.INNER_FOLDS, fold.repeat, fold.number)
        return make_splits(fold.draw, fold.train, self.protocol.inner_folds, rng)

    def _trial(
        self, grid: KernelGrid, point: GridPoint, trainer: Trainer, fold: Fold[Samples]
    ) -> _Trial:
        losses = np.zeros(len(self.penalties))
        for split in self._inner_splits(fold) if self._has_choices(grid) else ():
            losses += trainer.losses(split, self.penalties)
        choice = Choice(grid, point, self.penalties[int(losses.argmin())])
        tested = next(trainer.test(fold, [choice.penalty]))
        score = METRICS[self.metric].score(tested)
        return _Trial(choice, float(losses.min()), trainer.widths, tested.answers, score)

    def _outcome(self, trials: list[list[_Trial]]) -> Outcome:
        """From the trials of one grid, as [point, fold]."""
        winners = [min(fold, key=lambda x: x.inner_loss) for fold in zip(*trials, strict=True)]
        chosen = [x.choice.point.tuned | x.widths | {"C": x.choice.penalty} for x in winners]
        keys = [(each.choice.point, each.choice.penalty) for each in winners]
        usual = keys.index(Counter(keys).most_common(1)[0][0])
        grid = winners[0].choice.grid
        self._choices[grid.name] = winners[usual].choice
        curve = []
        for by_fold in trials if len(trials) > 1 else ():
            scores = [trial.score for trial in by_fold]
            setting = by_fold[0].choice.point.tuned
            curve.append({"setting": setting, "mean": float(np.mean(scores)), "sd": sd_of(scores)})
        return Outcome(
            name=grid.name,
            scores=[each.score for each in winners],
            kernel=grid.kernel,
            scale=grid.scale,
            options={key: value for key, value in grid.options.items() if key not in chosen[0]},
            chosen=chosen,
            usual_choice=chosen[usual],
            curve=curve,
            comparisons=[],
            _answers=[each.answers for each in winners],
        )

    @cached_property
    def _model_folds(self) -> list[Fold[Samples]]:
        return make_folds(self.draw, self.protocol)

    def fit(self) -> Model:
        return self._model(self._best_choice())

    def _best_choice(self) -> Choice:
        """Among all kernels, grid points and penalties."""
        candidates = [(grid, point) for grid in self.grids for point in grid.points]
        losses = np.full((len(candidates), len(self.penalties)), np.inf)
        choosing = losses.size > 1
        self._announce(self.grids, self.protocol.folds if choosing else 1, len(self.penalties))
        fold_losses = partial(Trainer.losses, penalties=self.penalties)
        for at, (grid, point) in enumerate(candidates if choosing else ()):
            with _attempting(grid, point):
                losses[at] = sum(self._trainers.map(fold_losses, point.method, self._model_folds))
            self.resources.progress("Settings", at + 1, len(candidates))
        best, penalty = divmod(int(losses.argmin()), len(self.penalties))
        return Choice(*candidates[best], self.penalties[penalty])

    def _model(self, choice: Choice, sd: bool = False) -> Model:
        """The choice, fitted to all samples of the first draw."""
        everyone = np.arange(len(self.draw(0)))
        trainer = self._trainers.trainer(choice.point.method, self.draw(0), everyone)
        fit = next(trainer.fit(everyone, [choice.penalty]))
        points, point_of = np.unique(fit.support, return_inverse=True)
        coefficients = np.zeros((len(points), fit.coefficients.shape[1]))
        np.add.at(coefficients, point_of, fit.coefficients)
        kept = np.asarray(coefficients.any(axis=1) | sd)
        kept[0] = True  # a constant model still needs a row to hold its items and columns
        outputs = np.split(np.arange(len(fit.intercepts)), len(fit.kernels))
        parts = [
            Expansion(kernel, coefficients[np.ix_(kept, chosen)], fit.intercepts[chosen])
            for kernel, chosen in zip(fit.kernels, outputs, strict=True)
        ]
        spread = None
        if sd:
            _, targets, weights = trainer.samples.merged(everyone)
            variance = float(fit.coefficients[:, 0] @ (targets - fit.intercepts) / weights.sum())
            by_point = np.bincount(point_of, weights).astype(np.float64)
            spread = PredictiveSD(variance, choice.penalty, by_point)
        samples = trainer.samples
        support = samples.inputs.take(points[kept])
        people = samples.people_behind(points[kept])
        if weighted := as_weights(parts, support, people, spread, self.resources):
            support = support.take(np.empty(0, np.int64))
        landmarks = {"landmarks": self.protocol.landmarks} if self.protocol.landmarks else {}
        truncate = self.settings.truncate
        return Model(
            task=self.machine.task,
            name=choice.grid.name,
            chosen=choice.point.tuned | trainer.widths | {"C": choice.penalty} | landmarks,
            explanation=trainer.explanation,
            _known=support.ranked,
            _columns=support.columns,
            _reading=ReadingRules(combine=self.inputs.combine, truncate=truncate and int(truncate)),
            _machine=self.machine,
            _support=support,
            _parts=tuple(weighted or parts),
            _learned=isinstance(choice.point.method, LearnedTensor),
            _sd=None if weighted else spread,
        )


@contextmanager
def _attempting(grid: KernelGrid, point: GridPoint) -> Iterator[None]:
    """Give one warning of each class for all the point's fits. An optional point may be refused."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            if point.optional:  # the ends of a default grid are meant to be too much
                warnings.simplefilter("ignore", ContrastWarning)
            yield
        for each in {each.category: each for each in reversed(caught)}.values():
            warnings.warn(each.message, stacklevel=1)
    except ReachError:
        if not point.optional:
            raise
        left_out = format_options(grid.kernel, point.tuned)
        message = f"{left_out} is out of reach, and is left out of the default grid"
        warnings.warn(message, PartialResultWarning, stacklevel=1)
