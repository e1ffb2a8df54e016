"""Questions on held-out people, of every kind that a model may be asked, to calibrate it."""

from typing import NamedTuple

import numpy as np

from rankkern.learn.rank.blend import Evidence, Kind, kinds_of, sizes_of
from rankkern.learn.rank.conditions import (
    has_star,
    restricted,
    row_of_member,
    shuffled_members,
    written_out,
)
from rankkern.learn.rank.forecast import Outputs
from rankkern.preferences.stated import Stated
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Flags, Floats, Ints


class Quiz(NamedTuple):
    """A question is a condition, with some random pairs that it leaves open."""

    people: Ints
    conditions: Stated
    first: Ints  # [question, pair]
    second: Ints
    signs: Floats  # as the person stated them, or 0
    touched: Flags

    def take(self, span: slice) -> "Quiz":
        return Quiz(*(each[span] for each in self))  # type: ignore[arg-type]

    def evidence(self, odds: Floats, weights: Floats) -> Evidence:
        """`odds` is [predictor, question, output]. A question weighs as its person does."""
        kinds = np.where(self.touched, Kind.TOUCHED, kinds_of(self.conditions)[:, None])
        asked = (self.signs != 0) & (self.conditions.signs(self.first, self.second) == 0)
        asked &= ~self.touched | (self.conditions.pair_counts() > 0)[:, None]
        rows = np.nonzero(asked)[0]
        alike = 2 * rows + self.touched[asked]
        gaps = Outputs(self.conditions.n).gaps(odds, self.first, self.second) * self.signs
        shares = weights[self.people[rows]] / np.bincount(alike)[alike]
        return Evidence(gaps[:, asked].T, shares, kinds[asked], sizes_of(self.conditions)[rows])


def blank_quiz(stated: Stated, people: Ints, rng: np.random.Generator) -> Quiz:
    rows = written_out(stated.rows.take(people), stated.n)
    shown = np.zeros(len(rows.members), dtype=np.bool_)
    pairs = int(np.clip(60_000 // len(people), 16, 256))
    return _quiz(stated, people, rows, shown, False, (pairs, 0), rng)


def scattered_quiz(stated: Stated, people: Ints, rng: np.random.Generator) -> Quiz:
    """A random part of each ranking is shown: of any size, and often all but two items."""
    rows = written_out(stated.rows.take(people), stated.n)
    lengths = rows.lengths
    row_of = row_of_member(rows)
    sizes = np.floor(2 * np.maximum(lengths / 2, 1) ** rng.random(len(rows)))
    sizes = np.where(rng.random(len(rows)) < 0.25, np.maximum(lengths - 2, 2), sizes)
    turn = np.empty(len(row_of), dtype=np.int64)
    turn[shuffled_members(rows, rng)] = np.arange(len(row_of))
    shown = turn - rows.offsets[row_of] < sizes[row_of]
    return _quiz(stated, people, rows, shown, False, (6, 4), rng)


def leading_quiz(stated: Stated, people: Ints, rng: np.random.Generator) -> Quiz:
    """The first few places of each ranking are shown, as a top-k list."""
    rows = stated.rows.take(people)
    shapes = [
        Shape(s.sizes, len(s.sizes)) if s.layered and s.k == stated.n else s for s in rows.shapes
    ]
    rows = Rows(tuple(shapes), rows.shape_ids, rows.offsets, rows.members)
    shown = np.zeros(len(rows.members), dtype=np.bool_)
    for shape, numbers, _ in rows.by_shape():
        if shape.layered and shape.above > 1:
            groups = np.floor(shape.above ** rng.random(len(numbers))).astype(np.int64)
            slots = np.arange(shape.k)
            shown[rows.offsets[numbers, None] + slots] = (
                slots < np.cumsum(shape.sizes)[groups - 1, None]
            )
    quiz = _quiz(stated, people, rows, shown, True, (8, 0), rng)
    return quiz._replace(signs=quiz.signs * (quiz.conditions.rows.lengths > 0)[:, None])


def _quiz(
    stated: Stated,
    people: Ints,
    rows: Rows,
    shown: Flags,
    stars: bool,
    counts: tuple[int, int],
    rng: np.random.Generator,
) -> Quiz:
    """`counts` are the numbers of pairs of two hidden items, and of a hidden and a shown one."""
    row_of = row_of_member(rows)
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
    conditions = Stated(restricted(rows, shown, stars), stated.items)
    return Quiz(people, conditions, first, second, signs.astype(np.float64), touched)
