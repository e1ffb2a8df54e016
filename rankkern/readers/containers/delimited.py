"""CSV and its relatives.

Arrow reads a large, regular file. The standard library reads the header, small files and ragged
ones, and tells line numbers.
"""

import csv
import io
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.texts import Texts
from rankkern.readers.errors import LIMITS, check_limit
from rankkern.readers.headers import HEAD, Heading, find_heading, is_header
from rankkern.readers.options import Options
from rankkern.readers.source import blank_out, lines_of
from rankkern.readers.tables import Column, Table, from_records

_ARROW_FROM = 2**18  # bytes; a smaller file is read before Arrow would have loaded
_DELIMITERS = "\t,;|"
_QUOTED = re.compile(r'"[^"]*+"')
_PADDED_QUOTE = re.compile(rb'("[^"]*+")(?: ++(?=[,;|\t\r\n]|\Z))?')


class _BrokenQuotesError(DataError):
    pass


def read_delimited(content: bytes, options: Options, notes: list[str]) -> Table:
    hint = re.match(rb'\n*"?sep=([\t -!#-~])"?[,;\t]*(?=[\r\n])', content, re.IGNORECASE)  # Excel's
    if hint:
        content = blank_out(content, hint[0].count(b"\n") + 1)
    delimiter = options.delimiter or (hint[1].decode() if hint else _delimiter_of(content))
    try:
        return _read(content, delimiter, options, notes)
    except _BrokenQuotesError:  # the standard library allows no padding after a closing quote
        return _read(_PADDED_QUOTE.sub(rb"\1", content), delimiter, options, notes)


def _read(content: bytes, delimiter: str, options: Options, notes: list[str]) -> Table:
    container = {",": "CSV", "\t": "TSV"}.get(delimiter, f"CSV, {delimiter!r}")
    new_notes: list[str] = []
    filled = _filled(_records(content, delimiter))
    head = [(line, [cell.strip() for cell in cells]) for line, cells in islice(filled, HEAD)]
    if options.header is False:
        heading = Heading.by_number(max((len(cells) for _, cells in head), default=0))
        above = 0
    else:
        heading, above = find_heading(head, options, new_notes)
    if above == len(head):
        raise DataError("it holds no rankings")
    first_line = head[above][0]
    start = sum(len(line.encode()) for line in islice(lines_of(content), first_line - 1))

    def records() -> Iterator[tuple[int, list[str]]]:
        return _records(content, delimiter, start, first_line)

    if columns := _read_regular(content, start, delimiter, len(heading.names)):
        lines = cache(lambda: [line for line, _ in _filled(records())])
        table = Table(heading, columns, container, lines).without_blank_rows()
    else:
        if heading.numbered:
            heading = Heading.by_number(max(len(cells) for _, cells in records()))
        table = from_records(heading, records(), container, new_notes)
    notes += new_notes
    return table


def _records(
    content: bytes, delimiter: str, start: int = 0, first_line: int = 1
) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), LIMITS["bytes in a line"]))
    lines = lines_of(content, start)
    if delimiter == " ":  # any run of white space
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for record in reader:
            yield line, record
            line = first_line + reader.line_num
    except csv.Error as error:
        raise _BrokenQuotesError(
            f"line {line} has broken quotes ({error}); a cell that starts with a quote must end "
            "with one, and double those inside"
        ) from None


def _filled(records: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    for line, cells in records:
        check_limit("columns", len(cells), f"line {line}")
        if "".join(cells).strip():
            yield line, cells


def _delimiter_of(content: bytes) -> str:
    """The one that cuts the header, and the rows below it, into the same number of cells."""
    text = _QUOTED.sub("_", content[: 2**20].decode(errors="ignore"))
    every = enumerate(io.StringIO(text, newline=None))
    numbered = list(islice(((n, line) for n, line in every if line.strip()), HEAD))
    lines = [line for _, line in numbered]
    for at, line in enumerate(lines):
        below = lines[at + 1 :]
        scores = {
            sign: (
                sum(other.count(sign) == line.count(sign) for other in below),
                sum(sign in other for other in below),
                sign == "\t",
                line.count(sign),
            )
            for sign in _DELIMITERS
            if sign in line
        }
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or 2 * scores[best][1] < max(len(below), 1):
            continue  # a title, or the header of a single column
        if best not in below[0] and numbered[at + 1][0] > numbered[at][0] + 1:
            continue
        above = lines[at - 1] if at else best
        if best == ";" and best not in above and numbered[at][0] == numbered[at - 1][0] + 1:
            rows = [[cell.strip() for cell in row.split(best)] for row in lines[at:]]
            if not (is_header(rows[0], rows[1:]) or above.startswith("# ")):
                break  # the line above is the header of one column of a;b;c
        return best
    first = lines[0] if lines else ""
    if re.fullmatch("_( _)+", first.strip()):  # quoted names between spaces, as R's write.table has
        return " "
    return max(",\t;|", key=first.count)


def _read_regular(content: bytes, start: int, delimiter: str, width: int) -> list[Column] | None:
    """None unless the file is large, every row has `width` cells, and the quoting is standard."""
    # Arrow also pays for each column, which a few very long rows do not make up for.
    large = len(content) - start >= _ARROW_FROM * max(width / 2000, 1)
    if not large or delimiter == " " or not delimiter.isascii():
        return None
    quoted = content.find(b'"', start) >= 0
    if (quoted and not _is_standard(content, start, delimiter)) or content[start] == 0xEF:
        return None  # Arrow would drop a byte-order mark there
    import pyarrow as pa
    import pyarrow.csv

    names = [str(at) for at in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            pyarrow.csv.ReadOptions(
                use_threads=False, column_names=names, block_size=max(2**20, width * 2**12)
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    check_limit("cells", len(table) * width)
    return [Texts.from_arrow(column.chunks) for column in table.columns]


def _is_standard(content: bytes, start: int, delimiter: str) -> bool:
    """Quotes only enclose whole cells. Arrow would read anything else without a word."""
    data = np.frombuffer(content, np.uint8, offset=start)
    edges = np.isin(np.arange(256), list(f'{delimiter}"\r\n'.encode()))
    inside = 0
    for first in range(0, len(data), 2**20):
        quotes = first + np.flatnonzero(data[first : first + 2**20] == ord('"'))
        # At either end of the file, clipping compares a quote with itself.
        before = data.take(quotes[inside::2] - 1, mode="clip")
        after = data.take(quotes[1 - inside :: 2] + 1, mode="clip")
        if not (edges[before].all() and edges[after].all()):
            return False
        inside = (inside + len(quotes)) % 2
    return not inside
