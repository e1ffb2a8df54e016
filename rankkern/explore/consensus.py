"""`consensus`: one order for everyone, and a leaderboard. `probability`: a ranking's chance."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, Unpack

import numpy as np

from rankkern.errors import (
    DataError,
    DesignWarning,
    OptionError,
    PartialResultWarning,
    ReachError,
    RowError,
)
from rankkern.explore.leaderboard import (
    Standing,
    Transfer,
    leaderboard_of,
    transfers_of,
    warn_of_separate_sets,
)
from rankkern.explore.orders import STARTS, BestOrders, Orders
from rankkern.explore.questions import check_one_question, have_own_items
from rankkern.kernels.base import Kernel
from rankkern.operators import (
    DEFAULT_KERNELS,
    ComputeOptions,
    KernelChoice,
    ScaledKernel,
    kernel_note,
)
from rankkern.people.columns import FEWEST_SHOWN, POOLED, Column
from rankkern.people.points import Points
from rankkern.people.population import Population
from rankkern.positions.extensions import share_of_orders
from rankkern.preferences.statistics import MOST_PAIRED, PairStatistics, nan_to_none
from rankkern.rankings.collection import Rankings, align
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints
from rankkern.support.checks import as_whole, generator, positive_whole
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources, split_run_options
from rankkern.support.results import Plotted, Tabular
from rankkern.support.units import counted

METHODS = "kemeny", "worth", "density"

_MOST_SMOOTHED = 10  # items; among more, a diffusion takes long to score a total order
_MOST_GROUPS = 200


@dataclass(frozen=True)
class ScoredOrder:
    ranking: list[str]  # best first
    density: float | None  # without a kernel, the agreement; None if that did not fit the memory


@dataclass(frozen=True)
class KemenyOrder:
    ranking: list[str]
    agreement: float  # the pairs that agree less those that do not, as a share of all
    proved: bool  # that no order agrees more


@dataclass(frozen=True)
class Group:
    """The order and the leaderboard of some of the people."""

    name: str
    people: int
    ranking: list[str]
    leaderboard: list[Standing]


@dataclass(frozen=True, repr=False)
class Consensus(Tabular, Plotted):
    """The best order and how it was found, the leaderboard, and the head-to-head counts."""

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
    reference: str | None  # the item whose worth is 0
    errors: dict[str, str | int] | None  # the intervals' independent `unit`, and their `count`
    p_all_equal: float | None
    separate: list[list[str]]  # the sets of items that no comparison joins, if there are several
    groups: list[Group]
    transfers: list[Transfer]
    mean_positions: dict[str, float | None]
    pair_shares: list[list[float | None]]  # who put a above b, among the first 60 of `ranking`
    head_to_head: list[list[float]]  # the answers that state a above b, among the same
    answer_kind: str  # "votes" or "screens" if all answers are such, or else "rankings"
    kernel: dict[str, Any]
    data: dict[str, Any]

    def __repr__(self) -> str:
        more = " > …" if len(self.ranking) > 8 else ""
        return f"<Consensus: {' > '.join(self.ranking[:8])}{more}>"

    def to_columns(self) -> dict[str, Any]:
        means = [self.mean_positions[name] for name in self.ranking]
        standings = {each.name: vars(each) for each in self.leaderboard}
        columns = {"place": range(1, len(means) + 1), "item": self.ranking, "mean_position": means}
        keys = [each.name for each in fields(Standing) if each.name not in ("name", "place_shares")]
        return columns | {
            key: [standings.get(name, {}).get(key) for name in self.ranking] for key in keys
        }


def consensus(
    data: Rankings,
    *,
    method: str | None = None,
    survey_weights: Any = None,
    by: Any = None,
    reference: str | None = None,
    kernel: str | Kernel | None = None,
    scale: str | None = None,
    given: str | None = None,
    runners_up: int = 4,
    starts: int = STARTS,
    seed: int = 0,
    **options: Unpack[ComputeOptions],
) -> Consensus:
    """The total order that best stands for everyone, and each item's worth with its uncertainty.

    - `method`: "kemeny" agrees with the most stated pairs, and is the default on complete rankings.
      "worth" sorts the leaderboard, and is the default on the rest. "density" is the order with
      the highest mean kernel value.
    - `survey_weights`: one for each row.
    - `by`: a group for each row, or for each answer. Each group gets its own order and leaderboard.
      Those of under five people are pooled.
    - `reference`: the item against which worths and intervals are given.
    - `kernel`, `scale`: ask for "density". The scale is by default "relative", or else "raw".
    - `given`, such as "a > b", keeps only the orders that agree with it.
    - `runners_up`: how many more orders to list.
    - `starts`: of a density's search above 9 items. All but the first are drawn from `seed`.
    - `options` are the kernel's and the running options, as in `gram`.
    """
    resources, kernel_options = split_run_options(options)
    named = KernelChoice(kernel, scale, kernel_options, "density").named
    if method not in (None, *METHODS):
        raise OptionError(f"{option('method')} must be kemeny, worth or density, not {method!r}")
    if named and method not in (None, "density") and named.kernel.name != "kendall":
        raise OptionError(
            f"{option('method', method)} takes no kernel; {option('method', 'density')} does"
        )
    rule = _Rule(
        method=method or ("density" if named or scale else None),
        kernel=named,
        scale=scale,
        starts=positive_whole(starts, option("starts")),
        given=given,
        count=1 + as_whole(runners_up, option("runners_up"), 0),
    )
    columns = align(data, None).source_columns
    asked: Ints = np.zeros(0, np.int32)
    if given is not None:
        condition = _condition(given, data)
        data = data.over(condition.items, condition.n_items)
        asked = condition.rows.members
    population = Population.of(data, survey_weights, asked)
    if by is None and method is None:
        check_one_question(population, columns)
    groups = () if by is None else _split(population, by, asked)
    reference = None if reference is None else str(reference)
    return consensus_of(population, resources, seed, rule, reference, groups)


@dataclass(frozen=True)
class _Rule:
    """How a call wants its order found. By default it is the overall order."""

    method: str | None = None
    kernel: ScaledKernel | None = None
    scale: str | None = None
    starts: int = STARTS
    given: str | None = None
    count: int = 5

    def orders(self, population: Population, resources: Resources) -> Orders:
        given = None if self.given is None else _condition(self.given, population.rankings)
        return Orders(population, resources, given, self.count)

    def best(self, orders: Orders, seed: int) -> BestOrders:
        rng = generator(seed)
        if self.method is None:
            return orders.overall()
        if self.method != "density":
            return orders.by_worth() if self.method == "worth" else orders.by_kemeny()
        if self.kernel is not None:
            return orders.by_density(self.kernel, self.starts, rng)
        diffusion, linear = DEFAULT_KERNELS["density"]
        if orders.population.n <= _MOST_SMOOTHED:
            with suppress(ReachError):
                best = orders.by_density(ScaledKernel.of(diffusion, self.scale), self.starts, rng)
                best.kernel["note"] = kernel_note(diffusion)
                return best
        best = orders.by_density(ScaledKernel.of(linear, self.scale), self.starts, rng)
        best.kernel["note"] = kernel_note(linear, f"{diffusion} is slow or out of reach")
        return best


_OVERALL = _Rule()


def consensus_of(
    population: Population,
    resources: Resources,
    seed: int = 0,
    rule: _Rule = _OVERALL,
    reference: str | None = None,
    groups: Iterable[tuple[str, Population]] = (),
) -> Consensus:
    """What `consensus` returns, from the table of people."""
    with serial_blas():
        orders = rule.orders(population, resources)
        best = rule.best(orders, seed)
        board = leaderboard_of(orders, seed, reference)
    warn_of_separate_sets(board)
    winner, *others = (
        ScoredOrder(population.names_of(order), density)
        for order, density in zip(best.orders, best.densities, strict=True)
    )
    condorcet = orders.majorities.condorcet_winner() if orders.majorities else None
    wins, shares = _head_to_head(population, best.orders[0])
    borda = population.names_of(orders.borda)
    return Consensus(
        ranking=winner.ranking,
        density=winner.density,
        runners_up=others,
        tied=best.tied,
        rule=best.rule,
        method=best.method,
        starts=None if best.reached is None else rule.starts,
        starts_at_best=best.reached,
        given=rule.given,
        borda=ScoredOrder(borda, best.borda_density),
        kemeny=_kemeny_beside(best, orders),
        condorcet_winner=None if condorcet is None else population.names[condorcet],
        leaderboard=board.standings,
        reference=reference,
        errors=board.errors,
        p_all_equal=board.p_all_equal,
        separate=board.separate,
        groups=[
            _group(name, members, resources, seed, rule, reference) for name, members in groups
        ],
        transfers=transfers_of(population, best.orders[0]),
        mean_positions=dict(zip(borda, nan_to_none(orders.positions[orders.borda]), strict=True)),
        pair_shares=[nan_to_none(row) for row in shares],
        head_to_head=wins.tolist(),
        answer_kind=answer_kind(population),
        kernel=best.kernel,
        data=population.about(),
    )


def _group(
    name: str,
    population: Population,
    resources: Resources,
    seed: int,
    rule: _Rule,
    reference: str | None,
) -> Group:
    """The order and the leaderboard of these people. Both leave out what none of them compared."""
    with serial_blas():
        orders = rule.orders(population, resources)
        order = rule.best(orders, seed).orders[0]
        try:
            board = leaderboard_of(orders, seed, reference)
        except OptionError as error:
            raise OptionError(f"{error} in the group {name!r}") from None
    warn_of_separate_sets(board, f"the comparisons of the group {name!r}")
    ranking = population.names_of(order[np.isin(order, orders.worths.items)])
    return Group(name, population.people, ranking=ranking, leaderboard=board.standings)


def _split(population: Population, by: Any, asked: Ints) -> Iterator[tuple[str, Population]]:
    """The people of each group, in the natural order of the groups' names."""
    by_answer = np.size(by) == len(population.answer_rows) != len(population.ids)
    ids = population.ids[population.answer_rows] if by_answer else population.ids
    groups = Column.of(option("by"), by, ids, categorical=True)
    groups = groups if by_answer else groups.take(population.answer_rows)
    if (count := len(groups.levels or ())) > _MOST_GROUPS:
        raise DataError(f"{option('by')} has {count:,} groups; the most is {_MOST_GROUPS}")
    if missing := int(population.with_answers(~groups.present).counts.sum()):
        answers = counted(missing, "answer has", "answers have")
        message = f"{answers} no value for {option('by')}, and so no group of their own"
        warnings.warn(message, PartialResultWarning, stacklevel=3)
    # One that holds everyone, or that has its own items, shows no more than the whole result.
    rows = population.rankings.rows.take(population.answer_kinds)
    is_whole = count == 1 and groups.present.all()
    if not (
        is_whole or (0 < 2 * count <= population.people and have_own_items(rows, groups.codes))
    ):
        groups = _without_small_groups(groups, population)
    for code, name in enumerate(groups.levels or ()):
        if (members := population.with_answers(groups.codes == code)).people:
            yield name, _among_own_items(members, asked)


