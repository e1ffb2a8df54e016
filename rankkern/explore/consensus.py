"""`consensus`: the total order of highest kernel density. `probability`: the density's own law."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, Unpack

import numpy as np

from rankkern.errors import DataError, OptionError, RowError
from rankkern.explore.density import density_of
from rankkern.explore.traits import MOST_PAIRED, Traits, strongest
from rankkern.kernels.base import Kernel, Progress
from rankkern.kernels.registry import DEFAULT_KERNEL, KernelOptions
from rankkern.matrices.planning import align, make_resources
from rankkern.positions.extensions import share_of_orders
from rankkern.rankings.collection import Rankings
from rankkern.spaces.kernel import ScaledKernel
from rankkern.spaces.points import Points
from rankkern.spaces.population import Population
from rankkern.support.arrays import Floats
from rankkern.support.checks import generator, positive_whole
from rankkern.support.results import Plotted, Tabular

STARTS = 16


@dataclass(frozen=True)
class ScoredOrder:
    ranking: list[str]  # best first
    density: float


@dataclass(frozen=True, repr=False)
class Consensus(Tabular, Plotted):
    """The best order, how it was found, and Borda's order beside it."""

    _report = "consensus"

    ranking: list[str]  # best first
    density: float
    runners_up: list[ScoredOrder]
    tied: int  # how many orders have the best density; a search counts those that it met
    method: str  # "exhaustive" or "local search"
    starts: int | None
    starts_at_best: int | None
    given: str | None
    borda: ScoredOrder  # by mean position; it ignores `given`
    mean_positions: dict[str, float]
    pair_shares: list[list[float]]  # who put a above b, among the first 60 items of `ranking`
    kernel: dict[str, Any]
    data: dict[str, int]

    def __repr__(self) -> str:
        return f"<Consensus: {' > '.join(self.ranking[:8])}{' > …' * (len(self.ranking) > 8)}>"

    def to_columns(self) -> dict[str, Any]:
        means = [self.mean_positions[name] for name in self.ranking]
        return {"place": range(1, len(means) + 1), "item": self.ranking, "mean_position": means}


def consensus(
    data: Rankings,
    *,
    kernel: str | Kernel = DEFAULT_KERNEL,
    scale: str | None = None,
    given: str | None = None,
    runners_up: int = 4,
    starts: int = STARTS,
    seed: int = 0,
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[KernelOptions],
) -> Consensus:
    """The total order whose mean kernel value with everyone's rankings is highest.

    Up to 9 items every order is scored. Beyond, a local search climbs from several orders.

    - `kernel`, `scale`: by default "relative", or else "raw", so that everyone counts equally.
    - `given`, such as "a > b", keeps only the orders that agree with it.
    - `runners_up`: how many more orders to list.
    - `starts`: of the search. One is Borda's order, and the others are drawn from `seed`.
    - `n_jobs`, `max_memory`, `cache`, `cache_dir`, `progress` and `options` are those of `gram`.
    """
    scaled, rng = ScaledKernel.of(kernel, scale, **options), generator(seed)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    count = 1 if runners_up == 0 else 1 + positive_whole(runners_up, "--runners-up")
    starts = positive_whole(starts, "--starts")
    rule = None
    if given is not None:
        condition = _condition(given, align(data, None))
        data, rule = data.over(condition.items, condition.n_items), condition.rows
    population = Population.of(data)
    density = density_of(population, scaled, resources)
    traits, everyone = Traits(population), population.weights[:, None]
    positions = traits.positions(everyone)[0]
    borda = strongest(-positions, population.n)
    peaks = density.peaks(population.weights, borda, count, rule, starts=starts, rng=rng)
    best, *others = (
        ScoredOrder(population.spell(order), value)
        for order, value in zip(peaks.orders, peaks.densities.tolist(), strict=True)
    )
    return Consensus(
        ranking=best.ranking,
        density=best.density,
        runners_up=others,
        tied=peaks.tied,
        method=density.method,
        starts=None if peaks.reached is None else starts,
        starts_at_best=peaks.reached,
        given=given,
        borda=ScoredOrder(population.spell(borda), peaks.guess_density),
        mean_positions=dict(zip(population.spell(borda), positions[borda].tolist(), strict=True)),
        pair_shares=traits.above(everyone, peaks.orders[0, :MOST_PAIRED])[0].tolist(),
        kernel=scaled.about(population.n),
        data=population.about(),
    )


def _condition(given: str, data: Rankings) -> Rankings:
    try:
        return Rankings.parse([given]).over(data.items, data.n_items)
    except DataError as error:
        cause = error.cause if isinstance(error, RowError) else error
        raise OptionError(f"--given: {cause}") from None


def probability(
    rankings: Rankings,
    data: Rankings,
    *,
    kernel: str | Kernel = DEFAULT_KERNEL,
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[KernelOptions],
) -> Floats:
    """For each of `rankings`, the chance that a draw from the smoothed `data` agrees with it.

    A draw picks a person, completes their ranking at random, and lets that order diffuse. The
    `kernel` is a diffusion or mallows, without `max_order`.
    `n_jobs`, `max_memory`, `cache`, `cache_dir`, `progress` and `options` are those of `gram`.
    """
    scaled = ScaledKernel.of(kernel, None, **options)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    population = Population.of(data)
    if not scaled.kernel.smooths:
        raise OptionError(
            "--score needs a kernel that smooths into a distribution: a diffusion or mallows, "
            "without --max-order, which can make a density negative"
        )
    rankings = align(rankings, data, "the data")
    densities = scaled.times(Points.of(rankings), population.points, population.shares, resources)
    shares = np.array([share_of_orders(shape, population.n) for shape in rankings.rows.shapes])
    return np.asarray(np.clip(densities * shares[rankings.rows.shape_ids], 0.0, 1.0))
