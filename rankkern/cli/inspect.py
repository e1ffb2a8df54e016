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
from rankkern.cli.kernel_options import KERNEL_LIST, kernel_keywords, kernel_options
from rankkern.cli.options import (
    INPUT_FILE,
    OUTPUT_FILE,
    dtype_option,
    max_memory_option,
    table_format_option,
)
from rankkern.cli.reporting import Command, debug_option, printable, quiet_option, say
from rankkern.errors import OptionError
from rankkern.kernels.registry import make_kernel
from rankkern.spelling import option
from rankkern.storage import TABLE_FORMATS
from rankkern.support.units import counted

if TYPE_CHECKING:
    from rankkern.readers.report import Reading
    from rankkern.reports.blocks import Block


@click.command(
    cls=Command,
    example="inspect votes.csv --json",
    main="--layout --columns --unranked --id-column --on-invalid -o --json",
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
@click.option(
    "--combine",
    type=click.Choice(["all", "mean"]),
    help="With all, join each person's answers as gram does. Default: keep them as given.",
)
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
    from rankkern.inspection.api import examine, priced
    from rankkern.inspection.result import REPORT_VERSION
    from rankkern.readers.errors import ReadError
    from rankkern.reports.inspection import choice_blocks, cost_blocks, reading_blocks
    from rankkern.storage.destination import format_of

    if output == "-" and as_json:
        raise OptionError("--json and -o - both need standard output; send the rankings to a file")
    if output is None and arguments["form"]:
        raise OptionError("--format is for the cleaned rankings, and needs -o")
    form = "" if output is None else format_of(output, arguments["form"], TABLE_FORMATS)
    keywords = {
        name: value for name, value in kernel_keywords(arguments).items() if value is not None
    }
    chosen = make_kernel(**keywords) if keywords else None

    try:
        inspection = examine(data, combine=arguments["combine"], **input_options.pick(arguments))
    except ReadError as error:
        if error.readings and output != "-":
            facts = {"version": REPORT_VERSION, "source": error.source, "error": str(error)}
            _print(facts | {"readings": error.readings} if as_json else choice_blocks(error))
        raise
    reading = inspection.reading
    if output == "-":
        for note in reading.notes:
            say(note)
        for warning in inspection.warnings:
            warnings.warn(warning, stacklevel=1)
    else:
        if chosen and reading.rankings.n_items > 1:
            chosen.options(reading.rankings.n_items)  # a wrong call prints nothing
        if not as_json:
            _print(reading_blocks(inspection, whole))
        inspection = priced(inspection, chosen, arguments["dtype"], arguments["max_memory"])
        _print(inspection.to_dict() if as_json else cost_blocks(inspection))
    if inspection.strict and reading.problems:
        first = reading.problems[0]
        total = counted(len(reading.problems), "invalid row")
        cause = f"{first.cause} ({total} in all; --on-invalid skip or repair would go on)"
        raise ReadError(cause, place=first.place, source=inspection.source)
    if output is not None:
        _write_cleaned(reading, output, form, arguments)


def _print(report: "dict[str, Any] | list[Block]") -> None:
    from rankkern.reports.terminal import print_blocks
    from rankkern.storage.destination import opened

    with opened("-"):
        if isinstance(report, dict):
            click.echo(json.dumps(report, indent=2))
        else:
            print_blocks(report)


def _write_cleaned(reading: "Reading", output: str, form: str, arguments: dict[str, Any]) -> None:
    from rankkern.people.labels import as_labels
    from rankkern.readers.cleaned import columns_of
    from rankkern.storage.destination import opened
    from rankkern.storage.tables import write_table

    data = reading.rankings
    others = {}
    if (label := arguments["label"]) is not None:
        others[label] = as_labels(reading.other_columns[label], len(data), "--label")
    if reading.survey_weights is not None:
        others[arguments["weight_column"]] = reading.survey_weights
    columns = columns_of(data, others, joined=arguments["combine"] == "all")
    about = {"kind": "rankings", "n_items": data.n_items, "items": data.items}
    with opened(output) as stream:
        if output == "-" and sys.stdout.isatty():
            captured = io.BytesIO()
            write_table(columns, form, captured, **about)
            lines = captured.getvalue().decode().split("\n")
            stream.write("\n".join(map(printable, lines)).encode())
        else:
            write_table(columns, form, stream, **about)

    flags = [] if reading.survey_weights is None else [option("weight_column", [*others][-1])]
    if "times" in columns and data.given.rule.unnamed_last:
        flags.append("--unranked last")
    if len(set(data.given.rows.members.tolist())) < data.n_items:
        flags.append(f"--n-items {data.n_items}")
    written = [counted(len(columns["id"]), "answer" if "times" in columns else "ranking")]
    fates = Counter(problem.action for problem in reading.problems)
    written += [f"{count:,} {action}" for action, count in fates.items()]
    place = "standard output" if output == "-" else output
    advice = f" Read them with {' '.join(flags)}." if flags else ""
    say(f"Wrote {', '.join(written)}{',' if fates else ''} to {place}.{advice}")
