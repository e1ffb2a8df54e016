"""Rows that are no rankings: a header, totals or facts about the items."""

import re
from collections.abc import Collection

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.rankings.texts import Texts
from rankkern.readers.checks.strays import summary_of
from rankkern.readers.columns import span_of
from rankkern.readers.groups import Entries
from rankkern.readers.numbers import leading_numbers
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import simplified
from rankkern.readers.tables import SAMPLE, Table, coded
from rankkern.spelling import option

_SIZE = re.compile(r"(?i)(?<![a-z])(?:params|parameters|[gt]?flops)(?![a-z])")
_SUMMARIES = ("total", "totals", "sum", "mean", "average", "grandtotal", "median", "avg")
_STATISTICS = (*_SUMMARIES, "sd", "std", "stdev", "stddev", "variance", "min", "max", "count", "n")


def check_header(table: Table, names: list[str], cells: Collection[str]) -> None:
    """Taking a first row of data for the header would drop it. `cells` are those below `names`."""
    counting = names in ([str(first + at) for at in range(len(names))] for first in (0, 1))
    # Beside an unnamed index, or with a number that no row has, these only number the columns.
    if not (counting and (table.names[0] == "" or not set(cells).issuperset(names))):
        raise DataError(
            f"the first line looks like a ranking; if it is data pass {option('header', False)}, "
            f"and if it names the columns pass {option('header', True)}"
        )


def reject_headers(entries: Entries, at: int) -> bool:
    """Files that were joined end to end have the header again. Says whether this one has."""
    codes, cells = coded([entries.table.columns[at]])
    again = np.array([cell == entries.table.names[at] for cell in cells])[codes]
    entries.reject_rows(again, "it repeats the header")
    return bool(again.any())


def reject_derived(entries: Entries, picked: list[int], options: Options) -> None:
    """In a small table, rows that sum up the others, or that are facts about the items.

    A table of benchmarks has both among its columns: an average, and each model's size.
    """
    table = entries.table
    if not (2 < len(table) <= SAMPLE and 1 < len(picked) <= SAMPLE):
        return
    values = leading_numbers(table, picked, options).T
    titles = table.head(0) if 0 not in picked else [""] * len(table)
    causes = {}
    if table.is_transposed:
        highest = np.nan_to_num(np.abs(values)).max(axis=1)
        scale = next((top for top in (1, 100) if (highest <= top).mean() > 0.5), np.inf)
        for row, title in enumerate(titles):
            if _SIZE.search(title) or (highest[row] > 50 * scale and len(table) <= 50):
                causes[row] = "says something else of the items than the others, such as a size"
            elif re.split(r"[\W_]", title.lower())[0] in _SUMMARIES:
                causes[row] = "looks like a summary of the others"
    rest = [row for row in range(len(table)) if row not in causes]
    for row in (rest[0], rest[-1]) if len(rest) > 3 and len(picked) > 2 else ():
        if summary := summary_of(values[row], values[[other for other in rest if other != row]]):
            causes[row] = f"is the {summary} of the others"
    keep = option("columns", span_of(picked))
    for row, cause in sorted(causes.items()):
        name = shown(titles[row]) if titles[row] else "it"
        entries.reject_row(row, f"{name} {cause}; if it is a ranking too, pass {keep}")


def reject_summaries(entries: Entries, schema: Schema) -> None:
    """A spreadsheet's last rows, of totals and means, would pass for more rankings."""
    table = entries.table
    first = table.columns[0]
    if 0 in schema.columns or not isinstance(first, Texts) or len(table) < 3:
        return
    last = Texts(first.chunks[-2:])
    tail = last.select(np.arange(len(last)) >= len(last) - 10).tolist()
    words = [simplified(cell).rstrip(":") for cell in tail]
    start = len(tail)
    while start and words[start - 1] in _STATISTICS:
        start -= 1
    # Max and Min are also people, so a word that is only ever a summary must open the block.
    start = next((at for at in range(start, len(tail)) if words[at] in _SUMMARIES), len(tail))
    above = first.head(min(SAMPLE, len(table) - len(tail) + start)).tolist()
    for at in range(start, len(tail)):
        if above and tail[at] not in above:
            cause = f"{tail[at]!r} looks like a summary of the rows above; rename it if it is none"
            entries.reject_row(len(table) - len(tail) + at, cause)
    numeric = schema.layout != "order" and schema.roles.get("label") != 0
    if numeric and len(table) > 3 and tail[-1:] == [""] and all(above[:-1] + tail[:-1]):
        cause = f"it alone has no {table.quoted(0)}, so it seems to hold totals"
        entries.reject_row(len(table) - 1, cause)
