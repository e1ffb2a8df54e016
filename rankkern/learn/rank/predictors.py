"""The predictors from rankings. Each gives log-odds as [predictor, row, output].

Most work on residuals: a stated sign, less the sign that the worths expect.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, hstack
from scipy.special import expit

from rankkern.learn.queries import written_out
from rankkern.learn.rank.logits import OutputLayout
from rankkern.learn.rank.training_set import DistinctRankings, TrainingSet
from rankkern.operators import ScaledKernel
from rankkern.preferences.stated import CELLS, Stated, reach, slot_order, slot_tallies
from rankkern.rankings.canonical import distinct
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import (
    Array,
    Flags,
    Floats,
    Ints,
    chunks,
    groups_of,
    offsets_of,
    ranges,
)
from rankkern.support.resources import Resources, no_progress

RANKS = (2, 5, 12)  # of the ridge by item's leading parts

_ITEM_PENALTY = 10.0
_PAIR_PENALTY = 30.0  # for each input, since their number adds noise and not signal
_MOST_INPUTS = 128  # with more items, the inputs are the residuals' leading directions
_DIRECTIONS = 48

OF_CONDITIONS = 3 + len(RANKS)  # the number of predictors that read a condition without a kernel
LEADING = 20  # of a list's items co-occur, so that its cost does not grow with its length squared

_PRIOR_VOTES = 5.0  # on each pair or item, cast as the worths expect
_PRIOR_PEOPLE = 10.0  # so many average people join each kernel-weighted vote
_PRIOR_LISTS = 10.0  # so many average lists join those that name an item
_ODDS_PER_RESIDUAL = 2.0  # the slope of the log-odds in the expected sign, at 0
_LEAST_EXPONENT = -18.0  # smaller weights are nothing, and their powers slow in single precision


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
                worths = self.worths[members[span]]
                expected = expected_signs(worths[:, :, None] - worths[:, None, :])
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
        expected = expected_signs(self.worths[item] - self.worths[others])
        values = self.sums[at] + signs - np.abs(signs) * expected
        values *= (others != item) / np.repeat(np.maximum(lengths - 2, 1), lengths)
        return csr_array((values, others, offsets_of(lengths)), (len(rows), len(self.worths)))


def by_item(rows: Rows, values: Floats, n: int) -> csr_array:
    """A value for each member, as [row, item]. The copy keeps SciPy from sorting the members."""
    return csr_array((values, rows.members, rows.offsets), (len(rows), n), copy=True)


def by_member(rows: Rows, of_slots: Callable[[Shape], ArrayLike]) -> Floats:
    """A value for each member, from one for each slot of a shape."""
    starts = offsets_of([shape.k for shape in rows.shapes])
    values = np.concatenate([[], *map(of_slots, rows.shapes)])
    return np.asarray(values[ranges(starts[rows.shape_ids], rows.lengths)])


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


class Votes:
    """A kernel-weighted vote of the training rankings on each pair.

    A ranking has the weight exp(z) or exp(2z), where z is its standardised kernel value with the
    condition. That suits kernels with negative values, and conditions of every size, with no width
    to choose.
    """

    def __init__(self, voters: DistinctRankings) -> None:
        self._voters = voters
        self._layout = OutputLayout(voters.stated.n)
        self._mass, self._squares = (x.astype(np.float32) for x in (voters.mass, voters.squares))
        self._ballots, self._unnamed = _ballots(voters.stated)
        self._prior = _PRIOR_PEOPLE * (self._tally(self._mass[None]) + 0.5) / voters.mass.sum()

    def _tally(self, weights: Array) -> Floats:
        """[row, wins or losses, output]."""
        totals = (weights @ self._ballots).reshape(len(weights), 2, -1)
        return np.asarray((totals + (weights @ self._unnamed)[:, :, None]).clip(0))

    def _shifts(self, weights: Array) -> Floats:
        """How the log-odds differ from everyone's."""
        # With this factor the weights add up to their effective number of people.
        people = (weights @ self._mass) / (np.square(weights) @ self._squares)
        logs = np.log1p(self._tally(weights * self._mass) * people[:, None, None] / self._prior)
        return np.asarray(logs[:, 0] - logs[:, 1])

    def odds(self, conditions: Stated, kernel: ScaledKernel, resources: Resources) -> Floats:
        """[predictor, row, output]: the sharp vote, and what it adds to the broad one."""
        odds = np.zeros((2, len(conditions), len(self._layout)))
        n = conditions.n
        if not len(speaking := np.flatnonzero(conditions.pair_counts())):
            return odds
        firsts, numbers = distinct(conditions.rows.take(speaking), n)
        asked = Rankings.of_rows(conditions.rows.take(speaking[firsts]), n)
        voters = Rankings.of_rows(self._voters.stated.rows, n)
        quiet = replace(resources, progress=no_progress)
        pieces = []
        shares = self._mass / self._mass.sum()
        for block in kernel.matrix(asked, voters, quiet).blocks():
            weights = np.exp(np.maximum(_standardised(block, shares), _LEAST_EXPONENT))
            broad = self._shifts(weights)
            sharp = self._shifts(np.square(weights))
            pieces.append(np.array([sharp, sharp - broad]))
        odds[:, speaking] = np.concatenate(pieces, axis=1)[:, numbers]
        return odds


