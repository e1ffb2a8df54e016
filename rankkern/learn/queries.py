"""Questions on a person's ranking: part of it is shown, and the order of other items is asked.

The part that is shown is the condition.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.learn.settings import ItemNames, Settings
from rankkern.preferences.stated import Stated
from rankkern.rankings.canonical import name_everyone
from rankkern.rankings.collection import Rankings
from rankkern.rankings.from_arrays import name_of
from rankkern.rankings.notation import quote
from rankkern.rankings.relations import Parts, shape_of
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Array, Flags, Ints, groups_of, offsets_of
from rankkern.support.cells import guard

# Up to so many items, each pair is predicted by itself and every `*` is written out. With more,
# a pair's log-odds is the difference of two items' scores, and unnamed items cost nothing.
FEW_ITEMS = 20

_TRIES = 100  # to draw items of which a person states enough


@dataclass(frozen=True, kw_only=True)
class Question:
    """Which items a person's condition covers, and which they are to order."""

    size: int  # how many to order
    chains: tuple[int, ...] | None  # the lengths of the random chains shown; None for all others
    targets: tuple[int, ...] = ()  # empty when they are drawn at random
    given: tuple[int, ...] = ()  # a fixed condition, in place of `chains`

    @classmethod
    def parse(cls, data: Rankings, settings: Settings, most: int) -> "Question":
        """From `shape`, `order` and `given`, of which at `most` so many items may be ordered."""
        targets = item_numbers(data, settings.order, "order")
        given = item_numbers(data, settings.given, "given")
        if settings.shape is None and not targets:
            needs = f"{option('shape')}, such as 3+2, or {option('order', 'a,b')}"
            raise OptionError(f"a question needs {needs}")
        shape = settings.shape or f"{len(given) or 'rest'}+{len(targets)}"
        named = option("shape", shape)
        if not re.fullmatch(r"(rest|\d+(\+\d+)*)\+\d+", shape):
            raise OptionError(
                f"{named} must be the condition and then the number of items to order, "
                "as in 3+2, rest+2 (all the other items) or 0+3 (none)"
            )
        *parts, last = shape.split("+")
        size = int(last)
        lengths = [int(part) for part in parts if part != "rest"]
        both = f"{option('given')} and {option('order')}"
        if not 2 <= size <= most:
            raise OptionError(f"from 2 to {most} items can be ordered, not {size}")
        if sum(lengths) + size > data.n_items:
            raise OptionError(f"{named} needs more than the {data.n_items} items there are")
        if (targets and len(targets) != size) or (given and lengths != [len(given)]):
            raise OptionError(f"{named} does not fit the numbers of {both}")
        if shared := set(targets) & set(given):
            raise OptionError(f"{data.items[min(shared)]!r} is in both {both}")
        chains = () if given else tuple(length for length in lengths if length)
        return cls(size=size, chains=chains if lengths else None, targets=targets, given=given)

    @property
    def uses_rankings(self) -> bool:
        return self.chains != () or bool(self.given)

    def conditions(self, rows: Rows, items: Ints, n: int) -> Rows:
        """What is shown of each row, given its `items` as `draw_items` lists them."""
        asked, shown = np.split(items, [self.size], axis=1)
        if self.chains is None:
            return without(rows, asked, n)
        parts = np.split(shown, np.cumsum(self.chains, dtype=np.int64)[:-1], axis=1)
        pieces = [rows.restricted(among(rows, part, n)) for part in parts]
        return side_by_side(pieces) if len(pieces) > 1 else pieces[0]

    def draw_items(
        self, stated: Stated, rng: np.random.Generator, strict: bool = False
    ) -> tuple[Ints, Ints]:
        """The rows that can be asked; and for each, the asked items and then the shown ones.

        A row must state a pair of the asked items. If `strict`, it must state all their pairs,
        and all those within each random chain.
        """
        targets, given = (np.searchsorted(stated.items, x) for x in (self.targets, self.given))
        free = stated.rows.restricted(~among(stated.rows, np.r_[targets, given], stated.n))
        lengths = [0 if self.targets else self.size, *(self.chains or ())]
        items = np.tile(np.r_[targets, np.zeros(sum(lengths), np.int64), given], (len(stated), 1))
        drawn = slice(len(targets), len(targets) + sum(lengths))
        first, second = np.triu_indices(self.size, 1)
        able = np.zeros(len(stated), dtype=np.bool_)
        pending = np.arange(len(stated))
        if sum(lengths):
            # A list with a `*` may be asked one of its own items against any others.
            lenient = has_star(stated.rows, stated.n) & (not strict)
            needed = sum(lengths) - lenient * max(lengths[0] - 1, 0)
            pending = pending[free.lengths >= needed]
        for _ in range(_TRIES if strict or not self.targets else 1):
            rows = stated[pending]
            fits = np.ones(len(pending), dtype=np.bool_)
            if sum(lengths) and len(pending):
                draw = _draw_chains if strict else _draw_any
                items[pending, drawn], fits = draw(rows, free.take(pending), lengths, rng)
            says = rows.signs(items[pending][:, first], items[pending][:, second]) != 0
            speaks = says.all(axis=1) if strict else says.any(axis=1)
            able[pending] = fits & speaks & np.diff(np.sort(items[pending], axis=1)).all(axis=1)
            if not len(pending := pending[~able[pending] & (speaks | (not self.targets))]):
                break
        return np.flatnonzero(able), items[able]


