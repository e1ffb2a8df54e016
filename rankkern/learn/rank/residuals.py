"""How far a person departs from the worths, and the ridges that predict one part from the rest.

A residual is a stated sign, less the sign that the worths expect.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from rankkern.learn.queries import written_out
from rankkern.learn.rank.logits import OutputLayout
from rankkern.learn.rank.training_set import DistinctRankings
from rankkern.preferences.stated import CELLS, Stated, slot_order
from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Array, Floats, Ints, chunks, groups_of, offsets_of, ranges

RANKS = (2, 5, 12)  # of the ridge by item's leading parts

_ITEM_PENALTY = 10.0
_PAIR_PENALTY = 30.0  # for each input, since their number adds noise and not signal
_MOST_INPUTS = 128  # with more items, the inputs are the residuals' leading directions
_DIRECTIONS = 48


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
        signs, starts = self._flat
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


def input_count(n: int) -> int:
    return n if n <= _MOST_INPUTS else _DIRECTIONS


@dataclass(frozen=True)
class ItemRidge:
    """For each item, a ridge from a person's ranking without that item to the item's residual."""

    directions: Floats  # [item, input]
    slopes: Floats  # [input, item]

    @classmethod
    def fit(cls, residuals: Residuals, weights: Floats) -> "ItemRidge":
        rows = residuals.rows
        n = len(residuals.worths)
        matrix = residuals.matrix()
        width = input_count(n)
        row_of = rows.row_of_member
        directions = np.eye(n, width)
        if width < n:
            from sklearn.utils.extmath import randomized_svd

            weighted = (matrix * np.sqrt(weights)[:, None]).tocsr()
            leading = randomized_svd(weighted, width, random_state=0)[2].T
            directions = np.pad(leading, ((0, 0), (0, width - leading.shape[1])))
        slopes = np.zeros((width, n))
        step = max(1, CELLS // max(width, int(rows.lengths.max())))
        for item, members in groups_of(rows.members):
            gram = _ITEM_PENALTY * np.eye(width)
            moments = np.zeros(width)
            for span in chunks(slice(0, len(members)), step):
                people = row_of[members[span]]
                rest = residuals.less(people, members[span] - rows.offsets[people])
                roots = np.sqrt(weights[people])
                inputs = roots[:, None] * (rest @ directions if width < n else rest.toarray())
                gram += inputs.T @ inputs
                moments += (roots * matrix.data[members[span]]) @ inputs
            slopes[:, item] = np.linalg.solve(gram, moments)
        return cls(directions, slopes)

    @cached_property
    def _eigenpairs(self) -> tuple[Floats, Floats]:
        """The eigenvalues, largest first, and eigenvectors of the slopes' symmetric part."""
        square = self.slopes @ self.directions
        values, vectors = np.linalg.eigh((square + square.T) / 2)
        return values[::-1][: RANKS[-1]], self.directions @ vectors[:, ::-1][:, : RANKS[-1]]

    def scores(self, residuals: csr_array) -> Floats:
        """[predictor, row, item]: the ridge, and then its leading parts.

        Those let an item that few people ranked borrow from the items that go with it.
        """
        values, vectors = self._eigenpairs
        along = residuals @ vectors * values
        parts = (along[:, :rank] @ vectors[:, :rank].T for rank in RANKS)
        return np.array([residuals @ self.directions @ self.slopes, *parts])


@dataclass(frozen=True)
class PairRidge:
    """Among few items: for each pair, a ridge on the signs of the pairs that share no item with it.

    This is ridge regression with Kendall's kernel on the rest of the ranking.
    """

    expected: Floats  # [pair], the mean sign
    slopes: Floats  # [input pair, pair]

    @classmethod
    def fit(cls, rankings: DistinctRankings, expected: Floats) -> "PairRidge":
        first, second = OutputLayout(rankings.stated.n).pairs
        products = np.zeros((len(first), len(first)))
        stating = np.zeros(len(first))
        for span, piece in rankings.stated.pieces(len(first)):
            residuals = pair_residuals(piece, expected)
            products += residuals.T * rankings.mass[span] @ residuals
            stating += rankings.mass[span] @ (residuals != 0)
        slopes = np.zeros_like(products)
        for pair, items in enumerate(zip(first, second, strict=True)):
            apart = np.flatnonzero(~np.isin(first, items) & ~np.isin(second, items))
            gram = products[np.ix_(apart, apart)] * stating[pair] / rankings.mass.sum()
            gram += _PAIR_PENALTY * len(apart) * np.eye(len(apart))
            slopes[apart, pair] = np.linalg.solve(gram, products[apart, pair])
        return cls(expected, slopes)

    def odds(self, conditions: Stated) -> Floats:
        return pair_residuals(conditions, self.expected) @ self.slopes
