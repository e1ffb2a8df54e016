"""A table of results or of rankings, as CSV or Parquet."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, count
from typing import Any, BinaryIO

from rankkern import __version__
from rankkern.storage.contents import FORMAT_VERSION
from rankkern.support.cells import csv_cell, guard

Batch = Mapping[str, Sequence[Any]]

_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?")  # a class such as -1 is no formula
# The first name of a ranking, if a spreadsheet would take it for the start of a formula.
_FORMULA_NAME = re.compile(r"\A[+\-@＋－＠＝].*?(?= [>=&] |\Z)", re.DOTALL)


def write_table(
    columns: Mapping[str, Sequence[Any]], form: str, stream: BinaryIO, **about: Any
) -> None:
    """Parquet keeps `about`. With `kind="rankings"`, `id` and `ranking` are text for `read`."""
    write_batches([columns], form, stream, **about)


def write_batches(batches: Iterable[Batch], form: str, stream: BinaryIO, **about: Any) -> None:
    """One table from at least one batch of rows, of which only one is held at a time."""
    with table_writer(form, stream, **about) as write:
        for columns in batches:
            write(columns)


@contextmanager
def table_writer(form: str, stream: BinaryIO, **about: Any) -> Iterator[Callable[[Batch], None]]:
    """A function to call with each batch of rows, at least once."""
    if form == "parquet":
        yield from _parquet_writer(stream, about)
        return
    formatters: dict[str, Any] = (
        {"id": guard, "ranking": _ranking} if about.get("kind") == "rankings" else {}
    )
    calls = count()

    def write(columns: Batch) -> None:
        texts = (map(formatters.get(name, _text), cells) for name, cells in columns.items())
        for row in chain(
            ([map(_text, columns)] if next(calls) == 0 else []), zip(*texts, strict=True)
        ):
            stream.write(",".join(map(csv_cell, row)).encode() + b"\n")

    yield write


def _parquet_writer(stream: BinaryIO, about: dict[str, Any]) -> Iterator[Callable[[Batch], None]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    record = {"format": FORMAT_VERSION, **(about or {"written_by": f"rankkern {__version__}"})}
    writer = table = None
    with ExitStack() as stack:

        def write(columns: Batch) -> None:
            nonlocal writer, table
            table = pa.table(dict(columns), metadata={"rankkern": json.dumps(record)})
            if len(table):  # a batch without rows has no types
                writer = writer or stack.enter_context(pq.ParquetWriter(stream, table.schema))
                writer.write_table(table)

        yield write
        if writer is None:
            pq.write_table(table, stream)


def _text(value: Any) -> str:
    return guard(value) if isinstance(value, str) and not _NUMBER.fullmatch(value) else str(value)


def _ranking(text: str) -> str:
    """The notation's own quotes do what an apostrophe does for an id."""
    return _FORMULA_NAME.sub(lambda name: '"' + name[0].replace('"', '""') + '"', text)
