"""What a reader hands back: the rankings, the columns beside them, and how it was all read."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.collection import Rankings
from rankkern.rankings.faults import shown
from rankkern.rankings.texts import Texts
from rankkern.rankings.truncation import truncate
from rankkern.readers.errors import UnusedColumns, some
from rankkern.readers.groups import Groups
from rankkern.readers.options import Options, read_option
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import simplified
from rankkern.readers.tables import Column, Table, as_array
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.cells import unguard_all
from rankkern.support.numbers import NOT_AVAILABLE, number_in
from rankkern.support.results import Tabular, plain
from rankkern.support.units import counted


class OtherColumns(Mapping[str, Array]):
    """By name, in any letter case, or else by position. A column is converted when it is asked for.

    `kept` says which of the table's rows, or of its groups, each ranking came from. A column that
    varies within a group has no value for the ranking, and is left out.
    """

    def __init__(
        self, table: Table, schema: Schema, options: Options, groups: Groups | None, kept: Ints
    ) -> None:
        self._groups = groups
        self._kept = kept
        self._guarded = table.guarded
        self._aside = schema.aside
        self._options = options
        self._label_at = schema.roles.get("label")
        # The table is not kept, since it holds the whole source.
        self._columns: dict[str, tuple[int, Column]] = {}
        others = sorted(set(range(len(table.names))) - set(schema.columns))
        uses = Counter(table.names[at] for at in others)
        for at in others:
            name = table.names[at] if uses[table.names[at]] == 1 else table.heading.full_name(at)
            if name := name or (str(options.label) if at == self._label_at else ""):
                name = f"{name} ({at + 1})" if name in self._columns else name
                self._columns[name] = at, table.columns[at]

    def named_by(self, role: str) -> dict[str, Array]:
        """The columns that a command's option set aside, in its order."""
        names = {self._columns[name][0]: name for name in self}
        for at in self._aside.get(role, ()):
            if at not in names:
                raise DataError(
                    f"{read_option(role)}: column {at + 1} does not hold one value for each "
                    f"ranking; the columns that do are {some(self) or 'none'}"
                )
        return {names[at]: self[names[at]] for at in self._aside.get(role, ())}

    @cached_property
    def _rows(self) -> dict[str, Ints]:
        """For each column that has a value for each ranking, the rows that hold those."""
        if self._groups is None:
            return dict.fromkeys(self._columns, self._kept)
        rows = {}
        for name, (_, column) in self._columns.items():
            holders, dissenters = self._groups.one_value(column)
            if not np.isin(self._groups.of_row[dissenters], self._kept).any():
                rows[name] = holders[self._kept]
        return rows

    def __getitem__(self, name: str) -> Array:
        tests: tuple[Callable[[str, int], bool], ...] = (
            lambda _, at: name == self._options.label and at == self._label_at,
            lambda header, _: header == name,
            lambda header, _: simplified(header) == simplified(str(name)),
            lambda _, at: name == str(at + 1),
        )
        for test in tests:
            matches = [header for header in self if test(header, self._columns[header][0])]
            if len(matches) == 1:
                column = self._columns[matches[0]][1]
                values = _cells(column, self._options.decimal)[self._rows[matches[0]]]
                return unguard_all(values) if self._guarded else values
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<columns {', '.join(map(repr, self))}>"


def _cells(column: Column, decimal: str | None) -> Array:
    """Numbers that only `decimal` settles are respelled, so that nothing later has to guess."""
    if not isinstance(column, Texts):
        return as_array(column)
    codes, cells = column.coded()
    marks = "," if decimal == "." else ",."
    if decimal and any(mark in cell for cell in cells for mark in marks):
        numbers = [cell if cell in NOT_AVAILABLE else number_in(cell, decimal) for cell in cells]
        if None not in numbers:
            return np.array(numbers, dtype=object)[codes]
    return np.array(cells, dtype=object)[codes]


@dataclass(frozen=True)
class Problem:
    """A ranking that was invalid, and what `on_invalid` did about it."""

    place: str  # such as "row 3 (line 4)"
    id: str
    action: Literal["skipped", "repaired"]
    cause: str

    @property
    def page_place(self) -> str:
        """The place without the id, which may be a person's name."""
        return self.place.replace(f" {shown(self.id)} (", " (")


@dataclass(frozen=True, repr=False)
class Reading(Tabular):
    """The `rankings` of a source, how it was understood, and its other columns."""

    rankings: Rankings
    layout: str
    container: str  # such as "CSV, ';', UTF-16"
    columns: tuple[str, ...]  # those that hold the rankings
    notes: tuple[str, ...]  # what was set aside or assumed, as sentences
    problems: tuple[Problem, ...]
    other_columns: Mapping[str, Array]  # one value for each of the rankings
    survey_weights: Floats | None = None  # from `weight_column`
    answer_columns: Mapping[str, Array] = field(default_factory=dict)  # one for each answer

    def set_aside(self, role: str, by_answer: bool = False) -> dict[str, Array]:
        """The names and cells of the columns that `aside` gave to an option, in its order."""
        others = self.answer_columns if by_answer else self.other_columns
        return others.named_by(role) if isinstance(others, OtherColumns) else {}

    def __repr__(self) -> str:
        size = f"{counted(len(self.rankings), 'ranking')} of {self.rankings.n_items:,} items"
        return f"<Reading: {', '.join(filter(None, (size, self.layout, self.summary())))}>"

    def to_columns(self) -> dict[str, Any]:
        """Each ranking's id, notation and count, and then the other columns."""
        data = self.rankings
        basic = {"id": data.ids, "ranking": data.to_text(), "count": data.counts}
        return basic | {
            name: cells for name, cells in self.other_columns.items() if name not in basic
        }

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "answer_columns"}
        return dict(plain(fields | {"rankings": self.rankings.to_text()}))

    @property
    def page_notes(self) -> tuple[str, ...]:
        """The notes that may be passed on to others."""
        return tuple(note for note in self.notes if not isinstance(note, UnusedColumns))

    def summary(self) -> str:
        """Such as "skipped 2 invalid rankings and repaired 5"; empty if there was no problem."""
        fates = sorted(Counter(problem.action for problem in self.problems).items(), reverse=True)
        first = [f"{verb} {counted(count, 'invalid ranking')}" for verb, count in fates[:1]]
        return " and ".join([*first, *(f"{verb} {count:,}" for verb, count in fates[1:])])


def shortened(reading: Reading, length: int | None, n_items: int = 0) -> Reading:
    """`n_items` is the training rows' n: among more items, a total order is only a chain."""
    if length is None:
        return reading
    data = reading.rankings.over(None, max(n_items, reading.rankings.n_items))
    rows = data.given.rows if data.written is None else data.written
    changed = truncate(rows, data.n_items, length)[1]
    note = f"Truncating to {length} changed {changed.sum():,} of {counted(len(rows), 'row')}."
    data = data.truncate(length)
    return replace(reading, rankings=data, notes=(*reading.notes, note))
