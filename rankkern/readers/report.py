"""What a reader hands back: the rankings, and an account of how the source was understood."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Array
from rankkern.support.units import counted


@dataclass(frozen=True)
class Problem:
    """A ranking that was invalid, and what `on_invalid` did about it."""

    place: str  # such as "row 3 (line 4)"
    id: str
    action: Literal["skipped", "repaired"]
    cause: str


@dataclass(frozen=True)
class Reading:
    rankings: Rankings
    layout: str
    container: str  # such as "CSV, ';', UTF-16"
    columns: tuple[str, ...]  # those that hold the rankings
    notes: tuple[str, ...]  # what was set aside or assumed, as sentences
    problems: tuple[Problem, ...]
    other_columns: Mapping[str, Array]  # one value for each of the rankings

    def summary(self) -> str:
        """Such as "skipped 2 invalid rankings and repaired 5"; empty if there was no problem."""
        skipped = sum(problem.action == "skipped" for problem in self.problems)
        repaired = len(self.problems) - skipped
        if skipped and repaired:
            return f"skipped {counted(skipped, 'invalid ranking')} and repaired {repaired:,}"
        verb = "skipped" if skipped else "repaired"
        return f"{verb} {counted(len(self.problems), 'invalid ranking')}" if self.problems else ""
