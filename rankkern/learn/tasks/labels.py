"""Rows with a label. Text or two values are classified, and any other numbers regressed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError, ReachError
from rankkern.learn import CLASS_METRICS, CLASS_WEIGHTS, MACHINES, NUMBER_METRICS
from rankkern.learn.experiment import Outcome, solving
from rankkern.learn.folds import Fold
from rankkern.learn.grids import GridPoint, KernelGrid, LearnedBlend, LearnedTensor
from rankkern.learn.machines.base import Machine, Samples
from rankkern.learn.machines.labels import Calibration, Classification, Regression, Svm
from rankkern.learn.machines.metrics import Tested
from rankkern.learn.machines.model import Model
from rankkern.learn.machines.selection import Choice, KernelExperiment
from rankkern.learn.machines.trainers import Trainer
from rankkern.learn.settings import Protocol, Settings, Stream
from rankkern.operators import ScaledKernel, check_gram
from rankkern.operators.posterior import plan_for_sd
from rankkern.people.columns import Column
from rankkern.people.population import Population, draw_people
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.spelling import either, option
from rankkern.storage.contents import StoredMatrix
from rankkern.support.arrays import Array, Ints
from rankkern.support.numbers import numbers_in
from rankkern.support.resources import Resources
from rankkern.support.results import plain
from rankkern.support.units import counted

_MOST_CLASSES = 100
_UNEVEN = 1.5  # the largest class over the smallest, beyond which a note says so


class LabelExperiment(KernelExperiment):
    def __init__(
        self,
        data: Rankings | None,
        settings: Settings,
        protocol: Protocol,
        resources: Resources,
    ) -> None:
        self.join = settings.join or "sum"
        if (stored := settings.gram) is not None:
            if not isinstance(stored, StoredMatrix):
                stored = StoredMatrix(np.asarray(stored), "")
            self.grids = [_stored_grid(stored, settings, self.join)]
        people = _rows_of(stored) if data is None else data
        super().__init__(people, settings, protocol, resources)
        if stored is None:
            self.grids = self._named_grids()
        else:
            self.inputs = replace(self.inputs, rankings=data, stored=np.arange(len(people)))

        label = _label_column(settings, people.ids)
        self._leave_out_unlabelled(label)
        rows = np.flatnonzero(self.people.row_counts)
        self._targets, classes = _targets_of(label, rows, settings.task, people)
        tensors = any(isinstance(grid.method, LearnedTensor) for grid in self.grids)
        if tensors:
            self._check_tensors(bool(classes))
        self.machine = _machine(classes, settings, tensors)
        if not classes:
            self.baseline_name = "median" if self.machine.metric == "mae" else "mean"
        if settings.probabilities and not classes:
            raise OptionError(
                f"{option('probabilities')} is for classes; numbers have {option('sd')}, "
                f"and orders {option('task', 'rank')}"
            )
        if settings.sd and (classes or protocol.landmarks):
            raise OptionError(
                f"{option('sd')} is for numbers, without {option('landmarks')}; "
                f"classes have {option('probabilities')}"
            )
        self._complete()

    def _leave_out_unlabelled(self, label: Column) -> None:
        people = self.people
        missing = np.flatnonzero(~label.present)
        if len(missing) and not self.settings.skip_unlabelled:
            where = f"{counted(len(missing), 'row')} (first: {self.inputs.place(int(missing[0]))})"
            advice = option("skip_unlabelled", True)
            raise DataError(f"the label is missing in {where}; {advice} goes on")
        self._note_left_out("want of a label", missing)
        nobody = (people.row_counts == 0) & (people.row_weights > 0)
        self._note_left_out("a count of 0", np.flatnonzero(nobody))
        self.people = people.with_counts(people.row_counts * label.present)

    def _check_tensors(self, classes: bool) -> None:
        settings = self.settings
        if not classes or self.inputs.joined or settings.answers == "mean":
            raise OptionError("weights are learned from classes and one ranking alone")
        if settings.machine not in (None, "svm"):
            raise OptionError(
                f"an SVM learns the weights, so they take no other {option('machine')}"
            )
        if settings.scale not in (None, "raw"):
            self.notes.append("Learned weights set their own scale, which is raw.")

    def _draw(self, repeat: int) -> Samples:
        draw = self._rows_of(repeat)
        inputs, points = self.inputs.take(draw.rows).distinct()
        targets = self._targets[draw.rows]
        return Samples(
            **vars(draw),
            machine=self.machine,
            inputs=inputs,
            points=points[:, None],
            targets=targets,
        )

    def _people_of(self, repeat: int) -> Population:
        """Under `balance`, equally many from each class."""
        if not self.protocol.balance:
            return super()._people_of(repeat)
        if not self.classes:
            raise OptionError(f"{option('balance')} draws from each class, so it needs classes")
        sample = self.protocol.sample
        by_class = [
            self.people.row_counts * (self._targets == at) for at in range(len(self.classes))
        ]
        sizes = [int(counts.sum()) for counts in by_class]
        each = min(sizes) if sample is None else sample // len(sizes)
        if not 0 < each <= min(sizes):
            raise DataError(
                f"{option('sample', sample)} with {option('balance')} takes {each:,} from each of "
                f"{len(sizes)} classes, and the class {self.classes[np.argmin(sizes)]!r} has "
                f"{min(sizes):,}"
            )
        rng = self.protocol.rng(Stream.SAMPLE, repeat)
        drawn = np.concatenate([draw_people(counts, each, rng) for counts in by_class])
        return self.people.with_counts(np.bincount(drawn, minlength=len(self._targets)))

    def _baseline(self, fold: Fold[Samples]) -> Array:
        targets = fold.draw.targets[fold.train]
        weights = fold.draw.weights[fold.train]
        if self.classes:
            return np.full(len(fold.test), np.bincount(targets, weights).argmax())
        if self.baseline_name == "median":
            median = np.quantile(targets, 0.5, weights=weights, method="inverted_cdf")
            return np.full(len(fold.test), median)
        return np.full(len(fold.test), np.average(targets, weights=weights))

    def score(self, folds: Sequence[Fold[Samples]]) -> tuple[list[Outcome], list[Outcome]]:
        for fold in folds if self.metric in ("auc", "balanced-accuracy") else ():
            absent = np.setdiff1d(fold.draw.targets, fold.draw.targets[fold.test])
            if len(absent):
                raise DataError(
                    f"{self.metric} needs every class in each test fold, but the groups leave "
                    f"one without {self.classes[absent[0]]!r}; lower {option('folds')}"
                )
        if self.classes and not self.settings.metric:
            weights = np.bincount(folds[0].draw.targets, folds[0].draw.weights)
            least, most = np.array([weights.min(), weights.max()]) / weights.sum()
            if most > _UNEVEN * least:
                self.notes.append(
                    f"The classes hold from {least:.0%} to {most:.0%} of the people. Accuracy "
                    f"favours the large ones; {option('metric', 'balanced-accuracy')} does not."
                )
        results, baselines = super().score(folds)
        return [self._with_components(each) for each in results], baselines

    def _with_components(self, result: Outcome) -> Outcome:
        """A blend is learned once more to be explained, from all samples of the first draw."""
        method = self._choices[result.name].point.method
        if not isinstance(method, LearnedBlend):
            return result
        told = self._trainers.settle(method, self.draw(0), np.arange(len(self.draw(0))))[1]
        assert told is not None
        return replace(result, components=plain(told.components), explanation=str(told))

    def with_rules(self, result: Outcome, count: int, insist: bool) -> Outcome:
        """The result with `count` rules and any learned tensors, from its usual choice.

        With `insist`, a note says why a kernel has no rules.
        """
        choice = self._choices[result.name]
        method = choice.point.method
        linear = (
            isinstance(method, ScaledKernel) and not method.stored and method.kernel.has_features
        )
        if insist or linear or isinstance(method, LearnedTensor):
            try:
                with solving():
                    model = self._model(choice)
                result = replace(result, _tensors=model.weights)
                return replace(result, rules=model._rules(count, self.resources) if count else None)
            except (OptionError, ReachError) as error:  # the comparison stands without them
                self.notes.append(f"No rules: {error}.")
        return result

    def table(self, fold: Fold[Samples], answers: dict[str, Array]) -> tuple[Ints, dict[str, Any]]:
        columns = {"truth": fold.draw.targets[fold.test]} | answers
        names = np.array(self.classes, dtype=object)
        return fold.test, {
            k: (names[x] if self.classes else x).tolist() for k, x in columns.items()
        }

    def fit(self) -> Model:
        for grid in self.grids if self.settings.sd else ():  # refuse before the work
            if isinstance(grid.method, ScaledKernel) and not grid.method.is_auto:
                plan_for_sd(grid.method, self.draw(0).inputs, self.resources)
        choice = self._best_choice()
        model = self._model(choice, self.settings.sd)
        if self.settings.probabilities and isinstance(self.machine, Classification):
            return replace(model, _machine=self._calibrated(self.machine, choice))
        return model

    def _calibrated(self, machine: Classification, choice: Choice) -> Classification:
        """On the scores that each row gets from the folds that leave it out."""

        def tested(trainer: Trainer, fold: Fold[Samples]) -> Tested:
            # Scores grow with the rows under a small penalty, so a fold makes up for its lack.
            penalty = choice.penalty * fold.draw.weights.sum() / fold.draw.weights[fold.train].sum()
            return next(trainer.test(fold, [penalty]))

        folds = self._trainers.map(tested, choice.point.method, self._model_folds)
        truths, weights, _, scores = map(np.concatenate, zip(*folds, strict=True))
        worths = machine.class_weights(truths, weights)
        return replace(
            machine, calibration=Calibration.fit(machine.logits(scores), truths, weights, worths)
        )


def _rows_of(stored: StoredMatrix) -> Rankings:
    """Blank rankings that stand for the rows of a matrix, with its ids and counts."""
    rows = Rankings.of_rows(Rows.blank(len(stored.values)), 2)
    ids = np.array(stored.ids, dtype=object) if stored.ids else rows.ids
    return replace(rows, ids=ids, counts=np.asarray(stored.about.get("counts") or rows.counts))


def _stored_grid(stored: StoredMatrix, settings: Settings, join: str) -> KernelGrid:
    given = [name for name in ("kernel", "scale", "second") if getattr(settings, name) is not None]
    for name in [*given, *settings.kernel_options]:
        refused = either("--second-ranking", name) if name == "second" else option(name)
        raise OptionError(f"{option('gram')} is the kernel already, so it takes no {refused}")
    about = stored.about
    if about.get("kind", "gram") != "gram":
        raise DataError(
            f"the matrix was written with {option(about['kind'])}: it is no Gram matrix"
        )
    check_gram(stored.values, len(settings.labels))
    name = str(about.get("kernel", "precomputed"))
    return KernelGrid(
        name=name,
        kernel=name,
        scale=about.get("scale"),
        options=about.get("options", {}),
        points=(GridPoint({}, ScaledKernel(stored.values, {}, "cosine", join)),),
    )


def _label_column(settings: Settings, ids: Array) -> Column:
    """Classes may mix numbers with words, if they are asked for."""
    if settings.task == "classify":
        with suppress(DataError):
            return Column.of("label", settings.labels, ids)
    advice = f"use {option('task', 'classify')}"
    return Column.of("label", settings.labels, ids, settings.task == "classify", advice)


def _targets_of(
    label: Column, rows: Ints, task: str | None, data: Rankings
) -> tuple[Array, tuple[str, ...]]:
    """Each row's number or the index of its class, and the classes among the `rows`, if any."""
    categories = label.take(rows).as_categories()
    levels = categories.levels or ()
    if len(levels) < 2:
        held = f"every row has {levels[0]!r}" if levels else "no row has one"
        raise DataError(f"there is nothing to learn: the label needs two values, and {held}")
    if label.levels is None and (task == "regress" or (task is None and len(levels) > 2)):
        return label.values, ()
    if task == "regress" or len(levels) > _MOST_CLASSES:
        words = [row for row in rows if numbers_in([label.texts[row]], None)[0][0] is None]
        cause = f"{option('task', 'regress')} needs numbers"
        if task != "regress":
            cause = (
                f"the label has {len(levels):,} values, and the most classes are {_MOST_CLASSES}"
            )
        for row in words[:1]:
            cause += f"; {data.place(row)} has {label.texts[row]!r}, which is no number"
        raise DataError(cause)
    targets = np.zeros(len(label), dtype=np.int64)
    targets[rows] = categories.codes
    return targets, levels


def _machine(classes: tuple[str, ...], settings: Settings, tensors: bool) -> Machine:
    def choice(name: str, allowed: Sequence[str]) -> str:
        """The first is the default."""
        if (value := str(getattr(settings, name) or allowed[0])) not in allowed:
            raise OptionError(
                f"the label holds {'classes' if classes else 'numbers'}, so {option(name)} must be "
                f"{' or '.join(allowed)}, not {value!r}"
            )
        return value

    if not classes:
        choice("class_weights", ["none"])
        choice("machine", ["least-squares"])
        return Regression(choice("metric", NUMBER_METRICS))
    metric = choice("metric", CLASS_METRICS)
    weightings = CLASS_WEIGHTS[::-1] if metric == "balanced-accuracy" else CLASS_WEIGHTS
    balanced = choice("class_weights", weightings) == "balanced"
    # An SVM's scores pile up on its margins, so they make poor probabilities.
    machines = MACHINES[::-1] if settings.probabilities and not tensors else MACHINES
    if choice("machine", machines) == "svm":
        return Svm(classes, against_rest=tensors, metric=metric, balanced=balanced)
    return Classification(classes, metric=metric, balanced=balanced)
