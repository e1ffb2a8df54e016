"""What a kernel sees of each row: its ranking, and perhaps a second ranking and other columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.people.column_kernel import ScaledColumn
from rankkern.people.labels import as_labels, named_columns, place_of, warn_of_stray_text
from rankkern.people.means import row_identities
from rankkern.rankings.collection import Rankings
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
        cls,
        rankings: Rankings | None,
        second: Rankings | None = None,
        columns: Mapping[str, Any] | None = None,
        ids: Sequence[str] | None = None,
        stored: Ints | None = None,
        combine: str = "all",
    ) -> "Points":
        """Rows without `rankings` are those of a stored matrix, and `ids` names them."""
        for given in (rankings, second):
            if given is not None and not isinstance(given, Rankings):
                raise TypeError(f"expected Rankings, not {type(given).__name__}")
        names = np.array(ids, dtype=object) if rankings is None else rankings.ids
        if second is not None and len(second) != len(names):
            raise DataError(f"there are {len(names)} rankings, but {len(second)} second rankings")
        coded = {
            str(name): ScaledColumn.of(as_labels(cells, names, f"the column {name!r}"))
            for name, cells in named_columns(columns).items()
        }
        for name, column in coded.items():
            if column.centre is None:
                warn_of_stray_text(name, column.values)
        return cls(names, rankings, second, coded, stored, combine=combine)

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
        return Points(
            self.ids[rows],
            None if self.rankings is None else _Chosen.of(self.rankings[rows]),
            None if self.second is None else _Chosen.of(self.second[rows]),
            {name: replace(c, values=c.values[rows]) for name, c in self.columns.items()},
            None if self.stored is None else self.stored[rows],
            None if self.condition is None else _Chosen.of(self.condition[rows]),
            self.combine,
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
    def of(cls, data: Rankings) -> "_Chosen":
        return cls(*(getattr(data, each.name) for each in fields(data)))

    def place(self, index: int) -> str:
        return f"the row with id {str(self.ids[index])!r}"
