"""`consensus`: one order for everyone, and a leaderboard. `probability`: the density's own law."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from typing import Any, Unpack

import numpy as np

from rankkern.errors import DataError, DesignWarning, OptionError, ReachError, RowError
from rankkern.explore.kernel_choice import KernelChoice
from rankkern.explore.leaderboard import Standing, leaderboard
from rankkern.explore.orders import STARTS, Found, Orders
from rankkern.explore.traits import MOST_PAIRED, known, shares_of
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import DEFAULT_KERNEL, KernelOptions
from rankkern.operators.kernel import ScaledKernel
from rankkern.people.points import Points
from rankkern.people.population import Population
from rankkern.positions.extensions import share_of_orders
from rankkern.rankings.collection import Rankings, align
from rankkern.support.arrays import Floats
from rankkern.support.checks import as_whole, generator, positive_whole
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Progress, make_resources
from rankkern.support.results import Plotted, Tabular

METHODS = "density", "kemeny", "worth"

_MOST_SMOOTHED = 10  # items; among more, the default kernel takes long to score a total order


@dataclass(frozen=True)
class ScoredOrder:
    ranking: list[str]  # best first
    density: float | None  # without a kernel, the agreement; None if that did not fit the memory


@dataclass(frozen=True)
class KemenyOrder:
    ranking: list[str]
    agreement: float  # the pairs that agree less those that do not, as a share of all
    proved: bool  # that no order agrees more


@dataclass(frozen=True, repr=False)
class Consensus(Tabular, Plotted):
    """The best order and how it was found, the leaderboard, and the head-to-head counts."""

    _report = "consensus"

    ranking: list[str]  # best first
    density: float | None
    runners_up: list[ScoredOrder]
    tied: int  # how many orders are as good; a search counts those that it met
    rule: str  # "density", "kemeny" or "worth"
    method: str  # "exhaustive", "local search" or "worth"
    starts: int | None
    starts_at_best: int | None
    given: str | None
    borda: ScoredOrder  # by mean position; it ignores `given`
    kemeny: KemenyOrder | None
    condorcet_winner: str | None
    leaderboard: list[Standing]  # by worth, without the items that nobody compared
    p_all_equal: float | None
    separate: list[list[str]]  # the sets of items that no comparison joins, if there are several
    mean_positions: dict[str, float | None]
    pair_shares: list[list[float | None]]  # who put a above b, among the first 60 of `ranking`
    head_to_head: list[list[float]]  # the people who stated a above b, among the same
    kernel: dict[str, Any]
    data: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Consensus: {' > '.join(self.ranking[:8])}{' > …' * (len(self.ranking) > 8)}>"

    def to_columns(self) -> dict[str, Any]:
        means = [self.mean_positions[name] for name in self.ranking]
        standings = {each.name: vars(each) for each in self.leaderboard}
        columns = {"place": range(1, len(means) + 1), "item": self.ranking, "mean_position": means}
        return columns | {
            key: [standings.get(name, {}).get(key) for name in self.ranking]
            for key in list(Standing.__annotations__)[1:-1]
        }


def consensus(
    data: Rankings,
    *,
    method: str | None = None,
    survey_weights: Any = None,
    kernel: str | Kernel | None = None,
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
    """The total order that best stands for everyone, and each item's worth with its uncertainty.

    - `method`: "density" is the most crowded order under a kernel, "kemeny" agrees with the most
      stated pairs, and "worth" sorts the leaderboard. By default it is "worth" where people were
      shown different items; otherwise "density" up to 10 items, and "kemeny" beyond.
    - `survey_weights`: one for each row.
    - `kernel`, `scale`: ask for "density". The scale is by default "relative", or else "raw".
    - `given`, such as "a > b", keeps only the orders that agree with it.
    - `runners_up`: how many more orders to list.
    - `starts`: of a density's search above 9 items. All but the first are drawn from `seed`.
    - `n_jobs`, `max_memory`, `cache`, `cache_dir`, `progress` and `options` are those of `gram`.
    """
    named = KernelChoice(kernel, scale, options).named
    rng = generator(seed)
    if method not in (None, *METHODS):
        raise OptionError(f"--method must be density, kemeny or worth, not {method!r}")
    if named and method not in (None, "density") and named.kernel.name != "kendall":
        raise OptionError(f"--method {method} takes no kernel; --method density does")
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    count = 1 + as_whole(runners_up, "--runners-up", 0)
    starts = positive_whole(starts, "--starts")
    condition = None if given is None else _condition(given, align(data, None))
    if condition is not None:
        data = data.over(condition.items, condition.n_items)
    population = Population.of(
        data, survey_weights, () if condition is None else condition.rows.members
    )
    with serial_blas():
        orders = Orders(population, condition, count, resources)
        if method is None and named is None and population.partial:
            method = "worth"
        if method in ("kemeny", "worth"):
            found = orders.by_worth() if method == "worth" else orders.by_kemeny()
        elif named:
            found = orders.by_density(named, starts, rng)
        else:
            found = _by_default(orders, population.n, scale, method is not None, starts, rng)
        wins = orders.majorities.wins if orders.majorities else None
        board = leaderboard(population, orders.worths, wins, seed, resources.memory)
    best, *others = (
        ScoredOrder(population.spell(order), density)
        for order, density in zip(found.orders, found.densities, strict=True)
    )
    kemeny = _kemeny_beside(found, orders, population)
    winner = orders.majorities.condorcet_winner() if orders.majorities else None
    pairs = orders.traits.pairs(population.weights[:, None], found.orders[0][:MOST_PAIRED])
    shares = shares_of(pairs)[0]
    np.fill_diagonal(shares, 0.5)
    borda = population.spell(orders.borda)
    return Consensus(
        ranking=best.ranking,
        density=best.density,
        runners_up=others,
        tied=found.tied,
        rule=found.rule,
        method=found.method,
        starts=None if found.reached is None else starts,
        starts_at_best=found.reached,
        given=given,
        borda=ScoredOrder(borda, found.borda_density),
        kemeny=kemeny,
        condorcet_winner=None if winner is None else population.names[winner],
        leaderboard=board.standings,
        p_all_equal=board.p_all_equal,
        separate=board.separate,
        mean_positions=dict(zip(borda, known(orders.positions[orders.borda]), strict=True)),
        pair_shares=[known(row) for row in shares],
        head_to_head=((pairs.second + pairs.first)[0] / 2).tolist(),
        kernel=found.kernel,
        data=population.about(),
    )


def _by_default(
    orders: Orders, n: int, scale: str | None, dense: bool, starts: int, rng: np.random.Generator
) -> Found:
    if n <= _MOST_SMOOTHED:
        with suppress(ReachError):
            found = orders.by_density(ScaledKernel.of(DEFAULT_KERNEL, scale), starts, rng)
            found.kernel["note"] = f"The kernel is {DEFAULT_KERNEL}; --kernel names another."
            return found
    if dense or scale == "cosine":
        found = orders.by_density(ScaledKernel.of("kendall", scale), starts, rng)
    else:
        found = orders.by_kemeny() if orders.majorities else orders.by_worth()
    found.kernel["note"] = f"That is the default where {DEFAULT_KERNEL} is slow or out of reach."
    return found


def _kemeny_beside(found: Found, orders: Orders, population: Population) -> KemenyOrder | None:
    """The order that was found is Kemeny's too, if none is known to agree more."""
    if orders.majorities is None:
        return None
    order, proved = orders.kemeny
    own, most = map(orders.majorities.agreement, (found.orders[0], order))
    if own >= most - orders.majorities.tolerance:
        return KemenyOrder(population.spell(found.orders[0]), own, proved)
    if found.rule == "density" and population.partial and orders.majorities.uneven():
        warnings.warn(
            "people were shown different items, and a kernel takes what was never asked as "
            "indifference; that may be why this order goes against what they stated. "
            "--method worth rests on the stated pairs alone",
            DesignWarning,
            stacklevel=3,
        )
    return KemenyOrder(population.spell(order), most, proved)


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
    survey_weights: Any = None,
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[KernelOptions],
) -> Floats:
    """For each of `rankings`, the chance that a draw from the smoothed `data` agrees with it.

    A draw picks a person, by any `survey_weights`, completes their ranking at random, and lets that
    order diffuse. The `kernel` is a diffusion or mallows, without `max_order`.
    `n_jobs`, `max_memory`, `cache`, `cache_dir`, `progress` and `options` are those of `gram`.
    """
    scaled = ScaledKernel.of(kernel, None, **options)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    population = Population.of(data, survey_weights)
    scaled = scaled.with_widths(population.rankings, resources)
    if not scaled.kernel.smooths:
        raise OptionError(
            "--score needs a kernel that smooths into a distribution: a diffusion or mallows, "
            "without --max-order, which can make a density negative"
        )
    rankings = align(rankings, data, "the data")
    densities = scaled.times(Points.of(rankings), population.points, population.shares, resources)
    shares = np.array([share_of_orders(shape, population.n) for shape in rankings.rows.shapes])
    return np.asarray(np.clip(densities * shares[rankings.rows.shape_ids], 0.0, 1.0))
