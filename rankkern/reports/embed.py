"""How a `RankingMap` is shown."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rankkern.errors import DataError
from rankkern.explore.embed import Axis, RankingMap
from rankkern.people.columns import POOLED, Column
from rankkern.preferences.statistics import items_at, strongest
from rankkern.reports.blocks import Block, Table, blocks
from rankkern.reports.dots import MOST_GROUPS_SHOWN, legend
from rankkern.reports.names import label, labels
from rankkern.reports.plot import BLUE, COLOURS, GREY, PALE, Plot
from rankkern.reports.wording import basis, of_all, the_variance
from rankkern.support.arrays import Floats, Ints
from rankkern.support.units import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS_SHOWN = 20
_FAINTEST = 0.2  # an item is listed if it has this share of its axis's strongest correlation


@blocks.register
def map_blocks(
    result: RankingMap, colours: Any = None, colour_name: str = "", new: Floats | None = None
) -> list[Block]:
    """`colours` has a value for each row, and `new` the coordinates of projected rows."""
    share = sum(axis.explained for axis in result.axes)
    count = len(result.axes)
    explain = "explains" if count == 1 else "explain"
    lead = (
        f"{counted(count, 'axis', 'axes')} {explain} {share:.1%} of {the_variance(result.kernel)}."
    )
    column = None if colours is None else _colour_column(result, colours, colour_name)
    tables = (_axis_table(number, axis) for number, axis in enumerate(result.axes, start=1))
    return [lead, basis(result.data, result.kernel), _map(result, column, new), *tables]


def _colour_column(result: RankingMap, colours: Any, name: str) -> Column:
    """Many different numbers stay numbers, for a colour scale. Rare categories are pooled."""
    population = result._population
    try:
        column = Column.of(name, colours, population.ids)
    except DataError:  # words among the numbers
        column = Column.of(name, colours, population.ids, categorical=True)
    if column.levels is None and len(set(column.values[column.present])) > MOST_GROUPS_SHOWN:
        return column
    return column.as_categories().pooled(population.row_counts)


def projected_table(ids: Sequence[Any], placed: Floats) -> Table:
    shown = zip(ids[:_MOST_ROWS_SHOWN], placed, strict=False)
    rows = [[str(name), *(f"{value:.4g}" for value in point)] for name, point in shown]
    header = ["Id", *(f"Axis {number + 1}" for number in range(placed.shape[1]))]
    title = "The new rows" + of_all(len(rows), len(ids), "first")
    return Table(title, header, rows, range(1, len(header)))


def _axis_table(number: int, axis: Axis) -> Table:
    strongest_item = max((abs(t.correlation) for t in axis.items), default=0.0)
    trends = [t for t in axis.items[:6] if abs(t.correlation) >= _FAINTEST * strongest_item]
    trends.sort(key=lambda t: -t.correlation)
    pairs = sorted(axis.pairs, key=lambda p: -p.correlation)
    rows = [
        [
            f"{t.item} is ranked {'better' if t.correlation > 0 else 'worse'}",
            f"{t.correlation:+.2f}",
        ]
        for t in trends
    ]
    rows += [[f"{p.above} above {p.below}", f"{p.correlation:+.2f}"] for p in pairs]
    title = f"Axis {number}: {axis.explained:.1%} of the variance"
    return Table(title, ["Towards its high end", "Correlation"], rows, (1,))


def first_choices_plot(result: RankingMap) -> Plot:
    """Each item is marked at the mean of the people who put it first. It suits a narrow page."""
    population = result._population
    firsts = np.array([*population.names, ""])[items_at(population, 0)[population.answer_kinds]]
    column = Column.of("first choice", firsts, population.ids, categorical=True)
    plot = _map(result, column, None)
    mass = population.row_mass * column.present
    codes = column.codes.clip(0)
    sizes = np.bincount(codes, mass)
    marked = [at for at in strongest(sizes, MOST_GROUPS_SHOWN) if sizes[at] > 0]
    sums = np.column_stack([np.bincount(codes, mass * x) for x in _plane(result.coordinates).T])

    def draw(figure: "Figure") -> None:
        plot.draw(figure)
        figure.draw_without_rendering()  # the labels must know their sizes
        texts = labels(np.array(column.levels, object)[marked], 28).values()
        _mark(figure.axes[0], list(texts), sums[marked] / sizes[marked, None])

    caption = (
        "People who rank alike lie close together, in the colour of their first choice. An item's "
        "name points to the middle of those who put it first."
    )
    return Plot(5.8, 6.4 if len(result.axes) > 1 else 3.6, draw, caption)


def _mark(axes: "Axes", texts: list[str], points: Floats) -> None:
    """Each label takes the nearest line above or below its point that is still free."""
    boxes: list[Any] = []
    style = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.85}
    axes.plot(*points.T, "D", c="black", mec="white", ms=6)
    for text, point in zip(texts, points, strict=True):
        note = axes.annotate(text, point, (0, 0), textcoords="offset points", bbox=style)
        note.set(ha="center", va="center", in_layout=False)
        for lift in (sign * step for step in range(11, 200, 7) for sign in (1, -1)):
            note.xyann = 0, lift
            if not note.get_window_extent().padded(2).count_overlaps(boxes):
                break
        boxes.append(note.get_window_extent())
        line = {"arrowstyle": "-", "lw": 0.6, "shrinkA": 5, "shrinkB": 2}
        axes.annotate("", point, note.xyann, textcoords="offset points", arrowprops=line, zorder=2)


class _Discs:
    """A disc at each point of the map, with an area that grows with its people."""

    def __init__(self, result: RankingMap, axes: "Axes") -> None:
        self._axes = axes
        mass = result._population.row_mass
        self._rows = mass > 0
        self._weights = mass[self._rows]
        plane = _plane(result.coordinates)[self._rows]
        self._points, spots = np.unique(plane, axis=0, return_inverse=True)
        self._spots = spots.ravel()
        self._totals = np.bincount(self._spots, self._weights).astype(np.float64)

    def _draw(self, at: Ints, people: Floats, colours: Any, **style: Any) -> Any:
        totals = self._totals
        unit = min(500 / totals.max(), 14_000 / totals.sum(), 40.0)  # the area of one person
        areas = np.maximum(unit * totals[at], 5.0) * people / totals[at]
        order = np.lexsort((-people, at, -totals[at]))  # the small lie on the large
        style |= {"s": areas[order], "c": np.asarray(colours)[order], "rasterized": len(at) > 500}
        return self._axes.scatter(*self._points[at[order]].T, linewidths=0, **style)

    def plain(self) -> None:
        count = len(self._points)
        self._draw(np.arange(count), self._totals, [BLUE] * count, alpha=0.55)

    def by_number(self, column: Column) -> None:
        column = column.take(self._rows)
        weights = self._weights * column.present
        sizes = np.bincount(self._spots, weights)
        sums = np.bincount(self._spots, weights * np.nan_to_num(column.values))
        if len(unknown := np.flatnonzero(sizes == 0)):
            self._draw(unknown, self._totals[unknown], [GREY] * len(unknown))
        at = np.flatnonzero(sizes)
        drawn = self._draw(at, self._totals[at], sums[at] / sizes[at], cmap="viridis")
        self._axes.figure.colorbar(drawn, label=f"mean {label(column.name, 36)}", shrink=0.8)

    def by_category(self, column: Column) -> list[tuple[str, Any]]:
        """Draw nested discs, so that a category's visible area is its people. Gives the legend."""
        colours, codes = _palette(column.take(self._rows), self._weights)
        table = np.zeros((len(self._points), len(colours)))
        np.add.at(table, (self._spots, codes), self._weights)
        rising = np.argsort(table, axis=1, kind="stable")
        rings = np.take_along_axis(table, rising, axis=1)
        at, ring = np.nonzero(rings)
        self._draw(
            at, rings.cumsum(axis=1)[at, ring], np.array([*colours.values()])[rising[at, ring]]
        )
        short = labels(colours)
        return [(short[name], self._axes.plot([], [], "o", c=c)[0]) for name, c in colours.items()]


