"""Score a method's orders by Kendall's τ, and its probabilities by log loss and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit, log_expit

from rankkern.learn.experiment import Outcome
from rankkern.learn.queries import FEW_ITEMS, Queries
from rankkern.learn.rank.logits import OutputLayout, PairLogits
from rankkern.learn.rank.stacking import blank_queries
from rankkern.preferences.stated import CELLS, Stated, slot_order
from rankkern.support.arrays import Floats, Ints, chunks

BINS = 10  # of confidence, from a half to one


@dataclass
class Scores:
    """Sums over queries, each weighed as its person is."""

    tau: Floats = field(default_factory=lambda: np.zeros(2))  # and the weight
    log_loss: float = 0.0
    # For each bin of confidence: its pairs, their confidence, and those that are right.
    bins: Floats = field(default_factory=lambda: np.zeros((3, BINS)))
    orders: list[Ints] = field(default_factory=list)  # of a whole ranking, only the leading items


class Scorer:
    """Scores any method's answers to some queries against the truth."""

    def __init__(self, queries: Queries, stated: Stated, weights: Floats, rng: np.random.Generator):
        self._truth = stated[queries.people]
        self._weights = weights[queries.people]
        self._asked = queries.asked if queries.asked.size else None
        self._every_pair = self._asked is not None or OutputLayout(stated.n).by_pair
        if self._every_pair:
            everything = np.broadcast_to(np.arange(stated.n), (len(queries.people), stated.n))
            items = everything if self._asked is None else self._asked
            self._slots = np.triu_indices(items.shape[1], 1)
            self._pairs = items[:, self._slots[0]], items[:, self._slots[1]]
        else:  # probabilities are scored on a sample of the pairs
            drawn = blank_queries(stated, queries.people, rng)
            self._pairs = drawn.first, drawn.second
        self._signs = self._truth.signs(*self._pairs)
        said = self._signs != 0
        self._shares = (self._weights / said.sum(axis=1).clip(1))[np.nonzero(said)[0]]

    def orders(self, logits: PairLogits) -> Ints:
        return logits.orders(self._asked)

    def tau(self, orders: Ints) -> float:
        """The weighted sum over the queries."""
        places = orders.argsort(axis=1)  # of the items in ascending order
        if not self._every_pair:
            return float(self._weights / self._truth.pair_counts() @ _balances(self._truth, places))
        gaps = places[:, self._slots[1]] - places[:, self._slots[0]]
        balances = (np.sign(gaps) * self._signs).sum(axis=1)
        return float(self._weights @ (balances / np.abs(self._signs).sum(axis=1)))

    def _odds(self, logits: PairLogits) -> Floats:
        """For each stated pair, the log-odds of the way round that it was stated."""
        return np.asarray((logits.log_odds(*self._pairs) * self._signs)[self._signs != 0])

    def log_loss(self, logits: PairLogits) -> float:
        return -float(self._shares @ log_expit(self._odds(logits)))

    def add(self, logits: PairLogits, scores: Scores) -> None:
        orders = self.orders(logits)
        scores.orders.append(orders[:, : None if self._every_pair else FEW_ITEMS].astype(np.int32))
        scores.tau += self.tau(orders), self._weights.sum()
        scores.log_loss += self.log_loss(logits)
        odds = self._odds(logits)
        confidence = expit(np.abs(odds))
        bins = np.minimum((2 * confidence - 1) * BINS, BINS - 1).astype(np.int64)
        sums = 1, confidence, (np.sign(odds) + 1) / 2
        scores.bins += [np.bincount(bins, self._shares * each, BINS) for each in sums]


def _balances(truth: Stated, places: Ints) -> Floats:
    """Concordant less discordant pairs, where a row that names k items costs k²."""
    balances = np.zeros(len(truth))
    for shape, rows, members in truth.rows.by_shape():
        order = slot_order(shape)
        sides = order[:-1, -1].astype(np.int64) - order[-1, :-1]
        for span in chunks(slice(0, len(rows)), max(1, CELLS // shape.k**2)):
            named_places = places[rows[span, None], members[span]]
            before = named_places[:, :, None] < named_places[:, None, :]
            named = 2 * (before & order[:-1, :-1]).sum(axis=(1, 2)) - order[:-1, :-1].sum()
            unnamed_ahead = named_places - before.sum(axis=1)
            balances[rows[span]] = named + (truth.n - shape.k - 2 * unnamed_ahead) @ sides
    return balances


def outcome_of(name: str, folds: Sequence[Scores], calibration: bool = False) -> Outcome:
    bins = np.sum([each.bins for each in folds], axis=0)
    total, confident, right = bins.sum(axis=1).tolist()
    outcome = Outcome(
        name=name,
        scores=[float(each.tau[0] / each.tau[1]) for each in folds],
        log_loss=sum(each.log_loss for each in folds) / total,
        accuracy=right / total,
        confidence=confident / total,
        _answers=[np.concatenate(each.orders) for each in folds],
    )
    by_bin = [
        {"confidence": sure / weight, "accuracy": hits / weight, "share": weight / total}
        for weight, sure, hits in bins.T.tolist()
        if weight
    ]
    return replace(outcome, calibration=by_bin) if calibration else outcome
