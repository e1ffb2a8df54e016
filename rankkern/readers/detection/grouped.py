"""The layouts in which several rows make a ranking, told from the options or the header."""

from dataclasses import replace

from rankkern.errors import OptionError
from rankkern.readers.columns import index_columns, pick_columns
from rankkern.readers.detection.advice import result_advice
from rankkern.readers.errors import ReadError, as_typed, some
from rankkern.readers.groups import Groups
from rankkern.readers.options import (
    LAYOUT_ROLES,
    LONG_ROLES,
    PAIR_LISTS,
    PAIR_ROLES,
    TRIAL_ROLES,
    Options,
)
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import TELLING, simplified
from rankkern.readers.tables import Table, distinct, paired
from rankkern.spelling import option
from rankkern.support.numbers import is_number

_SIDES = ("left_column", "right_column")
_FORMS = (
    ("long", ("item_column", "rank_column")),
    ("long", ("item_column", "score_column")),
    ("long", ("item_column", *TRIAL_ROLES)),
    ("long", ("item_column", "best_column")),
    ("pairs", (*_SIDES, "outcome_column")),
    ("pairs", (*_SIDES, "score_columns")),
    ("pairs", (*_SIDES, "ticks")),
    ("pairs", ("winner_column", "loser_column", "draws")),
    ("pairs", ("winner_column", "loser_column")),
    ("pairs", (*_SIDES, "win_columns")),
    ("best-worst", TRIAL_ROLES),
    ("best-worst", ("best_column",)),
)


def grouped_schema(
    table: Table, options: Options, given: Schema, notes: list[str]
) -> Schema | None:
    """None unless the options or the header ask for one. `given` has what the options name."""
    layout = _layout_asked(options)
    for role in options.given(*LAYOUT_ROLES):
        layouts = [kind for kind, roles in _FORMS if role in roles]
        if layout not in layouts:
            options.forbid([role], f"it belongs to the {layouts[-1]} layout, not to {layout}")
    if layout not in (None, *dict(_FORMS)):
        return None
    if layout is None and options.given("columns", "cell_separator"):
        return None
    if layout != "best-worst":
        options.forbid(["columns"], f"the {layout} layout has an option for each of its columns")
    if (schema := _form(table, options, layout, given)) is None:
        return None
    if "outcome_column" not in schema.roles:
        options.forbid(["outcomes"], f"it names the codes of {option('outcome_column')}")
    if schema.layout == "best-worst":
        schema = replace(schema, columns=_offered(table, options, schema, notes) + schema.columns)
    if schema.layout == "long" and not schema.ids:
        schema = replace(schema, ids=_assumed_ids(table, schema))
    elif not schema.ids and not schema.people:
        who = f"{option('id_column')} says who gave it"
        notes.append(f"There is no id, so each answer counts as a person; {who}.")
    if len({*schema.columns, *schema.ids}) < len(schema.columns) + len(schema.ids):
        used = schema.roles | schema.lists
        flags = ", ".join(option(role) for role in LAYOUT_ROLES if role in used)
        raise OptionError(f"{option('id_column')}, {flags} must be different columns")
    assumed = {"id_column": schema.ids} if schema.ids and options.id_column is None else {}
    assumed |= {role: [at] for role, at in schema.roles.items() if role not in given.roles}
    if assumed:
        taken = as_typed({role: table.reference(*columns) for role, columns in assumed.items()})
        notes.append(f"Took {taken}.")
    for at in schema.lists.get("draws", ()):
        notes.append(f"The rows that are ticked in {table.quoted(at)} are draws.")
    return schema


def _layout_asked(options: Options) -> str | None:
    if options.layout == "trec" or (options.layout == "best-worst" and options.item_column):
        return "long"
    if options.layout is None and options.given(*LONG_ROLES):
        return "long"
    if options.layout is None and options.given(*PAIR_ROLES, *PAIR_LISTS, "outcomes"):
        return "pairs"
    return options.layout or ("best-worst" if options.given(*TRIAL_ROLES) else None)


