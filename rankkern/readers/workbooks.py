"""Excel workbooks, streamed by openpyxl."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from rankkern.errors import DataError, RankkernError
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import name_of
from rankkern.readers import limits
from rankkern.readers.headers import HEAD, Heading, find_heading, has_notation
from rankkern.readers.options import Options
from rankkern.readers.tables import Table, from_records


def read_workbook(content: bytes, options: Options, notes: list[str]) -> Table:
    import openpyxl

    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        limits.check("bytes", sum(member.file_size for member in members))
        if not any(member.filename.startswith("xl/") for member in members):
            raise DataError("it is a zip archive but no .xlsx workbook; unpack it, or save as CSV")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return _read(_choose(book.worksheets, options, notes), options, notes)
    except (RankkernError, MemoryError):
        raise
    except Exception as error:  # a damaged part fails in whichever parser meets it
        raise DataError(f"it is not a readable workbook: {error!r}") from error


def _records(sheet: Any, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # many writers state them wrongly
    seen = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        seen += max(len(values), 100)  # a row's number alone makes openpyxl yield the gap
        limits.check("cells", seen)
        cells = ["" if value is None else name_of(value).strip() for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells and line > skip:
            yield line, cells


def _choose(sheets: list[Any], options: Options, notes: list[str]) -> Any:
    titles = ", ".join(shown(sheet.title) for sheet in sheets)
    if options.sheet is not None:
        wanted = str(options.sheet).strip().casefold()
        named = [sheet for sheet in sheets if sheet.title.strip().casefold() == wanted]
        named += [sheet for number, sheet in enumerate(sheets, start=1) if str(number) == wanted]
        if not named:
            raise DataError(f"--sheet: there is no {options.sheet!r}; the sheets are {titles}")
        return named[0]
    heads = [(s, list(islice(_records(s), HEAD))) for s in sheets if s.sheet_state == "visible"]
    filled = [sheet for sheet, head in heads if head]
    # A sheet of remarks has one column of prose.
    tables = [
        sheet
        for sheet, head in heads
        if any(any(cells[:-1]) or has_notation(cells[-1]) or ";" in cells[-1] for _, cells in head)
    ] or filled
    if not tables:
        raise DataError("it is empty")
    if len(tables) > 1:
        names = ", ".join(shown(sheet.title) for sheet in tables)
        raise DataError(f"the sheets {names} all hold data; choose one with --sheet")
    if len(filled) > 1:
        notes.append(f"Read the sheet {shown(tables[0].title)}, the only one with a table.")
    return tables[0]


def _read(sheet: Any, options: Options, notes: list[str]) -> Table:
    records = _records(sheet, options.skip_lines or 0)
    head = list(islice(records, HEAD))
    # A sheet's rows have no length of their own, so a longer one only has an unnamed column.
    width = max((len(cells) for _, cells in head), default=0)
    if options.header is False:
        rest = list(records)
        width, records = max([width, *(len(cells) for _, cells in rest)]), iter(rest)
        heading, above = Heading.by_number(width), 0
    else:
        padded = [(line, cells + [""] * (width - len(cells))) for line, cells in head]
        heading, above = find_heading(padded, options, notes)
    container = f"Excel workbook, sheet {shown(sheet.title)}"
    table = from_records(heading, chain(head[above:], records), container, [])
    broken = dict.fromkeys(table.broken, "it has a cell beyond the last column of the header")
    return replace(table, line_word="sheet row", broken=broken)
