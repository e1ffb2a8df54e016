"""How a `Consensus` is shown."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rankkern.explore.consensus import Consensus, ScoredOrder
from rankkern.reports import leaderboard
from rankkern.reports.names import labels
from rankkern.reports.page import Block, Table
from rankkern.reports.plot import BLUE, LINE, Plot
from rankkern.reports.wording import basis, number, of_all, spell_order
from rankkern.support.units import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def blocks(found: Consensus) -> list[Block]:
    lead = [*_headline(found), *leaderboard.findings(found), basis(found.data, found.kernel)]
    sheets = leaderboard.worths_sheet, leaderboard.head_to_head_sheet, leaderboard.places_sheet
    return [*lead, *(sheet(found) for sheet in sheets if found.leaderboard), *_details(found)]


def _headline(found: Consensus) -> list[str]:
    given = "" if found.given is None else f" that agrees with {found.given}"
    order = spell_order(found.ranking, 240)
    kemeny = found.kemeny
    lines = [f"Consensus: {order}"]
    if found.rule == "worth":
        lines.append(f"It is the order of the worths{given}.")
        if found.given is None and not _follows_worths(found):
            lines[-1] += " Where that would overturn a pair that nobody disputes, the pair is kept."
    elif found.rule == "kemeny":
        lines.append(f"It is Kemeny's order{given}, which the most stated pairs agree with.")
    elif found.starts is None:
        lines.append(f"Every total order{given} was scored, to find the most crowded one.")
    else:
        lines.append(
            f"A local search sought the most crowded order{given}, and a better one "
            f"may exist. {found.starts_at_best} of {counted(found.starts, 'start')} reached it."
        )
    if found.tied > 1:
        all_met = found.rule == "density" and found.starts is None
        lines[-1] += f" {'' if all_met else 'At least '}{found.tied:,} orders tie for it."
    if kemeny is None:
        return lines
    proof = "proved optimal" if kemeny.proved else "the best found, not proved optimal"
    other = f"Kemeny's order ({proof}): {spell_order(kemeny.ranking, 240)}"
    if kemeny.ranking == found.ranking:
        lines[-1] += (
            f" It is {proof}." if found.rule == "kemeny" else f" It is Kemeny's too ({proof})."
        )
    elif found.rule == "density":
        lines[:1] = f"Most crowded order: {order}", other
        lines[-1] += " Kemeny's agrees best with the head-to-head majorities."
    else:
        lines.append(other)
    return lines


def _follows_worths(found: Consensus) -> bool:
    return [each.name for each in found.leaderboard] == found.ranking[: len(found.leaderboard)]


def _details(found: Consensus) -> list[Block]:
    borda = {name: at for at, name in enumerate(found.borda.ranking, start=1)}
    places = [
        [str(at), name, str(borda[name]), number(found.mean_positions[name], ".2f")]
        for at, name in enumerate(found.ranking[: leaderboard.MOST_ITEMS_SHOWN], start=1)
    ]
    title = "The consensus beside Borda's order" + of_all(len(places), len(found.ranking), "first")
    short = len(" > ".join(found.ranking)) <= 70
    place_of = {name: at for at, name in enumerate(found.ranking, start=1)}
    ranked = [ScoredOrder(found.ranking, found.density), *found.runners_up]
    orders = [
        [
            str(rank),
            number(each.density, ".6g"),
            spell_order(each.ranking) if short else _runs([place_of[x] for x in each.ranking]),
        ]
        for rank, each in [*enumerate(ranked, start=1), ("Borda", found.borda)]
    ]
    score = "Density" if found.rule == "density" else "Agreement"
    heading = "Order" if short else "Order, with each item as its place in the consensus"
    return [
        Table(title, ["Place", "Item", "Borda's place", "Mean position"], places, (0, 2, 3)),
        Table("Runners-up", ["Rank", score, heading], orders, (1,), marked=0),
    ]


def _runs(places: Sequence[int]) -> str:
    """Such as `1–11, 13, 12, 14–50`."""
    words = []
    for _, pairs in itertools.groupby(enumerate(places), key=lambda pair: pair[1] - pair[0]):
        run = [str(place) for _, place in pairs]
        words += run if len(run) < 3 else [f"{run[0]}–{run[-1]}"]
    return ", ".join(words[:24]) + (", …" if len(words) > 24 else "")


def scores_sheet(scores: Sequence[Mapping[str, Any]]) -> Table:
    rows = [[each["id"], each["ranking"], f"{each['probability']:.6g}"] for each in scores]
    title = "Probabilities under the smoothed distribution of all total orders"
    return Table(title, ["Id", "Ranking", "Probability"], rows, (2,))


def plots(found: Consensus) -> list[Plot]:
    shares = np.array(found.pair_shares, dtype=np.float64)
    count = len(shares)
    short = labels(found.ranking[:count]).values()
    names = [f"{name} ({at})" for at, name in enumerate(short, start=1)]
    reach = max(0.05, float(np.nanmax(np.abs(shares - 0.5))))
    np.fill_diagonal(shares, np.nan)
    width = min(7.5, 2.4 + 0.45 * count)

    def draw(figure: "Figure") -> None:
        left, axes = figure.subplots(1, 2, sharey=True, width_ratios=[2, width - 1])
        place_of = {name: at for at, name in enumerate(found.ranking[:count], start=1)}
        edges = np.arange(count + 1) + 0.5
        for each in found.leaderboard:
            if place := place_of.get(each.name):
                low, middle, high = leaderboard.bar(each)
                left.plot([low, high], [place, place], "-", [middle], [place], "o", c=BLUE, ms=4)
        left.set(xlabel="log-worth, with 95% interval", ylabel="item (and its place)")
        left.grid(axis="x", alpha=0.3)
        mesh = axes.pcolormesh(
            edges, edges, shares, cmap="RdBu", vmin=0.5 - reach, vmax=0.5 + reach
        )
        mesh.set_rasterized(count > 15)
        for (row, column), share in np.ndenumerate(shares if count <= 15 else np.empty((0, 0))):
            if not np.isnan(share):
                colour = "white" if abs(share - 0.5) > 0.6 * reach else "black"
                axes.text(column + 1, row + 1, f"{share:.0%}", ha="center", va="center", c=colour)
        places = np.arange(1, count + 1)
        axes.set_yticks(places, names)
        axes.set_xticks(places if count <= 20 else [1, *places[4::5]])
        axes.set(ylim=(count + 0.5, 0.5), xlabel="the other item's place in the consensus")
        bar = figure.colorbar(mesh, format="{x:.0%}", aspect=20 + count / 2)
        bar.set_label("ranked above the other item")

    plot = Plot(
        0.07 * max(map(len, names)) + width + 2,
        max(2.6, 1.0 + LINE * count, min(5.0, 1.0 + 0.38 * count)),
        draw,
        "Each item's worth, and the share who put it above each other one. "
        + (
            "A share is among those who compared the two."
            if "partial" in found.data
            else "Anyone who leaves the two unordered counts towards both."
        ),
    )
    return [plot]
