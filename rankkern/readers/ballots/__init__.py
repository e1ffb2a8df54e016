"""What PrefLib, BLT and ABIF share: a count and a ballot on each line."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.collection import row_numbers
from rankkern.rankings.faults import Faults
from rankkern.rankings.from_arrays import BLANK, name_of, rows_from_lists
from rankkern.readers.assembly import Parsed
from rankkern.readers.errors import placed
from rankkern.readers.options import Options

NUMBER = r"[0-9]{1,15}+"

Lines = list[tuple[int, str]]  # with their numbers
Levels = list[list[int]]  # tied items, from the best


def parse_ballots(
    layout: str,
    lines: Lines,
    ballot_of: Callable[[str], tuple[int, Levels]],
    names: Collection[str],
    options: Options,
    faults: Faults,
) -> Parsed:
    """`ballot_of` gives a line's count and items, or raises `DataError`. It may add to `names`."""

    def place(row: int) -> str:
        return f"row {row + 1} (line {lines[row][0]})"

    counts, lengths = np.zeros((2, len(lines)), dtype=np.int64)
    members: list[int] = []
    levels: list[int] = []
    with placed(place):
        for row, (_, line) in enumerate(lines):
            try:
                counts[row], groups = ballot_of(line)
            except DataError as error:
                faults.reject(row, str(error))
                continue
            members += [item for group in groups for item in group]
            levels += [level for level, group in enumerate(groups) for _ in group]
            lengths[row] = sum(map(len, groups))
        listed = np.array(members, dtype=np.int32)
        items = list(names)
        rows = rows_from_lists(listed, lengths, np.array(levels), items, options.last, faults)
    return Parsed(layout, rows, items, row_numbers(len(lines)), counts, place)


def numbered_items(
    given: Mapping[int, str], options: Options, notes: list[str]
) -> tuple[list[str], dict[int, int]]:
    """The names of items that a file numbers, and for each number its item or BLANK."""
    plain = {number: name_of(name or number) for number, name in given.items()}
    uses = Counter(plain.values())
    if len(uses) < len(plain):
        notes.append("Items that share a name were told apart by their numbers.")
    names = [name if uses[name] == 1 else f"{name} ({number})" for number, name in plain.items()]
    items = {number: at for at, number in enumerate(given)}
    unranked = {
        number for number, at in items.items() if {str(number), names[at]} & options.markers
    }
    unranked |= {
        int(marker) for marker in options.markers if marker.isdecimal() and len(marker) < 16
    }
    return names, items | dict.fromkeys(unranked, BLANK)


def look_up(groups: list[list[str]], items: Mapping[int, int]) -> Levels:
    try:
        return [[items[int(number)] for number in group] for group in groups]
    except KeyError as error:
        raise DataError(f"there is no item {error.args[0]} in the file's header") from None
