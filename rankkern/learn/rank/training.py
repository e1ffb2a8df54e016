"""Fit the predictors, try them on held-out people and stack them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rankkern.learn.folds import Split, make_splits
from rankkern.learn.rank.columns import (
    ColumnMatrix,
    ColumnRidge,
    Examples,
    Targets,
    centre_count,
    fit_columns,
)
from rankkern.learn.rank.logits import OutputLayout, PairLogits
from rankkern.learn.rank.predictors import OF_CONDITIONS, FromRankings
from rankkern.learn.rank.stacking import (
    CalibrationQueries,
    HeldOutPairs,
    Stacker,
    blank_queries,
    leading_queries,
    scattered_queries,
)
from rankkern.learn.rank.training_set import TrainingSet
from rankkern.learn.settings import Protocol, Stream
from rankkern.operators import ScaledKernel
from rankkern.people.column_kernel import ScaledColumn
from rankkern.preferences.stated import Stated
from rankkern.support.arrays import Floats, chunks
from rankkern.support.resources import Resources

CELL_BYTES = 400  # for one output of one row: each predictor's log-odds, and their copies

_MOST_EACH = 12  # queries for one held-out person


def held_out_count(n: int) -> int:
    """How many held-out people, with two queries each, are enough to fix a few weights."""
    return int(np.clip(10**7 // n, 300, 3000))


def rows_at_once(n: int, memory: float = np.inf) -> int:
    """So many take at most a quarter of the memory."""
    return max(1, int(min(1 << 20, memory / (4 * CELL_BYTES))) // max(len(OutputLayout(n)), 16))


def predictor_count(columns: bool, conditioned: bool, kernel: bool) -> int:
    return 2 + 2 * columns + OF_CONDITIONS * conditioned + 2 * kernel


@dataclass(frozen=True, kw_only=True)
class Ranker:
    """A fitted model, on items that are numbered."""

    rankings: FromRankings
    scales: Mapping[str, ScaledColumn]  # how training measured the columns
    columns: ColumnRidge | None
    kernel: ScaledKernel | None
    stacker: Stacker

    @property
    def chosen(self) -> dict[str, str | float]:
        """The settings of the kernel on the columns."""
        if (ridge := self.columns) is None:
            return {}
        penalty = float(f"{1 / ridge.penalty:.3g}")
        return {"columns": ridge.kernel.family, "rate": ridge.relative_rate, "C": penalty}

    def logits(
        self, conditions: Stated, columns: Mapping[str, ScaledColumn], resources: Resources
    ) -> PairLogits:
        """The log-odds for up to `rows_at_once` rows, from conditions and unscaled columns."""
        parts = [self.rankings.of_everyone(len(conditions))]
        if ridge := self.columns:
            deviations = ridge.deviations(ColumnMatrix.of(columns, self.scales))
            parts.append(ridge.targets.odds(deviations, ridge.targets.mean))
        if self.rankings.by_item:
            parts.append(self.rankings.of_conditions(conditions))
        if self.kernel:
            parts.append(self.rankings.votes.odds(conditions, self.kernel, resources))
        return self.stacker.logits(conditions, np.concatenate(parts))


class Training:
    """The work that the models of one training set share, whatever their kernel.

    Unless they are `conditioned`, they serve blank conditions alone.
    """

    def __init__(
        self, sample: TrainingSet, conditioned: bool, protocol: Protocol, resources: Resources
    ) -> None:
        self._sample = sample
        self._resources = resources
        splits = list(_inner_splits(sample, protocol))
        held_out = np.concatenate([np.empty(0, np.int64), *(split.test for split in splits)])
        place = np.zeros(len(sample), dtype=np.int64)  # among those held out
        place[held_out] = np.arange(len(held_out))

        columns = None
        if sample.columns and splits:
            targets, table = Targets.of(sample)
            inputs = ColumnMatrix.of(sample.columns, sample.scales)
            examples = Examples(inputs, table, sample.weights, sample.units, targets)
            size = centre_count(len(sample), protocol.landmarks)
            rng = protocol.rng(Stream.CENTRES)
            columns, deviations, means = fit_columns(examples, held_out, size, rng)

        def fit_predictors(people: TrainingSet) -> FromRankings:
            drawn = protocol.rng(Stream.VOTERS).permutation(len(people))[: protocol.landmarks]
            voters = people if len(drawn) == len(people) else people.take(drawn)
            return FromRankings.fit(people, conditioned, voters.distinct)

        self._queries: list[tuple[FromRankings, CalibrationQueries]] = []
        each = int(np.clip(2 * held_out_count(sample.n) // max(1, len(held_out)), 1, _MOST_EACH))
        for number, split in enumerate(splits):
            test = split.test
            fitted = fit_predictors(sample.take(split.train))
            rng = protocol.rng(Stream.CALIBRATION, number)
            kinds = [blank_queries(sample.stated, test, rng)]
            if conditioned:
                kinds.append(scattered_queries(sample.stated, np.repeat(test, each), rng))
                kinds.append(leading_queries(sample.stated, np.repeat(test, -(-each // 3)), rng))
            self._queries += [(fitted, queries) for queries in kinds]

        def odds(fitted: FromRankings, queries: CalibrationQueries) -> Floats:
            parts = [fitted.of_everyone(len(queries.people))]
            at = place[queries.people]
            parts += [targets.odds(deviations[at], means[at])] if columns else []
            parts += [fitted.of_conditions(queries.conditions)] if conditioned else []
            return np.concatenate(parts)

        self._pairs = self._held_out_pairs(odds, predictor_count(bool(columns), conditioned, False))
        self.without_kernel = Ranker(
            rankings=fit_predictors(sample),
            scales=sample.scales,
            columns=columns,
            kernel=None,
            stacker=Stacker.fit(self._pairs),
        )

    def with_kernel(self, kernel: ScaledKernel) -> Ranker:
        def odds(fitted: FromRankings, queries: CalibrationQueries) -> Floats:
            return fitted.votes.odds(queries.conditions, kernel, self._resources)

        votes = self._held_out_pairs(odds, 2)
        pairs = self._pairs._replace(odds=np.hstack([self._pairs.odds, votes.odds]))
        return replace(self.without_kernel, kernel=kernel, stacker=Stacker.fit(pairs))

    def _held_out_pairs(
        self, odds: Callable[[FromRankings, CalibrationQueries], Floats], predictors: int
    ) -> HeldOutPairs:
        none = np.empty(0)
        pieces = [HeldOutPairs(np.empty((0, predictors)), none, none.astype(np.int64), none)]
        step = rows_at_once(self._sample.n, self._resources.memory)
        for fitted, whole in self._queries:
            # However often a person is asked, they count once for each kind of pair.
            weights = self._sample.weights * len(np.unique(whole.people)) / len(whole.people)
            for span in chunks(slice(0, len(whole.people)), step):
                queries = whole.take(span)
                pieces.append(queries.held_out_pairs(odds(fitted, queries), weights))
        return HeldOutPairs(*map(np.concatenate, zip(*pieces, strict=True)))


def _inner_splits(sample: TrainingSet, protocol: Protocol) -> Iterator[Split]:
    """Only as many splits as it takes to hold out enough people."""
    if sample.unit_count() < 2:
        return
    rng = protocol.rng(Stream.INNER_FOLDS)
    wanted = held_out_count(sample.n)
    held_out = 0
    for split in make_splits(sample, np.arange(len(sample)), protocol.inner_folds, rng):
        test = split.test
        # Of a large fold, whole units are held out until they are enough, and the others train.
        units, sizes = np.unique(sample.units[test], return_counts=True)
        turns = rng.permutation(len(units))
        enough = np.searchsorted(sizes[turns].cumsum(), wanted - held_out) + 1
        tried = np.isin(sample.units[test], units[turns[:enough]])
        yield Split(np.union1d(split.train, test[~tried]), test[tried])
        if (held_out := held_out + int(tried.sum())) >= 0.8 * wanted:
            return
