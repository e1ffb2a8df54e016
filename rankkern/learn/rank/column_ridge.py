"""Kernel ridge from a person's columns to their residuals, with its kernel chosen by the data.

One eigendecomposition serves every output and every penalty, and gives in closed form what would
have been predicted for a person (or a group) who was left out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from rankkern.learn.rank.column_kernel import FAMILIES, Coded, ColumnKernel
from rankkern.support.arrays import Floats, Ints, groups_of

_RATES = 2.0 ** np.arange(-6, 6)  # over the median distance
_PENALTIES = 10.0 ** np.arange(-4, 3.1, 0.5)
_CHOOSING_ROWS = 700  # the kernel is chosen on so many
_CHOOSING_OUTPUTS = 200
_MOST_CENTRES = 2500
_FEWEST_CENTRES = 300
_WORK = 8e10  # rows × centres², which bounds the number of centres
_JITTER = 1e-5


def centre_count(people: int, landmarks: int | None) -> int:
    """Everyone is fitted, but through the kernel's values at only so many of them."""
    affordable = np.clip(np.sqrt(_WORK / people), _FEWEST_CENTRES, _MOST_CENTRES)
    return min(people, landmarks or int(affordable))


@dataclass(frozen=True)
class ColumnRidge:
    kernel: ColumnKernel
    relative_rate: float  # the kernel's rate, times the median distance
    penalty: float
    centres: Coded
    coefficients: Floats  # [centre, output]

    def deviations(self, rows: Coded) -> Floats:
        """From the mean of the targets."""
        blocks = self.kernel.blocks(rows, self.centres)
        parts = [values @ self.coefficients for _, values in blocks]
        return np.concatenate(parts or [self.coefficients[:0]])


# Of predicted deviations from some means, given the targets, their people's weights and outputs.
Loss = Callable[[Floats, Floats, Floats, Floats, Ints], float]


class Examples(NamedTuple):
    inputs: Coded
    targets: Any  # [row, output], dense or sparse
    weights: Floats
    groups: Ints
    loss: Loss

    def take(self, rows: Ints) -> "Examples":
        inputs = self.inputs.take(rows)
        return Examples(
            inputs, self.targets[rows], self.weights[rows], self.groups[rows], self.loss
        )

    @property
    def mean(self) -> Floats:
        return np.asarray(self.weights @ self.targets / self.weights.sum())


def dense(table: Any) -> Floats:
    return np.asarray(table.toarray() if hasattr(table, "toarray") else table, dtype=np.float64)


@dataclass(frozen=True)
class _Solution:
    """Kernel values at the centres, times `projection`, are features with a diagonal Gram."""

    projection: Floats
    values: Floats  # that diagonal
    moments: Floats  # [feature, output], with a last column for a target of ones

    @classmethod
    def exact(cls, gram: Floats, examples: Examples) -> tuple["_Solution", Floats]:
        """Also the examples' features."""
        roots = np.sqrt(examples.weights)[:, None]
        values, vectors = linalg.eigh(roots * gram * roots.T, overwrite_a=True, driver="evd")
        kept = values > 1e-12 * values[-1]
        values = values[kept]
        vectors = vectors[:, kept]
        features = vectors * np.sqrt(values) / roots
        moments = _moments(features, examples, slice(None))
        return cls(roots * vectors / np.sqrt(values), values, moments), features

    @classmethod
    def through(cls, kernel: ColumnKernel, centres: Coded, examples: Examples) -> "_Solution":
        gram = kernel.between(centres, centres) + _JITTER * np.eye(len(centres.numbers))
        squares = np.zeros_like(gram)
        moments = np.zeros((len(gram), examples.targets.shape[1] + 1))
        for span, block in kernel.blocks(examples.inputs, centres):
            moments += _moments(block, examples, span)
            block *= np.sqrt(examples.weights[span, None])
            squares += block.T @ block
        values, vectors = linalg.eigh(squares, gram, overwrite_a=True, overwrite_b=True)
        return cls(vectors, values.clip(0), vectors.T @ moments)


def _moments(features: Floats, examples: Examples, span: slice) -> Floats:
    weighted = features.T * examples.weights[span]
    return np.column_stack([weighted @ examples.targets[span], weighted.sum(axis=1)])


