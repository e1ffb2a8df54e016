"""Ids that name something else than the layout takes them to, and judges whom nobody has named."""

import math

import numpy as np

from rankkern.rankings.faults import shown
from rankkern.rankings.rows import Rows
from rankkern.readers.checks.repeats import check_comparisons, repeats
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.groups import Entries, Groups, People
from rankkern.readers.items import alike, warn_of_similar
from rankkern.readers.options import Options
from rankkern.readers.schema import Schema
from rankkern.readers.spelling import PERSON_HEADERS, is_fractional, mostly, role_of, simplified
from rankkern.readers.tables import Table, distinct, paired, select
from rankkern.support.arrays import Ints

_WEIGHTS = ("weight", "weights", "wt", "wgt", "w", "n")
_TYPED_IDS = 50_000  # more are a machine's, and so have no slips of the hand
_VOTES = 50_000  # among which a judge is looked for
_FEWEST_JUDGES = 5  # fewer values are more likely conditions or results
_REPEATED_RESULTS = 20  # pairs of equal votes, which do not all share a judge by chance
_DESIGN_EFFECT = 1.25  # at which an interval of 95% covers 92%


def check_ids(
    entries: Entries, people: People, schema: Schema, options: Options, answers: Rows
) -> None:
    table = entries.table
    if entries.groups is not None:
        _check_long_ids(table, entries.groups, schema, options)
    elif schema.layout in ("pairs", "best-worst") and not schema.people:
        rows = entries.rows[entries.faults.kept(len(entries.rows))]
        if len(people) == len(table) and not options.given("id_column", "site_column"):
            _check_judges(table, schema, options, answers, rows[:_VOTES])
        if people.groups is not None:
            check_comparisons(table, people.groups, schema, options, answers, rows)
    if people.groups is not None and len(people) <= _TYPED_IDS:
        noun = "people" if people.give_several else "rankings"
        warn_of_similar(list(dict.fromkeys(people.groups.ids)), noun)


def check_assumed_id(table: Table, schema: Schema, owners: Ints, items: Ints) -> None:
    """Of a long table, whose only spare column could as well be a weight or a season."""
    at = schema.ids[0]
    if table.names[at].lower() == "id" or len(schema.ids) > 1:
        return
    name = table.reference(at)
    weighs = simplified(name) in _WEIGHTS or role_of(name) == "count_column"
    if weighs or mostly(is_fractional, table.sample(at)):
        cause = "seems to weight the rows"
    elif 3 * repeats(owners, items).sum() > len(items):
        cause = "has several rankings of the same items for each of its values"
    else:
        return
    raise ReadError(
        f"no column says which rows make up one ranking, since {table.quoted(at)} {cause}",
        Advice("if it does name the rankings", id_column=name),
    )


def _check_long_ids(table: Table, groups: Groups, schema: Schema, options: Options) -> None:
    """Of a long table, whose `id` may only number its rows, or be spelt in two ways."""
    spare = schema.spare(table)
    if options.id_column is None and spare and len(groups.ids) == len(table) > 2:
        raise ReadError(
            f"no two rows share their {table.quoted(*schema.ids)}, so each would rank one item",
            *(Advice(id_column=table.reference(at)) for at in spare[:4]),
        )
    sizes = np.bincount(groups.of_row)
    usual = np.bincount(sizes, sizes).argmax()  # the size of the rankings that hold most rows
    for spellings in alike(groups.ids) if len(sizes) <= _TYPED_IDS else ():
        if sizes[spellings].sum() == usual:
            both = " and ".join(shown(groups.ids[group]) for group in spellings[:2])
            cause = f"{both} seem to be one ranking's id; spell it in one way"
            raise ReadError(cause, place=groups.place(table, spellings[1]))


def _check_judges(
    table: Table, schema: Schema, options: Options, answers: Rows, rows: Ints
) -> None:
    """Each vote counts as another person's, which is wrong if a column says who gave several.

    The column is never taken unasked, since it could as well be a season or a prompt. `rows` has
    the table's row for each of the first answers.
    """
    label = schema.roles.get("label")
    columns = [*schema.spare(table)[:50], *([] if label is None else [label])]
    if not columns or not len(rows):
        return
    answers = answers.take(np.arange(len(rows)))
    wanted = np.isin(np.arange(len(table)), rows)
    places = np.cumsum(wanted)[rows] - 1
    effects = {}
    for at in columns:
        codes, values = distinct(select(table.columns[at], wanted))
        is_named = simplified(table.names[at]).removesuffix("id") in PERSON_HEADERS
        if is_named and 1 < len(values) < len(codes):
            effects[at] = math.inf
        elif "score_columns" in schema.lists or mostly(is_fractional, table.sample(at)):
            continue
        elif _FEWEST_JUDGES <= len(values) < len(codes):
            effects[at] = _design_effect(answers, codes[places])
    suspects = [at for at in effects if effects[at] > _DESIGN_EFFECT]
    suspects.sort(key=effects.__getitem__, reverse=True)
    if suspects and suspects[0] in schema.unclaimed(table):
        names = list(map(table.reference, suspects[:3]))
        raise ReadError(
            f"the answers that share their {table.quoted(suspects[0])} do not seem independent, "
            "so errors would be too small",
            *(Advice("if that says who gave them", id_column=name) for name in names),
            Advice("if it only groups them", site_column=names[0]),
            *([Advice("to count each by itself", label=names[0])] if label is None else []),
        )


def _design_effect(answers: Rows, judges: Ints) -> float:
    """How many times more the items' wins vary between judges than independent votes would.

    It is 1 where chance could explain that, or where `judges` rather describes the winner, the
    loser or the two together. A screen counts as a vote between its two ends.
    """
    winners = answers.members[answers.offsets[:-1]]
    losers = answers.members[answers.offsets[1:] - 1]
    results = paired(winners, losers)
    if _pairs(paired(judges, results)) == _pairs(results) > _REPEATED_RESULTS:
        return 1.0
    low, high = np.sort([winners, losers], axis=0)
    is_draw = np.array([len(shape.sizes) == 1 for shape in answers.shapes])[answers.shape_ids]
    won = np.where(is_draw, 0, np.sign(losers - winners))  # by `low`
    pair = paired(low, high)
    surprise = won - (np.bincount(pair, won) / np.bincount(pair))[pair]
    sums = np.bincount(paired(np.r_[judges, judges], np.r_[low, high]), np.r_[surprise, -surprise])
    effect = float(sums @ sums / (2 * surprise @ surprise or 1))
    fewer, more = sorted(_pairs(paired(judges, side)) / _pairs(side) for side in (winners, losers))
    return effect if effect > 1 + 5 / math.sqrt(len(sums)) and more <= 1.5 * fewer else 1.0


def _pairs(codes: Ints) -> int:
    """How many pairs of entries are equal, plus one."""
    sizes = np.bincount(codes)
    return 1 + int(sizes @ (sizes - 1)) // 2
