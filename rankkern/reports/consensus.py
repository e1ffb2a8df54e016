"""How a `Consensus` is shown."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rankkern.explore.consensus import Consensus, ScoredOrder
from rankkern.reports.names import labels
from rankkern.reports.page import Block, Sheet
from rankkern.reports.plot import LINE, Plot
from rankkern.reports.wording import basis, of_all, spell_order
from rankkern.support.units import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ITEMS_SHOWN = 60


def blocks(found: Consensus) -> list[Block]:
    given = "" if found.given is None else f" that agrees with {found.given}"
    if found.starts is None:
        method = f"Every total order{given} was scored."
        if found.tied > 1:
            method += f" {found.tied:,} of them tie for the highest density."
    else:
        method = (
            f"This is the best order{given} that a local search found, and a better one may "
            f"exist. {found.starts_at_best} of {counted(found.starts, 'start')} reached it."
        )
        if found.tied > 1:
            method += f" At least {found.tied:,} orders tie for it."
    lead = f"Consensus: {spell_order(found.ranking, 240)}"
    return [lead, method, basis(found.data, found.kernel), *_details(found)]


def _details(found: Consensus) -> list[Block]:
    borda = {name: at for at, name in enumerate(found.borda.ranking, start=1)}
    places = [
        [str(at), name, str(borda[name]), f"{found.mean_positions[name]:.2f}"]
        for at, name in enumerate(found.ranking[:_MOST_ITEMS_SHOWN], start=1)
    ]
    title = "The consensus beside Borda's order" + of_all(len(places), len(found.ranking), "first")
    short = len(" > ".join(found.ranking)) <= 70
    place_of = {name: at for at, name in enumerate(found.ranking, start=1)}
    ranked = [ScoredOrder(found.ranking, found.density), *found.runners_up]
    orders = [
        [
            str(rank),
            f"{each.density:.6g}",
            spell_order(each.ranking) if short else _runs([place_of[x] for x in each.ranking]),
        ]
        for rank, each in [*enumerate(ranked, start=1), ("Borda", found.borda)]
    ]
    heading = "Order" if short else "Order, with each item as its place in the consensus"
    return [
        Sheet(title, ["Place", "Item", "Borda's place", "Mean position"], places, (0, 2, 3)),
        Sheet("Runners-up", ["Rank", "Density", heading], orders, (1,), marked=0),
    ]


def _runs(places: Sequence[int]) -> str:
    """Such as `1–11, 13, 12, 14–50`."""
    words = []
    for _, pairs in itertools.groupby(enumerate(places), key=lambda pair: pair[1] - pair[0]):
        run = [str(place) for _, place in pairs]
        words += run if len(run) < 3 else [f"{run[0]}–{run[-1]}"]
    return ", ".join(words[:24]) + ", …" * (len(words) > 24)


def scores_sheet(scores: Sequence[Mapping[str, Any]]) -> Sheet:
    rows = [[each["id"], each["ranking"], f"{each['probability']:.6g}"] for each in scores]
    title = "Probabilities under the smoothed distribution of all total orders"
    return Sheet(title, ["Id", "Ranking", "Probability"], rows, (2,))


def plots(found: Consensus) -> list[Plot]:
    shares = np.array(found.pair_shares)
    count = len(shares)
    short = labels(found.ranking[:count]).values()
    names = [f"{name} ({at})" for at, name in enumerate(short, start=1)]
    reach = max(0.05, float(np.abs(shares - 0.5).max()))
    np.fill_diagonal(shares, np.nan)

    def draw(figure: "Figure") -> None:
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
        bar = figure.colorbar(mesh, format="{x:.0%}", aspect=20 + count / 2)
        bar.set_label("ranked above the other item")

    plot = Plot(
        0.07 * max(map(len, names)) + min(7.5, 2.4 + 0.45 * count),
        max(2.6, 1.0 + LINE * count, min(5.0, 1.0 + 0.38 * count)),
        draw,
        "The share of the people who put each item above each other one. Anyone who leaves the "
        "two unordered counts towards both.",
    )
    return [plot]
