"""`rankkern gram`."""

import sys
import warnings
from typing import TYPE_CHECKING, Any

import click

from rankkern.cli.input_options import input_options
from rankkern.cli.inputs import read_input
from rankkern.cli.kernel_options import KERNEL_LIST, kernel_keywords, kernel_options
from rankkern.cli.options import (
    INPUT_FILE,
    OUTPUT_FILE,
    OptionGroup,
    dtype_option,
    landmarks_option,
    run_keywords,
    running_options,
)
from rankkern.cli.reporting import Command, progress_bar, running_option, say
from rankkern.errors import DataError, InputWarning, RowError
from rankkern.kernels.registry import SCALES, make_kernel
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

combine_option = click.option(
    "--combine",
    type=click.Choice(["all", "mean"]),
    default="all",
    help="A person's several answers all hold in one order (default), or the kernel is their mean.",
)

matrix_options = OptionGroup(
    "The matrix",
    scale={
        "type": click.Choice(SCALES),
        "default": "cosine",
        "help": "cosine (default) has a diagonal of 1; relative divides raw by the kernel's mean.",
    },
    distance={"is_flag": True, "help": "Write the distance that the kernel induces."},
    features={"is_flag": True, "help": "Write the explicit embedding, with named columns."},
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
    cls=Command,
    example="gram votes.csv -o gram.npy",
    epilog=KERNEL_LIST,
    main="-o --against --kernel --layout --unranked --combine",
)
@click.argument("data", type=INPUT_FILE)
@output_option
@click.option(
    "--against", type=INPUT_FILE, metavar="TRAIN", help="The columns' rankings, which fix n."
)
@format_option
@dtype_option
@combine_option
@matrix_options
@landmarks_option
@kernel_options
@input_options
@large_job_options
@running_options
@running_option("--cache/--no-cache", default=True, help="Use the disk cache. Default: yes.")
def gram(data: str, output: str, against: str | None, **arguments: Any) -> None:
    """Write the exact Gram matrix of the rankings in DATA.

    DATA is a table, a text or PrefLib file, or - for standard input.
    """
    from rankkern.jobs.writing import check_request, write_gram
    from rankkern.matrices.planning import check_scale
    from rankkern.readers.containers import source_name

    features = arguments["features"] or arguments["landmarks"] is not None
    form, shard = check_request(
        output,
        arguments["form"],
        arguments["distance"],
        features,
        arguments["resume"],
        arguments["shard"],
    )
    kernel = kernel_keywords(arguments)
    if kernel["kernel"] is not None:
        check_scale(make_kernel(**kernel), arguments["scale"])

    combine = arguments["combine"]
    training = None if against is None else read_input(against, arguments, combine=combine)
    train = None if training is None else training.rankings
    reading = read_input(data, arguments, None if train is None else train.n_items, combine=combine)
    label = arguments["label"] if form == "libsvm" or shard else None
    if form == "libsvm" and label is None and against is None:
        warnings.warn("with no --label, every label is 0", InputWarning, stacklevel=1)
    keywords = {name: arguments[name] for name in ("combine", "dtype", "landmarks", "seed")}
    keywords |= matrix_options.pick(arguments) | large_job_options.pick(arguments)
    try:
        with progress_bar(shown_progress(arguments["progress"], output)) as progress:
            written = write_gram(
                reading.rankings,
                output,
                train,
                format=form,
                labels=_labels(reading, label, form == "libsvm" and train is None),
                against_labels=_labels(training, label, form == "libsvm"),
                notes={"truncate": arguments["truncate"]} if arguments["truncate"] else None,
                progress=progress,
                **keywords | kernel | run_keywords(arguments),
            )
    except RowError as error:
        place = f"{source_name(data)}, {reading.rankings.place(error.row)}"
        raise DataError(f"{place}: {error.cause}") from None
    say_default(written.about["kernel"], written.about.get("chosen", ""), kernel)
    report(written, output)


def say_default(name: str, chosen: str, keywords: dict[str, Any]) -> None:
    """Name a kernel or a width that the rows decided. `keywords` are those of the call."""
    from rankkern.matrices.defaults import kernel_note

    if name == (keywords["kernel"] or "adjacent") and chosen:
        say(f"The width is taken from the rows, since {chosen}.")
    elif all(value is None for value in keywords.values()):
        say(kernel_note(name, chosen))


def shown_progress(wanted: bool | None, output: str) -> bool | None:
    """A bar would be drawn over rows that go to the terminal."""
    return False if wanted is None and output == "-" and sys.stdout.isatty() else wanted


def report(written: "Written", output: str) -> None:
    from rankkern.kernels.base import format_options

    about = written.about
    height, width = written.shape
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
    means = ", the mean over answers" if about.get("combine") == "mean" else ""
    say(
        f"Wrote {share}the {height:,} x {width:,} {kind} matrix "
        f"({format_options(about['kernel'], about['options'])}, {about['scale']}{means}) "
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