def _form(table: Table, options: Options, layout: str | None, given: Schema) -> Schema | None:
    """The first of the forms that has every column asked for, and a header for each other."""
    headers = [simplified(name) for name in table.names]
    ranking = table.sample(headers.index("ranking")) if "ranking" in headers else []
    if layout is None and not all(map(is_number, ranking)):
        return None
    lists = _lists(table, options)
    taken = {*given.ids, *given.people}.union(*given.aside.values(), *lists.values())
    taken |= {at for role, at in given.roles.items() if role != "label"}
    free = {name: at for at, name in enumerate(headers) if at not in taken}
    located = {
        role: [next(free[name] for name in names if name in free)]
        for role, names in TELLING.items()
        if not free.keys().isdisjoint(names)
    }
    located |= {role: [at] for role, at in given.roles.items()} | lists
    sides = [f"winner{headers[located[side][0]]}" for side in _SIDES if side in located]
    if len(sides) == 2 and {*sides} <= free.keys():  # a 0/1 column for each outcome
        located["ticks"] = [free[name] for name in (*sides, "winnertie") if name in free]
    if draws := [free[name] for name in ("tie", "draw", "tied") if name in free]:
        located["draws"] = draws[:1]

    asked = set(options.given(*LAYOUT_ROLES))
    # One column of wins only says how often a row's result came about.
    repeats = ("win_columns",) if len(lists.get("win_columns", ())) == 1 else ()
    # trec_eval goes by the score, and ignores the rank. `best,middle,worst` is an order.
    for kind, form in _FORMS[:: -1 if table.heading.tool == "TREC" else 1]:
        needed = (*form, *repeats)
        allowed = kind == layout or (layout is None and kind != "best-worst")
        if allowed and asked <= {*needed} <= {*located} and len({*needed}) == len(needed):
            single = {role: located[role][0] for role in needed if role in TELLING}
            return replace(
                given,
                layout=kind,
                columns=[at for role in needed for at in located[role]],
                roles=given.roles | single,
                lists={role: located[role] for role in needed if role not in single},
            )
    if layout is None:
        return None
    forms = [form for kind, form in _FORMS if kind == layout and {*form} <= {*LAYOUT_ROLES}]
    forms = [form for form in forms if asked <= {*form}] or forms
    needs = "; or ".join(" and ".join(map(option, form)) for form in forms)
    cause = f"the {layout} layout needs {needs}; the columns are {some(table.names)}"
    if layout == "pairs" and {*_SIDES} == asked:
        pair = [located[side][0] for side in _SIDES]
        if advice := result_advice(table, pair, given.spare(table)):
            raise ReadError("no column is known to say which side won", *advice)
    raise OptionError(cause)


def _lists(table: Table, options: Options) -> dict[str, list[int]]:
    lists = {}
    for role, most in zip(PAIR_LISTS, (2, 3), strict=True):
        if (wanted := getattr(options, role)) is not None:
            lists[role] = pick_columns(table, wanted, [], option(role))
            if not 0 < len(lists[role]) <= most:
                raise OptionError(f"{option(role)} takes at most {most} columns")
    return lists


def _offered(table: Table, options: Options, schema: Schema, notes: list[str]) -> list[int]:
    spare = schema.unclaimed(table)
    picked = [] if options.columns is None else pick_columns(table, options.columns, notes)
    if len(offered := [at for at in picked if at in spare]) < 2:
        raise OptionError(
            f"the best-worst layout needs {option('columns')}, with the two or more that hold the "
            f"items shown; the columns are {some(table.names)}"
        )
    return offered


def _assumed_ids(table: Table, schema: Schema) -> list[int]:
    """A long table cannot do without an id, so the only column left over is that."""
    if table.heading.tool == "TREC":
        queries, tags = (distinct(table.columns[at])[0] for at in (0, 5))
        several = queries.max() < paired(queries, tags).max() < len(table) - 1
        return [5, 0] if several else [0]
    used = schema.used
    index = [at for at in index_columns(table) if at not in used]
    named = [at for at in index if at in table.heading.index and table.names[at]]
    if named and len(Groups.by(table, named).ids) < len(table):
        return named  # unless it only numbers the rows
    aside = {at: role for role, columns in schema.aside.items() for at in columns}
    rest = [at for at in range(len(table.names)) if at not in (*used, *index) and table.sample(at)]
    groups = [at for at in rest if aside.get(at) == "group"]  # which may well be the id
    rest = [at for at in rest if at not in aside] or groups or schema.people
    if len(rest) == 1:
        return rest
    raise OptionError(
        f"the long layout needs {option('id_column')}, with the column or columns (a,b) that say "
        f"which rows make up one ranking; the columns are {some(table.names)}"
    )
