"""Text with no header: a ranking on each line, a TREC run, JSON Lines or one JSON array."""

import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.rankings.texts import Texts
from rankkern.readers.containers.frames import column_of
from rankkern.readers.errors import UnusedColumns, check_limit, some
from rankkern.readers.headers import HEAD, Heading
from rankkern.readers.options import LAYOUT_ROLES, Options
from rankkern.readers.source import LINE_END, numbered_lines
from rankkern.readers.spelling import TELLING, is_place, simplified
from rankkern.readers.tables import SAMPLE, Table, blank, from_records
from rankkern.spelling import option
from rankkern.support.numbers import is_number

_JSON = re.compile(rb'\s*+(?:\[\s*+\[\s*+"|(?:\[\s*+)?\{\s*+"[^"]*+"\s*+:)')
_TREC_LINE = re.compile(r"\S++\s++Q0\s++\S++\s++\d++\s++\S++\s++\S++")
_TREC_COLUMNS = ["qid", "Q0", "doc", "rank", "score", "tag"]
_LAYOUT_KEYS = {header for headers in TELLING.values() for header in headers}
_NOT_ROWS = (
    "it is nested JSON, with no plain object for each row; save one on each line, as pandas does "
    "with to_json(orient='records', lines=True)"
)
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)  # numbers keep every digit


def is_lines(content: bytes, suffix: str, options: Options) -> bool:
    """A .txt file or a stream, unless it starts like a table."""
    if options.header or options.layout not in (None, "text") or suffix not in ("", ".txt"):
        return False
    if options.given("delimiter", "header_rows", "columns", "transpose", "cell_separator"):
        return False
    lines = [line[:1000].lower() for _, line in islice(numbered_lines(content), HEAD)]
    for line in lines:
        if re.search(r'(^|[,;\t|])\s*"?ranking"?\s*($|[,;\t|])|^"?sep=|^"[^"]*" "', line):
            return False
        if re.search("[>=<&]", line):
            return True
        if re.search("[,;\t|]", line) and not (options.layout and suffix):
            return False
    return bool(suffix or options.layout)


def read_lines(content: bytes) -> Table:
    data = np.frombuffer(content, np.uint8)
    chunks = []
    start = 0
    while start < len(content):
        end = LINE_END.search(content, start + 2**20)
        piece = data[start : end.end() if end else len(content)]
        cuts = np.ones(len(piece) + 1, dtype=np.bool_)
        cuts[1:-1] = piece[:-1] == ord("\n")
        if content.find(b"\r", start, start + len(piece)) >= 0:
            cuts[1:-1] |= (piece[:-1] == ord("\r")) & (piece[1:] != ord("\n"))
        chunks.append((piece, np.flatnonzero(cuts).astype(np.int32)))
        start += len(piece)
    lines = cache(lambda: [number for number, _ in numbered_lines(content)])
    return Table(Heading(["ranking"]), [Texts(tuple(chunks))], "text", lines).without_blank_rows()


def is_trec(content: bytes) -> bool:
    return _TREC_LINE.match(next(_without_comments(content), (0, ""))[1]) is not None


def read_trec(content: bytes) -> Table:
    """As trec_eval does, this passes over comments and over any field after the run's tag."""
    records = ((number, line.split()[:6]) for number, line in _without_comments(content))
    table = from_records(Heading(_TREC_COLUMNS, tool="TREC"), records, "TREC run", [])
    cause = f"a line of a TREC run has the six fields {' '.join(_TREC_COLUMNS)}"
    table.broken.update(dict.fromkeys(np.flatnonzero(blank(table.columns[-1])).tolist(), cause))
    return table


def _without_comments(content: bytes) -> Iterator[tuple[int, str]]:
    return (line for line in numbered_lines(content) if not line[1].startswith("#"))


def is_json(content: bytes, suffix: str) -> bool:
    return suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(content) is not None


