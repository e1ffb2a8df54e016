"""How a result with no report of its own looks in a notebook: its `repr` and its first rows."""

from itertools import islice

from rankkern.reports.page import Block, Table
from rankkern.support.results import Result, Tabular

_MOST_SHOWN = 10


def blocks(result: Result) -> list[Block]:
    if not isinstance(result, Tabular):
        return [repr(result)]
    columns = dict(islice(result.to_columns().items(), _MOST_SHOWN))
    rows = islice(zip(*columns.values(), strict=True), _MOST_SHOWN)
    cells = [[f"{x:.4g}" if isinstance(x, float) else str(x) for x in row] for row in rows]
    return [Table(repr(result), list(columns), cells)]