def _without_small_groups(groups: Column, population: Population) -> Column:
    """The groups by answer, pooled. A few people without a value are a small group too."""
    names = groups.levels or ()
    if 0 < population.with_answers(~groups.present).people < FEWEST_SHOWN:
        values = np.nan_to_num(groups.values, nan=len(names))
        groups = replace(groups, values=values, levels=(*names, POOLED))
    pooled = groups.pooled(population.row_counts, population.answer_rows)
    cause = f"groups of under {FEWEST_SHOWN} people could give someone away"
    if pooled.levels in ((), (POOLED,)):
        raise DataError(f"{cause}, and {option('by')} has no larger one")
    for name in set(pooled.levels or ()) - set(names):
        message = f"{cause}, so they are shown within {name!r}"
        warnings.warn(message, PartialResultWarning, stacklevel=4)
    return pooled


def _among_own_items(group: Population, asked: Ints) -> Population:
    """The same people, without the answers and the items of other groups, which cost memory."""
    if not group.partial:  # its answers speak of every item
        return group
    given = group.answer_counts * group.row_counts[group.answer_rows] > 0
    kinds, answer_kinds = np.unique(group.answer_kinds[given], return_inverse=True)
    rankings = group.rankings[kinds]
    rows = group.rows.take(kinds)
    return replace(
        group,
        rankings=rankings,
        rows=rows,
        screens=group.screens[kinds],
        answer_rows=group.answer_rows[given],
        answer_kinds=answer_kinds,
        answer_counts=group.answer_counts[given],
        named=np.unique(np.concatenate([rankings.rows.members, rows.members, asked])),
    )


