"""What is reported of a test fold, and what the inner folds minimise for its sake."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankkern.errors import DataError
from rankkern.support.arrays import Array, Floats


class Tested(NamedTuple):
    truths: Array
    weights: Floats
    answers: Array
    class_scores: Floats | None = None  # [case, class]; None if no case is told from another


class Metric(NamedTuple):
    score: Callable[[Tested], float]
    loss: Callable[[Tested], float]  # adds up over folds


def _accuracy(tested: Tested) -> float:
    return float(np.average(tested.answers == tested.truths, weights=tested.weights))


def _mistakes(tested: Tested) -> float:
    return float((tested.answers != tested.truths) @ tested.weights)


def _balanced_accuracy(tested: Tested) -> float:
    truths, weights, answers, _ = tested
    totals = np.bincount(truths, weights)
    right = np.bincount(truths, weights * (answers == truths))
    return float(np.mean(right[totals > 0] / totals[totals > 0]))


def _auc(tested: Tested) -> float:
    """The mean over all pairs of classes (Hand & Till, 2001)."""
    from sklearn.metrics import roc_auc_score

    truths, weights, _, scores = tested
    if scores is None or len(present := np.unique(truths)) < 2:
        return 0.5
    areas = []
    for first, second in itertools.combinations(present, 2):
        rows = (truths == first) | (truths == second)
        margins = scores[rows, second] - scores[rows, first]
        areas.append(roc_auc_score(truths[rows] == second, margins, sample_weight=weights[rows]))
    return float(np.mean(areas))


def _r2(tested: Tested) -> float:
    from sklearn.metrics import r2_score

    if len(tested.truths) < 2:
        raise DataError("R² needs two rows in each fold; lower --folds")
    return float(r2_score(tested.truths, tested.answers, sample_weight=tested.weights))


def _squared_errors(tested: Tested) -> float:
    return float((tested.answers - tested.truths) ** 2 @ tested.weights)


def _absolute_errors(tested: Tested) -> float:
    return float(np.abs(tested.answers - tested.truths) @ tested.weights)


METRICS = {
    "accuracy": Metric(_accuracy, _mistakes),
    "balanced-accuracy": Metric(_balanced_accuracy, lambda fold: -_balanced_accuracy(fold)),
    "auc": Metric(_auc, lambda fold: -_auc(fold)),
    "r2": Metric(_r2, _squared_errors),
    "mae": Metric(lambda fold: _absolute_errors(fold) / fold.weights.sum(), _absolute_errors),
}
