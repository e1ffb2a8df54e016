"""The layouts with a column of numbers for each item: `ranks` and `scores`."""

import math

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.from_arrays import BLANK, rows_from_table
from rankkern.readers import limits
from rankkern.readers.checks import ranks
from rankkern.readers.checks.rows import check_header, reject_units
from rankkern.readers.columns import is_listed, item_names, screens_of, some
from rankkern.readers.errors import placed
from rankkern.readers.groups import Entries
from rankkern.readers.layouts import Listed, are_screens, rows_by_level
from rankkern.readers.numbers import read_numbers
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import rank_in
from rankkern.readers.tables import Table
from rankkern.spelling import option
from rankkern.support.numbers import NOT_AVAILABLE, is_number


def read_numeric(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    table = entries.table
    faults = entries.faults
    picked = schema.columns
    are_ranks = schema.layout == "ranks"
    names = item_names(table, picked)
    if table.heading.assumed and "id" not in map(str.lower, table.names):
        given = [name for name in names if name not in NOT_AVAILABLE | options.markers]
        if all(map(is_number, given)) or all(rank_in(name) and name[0].isdigit() for name in given):
            check_header(names)
    if options.columns is None:
        ranks.check_headers(table, schema, options)
    if not is_listed(options.columns):
        ranks.check_structure(table, schema, options)
    reject_units(entries, picked, options)
    columns = [table.columns[at] for at in picked]
    values, present = read_numbers(columns, names, are_ranks, options, faults.reject)
    if options.columns is None:
        if unranked := [names[at] for at in np.flatnonzero(~present.any(axis=0))]:
            notes.append(f"These columns are blank, and count as items: {some(unranked)}.")
        ranks.warn_of_ids(table, picked, are_ranks)
    rows = rows_from_table(values, present, not are_ranks, options.last, faults)
    return Listed(rows, names, not are_ranks and are_screens(rows, values[:100][present[:100]]))


def screen_columns(table: Table, picked: list[int]) -> list[dict[str, int]]:
    """For each screen, its items and their columns."""
    screens = screens_of(table, picked)
    if screens is None:
        raise DataError(
            f"{option('screens')} needs headers that say which screen and item a column is for, "
            "such as 'Q1_plum' or 'Question 1 [plum]'"
        )
    return [{name: picked[at] for name, at in screen.items()} for screen in screens]


def read_screens(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    """Each group of columns is one answer."""
    table = entries.table
    are_ranks = schema.layout == "ranks"
    if options.columns is None:
        ranks.check_headers(table, schema, options)
    reject_units(entries, schema.columns, options)
    screens = screen_columns(table, schema.columns)
    names = list(dict.fromkeys(name for screen in screens for name in screen))
    numbers = {name: at for at, name in enumerate(names)}
    size = len(table), len(screens), max(map(len, screens))
    limits.check("cells", math.prod(size))
    items = np.full(size, BLANK, dtype=np.int32)
    levels = np.zeros(size, dtype=np.int64)
    for at, screen in enumerate(screens):
        columns = [table.columns[column] for column in screen.values()]
        headers = [table.heading.full_name(column) for column in screen.values()]
        invalid: dict[int, str] = {}
        with placed(table.place):
            values, present = read_numbers(
                columns, headers, are_ranks, options, invalid.__setitem__
            )
        for row, cause in invalid.items():
            entries.faults.reject(row * len(screens) + at, cause)
        heights = np.unique(values, return_inverse=True)[1].reshape(values.shape)
        items[:, at, : len(screen)] = np.where(present, [numbers[name] for name in screen], BLANK)
        levels[:, at, : len(screen)] = heights if are_ranks else -heights
    shown = items.reshape(-1, size[2])
    rows = rows_by_level(shown, levels.reshape(shown.shape), names, options.last, entries.faults)
    return Listed(rows, names, are_screens(rows, levels[items >= 0]))
