"""`embed`: principal axes, each explained by the items and pairs that move along it."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from rankkern.errors import DataError, DesignWarning, PartialResultWarning
from rankkern.explore.axes import leading_axes, person_points
from rankkern.explore.residuals import Residuals, indicators, same_question, sparse
from rankkern.kernels.base import Kernel
from rankkern.operators import (
    ROUNDING,
    STATED_PAIRS,
    ComputeOptions,
    Expansion,
    KernelChoice,
    Requirements,
)
from rankkern.people.points import Points
from rankkern.people.population import Population, Sparse
from rankkern.preferences.stated import Stated
from rankkern.preferences.statistics import (
    LISTED,
    PairStatistics,
    Sums,
    pair_candidates,
    strongest,
    strongest_pairs,
)
from rankkern.rankings.collection import Rankings, align
from rankkern.spelling import option
from rankkern.support.arrays import Array, Floats, Ints, chunks
from rankkern.support.checks import generator, positive_whole
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources, no_progress, split_run_options
from rankkern.support.results import Plotted, Tabular
from rankkern.support.units import counted

_BATCH_VALUES = 2**22
_HANDFUL = 10  # fewer people than this may well each have faced a question of their own


@dataclass(frozen=True)
class ItemTrend:
    item: str
    correlation: float  # positive if the item is ranked better towards the axis's high end


@dataclass(frozen=True)
class PairTrend:
    above: str  # towards the high end
    below: str
    correlation: float


@dataclass(frozen=True)
class Axis:
    variance: float
    explained: float  # its share of all the variance
    items: list[ItemTrend]  # the strongest first
    pairs: list[PairTrend]


@dataclass(frozen=True)
class _KernelProjection:
    expansion: Expansion
    support: Points

    def place(self, new: Rankings, resources: Resources) -> Floats:
        combine = self.support.combine if new.answers is None else "mean"
        support = replace(self.support, combine=combine)
        return self.expansion.at(Points.of(new, combine=combine), support, resources)


@dataclass(frozen=True)
class _ResidualProjection:
    population: Population
    coefficients: Floats  # an axis is the sum of the distinct answers' residuals, times these
    intercepts: Floats

    def place(self, new: Rankings, resources: Resources) -> Floats:
        """The new answers join the old ones without weight, so they move no context's mean."""
        old = self.population
        given = new.given
        both = old.rankings.with_rows(old.rankings.rows.followed_by(given.rows))
        stated = replace(Stated.of(both, old.listed), screens=np.r_[old.screens, given.screens])
        n = len(old.listed) if old.partial else old.n
        residuals = Residuals(stated, n, np.pad(old.weights, (0, len(given))), resources)
        rows = residuals.rows()
        axes = rows.transposed_times(np.pad(self.coefficients, ((0, len(given)), (0, 0))))
        by_answer = rows.times(residuals.metric(axes))
        answers, contexts, _ = residuals.parts
        matched = np.bincount(answers, residuals.context_weights[contexts], len(stated)) > 0
        if len(strays := len(old) + np.flatnonzero(~matched[len(old) :])):
            by_answer[strays] = _by_pairs(stated, strays, residuals, axes, resources)
        size = len(new), len(given)
        by_person = sparse(given.counts, given.person, np.arange(len(given)), size)
        return np.asarray(_pooling(by_person) @ by_answer[len(old) :] + self.intercepts)


def _by_pairs(
    stated: Stated, strays: Ints, residuals: Residuals, axes: Floats, resources: Resources
) -> Floats:
    """The coordinates of answers to a question that nobody on the map faced: a chain among lists.

    Each of their pairs is compared with everyone who stated that pair, in any kind of answer.
    """
    chosen = stated[strays]
    resources.require(100 * int(chosen.pair_counts().sum()), "placing the new rows")
    pairs = chosen.pair_list()
    items, (first, second) = np.unique([pairs.first, pairs.second], return_inverse=True)
    resources.require(16 * len(items) ** 2, "placing the new rows")
    wins = stated.wins(residuals.weights, items)
    won, lost = wins[first, second], wins[second, first]
    departures = np.where(won + lost > 0, pairs.signs - (won - lost) / (won + lost).clip(1e-300), 0)
    features = residuals.feature_of(pairs.first, pairs.second)
    loadings = axes[pairs.first] - axes[pairs.second]
    loadings[features >= 0] += axes[features[features >= 0]]
    return np.asarray(indicators(pairs.rows, len(strays), departures) @ loadings)


@dataclass(frozen=True, eq=False, repr=False)
class RankingMap(Tabular, Plotted):
    """Each row's coordinates, and what each axis means. `plot` takes `colours`, by row."""

    coordinates: Floats  # a row for each row of the data, and a column for each axis
    axes: list[Axis]
    total_variance: float
    kernel: dict[str, Any]
    data: dict[str, Any]
    _population: Population
    _projection: _KernelProjection | _ResidualProjection
    _resources: Resources

    def __repr__(self) -> str:
        return f"<RankingMap: {len(self.coordinates):,} rows on {len(self.axes)} axes>"

    def project(self, new: Rankings) -> Floats:
        """The coordinates of other rankings of the same items. They do not move the axes."""
        new = align(new, self._population.rankings, "the map")
        return self._projection.place(new, self._resources)

    def to_columns(self) -> dict[str, Any]:
        population = self._population
        return coordinate_columns(population.ids, population.row_counts, self.coordinates)


