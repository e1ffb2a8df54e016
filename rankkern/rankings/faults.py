"""What becomes of an invalid ranking: an error, a skip or a repair."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from rankkern.errors import RowError
from rankkern.spelling import option
from rankkern.support.arrays import Flags


@dataclass
class Faults:
    """The causes by row. With no `policy`, the caller has no choice but an error."""

    policy: str | None = None
    skipped: dict[int, str] = field(default_factory=dict)
    repaired: dict[int, str] = field(default_factory=dict)
    blank: set[int] | None = None  # if a row may rank nothing, those that do

    def reject_blank(self, row: int) -> None:
        """Where that is allowed, the row is left out like a skipped one, to be put back later."""
        if row in self.skipped:
            return
        if self.blank is None:
            self.reject(row, "it ranks no item")
        else:
            self.blank.add(row)
            self.skipped[row] = ""

    def reject(self, row: int, cause: str) -> None:
        """A fault that no rule mends."""
        self._stop(row, cause, "skip leaves such rankings out")
        self.skipped.setdefault(row, cause)
        self.repaired.pop(row, None)

    def repair(self, row: int, cause: str, remedy: str) -> None:
        """A fault that the caller mends, unless this raises or the row is skipped."""
        self._stop(row, cause, f"repair {remedy}, and skip leaves such rankings out")
        if self.policy == "skip":
            self.skipped.setdefault(row, cause)
        elif row not in self.skipped:
            earlier = self.repaired.setdefault(row, cause)
            if cause not in earlier and len(earlier) < 200:
                self.repaired[row] = f"{earlier}; {cause}"

    def leave_out(self, rows: Iterable[int]) -> None:
        """Skip rows with no cause of their own, as those that go with a rejected one."""
        for row in rows:
            self.skipped.setdefault(row, "")

    def kept(self, count: int) -> Flags:
        kept = np.ones(count, dtype=np.bool_)
        kept[list(self.skipped)] = False
        return kept

    def _stop(self, row: int, cause: str, choice: str) -> None:
        if self.policy in (None, "error"):
            raise RowError(
                row, f"{cause} ({option('on_invalid')} {choice})" if self.policy else cause
            )


def shown(text: object) -> str:
    """A user's value as a message quotes it."""
    quoted = repr(text)
    return quoted if len(quoted) <= 80 else f"{quoted[:70]}...{quoted[-5:]}"
