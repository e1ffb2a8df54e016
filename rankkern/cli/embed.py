"""`rankkern embed`."""

from typing import Any

import click

from rankkern.cli.exploring import (
    column_of,
    default_kernel,
    exploring_options,
    library_keywords,
    number_option,
    read_data,
    read_more,
    table_options,
    titled,
)
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.options import INPUT_FILE, landmarks_option
from rankkern.cli.outputs import Outputs
from rankkern.cli.reporting import Command


@default_kernel("none if people saw different items or listed more or fewer; else one that fits")
@click.command(
    cls=Command,
    example="embed votes.csv --colour group --plot map.png",
    main="-o --colour --plot --layout --unranked --report --json",
    epilog=KERNEL_LIST,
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
@exploring_options()
def embed(**arguments: Any) -> None:
    """Map the rankings in DATA on their principal axes, and explain each axis."""
    from rankkern.explore import embed as library
    from rankkern.reports.embed import map_blocks, projected_table
    from rankkern.storage.tables import write_table
    from rankkern.support.results import plain

    outputs = Outputs(arguments, tables={"output": "rows"})
    column = arguments["colour"] or arguments["label"]
    reading = read_data(arguments, colour=[column])
    colours = column_of(reading, "colour", column)
    data = reading.rankings
    path = arguments["project"]
    new = None if path is None else read_more(arguments, path, reading, column)
    with outputs.opened() as progress:
        result = library.embed(
            data,
            dimensions=arguments["dimensions"],
            landmarks=arguments["landmarks"],
            progress=progress,
            **library_keywords(arguments, reading),
        )
        record: dict[str, Any] = {"ids": data.ids}
        projected = None if new is None else result.project(new)
        blocks = map_blocks(result, colours, column or "", projected)
        if new is not None and projected is not None:
            blocks.append(projected_table(new.ids.tolist(), projected))
            record["projected"] = {"coordinates": projected, "ids": new.ids}
            columns = library.coordinate_columns(new.ids, new.counts, projected)
        else:
            columns = library.coordinate_columns(data.ids, data.counts, result.coordinates)
            if colours is not None:
                columns[f"{column} (input)" if column in columns else column] = colours
        if "output" in outputs:
            write_table(columns, *outputs.table("output"))
        title = titled("Map", arguments)
        outputs.show(title, blocks, lambda: result.to_dict() | plain(record), reading)
