"""Tables with an item in each row and a ranking in each column: `--transpose`, and GCT."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.texts import Texts
from rankkern.readers.columns import find_column, index_columns
from rankkern.readers.containers.delimited import read_delimited
from rankkern.readers.errors import check_limit
from rankkern.readers.headers import Heading
from rankkern.readers.options import Options
from rankkern.readers.source import blank_out, numbered_lines
from rankkern.readers.spelling import ITEM_HEADERS, is_numeric, simplified
from rankkern.readers.tables import Column, Table, as_texts
from rankkern.spelling import option
from rankkern.support.numbers import is_number

_PLACE_HEADERS = ("rank", "place", "position")


def transposed(table: Table, options: Options, notes: list[str]) -> Table:
    """One column names the items, and the header names the rankings."""
    if not len(table):
        return table
    names_at = _column_of_names(table, options)
    aside = {names_at, *index_columns(table)}
    kept = [at for at, name in enumerate(table.names) if at not in aside and name]
    has_numbers = options.layout in ("ranks", "scores")
    if numeric := [at for at in kept if has_numbers and any(map(is_numeric, table.sample(at)))]:
        within = [at for at in kept if numeric[0] <= at <= numeric[-1]]
        table.set_aside(sorted({*kept} - {*within}), "no rankings", notes)  # a gene's description
        kept = within
    if names_at is not None:
        names = as_texts(table.columns[names_at]).tolist()
        if simplified(table.names[names_at]) in _PLACE_HEADERS:
            names = [f"Rank {name}" if name.isdecimal() else name for name in names]
    elif isinstance(options.items, list | tuple) and len(options.items) == len(table):
        names = list(options.items)
    else:
        names = [str(at + (table.names[0] != "0")) for at in range(len(table))]
    return _turned(table, names, kept)


def read_gct(content: bytes, options: Options, notes: list[str]) -> Table:
    """Versions 1.2 and 1.3. The second line counts genes, samples and the annotations of each."""
    opening = list(islice(numbered_lines(content), 2))
    sizes = opening[1][1].split() if len(opening) == 2 else []
    if len(sizes) not in (2, 4) or not all(re.fullmatch("[0-9]{1,9}", size) for size in sizes):
        raise DataError("a GCT file starts with its version, and the numbers of genes and samples")
    genes, samples, about_genes, about_samples = map(int, [*sizes, "1", "0"][:4])
    plain = replace(options, delimiter="\t", header=True, header_rows=1, skip_lines=0)
    table = read_delimited(blank_out(content, opening[1][0]), plain, notes)
    held = len(table) - about_samples, sum(map(bool, table.names[1 + about_genes :]))
    if held != (genes, samples):
        raise DataError(
            f"it announces {genes:,} genes and {samples:,} samples, but holds {held[0]:,} and "
            f"{held[1]:,}"
        )
    kept = list(range(1 + about_genes, 1 + about_genes + samples))
    table = _turned(table, as_texts(table.columns[0]).tolist(), kept)
    heading = replace(table.heading, tool="GCT", annotations=tuple(range(1, 1 + about_samples)))
    return replace(table, heading=heading, container="GCT")


def _column_of_names(table: Table, options: Options) -> int | None:
    if options.item_column is not None:
        return find_column(table, options.item_column, option("item_column"))
    cells = table.sample(0)
    header = simplified(table.names[0])
    if table.heading.numbered and (options.layout == "order" or all(map(is_number, cells))):
        return None
    if index_columns(table) or header in (*ITEM_HEADERS, *_PLACE_HEADERS, "id", "name"):
        return 0
    if not all(map(is_number, cells)):
        shared = len(table.names) > 1 and not set(cells).isdisjoint(table.sample(1))
        return None if shared else 0  # then they are the first of several orders
    for at, name in enumerate(table.names):
        if simplified(name) in (*ITEM_HEADERS, "name"):
            return at
    if options.items is None:
        raise DataError(
            f"with {option('transpose', True)}, {table.names[0]!r} could name the items (pass "
            f"{option('item_column', '1')}) or be the first ranking (name the items with "
            f"{option('items')})"
        )
    return None


def _turned(table: Table, names: list[str], kept: list[int]) -> Table:
    for row, cause in table.broken.items():  # it would spoil every ranking
        raise DataError(f"{table.place(row)}: {cause}")
    if "" in names:
        raise DataError(f"{table.place(names.index(''))} has no name for its item")
    check_limit("columns", len(table))
    rankings = [table.columns[at] for at in kept]
    arrays = [column for column in rankings if isinstance(column, np.ndarray)]
    columns: list[Column]
    if len(arrays) == len(rankings) and len({array.dtype for array in arrays}) == 1:
        columns = list(np.stack(arrays, axis=1))
    else:
        cells = Texts.joined(map(as_texts, rankings)).tolist()
        columns = [Texts.of(cells[row :: len(table)]) for row in range(len(table))]
    ids = Texts.of([table.names[at] for at in kept])
    heading = replace(Heading.of(["", *names]), index=(0,))
    rows = {at: row for row, at in enumerate(kept)}
    faulty = {(rows[at], row + 1): cause for (row, at), cause in table.faulty.items() if at in rows}
    turned = Table(heading, [ids, *columns], table.container, line_word="column", faulty=faulty)
    return replace(turned, lines=lambda: [at + 1 for at in kept])
