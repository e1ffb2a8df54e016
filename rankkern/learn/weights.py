"""Learn the tensor U of a high-order kernel from labels (Jiao & Vert, 2018).

The model is h(R) = ⟨B, Φ^U(R)⟩ + b, with U on positions and B on items.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from rankkern.errors import OptionError, ReachError
from rankkern.learn.cases import Cases
from rankkern.learn.machines import Fit, Trainer
from rankkern.learn.placements import Placements
from rankkern.learn.svm import Svm
from rankkern.support.arrays import Flags, Floats, Ints

MOST_ITEMS = {2: 30, 3: 10}  # by order
MOST_ROUNDS = 5
_LEAST_GAIN = 1e-3  # of the objective, for another round to follow


@dataclass(frozen=True)
class Learning:
    method: str  # "svd" or "alternating"
    order: int
    n: int

    def __post_init__(self) -> None:
        if self.order not in MOST_ITEMS or self.order > self.n:
            raise OptionError(f"--weight-order must be 2 or 3, and at most n, not {self.order}")
        if self.n > MOST_ITEMS[self.order]:
            raise ReachError(
                f"weights of order {self.order} can be learned for up to {MOST_ITEMS[self.order]} "
                f"items, and there are {self.n:,}; weighted-kendall takes any number"
            )

    def ascending(self) -> Floats:
        """U = 1 where the positions ascend, which at order 2 counts concordant pairs."""
        start = np.zeros((self.n,) * self.order)
        start[tuple(np.array(list(itertools.combinations(range(self.n), self.order))).T)] = 1.0
        return start.ravel()


class Learned(NamedTuple):
    """B is Σ coefficients · Φ^U(training row)."""

    tensor: Floats
    coefficients: Floats
    intercept: float


def leading_tensor(placed: Placements, rows: Ints, positive: Flags, weights: Floats) -> Floats:
    """The leading left singular vector of the difference between the two classes' means."""
    totals = np.where(positive, weights[positive].sum(), -weights[~positive].sum())
    difference = placed.total(weights / totals, rows)
    last = placed.size - 1
    vector = eigh(difference @ difference.T, subset_by_index=(last, last))[1][:, 0]
    return np.asarray(vector * np.sign(vector[np.abs(vector).argmax()]))


def alternate(
    placed: Placements, rows: Ints, positive: Flags, costs: Floats, start: Floats
) -> Iterator[Learned]:
    """Each round's model, at an ever lower ‖B‖²/2 + ‖U‖²/2 + Σ costs · hinge."""
    svm, signs = Svm(), np.where(positive, 1.0, -1.0)
    tensor, reached = start, np.inf
    for rounds in range(MOST_ROUNDS + 1):
        features = placed.on_items(tensor, rows)
        coefficients, intercept = svm.solve(features @ features.T, positive, costs)
        items = coefficients @ features
        hinge = costs @ np.maximum(0, 1 - signs * (features @ items + intercept))
        objective = float((items @ items + tensor @ tensor) / 2 + hinge)
        if objective >= reached:  # the solver's own tolerance is all that is left
            return
        yield Learned(tensor, coefficients, intercept)
        if objective > reached * (1 - _LEAST_GAIN) or rounds == MOST_ROUNDS or not items.any():
            return
        reached = objective
        # Moving a factor from U to B changes no score, and equal lengths cost least.
        items *= (tensor @ tensor / (items @ items)) ** 0.25
        features = placed.on_positions(items, rows)
        tensor = svm.solve(features @ features.T, positive, costs)[0] @ features


class WeightTrainer(Trainer):
    """Learns U afresh from each set of training rows: for each class, if there are over two."""

    against_rest = True

    def __init__(self, cases: Cases, learning: Learning) -> None:
        assert cases.inputs.rankings is not None
        self.cases, self._learning = cases, learning
        self._placed = Placements(cases.inputs.rankings, learning.order)

    def fit(self, train: Ints, penalties: Sequence[float]) -> list[Fit]:
        chosen, weights = self.cases.merged(train)
        support, targets = self.cases.points[chosen, 0], self.cases.targets[chosen]
        classes = range(self.cases.n_classes) if self.cases.n_classes > 2 else [1]
        paths = [self._path(support, targets == each, weights, penalties) for each in classes]
        shape = (self._learning.n,) * self._learning.order
        return [
            Fit(
                support,
                np.column_stack([model.coefficients for model in models]),
                np.array([model.intercept for model in models]),
                tuple(model.tensor.reshape(shape) for model in models),
            )
            for models in zip(*paths, strict=True)
        ]

    def _path(
        self, rows: Ints, positive: Flags, weights: Floats, penalties: Sequence[float]
    ) -> list[Learned]:
        if self._learning.method == "alternating":
            start = self._learning.ascending()
            return [
                list(alternate(self._placed, rows, positive, penalty * weights, start))[-1]
                for penalty in penalties
            ]
        tensor, svm = leading_tensor(self._placed, rows, positive, weights), Svm()
        features = self._placed.on_items(tensor, rows)
        gram = features @ features.T
        return [Learned(tensor, *svm.solve(gram, positive, each * weights)) for each in penalties]

    def scores(self, fits: list[Fit], points: Ints) -> list[Floats]:
        def score(fit: Fit, output: int) -> Floats:
            tensor = fit.tensors[output].ravel()
            items = fit.coefficients[:, output] @ self._placed.on_items(tensor, fit.support)
            return np.asarray(
                self._placed.on_items(tensor, points) @ items + fit.intercepts[output]
            )

        return [np.column_stack([score(fit, at) for at in range(len(fit.tensors))]) for fit in fits]
