"""How a `Consensus` is shown."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rankkern.explore.consensus import Consensus, ScoredOrder
from rankkern.reports import leaderboard
from rankkern.reports.blocks import Block, PageOnly, Table, blocks
from rankkern.reports.names import labels
from rankkern.reports.plot import BLUE, LINE, Plot
from rankkern.reports.wording import describe_kernel, describe_people, format_order, number, of_all
from rankkern.support.units import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


ORDER_ROOM = 240  # characters
_MOST_IN_GROUP = 15  # items in a group's table


@blocks.register
def consensus_blocks(result: Consensus) -> list[Block]:
    shown: list[Block] = [*headline(result), *leaderboard.findings(result), *_basis(result)]
    if not result.leaderboard:
        return [*shown, _plot(result)]
    shown.append(leaderboard.worths_table(result))
    for group in result.groups:
        people = counted(group.people, "person", "people")
        shown.append(f"{group.name} ({people}): {format_order(group.ranking) or 'no order'}")
        if group.leaderboard:
            title = f"{leaderboard.worths_title(result)}, in {group.name}"
            shown.append(
                leaderboard.standings_table(
                    title, group.leaderboard, result.answer_kind, _MOST_IN_GROUP
                )
            )
    shown += [_plot(result), leaderboard.head_to_head_table(result)]
    if result.transfers:
        shown.append(leaderboard.transfers_table(result))
    if result.answer_kind == "rankings":
        shown.append(leaderboard.places_table(result))
    if result.rule != "worth" and len(result.ranking) > 2:
        shown += [_runners_up_table(result), PageOnly([_borda_table(result)])]
    return shown


def headline(result: Consensus) -> list[str]:
    """The order, and how it was found."""
    given = "" if result.given is None else f" that agrees with {result.given}"
    kemeny = result.kemeny
    proof = "proved optimal" if kemeny and kemeny.proved else "the best found, not proved optimal"
    if result.rule == "worth":
        how = f"It is the order of the worths{given}."
    elif result.rule == "kemeny":
        how = f"It is Kemeny's order{given}, which agrees best with the head-to-heads ({proof})."
    else:
        how = f"It is the densest order{given}: the one nearest to the most rankings."
        if result.starts is not None:
            starts = f"{result.starts_at_best} of {counted(result.starts, 'start')}"
            how += f" {starts} of a local search reached it, and a better one may exist."
    if result.tied > 1:
        all_met = result.rule == "density" and result.starts is None
        how += f" {'' if all_met else 'At least '}{result.tied:,} orders tie for it."
    lines = [f"Consensus: {leaderboard.order_text(result, ORDER_ROOM)}", how]
    if result.rule == "density" and kemeny and kemeny.ranking != result.ranking:
        lines.append(
            f"Kemeny's order, which agrees best with the head-to-heads ({proof}): "
            f"{format_order(kemeny.ranking, ORDER_ROOM)}"
        )
    return lines


def _basis(result: Consensus) -> list[str]:
    lines = [f"{describe_people(result.data)}."]
    if result.rule == "density":
        note = result.kernel.get("note", "")
        lines.append(f"The density uses {describe_kernel(result.kernel)}. {note}".rstrip())
    return lines


def _borda_table(result: Consensus) -> Table:
    borda = {name: at for at, name in enumerate(result.borda.ranking, start=1)}
    rows = [
        [str(at), name, str(borda[name]), number(result.mean_positions[name], ".2f")]
        for at, name in enumerate(result.ranking[: leaderboard.MOST_ITEMS_SHOWN], start=1)
    ]
    title = "The consensus beside Borda's order" + of_all(len(rows), len(result.ranking), "first")
    return Table(title, ["Place", "Item", "Borda's place", "Mean position"], rows, (0, 2, 3))


def _runners_up_table(result: Consensus) -> Table:
    short = len(" > ".join(result.ranking)) <= 80
    place_of = {name: at for at, name in enumerate(result.ranking, start=1)}
    ranked = [ScoredOrder(result.ranking, result.density), *result.runners_up]
    rows = [
        [
            str(rank),
            number(each.density, ".6g"),
            format_order(each.ranking) if short else _runs([place_of[x] for x in each.ranking]),
        ]
        for rank, each in [*enumerate(ranked, start=1), ("Borda", result.borda)]
    ]
    score = "Density" if result.rule == "density" else "Agreement"
    heading = "Order" if short else "Order, with each item as its place in the consensus"
    return Table("Runners-up", ["Rank", score, heading], rows, numeric=(1,), marked=0)


def _runs(places: Sequence[int]) -> str:
    """Such as `1–11, 13, 12, 14–50`."""
    words = []
    for _, pairs in itertools.groupby(enumerate(places), key=lambda pair: pair[1] - pair[0]):
        run = [str(place) for _, place in pairs]
        words += run if len(run) < 3 else [f"{run[0]}–{run[-1]}"]
    return ", ".join(words[:24]) + (", …" if len(words) > 24 else "")


def scores_table(scores: Sequence[Mapping[str, Any]]) -> Table:
    rows = [[each["id"], each["ranking"], f"{each['probability']:.6g}"] for each in scores]
    title = "Probabilities under the smoothed distribution of all total orders"
    return Table(title, ["Id", "Ranking", "Probability"], rows, (2,))


def _plot(result: Consensus) -> Plot:
    shares = np.array(result.pair_shares, dtype=np.float64)
    count = len(shares)
    short = labels(result.ranking[:count]).values()
    names = [f"{name} ({at})" for at, name in enumerate(short, start=1)]
    extent = max(0.05, float(np.nanmax(np.abs(shares - 0.5))))
    np.fill_diagonal(shares, np.nan)
    width = min(7.5, 2.4 + 0.45 * count)

    def draw(figure: "Figure") -> None:
        left, axes = figure.subplots(1, 2, sharey=True, width_ratios=[2, width - 1])
        place_of = {name: at for at, name in enumerate(result.ranking[:count], start=1)}
        edges = np.arange(count + 1) + 0.5
        for each in result.leaderboard:
            if place := place_of.get(each.name):
                low, middle, high = leaderboard.bar(each)
                left.plot([low, high], [place, place], "-", [middle], [place], "o", c=BLUE, ms=4)
        left.set(xlabel="log-worth, with 95% interval", ylabel="item (and its place)")
        left.grid(axis="x", alpha=0.3)
        mesh = axes.pcolormesh(
            edges, edges, shares, cmap="RdBu", vmin=0.5 - extent, vmax=0.5 + extent
        )
        mesh.set_rasterized(count > 15)
        for (row, column), share in np.ndenumerate(shares if count <= 15 else np.empty((0, 0))):
            if not np.isnan(share):
                colour = "white" if abs(share - 0.5) > 0.6 * extent else "black"
                axes.text(column + 1, row + 1, f"{share:.0%}", ha="center", va="center", c=colour)
        places = np.arange(1, count + 1)
        axes.set_yticks(places, names)
        axes.set_xticks(places if count <= 20 else [1, *places[4::5]])
        axes.set(ylim=(count + 0.5, 0.5), xlabel="the other item's place in the consensus")
        bar = figure.colorbar(mesh, format="{x:.0%}", aspect=20 + count / 2)
        bar.set_label("ranked above the other item")

    return Plot(
        0.07 * max(map(len, names)) + width + 2,
        max(2.6, 1.0 + LINE * count, min(5.0, 1.0 + 0.38 * count)),
        draw,
        "Each item's worth, and the share who put it above each other one. "
        + (
            "A share is of the answers that compare the two, and blank if they never met."
            if "partial" in result.data
            else "Anyone who leaves the two unordered counts towards both."
        ),
    )
