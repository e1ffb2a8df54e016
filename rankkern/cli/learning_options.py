"""The options that `evaluate` and `predict` share, and their meaning for the library."""

from collections import defaultdict
from typing import Any

import click

from rankkern.cli.kernel_options import is_flagged, without_config
from rankkern.cli.options import Function, OptionGroup, run_keywords
from rankkern.errors import OptionError
from rankkern.kernels.registry import OPTIONS, SCALES, Option
from rankkern.learn import (
    CLASS_METRICS,
    CLASS_WEIGHTS,
    LEARNED_WEIGHTS,
    MACHINES,
    NUMBER_METRICS,
    TASKS,
)
from rankkern.spelling import option


def _as_grid(name: str, declared: Option) -> dict[str, Any]:
    if declared.kind in (int, float):
        return {"metavar": f"{declared.metavar},...", "help": declared.help}
    more = f" Here also top:K,K,..., top (a grid of K), {' and '.join(LEARNED_WEIGHTS)}."
    return {
        "metavar": declared.metavar,
        "help": declared.help + (more if name == "weights" else ""),
    }


_grid_options = OptionGroup(
    "Kernel options (a list of numbers is a grid; a default number gets a grid around it)",
    kernel={
        "multiple": True,
        "metavar": "NAME",
        "help": "One of the kernels below, or blend, a sum that is learned from the label. It may "
        "have options of its own, as in 'adjacent beta=1,2', and may be repeated. Default: chosen "
        "from the rankings, and then named.",
    },
    scale={"type": click.Choice(SCALES), "help": "Default: cosine."},
    penalty={
        "metavar": "C,...",
        "help": "The price of a training error. Default: 0.01,0.1,1,10,100; to 10 for an order.",
    },
    **{name: _as_grid(name, each) for name, each in OPTIONS.items()},
    weight_order={"metavar": "D", "help": "Of learned weights: 2 (default) or 3."},
    places={
        "metavar": "SPEC",
        "help": "For blend, how far apart the places are: line, ring, grid:RxC or a file.",
    },
)

_task_options = OptionGroup(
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
        "multiple": True,
        "metavar": "HOW",
        "help": "all (default) or mean: a person's answers all hold in one ranking, or the kernel "
        "is their mean. sum (default) or product: how other inputs join the kernel. Give one of "
        "each as mean,product. --task rank takes the answers as given, unless all is named.",
    },
    skip_unlabelled={"is_flag": True, "help": "Leave out the rows that have no label."},
)

_column_options = OptionGroup(
    "Other columns",
    with_columns={"metavar": "LIST", "help": "Columns to learn from too: age,'x*',10-15."},
    second_ranking={"metavar": "LIST", "help": "The columns of a second ranking to learn from."},
    group={"metavar": "COL", "help": "Rows with one value here stay in one fold."},
)

_sampling_options = OptionGroup(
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


_GROUPS = _task_options, _column_options, _grid_options, _sampling_options
FITTING_OPTIONS = [name for group in _GROUPS for name in group.pick(defaultdict(str))]


def learning_options(function: Function) -> Function:
    for group in reversed(_GROUPS):
        function = group(function)
    return function


def learning_keywords(arguments: dict[str, Any], stored: bool = False) -> dict[str, Any]:
    """For `evaluate` and `fit`. A flag wins over a config's options that do not go with it."""
    from rankkern.learn.grids import parse_specs, takes

    grids = _grid_options.pick(arguments) | {"kernel": list(arguments["kernel"]) or None}
    unwanted = grids.keys() - {"penalty"} if stored else set()
    if is_flagged("kernel"):
        kernels = [kernel for kernel, _ in parse_specs(grids["kernel"])]
        options = grids.keys() - {"kernel", "scale", "penalty"}
        unwanted |= {name for name in options if not any(takes(each, name) for each in kernels)}
    keywords = without_config(grids, sorted(unwanted)) | {"seed": arguments["seed"]}
    keywords |= _task_options.pick(arguments) | _sampling_options.pick(arguments)
    return keywords | run_keywords(arguments)


def check_explaining(
    arguments: dict[str, Any],
    labelled: bool,
    keywords: dict[str, Any] | None = None,
    learned: bool = False,
) -> None:
    """Weights can be saved if they are `learned` already, or if the `keywords` learn them."""
    for name, value in explaining_options.pick(arguments).items():
        if value is not None and not labelled:
            raise OptionError(f"{option(name)} explains a label, and an order has none")
    if (path := arguments["save_weights"]) is None:
        return
    if not learned and not (keywords and "learn:" in f"{keywords['kernel']} {keywords['weights']}"):
        raise OptionError("--save-weights needs --weights learn:svd or learn:alternating")
    if not path.lower().endswith(".npy"):
        raise OptionError(f"--save-weights writes a .npy file, not {path}")
