"""Repeats within an id that another column separates: a trait, a block or a system.

Repairing them would merge good rankings, and skipping them would lose them.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations

import numpy as np

from rankkern.rankings.canonical import identities
from rankkern.rankings.rows import Rows
from rankkern.rankings.texts import number_runs, runs_of
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.groups import Groups
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import TELLING, simplified
from rankkern.readers.tables import Table, distinct, paired, select
from rankkern.support.arrays import Array, Flags, Ints
from rankkern.support.numbers import is_number

_LOOKED_AT = 300  # rankings with a repeat, and as many from the top of the file
_MOST_TRAITS = 5  # more occasions, such as prompts, are trials of one question


def check_items(
    table: Table, groups: Groups, schema: Schema, source: Ints, items: Ints, ranks: Array | None
) -> None:
    """Of a long table, where an item repeats or ranks start again. `source` has their rows."""
    if not schema.spare(table):
        return
    owners = groups.of_row[source]
    signs = [("items", items, False)]
    if ranks is not None and (items >= 0).any():
        is_first = (items >= 0) & (ranks == ranks[items >= 0].min())
        signs.append(("first places", is_first - 1, True))
    for what, keys, in_every_part in signs:
        if not (again := repeats(owners, keys)).any():
            continue
        seen = (owners < _LOOKED_AT) | np.isin(owners, np.unique(owners[again])[:_LOOKED_AT])
        repeating = len(np.unique(owners[again & seen]))
        for columns, parts in _separations(table, schema, source[seen], owners[seen], keys[seen]):
            sizes = np.bincount(parts)
            part_owner = np.zeros(len(sizes), dtype=np.int64)
            part_owner[parts] = owners[seen]
            split = np.bincount(part_owner)[part_owner] > 1
            systematic = 2 * repeating >= len(np.unique(part_owner[split]))
            if in_every_part:
                started = np.bincount(parts, keys[seen] >= 0)[split] > 0
                systematic &= repeating > 1 and started.mean() >= 0.9
            if systematic and sizes[split].mean() >= 2:
                place = groups.place(table, int(owners[np.argmax(again)]))
                raise _error(table, schema, columns, what, place)


def check_comparisons(
    table: Table, people: Groups, schema: Schema, options: Options, answers: Rows, rows: Ints
) -> None:
    """Where nearly every set of items is judged again, and differently, for another trait.

    `rows` has the table's row for each of the answers.
    """
    looked_at = np.flatnonzero(people.of_row[rows] < _LOOKED_AT)
    if not schema.spare(table) or "by" in schema.aside or not len(looked_at):
        return
    answers = answers.take(looked_at)
    rows = rows[looked_at]
    owners = people.of_row[rows]
    ascending = np.lexsort((answers.members, answers.row_of_member))
    sets = number_runs([runs_of(answers.members[ascending], 4 * answers.lengths)])[0]
    again = repeats(owners, sets)
    if 2 * again.sum() < 0.9 * len(sets):
        return
    if (repeats(owners, identities(answers)) >= again).all():
        return
    # An `id` that nobody chose may name what was compared, and not who judged it.
    names_sets = options.id_column is None and (~again).sum() <= len(np.unique(owners))
    for columns, _ in _separations(table, schema, rows, owners, sets):
        values = {cell for at in columns for cell in table.sample(at)}
        worded = not any(map(is_number, values))
        most = max(_MOST_TRAITS, len(rows) / 2 if schema.layout == "best-worst" else 0)
        if worded and len(values) <= most:
            place = people.place(table, int(owners[again][0]))
            raise _error(table, schema, columns, "comparisons", place)
        if names_sets:
            cause = (
                f"its {table.quoted(*schema.ids)} names what was compared, and not who judged it"
            )
            raise ReadError(
                cause, Advice("if that is the judge", id_column=table.reference(*columns))
            )


def repeats(owners: Ints, keys: Ints) -> Flags:
    """The entries whose key an earlier one of their owner has. A negative key is none."""
    again: Flags = keys >= 0
    again[np.unique(owners.astype(np.int64) << 32 | (keys + 8), return_index=True)[1]] = False
    return again


def _separations(
    table: Table, schema: Schema, rows: Ints, owners: Ints, keys: Ints
) -> Iterator[tuple[tuple[int, ...], Ints]]:
    """The columns, alone or two together, that end nine tenths of the repeats; and their parts."""
    wanted = np.zeros(len(table), dtype=np.bool_)
    wanted[rows] = True
    numeric = {*TELLING["rank_column"], *TELLING["score_column"]}
    spare = [at for at in schema.spare(table) if simplified(table.names[at]) not in numeric][:50]
    places = (np.cumsum(wanted) - 1)[rows]
    codes = {at: distinct(select(table.columns[at], wanted))[0][places] for at in spare}
    varying = [at for at in spare if paired(owners, codes[at]).max() >= len(np.unique(owners))]
    varying.sort(key=lambda at: codes[at].max())
    before = repeats(owners, keys).sum()
    for columns in [*combinations(varying, 1), *combinations(varying[:6], 2)]:
        parts = reduce(paired, (codes[at] for at in columns), owners)
        if 10 * repeats(parts, keys).sum() <= before:
            yield columns, parts


def _error(
    table: Table, schema: Schema, columns: tuple[int, ...], what: str, place: str
) -> ReadError:
    ids = table.reference(*schema.ids, *columns)
    advice = [Advice("to keep them apart", id_column=ids)]
    numbered = all(is_number(cell) for at in columns for cell in table.sample(at))
    if numbered and not schema.people:  # as blocks and rounds are, unlike traits
        person = table.reference(*schema.ids)
        advice.insert(0, Advice("if they are one person's", id_column=ids, person_column=person))
    elif schema.layout != "long":
        advice.append(Advice("to pool them", person_column=table.reference(*schema.ids)))
    cause = f"its {what} repeat, but not within one {table.quoted(*columns)}"
    return ReadError(f"{cause}, so it holds several rankings", *advice, place=place)
