"""Answers of any kind as choices of one item from a pool, under many sets of worths at once.

An item is chosen with a chance in proportion to exp(utility). A list or a chain is a run of such
choices (Plackett–Luce). A screen is a choice of the best, and then of the worst with the utilities
negated. Any other answer is its pairs (Bradley–Terry), where a draw is half a choice each way.

Each choice belongs to a stage, and an item's utility there is its log-worth times the stage's
exponent (Benter's model). A cell is a stage and an item. Equal pools are held once, and

    log-likelihood = chosen @ utilities − uses @ log(members @ exp(utilities))
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from rankkern.preferences.stated import Stated, reach, slot_draws, slot_tallies
from rankkern.rankings.canonical import identities
from rankkern.rankings.rows import Rows, with_unnamed
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Array, Flags, Floats, Ints, groups_of

Sparse = Any  # a `scipy.sparse.csr_array`

_SINGLE_STAGES = 14  # later choices share ever longer stages, so that a list of k costs k log k
_MOST_LISTED = 32  # items; among more, a top-k list's pool is all of them less the earlier choices
_LEAST_REST = 1e-6  # under this share of all worth, that subtraction loses too many digits
_BYTES_PER_ENTRY = 100  # of a matrix, while it is built


@dataclass
class Choices:
    """The likelihood of some answers. Utilities and counts are by [stage, item, column]."""

    n: int
    signs: Floats  # by stage: -1 where the worst is chosen, and otherwise 1
    chosen: Sparse  # [answer, cell]
    uses: Sparse  # [answer, pool]
    members: Sparse  # [pool, cell], and then a column for all the items of each stage
    subtracted: Flags  # the pools that are all the items less some
    nested: list[tuple[slice, int]]  # runs of pools, of which each also holds all that follow it

    @classmethod
    def of(cls, stated: Stated) -> "Choices":
        """From the answers as they were written."""
        return _Builder(stated).choices()

    def take(self, answers: Ints) -> "Choices":
        return replace(self, chosen=self.chosen[answers], uses=self.uses[answers])

    def evaluate(self, utilities: Floats) -> tuple[Floats, Callable[..., tuple[Floats, Floats]]]:
        """The log-likelihood by [answer, column], and a function of weights of that shape.

        The function gives how often each item was chosen at each stage, and how often the
        utilities expect it. The difference is the gradient. With a power of 2 it sums the
        squared chances instead. No stage may span more than 600 over that power.
        """
        stages, n, columns = utilities.shape
        utilities = utilities - utilities.max(axis=1, keepdims=True)
        worths = np.exp(utilities)
        sums = self._pool_sums(worths)

        def counts(weights: Floats, power: int = 1) -> tuple[Floats, Floats]:
            rates = self.uses.T @ weights / sums**power
            for pools, length in self.nested:
                runs = rates[pools].reshape(-1, length, columns)
                runs.cumsum(axis=1, out=runs)
            exposure = self.members.T @ rates
            exposure = exposure[: stages * n].reshape(worths.shape) + exposure[stages * n :, None]
            observed = (self.chosen.T @ weights).reshape(worths.shape)
            return observed, worths**power * exposure.clip(0)

        return self.chosen @ utilities.reshape(-1, columns) - self.uses @ np.log(sums), counts

    def _pool_sums(self, worths: Floats) -> Floats:
        stages, n, columns = worths.shape
        values = np.vstack([worths.reshape(-1, columns), worths.sum(axis=1)])
        sums = self.members @ values
        least = _LEAST_REST * values[stages * n :].max()
        if self.subtracted.any() and (unsafe := self.subtracted & (sums.min(1) < least)).any():
            # List these pools' own items from now on, in place of the subtraction.
            totals = sparse.diags_array(unsafe * 1.0) @ self.members[:, stages * n :]
            every_item = sparse.kron(sparse.eye_array(stages), np.ones((1, n)))
            self.members = self.members + sparse.hstack([totals @ every_item, -totals])
            self.subtracted = self.subtracted & ~unsafe
            sums = self.members @ values
        for pools, length in self.nested:
            runs = sums[pools].reshape(-1, length, columns)[:, ::-1]
            runs.cumsum(axis=1, out=runs)
        return np.asarray(sums)


def bytes_needed(stated: Stated) -> float:
    """About the most that `Choices.of` holds at once."""
    entries = 0.0
    sizes = np.bincount(stated.rows.shape_ids).tolist()
    for shape, answers in zip(stated.rows.shapes, sizes, strict=True):
        if is_list(shape):
            entries += answers * shape.k * len(_stage_starts(shape.k)) / 4
        else:
            entries += answers * shape.k * reach(shape, stated.n)
    return _BYTES_PER_ENTRY * entries


def is_list(shape: Shape) -> bool:
    return shape.layered and not shape.tied and shape.k in (shape.zones.top, shape.zones.free)


def _stage_starts(choices: int) -> list[int]:
    starts = list(range(min(choices, _SINGLE_STAGES)))
    while starts and (start := starts[-1] * 3 // 2) < choices and len(starts) >= _SINGLE_STAGES:
        starts.append(start)
    return starts


class _Entries:
    """A sparse matrix, collected in parts."""

    def __init__(self) -> None:
        self._parts: list[list[Array]] = [[np.zeros(0, np.int32)] * 3]

    def add(self, rows: ArrayLike, columns: ArrayLike, values: ArrayLike = 1.0) -> None:
        """The three are broadcast."""
        self._parts.append([each.ravel() for each in np.broadcast_arrays(rows, columns, values)])

    def matrix(self, height: int, width: int) -> Sparse:
        rows, columns, values = map(np.concatenate, zip(*self._parts, strict=True))
        places = rows.astype(np.int32), columns.astype(np.int32)
        return sparse.csr_array((values.astype(np.float64), places), shape=(height, width))


class _Builder:
    def __init__(self, stated: Stated) -> None:
        self._stated = stated
        self._n = stated.n
        self._stages: dict[tuple[str, int, int], int] = {}
        self._chosen = _Entries()
        self._uses = _Entries()
        self._members = _Entries()
        self._left_out: list[tuple[Ints, int]] = []  # pools that start from all a stage's items
        self._pools = 0
        self._nested: list[tuple[slice, int]] = []
        # Pools that may be equal: by stage, size and whether the items are those left out.
        self._alike = defaultdict[tuple[int, int, bool], list[tuple[Ints, Ints]]](list)
        self._pair_weights = np.zeros(len(stated))

    def choices(self) -> Choices:
        stated = self._stated
        can_draw = stated.can_draw
        for shape, answers, members in stated.rows.by_shape():
            for draws, part in groups_of(can_draw[answers].astype(np.int64)):
                if not draws and len(shape.sizes) > 1:
                    self._add_screens(shape, answers[part], members[part])
                elif is_list(shape):
                    self._add_lists(shape, answers[part], members[part])
                elif draws:
                    self._add_pairs(shape, answers[part], members[part])
        self._merge_pools()
        self._pair_pools()
        kinds = [kind for kind, _, _ in self._stages] or ["none"]
        cells = len(kinds) * self._n
        subtracted = np.zeros(self._pools, np.bool_)
        for pools, stage in self._left_out:
            subtracted[pools] = True
            self._members.add(pools, cells + stage)
        return Choices(
            n=self._n,
            signs=np.array([-1.0 if kind == "worst" else 1.0 for kind in kinds]),
            chosen=self._chosen.matrix(len(stated), cells),
            uses=self._uses.matrix(len(stated), self._pools),
            members=self._members.matrix(self._pools, cells + len(kinds)),
            subtracted=subtracted,
            nested=self._nested,
        )

    def _stage(self, kind: str, step: int = 0, shown: int = 2) -> int:
        """People choose more sharply among more items, so each doubling of those has its own."""
        return self._stages.setdefault((kind, step, (shown - 1).bit_length()), len(self._stages))

    def _add_choice(
        self, stage: int, answers: Ints, picks: Ints, pool: Ints, left_out: bool = False
    ) -> None:
        self._chosen.add(answers, stage * self._n + picks)
        self._alike[stage, pool.shape[1], left_out].append((answers, pool))

    def _add_screens(self, shape: Shape, answers: Ints, members: Ints) -> None:
        shown = shape.k
        if shape.sizes[0] == 1:
            self._add_choice(self._stage("best", 0, shown), answers, members[:, 0], members)
            members = members[:, 1:]
        if shape.sizes[-1] == 1 and members.shape[1] > 1:
            self._add_choice(self._stage("worst", 0, shown), answers, members[:, -1], members)

    def _add_lists(self, shape: Shape, answers: Ints, members: Ints) -> None:
        shown = reach(shape, self._n)
        count = min(shape.k, shown - 1)
        if shape.k < shown <= max(_MOST_LISTED, 2 * shape.k):
            members = with_unnamed(members, shown)
        for start, stop in pairwise([*_stage_starts(count), count]):
            stage = self._stage("list", start, shown)
            picks = members[:, start:stop]
            left_out = members.shape[1] < shown or shown == self._n > max(_MOST_LISTED, 2 * stop)
            last_pool = members[:, : stop - 1] if left_out else members[:, stop - 1 :]
            if stop - start == 1:
                self._add_choice(stage, answers, picks[:, 0], last_pool, left_out)
                continue
            pools = self._new_pools(picks.size).reshape(picks.shape)
            self._nested.append((slice(pools[0, 0], self._pools), stop - start))
            self._chosen.add(answers[:, None], stage * self._n + picks)
            self._uses.add(answers[:, None], pools)
            self._members.add(pools[:, :-1], stage * self._n + picks[:, :-1])
            self._fill(pools[:, -1], stage, last_pool, left_out)

    def _add_pairs(self, shape: Shape, answers: Ints, members: Ints) -> None:
        """A row that ranks m items counts 2/m for each pair, so that a tie gains it no say."""
        shown = reach(shape, self._n)
        weight = 2 / shown if shape.layered or shown > shape.k else 1.0
        wins = slot_tallies(shape, self._n)[0] + slot_draws(shape) / 2
        if wins[-1]:
            members = with_unnamed(members, self._n)
        slots = np.minimum(np.arange(members.shape[1]), shape.k)
        cells = self._stage("list") * self._n + members
        self._chosen.add(answers[:, None], cells, weight * wins[slots])
        self._pair_weights[answers] = weight

    def _merge_pools(self) -> None:
        for (stage, size, left_out), parts in self._alike.items():
            answers, items = map(np.concatenate, zip(*parts, strict=True))
            items = np.sort(items, axis=1)
            kinds = identities(Rows.of([Shape.top(size)], np.zeros_like(answers), items.ravel()))
            firsts = np.unique(kinds, return_index=True)[1]
            pools = self._new_pools(len(firsts))
            self._uses.add(answers, pools[kinds])
            self._fill(pools, stage, items[firsts], left_out)

    def _pair_pools(self) -> None:
        answers = np.flatnonzero(self._pair_weights)
        if not len(answers):
            return
        listed = self._stated[answers].pair_list()
        keys, used = np.unique(
            listed.first * np.int64(self._n) + listed.second, return_inverse=True
        )
        pools = self._new_pools(len(keys))
        owners = answers[listed.rows]
        self._uses.add(owners, pools[used], self._pair_weights[owners])
        self._fill(pools, self._stage("list"), np.column_stack(np.divmod(keys, self._n)), False)

    def _new_pools(self, count: int) -> Ints:
        self._pools += count
        return np.arange(self._pools - count, self._pools)

    def _fill(self, pools: Ints, stage: int, items: Ints, left_out: bool) -> None:
        self._members.add(pools[:, None], stage * self._n + items, -1.0 if left_out else 1.0)
        if left_out:
            self._left_out.append((pools, stage))
