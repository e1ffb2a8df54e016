"""CSV and Parquet files as named columns. Text cells stay text, `007` and `NA` included."""

import csv
import io
import re
from dataclasses import dataclass

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.readers.source import Source
from rankkern.support.arrays import Array

_DELIMITERS = ",;\t"


@dataclass(frozen=True)
class Table:
    """A column is an array of numbers, or of objects in which a blank cell is ""."""

    names: list[str]
    columns: list[Array]
    lines: list[int] | None = None  # where each row starts in a text file
    short_row: int | None = None  # the first row with fewer cells than the header
    header_assumed: bool = False  # nobody has said that the first line is a header


def read_delimited(source: Source, text: str, delimiter: str | None, header: bool | None) -> Table:
    """The standard library's reader, unlike Arrow's, takes ragged rows and tells line numbers."""
    hint = re.match(r"sep=(.)(\r\n?|\n)", text)  # Excel's
    if hint:
        text = "\n" + text[hint.end() :]
    delimiter = {"\\t": "\t", "tab": "\t"}.get(delimiter or "", delimiter)
    delimiter = delimiter or (hint[1] if hint else _delimiter_of(text, source.suffix))
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise OptionError(f"--delimiter must be one character, or tab, not {delimiter!r}")

    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
    records, lines, line = [], [], 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells):
                records.append(cells)
                lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{source.name}, line {line}: broken quotes ({error})") from None
    if not records:
        raise DataError(f"{source.name} is empty")

    if header is False:
        names = [str(number + 1) for number in range(max(map(len, records)))]
    else:
        names, _ = records.pop(0), lines.pop(0)
    width = len(names)
    named_width = max(at + 1 for at, name in enumerate(names) if name)
    cells_by_row = np.full((len(records), width), "", dtype=object)
    for row, cells in enumerate(records):
        if any(cells[width:]):
            raise DataError(
                f"{source.name}, row {row + 1} (line {lines[row]}): it has {len(cells)} cells, but "
                f"the header has {width}; the first line must name every column, and a cell "
                f"that contains {delimiter!r} needs double quotes"
            )
        cells_by_row[row, : len(cells)] = cells[:width]
    short_row = next((row for row, cells in enumerate(records) if len(cells) < named_width), None)
    return Table(names, list(cells_by_row.T), lines, short_row, header_assumed=header is None)


def _delimiter_of(text: str, suffix: str) -> str:
    first_line = re.search(r'(?:"[^"]*"|[^\r\n])+', text.lstrip())
    unquoted = re.sub(r'"[^"]*"', "", first_line[0] if first_line else "")
    if "\t" in unquoted or (suffix == ".tsv" and not set(unquoted) & set(_DELIMITERS)):
        return "\t"
    return max(_DELIMITERS, key=unquoted.count)


def read_parquet(source: Source) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(pa.BufferReader(source.content)).read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{source.name} is not a readable Parquet file: {error}") from None
    columns = []
    filled = np.zeros(len(table), dtype=np.bool_)
    for column in table.columns:
        numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        if numeric and column.null_count == 0:
            values = column.to_numpy()
            filled |= ~np.isnan(values)
        else:
            values = np.fromiter(map(_cell, column.to_pylist()), dtype=object, count=len(column))
            filled |= values != ""
        columns.append(values)
    # pandas stores an index without a name under this one.
    names = ["" if name == "__index_level_0__" else name.strip() for name in table.column_names]
    return Table(names, [column[filled] for column in columns])


def _cell(value: object) -> object:
    if value is None or value != value:
        return ""
    return value.strip() if isinstance(value, str) else value
