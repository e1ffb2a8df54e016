"""Tell what kind of file a source is, and open it. A library is imported when it is needed."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from rankkern.errors import DataError
from rankkern.readers.assembly import Parser
from rankkern.readers.ballots import abif, blt, preflib
from rankkern.readers.containers import frames, matrices, plain
from rankkern.readers.containers.delimited import read_delimited
from rankkern.readers.containers.parquet import read_parquet
from rankkern.readers.containers.statistics import read_statistics
from rankkern.readers.containers.transposing import read_gct, transposed
from rankkern.readers.containers.workbooks import read_workbook
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.options import ROLES, Options
from rankkern.readers.source import Source, blank_out, line_at
from rankkern.readers.tables import Table

_BALLOTS = {"preflib": preflib, "blt": blt, "abif": abif}
_FOR_TABLES = (*ROLES, "columns", "sheet", "cell_separator", "tie_separator", "screens", "levels")


def source_name(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if os.fspath(source) == "-" else str(os.fspath(source))
    return "the data"


def open_container(source: Any, options: Options, notes: list[str]) -> tuple[Table | Parser, str]:
    """The content, and a short description of its form."""
    details: list[str] = []
    content = _open(source, options, notes, details)
    if not isinstance(content, Table):
        options.forbid(_FOR_TABLES, f"a {details[0]} file has no named columns")
        return content, ", ".join(details)
    if not content.container.startswith("Excel"):
        options.forbid(["sheet"], f"this is {content.container}, not a workbook")
    if options.layout in _BALLOTS:
        options.forbid(["layout"], f"this is {content.container}, and that layout is for text")
    if options.transpose and content.heading.tool != "GCT":
        content = transposed(content, options, notes)
    if content.heading.tool not in ("", "TREC", "GCT"):
        details.insert(0, f"{content.heading.tool} export")
    return content, ", ".join([content.container, *details])


def _open(source: Any, options: Options, notes: list[str], details: list[str]) -> Table | Parser:
    is_path = isinstance(source, str | os.PathLike)
    if is_path and os.fspath(source) != "-" and os.path.isdir(source):
        return read_parquet(Path(source), options)
    if not is_path and not hasattr(type(source), "read"):
        if type(source).__module__.startswith("scipy.sparse"):
            details.append(f"SciPy {type(source).__name__}")
            return partial(matrices.parse_sparse, source, 0)
        return frames.read_object(source, options)

    file = Source.open(source)
    content = file.content
    if file.gzipped:
        details.append("gzip")
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or file.suffix != ".csv"):
        return read_parquet(content, options)
    if content.startswith(b"PK\x03\x04"):
        return read_workbook(content, options, notes)
    if content.startswith(b"\x93NUMPY"):
        return matrices.read_npy(content, options)
    if content.startswith((b"$FL2", b"$FL3", b"<stata_dta>")) or file.suffix == ".dta":
        return read_statistics(content, options)

    content, encoding = file.text(options.encoding, notes)
    details[:0] = [encoding] if encoding.upper() != "UTF-8" else []
    content = blank_out(content, options.skip_lines or 0)
    return _open_text(content, file.suffix, options, notes, details)


def _open_text(
    content: bytes, suffix: str, options: Options, notes: list[str], details: list[str]
) -> Table | Parser:
    _refuse_pabulib(content)
    layout = options.layout or _ballot_layout(content, suffix, options)
    if layout in _BALLOTS:
        options.forbid(["transpose"], "each line is a ballot")
        if layout == "preflib" and preflib.is_old(content):
            details.insert(0, "layout before 2022")
        details.insert(0, "PrefLib" if layout == "preflib" else layout.upper())
        return partial(_BALLOTS[layout].parse, content)
    if content[:14].lower() == b"%%matrixmarket":
        details.insert(0, "Matrix Market")
        return partial(matrices.parse_sparse, matrices.read_matrix_market(content), 1)
    if suffix == ".gct" or re.match(rb"#1\.[23]\s++[0-9]++[ \t]++[0-9]", content):
        return read_gct(content, options, notes)
    if plain.is_json(content, suffix):
        return plain.read_json(content, options, notes)
    if layout == "trec" or (layout in (None, "long") and plain.is_trec(content)):
        return plain.read_trec(content)
    if plain.is_lines(content, suffix, options):
        options.forbid(ROLES, "a file with a ranking on each line has no columns")
        return plain.read_lines(content)
    return read_delimited(content, options, notes)


def _refuse_pabulib(content: bytes) -> None:
    """Its votes are a table at the end, which can be read by itself."""
    if re.match(rb"\s*+META\s++key;value", content) and (
        votes := re.search(rb"(?m)^VOTES", content)
    ):
        cause = "it is in Pabulib's format, which rankkern does not read"
        if re.search(rb"(?m)^vote_type;ordinal", content):
            table = {"skip_lines": line_at(content, votes.start()), "delimiter": ";"}
            lists = {"columns": "vote", "cell_separator": ",", "unranked": "last"}
            raise ReadError(cause, Advice("for its votes", **table, **lists))
        raise DataError(cause)


def _ballot_layout(content: bytes, suffix: str, options: Options) -> str | None:
    if suffix in (".blt", ".abif"):
        return suffix[1:]
    if suffix in preflib.SUFFIXES or preflib.is_preflib(content):
        return "preflib"
    if options.given("delimiter", "header", "columns"):
        return None
    return "blt" if blt.is_blt(content) else "abif" if abif.is_abif(content) else None
