"""The layouts with a ranking in each row, told from headers and from a sample of the cells."""

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.readers.checks.places import check_lists, check_one_list, check_pointers
from rankkern.readers.columns import is_listed, some, span_of, spans
from rankkern.readers.detection.advice import check_layout
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.headers import has_notation
from rankkern.readers.layouts.grid import is_grid, ticked_boxes
from rankkern.readers.lists import separator_in
from rankkern.readers.options import Options
from rankkern.readers.spelling import (
    FILLERS,
    TELLING,
    bookkeeping_option,
    is_fractional,
    mostly,
    place_of,
    place_within,
    rank_in,
    simplified,
)
from rankkern.readers.tables import Lists, Table
from rankkern.spelling import option
from rankkern.support.numbers import is_number


def wide_columns(
    table: Table, ids: list[int], candidates: list[int], options: Options
) -> tuple[str, list[int]]:
    """The layout, and which of the candidates hold the rankings."""
    layout = options.layout
    picked = options.columns is not None
    if len(candidates) == 1 and not picked and _is_lone_value(table, candidates[0]):
        header = table.names[candidates[0]]
        raise DataError(
            f"it has a column {shown(header)}, but no item column; see {option('item_column')}"
        )
    overruled = layout not in (None, "ranks", "scores") or (layout and is_listed(options.columns))
    if not overruled and is_grid(table, candidates):
        if layout:
            raise ReadError(
                "it has a 0/1 column for each item and rank",
                [
                    Advice(layout="grid"),
                    Advice(f"to read them as {layout}", columns=span_of(candidates)),
                ],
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
            f"none of {some(table.names[at] for at in holding)} stands out as the column of "
            "rankings",
            [Advice(columns=table.reference(at)) for at in holding[:8]],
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
    header = simplified(table.names[at])
    telling = header != "ranking" and header in (*TELLING["rank_column"], *TELLING["score_column"])
    return telling and any(map(is_number, table.sample(at)))


def _list_column(table: Table, candidates: list[int], separator: str) -> list[int]:
    sign = "[" if separator == "json" else separator
    holding = [at for at in candidates if any(sign in cell for cell in table.sample(at))]
    if not holding and len(table) > 2:
        everyone = range(min(len(table.names), 100))
        if others := [at for at in everyone if separator_in(table.sample(at)) == separator]:
            raise ReadError(
                f"no cell under {some(table.names[at] for at in candidates)} holds a list",
                [Advice(columns=table.reference(at)) for at in others[:4]],
            )
    for narrowed in candidates, holding, [at for at in holding if separator_in(table.sample(at))]:
        if len(narrowed) == 1:
            return narrowed
    raise DataError(
        f"{option('cell_separator')} needs one column of lists; pick one of "
        f"{some(table.names[at] for at in holding or candidates)} with {option('columns')}"
    )


def _without_bookkeeping(table: Table, candidates: list[int]) -> list[int]:
    """A column such as `voter` is no place in an order, unless it holds what the places do."""
    named = {at for at in candidates[:1000] if bookkeeping_option(table.names[at])}
    rest = [at for at in candidates if at not in named]
    if not named or len(rest) < 2:
        return candidates
    items = {cell for at in rest[:1000] for cell in table.sample(at)}
    aside = {at for at in named if items.isdisjoint(table.sample(at))}
    return [at for at in candidates if at not in aside]


def _is_rank(cell: str) -> bool:
    return is_number(cell) or rank_in(cell) is not None


def _item_columns(table: Table, candidates: list[int], options: Options) -> list[int]:
    """All but the columns of words, which one bad cell does not make a column of numbers."""

    def is_numeric(at: int) -> bool:
        return any(map(_is_rank, table.values(at, options.markers)))

    def is_blank(at: int) -> bool:
        return all(cell.lower() in FILLERS for cell in table.values(at, options.markers))

    first = next(filter(is_numeric, candidates), None)
    if first is None:
        return candidates  # the first bad cell makes the best message
    last = next(filter(is_numeric, reversed(candidates)))
    if (questions := table.heading.questions) and options.screens:
        return [at for at in candidates if at in questions and (is_numeric(at) or is_blank(at))]
    if questions:
        _require_one_question(table, candidates, list(filter(is_numeric, candidates)))
        candidates = [at for at in candidates if questions.get(at) == questions.get(first)]
    # Words between two items may be an item's column written in some other way.
    return [at for at in candidates if first <= at <= last or is_blank(at)]


def _require_one_question(table: Table, candidates: list[int], numeric: list[int]) -> None:
    questions = table.heading.questions
    asked = dict.fromkeys(map(questions.get, numeric))
    if len(asked) > 1 and any(asked):
        captions = [table.heading.captions.get(at, table.names[at]) for at in numeric]
        if 3 * len(set(captions)) <= 2 * len(captions):
            advice = [Advice("if each question is one screen of the same items", screens=True)]
            cause = "the same items come in several questions"
            first = [at for at in candidates if questions.get(at) == questions.get(numeric[-1])]
            raise ReadError(cause, [*advice, Advice("for one of them", columns=span_of(first))])
        chosen = [at for at in candidates if questions.get(at) and questions[at] in asked]
        raise ReadError(
            "it has numbers besides those of one question",
            [
                Advice(f"for {shown(question)}", columns=span)
                for question, span in spans(chosen, [questions[at] for at in chosen]).items()
            ],
        )


def _place_columns(
    table: Table, candidates: list[int], picked: bool, options: Options
) -> list[int]:
    """Rank1, Rank2, ... in their own order. Qualtrics numbers a question's items in that way."""
    places = sorted((p, at) for at in candidates if (p := place_of(table.names[at])) is not None)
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
                f"the column {shown(table.names[at])} is not named as a place, but holds what "
                "could be items",
                [
                    Advice("to leave it out", columns=span_of(columns)),
                    Advice(
                        "if it is a place", layout="order", columns=span_of(sorted([*columns, at]))
                    ),
                ],
            )
    return columns


