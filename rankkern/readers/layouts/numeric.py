"""The layouts with a column of numbers for each item: `ranks` and `scores`."""

import math
from functools import partial

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import BLANK, rows_from_table
from rankkern.readers.checks import ranks
from rankkern.readers.checks.rows import check_header, reject_derived
from rankkern.readers.checks.strays import check_strays
from rankkern.readers.columns import display_order, is_listed, item_names, screens_of
from rankkern.readers.errors import check_limit, some
from rankkern.readers.groups import Entries
from rankkern.readers.layouts import Listed, are_screens, rows_by_level
from rankkern.readers.lists import split_lists
from rankkern.readers.numbers import read_numbers
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import rank_in, without_label
from rankkern.readers.tables import Table, blank
from rankkern.spelling import option
from rankkern.support.arrays import Array, Flags
from rankkern.support.numbers import NOT_AVAILABLE, is_number


def read_numeric(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    table = entries.table
    faults = entries.faults
    picked = schema.columns
    are_ranks = schema.layout == "ranks"
    names = item_names(table, picked)
    if table.heading.assumed and "id" not in map(str.lower, table.names):
        given = [name for name in names if name not in NOT_AVAILABLE | options.markers]
        are_numbers = all(is_number(without_label(name)) for name in given)
        if are_numbers or all(rank_in(name) and name[0].isdigit() for name in given):
            check_header(table, names, {cell for at in picked[:100] for cell in table.sample(at)})
    # The user may vouch for the columns by listing them, and a GCT file says which are genes.
    in_doubt = not is_listed(options.columns) and table.heading.tool != "GCT"
    if in_doubt:
        if options.columns is None:
            ranks.check_headers(table, schema, options)
        ranks.check_structure(table, schema, options)
        if not options.levels:
            check_strays(table, schema, options)
        reject_derived(entries, picked, options)
    values, present = read_numbers(table, picked, are_ranks, options, entries.reject_row)
    unranked = [names[at] for at in np.flatnonzero(~present.any(axis=0))]
    if unranked and options.columns is None:
        notes.append(f"These columns are blank, and count as items: {some(unranked)}.")
    rows = rows_from_table(values, present, not are_ranks, options.last, faults)
    return Listed(rows, names, not are_ranks and are_screens(rows, values[:100][present[:100]]))


def screen_columns(table: Table, picked: list[int]) -> list[dict[str, int]]:
    """For each screen, its items and their columns."""
    screens = screens_of(table, picked)
    if not screens:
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
    screens = screen_columns(table, schema.columns)
    names = list(dict.fromkeys(name for screen in screens for name in screen))
    numbers = {name: at for at, name in enumerate(names)}
    size = len(table), len(screens), max(map(len, screens))
    check_limit("cells", math.prod(size))
    items = np.full(size, BLANK, dtype=np.int32)
    levels = np.zeros(size, dtype=np.int64)
    values, present = _screen_numbers(entries, screens, are_ranks, options)
    scale, heights = np.unique(values[present], return_inverse=True)
    places = np.zeros(values.shape, np.int64)  # even, with room between for the items not picked
    places[present] = 2 * (heights if are_ranks else len(scale) - 1 - heights)
    start = 0
    for at, screen in enumerate(screens):
        span = slice(start, start := start + len(screen))
        seen = present[:, span]
        if len(scale) <= 2:  # only the best and the worst have numbers
            displayed = _displayed(table, screen)
            seen = seen | (displayed & seen.any(axis=1, keepdims=True))
        items[:, at, : len(screen)] = np.where(seen, [numbers[name] for name in screen], BLANK)
        levels[:, at, : len(screen)] = np.where(present[:, span], places[:, span], 1)
    flat = -1, size[2]
    rows = rows_by_level(items.reshape(flat), levels.reshape(flat), names, False, entries.faults)
    return Listed(rows, names, are_screens(rows, levels[items >= 0]))


def _screen_numbers(
    entries: Entries, screens: list[dict[str, int]], are_ranks: bool, options: Options
) -> tuple[Array, Flags]:
    """The numbers of all screens, on one scale. A bad cell makes only its own screen invalid."""
    numbers = partial(read_numbers, entries.table, are_ranks=are_ranks, options=options)
    anywhere: dict[int, str] = {}
    columns = [at for screen in screens for at in screen.values()]
    values, present = numbers(columns, reject=anywhere.__setitem__)
    for at, screen in enumerate(screens if anywhere else ()):
        invalid: dict[int, str] = {}
        numbers(list(screen.values()), reject=invalid.__setitem__)
        for row, cause in invalid.items():
            entries.faults.reject(row * len(screens) + at, cause)
    return values, present


def _displayed(table: Table, screen: dict[str, int]) -> Flags:
    """For each row and item of a screen, whether Qualtrics' order of display has it."""
    displayed = np.zeros((len(table), len(screen)), np.bool_)
    choices = [table.names[at].rpartition("_") for at in screen.values()]
    slots = {choice: slot for slot, (_, _, choice) in enumerate(choices)}
    slots |= {name: slot for slot, name in enumerate(screen)}
    for at, header in enumerate(table.names):
        question, choice = display_order(header)
        if not question or question != choices[0][0]:
            continue
        if choice in slots:  # a column for each item, with its position
            displayed[:, slots[choice]] = ~blank(table.columns[at])
        elif not choice:  # one column, such as 2|3|4|1
            codes, cells, lengths = split_lists(table.columns[at], "|", lambda *_: None)
            for cell in sorted(set(cells).difference(slots, [""])):
                raise DataError(f"{shown(header)} lists {shown(cell)}, which is no item of it")
            listed = np.array([slots.get(cell, -1) for cell in cells], np.int64)[codes]
            rows = np.repeat(np.arange(len(table)), lengths)
            displayed[rows[listed >= 0], listed[listed >= 0]] = True
    return displayed
