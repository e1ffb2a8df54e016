"""`rankkern.read`: any supported file to `Rankings`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError, RowError
from rankkern.rankings.collection import Rankings, is_last
from rankkern.rankings.from_arrays import name_of
from rankkern.readers import LAYOUTS, layouts, preflib
from rankkern.readers.columns import default_id_column, find_column, pick_columns, resolve_layout
from rankkern.readers.report import Reading
from rankkern.readers.source import Source, numbered_lines
from rankkern.readers.tables import Table, read_delimited, read_parquet
from rankkern.support.arrays import Ints


def read(
    path: str | os.PathLike[str],
    layout: str | None = None,
    *,
    unranked: str | None = None,
    missing: str | float | None = None,
    columns: str | Sequence[str] | None = None,
    id_column: str | None = None,
    label: str | None = None,
    count_column: str | None = None,
    expand_counts: bool = False,
    n_items: int | None = None,
    items: str | os.PathLike[str] | Sequence[Any] | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
) -> Rankings:
    """Read CSV, Parquet, text or PrefLib, plain or gzipped. `-` is standard input.

    The options are the command line's; docs/input.md explains them. `items` is a list of names, or
    a file with one on each line.
    """
    if layout is not None and layout not in LAYOUTS:
        raise OptionError(f"there is no --layout {layout!r}; choose from {', '.join(LAYOUTS)}")
    is_last(unranked)
    if isinstance(items, str | os.PathLike):
        items = read_item_names(items, encoding)
    marker = None if missing is None else name_of(missing).strip()
    roles = {"--id-column": id_column, "--label": label, "--count-column": count_column}

    source = Source.open(path)
    is_parquet = source.content.startswith(b"PAR1") or source.suffix == ".parquet"
    text = "" if is_parquet else source.text(encoding)
    if layout is None and (source.suffix in preflib.SUFFIXES or preflib.is_preflib(text)):
        layout = "preflib"
    by_lines = layout == "preflib" or (layout in (None, "text") and _is_lines(source, text, header))
    for option, value in (roles | {"--columns": columns}).items():
        if by_lines and value is not None:
            raise OptionError(f"{option} needs a table, but {source.name} has no columns")

    lines: list[int] | None
    if layout == "preflib":
        data, lines = preflib.read_preflib(source.name, text, unranked)
    elif by_lines:
        lines = [number for number, _ in numbered_lines(text)]
        _require_rows(source, len(lines))
        with _placed(source, lines):
            data = layouts.from_text([line for _, line in numbered_lines(text)], unranked, marker)
    else:
        table = (
            read_parquet(source) if is_parquet else read_delimited(source, text, delimiter, header)
        )
        lines = table.lines
        _require_rows(source, len(table.columns[0]) if table.columns else 0)
        with _placed(source, lines):
            data = _from_table(table, layout, columns, roles, unranked, marker)
    _require_rows(source, len(data))
    with _placed(source, lines):
        data = data.over(items, n_items)
    return data.expand_counts() if expand_counts else data


def read_with_report(source: Any, **options: Any) -> Reading:
    """As `read`, with an account of how the source was understood."""
    return Reading(read(source, **options), options.get("layout") or "", "", (), (), (), {})


def read_item_names(path: str | os.PathLike[str], encoding: str | None) -> list[str]:
    return [name for _, name in numbered_lines(Source.open(path).text(encoding))]


def _is_lines(source: Source, text: str, header: bool | None) -> bool:
    """One ranking per line: a .txt file, or a pipe that starts with a ranking and no header."""
    first_line = text.lstrip()[:10_000].partition("\n")[0].lower()
    if header or "ranking" in first_line.replace(",", " ").replace('"', " ").split():
        return False
    return source.suffix == ".txt" or (not source.suffix and bool(set(first_line) & set(">=")))


def _require_rows(source: Source, count: int) -> None:
    if count == 0:
        raise DataError(f"{source.name} holds no rankings")


@contextmanager
def _placed(source: Source, lines: list[int] | None) -> Iterator[None]:
    """Say in which file, and on which line, an error lies."""
    try:
        yield
    except RowError as error:
        line = "" if lines is None else f" (line {lines[error.row]})"
        raise DataError(f"{source.name}, row {error.row + 1}{line}: {error.cause}") from None
    except DataError as error:
        raise DataError(f"{source.name}: {error}") from None


def _from_table(
    table: Table,
    layout: str | None,
    columns: str | Sequence[str] | None,
    roles: dict[str, str | None],
    unranked: str | None,
    missing: str | None,
) -> Rankings:
    taken = {role: find_column(table, name, role) for role, name in roles.items() if name}
    id_at = taken.get("--id-column", default_id_column(table))
    if columns is None:
        # A column with no name and no value is only a delimiter at the end of each line.
        pairs = enumerate(zip(table.names, table.columns, strict=True))
        candidates = [at for at, (name, cells) in pairs if name or (cells != "").any()]
    else:
        candidates = pick_columns(table, columns)
    candidates = [at for at in candidates if at != id_at and at not in taken.values()]

    layout, picked = resolve_layout(table, candidates, layout, picked=columns is not None)
    if layout == "text":
        data = layouts.from_text_column(table, picked[0], unranked, missing)
    elif layout == "order":
        data = layouts.from_order(table, picked, unranked, missing)
    else:
        data = layouts.from_numbers(table, picked, layout, unranked, missing)
    if id_at is not None:
        ids = [name_of(cell) for cell in table.columns[id_at].tolist()]
        data = replace(data, ids=np.array(ids, dtype=object))
    if "--count-column" in taken:
        data = replace(data, counts=_counts(table.columns[taken["--count-column"]].tolist()))
    return data


def _counts(cells: list[Any]) -> Ints:
    texts = [name_of(cell).removesuffix(".0") for cell in cells]
    for row, text in enumerate(texts):
        if not text.isdecimal() or len(text) > 18:
            raise RowError(row, f"the count {text!r} is not a whole number of at least 0")
    return np.array([int(text) for text in texts], dtype=np.int64)