def _shuffled(rows: Rows, width: int, rng: np.random.Generator) -> Ints:
    """[row, place]: each row's members in a random order, with the last repeated to fill up."""
    members = rows.members[shuffled_members(rows, rng)]
    return members[
        rows.offsets[:-1, None] + np.minimum(np.arange(width), rows.lengths[:, None] - 1)
    ]


def _draw_any(
    stated: Stated, free: Rows, lengths: list[int], rng: np.random.Generator
) -> tuple[Ints, Flags]:
    items = np.roll(_shuffled(free, sum(lengths), rng), lengths[0], axis=1)
    starred = has_star(stated.rows, stated.n)
    others = items[:, 1 : lengths[0]]
    others[starred] = rng.integers(stated.n, size=others[starred].shape)
    return items, np.ones(len(items), dtype=np.bool_)


def _draw_chains(
    stated: Stated, free: Rows, lengths: list[int], rng: np.random.Generator
) -> tuple[Ints, Flags]:
    """Each chain grows by the next shuffled member that is ordered against all that it holds."""
    members = _shuffled(free, int(free.lengths.max()), rng)
    unused = np.arange(members.shape[1]) < free.lengths[:, None]
    rows = np.arange(len(free))
    complete = np.ones(len(free), dtype=np.bool_)
    items = []
    for length in lengths:
        fitting = unused.copy()
        for _ in range(length):
            place = fitting.argmax(axis=1)
            complete &= fitting[rows, place]
            unused[rows, place] = False
            items.append(members[rows, place])
            fitting &= (
                stated.signs(np.broadcast_to(items[-1][:, None], members.shape), members) != 0
            )
    return np.column_stack(items), complete


class Queries(NamedTuple):
    """Questions as they are put to certain people."""

    people: Ints
    conditions: Stated
    asked: Ints  # [query, item], ascending; with no items, the whole ranking is asked

    def take(self, rows: Ints | Flags | slice) -> "Queries":
        return Queries(self.people[rows], self.conditions[rows], self.asked[rows])

    @classmethod
    def draw(
        cls, stated: Stated, question: Question | None, draws: int, rng: np.random.Generator
    ) -> "Queries":
        """`draws` queries for each person who can answer one."""
        if question is None:
            nothing = Stated(Rows.blank(len(stated)), stated.items)
            return cls(np.arange(len(stated)), nothing, np.empty((len(stated), 0), np.int64))
        people = np.repeat(np.arange(len(stated)), draws)
        rows = written_out(stated.rows.take(people), stated.n)
        able, items = question.draw_items(Stated(rows, stated.items), rng)
        conditions = Stated(question.conditions(rows.take(able), items, stated.n), stated.items)
        return cls(people[able], conditions, np.sort(items[:, : question.size], axis=1))


