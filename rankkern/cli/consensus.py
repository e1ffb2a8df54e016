"""`rankkern consensus`."""

import warnings
from typing import Any

import click

from rankkern.cli.exploring import Exploration, exploring_options, number_option
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.options import INPUT_FILE
from rankkern.cli.reporting import Command
from rankkern.errors import PartialResultWarning, ReachError


@click.command(cls=Command, example="consensus votes.csv --kernel kendall", epilog=KERNEL_LIST)
@click.argument("data", type=INPUT_FILE)
@click.option("--given", metavar="RANKING", help="Only orders that agree with this, as in 'a > b'.")
@number_option("--runners-up", "N", 4, "How many more orders to list.", least=0)
@number_option("--starts", "N", 16, "Of the local search, above 9 items.")
@click.option(
    "--score",
    type=INPUT_FILE,
    metavar="FILE",
    help="Also give each of these rankings' probability under the smoothed distribution.",
)
@exploring_options(scale=None)
def consensus(**arguments: Any) -> None:
    """Find the total order that best stands for the rankings in DATA.

    It has the highest kernel density. Up to 9 items every order is scored; beyond, a local search
    runs from several starts. With --kernel kendall, it is Kemeny's order.
    """
    from rankkern.explore import consensus as library
    from rankkern.reports import consensus as shown

    run = Exploration(arguments)
    reading, path = run.read()[0], arguments["score"]
    data, asked = reading.rankings, None if path is None else run.read_more(path, reading)
    with run.running() as options:
        record, tables = {}, []
        if asked is not None:
            chances = library.probability(asked, data, **options).tolist()
            record["scores"] = [
                {"id": str(name), "ranking": text, "probability": chance}
                for name, text, chance in zip(asked.ids, asked.to_text(), chances, strict=True)
            ]
            tables = [shown.scores_sheet(record["scores"])]
        own = {name: arguments[name] for name in ("scale", "given", "runners_up", "starts", "seed")}
        try:
            found = library.consensus(data, **own, **options)
        except ReachError as error:  # short rankings have a probability at any n
            if asked is None or arguments["plot"]:
                raise
            warnings.warn(f"only --score is answered: {error}", PartialResultWarning, stacklevel=1)
            run.deliver("Probabilities", {"ranking": None} | record, tables)
        else:
            blocks = [*shown.blocks(found), *tables]
            run.deliver("Consensus", found.to_dict() | record, blocks, lambda: shown.plots(found))
