"""Text with no header: one ranking on each line, or a TREC run."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np

from rankkern.rankings.texts import Texts
from rankkern.readers.headers import HEAD, Heading
from rankkern.readers.options import Options
from rankkern.readers.source import LINE_END, numbered_lines
from rankkern.readers.tables import Table, blank, from_records

_JSON = re.compile(rb'\s*+(?:\[\s*+\[\s*+"|(?:\[\s*+)?\{\s*+"[^"]*+"\s*+:)')
_TREC_LINE = re.compile(r"\S++\s++Q0\s++\S++\s++\d++\s++\S++\s++\S++")
_TREC_COLUMNS = ["qid", "Q0", "doc", "rank", "score", "tag"]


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


def is_json(content: bytes, suffix: str) -> bool:
    return suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(content) is not None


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
