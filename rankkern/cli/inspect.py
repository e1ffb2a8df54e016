"""`rankkern inspect`."""

import io
import json
import sys
import warnings
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from rankkern.cli.config import config_option
from rankkern.cli.input_options import input_options
from rankkern.cli.kernel_options import KERNEL_LIST, chosen_kernel, kernel_options
from rankkern.cli.labels import labels_of
from rankkern.cli.options import (
    INPUT_FILE,
    OUTPUT_FILE,
    dtype_option,
    max_memory_option,
    table_format_option,
)
from rankkern.cli.reporting import Command, debug_option, printable, quiet_option, say
from rankkern.errors import DataError, OptionError
from rankkern.kernels.registry import KERNELS
from rankkern.storage import TABLE_FORMATS
from rankkern.support.units import counted

if TYPE_CHECKING:
    from rankkern.readers.report import Reading


@click.command(
    cls=Command,
    example="inspect votes.csv --json",
    epilog=KERNEL_LIST,
    short_help="Show how DATA was read, and what each kernel would cost.",
)
@click.argument("data", type=INPUT_FILE)
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as one JSON object.")
@click.option("--all", "whole", is_flag=True, help="List every item, shape and problem in full.")
@click.option(
    "-o",
    "--output",
    type=OUTPUT_FILE,
    metavar="OUT",
    help="Write the cleaned rankings to a .csv or .parquet file, or to - in place of the report.",
)
@table_format_option
@input_options
@kernel_options
@dtype_option
@max_memory_option
@config_option
@quiet_option
@debug_option
def inspect(data: str, output: str | None, as_json: bool, whole: bool, **arguments: Any) -> None:
    """Show how DATA was understood, its problems, and what each kernel would cost.

    The kernel options apply to --kernel; the other kernels are priced with their defaults.
    Invalid rows are all listed, and then the exit code is 1 unless --on-invalid deals with them.
    A file that needs --layout or --unranked is shown under each choice, and the exit code is 1.
    """
    from rankkern.cli.summary import as_text, choices_as_text, offered_readings, summarise
    from rankkern.jobs.memory import reserve_for
    from rankkern.matrices.estimates import estimate
    from rankkern.readers.containers import source_name
    from rankkern.readers.reading import reader_of
    from rankkern.storage.destination import check_distinct, format_of, opened

    if output == "-" and as_json:
        raise OptionError("--json and -o - both need standard output; send the rankings to a file")
    if output is None and arguments["form"]:
        raise OptionError("--format is for the cleaned rankings, and needs -o")
    form = "" if output is None else format_of(output, arguments["form"], TABLE_FORMATS)
    check_distinct(output, [data, arguments["items"]])
    chosen = chosen_kernel(arguments)

    options = input_options.pick(arguments)
    strict = options["on_invalid"] in (None, "error")
    source = source_name(data)
    read = reader_of(data, **options | ({"on_invalid": "skip"} if strict else {}))
    with warnings.catch_warnings(record=True) as caught:
        try:
            reading = read()
        except DataError as error:
            choices = offered_readings(source, error, read)
            if choices["readings"] and output != "-":
                with opened("-"):
                    text = json.dumps(choices, indent=2) if as_json else choices_as_text(choices)
                    click.echo(text)
            raise
    warned = [str(warning.message) for warning in caught]

    if output == "-":
        for note in reading.notes:
            say(note)
        for warning in caught:
            warnings.warn(warning.message, stacklevel=1)
    else:
        estimates = []
        if reading.rankings.n_items >= 2:
            estimates = estimate(
                reading.rankings,
                kernels=[chosen if name == arguments["kernel"] else name for name in KERNELS],
                dtype=arguments["dtype"],
                max_memory=arguments["max_memory"],
                reserve=reserve_for(reading.rankings),
            )
        report = summarise(source, reading, warned, estimates, strict)
        with opened("-"):
            click.echo(json.dumps(report, indent=2) if as_json else as_text(report, whole))
    if strict and reading.problems:
        first = reading.problems[0]
        raise DataError(
            f"{source}, {first.place}: {first.cause} "
            f"({counted(len(reading.problems), 'invalid row')} in all; "
            "--on-invalid skip or repair would go on)"
        )
    if output is not None:
        _write_cleaned(reading, output, form, arguments["label"])


def _write_cleaned(reading: "Reading", output: str, form: str, label: str | None) -> None:
    from rankkern.storage.cleaned import write_rankings
    from rankkern.storage.destination import opened

    data = reading.rankings
    others = {} if label is None else {label: labels_of(reading, label)}
    with opened(output) as stream:
        if output == "-" and sys.stdout.isatty():
            captured = io.BytesIO()
            write_rankings(data, others, form, captured)
            lines = captured.getvalue().decode().split("\n")
            stream.write("\n".join(map(printable, lines)).encode())
        else:
            write_rankings(data, others, form, stream)
    flags = ["--count-column count"] if (data.counts != 1).any() else []
    if len(set(data.rows.members.tolist())) < data.n_items:
        flags.append(f"--n-items {data.n_items}")
    fates = Counter(problem.action for problem in reading.problems)
    say(
        f"Wrote {counted(len(data), 'ranking')}"
        + "".join(f", {count:,} {action}" for action, count in fates.items())
        + f"{',' if fates else ''} to {'standard output' if output == '-' else output}."
        + (f" Read them with {' '.join(flags)}." if flags else "")
    )
