"""How a `Comparison` is shown: its groups, its terms, and the items and pairs that they move."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from rankkern.explore.compare import Comparison, TermTest
from rankkern.explore.effects import CLEAR, ItemEffect, PairEffect
from rankkern.explore.groups import Group
from rankkern.operators import STATED_PAIRS
from rankkern.people.columns import FEWEST_SHOWN, JOINED, POOLED
from rankkern.reports.blocks import Block, PageOnly, Table, blocks
from rankkern.reports.dots import MOST_GROUPS_SHOWN, dot_rows, positions_plot
from rankkern.reports.names import label, labels, short_names
from rankkern.reports.plot import BLUE, GREY, LINE, Plot
from rankkern.reports.wording import basis, format_p, listing, number, of_all, p_is
from rankkern.support.units import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ITEMS = 8
_MOST_PAIRS = 4
_MOST_TERMS = 8
_MOST_FIRST_CHOICES = 6
_MOST_DISCREPANCIES = 28


@blocks.register
def comparison_blocks(result: Comparison) -> list[Block]:
    closing = [*caveats(result), basis(result.data, result.kernel)]
    if not result.groups:
        return [*findings(result), *closing, effects_plot(result), *effect_tables(result)]
    lead = [*_verdict(result), *findings(result, result.terms[1:])]
    shown: list[Block] = [*lead, *closing, _groups_table(result), _pairs_plot(result)]
    if result.pairs:
        shown.append(_pairs_table(result))
    groups = _shown_groups(result)
    if groups and result._same_question:  # else positions depend on what was asked
        profiles = {group.name: group.mean_positions for group in groups}
        sizes = [group.size for group in groups]
        shown.append(positions_plot(profiles, sizes, result.terms[0].name, len(result.groups)))
    return [*shown, *effect_tables(result), *_discrepancies_table(result)]


# Sentences.


def _verdict(result: Comparison) -> list[str]:
    verdict = "The groups rank differently" if result.p_value <= CLEAR else "No difference is shown"
    noun = "permutation" if result.method == "shuffles" else "sign flip"
    draws = counted(result.permutations, noun)
    if result.p_value * (1 + result.permutations) < 1.5:
        draws += ", the least that they can give"
    if result.effect_size >= 0:
        effect = " of the variance lies between the groups, beyond what chance gives"
    else:
        effect = "; the groups are more alike than chance makes them on average"
    sentences = [
        f"{verdict}: p = {result.p_value:.3g} from {draws}.",
        _example(result, result.terms[0]),
        f"Effect size: {result.effect_size:.2%}{effect}.",
    ]
    return list(filter(None, sentences))


def findings(result: Comparison, terms: list[TermTest] | None = None) -> list[str]:
    """What the terms do, in plain words, the largest effect first."""
    terms = result.terms if terms is None else terms
    beyond = ", beyond the other columns" if len(result.terms) > 1 else ""
    sentences = [
        f"Rankings depend on {term.name}: it accounts for {term.effect_size:.1%} of how people "
        f"differ{beyond} ({p_is(term.p_value)}). {_example(result, term)}".rstrip()
        for term in sorted(terms, key=lambda term: -term.effect_size)
        if term.p_value <= CLEAR
    ]
    if rest := [f"{term.name} ({p_is(term.p_value)})" for term in terms if term.p_value > CLEAR]:
        sentences.append(f"No effect is shown for {listing(rest, 8)}.")
    return sentences


def _example(result: Comparison, term: TermTest) -> str:
    """Two shares that anyone can check, or nothing."""
    if (highlight := term.highlight) is None:
        return ""
    (lower, low), (higher, high) = highlight.shares.items()
    who = "" if result.data["answers"] == result.data["people"] else " of the answers"
    if highlight.below is None:
        what = f"put {highlight.item} first"
    else:
        what = f"put {highlight.item} above {highlight.below}"
        if not (result._same_question or who):
            who = " of those who chose between them"
    adjusted = len(result.terms) > 1 or result.strata is not None
    return (
        f"{low:.0%}{who} {what} {_where(term, lower)}, and {high:.0%} {_where(term, higher)}"
        f"{' (before adjusting)' if adjusted else ''}."
    )


def _where(term: TermTest, level: str) -> str:
    """Such as `in ward 6`, or `where age is 30 or less`."""
    if term.name.casefold() in level.casefold().split():
        return f"in {level}"
    if level.isdigit() and term.freedom > 1:
        return f"in {term.name} {level}"
    return f"where {term.name} is {level}"


def caveats(result: Comparison) -> list[str]:
    """Who was compared with whom, and who was left out."""
    sentences = []
    if result.kernel == STATED_PAIRS:
        sentences.append(
            "Each answer is compared only with answers to the same question, so what people were "
            "shown and how many items they listed make no difference."
        )
    if result.data["sites"]:
        sentences.append("Each site counts as one independent unit.")
    if result.strata is not None:
        sentences.append(
            f"People are compared within {counted(result.strata, 'stratum', 'strata')}."
        )
    for name in (group.name for group in result.groups):
        if name == POOLED or name.endswith(JOINED):
            sentences.append(f"Groups of under {FEWEST_SHOWN} people are shown within “{name}”.")
    if result.left_out:
        sentences.append(f"Left out for a missing value: {counted(result.left_out, 'row')}.")
    return sentences


# The groups.


def _shown_groups(result: Comparison) -> list[Group]:
    """Those that tables and plots have room for: the headline's, and the largest."""
    described = [group for group in result.groups if group.size >= FEWEST_SHOWN]
    quoted = result.terms[0].highlight.shares if result.terms[0].highlight else {}
    kept = sorted(described, key=lambda group: (group.name not in quoted, -group.size))
    return [group for group in described if group in kept[:MOST_GROUPS_SHOWN]]


