"""A kernel with `auto` for a width. `matrices/widths.py` settles it on the training rows."""

from typing import Any

from rankkern.errors import OptionError
from rankkern.kernels.base import Job, Kernel, Route
from rankkern.kernels.registry import AUTO, WIDTHS, make_kernel
from rankkern.support.units import flag


class AutoWidthKernel(Kernel):
    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self.open = [width for width in WIDTHS if isinstance(options.get(width), str)]
        self.name, self.given = name, options | dict.fromkeys(self.open)
        self.with_defaults = kernel = make_kernel(name, **self.given)
        self.scales = kernel.scales
        self.smooths = kernel.smooths
        self.averages = kernel.averages

    def options(self, n: int) -> dict[str, Any]:
        return self.with_defaults.options(n) | dict.fromkeys(self.open, AUTO)

    def routes(self, job: Job, memory: int) -> list[Route]:
        raise OptionError(f"{flag(self.open[0])} auto has no training rows here; give a number")
