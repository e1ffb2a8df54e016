"""The layouts of comparisons: `pairs`, with two items in each row, and the square `wins`."""

import re
from collections.abc import Sequence

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import BLANK, rows_from_lists
from rankkern.rankings.texts import Texts
from rankkern.readers.checks.names import check_dashes
from rankkern.readers.columns import item_names
from rankkern.readers.errors import ReadError, placed, some
from rankkern.readers.groups import Entries
from rankkern.readers.items import number_items, without_unused
from rankkern.readers.layouts import Listed
from rankkern.readers.numbers import read_counts, read_numbers, read_ticks
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema, row_ids
from rankkern.readers.spelling import SCORE, loosely, simplified
from rankkern.readers.tables import Table, as_texts, coded, distinct
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Ints
from rankkern.support.numbers import NOT_AVAILABLE, is_number, number_in

_LEFT, _RIGHT, _TIE, _BLANK, _UNKNOWN = range(5)
_TIES = ("tie", "draw")
_OUTCOMES = {"left": _LEFT, "right": _RIGHT} | dict.fromkeys(_TIES, _TIE)
_OTHER_TIES = re.compile(
    r"(?:tied?|drawn?)(?:\(.*\))?|(?:tie)?both(?:are)?(?:bad|good)|equal(?:ly(?:bad|good))?"
    r"|same|neither|nopreference"
)


