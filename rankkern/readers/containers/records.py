"""JSON Lines, or one JSON array: an object or a list of names for each row."""

import json
from typing import Any

from rankkern.errors import DataError
from rankkern.readers import limits
from rankkern.readers.containers.frames import column_of
from rankkern.readers.containers.source import numbered_lines
from rankkern.readers.headers import Heading
from rankkern.readers.tables import Table

_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)  # numbers keep every digit


def read_json(content: bytes) -> Table:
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
    if len(records) == 1 and all(isinstance(own, dict) for own in records[0].values()):
        raise DataError("it is JSON, but has no object for each row; save it as JSON Lines")
    keys = list(dict.fromkeys(key for record in records for key in record))
    heading = Heading.of(keys)
    limits.check("cells", len(keys) * len(records))
    columns = [column_of([record.get(key) for record in records]) for key in keys]
    table = Table(heading, columns, "JSON Lines" if word == "line" else "JSON", None, word)
    return table.without_blank_rows(places)


def _decoded(number: int, line: str) -> Any:
    try:
        return _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is nested too deeply")
        raise DataError(f"line {number} is not valid JSON: {cause}") from None
