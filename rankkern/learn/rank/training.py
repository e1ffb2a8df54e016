"""Fit the predictors, try them on held-out people, and blend them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from rankkern.learn.protocol import Protocol, Split, make_splits
from rankkern.learn.rank.blend import Blend, Evidence
from rankkern.learn.rank.column_kernel import Coded
from rankkern.learn.rank.column_ridge import ColumnRidge, Examples, centre_count, fit_columns
from rankkern.learn.rank.forecast import Forecast, Outputs
from rankkern.learn.rank.predictors import OF_CONDITIONS, FromRankings, Targets
from rankkern.learn.rank.quiz import Quiz, blank_quiz, leading_quiz, scattered_quiz
from rankkern.learn.rank.sample import Sample
from rankkern.operators.kernel import ScaledKernel
from rankkern.preferences.stated import Stated
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.resources import Resources

CELL_BYTES = 400  # for one output of one row: each predictor's log-odds, and their copies

_MOST_EACH = 12  # questions for one person


def judged_count(n: int) -> int:
    """So many held-out people, with two questions each, are enough to fix a few weights."""
    return int(np.clip(10**7 // n, 300, 3000))


def rows_at_once(n: int, memory: int) -> int:
    return max(1, min(1 << 20, memory // (4 * CELL_BYTES)) // max(len(Outputs(n)), 16))


@dataclass(frozen=True)
class Ranker:
    """A fitted model, on items and columns that are numbered."""

    rankings: FromRankings
    columns: tuple[Targets, ColumnRidge] | None
    kernel: ScaledKernel | None
    blend: Blend

    @property
    def chosen(self) -> dict[str, str | float]:
        """The settings of the kernel on the columns."""
        if self.columns is None:
            return {}
        ridge = self.columns[1]
        penalty = float(f"{1 / ridge.penalty:.3g}")
        return {"columns": ridge.kernel.family, "rate": ridge.relative_rate, "C": penalty}

    def forecast(self, conditions: Stated, columns: Coded | None, resources: Resources) -> Forecast:
        """Call it on `rows_at_once` rows."""
        parts = [self.rankings.of_everyone(len(conditions))]
        if self.columns and columns:
            targets, ridge = self.columns
            parts.append(targets.odds(ridge.deviations(columns), targets.mean))
        if self.rankings.by_item:
            parts.append(self.rankings.of_conditions(conditions))
        if self.kernel:
            parts.append(self.rankings.votes.odds(conditions, self.kernel, resources))
        return self.blend.forecast(conditions, np.concatenate(parts))


def predictor_count(columns: bool, conditioned: bool, kernel: bool) -> int:
    return 2 + 2 * columns + OF_CONDITIONS * conditioned + 2 * kernel


class Training:
    """The work that the models of one training set share, whatever their kernel.

    Unless they are `conditioned`, they serve blank conditions alone.
    """

    def __init__(
        self, sample: Sample, conditioned: bool, protocol: Protocol, resources: Resources
    ) -> None:
        self._sample = sample
        self._resources = resources
        splits = list(inner_splits(sample, protocol))
        judged = np.concatenate([np.empty(0, np.int64), *(split.test for split in splits)])
        place = np.zeros(len(sample), dtype=np.int64)  # among the judged
        place[judged] = np.arange(len(judged))

        columns = None
        if sample.columns is not None and splits:
            targets, table = Targets.of(sample)
            examples = Examples(sample.columns, table, sample.weights, sample.groups, targets.loss)
            size = centre_count(len(sample), protocol.landmarks)
            ridge, deviations, means = fit_columns(examples, judged, size, protocol.random(1, 0, 0))
            columns = targets, ridge

        def fitted_to(people: Sample) -> FromRankings:
            drawn = protocol.random(3, 0, 0).permutation(len(people))[: protocol.landmarks]
            voting = people if len(drawn) == len(people) else people.take(drawn)
            return FromRankings.fit(people, conditioned, voting.voters)

        self._quizzes: list[tuple[FromRankings, Quiz]] = []
        each = int(np.clip(2 * judged_count(sample.stated.n) // max(1, len(judged)), 1, _MOST_EACH))
        for number, (train, test) in enumerate(splits):
            fitted = fitted_to(sample.take(train))
            rng = protocol.random(2, number, 0)
            quizzes = [blank_quiz(sample.stated, test, rng)]
            if conditioned:
                quizzes.append(scattered_quiz(sample.stated, np.repeat(test, each), rng))
                quizzes.append(leading_quiz(sample.stated, np.repeat(test, -(-each // 3)), rng))
            self._quizzes += [(fitted, quiz) for quiz in quizzes]

        def odds(fitted: FromRankings, quiz: Quiz) -> Floats:
            parts = [fitted.of_everyone(len(quiz.people))]
            at = place[quiz.people]
            parts += [targets.odds(deviations[at], means[at])] if columns else []
            parts += [fitted.of_conditions(quiz.conditions)] if conditioned else []
            return np.concatenate(parts)

        self._evidence = self._answers(odds, predictor_count(bool(columns), conditioned, False))
        self.linear = Ranker(fitted_to(sample), columns, None, Blend.fit(self._evidence))

    def with_kernel(self, kernel: ScaledKernel) -> Ranker:
        votes = self._answers(
            lambda fitted, quiz: fitted.votes.odds(quiz.conditions, kernel, self._resources), 2
        )
        evidence = self._evidence._replace(odds=np.hstack([self._evidence.odds, votes.odds]))
        return replace(self.linear, kernel=kernel, blend=Blend.fit(evidence))

    def _answers(self, odds: Callable[[FromRankings, Quiz], Floats], count: int) -> Evidence:
        found = [Evidence(np.empty((0, count)), np.empty(0), np.empty(0, np.int64), np.empty(0))]
        step = rows_at_once(self._sample.stated.n, self._resources.memory)
        for fitted, whole in self._quizzes:
            # However often a person is asked, they count once for each kind of pair.
            weights = self._sample.weights * len(np.unique(whole.people)) / len(whole.people)
            for span in chunks(slice(0, len(whole.people)), step):
                quiz = whole.take(span)
                found.append(quiz.evidence(odds(fitted, quiz), weights))
        return Evidence(*map(np.concatenate, zip(*found, strict=True)))


def splits_of(sample: Sample, folds: int, rng: np.random.Generator) -> list[Split]:
    groups: Ints | None = sample.groups if len(np.unique(sample.groups)) < len(sample) else None
    return make_splits(np.arange(len(sample)), folds, None, groups, rng)


def inner_splits(sample: Sample, protocol: Protocol) -> Iterator[Split]:
    """Only as many as it takes to hold out enough people."""
    if np.ptp(sample.groups) == 0:
        return
    rng = protocol.random(0, 0, 0)
    wanted = judged_count(sample.stated.n)
    judged = 0
    for train, test in splits_of(sample, protocol.inner_folds, rng):
        # Of a large fold, whole groups are tried until they are enough, and the others train.
        groups, sizes = np.unique(sample.groups[test], return_counts=True)
        turns = rng.permutation(len(groups))
        enough = np.searchsorted(sizes[turns].cumsum(), wanted - judged) + 1
        tried = np.isin(sample.groups[test], groups[turns[:enough]])
        yield Split(np.union1d(train, test[~tried]), test[tried])
        if (judged := judged + int(tried.sum())) >= 0.8 * wanted:
            return