def read_pairs(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    """A row is one comparison, or with several columns of wins one for each way it may end."""
    table = entries.table
    codes, cells = coded([table.columns[at] for at in schema.columns[:2]])
    numbers, names = number_items(codes, cells, options, notes)
    pairs = numbers.reshape(2, -1).T.copy()
    check_dashes(names, options)
    named = np.asarray((pairs >= 0).any(axis=1))
    outcomes = _outcomes(entries, schema, options, named)
    answered = named & (outcomes != _BLANK)
    entries.reject_rows(answered & (pairs < 0).any(axis=1), "it names only one item")
    for row in np.flatnonzero(answered & (pairs[:, 0] == pairs[:, 1])).tolist():
        entries.reject_row(row, f"{shown(names[pairs[row, 0]])} is compared with itself")
    outcomes[~named] = _BLANK

    times = None
    if columns := schema.lists.get("win_columns"):
        times = _wins(entries, columns, options)
        if len(columns) > 1:
            pairs = np.repeat(pairs, len(columns), axis=0)
            outcomes = np.tile([_LEFT, _RIGHT, _TIE][: len(columns)], len(table))
    return _comparisons(entries, pairs, outcomes, times, names, options)


def read_wins(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    """Each cell says how often the item of its row beat that of its column."""
    table = entries.table
    names = item_names(table, schema.columns)
    winners = row_ids(table, schema.ids).tolist() if schema.ids else names
    key = str if set(winners) == set(names) else loosely
    numbers = {key(name): at for at, name in enumerate(names)}
    for name in [name for name in names if loosely(name) in ("total", "sum")]:
        raise DataError(f"the row and column {name!r} would count as an item; remove them")
    if len(table) != len(names) or sorted(map(key, winners)) != sorted(numbers):
        raise DataError(
            f"a table of wins has a row and a column for each item, but its {len(table):,} rows "
            f"are {some(winners[: len(table)])} and its {len(names):,} columns {some(names)}"
        )
    rows = np.repeat([numbers[key(name)] for name in winners], len(names))
    pairs = np.column_stack([rows, np.tile(np.arange(len(names)), len(names))]).astype(np.int32)
    times = _wins(entries, schema.columns, options)
    for answer in np.flatnonzero((pairs[:, 0] == pairs[:, 1]) & (times > 0)).tolist():
        entries.faults.reject(answer, f"{shown(names[rows[answer]])} is compared with itself")
    return _comparisons(entries, pairs, np.full(len(pairs), _LEFT), times, names, options)


def _wins(entries: Entries, columns: list[int], options: Options) -> Ints:
    """The counts in these columns, row after row."""
    table = entries.table
    with placed(table.place):
        cells = (table.columns[at] for at in columns)
        counts = [read_counts(own, options.decimal, entries.reject_row, wins=True) for own in cells]
    return np.column_stack(counts).ravel()


def _comparisons(
    entries: Entries,
    pairs: Ints,
    outcomes: Ints,
    times: Ints | None,
    names: list[str],
    options: Options,
) -> Listed:
    """An answer for each pair and its outcome, unless that came about 0 `times`."""
    faults = entries.faults
    pairs[outcomes == _RIGHT] = pairs[outcomes == _RIGHT, ::-1]
    unplayed = np.zeros(len(pairs), np.bool_) if times is None else times == 0
    unplayed &= faults.kept(len(pairs))
    faults.leave_out(np.flatnonzero(unplayed).tolist())
    members = np.where(((outcomes != _BLANK) & faults.kept(len(pairs)))[:, None], pairs, BLANK)
    levels = np.zeros(pairs.shape, np.int8)
    levels[:, 1] = outcomes != _TIE
    lengths = np.full(len(pairs), 2)
    rows = rows_from_lists(members.ravel(), lengths, levels.ravel(), names, options.last, faults)
    rows, names = without_unused(rows, names, pairs[entries.not_invalid() | unplayed].ravel())
    return Listed(rows, names, times=times)


def _outcomes(entries: Entries, schema: Schema, options: Options, named: Flags) -> Ints:
    """How each row's comparison ended."""
    table = entries.table
    if scores := schema.lists.get("score_columns"):
        return _by_score(entries, scores, options)
    if ticks := schema.lists.get("ticks"):  # for a left win, a right win and a draw
        ticked = np.array([read_ticks(table, at, entries.reject_row) for at in ticks])
        cause = "its columns for the winner must hold one 1, and otherwise 0"
        entries.reject_rows(ticked.sum(axis=0) > 1, cause)
        return np.where(ticked.any(axis=0), ticked.argmax(axis=0), _BLANK)
    if draws := schema.lists.get("draws"):
        return np.where(read_ticks(table, draws[0], entries.reject_row), _TIE, _LEFT)
    if "outcome_column" not in schema.roles:
        return np.full(len(table), _LEFT)

    codes, cells = coded([table.columns[schema.roles["outcome_column"]]])
    if options.outcomes is None:
        outcomes = _by_words(table, schema.columns[:3], codes, cells)
        expected = f"left, right, tie or a winner; name its codes with {option('outcomes')}"
    else:
        meanings = _meanings(options.outcomes)
        outcomes = np.array([meanings.get(_code(cell), _UNKNOWN) for cell in cells])[codes]
        expected = f"among those of {option('outcomes')}"
    absent = NOT_AVAILABLE | options.markers
    unknown = outcomes == _UNKNOWN
    outcomes[np.array([cell in options.markers for cell in cells])[codes]] = _BLANK
    outcomes[unknown & np.array([cell in absent for cell in cells])[codes]] = _BLANK
    faulty = np.flatnonzero(named & (outcomes == _UNKNOWN))
    # Skipping every row with one of a few codes would drop one side's wins, or the draws.
    uses = np.bincount(codes[faulty])
    are_codes = 0 < np.count_nonzero(uses) <= 3 and (uses.max() > 2 or len(faulty) == len(table))
    for row in faulty.tolist():
        cause = f"the outcome {shown(cells[codes[row]])} is not {expected}"
        if are_codes and options.outcomes is None and 10 * len(faulty) > len(table):
            cause += ", in the order of a left win, a draw and a right win; they are "
            raise ReadError(cause + some(sorted(set(cells) - {""})), place=table.place(row))
        entries.reject_row(row, cause)
    return outcomes


def _code(cell: object) -> str:
    """One spelling for `1` and `1.0`, and for `H` and `h`."""
    number = number_in(text := str(cell).strip(), ".")
    return loosely(text) if number is None else str(float(number) + 0.0)


def _meanings(codes: str | Sequence[str | float]) -> dict[str, int]:
    listed = [_code(code) for code in (codes.split(",") if isinstance(codes, str) else codes)]
    outcomes = (_LEFT, _RIGHT) if len(listed) == 2 else (_LEFT, _TIE, _RIGHT)
    if len(listed) != len(outcomes) or len(set(listed)) < len(listed):
        raise OptionError(
            f"{option('outcomes')} takes different codes for a left win, a draw and a right win, "
            "such as 1,0,-1, or two if there are no draws"
        )
    return {code: outcome for code, outcome in zip(listed, outcomes, strict=True) if code}


def _by_score(entries: Entries, columns: list[int], options: Options) -> Ints:
    """The higher score wins. A match with no score has not been played."""
    table = entries.table
    if len(columns) == 1:
        cells = as_texts(table.columns[columns[0]]).tolist()
        matches = [SCORE.fullmatch(cell) for cell in cells]
        for row, (cell, match) in enumerate(zip(cells, matches, strict=True)):
            if not match and cell not in NOT_AVAILABLE | options.markers:
                entries.reject_row(row, f"{shown(cell)} is no score such as 2-1")
        values = np.array([match.groups() if match else (-1, -1) for match in matches], np.int64)
        present = values >= 0
    else:
        values, present = read_numbers(table, columns, False, options, entries.reject_row)
    entries.reject_rows(present.sum(axis=1) == 1, "it has only one of its two scores")
    left, right = values.T
    played = np.select([left > right, left < right], [_LEFT, _RIGHT], _TIE)
    return np.where(present.all(axis=1), played, _BLANK)


def _by_words(table: Table, columns: list[int], codes: Ints, cells: list[str]) -> Ints:
    """By the words left, right and tie, the header of the winning side, or the winner's name."""
    left, right, _ = columns
    words = {loosely(table.names[left]): _LEFT, loosely(table.names[right]): _RIGHT}
    words = _OUTCOMES if table.heading.numbered else words | _OUTCOMES
    outcomes = np.array([words.get(loosely(cell).rstrip("."), _UNKNOWN) for cell in cells])[codes]
    # Numbers may mean the sides as well as items of those names.
    numeric = all(is_number(cell) or cell.lower() in ("", *_TIES) for cell in cells)
    if (unknown := outcomes == _UNKNOWN).any() and not numeric:
        numbers, values = distinct(Texts.joined(as_texts(table.columns[at]) for at in columns))
        *sides, winners = numbers.reshape(3, -1)
        spellings = distinct(Texts.of(list(map(loosely, values))))[0]
        for side, players in zip((_LEFT, _RIGHT), sides, strict=True):
            outcomes[unknown & (spellings[winners] == spellings[players])] = side
        for side, players in zip((_LEFT, _RIGHT), sides, strict=True):  # `a` may have met `A`
            outcomes[unknown & (winners == players)] = side
        headers = [table.names[left], table.names[right]]
        guessed = np.array([_other_outcome(value, headers) for value in values])
        guessed[np.concatenate(sides)] = _UNKNOWN  # an item's name means that item alone
        outcomes = np.where(outcomes == _UNKNOWN, guessed[winners], outcomes)
    return np.asarray(outcomes)


def _other_outcome(cell: str, headers: list[str]) -> int:
    """As arenas write them: `tie (bothbad)`, `leftvote`, or `A` for the column `model_a`."""
    word = simplified(cell).removesuffix("vote")
    if _OTHER_TIES.fullmatch(word):
        return _TIE
    for side, header in enumerate(headers):
        if word == simplified(header) or re.findall(r"[\W_]([a-z])\Z", header.lower()) == [word]:
            return side
    return _OUTCOMES.get(word, _UNKNOWN)
