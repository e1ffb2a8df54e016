"""How far a person departs from the worths: each stated sign, less the sign that they expect."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from rankkern.learn.rank.conditions import written_out
from rankkern.preferences.stated import CELLS, Stated, slot_order
from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Array, Floats, Ints, chunks, offsets_of, ranges


def expected_signs(gaps: Floats) -> Floats:
    return np.tanh(gaps / 2)


@dataclass(frozen=True)
class Residuals:
    """An item's residual is its mean over the other items that the row names."""

    rows: Rows
    worths: Floats

    @classmethod
    def of(cls, rows: Rows, worths: Floats) -> "Residuals":
        return cls(written_out(rows, len(worths)), worths)

    @cached_property
    def _strengths(self) -> Floats:
        return np.asarray(np.exp(self.worths.clip(-300, 300)))

    def _expected(self, first: Any, second: Ints) -> Floats:
        """`expected_signs` of these items' gaps, for the price of a division."""
        one, other = self._strengths[first], self._strengths[second]
        return np.asarray((one - other) / (one + other))

    @cached_property
    def _tables(self) -> list[Array]:
        orders = (slot_order(shape)[:-1, :-1] for shape in self.rows.shapes)
        return [order.astype(np.int8) - order.T for order in orders]

    @cached_property
    def sums(self) -> Floats:
        """For each member, in the order of `rows.members`."""
        sums = np.zeros(len(self.rows.members))
        for shape, rows, members in self.rows.by_shape():
            signs = self._tables[self.rows.shape_ids[rows[0]]]
            for span in chunks(slice(0, len(rows)), max(1, CELLS // max(1, shape.k**2))):
                expected = self._expected(members[span, :, None], members[span, None, :])
                at = self.rows.offsets[rows[span], None] + np.arange(shape.k)
                sums[at] = signs.sum(axis=1) - np.einsum("rab,ab->ra", expected, np.abs(signs))
        return sums

    def matrix(self) -> csr_array:
        """[row, item]."""
        lengths = self.rows.lengths
        values = self.sums / np.repeat(np.maximum(lengths - 1, 1), lengths)
        return by_item(self.rows, values, len(self.worths))

    @cached_property
    def _flat(self) -> tuple[Array, Ints]:
        starts = offsets_of([table.size for table in self._tables])
        return np.concatenate([table.ravel() for table in self._tables]), starts

    def less(self, rows: Ints, slots: Ints) -> csr_array:
        """`matrix()[rows]`, as it would be without one item, which fills these slots."""
        (signs, starts) = self._flat
        lengths = self.rows.offsets[rows + 1] - self.rows.offsets[rows]
        at = ranges(self.rows.offsets[rows], lengths)
        signs = signs[ranges(starts[self.rows.shape_ids[rows]] + slots * lengths, lengths)]
        item = self.rows.members[self.rows.offsets[rows[0]] + slots[0]]
        others = self.rows.members[at]
        expected = self._expected(item, others)
        values = self.sums[at] + signs - np.abs(signs) * expected
        values *= (others != item) / np.repeat(np.maximum(lengths - 2, 1), lengths)
        return csr_array((values, others, offsets_of(lengths)), (len(rows), len(self.worths)))


def by_item(rows: Rows, values: Floats, n: int) -> csr_array:
    """A value for each member, as [row, item]. The copy keeps SciPy from sorting the members."""
    return csr_array((values, rows.members, rows.offsets), (len(rows), n), copy=True)


def pair_residuals(stated: Stated, expected: Floats) -> Floats:
    """[row, pair a < b], and 0 where the row does not state the pair."""
    signs = stated.signs(*np.triu_indices(stated.n, 1))
    return np.asarray(signs - np.abs(signs) * expected)
