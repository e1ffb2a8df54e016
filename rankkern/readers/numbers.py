"""Ranks and scores from cells: a table of numbers, and which of them are there."""

from collections.abc import Collection, Sequence
from decimal import Decimal

import numpy as np

from rankkern.errors import DataError, RowError
from rankkern.rankings.faults import shown
from rankkern.rankings.from_arrays import reject_markers
from rankkern.rankings.texts import Texts, as_arrow, view
from rankkern.readers.errors import Reject, placed, some
from rankkern.readers.options import Options, read_option
from rankkern.readers.spelling import FILLERS, WITH_UNIT, is_ticked, loosely, rank_in, without_label
from rankkern.readers.tables import SAMPLE, Column, Table, as_texts, coded, head
from rankkern.spelling import option
from rankkern.support.arrays import Array, Flags, Floats, Ints
from rankkern.support.numbers import NOT_AVAILABLE, is_number, number_in, numbers_in

_ARROW_FROM = 30_000  # cells
_EXACT_BELOW = 2**53


def read_numbers(
    table: Table, picked: list[int], are_ranks: bool, options: Options, reject: Reject
) -> tuple[Array, Flags]:
    """A row that has a cell which is no number goes to `reject`."""
    columns = [table.columns[at] for at in picked]
    names = list(map(table.heading.item_name, picked))
    values = _typed(columns)
    if values is None and options.decimal != ",":
        values = _plain_decimals(columns)
    with placed(table.place):
        if values is None or options.levels:
            return _from_text(columns, names, are_ranks, options, reject)
        present = ~np.isnan(values) & ~np.isin(values, numeric_markers(options))
        if are_ranks and not options.markers:
            reject_markers(values, present, names)
    return values, present


def numeric_markers(options: Options) -> list[float]:
    spelt = (number_in(marker, ".") or number_in(marker, ",") for marker in options.markers)
    return [float(marker) for marker in spelt if marker]


def _typed(columns: Sequence[Column]) -> Array | None:
    arrays = [column for column in columns if isinstance(column, np.ndarray)]
    if len(arrays) < len(columns):
        return None
    table = np.stack(arrays).T
    rounded = table.dtype.kind == "f" and any(array.dtype.kind != "f" for array in arrays)
    return None if rounded and (np.abs(table) >= _EXACT_BELOW).any() else table


