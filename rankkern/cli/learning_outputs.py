"""Write what the learning commands find: tables of predictions, learned weights and rules."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rankkern import __version__
from rankkern.cli.reporting import printable, say
from rankkern.errors import OptionError
from rankkern.learn.model import Model
from rankkern.reports.page import Sheet
from rankkern.storage.destination import check_distinct, opened
from rankkern.support.cells import csv_cell, guard

TABLE_VERSION = 1

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")  # a class such as -1 is no formula


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    check_distinct(None, inputs)
    named = [output for output in outputs if output is not None]
    for output in named:
        check_distinct(output, inputs)
    if len({output if output == "-" else Path(output).resolve() for output in named}) < len(named):
        raise OptionError("two of the results would go to the same place")


def write_table(columns: Mapping[str, list[Any]], form: str, stream: BinaryIO) -> None:
    if form == "parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        about = {"format": TABLE_VERSION, "written_by": f"rankkern {__version__}"}
        table = pa.table(dict(columns), metadata={"rankkern": json.dumps(about)})
        pq.write_table(table, stream)
        return

    def cell(value: Any) -> str:
        plain = not isinstance(value, str) or _NUMBER.fullmatch(value)
        return str(value) if plain else csv_cell(guard(value))

    for row in (columns, *zip(*columns.values(), strict=True)):
        stream.write((",".join(map(cell, row)) + "\n").encode())


def check_weights_path(path: str | None, learning: bool) -> None:
    if path is not None and not learning:
        raise OptionError("--save-weights needs --weights learn:svd or learn:alternating")
    if path is not None and Path(path).suffix.lower() != ".npy":
        raise OptionError(f"--save-weights writes a .npy file, not {path}")


def save_weights(models: Sequence[Model], path: str) -> None:
    """One file for each tensor, numbered if there are several."""
    tensors = [(model, *pair) for model in models for pair in model.weights.items()]
    if not tensors:
        raise OptionError("--save-weights: the chosen kernel has no learned weights")
    for number, (model, name, tensor) in enumerate(tensors, start=1):
        own = f"{path[:-4]}-{number}.npy" if len(tensors) > 1 else path
        with opened(own) as stream:
            np.save(stream, tensor)
        say(f"Wrote the weights of {model.name} for the class {name} to {own}.")


def print_sheet(sheet: Sheet, err: bool = False) -> None:
    """Users' names go in as text, never as markup."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, name in enumerate(sheet.header):
        numeric = at in sheet.numeric
        table.add_column(
            Text(printable(name)),
            justify="right" if numeric else "left",
            no_wrap=numeric,
            overflow="fold",
        )
    for at, row in enumerate(sheet.rows):
        cells = (Text(printable(cell)) for cell in row)
        table.add_row(*cells, style="bold" if at == sheet.marked else None)
    console = Console(stderr=err, highlight=False)
    if not console.is_terminal:
        console.width = 200
    with console.capture() as captured:
        console.print(Text(printable(sheet.title)), "", table, sep="\n")
    console.file.write(re.sub(r" +\n", "\n", captured.get()))
    console.file.flush()
