"""How much each item counts in `trend`, and each pair of items in `precedence`.

Often a few items, and a few of their pairs, decide most of the value. Once they are known, fewer
trials settle their order, and the other items may be moved freely.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled

_ITEM_PRIOR = 1.3  # as strong as so many trials' evidence on one item

# A pair's own factor has a log-normal prior with a mean of 1, here on a grid.
_DEVIATES = np.linspace(-2.5, 3.5, 9)[:, None]
_CHANCES = np.exp(-(_DEVIATES**2) / 2)
_FACTORS = np.exp(2 * _DEVIATES) / np.average(np.exp(2 * _DEVIATES), weights=_CHANCES)


@dataclass(frozen=True)
class Relevance:
    """A pair counts as the product of its own factor and those of its two items."""

    items: Floats
    pairs: Floats  # in the order of `np.triu_indices`

    @classmethod
    def equal(cls, n: int) -> "Relevance":
        return cls(np.ones(n), np.ones(n * (n - 1) // 2))

    def pair_shares(self) -> Floats:
        first, second = np.triu_indices(len(self.items), 1)
        products = self.items[first] * self.items[second] * self.pairs
        return np.asarray(products / products.sum())

    @cached_property
    def _lengths(self) -> Floats:
        """Scaled so that the `trends` of a random order have a mean squared length of 1."""
        lengths = np.sqrt(self.items)
        spreads = 2 * (self.items.sum() - self.items) + (lengths.sum() - lengths) ** 2
        return np.asarray(lengths / (self.items @ spreads / 3) ** 0.25)

    def trends(self, orders: Ints) -> Floats:
        """Each item's length times how much more length lies before it than after it.

        A weighted sum of the jobs' finishing times has this form. Equal lengths give Spearman's.
        """
        return _trends(orders, self._lengths)

    def updated(
        self, places: Ints, whitener: Floats, scores: Floats, trend: float, precedence: float
    ) -> "Relevance":
        """One damped step towards what these trials support, given the two components' weights.

        `places` is [item, trial], and `whitener` the inverse Cholesky factor of their covariance.
        """
        n = len(places)
        first, second = np.triu_indices(n, 1)
        trends = self.trends(places.T.argsort(axis=1)).T
        features = np.vstack([trends, np.sign(places[second] - places[first])], dtype=np.float32)
        whitened = blas.strmm(1.0, whitener.T, features.T, trans_a=True, overwrite_b=True).T
        variances = np.r_[np.full(n, trend), precedence * self.pair_shares()]
        # What each feature fits, and what it would by chance. MacKay's update makes them equal.
        fitted = variances * (whitened @ (whitener @ scores).astype(np.float32)) ** 2
        expected = variances * np.vecdot(whitened, whitened)
        item_fitted, item_expected = (
            each[:n] + np.bincount(first, each[n:], n) + np.bincount(second, each[n:], n)
            for each in (fitted, expected)
        )
        ratios = (item_fitted + _ITEM_PRIOR / self.items) / (
            item_expected + _ITEM_PRIOR * self.items
        )
        pairs = _pair_factors(self.pairs, fitted[n:], expected[n:])
        return Relevance(self.items * np.sqrt(ratios), np.sqrt(self.pairs * pairs))


@compiled
def _trends(orders: Ints, lengths: Floats) -> Floats:
    out = np.empty(orders.shape)
    for row in range(len(orders)):
        balance = -lengths.sum()
        for item in orders[row]:
            out[row, item] = lengths[item] * (balance + lengths[item])
            balance += 2 * lengths[item]
    return out


def _pair_factors(factors: Floats, fitted: Floats, expected: Floats) -> Floats:
    """The factors under which each coefficient has the mean that the heavy-tailed prior gives it.

    As in expectation propagation, a pair is judged by what the rest of the model leaves to it.
    """
    expected = expected.clip(1e-30, 0.999)
    squared_z = fitted / expected / (1 - expected)
    kept = 1 / (1 + _FACTORS * (expected / (1 - expected) / factors))  # of the prior's variance
    posterior = _CHANCES * np.sqrt(kept) * np.exp((kept[-1] - kept) * squared_z / 2)
    return np.asarray((posterior * kept * _FACTORS).sum(axis=0) / (posterior * kept).sum(axis=0))