def coordinate_columns(ids: Array, counts: Ints, coordinates: Floats) -> dict[str, Any]:
    """The table of a map: the ids, the axes, and the counts if any is not 1."""
    columns = {"id": ids.tolist()}
    columns |= {f"axis{at}": axis.tolist() for at, axis in enumerate(coordinates.T, start=1)}
    return columns | ({"count": counts.tolist()} if (counts != 1).any() else {})


def embed(
    data: Rankings,
    *,
    dimensions: int = 2,
    survey_weights: Any = None,
    kernel: str | Kernel | None = None,
    scale: str = "cosine",
    landmarks: int | None = None,
    seed: int = 0,
    **options: Unpack[ComputeOptions],
) -> RankingMap:
    """Place the people on the axes along which they differ most.

    These are the principal axes of one row for each person. Each points towards its farthest row.

    - `dimensions`: the number of axes.
    - `kernel`, `scale`: by default, residuals where people were shown different items or gave
      lists of different lengths, and otherwise a kernel that fits.
    - `survey_weights`: one for each row.
    - `landmarks`: approximate a kernel from so many rankings, drawn from `seed`.
    - `options`: the kernel's, and the running options of `gram`.
    """
    resources, kernel_options = split_run_options(options)
    choice = KernelChoice(kernel, scale, kernel_options)
    return embed_population(
        Population.of(data, survey_weights),
        choice=choice,
        resources=resources,
        seed=seed,
        dimensions=dimensions,
        landmarks=landmarks,
    )


def embed_population(
    population: Population,
    *,
    choice: KernelChoice,
    resources: Resources,
    seed: int = 0,
    dimensions: int = 2,
    landmarks: int | None = None,
) -> RankingMap:
    """The map of these people."""
    rng = generator(seed)
    dimensions = positive_whole(dimensions, option("dimensions"))
    if population.distinct == 1:
        raise DataError("there is only one distinct ranking, so there is nothing to map")
    size = len(population) if population.one_each else len(population.ids)
    vectors = 3 * min(dimensions, size) + 20  # of the eigensolver
    resources.require(8 * vectors * size, option("dimensions", dimensions))
    resources.require(48 * len(population.ids) * min(dimensions, size), "holding the coordinates")
    with serial_blas():
        for space in _spaces(population, choice, landmarks, seed, resources):
            shares = np.bincount(space.of_row, population.row_mass) / population.row_mass.sum()
            variances = np.zeros(0)
            if total := space.gram.variance(shares):
                variances, coefficients = leading_axes(space.gram, shares, dimensions, rng)
            if len(variances) >= min(dimensions, 2):
                break
        if not len(variances):
            raise space.nothing_to_map()
        placed = space.gram.times(coefficients)
        centre = shares @ placed
        signs = _directions((placed - centre)[shares > 0])
        coordinates = ((placed - centre) * signs + 0.0)[space.of_row]
        axes = _explained(population, coordinates / np.sqrt(variances), variances, total)
        projection = space.projection(coefficients * signs, -centre * signs)
    if len(axes) < dimensions:
        message = f"the rankings span only {counted(len(axes), 'dimension')}"
        warnings.warn(message, PartialResultWarning, stacklevel=3)
    return RankingMap(
        coordinates=coordinates,
        axes=axes,
        total_variance=total,
        kernel=space.about,
        data=population.about(),
        _population=replace(population, columns={}),
        _projection=projection,
        _resources=replace(resources, progress=no_progress),
    )


def _spaces(
    population: Population,
    choice: KernelChoice,
    landmarks: int | None,
    seed: int,
    resources: Resources,
) -> Iterator["_KernelSpace | _ResidualSpace"]:
    """The space to map; and for a handful of people, another in case theirs spans no plane."""
    if not (choice.is_asked or same_question(population)):
        if landmarks is not None:
            message = (
                f"{option('landmarks')} is not used: these answers are mapped exactly, by their "
                f"residuals. It approximates a named {option('kernel')}"
            )
            warnings.warn(message, DesignWarning, stacklevel=4)
        yield _ResidualSpace(population, resources)
        if population.people >= _HANDFUL:
            return
        message = (
            "too few people faced the same question to map their tastes alone, so the map also "
            "shows which items they ranked, and how many"
        )
        warnings.warn(message, DesignWarning, stacklevel=4)
        landmarks = None
    yield _KernelSpace(population, choice, Requirements(landmarks=landmarks, seed=seed), resources)