def _groups_table(result: Comparison) -> Table:
    """Each group's size, and its shares of the commonest first choices."""
    firsts: Counter[str] = Counter()
    for group in result.groups:
        for item, share in (group.first_shares or {}).items():
            firsts[item] += round((share or 0) * group.size)
    items = [item for item, count in firsts.most_common(_MOST_FIRST_CHOICES) if count]
    rows = [
        [
            group.name,
            f"{group.size:,}",
            *(number((group.first_shares or {})[x], ".1%") for x in items),
        ]
        for group in result.groups
    ]
    title = "The groups, and the share who put each item first" if items else "The groups"
    header = [result.terms[0].name, "People", *short_names(items).values()]
    return Table(title, header, rows, range(1, len(header)))


def _pairs_table(result: Comparison) -> Table:
    names = [group.name for group in _shown_groups(result)]
    rows = [
        [f"{pair.above} above {pair.below}", *(number(pair.shares[name], ".1%") for name in names)]
        for pair in result.pairs
    ]
    title = f"The pairs that differ most, by {result.terms[0].name}"
    if len(names) < len(result.groups):
        title += f" ({len(names)} of {len(result.groups)})"
    if not result._same_question:
        title += ", among those who chose between the two"
    return Table(title, ["Pair", *short_names(names).values()], rows, range(1, len(names) + 1))


def _discrepancies_table(result: Comparison) -> list[Block]:
    """For more than two groups, of which the page has room for the farthest apart."""
    known = [each for each in result.discrepancies if each.mmd_squared is not None]
    known.sort(key=lambda each: -(each.mmd_squared or 0.0))
    rows = [
        [*each.groups, f"{each.mmd_squared:.4g}", number(each.p_value, ".3g")]
        for each in known[:_MOST_DISCREPANCIES]
    ]
    title = "How far apart the groups are" + of_all(len(rows), len(result.discrepancies), "top")
    table = Table(title, ["Group", "Group", "MMD²", "p, corrected"], rows, (2, 3))
    if len(rows) < 2:
        return []
    return [table if len(rows) <= 10 else PageOnly([table])]


