"""`rankkern compare`."""

from typing import Any

import click

from rankkern.cli.exploring import (
    Exploration,
    column_of,
    covariate_options,
    exploring_options,
    number_option,
)
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.options import INPUT_FILE
from rankkern.cli.reporting import Command
from rankkern.errors import OptionError


@click.command(cls=Command, example="compare votes.csv --group group", epilog=KERNEL_LIST)
@click.argument("data", type=INPUT_FILE)
@click.option(
    "--group",
    multiple=True,
    metavar="COL",
    help="The column of each row's group. If repeated, each is adjusted for the others.",
)
@covariate_options("Test these columns, such as age,sex, each adjusted for the others.")
@click.option("--strata", metavar="COL", help="Compare people only within this column's values.")
@number_option("--permutations", "N", 999, "The null draws of each test.")
@exploring_options(
    "the stated pairs if people saw different items; else adjacent, or one that fits"
)
def compare(**arguments: Any) -> None:
    """Test whether the rankings in DATA depend on a group or on covariates, and show where."""
    from rankkern.explore import compare as library
    from rankkern.reports import compare as shown

    names = list(dict.fromkeys(arguments["group"]))
    strata = arguments["strata"]
    if not (names or arguments["covariates"]):
        raise OptionError("say what to compare by: --group COL, or --covariates age,sex")
    run = Exploration(arguments)
    reading, own = run.read_covariates(group=names, strata=[strata])
    groups = {name: column_of(reading, "group", name) for name in names}
    title = f"Rankings by {', '.join(groups | own['covariates'])}"
    if len(groups) == 1:
        own |= {"groups": groups[names[0]], "group_name": names[0]}
    else:
        own = {"covariates": groups | own["covariates"], "categorical": names + own["categorical"]}
    with run.running() as options:
        own |= {name: arguments[name] for name in ("permutations", "scale", "seed")}
        own["strata"] = column_of(reading, "strata", strata)
        found = library.compare(reading.rankings, **own, **options)
        run.deliver(
            title, found.to_dict, shown.blocks(found), lambda: shown.plots(found, *names[:1])
        )
