"""The layouts with a ranking in each row, told from headers and from a sample of the cells."""

from rankkern.errors import DataError
from rankkern.readers import spelling
from rankkern.readers.checks import AS_NAMES, AS_RANKS, AS_SCORES
from rankkern.readers.checks.places import check_lists, check_one_list, check_pointers
from rankkern.readers.columns import is_listed, one_group, span_of
from rankkern.readers.detection.advice import check_layout
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.headers import has_notation
from rankkern.readers.layouts.grid import is_grid, ticked_boxes
from rankkern.readers.lists import separator_in
from rankkern.readers.options import Options
from rankkern.readers.spelling import FILLERS, TELLING, is_numeric, loosely, mostly, role_of
from rankkern.readers.tables import Lists, Table
from rankkern.spelling import option
from rankkern.support.numbers import is_number


def wide_columns(
    table: Table, ids: list[int], candidates: list[int], options: Options
) -> tuple[str, list[int]]:
    """The layout, and which of the candidates hold the rankings."""
    layout = options.layout or ("scores" if options.levels else None)
    picked = options.columns is not None
    if len(candidates) == 1 and not picked and _is_lone_value(table, candidates[0]):
        lone = table.quoted(*candidates)
        raise DataError(f"it has a column {lone}, but no item column; see {option('item_column')}")
    overruled = layout not in (None, "ranks", "scores") or (layout and is_listed(options.columns))
    if not overruled and is_grid(table, candidates):
        if layout:
            raise ReadError(
                "it has a 0/1 column for each item and rank",
                Advice(layout="grid"),
                Advice(f"to read them as {layout}", columns=span_of(candidates)),
            )
        layout = "grid"
    if layout == "grid":
        return layout, candidates if picked else ticked_boxes(table, candidates) or candidates
    if options.cell_separator:
        return "order", _list_column(table, candidates, options.cell_separator)
    if layout in ("ranks", "scores"):
        if not picked and len(candidates) < 10:
            check_layout(table, ids, candidates, options)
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
        holding = _whole_rankings(table, candidates, layout) or candidates
        raise ReadError(
            f"none of {table.quoted(*holding)} stands out as the column of rankings",
            *(Advice(columns=table.reference(at)) for at in holding[:8]),
        )
    if not picked and layout is None:
        check_layout(table, ids, candidates, options)
    places = candidates if picked else _without_bookkeeping(table, candidates)
    layout = layout or _layout_of_several(table, places, options)
    if layout == "order" and not is_listed(options.columns):
        check_lists(table, places[:100])
    narrow = layout == "ranks" and not picked
    return layout, _item_columns(table, candidates, options) if narrow else places


def _is_lone_value(table: Table, at: int) -> bool:
    header = spelling.simplified(table.names[at])
    telling = header != "ranking" and header in (*TELLING["rank_column"], *TELLING["score_column"])
    return telling and any(map(is_number, table.sample(at)))


def _list_column(table: Table, candidates: list[int], separator: str) -> list[int]:
    sign = "[" if separator == "json" else separator
    holding = [at for at in candidates if any(sign in cell for cell in table.sample(at))]
    if not holding and len(table) > 2:
        everyone = range(min(len(table.names), 100))
        if others := [at for at in everyone if separator_in(table.sample(at)) == separator]:
            raise ReadError(
                f"no cell under {table.quoted(*candidates)} holds a list",
                *(Advice(columns=table.reference(at)) for at in others[:4]),
            )
    for narrowed in candidates, holding, [at for at in holding if separator_in(table.sample(at))]:
        if len(narrowed) == 1:
            return narrowed
    raise DataError(
        f"{option('cell_separator')} needs one column of lists; pick one of "
        f"{table.quoted(*holding or candidates)} with {option('columns')}"
    )


def _without_bookkeeping(table: Table, candidates: list[int]) -> list[int]:
    """A column such as `voter` is no place in an order, unless it holds what the places do."""
    named = {at for at in candidates[:1000] if role_of(table.names[at])}
    rest = [at for at in candidates if at not in named]
    if not named or len(rest) < 2:
        return candidates
    items = {cell for at in rest[:1000] for cell in table.sample(at)}
    aside = {at for at in named if items.isdisjoint(table.sample(at))}
    return [at for at in candidates if at not in aside]


def _item_columns(table: Table, candidates: list[int], options: Options) -> list[int]:
    """All but the columns of words, which one bad cell does not make a column of numbers."""

    def is_rated(at: int) -> bool:
        cells = table.values(at, options.markers)
        if options.levels:
            return any(loosely(cell) in options.level_of for cell in cells)
        return any(map(is_numeric, cells))

    def is_blank(at: int) -> bool:
        return all(cell.lower() in FILLERS for cell in table.values(at, options.markers))

    first = next(filter(is_rated, candidates), None)
    if first is None:
        return candidates  # the first bad cell makes the best message
    last = next(filter(is_rated, reversed(candidates)))
    if (questions := table.heading.questions) and options.screens:
        return [at for at in candidates if at in questions and (is_rated(at) or is_blank(at))]
    if questions:
        _require_one_question(table, candidates, list(filter(is_rated, candidates)))
        candidates = [at for at in candidates if questions.get(at) == questions.get(first)]
    # Words between two items may be an item's column written in some other way.
    return [at for at in candidates if first <= at <= last or is_blank(at)]


