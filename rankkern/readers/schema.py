"""What each column of a table is for."""

from dataclasses import dataclass, field

import numpy as np

from rankkern.rankings.collection import row_numbers
from rankkern.readers.tables import Table, as_texts
from rankkern.support.arrays import Array


@dataclass(frozen=True)
class Schema:
    layout: str
    columns: list[int]  # those that hold the rankings
    roles: dict[str, int]  # by the option's name
    ids: list[int]
    aside: dict[str, list[int]] = field(default_factory=dict)  # what other options name
    people: list[int] = field(default_factory=list)  # those of `person_column`
    lists: dict[str, list[int]] = field(default_factory=dict)  # a role that several columns share

    @property
    def compares(self) -> bool:
        """Whether each answer is about a few of the items, and says nothing of the others."""
        return self.layout in ("pairs", "wins", "best-worst")

    @property
    def used(self) -> set[int]:
        return {*self.columns, *self.roles.values(), *self.ids, *self.people}

    def spare(self, table: Table) -> list[int]:
        """The named columns that the reading makes no use of."""
        used = self.used
        return [at for at, name in enumerate(table.names) if name and at not in used]

    def unclaimed(self, table: Table) -> list[int]:
        """The spare columns that no other option names either."""
        return sorted(set(self.spare(table)).difference(*self.aside.values()))


def row_ids(table: Table, columns: list[int]) -> Array:
    """The cells of these columns joined by `/`, or with no column the rows' numbers."""
    if not columns:
        return row_numbers(len(table))
    cells = [as_texts(table.columns[at]).tolist() for at in columns]
    joined = cells[0] if len(cells) == 1 else list(map("/".join, zip(*cells, strict=True)))
    return np.array(joined, dtype=object)