def _head_to_head(population: Population, order: Ints) -> tuple[Floats, Floats]:
    """Among the order's first items, the wins of a over b; and their share, with half the ties."""
    sums = PairStatistics(population).pairs(population.weights[:, None], order[:MOST_PAIRED])
    shares = sums.shares[0]
    np.fill_diagonal(shares, 0.5)
    return (sums.first + sums.second)[0] / 2, shares


def answer_kind(population: Population) -> str:
    """The word for these answers: votes, screens or rankings."""
    if population.screens.all():
        return "screens"
    pairs = all(shape.k == shape.zones.free <= 2 for shape in population.rankings.rows.shapes)
    return "votes" if pairs or population.n == 2 else "rankings"


def _kemeny_beside(best: BestOrders, orders: Orders) -> KemenyOrder | None:
    """The order that was found is Kemeny's too, if none is known to agree more."""
    population = orders.population
    if orders.majorities is None:
        return None
    order, proved = best.orders[0], best.method == "exhaustive"
    if best.rule != "kemeny":
        order, proved = orders.kemeny(thorough=best.rule == "density")
    agreement = orders.majorities.agreement(best.orders[0])
    most = orders.majorities.agreement(order)
    if agreement >= most - orders.majorities.tolerance:
        return KemenyOrder(population.names_of(best.orders[0]), agreement, proved)
    if best.rule == "density" and population.partial and orders.majorities.uneven():
        warnings.warn(
            "people were shown different items, and a kernel takes what was never asked as "
            "indifference; that may be why this order goes against what they stated. "
            f"{option('method', 'worth')} rests on the stated pairs alone",
            DesignWarning,
            stacklevel=4,
        )
    return KemenyOrder(population.names_of(order), most, proved)


