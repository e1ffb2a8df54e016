"""`rankkern compare`."""

from typing import Any

import click

from rankkern.cli.exploring import Exploration, exploring_options, number_option
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.options import INPUT_FILE
from rankkern.cli.reporting import Command


@click.command(cls=Command, example="compare votes.csv --group group", epilog=KERNEL_LIST)
@click.argument("data", type=INPUT_FILE)
@click.option("--group", required=True, metavar="COL", help="The column of each row's group.")
@number_option("--permutations", "N", 999, "How often to shuffle the people among the groups.")
@exploring_options()
def compare(**arguments: Any) -> None:
    """Test whether the groups in DATA rank differently, and show where.

    This is a permutation test on the maximum mean discrepancy.
    """
    from rankkern.explore import compare as library
    from rankkern.reports import compare as shown

    run, column = Exploration(arguments), arguments["group"]
    reading, groups = run.read("group", column)
    with run.running() as options:
        own = {name: arguments[name] for name in ("permutations", "scale", "seed")}
        found = library.compare(reading.rankings, groups or [], **own, **options)
        title, blocks = f"Groups by {column}", shown.blocks(found)
        run.deliver(title, found.to_dict(), blocks, lambda: shown.plots(found, column))
