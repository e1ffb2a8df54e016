"""The simple methods that a model is compared with, on the same folds and queries."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sklearn
from scipy.sparse import csc_array, csr_array
from scipy.special import log_expit

from rankkern.errors import OptionError, ReachError
from rankkern.learn.folds import Fold
from rankkern.learn.grids import KernelGrid, make_grids
from rankkern.learn.queries import FEW_ITEMS, Queries, has_star, side_by_side
from rankkern.learn.rank.columns import ColumnMatrix, Targets, dense
from rankkern.learn.rank.logits import OutputLayout, PairLogits
from rankkern.learn.rank.predictors import FromRankings, Residuals
from rankkern.learn.rank.scoring import Scorer
from rankkern.learn.rank.training_set import DistinctRankings, TrainingSet
from rankkern.operators import DEFAULT_KERNELS, ScaledKernel
from rankkern.people.points import Points
from rankkern.preferences.stated import Stated
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.resources import Resources

Baseline = Callable[[Queries], Floats]  # log-odds, as [query, output]

TREES = 100
TREE_OUTPUTS = 200  # the outputs of most variance guide the splits

_TREE_LEVELS = 20  # the commonest categories of a column
_NEIGHBOURS = (1, 3, 10, 30, 100, 300)
_CONFIDENCES = (0.5, 0.75, 0.9, 0.99)
_TUNING_QUERIES = 500  # on which a baseline's one or two settings are chosen
_BLOCK = 1 << 20
_DENSITY_SHAPES = 12  # the most pairs of a condition's shape and a ranking's
_DENSITY_SECONDS = 20.0


def from_rankings(fitted: FromRankings) -> dict[str, Baseline]:
    methods: dict[str, Baseline] = {"worths": lambda x: fitted.of_everyone(len(x.people))[0]}
    if OutputLayout(len(fitted.worths)).by_pair:
        methods["majority"] = lambda x: fitted.of_everyone(len(x.people))[1]
    if fitted.by_item:
        methods["ridge"] = lambda x: fitted.plain_ridge(x.conditions)
    return methods


class _LocalMean:
    """The mean residual of those training people who resemble a query."""

    def __init__(self, fold: Fold[TrainingSet], training: TrainingSet) -> None:
        """`training` holds the fold's training people."""
        self._everyone = fold.draw
        self._train = fold.train
        self._training = training
        self._targets, self._table = Targets.of(training)
        self._columns = None
        if training.columns:
            self._columns = ColumnMatrix.of(fold.draw.columns, training.scales)

    def _odds(self, means: Floats, confidence: float = 0.99) -> Floats:
        """`confidence` is what a unanimous sign is taken for."""
        ratios, signs = self._targets.odds(means - self._targets.mean, self._targets.mean)
        if self._targets.by_pair:
            return np.asarray(2 * np.arctanh(confidence * signs.clip(-1, 1)))
        return np.asarray(self._training.worths + ratios)


