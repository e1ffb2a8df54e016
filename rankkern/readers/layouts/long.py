"""The `long` layout: one item of one ranking in each row."""

from dataclasses import replace

import numpy as np

from rankkern.rankings.from_arrays import BLANK, rows_from_lists
from rankkern.readers.checks.ids import check_assumed_id
from rankkern.readers.checks.names import check_dashes, check_joined, check_padding
from rankkern.readers.checks.repeats import check_items
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.groups import Entries, Groups
from rankkern.readers.items import number_items, without_unused
from rankkern.readers.layouts import Listed, are_screens
from rankkern.readers.lists import split_ties
from rankkern.readers.numbers import read_numbers, read_ticks
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import mostly
from rankkern.readers.tables import Table, coded
from rankkern.support.arrays import Array, Flags, Ints
from rankkern.support.numbers import is_number


def read_long(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    table = entries.table
    faults = entries.faults
    groups = entries.groups
    assert groups is not None
    item_at, value_at = schema.columns[:2]
    are_ranks = "rank_column" in schema.roles
    are_picks = "best_column" in schema.roles
    invalid: dict[int, str] = {}  # told after the checks, which may find a better cause
    if are_picks:
        values, present = _picks(table, groups, schema.columns[1:], invalid)
    else:
        values, present = read_numbers(table, [value_at], are_ranks, options, invalid.__setitem__)

    codes, cells = coded([table.columns[item_at]])
    source: Ints = np.arange(len(table))  # the row that each name comes from
    if options.tie_sign:
        codes, cells, source = split_ties(codes, cells, options.tie_sign)
    owners = groups.of_row[source]
    levels = values[source, 0]
    # Among items that are numbers, `--missing 0` means a rank, and an item may still be named 0.
    words = [marker for marker in options.markers if not marker.lstrip("-").isdecimal()]
    of_items = replace(options, missing=words) if mostly(is_number, cells[:1000]) else options
    named, names = number_items(codes, cells, of_items, notes, lambda: owners)
    members = np.where(present[source, 0], named, BLANK)
    if options.id_column is None and not (schema.people or table.heading.tool):
        check_assumed_id(table, schema, owners, members)
    check_items(table, groups, schema, source, members, levels if are_ranks else None)
    for row, cause in invalid.items():
        entries.reject_row(row, cause)

    order = np.argsort(levels, kind="stable")[:: 1 if are_ranks else -1]
    order = order[np.argsort(owners[order], kind="stable")]
    lengths = np.bincount(owners)
    if are_ranks:
        check_padding(members[order], lengths, names, options)
    rows = rows_from_lists(members[order], lengths, levels[order], names, options.last, faults)
    rows, names = without_unused(rows, names, named[faults.kept(len(lengths))[owners]])
    check_joined(rows, names, options)
    check_dashes(names, options)
    screens = (
        not options.last if are_picks else not are_ranks and are_screens(rows, values[present])
    )
    if screens and len(schema.ids) > 1 and not schema.people:
        raise ReadError(
            f"its screens share their {table.quoted(schema.ids[0])}",
            Advice("if that is the person", person_column=table.reference(schema.ids[0])),
            Advice("if each is another person's", person_column=table.reference(*schema.ids)),
        )
    return Listed(rows, names, screens)


def _picks(
    table: Table, groups: Groups, columns: list[int], invalid: dict[int, str]
) -> tuple[Array, Flags]:
    """Scores from a column of ticks for the best and one for the worst, and which rows count."""
    scores = np.zeros(len(table), np.int8)
    for score, at in zip((1, -1), columns, strict=False):
        ticked = read_ticks(table, at, invalid.__setitem__)
        several = np.bincount(groups.of_row, ticked)[groups.of_row] > 1
        for row in np.flatnonzero(ticked & several).tolist():
            invalid[row] = f"several of its items are ticked in {table.quoted(at)}"
        for row in np.flatnonzero(ticked & (scores != 0)).tolist():
            invalid[row] = "its best item is also its worst"
        scores[ticked] = score
    answered = np.bincount(groups.of_row, scores != 0)[groups.of_row] > 0
    return scores[:, None], answered[:, None]
