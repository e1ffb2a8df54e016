"""Excel workbooks, streamed by openpyxl."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import Any

from rankkern.errors import DataError, RankkernError
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import name_of
from rankkern.readers.errors import check_limit
from rankkern.readers.headers import HEAD, Heading, find_heading, has_notation
from rankkern.readers.options import Options
from rankkern.readers.tables import Table, from_records
from rankkern.spelling import option

Records = Iterator[tuple[int, list[str]]]
Faulty = dict[tuple[int, int], str]  # the causes, by the sheet's row and the column


def read_workbook(content: bytes, options: Options, notes: list[str]) -> Table:
    import openpyxl

    def sheets(data_only: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)

    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        members = archive.infolist()
        check_limit("bytes", sum(member.file_size for member in members))
        if not any(member.filename.startswith("xl/") for member in members):
            raise DataError("it is a zip archive but no .xlsx workbook; unpack it, or save as CSV")
        settings = (
            archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""
        )
        if b"purl.oclc.org/ooxml" in settings:
            raise DataError("it is a Strict Open XML workbook; save it as a plain .xlsx or as CSV")
        # XlsxWriter saves 0 for every formula, and asks the spreadsheet to compute them all.
        unsaved = ("", "0") if re.search(rb'fullCalcOnLoad="(1|true)"', settings) else ("",)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
            book = sheets(data_only=True)
            # Only a second reading tells a formula with no saved value from an empty cell.
            written = sheets(data_only=False) if _has_formulas(archive) else None

            def records(sheet: Any, faulty: Faulty) -> Records:
                return _records(sheet, written and written[sheet.title], unsaved, options, faulty)

            sheet = _choose(book.worksheets, lambda each: records(each, {}), options, notes)
            faulty: Faulty = {}
            return _read(sheet, records(sheet, faulty), faulty, options, notes)
    except (RankkernError, MemoryError):
        raise
    except Exception as error:  # a damaged part fails in whichever parser meets it
        raise DataError(f"it is not a readable workbook: {error!r}") from error


def _has_formulas(archive: zipfile.ZipFile) -> bool:
    parts = (archive.read(name) for name in archive.namelist() if "worksheets/" in name)
    return any(re.search(rb"[<:]f[ >/]", part) for part in parts)


def _unmerged(sheet: Any, records: Records, width: int) -> Records:
    """The rows, with a merged cell's value in each cell that it covers. Only the first holds it."""
    from openpyxl.utils import range_boundaries

    starting = defaultdict(list)
    with sheet._get_source() as source:  # a streamed sheet does not list its merged cells
        for span in re.findall(rb'mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"', source.read()):
            left, top, right, bottom = range_boundaries(span.decode())
            starting[top].append((left - 1, min(right, width), bottom))
    covering: dict[int, tuple[str, int]] = {}  # by column: the value, and its last row
    for line, cells in records:
        for left, right, bottom in starting.get(line, ()):
            if left < len(cells):
                covering |= dict.fromkeys(range(left, right), (cells[left], bottom))
        covering = {at: merged for at, merged in covering.items() if merged[1] >= line}
        for at, (value, _) in covering.items():
            cells += [""] * (at + 1 - len(cells))
            cells[at] = value
        yield line, cells


def _records(
    sheet: Any, written: Any, unsaved: tuple[str, ...], options: Options, faulty: Faulty
) -> Records:
    """A cell that has no value to give is noted in `faulty`, and stands as NaN."""
    from openpyxl.utils import get_column_letter

    for version in filter(None, (sheet, written)):
        version.reset_dimensions()  # many writers state them wrongly
    formulas = written.iter_rows() if written else repeat(())
    seen = 0
    for line, (row, twins) in enumerate(zip(sheet.iter_rows(), formulas, strict=False), start=1):
        seen += max(len(row), 100)  # a row's number alone makes openpyxl yield the gap
        check_limit("cells", seen)
        if line <= (options.skip_lines or 0):
            continue
        cells = [_text(cell.value) for cell in row]
        for at, cell in enumerate(row):
            if cell.data_type == "e" and cells[at] not in options.markers:
                cause = f"holds the error {cells[at]}; if that means 'not ranked', pass "
                cause += option("missing", cells[at])
            elif (
                twins
                and twins[at].data_type == "f"
                and cell.data_type == "n"
                and cells[at] in unsaved
            ):
                cause = "has a formula with no saved value; open and save it in a spreadsheet"
            else:
                continue
            cells[at] = "NaN"
            faulty[line, at] = f"cell {get_column_letter(at + 1)}{line} {cause}"
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield line, cells


def _text(value: Any) -> str:
    text = "" if value is None else name_of(value)
    if "_x" in text:  # Excel escapes some characters, and openpyxl leaves them so
        text = re.sub("(?i:_x((?!d[89a-f])[0-9a-f]{4})_)", lambda code: chr(int(code[1], 16)), text)
    return text.strip()


def _choose(
    sheets: list[Any], records: Callable[[Any], Records], options: Options, notes: list[str]
) -> Any:
    titles = ", ".join(shown(sheet.title) for sheet in sheets)
    if options.sheet is not None:
        wanted = str(options.sheet).strip().casefold()
        named = [sheet for sheet in sheets if sheet.title.strip().casefold() == wanted]
        named += [sheet for number, sheet in enumerate(sheets, start=1) if str(number) == wanted]
        if not named:
            raise DataError(
                f"{option('sheet')}: there is no {options.sheet!r}; the sheets are {titles}"
            )
        return named[0]
    heads = [(s, list(islice(records(s), HEAD))) for s in sheets if s.sheet_state == "visible"]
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
        raise DataError(f"the sheets {names} all hold data; choose one with {option('sheet')}")
    if len(filled) > 1:
        notes.append(f"Read the sheet {shown(tables[0].title)}, the only one with a table.")
    return tables[0]


def _read(
    sheet: Any, records: Records, faulty: Faulty, options: Options, notes: list[str]
) -> Table:
    head = list(islice(records, HEAD))
    # A sheet's rows have no length of their own, so a longer one only has an unnamed column.
    width = max((len(cells) for _, cells in head), default=0)
    if options.header is False:
        rest = list(records)
        width = max([width, *(len(cells) for _, cells in rest)])
        records = iter(rest)
        heading = Heading.by_number(width)
        above = 0
    else:
        padded = [(line, cells + [""] * (width - len(cells))) for line, cells in head]
        heading, above = find_heading(padded, options, notes)
    for (line, at), cause in faulty.items():
        if above and line == head[above - 1][0] and at < len(heading.names):
            raise DataError(f"in the header, {cause}")
    container = f"Excel workbook, sheet {shown(sheet.title)}"
    table = from_records(
        heading, _unmerged(sheet, chain(head[above:], records), len(heading.names)), container, []
    )
    broken = dict.fromkeys(table.broken, "it has a cell beyond the last column of the header")
    rows = {line: row for row, line in enumerate(table.lines() if faulty and table.lines else ())}
    cells = {(rows[line], at): cause for (line, at), cause in faulty.items() if line in rows}
    return replace(table, line_word="sheet row", broken=broken, faulty=cells)
