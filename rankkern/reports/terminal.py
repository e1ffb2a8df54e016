"""Sentences and tables for a terminal. Users' names go in as text, never as control codes."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from rankkern.reports.page import Block, Sheet, visible

_WIDEST, _NARROWEST_COLUMN = 200, 8


def print_blocks(blocks: Iterable[Block], err: bool = False) -> None:
    stream, after_table = sys.stderr if err else sys.stdout, False
    for at, block in enumerate(blocks):
        if after_table or (at and isinstance(block, Sheet)):
            print(file=stream)
        if after_table := isinstance(block, Sheet):
            print_sheet(block, err)
        else:
            print(visible(block), file=stream, flush=True)


def print_sheet(sheet: Sheet, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    rows = [[visible(cell) for cell in row] for row in (sheet.header, *sheet.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    room = shutil.get_terminal_size().columns if stream.isatty() else _WIDEST
    folding = [at for at in range(len(widths)) if at not in sheet.numeric]
    while folding and sum(widths) + 2 * len(widths) - 2 > room:
        if widths[widest := max(folding, key=widths.__getitem__)] <= _NARROWEST_COLUMN:
            break
        widths[widest] -= 1
    texts = ["\n".join(_lines(row, widths, sheet)) for row in rows]
    for at in (0, *([] if sheet.marked is None else [sheet.marked + 1])) * stream.isatty():
        texts[at] = f"\x1b[1m{texts[at]}\x1b[0m"
    rule = "─" * (sum(widths) + 2 * len(widths) - 2)
    head = [texts[0], rule] * any(sheet.header)
    print(visible(sheet.title), "", *head, *texts[1:], sep="\n", file=stream, flush=True)


def _lines(row: Sequence[str], widths: Sequence[int], sheet: Sheet) -> Iterator[str]:
    for pieces in zip_longest(*map(_folded, row, widths), fillvalue=""):
        gaps = [" " * (width - cell_len(x)) for x, width in zip(pieces, widths, strict=True)]
        cells = (
            gaps[at] + x if at in sheet.numeric else x + gaps[at] for at, x in enumerate(pieces)
        )
        yield "  ".join(cells).rstrip()


def _folded(text: str, width: int) -> Iterator[str]:
    while cell_len(text) > width:
        line = chop_cells(text, width)[0]
        line = line if text[len(line)] == " " else line.rpartition(" ")[0] or line
        yield line
        text = text[len(line) :].lstrip()
    yield text
