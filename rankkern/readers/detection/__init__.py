"""Decide which columns hold the rankings, and in which layout."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rankkern.errors import DataError
from rankkern.readers import columns
from rankkern.readers.detection.grouped import grouped_schema
from rankkern.readers.detection.wide import wide_columns
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.groups import Groups
from rankkern.readers.options import LAYOUT_ROLES, PAIR_LISTS, ROW_ROLES, Options, read_option
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import role_of, simplified
from rankkern.readers.tables import Lists, Table, as_texts, blank
from rankkern.spelling import option
from rankkern.support.numbers import is_number

_LAYOUTS_OF = {
    "cell_separator": ("order",),
    "tie_separator": ("order", "text", "long"),
    "levels": ("scores", "ranks", "long"),
    "screens": ("ranks", "scores"),
}


def find_schema(table: Table, options: Options, notes: list[str]) -> Schema:
    if options.transpose:  # which has used it
        options = replace(options, item_column=None)
    if table.heading.tool == "GCT":
        options = replace(options, layout=options.layout or "scores")
    aside = columns.columns_aside(table, options.aside, options.optional)
    named_id = options.id_column if _applies(table, options, "id_column") else None
    ids = columns.id_columns(table, named_id)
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

    single = [role for role in LAYOUT_ROLES if role not in PAIR_LISTS]
    given = replace(given, roles=roles | _roles(table, options, single))
    schema = grouped_schema(table, options, given, notes)
    if schema is None and options.layout == "wins":
        options.forbid(["columns"], "a table of wins has a column for each of its rows")
        schema = _square(table, given, index)
    elif schema is None:
        candidates = _candidates(table, options, taken | set(index), notes)
        layout, picked = wide_columns(table, ids, candidates, options)
        table.set_aside(sorted({*candidates} - {*picked}), "no part of the rankings", notes)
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
    """Take a column named `count`. Stop at another that seems to weight the rows."""
    if schema.layout == "blank" or options.given("count_column", "win_columns"):
        return schema
    spare = schema.unclaimed(table)
    is_pairs = schema.layout == "pairs"
    for at in spare:
        header = simplified(table.names[at])
        tallies = role_of(header) == "count_column"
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
        if schema.layout == "long":
            dissenters = Groups.by(table, schema.ids).one_value(table.columns[at])[1]
            if len(dissenters):  # it is about the items
                continue
        # Among other facts about people who have ids, it may say how often they shop.
        is_likely = len(spare) == 1 or (header != "n" and not (schema.ids or options.label))
        if is_likely and set(cells) != {"1"} and options.weight_column is None:
            role = "win_columns" if is_pairs and grouped else "count_column"
            raise ReadError(
                f"the column {table.quoted(at)} seems to weight the rows",
                Advice("if it says how often the row was given", **{role: name}),
                Advice("if it holds survey weights", weight_column=name),
                Advice("to count each row once", label=name),
            )
        if tallies:
            notes.append(f"Each row counts once; {option('count_column', name)} weights them.")
    return schema


def _applies(table: Table, options: Options, role: str) -> bool:
    name = getattr(options, role)
    return name is not None and (role not in options.optional or columns.has_column(table, name))


def _roles(table: Table, options: Options, roles: Sequence[str]) -> dict[str, int]:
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


def _candidates(table: Table, options: Options, taken: set[int], notes: list[str]) -> list[int]:
    """The columns that could hold a ranking in each row."""
    if options.columns is not None:
        picked = [
            at for at in columns.pick_columns(table, options.columns, notes) if at not in taken
        ]
    else:
        # A column with no name and no value is only a delimiter at the end of each line.
        picked = [
            at
            for at, name in enumerate(table.names)
            if at not in taken and at not in table.heading.annotations
            if (name and not table.heading.numbered) or not blank(table.columns[at]).all()
        ]
        picked = columns.without_extras(table, picked, notes)
        picked = columns.without_old_indices(table, picked, notes)
    if not picked:
        raise DataError("no column is left to hold the rankings")
    return picked
