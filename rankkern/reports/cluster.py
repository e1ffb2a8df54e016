"""How a `Clustering` is shown."""

from typing import TYPE_CHECKING

from rankkern.explore.cluster import Clustering
from rankkern.explore.profiles import Cluster
from rankkern.reports.dots import MOST_GROUPS_SHOWN, positions_plot
from rankkern.reports.page import Block, Sheet
from rankkern.reports.plot import Plot
from rankkern.reports.wording import basis, spell_order, the_variance
from rankkern.support.units import counted

if TYPE_CHECKING:
    pass


def blocks(found: Clustering) -> list[Block]:
    lines = [
        f"{found.k:,} clusters explain {found.explained:.1%} of {the_variance(found.kernel)}."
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
        if first < last == found.k == found._max_k:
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
    sheets = [Sheet("Clusters", header, rows, range(4))]
    sheets += [_cluster_sheet(each) for each in found.clusters if each.pairs]
    if len(found.candidates) > 1:
        rows = [[str(c.k), f"{c.silhouette:.3f}", f"{c.explained:.1%}"] for c in found.candidates]
        header, marked = ["k", "Silhouette", "Variance between"], found.k - found.candidates[0].k
        sheets.append(Sheet("The choice of k", header, rows, range(3), marked))
    return [" ".join(lines), basis(found.data, found.kernel), *sheets]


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


def plots(found: Clustering) -> list[Plot]:
    shown = found.clusters[:MOST_GROUPS_SHOWN]
    profiles = {str(each.cluster): each.mean_positions for each in shown}
    return [positions_plot(profiles, [each.size for each in shown], "cluster", found.k)]
