"""`rankkern.read`: any supported source to `Rankings`."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from rankkern.errors import RankkernError
from rankkern.rankings.collection import Rankings
from rankkern.rankings.faults import Faults
from rankkern.rankings.from_arrays import name_of
from rankkern.readers.assembly import Parser, assemble
from rankkern.readers.containers import open_container, source_name
from rankkern.readers.containers.transposing import transposed
from rankkern.readers.errors import Advice, Overruling, ReadError, as_typed, check_limit, named
from rankkern.readers.items import warn, warn_of_similar
from rankkern.readers.keywords import ReadOptions, with_keywords_of
from rankkern.readers.options import Options, check_encoding
from rankkern.readers.parsing import parse_table
from rankkern.readers.report import Reading, shortened
from rankkern.readers.source import Source, numbered_lines
from rankkern.readers.tables import Table
from rankkern.support.job_files import read_once

_TRIED_CELLS = 200_000  # of a table's first rows, on which advice is tried
_MOST_STEPS = 2  # errors after the first, whose advice may complete its own
_MOST_ADVICE = 6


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
        notes = file_notes.copy()
        with named(name):
            try:
                reading = _interpret(content, options, changes, notes)
            except ReadError as error:
                raise _with_tried_advice(error, content, options, changes) from None
        data = replace(reading.rankings, source=path, source_columns=reading.other_columns)
        reading = replace(reading, rankings=data, container=container, notes=tuple(notes))
        warn_of_similar(data.items)
        return shortened(reading, options.truncate)

    return read


def _interpret(
    content: Table | Parser, options: Options, changes: Mapping[str, Any], notes: list[str]
) -> Reading:
    options = options.changed(**changes)
    faults = Faults(options.on_invalid, blank=None if options.known_items is None else set())
    if not isinstance(content, Table):
        return assemble(content(options, faults, notes), options, faults)
    table = transposed(content, options, notes) if changes.get("transpose") else content
    return assemble(parse_table(table, options, faults, notes), options, faults)


def _with_tried_advice(
    error: ReadError, content: Table | Parser, options: Options, changes: Mapping[str, Any]
) -> ReadError:
    """The error with only the advice that works on the first rows, completed if need be."""
    advice = [offer for offer in error.offers if isinstance(offer, Advice)]
    if not advice or not isinstance(content, Table):
        return error
    table = content.first_rows(_TRIED_CELLS // len(content.names))
    # A doubtful header, invalid rows and left-out items have errors of their own, with a choice.
    table = replace(table, heading=replace(table.heading, assumed=False))
    lenient = {"on_invalid": "skip", "unranked": options.unranked or "unknown", "combine": None}
    failures: list[str] = []

    def completed(way: Advice, depth: int) -> list[Advice]:
        further = []
        try:
            reading = _interpret(table, options, {**changes, **lenient, **way}, [])
        except RankkernError as failure:
            why = getattr(failure, "cause", str(failure))
            offers = getattr(failure, "offers", ()) if depth else ()
            further = [more for more in offers if isinstance(more, Advice)]
        else:
            if len(reading.problems) <= len(reading.rankings.given):
                return [way]
            why = f"{reading.problems[0].place} is invalid: {reading.problems[0].cause}"
        if not isinstance(way, Overruling):
            failures.append(f"with {as_typed(way)}, {why}")
        further = [more for more in further if not ("layout" in way and "layout" in more)]
        if len(advice) == 1:
            longer = (completed(Advice(more.when, **way | more), depth - 1) for more in further)
            return list(chain(*longer))
        # The choice is between the error's own advice, so one likely way on is enough.
        likely = (more for more in further if not isinstance(more, Overruling))
        longer = (completed(Advice(way.when, **way | more), depth - 1) for more in likely)
        return next(filter(None, longer), [])

    with warnings.catch_warnings(action="ignore"):
        working = {as_typed(end): end for way in advice for end in completed(way, _MOST_STEPS)}
    cause = error.cause
    if failures and all(end.items() >= advice[-1].items() for end in working.values()):
        cause += f" (but {failures[0]})"  # all that is left, if anything, is the unlikely reading
    return ReadError(cause, *list(working.values())[:_MOST_ADVICE], place=error.place)


def read_item_names(path: str | os.PathLike[str], encoding: str | None) -> list[str]:
    check_encoding(encoding)
    with named(source_name(path)):
        content, _ = read_once(path, Source.open).text(encoding, [])
        names = [name_of(name) for _, name in numbered_lines(content)]
        check_limit("named items", len(names))
    return names
