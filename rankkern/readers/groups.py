"""Which rows of a table make one answer, and which answers are one person's."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.from_arrays import by_first_appearance
from rankkern.rankings.texts import Texts
from rankkern.readers.errors import Advice, ReadError, placed
from rankkern.readers.numbers import read_counts, read_weights
from rankkern.readers.options import ROW_ROLES, Options
from rankkern.readers.schema import Schema, row_ids
from rankkern.readers.tables import Column, Table, as_array, as_texts, blank, distinct, paired
from rankkern.support.arrays import Array, Flags, Ints
from rankkern.support.cells import unguard_all
from rankkern.support.units import counted


@dataclass(frozen=True)
class Groups:
    """The rows that share their cells in some columns, in the order of each group's first row."""

    of_row: Ints
    ids: list[str]
    firsts: Ints
    noun: str

    @classmethod
    def by(cls, table: Table, columns: list[int], noun: str = "ranking") -> "Groups":
        of_row, ids = by_first_appearance(*distinct(table.columns[columns[0]]))
        for at in columns[1:]:
            codes, cells = distinct(table.columns[at])
            joint = paired(of_row, codes)
            rows = np.unique(joint, return_index=True)[1]
            parts = zip(of_row[rows].tolist(), codes[rows].tolist(), strict=True)
            of_row, ids = by_first_appearance(joint, [f"{ids[a]}/{cells[b]}" for a, b in parts])
        # A group first appears where the largest number so far goes up.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(of_row), prepend=-1))
        return cls(of_row, ids, firsts, noun)

    def place(self, table: Table, group: int) -> str:
        start = table.line_or_row(int(self.firsts[group]))
        return f"{self.noun} {shown(self.ids[group])} (from {start})"

    def one_value(self, column: Column) -> tuple[Ints, Ints]:
        """For each group a row that holds its value, and the rows that disagree with that."""
        codes = distinct(column)[0]
        filled = np.flatnonzero(~blank(column))
        holders = np.full(len(self.ids), len(codes))
        np.minimum.at(holders, self.of_row[filled], filled)
        holders = np.where(holders < len(codes), holders, self.firsts)
        return holders, filled[codes[filled] != codes[holders[self.of_row[filled]]]]


