"""Decide which columns hold the rankings, and in which layout."""

import re
from dataclasses import dataclass, field, replace
from itertools import groupby

from rankkern.errors import DataError, OptionError
from rankkern.rankings.faults import shown
from rankkern.readers.columns import (
    bookkeeping_option,
    columns_aside,
    find_column,
    has_column,
    index_column,
    pick_columns,
    simplified,
    some,
    without_old_indices,
    without_write_ins,
)
from rankkern.readers.errors import ReadError
from rankkern.readers.headers import has_notation
from rankkern.readers.items import warn
from rankkern.readers.options import LONG_ROLES, PAIR_ROLES, ROLES, Options
from rankkern.readers.spelling import (
    FILLERS,
    NOT_AVAILABLE,
    is_number,
    place_of,
    place_within,
    rank_in,
)
from rankkern.readers.tables import Lists, Table, as_texts
from rankkern.support.units import flag

# Headers that say what a column of a long or a pairs table is, in order of preference.
_TELLING = {
    "item_column": ("item", "itemid", "choice", "candidate", "alternative", "doc", "docid"),
    "rank_column": ("rank", "position", "place", "ranking"),
    "score_column": ("score", "rating"),
    "left_column": ("left",),
    "right_column": ("right",),
    "outcome_column": ("outcome", "winner"),
    "winner_column": ("winner", "topitem"),
    "loser_column": ("loser", "bottomitem"),
}


@dataclass(frozen=True)
class Plan:
    layout: str
    columns: list[int]  # those that hold the rankings
    roles: dict[str, int]  # by the option's name
    aside: dict[str, list[int]] = field(default_factory=dict)  # what other options name


def make_plan(table: Table, options: Options, notes: list[str]) -> Plan:
    aside = columns_aside(table, options.aside, options.optional)
    owners = {at: option for option, own in aside.items() for at in own}
    return replace(_make_plan(table, options, owners, notes), aside=aside)


def _names_any(table: Table, columns: list[int], items: set[str]) -> bool:
    """Whether a header or a cell holds one of the items, alone or among others."""
    for at in columns:
        column = table.columns[at]
        cells = as_texts(column.names).tolist() if isinstance(column, Lists) else table.sample(at)
        for cell in (table.names[at], table.heading.captions.get(at, ""), *cells):
            if cell in items or ">" in cell or not items.isdisjoint(re.split(r"\s*[;=&]\s*", cell)):
                return True
    return False


def _make_plan(table: Table, options: Options, aside: dict[int, str], notes: list[str]) -> Plan:
    optional = [*options.optional]
    if options.known_items is not None:
        optional += LONG_ROLES + PAIR_ROLES
    roles = {
        role: find_column(table, getattr(options, role), flag(role))
        for role in options.given(*ROLES)
        if role not in optional or has_column(table, getattr(options, role))
    }
    index = index_column(table)
    named_id = [at for at, name in enumerate(table.names) if name.lower() == "id"]
    if named_id:
        roles.setdefault("id_column", named_id[0])
    if options.known_items is not None:
        used = {index, *aside, *(at for role, at in roles.items() if role in ROLES[:4])}
        free = [at for at in range(len(table.names)) if at not in used]
        if not _names_any(table, free, set(options.known_items)):
            notes.append("No column names an item, so every row is read as ranking nothing.")
            return Plan("blank", [], ({} if index is None else {"id_column": index}) | roles)
    if plan := _grouped(table, options, roles, aside, index, notes):
        return plan
    if index is not None:
        roles.setdefault("id_column", index)

    if options.columns is not None:
        candidates = pick_columns(table, options.columns, notes)
    else:
        # A column with no name and no value is only a delimiter at the end of each line.
        named = (bool(name) and not table.heading.numbered for name in table.names)
        candidates = [
            at for at, own in enumerate(named) if at != index and (own or table.sample(at))
        ]
        candidates = without_old_indices(table, without_write_ins(table, candidates, notes), notes)
    taken = set(roles.values()) | aside.keys()
    if not (candidates := [at for at in candidates if at not in taken]):
        raise DataError("no column is left to hold the rankings")
    layout, columns = _wide(table, candidates, options)
    if len(columns) < len(candidates):
        kept = set(columns)
        others = [table.names[at] or str(at + 1) for at in candidates if at not in kept]
        notes.append(f"Set aside as no part of the rankings: {some(others)}.")
        tallies = [name for name in others if bookkeeping_option(name) == "count_column"]
        if tallies and "count_column" not in roles:
            notes.append(f"Each row counts once; --count-column {shown(tallies[0])} weights them.")
    return Plan(layout, columns, roles)


