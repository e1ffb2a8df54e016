"""A table of named columns, from any container. Text stays text, `007` and `NA` too."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import compress, islice

import numpy as np

from rankkern.rankings.from_arrays import name_of
from rankkern.rankings.texts import Texts
from rankkern.readers.errors import UnusedColumns, check_limit, some
from rankkern.readers.headers import Heading
from rankkern.spelling import option
from rankkern.support.arrays import Array, Flags, Ints
from rankkern.support.numbers import NOT_AVAILABLE

SAMPLE = 200  # how many rows are looked at to tell what a column holds


@dataclass(frozen=True)
class Lists:
    """A list of names in each cell."""

    names: Texts | Array
    lengths: Ints

    def __len__(self) -> int:
        return len(self.lengths)


Column = Texts | Lists | Array  # an array holds numbers, with NaN for a blank


@dataclass(frozen=True)
class Table:
    heading: Heading
    columns: list[Column]
    container: str
    lines: Callable[[], Sequence[int]] | None = None  # where each row starts; slow, so on demand
    line_word: str = "line"
    broken: dict[int, str] = field(default_factory=dict)  # rows that do not fit the header
    faulty: dict[tuple[int, int], str] = field(default_factory=dict)  # cells, by row and column
    guarded: bool = False  # by `inspect -o`, against a spreadsheet's formulas

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def names(self) -> list[str]:
        return self.heading.names

    @property
    def is_transposed(self) -> bool:
        return self.line_word == "column"

    @property
    def is_cleaned(self) -> bool:
        """Whether it starts as `inspect -o` writes it."""
        return self.names[:2] == ["id", "ranking"]

    def line_or_row(self, row: int) -> str:
        return f"{self.line_word} {self.lines()[row]}" if self.lines else f"row {row + 1}"

    def place(self, row: int) -> str:
        return f"row {row + 1}" + (f" ({self.line_or_row(row)})" if self.lines else "")

    def quoted(self, *columns: int) -> str:
        """These columns' names, for a message."""
        return some(self.names[at] or str(at + 1) for at in columns)

    def set_aside(self, columns: list[int], what: str, notes: list[str]) -> None:
        """Say that the columns, if there are any, are not read."""
        if columns:
            notes.append(UnusedColumns(f"Set aside as {what}: {self.quoted(*columns)}."))

    def head(self, at: int) -> list[str]:
        """A column's first cells, blank or not."""
        return head(self.columns[at])

    def head_rows(self, columns: Iterable[int]) -> list[tuple[str, ...]]:
        return list(zip(*map(self.head, columns), strict=True))

    @cached_property
    def sample(self) -> Callable[[int], list[str]]:
        """The filled cells among a column's first rows, or its first filled cells."""

        @cache
        def sample(at: int) -> list[str]:
            column = self.columns[at]
            if isinstance(column, Lists):
                return [";"]
            cells = list(filter(None, head(column)))
            if not cells and len(column) > SAMPLE:
                return head(select(column, ~blank(column)))
            return cells

        return sample

    def values(self, at: int, markers: Collection[str] = ()) -> list[str]:
        """The `sample` without `NA` and the like, and without the markers of a missing value."""
        cells = self.sample(at)
        return [cell for cell in cells if cell not in NOT_AVAILABLE and cell not in markers]

    def first_rows(self, count: int) -> "Table":
        """At least a sample's worth."""
        wanted = np.arange(len(self)) < max(count, SAMPLE)
        if wanted.all():
            return self
        return replace(
            self,
            columns=[select(column, wanted) for column in self.columns],
            broken={row: cause for row, cause in self.broken.items() if wanted[row]},
            faulty={cell: cause for cell, cause in self.faulty.items() if wanted[cell[0]]},
        )

    def spread(self, at: int) -> "Table":
        """One column's cells in a sample's worth of rows, evenly spaced from first to last."""
        wanted = np.zeros(len(self), np.bool_)
        wanted[np.linspace(0, len(self) - 1, SAMPLE).astype(np.int64)] = True
        return Table(Heading([self.names[at]]), [select(self.columns[at], wanted)], self.container)

    def reference(self, *columns: int) -> str:
        """These columns as an option takes them: by name, where that is enough."""
        names = [self.names[at] for at in columns]
        plain = [name and "," not in name and self.names.count(name) == 1 for name in names]
        return ",".join(names if all(plain) else (str(at + 1) for at in columns))

    def without_blank_rows(self, lines: Sequence[int] | None = None) -> "Table":
        """`lines` says where each row starts, the blank ones included."""
        empty = np.ones(len(self), dtype=np.bool_)
        for column in self.columns:
            empty &= blank(column)
            if not empty.any():
                break
        table = self if lines is None else replace(self, lines=lambda: [*compress(lines, ~empty)])
        if not empty.any():
            return table
        return replace(table, columns=[select(column, ~empty) for column in self.columns])


