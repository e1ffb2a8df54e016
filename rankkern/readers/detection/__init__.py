"""Decide which columns hold the rankings, and in which layout."""

import re
from dataclasses import replace

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.readers import columns
from rankkern.readers.detection.grouped import grouped_schema
from rankkern.readers.detection.wide import wide_columns
from rankkern.readers.errors import Advice, ReadError, UnusedColumns
from rankkern.readers.groups import Groups
from rankkern.readers.options import (
    LONG_ROLES,
    PAIR_ROLES,
    ROW_ROLES,
    TRIAL_ROLES,
    Options,
    read_option,
)
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import bookkeeping_option, simplified
from rankkern.readers.tables import Lists, Table, as_texts, blank
from rankkern.spelling import option
from rankkern.support.numbers import is_number

_LAYOUTS_OF = {
    "cell_separator": ("order",),
    "tie_separator": ("order", "text", "long"),
    "screens": ("ranks", "scores"),
}


def find_schema(table: Table, options: Options, notes: list[str]) -> Schema:
    if options.transpose:  # which has used it
        options = replace(options, item_column=None)
    if table.heading.tool == "GCT":
        options = replace(options, layout=options.layout or "scores")
    aside = columns.columns_aside(table, options.aside, options.optional)
    ids = columns.id_columns(
        table, options.id_column if _applies(table, options, "id_column") else None
    )
    roles = _roles(table, options, ROW_ROLES)
    people = []
    if _applies(table, options, "person_column"):
        people = columns.id_columns(table, options.person_column, "person_column")
    given = Schema("blank", [], roles, ids, aside, people)
    index = columns.index_columns(table)
    taken = given.used.union(*aside.values())
    if options.known_items is not None and not _names_any(table, taken, set(options.known_items)):
        notes.append("No column names an item, so every row is read as ranking nothing.")
        return replace(given, ids=ids or index)

    given = replace(
        given, roles=roles | _roles(table, options, LONG_ROLES + PAIR_ROLES + TRIAL_ROLES)
    )
    schema = grouped_schema(table, options, given, notes)
    if schema is None and options.layout == "wins":
        options.forbid(["columns"], "a table of wins has a column for each of its rows")
        schema = _square(table, given, index)
    elif schema is None:
        layout, picked = _wide(table, options, ids, taken, index, notes)
        ids = ids or [at for at in index if at not in taken or not table.names[at]]
        schema = replace(given, layout=layout, columns=picked, ids=ids)
    for name, layouts in _LAYOUTS_OF.items():
        if schema.layout not in layouts or (options.layout or layouts[0]) not in (*layouts, "trec"):
            options.forbid([name], f"the layout is {options.layout or schema.layout}")
    return _with_counts(table, schema, options, notes)


def _square(table: Table, given: Schema, index: list[int]) -> Schema:
    """The first column names the rows, unless there is none to spare."""
    names = given.ids or index or ([0] if len(table.names) > len(table) else [])
    items = [at for at in range(len(table.names)) if at not in (*names, *given.used)]
    items = [at for at in items if table.names[at] or table.sample(at)]
    return replace(given, layout="wins", columns=items, ids=names)


def _with_counts(table: Table, schema: Schema, options: Options, notes: list[str]) -> Schema:
    """Take a column named `count`. Stop where the only column left over may be one."""
    if schema.layout == "blank" or options.given("count_column", "win_columns"):
        return schema
    spare = set(schema.spare(table)).difference(*schema.aside.values())
    is_pairs = schema.layout == "pairs"
    for at in sorted(spare):
        header = simplified(table.names[at])
        tallies = bookkeeping_option(header) == "count_column"
        if not (tallies or header == "n" or (is_pairs and header in ("weight", "wins"))):
            continue
        cells = table.head(at)
        if not all(map(is_number, cells)):
            continue
        name = table.reference(at)
        grouped = schema.people or schema.layout == "long" or (is_pairs and schema.ids)
        if header in ("count", "counts") and all(map(str.isdecimal, cells)) and not grouped:
            notes.append(f"Took {option('count_column', name)}.")
            return replace(schema, roles=schema.roles | {"count_column": at})
        if schema.layout == "long" and _varies_within_ids(table, schema, at):  # it is about items
            continue
        if len(spare) == 1 and set(cells) != {"1"} and options.weight_column is None:
            role = "win_columns" if is_pairs and grouped else "count_column"
            advice = [
                Advice("if it says how often the row was given", **{role: name}),
                Advice("if it holds survey weights", weight_column=name),
                Advice("to count each row once", label=name),
            ]
            raise ReadError(f"the column {shown(name)} seems to weight the rows", advice)
        if tallies:
            notes.append(f"Each row counts once; {option('count_column', name)} weights them.")
    return schema


def _varies_within_ids(table: Table, schema: Schema, at: int) -> bool:
    dissenters = Groups.by(table, schema.ids).one_value(table.columns[at])[1]
    return len(dissenters) > 0


def _applies(table: Table, options: Options, role: str) -> bool:
    name = getattr(options, role)
    return name is not None and (role not in options.optional or columns.has_column(table, name))


def _roles(table: Table, options: Options, roles: tuple[str, ...]) -> dict[str, int]:
    return {
        role: columns.find_column(table, getattr(options, role), read_option(role))
        for role in roles
        if _applies(table, options, role)
    }


def _names_any(table: Table, taken: set[int], items: set[str]) -> bool:
    """Whether a header or a cell holds one of the items, alone or among others."""
    for at in set(range(len(table.names))) - taken - set(columns.index_columns(table)):
        column = table.columns[at]
        cells = as_texts(column.names).tolist() if isinstance(column, Lists) else table.sample(at)
        for cell in (table.names[at], table.heading.captions.get(at, ""), *cells):
            pieces = [*re.split(r"\s*[;=&|,()\n\"]\s*", cell), *cell.split()]
            if cell in items or ">" in cell or not items.isdisjoint(pieces):
                return True
    return False


def _wide(
    table: Table,
    options: Options,
    ids: list[int],
    taken: set[int],
    index: list[int],
    notes: list[str],
) -> tuple[str, list[int]]:
    if options.columns is not None:
        candidates = columns.pick_columns(table, options.columns, notes)
        taken = taken | set(index)
    else:
        # A column with no name and no value is only a delimiter at the end of each line.
        named = (bool(name) and not table.heading.numbered for name in table.names)
        candidates = [
            at
            for at, has_name in enumerate(named)
            if has_name or not blank(table.columns[at]).all()
        ]
        taken = taken | {*index, *table.heading.annotations}
        candidates = [at for at in candidates if at not in taken]
        candidates = columns.without_extras(table, candidates, notes)
        candidates = columns.without_old_indices(table, candidates, notes)
    if not (candidates := [at for at in candidates if at not in taken]):
        raise DataError("no column is left to hold the rankings")
    layout, picked = wide_columns(table, ids, candidates, options)
    kept = set(picked)
    if others := [table.names[at] or str(at + 1) for at in candidates if at not in kept]:
        notes.append(
            UnusedColumns(f"Set aside as no part of the rankings: {columns.some(others)}.")
        )
    return layout, picked
