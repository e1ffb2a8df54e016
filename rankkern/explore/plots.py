"""The plot of each result."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from rankkern.explore.cluster import Clustering
from rankkern.explore.compare import Comparison
from rankkern.explore.consensus import Consensus
from rankkern.explore.embed import Axis, RankingMap
from rankkern.explore.traits import MOST_PAIRED, strongest
from rankkern.explore.wording import MOST_GROUPS_SHOWN, largest_groups
from rankkern.reports.figures import BLUE, GREY, drawing, label
from rankkern.reports.names import clipped, short_names
from rankkern.support.arrays import Floats, Ints
from rankkern.support.units import counted

# Told apart by colour-blind readers too; the markers help where the colours are close.
_COLOURS = (BLUE, "#e08214", "#009e73", "#cc79a7", "#56b4e9", "#a6341b", "#c9b800", "#1c2430")
_MARKERS = "osD^vPXh"
_ROW = 0.21  # inches for a line of text
_DOTS_PER_INCH = 130


@dataclass(frozen=True)
class Plot:
    width: float
    height: float
    draw: Callable[[Figure], None]
    caption: str

    def render(self, form: str = "svg") -> bytes:
        """As "svg" or "png"."""
        stream = io.BytesIO()
        with drawing(self.width, self.height) as made:
            made.figure.set_dpi(_DOTS_PER_INCH)
            self.draw(made.figure)
            if form == "png":
                made.figure.savefig(stream, format="png", metadata={"Software": None})
        return stream.getvalue() or made.svg


def _labels(names: Iterable[str], most: int = 36) -> dict[str, str]:
    return {name: label(short) for name, short in short_names(names, most).items()}


def _legend(figure: Any, keys: Sequence[tuple[str, Line2D]], title: str) -> None:
    names, lines = zip(*keys, strict=True)
    columns = max(1, min(len(names), 100 // (8 + max(map(len, names)))))
    style = {"loc": "outside upper center", "frameon": False, "ncols": columns}
    figure.legend(lines, names, title=label(clipped(title)), **style)


def consensus_plot(found: Consensus) -> Plot:
    shares = np.array(found.pair_shares)
    count = len(shares)
    labels = _labels(found.ranking[:count]).values()
    names = [f"{name} ({at})" for at, name in enumerate(labels, start=1)]
    reach = max(0.05, float(np.abs(shares - 0.5).max()))
    np.fill_diagonal(shares, np.nan)

    def draw(figure: Figure) -> None:
        axes, edges = figure.subplots(), np.arange(count + 1) + 0.5
        mesh = axes.pcolormesh(
            edges, edges, shares, cmap="RdBu", vmin=0.5 - reach, vmax=0.5 + reach
        )
        mesh.set_rasterized(count > 15)
        for (row, column), share in np.ndenumerate(shares if count <= 15 else np.empty((0, 0))):
            if row != column:
                colour = "white" if abs(share - 0.5) > 0.6 * reach else "black"
                axes.text(column + 1, row + 1, f"{share:.0%}", ha="center", va="center", c=colour)
        places = np.arange(1, count + 1)
        axes.set_yticks(places, names)
        axes.set_xticks(places if count <= 20 else [1, *places[4::5]])
        axes.set(ylim=(count + 0.5, 0.5), xlabel="the other item's place in the consensus")
        axes.set_ylabel("item (and its place)")
        bar = figure.colorbar(mesh, format=PercentFormatter(1, 0), aspect=20 + count / 2)
        bar.set_label("ranked above the other item")

    return Plot(
        0.07 * max(map(len, names)) + min(7.5, 2.4 + 0.45 * count),
        max(2.6, 1.0 + _ROW * count, min(5.0, 1.0 + 0.38 * count)),
        draw,
        "The share of the people who put each item above each other one. Anyone who leaves the "
        "two unordered counts towards both.",
    )


def map_plot(
    found: RankingMap,
    counts: Ints,
    colours: Sequence[str] | None = None,
    colour_name: str = "",
    new: Floats | None = None,
) -> Plot:
    """`colours` has a value for each row, and `new` the coordinates of projected rows."""
    live = counts > 0
    points, spot = np.unique(_plane(found.coordinates)[live], axis=0, return_inverse=True)
    spot, weights = spot.ravel(), counts[live].astype(np.float64)
    values = np.array([""] * len(counts) if colours is None else colours, dtype=object)[live]
    totals = np.bincount(spot, weights).astype(np.float64)
    unit = min(500 / totals.max(), 14_000 / totals.sum(), 40.0)  # the area of one person

    def discs(axes: Axes, at: Ints, people: Floats, colours: Any, **style: Any) -> Any:
        areas = np.maximum(unit * totals[at], 5.0) * people / totals[at]
        order = np.lexsort((-people, at, -totals[at]))  # the small lie on the large
        style |= {"s": areas[order], "c": np.asarray(colours)[order], "rasterized": len(at) > 500}
        return axes.scatter(*points[at[order]].T, linewidths=0, **style)

    def draw(figure: Figure) -> None:
        axes, keys, everywhere = figure.subplots(), [], np.arange(len(points))
        if colours is None:
            discs(axes, everywhere, totals, [BLUE] * len(points), alpha=0.55)
        elif (numbers := _measurements(values.tolist())) is not None:
            known = np.isfinite(numbers)
            sums, sizes = (
                np.bincount(spot[known], (weights * each)[known], len(points))
                for each in (numbers, 1.0)
            )
            if not sizes.all():
                discs(axes, everywhere[sizes == 0], totals[sizes == 0], [GREY] * sum(sizes == 0))
            at = everywhere[sizes > 0]
            drawn = discs(axes, at, totals[at], sums[at] / sizes[at], cmap="viridis")
            figure.colorbar(drawn, label=f"mean {label(clipped(colour_name))}", shrink=0.8)
        else:
            names, palette, codes = _categories(values.tolist(), weights)
            table = np.zeros((len(points), len(names)))
            np.add.at(table, (spot, codes), weights)
            # Nested discs, so that each category's visible area is its number of people.
            rising = np.argsort(table, axis=1, kind="stable")
            own = np.take_along_axis(table, rising, axis=1)
            at, ring = np.nonzero(own)
            discs(axes, at, own.cumsum(axis=1)[at, ring], np.array(palette)[rising[at, ring]])
            labels = _labels(names)
            keys = [
                (labels[name], Line2D([], [], ls="", marker="o", c=colour))
                for name, colour in zip(names, palette, strict=True)
            ]
        if new is not None:
            keys.append(("new rows", axes.plot(*_plane(new).T, "x", c="black", ms=5)[0]))
        if keys:
            _legend(figure, keys, colour_name)
        axes.set_xlabel(_axis_label(1, found.axes[0]))
        if len(found.axes) > 1:
            axes.set_ylabel(_axis_label(2, found.axes[1]))
            axes.set_aspect("equal", adjustable="datalim")
        else:
            axes.set_yticks([])
        axes.margins(0.08)

    caption = "A disc for each distinct ranking, with an area that grows with its people."
    return Plot(8.0, 6.8 if len(found.axes) > 1 else 3.0, draw, caption)


def _plane(coordinates: Floats) -> Floats:
    return np.pad(coordinates[:, :2], ((0, 0), (0, max(0, 2 - coordinates.shape[1]))))


def _measurements(values: Sequence[str]) -> Floats | None:
    """The values as numbers, if they all are and there are too many for a legend."""
    if len(set(values) - {""}) <= MOST_GROUPS_SHOWN:
        return None
    try:
        numbers = np.array([float(value or "nan") for value in values])
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).any() else None


def _categories(values: Sequence[str], weights: Floats) -> tuple[list[str], list[str], Ints]:
    """Names, colours and each row's code. The rarest and the missing share a grey."""
    sizes: Counter[str] = Counter()
    for value, weight in zip(values, weights.tolist(), strict=True):
        sizes[value] += weight
    missing = sizes.pop("", 0)
    names = sorted(name for name, _ in sizes.most_common(MOST_GROUPS_SHOWN))
    number, palette = {name: at for at, name in enumerate(names)}, list(_COLOURS[: len(names)])
    codes = np.array([number.get(value, len(names)) for value in values])
    if rest := " or ".join(["other"] * (len(sizes) > len(names)) + ["missing"] * (missing > 0)):
        return [*names, f"({rest})"], [*palette, "#c3c9d1"], codes
    return names, palette, codes


