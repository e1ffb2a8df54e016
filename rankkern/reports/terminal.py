"""Tables for a terminal."""

import re

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rankkern.reports.page import Sheet, visible


def print_sheet(sheet: Sheet, err: bool = False) -> None:
    """Users' names go in as text, never as markup."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, name in enumerate(sheet.header):
        numeric = at in sheet.numeric
        table.add_column(
            Text(visible(name)),
            justify="right" if numeric else "left",
            no_wrap=numeric,
            overflow="fold",
        )
    for at, row in enumerate(sheet.rows):
        cells = (Text(visible(cell)) for cell in row)
        table.add_row(*cells, style="bold" if at == sheet.marked else None)
    console = Console(stderr=err, highlight=False)
    if not console.is_terminal:
        console.width = 200
    with console.capture() as captured:
        console.print(Text(visible(sheet.title)), "", table, sep="\n")
    console.file.write(re.sub(r" +\n", "\n", captured.get()))
    console.file.flush()
