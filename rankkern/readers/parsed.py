"""What every format comes to, before items are declared and counts expanded."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rankkern.rankings.faults import Faults
from rankkern.rankings.rows import Rows
from rankkern.readers.options import Options
from rankkern.support.arrays import Array, Flags, Floats, Ints


@dataclass(frozen=True)
class Authorship:
    """Who gave each answer of a source, the skipped ones included."""

    person: Ints
    counts: Ints
    screens: Flags
    place_of_person: Callable[[int], str]
    unnamed_last: bool = False  # for the join, since the answers themselves do not say so


@dataclass(frozen=True)
class Parsed:
    """`rows` has the answers that were not skipped. `place` and the faults count them all.

    `ids`, `counts`, `weights` and `sites` are the people's. With no `authors`, each gave one.
    """

    layout: str
    rows: Rows
    names: list[str]
    ids: Array
    counts: Ints
    place: Callable[[int], str]
    needs_unranked: bool = True  # a row does not say where the items that it leaves out go
    columns: tuple[str, ...] = ()
    weights: Floats | None = None
    sites: Array | None = None
    authors: Authorship | None = None
    # The other columns, for some of the people and for some of the answers.
    others: Callable[[Ints], Mapping[str, Array]] = lambda people: {}
    answer_others: Callable[[Ints], Mapping[str, Array]] = lambda answers: {}


Parser = Callable[[Options, Faults, list[str]], Parsed]  # of a source that is no table