def _condition(given: str, data: Rankings) -> Rankings:
    try:
        return Rankings.parse([given]).over(data.items, data.n_items)
    except DataError as error:
        cause = error.cause if isinstance(error, RowError) else error
        raise OptionError(f"{option('given')}: {cause}") from None


def probability(
    rankings: Rankings,
    data: Rankings,
    *,
    kernel: str | Kernel | None = None,
    survey_weights: Any = None,
    **options: Unpack[ComputeOptions],
) -> Floats:
    """For each of `rankings`, the chance that a draw from the smoothed `data` agrees with it.

    A draw picks an answer, by any `survey_weights`, completes it at random, and lets that order
    diffuse. The `kernel` is a diffusion (by default adjacent) or mallows, without `max_order`.
    `options` are the kernel's and the running options, as in `gram`.
    """
    resources, kernel_options = split_run_options(options)
    scaled = ScaledKernel.of(kernel or DEFAULT_KERNELS["density"][0], None, **kernel_options)
    population = Population.of(data, survey_weights)
    scaled = scaled.with_widths(population.points, resources)
    if not scaled.kernel.smooths:
        raise OptionError(
            "a probability needs a kernel that smooths into a distribution: a diffusion or "
            f"mallows, without {option('max_order')}, which can make a density negative"
        )
    rankings = align(rankings, data, "the data")
    densities = scaled.times(Points.of(rankings), population.points, population.shares, resources)
    shares = np.array([share_of_orders(shape, population.n) for shape in rankings.rows.shapes])
    return np.asarray(np.clip(densities * shares[rankings.rows.shape_ids], 0.0, 1.0))
