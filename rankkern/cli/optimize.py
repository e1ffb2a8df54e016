"""`rankkern optimize`."""

import warnings
from typing import TYPE_CHECKING, Any, NoReturn

import click

from rankkern.cli.config import config_option
from rankkern.cli.options import INPUT_FILE, OUTPUT_FILE, progress_option
from rankkern.cli.outputs import Outputs
from rankkern.cli.reporting import Command, debug_option, quiet_option
from rankkern.cli.suggest import resumed_search, search_options, value_column
from rankkern.errors import DataError, ExhaustedError, OptionError, PartialResultWarning
from rankkern.support.units import counted, printable

if TYPE_CHECKING:
    from rankkern.optimize.command import Outcome

_FORMAT = {"layout": "text", "delimiter": ",", "encoding": "utf-8"}
_MOST_FIRST_FAILURES = 5  # if half of all orders fail, so many in a row come 3% of the time


@click.command(
    cls=Command,
    example="optimize trials.csv --minimize seconds --items passes.txt --budget 100 -- ./bench.sh",
    main="--minimize --maximize --items --budget --timeout --plot --json",
)
@click.argument("trials", type=click.Path(dir_okay=False))
@click.argument("command", nargs=-1, required=True)
@click.option("--items", type=INPUT_FILE, help="The items' names, one on each line.")
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    required=True,
    metavar="N",
    help="Stop once TRIALS holds N finished or failed trials.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True, max=1e9),
    metavar="SECONDS",
    help="A trial that takes longer is ended, and has failed.",
)
@click.option("--plot", type=OUTPUT_FILE, help="Draw the best value so far, as .png or .svg.")
@search_options
@progress_option
@config_option
@quiet_option
@debug_option
def optimize(**arguments: Any) -> None:
    """Find the best order by running COMMAND, which follows --, on one order after another.

    COMMAND gets the items' names, first to last, as further arguments, and prints the value on its
    last line. Each trial is added to the CSV file TRIALS, so the same call resumes a stopped run.
    """
    from rankkern.optimize.command import measure
    from rankkern.optimize.search import check_trials
    from rankkern.optimize.trials import recording
    from rankkern.reports.search import search_blocks
    from rankkern.support.cells import guard

    path = arguments["trials"]
    column = value_column(arguments)
    budget = arguments["budget"]
    if not path.lower().endswith(".csv"):
        raise OptionError(f"TRIALS is a CSV file, so its name must end in .csv, unlike {path!r}")
    if column.lower() in ("id", "ranking") or guard(column) != column:
        raise OptionError(f"the column of values needs another name than {column!r}")
    check_trials(budget)
    outputs = Outputs(arguments)
    with recording(path, column) as record, outputs.opened() as progress:
        search = resumed_search(arguments | _FORMAT)
        outcomes = []
        for done in range(len(search.trials), budget):
            if progress:
                progress("Trials", done, budget)
            try:
                order = search.ask()
            except ExhaustedError as error:
                warnings.warn(str(error), PartialResultWarning, stacklevel=1)
                break
            outcome = measure([*arguments["command"], *order], arguments["timeout"])
            outcomes.append(outcome)
            record(search.to_text(order), outcome.value)
            search.tell(order, outcome.value)
            if len(outcomes) == _MOST_FIRST_FAILURES and all(each.failure for each in outcomes):
                _stop(outcomes, path)
        if failures := [each for each in outcomes if each.failure]:
            if search.best is None:
                _stop(failures, path)
            message = f"{counted(len(failures), 'trial')} failed; the last {failures[-1].failure}"
            warnings.warn(message, PartialResultWarning, stacklevel=1)
        outputs.show("Search", search_blocks(search, column), search.to_dict)


def _stop(failures: list["Outcome"], path: str) -> NoReturn:
    for line in failures[-1].errors.splitlines():
        click.echo(printable(line), err=True)
    raise DataError(
        f"{counted(len(failures), 'trial')} failed, and the last {failures[-1].failure}. "
        f"To try their orders again, delete their rows from {path}."
    )