def _pairs_plot(result: Comparison) -> Plot:
    pairs = result.pairs
    short = labels(name for pair in pairs for name in (pair.above, pair.below))
    rows = [f"{short[pair.above]} above {short[pair.below]}" for pair in pairs]
    if wrapped := max(map(len, rows), default=0) > 40:
        rows = [f"{short[pair.above]}\nabove {short[pair.below]}" for pair in pairs]
    series = [
        (text, np.array([pair.shares[name] for pair in pairs], np.float64))
        for name, text in labels(group.name for group in _shown_groups(result)).items()
    ]
    heights = [0.3 + LINE * (1.9 if wrapped else 1.2) * len(rows), 1.3] if rows else [1.3]

    def draw(figure: "Figure") -> None:
        *upper, lower = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        for axes in upper:
            dot_rows(axes, rows, series, result.terms[0].name)
            axes.xaxis.set_major_formatter("{x:.0%}")
            axes.set_xlabel("share of the group")
        limit = 1.05 * max(result.explained, float(result.null.max())) or 1.0
        lower.hist(result.null, bins=60, range=(0, limit), color=GREY)
        lower.axvline(result.explained, color="black")
        lower.xaxis.set_major_formatter(lambda x, _: f"{100 * x:.3g}%")
        lower.locator_params(axis="x", nbins=5)
        lower.set(xlim=(0, limit), xlabel="variance between the groups", ylabel="draws")
        lower.set_title(f"chance (grey) and the data (line): p = {result.p_value:.3g}", size=9.5)

    caption = "The pairs that differ most, and the data's statistic among those that chance gives."
    return Plot(8.5, sum(heights) + 1.7 + LINE * len(series) / 2, draw, caption)


# The terms.


def effect_tables(result: Comparison) -> list[Table]:
    """The terms' tests, and the single effects of those terms that have one."""
    tables = []
    if len(result.terms) > 1 or not result.groups:
        rows = [
            [
                t.name,
                str(t.freedom),
                f"{t.explained:.2%}",
                f"{t.effect_size:.2%}",
                format_p(t.p_value),
            ]
            for t in result.terms
        ]
        header = ["Term", "d.f.", "Variance explained", "Beyond chance", "p"]
        tables.append(Table("Each term, adjusted for the others", header, rows, range(1, 5)))
    for term in [term for term in result.terms if term.p_value <= CLEAR][:_MOST_TERMS]:
        tables.append(
            _effects_table(term, term.items[:_MOST_ITEMS], "Item", "Places gained", ".2f")
        )
        tables.append(_effects_table(term, term.pairs[:_MOST_PAIRS], "Pair", "Share gained", ".1%"))
    return [table for table in tables if table.rows]


def _effects_table(
    term: TermTest, effects: list[ItemEffect] | list[PairEffect], what: str, unit: str, form: str
) -> Table:
    rows = [
        [
            each.item if isinstance(each, ItemEffect) else f"{each.above} above {each.below}",
            each.level or f"+{term.spread:.3g}",
            f"{each.effect:+z{form}}",
            f"{each.low:+z{form}} to {each.high:+z{form}}",
            format_p(each.p_value),
        ]
        for each in effects
    ]
    return Table(
        title=f"The {what.lower()}s that {term.name} moves most, {_against(term)}",
        header=[what, term.name, unit, "95% interval", "p, corrected"],
        rows=rows,
        numeric=(2, 3, 4),
        bars=[(each.low, each.effect, each.high) for each in effects],
    )


def _against(term: TermTest) -> str:
    if term.spread is not None:
        return "per standard deviation"
    return "against everyone else" if term.reference is None else f"against “{term.reference}”"


def effects_plot(result: Comparison) -> Plot:
    terms = sorted(result.terms, key=lambda term: -term.effect_size)[:_MOST_TERMS]
    heights = [0.8 + LINE * len(term.items[:_MOST_ITEMS]) for term in terms]

    def draw(figure: "Figure") -> None:
        panels = figure.subplots(len(terms), height_ratios=heights, sharex=True, squeeze=False)
        for axes, term in zip(panels[:, 0], terms, strict=True):
            shown = sorted(term.items[:_MOST_ITEMS], key=lambda each: each.effect)
            for row, each in enumerate(shown):
                colour = BLUE if each.p_value <= CLEAR else GREY
                axes.plot([each.low, each.high], [row, row], "-", c=colour)
                axes.plot([each.effect], [row], "o", c=colour)
            short = labels(each.item for each in shown)
            names = [short[e.item] + (f" ({label(e.level, 30)})" if e.level else "") for e in shown]
            axes.set_yticks(range(len(shown)), names)
            axes.axvline(0, color=GREY, linewidth=0.8)
            title = f"{term.name}, {_against(term)}: {p_is(term.p_value)}"
            axes.set_title(label(title, 80), size=9.5)
        panels[-1, 0].set_xlabel("places gained")

    caption = "What each term moves, with 95% intervals. Blue is clear after correcting p."
    return Plot(8.0, 0.6 + sum(heights), draw, caption)