def _require_one_question(table: Table, candidates: list[int], numeric: list[int]) -> None:
    questions = table.heading.questions
    asked = set(map(questions.get, numeric))
    if len(asked) > 1 and any(asked):
        chosen = [at for at in candidates if questions.get(at) and questions[at] in asked]
        each = one_group(chosen, map(questions.__getitem__, chosen))
        if 3 * len(set(map(table.heading.item_name, numeric))) > 2 * len(numeric):
            raise ReadError("it has numbers besides those of one question", *each)
        screens = Advice("if each question is one screen of the same items", screens=True)
        raise ReadError("the same items come in several questions", screens, *each[-1:])


def _place_columns(
    table: Table, candidates: list[int], picked: bool, options: Options
) -> list[int]:
    """Rank1, Rank2, ... in their own order. Qualtrics numbers a question's items in that way."""
    places = sorted(
        (p, at) for at in candidates if (p := spelling.place_of(table.names[at])) is not None
    )
    if not places and not picked and table.heading.tool != "Qualtrics":
        places = _worded_places(table, candidates, options)
    if table.heading.tool == "Qualtrics" or len(places) < 2 or len(dict(places)) < len(places):
        return []
    columns = [at for _, at in places]
    others = sorted(set(candidates) - set(columns))
    if others and picked:
        return []
    items = {cell for at in columns for cell in table.values(at, options.markers)}
    for at in others:
        values = set(table.values(at, options.markers))
        if 2 * len(values & items) > len(values) and not _is_bookkeeping(table, at, values):
            check_pointers(table, columns, others, options)
            raise ReadError(
                f"the column {table.quoted(at)} is not named as a place, but seems to hold items",
                Advice("to leave it out", columns=span_of(columns)),
                Advice("if it is one", layout="order", columns=span_of(sorted([*columns, at]))),
            )
    return columns


def _is_bookkeeping(table: Table, at: int, values: set[str]) -> bool:
    """Where the items are numbers, a ballot's or a batch's may be one of them by chance."""
    counting = table.sample(at) == [str(row + 1) for row in range(max(len(values), 5))]
    return all(map(is_number, values)) and (counting or bool(role_of(table.names[at])))


def _worded_places(table: Table, candidates: list[int], options: Options) -> list[tuple[int, int]]:
    """Places with more words around them. Over numbers, those could as well be items."""
    if _whole_rankings(table, candidates[:1000], None):
        return []
    questions: dict[str, list[tuple[int, int]]] = {}
    for at in candidates[:1000]:
        worded = spelling.place_within(table.names[at])
        first = table.values(at, options.markers)[:1] if worded and not options.layout else []
        if worded and not any(map(is_numeric, first)):
            questions.setdefault(worded[0], []).append((worded[1], at))
    several = {pattern: sorted(own) for pattern, own in questions.items() if len(own) > 1}
    if len(several) > 1:
        patterns = {at: pattern for pattern, own in several.items() for _, at in own}
        advice = one_group(list(patterns), patterns.values())
        raise ReadError("it has the places of several questions", *advice)
    # A place may be worded unlike the rest, as in `Your favourite (1st choice)`.
    places = sorted(place for own in questions.values() for place in own if several)
    return places if len(dict(places)) == len(places) else next(iter(several.values()))


def _whole_rankings(table: Table, candidates: list[int], layout: str | None) -> list[int]:
    """The columns that have a whole ranking in most cells."""

    def is_whole(cell: str) -> bool:
        if layout == "order":
            return ";" in cell
        return has_notation(cell) or (layout is None and cell.endswith(";"))

    return [at for at in candidates if mostly(is_whole, table.sample(at))]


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
    check_one_list(table, at)
    raise DataError(
        f"the column {table.quoted(at)} holds neither the notation (a > b) nor lists (a;b); "
        f"check {option('delimiter')}, or pass {option('layout')} or {option('cell_separator')}"
    )


def _layout_of_several(table: Table, candidates: list[int], options: Options) -> str:
    cells = {at: table.values(at, options.markers)[:50] for at in candidates[:1000]}
    cells = {at: [*map(spelling.without_label, values)] for at, values in cells.items() if values}
    numeric = [at for at, values in cells.items() if mostly(is_number, values)]
    if sum(mostly(spelling.rank_in, values) for values in cells.values()) > 1:
        return "ranks"
    worded = [set(values) for at, values in cells.items() if at not in numeric]
    sharing = len(set().union(*worded)) < sum(map(len, worded))
    if not numeric or (len(numeric) == 1 < len(worded) and (sharing or len(table) < 3)):
        return "order"
    check_lists(table, list(cells)[:100])
    example = ",".join(cells[at][0] for at in numeric[:4])
    advice = [AS_NAMES, AS_RANKS, AS_SCORES]
    if any(spelling.is_fractional(cells[at][0]) for at in numeric):  # no item's name
        del advice[0]
    more = ",..." if len(numeric) > 4 else ""
    raise ReadError(f"numbers such as {example}{more} have several readings", *advice)
