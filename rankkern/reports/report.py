"""How a `Report` is shown: findings first, and the method last."""

import numpy as np

from rankkern.explore.cluster import Clustering
from rankkern.explore.profiles import Cluster
from rankkern.explore.report import Report
from rankkern.operators import STATED_PAIRS
from rankkern.reports import cluster, compare, leaderboard
from rankkern.reports.blocks import Block, Bullets, Heading, PageOnly, Table, blocks, first_plot
from rankkern.reports.consensus import ORDER_ROOM
from rankkern.reports.embed import first_choices_plot, map_blocks
from rankkern.reports.wording import (
    describe_kernel,
    listing,
    of_all,
    reading_blocks,
    with_full_stop,
)
from rankkern.support.units import counted

_MOST_ITEMS = 25
_MOST_KINDS = 8
_FEWEST_FOR_A_SHARE = 20  # comparisons of a typical pair; 3 wins of 3 should not read as 100%
_SEGMENT_ORDER_ROOM = 70  # characters


@blocks.register
def report_blocks(result: Report) -> list[Block]:
    details = [
        *_leaderboard(result),
        Heading("Segments"),
        *_segments(result),
        Heading("Map"),
        _map(result),
        *_covariates(result),
        Heading("The data"),
        _kinds_table(result),
        *reading_blocks(result.notes, result.problems),
        Heading("A note on method"),
        *_method(result),
    ]
    findings = Bullets(_findings(result))
    return [_people(result), PageOnly([Heading("Findings")]), findings, PageOnly(details)]


def _people(result: Report) -> str:
    data = result.consensus.data
    text = counted(data["people"], "person", "people")
    if data["sites"]:
        text += f" at {counted(data['sites'], 'site')}"
    noun = {"votes": "vote", "screens": "best-worst answer"}.get(result.consensus.answer_kind)
    if noun == "vote" and data["answers"] == data["people"] and not data["sites"]:
        text = f"There are {counted(data['answers'], noun)} on"  # nothing says who gave them
    elif noun or data["answers"] > data["people"]:
        text += f" gave {counted(data['answers'], noun or 'ranking')} on"
    else:
        text += " ranked"
    text += f" {data['n_items']:,} items"
    text += ", though not all saw the same ones." if "partial" in data and not noun else "."
    if "effective_size" in data:
        text += f" All results are weighted; the effective sample is {data['effective_size']:,.0f}."
    for action in "skipped", "repaired":
        if count := sum(problem.action == action for problem in result.problems):
            text += f" {counted(count, 'invalid answer was', 'invalid answers were')} {action}."
    return text


def _findings(result: Report) -> list[str]:
    summary = result.consensus
    lines = leaderboard.findings(summary)
    if board := summary.leaderboard:
        order = leaderboard.order_text(summary, ORDER_ROOM)
        lines.insert(0, with_full_stop(f"The overall order is {order}"))
        favourite = max(board, key=lambda each: each.first_share)
        winner = next((each for each in board if each.name == summary.ranking[0]), favourite)
        if "partial" not in summary.data and favourite.first_share > winner.first_share:
            lines.append(
                f"{favourite.name} is most often put first, by {favourite.first_share:.1%}, "
                f"where {winner.name} has {winner.first_share:.1%}."
            )
    if (segments := result.segments) is not None and segments.structure:
        tastes = (f"{each.share:.0%} favour {_favourites(each)}" for each in segments.clusters)
        verb = "fall" if cluster.is_clear(segments) else "may fall"
        start = f"People {verb} into {segments.k} segments. Compared with the rest,"
        lines.append(with_full_stop(f"{start} {'; '.join(tastes)}"))
    elif segments is not None:
        lines.append("No clear segments were found.")
    return lines + (compare.findings(result.covariates) if result.covariates else [])


def _favourites(segment: Cluster) -> str:
    """What it ranks high, and higher than the others do, since all may share a first choice."""
    middle = np.median(
        [each for each in segment.mean_positions.values() if each is not None] or [0]
    )
    better = [each.item for each in segment.items if each.position < min(each.elsewhere, middle)]
    return listing(better[:2] or segment.consensus[:1]) or "nothing"


def _leaderboard(result: Report) -> list[Block]:
    summary = result.consensus
    if not summary.leaderboard:
        return []
    shown: list[Block] = [
        Heading("Leaderboard"),
        "An item with a higher worth is more often preferred: with 0.7 more, it wins two "
        "comparisons in three. The bars are 95% intervals, and “Places” are those that the data "
        "leave open.",
        leaderboard.worths_table(summary, _MOST_ITEMS),
    ]
    if summary.answer_kind == "rankings":
        shown.append(leaderboard.places_table(summary))
    if summary.transfers:
        shown.append(leaderboard.transfers_table(summary))
    wins = np.array(summary.head_to_head)
    meetings = (wins + wins.T)[wins + wins.T > 0]
    as_shares = bool(len(meetings) and np.median(meetings) >= _FEWEST_FOR_A_SHARE)
    return [*shown, leaderboard.head_to_head_table(summary, as_shares)]


