"""Plots as SVG. They use no window and leave matplotlib's global state alone."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from rankkern.reports.page import visible
from rankkern.support.arrays import Floats

BLUE, GREY = "#1f63a8", "#7b8594"

_LONGEST_LABEL = 60
_SETTINGS: Any = {
    "text.parse_math": False,  # a name with two dollar signs is no formula
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "rankkern",  # the same data gives the same bytes
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Drawing:
    """`figure` is drawn on inside `drawing`, and `svg` is ready after it."""

    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure(figsize=(width, height), layout="constrained")
        self.svg = b""


@contextmanager
def drawing(width: float, height: float) -> Iterator[Drawing]:
    """Sizes are in inches."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        made, stream = Drawing(width, height), io.BytesIO()
        yield made
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        made.figure.savefig(stream, format="svg", metadata=blank)
        made.svg = stream.getvalue()


def label(text: str) -> str:
    """A user's text, fit for an axis."""
    text = visible(text)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def strips(samples: Sequence[tuple[str, Sequence[float], str]], axis: str) -> bytes:
    """For each (name, values, colour), a row with the values, their mean and one SD each way."""
    with drawing(8.5, 0.9 + 0.34 * len(samples)) as made:
        axes = made.figure.subplots()
        for row, (_, values, colour) in enumerate(samples):
            jitter = np.linspace(-0.2, 0.2, len(values) + 2)[1:-1]
            axes.plot(values, row + jitter, ".", color=colour, alpha=0.3, markersize=5)
            spread = np.std(values, ddof=1) if len(values) > 1 else 0.0
            axes.errorbar(np.mean(values), row, xerr=spread, fmt="o", color=colour, capsize=3)
        axes.set_yticks(range(len(samples)), [label(name) for name, _, _ in samples])
        axes.set(xlabel=label(axis), ylim=(len(samples) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.3)
    return made.svg


def curves(
    lines: Mapping[str, Sequence[tuple[Any, float, float]]],
    levels: Mapping[str, float],
    across: str,
    up: str,
) -> bytes:
    """Lines of (x, mean, SD), with horizontal `levels` to compare them with."""
    with drawing(7.5, 3.2) as made:
        axes = made.figure.subplots()
        for name, points in lines.items():
            x, means, spreads = zip(*points, strict=True)
            (line,) = axes.plot(x, means, "o-", label=label(name))
            low, high = np.subtract(means, spreads), np.add(means, spreads)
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
        made.figure.legend(loc="outside right upper", frameon=False)
    return made.svg


def heat_maps(panels: Sequence[tuple[str, Floats]], down: str, across: str) -> bytes:
    """Titled matrices on one scale about zero, with rows and columns counted from 1."""
    columns = min(len(panels), 4)
    rows, side = -(-len(panels) // columns), 3.6 if len(panels) == 1 else 2.1
    reach = max(float(np.abs(values).max()) for _, values in panels) or 1.0
    with drawing(side * columns + 1, side * rows + 0.2) as made:
        for at, (title, values) in enumerate(panels):
            axes = made.figure.add_subplot(rows, columns, at + 1)
            edges = (np.arange(size + 1) + 0.5 for size in values.shape[::-1])
            mesh = axes.pcolormesh(*edges, values, cmap="RdBu_r", vmin=-reach, vmax=reach)
            axes.set(title=label(title), aspect="equal", ylim=(len(values) + 0.5, 0.5))
            axes.locator_params(integer=True, nbins=10 if len(panels) == 1 else 6)
        made.figure.supxlabel(label(across), fontsize="medium")
        made.figure.supylabel(label(down), fontsize="medium")
        made.figure.colorbar(mesh, ax=made.figure.axes, shrink=0.8)
    return made.svg
