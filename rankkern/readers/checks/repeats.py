"""Repeats within an id that another column separates: a trait, a block or a system.

Repairing them would merge good rankings, and skipping them would lose them.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations

import numpy as np

from rankkern.rankings.canonical import identities
from rankkern.rankings.faults import shown
from rankkern.rankings.rows import Rows
from rankkern.rankings.texts import number_runs, runs_of
from rankkern.readers.columns import some
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.groups import Entries, Groups, People
from rankkern.readers.items import alike, warn_of_similar
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import TELLING, bookkeeping_option, is_fractional, mostly, simplified
from rankkern.readers.tables import distinct, paired, select
from rankkern.support.arrays import Array, Flags, Ints
from rankkern.support.numbers import is_number

_LOOKED_AT = 300  # rankings with a repeat, and as many from the top of the file
_WEIGHTS = ("weight", "weights", "wt", "wgt", "w", "n")
_TYPED_IDS = 50_000  # more are a machine's, and so have no slips of the hand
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


def check_assumed_id(groups: Groups, schema: Schema, owners: Ints, items: Ints) -> None:
    """Of a long table, whose only spare column could as well be a weight or a season."""
    table = groups.table
    at = schema.ids[0]
    if table.names[at].lower() == "id" or len(schema.ids) > 1:
        return
    name = table.reference(at)
    weighs = simplified(name) in _WEIGHTS or bookkeeping_option(name) == "count_column"
    if weighs or mostly(is_fractional, table.sample(at)):
        cause = "seems to weight the rows"
    elif 3 * _repeats(owners, items).sum() > len(items):
        cause = "has several rankings of the same items for each of its values"
    else:
        return
    raise ReadError(
        f"no column says which rows make up one ranking, since {shown(name)} {cause}",
        [Advice("if it does name the rankings", id_column=name)],
    )


def check_ids(
    entries: Entries, people: People, schema: Schema, options: Options, answers: Rows
) -> None:
    """Whether the ids name what the layout takes them to."""
    if people.groups is None:
        return
    if entries.groups is not None:
        _check_long_ids(entries.groups, schema, options)
    elif schema.compares and not schema.people:
        rows = entries.rows[entries.faults.kept(len(entries.rows))]
        _check_comparisons(people.groups, schema, options, answers, rows)
    if len(people.groups.ids) <= _TYPED_IDS:
        noun = "people" if people.give_several else "rankings"
        warn_of_similar(list(dict.fromkeys(people.groups.ids)), noun)


def _check_long_ids(groups: Groups, schema: Schema, options: Options) -> None:
    """Of a long table, whose `id` may only number its rows, or be spelt in two ways."""
    table = groups.table
    spare = [table.names[at] for at in schema.spare(table)]
    if options.id_column is None and spare and len(groups.ids) == len(table) > 2:
        raise ReadError(
            f"no two rows share their {shown(table.names[schema.ids[0]])}, so each would be a "
            "ranking of one item",
            [Advice(id_column=name) for name in spare[:4]],
        )
    sizes = np.bincount(groups.of_row)
    usual = np.bincount(sizes, sizes).argmax()  # the size of the rankings that hold most rows
    for spellings in alike(groups.ids) if len(sizes) <= _TYPED_IDS else ():
        if sizes[spellings].sum() == usual:
            first, second = (shown(groups.ids[group]) for group in spellings[:2])
            cause = f"{first} and {second} seem to be one ranking's id; spell it in one way"
            raise ReadError(cause, place=groups.place(spellings[1]))


def _check_comparisons(
    people: Groups, schema: Schema, options: Options, answers: Rows, rows: Ints
) -> None:
    """Where nearly every set of items is judged again, and differently, for another trait.

    `rows` has the table's row for each of the answers.
    """
    table = people.table
    looked_at = np.flatnonzero(people.of_row[rows] < _LOOKED_AT)
    if not schema.spare(table) or "by" in schema.aside or not len(looked_at):
        return
    answers = answers.take(looked_at)
    rows = rows[looked_at]
    owners = people.of_row[rows]
    ascending = np.lexsort((answers.members, answers.row_of_member))
    sets = number_runs([runs_of(answers.members[ascending], 4 * answers.lengths)])[0]
    again = _repeats(owners, sets)
    if 2 * again.sum() < 0.9 * len(sets):
        return
    if (_repeats(owners, identities(answers)) >= again).all():
        return
    # An `id` that nobody chose may name what was compared, and not who judged it.
    names_sets = options.id_column is None and (~again).sum() <= len(np.unique(owners))
    for columns, _ in _separations(people, schema, rows, sets):
        values = {cell for at in columns for cell in table.sample(at)}
        worded = not any(map(is_number, values))
        most = max(_MOST_TRAITS, len(rows) / 2 if schema.layout == "best-worst" else 0)
        if worded and len(values) <= most:
            raise _error(people, schema, columns, "comparisons", int(owners[again][0]))
        if names_sets:
            raise ReadError(
                f"its {shown(table.names[schema.ids[0]])} names what was compared, and not who "
                "judged it",
                [Advice("if that is the judge", id_column=table.reference(*columns))],
            )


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
    table = groups.table
    ids = table.reference(*schema.ids, *columns)
    advice = [Advice("to keep them apart", id_column=ids)]
    numbered = all(is_number(cell) for at in columns for cell in table.sample(at))
    if numbered and not schema.people:  # as blocks and rounds are, unlike traits
        person = table.reference(*schema.ids)
        advice.insert(0, Advice("if they are one person's", id_column=ids, person_column=person))
    elif schema.layout != "long":
        advice.append(Advice("to pool them", person_column=table.reference(*schema.ids)))
    cause = (
        f"its {what} repeat, but not within one {some(table.names[at] for at in columns)}, so it "
        "holds several rankings"
    )
    return ReadError(cause, advice, groups.place(group))
