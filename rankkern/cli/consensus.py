"""`rankkern consensus`."""

import json
import warnings
from typing import TYPE_CHECKING, Any

import click

from rankkern.cli.exploring import (
    default_kernel,
    exploring_options,
    library_keywords,
    read_data,
    read_more,
    table_options,
    titled,
)
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.options import INPUT_FILE, OptionGroup
from rankkern.cli.outputs import Outputs
from rankkern.cli.reporting import Command
from rankkern.errors import OptionError, PartialResultWarning, ReachError
from rankkern.kernels.registry import OPTIONS

if TYPE_CHECKING:
    from rankkern.explore.consensus import Consensus

_leaderboard_options = OptionGroup(
    "The leaderboard",
    by={"metavar": "COL", "help": "Also give an order and a leaderboard for each group."},
    reference={"metavar": "ITEM", "help": "Give worths and intervals against this item."},
)
_order_options = OptionGroup(
    "The order",
    method={
        "type": click.Choice(["kemeny", "worth", "density"]),
        "help": "The order that agrees with the most pairs, the leaderboard's, or the densest "
        "under a kernel. Default: kemeny on complete rankings, and worth on the rest.",
    },
    given={"metavar": "RANKING", "help": "Only orders that agree with this, as in 'a > b'."},
    runners_up={
        "type": click.IntRange(min=0),
        "default": 4,
        "metavar": "N",
        "help": "How many more orders to list. Default: 4.",
    },
    starts={
        "type": click.IntRange(min=1),
        "default": 16,
        "metavar": "N",
        "help": "Of the search for the densest order, above 9 items. Default: 16.",
    },
    score={
        "type": INPUT_FILE,
        "metavar": "FILE",
        "help": "Also give each of these rankings' probability under the smoothed distribution.",
    },
)


@default_kernel("none. Naming one asks for the densest order")
@click.command(
    cls=Command,
    example="consensus votes.csv --id-column judge -o leaderboard.csv",
    main="-o --by --reference --id-column --layout --unranked --report --json",
    epilog=KERNEL_LIST,
)
@click.argument("data", type=INPUT_FILE)
@table_options("the leaderboard")
@_leaderboard_options
@_order_options
@exploring_options(scale=None)
def consensus(**arguments: Any) -> None:
    """Find the order that best stands for the rankings in DATA, and a leaderboard.

    Each item gets a worth and a place with 95% intervals, and its head-to-head counts.
    """
    from rankkern.explore import consensus as library
    from rankkern.reports.consensus import consensus_blocks, scores_table
    from rankkern.storage.tables import write_table

    outputs = Outputs(arguments, tables={"output": "leaderboard"})
    reading = read_data(arguments, by=[arguments["by"]])
    data = reading.rankings
    asked = arguments["score"] and read_more(arguments, arguments["score"], reading)
    keywords = library_keywords(arguments, reading)
    if arguments["by"] is not None:
        columns = reading.set_aside("by", by_answer=True)
        if len(columns) != 1:
            raise OptionError("--by takes one column")
        [keywords["by"]] = columns.values()
    with outputs.opened() as keywords["progress"]:
        record = {}
        tables = []
        if arguments["score"]:
            smoothing = {key: keywords[key] for key in keywords.keys() - {"scale", "seed", "by"}}
            chances = library.probability(asked, data, **smoothing).tolist()
            record["scores"] = [
                {"id": str(name), "ranking": text, "probability": chance}
                for name, text, chance in zip(asked.ids, asked.to_text(), chances, strict=True)
            ]
            tables = [scores_table(record["scores"])]
            if arguments["method"] in ("kemeny", "worth"):  # the kernel is for --score alone
                keywords = {key: keywords[key] for key in keywords.keys() - {"kernel", *OPTIONS}}
        for name in "method", "reference", "given", "runners_up", "starts":
            keywords[name] = arguments[name]
        try:
            result = library.consensus(data, **keywords)
        except ReachError as error:  # short rankings have a probability at any n
            if not tables or "plot" in outputs or "output" in outputs:
                raise
            warnings.warn(f"only --score is answered: {error}", PartialResultWarning, stacklevel=1)
            title = titled("Probabilities", arguments)
            outputs.show(title, tables, lambda: {"ranking": None} | record, reading)
            return
        if "output" in outputs:
            write_table(_leaderboard_columns(result), *outputs.table("output"))
        shown = [*consensus_blocks(result), *tables]
        outputs.show(
            titled("Consensus", arguments), shown, lambda: result.to_dict() | record, reading
        )


def _leaderboard_columns(result: "Consensus") -> dict[str, list[Any]]:
    """A row for each item, or for each item of each group. A cell of shares is a JSON list."""
    from rankkern.explore.leaderboard import Standing

    standings = result.leaderboard
    columns: dict[str, list[Any]] = {}
    if result.groups:
        standings = [each for group in result.groups for each in group.leaderboard]
        columns["group"] = [group.name for group in result.groups for _ in group.leaderboard]
    for name in Standing.__annotations__:
        columns[name] = [getattr(each, name) for each in standings]
    columns["place_shares"] = list(map(json.dumps, columns["place_shares"]))
    return columns
