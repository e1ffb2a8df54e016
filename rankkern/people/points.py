"""What a kernel sees of each row: its ranking, and perhaps a second ranking and other columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace

import numpy as np

from rankkern.errors import DataError
from rankkern.people.column_kernel import ScaledColumn
from rankkern.people.labels import place_of
from rankkern.people.means import row_identities
from rankkern.rankings.collection import Rankings, align
from rankkern.support.arrays import Array, Ints


@dataclass(frozen=True)
class Points:
    ids: Array
    rankings: Rankings | None = None
    second: Rankings | None = None
    columns: Mapping[str, ScaledColumn] = field(default_factory=dict)
    stored: Ints | None = None  # each row's place in a Gram matrix that was computed elsewhere
    condition: Rankings | None = None  # its likeness multiplies the kernel on the rankings
    combine: str = "all"  # how a row's several answers are taken: "all" hold, or their "mean"

    @classmethod
    def of(
        cls, rankings: Rankings, second: Rankings | None = None, combine: str = "all"
    ) -> "Points":
        for given in (rankings,) if second is None else (rankings, second):
            align(given, None)  # it refuses another type
        if second is not None and len(second) != len(rankings):
            raise DataError(
                f"there are {len(rankings)} rankings, but {len(second)} second rankings"
            )
        return cls(rankings.ids, rankings, second, combine=combine)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def ranked(self) -> Rankings:
        assert self.rankings is not None
        return self.rankings

    @property
    def joined(self) -> bool:
        """Whether the kernel is more than that on one ranking."""
        return bool(self.columns) or self.second is not None or self.condition is not None

    def place(self, row: int) -> str:
        return place_of(self.ids, row)

    def take(self, rows: Ints) -> "Points":
        return replace(
            self,
            ids=self.ids[rows],
            rankings=_Chosen.of(self.rankings, rows),
            second=_Chosen.of(self.second, rows),
            columns={name: column.take(rows) for name, column in self.columns.items()},
            stored=None if self.stored is None else self.stored[rows],
            condition=_Chosen.of(self.condition, rows),
        )

    def distinct(self) -> tuple["Points", Ints]:
        """One of each different row, and which of them each row is."""
        keys: list[Array] = [] if self.stored is None else [self.stored]
        for data in (self.rankings, self.second, self.condition):
            if data is not None:
                keys.append(row_identities(data, self.combine))
        keys += [np.unique(c.values, return_inverse=True)[1] for c in self.columns.values()]
        joint = keys[0] if len(keys) == 1 else np.column_stack(keys)  # one key sorts far quicker
        _, firsts, numbers = np.unique(joint, True, True, axis=0)
        return self.take(firsts), numbers.ravel()


class _Chosen(Rankings):
    """Rows that have left their places in the file, so that only the id finds one."""

    @classmethod
    def of(cls, data: Rankings | None, rows: Ints) -> "_Chosen | None":
        if data is None:
            return None
        chosen = data[rows]
        return cls(*(getattr(chosen, each.name) for each in fields(chosen)))

    def place(self, index: int) -> str:
        return f"the row with id {str(self.ids[index])!r}"
