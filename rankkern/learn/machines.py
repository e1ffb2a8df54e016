"""Fit a task's machine for each penalty in turn, and turn its scores into predictions."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sklearn
from sklearn.kernel_ridge import KernelRidge

from rankkern.learn.cases import Cases
from rankkern.learn.hinge import solve_hinge
from rankkern.learn.svm import Svm
from rankkern.support.arrays import Array, Floats, Ints

Solution = tuple[Floats, Floats]  # coefficients [point, output], and an intercept for each output


@dataclass(frozen=True)
class Fit:
    """A point's scores are its kernel values with `support`, times these coefficients."""

    support: Ints
    coefficients: Floats
    intercepts: Floats
    tensors: tuple[Floats, ...] = ()  # learned weights, which give each output a kernel of its own


class Trainer(ABC):
    """All that cross-validation knows of a kernel. Several threads may use one at once."""

    cases: Cases
    against_rest = False

    @abstractmethod
    def fit(self, train: Ints, penalties: Sequence[float]) -> list[Fit]:
        """One fit for each penalty, in ascending order, all on the same support."""

    @abstractmethod
    def scores(self, fits: list[Fit], points: Ints) -> list[Floats]:
        """[point, output] for each fit."""

    def for_fold(self, train: Ints) -> "Trainer":
        """Ready for fits on these rows or on some of them."""
        return self

    def predict(self, train: Ints, test: Ints, penalties: Sequence[float]) -> list[Array]:
        cases = self.cases
        found = self.scores(self.fit(train, penalties), cases.points[test].ravel())
        return [
            decide(cases.task, scores.reshape(len(test), -1), cases.n_classes, self.against_rest)
            for scores in found
        ]


class GramTrainer(Trainer):
    """Slices one matrix of all the points, which is computed once."""

    def __init__(self, cases: Cases, gram: Floats) -> None:
        self.cases, self._gram = cases, gram

    def fit(self, train: Ints, penalties: Sequence[float]) -> list[Fit]:
        cases = self.cases
        chosen, weights = cases.merged(train)
        support, targets = cases.points[chosen].ravel(), cases.targets[chosen]
        gram = self._gram[np.ix_(support, support)]
        if cases.task == "classify":
            path = _classify(gram, targets, weights, penalties, cases.n_classes)
        else:
            solver = _regress if cases.task == "regress" else _order
            path = solver(gram, targets, weights, penalties)
        return [Fit(support, *solution) for solution in path]

    def scores(self, fits: list[Fit], points: Ints) -> list[Floats]:
        values = self._gram[np.ix_(points, fits[0].support)]
        return [values @ fit.coefficients + fit.intercepts for fit in fits]


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    """One output for each pair of classes. A positive score favours the second."""
    return list(itertools.combinations(range(n_classes), 2))


def decide(task: str, scores: Floats, n_classes: int, against_rest: bool) -> Array:
    """From a row of scores for each case. Pairs of classes vote, and the first wins a tie."""
    if task == "regress":
        return scores[:, 0]
    if task == "conditional" or (against_rest and n_classes > 2):
        return np.asarray(scores.argmax(axis=1))
    votes = np.zeros((len(scores), n_classes), dtype=np.int64)
    for output, (first, second) in enumerate(class_pairs(n_classes)):
        votes[np.arange(len(scores)), np.where(scores[:, output] > 0, second, first)] += 1
    return np.asarray(votes.argmax(axis=1))


def _classify(
    gram: Floats, targets: Ints, weights: Floats, penalties: Sequence[float], n_classes: int
) -> Iterator[Solution]:
    pairs = class_pairs(n_classes)
    coefficients = np.zeros((len(penalties), len(gram), len(pairs)))
    intercepts = np.zeros((len(penalties), len(pairs)))
    for output, (first, second) in enumerate(pairs):
        rows, svm = np.flatnonzero((targets == first) | (targets == second)), Svm()
        part = gram if len(rows) == len(gram) else gram[np.ix_(rows, rows)]
        for at, penalty in enumerate(penalties):
            coefficients[at, rows, output], intercepts[at, output] = svm.solve(
                part, targets[rows] == second, penalty * weights[rows]
            )
    return zip(coefficients, intercepts, strict=True)


def _regress(
    gram: Floats, targets: Floats, weights: Floats, penalties: Sequence[float]
) -> Iterator[Solution]:
    mean = np.average(targets, weights=weights)
    for penalty in penalties:
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            ridge = KernelRidge(alpha=1 / penalty, kernel="precomputed")
            ridge.fit(gram.copy(), targets - mean, sample_weight=weights)  # it scales the matrix
        yield ridge.dual_coef_[:, None], np.array([mean])


def _order(
    gram: Floats, truths: Ints, weights: Floats, penalties: Sequence[float]
) -> Iterator[Solution]:
    """A pair is an SVM of true rankings against their twins; more items need the joint hinge."""
    if len(gram) == 2 * len(truths):
        true = (np.arange(2) == truths[:, None]).ravel().astype(np.int64)
        yield from _classify(gram, true, np.repeat(weights, 2), penalties, 2)
        return
    coefficients = None
    for penalty in penalties:
        coefficients = solve_hinge(gram, truths, penalty * weights, coefficients)
        yield coefficients.reshape(-1, 1), np.zeros(1)
