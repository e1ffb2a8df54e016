"""For each item, a ridge from a person's ranking without that item to the item's residual."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from rankkern.learn.rank.conditions import row_of_member
from rankkern.learn.rank.residuals import Residuals
from rankkern.preferences.stated import CELLS
from rankkern.support.arrays import Floats, chunks, groups_of

RANKS = (2, 5, 12)

_PENALTY = 10.0
_MOST_INPUTS = 128  # with more items, the inputs are the residuals' leading directions
_DIRECTIONS = 48


def input_count(n: int) -> int:
    return n if n <= _MOST_INPUTS else _DIRECTIONS


@dataclass(frozen=True)
class ItemRidge:
    directions: Floats  # [item, input]
    slopes: Floats  # [input, item]

    @classmethod
    def fit(cls, residuals: Residuals, weights: Floats) -> "ItemRidge":
        rows = residuals.rows
        n = len(residuals.worths)
        matrix = residuals.matrix()
        width = input_count(n)
        row_of = row_of_member(rows)
        directions = np.eye(n, width)
        if width < n:
            from sklearn.utils.extmath import randomized_svd

            weighted = (matrix * np.sqrt(weights)[:, None]).tocsr()
            found = randomized_svd(weighted, width, random_state=0)[2].T
            directions = np.pad(found, ((0, 0), (0, width - found.shape[1])))
        slopes = np.zeros((width, n))
        step = max(1, CELLS // max(width, int(rows.lengths.max())))
        for item, members in groups_of(rows.members):
            gram = _PENALTY * np.eye(width)
            moments = np.zeros(width)
            for span in chunks(slice(0, len(members)), step):
                people = row_of[members[span]]
                rest = residuals.less(people, members[span] - rows.offsets[people])
                roots = np.sqrt(weights[people])
                inputs = roots[:, None] * (rest @ directions if width < n else rest.toarray())
                gram += inputs.T @ inputs
                moments += (roots * matrix.data[members[span]]) @ inputs
            slopes[:, item] = np.linalg.solve(gram, moments)
        return cls(directions, slopes)

    @cached_property
    def _tastes(self) -> tuple[Floats, Floats]:
        """The eigenvalues, largest first, and eigenvectors of the slopes' symmetric part."""
        square = self.slopes @ self.directions
        values, vectors = np.linalg.eigh((square + square.T) / 2)
        return values[::-1][: RANKS[-1]], self.directions @ vectors[:, ::-1][:, : RANKS[-1]]

    def scores(self, residuals: csr_array) -> Floats:
        """[predictor, row, item]: the ridge, and then its leading parts.

        Those let an item that few people ranked borrow from the items that go with it.
        """
        values, vectors = self._tastes
        along = residuals @ vectors * values
        parts = (along[:, :rank] @ vectors[:, :rank].T for rank in RANKS)
        return np.array([residuals @ self.directions @ self.slopes, *parts])
