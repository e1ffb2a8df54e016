"""Rows that are no rankings: a header, units and totals."""

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.rankings.texts import Texts
from rankkern.readers.columns import simplified, some
from rankkern.readers.groups import Entries
from rankkern.readers.items import warn
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import FILLERS, place_of
from rankkern.readers.tables import SAMPLE, as_texts
from rankkern.support.numbers import NOT_AVAILABLE, number_in

NO_HEADER = "if it is data pass --no-header, and if it names the columns pass --header"

_SUMMARIES = ("total", "totals", "sum", "mean", "average", "grandtotal", "median", "avg")
_STATISTICS = (*_SUMMARIES, "sd", "std", "stdev", "stddev", "variance", "min", "max", "count", "n")


def check_header(names: list[str]) -> None:
    """Taking a first row of data for the header would drop it."""
    if names not in ([str(first + at) for at in range(len(names))] for first in (0, 1)):
        raise DataError(f"the first line looks like a ranking; {NO_HEADER}")
    warn(f"took the first line, {','.join(names[:3])},..., as the header; {NO_HEADER}")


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
        warn(
            f"the last row, unlike the others, has no {shown(table.names[0])}; it counts as a "
            "ranking, so remove it if it holds totals"
        )


def reject_units(entries: Entries, picked: list[int], options: Options) -> None:
    """A first row of words above numbers belongs to the header."""
    table = entries.table
    if len(table) < 2 or not all(isinstance(table.columns[at], Texts) for at in picked[:20]):
        return
    heads = [as_texts(table.columns[at]).head(2).tolist() for at in picked[:20]]
    blanks = NOT_AVAILABLE | options.markers
    words = [own for own, _ in heads if own not in blanks and own.lower() not in FILLERS]
    if len(words) < 2 or not any(number_in(below, ".") for _, below in heads):
        return
    if not any(own.isdigit() for word in words for own in word) and not any(map(place_of, words)):
        cause = f"it has no number, and looks like units or captions: {some(words[:3])}"
        entries.reject_row(0, cause)
