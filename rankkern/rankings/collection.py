"""`Rankings`: many rankings of one set of named items."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankkern.errors import DataError, InputWarning, OptionError, RowError
from rankkern.rankings import from_arrays, notation
from rankkern.rankings.answers import Answers
from rankkern.rankings.canonical import distinct
from rankkern.rankings.faults import Faults
from rankkern.rankings.from_arrays import Missing, name_of
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Exhaustive
from rankkern.rankings.truncation import truncate
from rankkern.spelling import either, option
from rankkern.support.arrays import Array, Flags, Ints, offsets_of
from rankkern.support.units import counted

MAX_ITEMS = 2**31 - 1
MAX_EXPANDED_ROWS = 20_000_000
MAX_EXPANDED_ENTRIES = 200_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Rankings:
    """Total orders, chains, top-k lists, ties and partial orders, in any mix, held in arrays.

    Build one with `parse`, `from_orders`, `from_ranks`, `from_scores` or `rankkern.read`. These
    options are common to them:

    - `unranked`: "last" puts the items that a row leaves out below the others, "unknown" anywhere.
    - `items` and `n_items` declare items that no row names, by name or by their total number.
    """

    # As written, so that they keep their meaning when items are added. None if only `answers` are.
    written: Rows | None
    items: tuple[str, ...]
    n_items: int
    ids: Array
    counts: Ints
    must_be_complete: bool = False  # nobody has said where a left-out item would go
    answers: Answers | None = None  # where a row is a person whose answers are kept apart
    sites: Array | None = None  # each row's site; people of one site may resemble each other
    source: str | None = None  # the file or folder that they were read from, which writers spare
    expanded: bool = False  # rows that share an id are the different people of one counted row
    # The source's other columns, which give pooled queries away. No selection or copy has them.
    source_columns: Mapping[str, Array] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"source_columns": {}}

    @cached_property
    def rows(self) -> Rows:
        """One ranking for each person. Joining their answers raises if those contradict."""
        if self.written is not None:
            return self.written
        rule = self.given.rule
        faults = Faults("repair" if rule.repair else None)
        try:
            rows = self.given.joined(len(self), self.items, self.n_items, faults)
        except RowError as error:
            advice = either("", ", and read(combine='all') applies on_invalid to their join")
            raise RowError(error.row, error.cause + advice) from None
        for person, cause in faults.skipped.items():  # too late to leave anyone out
            raise RowError(person, cause)
        for person, cause in list(faults.repaired.items())[:1]:
            total = counted(len(faults.repaired), "ranking")
            message = f"repaired {total}; the first is {self.place(person)}: {cause}"
            warnings.warn(message, InputWarning, stacklevel=2)
        return rows if rule.truncate is None else truncate(rows, self.n_items, rule.truncate)[0]

    @cached_property
    def given(self) -> Answers:
        """Every answer as it was given. It never raises."""
        return Answers.one_each(self.rows) if self.answers is None else self.answers

    @classmethod
    def of_rows(cls, rows: Rows, n_items: int, items: tuple[str, ...] = ()) -> "Rankings":
        """These rows, numbered from 1 and each counted once."""
        return cls(rows, items, n_items, row_numbers(len(rows)), np.ones(len(rows), np.int64))

    def with_rows(self, rows: Rows) -> "Rankings":
        """Other rankings of the same items, numbered from 1 and each counted once."""
        return Rankings.of_rows(rows, self.n_items, self.items)

    @classmethod
    def parse(
        cls,
        texts: Iterable[str],
        n_items: int | None = None,
        *,
        items: Sequence[Any] | None = None,
        unranked: str | None = None,
    ) -> "Rankings":
        """From the notation, such as `["a > b > c", "d > a > *", "a > b & c > d"]`."""
        texts = [texts] if isinstance(texts, str) else texts
        rows, names = notation.parse_rows(texts, is_last(unranked))
        return _of_items(rows, names, must_be_complete=False).over(items, n_items)

    @classmethod
    def from_orders(
        cls,
        orders: Iterable[Iterable[Any]],
        *,
        items: Sequence[Any] | None = None,
        n_items: int | None = None,
        unranked: str | None = None,
        missing: Missing = None,
    ) -> "Rankings":
        """From lists of items, best first. An item's name is its text, so 3 and "3" are one."""
        rows, names = from_arrays.rows_from_orders(orders, missing, is_last(unranked))
        return _of_items(rows, names, must_be_complete=unranked is None).over(items, n_items)

    @classmethod
    def from_ranks(
        cls,
        ranks: ArrayLike,
        *,
        items: Sequence[Any] | None = None,
        n_items: int | None = None,
        unranked: str | None = None,
        missing: Missing = None,
    ) -> "Rankings":
        """From a column per item, where lower is better, equal ranks tie and NaN is missing.

        `items` names the columns. They default to a data frame's own, or to "0", "1", ...
        """
        table, present = from_arrays.as_table(ranks, missing)
        if missing is None:
            # Ranks counted from 0 have one 0 in every row, and leave nothing out.
            from_zero = unranked is None and bool(((table == 0).sum(axis=1) == 1).all())
            from_arrays.reject_markers(table, present & ~(from_zero & (table == 0)))
        names = _column_names(ranks, items, table.shape[1])
        return _of_table(table, present, names, unranked, high_is_best=False).over(None, n_items)

    @classmethod
    def from_scores(
        cls,
        scores: ArrayLike,
        *,
        items: Sequence[Any] | None = None,
        n_items: int | None = None,
        unranked: str | None = None,
        missing: Missing = None,
    ) -> "Rankings":
        """As `from_ranks`, but higher is better."""
        table, present = from_arrays.as_table(scores, missing)
        names = _column_names(scores, items, table.shape[1])
        return _of_table(table, present, names, unranked, high_is_best=True).over(None, n_items)

    @classmethod
    def concatenate(cls, parts: Sequence["Rankings"]) -> "Rankings":
        """The people of all the parts, in their order, over the items of any of them."""
        items = list(dict.fromkeys(name for part in parts for name in part.items))
        n = max(len(items), *(part.n_items for part in parts))
        parts = [part.over(items, n) for part in parts]
        sites = [part.sites for part in parts if part.sites is not None]
        if 0 < len(sites) < len(parts):
            raise DataError("some of these rankings have sites, and others have none")
        written = [part.written for part in parts if part.written is not None]
        answers = None
        if any(part.answers is not None for part in parts):
            answers = Answers.concatenate([part.given for part in parts], list(map(len, parts)))
        return cls(
            written=reduce(Rows.followed_by, written) if len(written) == len(parts) else None,
            items=tuple(items),
            n_items=n,
            ids=np.concatenate([part.ids for part in parts]),
            counts=np.concatenate([part.counts for part in parts]),
            must_be_complete=all(part.must_be_complete for part in parts),
            answers=answers,
            sites=np.concatenate(sites) if sites else None,
        )

    def restricted(self, items: Sequence[Any]) -> "Rankings":
        """What each person says of these items alone, which are all the items of the result."""
        names = unique_names([name_of(item) for item in items])
        for name in set(names).difference(self.items):
            raise DataError(f"there is no item named {name!r}")
        data = self.over(names, self.n_items)
        data = data._changed(lambda rows: rows.restricted(rows.members < len(names), stars=True))
        return replace(data, items=names, n_items=len(names))

    def distinct(self) -> tuple[Ints, Ints]:
        """The first row of each distinct ranking, and which of those each row is."""
        return distinct(self.rows, self.n_items)

    def over(self, items: Sequence[Any] | None, n_items: int | None = None) -> "Rankings":
        """The same rankings of these items, plus unnamed ones up to `n_items`."""
        if n_items is not None and not (
            isinstance(n_items, Integral) and 1 <= n_items <= MAX_ITEMS
        ):
            raise OptionError(
                f"{option('n_items')} must be a whole number from 1 to 2^31 - 1, not {n_items}"
            )
        declared = () if items is None else unique_names([name_of(item) for item in items])
        n = int(n_items or len(self.items if items is None else declared))
        if len(declared) > n:
            raise OptionError(
                f"{option('items')} lists {len(declared)} items, but {option('n_items')} is {n}"
            )
        data = self
        names = self.items
        if names[: len(declared)] != declared:
            number = {name: index for index, name in enumerate(declared)}
            renumbered = np.array([number.setdefault(x, len(number)) for x in names], np.int32)
            data = self._changed(lambda rows: replace(rows, members=renumbered[rows.members]))
            names = tuple(number)
        rows, person = data.given.rows, data.given.person
        if len(names) > n:
            raise _too_many_items(rows, person, names, n)
        for at, shape in enumerate(rows.shapes):
            if isinstance(shape, Exhaustive) and shape.k < n:
                raise RowError(int(person[np.argmax(rows.shape_ids == at)]), shape.cause)
        if self.must_be_complete:
            check_complete(rows.lengths, n, person)
        return replace(data, items=names, n_items=n)

    def _changed(self, change: Callable[[Rows], Rows]) -> "Rankings":
        """These people, with a change made to each ranking and each answer."""
        answers = self.answers
        return replace(
            self,
            written=None if self.written is None else change(self.written),
            answers=None if answers is None else replace(answers, rows=change(answers.rows)),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int | slice | ArrayLike) -> "Rankings":
        """Rows by number, slice or mask, over the same items."""
        chosen = np.atleast_1d(np.arange(len(self))[index])  # type: ignore[index]
        return replace(
            self,
            written=None if self.written is None else self.written.take(chosen),
            ids=self.ids[chosen],
            counts=self.counts[chosen],
            answers=None if self.answers is None else self.answers.of_people(chosen),
            sites=None if self.sites is None else self.sites[chosen],
            source_columns={},
        )

    def __repr__(self) -> str:
        return f"<Rankings: {counted(len(self), 'ranking')} of {counted(self.n_items, 'item')}>"

    def place(self, index: int) -> str:
        """How a message names one row."""
        name = str(self.ids[index])
        return f"row {name}" if name == str(index + 1) else f"row {index + 1} (id {name!r})"

    def to_text(self) -> list[str]:
        """Each ranking in the notation. Answers that cannot be joined are listed with `&`."""
        with suppress(RowError):
            return notation.spell_rows(self.rows, self.items)
        texts = notation.spell_rows(self.given.rows, self.items)
        bounds = offsets_of(np.bincount(self.given.person, minlength=len(self))).tolist()
        return [" & ".join(texts[start:stop]) or "*" for start, stop in pairwise(bounds)]

    def truncate(self, length: int) -> "Rankings":
        """Cut total orders and top-k lists to their top `length`, and chains to their first.

        Each part of a multiranking is cut by itself, and a tie group goes whole or not at all.
        """
        cut = self._changed(lambda rows: truncate(rows, self.n_items, length)[0])
        answers = cut.answers
        if answers is not None:
            rule = replace(answers.rule, truncate=min(length, answers.rule.truncate or length))
            answers = replace(answers, rule=rule)
        return replace(cut, answers=answers, must_be_complete=False)

    def expand_counts(self) -> "Rankings":
        """Repeat each row as often as its count says."""
        repeated = self[expansion(self)]
        return replace(repeated, counts=np.ones(len(repeated), dtype=np.int64), expanded=True)


