"""The kernels to compare, each with the grid of settings that a training fold chooses from."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankkern.errors import OptionError
from rankkern.kernels.base import Kernel, format_options
from rankkern.kernels.registry import AUTO, KERNELS, OPTIONS, WIDTHS, make_kernel
from rankkern.learn import BLEND, LEARNED_WEIGHTS
from rankkern.learn.settings import KernelSpec, Settings
from rankkern.operators import DEFAULT_KERNELS, ScaledKernel, check_scale
from rankkern.operators.blend import read_places
from rankkern.spelling import option
from rankkern.support.arrays import Floats

_AROUND_DEFAULT = (0.1, 0.3, 1.0, 3.0)
_MOST_THRESHOLDS = 8


@dataclass(frozen=True)
class LearnedTensor:
    """A high-order kernel whose weights each training fold learns."""

    method: str  # "svd" or "alternating"
    order: int


@dataclass(frozen=True, eq=False)
class LearnedBlend:
    """A sum of kernels whose weights each training fold learns."""

    places: Floats | None
    join: str


Method = ScaledKernel | LearnedTensor | LearnedBlend


@dataclass(frozen=True, eq=False)
class GridPoint:
    tuned: dict[str, Any]  # the options that tell it from the grid's other points
    method: Method
    optional: bool = False  # nobody asked for it, so the job goes on if it is out of reach


@dataclass(frozen=True, kw_only=True)
class KernelGrid:
    name: str  # the kernel with the options that the user fixed
    kernel: str
    scale: str | None
    options: dict[str, Any]  # those that all points share, fit for JSON
    points: tuple[GridPoint, ...]

    @property
    def method(self) -> Method:
        """That of a point which must run. All the others are of its kind."""
        return next(point.method for point in self.points if not point.optional)


def named_kernels(settings: Settings, purpose: str) -> KernelSpec | Sequence[KernelSpec] | None:
    """Those that the call asks for, if only by an option or a scale."""
    if settings.kernel is not None:
        return settings.kernel
    if settings.kernel_options or settings.scale == "relative":
        return "adjacent"
    return None if settings.scale in (None, "cosine") else DEFAULT_KERNELS[purpose][0]


def make_grids(
    specs: KernelSpec | Sequence[KernelSpec],
    shared: Mapping[str, Any],
    n: int,
    scale: str | None = None,
    join: str = "sum",
    poor_widths: Callable[[ScaledKernel], set[str]] = lambda _: set(),
) -> list[KernelGrid]:
    """A grid for each kernel. A `shared` option goes to each that takes it and has no value yet.

    A default among a kernel's `poor_widths` becomes `auto`, and any other gets a grid around it.
    """
    scale = scale or "cosine"
    grids = []
    used: set[str] = set()
    parsed = parse_specs(specs)
    for kernel, written in parsed:
        given = {name: shared[name] for name in shared if takes(kernel, name)} | written
        if len(parsed) > 1:  # gamma and degree go to those that have such an outer function
            unused = {None: ("gamma", "degree"), "gaussian": ("degree",)}
            for name in set(unused.get(given.get("outer"), ())) - written.keys():
                given.pop(name, None)
        if isinstance(kernel, Kernel):
            grids.append(_object_grid(kernel, n, scale, join))
        elif kernel == BLEND:
            grids.append(_blend_grid(given, n, join))
        elif isinstance(given.get("weights"), str) and given["weights"].startswith("learn:"):
            grids.append(_tensor_grid(kernel, given))
        else:
            if "weight_order" not in written:
                given.pop("weight_order", None)
            grids.append(_tuned_grid(kernel, given, n, scale, join, poor_widths))
        used |= given.keys()
    for name in sorted(shared.keys() - used):
        needs = {"weight_order": _learned_weights(), "places": option("kernel", BLEND)}
        if name in needs:
            raise OptionError(f"{option(name)} needs {needs[name]}")
        if len(parsed) == 1 and parsed[0][0] != BLEND:
            make_kernel(parsed[0][0], **{name: shared[name]})  # its error lists what it takes
        raise OptionError(f"none of the kernels takes {option(name)}")
    names = [grid.name for grid in grids]
    if len(set(names)) < len(names):
        raise OptionError(f"{option('kernel')} lists {max(names, key=names.count)} twice")
    return grids


def takes(kernel: str | Kernel, name: str) -> bool:
    if kernel == BLEND:
        return name == "places"
    name = "weights" if name == "weight_order" else name
    return isinstance(kernel, str) and name in KERNELS[kernel].options


def parse_specs(specs: Any) -> list[tuple[str | Kernel, dict[str, Any]]]:
    """Kernels with their options, from "kendall,mallows", "adjacent beta=1,2", (name, options),
    objects, or a list of any."""
    is_pair = isinstance(specs, tuple) and len(specs) == 2 and isinstance(specs[1], Mapping)
    parsed: list[tuple[str | Kernel, dict[str, Any]]] = []
    for spec in [specs] if is_pair or isinstance(specs, str | Kernel) else specs:
        if isinstance(spec, str):
            names, *rest = re.split(r"\s+([\w-]+)=", spec.strip())
            options = {k.replace("-", "_"): v for k, v in zip(rest[::2], rest[1::2], strict=True)}
            parsed += [(name.strip(), options) for name in names.split(",")]
        else:
            parsed.append((spec[0], dict(spec[1])) if isinstance(spec, tuple) else (spec, {}))
    for kernel, _ in parsed:
        if not isinstance(kernel, Kernel) and kernel not in (BLEND, *KERNELS):
            make_kernel(kernel)  # its error lists the kernels
    if not parsed:
        raise OptionError("name at least one kernel")
    return parsed


def parse_grid(given: Any, what: str, kind: type = float) -> list[Any]:
    """Ascending numbers, from one, a list of them, or text with commas."""
    values = given.split(",") if isinstance(given, str) else np.ravel(given).tolist()
    try:
        grid = sorted({kind(str(value)) for value in values})
    except ValueError:
        grid = []
    if not grid:
        number = "whole number" if kind is int else "number"
        raise OptionError(f"{what} must be a {number}, or several with commas, not {given!r}")
    return grid


def _learned_weights() -> str:
    return " or ".join(option("weights", each) for each in LEARNED_WEIGHTS)


def _object_grid(kernel: Kernel, n: int, scale: str, join: str) -> KernelGrid:
    check_scale(kernel, scale)
    options = kernel.options(n)
    name = format_options(kernel.name, options)
    points = (GridPoint({}, ScaledKernel(kernel, {}, scale, join)),)
    return KernelGrid(name=name, kernel=kernel.name, scale=scale, options=options, points=points)


def _blend_grid(given: dict[str, Any], n: int, join: str) -> KernelGrid:
    for name in given.keys() - {"places"}:
        raise OptionError(f"{BLEND} does not take {option(name)}")
    points = (GridPoint({}, LearnedBlend(read_places(given.get("places"), n), join)),)
    shown = {name: value if isinstance(value, str) else "given" for name, value in given.items()}
    name = _name(BLEND, shown)
    return KernelGrid(name=name, kernel=BLEND, scale="raw", options=shown, points=points)


def _tensor_grid(kernel: str, given: dict[str, Any]) -> KernelGrid:
    if kernel != "high-order" or given["weights"] not in LEARNED_WEIGHTS:
        raise OptionError(
            f"learned weights are {option('kernel', 'high-order')} with {_learned_weights()}"
        )
    for name in given.keys() - {"weights", "weight_order"}:
        raise OptionError(f"learned weights do not take {option(name)}")
    orders = parse_grid(given.get("weight_order", 2), option("weight_order"), int)
    method = given["weights"].removeprefix("learn:")
    points = tuple(
        GridPoint({"weight_order": order} if orders[1:] else {}, LearnedTensor(method, order))
        for order in orders
    )
    options = {"weights": given["weights"]} | ({} if orders[1:] else {"weight_order": orders[0]})
    name = _name(kernel, given)
    return KernelGrid(name=name, kernel=kernel, scale="raw", options=options, points=points)


def _tuned_grid(
    kernel: str,
    given: dict[str, Any],
    n: int,
    scale: str,
    join: str,
    poor_widths: Callable[[ScaledKernel], set[str]],
) -> KernelGrid:
    axes = {name: _values(name, value, n) for name, value in given.items()}
    first = ScaledKernel(kernel, {name: grid[0] for name, grid in axes.items()}, scale)
    check_scale(first.kernel, scale)
    in_force = first.kernel.options(n)
    if in_force.keys() & set(WIDTHS) - axes.keys():
        axes |= {name: [AUTO] for name in poor_widths(first)}
    defaults = {}
    for name in KERNELS[kernel].options:
        if name not in axes and OPTIONS[name].kind is float and in_force.get(name):
            axes[name] = [float(f"{in_force[name] * times:.3g}") for times in _AROUND_DEFAULT]
            defaults[name] = axes[name][_AROUND_DEFAULT.index(1.0)]
    points = []
    for values in itertools.product(*axes.values()):
        options = dict(zip(axes, values, strict=True))
        make_kernel(kernel, **options)  # a bad value must not wait for its turn to be refused
        tuned = {name: value for name, value in options.items() if len(axes[name]) > 1}
        optional = any(options[name] != value for name, value in defaults.items())
        points.append(GridPoint(tuned, ScaledKernel(kernel, options, scale, join), optional))
    fixed = {name: value for name, value in in_force.items() if name not in points[0].tuned}
    shown = {name: value for name, value in given.items() if name not in points[0].tuned}
    shown |= {name: given[name] for name in given if isinstance(axes[name][0], str)}
    shown |= {name: fixed[name] for name in shown if isinstance(shown[name], np.ndarray | tuple)}
    name = _name(kernel, shown)
    return KernelGrid(name=name, kernel=kernel, scale=scale, options=fixed, points=tuple(points))


def _name(kernel: str, options: Mapping[str, Any]) -> str:
    """The text that `parse_specs` would take for it."""
    written = (f"{name.replace('_', '-')}={value}" for name, value in options.items())
    return " ".join([kernel, *written])


def _values(name: str, given: Any, n: int) -> list[Any]:
    kind = OPTIONS[name].kind if name in OPTIONS else str
    if name in WIDTHS and isinstance(given, str) and given == AUTO:
        return [given]
    if kind in (int, float):
        return parse_grid(given, option(name), kind)
    if name == "weights" and isinstance(given, str):
        if given == "top":
            spaced = np.unique(np.geomspace(2, n, _MOST_THRESHOLDS).round().astype(int))
            tops = range(2, n + 1) if n - 1 <= _MOST_THRESHOLDS else spaced
            return [f"top:{top}" for top in tops]
        if given.startswith("top:") and "," in given:
            what = f"K in {option('weights', 'top:K')}"
            return [f"top:{top}" for top in parse_grid(given[4:], what, int)]
    return [given]
