"""The plots of an evaluation."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rankkern.reports.names import label
from rankkern.reports.plot import GREY, Plot
from rankkern.support.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def strips(samples: Sequence[tuple[str, Sequence[float], str]], axis: str, caption: str) -> Plot:
    """For each (name, values, colour), a row with the values, their mean and one SD each way."""

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for row, (_, values, colour) in enumerate(samples):
            jitter = np.linspace(-0.2, 0.2, len(values) + 2)[1:-1]
            axes.plot(values, row + jitter, ".", color=colour, alpha=0.3, markersize=5)
            spread = np.std(values, ddof=1) if len(values) > 1 else 0.0
            axes.errorbar(np.mean(values), row, xerr=spread, fmt="o", color=colour, capsize=3)
        axes.set_yticks(range(len(samples)), [label(name) for name, _, _ in samples])
        axes.set(xlabel=label(axis), ylim=(len(samples) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.3)

    return Plot(8.5, 0.9 + 0.34 * len(samples), draw, caption)


def curves(
    lines: Mapping[str, Sequence[tuple[Any, float, float]]],
    levels: Mapping[str, float],
    across: str,
    up: str,
    caption: str,
) -> Plot:
    """Lines of (x, mean, SD), with horizontal `levels` to compare them with."""

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for name, points in lines.items():
            x, means, spreads = zip(*points, strict=True)
            (line,) = axes.plot(x, means, "o-", label=label(name))
            low = np.subtract(means, spreads)
            high = np.add(means, spreads)
            axes.fill_between(x, low, high, color=line.get_color(), alpha=0.12, linewidth=0)
        for at, (name, level) in enumerate(levels.items()):
            axes.axhline(level, color=GREY, linestyle=("--", ":", "-.")[at % 3], label=label(name))
        ticks = list(dict.fromkeys(x for points in lines.values() for x, _, _ in points))
        if not any(isinstance(x, str) for x in ticks):
            positive = [x for x in ticks if x > 0]
            if positive and max(positive) > 10 * min(positive):
                scale: Any = {"linthresh": min(positive), "linscale": 0.5} if 0 in ticks else {}
                axes.set_xscale("symlog" if scale else "log", **scale)
            axes.set_xticks(ticks, [f"{x:g}" for x in ticks])
            axes.minorticks_off()
        axes.set(xlabel=label(across), ylabel=label(up))
        figure.legend(loc="outside right upper", frameon=False)

    return Plot(7.5, 3.2, draw, caption)


def heat_maps(panels: Sequence[tuple[str, Floats]], down: str, across: str, caption: str) -> Plot:
    """Titled matrices on one scale about zero, with rows and columns counted from 1."""
    columns = min(len(panels), 4)
    rows = -(-len(panels) // columns)
    side = 3.6 if len(panels) == 1 else 2.1
    reach = max(float(np.abs(values).max()) for _, values in panels) or 1.0

    def draw(figure: "Figure") -> None:
        for at, (title, values) in enumerate(panels):
            axes = figure.add_subplot(rows, columns, at + 1)
            edges = (np.arange(size + 1) + 0.5 for size in values.shape[::-1])
            mesh = axes.pcolormesh(*edges, values, cmap="RdBu_r", vmin=-reach, vmax=reach)
            axes.set(title=label(title), aspect="equal", ylim=(len(values) + 0.5, 0.5))
            axes.locator_params(integer=True, nbins=10 if len(panels) == 1 else 6)
        figure.supxlabel(label(across), fontsize="medium")
        figure.supylabel(label(down), fontsize="medium")
        figure.colorbar(mesh, ax=figure.axes, shrink=0.8)

    return Plot(side * columns + 1, side * rows + 0.2, draw, caption)
