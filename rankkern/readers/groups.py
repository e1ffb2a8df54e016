"""Which rows of a table make one answer, and which answers are one person's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.from_arrays import by_first_appearance
from rankkern.readers.tables import Column, Table, blank, distinct, paired
from rankkern.support.arrays import Flags, Ints


@dataclass(frozen=True)
class Groups:
    """The rows that share their cells in some columns, in the order of each group's first row."""

    table: Table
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
        return cls(table, of_row, ids, firsts, noun)

    def place(self, group: int) -> str:
        start = self.table.line_or_row(int(self.firsts[group]))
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
            return self.groups.place(answer)
        return self.table.place(answer // self.width)

    def reject_row(self, row: int, cause: str) -> None:
        """A bad row makes each answer that it has a part in invalid."""
        if self.groups is not None:
            where = self.table.line_or_row(row)
            self.faults.reject(int(self.groups.of_row[row]), f"{where}: {cause}")
            return
        self.faults.reject(row * self.width, cause)
        self.faults.leave_out(range(row * self.width, (row + 1) * self.width))

    def not_invalid(self) -> Flags:
        """Whether each answer is valid or merely blank, so that the names in it are items."""
        valid = self.faults.kept(len(self.rows))
        valid[list(self.faults.blank or ())] = True
        return valid
