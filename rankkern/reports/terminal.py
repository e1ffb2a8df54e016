"""Blocks on a terminal. Users' names go in as text, never as control codes or markup."""

import sys
from collections.abc import Sequence
from typing import TextIO

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from rankkern.reports.blocks import Block, Bullets, Code, Heading, Table, summary_of
from rankkern.support.units import printable

_UNFOLDED = 100_000  # the width of a file or a pipe, where each row keeps to one line


def print_blocks(blocks: Sequence[Block], err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    after_table = False
    for at, block in enumerate(summary_of(blocks)):
        if after_table or (at and isinstance(block, Table | Heading)):
            print(file=stream)
        after_table = isinstance(block, Table)
        print("\n".join(_lines(block, stream)), file=stream, flush=True)


def _lines(block: Block, stream: TextIO) -> list[str]:
    if isinstance(block, Table):
        title = [printable(block.title), ""] if block.title else []
        return [*title, *_table_lines(block, stream)]
    if isinstance(block, Bullets):
        return [f"- {printable(text)}" for text in block.texts]
    return [printable(block.text if isinstance(block, Heading | Code) else str(block))]


def _table_lines(table: Table, stream: TextIO) -> list[str]:
    grid = rich.table.Table(
        box=box.SIMPLE_HEAD,
        show_header=any(table.header),
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
    )
    for at, name in enumerate(table.header):
        numeric = at in table.numeric
        grid.add_column(
            Text(printable(name)),
            justify="right" if numeric else "left",
            overflow="fold",
            no_wrap=numeric,
        )
    for at, row in enumerate(table.rows):
        cells = (Text(printable(cell)) for cell in row)
        grid.add_row(*cells, style="bold" if at == table.marked else None)
    on_terminal = stream.isatty()
    console = Console(
        file=stream,
        force_terminal=on_terminal,
        force_jupyter=False,
        width=None if on_terminal else _UNFOLDED,
    )
    with console.capture() as capture:
        console.print(grid)
    return [line.rstrip() for line in capture.get().splitlines()]
