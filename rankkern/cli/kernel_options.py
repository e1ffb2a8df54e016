"""The options that choose one kernel."""

from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from rankkern.cli.options import OptionGroup
from rankkern.cli.reporting import say
from rankkern.kernels.registry import AUTO, DEFAULT_KERNEL, KERNELS, OPTIONS, WIDTHS, make_kernel
from rankkern.support.units import flag

if TYPE_CHECKING:
    from rankkern.kernels.base import Kernel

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
        "default": DEFAULT_KERNEL,
        "metavar": "NAME",
        "help": f"One of the kernels below. Default: {DEFAULT_KERNEL}.",
    },
    **{
        name: {
            "type": _Width() if name in WIDTHS else option.kind,
            "metavar": option.metavar,
            "help": option.help,
        }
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
