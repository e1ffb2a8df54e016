"""`rankkern.read`: any supported source to `Rankings`."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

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
from rankkern.readers.keywords import ReadOptions, with_keywords_of
from rankkern.readers.options import Options, check_encoding
from rankkern.readers.parsing import parse_table
from rankkern.readers.report import Reading, shortened
from rankkern.readers.tables import Table
from rankkern.support.job_files import read_once


@with_keywords_of(ReadOptions)
def read(source: Any, layout: str | None = None, **options: Any) -> Rankings:
    """The rankings in a file, a folder of Parquet parts, `-`, a data frame or an array.

    The options are the command line's, which docs/input.md explains. `items` may be a list.
    """
    reading = read_with_report(source, layout, **options)
    if reading.problems:
        warn(f"{source_name(source)}: {reading.summary()}; read_with_report lists them")
    return reading.rankings


@with_keywords_of(ReadOptions)
def read_with_report(source: Any, layout: str | None = None, **options: Any) -> Reading:
    """As `read`, with an account of how the source was understood, and its other columns."""
    return reader_of(source, Options.of(layout=layout, **options))()


def reader_of(source: Any, options: Options) -> Callable[..., Reading]:
    """A function that reads the source, which is opened once. It takes changes to the options."""
    if isinstance(options.items, str | os.PathLike):
        options = replace(options, items=read_item_names(options.items, options.encoding))
    file_notes: list[str] = []
    name = source_name(source)
    is_path = isinstance(source, str | os.PathLike) and os.fspath(source) != "-"
    path = os.path.realpath(source) if is_path else None
    with named(name):
        content, container = open_container(source, options, file_notes)

    def read(**changes: Any) -> Reading:
        chosen = options.changed(**changes)
        notes = file_notes.copy()
        faults = Faults(chosen.on_invalid, blank=None if chosen.known_items is None else set())
        parse = content
        with named(name):
            if changes.get("transpose") and isinstance(parse, Table):
                parse = transposed(parse, chosen, notes)
            parse = partial(parse_table, parse) if isinstance(parse, Table) else parse
            reading = assemble(parse(chosen, faults, notes), chosen, faults)
        warn_of_similar(reading.rankings.items)
        data = replace(reading.rankings, source=path)
        reading = replace(reading, rankings=data, container=container, notes=tuple(notes))
        return shortened(reading, chosen.truncate)

    return read


def read_item_names(path: str | os.PathLike[str], encoding: str | None) -> list[str]:
    check_encoding(encoding)
    with named(source_name(path)):
        content, _ = read_once(path, Source.open).text(encoding, [])
        names = [name_of(name) for _, name in numbered_lines(content)]
        limits.check("named items", len(names))
    return names