def _grouped(
    table: Table,
    options: Options,
    given: dict[str, int],
    aside: dict[int, str],
    index: int | None,
    notes: list[str],
) -> Plan | None:
    """The plan for `long` or `pairs`, if the options or the header ask for one."""
    layout = "long" if options.layout == "trec" else options.layout
    for own, names in ("long", LONG_ROLES), ("pairs", PAIR_ROLES):
        layout = layout or (own if options.given(*names) else None)
    for own, names in ("long", LONG_ROLES), ("pairs", PAIR_ROLES):
        if layout != own:
            options.forbid(names, f"it belongs to the {own} layout, not to {layout}")
    if layout not in (None, "long", "pairs") or (layout is None and options.columns is not None):
        return None
    options.forbid(["columns"], f"the {layout} layout has an option for each of its columns")

    headers = [simplified(name) for name in table.names]
    ranking = table.sample(headers.index("ranking")) if "ranking" in headers else []
    if layout is None and not all(map(is_number, ranking)):
        return None
    taken = {at for role, at in given.items() if role != "label"} | aside.keys()
    free = {name: at for at, name in enumerate(headers) if at not in taken}
    found = {
        role: next(free[name] for name in names if name in free)
        for role, names in _TELLING.items()
        if not free.keys().isdisjoint(names)
    } | given
    forms = [
        ("long", ("item_column", "rank_column")),
        ("long", ("item_column", "score_column")),
        ("pairs", ("left_column", "right_column", "outcome_column")),
        ("pairs", ("winner_column", "loser_column")),
    ]
    if table.heading.tool == "TREC":  # trec_eval goes by the score, and ignores the rank
        forms.reverse()
        found.setdefault("id_column", 0)
    asked = set(options.given(*LONG_ROLES, *PAIR_ROLES))
    fitting = [f for f in forms if layout in (None, f[0]) and asked <= set(f[1]) <= set(found)]
    if not fitting:
        if layout is None:
            return None
        needs = "; or ".join(" and ".join(map(flag, own)) for kind, own in forms if kind == layout)
        raise OptionError(f"the {layout} layout needs {needs}; the columns are {some(table.names)}")
    layout, needed = fitting[0]
    roles = given | {role: found[role] for role in (*needed, "id_column") if role in found}
    if "id_column" not in roles:
        used = {index, *roles.values()}
        rest = [at for at in range(len(headers)) if at not in used and table.sample(at)]
        groups = [at for at in rest if aside.get(at) == "group"]  # which may well be the id
        rest = [at for at in rest if at not in aside] or groups
        if layout == "pairs":
            rest = [at for at in rest if bookkeeping_option(table.names[at]) != "count_column"]
        if len(rest) == 1:
            roles["id_column"] = rest[0]
        elif layout == "pairs":
            notes.append("There is no id, so each comparison is a ranking; --id-column joins them.")
            if ids := [at for at in rest if bookkeeping_option(table.names[at]) == "id_column"]:
                warn(
                    "each comparison counts as a person of its own; to join one person's, pass "
                    f"--id-column with one of {some(table.names[at] for at in ids)}"
                )
        else:
            raise OptionError(
                f"the {layout} layout needs --id-column, to say which rows make up one ranking; "
                f"the columns are {some(table.names)}"
            )
    used_roles = [role for role in ("id_column", *needed) if role in roles]
    if len({roles[role] for role in used_roles}) < len(used_roles):
        raise OptionError(f"--id-column, {', '.join(map(flag, needed))} must be different columns")
    if assumed := [role for role in used_roles if getattr(options, role) is None]:
        spelt = ", ".join(f"{flag(role)} {shown(table.names[roles[role]])}" for role in assumed)
        notes.append(f"Took {spelt}.")
    return Plan(layout, [roles[role] for role in needed], roles)