def _axis_label(number: int, axis: Axis) -> str:
    labels = _labels((each.item for each in axis.items), 28)

    def end(sign: int) -> str:
        names = [labels[each.item] for each in axis.items if sign * each.correlation >= 0.2][:3]
        while len(names) > 1 and len(", ".join(names)) > 28:
            names.pop()
        return ", ".join(names)

    low, high = end(-1), end(1)
    ends = " | ".join(filter(None, [low and f"← {low}", high and f"{high} →"]))
    title = f"axis {number}: {axis.explained:.1%} of the variance"
    return f"{title}; ranked better towards each end:\n{ends}" if ends else title


def _dot_rows(
    axes: Axes, rows: Sequence[str], series: Sequence[tuple[str, Floats]], title: str
) -> None:
    """A row for each name, with a dot for each series and a line that joins them."""
    table, down = np.array([values for _, values in series]), np.arange(len(rows))
    axes.hlines(down, table.min(axis=0), table.max(axis=0), color="#c3c9d1", zorder=1)
    shifts = np.linspace(-1, 1, len(series)) * min(0.2, 0.03 * (len(series) - 1))
    lines = [
        axes.plot(values, down + shift, marker, c=colour, ms=5.5)[0]
        for values, shift, marker, colour in zip(table, shifts, _MARKERS, _COLOURS, strict=False)
    ]
    axes.set_yticks(down, rows)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(axis="x", alpha=0.3)
    _legend(
        axes.figure, [(name, line) for (name, _), line in zip(series, lines, strict=True)], title
    )


