"""The worths, places and head-to-head counts of a `Consensus`."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median

from rankkern.explore.consensus import Consensus
from rankkern.explore.leaderboard import Standing
from rankkern.reports.blocks import Table
from rankkern.reports.names import short_names
from rankkern.reports.wording import format_order, listing, number, of_all, p_is
from rankkern.support.units import counted

MOST_ITEMS_SHOWN = 60

_MOST_CROSSED = 15  # items in a table of items against items or places
_NAME_ROOM = 32  # characters, in such a table
_MOST_SETS = 4
_FEW_UNITS = 30
_FEWEST_TESTED = 6  # units; the signs of fewer cannot give a p-value under 0.05
_UNITS = {"site": "sites", "person": "people", "answer": "answers"}
_VAGUE = 2.5  # times the median width of the intervals
_ROUNDING = 1e-4  # of a worth


def findings(result: Consensus) -> list[str]:
    """What the leaderboard says, in plain words."""
    if not result.leaderboard:
        return ["Nobody puts one item above another."]
    lines = [_no_leader(result) or _leader(result.leaderboard), *_disagreement(result)]
    if result.errors is not None and int(result.errors["count"]) < _FEWEST_TESTED:
        units = _UNITS[str(result.errors["unit"])]
        lines.append(f"It takes {_FEWEST_TESTED} {units} to test that some items are preferred.")
    elif result.p_all_equal is not None:
        verdict = "Some items are" if result.p_all_equal <= 0.05 else "No item is shown to be"
        lines.append(f"{verdict} preferred to others: {p_is(result.p_all_equal)} for “all equal”.")
    if (winner := result.condorcet_winner) is not None:
        lines.append(f"{winner} beats every other item head to head: the Condorcet winner.")
    elif result.kemeny is not None and "partial" not in result.data:
        lines.append("No item beats every other head to head.")
    compared = {each.name for each in result.leaderboard}
    if others := [name for name in result.ranking if name not in compared]:
        lines.append(f"Nobody compared {listing(others)} with anything, so no place is known.")
    return lines + _counting(result)


def order_text(result: Consensus, room: int) -> str:
    """The order; or one for each of the largest sets, if no comparison joins them."""
    if not result.separate:
        return format_order(result.ranking, room)
    sets = list(map(set, result.separate[:_MOST_SETS]))
    orders = [[name for name in result.ranking if name in names] for names in sets]
    more = ["…"] if len(result.separate) > len(sets) else []
    return "; ".join([format_order(order, room // len(sets)) for order in orders] + more)


def _no_leader(result: Consensus) -> str | None:
    """Why no one item leads, if none does."""
    if result.separate:
        return (
            "The comparisons do not connect the items. Worths can be compared only within each "
            f"of {len(result.separate):,} sets."
        )
    highest = result.leaderboard[0].worth
    level = [each.name for each in result.leaderboard if abs(each.worth - highest) < _ROUNDING]
    return f"{listing(level)} share the highest worth." if len(level) > 1 else None


def _leader(standings: Sequence[Standing]) -> str:
    first, *others = standings
    if lucky := [each.name for each in others if each.worth > first.worth + _ROUNDING]:
        return f"{first.name} leads. One answer alone gives {listing(lucky)} a higher worth."
    if first.chance_first is None:
        return f"{first.name} has the highest worth."
    # An item may be "not shown to be behind" only because next to nothing is known of it.
    widths = {each.name: bar(each)[2] - bar(each)[0] for each in standings}
    usual = median(widths.values())
    contenders = [each.name for each in others if each.place_low == 1]
    unplaced = [name for name in contenders if widths[name] > _VAGUE * usual]
    rivals = [name for name in contenders if name not in unplaced]
    sentence = f"{first.name} has the highest worth, and is clearly ahead of the rest."
    if rivals:
        sentence = (
            f"{first.name} has the highest worth, but {listing(rivals)} could be ahead. The chance "
            f"that it truly leads is {_chance(first.chance_first)}."
        )
    if unplaced:
        return f"Too little is known to place {listing(unplaced)}. Otherwise, {sentence}"
    return sentence


def _disagreement(result: Consensus) -> list[str]:
    """One sentence on the first two neighbours in the order that the leaderboard turns round."""
    worths = {each.name: each.worth for each in result.leaderboard}
    places = {name: place for place, name in enumerate(worths)}
    turned = (
        (place, upper, lower)
        for place, (upper, lower) in enumerate(pairwise(result.ranking))
        if places.get(lower, len(places)) < places.get(upper, 0)
        and abs(worths[lower] - worths[upper]) > _ROUNDING
    )
    if result.given is not None or result.rule == "density" or not (pair := next(turned, None)):
        return []
    place, upper, lower = pair
    start = f"The leaderboard has {lower} above {upper}, since a worth weighs every comparison"
    if result.rule == "worth":
        return [f"{start}; the order keeps the head-to-head results that nobody disputes."]
    if place + 1 >= len(result.head_to_head):
        return [f"{start}; the order follows the head-to-head majorities."]
    won, lost = result.head_to_head[place][place + 1], result.head_to_head[place + 1][place]
    outcome = f"{upper} wins" if won > lost else "is level,"
    return [
        f"{start}; the order follows their head-to-head, which {outcome} {won:,.0f}–{lost:,.0f}."
    ]


def _counting(result: Consensus) -> list[str]:
    """How draws were counted, and what the intervals take to be independent."""
    lines = []
    data = result.data
    if draws := data["draws"]:
        if result.answer_kind == "votes":
            share = f"{draws:,} of the {data['answers']:,} votes"
            lines.append(f"Draws count half each way: {share} ({draws / data['answers']:.0%}).")
        else:
            ties = counted(draws, "answer has", "answers have")
            lines.append(f"{ties} tied items, which count as half a win each way.")
    if result.errors is None:
        return lines
    unit = str(result.errors["unit"])
    count = int(result.errors["count"])
    if unit == "answer" and count > 1:
        lines.append("One person gave every answer, so the intervals describe that person alone.")
    elif unit == "person" and data["sites"]:
        lines.append("Everyone is at one site, so the intervals describe that site alone.")
    elif unit == "site" or data["answers"] > data["people"]:
        few = ", and so few make them wide" if count < _FEW_UNITS else ""
        lines.append(f"The intervals rest on {count:,} {_UNITS[unit]}, not on single answers{few}.")
    return lines


def _chance(chance: float | None) -> str:
    if chance is not None and not 0.005 < chance < 0.995:
        return "<1%" if chance < 0.5 else ">99%"
    return number(chance, ".0%")


def bar(item: Standing) -> tuple[float, float, float]:
    low, high = (item.worth if end is None else end for end in (item.worth_low, item.worth_high))
    return low, item.worth, high


def worths_title(result: Consensus) -> str:
    return "Worths" if result.reference is None else f"Worths against {result.reference}"


def worths_table(result: Consensus, most: int = MOST_ITEMS_SHOWN) -> Table:
    title = worths_title(result)
    return standings_table(title, result.leaderboard, result.answer_kind, most, result.separate)


def standings_table(
    title: str,
    standings: Sequence[Standing],
    kind: str = "rankings",
    most: int = MOST_ITEMS_SHOWN,
    separate: Sequence[Sequence[str]] = (),
) -> Table:
    """A leaderboard, without the columns that say nothing of this `kind` of answer."""
    columns: dict[str, Callable[[Standing], str]] = {"Worth": lambda each: f"{each.worth:+z.2f}"}
    if standings[0].chance_first is not None:
        columns["95% interval"] = lambda each: f"{each.worth_low:+z.2f} to {each.worth_high:+z.2f}"
        columns["Places"] = lambda each: "–".join(
            map(str, dict.fromkeys([each.place_low, each.place_high]))
        )
        if _chance(standings[0].chance_first) != ">99%" and not separate:
            columns["Chance first"] = lambda each: _chance(each.chance_first)
    first = {"votes": "Win rate", "screens": "Best"}.get(kind, "Put first")
    columns[first] = lambda each: f"{each.first_share:.1%}"
    if kind == "screens":
        if any(each.last_share != each.place_shares[1] for each in standings):
            columns["Worst"] = lambda each: f"{each.last_share:.1%}"
    elif any(each.first_share + 1e-9 < each.top3_share < 1 - 1e-9 for each in standings):
        columns["Top 3"] = lambda each: f"{each.top3_share:.1%}"
    if len({round(each.answers) for each in standings}) > 1:
        columns[kind.capitalize()] = lambda each: f"{each.answers:,.0f}"
    if set_of := {name: at for at, names in enumerate(separate, start=1) for name in names}:
        columns["Set"] = lambda each: str(set_of[each.name])
    shown = standings[:most]
    rows = [
        [str(place), each.name, *(cell(each) for cell in columns.values())]
        for place, each in enumerate(shown, start=1)
    ]
    return Table(
        title=title + of_all(len(shown), len(standings), "first"),
        header=["", "Item", *columns],
        rows=rows,
        numeric=[0, *range(2, 2 + len(columns))],
        bars=list(map(bar, shown)),
    )


def head_to_head_table(result: Consensus, as_shares: bool = False) -> Table:
    count = min(len(result.head_to_head), _MOST_CROSSED)
    names = short_names(result.ranking[:count], _NAME_ROOM)
    rows = []
    shades = []
    for a, name in enumerate(names.values()):
        shares = [None if a == b else result.pair_shares[a][b] for b in range(count)]
        cells = [
            "" if share is None else f"{share:.0%}" if as_shares else f"{won:,.0f}"
            for share, won in zip(shares, result.head_to_head[a], strict=False)
        ]
        rows.append([str(a + 1), name, *cells])
        shades.append([0.0 if share is None else 2 * share - 1 for share in shares])
    title = "Head to head: how often the row's item beat the column's"
    if as_shares:
        title += (
            ", with ties as half" if result.data["draws"] or "partial" not in result.data else ""
        )
    elif result.data["draws"] and result.answer_kind == "votes":
        title += ", draws aside"
    if any(None in row[:count] for row in result.pair_shares[:count]):
        title += "; blank if they never met"
    return Table(
        title=title + of_all(count, len(result.ranking), "first"),
        header=["", "Item", *(str(b + 1) for b in range(count))],
        rows=rows,
        numeric=[0, *range(2, count + 2)],
        shades=shades,
    )


def places_table(result: Consensus) -> Table:
    shown = result.leaderboard[:_MOST_CROSSED]
    taken = (at for each in shown for at, share in enumerate(each.place_shares) if share > 1e-9)
    width = min(1 + max(taken, default=0), _MOST_CROSSED)
    table = [each.place_shares[:width] for each in shown]
    names = short_names((each.name for each in shown), _NAME_ROOM).values()
    most = max(map(max, table))
    title = "The share who put each item in each place"
    if "partial" in result.data:
        title += ", among the items that they were shown"
    return Table(
        title=title + of_all(len(shown), len(result.leaderboard), "first"),
        header=["Item", *(str(at + 1) for at in range(width))],
        rows=[[name, *(f"{x:.0%}" for x in row)] for name, row in zip(names, table, strict=True)],
        numeric=range(1, width + 1),
        shades=[[share / (most or 1) for share in row] for row in table],
    )


def transfers_table(result: Consensus) -> Table:
    """Where the supporters of each item go next. Call it only if there are `transfers`."""
    shown = result.transfers[:_MOST_CROSSED]
    names = short_names(result.ranking, _NAME_ROOM)
    rows = [
        [
            names[each.item],
            f"{each.ballots:,.0f}",
            ", ".join([f"{names[name]} {share:.0%}" for name, share in each.next.items()][:3]),
            f"{each.none:.0%}",
        ]
        for each in shown
    ]
    width = 4 if any(each.none for each in shown) else 3
    return Table(
        title="Where each item's supporters go next"
        + of_all(len(shown), len(result.transfers), "first"),
        header=["First choice", "Ballots", "Commonest second choices", "None"][:width],
        rows=[row[:width] for row in rows],
        numeric=(1, 3),
    )
