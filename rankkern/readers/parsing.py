"""From a table to answers and their people, with ids, counts, weights and other columns."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.collection import row_numbers
from rankkern.rankings.faults import Faults
from rankkern.rankings.rows import Rows
from rankkern.readers import cleaned
from rankkern.readers.assembly import Authorship, Parsed
from rankkern.readers.checks.ids import check_ids
from rankkern.readers.checks.rows import reject_summaries
from rankkern.readers.detection import find_schema
from rankkern.readers.errors import ReadError, placed
from rankkern.readers.groups import Entries, Groups, People
from rankkern.readers.items import with_one_spelling
from rankkern.readers.layouts import Listed
from rankkern.readers.layouts.best_worst import read_best_worst
from rankkern.readers.layouts.grid import read_grid
from rankkern.readers.layouts.long import read_long
from rankkern.readers.layouts.named import read_order, read_text
from rankkern.readers.layouts.numeric import read_numeric, read_screens, screen_columns
from rankkern.readers.layouts.pairs import read_pairs, read_wins
from rankkern.readers.options import Options
from rankkern.readers.report import OtherColumns
from rankkern.readers.schema import Schema
from rankkern.readers.tables import Table
from rankkern.support.arrays import Ints

_TYPED_NAMES = ("text", "order", "long", "pairs", "best-worst")  # whose cells name the items


def _read_blank(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    for answer in range(len(entries.rows)):
        entries.faults.reject_blank(answer)
    return Listed(Rows.blank(0), [])


_LAYOUTS: dict[str, Callable[[Entries, Schema, Options, list[str]], Listed]] = {
    "blank": _read_blank,
    "text": read_text,
    "order": read_order,
    "ranks": read_numeric,
    "scores": read_numeric,
    "grid": read_grid,
    "long": read_long,
    "pairs": read_pairs,
    "wins": read_wins,
    "best-worst": read_best_worst,
}


def parse_table(table: Table, options: Options, faults: Faults, notes: list[str]) -> Parsed:
    if not len(table):
        raise DataError("it holds no rankings")
    table, options = cleaned.recognised(table, options)
    schema = _schema_of(table, options, faults, notes)
    screens = bool(options.screens) and schema.layout != "blank"
    entries = _entries(table, schema, faults, screens)
    people = People(entries, schema)
    # Such answers each leave most items out, so only their join can put the unnamed ones last.
    are_parts = screens or schema.compares or cleaned.has_answers(table)
    unnamed_last = options.last and are_parts and people.give_several
    as_given = replace(options, unranked="unknown") if unnamed_last else options
    with placed(entries.place):
        _reject_rows(entries, schema)
        counts, weights, sites = people.read_facts(options)
        with people.passing_blanks(notes):
            read = read_screens if screens else _LAYOUTS[schema.layout]
            listed = read(entries, schema, as_given, notes)
    if cleaned.has_answers(table):
        listed = cleaned.with_answers(listed, entries)
    elif schema.layout in _TYPED_NAMES and table.heading.tool != "TREC":
        vouched = table.is_cleaned
        spelt, names = with_one_spelling(listed.rows, listed.names, options, notes, vouched)
        listed = listed._replace(rows=spelt, names=names)
    check_ids(entries, people, schema, options, listed.rows)

    size = len(entries.rows)
    times = np.ones(size, np.int64) if listed.times is None else listed.times
    authors = Authorship(
        person=people.of_answer,
        counts=times,
        screens=np.broadcast_to(listed.screens, size),
        place_of_person=people.place,
        unnamed_last=unnamed_last,
    )
    ids = people.ids()
    rows: Ints = np.arange(len(ids))  # each person's row of the table, or group of rows
    if listed.times is not None and not people.give_several:
        # Nobody has said who gave them, so each of the counted answers is another person's.
        rows = entries.rows
        counts = counts[rows] * times
        authors = replace(
            authors,
            person=np.arange(size),
            counts=np.ones(size, np.int64),
            place_of_person=entries.place,
        )
    has_screens = bool(np.any(listed.screens))
    keeps_answers = people.give_several or schema.compares or has_screens

    def others(groups: Groups | None, kept: Ints) -> OtherColumns:
        return OtherColumns(table, schema, options, groups, kept)

    return Parsed(
        layout=schema.layout,
        rows=listed.rows,
        names=listed.names,
        ids=ids if len(ids) == len(rows) else row_numbers(len(rows)),
        counts=counts,
        place=entries.place,
        needs_unranked=not (schema.layout == "text" or are_parts or has_screens),
        columns=tuple(table.names[at] for at in schema.columns),
        weights=None if weights is None else weights[rows],
        sites=None if sites is None else sites[rows],
        authors=authors if keeps_answers else None,
        others=lambda kept: others(people.groups, rows[kept]),
        answer_others=lambda kept: others(entries.groups, kept // entries.width),
    )


def _entries(table: Table, schema: Schema, faults: Faults, screens: bool) -> Entries:
    if schema.layout == "long":
        columns = list(dict.fromkeys([*schema.people, *schema.ids]))
        return Entries(table, faults, Groups.by(table, columns))
    if screens:
        return Entries(table, faults, width=len(screen_columns(table, schema.columns)))
    counts = schema.columns if schema.layout == "wins" else schema.lists.get("win_columns", ())
    return Entries(table, faults, width=len(counts) or 1)


def _schema_of(table: Table, options: Options, faults: Faults, notes: list[str]) -> Schema:
    """A broken row or a faulty cell may be why the header makes no sense."""
    if table.broken and options.on_invalid == "error":
        with placed(table.place):
            faults.reject(*next(iter(table.broken.items())))
    try:
        return find_schema(table, options, notes)
    except ReadError as error:
        for cause in table.faulty.values():
            raise ReadError(f"{cause}; besides, {error.cause}", *error.offers) from None
        raise


def _reject_rows(entries: Entries, schema: Schema) -> None:
    for row, cause in entries.table.broken.items():
        entries.reject_row(row, cause)
    used = schema.used.union(*schema.aside.values())
    for (row, at), cause in entries.table.faulty.items():
        if at in used:
            entries.reject_row(row, cause)
    if schema.layout in ("order", "ranks", "scores", "grid"):
        reject_summaries(entries, schema)
