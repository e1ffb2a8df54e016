"""The options that several commands share, declared once."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from rankkern.cli.config import config_option
from rankkern.cli.reporting import TitledOption, debug_option, quiet_option, running_option
from rankkern.storage import TABLE_FORMATS

Function = TypeVar("Function", bound=Callable[..., Any])

INPUT_FILE = click.Path(exists=True, allow_dash=True)  # a folder holds the parts of a Parquet table
OUTPUT_FILE = click.Path(allow_dash=True, readable=False)


class OptionGroup:
    """A decorator that adds options, and can pick their values out of a command's arguments."""

    def __init__(self, title: str | None = None, /, **options: dict[str, Any]) -> None:
        self._title = title
        self._options = options

    def __call__(self, function: Function) -> Function:
        for name, settings in reversed(self._options.items()):
            settings = dict(settings, cls=TitledOption, title=self._title)
            flag = settings.pop("flag", "--" + name.replace("_", "-"))
            function = click.option(flag, name, **settings)(function)
        return function

    def pick(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {name: arguments[name] for name in self._options}


dtype_option = click.option(
    "--dtype",
    type=click.Choice(["float64", "float32"]),
    default="float64",
    help="The entries' precision. Default: float64.",
)

max_memory_option = running_option(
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

progress_option = running_option(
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

cache_dir_option = running_option(
    "--cache-dir",
    type=click.Path(),
    metavar="DIR",
    help="Default: RANKKERN_CACHE_DIR, else the user's cache folder.",
)


def run_keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """The library's `RunOptions` for these arguments, but for `progress`."""
    keywords = {"n_jobs": arguments["jobs"], "cache": arguments.get("cache", True)}
    return keywords | {name: arguments[name] for name in ("max_memory", "cache_dir")}


def running_options(function: Function) -> Function:
    options = (
        running_option("--jobs", type=int, metavar="N", help="Threads. Default: the usable cores."),
        max_memory_option,
        cache_dir_option,
        running_option(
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
