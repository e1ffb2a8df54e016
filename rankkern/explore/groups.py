"""A value for each row, as the name of its group."""

from collections.abc import Iterable
from typing import Any

from rankkern.errors import DataError
from rankkern.rankings.from_arrays import name_of
from rankkern.support.units import counted


def group_names(values: Iterable[Any], rows: int) -> list[str]:
    """As text. A missing value is empty."""
    if isinstance(values, str):
        raise TypeError("expected a value for each row, such as reading.other_columns[name]")
    names = ["" if _missing(value) else name_of(value) for value in values]
    if len(names) != rows:
        raise DataError(f"{counted(len(names), 'value')} given for {counted(rows, 'ranking')}")
    return names


def _missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas's NA has no truth value
        return True