def head(column: Column) -> list[str]:
    if isinstance(column, np.ndarray):
        return as_texts(column[:SAMPLE]).tolist()
    return as_texts(column).head(SAMPLE).tolist()


def blank(column: Column) -> Flags:
    if isinstance(column, Texts):
        return column.blank()
    return np.asarray(column.lengths == 0 if isinstance(column, Lists) else np.isnan(column))


def select(column: Column, wanted: Flags) -> Column:
    if isinstance(column, Lists):
        kept = np.repeat(wanted, column.lengths)
        names = column.names.select(kept) if isinstance(column.names, Texts) else column.names[kept]
        return Lists(names, column.lengths[wanted])
    return column.select(wanted) if isinstance(column, Texts) else column[wanted]


def as_texts(column: Column) -> Texts:
    if isinstance(column, Texts):
        return column
    if isinstance(column, Lists):
        names = iter(as_texts(column.names).tolist())
        return Texts.of([";".join(islice(names, length)) for length in column.lengths.tolist()])
    return Texts.of(["" if value != value else name_of(value) for value in column.tolist()])


def coded(columns: Sequence[Column]) -> tuple[Ints, list[str]]:
    """For each cell, column after column, an index into a list of values that may repeat."""
    arrays = [column for column in columns if isinstance(column, np.ndarray)]
    if len(arrays) == len(columns) and len({array.dtype for array in arrays}) == 1:
        joined = np.concatenate(arrays)
        values = np.unique(joined)
        return np.searchsorted(values, joined).astype(np.int32), as_texts(values).tolist()
    return Texts.joined(map(as_texts, columns)).coded()


def distinct(column: Column) -> tuple[Ints, list[str]]:
    """As `coded`, and equal cells get equal numbers."""
    codes, values = coded([column])
    if "".join(values).isascii() and len(set(values)) == len(values):  # nothing to merge
        return codes, values
    numbers: dict[str, int] = {}
    merged = [numbers.setdefault(name_of(value), len(numbers)) for value in values]
    return np.array(merged, dtype=np.int32)[codes], list(numbers)


def paired(first: Ints, second: Ints) -> Ints:
    """A number from 0 for each distinct pair of numbers."""
    keys = (first.astype(np.int64) << 32) + second
    return np.unique(keys, return_inverse=True)[1]


def as_array(column: Column) -> Array:
    if isinstance(column, np.ndarray):
        return column
    return np.array(as_texts(column).tolist(), dtype=object)


def from_records(
    heading: Heading, records: Iterable[tuple[int, list[str]]], container: str, notes: list[str]
) -> Table:
    """From rows of any length, with their line numbers. Blank rows are dropped."""
    width = len(heading.names)
    named = max((at + 1 for at, name in enumerate(heading.names) if name), default=0)
    lines: list[int] = []
    broken: dict[int, str] = {}
    pieces: list[list[Texts]] = [[] for _ in range(width)]
    cells: list[str] = []  # one flat list spares the garbage collector a list for each row
    short = 0

    def flush() -> None:
        for at, column in enumerate(pieces):
            column.append(Texts.of(cells[at::width]))
        cells.clear()

    for line, record in records:
        if not "".join(record).strip():
            continue
        if len(record) < width:
            short += len(record) < named
            record = record + [""] * (width - len(record))
        elif len(record) > width:
            if "".join(record[width:]).strip():
                broken[len(lines)] = (
                    f"it has {len(record)} cells, but the header has {width}; a cell that "
                    "contains the delimiter needs double quotes, and if the header is on a later "
                    f"line pass {option('skip_lines')}"
                )
            record = record[:width]
        lines.append(line)
        cells += record
        if len(cells) >= max(2**18, 64 * width):
            check_limit("cells", len(lines) * width)
            flush()
    flush()
    if short and not heading.numbered:
        notes.append(f"Rows shorter than the header ({short:,}) were taken to end in blank cells.")
    columns: list[Column] = [Texts.joined(column) for column in pieces]
    return Table(heading, columns, container, lambda: lines, broken=broken)
