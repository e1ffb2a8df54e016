"""The options that several commands share, declared once."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from rankkern.cli.config import config_option
from rankkern.cli.reporting import TitledOption, debug_option, quiet_option, say
from rankkern.kernels.registry import DEFAULT_KERNEL, KERNELS, OPTIONS, make_kernel
from rankkern.readers import LAYOUTS, POLICIES
from rankkern.storage import TABLE_FORMATS
from rankkern.support.units import flag

if TYPE_CHECKING:
    from rankkern.kernels.base import Kernel

Function = TypeVar("Function", bound=Callable[..., Any])

INPUT_FILE = click.Path(exists=True, allow_dash=True)  # a folder holds the parts of a Parquet table
OUTPUT_FILE = click.Path(allow_dash=True, readable=False)

KERNEL_LIST = "\b\nKernels:\n" + "\n".join(
    f"  {name:<18}{entry.summary}" for name, entry in KERNELS.items()
)


class OptionGroup:
    """A decorator that adds options, and can pick their values out of a command's arguments."""

    def __init__(self, title: str = "Options", /, **options: dict[str, Any]) -> None:
        self._title, self._options = title, options

    def __call__(self, function: Function) -> Function:
        for name, settings in reversed(self._options.items()):
            settings = dict(settings, cls=TitledOption, title=self._title)
            function = click.option(settings.pop("flag", flag(name)), name, **settings)(function)
        return function

    def pick(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {name: arguments[name] for name in self._options}


kernel_options = OptionGroup(
    "Kernel options",
    kernel={
        "type": click.Choice(list(KERNELS)),
        "default": DEFAULT_KERNEL,
        "metavar": "NAME",
        "help": f"One of the kernels below. Default: {DEFAULT_KERNEL}.",
    },
    **{
        name: {"type": option.kind, "metavar": option.metavar, "help": option.help}
        for name, option in OPTIONS.items()
    },
)


def chosen_kernel(arguments: dict[str, Any]) -> "Kernel":
    """A --kernel flag also wins over those options of a config file that it does not take."""
    options = kernel_options.pick(arguments)
    source = click.get_current_context().get_parameter_source
    if source("kernel") is ParameterSource.COMMANDLINE:
        for name in OPTIONS:
            foreign = name not in KERNELS[options["kernel"]].options
            if foreign and source(name) is ParameterSource.DEFAULT_MAP:
                options[name] = None
                say(f"{options['kernel']} takes no {flag(name)}, so the config's is left out.")
    return make_kernel(**options)


input_options = OptionGroup(
    "Input options",
    layout={
        "type": click.Choice(LAYOUTS),
        "help": "How a row holds its ranking. Detected when the file settles it.",
    },
    unranked={
        "type": click.Choice(["last", "unknown"]),
        "help": "Are left-out items below the others (top-k) or anywhere (chain)?",
    },
    missing={
        "metavar": "MARK",
        "multiple": True,
        "help": "A cell that means 'not ranked', such as 0. May be repeated.",
    },
    on_invalid={
        "type": click.Choice(POLICIES),
        "default": "error",
        "help": "What to do with an invalid ranking. Default: error.",
    },
    columns={"metavar": "LIST", "help": "The ranking's columns: a,b,c or 'g*' or 10-15."},
    id_column={"metavar": "COL", "help": "The rows' names. Default: id, if there is one."},
    label={"metavar": "COL", "help": "A column of labels, which is never an item."},
    count_column={"metavar": "COL", "help": "How many people gave each row."},
    item_column={"metavar": "COL", "help": "long: the item."},
    rank_column={"metavar": "COL", "help": "long: its rank, where 1 is best."},
    score_column={"metavar": "COL", "help": "long: its score, where higher is better."},
    winner_column={"metavar": "COL", "help": "pairs: the better item."},
    loser_column={"metavar": "COL", "help": "pairs: the worse item."},
    left_column={"metavar": "COL", "help": "pairs: one item."},
    right_column={"metavar": "COL", "help": "pairs: the other item."},
    outcome_column={"metavar": "COL", "help": "pairs: left, right or tie."},
    expand_counts={"is_flag": True, "help": "Repeat each counted row."},
    truncate={
        "type": click.IntRange(min=1),
        "metavar": "K",
        "help": "Cut each ranking to its top K, or each chain to its first K.",
    },
    n_items={"type": int, "metavar": "N", "help": "The number of items, named or not."},
    items={"type": INPUT_FILE, "help": "The items' names, one on each line."},
    header={
        "flag": "--header/--no-header",
        "default": None,
        "help": "Whether a CSV file's first line names its columns.",
    },
    header_rows={"type": int, "metavar": "N", "help": "The header's depth, if not detected."},
    skip_lines={"type": int, "metavar": "N", "help": "Lines above the header, if not detected."},
    sheet={"metavar": "NAME", "help": "A workbook's sheet. Default: the only one with a table."},
    delimiter={"metavar": "CHAR", "help": "A character, tab or space. Default: detected."},
    decimal={"metavar": "CHAR", "help": "A point or a comma. Default: as the numbers show."},
    encoding={"metavar": "NAME", "help": "Default: by its mark, else UTF-8, else Windows-1252."},
)

dtype_option = click.option(
    "--dtype",
    type=click.Choice(["float64", "float32"]),
    default="float64",
    help="The entries' precision. Default: float64.",
)

max_memory_option = click.option(
    "--max-memory",
    default="2GB",
    metavar="SIZE",
    help="A job that needs more is refused. Default: 2GB.",
)

landmarks_option = click.option(
    "--landmarks",
    type=click.IntRange(min=1),
    metavar="M",
    help="Use the kernel's Nyström features, from M rankings drawn at random. An approximation.",
)

progress_option = click.option(
    "--progress/--no-progress",
    default=None,
    help="A bar on a terminal, plain lines elsewhere. Default: only on a terminal.",
)

table_format_option = click.option(
    "--format",
    "form",
    type=click.Choice(TABLE_FORMATS),
    help="Default: from OUT's ending, and csv for -.",
)

cache_dir_option = click.option(
    "--cache-dir",
    type=click.Path(),
    metavar="DIR",
    help="Default: RANKKERN_CACHE_DIR, else the user's cache folder.",
)


def running_options(function: Function) -> Function:
    options = (
        click.option("--jobs", type=int, metavar="N", help="Threads. Default: the usable cores."),
        max_memory_option,
        cache_dir_option,
        click.option(
            "--seed",
            type=int,
            metavar="N",
            default=0,
            help="For whatever is drawn at random: samples, folds, starts, landmarks. Default: 0.",
        ),
        progress_option,
        config_option,
        quiet_option,
        debug_option,
    )
    for option in reversed(options):
        function = option(function)
    return function
