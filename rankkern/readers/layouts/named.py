"""The layouts whose cells name the items, with a ranking in each row: `text` and `order`."""

import re
from dataclasses import replace

import numpy as np

from rankkern.errors import RowError
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import by_first_appearance, rows_from_lists
from rankkern.rankings.notation import parse_rows
from rankkern.rankings.texts import Texts
from rankkern.readers.checks import names as name_checks
from rankkern.readers.checks import places
from rankkern.readers.checks.rows import check_header, reject_headers
from rankkern.readers.columns import is_listed
from rankkern.readers.errors import ReadError
from rankkern.readers.groups import Entries
from rankkern.readers.items import number_items, warn
from rankkern.readers.layouts import Listed
from rankkern.readers.lists import JSON_TIE, split_lists, split_ties
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import place_of
from rankkern.readers.tables import SAMPLE, as_texts, coded
from rankkern.spelling import option
from rankkern.support.arrays import offsets_of

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def read_text(entries: Entries, schema: Schema, options: Options, notes: list[str]) -> Listed:
    table = entries.table
    faults = entries.faults
    at = schema.columns[0]
    header = table.names[at]
    if table.heading.assumed and ">" in header:
        check_header(table, [header], ())
    texts = as_texts(table.columns[at])
    if options.markers:
        texts = Texts.of([_without_markers(text, options.markers) for text in texts.tolist()])
    if sign := options.tie_sign:
        texts = Texts.of([_with_ties(text, sign) for text in texts.tolist()])
    rows, names = parse_rows(texts, options.last, faults)
    sample = texts.head(SAMPLE).tolist()
    # What `inspect -o` stored must open, and it puts spaces around `>`.
    is_stored = table.is_cleaned and (table.guarded or table.container == "Parquet")
    is_stored &= not re.search(r"\S>|>\S", _QUOTED.sub("_", " ".join(sample)))
    strays = []
    if not is_stored and (rows.lengths == 1).any():
        cells = texts.tolist()
        strays = name_checks.stray_lines(rows, names, cells, options.declared | {header})
        for row in strays:
            faults.reject(row, f"{shown(cells[row])} looks like a title or a remark")
    if (header in names and reject_headers(entries, at)) or strays:
        rows, names = parse_rows(texts, options.last, faults)

    if len(rows) and (rows.lengths == 1).all() and not set("".join(sample)) & set(">=&*"):
        places.check_one_list(table, at)
        if not options.last or set("".join(sample)) & set(",;\t"):
            cause = f"{shown(sample[0])} is one name, and no row has a '>'"
            raise RowError(0, f"{cause}; check {option('layout')}")
    # Quotes vouch for a name. The notation has no places to fill, so a word may always come last.
    quoted = [name.replace('""', '"') for text in sample for name in _QUOTED.findall(text)]
    options = replace(options, known_items=[*options.declared, *quoted], unranked="unknown")
    try:
        name_checks.check_notation(sample, names, options)
        name_checks.check_names(rows, names, options)
        name_checks.check_padding(rows.members, rows.lengths, names, options)
    except ReadError as doubt:
        if not is_stored:
            raise
        warn(f"read as it stands, as a file of cleaned rankings, although {doubt}")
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


def _with_ties(text: str, sign: re.Pattern[str]) -> str:
    pieces = text.split('"')
    pieces[::2] = [sign.sub("=", piece) for piece in pieces[::2]]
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
        are_places = all(place_of(name) is not None for name in named)
        if not (are_places and reject_headers(entries, picked[0])):
            check_header(table, named, names)
    if len(picked) > 1 and options.layout is None:
        places.check_ratings(table, picked, names, options)
    name_checks.check_padding(members, lengths, names, options)
    rows = rows_from_lists(members, lengths, levels, names, options.last, faults)
    members, names = by_first_appearance(rows.members, names)
    rows = replace(rows, members=members)
    name_checks.check_names(rows, names, options)
    return Listed(rows, names)
