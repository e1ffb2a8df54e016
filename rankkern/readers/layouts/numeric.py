"""The layouts with a column of numbers for each item: `ranks` and `scores`."""

import math

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import Faults
from rankkern.rankings.from_arrays import BLANK, rows_from_table
from rankkern.rankings.rows import Rows
from rankkern.readers import limits
from rankkern.readers.checks import ranks
from rankkern.readers.checks.rows import check_header, reject_units
from rankkern.readers.columns import is_listed, item_names, screens_of, some
from rankkern.readers.layouts.parts import rows_from_parts
from rankkern.readers.numbers import read_numbers
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import rank_in
from rankkern.readers.tables import Table
from rankkern.support.arrays import Array, Flags
from rankkern.support.numbers import NOT_AVAILABLE, is_number


def read_numeric(
    table: Table, schema: Schema, options: Options, faults: Faults, notes: list[str]
) -> tuple[Rows, list[str]]:
    picked = schema.columns
    are_ranks = schema.layout == "ranks"
    names = item_names(table, picked)
    if table.heading.assumed and "id" not in map(str.lower, table.names):
        given = [name for name in names if name not in NOT_AVAILABLE | options.markers]
        if all(map(is_number, given)) or all(rank_in(name) and name[0].isdigit() for name in given):
            check_header(names)
    if options.columns is None:
        ranks.check_headers(table, schema, options)
    if not options.screens and not is_listed(options.columns):
        ranks.check_structure(table, schema, options)
    reject_units(table, picked, options, faults)
    columns = [table.columns[at] for at in picked]
    values, present = read_numbers(columns, names, are_ranks, options, faults.reject)
    if options.screens:
        levels = np.unique(values, return_inverse=True)[1].reshape(values.shape)
        return _joined(table, picked, levels if are_ranks else -levels, present, options, faults)
    if options.columns is None:
        if unranked := [names[at] for at in np.flatnonzero(~present.any(axis=0))]:
            notes.append(f"These columns are blank, and count as items: {some(unranked)}.")
        ranks.warn_of_ids(table, picked, are_ranks)
    return rows_from_table(values, present, not are_ranks, options.last, faults), names


def _joined(
    table: Table, picked: list[int], levels: Array, present: Flags, options: Options, faults: Faults
) -> tuple[Rows, list[str]]:
    """Each screen is a part of its row's ranking."""
    screens = screens_of(table, picked)
    if screens is None:
        raise DataError(
            "--screens needs headers that say which screen and item a column is for, such as "
            "'Q1_plum' or 'Question 1 [plum]'"
        )
    names = list(dict.fromkeys(name for screen in screens for name in screen))
    numbers = {name: at for at, name in enumerate(names)}
    size = len(table), len(screens), max(map(len, screens))
    limits.check("cells", math.prod(size))
    items = np.full(size, BLANK, dtype=np.int32)
    heights = np.zeros(size, dtype=levels.dtype)
    for at, screen in enumerate(screens):
        own = list(screen.values())
        items[:, at, : len(own)] = np.where(present[:, own], [numbers[n] for n in screen], BLANK)
        heights[:, at, : len(own)] = levels[:, own]
    owners = np.repeat(np.arange(len(table)), len(screens))
    parts, order = items.reshape(len(owners), -1), heights.reshape(len(owners), -1)
    return rows_from_parts(parts, order, owners, len(table), names, options.last, faults), names
