"""`rankkern predict`."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from rankkern.cli.input_options import input_options
from rankkern.cli.kernel_options import KERNEL_LIST, is_flagged
from rankkern.cli.learning_options import (
    FITTING_OPTIONS,
    check_explaining,
    explaining_options,
    learning_keywords,
    learning_options,
)
from rankkern.cli.options import (
    INPUT_FILE,
    OUTPUT_FILE,
    OptionGroup,
    run_keywords,
    running_options,
    table_format_option,
)
from rankkern.cli.outputs import Outputs
from rankkern.cli.reporting import Command, say
from rankkern.errors import OptionError
from rankkern.spelling import option

if TYPE_CHECKING:
    from rankkern.cli.learning_files import InputFile
    from rankkern.learn.model_file import ReadingRules
    from rankkern.learn.rank.model import Request
    from rankkern.rankings.collection import Rankings
    from rankkern.support.resources import Resources

_model_options = OptionGroup(
    "Models",
    save_model={"type": OUTPUT_FILE, "metavar": "OUT.json", "help": "Write the fitted model."},
    model={
        "type": click.Path(exists=True, dir_okay=False),
        "metavar": "FILE",
        "help": "Use a saved model in place of TRAIN.",
    },
)
_uncertainty_options = OptionGroup(
    "Uncertainty",
    probabilities={"is_flag": True, "help": "Give each class's calibrated probability."},
    sd={"is_flag": True, "help": "Give the SD of each number about its prediction."},
)
_ranking_options = OptionGroup(
    "With --task rank",
    top={
        "type": click.IntRange(min=1),
        "metavar": "K",
        "help": "Only the best K items that the row does not name.",
    },
    pair_probabilities={
        "type": OUTPUT_FILE,
        "metavar": "OUT2",
        "help": "Write the probability of each wanted pair that the row leaves open.",
    },
)


@click.command(
    cls=Command,
    example="predict votes.csv --on new.csv --label group --kernel kendall",
    main="--on -o --label --task --kernel --penalty --with-columns --save-model --model",
    epilog=KERNEL_LIST,
)
@click.argument("data", type=INPUT_FILE, required=False, metavar="[TRAIN]")
@click.option("--on", type=INPUT_FILE, metavar="NEW", help="The rows to predict.")
@click.option("-o", "--output", type=OUTPUT_FILE, metavar="OUT", help="Default: standard output.")
@table_format_option
@_model_options
@_ranking_options
@learning_options
@_uncertainty_options
@explaining_options
@input_options
@running_options
def predict(**arguments: Any) -> None:
    """Fit a model to TRAIN, and predict a --label or a ranking (--task rank) for new rows.

    Cross-validation on TRAIN chooses among the kernels and their grids.
    """
    from rankkern.cli.learning_files import (
        ROLES,
        check_model_path,
        read_new,
        read_rows,
        save_tensors,
    )
    from rankkern.learn.api import load_model
    from rankkern.reports.evaluation import rules_table
    from rankkern.reports.terminal import print_blocks
    from rankkern.support.resources import make_resources

    new, saved = arguments["on"], arguments["save_model"]
    _check_call(arguments)
    model: Any = arguments["model"] and load_model(arguments["model"])
    ranks = (model.task if model else arguments["task"]) == "rank"
    _check_task(arguments, ranks)
    arguments["output"] = new and (arguments["output"] or "-")
    outputs = Outputs(arguments, {"output": "predictions", "pair_probabilities": "probabilities"})
    check_model_path(saved, [arguments["output"], arguments["pair_probabilities"]])

    if model:
        check_explaining(arguments, labelled=not ranks, learned=not ranks and bool(model.weights))
        arguments |= _as_in_training(model._reading, arguments)
        known, columns, aside = model._known, list(model._columns), model._reading.unranked_columns
        ranked = ranks or model._machine.uses_rankings
    else:
        keywords = learning_keywords(arguments) | _uncertainty_options.pick(arguments)
        check_explaining(arguments, labelled=arguments["label"] is not None, keywords=keywords)
        training = read_rows(arguments["data"], arguments)
        keywords |= training.keywords | ({"order": None} if ranks else {})
        known, columns = training.rankings, list(training.columns)
        aside = tuple(arguments[role] for role in ROLES if arguments[role] is not None)
        ranked = not str(arguments["shape"]).startswith("0+")
    if new:  # it is read first, so that a fault in it does not wait for the fit
        ranked = ranked or not columns or arguments["second_ranking"] is not None
        rows = read_new(arguments, known, columns, aside, ranked=ranked, as_conditions=ranks)
        request = _request(rows, known, arguments) if ranks else None

    with outputs.opened() as progress:
        if not model:
            model = _fit(known, keywords | {"progress": progress})
            reading = {name: arguments[name] for name in ("truncate", "second_ranking")}
            model = model._reading_with(unranked_columns=aside, **({} if ranks else reading))
        if not ranks and model.explanation:
            say(str(model.explanation))
        if arguments["rules"]:
            rules = model.rules(arguments["rules"], max_memory=arguments["max_memory"])
            print_blocks([rules_table(model.name, rules)], err="-" in (arguments["output"], saved))
        if arguments["save_weights"] is not None:
            save_tensors({model.name: model.weights}, arguments["save_weights"])
        if new:
            resources = make_resources(**run_keywords(arguments), progress=progress)
            _write(model, rows, request, outputs, resources)
        notice = saved and model.write(saved)
    if saved not in (None, "-"):
        say(f"Wrote the model to {saved}.")
    if notice:
        click.echo(notice, err=True)  # even under --quiet


def _check_call(arguments: dict[str, Any]) -> None:
    if not any(arguments[name] for name in ("on", "save_model", "rules", "save_weights")):
        raise OptionError("say what to do with the model: --on NEW, --save-model or --rules")
    if arguments["output"] is not None and arguments["on"] is None:
        raise OptionError("-o holds the predictions, so it needs --on NEW")
    if arguments["model"] is None and arguments["data"] is None:
        raise OptionError("give TRAIN, or a saved --model")
    if arguments["model"] and (is_flagged("data") or arguments["save_model"]):
        raise OptionError("--model is fitted already, so it takes no TRAIN and no --save-model")
    fitting = {*FITTING_OPTIONS, *_uncertainty_options.pick(arguments)}
    _refuse_with_model(arguments, sorted(fitting - {"task", "order", "second_ranking"}))


def _check_task(arguments: dict[str, Any], ranks: bool) -> None:
    for name, value in _ranking_options.pick(arguments).items():
        if value is not None and not (ranks and arguments["on"]):
            raise OptionError(f"{option(name)} needs --task rank and --on NEW")
    if not (ranks and arguments["task"] in (None, "rank")):  # that is told now what to order
        _refuse_with_model(arguments, ["task", "order"])


def _refuse_with_model(arguments: dict[str, Any], names: Sequence[str]) -> None:
    for name in filter(is_flagged, names if arguments["model"] else ()):
        raise OptionError(f"--model is fitted already, so it takes no {option(name)}")


def _as_in_training(rules: "ReadingRules", arguments: dict[str, Any]) -> dict[str, Any]:
    """The options that decide what the model sees of a row."""
    if rules.truncate is not None and arguments["truncate"] not in (None, rules.truncate):
        raise OptionError(
            f"the model was trained with --truncate {rules.truncate} and cuts new rows alike, "
            f"so it takes no --truncate {arguments['truncate']}"
        )
    kept = {
        name: arguments[name] or getattr(rules, name) for name in ("truncate", "second_ranking")
    }
    return kept | {"combine": [rules.combine or "all"]}


def _fit(data: "Rankings", keywords: dict[str, Any]) -> Any:
    from rankkern.learn.api import fit
    from rankkern.reports.evaluation import format_choice

    model = fit(data, **keywords)
    for note in model.notes:
        say(note)
    if model.task == "rank":
        say(f"Fitted the model with {format_choice({'kernel': model.name} | model.chosen)}.")
    else:
        say(f"Fitted {model.name} with {format_choice(model.chosen)}.")
    return model


def _request(rows: "InputFile", known: "Rankings", arguments: dict[str, Any]) -> "Request":
    """What a model of rankings is asked."""
    from rankkern.cli.learning_files import naming
    from rankkern.learn.queries import item_numbers
    from rankkern.learn.rank.model import Request
    from rankkern.rankings.collection import align

    assert rows.rankings is not None
    with naming(rows.source):
        data = align(rows.rankings, known, "the training data")
    item_numbers(data, arguments["order"], "order")  # its faults are not the file's
    with naming(rows.source):
        pairs = bool(arguments["pair_probabilities"])
        return Request.of(data, arguments["order"], arguments["top"], pairs)


def _write(
    model: Any,
    rows: "InputFile",
    request: "Request | None",
    outputs: Outputs,
    resources: "Resources",
) -> None:
    from rankkern.cli.learning_files import naming
    from rankkern.storage.tables import table_writer

    if request:
        batches = model.batches(request, rows.columns, resources)
    else:
        batches = model.batches(rows.rankings, rows.columns, rows.second, resources)
    ids = iter(rows.ids)
    with naming(rows.source), ExitStack() as stack:
        write = stack.enter_context(table_writer(*outputs.table("output")))
        if pairs := "pair_probabilities" in outputs:
            write_pairs = stack.enter_context(table_writer(*outputs.table("pair_probabilities")))
        for batch in batches:
            write({"id": list(islice(ids, len(batch.values))), **batch.to_columns()})
            if pairs:
                write_pairs(batch.pairs)
