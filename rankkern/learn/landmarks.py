"""`--landmarks`: linear machines on Nyström features, with landmarks from training rows alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rankkern.learn.cases import Cases
from rankkern.learn.inputs import Inputs
from rankkern.learn.linear import Design, ridge_path, squared_hinge_path
from rankkern.learn.machines import Fit, Solution, Trainer, class_pairs
from rankkern.matrices.landmarks import draw_landmarks, whitening, whitening_bytes
from rankkern.support.arrays import Array, Floats, Ints, chunks

_BLOCK_VALUES = 2**23
_BYTES_PER_POINT = 160  # the solver's vectors and the folds' indices


def fold_bytes(cases: Cases, count: int) -> float:
    """What one fold holds while it runs."""
    count = min(count, points := len(cases.inputs))
    blocks = 24.0 * min(_BLOCK_VALUES, points * count)
    return (
        4.0 * points * count
        + _BYTES_PER_POINT * cases.points.size
        + whitening_bytes(count)
        + blocks
    )


@dataclass
class LandmarkTrainer(Trainer):
    """Holds nothing until it knows the training rows."""

    cases: Cases
    between: Callable[[Inputs, Inputs | None], Floats]
    count: int
    seed: int

    def for_fold(self, train: Ints) -> Trainer:
        cases, inputs = self.cases, self.cases.inputs
        each = np.repeat(cases.weights[train], cases.points.shape[1])
        weights = np.bincount(cases.points[train].ravel(), each).astype(np.float64)
        support = draw_landmarks(weights, self.count, np.random.default_rng(self.seed))
        landmarks = inputs.take(support)
        gram = self.between(landmarks, None)
        # Single precision halves the memory; in this unit it neither overflows nor underflows.
        projection, unit = whitening(gram), float(np.sqrt(gram.diagonal().max())) or 1.0
        features = np.empty((len(inputs), projection.shape[1]), dtype=np.float32)
        for rows in chunks(slice(0, len(inputs)), max(1, _BLOCK_VALUES // len(support))):
            features[rows] = self.between(inputs.take(np.r_[rows]), landmarks) @ (projection / unit)
        return _FeatureTrainer(cases, support, projection, features, unit, gram @ projection)

    def fit(self, train: Ints, penalties: Sequence[float]) -> list[Fit]:
        return self.for_fold(train).fit(train, penalties)

    def scores(self, fits: list[Fit], points: Ints) -> list[Floats]:
        inputs, found = self.cases.inputs, []
        landmarks = inputs.take(fits[0].support)
        for part in chunks(slice(0, len(points)), max(1, _BLOCK_VALUES // len(landmarks))):
            values = self.between(inputs.take(points[part]), landmarks)
            found.append([values @ fit.coefficients + fit.intercepts for fit in fits])
        return [np.vstack(pieces) for pieces in zip(*found, strict=True)]


@dataclass
class _FeatureTrainer(Trainer):
    cases: Cases
    support: Ints
    projection: Floats
    features: Array  # of every point, divided by `unit`
    unit: float
    of_landmarks: Floats  # their own features

    def fit(self, train: Ints, penalties: Sequence[float]) -> list[Fit]:
        cases = self.cases
        chosen, weights = cases.merged(train)
        solvers: dict[str, Callable[..., Iterator[Solution]]] = {
            "classify": self._classify,
            "regress": self._regress,
            "conditional": self._order,
        }
        path = solvers[cases.task](cases.points[chosen], cases.targets[chosen], weights, penalties)
        return [Fit(self.support, self.projection @ slopes, levels) for slopes, levels in path]

    def scores(self, fits: list[Fit], points: Ints) -> list[Floats]:
        slopes = self.of_landmarks.T @ np.hstack([fit.coefficients for fit in fits])
        values = np.hsplit(self._times(slopes)[points], len(fits))
        return [each + fit.intercepts for each, fit in zip(values, fits, strict=True)]

    def _times(self, slopes: Floats) -> Floats:
        return np.asarray(self.features @ (slopes * self.unit).astype(np.float32), np.float64)

    def _rows(self, points: Ints) -> Floats:
        return np.multiply(self.features[points], self.unit, dtype=np.float64)

    def _classify(
        self, points: Ints, targets: Ints, weights: Floats, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        def path(first: int, second: int) -> list[Floats]:
            rows = np.flatnonzero((targets == first) | (targets == second))
            own = points[rows, 0]
            design = Design(
                self.features.shape[1] + 1,
                lambda at: np.column_stack([self._rows(own[at]), np.ones(len(at))]),
                lambda slopes: self._times(slopes[:-1])[own] + slopes[-1],
                intercept=True,
            )
            signs = np.where(targets[rows] == second, 1.0, -1.0)
            return list(squared_hinge_path(design, signs, weights[rows], penalties))

        paths = np.stack([path(*pair) for pair in class_pairs(self.cases.n_classes)], axis=-1)
        return ((solution[:-1], solution[-1]) for solution in paths)

    def _regress(
        self, points: Ints, targets: Floats, weights: Floats, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        own, mean = points[:, 0], np.average(targets, weights=weights)
        design = Design(
            self.features.shape[1],
            lambda at: self._rows(own[at]),
            lambda slopes: self._times(slopes)[own],
            intercept=False,
        )
        path = ridge_path(design, targets - mean, weights, penalties)
        return ((slopes[:, None], np.array([mean])) for slopes in path)

    def _order(
        self, points: Ints, truths: Ints, weights: Floats, penalties: Sequence[float]
    ) -> Iterator[Solution]:
        """Each true order must beat each of its twins by a margin."""
        cases, wrong = np.nonzero(np.arange(points.shape[1]) != truths[:, None])
        true, twins = points[cases, truths[cases]], points[cases, wrong]

        def leads(slopes: Floats) -> Floats:
            scores = self._times(slopes)
            return scores[true] - scores[twins]

        design = Design(
            self.features.shape[1],
            lambda at: self._rows(true[at]) - self._rows(twins[at]),
            leads,
            intercept=False,
        )
        path = squared_hinge_path(design, np.ones(len(true)), weights[cases], penalties)
        return ((slopes[:, None], np.zeros(1)) for slopes in path)
