"""Answers with ties or a bottom, rewritten as lists and screens.

Worths may take such an answer as its pairs. A mixture cannot: it compares whole likelihoods, and
a product of dependent pairs both invents components and misses them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rankkern.people.population import Population, Sparse
from rankkern.preferences.runs import is_list
from rankkern.preferences.stated import Stated
from rankkern.preferences.statistics import stated_by
from rankkern.rankings.rows import Rows, with_unnamed
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, groups_of
from rankkern.support.resources import Resources

_MOST_TIE_BREAKS = 32


class _Piece(NamedTuple):
    """New answers of one shape."""

    shape: Shape
    members: Ints
    answers: Ints  # the old one that each comes from
    shares: Floats | float = 1.0
    screen: bool = False


def as_choices(
    population: Population, rng: np.random.Generator, resources: Resources
) -> tuple[Stated, Sparse, Ints]:
    """The new answers, and how much each counts by [old answer, new answer].

    The third result gives each old answer's dependent parts: its pairs if it stays as such, or 1.
    """
    stated = stated_by(population)
    pieces: list[_Piece] = []
    in_pairs = np.zeros(len(stated), np.bool_)
    for shape, answers, members in stated.rows.by_shape():
        for screen, part in groups_of(population.screens[answers].astype(np.int64)):
            piece = _Piece(shape, members[part], answers[part], screen=bool(screen))
            if screen or is_list(shape):
                pieces.append(piece)
            elif shape.layered and shape.k in (shape.zones.top, shape.zones.free):
                pieces += _broken_ties(piece, stated.n, population.counts[piece.answers], rng)
            elif shape.complete and not shape.tied:
                resources.require(16 * piece.members.size * stated.n, "the mixture's likelihood")
                pieces += _from_both_ends(piece, stated.n)
            else:
                pieces.append(piece)
                in_pairs[piece.answers] = True
    numbers = {shape: at for at, shape in enumerate(dict.fromkeys(x.shape for x in pieces))}
    sizes = [len(each.answers) for each in pieces]
    shape_ids = np.repeat([numbers[each.shape] for each in pieces], sizes)
    rows = Rows.of(list(numbers), shape_ids, np.concatenate([x.members.ravel() for x in pieces]))
    shares = np.concatenate([np.broadcast_to(x.shares, len(x.answers)) for x in pieces])
    places = np.concatenate([each.answers for each in pieces]), np.arange(len(rows))
    return (
        Stated(rows, stated.items, np.repeat([each.screen for each in pieces], sizes)),
        csr_array((shares, places), shape=(len(stated), len(rows))),
        np.where(in_pairs, stated.pair_counts(), 1),
    )


def _broken_ties(
    tied: _Piece, n: int, counts: Floats, rng: np.random.Generator
) -> Iterator[_Piece]:
    """Ties broken at random and then the other way round, so that a draw is half a win each way.

    A common answer is broken many times, lest the fit learn one draw of chance.
    """
    shape = tied.shape
    listed = Shape.top(shape.k) if shape.complete else Shape((1,) * shape.k)
    if shape.k == n:  # like the tail of a list, the lowest tie is what was left over
        listed = Shape.top(n - shape.sizes[-1])
    times = counts.clip(1, _MOST_TIE_BREAKS).astype(np.int64)
    members = tied.members.repeat(times, axis=0)
    levels = np.repeat(np.arange(len(shape.sizes)), shape.size_array)
    noise = rng.random(members.shape) / 2
    for keys in levels + noise, levels - noise:
        broken = np.take_along_axis(members, np.argsort(keys)[:, : listed.k], axis=1)
        yield _Piece(listed, broken, tied.answers.repeat(times), (0.5 / times).repeat(times))


def _from_both_ends(ends: _Piece, n: int) -> Iterator[_Piece]:
    """`a > b > * > z` as screens: the best and the worst of all, and then of those left."""
    top, _, bottom = ends.shape.zones
    members = with_unnamed(ends.members, n, top)
    for step in range(max(top, bottom)):
        shown = members[:, min(step, top) : n - min(step, bottom)]
        best, worst = int(step < top), int(step < bottom)
        sizes = tuple(filter(None, [best, shown.shape[1] - best - worst, worst]))
        yield _Piece(Shape(sizes), shown, ends.answers, screen=True)
