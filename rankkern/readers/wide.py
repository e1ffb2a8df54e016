"""The layouts with one ranking in each row: `text`, `order`, `ranks` and `scores`."""

import re

import numpy as np

from rankkern.errors import DataError, RowError
from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.from_arrays import by_first_appearance, rows_from_lists, rows_from_table
from rankkern.rankings.notation import parse_rows
from rankkern.rankings.rows import Rows
from rankkern.rankings.texts import Texts, decoded, number_runs
from rankkern.readers.columns import item_names, some
from rankkern.readers.detection import Plan
from rankkern.readers.headers import has_notation
from rankkern.readers.items import number_items, warn
from rankkern.readers.numbers import read_numbers
from rankkern.readers.options import Options
from rankkern.readers.spelling import NOT_AVAILABLE, is_number, place_of, rank_in
from rankkern.readers.tables import SAMPLE, Column, Lists, Table, as_texts, coded
from rankkern.support.arrays import Array, Flags, Ints

_NO_HEADER = "if it is data pass --no-header, and if it names the columns pass --header"
_SUMMARIES = ("total", "totals", "sum", "mean", "average", "grand total")


def read_rows(
    table: Table, plan: Plan, options: Options, faults: Faults, notes: list[str]
) -> tuple[Rows, list[str]]:
    _reject_summary(table, plan, faults)
    if plan.layout == "text":
        return _from_text(table, plan.columns[0], options, faults)
    if plan.layout == "order":
        return _from_order(table, plan.columns, options, faults, notes)
    return _from_numbers(table, plan, options, faults, notes)


def _reject_summary(table: Table, plan: Plan, faults: Faults) -> None:
    """A spreadsheet's row of totals would pass for one more ranking."""
    first = table.columns[0]
    if plan.layout == "text" or 0 in plan.columns or not isinstance(first, Texts) or len(table) < 3:
        return
    last = Texts(first.chunks[-1:])
    cell = "".join(last.select(np.arange(len(last)) == len(last) - 1).tolist())
    if cell.lower().rstrip(":") in _SUMMARIES and cell not in table.sample(0)[:-1]:
        faults.reject(len(table) - 1, f"{cell!r} looks like a summary of the rows above")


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
    elif lone.any():
        _warn_of_strays(rows, names, texts, kept)
    _check_for_ids(sample, names)
    return rows, names


def _check_for_ids(sample: list[str], names: list[str]) -> None:
    """In `v1,a > b`, read as one cell, each id would join the best item's name."""
    openings = [re.match(r'([^">=&,;\t]*+)[,;\t]([^>=&]*+)', text) for text in sample]
    known = set(names)
    ids = {opening[1] for opening in openings if opening}
    if len(ids) == len(sample) and any(own and own[2].strip() in known for own in openings):
        raise DataError(
            f"{shown(sample[0])} seems to be an id and a ranking, with no header; pass "
            "--delimiter, --no-header and --id-column 1, or put double quotes around the name"
        )


def _warn_of_strays(rows: Rows, names: list[str], texts: Texts, kept: Flags) -> None:
    lone = np.flatnonzero(rows.lengths == 1)
    once = lone[
        np.bincount(rows.members, minlength=len(names))[rows.members[rows.offsets[lone]]] == 1
    ]
    wanted = np.zeros(len(kept), dtype=np.bool_)
    wanted[np.flatnonzero(kept)[once]] = True
    for row, text in zip(np.flatnonzero(wanted), texts.select(wanted).tolist(), strict=True):
        if not text.endswith("*") and not text.startswith("*"):
            warn(
                f"row {row + 1} is the single name {shown(text)}, which no other row has; it "
                "counts as an item, so remove it if it is a title or a remark"
            )
            return


def _from_order(
    table: Table, picked: list[int], options: Options, faults: Faults, notes: list[str]
) -> tuple[Rows, list[str]]:
    header = [table.names[at] for at in picked]
    if len(picked) == 1:
        codes, cells, lengths = _split_lists(table.columns[picked[0]])
        header = [name.strip() for name in header[0].split(";")]
        _check_lists(table, picked[0])
    else:
        codes, cells = coded([table.columns[at] for at in picked])
        codes, lengths = codes.reshape(len(picked), -1), np.full(len(table), len(picked))
    numbers, names = number_items(cells, options, notes)
    members = numbers[codes].T.ravel()

    known = set(names)
    named = [name for name in header if name and name not in options.markers]
    if table.heading.assumed and 2 * sum(name in known for name in named) > len(named):
        repeats = _rows_equal_to(header, members, lengths, names)
        if all(place_of(name) is not None for name in named) and repeats:
            for row in repeats:
                faults.reject(row, "it repeats the header")
        else:
            _check_header(named)
    if options.columns is None and len(picked) > 2:
        _warn_of_foreign_column(table, picked)
    rows = rows_from_lists(members, lengths, None, names, options.last, faults)
    members, names = by_first_appearance(rows.members, names)
    return Rows(rows.shapes, rows.shape_ids, rows.offsets, members), names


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


