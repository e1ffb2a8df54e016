"""`rankkern evaluate`."""

import json
from contextlib import ExitStack
from typing import Any

import click

from rankkern.cli.config import exact_command
from rankkern.cli.input_options import input_options
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.learning_options import (
    column_options,
    explaining_options,
    grid_options,
    learning_settings,
    sampling_options,
    task_options,
)
from rankkern.cli.options import INPUT_FILE, OUTPUT_FILE, OptionGroup, running_options
from rankkern.cli.reporting import Command, progress_bar, say
from rankkern.errors import OptionError
from rankkern.storage import TABLE_FORMATS

_RULES_IN_REPORT = 10

_repeating_options = OptionGroup(
    "Protocol",
    repeats={"type": int, "default": 1, "metavar": "R", "help": "New folds each time. Default: 1."},
    inner_folds={
        "type": int,
        "default": 5,
        "metavar": "K",
        "help": "The folds within a training fold, which choose from the grids. Default: 5.",
    },
    holdout={"is_flag": True, "help": "Test only the first fold of each repeat."},
)


@click.command(
    cls=Command,
    example="evaluate votes.csv --label group --kernel kendall --kernel spearman",
    epilog=KERNEL_LIST,
)
@click.argument("data", type=INPUT_FILE, required=False)
@click.option("--gram", type=INPUT_FILE, metavar="MATRIX", help="A matrix that gram wrote, or -.")
@click.option("--labels", type=INPUT_FILE, metavar="TABLE", help="With --gram: holds the --label.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, not a table.")
@click.option("--report", type=OUTPUT_FILE, metavar="OUT.html", help="Write a self-contained page.")
@click.option(
    "--predictions", type=OUTPUT_FILE, metavar="OUT", help="Each tested row, as .csv or .parquet."
)
@task_options
@column_options
@sampling_options
@_repeating_options
@grid_options
@explaining_options
@input_options
@running_options
def evaluate(data: str | None, as_json: bool, **arguments: Any) -> None:
    """Which kernel predicts best, and does it beat the baselines?

    Runs nested cross-validation on the rankings in DATA, to predict a --label, or people's rankings
    (--task rank) from their columns or from the part that --shape shows.
    """
    from rankkern.cli import learning_outputs as outputs
    from rankkern.cli.ranking import finish_evaluation, refuse_explaining
    from rankkern.learn import api
    from rankkern.learn.evaluation import Evaluation
    from rankkern.reports.tables import comparison_sheet, rules_sheet
    from rankkern.reports.terminal import print_sheet
    from rankkern.storage.destination import check_outputs, format_of, opened
    from rankkern.storage.tables import write_table

    report, table, weights = (arguments[o] for o in ("report", "predictions", "save_weights"))
    form = None if table is None else format_of(table, None, TABLE_FORMATS)
    check_outputs([report, table, weights, "-" if as_json else None])
    refuse_explaining(arguments)
    settings = learning_settings(arguments, stored=arguments["gram"] is not None)
    outputs.check_weights_path(weights, "learn:" in f"{settings['kernel']} {settings['weights']}")
    settings |= _repeating_options.pick(arguments) | _read(data, arguments)

    with ExitStack() as stack:
        page = None if report is None else stack.enter_context(opened(report))
        rows = None if table is None else stack.enter_context(opened(table))
        with progress_bar(arguments["progress"]) as progress:
            evaluation = api.evaluate(**settings, progress=progress)
        if not isinstance(evaluation, Evaluation):
            finish_evaluation(evaluation, page, rows, form, as_json, arguments)
            return
        record = evaluation.to_record()
        models = list[Any]()
        if (rules := arguments["rules"]) or report or weights:
            count = rules or _RULES_IN_REPORT * bool(report)
            record, models = evaluation.explained(count, bool(rules), arguments["max_memory"])
        for note in record["notes"]:
            say(note)
        if weights is not None:
            outputs.save_weights(models, weights)
        if rows is not None and form is not None:
            write_table(evaluation.predictions(), form, rows)
        if page is not None:
            from rankkern.reports.evaluation import evaluation_page

            asked = arguments["label"] or arguments["order"] or arguments["shape"]
            subject = f"{evaluation.task.subject}: {asked}"
            tensors = [(m.name, name, u) for m in models for name, u in m.weights.items()]
            page.write(evaluation_page(record, subject, tensors, exact_command()).encode())
    for what, path in ("report", report), ("predictions", table):
        if path not in (None, "-"):
            say(f"Wrote the {what} to {path}.")
    if as_json:
        click.echo(json.dumps(record, indent=2))
        return
    taken = "-" in (report, table)
    print_sheet(comparison_sheet(record), err=taken)
    for result in record["results"]:
        if arguments["rules"] and "rules" in result:
            click.echo(err=taken)
            print_sheet(rules_sheet(result["name"], result["rules"]), err=taken)


def _read(data: str | None, arguments: dict[str, Any]) -> dict[str, Any]:
    from rankkern.cli.learning_inputs import read_rows, read_table
    from rankkern.storage.formats import load

    labels, label = arguments["labels"], arguments["label"]
    if arguments["gram"] is None:
        if data is None or labels is not None:
            raise OptionError("give DATA, or --gram MATRIX with --labels TABLE")
        rows = read_rows(data, arguments)
        return {"data": rows.rankings, **rows.settings(arguments)}
    source = labels or data
    if source is None or label is None:
        raise OptionError("--gram needs --labels TABLE and --label COL")
    if arguments["second_ranking"] is not None:
        raise OptionError("--gram is the kernel already, so it takes no --second-ranking")
    if labels and arguments["truncate"] is not None:
        raise OptionError("--gram is the kernel already, so it takes no --truncate")
    stored = load(arguments["gram"])
    rows = read_table(source, arguments) if labels else read_rows(source, arguments)
    rows = rows.matched(stored.ids, len(stored.values), label)
    settings = {"data": rows.rankings, "gram": stored, **rows.settings(arguments)}
    if labels and arguments["count_column"] is not None and not arguments["expand_counts"]:
        settings["counts"] = rows.counts(arguments["count_column"])
    return settings
