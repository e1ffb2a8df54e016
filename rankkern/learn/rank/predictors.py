"""The predictors that a model blends. Each gives log-odds as [predictor, row, output]."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from rankkern.learn.rank.company import Company
from rankkern.learn.rank.conditions import row_of_member
from rankkern.learn.rank.forecast import Outputs
from rankkern.learn.rank.item_ridge import RANKS, ItemRidge
from rankkern.learn.rank.pair_ridge import PairRidge
from rankkern.learn.rank.residuals import Residuals, by_item, expected_signs, pair_residuals
from rankkern.learn.rank.sample import Sample, Voters
from rankkern.learn.rank.votes import Votes
from rankkern.preferences.stated import Stated, reach
from rankkern.support.arrays import Floats, Ints, ranges

OF_CONDITIONS = 3 + len(RANKS)  # the number of these predictors

_PRIOR_VOTES = 5.0  # on each pair or item, cast as the worths expect
_ODDS_PER_RESIDUAL = 2.0  # the slope of the log-odds in the expected sign, at 0
_LOG_LOSSES = np.logaddexp(0, -np.outer(np.geomspace(1, 12, 40), np.linspace(-2, 2, 2049)))


@dataclass(frozen=True)
class FromRankings:
    """Without `by_item` it serves blank conditions alone."""

    worths: Floats
    majority: Floats  # [output]; among many items, the worths corrected by their mean residuals
    voters: Voters
    by_item: ItemRidge | None = None
    by_pair: PairRidge | None = None

    @classmethod
    def fit(cls, sample: Sample, conditioned: bool, voters: Voters) -> "FromRankings":
        """Everyone is fitted, and the `voters` are kept."""
        worths = sample.worths
        everyone = sample.voters
        outputs = Outputs(sample.stated.n)
        residuals = Residuals.of(everyone.stated.rows, worths)
        if outputs.by_pair:
            gaps = outputs.of_items(worths)
            wins = everyone.stated.wins(everyone.mass)
            sides = np.array([wins[outputs.pairs], wins.T[outputs.pairs]])
            logs = np.log(sides + _PRIOR_VOTES * expit([gaps, -gaps]).clip(1e-9))
            majority = logs[0] - logs[1]
        else:
            rows = residuals.rows
            naming = np.bincount(rows.members, everyone.mass[row_of_member(rows)], len(worths))
            means = everyone.mass @ residuals.matrix() / (naming + _PRIOR_VOTES)
            majority = worths + _ODDS_PER_RESIDUAL * means
        if not conditioned:
            return cls(worths, majority, voters)
        by_pair = PairRidge.fit(everyone, expected_signs(majority)) if outputs.by_pair else None
        return cls(worths, majority, voters, ItemRidge.fit(residuals, everyone.mass), by_pair)

    @cached_property
    def votes(self) -> Votes:
        return Votes(self.voters)

    @cached_property
    def _company(self) -> Company:
        return Company(self.voters)

    def of_everyone(self, count: int) -> Floats:
        """The worths, and the majority."""
        both = np.array([Outputs(len(self.worths)).of_items(self.worths), self.majority])
        return np.repeat(both[:, None], count, axis=1)

    def of_conditions(self, conditions: Stated) -> Floats:
        """The ridges by item, the condition's own residuals, and the ridge by pair or company."""
        assert self.by_item is not None
        own = Residuals.of(conditions.rows, self.worths).matrix()
        scores = np.concatenate([self.by_item.scores(own), own.toarray()[None]])
        last = (self.by_pair or self._company).odds(conditions)
        return np.concatenate([Outputs(conditions.n).of_items(scores), last[None]])

    def plain_ridge(self, conditions: Stated) -> Floats:
        """[row, output]: the worths and the ridge by item, with no weights to learn."""
        worths = Outputs(conditions.n).of_items(self.worths)
        return np.asarray(worths + _ODDS_PER_RESIDUAL * self.of_conditions(conditions)[0])


@dataclass(frozen=True)
class Targets:
    """How the answers of a regression on people's residuals become log-odds."""

    expected: Floats  # [output], the sign that was subtracted
    scales: Floats  # the share of people who state a pair, or an item's mean square
    mean: Floats
    by_pair: bool

    @classmethod
    def of(cls, sample: Sample) -> tuple["Targets", Any]:
        """Also the residuals to regress on, as [person, output]. Among many items it is sparse."""
        outputs = Outputs(sample.stated.n)
        shares = sample.weights / sample.weights.sum()
        table: Any
        if outputs.by_pair:
            expected = expected_signs(outputs.of_items(sample.worths))
            table = pair_residuals(sample.stated, expected)
            scales = shares @ np.abs(sample.stated.signs(*outputs.pairs))
        else:
            table = _item_targets(sample)
            expected = np.zeros(len(outputs))
            scales = shares @ (table * table)
        return cls(expected, scales.clip(1 / len(sample)), shares @ table, outputs.by_pair), table

    def odds(self, deviations: Floats, means: Floats) -> Floats:
        """Two predictors, from a regression's deviations from `means`."""
        ratios = deviations / self.scales
        if self.by_pair:  # the second is the predicted sign itself
            return np.array([ratios, self.expected + means / self.scales + ratios])
        # For an item that few lists name, the ratio is the change in its chance of being named.
        return np.array([np.sign(ratios) * np.log1p(np.abs(ratios)), deviations])

    def loss(
        self, deviations: Floats, means: Floats, table: Floats, weights: Floats, outputs: Ints
    ) -> float:
        """For pairs, the log loss once the predicted signs are scaled as well as they can be.

        Squared error would count an answer beyond ±1 as wrong, and so shun the smoother kernels.
        """
        if not self.by_pair:
            return float(weights @ np.square(means + deviations - table).sum(axis=1))
        predicted = self.expected[outputs] + (means + deviations) / self.scales[outputs]
        bins = np.rint((predicted * np.sign(table)).clip(-2, 2) * 512 + 1024).astype(np.int64)
        totals = np.bincount(bins.ravel(), (weights[:, None] * (table != 0)).ravel(), 2049)
        return float((_LOG_LOSSES @ totals).min())


def _item_targets(sample: Sample) -> Any:
    """Each named item's residual, and its lead over the unnamed ones if the row has a `*`."""
    rows, n = sample.stated.rows, sample.stated.n
    sums = Residuals(rows, sample.worths).sums
    reaches = np.zeros(len(rows))
    for shape, numbers, _ in rows.by_shape():
        leads = np.repeat([1, 0, -1], shape.zones) * (n - shape.k)
        sums[ranges(rows.offsets[numbers], rows.lengths[numbers])] += np.tile(leads, len(numbers))
        reaches[numbers] = reach(shape, n)
    return by_item(rows, sums / (reaches[row_of_member(rows)] - 1), n)
