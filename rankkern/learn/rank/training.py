"""Fit the predictors, try them on held-out people and stack them; and price that beforehand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rankkern.learn.folds import Split, make_splits
from rankkern.learn.queries import has_star
from rankkern.learn.rank.columns import (
    ColumnMatrix,
    ColumnRidge,
    Examples,
    Targets,
    centre_count,
    fit_columns,
)
from rankkern.learn.rank.logits import OutputLayout, PairLogits
from rankkern.learn.rank.predictors import LEADING, OF_CONDITIONS, FromRankings, input_count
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
from rankkern.people.points import Points
from rankkern.preferences.choices import is_list
from rankkern.preferences.stated import Stated
from rankkern.rankings.collection import Rankings
from rankkern.spelling import option
from rankkern.support.arrays import Floats, chunks
from rankkern.support.resources import Resources

CELL_BYTES = 400  # for one output of one row: each predictor's log-odds, and their copies

_MOST_EACH = 12  # queries for one held-out person

_PRICED = 500  # conditions, and ten times as many voters


def held_out_count(n: int) -> int:
    """How many held-out people, with two queries each, are enough to fix a few weights."""
    return int(np.clip(10**7 // n, 300, 3000))


def rows_at_once(n: int, memory: int) -> int:
    return max(1, min(1 << 20, memory // (4 * CELL_BYTES)) // max(len(OutputLayout(n)), 16))


def predictor_count(columns: bool, conditioned: bool, kernel: bool) -> int:
    return 2 + 2 * columns + OF_CONDITIONS * conditioned + 2 * kernel


@dataclass(frozen=True, kw_only=True)
class Ranker:
    """A fitted model, on items that are numbered."""

    rankings: FromRankings
    scales: Mapping[str, ScaledColumn]  # how training measured the columns
    columns: tuple[Targets, ColumnRidge] | None
    kernel: ScaledKernel | None
    stacker: Stacker

    @property
    def chosen(self) -> dict[str, str | float]:
        """The settings of the kernel on the columns."""
        if self.columns is None:
            return {}
        ridge = self.columns[1]
        penalty = float(f"{1 / ridge.penalty:.3g}")
        return {"columns": ridge.kernel.family, "rate": ridge.relative_rate, "C": penalty}

    def logits(
        self, conditions: Stated, columns: Mapping[str, ScaledColumn], resources: Resources
    ) -> PairLogits:
        """The log-odds for up to `rows_at_once` rows, from conditions and unscaled columns."""
        parts = [self.rankings.of_everyone(len(conditions))]
        if self.columns:
            targets, ridge = self.columns
            deviations = ridge.deviations(ColumnMatrix.of(columns, self.scales))
            parts.append(targets.odds(deviations, targets.mean))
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
            examples = Examples(inputs, table, sample.weights, sample.units, targets.loss)
            size = centre_count(len(sample), protocol.landmarks)
            rng = protocol.rng(Stream.CENTRES)
            ridge, deviations, means = fit_columns(examples, held_out, size, rng)
            columns = targets, ridge

        def fit_predictors(people: TrainingSet) -> FromRankings:
            drawn = protocol.rng(Stream.VOTERS).permutation(len(people))[: protocol.landmarks]
            voters = people if len(drawn) == len(people) else people.take(drawn)
            return FromRankings.fit(people, conditioned, voters.distinct)

        self._queries: list[tuple[FromRankings, CalibrationQueries]] = []
        each = int(np.clip(2 * held_out_count(sample.n) // max(1, len(held_out)), 1, _MOST_EACH))
        for number, (train, test) in enumerate(splits):
            fitted = fit_predictors(sample.take(train))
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
    for train, test in make_splits(sample, np.arange(len(sample)), protocol.inner_folds, rng):
        # Of a large fold, whole units are held out until they are enough, and the others train.
        units, sizes = np.unique(sample.units[test], return_counts=True)
        turns = rng.permutation(len(units))
        enough = np.searchsorted(sizes[turns].cumsum(), wanted - held_out) + 1
        tried = np.isin(sample.units[test], units[turns[:enough]])
        yield Split(np.union1d(train, test[~tried]), test[tried])
        if (held_out := held_out + int(tried.sum())) >= 0.8 * wanted:
            return


class Cost(NamedTuple):
    seconds: float
    memory: float


def answer_seconds(n: int, rows: float) -> float:
    """The time of the predictors that need no kernel, and of decoding."""
    return rows * (2e-5 + 3e-7 * len(OutputLayout(n)))


def vote_price(
    kernel: ScaledKernel, conditions: Stated, voters: Stated, resources: Resources
) -> tuple[float, float, int]:
    """The seconds to set up, those for each condition and voter, and the kernel's bytes.

    It refuses a kernel that is out of reach.
    """
    some = (x[:: -(-len(x) // most)] for x, most in ((conditions, _PRICED), (voters, 10 * _PRICED)))
    asked, voting = (Rankings.of_rows(x.rows, x.n) for x in some)
    route = kernel.with_widths(Points.of(voting), resources).price(asked, voting, resources.memory)
    cells = min(len(OutputLayout(voters.n)), 20 * voters.rows.lengths.mean())
    each = route.entry_seconds + 1.5e-8 + 2e-10 * cells
    return route.setup_seconds, each, int(route.memory + route.scratch)


def training_cost(
    sample: TrainingSet,
    conditioned: bool,
    kernels: Sequence[ScaledKernel],
    protocol: Protocol,
    resources: Resources,
    folds: int = 1,
    tests: int = 0,
) -> Cost:
    """The time of so many trainings and test questions, and the memory of one, which must fit."""
    people = len(sample)
    stated = sample.distinct.stated
    n = sample.n
    held_out = min(people, held_out_count(n))
    questions = min(16 * people, 3 * held_out_count(n)) if conditioned else 0
    fits = 1 + min(protocol.inner_folds, -(-protocol.inner_folds * held_out // people))
    once = _of_rankings(sample, conditioned)
    columns = _of_columns(sample, held_out, protocol)
    seconds = folds * (fits * once.seconds + columns.seconds)
    seconds += answer_seconds(n, folds * (held_out + questions) + tests)
    held = min(held_out + questions + tests, rows_at_once(n, resources.memory))
    needed = once.memory + columns.memory + CELL_BYTES * len(OutputLayout(n)) * held

    voters = min(len(stated), protocol.landmarks or people)
    tables = 0
    for kernel in kernels:
        setup, each, size = vote_price(
            kernel, _some_conditions(stated, protocol), stated, resources
        )
        seconds += setup + each * voters * (folds * questions + tests)
        tables = max(tables, size)
    ways = [option("landmarks", 256), option("sample")] if sample.columns else [option("sample")]
    what = f"a model of {people:,} people and {n:,} items"
    resources.require(needed + tables, what, f"Raise it, or use {' or '.join(ways)}.")
    return Cost(float(seconds), float(needed + tables))


def _of_rankings(sample: TrainingSet, conditioned: bool) -> Cost:
    stated = sample.distinct.stated
    n = sample.n
    layout = OutputLayout(n)
    width = input_count(n)
    lengths = np.where(layout.by_pair, n, stated.rows.lengths).astype(float)
    members = lengths.sum()
    squares = lengths @ lengths
    seconds = 3e-6 * members + 6e-9 * squares
    if conditioned:
        seconds += 5e-4 * n + 4e-8 * squares + members * (3e-6 * (width < n) + 2e-10 * width**2)

    needed = len(sample) * (200.0 + 80.0 * lengths.mean()) + 100.0 * width * n
    needed += sum(2.0 * shape.k**2 for shape in stated.rows.shapes) + 32 * lengths.max() ** 2
    if layout.by_pair:  # the ballots
        needed += 16.0 * len(layout) * len(stated)
    elif not all(map(is_list, stated.rows.shapes)):  # the wins of every pair
        reaches = np.where(has_star(stated.rows, n), n, lengths)
        needed += 8.0 * n**2 + 64 * min(n**2, lengths @ reaches)
    else:  # the co-occurrences
        needed += 48.0 * min(n**2, np.square(lengths.clip(0, LEADING)).sum())
    return Cost(seconds, needed)


def _of_columns(sample: TrainingSet, held_out: int, protocol: Protocol) -> Cost:
    if not sample.columns:
        return Cost(0, 0)
    people = len(sample)
    layout = OutputLayout(sample.n)
    size = centre_count(people, protocol.landmarks)
    width = len(layout)
    seconds = 0.2 + 6e-9 * min(size, 700) ** 3 + 3e-10 * size**3
    seconds += people * size * (2e-8 + 2e-9 * len(sample.columns) + 5e-11 * (size + width))
    cells = size * (6 * size + 3 * held_out + 4 * width) + 7 * held_out * width
    return Cost(seconds, 8.0 * (cells + 2 * people * width * layout.by_pair))


def _some_conditions(stated: Stated, protocol: Protocol) -> Stated:
    rng = protocol.rng(Stream.CALIBRATION)
    people = rng.integers(len(stated), size=_PRICED // 2)
    one, other = (
        draw(stated, people, rng).conditions for draw in (scattered_queries, leading_queries)
    )
    return Stated(one.rows.followed_by(other.rows), stated.items)
