"""Sentences and tables for a terminal. Users' names go in as text, never as control codes."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from rankkern.reports.page import Block, Table
from rankkern.support.units import printable

_NARROWEST_COLUMN = 8


def print_blocks(blocks: Iterable[Block], err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    after_table = False
    for at, block in enumerate(blocks):
        if after_table or (at and isinstance(block, Table)):
            print(file=stream)
        if after_table := isinstance(block, Table):
            print_sheet(block, err)
        else:
            print(printable(block), file=stream, flush=True)


def print_sheet(sheet: Table, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    rows = [list(map(printable, row)) for row in (sheet.header, *sheet.rows) if row]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    folding = [at for at in range(len(widths)) if at not in sheet.numeric and stream.isatty()]
    for _ in range(sum(widths) + 2 * len(widths) - 2 - shutil.get_terminal_size().columns):
        widest = max(folding, key=widths.__getitem__, default=None)
        if widest is not None and widths[widest] > _NARROWEST_COLUMN:
            widths[widest] -= 1
    texts = ["\n".join(_lines(row, widths, sheet)) for row in rows]
    if sheet.marked is not None and stream.isatty():
        marked = sheet.marked + bool(sheet.header)
        texts[marked] = f"\x1b[1m{texts[marked]}\x1b[0m"
    texts[1:1] = ["─" * (sum(widths) + 2 * len(widths) - 2)] if sheet.header else []
    title = [printable(sheet.title), ""] if sheet.title else []
    print("\n".join([*title, *texts]), file=stream, flush=True)


def _width(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def _lines(row: Sequence[str], widths: Sequence[int], sheet: Table) -> Iterator[str]:
    for pieces in zip_longest(*map(_folded, row, widths), fillvalue=""):
        gaps = [" " * (width - _width(x)) for x, width in zip(pieces, widths, strict=True)]
        cells = (
            gaps[at] + x if at in sheet.numeric else x + gaps[at] for at, x in enumerate(pieces)
        )
        yield "  ".join(cells).rstrip()


def _folded(text: str, width: int) -> Iterator[str]:
    while _width(text) > width:
        line = chop_cells(text, width)[0]
        line = line if text[len(line)] == " " else line.rpartition(" ")[0] or line
        yield line
        text = text[len(line) :].lstrip()
    yield text
