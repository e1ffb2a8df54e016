"""Turn a table's cells into rankings, one function for each layout."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from rankkern.errors import DataError, RankkernWarning, RowError
from rankkern.rankings.collection import Rankings
from rankkern.rankings.from_arrays import name_of, reject_markers
from rankkern.readers.columns import is_number
from rankkern.readers.tables import Table
from rankkern.support.arrays import Array, Flags

_NO_HEADER = "if it is data pass --no-header, and if it names the columns pass --header"


def from_text(texts: Sequence[Any], unranked: str | None, missing: str | None) -> Rankings:
    texts = ["" if text == missing else text for text in texts]
    data = Rankings.parse(texts, unranked=unranked)
    lone = [row for row, text in enumerate(texts) if not set(text) & set(">=&*")]
    if len(lone) == len(texts) and (unranked != "last" or any(set(t) & set(",;\t") for t in texts)):
        raise RowError(0, f"{texts[0]!r} is one name, and no row has a '>'; check --layout")
    if lone:
        uses = Counter(np.array(data.items, dtype=object)[data.rows.members])
        if strays := [row for row in lone if uses[texts[row]] <= 1]:
            warnings.warn(
                f"row {strays[0] + 1} is the single name {texts[strays[0]]!r}, which no other row "
                "has; it counts as an item, so remove it if it is a title or a remark",
                RankkernWarning,
                stacklevel=2,
            )
    return data


def from_text_column(table: Table, at: int, unranked: str | None, missing: str | None) -> Rankings:
    if table.header_assumed and ">" in table.names[at]:
        raise DataError(f"the first line holds a ranking; {_NO_HEADER}")
    return from_text(table.columns[at].tolist(), unranked, missing)


def from_order(
    table: Table, picked: list[int], unranked: str | None, missing: str | None
) -> Rankings:
    orders: list[Any] = list(zip(*(table.columns[at].tolist() for at in picked), strict=True))
    header = [table.names[at] for at in picked]
    if len(picked) == 1:
        orders, header = [_split_cell(cell) for (cell,) in orders], _split_cell(header[0])
    if table.header_assumed:
        cells = {name_of(cell) for order in orders for cell in order}
        names = [name for name in header if name not in ("", missing)]
        _check_header(names, like_data=2 * sum(name in cells for name in names) > len(names))
    return Rankings.from_orders(orders, unranked=unranked, missing=missing)


def _split_cell(cell: Any) -> list[Any]:
    parts = cell.split(";") if isinstance(cell, str) else cell if isinstance(cell, list) else [cell]
    return [part.strip() if isinstance(part, str) else part for part in parts]


def from_numbers(
    table: Table, picked: list[int], layout: str, unranked: str | None, missing: str | None
) -> Rankings:
    names = [table.names[at] for at in picked]
    if table.header_assumed:
        _check_header(names, all(is_number(name) or name in ("", "NA", missing) for name in names))
    if "" in names:
        raise DataError(f"column {picked[names.index('')] + 1} has values but no name")
    if table.short_row is not None:
        raise RowError(table.short_row, f"it has fewer than the header's {len(table.names)} cells")
    values, present = _numbers([table.columns[at] for at in picked], names, missing)
    if layout == "ranks" and missing is None:
        reject_markers(values, present)
    return Rankings.from_table(values, present, layout == "scores", names, unranked)


def _check_header(names: list[str], like_data: bool) -> None:
    """Taking a first row of data for the header would drop it."""
    if not like_data:
        return
    if names not in ([str(first + at) for at in range(len(names))] for first in (0, 1)):
        raise DataError(f"the first line looks like a ranking; {_NO_HEADER}")
    warnings.warn(
        f"took the first line, {','.join(names[:3])},..., as the header; {_NO_HEADER}",
        RankkernWarning,
        stacklevel=2,
    )


def _numbers(columns: list[Array], names: list[str], missing: str | None) -> tuple[Array, Flags]:
    alike = len({column.dtype for column in columns}) == 1
    cells = np.stack(columns, axis=1, dtype=None if alike else object)
    if cells.dtype != object:
        values, present = cells, ~np.isnan(cells)
    else:
        present = (cells != "") & (cells != "NA") & (cells != missing)
        values = _convert(np.where(present, cells, 0), names)
        present &= ~np.isnan(values)
    if missing is not None and is_number(missing):
        present &= values != float(missing)
    return values, present


def _convert(cells: Array, names: list[str]) -> Array:
    try:
        values = cells.astype(np.float64)
        doubtful = np.argwhere(np.isnan(values)).tolist()
    except (TypeError, ValueError):
        doubtful = np.argwhere(np.ones(cells.shape)).tolist()
    for row, at in doubtful:
        cell = cells[row, at]
        if not is_number(cell) or (isinstance(cell, str) and np.isnan(float(cell))):
            raise RowError(
                row,
                f"{cell!r} in column {names[at]!r} is not a number; if it marks a missing value "
                "pass --missing, and if the column is no item pass --columns or --label",
            )
    if np.abs(values).max() >= 2**53 and all(str(c).lstrip("-").isdecimal() for c in cells.flat):
        # Floats would tie long integers that differ, and only their order matters.
        whole = np.asarray(np.frompyfunc(int, 1, 1)(cells))
        if np.abs(whole).max() < 2**63:
            return np.asarray(whole, dtype=np.int64)
    return values
