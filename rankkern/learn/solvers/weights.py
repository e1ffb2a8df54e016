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
from rankkern.learn.solvers.placements import Placements
from rankkern.learn.solvers.svm import Svm, svm_path
from rankkern.operators.gram import DenseGram
from rankkern.support.arrays import Flags, Floats, Ints

MOST_ITEMS = {2: 30, 3: 10}  # by order
MOST_ROUNDS = 5
_LEAST_GAIN = 1e-3  # of the objective, for another round to follow


class Learned(NamedTuple):
    """B is Σ coefficients · Φ^U(training row)."""

    tensor: Floats
    coefficients: Floats
    intercept: float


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

    def path(
        self,
        placed: Placements,
        rows: Ints,
        positive: Flags,
        weights: Floats,
        penalties: Sequence[float],
    ) -> list[Learned]:
        if self.method == "alternating":
            problems = ((placed, rows, positive, penalty * weights) for penalty in penalties)
            return [list(alternate(*problem, self.ascending()))[-1] for problem in problems]
        tensor = leading_tensor(placed, rows, positive, weights)
        space = _held(placed.on_items(tensor, rows))
        return [Learned(tensor, *each) for each in svm_path(space, positive, weights, penalties)]


def _held(features: Floats) -> DenseGram:
    return DenseGram(features @ features.T)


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
    svm = Svm()
    signs = np.where(positive, 1.0, -1.0)
    tensor = start
    reached = np.inf
    for rounds in range(MOST_ROUNDS + 1):
        features = placed.on_items(tensor, rows)
        coefficients, intercept = svm.solve(_held(features), positive, costs)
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
        tensor = svm.solve(_held(features), positive, costs)[0] @ features
