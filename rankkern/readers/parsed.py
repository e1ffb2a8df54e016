"""What every format comes to, before items are declared and counts expanded."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rankkern.rankings.faults import Faults
from rankkern.rankings.rows import Rows
from rankkern.readers.options import Options
from rankkern.support.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Parsed:
    """`rows` lacks the skipped rankings, which `ids`, `counts` and `place` still count."""

    layout: str
    rows: Rows
    names: list[str]
    ids: Array
    counts: Ints
    place: Callable[[int], str]
    needs_unranked: bool = True  # a row does not say where the items that it leaves out go
    columns: tuple[str, ...] = ()
    weights: Floats | None = None
    others: Callable[[Ints], Mapping[str, Array]] = lambda kept: {}


Parser = Callable[[Options, Faults, list[str]], Parsed]  # of a source that is no table
