"""Among many items: how much likelier a list is to name an item, given the others that it names."""

import numpy as np

from rankkern.learn.rank.residuals import by_item
from rankkern.learn.rank.sample import Voters
from rankkern.preferences.stated import Stated
from rankkern.support.arrays import Floats

LEADING = 20  # of a list's items, so that its cost does not grow with its length squared

_PRIOR_LISTS = 10.0  # so many average lists join those that name an item


class Company:
    def __init__(self, voters: Voters) -> None:
        rows, n = voters.stated.rows, voters.stated.n
        listed = np.zeros(len(rows.members))
        for shape, numbers, _ in rows.by_shape():
            if shape.k < n:
                listed[rows.offsets[numbers, None] + np.arange(min(shape.zones.top, LEADING))] = 1
        lists = by_item(rows, listed, n)
        lists.eliminate_zeros()
        weighted = (lists * voters.mass[:, None]).tocsr()
        naming = weighted.sum(axis=0)
        self._shares = (naming + 0.5) / voters.mass.sum()
        self._say = 1 / (naming + _PRIOR_LISTS)
        self._together = (lists.T @ weighted).tocsr()

    def odds(self, conditions: Stated) -> Floats:
        """[row, item]: the log of a mean, over the row's items, of each one's ratio."""
        rows = conditions.rows
        say = self._say[conditions.rows.members]
        for shape, numbers, _ in rows.by_shape():
            if shape.k < conditions.n:  # to put an item below all the rest is not to choose it
                say[rows.offsets[numbers + 1, None] - 1 - np.arange(shape.zones.bottom)] = 0
        says = by_item(rows, say, conditions.n)
        prior = _PRIOR_LISTS * says.sum(axis=1).clip(1e-300)
        return np.asarray(
            np.log1p((says @ self._together).toarray() / self._shares / prior[:, None])
        )
