"""The table of cleaned rankings, which `inspect -o` writes and any command reads back.

Version 1 has `id`, `ranking`, and `count` unless each is 1. Version 2 is written only where that
would lose something. It adds `rankkern_format`, then `site` if there are sites, and `screen` and
`times` if it has a row for each answer, whose `id` is then the person's.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.rankings.collection import Rankings
from rankkern.rankings.notation import spell_rows
from rankkern.readers.groups import Entries
from rankkern.readers.layouts import Listed
from rankkern.readers.numbers import read_counts, read_ticks
from rankkern.readers.options import Options
from rankkern.readers.tables import Table
from rankkern.support.arrays import Array
from rankkern.support.cells import unguard

VERSION = 2
_MARK = "rankkern_format"
_OF_ANSWERS = ["screen", "times"]


def columns_of(data: Rankings, others: Mapping[str, Array], joined: bool) -> dict[str, list[Any]]:
    """The table's columns, which end with the people's `others`. `joined` has a row a person."""
    given = data.given
    apart = len(given) > len(data) or given.screens.any() or (given.counts != 1).any()
    by_answer = apart and not joined
    person = given.person if by_answer else np.arange(len(data))
    ids = np.array(list(map(str, data.ids.tolist())), dtype=object)
    if by_answer and len(set(ids.tolist())) < len(ids):  # they would be read as one person
        ids = np.array([f"{name}/{number}" for number, name in enumerate(ids, start=1)])
    texts = spell_rows(given.rows if by_answer else data.rows, data.items)
    columns: dict[str, Array] = {"id": ids[person], "ranking": np.array(texts, dtype=object)}
    if by_answer or data.sites is not None:
        columns[_MARK] = np.full(len(person), VERSION)
    if by_answer:
        columns |= {"screen": given.screens.astype(np.int64), "times": given.counts}
    if data.sites is not None:
        columns["site"] = data.sites[person]
    if (data.counts != 1).any():
        columns["count"] = data.counts[person]
    for name, cells in others.items():
        if name.lower() in columns:
            raise OptionError(f"the cleaned file has its own column {name.lower()!r}; rename yours")
        columns[name] = cells[person]
    return {name: cells.tolist() for name, cells in columns.items()}


def recognised(table: Table, options: Options) -> tuple[Table, Options]:
    """The table without its guards against formulas, and the options that its columns imply."""
    if not table.is_cleaned:
        return table, options
    if table.container == "CSV":
        heading = replace(table.heading, names=list(map(unguard, table.names)))
        table = replace(table, heading=heading, guarded=True)
    if table.names[2:3] != [_MARK]:
        return table, options
    for version in set(table.sample(2)) - {str(VERSION)}:
        raise DataError(f"it has format {version}, which needs a newer rankkern")
    implied: dict[str, str] = {
        f"{name}_column": name for name in ("site", "count") if name in table.names[3:7]
    }
    if has_answers(table):
        implied["person_column"] = "id"
    unset = {name: column for name, column in implied.items() if not options.given(name)}
    internal = [("format", name) for name in table.names[2 : 5 if has_answers(table) else 3]]
    return table, replace(options.changed(**unset), aside=[*options.aside, *internal])


def has_answers(table: Table) -> bool:
    return table.names[:5] == ["id", "ranking", _MARK, *_OF_ANSWERS]


def with_answers(listed: Listed, entries: Entries) -> Listed:
    """What the notation does not say of each answer."""
    table = entries.table

    def reject(row: int, cause: str) -> None:
        raise DataError(f"{table.place(row)}: {cause}")

    times = read_counts(table.columns[4], None, reject)
    return listed._replace(screens=read_ticks(table, 3, reject), times=times)
