"""The simple methods that a model is compared with, on the same folds and questions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from rankkern.learn.rank.column_ridge import dense
from rankkern.learn.rank.exam import Exam, Marker, Marks
from rankkern.learn.rank.forecast import Forecast, Outputs
from rankkern.learn.rank.predictors import FromRankings, Targets
from rankkern.learn.rank.residuals import Residuals
from rankkern.learn.rank.sample import Sample
from rankkern.preferences.stated import Stated
from rankkern.support.arrays import Floats, Ints, chunks

Method = Callable[[Exam], Floats]  # log-odds, as [question, output]

MOST_SEARCHED = 10_000  # the people among whom neighbours are sought, or from whom a tree grows
TREES = 100

_NEIGHBOURS = (1, 3, 10, 30, 100, 300)
_SURENESSES = (0.5, 0.75, 0.9, 0.99)
_TRIALS = 400  # the questions on which those two are chosen
_BLOCK = 1 << 20


def from_rankings(fitted: FromRankings) -> dict[str, Method]:
    methods: dict[str, Method] = {"worths": lambda exam: fitted.of_everyone(len(exam.people))[0]}
    if Outputs(len(fitted.worths)).by_pair:
        methods["majority"] = lambda exam: fitted.of_everyone(len(exam.people))[1]
    if fitted.by_item:
        methods["ridge"] = lambda exam: fitted.plain_ridge(exam.conditions)
    return methods


class _Regression:
    """Averages the residuals of some training people, with weights that depend on the question."""

    sureness = 0.99  # what a unanimous sign is taken for

    def __init__(self, everyone: Sample, train: Ints, worths: Floats, rng: np.random.Generator):
        self._everyone = everyone
        self._worths = worths
        self._members = np.sort(rng.permutation(train)[:MOST_SEARCHED])
        self._pool = everyone.take(self._members)
        self._targets, self._table = Targets.of(self._pool)

    def _odds(self, says: Any) -> Floats:
        """`says` is [question, member of the pool]."""
        says = says * self._pool.weights
        targets = self._targets
        deviations = dense(says @ self._table) / says.sum(axis=1)[:, None] - targets.mean
        ratios, signs = targets.odds(deviations, targets.mean)
        if targets.by_pair:
            return np.asarray(2 * np.arctanh(self.sureness * signs.clip(-1, 1)))
        return np.asarray(self._worths + ratios)


class Neighbours(_Regression):
    """The nearest by their columns and by the cosine of their residuals, which count equally."""

    count = _NEIGHBOURS[0]

    def tuned(self, exam: Exam, rng: np.random.Generator, step: int) -> "Neighbours":
        """On the pool's own questions, each without its person's group."""
        own = rng.permutation(np.flatnonzero(np.isin(exam.people, self._members)))
        if len(own):
            trial = exam.take(own[: min(step, _TRIALS)])
            marker = Marker(trial, self._everyone.stated, self._everyone.weights, rng)
            nearest = self._nearest(trial, _NEIGHBOURS[-1])

            def marked(count: int, sureness: float) -> Marks:
                self.sureness = sureness
                marks = Marks()
                odds = self._odds(self._says(nearest[:, :count]))
                marker.mark(Forecast(trial.conditions, odds, odds), marks)
                return marks

            # Among many items few neighbours ranked both of a pair, and τ is too noisy a guide.
            tried = {count: marked(count, 0.5) for count in _NEIGHBOURS}
            losses = {
                k: -x.tau[0] if self._targets.by_pair else x.log_loss for k, x in tried.items()
            }
            self.count = min(losses, key=losses.__getitem__)
            self.sureness = min(_SURENESSES, key=lambda each: marked(self.count, each).log_loss)
        return self

    def __call__(self, exam: Exam) -> Floats:
        return self._odds(self._says(self._nearest(exam, self.count)))

    def _says(self, nearest: Ints) -> csr_array:
        starts = np.arange(len(nearest) + 1) * nearest.shape[1]
        shape = len(nearest), len(self._pool)
        return csr_array((np.ones(nearest.size), nearest.ravel(), starts), shape)

    def _directions(self, stated: Stated) -> Any:
        residuals = Residuals.of(stated.rows, self._worths).matrix()
        lengths = np.sqrt((residuals * residuals).sum(axis=1)).clip(1e-12)
        directions = (residuals / lengths[:, None]).tocsr()
        return directions.toarray() if Outputs(stated.n).by_pair else directions

    def _nearest(self, exam: Exam, count: int) -> Ints:
        pool = self._pool
        everyone = self._everyone
        found = []
        theirs = self._directions(pool.stated).T if len(exam.conditions.rows.members) else None
        count = max(1, min(count, len(pool) - 1))
        for span in chunks(slice(0, len(exam.people)), max(1, _BLOCK // len(pool))):
            people = exam.people[span]
            parts = []
            if theirs is not None:
                parts.append(-dense(self._directions(exam.conditions[span]) @ theirs))
            if everyone.columns and pool.columns:
                parts.append(
                    everyone.columns.take(people).distances(pool.columns, "gaussian") ** 0.5
                )
            apart = parts[0] if parts else np.zeros((len(people), len(pool)))
            if len(parts) > 1:
                apart = np.sum([x / x.std(axis=1, keepdims=True).clip(1e-9) for x in parts], axis=0)
            apart[everyone.groups[people, None] == pool.groups] = np.inf
            near = np.argpartition(apart, count - 1, axis=1)[:, :count]
            found.append(np.take_along_axis(near, np.take_along_axis(apart, near, 1).argsort(1), 1))
        return np.concatenate(found)


class ExtraTrees(_Regression):
    """From the columns. Of each tree only the leaves that people fall in are kept."""

    def grown(self, rng: np.random.Generator) -> "ExtraTrees":
        from sklearn.tree import ExtraTreeRegressor

        assert self._everyone.columns is not None
        numbers, codes = self._everyone.columns
        common = (np.argsort(-np.bincount(x.astype(int)), kind="stable")[:20] for x in codes.T)
        flags = [x[:, None] == levels for x, levels in zip(codes.T, common, strict=True)]
        inputs = np.hstack([numbers, *flags]).astype(np.float32)
        spread = self._pool.weights @ (self._table * self._table)
        table = dense(self._table[:, np.argsort(-spread, kind="stable")[:200]])
        self._leaves = []
        for seed in rng.integers(2**32, size=TREES):
            tree = ExtraTreeRegressor(max_features=1.0, random_state=seed)
            tree.fit(inputs[self._members], table, self._pool.weights)
            self._leaves.append(tree.apply(inputs).astype(np.int32))
        return self

    def __call__(self, exam: Exam) -> Floats:
        leaves = np.array([each[np.r_[self._members, exam.people]] for each in self._leaves]).T
        leaves = leaves + np.arange(TREES) * (leaves.max() + 1)
        starts = np.arange(len(leaves) + 1) * TREES
        inside = csr_array((np.ones(leaves.size), leaves.ravel(), starts))
        pool, asked = inside[: len(self._pool)], inside[len(self._pool) :]
        return self._odds(asked / (self._pool.weights @ pool).clip(1e-12) @ pool.T)
