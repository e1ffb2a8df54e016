"""Repeats within an id that another column separates: a trait, a block or a system.

Repairing them would merge good rankings, and skipping them would lose them.
"""

import shlex
from collections.abc import Iterator
from functools import reduce
from itertools import combinations

import numpy as np

from rankkern.readers.columns import TELLING, simplified, some
from rankkern.readers.errors import ReadError
from rankkern.readers.groups import Groups
from rankkern.readers.schema import Schema
from rankkern.readers.tables import distinct, paired, select
from rankkern.support.arrays import Array, Flags, Ints
from rankkern.support.numbers import is_number

_LOOKED_AT = 300  # rankings with a repeat, and as many from the top of the file
_MOST_TRAITS = 5  # more occasions, such as prompts, are trials of one question


def check_items(
    groups: Groups, schema: Schema, source: Ints, items: Ints, ranks: Array | None
) -> None:
    """Of a long table, where an item repeats or ranks start again. `source` has their rows."""
    if not schema.spare(groups.table):
        return
    owners = groups.of_row[source]
    signs = [("items", items, False)]
    if ranks is not None and (items >= 0).any():
        is_first = (items >= 0) & (ranks == ranks[items >= 0].min())
        signs.append(("first places", is_first - 1, True))
    for what, keys, in_every_part in signs:
        if not (again := _repeats(owners, keys)).any():
            continue
        seen = _looked_at(owners, again)
        repeating = len(np.unique(owners[again & seen]))
        for columns, parts in _separations(groups, schema, source[seen], keys[seen]):
            sizes = np.bincount(parts)
            part_owner = np.zeros(len(sizes), dtype=np.int64)
            part_owner[parts] = owners[seen]
            split = np.bincount(part_owner)[part_owner] > 1
            systematic = 2 * repeating >= len(np.unique(part_owner[split]))
            if in_every_part:
                started = np.bincount(parts, keys[seen] >= 0)[split] > 0
                systematic &= repeating > 1 and started.mean() >= 0.9
            if systematic and sizes[split].mean() >= 2:
                raise _error(groups, schema, columns, what, int(owners[np.argmax(again)]))


def check_comparisons(groups: Groups, schema: Schema, items: Ints, levels: Array) -> None:
    """Of pairs or best-worst trials, where nearly every set is judged again, and differently."""
    if not schema.ids or not schema.spare(groups.table):
        return
    order = np.argsort(items, axis=1)
    sets = reduce(paired, np.take_along_axis(items, order, axis=1).T)
    sets[items.max(axis=1) < 0] = -1
    again = _repeats(groups.of_row, sets)
    if 2 * again.sum() < 0.9 * (sets >= 0).sum() or not again.any():
        return
    answers = reduce(paired, np.take_along_axis(levels, order, axis=1).T, sets)
    if (_repeats(groups.of_row, answers) >= again).all():
        return
    rows = np.flatnonzero(_looked_at(groups.of_row, again))
    ids_name_sets = (~again & (sets >= 0)).sum() <= len(groups.ids)  # and not who judged them
    for columns, _ in _separations(groups, schema, rows, sets[rows]):
        values = {cell for at in columns for cell in groups.table.sample(at)}
        traits = len(values) <= _MOST_TRAITS and not any(map(is_number, values))
        if (
            traits
            or ids_name_sets
            or (schema.layout == "best-worst" and 2 * len(values) <= len(rows))
        ):
            raise _error(groups, schema, columns, "comparisons", int(groups.of_row[again][0]))


def _repeats(owners: Ints, keys: Ints) -> Flags:
    """The entries whose key an earlier one of their owner has. A negative key is none."""
    again: Flags = keys >= 0
    again[np.unique(owners.astype(np.int64) << 32 | (keys + 8), return_index=True)[1]] = False
    return again


def _looked_at(owners: Ints, again: Flags) -> Flags:
    return (owners < _LOOKED_AT) | np.isin(owners, np.unique(owners[again])[:_LOOKED_AT])


def _separations(
    groups: Groups, schema: Schema, rows: Ints, keys: Ints
) -> Iterator[tuple[tuple[int, ...], Ints]]:
    """The columns, alone or two together, that end nine tenths of the repeats; and their parts."""
    table = groups.table
    owners = groups.of_row[rows]
    wanted = np.zeros(len(table), dtype=np.bool_)
    wanted[rows] = True
    numeric = {*TELLING["rank_column"], *TELLING["score_column"]}
    spare = [at for at in schema.spare(table) if simplified(table.names[at]) not in numeric][:50]
    places = (np.cumsum(wanted) - 1)[rows]
    codes = {at: distinct(select(table.columns[at], wanted))[0][places] for at in spare}
    varying = [at for at in spare if paired(owners, codes[at]).max() >= len(np.unique(owners))]
    varying.sort(key=lambda at: codes[at].max())
    before = _repeats(owners, keys).sum()
    for columns in [*combinations(varying, 1), *combinations(varying[:6], 2)]:
        parts = reduce(paired, (codes[at] for at in columns), owners)
        if 10 * _repeats(parts, keys).sum() <= before:
            yield columns, parts


def _error(
    groups: Groups, schema: Schema, columns: tuple[int, ...], what: str, group: int
) -> ReadError:
    names = groups.table.names
    plain = [
        names[at] if names[at] and "," not in names[at] else str(at + 1)
        for at in (*schema.ids, *columns)
    ]
    return ReadError(
        f"its {what} repeat, but not within one {some(names[at] for at in columns)}, so it holds "
        f"several rankings; pass --id-column {shlex.quote(','.join(plain))} to keep them apart, "
        "or drop that column if they are one",
        [{"id_column": ",".join(plain)}],
        groups.place(group),
    )
