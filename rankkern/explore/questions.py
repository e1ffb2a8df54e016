"""Notice that a file holds lists for several queries or contests, before they are pooled."""

from collections.abc import Mapping

import numpy as np

from rankkern.errors import DataError
from rankkern.people.columns import Column
from rankkern.rankings.collection import Rankings
from rankkern.spelling import option
from rankkern.support.arrays import Array

_FEWEST_ITEMS = 8
_EXCLUSIVE = 0.9  # the share of the items that only one of a column's values names


def check_one_question(
    data: Rankings, columns: Mapping[str, Array], advice: str | None = None
) -> None:
    """Refuse top-k lists if each value of some column has its own items.

    Pooled, each list would put its items above those of every other query. Chains claim no such
    thing, and their leaderboard says which items are not connected.
    """
    answers = data.given
    rows = answers.rows
    named = len(np.unique(rows.members))
    lists = any(shape.above and shape.k < named - 1 for shape in rows.shapes)
    if not lists or named < _FEWEST_ITEMS:
        return
    for name, cells in columns.items():
        codes = Column.of(name, cells, data.ids, categorical=True).codes
        values = len(np.unique(codes))
        # A column with a value for each row names people, unless it is a TREC run's query.
        if values < 2 or (2 * values > len(data) and name != "qid"):
            continue
        cells_named = np.unique(
            codes[answers.person].repeat(rows.lengths) * data.n_items + rows.members
        )
        if np.count_nonzero(np.bincount(cells_named % data.n_items) == 1) >= _EXCLUSIVE * named:
            advice = advice or (
                f"Pass {option('by', name)} with {option('unranked', 'unknown')} for a result for "
                f"each, or name a {option('method')} to pool them."
            )
            raise DataError(
                f"each of the {values:,} values of {name!r} has its own items, so these look like "
                f"separate queries or contests. {advice}"
            )
