"""JSON Lines, or one JSON array: an object or a list of names for each row."""

import json
from typing import Any

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.readers import limits
from rankkern.readers.columns import some
from rankkern.readers.containers.frames import column_of
from rankkern.readers.headers import Heading
from rankkern.readers.options import Options
from rankkern.readers.source import numbered_lines
from rankkern.readers.tables import Table
from rankkern.spelling import option
from rankkern.support.numbers import is_number

_NOT_ROWS = (
    "it is nested JSON, with no plain object for each row; save one on each line, as pandas does "
    "with to_json(orient='records', lines=True)"
)
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)  # numbers keep every digit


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
        is_array = isinstance(whole, list) and all(isinstance(own, dict | list) for own in whole)
        records = whole if is_array else [whole]
        places = list(range(1, len(records) + 1))
        word = "record"

    records = [own if isinstance(own, dict) else {"ranking": own} for own in records]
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
    if nested and not keys:
        raise DataError(_NOT_ROWS)
    if nested:
        notes.append(f"Set aside as nested JSON: {some(sorted(nested))}.")
    heading = Heading.of(keys)
    limits.check("cells", len(keys) * len(records))
    columns = [column_of([record.get(key) for record in records]) for key in keys]
    table = Table(heading, columns, "JSON Lines" if word == "line" else "JSON", None, word)
    return table.without_blank_rows(places)


def _holds_objects(cell: Any) -> bool:
    return isinstance(cell, dict) or (isinstance(cell, list) and dict in map(type, cell))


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
    limits.check("cells", 3 * len(rows))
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