@dataclass(frozen=True)
class Entries:
    """Where a table holds its answers: one in each of the `groups`, or else `width` in each row.

    `faults` counts these answers.
    """

    table: Table
    faults: Faults
    groups: Groups | None = None
    width: int = 1

    @cached_property
    def rows(self) -> Ints:
        """The first row of each answer."""
        if self.groups is not None:
            return self.groups.firsts
        return np.repeat(np.arange(len(self.table)), self.width)

    def place(self, answer: int) -> str:
        if self.groups is not None:
            return self.groups.place(self.table, answer)
        return self.table.place(answer // self.width)

    def reject_row(self, row: int, cause: str) -> None:
        """A bad row makes each answer that it has a part in invalid."""
        first = row * self.width
        if self.groups is not None:
            first = int(self.groups.of_row[row])
            cause = f"{self.table.line_or_row(row)}: {cause}"
        with placed(self.place):
            self.faults.reject(first, cause)
        self.faults.leave_out(range(first, first + self.width))

    def reject_rows(self, bad: Flags, cause: str) -> None:
        for row in np.flatnonzero(bad).tolist():
            self.reject_row(row, cause)

    def not_invalid(self) -> Flags:
        """Whether each answer is valid or merely blank, so that the names in it are items."""
        valid = self.faults.kept(len(self.rows))
        valid[list(self.faults.blank or ())] = True
        return valid


class People:
    """The people of a table: its `groups` of rows, or with none its rows."""

    def __init__(self, entries: Entries, schema: Schema) -> None:
        self._entries = entries
        self._schema = schema
        self._table = table = entries.table
        self._columns = schema.people or schema.ids
        self.groups = entries.groups
        self.give_several = entries.width > 1 and not schema.compares
        if schema.people or (schema.ids and schema.layout in ("pairs", "best-worst")):
            self.groups = Groups.by(table, self._columns, "person")
            self.give_several = True
        self.of_answer = entries.rows if self.groups is None else self.groups.of_row[entries.rows]
        self.place = table.place if self.groups is None else partial(self.groups.place, table)

    def __len__(self) -> int:
        return len(self._table if self.groups is None else self.groups.ids)

    def ids(self) -> Array:
        if self.groups is None:
            ids = row_ids(self._table, self._columns)
        else:
            ids = np.array(self.groups.ids, dtype=object)
        return unguard_all(ids) if self._table.guarded else ids

    def read_facts(self, options: Options) -> tuple[Ints, Array | None, Array | None]:
        """Each person's count, weight and site. A person whose facts are invalid is rejected."""
        invalid: dict[int, tuple[int, str]] = {}  # by person, a row and the cause

        def reject(person: int, cause: str) -> None:
            row = person if self.groups is None else int(self.groups.firsts[person])
            invalid.setdefault(person, (row, cause))

        nameless = "/" * (len(self._columns) - 1)
        if self.groups is not None and nameless in self.groups.ids:
            reject(self.groups.ids.index(nameless), "it has no id")
        roles = [role for role in ROW_ROLES if role in self._schema.roles]
        cells = {role: self._cells(role, invalid) for role in roles}
        counts: Ints = np.ones(len(self), dtype=np.int64)
        weights = sites = None
        with placed(self.place):
            if "count_column" in cells:
                counts = read_counts(cells["count_column"], options.decimal, reject)
            if "weight_column" in cells:
                weights = read_weights(cells["weight_column"], options.decimal, reject)
        if "site_column" in cells:
            sites = as_array(as_texts(cells["site_column"]))
            sites = unguard_all(sites) if self._table.guarded else sites
            for person in np.flatnonzero(sites == "").tolist():
                reject(person, "it has no site")
        for row, cause in sorted(invalid.values()):
            self._entries.reject_row(row, cause)
        if self.give_several and self.groups is not None:
            for answer in np.flatnonzero(np.isin(self.of_answer, list(invalid))).tolist():
                cause = invalid[int(self.of_answer[answer])][1]
                self._entries.faults.reject(answer, f"its person is invalid: {cause}")
        return counts, weights, sites

    def _cells(self, role: str, invalid: dict[int, tuple[int, str]]) -> Column:
        """The one value that each person has in a role's column."""
        table = self._table
        at = self._schema.roles[role]
        if self.groups is None:
            return table.columns[at]
        holders, dissenters = self.groups.one_value(table.columns[at])
        cause = f"its {table.quoted(at)} differs from that of an earlier row"
        for row in dissenters.tolist():
            if role == "site_column":  # skipping these people would lose good data
                name = "person_column" if self._schema.people else "id_column"
                both = table.reference(at, *self._columns)
                advice = Advice("if each site has ids of its own", **{name: both})
                raise ReadError(
                    f"{cause}, but a person has one site", advice, place=table.place(row)
                )
            invalid.setdefault(int(self.groups.of_row[row]), (row, cause))
        cells = as_array(table.columns[at])[holders]
        return Texts.of(cells.tolist()) if cells.dtype == object else cells

    @contextmanager
    def passing_blanks(self, notes: list[str]) -> Iterator[None]:
        """Within it, a blank answer is a fault only if its person has no other, valid or not."""
        if not self.give_several:
            yield
            return
        faults = self._entries.faults
        keeps_blanks = faults.blank is not None
        faults.blank = set()
        yield
        blanks = np.array(sorted(faults.blank or ()), dtype=np.int64)
        faults.blank = set() if keeps_blanks else None
        has_other = np.zeros(len(self), np.bool_)
        has_other[np.delete(self.of_answer, blanks)] = True
        passed = has_other[self.of_answer[blanks]]
        if passed.any():
            notes.append(f"Left out {counted(int(passed.sum()), 'blank answer')}.")
        silent = blanks[~passed]
        for answer in silent[np.unique(self.of_answer[silent], return_index=True)[1]].tolist():
            del faults.skipped[answer]
            faults.reject_blank(answer)
