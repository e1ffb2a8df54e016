"""Plots with a row for each item or pair, and a dot for each group."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rankkern.preferences.statistics import MOST_PAIRED, strongest
from rankkern.reports.names import label, labels
from rankkern.reports.plot import COLOURS, LINE, PALE, Plot
from rankkern.support.arrays import Floats
from rankkern.support.units import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_GROUPS_SHOWN = len(COLOURS)

_MARKERS = "osD^vPXh"  # they help where the colours are close


def legend(figure: Any, keys: Sequence[tuple[str, Any]], title: str) -> None:
    names, lines = zip(*keys, strict=True)
    columns = max(1, min(len(names), int(12 * figure.get_figwidth()) // (8 + max(map(len, names)))))
    style = {"loc": "outside upper center", "frameon": False, "ncols": columns}
    figure.legend(lines, names, title=label(title, 36), **style)


def dot_rows(
    axes: "Axes", rows: Sequence[str], series: Sequence[tuple[str, Floats]], title: str
) -> None:
    """A row for each name, with a dot for each series and a line that joins them."""
    table = np.array([values for _, values in series])
    down = np.arange(len(rows))
    axes.hlines(down, np.fmin.reduce(table), np.fmax.reduce(table), color=PALE, zorder=1)
    shifts = np.linspace(-1, 1, len(series)) * min(0.2, 0.03 * (len(series) - 1))
    lines = [
        axes.plot(values, down + shift, marker, c=colour, ms=5.5)[0]
        for values, shift, marker, colour in zip(table, shifts, _MARKERS, COLOURS, strict=False)
    ]
    axes.set_yticks(down, rows)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(axis="x", alpha=0.3)
    legend(
        axes.figure, [(name, line) for (name, _), line in zip(series, lines, strict=True)], title
    )


def positions_plot(
    profiles: Mapping[str, Mapping[str, float | None]], sizes: Sequence[int], title: str, count: int
) -> Plot:
    """Each item's mean position in some of `count` groups."""
    items = list(next(iter(profiles.values())))
    table = np.array([list(profile.values()) for profile in profiles.values()], np.float64)
    shown = strongest(np.fmax.reduce(table) - np.fmin.reduce(table), MOST_PAIRED)
    means = np.dot(sizes, np.nan_to_num(table)) / np.dot(sizes, ~np.isnan(table)).clip(1)
    shown = shown[np.argsort(means[shown], kind="stable")]
    series = [
        (f"{name} ({counted(size, 'person', 'people')})", positions[shown])
        for name, size, positions in zip(labels(profiles).values(), sizes, table, strict=True)
    ]

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        dot_rows(axes, list(labels(items[at] for at in shown).values()), series, title)
        axes.set(xlabel="mean position (1 is the best)", ylabel="item")

    some = f" ({len(sizes)} of {count:,})" if len(sizes) < count else ""
    caption = f"Each item's mean position in each {title}{some}."
    if len(shown) < len(items):
        caption += f" These are the {len(shown)} of {len(items):,} items that differ most."
    return Plot(8.5, 1.2 + LINE * (max(len(shown), 7) + len(series) / 2), draw, caption)
