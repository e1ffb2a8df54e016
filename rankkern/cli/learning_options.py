"""The options that `evaluate` and `predict` share, and their meaning for the library."""

from typing import Any

import click
from click.core import ParameterSource

from rankkern.cli.options import OUTPUT_FILE, OptionGroup
from rankkern.cli.reporting import say
from rankkern.kernels.registry import DEFAULT_KERNEL, OPTIONS, SCALES, Option
from rankkern.learn import (
    CLASS_METRICS,
    CLASS_WEIGHTS,
    COMBINATIONS,
    LEARNED_WEIGHTS,
    MACHINES,
    NUMBER_METRICS,
    TASKS,
)
from rankkern.support.units import flag


def _as_grid(name: str, option: Option) -> dict[str, Any]:
    if option.kind in (int, float):
        return {"metavar": f"{option.metavar},...", "help": option.help}
    more = f" Here also top:K,K,..., top (a grid of K), {' and '.join(LEARNED_WEIGHTS)}."
    return {"metavar": option.metavar, "help": option.help + more * (name == "weights")}


grid_options = OptionGroup(
    "Kernel options (a list of numbers is a grid; a default number gets a grid around it)",
    kernel={
        "multiple": True,
        "metavar": "NAME",
        "help": "One of the kernels below, perhaps with options of its own, as in "
        f"'adjacent beta=1,2'. May be repeated. "
        f"Default: {DEFAULT_KERNEL} if it fits, else kendall.",
    },
    scale={"type": click.Choice(SCALES), "help": "Default: cosine."},
    penalty={
        "metavar": "C,...",
        "help": "The price of a training error. Default: 0.01,0.1,1,10,100; to 10 for an order.",
    },
    **{name: _as_grid(name, option) for name, option in OPTIONS.items()},
    weight_order={"metavar": "D", "help": "Of learned weights: 2 (default) or 3."},
)

task_options = OptionGroup(
    "What to predict",
    task={
        "type": click.Choice(TASKS),
        "help": "Default: classify a --label that is text or has two values, regress any other. "
        "rank predicts whole rankings.",
    },
    metric={
        "type": click.Choice(CLASS_METRICS + NUMBER_METRICS),
        "help": "What is tuned and reported for a label. Default: accuracy, or r2 for numbers.",
    },
    class_weights={
        "type": click.Choice(CLASS_WEIGHTS),
        "help": "balanced: each class weighs the same in training. Default: only for "
        "--metric balanced-accuracy.",
    },
    machine={
        "type": click.Choice(MACHINES),
        "help": "For classes. Default: svm, but for --probabilities. "
        "least-squares needs no matrix, so it takes any size.",
    },
    shape={
        "metavar": "GIVEN+ASKED",
        "help": "For rankings: 3+2 orders a pair given a triple, rest+2 given all other items, "
        "0+2 given --with-columns alone.",
    },
    order={"metavar": "A,B,...", "help": "The items to order. Default: random ones, or all."},
    given={"metavar": "C,D,...", "help": "The items of the condition."},
    draws={"type": int, "metavar": "N", "help": "Questions for each person."},
    combine={
        "type": click.Choice(COMBINATIONS),
        "help": "How other inputs join the kernel. Default: sum; product for an order.",
    },
    skip_unlabelled={"is_flag": True, "help": "Leave out the rows that have no label."},
)

column_options = OptionGroup(
    "Other columns",
    with_columns={"metavar": "LIST", "help": "Columns to learn from too: age,'x*',10-15."},
    second_ranking={"metavar": "LIST", "help": "The columns of a second ranking to learn from."},
    group={"metavar": "COL", "help": "Rows with one value here stay in one fold."},
)

sampling_options = OptionGroup(
    "Protocol",
    folds={"type": int, "default": 5, "metavar": "K", "help": "Default: 5."},
    sample={"type": int, "metavar": "M", "help": "Draw M people for each repeat."},
    balance={"is_flag": True, "help": "Draw equally many from each class."},
    landmarks={
        "type": click.IntRange(min=1),
        "metavar": "M",
        "help": "Hold no full matrix: learn from Nyström features of M training rows.",
    },
)

ranking_options = OptionGroup(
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

uncertainty_options = OptionGroup(
    "Uncertainty",
    probabilities={"is_flag": True, "help": "Give each class's calibrated probability."},
    sd={"is_flag": True, "help": "Give the SD of each number about its prediction."},
)

explaining_options = OptionGroup(
    "What the model learned",
    rules={
        "type": click.IntRange(min=1),
        "metavar": "N",
        "help": "List the N item pairs that weigh most.",
    },
    save_weights={
        "type": click.Path(readable=False),
        "metavar": "OUT.npy",
        "help": "Write the learned weights, for --weights.",
    },
)


def is_flagged(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def learning_settings(arguments: dict[str, Any], stored: bool = False) -> dict[str, Any]:
    """For `evaluate` and `fit`. A flag wins over a config's options that do not go with it."""
    from rankkern.learn.selection.grids import parse_specs, takes

    grids = grid_options.pick(arguments)
    grids["kernel"] = list(grids["kernel"]) or None
    for name, value in grids.items():
        if value is None or is_flagged(name) or name == "penalty":
            continue
        unwanted = stored
        if is_flagged("kernel") and name != "scale":
            unwanted = not any(takes(kernel, name) for kernel, _ in parse_specs(grids["kernel"]))
        if unwanted:
            grids[name] = None
            say(f"The config's {flag(name)} does not apply, and is left out.")
    running = {name: arguments[name] for name in ("seed", "max_memory", "cache_dir")}
    running["n_jobs"] = arguments["jobs"]
    return grids | task_options.pick(arguments) | sampling_options.pick(arguments) | running