def item_numbers(data: Rankings, names: ItemNames, keyword: str) -> tuple[int, ...]:
    """The items that an option names."""
    if names is None:
        return ()
    if isinstance(names, str):  # a name that holds a comma goes in double quotes
        cells = re.findall(r'\s*(?:"((?:[^"]|"")*)"\s*|([^,]+))(?:,|\Z)', names)
        names = [quoted.replace('""', '"') or bare.strip() for quoted, bare in cells]
    wanted = [name_of(name) for name in names]
    for name in wanted:
        if name not in data.items:
            listed = ", ".join(data.items[:12]) + (", ..." if len(data.items) > 12 else "")
            raise DataError(f"{option(keyword)}: no item is named {name!r}; the items are {listed}")
        if wanted.count(name) > 1:
            raise OptionError(f"{option(keyword)} names {name!r} twice")
    return tuple(data.items.index(name) for name in wanted)


def quoted_names(names: Iterable[str]) -> Array:
    """The names as the notation has them. Quotes also keep a spreadsheet from running one."""
    return np.array([quote(name, always=guard(name) != name) for name in names], dtype=object)


def written_out(rows: Rows, n: int, always: bool = False) -> Rows:
    """The rows with no `*` that stands for nothing, and none at all among few items or `always`."""
    shapes = [replace(s, above=0, below=0) if s.k == n else s for s in rows.shapes]
    rows = replace(rows, shapes=tuple(shapes))
    return name_everyone(rows, n) if (always or n <= FEW_ITEMS) and len(rows) else rows


def shuffled_members(rows: Rows, rng: np.random.Generator) -> Ints:
    """Indices into the members, which put those of each row in a random order."""
    return np.argsort(rows.row_of_member + rng.random(len(rows.members)), kind="stable")


def has_star(rows: Rows, n: int) -> Flags:
    """Whether each row says where some unnamed items lie."""
    starred = [shape.zones.free < shape.k < n for shape in rows.shapes]
    return np.array(starred, dtype=np.bool_)[rows.shape_ids]


def without(rows: Rows, items: Ints, n: int) -> Rows:
    """The rows less some items: the same for all, or a line of them for each row.

    Among many items these join the `*`, named or not, so the result tells nothing of their order.
    """
    rows = written_out(rows, n)
    return rows.restricted(~among(rows, items, n), stars=True)


def among(rows: Rows, items: Ints, n: int) -> Flags:
    """Whether each member is one of `items`: the same for all rows, or a line for each."""
    cells = np.arange(len(rows))[:, None] * n + items
    return np.isin(rows.row_of_member * n + rows.members, cells)


def side_by_side(pieces: Sequence[Rows]) -> Rows:
    """The multirankings whose parts are the pieces' rows. These share no item and have no `*`.

    An item that is in no stated pair is left out.
    """
    mixes = np.column_stack([piece.shape_ids for piece in pieces])
    shapes: dict[Shape, int] = {}
    shape_ids = np.zeros(len(mixes), dtype=np.int32)
    blocks = []
    for _, rows in groups_of(np.unique(mixes, axis=0, return_inverse=True)[1].ravel()):
        parts = [piece.take(rows) for piece in pieces]
        shape, slots = _joint_shape([part.shapes[0] for part in parts])
        shape_ids[rows] = shapes.setdefault(shape, len(shapes))
        members = np.hstack([part.members.reshape(len(rows), part.shapes[0].k) for part in parts])
        blocks.append((rows, members[:, slots]))
    joined = Rows.of(list(shapes), shape_ids, np.empty(sum(x.size for _, x in blocks), np.int32))
    for rows, members in blocks:
        joined.members[joined.offsets[rows, None] + np.arange(members.shape[1])] = members
    return joined


def _joint_shape(shapes: Sequence[Shape]) -> tuple[Shape, list[int]]:
    """The shape of these side by side, and which of their slots fills each of its own."""
    slots: dict[int, int] = {}
    parts: Parts = []
    for shape, start in zip(shapes, offsets_of([each.k for each in shapes]), strict=False):
        ends = (start + offsets_of(shape.sizes)).tolist()
        chains = [range(len(shape.sizes))] if shape.edges is None else shape.edges
        for chain in (each for each in chains if len(each) > 1):
            ties = (range(ends[group], ends[group + 1]) for group in chain)
            parts.append([[slots.setdefault(slot, len(slots)) for slot in tie] for tie in ties])
    shape, order = shape_of(parts, len(slots), last=False) if parts else (Shape(()), [])
    return shape, np.array(list(slots), dtype=np.int64)[order].tolist()
