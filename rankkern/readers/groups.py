"""Which ranking each row of a table belongs to, where several rows make one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.from_arrays import by_first_appearance
from rankkern.rankings.texts import Texts
from rankkern.readers.columns import some
from rankkern.readers.items import warn, warn_of_similar
from rankkern.readers.options import ROW_ROLES, Options
from rankkern.readers.schema import Schema, row_ids
from rankkern.readers.tables import Column, Table, as_array, blank, distinct, paired
from rankkern.support.arrays import Ints


@dataclass(frozen=True)
class Groups:
    """The rankings are in the order of their first rows."""

    table: Table
    of_row: Ints
    ids: list[str]
    firsts: Ints

    @classmethod
    def by(cls, table: Table, columns: list[int]) -> "Groups":
        """With no column, each row is a ranking."""
        if not columns:
            rows = np.arange(len(table))
            return cls(table, rows, row_ids(table, []).tolist(), rows)
        of_row, ids = by_first_appearance(*distinct(table.columns[columns[0]]))
        for at in columns[1:]:
            codes, cells = distinct(table.columns[at])
            joint = paired(of_row, codes)
            rows = np.unique(joint, return_index=True)[1]
            parts = zip(of_row[rows].tolist(), codes[rows].tolist(), strict=True)
            of_row, ids = by_first_appearance(joint, [f"{ids[a]}/{cells[b]}" for a, b in parts])
        # A ranking first appears where the largest number so far goes up.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(of_row), prepend=-1))
        return cls(table, of_row, ids, firsts)

    def place(self, group: int) -> str:
        row = int(self.firsts[group])
        return f"ranking {shown(self.ids[group])} (from {self.table.line(row) or f'row {row + 1}'})"

    def rejecter(self, faults: Faults) -> Callable[[int, str], None]:
        """A bad row makes its whole ranking invalid."""

        def reject(row: int, cause: str) -> None:
            where = self.table.line(row) or f"row {row + 1}"
            faults.reject(int(self.of_row[row]), f"{where}: {cause}")

        return reject

    def one_value(self, column: Column) -> tuple[Ints, Ints]:
        """For each ranking a row that holds its value, and the rows that disagree with that."""
        codes = distinct(column)[0]
        filled = np.flatnonzero(~blank(column))
        holders = self.firsts.copy()
        groups, first = np.unique(self.of_row[filled], return_index=True)
        holders[groups] = filled[first]
        return holders, filled[codes[filled] != codes[holders[self.of_row[filled]]]]


def check_groups(
    groups: Groups, schema: Schema, options: Options, faults: Faults
) -> dict[str, Column]:
    """A ranking has an id, and at most one label, count and weight. Returns those, by role."""
    table = groups.table
    reject = groups.rejecter(faults)
    if schema.ids and (nameless := "/" * (len(schema.ids) - 1)) in groups.ids:
        reject(int(groups.firsts[groups.ids.index(nameless)]), "it has no id")
    warn_of_similar(groups.ids if schema.ids else [], "rankings")
    spare = [table.names[at] for at in schema.spare(table)]
    assumed = options.id_column is None and schema.ids and schema.layout != "best-worst"
    if assumed and spare and len(groups.ids) == len(table) > 2:
        warn(
            f"no two rows share their {shown(table.names[schema.ids[0]])}, so each is a "
            f"ranking of its own; to group them by one of {some(spare)}, pass --id-column"
        )
    own_cells: dict[str, Column] = {}
    for role in ROW_ROLES:
        if (at := schema.roles.get(role)) is None:
            continue
        holders, dissenters = groups.one_value(table.columns[at])
        for row in dissenters.tolist():
            reject(row, f"its {shown(table.names[at])} differs from that of an earlier row")
        cells = as_array(table.columns[at])[holders]
        own_cells[role] = Texts.of(cells.tolist()) if cells.dtype == object else cells
    return own_cells
