"""`rankkern optimize`."""

import warnings
from typing import Any

import click

from rankkern.cli.options import INPUT_FILE, OUTPUT_FILE, progress_option
from rankkern.cli.outputs import Outputs
from rankkern.cli.reporting import Command, debug_option, quiet_option
from rankkern.cli.suggest import resumed_search, search_options, value_column
from rankkern.errors import DataError, OptionError, PartialResultWarning
from rankkern.support.job_files import note_input
from rankkern.support.units import counted, printable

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
@quiet_option
@debug_option
def optimize(**arguments: Any) -> None:
    """Find the best order by running COMMAND, which follows --, on one order after another.

    COMMAND gets the items' names, first to last, as further arguments, and prints the value on its
    last line. Each trial is added to the CSV file TRIALS, so the same call resumes a stopped run.
    """
    from rankkern.optimize.command import measure
    from rankkern.optimize.search import ExhaustedError, check_trials
    from rankkern.optimize.trials import TrialFile
    from rankkern.reports.search import search_blocks

    path, column, budget = arguments["trials"], value_column(arguments), arguments["budget"]
    if path == "-" or column == "ranking":
        raise OptionError("TRIALS must be a file, and its values need a name other than ranking")
    check_trials(budget)
    note_input(path)
    outputs = Outputs(arguments)
    with TrialFile.locked(path, column) as file, outputs.opened() as progress:
        search = resumed_search(arguments)
        earlier = len(search.trials)
        failures = []
        for done in range(earlier, budget):
            if progress:
                progress("Trials", done, budget)
            try:
                order = search.ask()
            except ExhaustedError as error:
                warnings.warn(str(error), PartialResultWarning, stacklevel=1)
                break
            outcome = measure([*arguments["command"], *order], arguments["timeout"])
            file.append(search.to_text(order), outcome.value)
            search.tell(order, outcome.value)
            if outcome.failure:
                failures.append(outcome)
            if len(failures) == done + 1 - earlier == _MOST_FIRST_FAILURES:
                break
        if failures:
            last = failures[-1]
            count = f"{len(failures):,} of {counted(len(search.trials) - earlier, 'new trial')}"
            message = f"{count} failed; the last time, the command {last.failure}"
            if (
                search.best is None
                or len(failures) == len(search.trials) - earlier == _MOST_FIRST_FAILURES
            ):
                for line in last.errors.splitlines():
                    click.echo(printable(line), err=True)
                raise DataError(f"{message}. The failures are in {path}; delete them to retry.")
            warnings.warn(message, PartialResultWarning, stacklevel=1)
        outputs.show("Search", search_blocks(search, column), search.to_dict)