def _of_items(rows: Rows, names: Sequence[str], must_be_complete: bool) -> Rankings:
    data = Rankings.of_rows(rows, len(names), unique_names(names))
    return replace(data, must_be_complete=must_be_complete)


def _of_table(
    table: Array, present: Flags, names: Sequence[str], unranked: str | None, high_is_best: bool
) -> Rankings:
    rows = from_arrays.rows_from_table(table, present, high_is_best, is_last(unranked), Faults())
    return _of_items(rows, names, must_be_complete=unranked is None)


def expansion(data: Rankings) -> Ints:
    """Each row's number, as often as its count says."""
    counts = data.counts.astype(np.float64)
    entries = counts[data.given.person] @ data.given.rows.lengths
    if counts.sum() > MAX_EXPANDED_ROWS or entries > MAX_EXPANDED_ENTRIES:
        raise DataError(
            f"the counts add up to {counts.sum():,.0f}; {option('expand_counts')} is limited to "
            f"{MAX_EXPANDED_ROWS:,} rows that name {MAX_EXPANDED_ENTRIES:,} items in all"
        )
    return np.repeat(np.arange(len(data)), data.counts)


def check_complete(lengths: Ints, n: int, person: Ints | None = None) -> None:
    """Raise for a ranking that leaves an item out, since nobody has said where that would go."""
    for row in np.flatnonzero(lengths < n)[:1].tolist():
        raise RowError(
            row if person is None else int(person[row]),
            f"it ranks {lengths[row]} of {n} items: pass {option('unranked', 'last')} if the "
            f"others are below them (a top-k list), or {option('unranked', 'unknown')} if they "
            "may be anywhere",
        )


