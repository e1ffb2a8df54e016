"""Notice that a file holds answers for several queries or contests, before they are pooled."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rankkern.errors import DataError
from rankkern.people.columns import Column
from rankkern.people.population import Population
from rankkern.rankings.rows import Rows
from rankkern.spelling import option
from rankkern.support.arrays import Array, Ints

_FEWEST_ITEMS = 8
_EXCLUSIVE = 0.9  # the share of the items that only one of a column's values names


def check_one_question(
    population: Population, columns: Mapping[str, Array], advice: str | None = None
) -> None:
    """Refuse the answers if each value of some column has its own items.

    Pooled, a top-k list would put its items above those of every other query. Chains and votes
    claim no such thing, so they are refused only if not one item joins the values.
    """
    rows = population.rankings.rows
    named = np.count_nonzero(np.bincount(rows.members))
    lists = any(shape.above and shape.k < named - 1 for shape in rows.shapes)
    if named < _FEWEST_ITEMS or (not lists and _connected(rows)):
        return
    rows = rows.take(population.answer_kinds)
    for name, cells in columns.items():
        codes = Column.of(name, cells, population.ids, categorical=True).codes
        values = len(np.unique(codes))
        # A column with a value for each row names people, unless it is a TREC run's query.
        if values < 2 or (2 * values > len(codes) and name != "qid"):
            continue
        if have_own_items(rows, codes[population.answer_rows], _EXCLUSIVE if lists else 1.0):
            unranked = f" with {option('unranked', 'unknown')}" if lists else ""
            advice = advice or (
                f"Pass {option('by', name)}{unranked} for a result for each, or name a "
                f"{option('method')} to pool them."
            )
            raise DataError(
                f"each of the {values:,} values of {name!r} has its own items, so these look like "
                f"separate queries or contests. {advice}"
            )


def _connected(rows: Rows) -> bool:
    """Whether rows that share items join all the named ones."""
    firsts = rows.members[rows.offsets[:-1].repeat(rows.lengths)]
    size = rows.members.max() + 1
    links = coo_array((np.ones(len(firsts), np.bool_), (firsts, rows.members)), (size, size))
    return not np.ptp(connected_components(links, connection="weak")[1][rows.members])


def have_own_items(rows: Rows, codes: Ints, share: float = _EXCLUSIVE) -> bool:
    """Whether that share of the named items is named by rows of just one code."""
    owners = codes.repeat(rows.lengths)
    some_owner = np.zeros(rows.members.max(initial=0) + 1, codes.dtype)
    some_owner[rows.members] = owners
    named = np.count_nonzero(np.bincount(rows.members))
    shared = np.count_nonzero(np.bincount(rows.members[owners != some_owner[rows.members]]))
    return bool(named - shared >= share * named)
