"""Kernel ridge from a person's columns to their residuals, with its kernel chosen by the data.

One eigendecomposition serves every output and every penalty, and gives in closed form what would
have been predicted for a person (or a group) who was left out.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist, squareform

from rankkern.learn.rank.logits import OutputLayout
from rankkern.learn.rank.predictors import (
    Residuals,
    by_item,
    by_member,
    expected_signs,
    pair_residuals,
)
from rankkern.learn.rank.training_set import TrainingSet
from rankkern.people.column_kernel import ScaledColumn
from rankkern.preferences.stated import reach
from rankkern.support.arrays import Floats, Ints, chunks, groups_of

FAMILIES = {"gaussian": "sqeuclidean", "laplacian": "cityblock"}

_RATES = 2.0 ** np.arange(-6, 6)  # over the median distance
_PENALTIES = 10.0 ** np.arange(-4, 3.1, 0.5)
_SCOUTING_ROWS = 250  # each family finds a first rate on so many
_CHOOSING_ROWS = 700  # and the kernel is chosen on so many
_CHOOSING_OUTPUTS = 200
_MOST_CENTRES = 2500
_FEWEST_CENTRES = 300
_WORK = 8e10  # rows × centres², which bounds the number of centres
_JITTER = 1e-5
_BLOCK = 1 << 20
_LOG_LOSSES = np.logaddexp(0, -np.outer(np.geomspace(1, 12, 40), np.linspace(-2, 2, 2049)))


class ColumnMatrix(NamedTuple):
    numbers: Floats  # [row, column], in SDs; then a flag for each of these that is missing
    codes: Floats  # [row, column of categories]

    @classmethod
    def of(cls, columns: Mapping[str, ScaledColumn], scales: Mapping[str, ScaledColumn]) -> Self:
        """Unscaled columns, as training measured them. A category that it did not see is -1."""
        numbers, codes = [], []
        for name, scale in scales.items():
            values = scale.like(columns[name]).values
            if scale.centre is None:
                code = {level: at for at, level in enumerate(scale.values.tolist())}
                codes.append([code.get(text, -1) for text in values.tolist()])
            else:
                numbers.append(values)
        table, coded = (np.reshape(x, (len(x), len(values))).T * 1.0 for x in (numbers, codes))
        return cls(np.hstack([np.nan_to_num(table), np.isnan(table)]), coded)

    def take(self, rows: Ints | slice) -> "ColumnMatrix":
        return ColumnMatrix(self.numbers[rows], self.codes[rows])

    def distances(self, other: "ColumnMatrix", family: str) -> Floats:
        used = self.numbers.any(axis=0) | other.numbers.any(axis=0)
        distances = cdist(self.numbers[:, used], other.numbers[:, used], FAMILIES[family])
        for codes, others in zip(self.codes.T, other.codes.T, strict=True):
            distances += 2.0 * (codes[:, None] != others)
        return np.asarray(distances)


class ColumnKernel(NamedTuple):
    """exp(−rate × distance), where the Gaussian's distance is squared."""

    family: str
    rate: float

    def between(self, left: ColumnMatrix, right: ColumnMatrix) -> Floats:
        return self.at(left.distances(right, self.family))

    def at(self, distances: Floats) -> Floats:
        exponents = np.maximum(-self.rate * distances, -100)  # denormal numbers are slow
        return np.exp(exponents, out=exponents)

    def blocks(self, left: ColumnMatrix, right: ColumnMatrix) -> Iterator[tuple[slice, Floats]]:
        for span in chunks(slice(0, len(left.numbers)), max(1, _BLOCK // len(right.numbers))):
            yield span, self.between(left.take(span), right)


@dataclass(frozen=True)
class Targets:
    """How the answers of a regression on people's residuals become log-odds."""

    expected: Floats  # [output], the sign that was subtracted
    scales: Floats  # the share of people who state a pair, or an item's mean square
    mean: Floats
    by_pair: bool

    @classmethod
    def of(cls, sample: TrainingSet) -> tuple["Targets", Any]:
        """These, and the residuals to regress on as [sample, output]: sparse among many items."""
        layout = OutputLayout(sample.n)
        shares = sample.weights / sample.weights.sum()
        table: Any
        if layout.by_pair:
            expected = expected_signs(layout.of_items(sample.worths))
            table = pair_residuals(sample.stated, expected)
            scales = shares @ np.abs(sample.stated.signs(*layout.pairs))
        else:
            table = _item_targets(sample)
            expected = np.zeros(len(layout))
            scales = shares @ (table * table)
        return cls(expected, scales.clip(1 / len(sample)), shares @ table, layout.by_pair), table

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


def _item_targets(sample: TrainingSet) -> Any:
    """Each named item's residual, and its lead over the unnamed ones if the row has a `*`."""
    rows = sample.stated.rows
    n = sample.n
    leads = by_member(rows, lambda shape: np.repeat([1, 0, -1], shape.zones) * (n - shape.k))
    others = by_member(rows, lambda shape: np.full(shape.k, reach(shape, n) - 1))
    return by_item(rows, (Residuals(rows, sample.worths).sums + leads) / others, n)


def centre_count(people: int, landmarks: int | None) -> int:
    """The number of people through whose kernel values everyone is fitted."""
    affordable = np.clip(np.sqrt(_WORK / people), _FEWEST_CENTRES, _MOST_CENTRES)
    return min(people, landmarks or int(affordable))


@dataclass(frozen=True, kw_only=True)
class ColumnRidge:
    kernel: ColumnKernel
    relative_rate: float  # the kernel's rate, times the median distance
    penalty: float
    centres: ColumnMatrix
    coefficients: Floats  # [centre, output]
    targets: Targets

    def deviations(self, rows: ColumnMatrix) -> Floats:
        """The predictions, less the mean of the targets."""
        blocks = self.kernel.blocks(rows, self.centres)
        parts = [values @ self.coefficients for _, values in blocks]
        return np.concatenate(parts or [self.coefficients[:0]])


class Examples(NamedTuple):
    inputs: ColumnMatrix
    table: Any  # [row, output], dense or sparse
    weights: Floats
    groups: Ints
    targets: Targets  # of all the rows, also after `take`

    def take(self, rows: Ints) -> "Examples":
        chosen = {name: getattr(self, name)[rows] for name in ("table", "weights", "groups")}
        return self._replace(inputs=self.inputs.take(rows), **chosen)

    @property
    def mean(self) -> Floats:
        return np.asarray(self.weights @ self.table / self.weights.sum())


def dense(table: Any) -> Floats:
    return np.ascontiguousarray(table.toarray() if hasattr(table, "toarray") else table, np.float64)


@dataclass(frozen=True)
class _Solution:
    """Kernel values at the centres, times `projection`, are features with a diagonal Gram."""

    projection: Floats
    values: Floats  # that diagonal
    moments: Floats  # [feature, output], with a last column for a target of ones

    @classmethod
    def exact(cls, gram: Floats, examples: Examples) -> tuple["_Solution", Floats]:
        """The solution with every example as a centre, and the examples' features."""
        roots = np.sqrt(examples.weights)[:, None]
        values, vectors = linalg.eigh(roots * gram * roots.T, overwrite_a=True, driver="evd")
        kept = values > 1e-12 * values[-1]
        values = values[kept]
        vectors = vectors[:, kept]
        features = vectors * np.sqrt(values) / roots
        moments = _moments(features, examples, slice(None))
        return cls(roots * vectors / np.sqrt(values), values, moments), features

    @classmethod
    def through(
        cls, kernel: ColumnKernel, centres: ColumnMatrix, examples: Examples
    ) -> "_Solution":
        gram = kernel.between(centres, centres) + _JITTER * np.eye(len(centres.numbers))
        squares = np.zeros_like(gram)
        moments = np.zeros((len(gram), examples.table.shape[1] + 1))
        for span, block in kernel.blocks(examples.inputs, centres):
            moments += _moments(block, examples, span)
            block *= np.sqrt(examples.weights[span, None])
            squares += block.T @ block
        values, vectors = linalg.eigh(squares, gram, overwrite_a=True, overwrite_b=True)
        return cls(vectors, values.clip(0), vectors.T @ moments)


def _moments(features: Floats, examples: Examples, span: slice) -> Floats:
    weighted = features.T * examples.weights[span]
    return np.column_stack([weighted @ examples.table[span], weighted.sum(axis=1)])


class _LeftOut:
    """Predictions for some of the examples, each as if their group had been left out."""

    def __init__(self, everyone: Examples, some: Examples, outputs: Ints) -> None:
        self.weights = some.weights
        self.outputs = np.append(outputs, -1)
        self.loss = some.targets.loss
        self.targets = np.column_stack([dense(some.table[:, outputs]), np.ones(len(some.groups))])
        shared = np.flatnonzero(np.bincount(some.groups)[some.groups] > 1)
        self.groups = [shared[rows] for _, rows in groups_of(some.groups[shared])]
        removed = some.weights[:, None] * self.targets
        for rows in self.groups:
            removed[rows] = removed[rows].sum(axis=0)
        others = np.append(everyone.mean[outputs], 1) * everyone.weights.sum() - removed
        self.means = others[:, :-1] / others[:, -1:].clip(1e-9)

    def deviations(
        self, solution: _Solution, features: Floats, penalties: Floats
    ) -> Iterator[Floats]:
        """The predictions for each penalty, less the mean of everyone else."""
        shrinkages = 1 / (solution.values + penalties[:, None])
        leverages = self.weights * (shrinkages @ np.square(features).T)
        moments = solution.moments[:, self.outputs]
        for shrinkage, leverage in zip(shrinkages, leverages, strict=True):
            errors = self.targets - features @ (shrinkage[:, None] * moments)
            alone = errors / (1 - leverage)[:, None].clip(1e-12)
            for rows in self.groups:
                hat = features[rows] * shrinkage @ features[rows].T * self.weights[rows]
                alone[rows] = np.linalg.solve(np.eye(len(rows)) - hat, errors[rows])
            yield self._deviations(alone)

    def _deviations(self, errors: Floats) -> Floats:
        fitted = self.targets - errors
        return np.asarray(fitted[:, :-1] - fitted[:, -1:] * self.means)

    def _loss(self, deviations: Floats) -> float:
        known = self.means, self.targets[:, :-1], self.weights, self.outputs[:-1]
        return self.loss(deviations, *known)

    def best_penalty(self, solution: _Solution, features: Floats) -> tuple[float, float]:
        """The least loss, and its penalty."""
        losses = list(map(self._loss, self.deviations(solution, features, _PENALTIES)))
        return min(losses), float(_PENALTIES[np.argmin(losses)])

    def loss_at(self, gram: Floats, penalty: float) -> float:
        """For one penalty, a Cholesky factor is far quicker. It overwrites the Gram matrix."""
        gram.flat[:: len(gram) + 1] += penalty / self.weights
        root = linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
        half = linalg.lapack.dtrtri(root, lower=True, overwrite_c=True)[0]
        solved = half.T @ (half @ self.targets)  # the system's inverse is halfᵀ half
        errors = solved / np.vecdot(half.T, half.T)[:, None]
        for rows in self.groups:
            errors[rows] = np.linalg.solve(half[:, rows].T @ half[:, rows], solved[rows])
        return self._loss(self._deviations(errors))


def fit_columns(
    examples: Examples, held_out: Ints, size: int, rng: np.random.Generator
) -> tuple[ColumnRidge, Floats, Floats]:
    """The ridge on `size` centres, and its predictions for the `held_out` rows without them.

    Those are whole groups. For each it gives the deviations, and the mean of everyone else.
    """
    count, width = examples.table.shape
    spread = examples.weights @ (examples.table * examples.table)
    telling = np.argsort(-spread, kind="stable")[:_CHOOSING_OUTPUTS]
    kernel, relative = _choose_kernel(examples, telling, rng.permutation(count)[:size])
    some = examples.take(held_out)
    if size == count:
        centres = examples.inputs
        solution, features = _Solution.exact(kernel.between(centres, centres), examples)
        features = features[held_out]
    else:
        centres = examples.inputs.take(np.sort(rng.permutation(count)[:size]))
        solution = _Solution.through(kernel, centres, examples)
        features = kernel.between(some.inputs, centres) @ solution.projection
    penalty = _LeftOut(examples, some, telling).best_penalty(solution, features)[1]
    centred = solution.moments[:, :-1] - solution.moments[:, -1:] * examples.mean
    coefficients = solution.projection @ (centred / (solution.values + penalty)[:, None])
    left_out = _LeftOut(examples, some, np.arange(width))
    ridge = ColumnRidge(
        kernel=kernel,
        relative_rate=relative,
        penalty=penalty,
        centres=centres,
        coefficients=coefficients,
        targets=examples.targets,
    )
    (deviations,) = left_out.deviations(solution, features, np.array([penalty]))
    return ridge, deviations, left_out.means


def _choose_kernel(examples: Examples, outputs: Ints, rows: Ints) -> tuple[ColumnKernel, float]:
    """The best kernel and its relative rate, by walking downhill on the first of the `rows`.

    The best penalty hardly depends on the number of rows, so a few scouts find each kernel's.
    """
    scouts, judges = (examples.take(rows[:most]) for most in (_SCOUTING_ROWS, _CHOOSING_ROWS))
    of_scouts, of_judges = (_LeftOut(each, each, outputs) for each in (scouts, judges))
    among_scouts = (slice(len(scouts.weights)),) * 2
    apart = {name: judges.inputs.distances(judges.inputs, name) for name in FAMILIES}
    pairs = {name: squareform(each, checks=False) for name, each in apart.items()}
    medians = {name: float(np.median(x[x > 0])) if x.any() else 1.0 for name, x in pairs.items()}

    def kernel(family: str, step: int) -> ColumnKernel:
        return ColumnKernel(family, _RATES[step] / medians[family])

    @functools.cache
    def scouted(family: str, step: int) -> tuple[float, float]:
        gram = kernel(family, step).at(apart[family][among_scouts])
        return of_scouts.best_penalty(*_Solution.exact(gram, scouts))

    @functools.cache
    def judged(family: str, step: int) -> float:
        return of_judges.loss_at(kernel(family, step).at(apart[family]), scouted(family, step)[1])

    def downhill(loss: Callable[[str, int], Any], family: str, step: int) -> int:
        for other in (step + 1, step - 1):
            if 0 <= other < len(_RATES) and loss(family, other) < loss(family, step):
                return downhill(loss, family, other)
        return step

    starts = {name: downhill(scouted, name, int(np.searchsorted(_RATES, 1))) for name in FAMILIES}
    family = min(starts, key=lambda name: judged(name, starts[name]))
    step = downhill(judged, family, starts[family])
    return kernel(family, step), float(_RATES[step])