def positions_plot(
    profiles: Mapping[str, Mapping[str, float]], sizes: Sequence[int], title: str, caption: str
) -> Plot:
    """Each item's mean position in each of a few groups."""
    items = list(next(iter(profiles.values())))
    table = np.array([list(profile.values()) for profile in profiles.values()])
    shown = strongest(np.ptp(table, axis=0), MOST_PAIRED)
    shown = shown[np.argsort(np.average(table, axis=0, weights=sizes)[shown], kind="stable")]
    series = [
        (f"{name} ({counted(size, 'person', 'people')})", own[shown])
        for name, size, own in zip(_labels(profiles).values(), sizes, table, strict=True)
    ]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        _dot_rows(axes, list(_labels(items[at] for at in shown).values()), series, title)
        axes.set(xlabel="mean position (1 is the best)", ylabel="item")

    if len(shown) < len(items):
        caption += f" These are the {len(shown)} of {len(items):,} items that differ most."
    return Plot(8.5, 1.2 + _ROW * (max(len(shown), 7) + len(series) / 2), draw, caption)


def clustering_plot(found: Clustering) -> Plot:
    shown = found.clusters[:MOST_GROUPS_SHOWN]
    which = "each cluster" if len(shown) == found.k else f"the {len(shown)} largest clusters"
    return positions_plot(
        {str(each.cluster): each.mean_positions for each in shown},
        [each.size for each in shown],
        "cluster",
        f"Each item's mean position in {which}.",
    )


def group_positions_plot(found: Comparison, title: str) -> Plot:
    shown = [group for group in found.groups if group.name in largest_groups(found)]
    which = "each group" if len(shown) == len(found.groups) else f"the {len(shown)} largest groups"
    return positions_plot(
        {group.name: group.mean_positions for group in shown},
        [group.size for group in shown],
        title,
        f"Each item's mean position in {which}.",
    )


def comparison_plot(found: Comparison, title: str) -> Plot:
    labels = _labels(name for pair in found.pairs for name in (pair.above, pair.below))
    rows = [f"{labels[pair.above]} above {labels[pair.below]}" for pair in found.pairs]
    if wrapped := max(map(len, rows), default=0) > 40:
        rows = [f"{labels[pair.above]}\nabove {labels[pair.below]}" for pair in found.pairs]
    series = [
        (short, np.array([pair.shares[name] for pair in found.pairs]))
        for name, short in _labels(largest_groups(found)).items()
    ]
    heights = [0.3 + _ROW * (1.9 if wrapped else 1.2) * len(rows), 1.3][0 if rows else 1 :]

    def draw(figure: Figure) -> None:
        *upper, lower = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        for axes in upper:
            _dot_rows(axes, rows, series, title)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
            axes.set_xlabel("share of the group")
        reach = 1.05 * max(found.explained, float(found.null.max())) or 1.0
        lower.hist(found.null, bins=60, range=(0, reach), color=GREY)
        lower.axvline(found.explained, color="black")
        lower.xaxis.set_major_formatter(PercentFormatter(1))
        lower.locator_params(axis="x", nbins=5)
        lower.set(xlim=(0, reach), xlabel="variance between the groups", ylabel="permutations")
        lower.set_title(
            f"shuffled groups (grey) and the data (line): p = {found.p_value:.3g}", size=9.5
        )

    caption = "The pairs that differ most, and the data's statistic among those of shuffled groups."
    return Plot(8.5, sum(heights) + 1.7 + _ROW * len(series) / 2, draw, caption)