def _check_lists(table: Table, at: int) -> None:
    """Lists written in another way would each pass for one long name."""
    sample = table.sample(at)
    if any(";" in cell for cell in sample):
        return
    if any(map(has_notation, sample)):
        raise DataError(f"{shown(table.names[at])} holds the notation; pass --layout text")
    for sign in ",|":
        parts = [part.strip() for cell in set(sample) for part in cell.split(sign)]
        if 2 * len(parts) >= 3 * len(set(parts)) > 0 or any(c.count(sign) > 1 for c in sample[:1]):
            raise DataError(
                f"{shown(sample[0])} would be one name, since only ';' separates the items of "
                "a list in a cell; check --delimiter, or write a;b;c"
            )


def _warn_of_foreign_column(table: Table, picked: list[int]) -> None:
    if len(table) < 20 or len(picked) > 1000 or place_of(table.names[picked[0]]) is not None:
        return
    samples = [set(table.sample(at)) for at in picked]
    for at, own in ((0, samples[0]), (-1, samples[-1])):
        others = [sample for sample in samples if sample is not own]
        union = set().union(*others)
        if own and own.isdisjoint(union) and 3 * len(union) <= 2 * sum(map(len, others)):
            warn(
                f"the column {shown(table.names[picked[at]])} shares no name with the others, but "
                "was read as a place; if it is none, pass --columns, --id-column or --label"
            )


def _from_numbers(
    table: Table, plan: Plan, options: Options, faults: Faults, notes: list[str]
) -> tuple[Rows, list[str]]:
    names = item_names(table, plan.columns)
    if table.heading.assumed:
        given = [name for name in names if name not in NOT_AVAILABLE | options.markers]
        if all(map(is_number, given)) or all(rank_in(name) and name[0].isdigit() for name in given):
            _check_header(names)
    columns = [table.columns[at] for at in plan.columns]
    are_ranks = plan.layout == "ranks"
    values, present = read_numbers(columns, names, are_ranks, options, faults.reject)
    if options.columns is None and not present[:SAMPLE].any(axis=0).all():
        unranked = [names[at] for at in np.flatnonzero(~present.any(axis=0))]
        if unranked:
            notes.append(f"These columns are blank, and count as items: {some(unranked)}.")
    if options.columns is None:
        _warn_of_serial_numbers(table, plan.columns)
    if are_ranks and options.columns is None:
        _warn_of_labels(values[:SAMPLE], present[:SAMPLE], names)
    return rows_from_table(values, present, not are_ranks, options.last, faults), names


def _warn_of_serial_numbers(table: Table, picked: list[int]) -> None:
    """A first column that never repeats a whole number, where the others keep repeating theirs."""
    cells = table.sample(picked[0])
    if (
        len(picked) < 3
        or len(set(cells)) < max(len(cells), 5)
        or not all(map(str.isdecimal, cells))
    ):
        return
    others = {cell for at in picked[1:100] for cell in table.sample(at)}
    if 2 * len(others) <= len(cells):
        warn(
            f"the column {shown(table.names[picked[0]])} looks like ids, but was read as an item; "
            "if it is none, pass --id-column or --columns"
        )


def _warn_of_labels(values: Array, present: Flags, names: list[str]) -> None:
    """Numeric labels or ids pass for ranks. They show by tying with columns that never tie."""
    if len(values) < 20 or len(names) > 100:
        return
    both = present[:, :, None] & present[:, None, :]
    ties = ((values[:, :, None] == values[:, None, :]) & both).sum(axis=0)
    np.fill_diagonal(ties, 0)
    best = slice(0, 0)
    for start in range(len(names)):
        stop = start + 1
        while stop < len(names) and not ties[stop, start:stop].any():
            stop += 1
        best = max(best, slice(start, stop), key=lambda span: span.stop - span.start)
    inside = names[best]
    outside = [*range(best.start), *range(best.stop, len(names))]
    if len(inside) >= 3 and outside and ties[outside].sum() >= len(values) / 2:
        warn(
            f"{some(inside)} never tie with one another, but {some(names[at] for at in outside)} "
            "do with them; all were read as items, so pass --columns if some are not"
        )


def _check_header(names: list[str]) -> None:
    """Taking a first row of data for the header would drop it."""
    if names not in ([str(first + at) for at in range(len(names))] for first in (0, 1)):
        raise DataError(f"the first line looks like a ranking; {_NO_HEADER}")
    warn(f"took the first line, {','.join(names[:3])},..., as the header; {_NO_HEADER}")