def is_last(unranked: str | None) -> bool:
    if unranked not in (None, "last", "unknown"):
        raise OptionError(f"{option('unranked')} must be last or unknown, not {unranked!r}")
    return unranked == "last"


def row_numbers(count: int) -> Array:
    """The texts 1, 2, ... Writing the digits by hand is much quicker than NumPy's conversion."""
    width = len(str(count))
    characters = np.zeros((count, width), dtype=np.uint32)
    for digits in range(1, width + 1):
        first = 10 ** (digits - 1)
        stop = min(10**digits, count + 1)
        numbers = np.arange(first, stop, dtype=np.uint32)
        for place in reversed(range(digits)):
            higher = numbers // 10
            characters[first - 1 : stop - 1, place] = numbers - 10 * higher + ord("0")
            numbers = higher
    return characters.view(f"U{width}").ravel()


def unique_names(names: Sequence[str]) -> tuple[str, ...]:
    if len(set(names)) < len(names):
        raise DataError(f"two items are both named {Counter(names).most_common(1)[0][0]!r}")
    return tuple(names)


def _column_names(table: Any, items: Sequence[Any] | None, width: int) -> list[str]:
    if items is None:
        is_arrow = hasattr(type(table), "column_names")
        items = getattr(table, "column_names" if is_arrow else "columns", range(width))
    names = [name_of(label) for label in items]
    if len(names) != width:
        raise DataError(f"{counted(len(names), 'name')} given for {counted(width, 'column')}")
    return names


def _too_many_items(rows: Rows, person: Ints, names: Sequence[str], n: int) -> DataError:
    extra = np.flatnonzero(rows.members >= n)
    name = names[rows.members[extra[0]] if len(extra) else n]
    cause = (
        f"too many items: {name!r} is not among the {n} that are known, and there are "
        f"{len(names)} names in all; check its spelling, or make room with {option('n_items')} or "
        f"{option('items')}"
    )
    if not len(extra):
        return DataError(cause)
    return RowError(int(person[np.searchsorted(rows.offsets, extra[0], side="right") - 1]), cause)


def align(data: Rankings, against: Rankings | None, whose: str | None = None) -> Rankings:
    """`data` on the items of `against`, which an error calls `whose`."""
    for given in (data,) if against is None else (data, against):
        if not isinstance(given, Rankings):
            raise TypeError(
                f"expected Rankings, not {type(given).__name__}; see rankkern.read, "
                "Rankings.parse, from_orders, from_ranks and from_scores"
            )
    if against is None:
        return data
    whose = whose or option("against")
    try:
        return data.over(against.items, against.n_items)
    except RowError as error:
        raise RowError(error.row, f"{error.cause} (the items are those of {whose})") from None