def _wide(table: Table, candidates: list[int], options: Options) -> tuple[str, list[int]]:
    layout, picked = options.layout, options.columns is not None
    if layout in ("ranks", "scores"):
        return layout, candidates if picked else _item_columns(table, candidates, options)
    named = [at for at in candidates if table.names[at].lower() == "ranking"]
    if len(named) == 1 and not picked:
        candidates = named
    elif layout != "text" and (places := _place_columns(table, candidates, picked, options)):
        return "order", places
    elif not picked and len(whole := _whole_rankings(table, candidates, layout)) == 1:
        candidates = whole
    if len(candidates) == 1:
        return layout or _layout_of_cells(table, candidates[0]), candidates
    if layout == "text" or len(_whole_rankings(table, candidates, layout)) > 1:
        raise DataError(
            f"none of {some(table.names[at] for at in candidates)} stands out as the column of "
            "rankings; name it with --columns"
        )
    places = candidates if picked else _without_bookkeeping(table, candidates)
    if layout == "order":
        return layout, places
    layout = _layout_of_several(table, places, options)
    narrow = layout == "ranks" and not picked
    return layout, _item_columns(table, candidates, options) if narrow else places


def _without_bookkeeping(table: Table, candidates: list[int]) -> list[int]:
    """A column such as `voter` is no place in an order, unless it holds what the places do."""
    named = {at for at in candidates[:1000] if bookkeeping_option(table.names[at])}
    rest = [at for at in candidates if at not in named]
    if not named or len(rest) < 2:
        return candidates
    items = {cell for at in rest[:1000] for cell in table.sample(at)}
    aside = {at for at in named if items.isdisjoint(table.sample(at))}
    return [at for at in candidates if at not in aside]


def _values(table: Table, at: int, options: Options) -> list[str]:
    cells = table.sample(at)
    return [cell for cell in cells if cell not in NOT_AVAILABLE and cell not in options.markers]


def _is_rank(cell: str) -> bool:
    return is_number(cell) or rank_in(cell) is not None


def _item_columns(table: Table, candidates: list[int], options: Options) -> list[int]:
    """All but the columns of words, which one bad cell does not make a column of numbers."""

    def is_numeric(at: int) -> bool:
        return any(map(_is_rank, _values(table, at, options)))

    def is_blank(at: int) -> bool:
        return all(cell.lower() in FILLERS for cell in _values(table, at, options))

    first = next(filter(is_numeric, candidates), None)
    if first is None:
        return candidates  # the first bad cell makes the best message
    last = next(filter(is_numeric, reversed(candidates)))
    if questions := table.heading.questions:
        _require_one_question(table, list(filter(is_numeric, candidates)))
        candidates = [at for at in candidates if questions.get(at) == questions.get(first)]
    # Words between two items may be an item's column written in some other way.
    return [at for at in candidates if first <= at <= last or is_blank(at)]


def _require_one_question(table: Table, numeric: list[int]) -> None:
    questions = table.heading.questions
    asked = [(question, list(own)) for question, own in groupby(numeric, questions.get)]
    if len(asked) > 1 and any(question for question, _ in asked):
        choices = (
            f"{own[0] + 1}-{own[-1] + 1} for {shown(question)}"
            for question, own in asked
            if question
        )
        raise DataError(
            "it has numbers besides those of one question; pick the ranking's with --columns: "
            + "; ".join(list(choices)[:8])
        )


