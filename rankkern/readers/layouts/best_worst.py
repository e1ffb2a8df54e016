"""The `best-worst` layout: the items shown, and which of them were the best and the worst."""

import re
from string import ascii_lowercase

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import BLANK, name_of
from rankkern.rankings.texts import Texts
from rankkern.readers.checks.names import check_dashes
from rankkern.readers.groups import Entries
from rankkern.readers.items import number_items, without_unused
from rankkern.readers.layouts import Listed, rows_by_level
from rankkern.readers.options import TRIAL_ROLES, Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import loosely
from rankkern.readers.tables import coded, distinct
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Ints
from rankkern.support.numbers import NOT_AVAILABLE


def read_best_worst(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    """A row says best > the others, tied > worst. Either answer may be blank."""
    table = entries.table
    reject = entries.reject_row
    picks = [schema.roles[role] for role in TRIAL_ROLES if role in schema.roles]
    offered = schema.columns[: -len(picks)]
    numbers, names = number_items(*coded([table.columns[at] for at in offered]), options, notes)
    check_dashes(names, options)
    items = numbers.reshape(len(offered), -1).T
    codes, cells = coded([table.columns[at] for at in picks])
    codes = codes.reshape(len(picks), -1)
    absent = (NOT_AVAILABLE - set(names)) | options.markers
    given = np.array([cell not in absent for cell in cells])[codes]
    chosen = _chosen(codes, cells, items, names, [table.names[at] for at in offered], options)
    chosen &= given[:, :, None]

    ordered = np.sort(items, axis=1)
    twice = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)
    for row, at in np.argwhere(twice).tolist():
        reject(row, f"{shown(names[ordered[row, at]])} is shown twice")
    for side, row in np.argwhere(given & ~chosen.any(axis=2)).tolist():
        cell = cells[codes[side, row]]
        cause = f"{shown(cell)} in column {table.quoted(picks[side])} is no item shown"
        reject(row, f"{cause}; if it is no answer pass {option('missing', cell[:80])}")
    entries.reject_rows((chosen.sum(axis=0) > 1).any(axis=1), "its best item is also its worst")

    levels = np.select(list(chosen), [-1, 1][: len(picks)], 0)
    answered = np.where(np.asarray(given.any(axis=0))[:, None], items, BLANK)
    rows = rows_by_level(answered, levels, names, options.last, entries.faults)
    rows, names = without_unused(rows, names, items[entries.not_invalid()].ravel())
    return Listed(rows, names, screens=not options.last)


def _chosen(
    codes: Ints,
    cells: list[str],
    items: Ints,
    names: list[str],
    headers: list[str],
    options: Options,
) -> Flags:
    """For each side, row and column. All answers are names, or all point at columns."""
    cells = [re.sub(r"\A(-?[0-9]+)\.0+\Z", r"\1", name_of(cell)) for cell in cells]
    by_name = _by_name(codes, cells, items, names)
    # `variety_b` is B wherever it stands.
    endings = ["".join(re.findall(r"(?<=[\W_])[a-z]\Z", header.lower())) for header in headers]
    letters = endings if len({*endings, ""}) > len(headers) else list(ascii_lowercase)
    columns = {loosely(header): at for at, header in enumerate(headers)}
    columns |= {letter: at for at, letter in enumerate(letters)}
    columns |= {str(at + 1): at for at in range(len(headers))}
    pointed = np.array([columns.get(loosely(cell), -1) for cell in cells])[codes, None]
    by_column = (pointed == np.arange(len(headers))) & (items >= 0)
    if by_name.sum() == by_column.sum() and (by_name != by_column).any() and not options.declared:
        raise DataError(
            "the best and worst answers could be items' names, or count the columns; list the "
            f"items with {option('items')} if they are names, or else write the columns' headers "
            "in their place"
        )
    return np.asarray(by_name if by_name.sum() >= by_column.sum() else by_column)


def _by_name(codes: Ints, cells: list[str], items: Ints, names: list[str]) -> Flags:
    """For each side, row and column, whether the answer names that item, in any letter case."""
    # A single letter in another case points at a column.
    loose = [loosely(name) if len(name) > 1 else name for name in (*names, *cells)]
    for keys in loose, [*names, *cells]:
        numbers = distinct(Texts.of(keys))[0]
        named: Flags = (numbers[len(names) :][codes, None] == numbers[items]) & (items >= 0)
        if (named.sum(axis=2) <= 1).all():  # or else `Ab` was shown beside `AB`
            break
    return named
