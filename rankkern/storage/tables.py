"""A table of results or of rankings, as CSV or Parquet."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, BinaryIO

from rankkern import __version__
from rankkern.errors import OptionError
from rankkern.rankings.collection import Rankings
from rankkern.storage.contents import FORMAT_VERSION
from rankkern.support.cells import csv_cell, guard

_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?")  # a class such as -1 is no formula
# The first name of a ranking, if a spreadsheet would take it for the start of a formula.
_FORMULA_NAME = re.compile(r"\A[+\-@＋－＠＝].*?(?= [>=&] |\Z)", re.DOTALL)


def write_table(
    columns: Mapping[str, Sequence[Any]], form: str, stream: BinaryIO, **about: Any
) -> None:
    """Parquet keeps `about`. With `kind="rankings"`, `id` and `ranking` are text for `read`."""
    write_batches([columns], form, stream, **about)


def write_batches(
    batches: Iterable[Mapping[str, Sequence[Any]]], form: str, stream: BinaryIO, **about: Any
) -> None:
    """One table from at least one batch of rows, of which only one is held at a time."""
    if form == "parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        record = {"format": FORMAT_VERSION, **(about or {"written_by": f"rankkern {__version__}"})}
        tables = (pa.table(dict(x), metadata={"rankkern": json.dumps(record)}) for x in batches)
        with pq.ParquetWriter(stream, (first := next(tables)).schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
        return
    own: dict[str, Any] = (
        {"id": guard, "ranking": _ranking} if about.get("kind") == "rankings" else {}
    )
    for number, columns in enumerate(batches):
        texts = (map(own.get(name, _text), cells) for name, cells in columns.items())
        for row in chain([map(_text, columns)] * (number == 0), zip(*texts, strict=True)):
            stream.write(",".join(map(csv_cell, row)).encode() + b"\n")


def write_rankings(
    data: Rankings, others: Mapping[str, Sequence[Any]], form: str, stream: BinaryIO
) -> None:
    """For `read` to take back: `id`, `ranking`, `count` unless each is 1, and then `others`."""
    columns: dict[str, Any] = {"id": list(map(str, data.ids.tolist())), "ranking": data.to_text()}
    if (data.counts != 1).any():
        columns["count"] = data.counts.tolist()
    for name, cells in others.items():
        if name.lower() in columns:
            raise OptionError(f"the cleaned file has its own column {name.lower()!r}; rename yours")
        columns[name] = cells
    write_table(columns, form, stream, kind="rankings", n_items=data.n_items, items=data.items)


def _text(value: Any) -> str:
    return guard(value) if isinstance(value, str) and not _NUMBER.fullmatch(value) else str(value)


def _ranking(text: str) -> str:
    """The notation's own quotes do what an apostrophe does for an id."""
    return _FORMULA_NAME.sub(lambda name: '"' + name[0].replace('"', '""') + '"', text)
