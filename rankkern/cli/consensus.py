"""`rankkern consensus`."""

import warnings
from typing import Any

import click

from rankkern.cli.exploring import Exploration, exploring_options, number_option
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.options import INPUT_FILE
from rankkern.cli.reporting import Command
from rankkern.errors import PartialResultWarning, ReachError
from rankkern.kernels.registry import DEFAULT_KERNEL

_OWN = "method", "scale", "given", "runners_up", "starts", "seed"


@click.command(cls=Command, example="consensus votes.csv --method kemeny", epilog=KERNEL_LIST)
@click.argument("data", type=INPUT_FILE)
@click.option(
    "--method",
    type=click.Choice(["density", "kemeny", "worth"]),
    help="The most crowded order, the one that agrees with most pairs, or the leaderboard's. "
    "Default: worth if people saw different items; else density, or kemeny among many items.",
)
@click.option("--given", metavar="RANKING", help="Only orders that agree with this, as in 'a > b'.")
@number_option("--runners-up", "N", 4, "How many more orders to list.", least=0)
@number_option("--starts", "N", 16, "Of the local search, above 9 items.")
@click.option(
    "--score",
    type=INPUT_FILE,
    metavar="FILE",
    help="Also give each of these rankings' probability under the smoothed distribution.",
)
@exploring_options("adjacent for a density. Naming one asks for that", scale=None)
def consensus(**arguments: Any) -> None:
    """Find the order that best stands for the rankings in DATA, and a leaderboard.

    Each item gets a worth and a place with 95% intervals, and its head-to-head counts.
    """
    from rankkern.explore import consensus as library
    from rankkern.reports import consensus as shown

    run = Exploration(arguments)
    reading = run.read()
    path = arguments["score"]
    data = reading.rankings
    asked = None if path is None else run.read_more(path, reading)
    with run.running() as options:
        record = {}
        tables = []
        if asked is not None:
            smoothing: dict[str, Any] = options | {"kernel": run.kernel or DEFAULT_KERNEL}
            if arguments["method"] in ("kemeny", "worth"):  # the kernel is for --score alone
                options["kernel"] = None
            chances = library.probability(asked, data, **smoothing).tolist()
            record["scores"] = [
                {"id": str(name), "ranking": text, "probability": chance}
                for name, text, chance in zip(asked.ids, asked.to_text(), chances, strict=True)
            ]
            tables = [shown.scores_sheet(record["scores"])]
        own = {name: arguments[name] for name in _OWN}
        try:
            found = library.consensus(data, **own, **options)
        except ReachError as error:  # short rankings have a probability at any n
            if asked is None or arguments["plot"]:
                raise
            warnings.warn(f"only --score is answered: {error}", PartialResultWarning, stacklevel=1)
            run.deliver("Probabilities", lambda: {"ranking": None} | record, tables)
        else:
            blocks = [*shown.blocks(found), *tables]
            run.deliver(
                "Consensus", lambda: found.to_dict() | record, blocks, lambda: shown.plots(found)
            )
