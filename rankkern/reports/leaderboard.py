"""The worths, places and head-to-head counts of a `Consensus`."""

from rankkern.explore.consensus import Consensus
from rankkern.explore.leaderboard import Standing
from rankkern.reports.names import short_names
from rankkern.reports.page import Table
from rankkern.reports.wording import listing, number, of_all, p_is, stopped
from rankkern.support.units import counted

MOST_ITEMS_SHOWN = 60

_MOST_CROSSED = 15  # items in a table of items against items or places


def findings(found: Consensus) -> list[str]:
    """In plain words."""
    if not found.leaderboard:
        return ["Nobody puts one item above another."]
    lines = [_leader(found)]
    if found.p_all_equal is not None:
        verdict = "Some items are" if found.p_all_equal <= 0.05 else "No item is shown to be"
        lines.append(f"{verdict} preferred to others: {p_is(found.p_all_equal)} for “all equal”.")
    if (winner := found.condorcet_winner) is not None:
        lines.append(f"{winner} beats every other item head to head: the Condorcet winner.")
    elif found.kemeny is not None:
        lines.append("No item is seen to beat every other head to head.")
    if found.separate:
        sets = "; ".join(listing(names) for names in found.separate[:4])
        lines.append(
            f"The comparisons do not connect the items. Worths can be compared only within each "
            f"of {len(found.separate):,} sets: {sets}{'; …' * (len(found.separate) > 4)}."
        )
    compared = {each.name for each in found.leaderboard}
    if others := [name for name in found.ranking if name not in compared]:
        lines.append(f"Nobody compared {listing(others)} with anything, so no place is known.")
    return lines


def _leader(found: Consensus) -> str:
    first, *others = found.leaderboard
    if first.chance_first is None:
        return f"{first.name} has the highest worth."
    rivals = [each.name for each in others if each.place_low == 1]
    if not rivals:
        return stopped(f"{first.name} has the highest worth, clearly ahead of {others[0].name}")
    return (
        f"{first.name} has the highest worth, but {listing(rivals)} could be ahead. The chance "
        f"that it truly leads is {_chance(first.chance_first)}."
    )


def _chance(chance: float | None) -> str:
    if chance is not None and not 0.005 < chance < 0.995:
        return "<1%" if chance < 0.5 else ">99%"
    return number(chance, ".0%")


def bar(item: Standing) -> tuple[float, float, float]:
    low, high = (item.worth if end is None else end for end in (item.worth_low, item.worth_high))
    return low, item.worth, high


def worths_sheet(found: Consensus, most: int = MOST_ITEMS_SHOWN) -> Table:
    shown = found.leaderboard[:most]
    partial = "partial" in found.data
    rows = [
        [
            str(place),
            each.name,
            f"{each.worth:+z.2f}",
            f"{number(each.worth_low, '+z.2f')} to {number(each.worth_high, '+z.2f')}",
            "–".join(number(end, "d") for end in dict.fromkeys([each.place_low, each.place_high])),
            _chance(each.chance_first),
            f"{each.first_share:.1%}",
            f"{each.top3_share:.1%}",
            *[f"{each.people:,.0f}"] * partial,
        ]
        for place, each in enumerate(shown, start=1)
    ]
    header = ["", "Item", "Worth", "95% interval", "Places", "Chance first", "Put first", "Top 3"]
    title = "Worths" + of_all(len(shown), len(found.leaderboard), "first")
    title += "; shares are among those who were shown the item" * partial
    numeric = [0, *range(2, 9)]
    bars = list(map(bar, shown))
    return Table(title, header + ["People"] * partial, rows, numeric, bars=bars)


def head_to_head_sheet(found: Consensus, as_shares: bool = False) -> Table:
    count = min(len(found.head_to_head), _MOST_CROSSED)
    names = short_names(found.ranking[:count], 28)
    rows = []
    shades = []
    for a, name in enumerate(names.values()):
        duels = [(found.head_to_head[a][b], found.head_to_head[b][a]) for b in range(count)]
        cells = [
            "" if not won + lost else f"{won / (won + lost):.0%}" if as_shares else f"{won:,.0f}"
            for won, lost in duels
        ]
        rows.append([str(a + 1), name, *cells])
        shades.append([(won - lost) / (won + lost or 1) for won, lost in duels])
    who = "Of those who compared the two, the share" if as_shares else "Head to head: the people"
    title = f"{who} who put the row's item above the column's"
    title += of_all(count, len(found.ranking), "first")
    header = ["", "Item", *(str(b + 1) for b in range(count))]
    return Table(title, header, rows, [0, *range(2, count + 2)], shades=shades)


def places_sheet(found: Consensus) -> Table:
    shown = found.leaderboard[:_MOST_CROSSED]
    taken = (at for each in shown for at, share in enumerate(each.place_shares) if share > 1e-9)
    width = min(1 + max(taken, default=0), _MOST_CROSSED)
    table = [each.place_shares[:width] for each in shown]
    names = short_names((each.name for each in shown), 28).values()
    most = max(map(max, table))
    rows = [[name, *(f"{x:.0%}" for x in own)] for name, own in zip(names, table, strict=True)]
    title = "The share who put each item in each place"
    title += ", among the items that they were shown" if "partial" in found.data else ""
    if len(shown) < len(found.leaderboard):
        title += f" (the first {counted(len(shown), 'item')})"
    header = ["Item", *(str(at + 1) for at in range(width))]
    shades = [[share / (most or 1) for share in own] for own in table]
    return Table(title, header, rows, range(1, len(header)), shades=shades)