def _plain_decimals(columns: Sequence[Column]) -> Array | None:
    """Arrow converts measurements, which are too varied to be looked at one value at a time."""
    texts = [column for column in columns if isinstance(column, Texts)]
    if len(texts) < len(columns) or len(texts) * len(texts[0]) < _ARROW_FROM:
        return None
    sample = Texts.joined(column.head(SAMPLE) for column in texts[:: 1 + len(texts) // 50]).tolist()
    if 4 * len(set(sample)) < len(sample):
        return None
    import pyarrow as pa

    cells = Texts.joined(texts)
    filled = np.concatenate([_is_filled(data, offsets) for data, offsets in cells.chunks])
    try:
        numbers = as_arrow(cells.select(filled).chunks, "string").cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    parsed = np.concatenate([np.zeros(0), *(view(chunk, np.float64) for chunk in numbers.chunks)])
    if not (np.abs(parsed) < _EXACT_BELOW).all():
        return None
    values = np.full(len(filled), np.nan)
    values[filled] = parsed
    return values.reshape(len(texts), -1).T


def _is_filled(data: Array, offsets: Array) -> Flags:
    lengths = np.diff(offsets)
    filled: Flags = lengths > 0
    two = np.flatnonzero(lengths == 2)
    filled[two] = (data[offsets[two]] != ord("N")) | (data[offsets[two] + 1] != ord("A"))
    return filled


def _from_text(
    columns: list[Column], names: list[str], are_ranks: bool, options: Options, reject: Reject
) -> tuple[Array, Flags]:
    codes, cells = coded([as_texts(column) for column in columns])
    codes = codes.reshape(len(columns), -1)
    cells = ["" if cell in NOT_AVAILABLE or cell in options.markers else cell for cell in cells]
    spelt, unclear = _spelt(cells, are_ranks, options)
    if unclear is not None:
        row, at = np.argwhere(unclear == codes.T)[0]
        cell = _bare(cells)[unclear]
        readings = [f"{number_in(cell, mark)} (pass {option('decimal', mark)})" for mark in ".,"]
        cause = f"{cells[unclear]!r} in column {shown(names[at])} could be {' or '.join(readings)}"
        raise RowError(int(row), cause)
    numbers = np.array([float(number or "nan") for number in spelt])

    words = set(cells) - {""}
    if np.isnan(numbers).all() and 1 < len(words) <= codes.size / 3 and not options.levels:
        raise DataError(f"it has words and no numbers; {levels_advice(words)}")
    if (bad := np.isnan(numbers) & np.array(list(map(bool, cells)))).any():
        faulty = bad[codes]
        expected = f"among those of {option('levels')}" if options.levels else "a number"
        or_no_item = f", and if the column is no item pass {option('columns')} or {option('label')}"
        or_no_item = or_no_item if len(names) > 1 else ""
        for row in np.flatnonzero(faulty.any(axis=0)).tolist():
            at = int(np.argmax(faulty[:, row]))
            cell = cells[codes[at, row]]
            reject(
                row,
                f"{shown(cell)} in column {shown(names[at])} is not {expected}; "
                f"if it marks a missing value pass {option('missing', cell[:80])}{or_no_item}",
            )
    there = ~np.isnan(numbers) & ~np.isin(
        numbers, [] if options.levels else numeric_markers(options)
    )
    present = np.ones(codes.T.shape, np.bool_) if there.all() else there[codes].T
    if are_ranks and not options.markers and (numbers <= 0).any():
        reject_markers(numbers[codes].T, present, names)
    return _levels(numbers, spelt)[codes].T, present


def levels_advice(words: Collection[str]) -> str:
    """Only the user knows the order of the words."""
    advice = f"for ratings, give {option('levels')} these from worst to best: {some(sorted(words))}"
    return advice + "; put one with a comma in double quotes" * ("," in "".join(words))


def _spelt(
    cells: list[str], are_ranks: bool, options: Options
) -> tuple[list[str | None], int | None]:
    """As `numbers_in`, for ratings in words, ranks such as `2nd`, and numbers with a unit too."""
    if scores := options.level_of:
        levels = {word: len(scores) + 1 - at if are_ranks else at for word, at in scores.items()}
        return [str(levels.get(loosely(cell), "nan")) for cell in cells], None
    spelt, unclear = numbers_in(_bare(cells), options.decimal)
    for at, cell in enumerate(cells if are_ranks else ()):
        if spelt[at] is None and (rank := rank_in(cell)) is not None:
            spelt[at] = str(rank)
    return spelt, unclear


def _bare(cells: list[str]) -> list[str]:
    """`5 - Excellent` is 5, and `45%` is 45 if every number has that same unit."""
    cells = [without_label(cell) if " " in cell or "(" in cell else cell for cell in cells]
    matches = [] if any(map(is_number, cells)) else list(map(WITH_UNIT.fullmatch, cells))
    if len({match[1] or match[4] for match in matches if match}) != 1:
        return cells
    return [match[2] or match[3] if match else cells[at] for at, match in enumerate(matches)]


def _levels(numbers: Floats, spelt: list[str | None]) -> Array:
    """Small whole numbers in the same order, which is all that matters."""
    keys: Array = numbers
    if (np.abs(numbers) >= _EXACT_BELOW).any():  # floats would tie long integers that differ
        keys = np.array([Decimal(number or 0) for number in spelt], dtype=object)
    return np.unique(keys, return_inverse=True)[1].astype(np.min_scalar_type(len(keys)))


def _reject_cells(codes: Ints, cells: list[str], bad: Flags, reject: Reject, cause: str) -> None:
    """Reject each row whose cell is `bad`. The cell stands for the first `{}` in the cause."""
    for row in np.flatnonzero(bad[codes]).tolist():
        reject(row, cause.replace("{}", shown(cells[codes[row]]), 1))


def read_counts(column: Column, decimal: str | None, reject: Reject, wins: bool = False) -> Array:
    """Whole numbers of at least 0. Among counts of `wins`, a blank or a dash is 0."""
    codes, cells = coded([column])
    if wins:
        cells = ["0" if cell.lower() in ("", "nan", "x", *FILLERS) else cell for cell in cells]
    mark = decimal if isinstance(column, Texts) else "."
    spelt = [number_in(cell, mark or ".") or number_in(cell, mark or ",") for cell in cells]
    numbers = np.array([float(number or "nan") for number in spelt])
    valid = (numbers >= 0) & (numbers < 10**15)
    if (fractional := np.flatnonzero((valid & (numbers != np.floor(numbers)))[codes])).size:
        row = int(fractional[0])  # skipping these rows would lose good data
        cause = f"the count {shown(cells[codes[row]])} is not a whole number"
        advice = f"; if the column holds survey weights, pass it as {read_option('weight_column')}"
        raise RowError(row, cause if wins else cause + advice)
    cause = "the count {} is not a whole number of at least 0 and below 10^15"
    _reject_cells(codes, cells, ~valid, reject, cause)
    return np.where(valid, numbers, 0).astype(np.int64)[codes]


def read_weights(column: Column, decimal: str | None, reject: Reject) -> Floats:
    codes, cells = coded([column])
    spelt, unclear = numbers_in(cells, decimal if isinstance(column, Texts) else ".")
    if unclear is not None:
        marks = " or ".join(option("decimal", mark) for mark in ".,")
        cause = f"the weight {shown(cells[unclear])} needs {marks}"
        raise RowError(int(np.argmax(codes == unclear)), cause)
    numbers = np.array([float(number or "nan") for number in spelt])
    bad = ~((numbers >= 0) & (numbers < np.inf))
    _reject_cells(codes, cells, bad, reject, "the weight {} is not a number of at least 0")
    return numbers[codes]


def read_ticks(table: Table, at: int, reject: Reject, markers: Collection[str] = ()) -> Flags:
    """Whether each row of a 0/1 column is ticked. A marker of a missing value is no tick."""
    codes, cells = coded([table.columns[at]])
    ticks = [cell not in markers and is_ticked(cell) for cell in cells]
    bad = np.array([tick is None for tick in ticks])
    cause = f"{{}} in column {table.quoted(at)} is neither 0 nor 1"
    _reject_cells(codes, cells, bad, reject, cause)
    return np.array([tick is True for tick in ticks])[codes]


def leading_numbers(table: Table, columns: list[int], options: Options) -> Floats:
    """A line for each column: its first numbers or ranks, and NaN for any other or missing cell."""

    def line(column: Column) -> Array:
        if isinstance(column, np.ndarray):
            return column[:SAMPLE]
        cells = head(column)
        distinct = list(set(cells))
        spelt = zip(distinct, numbers_in(_bare(distinct), None)[0], strict=True)
        numbers = {cell: float(number or rank_in(cell) or "nan") for cell, number in spelt}
        return np.array([numbers[cell] for cell in cells])

    lines = np.array([line(table.columns[at]) for at in columns], np.float64)
    lines[np.isin(lines, numeric_markers(options)) | np.isinf(lines)] = np.nan
    return lines
