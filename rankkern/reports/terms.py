"""The terms of a `Comparison`, and the items and pairs that each of them moves."""

from typing import TYPE_CHECKING

from rankkern.explore.compare import Comparison, TermTest
from rankkern.explore.effects import ItemEffect, PairEffect
from rankkern.reports.names import label
from rankkern.reports.page import Table
from rankkern.reports.plot import BLUE, GREY, LINE, Plot
from rankkern.reports.wording import listing, p_is, spell_p
from rankkern.support.units import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEVEL = 0.05
_MOST_ITEMS = 8
_MOST_PAIRS = 4
_MOST_TERMS = 8


def findings(found: Comparison) -> list[str]:
    """In plain words, the largest effect first."""
    lines = []
    others = ", beyond the other columns" if len(found.terms) > 1 else ""
    for term in sorted(found.terms, key=lambda term: -term.effect_size):
        if term.p_value <= _LEVEL:
            lines.append(
                f"Rankings depend on {term.name}: it accounts for {term.effect_size:.1%} of how "
                f"people differ{others} ({p_is(term.p_value)}).{_largest_move(term)}"
            )
    if rest := [f"{t.name} ({p_is(t.p_value)})" for t in found.terms if t.p_value > _LEVEL]:
        lines.append(f"No effect is shown for {listing(rest, 8)}.")
    return lines


def _largest_move(term: TermTest) -> str:
    clear = [each for each in term.items if each.p_value <= _LEVEL]
    if not clear:
        return ""
    item = max(clear, key=lambda each: abs(each.effect))
    move = f"{item.item} {abs(item.effect):.2f} places {'higher' if item.effect > 0 else 'lower'}"
    if item.level is None:
        return f" People with {term.spread:.3g} more of it put {move}."
    return f" People in “{item.level}” put {move} than those in “{term.reference}”."


def caveats(found: Comparison) -> list[str]:
    lines = []
    if found.strata is not None:
        lines.append(f"People are compared within {counted(found.strata, 'stratum', 'strata')}.")
    if found.left_out:
        lines.append(f"Left out for a missing value: {counted(found.left_out, 'row')}.")
    return lines


def sheets(found: Comparison) -> list[Table]:
    """Single effects are shown only for the terms that have one."""
    rows = [
        [t.name, str(t.freedom), f"{t.explained:.2%}", f"{t.effect_size:.2%}", spell_p(t.p_value)]
        for t in found.terms
    ]
    header = ["Term", "d.f.", "Variance explained", "Beyond chance", "p"]
    table = Table("Each term, adjusted for the others", header, rows, range(1, 5))
    clear = [term for term in found.terms if term.p_value <= _LEVEL][:_MOST_TERMS]
    moves = [sheet for term in clear for sheet in _moves(term) if sheet.rows]
    return [table] * (len(rows) > 1 or not found.groups) + moves


def _moves(term: TermTest) -> list[Table]:
    def sheet(
        what: str, unit: str, form: str, listed: list[ItemEffect] | list[PairEffect]
    ) -> Table:
        rows = [
            [
                _subject(each),
                each.level or f"+{term.spread:.3g}",
                format(each.effect, form),
                f"{each.low:{form}} to {each.high:{form}}",
                spell_p(each.p_value),
            ]
            for each in listed
        ]
        header = [what, term.name, unit, "95% interval", "p, corrected"]
        title = f"The {what.lower()}s that {term.name} moves most clearly, {_against(term)}"
        return Table(
            title, header, rows, (2, 3, 4), bars=[(e.low, e.effect, e.high) for e in listed]
        )

    return [
        sheet("Item", "Places gained", "+z.2f", term.items[:_MOST_ITEMS]),
        sheet("Pair", "Share", "+z.1%", term.pairs[:_MOST_PAIRS]),
    ]


def _subject(effect: ItemEffect | PairEffect) -> str:
    return effect.item if isinstance(effect, ItemEffect) else f"{effect.above} above {effect.below}"


def _against(term: TermTest) -> str:
    return "per standard deviation" if term.reference is None else f"against “{term.reference}”"


def effects_plot(found: Comparison) -> Plot:
    terms = sorted(found.terms, key=lambda term: -term.effect_size)[:_MOST_TERMS]
    heights = [0.8 + LINE * len(term.items[:_MOST_ITEMS]) for term in terms]

    def draw(figure: "Figure") -> None:
        panels = figure.subplots(len(terms), height_ratios=heights, sharex=True, squeeze=False)[
            :, 0
        ]
        for axes, term in zip(panels, terms, strict=True):
            shown = sorted(term.items[:_MOST_ITEMS], key=lambda each: each.effect)
            for row, each in enumerate(shown):
                colour = BLUE if each.p_value <= _LEVEL else GREY
                axes.plot(
                    [each.low, each.high], [row, row], "-", [each.effect], [row], "o", c=colour
                )
            names = (", ".join(label(x, 30) for x in (e.item, e.level) if x) for e in shown)
            axes.set_yticks(range(len(shown)), list(names))
            axes.axvline(0, color=GREY, linewidth=0.8)
            axes.set_title(
                label(f"{term.name}, {_against(term)}: {p_is(term.p_value)}", 80), size=9.5
            )
        panels[-1].set_xlabel("places gained")

    caption = "What each term moves, with 95% intervals. Blue is clear after correcting p."
    return Plot(8.0, 0.6 + sum(heights), draw, caption)
