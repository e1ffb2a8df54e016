"""How a `Clustering` is shown. The `report` calls a cluster a segment."""

from rankkern.explore.cluster import Clustering
from rankkern.explore.profiles import Cluster
from rankkern.reports.blocks import Block, PageOnly, Table, blocks
from rankkern.reports.dots import MOST_GROUPS_SHOWN, positions_plot
from rankkern.reports.leaderboard import standings_table
from rankkern.reports.plot import Plot
from rankkern.reports.wording import (
    basis,
    describe_people,
    format_order,
    listing,
    number,
    of_all,
    p_is,
    the_variance,
)
from rankkern.spelling import option
from rankkern.support.units import counted

_STABLE = 0.75  # Hennig's bound
_CLEAR = 0.01
# Smaller differences from everyone else set no cluster apart.
_LEAST_PLACES = 0.05
_LEAST_SHARE = 0.02
_MOST_LINES = 40
_MOST_ITEMS = 15  # in a cluster's leaderboard
_ORDER_ROOM = 110  # characters


@blocks.register
def clustering_blocks(result: Clustering) -> list[Block]:
    shown: list[Block] = [" ".join(verdict(result))]
    if result.method == "kmeans":
        shown += filter(None, [" ".join(_kmeans_fit(result)), basis(result.data, result.kernel)])
    else:
        shown.append(f"{describe_people(result.data)}.")
    shown += [_clusters_table(result), clusters_plot(result), *profile_tables(result)]
    for each in result.clusters:
        if (contrasts := _contrasts_table(each)).rows:
            shown.append(contrasts)
        if each.leaderboard and each.cluster <= MOST_GROUPS_SHOWN:
            title = f"Worths in cluster {each.cluster}"
            table = standings_table(title, each.leaderboard, result._answer_kind, _MOST_ITEMS)
            shown.append(PageOnly([table]))
    if len(result.candidates) > 1:
        shown.append(_candidates_table(result))
    return shown


def verdict(result: Clustering, noun: str = "cluster") -> list[str]:
    """Whether there are clusters at all, and how firm they are."""
    if result.structure_p_value is None:
        return [f"It could not be tested whether there are any {noun}s."]
    others = "the people at other sites" if (result.data["sites"] or 0) > 1 else "new people"
    if not result.structure:
        if len(result.candidates) == result.k == 1:
            return [f"Everyone is in one {noun}."]
        lines = [
            f"No clear {noun}s were found: one shared taste predicts the answers of {others} "
            "about as well as several do."
        ]
        return lines + (["The split below is no evidence of any."] if result.k > 1 else [])
    claim = f"There are distinct {noun}s" if is_clear(result) else f"There may be {noun}s"
    lines = [
        f"{claim}: several tastes predict the answers of {others} better than "
        f"one does ({p_is(result.structure_p_value)})."
    ]
    if result._supported is not None and result._supported < result.k:
        lines.append(f"The data support only {result._supported} of these {result.k}.")
    if result.method == "mixture" and result.k == result._max_k:
        lines.append(f"No more than {result.k} were tried, and finer ones may exist.")
    loose = [str(each.cluster) for each in result.clusters if _is_loose(each)]
    if loose:
        subject = f"{noun} {loose[0]}" if len(loose) == 1 else f"{noun}s {listing(loose, 9)}"
        lines.append(f"The borders of {subject} shift much from one sample to another.")
    return lines


def _is_loose(cluster: Cluster) -> bool:
    return cluster.stability is not None and cluster.stability < _STABLE


def is_clear(result: Clustering) -> bool:
    """Whether the evidence for clusters is strong enough to state them with no reserve."""
    return bool(result.structure) and (result.structure_p_value or 0.0) <= _CLEAR


def _kmeans_fit(result: Clustering) -> list[str]:
    lines = []
    if result.k > 1 and result.structure is not False:
        variance = the_variance(result.kernel)
        lines.append(f"{result.k:,} clusters explain {result.explained:.1%} of {variance}.")
    if result.silhouette is not None:
        sample = result.silhouette_sample
        among = f" of {counted(sample, 'person', 'people')} drawn at random" if sample else ""
        first, last = result.candidates[0].k, result.candidates[-1].k
        best = f", the best for k from {first} to {last}" if last > first else ""
        lines.append(f"The mean silhouette{among} is {result.silhouette:.3f}{best}.")
        if first < last == result.k == result._max_k:
            lines.append(f"That is the end of the range; {option('max_k')} extends it.")
    return lines


