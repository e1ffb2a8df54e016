"""Answers of any kind as runs of choices, each of one item from a pool.

A list or a chain is one run, whose pool loses each item that is chosen (Plackett–Luce). A screen
is a choice of the best, and then of the worst among the others. Any other answer is its pairs
(Bradley–Terry), where a draw is half a choice each way.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rankkern.preferences.stated import Stated, reach
from rankkern.rankings.rows import with_unnamed
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, groups_of

_SINGLE_STAGES = 14  # later choices share ever longer stages, so that a list of k costs k log k
_BATCH_PAIRS = 2**18
_MOST_LISTED = 32  # items; among so few, many single choices have the same pool


class Stage(NamedTuple):
    """The choices that people are taken to make equally sharply."""

    kind: str  # "list", "best" or "worst"
    step: int = 0  # how many choices of a list came before
    doublings: int = 1  # of the items shown, since people choose more sharply among more

    @classmethod
    def of(cls, kind: str, shown: int, step: int = 0) -> "Stage":
        return cls(kind, step, (shown - 1).bit_length())

    @property
    def sign(self) -> int:
        """The worst item is chosen as the best would be under negated worths."""
        return -1 if self.kind == "worst" else 1


class Runs(NamedTuple):
    """A run for each line of `items`: those chosen earlier, those chosen now, and then the others.

    The pool of an open run also holds every item that its line does not.
    """

    stage: Stage
    answers: Ints
    items: Ints
    shares: Floats  # how much each run counts
    earlier: int = 0
    steps: int = 1
    is_open: bool = False

    @property
    def chosen(self) -> Ints:
        return self.items[:, self.earlier : self.earlier + self.steps]


def is_list(shape: Shape) -> bool:
    return shape.layered and not shape.tied and shape.k in (shape.zones.top, shape.zones.free)


def pair_shares(stated: Stated) -> Floats:
    """How much each pair of an answer counts. It is 0 for lists and screens, which are not pairs.

    An answer that ranks m items with ties, or against all unnamed ones, counts 2/m for each pair.
    At equal worths `a > *` then pulls as hard as it does as a list, so a tie gains a ballot no say.
    """
    shares = np.zeros(len(stated.rows.shapes))
    for at, shape in enumerate(stated.rows.shapes):
        if not is_list(shape):
            ranks_all = shape.layered or shape.zones.free < shape.k
            shares[at] = 2 / reach(shape, stated.n) if ranks_all else 1.0
    return shares[stated.rows.shape_ids] * stated.can_draw


def pair_runs(stated: Stated) -> Iterator[Runs]:
    """Of the answers that are taken as pairs: a run for each stated pair, and two for each draw."""
    shares = pair_shares(stated)
    paired = np.flatnonzero(shares)
    counts = (stated.pair_counts() + stated.draw_counts())[paired]
    for _, batch in groups_of(np.cumsum(counts) // _BATCH_PAIRS):
        pairs = stated[paired[batch]].pair_list()
        items = np.column_stack([pairs.first, pairs.second]).astype(np.int32)
        won = np.r_[1 + pairs.signs, 1 - pairs.signs] / 2
        kept = np.flatnonzero(won)
        answers = paired[batch][pairs.rows[kept % len(items)]]
        items = np.vstack([items, items[:, ::-1]])[kept]
        yield Runs(Stage("list"), answers, items, won[kept] * shares[answers])


def choice_runs(stated: Stated, staged: bool = False) -> Iterator[Runs]:
    """The runs of the lists and screens. If `staged`, a list has one for each of its stages."""
    can_draw = stated.can_draw
    for shape, answers, members in stated.rows.by_shape():
        for draws, part in groups_of(can_draw[answers].astype(np.int64)):
            if not draws:
                yield from _screen_runs(shape, stated.n, answers[part], members[part])
            elif is_list(shape):
                yield from _list_runs(shape, stated.n, answers[part], members[part], staged)


def stage_starts(choices: int) -> list[int]:
    starts = list(range(min(choices, _SINGLE_STAGES)))
    while len(starts) >= _SINGLE_STAGES and (start := starts[-1] * 3 // 2) < choices:
        starts.append(start)
    return starts


def _screen_runs(shape: Shape, n: int, answers: Ints, members: Ints) -> Iterator[Runs]:
    shown = reach(shape, n)
    sizes = shape.sizes
    if shown > shape.k:
        members = with_unnamed(members, n, shape.zones.top)
        sizes = tuple(shape.layers(n).tolist())
    if len(sizes) < 2:
        return
    if sizes[0] == 1:
        yield Runs(Stage.of("best", shown), answers, members, np.ones(len(answers)))
        members = members[:, 1:]
    if sizes[-1] == 1 and members.shape[1] > 1:
        yield Runs(
            Stage.of("worst", shown), answers, members[:, ::-1].copy(), np.ones(len(answers))
        )


def _list_runs(shape: Shape, n: int, answers: Ints, members: Ints, staged: bool) -> Iterator[Runs]:
    shown = reach(shape, n)
    count = min(shape.k, shown - 1)
    most_listed = _MOST_LISTED if staged else 0
    if shape.k < shown <= max(most_listed, 2 * shape.k):
        members = with_unnamed(members, n)
    shares = np.ones(len(answers))
    for start, stop in pairwise([*stage_starts(count)[: None if staged else 1], count]):
        is_open = shown == n > max(most_listed, 2 * stop)
        yield Runs(
            stage=Stage.of("list", shown, start),
            answers=answers,
            items=np.ascontiguousarray(members[:, :stop] if is_open else members[:, start:]),
            shares=shares,
            earlier=start if is_open else 0,
            steps=stop - start,
            is_open=is_open,
        )
