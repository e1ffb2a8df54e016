"""Residuals: what an answer says, less what others said when they faced the same question.

Which items somebody was shown, and how long a list they gave, is no part of their taste. So each
answer is cut into parts, and a part is only ever compared with those of the same *context*.

- A chain, a vote or a screen has a part for each pair that it states. The pair is the context.
  Where `screens.py` finds that screens cannot be pooled, it is the pair in one kind of screen.
- A list has a part for each choice: the pair signs that this choice adds to the earlier ones.
  The depth is the context.

A part is a vector of pair signs. Its *features* are the items, each standing for a win over all
other items, and then the pairs that occur. So a choice costs its depth, whatever n is.
"""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rankkern.people.population import Population, Sparse
from rankkern.preferences.stated import Stated
from rankkern.preferences.statistics import stated_by
from rankkern.rankings.canonical import canonical, identities
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Array, Flags, Floats, Ints, offsets_of
from rankkern.support.resources import Resources

# Lists that name more pairs than this in all are compared by their items' positions alone.
MOST_LIST_PAIRS = 5 * 10**6

_BYTES_PER_ENTRY = 200


def sparse(values: Array, rows: Ints, columns: Ints, shape: tuple[int, int]) -> Sparse:
    """The matrix with these entries. Those in one cell add up."""
    from scipy.sparse import csr_array

    return csr_array((values, (rows, columns)), shape, dtype=np.float64)


def indicators(codes: Ints, count: int, values: Array | None = None) -> Sparse:
    """The matrix [code, position] that sums by code, with a factor for each position."""
    factors = np.ones(len(codes)) if values is None else values
    return sparse(factors, codes, np.arange(len(codes)), (count, len(codes)))


def same_question(population: Population) -> bool:
    """Whether everyone gave one answer about all the items: lists of one length, or ratings."""
    if population.partial or not population.one_each:
        return False
    given = population.weights > 0
    if len(np.unique(population.rows.shape_ids[given])) == 1:
        return True
    lists = _lists(stated_by(population), population.rows, population.weights, population.n)
    return not lists[given].any()


def _lists(stated: Stated, rows: Rows, weights: Floats, n: int) -> Flags:
    """Which answers go by depth. One that names every item can go either way, so joins the most."""
    written = stated.rows
    complete = rows.are_complete()
    complete &= rows.lengths > 0  # a blank, or a lone draw such as `a = b`, makes no choice
    has_tail = complete & (written.lengths < n - 1)
    has_tie = np.array([shape.tied for shape in written.shapes])[written.shape_ids]
    # Some formats write the tail of a list as one last tie. Any earlier tie is a rating's.
    early = [max(shape.sizes[:-1] or shape.sizes, default=1) > 1 for shape in written.shapes]
    rated = np.array(early)[written.shape_ids] & stated.can_draw & ~has_tail
    paired = (~complete & (written.lengths > 0)) | rated
    listed = ~paired & (has_tail | has_tie)
    return np.asarray(has_tail if weights @ paired > weights @ listed else complete)


def screen_kinds(stated: Stated) -> Ints:
    """A number that screens share if they ask the same of the same items.

    It is 0 for other answers, and for a screen so small that it states all its pairs.
    """
    kinds = np.zeros(len(stated), np.int64)
    is_screen = ~stated.can_draw
    for shape, rows, members in stated.rows.by_shape():
        chosen = is_screen[rows]
        if shape.tied and chosen.any():
            shown = np.sort(members[chosen], axis=1)
            sets = Rows.of([shape], np.zeros(len(shown), np.int32), shown.ravel())
            kinds[rows[chosen]] = kinds.max() + 1 + identities(sets)
    return kinds


class Parts(NamedTuple):
    """The parts of some distinct answers."""

    answers: Ints  # each part's answer
    contexts: Ints
    values: Sparse  # [part, feature]


class ResidualRows(NamedTuple):
    """The matrix `table - depths @ means`. A depth's mean is dense, so it is kept apart."""

    table: Sparse  # [row, feature]
    depths: Sparse  # [row, depth]
    means: Sparse  # [depth, feature]

    def combined(self, factors: Sparse) -> "ResidualRows":
        """`factors @ self`."""
        return ResidualRows(factors @ self.table, factors @ self.depths, self.means)

    def times(self, columns: Floats) -> Floats:
        return np.asarray(self.table @ columns - self.depths @ (self.means @ columns))

    def transposed_times(self, columns: Floats) -> Floats:
        return np.asarray(self.table.T @ columns - self.means.T @ (self.depths.T @ columns))