def read_json(content: bytes, options: Options, notes: list[str]) -> Table:
    numbered = list(numbered_lines(content))
    try:
        whole = _DECODER.decode(content.decode())
    except (ValueError, RecursionError) as error:
        if numbered and not numbered[0][1].endswith(("}", "]")):
            raise DataError(f"it is not valid JSON: {error}") from None
        records = [_decoded(*line) for line in numbered]
        places = [number for number, _ in numbered]
        word = "line"
    else:
        is_array = isinstance(whole, list) and all(
            isinstance(record, dict | list) for record in whole
        )
        records = whole if is_array else [whole]
        places = list(range(1, len(records) + 1))
        word = "record"

    records = [record if isinstance(record, dict) else {"ranking": record} for record in records]
    nested = {key for record in records for key, cell in record.items() if _holds_objects(cell)}
    if len(records) == 1 and (nested or sum(isinstance(x, list) for x in records[0].values()) > 1):
        return _nested_scores(records[0])
    if len(records) == 1 and options.columns is None and content.lstrip().startswith(b"{"):
        for key, cell in records[0].items():
            if isinstance(cell, list) and key.lower() not in ("ranking", "order"):
                raise DataError(
                    f"it is one JSON object, and not one for each ranking; if the list under "
                    f"{shown(key)} is the only ranking, pass {option('columns', key)}"
                )
    keys = list(dict.fromkeys(key for record in records for key in record if key not in nested))
    is_told = options.given("layout", "columns", *LAYOUT_ROLES)
    if nested and not (keys and (is_told or _could_hold_rankings(records, keys))):
        raise DataError(_NOT_ROWS)
    if nested:
        notes.append(UnusedColumns(f"Set aside as nested JSON: {some(sorted(nested))}."))
    heading = Heading.of(keys)
    check_limit("cells", len(keys) * len(records))
    for key in filter(options.is_measured, keys):
        for record in records:
            if isinstance(record.get(key), float):  # only NaN and the infinities are no text yet
                record[key] = str(record[key])
    columns = [column_of([record.get(key) for record in records]) for key in keys]
    table = Table(heading, columns, "JSON Lines" if word == "line" else "JSON", None, word)
    return table.without_blank_rows(places)


def _holds_objects(cell: Any) -> bool:
    return isinstance(cell, dict) or (isinstance(cell, list) and dict in map(type, cell))


def _could_hold_rankings(records: list[dict[str, Any]], keys: list[str]) -> bool:
    """Whether the plain fields are more than facts about a ranking that is nested beside them."""
    if any(is_place(key) or simplified(key) in _LAYOUT_KEYS for key in keys):
        return True
    cells = [record.get(key) for record in records[:SAMPLE] for key in keys]
    return any(isinstance(cell, list) or set(str(cell)) & set(">;") for cell in cells)


def _nested_scores(whole: dict[str, Any]) -> Table:
    """A long table from {query: {document: score}}, as retrieval tools save a run."""
    if "Sessions" in whole and "ElectionId" in whole:
        raise DataError(
            "it is Dominion's JSON export of cast vote records, which rankkern does not read; "
            "export them as CSV"
        )
    if not all(isinstance(scores, dict) for scores in whole.values()):
        raise DataError(_NOT_ROWS)
    rows = [(query, *scored) for query, scores in whole.items() for scored in scores.items()]
    numbered = all([*scores] == [*map(str, range(len(scores)))] for scores in whole.values())
    if numbered or not all(isinstance(score, str) and is_number(score) for *_, score in rows):
        raise DataError(_NOT_ROWS)  # pandas numbers the rows within each column so
    check_limit("cells", 3 * len(rows))
    # Whole numbers could as well be ranks, so a flag must say which they are.
    measure = "value" if all(score.isdecimal() for *_, score in rows) else "score"
    columns = [column_of(cells) for cells in zip(*rows, strict=True)]
    return Table(Heading(["id", "item", measure]), columns, "JSON")


def _decoded(number: int, line: str) -> Any:
    try:
        return _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is nested too deeply")
        raise DataError(f"line {number} is not valid JSON: {cause}") from None
