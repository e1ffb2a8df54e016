"""The one way in which cells become labels, and in which labels find their rankings."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.from_arrays import is_blank, name_of
from rankkern.spelling import option
from rankkern.support.arrays import Array, Ints
from rankkern.support.units import counted


def named_columns(table: Any) -> dict[Any, Any]:
    """From a mapping, a data frame, a Series or an array. Unnamed columns are x1, x2, ..."""
    if hasattr(table, "iloc") and table.ndim == 1:
        return {"x1" if table.name is None else table.name: table}
    if isinstance(table, np.ndarray) and table.dtype.names:
        return {name: table[name] for name in table.dtype.names}
    if isinstance(table, np.ndarray):
        columns = table.T if table.ndim > 1 else [table]
        return {f"x{at}": column for at, column in enumerate(columns, start=1)}
    try:
        if hasattr(table, "columns"):
            return {name: table[name] for name in getattr(table, "column_names", table.columns)}
        return {} if table is None else dict(table)
    except (TypeError, ValueError):
        raise TypeError("columns come as a dict of them, a data frame or a NumPy array") from None


def as_labels(cells: Any, rows: int | Array, what: str) -> Array:
    """One text for each row, which is empty where the cell is missing.

    `rows` is their number, or their ids, by which a pandas Series is then aligned.
    """
    if isinstance(cells, str):
        raise TypeError(f"{what} needs a value for each row, such as reading.other_columns[name]")
    listed = isinstance(cells, Iterable) and not hasattr(cells, "__array__")
    values = np.asarray(list(cells) if listed else cells, dtype=object)
    count = rows if isinstance(rows, int) else len(rows)
    if not isinstance(rows, int) and hasattr(cells, "iloc") and values.ndim == 1:
        values = values[_by_index(cells.index, rows.tolist(), what)]
    if values.shape != (count,):
        size = counted(len(values), "value") if values.ndim == 1 else f"the shape {values.shape}"
        raise DataError(f"{what} has {size}, but there are {counted(count, 'ranking')}")
    texts = ["" if is_blank(cell) else name_of(cell).strip() for cell in values.tolist()]
    return np.array(texts, dtype=object)


def _by_index(index: Any, ids: list[str], what: str) -> Ints | slice:
    keys = [name_of(key) for key in index]
    place = {key: at for at, key in enumerate(keys)}
    if keys == ids or not place.keys() >= set(ids):
        return slice(None)
    # An unnamed index of 0, 1, ... or 1, 2, ... may be no more than what a frame came with.
    numbered = index.name is None and index.dtype.kind in "iu" and len(keys) == len(ids)
    if len(place) == len(keys) and not (
        numbered and index.min() in (0, 1) and index.max() - index.min() == len(keys) - 1
    ):
        return np.array([place[name] for name in ids], dtype=np.intp)
    raise DataError(
        f"the index of {what} may hold the rankings' ids in another order, or mere positions; "
        "name an index without repeats to align it by id, or pass to_numpy() to keep its order"
    )


def place_of(ids: Array, row: int) -> str:
    """How a message names a row that may have left its place in the file."""
    name = str(ids[row])
    return f"row {name}" if name == str(row + 1) else f"the row with id {name!r}"


def rows_for(
    wanted: Sequence[str] | None, count: int, ids: Sequence[str], labels: Array | None, source: str
) -> Ints:
    """The rows of a table that go with a matrix's: by id, or by position if a side has none."""
    numbered = [str(row + 1) for row in range(count)]
    own = list(ids)
    if len(own) == count and (wanted is None or own in (numbered, list(wanted))):
        return np.arange(count)
    if wanted is None:
        raise DataError(f"the matrix has {count:,} rows and no ids, but {source} has {len(own):,}")
    firsts = {name: row for row, name in reversed(list(enumerate(own)))}
    absent = [name for name in wanted if name not in firsts]
    if absent and len(own) == count and list(wanted) == numbered:
        return np.arange(count)
    if absent:
        raise DataError(f"{source} has no row with the id {absent[0]!r}; see {option('id_column')}")
    for row, name in enumerate(own):
        if labels is not None and str(labels[row]) != str(labels[firsts[name]]):
            raise DataError(f"{source} has two labels for the id {name!r}")
    return np.array([firsts[name] for name in wanted], dtype=np.int64)
