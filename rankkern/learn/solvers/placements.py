"""Where each tuple of items lies in a ranking: the mean of P ⊗ ... ⊗ P over its total orders.

This links a tensor U on positions to a tensor B on items, in both directions:
⟨B, Φ^U(R)⟩ = ⟨U, Φ^B(R⁻¹)⟩. Tensors are flat here.
"""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from rankkern.positions.means import tuple_means
from rankkern.rankings.canonical import canonical
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import with_unnamed
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, groups_of


class Placements:
    def __init__(self, data: Rankings, order: int) -> None:
        n = data.n_items
        rows = canonical(data.rows, data.n_items)
        self.size = n**order
        self._shape_ids = rows.shape_ids
        self._laws = [None if s.is_total(n) else _law(s, n, order) for s in rows.shapes]
        filling = np.empty((len(rows), n), dtype=np.intp)
        for _, numbers, members in rows.by_shape():
            filling[numbers] = with_unnamed(members, n)
        self._items = filling  # [row, tuple of slots]: the tuple of items that fills it
        for _ in range(order - 1):
            self._items = (self._items[:, :, None] * n + filling[:, None]).reshape(len(rows), -1)

    def _by_shape(self, rows: Ints) -> Iterator[tuple[Floats | None, Ints, Ints]]:
        for shape, chosen in groups_of(self._shape_ids[rows]):
            yield self._laws[shape], chosen, self._items[rows[chosen]]

    def on_items(self, positions: Floats, rows: Ints) -> Floats:
        """Φ^U: for each tuple of items, the mean weight of its positions."""
        features = np.empty((len(rows), self.size))
        for law, chosen, items in self._by_shape(rows):
            features[chosen[:, None], items] = positions if law is None else law @ positions
        return features

    def on_positions(self, weights: Floats, rows: Ints) -> Floats:
        """Φ^B: for each tuple of positions, the mean weight of the items there."""
        features = np.empty((len(rows), self.size))
        for law, chosen, items in self._by_shape(rows):
            features[chosen] = weights[items] if law is None else weights[items] @ law
        return features

    def total(self, factors: Floats, rows: Ints) -> Floats:
        """[tuple of positions, tuple of items], summed over the rows with these factors."""
        total = np.zeros((self.size, self.size))
        for law, chosen, items in self._by_shape(rows):
            cells = (np.arange(self.size) * self.size + items).ravel()
            summed = np.bincount(cells, np.repeat(factors[chosen], self.size), self.size**2)
            by_slots = summed.reshape(total.shape)
            total += by_slots if law is None else law.T @ by_slots
        return total


@functools.lru_cache(maxsize=16)
def _law(shape: Shape, n: int, order: int) -> Floats:
    """[tuple of slots, tuple of positions]. The unnamed items take the slots from k on."""
    tuples = list(itertools.product(range(n), repeat=order))
    alike: dict[tuple[int, ...], list[int]] = {}  # by which of its entries coincide
    for number, entries in enumerate(tuples):
        alike.setdefault(tuple(map(entries.index, entries)), []).append(number)
    law = np.zeros((len(tuples), len(tuples)))
    for pattern, numbers in alike.items():
        distinct = np.array(tuples)[numbers][:, sorted(set(pattern))]
        slots = tuple(np.minimum(distinct, shape.k).T)
        for number, positions in zip(numbers, distinct.tolist(), strict=True):
            indicator = np.zeros((n,) * len(positions))
            indicator[tuple(positions)] = 1.0
            law[numbers, number] = tuple_means(indicator, shape)[slots].ravel()
    return law