def _segments(result: Report) -> list[Block]:
    segments = result.segments
    if segments is None:
        return [with_full_stop(f"There are no segments: {result.omitted['segments']}")]
    verdict = " ".join(cluster.verdict(segments, "segment"))
    if not segments.structure:
        return [verdict]
    rows = [
        [
            str(each.cluster),
            f"{each.share:.0%}",
            f"{each.stability:.0%}",
            cluster.order_of(each, segments, _SEGMENT_ORDER_ROOM),
            "".join(
                f"{p.stated:.0%} put {p.above} above {p.below}, against "
                f"{p.stated_elsewhere:.0%} elsewhere"
                for p in each.pairs[:1]
            ),
        ]
        for each in segments.clusters
    ]
    among = ", where the two were compared" if "partial" in segments.data else ""
    header = ["", "Share", "Stability", "Its order", f"What sets it apart most{among}"]
    return [
        f"{verdict} Stability is how much of a segment comes back in another sample.",
        Table("", header, rows, range(3)),
        *cluster.profile_tables(segments, "segment"),
    ]


def _map(result: Report) -> Block:
    if result.map is None:
        return with_full_stop(f"There is no map: {result.omitted['map']}")
    if result.map._population.one_each and result.consensus.answer_kind == "rankings":
        return first_choices_plot(result.map)
    colours = result.segments.labels if result.segments and result.segments.structure else None
    return first_plot(map_blocks(result.map, colours, "segment")) or ""


def _covariates(result: Report) -> list[Block]:
    if (tests := result.covariates) is None:
        return []
    return [Heading("Covariates"), *compare.caveats(tests), *compare.effect_tables(tests)]


def _kinds_table(result: Report) -> Table:
    total = sum(result.kinds.values())
    rows = [
        [_describe_kind(kind), f"{count:,}", f"{count / total:.1%}"]
        for kind, count in list(result.kinds.items())[:_MOST_KINDS]
    ]
    title = "Kinds of answer" + of_all(len(rows), len(result.kinds), "commonest")
    return Table(title, ["Kind", "Answers", "Share"], rows, (1, 2))


def _describe_kind(label: str) -> str:
    kind, _, length = label.partition("-")
    names = {
        "total": "all items in order",
        "chain": "one item over another" if length == "2" else f"{length} of the items in order",
        "screen": f"best-worst among {length}",
    }
    return names.get(kind, f"{kind} {length}".strip())


def _method(result: Report) -> list[Block]:
    summary = result.consensus
    order = "The overall order is that of the worths."
    if summary.rule == "kemeny" and summary.kemeny is not None:
        proof = "proved optimal" if summary.kemeny.proved else "the best found, not proved optimal"
        order = (
            f"The overall order is Kemeny's, which agrees best with the head-to-heads ({proof})."
        )
    lines: list[Block] = [
        f"{order} Worths are on a log scale, centred on 0. They come from the Plackett–Luce model "
        "for lists, its best-worst form for screens, and the Bradley–Terry model for the rest, "
        "with a prior whose width is estimated. Each answer counts as it was given."
    ]
    if summary.errors is not None:
        lines.append(f"Intervals and tests take each {summary.errors['unit']} as independent.")
    if result.segments is not None:
        lines.append(_segments_method(result.segments))
    if result.map is not None:
        lines.append(f"The map shows principal axes, which rest on {_measure(result.map.kernel)}.")
    if (tests := result.covariates) is not None:
        lines.append(
            f"Each covariate is tested after the others, with {tests.permutations:,} "
            f"{tests.method}. The tests rest on {_measure(tests.kernel)}. The p-values of single "
            "items and pairs have Holm's correction."
        )
    return lines


def _measure(kernel: dict[str, object]) -> str:
    if kernel["name"] == STATED_PAIRS["name"]:
        return "how each answer differs from other answers to the same question"
    return f"the kernel {describe_kernel(kernel)}"


def _segments_method(segments: Clustering) -> str:
    choice = (
        "A further segment is accepted only if a mixture model with it predicts held-out people "
        "better, by enough to matter."
    )
    if segments.method == "kmeans":
        return f"Segments come from k-means under {_measure(segments.kernel)}. {choice}"
    return (
        "Each segment has its own worths, and each person a probability of being in it, which "
        f"weighs them in its figures. {choice}"
    )
