"""`rankkern gram`."""

import sys
import warnings
from typing import TYPE_CHECKING, Any

import click

from rankkern import __version__
from rankkern.cli.inputs import read_input
from rankkern.cli.labels import labels_of
from rankkern.cli.options import (
    INPUT_FILE,
    KERNEL_LIST,
    chosen_kernel,
    dtype_option,
    input_options,
    kernel_options,
    running_options,
)
from rankkern.cli.reporting import Command, progress_bar, say
from rankkern.errors import DataError, OptionError, RankkernWarning, RowError
from rankkern.kernels.registry import SCALES
from rankkern.storage import BINARY_FORMATS, FORMATS
from rankkern.support.units import counted

if TYPE_CHECKING:
    from rankkern.readers.report import Reading
    from rankkern.support.arrays import Floats


@click.command(cls=Command, epilog=KERNEL_LIST)
@click.argument("data", type=INPUT_FILE)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(allow_dash=True, readable=False),
    metavar="OUT",
    help="A .npy, .parquet, .csv or .libsvm file, or - for standard output.",
)
@click.option(
    "--against", type=INPUT_FILE, metavar="TRAIN", help="The columns' rankings, which fix n."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(FORMATS),
    help="Default: from OUT's ending, and csv for -.",
)
@dtype_option
@click.option(
    "--scale",
    type=click.Choice(SCALES),
    default="cosine",
    help="cosine (default) has a diagonal of 1; relative divides raw by the kernel's mean.",
)
@click.option("--distance", is_flag=True, help="Write the distance that the kernel induces.")
@click.option("--features", is_flag=True, help="Write the explicit embedding, with named columns.")
@kernel_options
@input_options
@running_options
@click.option("--cache/--no-cache", default=True, help="Use the disk cache. Default: yes.")
def gram(data: str, output: str, against: str | None, **arguments: Any) -> None:
    """Write the exact Gram matrix of the rankings in DATA.

    DATA is a table, a text or PrefLib file, or - for standard input.
    """
    from rankkern.kernels.base import spell_options
    from rankkern.matrices.planning import align, check_scale, make_resources
    from rankkern.matrices.prepare import as_dtype, prepare_features, prepare_gram
    from rankkern.storage.contents import Header
    from rankkern.storage.destination import check_distinct, format_of, opened
    from rankkern.storage.formats import write

    features, distance, scale = arguments["features"], arguments["distance"], arguments["scale"]
    form, dtype = format_of(output, arguments["form"], FORMATS), as_dtype(arguments["dtype"])
    if features and distance:
        raise OptionError("choose either --features or --distance")
    if distance and form == "libsvm":
        raise OptionError("LIBSVM would take the distances for a kernel; choose another format")
    check_distinct(output, [data, against, *(arguments[o] for o in ("items", "weights", "steps"))])
    kernel = chosen_kernel(arguments)
    check_scale(kernel, scale)

    training = None if against is None else read_input(against, arguments)
    reading = read_input(data, arguments, sets_n=training is None)
    train = None if training is None else training.rankings
    try:
        rows = align(reading.rankings, train)
        labels = _libsvm_labels(reading, training, arguments["label"]) if form == "libsvm" else None
    except RowError as error:
        name = "standard input" if data == "-" else data
        raise DataError(f"{name}, {reading.rankings.place(error.row)}: {error.cause}") from None
    columns = rows if train is None else train

    least_bytes = 0
    if not features:  # as text, an entry is at least a digit and a separator
        least_bytes = len(rows) * len(columns) * (dtype.itemsize if form in BINARY_FORMATS else 2)
    shown = arguments["progress"]
    if shown is None and output == "-" and sys.stdout.isatty():
        shown = False  # a bar would be drawn over the rows
    with opened(output, least_bytes) as stream, progress_bar(shown) as progress:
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
        options = kernel.options(rows.n_items)
        about = {
            "written_by": f"rankkern {__version__}",
            "kind": "features" if features else "distance" if distance else "gram",
            "kernel": kernel.name,
            "options": options,
            "scale": scale,
            "n_items": rows.n_items,
            "items": rows.items,
        }
        if arguments["truncate"]:
            about["truncate"] = arguments["truncate"]
        if (rows.counts != 1).any():
            about["counts"] = rows.counts.tolist()
        write(Header(rows.ids.tolist(), names, dtype, about, labels), matrix.blocks(), form, stream)

    if entries := resources.cache.used.values():
        built = sum(entry.built for entry in entries)
        say(f"Cache: read {counted(len(entries) - built, 'entry', 'entries')}, built {built:,}.")
    height, width = matrix.shape
    kind = "feature" if features else "distance" if distance else "Gram"
    say(
        f"Wrote the {height:,} x {width:,} {kind} matrix "
        f"({spell_options(kernel.name, options)}, {scale}) "
        f"to {'standard output' if output == '-' else output}."
    )


def _libsvm_labels(
    reading: "Reading", training: "Reading | None", label: str | None
) -> "Floats | None":
    from rankkern.storage.libsvm import number_labels

    if label is None:
        if training is None:
            warnings.warn("with no --label, every label is 0", RankkernWarning, stacklevel=1)
        return None
    known = None if training is None else labels_of(training, label)
    labels, classes = number_labels(labels_of(reading, label), known)
    if classes:
        shown = [f"{number} = {name}" for name, number in list(classes.items())[:20]]
        say(f"LIBSVM labels: {', '.join(shown)}{', ...' if len(classes) > 20 else '.'}")
    return labels
