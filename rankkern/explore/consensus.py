"""`consensus`: the total order of highest kernel density. `probability`: the density's own law."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError, RowError
from rankkern.explore.density import density_of
from rankkern.explore.population import Population
from rankkern.explore.setting import Setting
from rankkern.explore.space import streamed_product
from rankkern.explore.traits import MOST_PAIRED, Traits, strongest
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import DEFAULT_KERNEL, KERNELS
from rankkern.matrices.planning import align
from rankkern.rankings.collection import Rankings
from rankkern.rankings.downsets import walk
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats
from rankkern.support.checks import generator, positive_whole

STARTS = 16


@dataclass(frozen=True)
class ScoredOrder:
    ranking: list[str]  # best first
    density: float


@dataclass(frozen=True)
class Consensus:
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

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def consensus(
    data: Rankings,
    *,
    kernel: str | Kernel = DEFAULT_KERNEL,
    scale: str | None = None,
    given: str | None = None,
    runners_up: int = 4,
    starts: int = STARTS,
    seed: int = 0,
    **options: Any,
) -> Consensus:
    """The total order whose mean kernel value with everyone's rankings is highest.

    Up to 9 items every order is scored. Beyond, a local search climbs from Borda's order and from
    `starts - 1` random ones. `given`, such as "a > b", keeps only the orders that agree with it.

    `scale` defaults to "relative", or "raw" where there is none, so that everyone counts equally.
    `options` are those of `gram`: the kernel's own, `n_jobs`, `max_memory` and so on.
    """
    setting, rng = Setting.of(kernel, scale, **options), generator(seed)
    count = 1 if runners_up == 0 else 1 + positive_whole(runners_up, "--runners-up")
    starts = positive_whole(starts, "--starts")
    rule = None
    if given is not None:
        condition = _condition(given, align(data, None))
        data, rule = data.over(condition.items, condition.n_items), condition.rows
    population = Population.of(data)
    density = density_of(population, setting)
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
        kernel=setting.about(population.n),
        data=population.about(),
    )


def _condition(given: str, data: Rankings) -> Rankings:
    try:
        return Rankings.parse([given]).over(data.items, data.n_items)
    except DataError as error:
        cause = error.cause if isinstance(error, RowError) else error
        raise OptionError(f"--given: {cause}") from None


def probability(
    rankings: Rankings, data: Rankings, *, kernel: str | Kernel = DEFAULT_KERNEL, **options: Any
) -> Floats:
    """For each of `rankings`, the chance that a draw from the smoothed `data` agrees with it.

    A draw picks a person, completes their ranking at random, and lets that order diffuse. The
    kernel is a diffusion or mallows, without `max_order`. `options` are those of `gram`.
    """
    setting = Setting.of(kernel, None, **options)
    population = Population.of(data)
    check_distribution(setting.kernel, population.n)
    rankings = align(rankings, data)
    densities = streamed_product(setting.matrix(rankings, population.rankings), population.shares)
    shares = np.array([_share_of_orders(shape, population.n) for shape in rankings.rows.shapes])
    return np.asarray(np.clip(densities * shares[rankings.rows.shape_ids], 0.0, 1.0))


def check_distribution(kernel: Kernel, n: int) -> None:
    if "max_order" in kernel.options(n):
        raise OptionError("--score cannot take --max-order, which can make a density negative")
    if kernel.name not in KERNELS or "relative" not in kernel.scales:
        raise OptionError(
            f"--score needs a kernel that smooths into a distribution, as the diffusions and "
            f"mallows do; {kernel.name} does not"
        )


def _share_of_orders(shape: Shape, n: int) -> float:
    """The share of all total orders that agree with a ranking of this shape."""
    ways = math.prod(map(math.factorial, shape.sizes))
    share = ways / (math.factorial(shape.zones.free) * math.perm(n, shape.k - shape.zones.free))
    if not shape.layered:  # each sequence of its groups is as likely as the first
        state = 0
        for step in walk(shape.poset(0)).steps:
            move = int(np.searchsorted(step.sources, state))
            share, state = share / step.chances[move], step.targets[move]
    return float(share)
