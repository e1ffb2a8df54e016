"""Weigh the predictors' log-odds by a logistic regression on the pairs of held-out people.

How much each is worth depends on how much the condition says, so the weights are piecewise linear
in its size. They also depend on the kind of pair, and each kind has weights of its own.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from rankkern.learn.queries import has_star, shuffled_members, written_out
from rankkern.learn.rank.logits import OutputLayout, PairLogits
from rankkern.preferences.stated import Stated
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Flags, Floats, Ints

KNOTS = 4

_PULL = 0.2  # towards the weights that stand in where there are no pairs
_SMOOTHING = 3.0  # between neighbouring knots
_LEAST_WORTH = 0.02  # so that the worths break a tie


class Kind(IntEnum):
    BLANK = 0  # the condition states nothing
    APART = 1  # it names neither item
    TOUCHED = 2  # it names one or both
    STARRED = 3  # both lie in its `*`


def kinds_of(conditions: Stated) -> Ints:
    """The kind of the pairs that each condition does not touch."""
    kinds = np.where(has_star(conditions.rows, conditions.n), Kind.STARRED, Kind.APART)
    return np.where(conditions.pair_counts() > 0, kinds, Kind.BLANK)


def sizes_of(conditions: Stated) -> Floats:
    starred = has_star(conditions.rows, conditions.n)
    sizes = np.where(starred, conditions.rows.lengths, conditions.pair_counts())
    return np.asarray(np.log(sizes.clip(1)))


class HeldOutPairs(NamedTuple):
    """Held-out pairs, each turned so that its first item was stated above its second."""

    odds: Floats  # [pair, predictor]
    weights: Floats
    kinds: Ints
    sizes: Floats

    def of_kind(self, kind: Kind) -> "HeldOutPairs":
        return HeldOutPairs(*(each[self.kinds == kind] for each in self))


@dataclass(frozen=True)
class Stacker:
    """The first predictor is the worths. No weight is negative."""

    weights: Floats  # [kind, knot, predictor]
    largest: Floats  # [kind], the size at the last knot
    loss: float  # on the held-out pairs, by which kernels can be compared

    @classmethod
    def fit(cls, pairs: HeldOutPairs) -> "Stacker":
        count = pairs.odds.shape[1]
        weights = np.zeros((len(Kind), KNOTS, count))
        largest, losses = np.zeros((2, len(Kind)))
        weights[Kind.BLANK, :, 0] = 1
        for kind in Kind:
            like = Kind.BLANK if kind <= Kind.APART else Kind.APART
            weights[kind], largest[kind] = weights[like], largest[like]
            if len((alike := pairs.of_kind(kind)).odds):
                largest[kind] = alike.sizes.max()
                knots = KNOTS if largest[kind] else 1
                shares = _shares(alike.sizes, largest[kind])[:, :knots]
                weights[kind], losses[kind] = _logistic(alike, shares, weights[kind, :knots])
        return cls(weights, largest, float(losses.sum()))

    def logits(self, conditions: Stated, odds: Floats) -> PairLogits:
        """`odds` is [predictor, row, output]."""
        kinds = kinds_of(conditions)
        sizes = sizes_of(conditions)

        def stacked(kinds: Ints) -> Floats:
            weights = np.einsum(
                "rk,rkp->pr", _shares(sizes, self.largest[kinds]), self.weights[kinds]
            )
            return np.asarray(np.einsum("pr,pro->ro", weights, odds))

        touched = np.where(kinds == Kind.BLANK, Kind.BLANK, Kind.TOUCHED)
        return PairLogits(conditions, stacked(kinds), stacked(touched))


def _shares(sizes: Floats, largest: Floats | float) -> Floats:
    """[row, knot]: how much of each knot's weights a condition of this size takes."""
    place = (KNOTS - 1) * np.minimum(sizes, largest) / np.maximum(largest, 1e-9)
    return np.asarray((1 - np.abs(place[:, None] - np.arange(KNOTS))).clip(0))


def _logistic(pairs: HeldOutPairs, shares: Floats, prior: Floats) -> tuple[Floats, float]:
    knots, count = prior.shape
    design = (shares[:, :, None] * pairs.odds[:, None, :]).reshape(len(shares), -1)
    steps = np.kron(np.diff(np.eye(knots), axis=0), np.eye(count))
    penalty = _PULL / knots * np.eye(prior.size) + _SMOOTHING * steps.T @ steps
    units = (pairs.weights @ np.square(design) / 4 + penalty.diagonal()) ** -0.5

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * units
        odds = design @ weights
        pull = penalty @ (weights - prior.ravel())
        value = pull @ (weights - prior.ravel()) / 2 - pairs.weights @ log_expit(odds)
        return value, units * (pull - (pairs.weights * expit(-odds)) @ design)

    least = np.tile(_LEAST_WORTH * (np.arange(count) == 0), knots) / units
    bounds = [(each, None) for each in least]
    best = minimize(loss, prior.ravel() / units, method="L-BFGS-B", jac=True, bounds=bounds)
    return (best.x * units).reshape(prior.shape), float(best.fun)


