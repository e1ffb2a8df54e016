"""How a `RankingMap` is shown."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rankkern.explore.embed import Axis, RankingMap
from rankkern.explore.traits import strongest
from rankkern.people.labels import as_labels, as_numbers
from rankkern.reports.dots import MOST_GROUPS_SHOWN, legend
from rankkern.reports.names import label, labels
from rankkern.reports.page import Block, Table
from rankkern.reports.plot import BLUE, COLOURS, GREY, PALE, Plot
from rankkern.reports.wording import basis, of_all, the_variance
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.units import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS_SHOWN = 20


def blocks(found: RankingMap) -> list[Block]:
    share = sum(axis.explained for axis in found.axes)
    count = len(found.axes)
    verb = "explains" if count == 1 else "explain"
    axes = counted(count, "axis", "axes")
    lead = f"{axes} {verb} {share:.1%} of {the_variance(found.kernel)}."
    sheets = (_axis_sheet(number, axis) for number, axis in enumerate(found.axes, start=1))
    return [lead, basis(found.data, found.kernel), *sheets]


def projected_sheet(ids: Sequence[Any], placed: Floats) -> Table:
    shown = zip(ids[:_MOST_ROWS_SHOWN], placed, strict=False)
    rows = [[str(name), *(f"{value:.4g}" for value in point)] for name, point in shown]
    header = ["Id", *(f"Axis {number + 1}" for number in range(placed.shape[1]))]
    title = "The new rows" + of_all(len(rows), len(ids), "first")
    return Table(title, header, rows, range(1, len(header)))


def _axis_sheet(number: int, axis: Axis) -> Table:
    trends = sorted(axis.items[:6], key=lambda trend: -trend.correlation)
    rows = [
        [
            f"{t.item} is ranked {'better' if t.correlation > 0 else 'worse'}",
            f"{t.correlation:+.2f}",
        ]
        for t in trends
    ]
    rows += [[f"{p.above} above {p.below}", f"{p.correlation:+.2f}"] for p in axis.pairs]
    title = f"Axis {number}: {axis.explained:.1%} of the variance"
    return Table(title, ["Towards its high end", "Correlation"], rows, (1,))


def plots(
    found: RankingMap,
    colours: Any = None,
    colour_name: str = "",
    new: Floats | None = None,
) -> list[Plot]:
    """`colours` has a value for each row, and `new` the coordinates of projected rows."""
    return [_map(found, colours, colour_name, new)]


def first_choices_plot(found: RankingMap, firsts: Array) -> Plot:
    """Each item is marked at the mean of the people who put it first. It suits a narrow page."""
    plot = _map(found, firsts, "first choice", None, scaled=False)
    mass = found._mass
    names, codes = np.unique(firsts, return_inverse=True)
    sizes = np.bincount(codes, mass) * (names != "")
    marked = [at for at in strongest(sizes, MOST_GROUPS_SHOWN) if sizes[at] > 0]
    sums = np.column_stack([np.bincount(codes, mass * x) for x in _plane(found.coordinates).T])

    def draw(figure: "Figure") -> None:
        plot.draw(figure)
        figure.draw_without_rendering()  # the labels must know their sizes
        texts = labels(names[marked], 22).values()
        _mark(figure.axes[0], list(texts), sums[marked] / sizes[marked, None])

    caption = (
        "People who rank alike lie close together, in the colour of their first choice. An item's "
        "name points to the middle of those who put it first."
    )
    return Plot(5.8, 6.4 if len(found.axes) > 1 else 3.6, draw, caption)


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


def _map(
    found: RankingMap, colours: Any, colour_name: str, new: Floats | None, scaled: bool = True
) -> Plot:
    """Unless `scaled` is false, many different numbers get a colour scale."""
    counts = found._mass
    live = counts > 0
    points, spot = np.unique(_plane(found.coordinates)[live], axis=0, return_inverse=True)
    spot = spot.ravel()
    weights = counts[live]
    cells = [""] * len(counts) if colours is None else colours
    values = as_labels(cells, found._rankings.ids, "colours")[live]
    numbers = as_numbers(values) if scaled else None
    totals = np.bincount(spot, weights).astype(np.float64)
    unit = min(500 / totals.max(), 14_000 / totals.sum(), 40.0)  # the area of one person

    def discs(axes: "Axes", at: Ints, people: Floats, colours: Any, **style: Any) -> Any:
        areas = np.maximum(unit * totals[at], 5.0) * people / totals[at]
        order = np.lexsort((-people, at, -totals[at]))  # the small lie on the large
        style |= {"s": areas[order], "c": np.asarray(colours)[order], "rasterized": len(at) > 500}
        return axes.scatter(*points[at[order]].T, linewidths=0, **style)

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        keys = []
        everywhere = np.arange(len(points))
        if colours is None:
            discs(axes, everywhere, totals, [BLUE] * len(points), alpha=0.55)
        elif numbers is not None and len(set(numbers[np.isfinite(numbers)])) > MOST_GROUPS_SHOWN:
            known = np.isfinite(numbers)
            sums, sizes = (
                np.bincount(spot[known], (weights * each)[known], len(points))
                for each in (numbers, 1.0)
            )
            if not sizes.all():
                discs(axes, everywhere[sizes == 0], totals[sizes == 0], [GREY] * sum(sizes == 0))
            at = everywhere[sizes > 0]
            drawn = discs(axes, at, totals[at], sums[at] / sizes[at], cmap="viridis")
            figure.colorbar(drawn, label=f"mean {label(colour_name, 36)}", shrink=0.8)
        else:
            names, palette, codes = _categories(values.tolist(), weights)
            table = np.zeros((len(points), len(names)))
            np.add.at(table, (spot, codes), weights)
            # Nested discs, so that each category's visible area is its number of people.
            rising = np.argsort(table, axis=1, kind="stable")
            own = np.take_along_axis(table, rising, axis=1)
            at, ring = np.nonzero(own)
            discs(axes, at, own.cumsum(axis=1)[at, ring], np.array(palette)[rising[at, ring]])
            short = labels(names)
            keys = [
                (short[name], axes.plot([], [], "o", c=colour)[0])
                for name, colour in zip(names, palette, strict=True)
            ]
        if new is not None:
            keys.append(("new rows", axes.plot(*_plane(new).T, "x", c="black", ms=5)[0]))
        if keys:
            legend(figure, keys, colour_name)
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


def _categories(values: Sequence[str], weights: Floats) -> tuple[list[str], list[str], Ints]:
    """Names, colours and each row's code. The rarest and the missing share a grey."""
    sizes: Counter[str] = Counter()
    for value, weight in zip(values, weights.tolist(), strict=True):
        sizes[value] += weight
    missing = sizes.pop("", 0)
    names = sorted(name for name, _ in sizes.most_common(MOST_GROUPS_SHOWN))
    number = {name: at for at, name in enumerate(names)}
    palette = list(COLOURS[: len(names)])
    codes = np.array([number.get(value, len(names)) for value in values])
    if rest := " or ".join(
        (["other"] if len(sizes) > len(names) else []) + (["missing"] if missing > 0 else [])
    ):
        return [*names, f"({rest})"], [*palette, PALE], codes
    return names, palette, codes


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
