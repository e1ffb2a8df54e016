"""Among few items: for each pair, a ridge on the signs of the pairs that share no item with it.

This is ridge regression with Kendall's kernel on the rest of the ranking, solved in its features.
"""

from dataclasses import dataclass

import numpy as np

from rankkern.learn.rank.forecast import Outputs
from rankkern.learn.rank.residuals import pair_residuals
from rankkern.learn.rank.sample import Voters
from rankkern.preferences.stated import Stated
from rankkern.support.arrays import Floats

_PENALTY = 30.0  # for each input, since their number adds noise and not signal


@dataclass(frozen=True)
class PairRidge:
    expected: Floats  # [pair], the mean sign
    slopes: Floats  # [input pair, pair]

    @classmethod
    def fit(cls, voters: Voters, expected: Floats) -> "PairRidge":
        first, second = Outputs(voters.stated.n).pairs
        products = np.zeros((len(first), len(first)))
        stating = np.zeros(len(first))
        for span, piece in voters.stated.pieces(len(first)):
            residuals = pair_residuals(piece, expected)
            products += residuals.T * voters.mass[span] @ residuals
            stating += voters.mass[span] @ (residuals != 0)
        slopes = np.zeros_like(products)
        for pair, items in enumerate(zip(first, second, strict=True)):
            apart = np.flatnonzero(~np.isin(first, items) & ~np.isin(second, items))
            gram = products[np.ix_(apart, apart)] * stating[pair] / voters.mass.sum()
            gram += _PENALTY * len(apart) * np.eye(len(apart))
            slopes[apart, pair] = np.linalg.solve(gram, products[apart, pair])
        return cls(expected, slopes)

    def odds(self, conditions: Stated) -> Floats:
        return pair_residuals(conditions, self.expected) @ self.slopes
