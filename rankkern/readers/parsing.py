"""From a table to answers and their people, with ids, counts, weights and other columns."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.collection import row_numbers
from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.rows import Rows
from rankkern.rankings.texts import Texts
from rankkern.readers import cleaned
from rankkern.readers.checks.repeats import check_comparisons, check_grouping
from rankkern.readers.checks.rows import reject_summaries
from rankkern.readers.detection import find_schema
from rankkern.readers.errors import Advice, ReadError, placed
from rankkern.readers.groups import Entries, Groups
from rankkern.readers.items import warn_of_similar, with_one_spelling
from rankkern.readers.layouts import Listed
from rankkern.readers.layouts.best_worst import read_best_worst
from rankkern.readers.layouts.grid import read_grid
from rankkern.readers.layouts.long import read_long
from rankkern.readers.layouts.named import read_order, read_text
from rankkern.readers.layouts.numeric import read_numeric, read_screens, screen_columns
from rankkern.readers.layouts.pairs import read_pairs, read_wins
from rankkern.readers.numbers import read_counts, read_weights
from rankkern.readers.options import ROW_ROLES, Options
from rankkern.readers.others import OtherColumns
from rankkern.readers.parsed import Authorship, Parsed
from rankkern.readers.schema import Schema, row_ids
from rankkern.readers.tables import Column, Table, as_array, as_texts
from rankkern.support.arrays import Array, Ints
from rankkern.support.cells import unguard_all
from rankkern.support.units import counted

_COMPARISONS = ("pairs", "wins", "best-worst")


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
    screens = options.screens and schema.layout != "blank"
    entries = _entries(table, schema, faults, bool(screens))
    people = _People(entries, schema)
    # Such answers each leave most items out, so only their join can put the unnamed ones last.
    partial = screens or schema.layout in _COMPARISONS or cleaned.has_answers(table)
    unnamed_last = options.last and bool(partial) and people.give_several

    with placed(entries.place):
        _reject_broken(entries, schema)
        counts, weights, sites = people.read_facts(options)
        keeps_blanks = faults.blank is not None
        if people.give_several:
            faults.blank = set()
        if schema.layout in ("order", "ranks", "scores", "grid"):
            reject_summaries(entries, schema)
        read = read_screens if screens else _LAYOUTS[schema.layout]
        as_given = replace(options, unranked="unknown") if unnamed_last else options
        listed = read(entries, schema, as_given, notes)
        if cleaned.has_answers(table):
            listed = cleaned.with_answers(listed, entries)
        if people.give_several:
            people.settle_blanks(keeps_blanks, notes)
    typed = schema.layout in ("text", "order", "long", "pairs", "best-worst")
    if typed and table.heading.tool != "TREC" and not cleaned.has_answers(table):
        spelt, names = with_one_spelling(listed.rows, listed.names, options, notes)
        listed = listed._replace(rows=spelt, names=names)
    if people.groups is not None:
        warn_of_similar(
            list(dict.fromkeys(people.groups.ids)), "people" if people.give_several else "rankings"
        )
    if entries.groups is not None:
        check_grouping(entries.groups, schema, options)
    if schema.layout in _COMPARISONS and people.groups is not None and not schema.people:
        kept = entries.rows[faults.kept(len(entries.rows))]
        check_comparisons(people.groups, schema, options, listed.rows, kept)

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
    keeps_answers = people.give_several or schema.layout in _COMPARISONS or np.any(listed.screens)

    def others(groups: Groups | None, kept: Ints) -> OtherColumns:
        return OtherColumns(table, schema, options, groups, kept)

    return Parsed(
        layout=schema.layout,
        rows=listed.rows,
        names=listed.names,
        ids=ids if len(ids) == len(rows) else row_numbers(len(rows)),
        counts=counts,
        place=entries.place,
        needs_unranked=not (
            schema.layout in ("text", *_COMPARISONS) or screens or np.any(listed.screens)
        ),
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
            raise ReadError(f"{cause}; besides, {error.cause}", error.offers) from None
        raise


def _reject_broken(entries: Entries, schema: Schema) -> None:
    for row, cause in entries.table.broken.items():
        entries.reject_row(row, cause)
    used = schema.used.union(*schema.aside.values())
    for (row, at), cause in entries.table.faulty.items():
        if at in used:
            entries.reject_row(row, cause)


class _People:
    """The people of a table: its `groups` of rows, or with none its rows."""

    def __init__(self, entries: Entries, schema: Schema) -> None:
        self._entries = entries
        self._schema = schema
        self._table = table = entries.table
        self._columns = schema.people or schema.ids
        self.groups = entries.groups
        self.give_several = entries.width > 1 and schema.layout not in _COMPARISONS
        if schema.people or (schema.ids and schema.layout in ("pairs", "best-worst")):
            self.groups = Groups.by(table, self._columns, "person")
            self.give_several = True
        self.of_answer = entries.rows if self.groups is None else self.groups.of_row[entries.rows]
        self.place = table.place if self.groups is None else self.groups.place

    def __len__(self) -> int:
        return len(self._table if self.groups is None else self.groups.ids)

    def ids(self) -> Array:
        if self.groups is None:
            ids = row_ids(self._table, self._columns)
        else:
            ids = np.array(self.groups.ids, dtype=object)
        return unguard_all(ids) if self._table.guarded else ids

    def read_facts(self, options: Options) -> tuple[Ints, Array | None, Array | None]:
        """Each person's count, weight and site. A person whose facts are invalid is rejected."""
        invalid: dict[int, tuple[int, str]] = {}  # by person, a row and the cause

        def reject(person: int, cause: str) -> None:
            row = person if self.groups is None else int(self.groups.firsts[person])
            invalid.setdefault(person, (row, cause))

        nameless = "/" * (len(self._columns) - 1)
        if self.groups is not None and nameless in self.groups.ids:
            reject(self.groups.ids.index(nameless), "it has no id")
        roles = [role for role in ROW_ROLES if role in self._schema.roles]
        cells = {role: self._cells(role, invalid) for role in roles}
        counts: Ints = np.ones(len(self), dtype=np.int64)
        weights = sites = None
        with placed(self.place):
            if "count_column" in cells:
                counts = read_counts(cells["count_column"], options.decimal, reject)
            if "weight_column" in cells:
                weights = read_weights(cells["weight_column"], options.decimal, reject)
        if "site_column" in cells:
            sites = np.array(as_texts(cells["site_column"]).tolist(), dtype=object)
            sites = unguard_all(sites) if self._table.guarded else sites
            for person in np.flatnonzero(sites == "").tolist():
                reject(person, "it has no site")
        for row, cause in sorted(invalid.values()):
            self._entries.reject_row(row, cause)
        theirs = np.flatnonzero(np.isin(self.of_answer, list(invalid)))
        self._entries.faults.leave_out(theirs.tolist())
        return counts, weights, sites

    def _cells(self, role: str, invalid: dict[int, tuple[int, str]]) -> Column:
        """The one value that each person has in a role's column."""
        table = self._table
        at = self._schema.roles[role]
        if self.groups is None:
            return table.columns[at]
        holders, dissenters = self.groups.one_value(table.columns[at])
        cause = f"its {shown(table.names[at])} differs from that of an earlier row"
        for row in dissenters.tolist():
            if role == "site_column":  # skipping these people would lose good data
                name = "person_column" if self._schema.people else "id_column"
                both = table.reference(at, *self._columns)
                advice = Advice("if each site has ids of its own", **{name: both})
                raise ReadError(f"{cause}, but a person has one site", [advice], table.place(row))
            invalid.setdefault(int(self.groups.of_row[row]), (row, cause))
        cells = as_array(table.columns[at])[holders]
        return Texts.of(cells.tolist()) if cells.dtype == object else cells

    def settle_blanks(self, keeps_blanks: bool, notes: list[str]) -> None:
        """A blank answer is a fault only if its person has no other, valid or not."""
        faults = self._entries.faults
        blanks = np.array(sorted(faults.blank or ()), dtype=np.int64)
        faults.blank = set() if keeps_blanks else None
        has_other = np.zeros(len(self), np.bool_)
        has_other[np.delete(self.of_answer, blanks)] = True
        passed = has_other[self.of_answer[blanks]]
        if passed.any():
            notes.append(f"Left out {counted(int(passed.sum()), 'blank answer')}.")
        silent = blanks[~passed]
        for answer in silent[np.unique(self.of_answer[silent], return_index=True)[1]].tolist():
            del faults.skipped[answer]
            faults.reject_blank(answer)
