"""`embed`: kernel PCA, with each axis explained by the items and pairs that move along it."""

import warnings
from dataclasses import dataclass
from os import PathLike
from typing import Any, Unpack

import numpy as np

from rankkern.errors import DataError, PartialResultWarning
from rankkern.explore.axes import leading_axes
from rankkern.explore.budget import check_room
from rankkern.explore.kernel_choice import KernelChoice
from rankkern.explore.traits import (
    LISTED,
    Sums,
    Traits,
    pair_candidates,
    strongest,
    strongest_pairs,
)
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import KernelOptions
from rankkern.operators.choice import Requirements
from rankkern.operators.kernel import Expansion
from rankkern.people.points import Points
from rankkern.people.population import Population
from rankkern.rankings.collection import Rankings, align
from rankkern.support.arrays import Floats
from rankkern.support.checks import generator, positive_whole
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Progress, make_resources
from rankkern.support.results import Plotted, Tabular
from rankkern.support.units import counted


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


@dataclass(frozen=True, eq=False, repr=False)
class RankingMap(Tabular, Plotted):
    """Each row's coordinates, and what each axis means. `plot` takes `colours`, by row."""

    _report = "embed"

    coordinates: Floats  # a row for each row of the data, and a column for each axis
    axes: list[Axis]
    total_variance: float
    kernel: dict[str, Any]
    data: dict[str, Any]
    _rankings: Rankings
    _mass: Floats  # each row's people, under the survey weights
    _expansion: Expansion
    _support: Points
    _running: tuple[Any, ...]

    def __repr__(self) -> str:
        return f"<RankingMap: {len(self.coordinates):,} rows on {len(self.axes)} axes>"

    def project(self, new: Rankings) -> Floats:
        """The coordinates of other rankings of the same items. They do not move the axes."""
        points = Points.of(align(new, self._rankings, "the map"))
        return self._expansion.at(points, self._support, make_resources(*self._running))

    def to_columns(self) -> dict[str, Any]:
        return coordinate_columns(self._rankings, self.coordinates)


def coordinate_columns(rows: Rankings, placed: Floats) -> dict[str, Any]:
    axes = {f"axis{at}": axis.tolist() for at, axis in enumerate(placed.T, start=1)}
    counts = {"count": rows.counts.tolist()} if (rows.counts != 1).any() else {}
    return {"id": rows.ids.tolist()} | axes | counts


def embed(
    data: Rankings,
    *,
    dimensions: int = 2,
    survey_weights: Any = None,
    kernel: str | Kernel | None = None,
    scale: str = "cosine",
    landmarks: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[KernelOptions],
) -> RankingMap:
    """Place the rankings on the axes along which the people differ most.

    The result is that of kernel PCA on one row for each person. Each axis points towards its
    farthest ranking.

    - `dimensions`: the number of axes, under `kernel` on its `scale`. The default kernel is
      "adjacent" if that fits, and otherwise "kendall" or "spearman".
    - `survey_weights`: one for each row.
    - `landmarks`: approximate the kernel from so many rankings, drawn from `seed`.
    - `n_jobs`, `max_memory`, `cache`, `cache_dir`, `progress` and `options` are those of `gram`.
    """
    choice = KernelChoice(kernel, scale, options)
    rng = generator(seed)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    dimensions = positive_whole(dimensions, "--dimensions")
    population = Population.of(data, survey_weights)
    shares = population.shares
    if population.distinct == 1:
        raise DataError("there is only one distinct ranking, so there is nothing to map")
    vectors = 3 * min(dimensions, len(population)) + 20  # of the eigensolver
    check_room(8 * vectors * len(population), resources, f"--dimensions {dimensions}")
    check_room(48 * len(data) * min(dimensions, len(population)), resources, "the coordinates")
    use = Requirements(landmarks=landmarks, seed=seed)
    scaled, binding, about = choice.bind(population, resources, use)
    with serial_blas():
        space = binding.build(population.weights)
        variances = np.zeros(0)
        if total := space.variance(shares):
            variances, coefficients = leading_axes(space, shares, dimensions, rng)
        if not len(variances):
            raise DataError(
                f"{scaled.kernel.name} cannot tell these rankings apart; there is nothing to map"
            )
        placed = space.times(coefficients)
        centre = shares @ placed
        signs = _directions((placed - centre)[shares > 0])
        placed = (placed - centre) * signs + 0.0
        rows, coefficients = space.support(coefficients * signs)
        axes = _explained(population, placed / np.sqrt(variances), variances, total)
    if len(axes) < dimensions:
        warnings.warn(
            f"the rankings span only {counted(len(axes), 'dimension')} under this kernel",
            PartialResultWarning,
            stacklevel=2,
        )
    return RankingMap(
        placed[population.of_row],
        axes,
        total,
        about,
        population.about(),
        data,
        population.by_row.mass,
        Expansion(scaled, coefficients, -centre * signs),
        population.points.take(rows),
        (n_jobs, max_memory, cache, cache_dir, None),
    )


def _directions(placed: Floats) -> Floats:
    sizes = np.abs(placed)
    farthest = np.argmax(sizes >= sizes.max(axis=0) * (1 - 1e-9), axis=0)
    return np.asarray(np.sign(placed[farthest, np.arange(placed.shape[1])]))


def _explained(
    population: Population, standard: Floats, variances: Floats, total: float
) -> list[Axis]:
    traits = Traits(population)
    names = population.names
    shares = population.shares[:, None]
    axes = []
    for coordinate, variance in zip(standard.T, variances.tolist(), strict=True):
        weights = shares * coordinate[:, None] ** np.arange(3)
        rising, sizes = _correlations(traits.items(weights))
        items = pair_candidates(np.abs(sizes))
        leads, pair_sizes = _correlations(traits.pairs(weights, items))
        moving = [at for at in strongest(np.abs(sizes), 2 * LISTED) if abs(sizes[at]) > 1e-10]
        pairs = [
            PairTrend(names[items[a]], names[items[b]], float(leads[a, b]))
            for a, b in strongest_pairs(pair_sizes, LISTED)
        ]
        trends = [ItemTrend(names[item], float(rising[item])) for item in moving]
        axes.append(Axis(variance, variance / total, trends, pairs))
    return axes


def _correlations(sums: Sums) -> tuple[Floats, Floats]:
    """Of each trait with a coordinate x, among those who have it, from sums under 1, x and x².

    The second result discounts the traits that few people have.
    """
    people = sums.weight[0]
    (_, x, xx), (y, xy, _), (yy, _, _) = (each / np.where(people > 0, people, 1) for each in sums)
    varies = (xx - x**2 > 1e-12) & (yy - y**2 > 1e-12 * yy)
    spreads = np.sqrt(np.where(varies, (xx - x**2) * (yy - y**2), np.inf))
    correlations = np.clip((xy - x * y) / spreads, -1, 1)
    return correlations, correlations * np.sqrt(people.clip(0) / (people.max() or 1.0))