class CalibrationQueries(NamedTuple):
    """Queries of every kind that a model may meet: a condition, and pairs that it leaves open."""

    people: Ints
    conditions: Stated
    first: Ints  # [query, pair]
    second: Ints
    signs: Floats  # as the person stated them, or 0
    touched: Flags

    def take(self, span: slice) -> "CalibrationQueries":
        return CalibrationQueries(*(each[span] for each in self))  # type: ignore[arg-type]

    def held_out_pairs(self, odds: Floats, weights: Floats) -> HeldOutPairs:
        """`odds` is [predictor, query, output]. A query weighs as its person does."""
        kinds = np.where(self.touched, Kind.TOUCHED, kinds_of(self.conditions)[:, None])
        asked = (self.signs != 0) & (self.conditions.signs(self.first, self.second) == 0)
        asked &= ~self.touched | (self.conditions.pair_counts() > 0)[:, None]
        rows, places = np.nonzero(asked)
        alike = 2 * rows + self.touched[asked]
        shares = weights[self.people[rows]] / np.bincount(alike)[alike]
        # Among few items a pair is drawn many times, and is then listed once with all its weight.
        n = self.conditions.n
        lower, upper = np.minimum(self.first, self.second), np.maximum(self.first, self.second)
        pairs = (rows * n + lower[asked]) * n + upper[asked]
        _, once, times = np.unique(pairs, return_index=True, return_counts=True)
        gaps = OutputLayout(n).gaps(odds, self.first, self.second) * self.signs
        kept = rows[once], places[once]
        sizes = sizes_of(self.conditions)[rows[once]]
        return HeldOutPairs(gaps[:, *kept].T, times * shares[once], kinds[kept], sizes)


def blank_queries(stated: Stated, people: Ints, rng: np.random.Generator) -> CalibrationQueries:
    rows = written_out(stated.rows.take(people), stated.n)
    shown = np.zeros(len(rows.members), dtype=np.bool_)
    pairs = int(np.clip(60_000 // len(people), 16, 256))
    return _queries(stated, people, rows, shown, False, (pairs, 0), rng)


def scattered_queries(stated: Stated, people: Ints, rng: np.random.Generator) -> CalibrationQueries:
    """A random part of each ranking is shown: of any size, and often all but two items."""
    rows = written_out(stated.rows.take(people), stated.n)
    lengths = rows.lengths
    row_of = rows.row_of_member
    sizes = np.floor(2 * np.maximum(lengths / 2, 1) ** rng.random(len(rows)))
    sizes = np.where(rng.random(len(rows)) < 0.25, np.maximum(lengths - 2, 2), sizes)
    turn = np.empty(len(row_of), dtype=np.int64)
    turn[shuffled_members(rows, rng)] = np.arange(len(row_of))
    shown = turn - rows.offsets[row_of] < sizes[row_of]
    return _queries(stated, people, rows, shown, False, (6, 4), rng)


def leading_queries(stated: Stated, people: Ints, rng: np.random.Generator) -> CalibrationQueries:
    """The first few places of each ranking are shown, as a top-k list."""
    rows = stated.rows.take(people)
    shapes = [
        Shape(s.sizes, len(s.sizes)) if s.layered and s.k == stated.n else s for s in rows.shapes
    ]
    rows = replace(rows, shapes=tuple(shapes))
    shown = np.zeros(len(rows.members), dtype=np.bool_)
    for shape, numbers, _ in rows.by_shape():
        if shape.layered and shape.above > 1:
            groups = np.floor(shape.above ** rng.random(len(numbers))).astype(np.int64)
            slots = np.arange(shape.k)
            shown[rows.offsets[numbers, None] + slots] = (
                slots < np.cumsum(shape.sizes)[groups - 1, None]
            )
    queries = _queries(stated, people, rows, shown, True, (8, 0), rng)
    return queries._replace(signs=queries.signs * (queries.conditions.rows.lengths > 0)[:, None])


def _queries(
    stated: Stated,
    people: Ints,
    rows: Rows,
    shown: Flags,
    stars: bool,
    counts: tuple[int, int],
    rng: np.random.Generator,
) -> CalibrationQueries:
    """`counts` are the numbers of pairs of two hidden items, and of a hidden and a shown one."""
    row_of = rows.row_of_member
    lengths = rows.lengths[:, None]
    starts = rows.offsets[:-1, None]
    members = rows.members[np.lexsort((shown, row_of))]  # the hidden ones first
    hidden = np.bincount(row_of[~shown], minlength=len(rows))[:, None]
    one, other = rng.random((2, len(rows), sum(counts)))
    touched = np.broadcast_to(np.arange(sum(counts)) >= counts[0], one.shape)
    first = (one * hidden).astype(np.int64)
    second = (first + 1 + (other * (hidden - 1)).astype(np.int64)) % hidden.clip(1)
    second = np.where(touched, hidden + (other * (lengths - hidden)).astype(np.int64), second)
    first, second = (members[starts + np.minimum(at, lengths - 1)] for at in (first, second))
    # A row with a `*` also states pairs with the items that it does not name.
    anyone = has_star(rows, stated.n)[:, None] & ~touched
    second = np.where(anyone, (other * stated.n).astype(np.int64), second)
    is_shown = np.isin(
        np.arange(len(rows))[:, None] * stated.n + second, (row_of * stated.n + rows.members)[shown]
    )
    signs = stated[people].signs(first, second) * ((hidden > 0) & (is_shown == touched))
    conditions = Stated(rows.restricted(shown, stars), stated.items)
    return CalibrationQueries(
        people=people,
        conditions=conditions,
        first=first,
        second=second,
        signs=signs.astype(np.float64),
        touched=touched,
    )
