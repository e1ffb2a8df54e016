"""The kernels by name. The library, the command line, its help and the tests all read this."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

from rankkern.errors import OptionError
from rankkern.spelling import option

if TYPE_CHECKING:
    from rankkern.kernels.base import Kernel
    from rankkern.kernels.spectral.steps import StepSource

DEFAULT_KERNEL = "adjacent"
SCALES = ("cosine", "relative", "raw")
AUTO = "auto"
WIDTHS = ("beta", "dispersion", "gamma")  # the options that may be `auto`
OUTER_OPTIONS = ("outer", "gamma", "degree")

Width = float | Literal["auto"] | None


@dataclass(frozen=True)
class Option:
    """How the command line shows an option, and the type to which it converts the text."""

    metavar: str
    help: str
    kind: type = str


class KernelOptions(TypedDict, total=False):
    """The keywords that go with a kernel's name. None counts as not given."""

    beta: Annotated[
        Width,
        Option(
            "B",
            "How long to diffuse: at least 0, or auto to choose from the training rows. "
            "Default: n²/20 for adjacent (4 above 100 items), ln(n)/n for transposition, "
            "n²/100 for adjacent-limit, n² ln(n)/15 for adjacent-independent, 1 for diffusion.",
            float,
        ),
    ]
    swap_weights: Annotated[
        str | Sequence[float] | None,
        Option("W1,W2,...", "The n - 1 swap rates; W1 joins first and second place."),
    ]
    steps: Annotated[
        "StepSource | None",
        Option("FILE", "Per line, cycles of positions and a weight: (1 3)(2 4) 0.5"),
    ]
    dispersion: Annotated[
        Width, Option("L", "The price of a discordant pair, or auto. Default: 2/C(n,2).", float)
    ]
    max_order: Annotated[
        int | None,
        Option("D", "Keep only what D items at a time show, so that long rankings fit.", int),
    ]
    weights: Annotated[
        Any,
        Option(
            "SPEC",
            "weighted-kendall: average (default), top:K, additive:D, multiplicative:D or FILE.npy. "
            "high-order: triples (default), triples:D, neighbours, adjacency, ring or FILE.npy. "
            "D is hyperbolic, logarithmic or a file of n numbers.",
        ),
    ]
    outer: Annotated[
        str | None,
        Option(
            "NAME",
            "A function of a kernel K on its scale: gaussian is exp(-gamma * squared distance), "
            "and polynomial is (1 + gamma * K)^degree.",
        ),
    ]
    gamma: Annotated[
        Width,
        Option(
            "G",
            "A number, or auto. Default: 3/(n² - 1) for footrule, 1/(n - 1) for hamming, "
            "1 for an outer function.",
            float,
        ),
    ]
    degree: Annotated[int | None, Option("D", "Of an outer polynomial. Default: 2.", int)]


OPTIONS: dict[str, Option] = {
    name: hint.__metadata__[0] for name, hint in KernelOptions.__annotations__.items()
}


@dataclass(frozen=True)
class Entry:
    """A kernel's line of help, where its class lives below `kernels`, and what that takes."""

    summary: str
    module: str
    class_name: str
    own_options: tuple[str, ...] = ()

    @property
    def takes_outer(self) -> bool:
        """A kernel with a `gamma` of its own is a Gaussian already."""
        return "gamma" not in self.own_options

    @property
    def options(self) -> tuple[str, ...]:
        return self.own_options + OUTER_OPTIONS if self.takes_outer else self.own_options


KERNELS = {
    "adjacent": Entry(
        "diffusion by swaps of neighbouring places",
        "spectral.diffusion",
        "Adjacent",
        ("beta", "swap_weights", "max_order"),
    ),
    "transposition": Entry(
        "diffusion by swaps of any two places",
        "spectral.diffusion",
        "Transposition",
        ("beta", "max_order"),
    ),
    "diffusion": Entry(
        "diffusion by your own steps",
        "spectral.diffusion",
        "Diffusion",
        ("steps", "beta", "max_order"),
    ),
    "adjacent-limit": Entry(
        "adjacent as n grows, for rankings without *",
        "limit.kernel",
        "AdjacentLimit",
        ("beta", "max_order"),
    ),
    "adjacent-independent": Entry(
        "adjacent with each item walking alone; any ranking, any n",
        "independent.kernel",
        "AdjacentIndependent",
        ("beta", "swap_weights"),
    ),
    "mallows": Entry(
        "exp(-dispersion * discordant pairs)", "mallows", "Mallows", ("dispersion", "max_order")
    ),
    "footrule": Entry(
        "exp(-gamma * the places that all items moved)",
        "independent.distances",
        "Footrule",
        ("gamma",),
    ),
    "hamming": Entry(
        "exp(-gamma * the items that moved)", "independent.distances", "Hamming", ("gamma",)
    ),
    "kendall": Entry("Kendall's tau; tau-b with ties", "kendall.pairwise", "Kendall"),
    "spearman": Entry("Spearman's rho", "kendall.high_order", "Spearman"),
    "weighted-kendall": Entry(
        "concordant pairs, weighted by their places",
        "kendall.pairwise",
        "WeightedKendall",
        ("weights",),
    ),
    "high-order": Entry(
        "tuples of items, weighted by any tensor", "kendall.high_order", "HighOrder", ("weights",)
    ),
}


def make_kernel(kernel: "str | Kernel" = DEFAULT_KERNEL, **options: Any) -> "Kernel":
    """A kernel from its name and options. None counts as not given."""
    from rankkern.kernels.base import AutoWidthKernel, Kernel  # late, as they import NumPy
    from rankkern.kernels.weights import survey_weights_hint

    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(kernel, Kernel):
        if given:
            raise OptionError(f"a kernel object carries its own options; drop {', '.join(given)}")
        return kernel
    if not isinstance(kernel, str) or kernel not in KERNELS:
        raise OptionError(f"there is no kernel {kernel!r}; choose from {', '.join(KERNELS)}")
    entry = KERNELS[kernel]
    for name in given:
        if name not in entry.options:
            hint = survey_weights_hint() if name == "weights" else ""
            takes = [*entry.own_options, "outer"] if entry.takes_outer else entry.own_options
            raise OptionError(
                f"the {kernel} kernel does not take {option(name)}; "
                f"it takes {', '.join(map(option, takes))}{hint}"
            )
    automatic = [name for name in WIDTHS if isinstance(given.get(name), str)]
    if {given[name] for name in automatic} == {AUTO}:
        given |= dict.fromkeys(automatic)
        return AutoWidthKernel(make_kernel(kernel, **given), given, automatic)
    if outer := {name: given.pop(name) for name in [*given] if name not in entry.own_options}:
        from rankkern.kernels.outer import Outer

        if "outer" not in outer:
            raise OptionError(
                f"{option(min(outer))} needs {option('outer', 'gaussian')} or polynomial"
            )
        return Outer(make_kernel(kernel, **given), **outer)
    kind = getattr(importlib.import_module(f"rankkern.kernels.{entry.module}"), entry.class_name)
    if "max_order" in given and kind.has_spectrum:
        from rankkern.kernels.spectral.low_order import LowOrder

        max_order = given.pop("max_order")
        return LowOrder(kind(**given), max_order)
    made: Kernel = kind(**given)
    return made
