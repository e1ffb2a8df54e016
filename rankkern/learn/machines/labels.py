"""Classes by an SVM for each pair of them or a ridge for each, and numbers by a ridge."""

import itertools
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from rankkern.learn.machines.base import Batch, Machine, Path, Prediction
from rankkern.learn.machines.linear import (
    FeatureMatrix,
    linear_ridge_path,
    ridge_path,
    squared_hinge_path,
)
from rankkern.learn.machines.svm import svm_path, svm_seconds
from rankkern.learn.model_file import load_arrays, require
from rankkern.operators import GramOperator, LandmarkGram, Requirements, Workload
from rankkern.spelling import option
from rankkern.support.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Calibration:
    """Probabilities as a softmax of the classes' scores. For two, it is Platt's scaling (1999)."""

    slope: float
    offsets: Floats
    worths: Floats  # of a right answer in each class, as the class weights have it

    @classmethod
    def fit(cls, scores: Floats, truths: Ints, weights: Floats, worths: Floats) -> "Calibration":
        """To the scores of rows that training never saw."""
        from scipy.optimize import minimize

        count = scores.shape[1]
        # Platt's targets stop short of 1, so that classes that separate still give a finite slope.
        doubt = (1 / (np.bincount(truths, weights, count) + 2))[truths, None]
        targets = np.where(np.arange(count) == truths[:, None], 1 - doubt, doubt / (count - 1))
        shares = (weights / weights.sum())[:, None]
        middle = (shares * scores).sum(axis=0)
        unit = float(np.sqrt((shares * (scores - middle) ** 2).sum())) or 1.0
        standard = (scores - middle) / unit

        def loss(point: Floats) -> tuple[float, Floats]:
            logs = log_softmax(point[0] * standard + point[1:], axis=1)
            excess = shares * (np.exp(logs) - targets)
            gradient = np.r_[(excess * standard).sum(), excess.sum(axis=0)]
            return -float((shares * targets * logs).sum()), gradient

        bounds = [(0, None), *[(None, None)] * count]
        best = minimize(loss, np.zeros(count + 1), jac=True, bounds=bounds, tol=1e-12).x
        slope = float(best[0] / unit)
        return cls(slope, best[1:] - slope * middle, worths)


class Ridge(Machine):
    """Kernel ridge about the mean, which needs only products with the kernel."""

    @abstractmethod
    def _values(self, targets: Array) -> Floats:
        """[sample, output]."""

    def needs(self, rows: int) -> Requirements:
        return Requirements(rows, workload=Workload(1, len(self.sides)))

    def solve(self, gram: GramOperator, batch: Batch, penalties: Sequence[float]) -> Path:
        return ridge_path(gram, self._values(batch.targets), batch.weights, penalties)

    def solve_linear(self, gram: LandmarkGram, batch: Batch, penalties: Sequence[float]) -> Path:
        design = FeatureMatrix.of(gram, batch.points[:, 0], intercept=False)
        return linear_ridge_path(design, self._values(batch.targets), batch.weights, penalties)


@dataclass(frozen=True)
class Regression(Ridge):
    task = "regress"

    metric: str = "r2"

    @property
    def sides(self) -> list[str]:
        return ["a higher value"]

    def _values(self, targets: Array) -> Floats:
        return targets[:, None]

    def decide(self, scores: Floats) -> Array:
        return scores[:, 0]

    def predict(self, scores: Floats, items: Sequence[str]) -> Prediction:
        return Prediction(scores[:, 0].tolist(), scores[:, :0], [])


