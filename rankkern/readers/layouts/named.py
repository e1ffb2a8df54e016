"""The layouts whose cells name the items, with a ranking in each row: `text` and `order`."""

import re
from dataclasses import replace

import numpy as np

from rankkern.errors import DataError, RowError
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import by_first_appearance, rows_from_lists
from rankkern.rankings.notation import parse_rows
from rankkern.rankings.texts import Texts
from rankkern.readers.checks import names as name_checks
from rankkern.readers.checks import places
from rankkern.readers.checks.strays import check_header, header_advice
from rankkern.readers.columns import is_listed
from rankkern.readers.groups import Entries
from rankkern.readers.items import number_items
from rankkern.readers.layouts import Listed
from rankkern.readers.lists import JSON_TIE, split_lists, split_ties
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import place_of
from rankkern.readers.tables import SAMPLE, as_texts, coded
from rankkern.spelling import option
from rankkern.support.arrays import Ints, offsets_of


def read_text(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    table = entries.table
    faults = entries.faults
    at = schema.columns[0]
    header = table.names[at]
    if table.heading.assumed and ">" in header:
        raise DataError(f"the first line holds a ranking; {header_advice()}")
    texts = as_texts(table.columns[at])
    if options.markers:
        texts = Texts.of([_without_markers(text, options.markers) for text in texts.tolist()])
    if sign := options.tie_sign:
        texts = Texts.of([_with_ties(text, sign) for text in texts.tolist()])
    rows, names = parse_rows(texts, options.last, faults)
    cells = texts.tolist() if header in names or (rows.lengths == 1).any() else []
    strays = {row: "it repeats the header" for row, text in enumerate(cells) if text == header}
    # What `inspect -o` stored must open, and it puts spaces around `>`. Quotes vouch for a name.
    sample = texts.head(SAMPLE).tolist()
    is_stored = table.is_cleaned and not any(re.search(r"\S>|>\S", text) for text in sample)
    vouched = is_stored or any('"' in text for text in sample)
    for row in name_checks.stray_lines(rows, names, cells) if cells and not vouched else ():
        if cells[row] not in options.declared:
            strays.setdefault(row, f"{shown(cells[row])} looks like a title or a remark")
    for row, cause in sorted(strays.items()):
        faults.reject(row, cause)
    if strays:
        rows, names = parse_rows(texts, options.last, faults)

    lone = rows.lengths == 1
    if len(rows) and lone.all() and not any(set(text) & set(">=&*") for text in sample):
        places.check_one_list(table, at)
        if not options.last or any(set(text) & set(",;\t") for text in sample):
            cause = (
                f"{shown(sample[0])} is one name, and no row has a '>'; check {option('layout')}"
            )
            raise RowError(0, cause)
    name_checks.check_notation(sample, names, options, vouched)
    name_checks.check_names(rows, names, options, vouched)
    if not vouched:
        # The notation has no places to fill, so an ordinary word that comes last is an item.
        as_chains = replace(options, unranked="unknown")
        name_checks.check_padding(rows.members, rows.lengths, names, as_chains)
    return Listed(rows, names)


def _without_markers(text: str, markers: frozenset[str], signs: str = "&>=") -> str:
    """The ranking without the names that are markers. Quotes vouch for a name."""
    if text.strip() in markers:
        return ""
    if not signs or '"' in text or not any(marker in text for marker in markers):
        return text
    pieces = [
        (piece, _without_markers(piece, markers, signs[1:])) for piece in text.split(signs[0])
    ]
    # A piece that was empty to begin with is a fault, which the parser must still see.
    return signs[0].join(kept for piece, kept in pieces if kept or not piece)


def _with_ties(text: str, sign: str) -> str:
    pieces = text.split('"')
    pieces[::2] = [piece.replace(sign, "=") for piece in pieces[::2]]
    return '"'.join(pieces)


def read_order(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    table = entries.table
    faults = entries.faults
    picked = schema.columns
    separator = options.cell_separator
    header = [table.names[at] for at in picked]
    if len(picked) == 1:
        if separator is None:
            places.check_one_list(table, picked[0], strict=True)
        codes, cells, lengths = split_lists(table.columns[picked[0]], separator, faults.reject)
        header = [name.strip() for name in header[0].split(separator or ";")]
    else:
        if not is_listed(options.columns):
            places.check_places(table, schema, options)
        codes, cells = coded([table.columns[at] for at in picked])
        codes = codes.reshape(len(picked), -1).T
        lengths = np.full(len(table), len(picked))
    levels = None
    if sign := options.tie_sign or (JSON_TIE if separator == "json" else None):
        codes, cells, levels = split_ties(codes.ravel(), cells, sign)
        lengths = np.diff(np.searchsorted(levels, offsets_of(lengths)))
    members, names = number_items(
        codes, cells, options, notes, lambda: np.repeat(np.arange(len(table)), lengths)
    )

    named = [name for name in header if name and name not in options.markers]
    if table.heading.assumed and not set(names).isdisjoint(named):
        repeats = _rows_equal_to(header, members, lengths, names)
        if all(place_of(name) is not None for name in named) and repeats:
            for row in repeats:
                faults.reject(row, "it repeats the header")
        else:
            check_header(table, named, set(names))
    if len(picked) > 1 and options.layout is None:
        places.check_scores(table, picked, names, options)
    name_checks.check_padding(members, lengths, names, options)
    rows = rows_from_lists(members, lengths, levels, names, options.last, faults)
    members, names = by_first_appearance(rows.members, names)
    rows = replace(rows, members=members)
    name_checks.check_names(rows, names, options)
    return Listed(rows, names)


def _rows_equal_to(header: list[str], members: Ints, lengths: Ints, names: list[str]) -> list[int]:
    if header[0] not in names or not lengths.all():
        return []
    firsts = members[np.cumsum(lengths) - lengths]
    return list(np.flatnonzero(firsts == names.index(header[0])).tolist())
