"""The `grid` layout: a 0/1 column for each item and rank, as on a paper ballot."""

import re
from collections import Counter
from itertools import compress
from typing import NamedTuple

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.from_arrays import rows_from_lists
from rankkern.readers.columns import one_group
from rankkern.readers.errors import ReadError, some
from rankkern.readers.groups import Entries
from rankkern.readers.layouts import Listed
from rankkern.readers.numbers import read_ticks
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import common_start, is_ticked, mostly, place_within, split_rank
from rankkern.readers.tables import Table
from rankkern.spelling import option

_CLEAR_BALLOT = re.compile(r"Choice_\d+_\d+:([^:]*):(\d{1,9}):[^:]*:([^:]*):.*", re.DOTALL)


class Box(NamedTuple):
    contest: str
    item: str
    rank: int


def boxes_of(table: Table, columns: list[int]) -> dict[int, Box]:
    """The columns that are named for an item and a rank, where an item has several."""
    boxes = {}
    for at in columns:
        name = table.names[at]
        if match := _CLEAR_BALLOT.fullmatch(name):
            boxes[at] = Box(match[1], match[3], int(match[2]))
        elif split := split_rank(name):
            question = table.heading.questions.get(at, "")  # `Alder [2]` passes for one
            boxes[at] = Box("" if question == split[0] else question, *split)
    ranked = {box[:2] for box in boxes.values() if box.rank == 1}
    ranked &= {box[:2] for box in boxes.values() if box.rank == 2}
    contests = {contest for contest, _ in ranked if contest}
    return {at: box for at, box in boxes.items() if box[:2] in ranked or box.contest in contests}


def ticked_boxes(table: Table, columns: list[int]) -> list[int]:
    """Unlike `Address_1` and `Address_2`, a grid's columns mostly hold ticks."""

    def is_ticks(at: int) -> bool:
        return not mostly(lambda cell: is_ticked(cell) is None, table.sample(at))

    boxes = [at for at in boxes_of(table, columns) if is_ticks(at)]
    # Ticks between two boxes belong to the ballot, though their header be misspelt.
    return [at for at in columns if boxes and boxes[0] <= at <= boxes[-1] and is_ticks(at)]


def is_grid(table: Table, columns: list[int]) -> bool:
    """Nearly all its boxes hold ticks, and most rows tick no item twice."""
    boxes = boxes_of(table, columns) if 4 <= len(columns) <= 10_000 else {}
    if len({box.item for box in boxes.values()}) < 2:
        return False
    ticks = []
    odd = 0
    for at in boxes:
        ticks.append([*map(is_ticked, table.head(at))])
        odd += ticks[-1].count(None)
        if odd > 1 + len(ticks) * len(ticks[-1]) / 100:
            return False
    ballots = [[*compress(boxes.values(), row)] for row in zip(*ticks, strict=True)]
    first = table.names[next(iter(boxes))]
    bare = not (first.endswith(")") or place_within(first) or _CLEAR_BALLOT.match(first))
    clean = [_is_clean(ballot, bare) for ballot in ballots if len(ballot) > 1]
    return 4 * sum(clean) >= 3 * len(clean) > 0


def _is_clean(ticked: list[Box], bare: bool) -> bool:
    """Under `bare` numbers, as in `Q1_2`, the ticks must also thin out as ranks do."""
    uses = Counter(box.rank for box in ticked)
    thinning = 1 < len(uses) == max(uses) and all(uses[at] >= uses[at + 1] for at in list(uses))
    return len({box[:2] for box in ticked}) == len(ticked) and (thinning or not bare)


def read_grid(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    """Items that are ticked at one rank tie."""
    table = entries.table
    faults = entries.faults
    columns = schema.columns
    boxes = boxes_of(table, columns)
    if odd := [table.names[at] for at in columns if at not in boxes]:
        raise DataError(
            f"a grid has a 0/1 column for each item and rank, as 'Alder(2)', unlike {some(odd)}"
        )
    if len(contests := one_group(columns, [boxes[at].contest for at in columns])) > 1:
        raise ReadError("it has several contests", *contests[:8])
    if len(set(boxes.values())) < len(boxes):
        raise DataError(
            f"two columns have the same item and rank; pick one contest with {option('columns')}"
        )

    numbers = {item: at for at, item in enumerate(dict.fromkeys(b.item for b in boxes.values()))}
    names = _without_contest(list(numbers))
    columns = sorted(columns, key=lambda at: boxes[at].rank)
    ticks = [read_ticks(table, at, faults.reject, options.markers) for at in columns]
    row_of, box_of = np.nonzero(np.column_stack(ticks))
    members = np.array([numbers[boxes[at].item] for at in columns], dtype=np.int32)[box_of]
    levels = np.array([boxes[at].rank for at in columns])[box_of]
    firsts = np.bincount(row_of[levels == 1])
    if options.columns is None and len(table) > 2 and 2 * (firsts > 1).sum() > len(table):
        raise DataError(
            "most rows tick several items first, as if in several contests; pick one contest, or "
            f"confirm them all, with {option('columns')}"
        )
    lengths = np.bincount(row_of, minlength=len(table))
    return Listed(rows_from_lists(members, lengths, levels, names, options.last, faults), names)


def _without_contest(names: list[str]) -> list[str]:
    """`Mayor: Alder` and `Mayor: Birch` are `Alder` and `Birch`."""
    shared = re.match(r".*(?:[:!|]|\s-\s)\s*", common_start(names))
    short = [name[shared.end() :] if shared else name for name in names]
    return short if all(short) else names
