"""Learn the tensor U of a high-order kernel from labels (Jiao & Vert, 2018).

The model is h(R) = ⟨B, Φ^U(R)⟩ + b, with U on positions and B on items. Tensors are flat here.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from rankkern.errors import OptionError, ReachError
from rankkern.learn.machines.svm import svm_path
from rankkern.operators import THIN_WIDTH, DenseGram, FeatureGram, GramOperator
from rankkern.positions.means import tuple_means
from rankkern.rankings.canonical import canonical
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import with_unnamed
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats, Ints, groups_of

_MOST_ITEMS = {2: 30, 3: 10}  # by order
_MOST_ROUNDS = 5
_LEAST_GAIN = 1e-3  # of the objective, for another round to follow


def check_order(order: int, n: int) -> None:
    if order not in _MOST_ITEMS or order > n:
        raise OptionError(f"{option('weight_order')} must be 2 or 3, and at most n, not {order}")
    if n > _MOST_ITEMS[order]:
        raise ReachError(
            f"weights of order {order} can be learned for up to {_MOST_ITEMS[order]} "
            f"items, and there are {n:,}; weighted-kendall takes any number"
        )


class Placements:
    """Where each tuple of items lies in a ranking: the mean of P ⊗ ... ⊗ P over its total orders.

    This links U to B in both directions: ⟨B, Φ^U(R)⟩ = ⟨U, Φ^B(R⁻¹)⟩.
    """

    def __init__(self, data: Rankings, order: int) -> None:
        n = data.n_items
        rows = canonical(data.rows, data.n_items)
        self.shape = (n,) * order
        self.size = n**order
        self._shape_ids = rows.shape_ids
        self._distributions = [
            None if s.is_total(n) else _place_distribution(s, n, order) for s in rows.shapes
        ]
        filling = np.empty((len(rows), n), dtype=np.intp)
        for _, numbers, members in rows.by_shape():
            filling[numbers] = with_unnamed(members, n)
        self._items = filling  # [row, tuple of slots]: the tuple of items that fills it
        for _ in range(order - 1):
            self._items = (self._items[:, :, None] * n + filling[:, None]).reshape(len(rows), -1)

    def _by_shape(self, rows: Ints) -> Iterator[tuple[Floats | None, Ints, Ints]]:
        for shape, chosen in groups_of(self._shape_ids[rows]):
            yield self._distributions[shape], chosen, self._items[rows[chosen]]

    def on_items(self, positions: Floats, rows: Ints) -> Floats:
        """Φ^U: for each tuple of items, the mean weight of its positions."""
        features = np.empty((len(rows), self.size))
        for spread, chosen, items in self._by_shape(rows):
            features[chosen[:, None], items] = positions if spread is None else spread @ positions
        return features

    def on_positions(self, weights: Floats, rows: Ints) -> Floats:
        """Φ^B: for each tuple of positions, the mean weight of the items there."""
        features = np.empty((len(rows), self.size))
        for spread, chosen, items in self._by_shape(rows):
            features[chosen] = weights[items] if spread is None else weights[items] @ spread
        return features

    def total(self, factors: Floats, rows: Ints) -> Floats:
        """[tuple of positions, tuple of items], summed over the rows with these factors."""
        total = np.zeros((self.size, self.size))
        for spread, chosen, items in self._by_shape(rows):
            cells = (np.arange(self.size) * self.size + items).ravel()
            summed = np.bincount(cells, np.repeat(factors[chosen], self.size), self.size**2)
            by_slots = summed.reshape(total.shape)
            total += by_slots if spread is None else spread.T @ by_slots
        return total


@functools.lru_cache(maxsize=16)
def _place_distribution(shape: Shape, n: int, order: int) -> Floats:
    """[tuple of slots, tuple of positions]. The unnamed items take the slots from k on."""
    tuples = list(itertools.product(range(n), repeat=order))
    alike: dict[tuple[int, ...], list[int]] = {}  # by which of its entries coincide
    for number, entries in enumerate(tuples):
        alike.setdefault(tuple(map(entries.index, entries)), []).append(number)
    spread = np.zeros((len(tuples), len(tuples)))
    for pattern, numbers in alike.items():
        distinct = np.array(tuples)[numbers][:, sorted(set(pattern))]
        slots = tuple(np.minimum(distinct, shape.k).T)
        for number, positions in zip(numbers, distinct.tolist(), strict=True):
            indicator = np.zeros((n,) * len(positions))
            indicator[tuple(positions)] = 1.0
            spread[numbers, number] = tuple_means(indicator, shape)[slots].ravel()
    return spread


class TensorModel(NamedTuple):
    """B is Σ coefficients · Φ^U(training row)."""

    tensor: Floats
    coefficients: Floats
    intercept: float


def tensor_path(
    method: str,
    placed: Placements,
    rows: Ints,
    positive: Flags,
    weights: Floats,
    penalties: Sequence[float],
) -> list[TensorModel]:
    """A model for each penalty, by "svd" or "alternating"."""
    if method == "alternating":
        return [list(alternate(placed, rows, positive, each * weights))[-1] for each in penalties]
    tensor = leading_tensor(placed, rows, positive, weights)
    gram = _gram_of(placed.on_items(tensor, rows))
    return [TensorModel(tensor, *each) for each in svm_path(gram, positive, weights, penalties)]


def _gram_of(features: Floats) -> GramOperator:
    thin = features.shape[1] <= min(THIN_WIDTH, len(features) // 2)
    return FeatureGram(features) if thin else DenseGram(features @ features.T)


def leading_tensor(placed: Placements, rows: Ints, positive: Flags, weights: Floats) -> Floats:
    """The leading left singular vector of the difference between the two classes' means."""
    totals = np.where(positive, weights[positive].sum(), -weights[~positive].sum())
    difference = placed.total(weights / totals, rows)
    last = placed.size - 1
    vector = eigh(difference @ difference.T, subset_by_index=(last, last))[1][:, 0]
    return np.asarray(vector * np.sign(vector[np.abs(vector).argmax()]))


def alternate(
    placed: Placements, rows: Ints, positive: Flags, costs: Floats
) -> Iterator[TensorModel]:
    """Each round's model, at an ever lower ‖B‖²/2 + ‖U‖²/2 + Σ costs · hinge."""
    signs = np.where(positive, 1.0, -1.0)
    # It starts from 1 where the positions ascend, which at order 2 counts concordant pairs.
    tensor = (np.diff(np.indices(placed.shape), axis=0) > 0).all(axis=0).ravel().astype(float)
    reached = np.inf
    for rounds in range(_MOST_ROUNDS + 1):
        features = placed.on_items(tensor, rows)
        coefficients, intercept = next(svm_path(_gram_of(features), positive, costs, [1.0]))
        items = coefficients @ features
        hinge = costs @ np.maximum(0, 1 - signs * (features @ items + intercept))
        objective = float((items @ items + tensor @ tensor) / 2 + hinge)
        if objective >= reached:  # the solver's own tolerance is all that is left
            return
        yield TensorModel(tensor, coefficients, intercept)
        if objective > reached * (1 - _LEAST_GAIN) or rounds == _MOST_ROUNDS or not items.any():
            return
        reached = objective
        # Moving a factor from U to B changes no score, and equal lengths cost least.
        items *= (tensor @ tensor / (items @ items)) ** 0.25
        features = placed.on_positions(items, rows)
        tensor = next(svm_path(_gram_of(features), positive, costs, [1.0]))[0] @ features
