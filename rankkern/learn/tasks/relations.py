"""What one ranking says about chosen items: their order, and the ranking of them alone."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rankkern.rankings.collection import Rankings
from rankkern.rankings.relations import Parts, shape_of
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape


@functools.lru_cache(maxsize=1024)
def _groups_above(shape: Shape, has_rest: bool) -> tuple[int, ...]:
    return shape.poset(int(has_rest)).above


class Relations:
    """Items are numbers here."""

    def __init__(self, data: Rankings, row: int) -> None:
        rows = data.rows
        self._n = data.n_items
        self._shape = shape = rows.shapes[rows.shape_ids[row]]
        members = rows.members[rows.offsets[row] : rows.offsets[row + 1]].tolist()
        self._rest = len(shape.sizes)
        groups = np.repeat(np.arange(self._rest), shape.size_array).tolist()
        self._group: dict[int, int] = dict(zip(members, groups, strict=True))
        self._above = _groups_above(shape, shape.k < self._n)
        self._rest_is_placed = bool(shape.above or shape.below)
        if self._rest_is_placed and shape.k == self._n - 1:  # as good as named
            self._group[self._n * (self._n - 1) // 2 - sum(members)] = self._rest

    def _group_of(self, item: int) -> int:
        return self._group.get(item, self._rest)

    def prefers(self, better: int, worse: int) -> bool:
        return bool(self._above[self._group_of(worse)] >> self._group_of(better) & 1)

    def order_of(self, items: Iterable[int]) -> list[int] | None:
        """Best first, or None unless every two of them are ordered."""
        order = sorted(items, key=lambda item: self._above[self._group_of(item)].bit_count())
        return order if all(self.prefers(*pair) for pair in itertools.pairwise(order)) else None

    def draw_chains(
        self, lengths: Sequence[int], taken: Iterable[int], rng: np.random.Generator
    ) -> list[list[int]] | None:
        """Disjoint random sets of named items, each wholly ordered; None if there are none."""
        free = sorted(self._group.keys() - set(taken))
        if len(free) < sum(lengths):
            return None
        return self._chains(list(lengths), rng.permutation(free).tolist())

    def _chains(self, lengths: list[int], free: list[int]) -> list[list[int]] | None:
        if not lengths:
            return []
        for chain in self._extensions([], lengths[0], free):
            others = self._chains(lengths[1:], [item for item in free if item not in chain])
            if others is not None:
                return [chain, *others]
        return None

    def _extensions(self, chain: list[int], length: int, free: list[int]) -> Iterator[list[int]]:
        if len(chain) == length:
            yield chain
            return
        tried = set()  # tied items succeed or fail alike
        for at, item in enumerate(free):
            if self._group[item] not in tried and (longer := self.order_of([*chain, item])):
                tried.add(self._group[item])
                yield from self._extensions(longer, length, free[at + 1 :])

    def restricted(self, kept: Iterable[int] | None, dropped: Iterable[int] = ()) -> Parts:
        """What this ranking says of `kept` (None: all items)."""
        if kept is None:
            kept = range(self._n) if self._rest_is_placed else self._group
        ties: dict[int, list[int]] = {}
        for item in sorted(set(kept) - set(dropped)):
            if item in self._group or self._rest_is_placed:
                ties.setdefault(self._group_of(item), []).append(item)
        groups = sorted(ties, key=lambda group: self._above[group].bit_count())
        if self._shape.layered:
            return [[ties[group] for group in groups]] if len(groups) > 1 else []
        return [
            [ties[higher], ties[lower]]
            for higher, lower in itertools.combinations(groups, 2)
            if self._above[lower] >> higher & 1
        ]


def rows_of(rankings: Iterable[Parts]) -> Rows:
    """Each pattern of parts is given its shape once."""
    known: dict[str, tuple[int, list[int]]] = {}
    shapes: dict[Shape, int] = {}
    shape_ids = []
    members = list[int]()
    for parts in rankings:
        slots: dict[int, int] = {}
        pattern = [[[slots.setdefault(x, len(slots)) for x in tie] for tie in p] for p in parts]
        if (key := repr(pattern)) not in known:
            shape, order = shape_of(pattern, len(slots), last=False) if parts else (Shape(()), [])
            known[key] = shapes.setdefault(shape, len(shapes)), order
        shape_ids.append(known[key][0])
        members += map(list(slots).__getitem__, known[key][1])
    return Rows.of(list(shapes), shape_ids, np.array(members, dtype=np.int32))
