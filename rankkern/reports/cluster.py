"""How a `Clustering` is shown."""

from collections.abc import Mapping
from typing import Any

from rankkern.explore.cluster import Clustering
from rankkern.explore.profiles import Cluster
from rankkern.reports.dots import MOST_GROUPS_SHOWN, positions_plot
from rankkern.reports.page import Block, Table
from rankkern.reports.plot import Plot
from rankkern.reports.wording import basis, listing, number, of_all, spell_order, the_variance
from rankkern.support.units import counted

_STABLE = 0.75  # Hennig's bound
_MOST_LINES = 40


def blocks(found: Clustering) -> list[Block]:
    lines = [f"{found.k:,} clusters explain {found.explained:.1%} of {the_variance(found.kernel)}."]
    lines = lines if found.k > 1 and found.structure is not False else []
    if found.silhouette is not None:
        sample = found.silhouette_sample
        among = (
            "" if sample is None else f" of {counted(sample, 'person', 'people')} drawn at random"
        )
        lines.append(f"The mean silhouette{among} is {found.silhouette:.3f}")
        first, last = found.candidates[0].k, found.candidates[-1].k
        lines[-1] += f", the best for k from {first} to {last}." if last > first else "."
        if first < last == found.k == found._max_k:
            lines.append("It is highest at the end of that range, so the data may not settle k.")
    sheets = [clusters_sheet(found), *profile_sheets(found)]
    sheets += [_cluster_sheet(each) for each in found.clusters if each.pairs]
    if len(found.candidates) > 1:
        rows = [[str(c.k), f"{c.silhouette:.3f}", f"{c.explained:.1%}"] for c in found.candidates]
        header = ["k", "Silhouette", "Variance between"]
        marked = found.k - found.candidates[0].k
        sheets.append(Table("The choice of k", header, rows, range(3), marked))
    lead = [" ".join(verdict(found)), " ".join(lines), basis(found.data, found.kernel)]
    return [*filter(None, lead), *sheets]


def verdict(found: Clustering) -> list[str]:
    if found.k == 1:
        return ["Everyone is in one cluster."]
    if found.structure_p_value is None:
        return []
    p = f"(p = {found.structure_p_value:.2f})"
    if not found.structure:
        return [
            f"There are no clear clusters: people with one taste among them split as well {p}.",
            "The split below is no evidence of camps.",
        ]
    lines = [f"The clusters are clearer than those of one homogeneous population {p}."]
    if weak := [str(each.cluster) for each in found.clusters if (each.stability or 0) < _STABLE]:
        which = (
            f"Cluster {weak[0]} shifts" if len(weak) == 1 else f"Clusters {listing(weak, 9)} shift"
        )
        lines.append(f"{which} much when the people are resampled.")
    return lines


def order_of(cluster: Cluster, data: Mapping[str, Any], room: int = 110) -> str:
    at, names = cluster.others_at, cluster.consensus
    if at is not None and "partial" not in data:
        names = [*names[:at], "*", *names[at:]]
    return spell_order(names, room)


def clusters_sheet(found: Clustering) -> Table:
    rule = "By worth" if found.consensus_method == "worth" else "Borda's order"
    if found.consensus_kernel is not None:
        rule = f"Consensus by {found.consensus_kernel}, {found.consensus_method}"
    rows = [
        [
            str(each.cluster),
            f"{each.size:,}",
            f"{each.share:.1%}",
            number(each.silhouette, ".3f"),
            number(each.stability, ".2f"),
            order_of(each, found.data),
        ]
        for each in found.clusters
    ]
    header = ["Cluster", "People", "Share", "Silhouette", "Stability", rule]
    return Table("Clusters", header, rows, range(5))


def profile_sheets(found: Clustering, noun: str = "cluster") -> list[Table]:
    shown = found.clusters[:MOST_GROUPS_SHOWN]
    rows = []
    for name in shown[0].profile:
        cells = [each.profile[name] for each in shown]
        for level in next((cell for cell in cells if isinstance(cell, dict)), ()):
            shares = (cell[level] if isinstance(cell, dict) else None for cell in cells)
            rows.append([f"{name}: {level}", *(number(share, ".0%") for share in shares)])
        if not any(isinstance(cell, dict) for cell in cells):
            means = (cell if isinstance(cell, float) else None for cell in cells)
            rows.append([f"{name}, mean", *(number(mean, ".4g") for mean in means)])
    title = f"Who is in each {noun}" + of_all(min(len(rows), _MOST_LINES), len(rows), "first")
    header = ["Column", *(str(each.cluster) for each in shown)]
    return [Table(title, header, rows[:_MOST_LINES], range(1, len(header)))] if rows else []


def _cluster_sheet(cluster: Cluster) -> Table:
    rows = [
        [f"mean position of {each.item}", f"{each.position:.2f}", f"{each.elsewhere:.2f}"]
        for each in cluster.items[:3]
    ]
    rows += [
        [f"{each.above} above {each.below}", f"{each.share:.0%}", f"{each.elsewhere:.0%}"]
        for each in cluster.pairs[:3]
    ]
    header = ["What sets it apart", "Here", "Elsewhere"]
    return Table(f"Cluster {cluster.cluster}", header, rows, (1, 2))


def plots(found: Clustering) -> list[Plot]:
    shown = found.clusters[:MOST_GROUPS_SHOWN]
    profiles = {str(each.cluster): each.mean_positions for each in shown}
    return [positions_plot(profiles, [each.size for each in shown], "cluster", found.k)]