def _map(result: RankingMap, column: Column | None, new: Floats | None) -> Plot:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        discs = _Discs(result, axes)
        keys = []
        if column is None:
            discs.plain()
        elif column.levels is None:
            discs.by_number(column)
        else:
            keys = discs.by_category(column)
        if new is not None:
            keys.append(("new rows", axes.plot(*_plane(new).T, "x", c="black", ms=5)[0]))
        if keys:
            legend(figure, keys, "" if column is None else column.name)
        axes.set_xlabel(_axis_label(1, result.axes[0]))
        if len(result.axes) > 1:
            axes.set_ylabel(_axis_label(2, result.axes[1]))
            axes.set_aspect("equal", adjustable="datalim")
        else:
            axes.set_yticks([])
        axes.margins(0.08)

    caption = "A disc for each person. Those who answer alike lie close together."
    if result._population.one_each:
        caption = "A disc for each distinct ranking, with an area that grows with its people."
    return Plot(8.0, 6.8 if len(result.axes) > 1 else 3.0, draw, caption)


def _plane(coordinates: Floats) -> Floats:
    return np.pad(coordinates[:, :2], ((0, 0), (0, max(0, 2 - coordinates.shape[1]))))


def _palette(column: Column, weights: Floats) -> tuple[dict[str, str], Ints]:
    """Each name's colour, and each row's index among them. The rarest and missing share a grey."""
    levels = column.levels or ()
    sizes = np.bincount(column.codes + 1, weights, len(levels) + 1)[1:]
    sizes *= [level != POOLED for level in levels]
    kept = np.sort([at for at in strongest(sizes, MOST_GROUPS_SHOWN) if sizes[at]]).astype(int)
    colours = {levels[at]: colour for at, colour in zip(kept, COLOURS, strict=False)}
    index = np.full(len(levels) + 1, len(kept))
    index[kept] = np.arange(len(kept))
    codes = index[column.codes]
    rest = {"other" if present else "missing" for present in column.present[codes == len(kept)]}
    if rest:
        colours[f"({' or '.join(sorted(rest, reverse=True))})"] = PALE
    return colours, codes


def _axis_label(number: int, axis: Axis) -> str:
    short = labels((each.item for each in axis.items), 28)

    def end(sign: int) -> str:
        names = [short[each.item] for each in axis.items if sign * each.correlation >= 0.2][:3]
        while len(names) > 1 and len(", ".join(names)) > 28:
            names.pop()
        return ", ".join(names)

    low, high = end(-1), end(1)
    ends = " | ".join(filter(None, [low and f"← {low}", high and f"{high} →"]))
    title = f"axis {number}: {axis.explained:.1%} of the variance"
    return f"{title}; ranked better towards each end:\n{ends}" if ends else title
