"""How a `Report` is shown: findings first, and the method last."""

from rankkern.explore import kmeans, structure
from rankkern.explore.cluster import Clustering
from rankkern.explore.profiles import Cluster
from rankkern.explore.report import MOST_SEGMENTS, Report
from rankkern.reports import cluster, embed, leaderboard, terms
from rankkern.reports.page import Block, Page, Table
from rankkern.reports.wording import listing, means, of_all, reading_blocks, spell_order, stopped
from rankkern.support.units import counted

_MOST_ITEMS = 25
_MOST_KINDS = 8


def blocks(found: Report) -> list[Block]:
    return list(_findings(found))


def page(found: Report, command: str | None) -> str:
    page = Page(found.title)
    summary = found.consensus
    page.paragraph(_people(found))
    page.heading("Findings")
    page.bullets(_findings(found))
    if summary.leaderboard:
        page.heading("Leaderboard")
        page.paragraph(
            "An item with a higher worth is more often preferred: with 0.7 more, it wins two "
            "comparisons in three. The bars are 95% intervals. “Places” are those that the data "
            "leave open, and “Chance first” is the chance that the item truly leads."
        )
        page.add(
            [leaderboard.worths_sheet(summary, _MOST_ITEMS), leaderboard.places_sheet(summary)]
        )
        page.heading("Head to head")
        page.table(leaderboard.head_to_head_sheet(summary, as_shares=True))
    page.heading("Segments")
    page.add(_segments(found))
    page.heading("Map")
    if found.map is None:
        page.paragraph(stopped(f"There is no map: {found.omitted['map']}"))
    else:
        page.add([embed.first_choices_plot(found.map, found._first_choices)])
    if found.covariates is not None:
        page.heading("Covariates")
        page.add([*terms.caveats(found.covariates), *terms.sheets(found.covariates)])
    page.heading("The data")
    kinds = list(found.kinds.items())[:_MOST_KINDS]
    rows = [[_kind(kind), f"{n:,}", f"{n / summary.data['people']:.1%}"] for kind, n in kinds]
    title = "Kinds of answer" + of_all(len(rows), len(found.kinds), "commonest")
    page.table(Table(title, ["Kind", "People", "Share"], rows, (1, 2)))
    page.add(reading_blocks(found.notes, found.problems))
    page.heading("A note on method")
    page.add(_method(found))
    if command:
        page.code(command)
    return page.html()


def _kind(label: str) -> str:
    kind, _, length = label.partition("-")
    names = {"total": "all items in order", "chain": f"{length} of the items in order"}
    return names.get(kind, f"{kind} {length}".strip())


def _people(found: Report) -> str:
    data = found.consensus.data
    text = f"{counted(data['people'], 'person', 'people')} ranked {data['n_items']:,} items"
    text += ", though not all saw the same ones." if "partial" in data else "."
    if "effective_size" in data:
        text += f" All results are weighted; the effective sample is {data['effective_size']:,.0f}."
    for action in "skipped", "repaired":
        if count := sum(problem.action == action for problem in found.problems):
            text += f" {counted(count, 'invalid answer was', 'invalid answers were')} {action}."
    return text


def _findings(found: Report) -> list[str]:
    summary = found.consensus
    lines = leaderboard.findings(summary)
    if board := summary.leaderboard:
        lines.insert(0, stopped(f"The overall order is {spell_order(summary.ranking, 140)}"))
        favourite = max(board, key=lambda each: each.first_share)
        if "partial" not in summary.data and favourite.first_share > board[0].first_share:
            lines.append(
                f"{favourite.name} is most often put first, by {favourite.first_share:.0%}, "
                f"where {board[0].name} has {board[0].first_share:.0%}."
            )
    if (segments := found.segments) is not None and segments.structure:
        camps = (f"{each.share:.0%} favour {_favourites(each)}" for each in segments.clusters)
        lines.append(stopped(f"People fall into segments. Beside the others, {'; '.join(camps)}"))
    elif segments is not None and segments.structure is not None:
        lines.append("No clear segments were found.")
    return lines + (terms.findings(found.covariates) if found.covariates else [])


def _favourites(segment: Cluster) -> str:
    """What it ranks higher than the others do, since all may share their first choice."""
    better = [each.item for each in segment.items if each.position < each.elsewhere]
    return listing(better[:2] or segment.consensus[:1]) or "nothing"


def _segments(found: Report) -> list[Block]:
    segments = found.segments
    if segments is None:
        return [stopped(f"There are no segments: {found.omitted['segments']}")]
    if not segments.structure:
        return [
            "The best split is no clearer than those of people with one taste, so none is given."
        ]
    rows = [
        [
            str(each.cluster),
            f"{each.share:.0%}",
            f"{each.stability:.0%}",
            cluster.order_of(each, segments.data, 60),
            *(
                f"{p.share:.0%} put {p.above} above {p.below}; {p.elsewhere:.0%} elsewhere"
                for p in each.pairs[:1]
            ),
            *([""] if not each.pairs else []),
        ]
        for each in segments.clusters
    ]
    header = ["", "Share", "Stability", "Its order", "What sets it apart most"]
    lead = (
        "People divide more clearly than they would with one shared taste. Stability is how much "
        "of a segment comes back when the people are resampled: under 75%, its borders are loose."
    )
    return [
        lead,
        Table("", header, rows, range(3)),
        *cluster.profile_sheets(segments, "segment"),
    ]


def _method(found: Report) -> list[Block]:
    summary = found.consensus
    lines = [
        "Worths are log-worths, centred on 0: Plackett–Luce for lists, and Bradley–Terry for ties "
        "and partial orders, with a weak prior. Only the pairs that a person stated count. All "
        "errors take each person as one independent draw, and ignore any clustering of the sample."
    ]
    if summary.kemeny is not None:
        proof = "proved optimal" if summary.kemeny.proved else "the best found"
        same = summary.kemeny.ranking == summary.ranking
        order = "the same" if same else spell_order(summary.kemeny.ranking)
        lines[0] += f" Kemeny's order ({proof}) is {order}."
    if found.segments is not None:
        lines.append(_segmenting(found.segments))
    if found.map is not None:
        lines.append(f"The map is kernel PCA under {means(found.map.kernel)}.")
    if (tests := found.covariates) is not None:
        lines.append(
            f"Each covariate is tested after the others, with {tests.permutations:,} "
            f"{tests.method}; {means(tests.kernel)}. The p-values of single items and pairs have "
            "Holm's correction."
        )
    return list(lines)


def _segmenting(segments: Clustering) -> str:
    text = (
        f"Segments come from kernel k-means under {means(segments.kernel)}; of up to "
        f"{MOST_SEGMENTS}, the number with the best silhouette is taken."
    )
    if segments.structure_p_value is not None:
        text += (
            f" They are tested on up to {structure.MOST_PEOPLE} people against "
            f"{structure.SIMULATIONS} simulated populations of one taste, at the "
            f"{structure.LEVEL:.0%} level (p = {segments.structure_p_value:.2f}). Stability is the "
            f"mean Jaccard overlap in {kmeans.RESAMPLES} resamples."
        )
    return text
