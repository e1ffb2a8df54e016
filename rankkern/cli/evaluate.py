"""`rankkern evaluate`."""

from dataclasses import replace
from typing import Any

import click

from rankkern.cli.input_options import input_options
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.learning_options import (
    check_explaining,
    explaining_options,
    learning_keywords,
    learning_options,
)
from rankkern.cli.options import INPUT_FILE, OUTPUT_FILE, OptionGroup, running_options
from rankkern.cli.outputs import Outputs
from rankkern.cli.reporting import Command, say
from rankkern.errors import OptionError

_RULES_IN_REPORT = 10

_result_options = OptionGroup(
    "Results",
    as_json={"flag": "--json", "is_flag": True, "help": "Print one JSON object, not a table."},
    report={"type": OUTPUT_FILE, "metavar": "OUT.html", "help": "Write a self-contained page."},
    predictions={
        "type": OUTPUT_FILE,
        "metavar": "OUT",
        "help": "Write each tested row, as .csv or .parquet.",
    },
)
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
_stored_options = OptionGroup(
    "A stored matrix",
    gram={"type": INPUT_FILE, "metavar": "MATRIX", "help": "A matrix that gram wrote, or -."},
    labels={"type": INPUT_FILE, "metavar": "TABLE", "help": "With --gram: holds the --label."},
)


@click.command(
    cls=Command,
    example="evaluate votes.csv --label group --kernel kendall --kernel spearman",
    main="--label --task --kernel --penalty --with-columns --group --report --json",
    epilog=KERNEL_LIST,
)
@click.argument("data", type=INPUT_FILE, required=False)
@_result_options
@learning_options
@_repeating_options
@explaining_options
@_stored_options
@input_options
@running_options
def evaluate(**arguments: Any) -> None:
    """Which kernel predicts best, and does it beat the baselines?

    Runs nested cross-validation on the rankings in DATA, to predict a --label, or people's rankings
    (--task rank) from their columns or from the part that --shape shows.
    """
    from rankkern.cli.learning_files import save_tensors
    from rankkern.learn.api import make_experiment
    from rankkern.learn.evaluation import cross_validate
    from rankkern.learn.tasks.labels import LabelExperiment
    from rankkern.reports.evaluation import evaluation_blocks
    from rankkern.storage.tables import write_batches

    outputs = Outputs(arguments, tables={"predictions": "predictions"})
    keywords = learning_keywords(arguments, stored=arguments["gram"] is not None)
    check_explaining(arguments, labelled=arguments["label"] is not None, keywords=keywords)
    data, read = _read(arguments)
    keywords |= _repeating_options.pick(arguments) | read
    rules, weights = arguments["rules"], arguments["save_weights"]

    with outputs.opened() as progress:
        experiment = make_experiment(data, keywords | {"progress": progress}, for_model=False)
        evaluation = cross_validate(experiment)
        count = rules or (_RULES_IN_REPORT if "report" in outputs else 0)
        if isinstance(experiment, LabelExperiment) and (count or weights):
            results = [
                experiment.with_rules(each, count, bool(rules)) for each in evaluation.results
            ]
            evaluation = replace(evaluation, results=results)
        for note in evaluation.notes:
            say(note)
        if weights is not None:
            save_tensors({each.name: each._tensors for each in evaluation.results}, weights)
        if "predictions" in outputs:
            write_batches(evaluation.batches(), *outputs.table("predictions"))
        subject = {"rank": "a ranking", "conditional": "an order"}.get(evaluation.task, "a label")
        asked = arguments["label"] or arguments["order"] or arguments["shape"]
        title = f"Predicting {subject}: {asked}" if asked else f"Predicting {subject}"
        shown = evaluation_blocks(evaluation, notes_said=True, rules_asked=bool(rules))
        outputs.show(title, shown, evaluation.to_dict)


def _read(arguments: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The rankings, if there are any, and the keywords for whatever else was read."""
    from rankkern.cli.learning_files import read_rows, read_table
    from rankkern.rankings.collection import row_numbers
    from rankkern.storage.formats import load
    from rankkern.support.memory import admit, bounded

    data, labels = arguments["data"], arguments["labels"]
    if arguments["gram"] is None:
        if data is None or labels is not None:
            raise OptionError("give DATA, or --gram MATRIX with --labels TABLE")
        rows = read_rows(data, arguments)
        return rows.rankings, rows.keywords
    if (labels or data) is None or arguments["label"] is None:
        raise OptionError("--gram needs --labels TABLE and --label COL")
    if labels and arguments["truncate"] is not None:
        raise OptionError("--gram is the kernel already, so it takes no --truncate")
    if arguments["second_ranking"] is not None:
        raise OptionError("--gram is the kernel already, so it takes no --second-ranking")
    stored = load(arguments["gram"])
    rows = read_table(labels, arguments) if labels else read_rows(data, arguments)
    with bounded(arguments["max_memory"]) as limit:
        limit.reserve += stored.values.nbytes  # it stays in memory beside the solver's arrays
        admit()
    rows = rows.matched(stored.ids, len(stored.values))
    keywords = rows.keywords
    if labels and stored.ids in (None, row_numbers(len(rows.ids)).tolist()):
        stored = replace(stored, ids=rows.ids)
    if labels and arguments["expand_counts"]:  # they share ids, but are not one person
        keywords.setdefault("groups", range(len(rows.ids)))
    return rows.rankings, keywords | {"gram": stored}