def _place_columns(
    table: Table, candidates: list[int], picked: bool, options: Options
) -> list[int]:
    """Rank1, Rank2, ... in their own order. Qualtrics numbers a question's items in that way."""
    places = sorted((p, at) for at in candidates if (p := place_of(table.names[at])) is not None)
    if not places and not picked and table.heading.tool != "Qualtrics":
        places = _worded_places(table, candidates, options)
    if table.heading.tool == "Qualtrics" or not len(dict(places)) == len(places) > 1:
        return []
    columns = [at for _, at in places]
    others = sorted(set(candidates) - set(columns))
    if others and picked:
        return []
    items = {cell for at in columns for cell in _values(table, at, options)}
    for at in others:
        if 2 * len(items.intersection(own := set(_values(table, at, options)))) > len(own):
            raise DataError(
                f"the column {shown(table.names[at])} is not named as a place, but holds what "
                "could be items; pick the ranking's columns with --columns, or set it aside with "
                "--id-column, --count-column or --label"
            )
    return columns


def _worded_places(table: Table, candidates: list[int], options: Options) -> list[tuple[int, int]]:
    """Places with more words around them. Over numbers, those could as well be items."""
    if _whole_rankings(table, candidates[:1000], None):
        return []
    questions: dict[str, list[tuple[int, int]]] = {}
    for at in candidates[:1000]:
        found = place_within(table.names[at])
        if found and not any(map(_is_rank, _values(table, at, options)[:1])):
            questions.setdefault(found[0], []).append((found[1], at))
    several = {pattern: own for pattern, own in questions.items() if len(own) > 1}
    if len(several) > 1:
        raise DataError(
            f"it has the places of several questions; pick one with --columns: {some(several)}"
        )
    places = sorted(place for own in questions.values() for place in own) if several else []
    return places if len(dict(places)) == len(places) else sorted(*several.values())


def _whole_rankings(table: Table, candidates: list[int], layout: str | None) -> list[int]:
    """The columns that have a whole ranking in most cells."""

    def is_whole(cell: str) -> bool:
        if layout == "order":
            return ";" in cell
        return has_notation(cell) or (layout is None and cell.endswith(";"))

    return [at for at in candidates if 2 * sum(map(is_whole, own := table.sample(at))) > len(own)]


def _layout_of_cells(table: Table, at: int) -> str:
    cells = table.sample(at)
    if isinstance(table.columns[at], Lists):
        return "order"
    if any(">" in cell for cell in cells):
        return "text"
    if any(";" in cell for cell in cells):
        return "order"
    if table.names[at].lower() == "ranking":
        return "text"
    raise DataError(
        f"the column {shown(table.names[at])} holds neither the notation (a > b) nor lists (a;b); "
        "check --delimiter, or pass --layout"
    )


def _layout_of_several(table: Table, candidates: list[int], options: Options) -> str:
    cells = {at: own for at in candidates[:1000] if (own := _values(table, at, options)[:50])}
    numeric = [at for at, own in cells.items() if 2 * sum(map(is_number, own)) > len(own)]
    ordinal = [at for at, own in cells.items() if 2 * sum(bool(rank_in(c)) for c in own) > len(own)]
    if len(ordinal) > 1:
        return "ranks"
    worded = [set(own) for at, own in cells.items() if at not in numeric]
    sharing = len(set().union(*worded)) < sum(map(len, worded))
    if not numeric or (len(numeric) == 1 < len(worded) and (sharing or len(table) < 3)):
        return "order"
    example = ",".join(cells[at][0] for at in numeric[:4])
    raise ReadError(
        f"the row {example}{',...' * (len(numeric) > 4)} could be an order (item names, best "
        "first), ranks (a column per item, 1 is best) or scores (higher is best); "
        "pass --layout order, --layout ranks or --layout scores",
        [{"layout": layout} for layout in ("order", "ranks", "scores")],
    )
