"""A table of results, as CSV or Parquet."""

import json
import re
from collections.abc import Mapping
from typing import Any, BinaryIO

from rankkern import __version__
from rankkern.support.cells import csv_cell, guard

TABLE_VERSION = 1

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")  # a class such as -1 is no formula


def write_table(columns: Mapping[str, list[Any]], form: str, stream: BinaryIO) -> None:
    if form == "parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        about = {"format": TABLE_VERSION, "written_by": f"rankkern {__version__}"}
        table = pa.table(dict(columns), metadata={"rankkern": json.dumps(about)})
        pq.write_table(table, stream)
        return

    def cell(value: Any) -> str:
        plain = not isinstance(value, str) or _NUMBER.fullmatch(value)
        return str(value) if plain else csv_cell(guard(value))

    for row in (columns, *zip(*columns.values(), strict=True)):
        stream.write((",".join(map(cell, row)) + "\n").encode())
