"""`rankkern embed`."""

from typing import Any

import click

from rankkern.cli.exploring import (
    Exploration,
    column_of,
    exploring_options,
    number_option,
    table_options,
)
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.options import INPUT_FILE, landmarks_option
from rankkern.cli.reporting import Command


@click.command(
    cls=Command, example="embed votes.csv --colour group --plot map.png", epilog=KERNEL_LIST
)
@click.argument("data", type=INPUT_FILE)
@table_options("the coordinates")
@number_option("--dimensions", "D", 2, "The number of axes.")
@click.option("--colour", "--color", metavar="COL", help="Colour the plot. Default: by --label.")
@click.option(
    "--project",
    type=INPUT_FILE,
    metavar="NEW",
    help="Place these rows on DATA's axes. -o then holds them, and not DATA.",
)
@landmarks_option
@exploring_options("adjacent, or one that fits")
def embed(**arguments: Any) -> None:
    """Map the rankings in DATA by kernel PCA, and explain each axis."""
    from rankkern.explore import embed as library
    from rankkern.reports import embed as shown
    from rankkern.storage.tables import write_table
    from rankkern.support.results import plain

    run = Exploration(arguments)
    column = arguments["colour"] or arguments["label"]
    reading = run.read(colour=[column])
    colours = column_of(reading, "colour", column)
    data = reading.rankings
    path = arguments["project"]
    new = None if path is None else run.read_more(path, reading, column)
    with run.running() as options:
        own = {name: arguments[name] for name in ("dimensions", "scale", "seed", "landmarks")}
        found = library.embed(data, **own, **options)
        record: dict[str, Any] = {"ids": data.ids}
        rows, placed = (data, found.coordinates) if new is None else (new, found.project(new))
        blocks = shown.blocks(found)
        if new is not None:
            blocks.append(shown.projected_sheet(new.ids.tolist(), placed))
            record["projected"] = {"coordinates": placed, "ids": new.ids}
        if arguments["output"]:
            columns = library.coordinate_columns(rows, placed)
            if colours is not None and new is None:
                columns[f"{column} (input)" if column in columns else column] = colours
            write_table(columns, *run.rows_output())
        drawn = found, colours, column or "", None if new is None else placed
        run.deliver(
            "Map", lambda: found.to_dict() | plain(record), blocks, lambda: shown.plots(*drawn)
        )
