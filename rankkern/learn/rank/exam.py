"""What `evaluate` shows of a test person's ranking, and how it marks the answers on the rest."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from rankkern.learn.rank.conditions import (
    FEW_ITEMS,
    among,
    as_rankings,
    blanks,
    has_star,
    restricted,
    shuffled_members,
    without,
    written_out,
)
from rankkern.learn.rank.forecast import Forecast, Outputs
from rankkern.learn.rank.quiz import blank_quiz
from rankkern.learn.tasks.questions import Question
from rankkern.learn.tasks.relations import Relations, rows_of
from rankkern.preferences.stated import CELLS, Stated, slot_order
from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Flags, Floats, Ints, chunks

BINS = 10  # of confidence, from a half to one

_TRIES = 100  # to draw items of which the person states a pair


class Exam(NamedTuple):
    people: Ints
    conditions: Stated
    asked: Ints  # [question, item], ascending; with no items, the whole ranking is asked

    def take(self, rows: Ints | Flags | slice) -> "Exam":
        return Exam(self.people[rows], self.conditions[rows], self.asked[rows])

    @classmethod
    def draw(
        cls, stated: Stated, question: Question | None, draws: int, rng: np.random.Generator
    ) -> "Exam":
        """`draws` questions for each person who can answer one."""
        if question is None:
            nothing = Stated(blanks(len(stated)), stated.items)
            return cls(np.arange(len(stated)), nothing, np.empty((len(stated), 0), np.int64))
        people = np.repeat(np.arange(len(stated)), draws)
        rows = written_out(stated.rows.take(people), stated.n)
        items, able = _draw_items(Stated(rows, stated.items), question, rng)
        rows = rows.take(able)
        (asked, shown) = np.split(items[able], [question.size], axis=1)
        if question.chains is None:
            rows = without(rows, asked, stated.n)
        elif len(question.chains) < 2:
            rows = restricted(rows, among(rows, shown, stated.n))
        else:
            rows = _in_parts(rows, shown, question.chains, stated.n)
        return cls(people[able], Stated(rows, stated.items), np.sort(asked, axis=1))


def _draw_items(stated: Stated, question: Question, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """[row, the asked items and then the shown ones], and the rows for which the draw succeeded."""
    targets, given = (np.searchsorted(stated.items, x) for x in (question.targets, question.given))
    fixed = np.r_[targets, given]
    size = question.size
    drawn = sum(question.chains or ())
    free = restricted(stated.rows, ~among(stated.rows, fixed, stated.n))
    # A list with a `*` is asked one of its own items against any others.
    starred = has_star(stated.rows, stated.n)
    own = np.where(starred, 1, size) * (not len(targets))
    items = np.empty((len(stated), size + drawn + len(given)), dtype=np.int64)
    items[:, : len(targets)], items[:, size + drawn :] = targets, given
    able = np.zeros(len(stated), dtype=np.bool_)
    pending = np.flatnonzero(free.lengths >= own + drawn)
    pairs = np.triu_indices(size, 1)
    for _ in range(1 if len(targets) else _TRIES):
        if not len(pending):
            break
        rows = free.take(pending)
        members = rows.members[shuffled_members(rows, rng)]
        starts = rows.offsets[:-1, None]
        items[pending, size : size + drawn] = members[starts + np.arange(drawn)]
        if not len(targets):
            named = members[starts + drawn + np.minimum(np.arange(size), own[pending, None] - 1)]
            anyone = rng.integers(stated.n, size=named.shape)
            items[pending, :size] = np.where(np.arange(size) < own[pending, None], named, anyone)
        tried = items[pending]
        speaks = stated[pending].signs(tried[:, pairs[0]], tried[:, pairs[1]]).any(axis=1)
        able[pending] = speaks & np.diff(np.sort(tried, axis=1)).all(axis=1)
        pending = pending[~able[pending]]
    return items, np.flatnonzero(able)


def _in_parts(rows: Rows, shown: Ints, lengths: tuple[int, ...], n: int) -> Rows:
    data = as_rankings(rows, n)
    cuts = np.cumsum(lengths)[:-1]
    people = ((Relations(data, row), np.split(items, cuts)) for row, items in enumerate(shown))
    return rows_of(
        [part for items in sets for part in person.restricted(items.tolist())]
        for person, sets in people
    )


@dataclass
class Marks:
    """Sums over questions, each weighed as its person is."""

    tau: Floats = field(default_factory=lambda: np.zeros(2))  # and the weight
    log_loss: float = 0.0
    # For each bin of confidence: its pairs, their confidence, and those that are right.
    bins: Floats = field(default_factory=lambda: np.zeros((3, BINS)))
    orders: list[Ints] = field(default_factory=list)  # of a whole ranking, only the leading items


class Marker:
    """The truth about some questions."""

    def __init__(self, exam: Exam, stated: Stated, weights: Floats, rng: np.random.Generator):
        self._truth = stated[exam.people]
        self._weights = weights[exam.people]
        self._asked = exam.asked if exam.asked.size else None
        self._every_pair = self._asked is not None or Outputs(stated.n).by_pair
        if self._every_pair:
            items = (
                exam.asked
                if exam.asked.size
                else np.tile(np.arange(stated.n), (len(exam.people), 1))
            )
            self._items = items
            self._slots = np.triu_indices(items.shape[1], 1)
            self._pairs = items[:, self._slots[0]], items[:, self._slots[1]]
        else:  # probabilities are marked on a sample of the pairs
            quiz = blank_quiz(stated, exam.people, rng)
            self._pairs = quiz.first, quiz.second
        self._signs = self._truth.signs(*self._pairs)

    def mark(self, forecast: Forecast, marks: Marks) -> None:
        orders = forecast.orders(self._asked)
        said = self._signs != 0
        places = orders.argsort(axis=1)  # of the items in ascending order
        if self._every_pair:
            gaps = places[:, self._slots[1]] - places[:, self._slots[0]]
            taus = (np.sign(gaps) * self._signs).sum(axis=1) / said.sum(axis=1)
        else:
            taus = _balances(self._truth, places) / self._truth.pair_counts()
        marks.tau += self._weights @ taus, self._weights.sum()
        marks.orders.append(
            orders[:, : max(FEW_ITEMS, orders.shape[1] * self._every_pair)].astype(np.int32)
        )

        odds = (forecast.log_odds(*self._pairs) * self._signs)[said]
        shares = (self._weights / said.sum(axis=1).clip(1))[np.nonzero(said)[0]]
        confidence = expit(np.abs(odds))
        bins = np.minimum((2 * confidence - 1) * BINS, BINS - 1).astype(np.int64)
        marks.log_loss -= float(shares @ log_expit(odds))
        for total, values in zip(marks.bins, (1, confidence, (np.sign(odds) + 1) / 2), strict=True):
            total += np.bincount(bins, shares * values, BINS)


def _balances(truth: Stated, places: Ints) -> Floats:
    """Concordant less discordant pairs, where a row that names k items costs k²."""
    balances = np.zeros(len(truth))
    for shape, rows, members in truth.rows.by_shape():
        order = slot_order(shape)
        sides = order[:-1, -1].astype(np.int64) - order[-1, :-1]
        for span in chunks(slice(0, len(rows)), max(1, CELLS // shape.k**2)):
            own = places[rows[span, None], members[span]]
            before = own[:, :, None] < own[:, None, :]
            named = 2 * (before & order[:-1, :-1]).sum(axis=(1, 2)) - order[:-1, :-1].sum()
            unnamed_ahead = own - before.sum(axis=1)
            balances[rows[span]] = named + (truth.n - shape.k - 2 * unnamed_ahead) @ sides
    return balances