class _KernelSpace:
    """The distinct people under a kernel. Row r of the data is point `of_row[r]`."""

    def __init__(
        self,
        population: Population,
        choice: KernelChoice,
        needs: Requirements,
        resources: Resources,
    ) -> None:
        self._points, self.of_row = person_points(population)
        self._kernel, plan, self.about = choice.bind(self._points, resources, needs)
        self.gram = plan.build(np.bincount(self.of_row, population.row_mass).astype(np.float64))

    def nothing_to_map(self) -> DataError:
        name = self.about["name"]
        return DataError(f"{name} cannot tell these rankings apart, so there is nothing to map")

    def projection(self, coefficients: Floats, intercepts: Floats) -> _KernelProjection:
        rows, coefficients = self.gram.support(coefficients)
        expansion = Expansion(self._kernel, coefficients, intercepts)
        return _KernelProjection(expansion, self._points.take(rows))


class _ResidualSpace:
    """The same for their residuals, under the inner product of the pair signs."""

    about = STATED_PAIRS

    def __init__(self, population: Population, resources: Resources) -> None:
        self._population = population
        self._residuals = Residuals.of(population, resources)
        self.of_row = np.unique(population.by_row.kinds, return_inverse=True)[1]
        firsts = np.unique(self.of_row, return_index=True)[1]
        self._pooling = _pooling(population.answers[firsts])
        self._rows = self._residuals.rows().combined(self._pooling)
        self.gram = self
        self.negligible = ROUNDING * self._residuals.n

    def nothing_to_map(self) -> DataError:
        return DataError(
            "people who faced the same question all gave the same answer, so there is no taste to "
            f"map; with a {option('kernel')}, the map also shows who was asked what"
        )

    def times(self, columns: Floats) -> Floats:
        rows = self._rows
        spans = chunks(slice(0, columns.shape[1]), max(1, _BATCH_VALUES // rows.table.shape[1]))
        sums = (rows.transposed_times(columns[:, span]) for span in spans)
        return np.hstack([rows.times(self._residuals.metric(each)) for each in sums])

    def variance(self, shares: Floats) -> float:
        mean = self._residuals.squared_lengths(self._rows.transposed_times(shares[:, None]))[0]
        return max(0.0, self._residuals.sum_of_squares(self._rows, shares) - float(mean))

    def projection(self, coefficients: Floats, intercepts: Floats) -> _ResidualProjection:
        population = replace(self._population, columns={})
        return _ResidualProjection(population, self._pooling.T @ coefficients, intercepts)


def _pooling(answers: Sparse) -> Sparse:
    """From counts by [person, answer] to the factors that make a person's residual.

    It is the sum of their answers' over the root of their number. In a mean, those with one answer
    would lie farthest out, and in a sum those with the most.
    """
    return (answers * (answers.sum(axis=1).clip(1) ** -0.5)[:, None]).tocsr()


def _directions(placed: Floats) -> Floats:
    sizes = np.abs(placed)
    farthest = np.argmax(sizes >= sizes.max(axis=0) * (1 - 1e-9), axis=0)
    return np.asarray(np.sign(placed[farthest, np.arange(placed.shape[1])]))


def _explained(
    population: Population, standard: Floats, variances: Floats, total: float
) -> list[Axis]:
    """The axes, from the rows' standardised coordinates."""
    statistics = PairStatistics(population)
    names = population.names
    axes = []
    for coordinate, variance in zip(standard.T, variances.tolist(), strict=True):
        moments = [population.row_mass * coordinate**power for power in range(3)]
        weights = np.column_stack([population.by_answer(each) for each in moments])
        rising, sizes = _correlations(statistics.items(weights))
        moving = [at for at in strongest(np.abs(sizes), 2 * LISTED) if abs(sizes[at]) > 1e-10]
        trends = [ItemTrend(names[item], float(rising[item])) for item in moving]
        items = pair_candidates(np.abs(sizes))
        sums = statistics.pairs(weights, items)
        leads, sizes = _correlations(sums)
        # A pair with a fringe item is hardly contested, and only tells who listed the other.
        margins = sums.first[0] / sums.second[0].clip(1e-300)
        pairs = [
            PairTrend(names[items[a]], names[items[b]], float(leads[a, b]))
            for a, b in strongest_pairs(sizes * (1 - margins**2), LISTED)
        ]
        axes.append(Axis(variance, variance / total, trends, pairs))
    return axes


def _correlations(sums: Sums) -> tuple[Floats, Floats]:
    """The correlation of each value with a coordinate x, from its sums under 1, x and x².

    The second result ranks them. It discounts a value that few people have, or that hardly varies.
    """
    people = sums.weight[0]
    (_, x, xx), (y, xy, _), (yy, _, _) = (each / np.where(people > 0, people, 1) for each in sums)
    varies = (xx - x**2 > 1e-12) & (yy - y**2 > 1e-12 * yy)
    spreads = np.sqrt(np.where(varies, (xx - x**2) * (yy - y**2), np.inf))
    correlations = np.clip((xy - x * y) / spreads, -1, 1)
    weights = ((yy - y**2) * people).clip(0)
    return correlations, correlations * np.sqrt(weights / (weights.max() or 1.0))