class _LeftOut:
    """Predictions for some of the examples, each as if their group had been left out."""

    def __init__(self, everyone: Examples, some: Examples, outputs: Ints) -> None:
        self.weights = some.weights
        self.outputs = np.append(outputs, -1)
        self.loss = some.loss
        self.targets = np.column_stack([dense(some.targets[:, outputs]), np.ones(len(some.groups))])
        self.groups = [rows for _, rows in groups_of(some.groups) if len(rows) > 1]
        own = some.weights[:, None] * self.targets
        for rows in self.groups:
            own[rows] = own[rows].sum(axis=0)
        others = np.append(everyone.mean[outputs], 1) * everyone.weights.sum() - own
        self.means = others[:, :-1] / others[:, -1:].clip(1e-9)

    def deviations(self, solution: _Solution, features: Floats, penalty: float) -> Floats:
        shrunk = features / (solution.values + penalty)
        errors = self.targets - shrunk @ solution.moments[:, self.outputs]
        alone = errors / (1 - self.weights * np.vecdot(shrunk, features))[:, None].clip(1e-12)
        for rows in self.groups:
            hat = shrunk[rows] @ features[rows].T * self.weights[rows]
            alone[rows] = np.linalg.solve(np.eye(len(rows)) - hat, errors[rows])
        fitted = self.targets - alone
        return np.asarray(fitted[:, :-1] - fitted[:, -1:] * self.means)

    def best_penalty(self, solution: _Solution, features: Floats) -> tuple[float, float]:
        """The least loss, and its penalty."""
        known = self.means, self.targets[:, :-1], self.weights, self.outputs[:-1]
        losses = [self.loss(self.deviations(solution, features, x), *known) for x in _PENALTIES]
        return min(losses), float(_PENALTIES[np.argmin(losses)])


def fit_columns(
    examples: Examples, judged: Ints, size: int, rng: np.random.Generator
) -> tuple[ColumnRidge, Floats, Floats]:
    """The ridge on `size` centres, and what it says of the `judged` rows when they are left out.

    Those are whole groups. For each it gives the deviations, and the mean of everyone else.
    """
    count, width = examples.targets.shape
    spread = examples.weights @ (examples.targets * examples.targets)
    telling = np.argsort(-spread, kind="stable")[:_CHOOSING_OUTPUTS]
    few = examples.take(np.sort(rng.permutation(count)[: min(size, _CHOOSING_ROWS)]))
    kernel, relative = _choose_kernel(few, telling)
    some = examples.take(judged)
    if size == count:
        centres = examples.inputs
        solution, features = _Solution.exact(kernel.between(centres, centres), examples)
        features = features[judged]
    else:
        centres = examples.inputs.take(np.sort(rng.permutation(count)[:size]))
        solution = _Solution.through(kernel, centres, examples)
        features = kernel.between(some.inputs, centres) @ solution.projection
    penalty = _LeftOut(examples, some, telling).best_penalty(solution, features)[1]
    centred = solution.moments[:, :-1] - solution.moments[:, -1:] * examples.mean
    coefficients = solution.projection @ (centred / (solution.values + penalty)[:, None])
    left_out = _LeftOut(examples, some, np.arange(width))
    ridge = ColumnRidge(kernel, relative, penalty, centres, coefficients)
    return ridge, left_out.deviations(solution, features, penalty), left_out.means


def _choose_kernel(examples: Examples, outputs: Ints) -> tuple[ColumnKernel, float]:
    """In each family, walk from the median distance for as long as the left-out loss falls."""
    left_out = _LeftOut(examples, examples, outputs)
    tried = []
    for family in FAMILIES:
        distances = examples.inputs.distances(examples.inputs, family)
        median = float(np.median(distances[distances > 0])) if distances.any() else 1.0
        losses: dict[int, float] = {}
        at = int(np.searchsorted(_RATES, 1))
        while wanted := {at - 1, at, at + 1}.intersection(range(len(_RATES))) - losses.keys():
            for each in sorted(wanted):
                gram = ColumnKernel(family, _RATES[each] / median).at(distances)
                losses[each] = left_out.best_penalty(*_Solution.exact(gram, examples))[0]
            at = min(losses, key=losses.__getitem__)
        tried.append((losses[at], ColumnKernel(family, _RATES[at] / median), float(_RATES[at])))
    return min(tried)[1:]
