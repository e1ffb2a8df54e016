"""The `long` layout: one item of one ranking in each row."""

import numpy as np

from rankkern.errors import DataError, RowError
from rankkern.rankings.from_arrays import BLANK, rows_from_lists
from rankkern.readers.checks.names import check_joined
from rankkern.readers.checks.repeats import check_items
from rankkern.readers.groups import Entries
from rankkern.readers.items import number_items, without_unused
from rankkern.readers.layouts import Listed, are_screens
from rankkern.readers.lists import split_ties
from rankkern.readers.numbers import read_numbers
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.tables import coded
from rankkern.support.arrays import Ints


def read_long(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    table = entries.table
    faults = entries.faults
    groups = entries.groups
    assert groups is not None
    item_at, value_at = schema.columns
    are_ranks = "rank_column" in schema.roles
    pending: list[tuple[int, str]] = []
    try:
        values, present = read_numbers(
            [table.columns[value_at]],
            [table.names[value_at]],
            are_ranks,
            options,
            lambda row, cause: pending.append((row, cause)),
        )
    except RowError as error:  # it counts the table's rows, not rankings
        raise DataError(f"{table.place(error.row)}: {error.cause}") from None

    codes, cells = coded([table.columns[item_at]])
    source: Ints = np.arange(len(table))  # the row that each name comes from
    if options.tie_separator:
        codes, cells, source = split_ties(codes, cells, options.tie_separator)
    owners = groups.of_row[source]
    levels = values[source, 0]
    # The marker stands for a missing rank, so with `--missing 0` an item may still be named 0.
    words = [marker for marker in options.markers if not marker.lstrip("-").isdecimal()]
    named, names = number_items(codes, cells, Options(missing=words), notes, lambda: owners)
    members = np.where(present[source, 0], named, BLANK)
    check_items(groups, schema, source, members, levels if are_ranks else None)
    for row, cause in pending:
        entries.reject_row(row, cause)

    order = np.argsort(levels, kind="stable")[:: 1 if are_ranks else -1]
    order = order[np.argsort(owners[order], kind="stable")]
    lengths = np.bincount(owners)
    rows = rows_from_lists(members[order], lengths, levels[order], names, options.last, faults)
    rows, names = without_unused(rows, names, named[faults.kept(len(lengths))[owners]])
    check_joined(rows, names, options)
    return Listed(rows, names, not are_ranks and are_screens(rows, values[present]))
