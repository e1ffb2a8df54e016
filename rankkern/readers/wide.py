"""The layouts with one ranking in each row: `text`, `order`, `ranks` and `scores`."""

import numpy as np

from rankkern.errors import DataError, RowError
from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.from_arrays import by_first_appearance, rows_from_lists, rows_from_table
from rankkern.rankings.notation import parse_rows
from rankkern.rankings.rows import Rows
from rankkern.rankings.texts import Texts, decoded, number_runs
from rankkern.readers import odd_columns, odd_names
from rankkern.readers.columns import item_names, some
from rankkern.readers.detection import Plan
from rankkern.readers.items import number_items, warn
from rankkern.readers.numbers import read_numbers
from rankkern.readers.options import Options
from rankkern.readers.spelling import NOT_AVAILABLE, is_number, place_of, rank_in
from rankkern.readers.tables import SAMPLE, Column, Lists, Table, as_texts, coded
from rankkern.support.arrays import Ints

_NO_HEADER = "if it is data pass --no-header, and if it names the columns pass --header"


def read_rows(
    table: Table, plan: Plan, options: Options, faults: Faults, notes: list[str]
) -> tuple[Rows, list[str]]:
    if plan.layout == "blank":
        for row in range(len(table)):
            faults.reject_blank(row)
        return Rows.of([], [], np.zeros(0, np.int32)), []
    odd_columns.reject_summaries(table, plan, faults)
    if plan.layout == "text":
        return _from_text(table, plan.columns[0], options, faults)
    if plan.layout == "order":
        return _from_order(table, plan.columns, options, faults, notes)
    return _from_numbers(table, plan, options, faults, notes)


def _from_text(table: Table, at: int, options: Options, faults: Faults) -> tuple[Rows, list[str]]:
    header = table.names[at]
    if table.heading.assumed and ">" in header:
        raise DataError(f"the first line holds a ranking; {_NO_HEADER}")
    texts = as_texts(table.columns[at])
    if options.markers:
        texts = Texts.of(["" if text in options.markers else text for text in texts.tolist()])
    rows, names = parse_rows(texts, options.last, faults)
    if header in names:
        repeats = [row for row, text in enumerate(texts.tolist()) if text == header]
        for row in repeats:
            faults.reject(row, "it repeats the header")
        if repeats:
            rows, names = parse_rows(texts, options.last, faults)

    kept = faults.kept(len(texts))
    sample = texts.head(SAMPLE).tolist()
    lone = rows.lengths == 1
    if len(rows) and lone.all() and not any(set(text) & set(">=&*") for text in sample):
        if not options.last or any(set(text) & set(",;\t") for text in sample):
            cause = f"{shown(sample[0])} is one name, and no row has a '>'; check --layout"
            raise RowError(0, cause)
        odd_names.check_for_spaced_lists(sample)
    elif lone.any():
        odd_names.warn_of_strays(rows, names, texts, kept)
    odd_names.check_for_ids(sample, names)
    odd_names.check_for_arrows(sample)
    odd_names.warn_of_decoration(sample, names)
    return rows, names


def _from_order(
    table: Table, picked: list[int], options: Options, faults: Faults, notes: list[str]
) -> tuple[Rows, list[str]]:
    header = [table.names[at] for at in picked]
    if len(picked) == 1:
        codes, cells, lengths = _split_lists(table.columns[picked[0]])
        header = [name.strip() for name in header[0].split(";")]
        odd_names.check_lists(table, picked[0])
    else:
        codes, cells = coded([table.columns[at] for at in picked])
        codes, lengths = codes.reshape(len(picked), -1), np.full(len(table), len(picked))
    numbers, names = number_items(cells, options, notes)
    members = numbers[codes].T.ravel()

    known = set(names)
    named = [name for name in header if name and name not in options.markers]
    if table.heading.assumed and not known.isdisjoint(named):
        repeats = _rows_equal_to(header, members, lengths, names)
        if all(place_of(name) is not None for name in named) and repeats:
            for row in repeats:
                faults.reject(row, "it repeats the header")
        else:
            _check_header(named)
    if options.columns is None and len(picked) > 1:
        odd_columns.check_places(table, picked)
    rows = rows_from_lists(members, lengths, None, names, options.last, faults)
    members, names = by_first_appearance(rows.members, names)
    rows = Rows(rows.shapes, rows.shape_ids, rows.offsets, members)
    if len(picked) > 1:
        odd_names.warn_of_padding(rows, names, len(picked))
    return rows, names


def _rows_equal_to(header: list[str], members: Ints, lengths: Ints, names: list[str]) -> list[int]:
    if header[0] not in names or not lengths.all():
        return []
    firsts = members[np.cumsum(lengths) - lengths]
    return list(np.flatnonzero(firsts == names.index(header[0])).tolist())


def _split_lists(column: Column) -> tuple[Ints, list[str], Ints]:
    """The cells of a list column or of `a;b;c`, end to end, and how many each row has."""
    if isinstance(column, Lists):
        return *coded([column.names]), column.lengths
    pieces, lengths = as_texts(column).cut_after(b";")
    codes, cells = number_runs(pieces)
    return codes, [decoded(cell).removesuffix(";").strip() for cell in cells], lengths


def _from_numbers(
    table: Table, plan: Plan, options: Options, faults: Faults, notes: list[str]
) -> tuple[Rows, list[str]]:
    names = item_names(table, plan.columns)
    if table.heading.assumed and "id" not in map(str.lower, table.names):
        given = [name for name in names if name not in NOT_AVAILABLE | options.markers]
        if all(map(is_number, given)) or all(rank_in(name) and name[0].isdigit() for name in given):
            _check_header(names)
    columns = [table.columns[at] for at in plan.columns]
    are_ranks = plan.layout == "ranks"
    if options.columns is None:
        odd_columns.check_headers(table, plan)
    odd_columns.reject_units(table, plan.columns, options, faults)
    values, present = read_numbers(columns, names, are_ranks, options, faults.reject)
    if options.columns is None:
        if unranked := [names[at] for at in np.flatnonzero(~present.any(axis=0))]:
            notes.append(f"These columns are blank, and count as items: {some(unranked)}.")
        odd_columns.warn_of_ids(table, plan.columns, are_ranks)
        if are_ranks:
            odd_columns.warn_of_labels(values[:SAMPLE], present[:SAMPLE], names)
    return rows_from_table(values, present, not are_ranks, options.last, faults), names


def _check_header(names: list[str]) -> None:
    """Taking a first row of data for the header would drop it."""
    if names not in ([str(first + at) for at in range(len(names))] for first in (0, 1)):
        raise DataError(f"the first line looks like a ranking; {_NO_HEADER}")
    warn(f"took the first line, {','.join(names[:3])},..., as the header; {_NO_HEADER}")
