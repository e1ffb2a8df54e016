"""Tell what kind of file a source is, and open it."""

import os
from pathlib import Path
from typing import Any

from rankkern.readers import plain, preflib
from rankkern.readers.delimited import read_delimited
from rankkern.readers.frames import read_object, read_parquet
from rankkern.readers.options import ROLES, Options
from rankkern.readers.source import Source, blank_out
from rankkern.readers.tables import Table
from rankkern.readers.workbooks import read_workbook


def source_name(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if os.fspath(source) == "-" else str(os.fspath(source))
    return "the data"


def open_container(
    source: Any, options: Options, notes: list[str]
) -> tuple[Table | preflib.Ballots, str]:
    """The content, and a short description of its form."""
    is_path = isinstance(source, str | os.PathLike)
    if is_path and os.fspath(source) != "-" and os.path.isdir(source):
        return _described(read_parquet(Path(source)), options, [])
    if not is_path and not hasattr(type(source), "read"):
        return _described(read_object(source, options), options, [])

    file = Source.open(source)
    details = ["gzip"] * file.gzipped
    if file.content.startswith(b"PAR1") and (
        file.content.endswith(b"PAR1") or file.suffix != ".csv"
    ):
        return _described(read_parquet(file.content), options, details)
    if file.content.startswith(b"PK\x03\x04"):
        return _described(read_workbook(file.content, options, notes), options, details)

    content, encoding = file.text(options.encoding, notes)
    content = blank_out(content, options.skip_lines or 0)
    details = [encoding] * (encoding.upper() != "UTF-8") + details
    layout = options.layout
    if layout == "preflib" or (
        layout is None and (file.suffix in preflib.SUFFIXES or preflib.is_preflib(content))
    ):
        options.forbid([*ROLES, "columns", "sheet"], "a PrefLib file has no columns")
        ballots = preflib.split(content)
        return ballots, ", ".join(["PrefLib", *["layout before 2022"] * ballots.old, *details])
    if layout == "trec" or (layout in (None, "long") and plain.is_trec(content)):
        table = plain.read_trec(content)
    elif plain.is_lines(content, file.suffix, options):
        options.forbid(ROLES, "a file with a ranking on each line has no columns")
        table = plain.read_lines(content)
    else:
        table = read_delimited(content, options, notes)
    return _described(table, options, details)


def _described(table: Table, options: Options, details: list[str]) -> tuple[Table, str]:
    if not table.container.startswith("Excel"):
        options.forbid(["sheet"], f"this is {table.container}, not a workbook")
    if options.layout == "preflib":
        options.forbid(["layout"], f"this is {table.container}, and PrefLib files are text")
    if table.heading.tool not in ("", "TREC"):
        details = [f"{table.heading.tool} export", *details]
    return table, ", ".join([table.container, *details])
