"""How the answers on a fold are scored."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankkern.errors import DataError
from rankkern.spelling import option
from rankkern.support.arrays import Array, Floats


class Tested(NamedTuple):
    truths: Array
    weights: Floats
    answers: Array
    class_scores: Floats | None = None  # [sample, class]; None if none is told from another


class Metric(NamedTuple):
    score: Callable[[Tested], float]  # what is reported of a test fold
    loss: Callable[[Tested], float]  # what the inner folds add up and minimise


def _mistakes(tested: Tested) -> float:
    return float((tested.answers != tested.truths) @ tested.weights)


def _accuracy(tested: Tested) -> float:
    return float(np.average(tested.answers == tested.truths, weights=tested.weights))


def _balanced_accuracy(tested: Tested) -> float:
    totals = np.bincount(tested.truths, tested.weights)
    right = np.bincount(tested.truths, tested.weights * (tested.answers == tested.truths))
    return float(np.mean(right[totals > 0] / totals[totals > 0]))


def _auc(tested: Tested) -> float:
    """The mean over each class and each other one of how well its own score tells the two apart.

    This is the measure M of Hand & Till (2001).
    """
    from sklearn.metrics import roc_auc_score

    truths, weights, _, scores = tested
    if scores is None:
        return 0.5
    areas = []
    for one, other in itertools.permutations(np.unique(truths), 2):
        rows = (truths == one) | (truths == other)
        areas.append(
            roc_auc_score(truths[rows] == one, scores[rows, one], sample_weight=weights[rows])
        )
    return float(np.mean(areas))


def _auc_loss(tested: Tested) -> float:
    """An inner fold of one class favours no setting."""
    return -_auc(tested) if np.ptp(tested.truths) else 0.0


def _squared_errors(tested: Tested) -> float:
    return float((tested.answers - tested.truths) ** 2 @ tested.weights)


def _r2(tested: Tested) -> float:
    if not np.ptp(tested.truths):
        raise DataError(
            f"R² needs two different values in each test fold; lower {option('folds')}, "
            f"or use {option('metric', 'mae')}"
        )
    mean = np.average(tested.truths, weights=tested.weights)
    return 1 - _squared_errors(tested) / float((tested.truths - mean) ** 2 @ tested.weights)


def _absolute_errors(tested: Tested) -> float:
    return float(np.abs(tested.answers - tested.truths) @ tested.weights)


METRICS = {
    "accuracy": Metric(_accuracy, _mistakes),
    "balanced-accuracy": Metric(_balanced_accuracy, lambda fold: -_balanced_accuracy(fold)),
    "auc": Metric(_auc, _auc_loss),
    "r2": Metric(_r2, _squared_errors),
    "mae": Metric(lambda fold: _absolute_errors(fold) / fold.weights.sum(), _absolute_errors),
}
