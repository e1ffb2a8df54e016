"""`rankkern.read`: any supported source to `Rankings`."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from rankkern.rankings.collection import Rankings
from rankkern.rankings.faults import Faults
from rankkern.rankings.from_arrays import name_of
from rankkern.readers import limits
from rankkern.readers.assembly import assemble
from rankkern.readers.containers import open_container, source_name
from rankkern.readers.containers.source import Source, numbered_lines
from rankkern.readers.containers.transposing import transposed
from rankkern.readers.errors import named
from rankkern.readers.items import warn, warn_of_similar
from rankkern.readers.options import Options, ReadOptions, check_encoding
from rankkern.readers.parsed import Parser
from rankkern.readers.parsing import parse_table
from rankkern.readers.report import Reading, shortened
from rankkern.readers.tables import Table
from rankkern.support.job_files import read_once


def read(source: Any, layout: str | None = None, **options: Unpack[ReadOptions]) -> Rankings:
    """Read rankings from a file, a folder of Parquet parts, `-`, a data frame or an array.

    `layout` and the options are the command line's, such as `unranked="last"` and `columns="g*"`;
    docs/input.md explains them. `items` is a list of names, or a file with one on each line.

    - What a row leaves out: `unranked`, `missing`, `n_items`, `items`, `truncate`, `on_invalid`.
    - Columns: `columns`, `id_column`, `person_column`, `site_column`, `combine`,
      `label`, `count_column`, `weight_column`, `expand_counts`,
      `optional`, `aside`, `known_items`.
    - Long tables and pairs: `item_column`, `rank_column`, `score_column`, `winner_column`,
      `loser_column`, `left_column`, `right_column`, `outcome_column`, `best_column`,
      `worst_column`.
    - Cells and their arrangement: `cell_separator`, `tie_separator`, `screens`, `transpose`.
    - The file: `sheet`, `header`, `header_rows`, `skip_lines`, `delimiter`, `decimal`, `encoding`.
    """
    reading = read_with_report(source, layout, **options)
    if reading.problems:
        warn(f"{source_name(source)}: {reading.summary()}; read_with_report lists them")
    return reading.rankings


def read_with_report(
    source: Any, layout: str | None = None, **options: Unpack[ReadOptions]
) -> Reading:
    """As `read`, with an account of how the source was understood, and its other columns.

    The options are `layout` and these:

    - What a row leaves out: `unranked`, `missing`, `n_items`, `items`, `truncate`, `on_invalid`.
    - Columns: `columns`, `id_column`, `person_column`, `site_column`, `combine`,
      `label`, `count_column`, `weight_column`, `expand_counts`,
      `optional`, `aside`, `known_items`.
    - Long tables and pairs: `item_column`, `rank_column`, `score_column`, `winner_column`,
      `loser_column`, `left_column`, `right_column`, `outcome_column`, `best_column`,
      `worst_column`.
    - Cells and their arrangement: `cell_separator`, `tie_separator`, `screens`, `transpose`.
    - The file: `sheet`, `header`, `header_rows`, `skip_lines`, `delimiter`, `decimal`, `encoding`.
    """
    return reader_of(source, layout=layout, **options)()


def reader_of(source: Any, **options: Any) -> Callable[..., Reading]:
    """Open a source once. The function reads it, with other options if given, such as `layout`."""
    length = options.pop("truncate", None)
    chosen = Options.of(**options)
    if isinstance(chosen.items, str | os.PathLike):
        options["items"] = read_item_names(chosen.items, chosen.encoding)
        chosen = replace(chosen, items=options["items"])
    notes: list[str] = []
    name = source_name(source)
    with named(name):
        content, container = open_container(source, chosen, notes)

    def read(**changes: Any) -> Reading:
        own = Options.of(**options | changes)
        own_notes = notes.copy()
        parse = content
        if changes.get("transpose") and isinstance(parse, Table):
            parse = transposed(parse, own, own_notes)
        parse = partial(parse_table, parse) if isinstance(parse, Table) else parse
        return shortened(_interpret(name, parse, container, own, own_notes), length)

    return read


def _interpret(
    name: str, parse: Parser, container: str, chosen: Options, notes: list[str]
) -> Reading:
    faults = Faults(chosen.on_invalid, blank=None if chosen.known_items is None else set())
    with named(name):
        parsed = parse(chosen, faults, notes)
        reading = assemble(parsed, chosen, faults)
    warn_of_similar(reading.rankings.items)
    return replace(reading, container=container, notes=tuple(notes))


def read_item_names(path: str | os.PathLike[str], encoding: str | None) -> list[str]:
    check_encoding(encoding)
    with named(source_name(path)):
        content, _ = read_once(path, Source.open).text(encoding, [])
        names = [name_of(name) for _, name in numbered_lines(content)]
        limits.check("named items", len(names))
    return names
