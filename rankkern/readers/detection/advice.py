"""Tables that need options to be read: which ones, judged by what their columns hold."""

from itertools import combinations, pairwise

from rankkern.readers.checks.places import check_pointers
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.options import Options
from rankkern.readers.spelling import SCORE, TELLING, loosely, mostly, simplified
from rankkern.readers.tables import SAMPLE, Table
from rankkern.support.numbers import is_number

_WIDEST = 60  # columns, among which pairs are looked for


def check_layout(table: Table, ids: list[int], candidates: list[int], options: Options) -> None:
    """Stop at a table of wins, of matches, of trials or of one item a row, taken for a wide one."""
    cells = {at: table.values(at) for at in candidates[:300]}
    numeric = [at for at, listed in cells.items() if listed and all(map(is_number, listed))]
    worded = [at for at, listed in cells.items() if listed and at not in numeric]
    if options.layout is None and _is_square(table) and len(numeric) > 1:
        raise ReadError(
            "its rows and its columns have the same names",
            Advice("if a cell says how often the row beat the column", layout="wins"),
            Advice("if each row ranks the columns, with 1 for the best", layout="ranks"),
        )
    if len(candidates) > _WIDEST:
        return
    if options.layout is None:
        check_pointers(table, candidates, [], options)
        _check_matches(table, worded, candidates)
    if 0 < len(numeric) <= (1 if options.layout else 3):
        _check_long(table, ids, worded, numeric, options)


def _is_square(table: Table) -> bool:
    names = table.names[1:]
    return len(table) == len(names) and {*map(loosely, table.head(0))} <= {*map(loosely, names)}


def _check_matches(table: Table, worded: list[int], candidates: list[int]) -> None:
    """Just two columns share their names, and others say how each meeting ended."""
    names = {at: set(table.sample(at)) for at in worded}
    sides = [
        [left, right]
        for left, right in combinations(worded, 2)
        if 2 * len(names[left] & names[right]) >= min(len(names[left]), len(names[right]))
        if not any(a == b != "" for a, b in table.head_rows([left, right]))
    ]
    if len(sides) != 1 or not (advice := result_advice(table, sides[0], candidates)):
        return
    left, right = map(table.reference, sides[0])
    advice = [Advice(way.when, left_column=left, right_column=right, **way) for way in advice]
    both = " and ".join(map(table.quoted, sides[0]))
    raise ReadError(f"each row seems to be a meeting of {both}", *advice)


def result_advice(table: Table, sides: list[int], candidates: list[int]) -> list[Advice]:
    """The columns that could say which of two sides won."""
    others = [at for at in candidates[:_WIDEST] if at not in sides]
    cells = {at: listed for at in others if (listed := table.values(at))}
    advice = [
        Advice("if that holds the score", score_columns=table.reference(at))
        for at, listed in cells.items()
        if mostly(SCORE.fullmatch, listed)
    ]
    numeric = [at for at, listed in cells.items() if all(map(is_number, listed))]
    for pair in pairwise(numeric):
        values = [set(cells[at]) for at in pair]
        if pair[1] - pair[0] <= 2 and not values[0].isdisjoint(values[1]) and pair[0] > min(sides):
            columns = table.reference(*pair)
            advice.append(Advice("if the higher number wins", score_columns=columns))
            advice.append(Advice("if they count each side's wins", win_columns=columns))
    players = {cell for at in sides for cell in table.sample(at)}
    words = {"left", "right", "tie", "draw", *(simplified(table.names[at]) for at in sides)}
    for at, listed in cells.items():
        if {*listed} <= players or {*map(simplified, listed)} <= words:
            advice.append(Advice("if that names the winner", outcome_column=table.reference(at)))
    return advice


def _check_long(
    table: Table, ids: list[int], worded: list[int], numeric: list[int], options: Options
) -> None:
    """A column of names that keep coming back, beside ids that do, and one of numbers."""

    def recurs(at: int) -> bool:
        distinct = len(set(table.sample(at)))
        return distinct > 1 and 3 * distinct <= 2 * min(len(table), SAMPLE)

    keys = [at for at in (*ids, *worded, *numeric[:-1]) if recurs(at)]
    rows = table.head_rows(keys)
    names = [set(table.sample(at)) for at in worded]
    # Otherwise the rows are people with some facts about them, or have an item in several columns.
    if 10 * len(set(rows)) < 9 * len(rows) or len(set().union(*names)) < sum(map(len, names)):
        return
    items = [at for at in keys if simplified(table.names[at]) in TELLING["item_column"]]
    role = "rank_column" if options.layout == "ranks" else "score_column"
    advice = []
    for item in items or [at for at in keys if at in worded]:
        if not (others := [at for at in keys if at != item]):
            continue
        roles = {"id_column": others[:1], "item_column": [item], role: numeric[-1:]}
        blocks = set(table.head_rows(others[:2]))
        in_blocks = len(set(table.head(others[0]))) < len(blocks) <= len(rows) / 3
        if in_blocks and others[1] in numeric:
            roles |= {"id_column": others[:2], "person_column": others[:1]}
        named = {role: table.reference(*columns) for role, columns in roles.items()}
        when = f"if each {table.quoted(others[0])} ranks them"
        when += ", and higher is better" if role == "score_column" else ""
        advice.append(Advice(when, layout="long", **named))
    if advice:
        raise ReadError("each row seems to hold one item of a ranking, as in a long table", *advice)
