"""What a result says, as blocks that a terminal, a notebook and a page each render.

The module that presents a kind of result registers its function with `@blocks.register`.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import singledispatch
from itertools import islice, takewhile
from typing import Any

from rankkern.reports.plot import Plot

_MOST_SHOWN = 10


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Bullets:
    texts: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Table:
    """A table of texts."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[int] = ()  # the columns to align on the right
    marked: int | None = None  # the row that stands out
    # For a page alone: each row's low, middle and high, drawn after its first two cells;
    bars: Sequence[tuple[float, float, float]] = ()
    # and for each row's last cells, a shade from -1 (red) to 1 (blue).
    shades: Sequence[Sequence[float]] = ()


@dataclass(frozen=True)
class PageOnly:
    """Details that would crowd a terminal or a notebook."""

    blocks: Sequence["Block"]


# A text is a paragraph. Only a page draws a `Plot`.
Block = str | Heading | Bullets | Code | Table | Plot | PageOnly


@singledispatch
def blocks(result: Any, **options: Any) -> list[Block]:
    """The blocks of any result. One without a report shows its `repr` and its first rows."""
    if not hasattr(result, "to_columns"):
        return [repr(result)]
    columns = dict(islice(result.to_columns().items(), _MOST_SHOWN))
    rows = islice(zip(*columns.values(), strict=True), _MOST_SHOWN)
    cells = [[f"{x:.4g}" if isinstance(x, float) else str(x) for x in row] for row in rows]
    return [Table(repr(result), list(columns), cells)]


def flattened(shown: Sequence[Block]) -> Iterator[Block]:
    """Every block that a page holds, in order."""
    for block in shown:
        yield from flattened(block.blocks) if isinstance(block, PageOnly) else [block]


def summary_of(shown: Sequence[Block]) -> list[Block]:
    """The blocks for a terminal or a notebook."""
    return [block for block in shown if not isinstance(block, Plot | PageOnly)]


def lead_of(shown: Sequence[Block]) -> list[str]:
    """The sentences before anything else."""
    return list(map(str, takewhile(lambda block: isinstance(block, str), summary_of(shown))))


def first_plot(shown: Sequence[Block]) -> Plot | None:
    """The plot that `--plot` writes."""
    return next((block for block in flattened(shown) if isinstance(block, Plot)), None)
