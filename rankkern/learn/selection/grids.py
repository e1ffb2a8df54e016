"""The kernels to compare, each with the grid of settings that a training fold chooses from."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankkern.errors import OptionError
from rankkern.kernels.base import Kernel, format_options
from rankkern.kernels.registry import AUTO, KERNELS, OPTIONS, WIDTHS, make_kernel
from rankkern.learn import LEARNED_WEIGHTS
from rankkern.learn.solvers.weights import Learning
from rankkern.matrices.planning import check_scale
from rankkern.operators.kernel import ScaledKernel
from rankkern.rankings.collection import Rankings
from rankkern.support.resources import Resources
from rankkern.support.units import flag

KernelSpec = str | Kernel | tuple[str, Mapping[str, Any]]

_AROUND_DEFAULT = (0.1, 0.3, 1.0, 3.0)
_MOST_THRESHOLDS = 8


@dataclass(frozen=True)
class GridPoint:
    tuned: dict[str, Any]  # the options that tell it from the grid's other points
    method: ScaledKernel | Learning
    optional: bool = False  # nobody asked for it, so the job goes on if it is out of reach


@dataclass(frozen=True)
class KernelGrid:
    name: str  # the kernel with the options that the user fixed
    kernel: str
    scale: str | None
    options: dict[str, Any]  # those that all settings share, fit for JSON
    points: tuple[GridPoint, ...]

    @classmethod
    def only(
        cls, name: str, kernel: str, options: dict[str, Any], one: ScaledKernel
    ) -> "KernelGrid":
        return cls(name, kernel, one.scale, options, (GridPoint({}, one),))


def make_grids(
    specs: KernelSpec | Sequence[KernelSpec],
    shared: Mapping[str, Any],
    n: int,
    scale: str,
    combine: str,
) -> list[KernelGrid]:
    """A shared option goes to each kernel that takes it and has no value of its own."""
    shared = {name: value for name, value in shared.items() if value is not None}
    grids = []
    used: set[str] = set()
    parsed = parse_specs(specs)
    for kernel, own in parsed:
        if isinstance(kernel, Kernel):
            check_scale(kernel, scale)
            options = kernel.options(n)
            one = ScaledKernel(kernel, {}, scale, combine)
            name = format_options(kernel.name, options)
            grids.append(KernelGrid.only(name, kernel.name, options, one))
            continue
        given = {name: shared[name] for name in shared if takes(kernel, name)} | own
        if len(parsed) > 1:  # --gamma and --degree go to those that have such an outer function
            unused = {None: ("gamma", "degree"), "gaussian": ("degree",)}.get(
                given.get("outer"), ()
            )
            given = {name: given[name] for name in given if name in own or name not in unused}
        if _is_learned(given):
            grids.append(_learned(kernel, given, n))
        else:
            if "weight_order" not in own:
                given.pop("weight_order", None)
            grids.append(_tuned(kernel, given, n, scale, combine))
        used |= given.keys()
    for name in sorted(shared.keys() - used):
        if name == "weight_order":
            raise OptionError(f"--weight-order needs --weights {' or '.join(LEARNED_WEIGHTS)}")
        if len(parsed) == 1:
            make_kernel(parsed[0][0], **{name: shared[name]})  # its error lists what it takes
        raise OptionError(f"none of the kernels takes {flag(name)}")
    names = [grid.name for grid in grids]
    if len(set(names)) < len(names):
        raise OptionError(f"--kernel lists {max(names, key=names.count)} twice")
    return grids


def settled(grid: KernelGrid, training: Rankings, resources: Resources) -> KernelGrid:
    """With a number for each width that is `auto`, reported as a chosen setting."""
    points = []
    for point in grid.points:
        if isinstance(before := point.method, ScaledKernel):
            after = before.with_widths(training, resources)
            widths = {k: v for k, v in after.options.items() if v is not before.options[k]}
            point = replace(point, tuned=point.tuned | widths, method=after)
        points.append(point)
    options = {name: value for name, value in grid.options.items() if name not in points[0].tuned}
    return replace(grid, options=options, points=tuple(points))


def takes(kernel: str | Kernel, option: str) -> bool:
    option = "weights" if option == "weight_order" else option
    return isinstance(kernel, str) and option in KERNELS[kernel].options


def parse_specs(specs: Any) -> list[tuple[str | Kernel, dict[str, Any]]]:
    """From "kendall,mallows", "adjacent beta=1,2", (name, options), objects, or a list of any."""
    is_pair = isinstance(specs, tuple) and len(specs) == 2 and isinstance(specs[1], Mapping)
    parsed: list[tuple[str | Kernel, dict[str, Any]]] = []
    for spec in [specs] if is_pair or isinstance(specs, str | Kernel) else specs:
        if isinstance(spec, str):
            names, *rest = re.split(r"\s+([\w-]+)=", spec.strip())
            own = {k.replace("-", "_"): v for k, v in zip(rest[::2], rest[1::2], strict=True)}
            parsed += [(name.strip(), own) for name in names.split(",")]
        else:
            parsed.append((spec[0], dict(spec[1])) if isinstance(spec, tuple) else (spec, {}))
    for kernel, _ in parsed:
        if not isinstance(kernel, Kernel) and kernel not in KERNELS:
            make_kernel(kernel)  # its error lists the kernels
    if not parsed:
        raise OptionError("name at least one kernel")
    return parsed


def parse_grid(given: Any, option: str, kind: type = float) -> list[Any]:
    """A number, a list of them, or text with commas; in ascending order."""
    values = given.split(",") if isinstance(given, str) else np.ravel(given).tolist()
    try:
        grid = sorted({kind(str(value)) for value in values})
    except ValueError:
        grid = []
    if not grid:
        what = "whole number" if kind is int else "number"
        raise OptionError(f"{option} must be a {what}, or several with commas, not {given!r}")
    return grid


def _is_learned(given: Mapping[str, Any]) -> bool:
    return isinstance(given.get("weights"), str) and given["weights"].startswith("learn:")


def _learned(kernel: str, given: dict[str, Any], n: int) -> KernelGrid:
    if kernel != "high-order" or given["weights"] not in LEARNED_WEIGHTS:
        raise OptionError(
            f"learned weights are --kernel high-order with --weights {' or '.join(LEARNED_WEIGHTS)}"
        )
    for name in given.keys() - {"weights", "weight_order"}:
        raise OptionError(f"learned weights do not take {flag(name)}")
    orders = parse_grid(given.get("weight_order", 2), "--weight-order", int)
    points = tuple(
        GridPoint(
            {"weight_order": order} if len(orders) > 1 else {},
            Learning(given["weights"].removeprefix("learn:"), order, n),
        )
        for order in orders
    )
    options = {"weights": given["weights"]} | ({} if orders[1:] else {"weight_order": orders[0]})
    return KernelGrid(_name(kernel, given), kernel, "raw", options, points)


def _tuned(kernel: str, given: dict[str, Any], n: int, scale: str, combine: str) -> KernelGrid:
    axes = {name: _values(name, value, n) for name, value in given.items()}
    first = make_kernel(kernel, **{name: grid[0] for name, grid in axes.items()})
    check_scale(first, scale)
    in_force = first.options(n)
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
        points.append(GridPoint(tuned, ScaledKernel(kernel, options, scale, combine), optional))
    fixed = {name: value for name, value in in_force.items() if name not in points[0].tuned}
    shown = {name: value for name, value in given.items() if name not in points[0].tuned}
    shown |= {name: given[name] for name in given if isinstance(axes[name][0], str)}
    shown |= {name: fixed[name] for name in shown if isinstance(shown[name], np.ndarray | tuple)}
    return KernelGrid(_name(kernel, shown), kernel, scale, fixed, tuple(points))


def _name(kernel: str, options: Mapping[str, Any]) -> str:
    """As --kernel would take it."""
    return " ".join([kernel, *(f"{flag(key)[2:]}={value}" for key, value in options.items())])


def _values(option: str, given: Any, n: int) -> list[Any]:
    kind = OPTIONS[option].kind if option in OPTIONS else str
    if option in WIDTHS and isinstance(given, str) and given == AUTO:
        return [given]
    if kind in (int, float):
        return parse_grid(given, flag(option), kind)
    if kind is bool and isinstance(given, str):
        return [given.lower() in ("true", "yes", "1")]
    if option == "weights" and isinstance(given, str):
        if given == "top":
            tops = np.unique(np.geomspace(2, n, _MOST_THRESHOLDS).round().astype(int))
            return [
                f"top:{top}" for top in (range(2, n + 1) if n - 1 <= _MOST_THRESHOLDS else tops)
            ]
        if given.startswith("top:") and "," in given:
            return [f"top:{top}" for top in parse_grid(given[4:], "K in --weights top:K", int)]
    return [given]