def _ballots(stated: Stated) -> tuple[Any, Array]:
    """[ranking, wins and then losses of each output], and two numbers to add to those halves."""
    rows = stated.rows
    n = stated.n
    unnamed = np.zeros((len(stated), 2), np.float32)
    if (layout := OutputLayout(n)).by_pair:
        signs = stated.signs(*layout.pairs)
        return np.hstack([signs > 0, signs < 0]).astype(np.float32), unnamed
    named = np.zeros((len(rows.members), 2))
    for shape, numbers, _ in rows.by_shape():
        shares = np.column_stack(slot_tallies(shape, n)) / max(1, reach(shape, n) - 1)
        unnamed[numbers] = shares[-1]
        named[rows.offsets[numbers, None] + np.arange(shape.k)] = shares[:-1] - shares[-1]
    table = hstack([by_item(rows, half, n) for half in named.T], "csr", np.float32)
    return table.toarray() if 20 * table.nnz > np.prod(table.shape) else table, unnamed


def _standardised(values: Floats, shares: Array) -> Array:
    """In each row, the distance below its largest value in SDs."""
    high = values.max(axis=1, keepdims=True)
    low = values.min(axis=1, keepdims=True)
    varies = high - low > 1e-11 * np.abs(high)
    below = ((values - high) * (varies / np.where(varies, high - low, 1))).astype(np.float32)
    variance = np.square(below - (below @ shares)[:, None]) @ shares
    return np.asarray(below / np.sqrt(variance.clip(1e-12))[:, None])


class Cooccurrence:
    """Among many items: how much likelier a list is to name an item, given its others."""

    def __init__(self, voters: DistinctRankings) -> None:
        rows = voters.stated.rows
        n = voters.stated.n
        listed = by_member(rows, lambda s: (np.arange(s.k) < min(s.zones.top, LEADING)) & (s.k < n))
        lists = by_item(rows, listed, n)
        lists.eliminate_zeros()
        weighted = (lists * voters.mass[:, None]).tocsr()
        naming = weighted.sum(axis=0)
        self._shares = (naming + 0.5) / voters.mass.sum()
        self._weights = 1 / (naming + _PRIOR_LISTS)
        self._together = (lists.T @ weighted).tocsr()

    def odds(self, conditions: Stated) -> Floats:
        """[row, item]. What a row puts below all the rest speaks against its like."""
        rows = conditions.rows
        n = conditions.n
        last = by_member(rows, lambda s: np.repeat([0, 0, s.k < n], s.zones)) > 0
        odds = self._log_ratios(rows, ~last)
        if not last.any():
            return odds
        share = (np.bincount(rows.row_of_member, last, len(rows)) / rows.lengths.clip(1))[:, None]
        return np.asarray((1 - share) * odds - share * self._log_ratios(rows, last))

    def _log_ratios(self, rows: Rows, chosen: Flags) -> Floats:
        """[row, item]: the log of a mean, over the row's chosen members, of each one's ratio."""
        by_row = by_item(rows, self._weights[rows.members] * chosen, len(self._shares))
        prior = _PRIOR_LISTS * by_row.sum(axis=1).clip(1e-300)
        return np.asarray(
            np.log1p((by_row @ self._together).toarray() / self._shares / prior[:, None])
        )


@dataclass(frozen=True, kw_only=True)
class FromRankings:
    """The predictors that need no columns. Without `by_item` they serve blank conditions alone."""

    worths: Floats
    majority: Floats  # [output]; among many items, the worths corrected by their mean residuals
    voters: DistinctRankings
    by_item: ItemRidge | None = None
    by_pair: PairRidge | None = None

    @classmethod
    def fit(
        cls, sample: TrainingSet, conditioned: bool, voters: DistinctRankings
    ) -> "FromRankings":
        """Everyone is fitted, and the `voters` are kept."""
        worths = sample.worths
        everyone = sample.distinct
        layout = OutputLayout(sample.n)
        residuals = Residuals.of(everyone.stated.rows, worths)
        if layout.by_pair:
            gaps = layout.of_items(worths)
            wins = everyone.stated.wins(everyone.mass)
            sides = np.array([wins[layout.pairs], wins.T[layout.pairs]])
            logs = np.log(sides + _PRIOR_VOTES * expit([gaps, -gaps]).clip(1e-9))
            majority = logs[0] - logs[1]
        else:
            rows = residuals.rows
            naming = np.bincount(rows.members, everyone.mass[rows.row_of_member], len(worths))
            means = everyone.mass @ residuals.matrix() / (naming + _PRIOR_VOTES)
            majority = worths + _ODDS_PER_RESIDUAL * means
        fitted = cls(worths=worths, majority=majority, voters=voters)
        if not conditioned:
            return fitted
        by_pair = PairRidge.fit(everyone, expected_signs(majority)) if layout.by_pair else None
        return replace(fitted, by_item=ItemRidge.fit(residuals, everyone.mass), by_pair=by_pair)

    @cached_property
    def votes(self) -> Votes:
        return Votes(self.voters)

    @cached_property
    def _cooccurrence(self) -> Cooccurrence:
        return Cooccurrence(self.voters)

    def of_everyone(self, count: int) -> Floats:
        """The worths, and the majority."""
        both = np.array([OutputLayout(len(self.worths)).of_items(self.worths), self.majority])
        return np.repeat(both[:, None], count, axis=1)

    def of_conditions(self, conditions: Stated) -> Floats:
        """The ridges by item, the condition's residuals, and the ridge by pair or co-occurrence."""
        assert self.by_item is not None
        residuals = Residuals.of(conditions.rows, self.worths).matrix()
        scores = np.concatenate([self.by_item.scores(residuals), residuals.toarray()[None]])
        last = (self.by_pair or self._cooccurrence).odds(conditions)
        return np.concatenate([OutputLayout(conditions.n).of_items(scores), last[None]])

    def plain_ridge(self, conditions: Stated) -> Floats:
        """[row, output]: the worths and the ridge by item, with no weights to learn."""
        worths = OutputLayout(conditions.n).of_items(self.worths)
        return np.asarray(worths + _ODDS_PER_RESIDUAL * self.of_conditions(conditions)[0])
