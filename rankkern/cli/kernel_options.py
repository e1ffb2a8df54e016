"""The options that choose one kernel."""

from collections.abc import Iterable
from typing import Any

import click
from click.core import ParameterSource

from rankkern.cli.options import OptionGroup
from rankkern.cli.reporting import say
from rankkern.kernels.registry import AUTO, KERNELS, OPTIONS, WIDTHS, make_kernel
from rankkern.spelling import option

KERNEL_LIST = "\b\nKernels:\n" + "\n".join(
    f"  {name:<22}{entry.summary}" for name, entry in KERNELS.items()
)


class _Width(click.types.FloatParamType):
    name = "float or auto"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if value == AUTO else super().convert(value, param, ctx)


kernel_options = OptionGroup(
    "Kernel options",
    kernel={
        "type": click.Choice(list(KERNELS)),
        "metavar": "NAME",
        "help": "One of the kernels below. Default: chosen from the rankings, and then named.",
    },
    **{
        name: {
            "type": _Width() if name in WIDTHS else each.kind,
            "metavar": each.metavar,
            "help": each.help,
        }
        for name, each in OPTIONS.items()
    },
)


def is_flagged(name: str) -> bool:
    """Whether the command line gave this option, and not a config file or a default."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def without_config(options: dict[str, Any], unwanted: Iterable[str]) -> dict[str, Any]:
    """The options, less those of the `unwanted` that came from a config file: a flag wins."""
    kept = dict(options)
    for name in unwanted:
        if kept[name] is not None and not is_flagged(name):
            kept[name] = None
            say(f"The config's {option(name)} does not apply, and is left out.")
    return kept


def kernel_keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """The library's `kernel` and its options. A named kernel's are checked at once."""
    options = kernel_options.pick(arguments)
    if is_flagged("kernel"):
        taken = KERNELS[options["kernel"]].options
        options = without_config(options, [name for name in OPTIONS if name not in taken])
    if options["kernel"] is not None:
        make_kernel(**options)
    return options