def _is_bookkeeping(table: Table, at: int, values: set[str]) -> bool:
    """Where the items are numbers, a ballot's or a batch's may be one of them by chance."""
    counting = table.sample(at) == [str(row + 1) for row in range(max(len(values), 5))]
    return all(map(is_number, values)) and (counting or bool(bookkeeping_option(table.names[at])))


def _worded_places(table: Table, candidates: list[int], options: Options) -> list[tuple[int, int]]:
    """Places with more words around them. Over numbers, those could as well be items."""
    if _whole_rankings(table, candidates[:1000], None):
        return []
    questions: dict[str, list[tuple[int, int]]] = {}
    for at in candidates[:1000]:
        worded = place_within(table.names[at])
        if worded and (
            options.layout or not any(map(_is_rank, table.values(at, options.markers)[:1]))
        ):
            questions.setdefault(worded[0], []).append((worded[1], at))
    several = {pattern: question for pattern, question in questions.items() if len(question) > 1}
    if len(several) > 1:
        advice = [
            Advice(
                f"for {shown(pattern)}", columns=",".join(str(at + 1) for _, at in sorted(places))
            )
            for pattern, places in several.items()
        ]
        raise ReadError("it has the places of several questions", advice)
    places = (
        sorted(place for question in questions.values() for place in question) if several else []
    )
    return places if len(dict(places)) == len(places) else sorted(*several.values())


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
        f"the column {shown(table.names[at])} holds neither the notation (a > b) nor lists (a;b); "
        f"check {option('delimiter')}, or pass {option('layout')} or {option('cell_separator')}"
    )


def _layout_of_several(table: Table, candidates: list[int], options: Options) -> str:
    cells = {at: table.values(at, options.markers)[:50] for at in candidates[:1000]}
    cells = {at: values for at, values in cells.items() if values}
    numeric = [at for at, values in cells.items() if mostly(is_number, values)]
    if sum(mostly(rank_in, values) for values in cells.values()) > 1:
        return "ranks"
    worded = [set(values) for at, values in cells.items() if at not in numeric]
    sharing = len(set().union(*worded)) < sum(map(len, worded))
    if not numeric or (len(numeric) == 1 < len(worded) and (sharing or len(table) < 3)):
        return "order"
    check_lists(table, list(cells)[:100])
    example = ",".join(cells[at][0] for at in numeric[:4])
    advice = [
        Advice("if they are names of items, best first", layout="order"),
        Advice("if they are the items' ranks, and 1 is best", layout="ranks"),
        Advice("if they are scores, and higher is better", layout="scores"),
    ]
    if any(is_fractional(cells[at][0]) for at in numeric):  # no item's name
        del advice[0]
    more = ",..." if len(numeric) > 4 else ""
    raise ReadError(f"numbers such as {example}{more} have several readings", advice)
