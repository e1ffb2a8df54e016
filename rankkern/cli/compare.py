"""`rankkern compare`."""

from typing import Any

import click

from rankkern.cli.exploring import (
    column_of,
    covariate_options,
    default_kernel,
    exploring_options,
    library_keywords,
    number_option,
    read_with_covariates,
    titled,
)
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.options import INPUT_FILE
from rankkern.cli.outputs import Outputs
from rankkern.cli.reporting import Command
from rankkern.errors import OptionError


@default_kernel("none if people saw different items or listed more or fewer; else one that fits")
@click.command(
    cls=Command,
    example="compare votes.csv --group group",
    main="--group --covariates --site-column --layout --unranked --report --json",
    epilog=KERNEL_LIST,
)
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
@exploring_options()
def compare(**arguments: Any) -> None:
    """Test whether the rankings in DATA depend on a group or on covariates, and show where."""
    from rankkern.explore import compare as library
    from rankkern.reports.compare import comparison_blocks

    names = list(dict.fromkeys(arguments["group"]))
    if not (names or arguments["covariates"]):
        raise OptionError("say what to compare by: --group COL, or --covariates age,sex")
    outputs = Outputs(arguments)
    reading, terms = read_with_covariates(arguments, group=names, strata=[arguments["strata"]])
    groups = {name: column_of(reading, "group", name) for name in names}
    title = titled(f"Rankings by {', '.join(groups | terms['covariates'])}", arguments)
    if len(groups) == 1:
        terms |= {"groups": groups[names[0]], "group_name": names[0]}
    else:
        terms["covariates"] = groups | terms["covariates"]
        terms["categorical"] += names
    with outputs.opened() as progress:
        result = library.compare(
            reading.rankings,
            strata=column_of(reading, "strata", arguments["strata"]),
            permutations=arguments["permutations"],
            progress=progress,
            **terms,
            **library_keywords(arguments, reading),
        )
        outputs.show(title, comparison_blocks(result), result.to_dict, reading)
