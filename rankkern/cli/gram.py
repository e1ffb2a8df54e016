"""`rankkern gram`."""

import os
from typing import Any

import click

from rankkern import __version__
from rankkern.cli.inputs import read_rankings
from rankkern.cli.options import (
    INPUT_FILE,
    KERNEL_LIST,
    input_options,
    kernel_options,
    running_options,
)
from rankkern.cli.reporting import Command, progress_bar, say
from rankkern.errors import DataError, OptionError, RowError
from rankkern.kernels.registry import SCALES, make_kernel
from rankkern.matrices import FORMATS
from rankkern.support.units import counted


@click.command(cls=Command, epilog=KERNEL_LIST)
@click.argument("data", type=INPUT_FILE)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(allow_dash=True, readable=False),
    metavar="OUT",
    help="A .npy, .parquet or .csv file, or - for standard output.",
)
@click.option(
    "--against", type=INPUT_FILE, metavar="TRAIN", help="The columns' rankings, which fix n."
)
@click.option("--format", "form", type=click.Choice(FORMATS), help="Default: from OUT's ending.")
@click.option(
    "--dtype",
    type=click.Choice(["float64", "float32"]),
    default="float64",
    help="Default: float64.",
)
@click.option("--scale", type=click.Choice(SCALES), default="cosine", help="Default: cosine.")
@click.option("--distance", is_flag=True, help="Write the distance that the kernel induces.")
@click.option("--features", is_flag=True, help="Write the explicit embedding, with named columns.")
@kernel_options
@input_options
@running_options
@click.option("--cache/--no-cache", default=True, help="Use the disk cache. Default: yes.")
def gram(data: str, output: str, against: str | None, **arguments: Any) -> None:
    """Write the exact Gram matrix of the rankings in DATA.

    DATA is a CSV, Parquet, text or PrefLib file, or - for standard input.
    """
    from rankkern.kernels.base import spell_options
    from rankkern.matrices.destination import format_of, opened
    from rankkern.matrices.formats import Labels, write
    from rankkern.matrices.planning import align, check_scale, make_resources
    from rankkern.matrices.prepare import as_dtype, prepare_features, prepare_gram

    features, distance, scale = arguments["features"], arguments["distance"], arguments["scale"]
    if features and distance:
        raise OptionError("choose either --features or --distance")
    _check_files(output, [data, against, arguments["items"]])
    form, dtype = format_of(output, arguments["form"]), as_dtype(arguments["dtype"])
    kernel = make_kernel(**kernel_options.pick(arguments))
    check_scale(kernel, scale)

    train = None if against is None else read_rankings(against, arguments)
    try:
        rows = align(read_rankings(data, arguments, sets_n=train is None), train)
    except RowError as error:
        raise DataError(f"{data}, {error}") from None
    columns = rows if train is None else train
    kind = "features" if features else "distance" if distance else "gram"
    about = {
        "written_by": f"rankkern {__version__}",
        "kind": kind,
        "kernel": kernel.name,
        "options": kernel.options(rows.n_items),
        "scale": scale,
        "n_items": rows.n_items,
        "items": rows.items,
    }

    least_bytes = 0 if features else len(rows) * len(columns) * dtype.itemsize
    with opened(output, least_bytes) as stream, progress_bar(arguments["progress"]) as progress:
        resources = make_resources(
            arguments["jobs"],
            arguments["max_memory"],
            arguments["cache"],
            arguments["cache_dir"],
            progress,
        )
        if features:
            matrix, names = prepare_features(rows, kernel, scale, dtype, resources)
        else:
            matrix = prepare_gram(rows, train, kernel, scale, distance, dtype, resources)
            names = columns.ids.tolist()
        write(matrix, Labels(rows.ids.tolist(), names, about, features), form, stream)

    if entries := resources.cache.used.values():
        built = sum(entry.built for entry in entries)
        say(f"Cache: read {counted(len(entries) - built, 'entry', 'entries')}, built {built:,}.")
    height, width = matrix.shape
    say(
        f"Wrote the {height:,} x {width:,} {kind.replace('gram', 'Gram').removesuffix('s')} matrix "
        f"({spell_options(kernel.name, kernel.options(rows.n_items))}, {scale}) "
        f"to {'standard output' if output == '-' else output}."
    )


def _check_files(output: str, inputs: list[str | None]) -> None:
    if inputs.count("-") > 1:
        raise OptionError("only one input can come from standard input")
    for path in inputs:
        if path not in (None, "-") and os.path.isfile(output) and os.path.samefile(path, output):
            raise OptionError(f"the output would overwrite the input {path}")
