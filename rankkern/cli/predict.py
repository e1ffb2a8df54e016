"""`rankkern predict`."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from rankkern.cli.input_options import input_options
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.learning_options import (
    column_options,
    explaining_options,
    grid_options,
    is_flagged,
    learning_settings,
    ranking_options,
    sampling_options,
    task_options,
    uncertainty_options,
)
from rankkern.cli.options import INPUT_FILE, OUTPUT_FILE, running_options, table_format_option
from rankkern.cli.reporting import Command, progress_bar, say
from rankkern.errors import OptionError
from rankkern.storage import TABLE_FORMATS
from rankkern.support.units import counted, flag

if TYPE_CHECKING:
    from rankkern.cli.learning_inputs import InputFile
    from rankkern.learn.model import Model


@click.command(
    cls=Command,
    example="predict votes.csv --on new.csv --label group --kernel kendall",
    epilog=KERNEL_LIST,
)
@click.argument("data", type=INPUT_FILE, required=False, metavar="[TRAIN]")
@click.option("--on", type=INPUT_FILE, metavar="NEW", help="The rows to predict.")
@click.option("-o", "--output", type=OUTPUT_FILE, metavar="OUT", help="Default: standard output.")
@table_format_option
@click.option("--save-model", type=OUTPUT_FILE, metavar="OUT.json", help="Write the fitted model.")
@click.option(
    "--model",
    type=click.Path(exists=True, dir_okay=False),
    metavar="FILE",
    help="Use a saved model in place of TRAIN.",
)
@ranking_options
@task_options
@column_options
@sampling_options
@grid_options
@uncertainty_options
@explaining_options
@input_options
@running_options
def predict(data: str | None, output: str | None, **arguments: Any) -> None:
    """Fit a model to TRAIN, and predict a --label or a ranking (--task rank) for new rows.

    Cross-validation on TRAIN chooses among the kernels and their grids.
    """
    from rankkern.cli import learning_outputs as outputs
    from rankkern.cli.learning_inputs import read_new, read_rows
    from rankkern.cli.ranking import predict_rankings
    from rankkern.learn.model import Model, load_model
    from rankkern.reports.tables import rules_sheet
    from rankkern.reports.terminal import print_sheet
    from rankkern.storage.destination import check_outputs, format_of, opened
    from rankkern.storage.tables import write_batches

    new = arguments["on"]
    saved = arguments["save_model"]
    weights = arguments["save_weights"]
    _check_call(data, output, arguments)
    loaded = None if arguments["model"] is None else load_model(arguments["model"])
    ranks = (loaded.task if loaded else arguments["task"]) == "rank"
    _check_task(ranks, arguments)
    output = None if new is None else output or "-"
    form = output and format_of(output, arguments["form"], TABLE_FORMATS)
    check_outputs([output, saved, weights, arguments["pair_probabilities"]])
    if ranks:
        assert not isinstance(loaded, Model)
        predict_rankings(data, loaded, output, form, arguments)
        return

    if isinstance(loaded, Model):
        model, training = loaded, None
        outputs.check_weights_path(weights, model.learned)
        arguments |= _as_in_training(model, arguments)
        n = model.rankings.n_items
        known = [("with_columns", name) for name in model.support.columns]
        known += [("model", name) for name in model.unranked_columns]
        ranked = model.needs_rankings or not model.support.columns
    else:
        assert data is not None
        settings = learning_settings(arguments)
        outputs.check_weights_path(
            weights, "learn:" in f"{settings['kernel']}{settings['weights']}"
        )
        training = read_rows(data, arguments)
        settings |= training.settings(arguments) | uncertainty_options.pick(arguments)
        settings |= {name: arguments[name] for name in ("truncate", "second_ranking")}
        roles = (arguments[role] for role in ("label", "group", "count_column", "weight_column"))
        settings["unranked_columns"] = [name for name in roles if name is not None]
        assert training.rankings is not None
        n = training.rankings.n_items
        known = [("with_columns", name) for name in settings["columns"]]
        ranked = not (str(arguments["shape"]).startswith("0+") and settings["columns"])
    ranked = ranked or arguments["second_ranking"] is not None
    rows = (
        None if new is None else read_new(new, ranked, n, arguments | {"with_columns": None}, known)
    )

    with ExitStack() as stack:
        table = None if output is None else stack.enter_context(opened(output))
        if training is not None:
            stream = None if saved is None else stack.enter_context(opened(saved))
            model = _fit(training, settings, arguments["progress"])
            if stream is not None:
                stream.write(model.dumped())
        if arguments["rules"]:
            rules = model.rules(arguments["rules"], max_memory=arguments["max_memory"])
            sheet = rules_sheet(model.name, [asdict(rule) for rule in rules])
            print_sheet(sheet, err="-" in (output, saved))
        if weights is not None:
            outputs.save_weights([model], weights)
        if table is not None and rows is not None and form:
            write_batches(_predictions(model, rows, arguments), form, table)
    if saved not in (None, "-"):
        say(f"Wrote the model to {saved}.")
    if rows is not None and output != "-":
        say(f"Wrote {counted(len(rows.ids), 'prediction')} to {output}.")


def _check_task(ranks: bool, arguments: dict[str, Any]) -> None:
    for name, value in ranking_options.pick(arguments).items():
        if value is not None and not (ranks and arguments["on"]):
            raise OptionError(f"{flag(name)} needs --task rank and --on NEW")
    # A model of rankings is told only now which items to order.
    for name in ("task", "order") if arguments["model"] else ():
        if is_flagged(name) and not (ranks and arguments["task"] in (None, "rank")):
            raise OptionError(f"--model is fitted already, so it takes no {flag(name)}")


def _check_call(data: str | None, output: str | None, arguments: dict[str, Any]) -> None:
    if not any(arguments[name] for name in ("on", "save_model", "rules", "save_weights")):
        raise OptionError("say what to do with the model: --on NEW, --save-model or --rules")
    if output is not None and arguments["on"] is None:
        raise OptionError("-o holds the predictions, so it needs --on NEW")
    if arguments["model"] is None:
        if data is None:
            raise OptionError("give TRAIN, or a saved --model")
        return
    if is_flagged("data") or arguments["save_model"]:
        raise OptionError("--model is fitted already, so it takes no TRAIN and no --save-model")
    groups = (grid_options, task_options, sampling_options, uncertainty_options)
    for name in ("with_columns", "group", *(name for g in groups for name in g.pick(arguments))):
        if is_flagged(name) and name not in ("task", "order"):
            raise OptionError(f"--model is fitted already, so it takes no {flag(name)}")


def _as_in_training(model: "Model", arguments: dict[str, Any]) -> dict[str, Any]:
    """The options that decide what the model sees of a row."""
    if model.truncate is not None and arguments["truncate"] not in (None, model.truncate):
        raise OptionError(
            f"the model was trained with --truncate {model.truncate} and cuts new rows alike, "
            f"so it takes no --truncate {arguments['truncate']}"
        )
    return {
        "truncate": arguments["truncate"] or model.truncate,
        "second_ranking": arguments["second_ranking"] or model.second_ranking,
    }


def _fit(training: "InputFile", settings: dict[str, Any], shown: bool | None) -> "Model":
    from rankkern.learn.api import fit
    from rankkern.learn.model import Model
    from rankkern.reports.tables import spell_choice

    assert training.rankings is not None
    notes: list[str] = []
    with progress_bar(shown) as progress:
        model = fit(training.rankings, **settings, notes=notes, progress=progress)
    assert isinstance(model, Model)
    for note in notes:
        say(note)
    say(f"Fitted {model.name} with {spell_choice(model.chosen)}.")
    return model


def _predictions(
    model: "Model", rows: "InputFile", arguments: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    from rankkern.cli.learning_inputs import naming
    from rankkern.support.resources import make_resources

    columns = {name: rows.column(name, "the model's column") for name in model.support.columns}
    running = arguments["jobs"], arguments["max_memory"], True, arguments["cache_dir"], None
    done = 0
    with naming(rows.source):
        for found in model.predict_in_batches(
            rows.rankings, columns, rows.second, make_resources(*running)
        ):
            ids = rows.ids[done : (done := done + len(found.values))]
            yield {"id": ids, "prediction": found.values, **found.numbers()}
