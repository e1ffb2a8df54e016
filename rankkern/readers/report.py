"""What a reader hands back: the rankings, and an account of how the source was understood."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from rankkern.rankings.collection import Rankings
from rankkern.rankings.truncation import truncate
from rankkern.readers.others import OtherColumns
from rankkern.support.arrays import Array, Floats
from rankkern.support.results import Tabular, plain
from rankkern.support.units import counted


@dataclass(frozen=True)
class Problem:
    """A ranking that was invalid, and what `on_invalid` did about it."""

    place: str  # such as "row 3 (line 4)"
    id: str
    action: Literal["skipped", "repaired"]
    cause: str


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
        own = {"id": data.ids, "ranking": data.to_text(), "count": data.counts}
        return own | {name: cells for name, cells in self.other_columns.items() if name not in own}

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "answer_columns"}
        return dict(plain(fields | {"rankings": self.rankings.to_text()}))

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