def order_of(cluster: Cluster, result: Clustering, room: int = _ORDER_ROOM) -> str:
    names = cluster.consensus
    if cluster.others_at is not None and "partial" not in result.data:
        names = [*names[: cluster.others_at], "*", *names[cluster.others_at :]]
    return format_order(names, room)


def _clusters_table(result: Clustering) -> Table:
    clusters = result.clusters
    columns = {
        "Cluster": [str(each.cluster) for each in clusters],
        "Share": [f"{each.share:.1%}" for each in clusters],
        "People assigned": [f"{each.size:,}" for each in clusters],
    }
    if result.silhouette is not None:
        columns["Silhouette"] = [number(each.silhouette, ".3f") for each in clusters]
    if result.k > 1:
        columns["Stability"] = [number(each.stability, ".0%") for each in clusters]
    columns["Order"] = [order_of(each, result) for each in clusters]
    rows = list(zip(*columns.values(), strict=True))
    return Table("Clusters", list(columns), rows, range(len(columns) - 1))


def profile_tables(result: Clustering, noun: str = "cluster") -> list[Table]:
    """For each named column, how each category divides among the clusters, or each one's mean."""
    if result.k == 1:
        return []
    clusters = result.clusters[:MOST_GROUPS_SHOWN]
    numbers = [f"{noun.capitalize()} {each.cluster}" for each in clusters]
    numeric = range(1, len(clusters) + 1)
    tables = []
    for name, shares in clusters[0].groups.items():
        rows = [
            [level, *(number(each.groups[name].get(level), ".0%") for each in clusters)]
            for level in list(shares)[:_MOST_LINES]
        ]
        if len(rows) > 1:
            title = f"How each {name} divides among the {noun}s"
            title += of_all(len(rows), len(shares), "first")
            everyone = ["Everyone", *(f"{each.share:.0%}" for each in clusters)]
            tables.append(Table(title, [name, *numbers], [everyone, *rows], numeric, marked=0))
    means = [
        [name, *(_mean_text(each.profile[name]) for each in clusters)]  # type: ignore[arg-type]
        for name in clusters[0].profile
        if name not in clusters[0].groups
    ]
    if means:
        tables.append(Table(f"The means in each {noun}", ["Column", *numbers], means, numeric))
    return tables


def _mean_text(mean: float | None) -> str:
    return number(mean, ",.0f" if 1e3 <= abs(mean or 0) < 1e15 else ".4g")


def _contrasts_table(cluster: Cluster) -> Table:
    rows = [
        [f"mean position of {each.item}", f"{each.position:.2f}", f"{each.elsewhere:.2f}"]
        for each in cluster.items[:3]
        if abs(each.position - each.elsewhere) >= _LEAST_PLACES
    ]
    rows += [
        [f"{each.above} above {each.below}", f"{each.stated:.0%}", f"{each.stated_elsewhere:.0%}"]
        for each in cluster.pairs[:3]
        if abs(each.stated - each.stated_elsewhere) >= _LEAST_SHARE
    ]
    header = ["What sets it apart", "Here", "Elsewhere"]
    return Table(f"Cluster {cluster.cluster}", header, rows, (1, 2))


def _candidates_table(result: Clustering) -> Table:
    tried = result.candidates
    if result.method == "kmeans":
        header = ["k", "Silhouette", "Variance between"]
        rows = [[str(c.k), f"{c.silhouette:.3f}", f"{c.explained:.1%}"] for c in tried]
    else:
        header = ["k", "Log-likelihood of a held-out person"]
        rows = [[str(c.k), f"{c.log_likelihood:.3f}"] for c in tried]
    return Table("The choice of k", header, rows, range(len(header)), result.k - tried[0].k)


def clusters_plot(result: Clustering, noun: str = "cluster") -> Plot:
    shown = result.clusters[:MOST_GROUPS_SHOWN]
    profiles = {str(each.cluster): each.mean_positions for each in shown}
    return positions_plot(profiles, [each.size for each in shown], noun, result.k)
