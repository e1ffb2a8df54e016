"""`rankkern gram`."""

import sys
import warnings
from typing import TYPE_CHECKING, Any

import click

from rankkern.cli.input_options import input_options
from rankkern.cli.inputs import read_input
from rankkern.cli.kernel_options import KERNEL_LIST, chosen_kernel, kernel_options
from rankkern.cli.options import (
    INPUT_FILE,
    OUTPUT_FILE,
    OptionGroup,
    dtype_option,
    landmarks_option,
    running_options,
)
from rankkern.cli.reporting import Command, progress_bar, say
from rankkern.errors import DataError, InputWarning, RowError
from rankkern.kernels.registry import SCALES
from rankkern.storage import FORMATS
from rankkern.support.units import counted

if TYPE_CHECKING:
    from rankkern.readers.report import Reading
    from rankkern.storage.contents import Written
    from rankkern.support.arrays import Array

output_option = click.option(
    "-o",
    "--output",
    required=True,
    type=OUTPUT_FILE,
    metavar="OUT",
    help="A .npy, .parquet, .csv or .libsvm file, or - for standard output.",
)
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(FORMATS),
    help="Default: from OUT's ending, and csv for -.",
)

large_job_options = OptionGroup(
    "Large jobs",
    resume={
        "is_flag": True,
        "help": "Go on from an interrupted run's rows, and keep this run's if it is interrupted.",
    },
    shard={
        "metavar": "I/N",
        "help": "Write share I of N of the rows, from 1/N, for rankkern merge.",
    },
    scheduler={"metavar": "ADDRESS", "help": "Compute the blocks on this Dask cluster."},
)


@click.command(
    cls=Command, example="gram votes.csv --kernel kendall -o gram.npy", epilog=KERNEL_LIST
)
@click.argument("data", type=INPUT_FILE)
@output_option
@click.option(
    "--against", type=INPUT_FILE, metavar="TRAIN", help="The columns' rankings, which fix n."
)
@format_option
@dtype_option
@click.option(
    "--scale",
    type=click.Choice(SCALES),
    default="cosine",
    help="cosine (default) has a diagonal of 1; relative divides raw by the kernel's mean.",
)
@click.option("--distance", is_flag=True, help="Write the distance that the kernel induces.")
@click.option("--features", is_flag=True, help="Write the explicit embedding, with named columns.")
@landmarks_option
@kernel_options
@input_options
@large_job_options
@running_options
@click.option("--cache/--no-cache", default=True, help="Use the disk cache. Default: yes.")
def gram(data: str, output: str, against: str | None, **arguments: Any) -> None:
    """Write the exact Gram matrix of the rankings in DATA.

    DATA is a table, a text or PrefLib file, or - for standard input.
    """
    from rankkern.jobs.memory import MemoryLimit

    limit = MemoryLimit(arguments["max_memory"])  # first, so that it counts libraries and reading

    from rankkern.jobs.writing import check_request, write_gram
    from rankkern.matrices.planning import check_scale
    from rankkern.readers.containers import source_name

    request = {name: arguments[name] for name in ("distance", "features", "resume", "shard")}
    request["features"] |= arguments["landmarks"] is not None
    form, shard = check_request(output, arguments["form"], **request)
    kernel = chosen_kernel(arguments)
    check_scale(kernel, arguments["scale"])

    training = None if against is None else read_input(against, arguments)
    train = None if training is None else training.rankings
    reading = read_input(data, arguments, None if train is None else train.n_items)
    label = arguments["label"] if form == "libsvm" or shard else None
    if form == "libsvm" and label is None and against is None:
        warnings.warn("with no --label, every label is 0", InputWarning, stacklevel=1)
    passed = ("scale", "dtype", "scheduler", "cache", "cache_dir", "landmarks", "seed")
    try:
        with progress_bar(shown_progress(arguments["progress"], output)) as progress:
            written = write_gram(
                reading.rankings,
                output,
                train,
                kernel=kernel,
                format=form,
                labels=_labels(reading, label, form == "libsvm" and train is None),
                against_labels=_labels(training, label, form == "libsvm"),
                notes={"truncate": arguments["truncate"]} if arguments["truncate"] else None,
                n_jobs=arguments["jobs"],
                max_memory=limit,
                progress=progress,
                **request | {name: arguments[name] for name in passed},
            )
    except RowError as error:
        place = f"{source_name(data)}, {reading.rankings.place(error.row)}"
        raise DataError(f"{place}: {error.cause}") from None
    report(written, output)


def shown_progress(wanted: bool | None, output: str) -> bool | None:
    """A bar would be drawn over rows that go to the terminal."""
    return False if wanted is None and output == "-" and sys.stdout.isatty() else wanted


def report(written: "Written", output: str) -> None:
    from rankkern.kernels.base import format_options

    about, (height, width) = written.about, written.shape
    if classes := [f"{number} = {name}" for name, number in written.classes.items()]:
        say(f"LIBSVM labels: {', '.join(classes[:20])}{', ...' if classes[20:] else '.'}")
    if written.cache_read or written.cache_built:
        read = counted(written.cache_read, "entry", "entries")
        say(f"Cache: read {read}, built {written.cache_built:,}.")
    if written.resumed_rows:
        say(f"Resumed after {counted(written.resumed_rows, 'row')}.")
    share = ""
    if shard := about.get("shard"):
        share = f"shard {shard['number']}/{shard['total']}, {counted(height, 'row')} of "
        height = shard["height"]
    kind = {"features": "feature", "gram": "Gram"}.get(about["kind"], about["kind"])
    say(
        f"Wrote {share}the {height:,} x {width:,} {kind} matrix "
        f"({format_options(about['kernel'], about['options'])}, {about['scale']}) "
        f"to {'standard output' if output == '-' else output}."
    )


def _labels(reading: "Reading | None", label: str | None, needed: bool) -> "Array | None":
    from rankkern.people.labels import as_labels

    if reading is None or label is None:
        return None
    if needed and label not in reading.other_columns:
        raise DataError(f"--label: {label!r} does not hold one value for each ranking")
    cells = reading.other_columns.get(label)
    return None if cells is None else as_labels(cells, len(cells), "--label")
