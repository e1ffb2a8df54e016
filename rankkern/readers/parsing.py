"""From a table to rows of rankings, with their ids, counts, weights and other columns."""

from dataclasses import replace

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import Faults
from rankkern.rankings.rows import Rows
from rankkern.readers.checks.rows import reject_summaries
from rankkern.readers.detection import find_schema
from rankkern.readers.errors import ReadError, placed
from rankkern.readers.groups import Groups, check_groups
from rankkern.readers.layouts.best_worst import read_best_worst
from rankkern.readers.layouts.grid import read_grid
from rankkern.readers.layouts.long import read_long
from rankkern.readers.layouts.named import read_order, read_text
from rankkern.readers.layouts.numeric import read_numeric
from rankkern.readers.layouts.pairs import read_pairs
from rankkern.readers.numbers import read_counts, read_weights
from rankkern.readers.options import Options
from rankkern.readers.others import OtherColumns
from rankkern.readers.parsed import Parsed
from rankkern.readers.schema import Schema, row_ids
from rankkern.readers.tables import Table
from rankkern.support.cells import unguard, unguard_all

_GROUPED = {"long": read_long, "pairs": read_pairs, "best-worst": read_best_worst}


def parse_table(table: Table, options: Options, faults: Faults, notes: list[str]) -> Parsed:
    if not len(table):
        raise DataError("it holds no rankings")
    if table.container == "CSV" and table.names[:2] == ["id", "ranking"]:
        heading = replace(table.heading, names=list(map(unguard, table.names)))
        table = replace(table, heading=heading, guarded=True)
    schema = _schema_of(table, options, faults, notes)
    groups = Groups.by(table, schema.ids) if schema.layout in _GROUPED else None
    place = table.place if groups is None else groups.place
    reject = faults.reject if groups is None else groups.rejecter(faults)

    with placed(place):
        for row, cause in table.broken.items():
            reject(row, cause)
        used = set(schema.columns).union(schema.roles.values(), schema.ids, *schema.aside.values())
        for (row, at), cause in table.faulty.items():
            if at in used:
                reject(row, cause)
        if groups is None:
            cells = {role: table.columns[at] for role, at in schema.roles.items()}
            ids = row_ids(table, schema.ids)
            ids = unguard_all(ids) if table.guarded else ids
        else:
            cells = check_groups(groups, schema, options, faults)
            ids = np.array(groups.ids, dtype=object)
        counts = np.ones(len(ids), dtype=np.int64)
        weights = None
        if "count_column" in cells:
            counts = read_counts(cells["count_column"], options.decimal, faults.reject)
        if "weight_column" in cells:
            weights = read_weights(cells["weight_column"], options.decimal, faults.reject)
        if groups is None:
            rows, names = _read_rows(table, schema, options, faults, notes)
        else:
            rows, names = _GROUPED[schema.layout](groups, schema, options, faults, notes)
    return Parsed(
        schema.layout,
        rows,
        names,
        ids,
        counts,
        place,
        needs_unranked=schema.layout not in ("text", "pairs", "best-worst") and not options.screens,
        columns=tuple(table.names[at] for at in schema.columns),
        weights=weights,
        others=lambda kept: OtherColumns(table, schema, options, groups, kept),
    )


def _schema_of(table: Table, options: Options, faults: Faults, notes: list[str]) -> Schema:
    """A broken row or a faulty cell may be why the header makes no sense."""
    if table.broken and options.on_invalid == "error":
        with placed(table.place):
            faults.reject(*next(iter(table.broken.items())))
    try:
        return find_schema(table, options, notes)
    except ReadError as error:
        for cause in table.faulty.values():
            raise ReadError(f"{cause}; besides, {error.cause}", error.offers) from None
        raise


def _read_rows(
    table: Table, schema: Schema, options: Options, faults: Faults, notes: list[str]
) -> tuple[Rows, list[str]]:
    if schema.layout == "blank":
        for row in range(len(table)):
            faults.reject_blank(row)
        return Rows.of([], [], np.zeros(0, np.int32)), []
    reject_summaries(table, schema, faults)
    if schema.layout == "text":
        return read_text(table, schema.columns[0], options, faults)
    if schema.layout == "grid":
        return read_grid(table, schema.columns, options, faults)
    read = read_order if schema.layout == "order" else read_numeric
    return read(table, schema, options, faults, notes)
