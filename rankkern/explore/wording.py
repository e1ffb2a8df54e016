"""The sentences and tables of each result, which the terminal and the page both show."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from rankkern.explore.cluster import Clustering
from rankkern.explore.compare import Comparison
from rankkern.explore.consensus import Consensus, ScoredOrder
from rankkern.explore.embed import Axis, RankingMap
from rankkern.explore.population import NUMBERED
from rankkern.explore.portraits import Cluster
from rankkern.kernels.base import spell_options
from rankkern.rankings.notation import quote
from rankkern.reports.names import short_names
from rankkern.reports.page import Sheet
from rankkern.support.arrays import Floats
from rankkern.support.units import counted

Block = str | Sheet

MOST_GROUPS_SHOWN = 8

_MOST_ITEMS_SHOWN = 60
_MOST_ROWS_SHOWN = 20


def spell_order(names: Sequence[str], room: int = 160) -> str:
    """As much of the order as fits in so many characters, and at least its first three items."""
    words: list[str] = []
    for name in names:
        word = name if NUMBERED.fullmatch(name) else quote(name)
        if (room := room - len(word) - 3) < 0 and len(words) >= 3 and len(words) < len(names) - 1:
            return " > ".join([*words, "…"])
        words.append(word)
    return " > ".join(words)


def basis(result: Consensus | RankingMap | Clustering | Comparison) -> str:
    data, kernel = result.data, result.kernel
    return (
        f"{counted(data['people'], 'person', 'people')} with "
        f"{counted(data['distinct'], 'distinct ranking')} of {data['n_items']:,} items; "
        f"{spell_options(kernel['name'], kernel['options'])}, on the {kernel['scale']} scale."
    )


def consensus_lead(found: Consensus) -> list[Block]:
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
    return [f"Consensus: {spell_order(found.ranking, 240)}", method, basis(found)]


def consensus_details(found: Consensus) -> list[Block]:
    borda = {name: at for at, name in enumerate(found.borda.ranking, start=1)}
    places = [
        [str(at), name, str(borda[name]), f"{found.mean_positions[name]:.2f}"]
        for at, name in enumerate(found.ranking[:_MOST_ITEMS_SHOWN], start=1)
    ]
    title = "The consensus beside Borda's order" + _of_all(len(places), len(found.ranking), "first")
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


def _of_all(shown: int, count: int, which: str) -> str:
    return f" (the {which} {shown:,} of {count:,})" if shown < count else ""


def scores_sheet(scores: Sequence[Mapping[str, Any]]) -> Sheet:
    rows = [[each["id"], each["ranking"], f"{each['probability']:.6g}"] for each in scores]
    title = "Probabilities under the smoothed distribution of all total orders"
    return Sheet(title, ["Id", "Ranking", "Probability"], rows, (2,))


def _variance(found: RankingMap | Clustering) -> str:
    """Few landmarks keep little of it, so a share of theirs would flatter the result."""
    kept = " that the landmarks keep" if "landmarks" in found.kernel["options"] else ""
    return f"the variance{kept}"


def map_lead(found: RankingMap) -> list[Block]:
    share, count = sum(axis.explained for axis in found.axes), len(found.axes)
    verb = "explains" if count == 1 else "explain"
    axes = counted(count, "axis", "axes")
    return [f"{axes} {verb} {share:.1%} of {_variance(found)}.", basis(found)]


def map_details(found: RankingMap) -> list[Block]:
    return [_axis_sheet(number, axis) for number, axis in enumerate(found.axes, start=1)]


def projected_sheet(ids: Sequence[Any], placed: Floats) -> Sheet:
    shown = zip(ids[:_MOST_ROWS_SHOWN], placed, strict=False)
    rows = [[str(name), *(f"{value:.4g}" for value in point)] for name, point in shown]
    header = ["Id", *(f"Axis {number + 1}" for number in range(placed.shape[1]))]
    title = "The new rows" + _of_all(len(rows), len(ids), "first")
    return Sheet(title, header, rows, range(1, len(header)))


def _axis_sheet(number: int, axis: Axis) -> Sheet:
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
    return Sheet(title, ["Towards its high end", "Correlation"], rows, (1,))


def clustering_lead(found: Clustering, max_k: int) -> list[Block]:
    lines = [
        f"{found.k:,} clusters explain {found.explained:.1%} of {_variance(found)}."
        if found.k > 1
        else "Everyone is in one cluster."
    ]
    if found.silhouette is not None:
        sample = found.silhouette_sample
        among = (
            "" if sample is None else f" of {counted(sample, 'person', 'people')} drawn at random"
        )
        lines.append(f"The mean silhouette{among} is {found.silhouette:.3f}")
        first, last = found.candidates[0].k, found.candidates[-1].k
        lines[-1] += f", the best for k from {first} to {last}." if last > first else "."
        if first < last == found.k == max_k:
            lines.append("It is highest at the end of that range, so the data may not settle k.")
    rule = "Borda's order"
    if found.consensus_kernel is not None:
        rule = f"Consensus by {found.consensus_kernel}, {found.consensus_method}"
    rows = [
        [
            str(each.cluster),
            f"{each.size:,}",
            f"{each.share:.1%}",
            "" if each.silhouette is None else f"{each.silhouette:.3f}",
            spell_order(each.consensus, 110),
        ]
        for each in found.clusters
    ]
    header = ["Cluster", "People", "Share", "Silhouette", rule]
    return [" ".join(lines), basis(found), Sheet("Clusters", header, rows, range(4))]


def clustering_details(found: Clustering) -> list[Block]:
    sheets: list[Block] = [_cluster_sheet(each) for each in found.clusters if each.pairs]
    if len(found.candidates) > 1:
        rows = [[str(c.k), f"{c.silhouette:.3f}", f"{c.explained:.1%}"] for c in found.candidates]
        header, marked = ["k", "Silhouette", "Variance between"], found.k - found.candidates[0].k
        sheets.append(Sheet("The choice of k", header, rows, range(3), marked))
    return sheets


def _cluster_sheet(cluster: Cluster) -> Sheet:
    rows = [
        [f"mean position of {each.item}", f"{each.position:.2f}", f"{each.elsewhere:.2f}"]
        for each in cluster.items[:3]
    ]
    rows += [
        [f"{each.above} above {each.below}", f"{each.share:.0%}", f"{each.elsewhere:.0%}"]
        for each in cluster.pairs[:3]
    ]
    header = ["What sets it apart", "Here", "Elsewhere"]
    return Sheet(f"Cluster {cluster.cluster}", header, rows, (1, 2))


def largest_groups(found: Comparison) -> list[str]:
    """Those that tables and plots have room for, in their own order."""
    kept = sorted(found.groups, key=lambda group: -group.size)[:MOST_GROUPS_SHOWN]
    return [group.name for group in found.groups if group in kept]


def comparison_lead(found: Comparison) -> list[Block]:
    verdict = "The groups rank differently" if found.p_value <= 0.05 else "No difference is shown"
    least = ", the least that they can give" * (found.p_value * (1 + found.permutations) < 1.5)
    effect = (
        f"{found.effect_size:.2%} of the variance lies between the groups, beyond what chance gives"
        if found.effect_size >= 0
        else f"{found.effect_size:.2%}; the groups are more alike than shuffled ones are on average"
    )
    return [
        f"{verdict}: p = {found.p_value:.3g} from {counted(found.permutations, 'permutation')}"
        f"{least}.",
        f"Effect size: {effect}.",
        basis(found),
    ]


def comparison_details(found: Comparison) -> list[Block]:
    sizes = [[group.name, f"{group.size:,}"] for group in found.groups]
    known = [each for each in found.discrepancies if each.mmd_squared is not None]
    known.sort(key=lambda each: -(each.mmd_squared or 0.0))
    distances = [[*each.groups, f"{each.mmd_squared:.4g}"] for each in known[:10]]
    shown = largest_groups(found)
    pairs = [
        [f"{pair.above} above {pair.below}", *(f"{pair.shares[name]:.1%}" for name in shown)]
        for pair in found.pairs
    ]
    sheets = [
        Sheet("Groups", ["Group", "People"], sizes, (1,)),
        Sheet(
            "Maximum mean discrepancy, squared" + _of_all(len(distances), len(known), "largest"),
            ["Group", "Group", "MMD²"],
            distances,
            (2,),
        ),
        Sheet(
            "The pairs that differ most, by group" + _of_all(len(shown), len(sizes), "largest"),
            ["Pair", *short_names(shown, 21).values()],
            pairs,
            range(1, len(shown) + 1),
        ),
    ]
    return [sheet for sheet in sheets if sheet.rows]
