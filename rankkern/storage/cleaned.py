"""Rankings in the notation, as CSV or Parquet that `read` takes back."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import BinaryIO

from rankkern.errors import OptionError
from rankkern.rankings.collection import Rankings
from rankkern.storage.contents import FORMAT_VERSION
from rankkern.support.cells import csv_cell, guard

# The first name of a ranking, if a spreadsheet would take it for the start of a formula.
_FORMULA_NAME = re.compile(r"\A[+\-@＋－＠＝].*?(?= [>=&] |\Z)", re.DOTALL)


def write_rankings(
    data: Rankings, others: Mapping[str, Sequence[str]], form: str, stream: BinaryIO
) -> None:
    """The columns are `id`, `ranking`, `count` unless every count is 1, and then `others`."""
    columns: dict[str, Sequence[str] | Sequence[int]] = {
        "id": [str(name) for name in data.ids.tolist()],
        "ranking": data.to_text(),
    }
    if (data.counts != 1).any():
        columns["count"] = data.counts.tolist()
    for name, cells in others.items():
        if name.lower() in columns:
            raise OptionError(f"the cleaned file has its own column {name.lower()!r}; rename yours")
        columns[name] = cells
    if form == "parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        about = {"format": FORMAT_VERSION, "kind": "rankings", "n_items": data.n_items}
        record = json.dumps({**about, "items": data.items})
        pq.write_table(pa.table(columns, metadata={"rankkern": record}), stream)
        return
    inert: dict[str, Callable[[str], str]] = {"id": guard, "ranking": _inert_ranking}
    texts = [map(inert.get(name, _inert_value), map(str, cells)) for name, cells in columns.items()]
    stream.write(_line([guard(name) for name in columns]))
    stream.writelines(map(_line, zip(*texts, strict=True)))


def _line(cells: Sequence[str]) -> bytes:
    return ",".join(map(csv_cell, cells)).encode() + b"\n"


def _inert_ranking(text: str) -> str:
    """The notation's own quotes do what an apostrophe does for an id."""
    return _FORMULA_NAME.sub(lambda name: '"' + name[0].replace('"', '""') + '"', text)


def _inert_value(text: str) -> str:
    """A label such as -1 is a number, and should stay one."""
    return text if re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", text) else guard(text)
