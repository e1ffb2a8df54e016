"""How a `Comparison` is shown."""

from typing import TYPE_CHECKING

import numpy as np

from rankkern.explore.compare import Comparison
from rankkern.reports import terms
from rankkern.reports.dots import MOST_GROUPS_SHOWN, dot_rows, positions_plot
from rankkern.reports.names import labels, short_names
from rankkern.reports.page import Block, Table
from rankkern.reports.plot import GREY, LINE, Plot
from rankkern.reports.wording import basis, number, of_all
from rankkern.support.units import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plots(found: Comparison, title: str = "group") -> list[Plot]:
    if not found.groups:
        return [terms.effects_plot(found)]
    shown = [group for group in found.groups if group.name in _largest_groups(found)]
    profiles = {each.name: each.mean_positions for each in shown}
    sizes = [x.size for x in shown]
    if "partial" in found.data:  # a mean position depends on the opponents that a group was shown
        return [_pairs_plot(found, title)]
    return [_pairs_plot(found, title), positions_plot(profiles, sizes, title, len(found.groups))]


def _largest_groups(found: Comparison) -> list[str]:
    """Those that tables and plots have room for, in their own order."""
    kept = sorted(found.groups, key=lambda group: -group.size)[:MOST_GROUPS_SHOWN]
    return [group.name for group in found.groups if group in kept]


def blocks(found: Comparison) -> list[Block]:
    closing = [*terms.caveats(found), basis(found.data, found.kernel)]
    if not found.groups:
        return [*terms.findings(found), *closing, *terms.sheets(found)]
    verdict = "The groups rank differently" if found.p_value <= 0.05 else "No difference is shown"
    least = (
        ", the least that they can give" if found.p_value * (1 + found.permutations) < 1.5 else ""
    )
    effect = (
        f"{found.effect_size:.2%} of the variance lies between the groups, beyond what chance gives"
        if found.effect_size >= 0
        else f"{found.effect_size:.2%}; the groups are more alike than shuffled ones are on average"
    )
    draws = counted(
        found.permutations, "permutation" if found.method == "shuffles" else "sign flip"
    )
    lead = [f"{verdict}: p = {found.p_value:.3g} from {draws}{least}.", f"Effect size: {effect}."]
    if len(found.terms) > 1:
        lead += terms.findings(found)
    sizes = [[group.name, f"{group.size:,}"] for group in found.groups]
    known = [each for each in found.discrepancies if each.mmd_squared is not None]
    known.sort(key=lambda each: -(each.mmd_squared or 0.0))
    distances = [
        [*each.groups, f"{each.mmd_squared:.4g}", number(each.p_value, ".3g")]
        for each in known[:28]
    ]
    shown = _largest_groups(found)
    pairs = [
        [f"{pair.above} above {pair.below}", *(number(pair.shares[name], ".1%") for name in shown)]
        for pair in found.pairs
    ]
    sheets = [
        Table("Groups", ["Group", "People"], sizes, (1,)),
        Table(
            "Maximum mean discrepancy, squared" + of_all(len(distances), len(known), "largest"),
            ["Group", "Group", "MMD²", "p, corrected"],
            distances,
            (2, 3),
        ),
        Table(
            "The pairs that differ most, by group" + of_all(len(shown), len(sizes), "largest"),
            ["Pair", *short_names(shown, 21).values()],
            pairs,
            range(1, len(shown) + 1),
        ),
    ]
    return [*lead, *closing, *(sheet for sheet in sheets if sheet.rows), *terms.sheets(found)]


def _pairs_plot(found: Comparison, title: str) -> Plot:
    short = labels(name for pair in found.pairs for name in (pair.above, pair.below))
    rows = [f"{short[pair.above]} above {short[pair.below]}" for pair in found.pairs]
    if wrapped := max(map(len, rows), default=0) > 40:
        rows = [f"{short[pair.above]}\nabove {short[pair.below]}" for pair in found.pairs]
    series = [
        (text, np.array([pair.shares[name] for pair in found.pairs], np.float64))
        for name, text in labels(_largest_groups(found)).items()
    ]
    heights = [0.3 + LINE * (1.9 if wrapped else 1.2) * len(rows), 1.3][0 if rows else 1 :]

    def draw(figure: "Figure") -> None:
        *upper, lower = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        for axes in upper:
            dot_rows(axes, rows, series, title)
            axes.xaxis.set_major_formatter("{x:.0%}")
            axes.set_xlabel("share of the group")
        reach = 1.05 * max(found.explained, float(found.null.max())) or 1.0
        lower.hist(found.null, bins=60, range=(0, reach), color=GREY)
        lower.axvline(found.explained, color="black")
        lower.xaxis.set_major_formatter(lambda x, _: f"{100 * x:.3g}%")
        lower.locator_params(axis="x", nbins=5)
        lower.set(xlim=(0, reach), xlabel="variance between the groups", ylabel="permutations")
        lower.set_title(
            f"{found.method} (grey) and the data (line): p = {found.p_value:.3g}", size=9.5
        )

    caption = "The pairs that differ most, and the data's statistic among those that chance gives."
    return Plot(8.5, sum(heights) + 1.7 + LINE * len(series) / 2, draw, caption)
