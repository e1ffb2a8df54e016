"""`rankkern report`."""

from pathlib import Path
from typing import Any

import click

from rankkern.cli.exploring import (
    JSON_OPTION,
    covariate_options,
    default_kernel,
    exploring_options,
    library_keywords,
    read_with_covariates,
)
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.options import INPUT_FILE, OUTPUT_FILE, OptionGroup
from rankkern.cli.outputs import Outputs
from rankkern.cli.reporting import Command


@default_kernel("that of embed and compare. Naming one makes the segments by k-means")
@click.command(
    cls=Command,
    example="report votes.csv -o report.html",
    main="-o --covariates --title --layout --unranked --id-column --weight-column",
    epilog=KERNEL_LIST,
)
@click.argument("data", type=INPUT_FILE)
@click.option(
    "-o",
    "--output",
    "report",
    type=OUTPUT_FILE,
    required=True,
    metavar="OUT.html",
    help="The page.",
)
@click.option("--title", metavar="TEXT", help="The page's title. Default: from DATA's name.")
@covariate_options("Test these columns, such as age,sex, and profile the segments by them.")
@exploring_options(
    results=OptionGroup("Results", as_json=JSON_OPTION),
)
def report(**arguments: Any) -> None:
    """Write one page on DATA: findings, leaderboard, head-to-heads, segments, map, covariates."""
    from rankkern.explore import report as library
    from rankkern.readers.containers import source_name
    from rankkern.reports.report import report_blocks

    outputs = Outputs(arguments)
    reading, keywords = read_with_covariates(arguments)
    keywords |= library_keywords(arguments, reading)
    title = arguments["title"] or f"Rankings in {Path(source_name(arguments['data'])).name}"
    with outputs.opened() as keywords["progress"]:
        result = library.report(reading, title=title, **keywords)
        outputs.show(title, report_blocks(result), result.to_dict)
