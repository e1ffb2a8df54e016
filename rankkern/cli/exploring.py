"""What `consensus`, `embed`, `cluster` and `compare` share: their options and their reading."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rankkern.cli.input_options import input_options
from rankkern.cli.inputs import read_input
from rankkern.cli.kernel_options import kernel_keywords, kernel_options
from rankkern.cli.options import (
    OUTPUT_FILE,
    Function,
    OptionGroup,
    run_keywords,
    running_options,
    table_format_option,
)
from rankkern.errors import DataError, RowError
from rankkern.kernels.registry import SCALES

if TYPE_CHECKING:
    from rankkern.rankings.collection import Rankings
    from rankkern.readers.report import Reading

# The input options that hold whatever the layout.
_LAYOUT_FREE = ("on_invalid", "truncate", "n_items", "items", "encoding")

JSON_OPTION = {"flag": "--json", "is_flag": True, "help": "Print one JSON object, not tables."}
_result_options = OptionGroup(
    "Results",
    as_json=JSON_OPTION,
    report={"type": OUTPUT_FILE, "metavar": "OUT.html", "help": "Write a self-contained page."},
    plot={"type": OUTPUT_FILE, "metavar": "OUT.png", "help": "Write the plot, as .png or .svg."},
)


def number_option(
    name: str, metavar: str, default: int, text: str, least: int = 1
) -> Callable[[Function], Function]:
    kind = click.IntRange(min=least)
    text = f"{text} Default: {default}."
    return click.option(name, type=kind, default=default, metavar=metavar, help=text)


def table_options(what: str) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        function = table_format_option(function)
        text = f"Write {what} to a .csv or .parquet file, or to -."
        return click.option("-o", "--output", type=OUTPUT_FILE, metavar="OUT", help=text)(function)

    return decorate


def covariate_options(text: str) -> OptionGroup:
    return OptionGroup(
        covariates={"metavar": "LIST", "multiple": True, "help": text},
        categorical={
            "metavar": "LIST",
            "multiple": True,
            "help": "The covariates whose numbers are mere codes.",
        },
    )


def exploring_options(
    scale: str | None = "cosine", results: OptionGroup = _result_options
) -> Callable[[Function], Function]:
    scale_option = OptionGroup(
        "Kernel options",
        scale={
            "type": click.Choice(SCALES),
            "default": scale,
            "help": f"Default: {scale or 'relative, or raw where the kernel has none'}.",
        },
    )

    def decorate(function: Function) -> Function:
        for add in running_options, input_options, scale_option, kernel_options, results:
            function = add(function)
        return function

    return decorate


def default_kernel(text: str) -> Callable[[click.Command], click.Command]:
    """Say in a command's help what it does without --kernel."""

    def decorate(command: click.Command) -> click.Command:
        for parameter in command.params:
            if parameter.name == "kernel" and isinstance(parameter, click.Option):
                parameter.help = f"One of the kernels below. Default: {text}."
        return command

    return decorate


def library_keywords(arguments: dict[str, Any], reading: "Reading") -> dict[str, Any]:
    """What every summary takes: the kernel, the weights, the seed and the running options."""
    shared = {name: arguments[name] for name in ("scale", "seed")}
    shared["survey_weights"] = reading.survey_weights
    return kernel_keywords(arguments) | run_keywords(arguments) | shared


def read_data(arguments: dict[str, Any], **aside: Sequence[str | None]) -> "Reading":
    """DATA, with its answers as given. `aside` gives, by option, columns that are never items."""
    pairs = [(option, text) for option, texts in aside.items() for text in texts if text]
    return read_input(arguments["data"], arguments, aside=pairs)


def read_with_covariates(
    arguments: dict[str, Any], **aside: Sequence[str | None]
) -> tuple["Reading", dict[str, Any]]:
    """DATA, and the library's keywords for --covariates and --categorical."""
    named = {name: arguments[name] for name in ("covariates", "categorical")}
    reading = read_data(arguments, **aside, **named)
    covariates, categorical = (
        dict(reading.set_aside(name)) if named[name] else {} for name in named
    )
    return reading, {"covariates": covariates, "categorical": list(categorical)}


def read_more(
    arguments: dict[str, Any], path: str, first: "Reading", column: str | None = None
) -> "Rankings":
    """More rankings of DATA's items. They may lack its label, its counts or `column`.

    They are laid out as DATA is, but a .txt file beside another kind holds the notation.
    """
    from rankkern.readers.containers import source_name

    if _is_txt(path) and not _is_txt(arguments["data"]):
        # A table's --unranked is about its blank cells, and would turn a > b into a top-2 list.
        kept = (*_LAYOUT_FREE, "unranked") if first.layout == "text" else _LAYOUT_FREE
        arguments = arguments | {
            name: None for name in input_options.pick(arguments) if name not in kept
        }
    aside = [] if column is None else [("group", column)]
    data = first.rankings
    rankings = read_input(path, arguments, data.n_items, aside).rankings
    try:
        return rankings.over(data.items, data.n_items)
    except RowError as error:
        place = f"{source_name(path)}, {rankings.place(error.row)}"
        raise DataError(f"{place}: {error.cause}") from None


def titled(title: str, arguments: dict[str, Any]) -> str:
    """A page's title, with DATA's name."""
    from rankkern.readers.containers import source_name

    return f"{title}: {Path(source_name(arguments['data'])).name}"


def column_of(reading: "Reading", option: str, name: str | None) -> list[str] | None:
    """The values of the one column that an option names."""
    from rankkern.people.labels import as_labels

    if name is None:
        return None
    cells = reading.other_columns
    if name not in cells:
        others = ", ".join(map(repr, cells)) or "none"
        raise DataError(
            f"--{option}: {name!r} does not hold one value for each ranking; the columns that do "
            f"are {others}"
        )
    return list(as_labels(cells[name], len(reading.rankings), name).tolist())


def _is_txt(path: str) -> bool:
    return Path(path).suffix.lower() == ".txt"
