"""The layouts in which several rows make a ranking, told from the options or the header."""

from dataclasses import replace

from rankkern.errors import OptionError
from rankkern.rankings.faults import shown
from rankkern.readers.columns import (
    TELLING,
    bookkeeping_option,
    index_columns,
    pick_columns,
    simplified,
    some,
)
from rankkern.readers.groups import Groups
from rankkern.readers.items import warn
from rankkern.readers.options import LONG_ROLES, PAIR_ROLES, TRIAL_ROLES, Options, read_option
from rankkern.readers.schema import Schema
from rankkern.readers.tables import Table, distinct, paired
from rankkern.support.numbers import is_number

_ROLES_OF = {"long": LONG_ROLES, "pairs": PAIR_ROLES, "best-worst": TRIAL_ROLES}
_FORMS = (
    ("long", ("item_column", "rank_column")),
    ("long", ("item_column", "score_column")),
    ("pairs", ("left_column", "right_column", "outcome_column")),
    ("pairs", ("winner_column", "loser_column")),
    ("best-worst", TRIAL_ROLES),
)


def grouped_schema(
    table: Table, options: Options, given: Schema, notes: list[str]
) -> Schema | None:
    """None unless the options or the header ask for one. `given` has what the options name."""
    layout = "long" if options.layout == "trec" else options.layout
    layout = layout or next(
        (own for own, roles in _ROLES_OF.items() if options.given(*roles)), None
    )
    for own, roles in _ROLES_OF.items():
        if layout != own:
            options.forbid(roles, f"it belongs to the {own} layout, not to {layout}")
    if layout not in (None, *_ROLES_OF) or (
        not layout and options.given("columns", "cell_separator")
    ):
        return None
    if layout != "best-worst":
        options.forbid(["columns"], f"the {layout} layout has an option for each of its columns")
    if (schema := _form(table, options, layout, given)) is None:
        return None
    if schema.layout == "best-worst":
        schema = replace(schema, columns=_offered(table, options, schema, notes) + schema.columns)
    schema = replace(schema, ids=schema.ids or _assumed_ids(table, schema, notes))
    if len({*schema.columns, *schema.ids}) < len(schema.columns) + len(schema.ids):
        flags = ", ".join(
            read_option(role) for role in _ROLES_OF[schema.layout] if role in schema.roles
        )
        raise OptionError(f"--id-column, {flags} must be different columns")
    assumed = {"id_column": schema.ids} if schema.ids and options.id_column is None else {}
    assumed |= {role: [at] for role, at in schema.roles.items() if role not in given.roles}
    if assumed:
        spelt = (
            f"{read_option(r)} {shown(','.join(table.names[at] for at in own))}"
            for r, own in assumed.items()
        )
        notes.append(f"Took {', '.join(spelt)}.")
    return schema


def _form(table: Table, options: Options, layout: str | None, given: Schema) -> Schema | None:
    headers = [simplified(name) for name in table.names]
    ranking = table.sample(headers.index("ranking")) if "ranking" in headers else []
    if layout is None and not all(map(is_number, ranking)):
        return None
    taken = {
        *given.ids,
        *given.people,
        *(at for role, at in given.roles.items() if role != "label"),
    }
    taken |= {at for own in given.aside.values() for at in own}
    free = {name: at for at, name in enumerate(headers) if at not in taken}
    found = {
        role: next(free[name] for name in names if name in free)
        for role, names in TELLING.items()
        if not free.keys().isdisjoint(names)
    } | given.roles
    asked = set(options.given(*LONG_ROLES, *PAIR_ROLES, *TRIAL_ROLES))
    # trec_eval goes by the score, and ignores the rank. `best,middle,worst` is an order.
    for own, needed in _FORMS[:: -1 if table.heading.tool == "TREC" else 1]:
        if (layout == own or (not layout and own != "best-worst")) and asked <= {*needed} <= {
            *found
        }:
            roles = given.roles | {role: found[role] for role in needed}
            return replace(given, layout=own, columns=[found[role] for role in needed], roles=roles)
    if layout in (None, "pairs") and {"left_column", "right_column"} <= found.keys():
        sides = {role: found[role] for role in ("left_column", "right_column")}
        ticks = [f"winner{name}" for name in (*(headers[at] for at in sides.values()), "tie")]
        if {*ticks[:2]} <= free.keys():  # a 0/1 column for each outcome
            picked = [*sides.values(), *(free[name] for name in ticks if name in free)]
            return replace(given, layout="pairs", columns=picked, roles=given.roles | sides)
    if layout is None:
        return None
    needs = "; or ".join(
        " and ".join(map(read_option, own)) for kind, own in _FORMS if kind == layout
    )
    raise OptionError(f"the {layout} layout needs {needs}; the columns are {some(table.names)}")


def _offered(table: Table, options: Options, schema: Schema, notes: list[str]) -> list[int]:
    spare = set(schema.spare(table)).difference(*schema.aside.values())
    picked = [] if options.columns is None else pick_columns(table, options.columns, notes)
    if len(offered := [at for at in picked if at in spare]) < 2:
        raise OptionError(
            "the best-worst layout needs --columns, with the two or more that hold the items "
            f"shown; the columns are {some(table.names)}"
        )
    return offered


def _assumed_ids(table: Table, schema: Schema, notes: list[str]) -> list[int]:
    if table.heading.tool == "TREC":
        queries, tags = (distinct(table.columns[at])[0] for at in (0, 5))
        several = queries.max() < paired(queries, tags).max() < len(table) - 1
        return [5, 0] if several else [0]
    used = schema.used
    index = [at for at in index_columns(table) if at not in used]
    aside = {at: name for name, columns in schema.aside.items() for at in columns}
    rest = [at for at in range(len(table.names)) if at not in (*used, *index) and table.sample(at)]
    if schema.layout != "long":
        if not schema.people:
            _note_missing_id(table, [at for at in rest if at not in aside], notes)
        return []
    named = [at for at in index if at in table.heading.index and table.names[at]]
    if named and len(Groups.by(table, named).ids) < len(table):
        return named  # unless it only numbers the rows
    groups = [at for at in rest if aside.get(at) == "group"]  # which may well be the id
    rest = [at for at in rest if at not in aside] or groups or schema.people
    if len(rest) == 1:
        return rest
    raise OptionError(
        "the long layout needs --id-column, with the column or columns (a,b) that say which "
        f"rows make up one ranking; the columns are {some(table.names)}"
    )


def _note_missing_id(table: Table, spare: list[int], notes: list[str]) -> None:
    notes.append("There is no id, so each row is a person; --id-column says who gave which.")
    kinds = {at: bookkeeping_option(table.names[at]) for at in spare}
    for at in [at for at, kind in kinds.items() if kind == "count_column"][:1]:
        notes.append(f"Each row counts once; --count-column {shown(table.names[at])} weights them.")
    if people := [at for at in spare if kinds[at] == "id_column"]:
        warn(
            "each row counts as a person of its own; if one of "
            f"{some(table.names[at] for at in people)} says who gave it, pass it as --id-column"
        )
