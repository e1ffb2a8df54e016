"""`rankkern suggest`, and what it shares with `rankkern optimize`."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import click

from rankkern.cli.config import config_option
from rankkern.cli.input_options import input_options
from rankkern.cli.inputs import read_input
from rankkern.cli.options import OptionGroup
from rankkern.cli.outputs import Outputs
from rankkern.cli.reporting import Command, debug_option, quiet_option, say
from rankkern.errors import DataError, OptionError
from rankkern.support.job_files import note_input

if TYPE_CHECKING:
    from rankkern.optimize.search import Search

search_options = OptionGroup(
    minimize={"metavar": "COL", "help": "The column of values, if lower is better."},
    maximize={"metavar": "COL", "help": "The column of values, if higher is better."},
    places={
        "metavar": "SPEC",
        "help": "How far apart the places are: line, ring, grid:RxC, or a file of n x n numbers.",
    },
    require={"metavar": "RANKING", "help": "Only orders that agree with this: 'a > b & c > d'."},
    seed={"type": int, "metavar": "N", "default": 0, "help": "For what is drawn. Default: 0."},
    as_json={"flag": "--json", "is_flag": True, "help": "Print the result as JSON."},
)


def value_column(arguments: dict[str, Any]) -> str:
    if bool(arguments["minimize"]) == bool(arguments["maximize"]):
        raise OptionError("name the column of values, with either --minimize or --maximize")
    return str(arguments["minimize"] or arguments["maximize"])


def resumed_search(arguments: dict[str, Any]) -> "Search":
    """The search that the arguments describe, with the trials of its file told."""
    from rankkern.optimize.search import Search
    from rankkern.optimize.trials import holds_no_trials, tell_all
    from rankkern.readers.containers import source_name
    from rankkern.readers.errors import named
    from rankkern.readers.options import Options
    from rankkern.readers.reading import read_item_names

    arguments = defaultdict(lambda: None, arguments)  # `optimize` has few of the input options
    path = arguments["trials"]
    column = value_column(arguments)
    settings = {name: arguments[name] for name in ("places", "require", "seed")}
    settings["minimize"] = bool(arguments["minimize"])
    if path is not None:
        note_input(path)
    if path is None or holds_no_trials(path, column, Options.of(**input_options.pick(arguments))):
        where = f" in {path}" if path else ""
        if arguments["items"] is None:
            raise OptionError(f"there are no trials{where} yet, so name the items with --items")
        say(f"There are no trials{where} yet.")
        return Search(read_item_names(arguments["items"], arguments["encoding"]), **settings)
    # A partial ranking is refused below, whatever it was meant to say of the other items.
    arguments["unranked"] = arguments["unranked"] or "unknown"
    goal = "minimize" if arguments["minimize"] else "maximize"
    reading = read_input(path, arguments, aside=[(goal, column)])
    if len(reading.rankings.items) < reading.rankings.n_items:
        raise DataError("a trial is a total order, so every item needs a name; drop --n-items")
    search = Search(reading.rankings.items, **settings)
    (values,) = reading.set_aside(goal).values()
    with named(source_name(path)):
        tell_all(search, reading.rankings, values)
    return search


@click.command(
    cls=Command,
    example="suggest trials.csv --maximize yield --batch 5",
    main="--minimize --maximize --items --batch --places --require --json",
)
@click.argument("trials", type=click.Path(allow_dash=True), required=False)
@click.option(
    "--batch", type=click.IntRange(min=1), default=1, metavar="B", help="How many. Default: 1."
)
@search_options
@input_options
@config_option
@quiet_option
@debug_option
def suggest(**arguments: Any) -> None:
    """Print the orders to try next, from the TRIALS so far.

    Each row of TRIALS has a total order and its measured value. A blank value is a trial under way,
    and nan one that failed. With no trials yet, --items names the items.
    """
    from rankkern.optimize.trials import csv_bytes
    from rankkern.reports.search import sentences

    outputs = Outputs(arguments)
    search = resumed_search(arguments)
    for sentence in [] if arguments["as_json"] else sentences(search):
        say(sentence)
    rows = [
        vars(each) | {"ranking": search.to_text(each.ranking)}
        for each in search.suggest(arguments["batch"])
    ]
    if arguments["as_json"]:
        with outputs.opened():
            outputs.show("Suggestions", [], lambda: {"suggestions": rows} | search.to_dict())
        return
    cells = {name: ["" if row[name] is None else row[name] for row in rows] for name in rows[0]}
    click.echo(csv_bytes(cells), nl=False)