class Residuals:
    """The parts of some distinct answers, and their residuals under `weights`."""

    def __init__(
        self, stated: Stated, n: int, weights: Floats, resources: Resources, by_screen: bool = False
    ) -> None:
        """A list's choice beats the others of n items, which may be more than `stated` has.

        With `by_screen`, each kind of screen has contexts of its own.
        """
        self.n = n
        self.n_listed = stated.n
        self.weights = weights
        rows = canonical(stated.rows, n) if n == stated.n else stated.rows
        self.is_list = _lists(stated, rows, weights, n)
        lists = rows.take(np.flatnonzero(self.is_list))
        others = stated[~self.is_list]
        lengths = lists.lengths[weights[self.is_list] > 0]
        list_pairs = int(lengths @ (lengths - 1)) // 2
        self.has_list_pairs = list_pairs <= MOST_LIST_PAIRS
        entries = int(lengths.sum() + others.pair_counts().sum() + others.draw_counts().sum())
        entries += list_pairs if self.has_list_pairs else 0
        resources.require(
            _BYTES_PER_ENTRY * entries,
            f"comparing {entries:,} stated pairs",
            f"A named {option('kernel')} needs less, but also sees what each person was shown.",
        )
        kinds = screen_kinds(others) if by_screen else np.zeros(len(others), np.int64)
        self._cut(lists, others, kinds, int(lengths.max(initial=0)))

    @classmethod
    def of(
        cls, population: Population, resources: Resources, by_screen: bool = False
    ) -> "Residuals":
        stated = stated_by(population)
        # Among chains, an item that nobody names takes no place from the others.
        n = stated.n if population.partial else population.n
        return cls(stated, n, population.weights, resources, by_screen)

    def _cut(self, lists: Rows, others: Stated, kinds: Ints, longest: int) -> None:
        """Number the parts, contexts and features. Those of the lists come first."""
        depths: dict[tuple[int, ...], int] = {}
        answers, contexts, entries = [], [], []
        count = 0
        for shape, rows, members in lists.by_shape():
            numbers = [depths.setdefault(depth, len(depths)) for depth in _depths(shape)]
            answers.append(np.flatnonzero(self.is_list)[rows].repeat(len(numbers)))
            contexts.append(np.tile(np.array(numbers, np.int64), len(rows)))
            firsts = count + len(numbers) * np.arange(len(rows))[:, None]
            for choices, codes, values in self._choices(shape, members, longest):
                entries.append(np.broadcast_arrays(firsts + choices, codes, values))
            count += len(numbers) * len(rows)
        pairs = others.pair_list()
        codes = self._code(pairs.first, pairs.second)
        pair_codes, pair_numbers = np.unique(codes, return_inverse=True)
        keys = kinds[pairs.rows] * len(pair_codes) + pair_numbers
        keys, pair_contexts = np.unique(keys, return_inverse=True)
        answers.append(np.flatnonzero(~self.is_list)[pairs.rows])
        contexts.append(len(depths) + pair_contexts)
        entries.append((count + np.arange(len(codes)), codes, pairs.signs))
        parts, codes, values = (
            np.concatenate([each.ravel() for each in field]) for field in zip(*entries, strict=True)
        )
        self._codes = np.union1d(np.arange(self.n_listed), codes)
        size = count + len(pairs.rows), len(self._codes)
        table = sparse(values, parts, np.searchsorted(self._codes, codes), size)
        self.parts = Parts(np.concatenate(answers), np.concatenate(contexts), table)
        self._n_depths = len(depths)
        # The feature of each context that is a pair.
        self.pair_features = np.searchsorted(self._codes, pair_codes)[keys % len(pair_codes)]

    def _code(self, first: ArrayLike, second: ArrayLike) -> Ints:
        """A pair's code. An item's is its number, which is lower."""
        low, high = np.minimum(first, second), np.maximum(first, second)
        return np.asarray((low.astype(np.int64) + 1) * self.n_listed + high)

    def _choices(self, shape: Shape, members: Ints, longest: int) -> Iterator[tuple[Array, ...]]:
        """The entries of these lists' parts: the choice, the feature's code and the value."""
        count = len(shape.sizes)
        groups = np.repeat(np.arange(count), shape.size_array)
        from_top = groups < shape.above
        choices = np.where(from_top, groups, count - 1 - groups + shape.above)
        signs = np.where(from_top, 1.0, -1.0)
        if not self.has_list_pairs:  # its lead over the middle of the longest list's tail
            ends = offsets_of(shape.size_array)
            middles = (ends[:-1] + ends[1:])[groups] / 2
            depths = np.where(from_top, middles, shape.k - middles)
            yield choices, members, signs * (self.n + longest - 2 * depths) / self.n
            return
        yield choices, members, signs
        # An item's feature also has it meet the items chosen earlier. That is taken out again.
        earlier, later = np.nonzero(choices[:, None] < choices)
        one, other = members[:, earlier], members[:, later]
        yield choices[later], self._code(one, other), np.where(one < other, 1, -1) * signs[later]

    def reweighted(self, weights: Floats) -> "Residuals":
        """The same parts, under other weights."""
        other = copy(self)
        other.weights = weights
        return other

    @property
    def context_weights(self) -> Floats:
        """The summed weight of each context's parts."""
        return np.bincount(self.parts.contexts, self.weights[self.parts.answers]).astype(np.float64)

    @property
    def exposures(self) -> Floats:
        """The same, but that a pair's weight is summed over all kinds of screen."""
        depths, pairs = np.split(self.context_weights, [self._n_depths])
        return np.append(depths, np.bincount(self.pair_features, pairs)[self.pair_features])

    def rows(self, scales: Floats | None = None) -> ResidualRows:
        """Each answer's residual: its parts less their contexts' means, times `scales`, summed."""
        answers, contexts, values = self.parts
        totals = self.context_weights
        shares = self.weights[answers] / np.where(totals > 0, totals, np.inf)[contexts]
        means = indicators(contexts, len(totals), shares) @ values
        factors = (totals > 0) * (1.0 if scales is None else scales)
        summing = indicators(answers, len(self.weights), factors[contexts])
        faced = summing @ indicators(contexts, len(totals)).T
        split = self._n_depths
        table = summing @ values - faced[:, split:] @ means[split:]
        return ResidualRows(table, faced[:, :split], means[:split])

    def pairs_faced(self, signed: bool = False) -> Sparse:
        """At [answer, context that is a pair], 1 if the answer has it; or else the pair's sign."""
        answers, contexts, values = self.parts
        entries = values.sum(axis=1) if signed else np.ones(len(answers))
        size = len(self.weights), self._n_depths + len(self.pair_features)
        return sparse(entries, answers, contexts, size)[:, self._n_depths :]

    def feature_of(self, first: ArrayLike, second: ArrayLike) -> Ints:
        """Each pair's feature, or -1 if it has none."""
        codes = self._code(first, second)
        at = np.searchsorted(self._codes, codes).clip(max=len(self._codes) - 1)
        return np.where(self._codes[at] == codes, at, -1)

    # Two residuals have the inner product of their pair signs. What follows relies on their item
    # features adding up to 0, as all parts of a context choose equally many items.

    @cached_property
    def pair_ends(self) -> Sparse:
        """At [feature, item]: 1 for a pair's first item, and -1 for its second."""
        pairs = np.arange(self.n_listed, len(self._codes))
        first, second = np.divmod(self._codes[pairs] - self.n_listed, self.n_listed)
        size = len(self._codes), self.n_listed
        return sparse(np.repeat([1, -1], len(pairs)), np.tile(pairs, 2), np.r_[first, second], size)

    def net_wins(self, table: Sparse) -> Sparse:
        """From a column for each feature to one for each item: its wins less its losses."""
        return self.n * table[:, : self.n_listed] + table @ self.pair_ends

    def metric(self, columns: Floats) -> Floats:
        """Each column's inner product with each feature."""
        if not self._n_depths:
            return columns
        items = columns[: self.n_listed]
        products = columns + self.pair_ends @ items
        products[: self.n_listed] = self.n * items + self.pair_ends.T @ columns
        return np.asarray(products)

    def squared_lengths(self, columns: Floats) -> Floats:
        return np.asarray(np.einsum("fc,fc->c", columns, self.metric(columns)))

    def sum_of_squares(self, rows: ResidualRows, weights: Floats) -> float:
        """Σ weight · squared length over the rows, or 0 if rounding could explain it."""
        table, depths, means = rows
        weighted = depths.T * weights
        uncentred = self._inner(table, (table * weights[:, None]).tocsr())
        total = uncentred + self._inner(means, (weighted @ depths) @ means - 2 * (weighted @ table))
        return total if total > 1e-11 * max(uncentred, weights.sum()) else 0.0

    def _inner(self, one: Sparse, other: Sparse) -> float:
        """The summed inner products of two matrices' rows."""
        items = self.n_listed
        total = (one[:, :items] * self.net_wins(other)).sum()
        total += (other[:, :items] * (one @ self.pair_ends)).sum()
        return float(total + (one[:, items:] * other[:, items:]).sum())


def _depths(shape: Shape) -> list[tuple[int, ...]]:
    """The context of each choice of a list: the places that it fills, from the top or the bottom.

    The best are chosen first. The worst are chosen among the rest, so the top's length matters.
    """
    tops = offsets_of(shape.sizes[: shape.above]).tolist()
    bottoms = offsets_of(shape.sizes[shape.above :][::-1]).tolist()
    return [*pairwise(tops), *((*places, tops[-1]) for places in pairwise(bottoms))]
