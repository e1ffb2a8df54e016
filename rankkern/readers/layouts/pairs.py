"""The `pairs` layout: one comparison in each row."""

import re
from collections.abc import Callable

import numpy as np

from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import BLANK
from rankkern.rankings.texts import Texts
from rankkern.readers.columns import simplified
from rankkern.readers.groups import Entries
from rankkern.readers.items import number_items, warn, without_unused
from rankkern.readers.layouts import Listed, rows_by_level
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import is_ticked, loosely
from rankkern.readers.tables import Table, as_texts, coded, distinct
from rankkern.support.arrays import Flags, Ints
from rankkern.support.numbers import is_number

_LEFT, _RIGHT, _TIE, _BLANK, _UNKNOWN = range(5)
_TIES = ("tie", "draw")
_OUTCOMES = {"left": _LEFT, "right": _RIGHT} | dict.fromkeys(_TIES, _TIE)
_OTHER_TIES = re.compile(
    r"(?:tied?|drawn?)(?:\(.*\))?|(?:tie)?both(?:are)?(?:bad|good)|equal(?:ly(?:bad|good))?"
    r"|same|neither|nopreference"
)


def read_pairs(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    table = entries.table
    reject = entries.reject_row
    codes, cells = coded([table.columns[at] for at in schema.columns[:2]])
    numbers, names = number_items(codes, cells, options, notes)
    pairs = numbers.reshape(2, -1).T.copy()
    named = np.asarray((pairs >= 0).any(axis=1))
    if len(schema.columns) == 2:
        outcomes = np.full(len(table), _LEFT)
        if ties := [at for at in schema.spare(table) if loosely(table.names[at]) in _TIES]:
            warn(
                f"the column {shown(table.names[ties[0]])} is not read; ties need --outcome-column"
            )
    elif len(schema.columns) == 3:
        outcomes = _outcomes(table, schema.columns, options, named, reject)
    else:
        outcomes = _ticked_outcomes(table, schema.columns[2:], reject)
    answered = named & (outcomes != _BLANK)
    for row in np.flatnonzero(answered & (pairs < 0).any(axis=1)).tolist():
        reject(row, "it names only one item")
    for row in np.flatnonzero(answered & (pairs[:, 0] == pairs[:, 1])).tolist():
        reject(row, f"{shown(names[pairs[row, 0]])} is compared with itself")

    pairs[outcomes == _RIGHT] = pairs[outcomes == _RIGHT, ::-1]
    members = np.where((answered & entries.faults.kept(len(table)))[:, None], pairs, BLANK)
    levels = np.zeros(pairs.shape, np.int8)
    levels[:, 1] = outcomes != _TIE
    rows = rows_by_level(members, levels, names, options.last, entries.faults)
    return Listed(*without_unused(rows, names, entries.unless_rejected(pairs).ravel()))


def _outcomes(
    table: Table, columns: list[int], options: Options, named: Flags, reject: Callable[..., None]
) -> Ints:
    """By the words left, right and tie, the header of the winning side, or the winner's name."""
    left, right, outcome = columns
    words = {loosely(table.names[left]): _LEFT, loosely(table.names[right]): _RIGHT}
    words = _OUTCOMES if table.heading.numbered else words | _OUTCOMES
    codes, cells = coded([table.columns[outcome]])
    outcomes = np.array([words.get(loosely(cell).rstrip("."), _UNKNOWN) for cell in cells])[codes]
    # Numbers may mean the sides as well as items of those names.
    numeric = all(is_number(cell) or cell.lower() in ("", *_TIES) for cell in cells)
    if (unknown := outcomes == _UNKNOWN).any() and not numeric:
        numbers, values = distinct(Texts.joined(as_texts(table.columns[at]) for at in columns))
        *sides, winners = numbers.reshape(3, -1)
        for side, own in zip((_LEFT, _RIGHT), sides, strict=True):
            outcomes[unknown & (winners == own)] = side
        headers = [table.names[left], table.names[right]]
        guessed = np.array([_other_outcome(value, headers) for value in values])
        guessed[np.concatenate(sides)] = _UNKNOWN  # an item's name means that item alone
        outcomes = np.where(outcomes == _UNKNOWN, guessed[winners], outcomes)
    outcomes[np.array([not cell or cell in options.markers for cell in cells])[codes]] = _BLANK
    for row in np.flatnonzero(named & (outcomes == _UNKNOWN)).tolist():
        reject(row, f"the outcome {shown(cells[codes[row]])} is not left, right, tie or a winner")
    return outcomes


def _other_outcome(cell: str, headers: list[str]) -> int:
    """As arenas write them: `tie (bothbad)`, `leftvote`, or `A` for the column `model_a`."""
    word = simplified(cell).removesuffix("vote")
    if _OTHER_TIES.fullmatch(word):
        return _TIE
    for side, header in enumerate(headers):
        if word == simplified(header) or re.findall(r"[\W_]([a-z])\Z", header.lower()) == [word]:
            return side
    return _OUTCOMES.get(word, _UNKNOWN)


def _ticked_outcomes(table: Table, columns: list[int], reject: Callable[..., None]) -> Ints:
    """From a 0/1 column for each of left, right and tie."""
    codes, cells = coded([table.columns[at] for at in columns])
    ticks = np.array([{True: 1, False: 0, None: 2}[is_ticked(cell)] for cell in cells])[codes]
    ticks = ticks.reshape(len(columns), -1)
    for row in np.flatnonzero(ticks.sum(axis=0) > 1).tolist():
        reject(row, "its columns for the winner must hold one 1, and otherwise 0")
    return np.where(ticks.any(axis=0), ticks.argmax(axis=0), _BLANK)
