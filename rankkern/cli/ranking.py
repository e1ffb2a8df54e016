"""What `evaluate` and `predict` do for `--task rank`. They import it once they run."""

import json
from contextlib import ExitStack
from typing import Any, BinaryIO

import click

from rankkern.cli.config import exact_command
from rankkern.cli.inputs import read_input
from rankkern.cli.learning_inputs import naming, read_rows
from rankkern.cli.learning_options import explaining_options, learning_settings, uncertainty_options
from rankkern.cli.reporting import progress_bar, say
from rankkern.errors import OptionError
from rankkern.learn.api import fit
from rankkern.learn.rank.model import RankModel
from rankkern.learn.rank.request import Request, check_wishes
from rankkern.learn.rank.result import RankEvaluation
from rankkern.learn.tasks.questions import item_numbers
from rankkern.rankings.collection import Rankings, align
from rankkern.readers.containers import source_name
from rankkern.reports.ranking import ranking_page, summary
from rankkern.reports.tables import spell_choice
from rankkern.reports.terminal import print_blocks
from rankkern.storage import TABLE_FORMATS
from rankkern.storage.destination import format_of, opened
from rankkern.storage.tables import table_writer, write_batches
from rankkern.support.resources import make_resources
from rankkern.support.units import counted, flag

_ROLES = ("group", "count_column", "weight_column")


def refuse_explaining(arguments: dict[str, Any]) -> None:
    for name, value in explaining_options.pick(arguments).items():
        if value is not None and arguments["task"] == "rank":
            raise OptionError(f"{flag(name)} explains a label, and --task rank has none")


def finish_evaluation(
    found: RankEvaluation,
    page: BinaryIO | None,
    rows: BinaryIO | None,
    form: str | None,
    as_json: bool,
    arguments: dict[str, Any],
) -> None:
    for note in found.notes:
        say(note)
    if rows is not None and form is not None:
        write_batches(found.batches(), form, rows)
    if page is not None:
        page.write(ranking_page(found, exact_command()).encode())
    for what in ("report", "predictions"):
        if arguments[what] not in (None, "-"):
            say(f"Wrote the {what} to {arguments[what]}.")
    if as_json:
        click.echo(json.dumps(found.to_record(), indent=2))
    else:
        print_blocks(summary(found), err="-" in (arguments["report"], arguments["predictions"]))


def predict_rankings(
    data: str | None,
    model: RankModel | None,
    output: str | None,
    form: str | None,
    arguments: dict[str, Any],
) -> None:
    refuse_explaining(arguments | {"task": "rank"})
    new, saved, pairs = (arguments[name] for name in ("on", "save_model", "pair_probabilities"))
    pairs_form = pairs and format_of(pairs, None, TABLE_FORMATS)
    if model is None:
        assert data is not None
        training = read_rows(data, arguments)
        settings = learning_settings(arguments) | training.settings(arguments)
        settings |= uncertainty_options.pick(arguments)
        settings["order"] = None
        settings["unranked_columns"] = [arguments[x] for x in _ROLES if arguments[x] is not None]
        assert training.rankings is not None
        known = training.rankings
        columns = settings["columns"]
        aside = settings["unranked_columns"]
    else:
        known = model.known
        columns = model.coding.columns
        aside = model.unranked_columns
    if new is not None:  # read first, so that a fault in it does not wait for the fit
        rankings, cells = _read_new(new, known, list(columns), aside, arguments)

    with ExitStack() as stack:
        table, second, stream = (
            x and stack.enter_context(opened(x)) for x in (output, pairs, saved)
        )
        progress = stack.enter_context(progress_bar(arguments["progress"]))
        if model is None:
            fitted = fit(known, **settings, notes=(notes := list[str]()), progress=progress)
            assert isinstance(fitted, RankModel)
            model = fitted
            for note in notes:
                say(note)
            say(f"Fitted the model with {spell_choice({'kernel': model.name} | model.chosen)}.")
            if stream:
                stream.write(model.dumped())
        if new is not None and table and form:
            running = arguments["jobs"], arguments["max_memory"], True, arguments["cache_dir"]
            with naming(source_name(new)):
                request = Request(model, rankings, cells, arguments["order"], arguments["top"])
            write = stack.enter_context(table_writer(form, table))
            write_pairs = second and stack.enter_context(table_writer(pairs_form, second))
            for batch in request.answers(bool(pairs), make_resources(*running, progress)):
                write(batch.to_columns())
                if write_pairs:
                    write_pairs(batch.pairs)
    count = counted(len(rankings), "prediction") if new else ""
    for what, path in ("the model", saved), (count, output), ("the probabilities", pairs):
        if path not in (None, "-"):
            say(f"Wrote {what} to {path}.")


def _read_new(
    path: str, known: Rankings, columns: list[str], aside: Any, arguments: dict[str, Any]
) -> tuple[Rankings, dict[str, Any]]:
    """Any of its rows may rank nothing. The training file's other roles are no items here."""
    others = [("with_columns", name) for name in columns] + [("model", name) for name in aside]
    own = arguments | dict.fromkeys([*_ROLES, "n_items", "items", "truncate"])
    others += [
        ("model", arguments[role]) for role in _ROLES if arguments[role] not in (None, *aside)
    ]
    reading = read_input(path, own, known.n_items, others, known.items)
    with naming(source_name(path)):
        rankings = align(reading.rankings, known, "the training data")
    item_numbers(rankings, arguments["order"], "--order")  # its faults are not the file's
    with naming(source_name(path)):
        check_wishes(rankings, None, arguments["order"], arguments["top"])
    cells = reading.set_aside("with_columns").values()
    return rankings, dict(zip(columns, cells, strict=True))
