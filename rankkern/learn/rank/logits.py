"""What a predictor says of some rows: the log-odds of any pair, and the order that they favour."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import isotonic_regression

from rankkern.learn.queries import FEW_ITEMS
from rankkern.preferences.stated import Stated, slot_order
from rankkern.search.kemeny import best_orders, obeying
from rankkern.support.arrays import Flags, Floats, Ints

_EXACT_ITEMS = 14  # in one strongly connected component; larger ones are searched
_RESTARTS = 20


@dataclass(frozen=True)
class OutputLayout:
    """What a predictor gives for each row: a number for each pair a < b, or for each item."""

    n: int

    @property
    def by_pair(self) -> bool:
        return self.n <= FEW_ITEMS

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        first, second = np.triu_indices(self.n, 1)
        return first, second

    def __len__(self) -> int:
        return self.n * (self.n - 1) // 2 if self.by_pair else self.n

    def of_items(self, scores: Floats) -> Floats:
        return scores[..., self.pairs[0]] - scores[..., self.pairs[1]] if self.by_pair else scores

    def gaps(self, values: Floats, first: Ints, second: Ints) -> Floats:
        """From values [..., row, output] to [..., row, pair], for pairs [row, pair]."""
        rows = np.arange(values.shape[-2])[:, None]
        if not self.by_pair:
            return np.asarray(values[..., rows, first] - values[..., rows, second])
        low = np.minimum(first, second)
        high = np.maximum(first, second)
        at = low * (2 * self.n - low - 3) // 2 + high - 1
        return np.asarray(np.sign(second - first) * values[..., rows, at % len(self)])


@dataclass(frozen=True)
class PairLogits:
    """A pair with an item that the condition names is better known, so it has its own log-odds."""

    conditions: Stated
    unnamed: Floats  # [row, output], for pairs of which the condition names neither
    named: Floats  # for the others

    @cached_property
    def is_named(self) -> Flags:
        rows = self.conditions.rows
        flags = np.zeros((len(rows), self.conditions.n), dtype=np.bool_)
        flags[rows.row_of_member, rows.members] = True
        return flags

    def log_odds(self, first: Ints, second: Ints) -> Floats:
        """That `first` is above `second`, for pairs [row, pair] that the conditions leave open."""
        layout = OutputLayout(self.conditions.n)
        rows = np.arange(len(self.conditions))[:, None]
        gaps = layout.gaps(self.unnamed, first, second)
        touched = self.is_named[rows, first] | self.is_named[rows, second]
        if touched.any():
            return np.where(touched, layout.gaps(self.named, first, second), gaps)
        return gaps

    def orders(self, items: Ints | None = None) -> Ints:
        """All items, in an order that keeps the condition; or `items`, which it must not name.

        Among few items it is the order with the most pairs right, in expectation.
        """
        count = len(self.conditions)
        n = self.conditions.n
        keep = items is None
        items = np.arange(n) if items is None else items
        items = np.broadcast_to(items, (count, items.shape[-1]))
        if not OutputLayout(n).by_pair:
            scores = self._merged() if keep else np.take_along_axis(self.unnamed, items, 1)
            return np.take_along_axis(items, np.argsort(-scores, axis=1, kind="stable"), 1)
        size = items.shape[1]
        odds = self.log_odds(np.repeat(items, size, axis=1), np.tile(items, size))
        margins = np.tanh(odds / 2).reshape(count, size, size)
        ahead = self.conditions.ahead() if keep else np.zeros(margins.shape, dtype=np.bool_)
        margins[ahead], margins[ahead.mT] = 1, -1
        # Where the likelier ways round form no cycle, counting each item's wins finds that order.
        places = np.argsort(-np.sign(margins).sum(axis=2), axis=1, kind="stable")
        place_of = places.argsort(axis=1)
        upset = (place_of[:, :, None] < place_of[:, None, :]) & (margins < 0)
        if len(hard := np.flatnonzero(upset.any(axis=(1, 2)))):
            places[hard] = best_orders(margins[hard], ahead[hard], _EXACT_ITEMS, _RESTARTS).orders
        return np.take_along_axis(items, places, 1)

    def best_unnamed(self, count: int, barred: Ints) -> Ints:
        """The leading items among those that each row does not name and that are not `barred`."""
        if OutputLayout(self.conditions.n).by_pair:
            orders = self.orders()
            named = np.take_along_axis(self.is_named, orders, 1)
            return np.take_along_axis(orders, np.argsort(named, 1, kind="stable")[:, :count], 1)
        scores = np.where(self.is_named, np.inf, -self.unnamed)
        scores[:, barred] = np.inf
        return np.argsort(scores, axis=1, kind="stable")[:, :count]

    def _merged(self) -> Floats:
        """Scores that keep the condition. The named and the unnamed items each have an order.

        Pooling the scores that contradict either order, and then sorting, is the merge with the
        largest sum of log-odds.
        """
        scores = self.unnamed.copy()
        n = self.conditions.n
        for shape, rows, members in self.conditions.rows.by_shape():
            if not shape.k:
                continue
            ahead = np.ascontiguousarray(slot_order(shape)[:-1, :-1])
            top, free, _ = shape.zones
            for row, named in zip(rows, members, strict=True):
                named_scores = self.named[row]
                others = np.flatnonzero(~self.is_named[row])
                others = others[np.argsort(-self.unnamed[row, others], kind="stable")]
                named = named[obeying(np.argsort(-named_scores[named], kind="stable"), ahead)]
                middle = np.concatenate([named[top : top + free], others])
                pooled = [
                    isotonic_regression(-named_scores[part]).x for part in np.split(middle, [free])
                ]
                middle = middle[np.argsort(np.concatenate(pooled), kind="stable")]
                scores[row, np.r_[named[:top], middle, named[top + free :]]] = -np.arange(n)
        return scores