@dataclass(frozen=True)
class Classification(Ridge):
    """By least squares: a ridge on +1 for a class and -1 for the rest."""

    task = "classify"

    classes: tuple[str, ...]
    against_rest: bool = True  # an output for each class, in place of each pair
    metric: str = "accuracy"
    balanced: bool = False  # each class weighs the same in training
    calibration: Calibration | None = None

    @property
    def _pairs(self) -> list[tuple[int, int]]:
        """One output for each. A positive score favours the second."""
        return list(itertools.combinations(range(len(self.classes)), 2))

    @property
    def _by_class(self) -> bool:
        return self.against_rest and len(self.classes) > 2

    @property
    def sides(self) -> list[str]:
        if len(self.classes) == 2:
            return [self.classes[1]]
        if self.against_rest:
            return list(self.classes)
        return [f"{self.classes[b]} over {self.classes[a]}" for a, b in self._pairs]

    def _values(self, targets: Array) -> Floats:
        return np.where(targets[:, None] == list(map(self.classes.index, self.sides)), 1.0, -1.0)

    def class_weights(self, targets: Ints, weights: Floats) -> Floats:
        totals = np.bincount(targets, weights, len(self.classes))
        if not self.balanced:
            return np.ones(len(totals))
        return np.asarray(totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf))

    def costs(self, targets: Array, weights: Floats) -> Floats:
        return np.asarray(weights * self.class_weights(targets, weights)[targets])

    def decide(self, scores: Floats) -> Array:
        """The first class wins a tied vote."""
        if self._by_class:
            return np.asarray(scores.argmax(axis=1))
        votes = np.zeros((len(scores), len(self.classes)), dtype=np.int64)
        for output, (first, second) in enumerate(self._pairs):
            votes[np.arange(len(scores)), np.where(scores[:, output] > 0, second, first)] += 1
        return np.asarray(votes.argmax(axis=1))

    def class_scores(self, scores: Floats) -> Floats:
        """Among pairs, a class's worst margin."""
        if self._by_class:
            return scores
        worst = np.full((len(self.classes), len(scores)), np.inf)
        for margins, (first, second) in zip(scores.T, self._pairs, strict=True):
            np.minimum(worst[first], -margins, out=worst[first])
            np.minimum(worst[second], margins, out=worst[second])
        return worst.T

    def logits(self, class_scores: Floats) -> Floats:
        """What is calibrated. Among pairs, how far each class trails the best."""
        return class_scores if self._by_class else np.minimum(class_scores, 0)

    def predict(self, scores: Floats, items: Sequence[str]) -> Prediction:
        if (fitted := self.calibration) is None:
            return Prediction([self.classes[at] for at in self.decide(scores)], scores, self.sides)
        logits = fitted.slope * self.logits(self.class_scores(scores)) + fitted.offsets
        chances = softmax(logits, axis=1)
        values = [self.classes[at] for at in (chances * fitted.worths).argmax(axis=1)]
        by_class = dict(zip(self.classes, chances.T, strict=True))
        return Prediction(values, scores, self.sides, by_class)

    def to_dict(self) -> dict[str, Any]:
        return {
            "classes": self.classes,
            "least_squares": not isinstance(self, Svm),
            "calibration": self.calibration,
        }


class Svm(Classification):
    """An SVM for each pair of classes in place of the ridges, and a vote."""

    def needs(self, rows: int) -> Requirements:
        return Requirements(rows, direct=True, instead=option("machine", "least-squares"))

    def seconds(self, rows: float, linear: float) -> float:
        share = 2 / len(self.classes)
        return len(self._pairs) * svm_seconds(share * rows, share * linear)

    def solve(self, gram: GramOperator, batch: Batch, penalties: Sequence[float]) -> Path:
        paths = []
        for pair in self._pairs:
            rows = np.flatnonzero(np.isin(batch.targets, pair))
            part = gram if len(rows) == len(gram) else gram.take(rows)
            path = svm_path(part, batch.targets[rows] == pair[1], batch.weights[rows], penalties)
            paths.append((rows, list(path)))
        for at in range(len(penalties)):  # one at a time, since many classes leave it mostly 0
            coefficients = np.zeros((len(gram), len(paths)))
            intercepts = np.zeros(len(paths))
            for output, (rows, margins) in enumerate(paths):
                coefficients[rows, output], intercepts[output] = margins[at]
            yield coefficients, intercepts

    def solve_linear(self, gram: LandmarkGram, batch: Batch, penalties: Sequence[float]) -> Path:
        def path(pair: tuple[int, int]) -> list[Floats]:
            rows = np.flatnonzero(np.isin(batch.targets, pair))
            design = FeatureMatrix.of(gram, batch.points[rows, 0], intercept=True)
            signs = np.where(batch.targets[rows] == pair[1], 1.0, -1.0)
            return list(squared_hinge_path(design, signs, batch.weights[rows], penalties))

        paths = np.stack([path(pair) for pair in self._pairs], axis=-1)
        return ((solution[:-1], solution[-1]) for solution in paths)


def load_label_machine(record: Mapping[str, Any]) -> Machine:
    """The machine of a model file."""
    classes = tuple(map(str, record.get("classes", ())))
    meant = "classify" if classes else "regress"
    require(record["task"] == meant and len(classes) != 1, "task and classes")
    if not classes:
        return Regression()
    calibration = None
    if saved := record.get("calibration"):
        arrays = load_arrays(saved, slope=(), offsets=(len(classes),), worths=(len(classes),))
        calibration = Calibration(float(arrays["slope"]), arrays["offsets"], arrays["worths"])
    against_rest = bool(record["learned"] or record.get("least_squares"))
    kind = Classification if record.get("least_squares") else Svm
    return kind(classes, against_rest, calibration=calibration)
