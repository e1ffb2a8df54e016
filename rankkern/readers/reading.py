"""`rankkern.read`: any supported source to `Rankings`."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.collection import Rankings
from rankkern.rankings.faults import Faults
from rankkern.rankings.from_arrays import name_of
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.readers import limits
from rankkern.readers.containers import open_container, source_name
from rankkern.readers.containers.source import Source, numbered_lines
from rankkern.readers.containers.transposing import transposed
from rankkern.readers.errors import named, placed
from rankkern.readers.items import warn, warn_of_similar
from rankkern.readers.options import Options, ReadOptions, check_encoding
from rankkern.readers.parsed import Parsed, Parser
from rankkern.readers.parsing import parse_table
from rankkern.readers.report import Problem, Reading, shortened
from rankkern.readers.tables import Table
from rankkern.support.arrays import Ints
from rankkern.support.job_files import read_once


def read(source: Any, layout: str | None = None, **options: Unpack[ReadOptions]) -> Rankings:
    """Read rankings from a file, a folder of Parquet parts, `-`, a data frame or an array.

    `layout` and the options are the command line's, such as `unranked="last"` and `columns="g*"`;
    docs/input.md explains them. `items` is a list of names, or a file with one on each line.

    - What a row leaves out: `unranked`, `missing`, `n_items`, `items`, `truncate`, `on_invalid`.
    - Columns: `columns`, `id_column`, `label`, `count_column`, `weight_column`, `expand_counts`,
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
    - Columns: `columns`, `id_column`, `label`, `count_column`, `weight_column`, `expand_counts`,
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
        problems = _problems(parsed, faults)
        if not len(parsed.rows) and not faults.blank:
            first = "".join(
                f"; the first to be skipped was {p.place}: {p.cause}" for p in problems[:1]
            )
            raise DataError(f"it holds no rankings{first}")
        data, kept = _assemble(parsed, chosen, faults)
    warn_of_similar(data.items)
    others = parsed.others(kept)
    weights = None if parsed.weights is None else parsed.weights[kept]
    return Reading(
        data, parsed.layout, container, parsed.columns, tuple(notes), problems, others, weights
    )


def read_item_names(path: str | os.PathLike[str], encoding: str | None) -> list[str]:
    check_encoding(encoding)
    with named(source_name(path)):
        content, _ = read_once(path, Source.open).text(encoding, [])
        names = [name_of(name) for _, name in numbered_lines(content)]
        limits.check("named items", len(names))
    return names


def _problems(parsed: Parsed, faults: Faults) -> tuple[Problem, ...]:
    return tuple(
        Problem(
            parsed.place(row),
            str(parsed.ids[row]),
            "skipped" if row in faults.skipped else "repaired",
            faults.skipped.get(row) or faults.repaired[row],
        )
        for row in sorted(faults.skipped.keys() | faults.repaired.keys())
        if row not in (faults.blank or ())
    )


def _assemble(parsed: Parsed, options: Options, faults: Faults) -> tuple[Rankings, Ints]:
    """The rankings, and which of the source's each one is."""
    limits.check("named items", len(parsed.names))
    items: Any = options.items
    names = parsed.names or list(options.known_items or ())
    if not names and not (options.n_items or (items is not None and len(items))):
        raise DataError("it names no item; declare them with --items or --n-items")
    kept = np.flatnonzero(faults.kept(len(parsed.ids)))
    ids, counts = parsed.ids, parsed.counts
    if faults.skipped:
        ids, counts = ids[kept], counts[kept]
    data = replace(Rankings.assemble(parsed.rows, names, False, ids), counts=counts)
    with placed(place := lambda row: parsed.place(int(kept[row]))):
        data = data.over(items, options.n_items)
    if options.unranked is None and parsed.needs_unranked:
        with placed(place, [{"unranked": "last"}, {"unranked": "unknown"}]):
            data = replace(data, must_be_complete=True).over(None, data.n_items)
    if faults.blank:
        blank = sorted(faults.blank)
        rows = data.rows.followed_by(Rows.of([Shape(())], [0] * len(blank), np.zeros(0, np.int32)))
        order = np.argsort(kept := np.append(kept, blank))
        data = replace(data, written=rows, ids=parsed.ids[kept], counts=parsed.counts[kept])[order]
        data = replace(data, must_be_complete=False)
        kept = kept[order]
    if options.expand_counts:
        data, kept = data.expand_counts(), np.repeat(kept, data.counts)
        if not len(data):
            raise DataError("it holds no rankings, since every count is 0")
    return data, kept