class Neighbours(_LocalMean):
    """The nearest by their columns and by the cosine of their residuals, which count equally."""

    def __init__(
        self,
        fold: Fold[TrainingSet],
        training: TrainingSet,
        queries: Queries,
        rng: np.random.Generator,
        step: int,
    ) -> None:
        """Tuned on the training people's own queries, each without its person's unit."""
        super().__init__(fold, training)
        self._count = _NEIGHBOURS[0]
        self._confidence = _CONFIDENCES[-1]
        if not len(own := rng.permutation(np.flatnonzero(np.isin(queries.people, fold.train)))):
            return
        trial = queries.take(own[: min(step, _TUNING_QUERIES)])
        scorer = Scorer(trial, fold.draw.stated, fold.draw.test_weights, rng)
        nearest = self._nearest(trial, _NEIGHBOURS[-1])
        means = {count: self._means(nearest[:, :count]) for count in _NEIGHBOURS}

        def loss(count: int, confidence: float, by_tau: bool = False) -> float:
            odds = self._odds(means[count], confidence)
            logits = PairLogits(trial.conditions, odds, odds)
            return -scorer.tau(scorer.orders(logits)) if by_tau else scorer.log_loss(logits)

        # Among many items few neighbours ranked both of a pair, and τ is too noisy a guide.
        self._count = min(_NEIGHBOURS, key=lambda count: loss(count, 0.5, self._targets.by_pair))
        self._confidence = min(_CONFIDENCES, key=lambda confidence: loss(self._count, confidence))

    def __call__(self, queries: Queries) -> Floats:
        return self._odds(self._means(self._nearest(queries, self._count)), self._confidence)

    def _means(self, nearest: Ints) -> Floats:
        weights = self._training.weights[nearest]
        shares = (weights / weights.sum(axis=1, keepdims=True)).ravel()
        starts = np.arange(len(nearest) + 1) * nearest.shape[1]
        shape = len(nearest), len(self._train)
        return dense(csr_array((shares, nearest.ravel(), starts), shape) @ self._table)

    def _directions(self, stated: Stated) -> Any:
        residuals = Residuals.of(stated.rows, self._training.worths).matrix()
        lengths = np.sqrt((residuals * residuals).sum(axis=1)).clip(1e-12)
        directions = (residuals / lengths[:, None]).tocsr()
        return directions.toarray() if OutputLayout(stated.n).by_pair else directions

    def _nearest(self, queries: Queries, count: int) -> Ints:
        size = len(self._train)
        shown = len(queries.conditions.rows.members) > 0
        directions = self._directions(self._training.stated).T if shown else None
        columns = self._columns and self._columns.take(self._train)
        count = max(1, min(count, size - 1))
        pieces = []
        for span in chunks(slice(0, len(queries.people)), max(1, _BLOCK // size)):
            people = queries.people[span]
            parts = []
            if directions is not None:
                parts.append(-dense(self._directions(queries.conditions[span]) @ directions))
            if self._columns and columns:
                parts.append(self._columns.take(people).distances(columns, "gaussian") ** 0.5)
            apart = parts[0] if parts else np.zeros((len(people), size))
            if len(parts) > 1:
                apart = np.sum([x / x.std(axis=1, keepdims=True).clip(1e-9) for x in parts], axis=0)
            apart[self._everyone.units[people, None] == self._training.units] = np.inf
            near = np.argpartition(apart, count - 1, axis=1)[:, :count]
            pieces.append(
                np.take_along_axis(near, np.take_along_axis(apart, near, 1).argsort(1), 1)
            )
        return np.concatenate(pieces)


class ExtraTrees(_LocalMean):
    """From the columns. Of each tree only the leaves that people fall in are kept."""

    def __init__(self, fold: Fold[TrainingSet], training: TrainingSet, rng: np.random.Generator):
        from sklearn.tree import ExtraTreeRegressor

        super().__init__(fold, training)
        assert self._columns is not None
        numbers, codes = self._columns
        flags = []
        for column in codes.T:
            commonest = np.argsort(-np.bincount(column[self._train].astype(int)), kind="stable")
            flags.append(column[:, None] == commonest[:_TREE_LEVELS])
        inputs = np.hstack([numbers[:, numbers[self._train].any(axis=0)], *flags])
        inputs = np.ascontiguousarray(inputs if inputs.size else numbers, np.float32)
        weights = self._training.weights
        given = weights if np.ptp(weights) else None  # checking them costs more than a small tree
        spread = weights @ (self._table * self._table)
        table = dense(self._table[:, np.argsort(-spread, kind="stable")[:TREE_OUTPUTS]])
        random_state = np.random.RandomState(rng.integers(2**32))  # it seeds each tree
        tree = ExtraTreeRegressor(max_features=1.0, random_state=random_state)
        self._leaves = []
        training_inputs = inputs[self._train]
        with sklearn.config_context(skip_parameter_validation=True):
            for _ in range(TREES):
                tree.fit(training_inputs, table, given, check_input=False)
                self._leaves.append(tree.tree_.apply(inputs).astype(np.int32))

    def __call__(self, queries: Queries) -> Floats:
        size = len(self._train)
        weights = self._training.weights
        means = np.zeros((len(queries.people), self._table.shape[1]))
        for leaves in self._leaves:
            trained, asked = leaves[self._train], leaves[queries.people]
            shares = weights / np.bincount(trained, weights)[trained]
            inside = csc_array((shares, trained, np.arange(size + 1)))  # [leaf, person]
            means += dense((inside @ self._table)[asked])
        return self._odds(means / TREES)


@dataclass(frozen=True)
class Density:
    """Kondor & Barbosa: P(d > e | R) = p(R & d > e) / p(R), where p is the smoothed data."""

    kernel: ScaledKernel
    rankings: DistinctRankings
    resources: Resources

    @classmethod
    def tuned(
        cls,
        kernels: Sequence[ScaledKernel],
        fold: Fold[TrainingSet],
        queries: Queries,
        resources: Resources,
        rng: np.random.Generator,
    ) -> "Density":
        """With the smoothing that does best on some training people, who are left out for that."""
        everyone, train = fold.draw, fold.train
        units = rng.permutation(np.unique(everyone.units[train]))
        held_out = np.isin(everyone.units, units[: min(_TUNING_QUERIES, len(units) // 5)])
        losses = [0.0]
        if len(kernels) > 1 and held_out[queries.people].any():
            trial = queries.take(np.flatnonzero(held_out[queries.people])[:_TUNING_QUERIES])
            signs = everyone.stated[trial.people].signs(*np.split(trial.asked, 2, axis=1))[:, 0]
            others = everyone.take(train[~held_out[train]]).distinct
            odds = (cls(each, others, resources)._log_odds(trial) for each in kernels)
            losses = [-everyone.test_weights[trial.people] @ log_expit(signs * x) for x in odds]
        return cls(kernels[int(np.argmin(losses))], everyone.take(train).distinct, resources)

    def _log_odds(self, queries: Queries) -> Floats:
        training = Points.of(Rankings.of_rows(self.rankings.stated.rows, queries.conditions.n))
        kernel = self.kernel.with_widths(training, self.resources)
        densities = kernel.times(
            Points.of(_both_ways(queries)), training, self.rankings.mass, self.resources
        )
        return np.asarray(-np.diff(np.log(densities.clip(1e-12)).reshape(-1, 2))[:, 0])

    def __call__(self, queries: Queries) -> Floats:
        scores = np.zeros((len(queries.people), queries.conditions.n))
        scores[np.arange(len(scores)), queries.asked[:, 0]] = self._log_odds(queries)
        return OutputLayout(queries.conditions.n).of_items(scores)


def _both_ways(queries: Queries) -> Rankings:
    """Each condition with its pair, and then with the pair reversed."""
    twice = np.repeat(np.arange(len(queries.people)), 2)
    pairs = Rows.of([Shape((1, 1))], 0 * twice, queries.asked[:, [0, 1, 1, 0]].ravel())
    rows = side_by_side([queries.conditions.rows.take(twice), pairs])
    return Rankings.of_rows(rows, queries.conditions.n)


def smoothings(
    grids: Sequence[KernelGrid], queries: Queries, rankings: Rows, folds: int, resources: Resources
) -> list[ScaledKernel]:
    """The settings of the first kernel that smooths, or else of the default, that are in reach."""
    n = queries.conditions.n
    shown = queries.conditions.rows
    long = shown.lengths.max() > FEW_ITEMS or has_star(shown, n).any()  # a `*` would be written out
    if long or len(shown.shapes) * len(rankings.shapes) > _DENSITY_SHAPES:
        return []
    for grid in [*grids, *make_grids(DEFAULT_KERNELS["density"][0], {}, n)]:
        kernels = [each.method for each in grid.points if isinstance(each.method, ScaledKernel)]
        if kernels[0].kernel.smooths:
            break
    asked = _both_ways(queries.take(slice(0, _TUNING_QUERIES)))
    training = Rankings.of_rows(rankings, n)
    entries = len(training) * (folds * len(asked) + 2 * len(queries.people) / len(kernels))
    in_reach = []
    seconds = 0.0
    with suppress(ReachError, OptionError):
        for kernel in (replace(each, scale="relative") for each in kernels):
            priced = kernel.with_widths(training, resources)
            price = priced.price(asked, training, resources.memory)
            seconds += price.setup_seconds + price.entry_seconds * entries
            if seconds > _DENSITY_SECONDS:
                break
            in_reach.append(kernel)
    return in_reach
