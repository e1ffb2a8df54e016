"""`rankkern.read`: any supported source to `Rankings`."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from rankkern.errors import DataError, RowError
from rankkern.rankings.collection import Rankings, row_numbers
from rankkern.rankings.faults import Faults
from rankkern.rankings.from_arrays import name_of
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.readers import grouped, limits, preflib, wide
from rankkern.readers.containers import open_container, source_name
from rankkern.readers.detection import make_plan
from rankkern.readers.errors import Offers, ReadError, named
from rankkern.readers.items import warn, warn_of_similar
from rankkern.readers.numbers import read_counts, read_weights
from rankkern.readers.options import Options, ReadOptions, check_encoding
from rankkern.readers.others import OtherColumns
from rankkern.readers.report import Problem, Reading, shortened
from rankkern.readers.source import Source, numbered_lines
from rankkern.readers.tables import Table, as_array, as_texts
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.cells import unguard, unguard_all


@dataclass(frozen=True)
class _Parsed:
    """`rows` lacks the skipped rankings, which `ids`, `counts` and `place` still count."""

    layout: str
    columns: tuple[str, ...]
    rows: Rows
    names: list[str]
    ids: Array
    counts: Ints
    weights: Floats | None
    place: Callable[[int], str]
    others: Callable[[Ints], Mapping[str, Array]]


def read(source: Any, layout: str | None = None, **options: Unpack[ReadOptions]) -> Rankings:
    """Read rankings from a file, a folder of Parquet parts, `-`, a data frame or an array.

    `layout` and the options are the command line's, such as `unranked="last"` and `columns="g*"`;
    docs/input.md explains them. `items` is a list of names, or a file with one on each line.

    - What a row leaves out: `unranked`, `missing`, `n_items`, `items`, `truncate`, `on_invalid`.
    - Columns: `columns`, `id_column`, `label`, `count_column`, `weight_column`, `expand_counts`,
      `optional`, `aside`, `known_items`.
    - Long tables and pairs: `item_column`, `rank_column`, `score_column`, `winner_column`,
      `loser_column`, `left_column`, `right_column`, `outcome_column`.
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
      `loser_column`, `left_column`, `right_column`, `outcome_column`.
    - The file: `sheet`, `header`, `header_rows`, `skip_lines`, `delimiter`, `decimal`, `encoding`.
    """
    return reader_of(source, layout=layout, **options)()


def reader_of(source: Any, **options: Any) -> Callable[..., Reading]:
    """Open a source once. The function reads it, with another `layout` or `unranked` if given."""
    length = options.pop("truncate", None)
    chosen = Options.of(**options)
    if isinstance(chosen.items, str | os.PathLike):
        chosen = replace(chosen, items=read_item_names(chosen.items, chosen.encoding))
    notes: list[str] = []
    name = source_name(source)
    with named(name):
        content, container = open_container(source, chosen, notes)
    return lambda **changes: shortened(
        _interpret(name, content, container, replace(chosen, **changes), notes.copy()), length
    )


def _interpret(
    name: str, content: Table | preflib.Ballots, container: str, chosen: Options, notes: list[str]
) -> Reading:
    faults = Faults(chosen.on_invalid, blank=None if chosen.known_items is None else set())
    with named(name):
        if isinstance(content, Table):
            parsed = _parse_table(content, chosen, faults, notes)
        else:
            parsed = _parse_preflib(content, chosen, faults, notes)
        problems = _problems(parsed, faults)
        if not len(parsed.rows) and not faults.blank:
            first = "".join(
                f"; the first to be skipped was {p.place}: {p.cause}" for p in problems[:1]
            )
            raise DataError(f"it holds no rankings{first}")
        data, kept = _assemble(parsed, chosen, faults)
    warn_of_similar(data.items)
    others, weights = parsed.others(kept), None if parsed.weights is None else parsed.weights[kept]
    return Reading(
        data, parsed.layout, container, parsed.columns, tuple(notes), problems, others, weights
    )


def read_item_names(path: str | os.PathLike[str], encoding: str | None) -> list[str]:
    check_encoding(encoding)
    with named(source_name(path)):
        content, _ = Source.open(path).text(encoding, [])
        names = [name_of(name) for _, name in numbered_lines(content)]
        limits.check("named items", len(names))
    return names


@contextmanager
def _placed(place: Callable[[int], str], offers: Offers = ()) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise ReadError(error.cause, offers, place(error.row)) from None


def _parse_table(table: Table, options: Options, faults: Faults, notes: list[str]) -> _Parsed:
    if not len(table):
        raise DataError("it holds no rankings")
    if table.broken and options.on_invalid == "error":  # it explains a header that makes no sense
        with _placed(table.place):
            faults.reject(*next(iter(table.broken.items())))
    if table.container == "CSV" and table.names[:2] == ["id", "ranking"]:
        heading = replace(table.heading, names=list(map(unguard, table.names)))
        table = replace(table, heading=heading, guarded=True)
    plan = make_plan(table, options, notes)
    id_at = plan.roles.get("id_column")
    groups = None
    if plan.layout in ("long", "pairs"):
        groups = grouped.Groups.by(table, id_at)
    place = table.place if groups is None else groups.place
    reject = faults.reject if groups is None else groups.rejecter(faults)

    with _placed(place):
        for row, cause in table.broken.items():
            reject(row, cause)
        if groups is None:
            cells = {role: table.columns[at] for role, at in plan.roles.items()}
        else:
            cells = grouped.check_groups(groups, plan, options, faults)
        counts: Ints = np.ones(len(table if groups is None else groups.ids), dtype=np.int64)
        weights = None
        if "count_column" in cells:
            counts = read_counts(cells["count_column"], options.decimal, faults.reject)
        if "weight_column" in cells:
            weights = read_weights(cells["weight_column"], options.decimal, faults.reject)
        if groups is None:
            rows, names = wide.read_rows(table, plan, options, faults, notes)
            ids = (
                row_numbers(len(table))
                if id_at is None
                else as_array(as_texts(table.columns[id_at]))
            )
            if table.guarded:
                ids = unguard_all(ids)
        else:
            read_rows = grouped.read_long if plan.layout == "long" else grouped.read_pairs
            rows, names = read_rows(groups, plan, options, faults, notes)
            ids = np.array(groups.ids, dtype=object)

    def others(kept: Ints) -> OtherColumns:
        return OtherColumns(table, plan, options, groups, kept)

    columns = tuple(table.names[at] for at in plan.columns)
    return _Parsed(plan.layout, columns, rows, names, ids, counts, weights, place, others)


def _parse_preflib(
    ballots: preflib.Ballots, options: Options, faults: Faults, notes: list[str]
) -> _Parsed:
    def place(row: int) -> str:
        return f"row {row + 1} (line {ballots.body[row][0]})"

    names = preflib.item_names(ballots, notes)
    with _placed(place):
        rows, counts = preflib.parse(ballots, names, options, faults)
    voters = sum(counts.tolist())
    if ballots.voters not in (None, voters) and len(rows) and not faults.skipped:
        warn(f"the file announces {ballots.voters:,} voters but holds {voters:,}; is it cut short?")
    return _Parsed(
        "preflib", (), rows, names, row_numbers(len(counts)), counts, None, place, lambda _: {}
    )


def _problems(parsed: _Parsed, faults: Faults) -> tuple[Problem, ...]:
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


def _assemble(parsed: _Parsed, options: Options, faults: Faults) -> tuple[Rankings, Ints]:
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
    with _placed(place := lambda row: parsed.place(int(kept[row]))):
        data = data.over(items, options.n_items)
    if options.unranked is None and parsed.layout not in ("text", "pairs"):
        with _placed(place, [{"unranked": "last"}, {"unranked": "unknown"}]):
            data = replace(data, must_be_complete=True).over(None, data.n_items)
    if faults.blank:
        blank = sorted(faults.blank)
        rows = data.rows.followed_by(Rows.of([Shape(())], [0] * len(blank), np.zeros(0, np.int32)))
        order = np.argsort(kept := np.append(kept, blank))
        data = replace(data, rows=rows, ids=parsed.ids[kept], counts=parsed.counts[kept])[order]
        data, kept = replace(data, must_be_complete=False), kept[order]
    if options.expand_counts:
        data, kept = data.expand_counts(), np.repeat(kept, data.counts)
        if not len(data):
            raise DataError("it holds no rankings, since every count is 0")
    return data, kept
