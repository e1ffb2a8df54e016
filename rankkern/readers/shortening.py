"""`truncate`, as an option of reading."""

from dataclasses import replace

from rankkern.rankings.truncation import truncate
from rankkern.readers.report import Reading
from rankkern.support.units import counted


def shortened(reading: Reading, length: int | None, n_items: int = 0) -> Reading:
    """`n_items` is the training rows' n: among more items, a total order is only a chain."""
    if length is None:
        return reading
    data = reading.rankings.over(None, max(n_items, reading.rankings.n_items))
    rows, changed = truncate(data.rows, data.n_items, length)
    note = f"Truncating to {length} changed {changed.sum():,} of {counted(len(data), 'row')}."
    data = replace(data, rows=rows, must_be_complete=False)
    return replace(reading, rankings=data, notes=(*reading.notes, note))
