"""The `best-worst` layout: the items shown, and which of them were the best and the worst."""

import re
from string import ascii_lowercase

import numpy as np

from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import BLANK, name_of
from rankkern.readers.groups import Entries
from rankkern.readers.items import number_items, warn, without_unused
from rankkern.readers.layouts import Listed, rows_by_level
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import loosely
from rankkern.readers.tables import coded
from rankkern.support.arrays import Flags, Ints


def read_best_worst(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    """A row says best > the others, tied > worst. Either answer may be blank."""
    table = entries.table
    reject = entries.reject_row
    *offered, best, worst = schema.columns
    numbers, names = number_items(*coded([table.columns[at] for at in offered]), options, notes)
    items = numbers.reshape(len(offered), -1).T
    codes, cells = coded([table.columns[best], table.columns[worst]])
    codes = codes.reshape(2, -1)
    given = np.array([cell not in ("", *options.markers) for cell in cells])[codes]
    chosen = _chosen(codes, cells, items, names, [table.names[at] for at in offered])
    chosen &= given[:, :, None]

    ordered = np.sort(items, axis=1)
    for row, at in np.argwhere(
        (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)
    ).tolist():
        reject(row, f"{shown(names[ordered[row, at]])} is shown twice")
    for side, row in np.argwhere(given & ~chosen.any(axis=2)).tolist():
        cell = shown(cells[codes[side, row]])
        header = shown(table.names[(best, worst)[side]])
        reject(
            row, f"{cell} in column {header} is no item shown; if it is no answer pass --missing"
        )
    for row in np.flatnonzero((chosen[0] & chosen[1]).any(axis=1)).tolist():
        reject(row, "its best item is also its worst")

    levels = chosen[1].astype(np.int8) - chosen[0]
    answered = np.where((given[0] | given[1])[:, None], items, BLANK)
    rows = rows_by_level(answered, levels, names, options.last, entries.faults)
    rows, names = without_unused(rows, names, entries.unless_rejected(items).ravel())
    return Listed(rows, names, screens=not options.last)


def _chosen(
    codes: Ints, cells: list[str], items: Ints, names: list[str], headers: list[str]
) -> Flags:
    """For each side, row and column. All answers are names, or all point at columns."""
    cells = [re.sub(r"\A(-?[0-9]+)\.0+\Z", r"\1", name_of(cell)) for cell in cells]
    numbers = {name: at for at, name in enumerate(names)}
    by_name = np.array([numbers.get(cell, len(names)) for cell in cells])[codes, None] == items
    # `variety_b` is B wherever it stands.
    endings = ["".join(re.findall(r"(?<=[\W_])[a-z]\Z", header.lower())) for header in headers]
    letters = endings if len({*endings, ""}) > len(headers) else list(ascii_lowercase)
    columns = {loosely(header): at for at, header in enumerate(headers)}
    columns |= {letter: at for at, letter in enumerate(letters)}
    columns |= {str(at + 1): at for at in range(len(headers))}
    pointed = np.array([columns.get(loosely(cell), -1) for cell in cells])[codes, None]
    by_column = (pointed == np.arange(len(headers))) & (items >= 0)
    if by_name.sum() == by_column.sum() and (by_name != by_column).any():
        warn(
            "the best and worst answers were read as items' names, but could as well count the "
            "columns; if they do, write the columns' headers in their place"
        )
    return np.asarray(by_name if by_name.sum() >= by_column.sum() else by_column)
