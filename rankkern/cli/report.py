"""`rankkern report`."""

from pathlib import Path
from typing import Any

import click

from rankkern.cli.exploring import JSON_OPTION, Exploration, covariate_options, exploring_options
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.options import INPUT_FILE, OUTPUT_FILE, OptionGroup
from rankkern.cli.reporting import Command


@click.command(cls=Command, example="report votes.csv -o report.html", epilog=KERNEL_LIST)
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
@click.option("--title", metavar="TEXT", help="Default: DATA's name.")
@covariate_options("Test these columns, such as age,sex, and profile the segments by them.")
@exploring_options("kendall", results=OptionGroup("Results", as_json=JSON_OPTION))
def report(**arguments: Any) -> None:
    """Write one page on DATA: findings, leaderboard, head-to-heads, segments, map, covariates."""
    from rankkern.explore import report as library
    from rankkern.reports import report as shown

    run = Exploration(arguments, "kendall")
    reading, own = run.read_covariates()
    own |= {name: arguments[name] for name in ("scale", "seed")}
    with run.running() as options:
        title = arguments["title"] or f"Rankings in {Path(run.source).name}"
        found = library.report(reading, title=title, **own, **options)
        run.deliver(title, found.to_dict, shown.blocks(found), page=found.to_html)
