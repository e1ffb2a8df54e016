"""Rows with a label, which is classified or regressed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.learn import CLASS_METRICS, CLASS_WEIGHTS, MACHINES, NUMBER_METRICS
from rankkern.learn.protocol import Protocol, Split, draw_people
from rankkern.learn.tasks.base import Cases, Dataset, group_numbers
from rankkern.learn.tasks.classify import Classification, LeastSquares
from rankkern.learn.tasks.regress import Regression
from rankkern.people.labels import as_labels, as_number, as_numbers
from rankkern.people.points import Points
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.units import counted, flag

_MOST_CLASSES = 100


class Labelled(Dataset):
    """A label that is text or has two values is classified, and any other regressed."""

    def __init__(
        self, inputs: Points, labels: Any, counts: Ints, weights: Floats, given: Mapping[str, Any]
    ) -> None:
        self.inputs = inputs
        self.notes = []
        self._counts = counts
        self._weights = weights
        self._groups = group_numbers(given.get("groups"), inputs)
        task = given.get("task")
        self._whole: Cases | None = None
        texts = as_labels(labels, inputs.ids, "the label")
        numbers = as_numbers(texts)
        missing = texts == "" if numbers is None else np.isnan(numbers)
        if missing.any():
            first = inputs.place(int(missing.argmax()))
            where = f"{counted(int(missing.sum()), 'row')} (first: {first})"
            if not given.get("skip_unlabelled"):
                raise DataError(f"the label is missing in {where}; --skip-unlabelled goes on")
            self.notes.append(f"Left out for want of a label: {where}.")
        if nobody := int((counts == 0).sum()):
            self.notes.append(f"Left out for a count of 0: {counted(nobody, 'row')}.")
        self._rows = np.flatnonzero(~missing & (counts * weights > 0))

        values = texts if numbers is None else numbers
        distinct, firsts, codes = np.unique(values[self._rows], True, True)
        if len(distinct) < 2:
            found = f"every row has {texts[self._rows[0]]!r}" if len(distinct) else "no row has one"
            raise DataError(f"there is nothing to learn: the label needs two values, and {found}")
        self._targets: Array = np.zeros(len(texts), dtype=np.int64)
        if task == Classification.name or (
            task is None and (numbers is None or len(distinct) == 2)
        ):
            if len(distinct) > _MOST_CLASSES:
                raise DataError(
                    f"the label has {len(distinct):,} different values, and at most "
                    f"{_MOST_CLASSES} classes can be told apart{_first_text(texts, inputs)}"
                )
            self.task = _classification(tuple(texts[self._rows[firsts]].tolist()), given)
            self._targets[self._rows] = codes
        elif numbers is None:
            raise DataError(f"--task regress needs numbers{_first_text(texts, inputs)}")
        else:
            self.task = _regression(given)
            self._targets = numbers

    def draw(self, protocol: Protocol, repeat: int) -> Cases:
        rows = self._rows
        rng = protocol.random(repeat)
        if protocol.balance:
            rows = np.sort(np.concatenate(self._balanced(protocol.sample, rng)))
        elif protocol.sample is not None and protocol.sample < self._counts[rows].sum():
            rows = rows[draw_people(self._counts[rows], protocol.sample, rng)]
        else:
            self._whole = self._whole or self._cases(rows, self._counts[rows])
            return self._whole
        return self._cases(rows, np.ones(len(rows), dtype=np.int64))

    def _balanced(self, sample: int | None, rng: np.random.Generator) -> list[Ints]:
        if not self.task.classes:
            raise OptionError("--balance draws equally from each class, so it needs classes")
        members = [
            self._rows[self._targets[self._rows] == at] for at in range(len(self.task.classes))
        ]
        sizes = [int(self._counts[rows].sum()) for rows in members]
        each = min(sizes) if sample is None else sample // len(sizes)
        if not 0 < each <= min(sizes):
            raise DataError(
                f"--sample {sample} with --balance takes {each:,} from each of {len(sizes)} "
                f"classes, and the class {self.task.classes[np.argmin(sizes)]!r} has {min(sizes):,}"
            )
        return [rows[draw_people(self._counts[rows], each, rng)] for rows in members]

    def _cases(self, rows: Ints, counts: Ints) -> Cases:
        inputs, points = self.inputs.take(rows).distinct()
        groups = None if self._groups is None else self._groups[rows]
        targets = self._targets[rows]
        weights = counts * self._weights[rows]
        return Cases(self.task, inputs, points[:, None], targets, weights, rows, groups)

    def check_folds(self, cases: Cases, folds: int) -> None:
        units = np.arange(len(cases)) if cases.groups is None else cases.groups
        for number, name in enumerate(self.task.classes):
            if (size := len(np.unique(units[cases.targets == number]))) < folds:
                drawn = "" if cases is self._whole else " in a sample"
                raise DataError(
                    f"the class {name!r} has "
                    f"{counted(size, 'row' if cases.groups is None else 'group')}{drawn}, fewer "
                    f"than the {folds} folds; lower --folds, or merge or drop the class"
                )
        super().check_folds(cases, folds)

    def plain_guess(self, cases: Cases, split: Split) -> Array:
        targets, weights = cases.targets[split.train], cases.weights[split.train]
        if self.task.classes:
            return np.full(len(split.test), np.bincount(targets, weights).argmax())
        if self.task.plain_name == "median":
            middle = np.quantile(targets, 0.5, weights=weights, method="inverted_cdf")
            return np.full(len(split.test), middle)
        return np.full(len(split.test), np.average(targets, weights=weights))


def _classification(classes: tuple[str, ...], given: Mapping[str, Any]) -> Classification:
    metric = _choice(given, "metric", CLASS_METRICS, "classes")
    usual = CLASS_WEIGHTS[::-1] if metric == "balanced-accuracy" else CLASS_WEIGHTS
    balanced = _choice(given, "class_weights", usual, "classes") == "balanced"
    machine = _choice(given, "machine", MACHINES, "classes")
    kind = Classification if machine == "svm" else LeastSquares
    return kind(classes, metric=metric, balanced=balanced)


def _regression(given: Mapping[str, Any]) -> Regression:
    _choice(given, "class_weights", ("none",), "numbers")
    _choice(given, "machine", ("least-squares",), "numbers")
    return Regression(_choice(given, "metric", NUMBER_METRICS, "numbers"))


def _choice(given: Mapping[str, Any], name: str, allowed: tuple[str, ...], label: str) -> str:
    """The first is the default."""
    if (value := str(given.get(name, allowed[0]))) not in allowed:
        raise OptionError(
            f"the label holds {label}, so {flag(name)} must be {' or '.join(allowed)}, "
            f"not {value!r}"
        )
    return value


def _first_text(texts: Array, inputs: Points) -> str:
    """The cell that keeps a label from being a number, if there is one."""
    row = next((at for at, text in enumerate(texts) if as_number(text) is None), None)
    return "" if row is None else f"; {inputs.place(row)} has {texts[row]!r}, which is no number"
