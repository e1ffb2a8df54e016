"""`compare`: whether people's rankings depend on their group, or on other columns."""

import itertools
import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from rankkern.errors import DataError, DesignWarning, InputWarning, OptionError, ReachError
from rankkern.explore.axes import person_points
from rankkern.explore.covariates import MOST_LEVELS, Design, Term
from rankkern.explore.effects import (
    CLEAR,
    Effects,
    ItemEffect,
    PairEffect,
    PlainResponses,
    ResidualResponses,
)
from rankkern.explore.groups import Group, Groups, Highlight, PairDifference
from rankkern.explore.null_draws import KernelTests, ResidualTests, TestedShare, holm
from rankkern.explore.residuals import Residuals, same_question
from rankkern.explore.screens import term_behind_screens
from rankkern.explore.sign_flips import FEWEST_SITES, WITHIN_UNIT, Draws, batch_width
from rankkern.kernels.base import Kernel
from rankkern.operators import STATED_PAIRS, ComputeOptions, KernelChoice, Requirements, Workload
from rankkern.people.columns import FEWEST_SHOWN, Column, columns_of
from rankkern.people.population import Population
from rankkern.preferences.statistics import strongest
from rankkern.rankings.collection import Rankings
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats, Ints
from rankkern.support.checks import generator, positive_whole
from rankkern.support.numbers import numbers_in
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources, split_run_options
from rankkern.support.results import Plotted, Tabular
from rankkern.support.units import counted

MOST_PAIRWISE = 8  # groups; 999 draws can show a difference after correcting for their 28 pairs

_MOST_SHUFFLED = 10**9 - 1  # people; as many as NumPy's hypergeometric sampler takes
_MOST_CODES = 10  # a column of more different numbers is a measurement


@dataclass(frozen=True)
class TermTest:
    """One term, adjusted for the others."""

    name: str
    p_value: float
    explained: float
    effect_size: float
    freedom: int
    reference: str | None  # of a term with two levels, the one against which its effects are taken
    spread: float | None  # the standard deviation, for which a continuous term's effects are given
    items: list[ItemEffect]
    pairs: list[PairEffect]
    highlight: Highlight | None


@dataclass(frozen=True)
class Discrepancy:
    groups: list[str]
    mmd_squared: float | None  # unbiased, so it can be negative
    p_value: float | None  # corrected for all the pairs of groups that were tested


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular, Plotted):
    """Whether the groups rank differently, by how much, and where; and the same for each term.

    Without groups, the first fields are those of all the terms together.
    """

    p_value: float
    permutations: int
    explained: float  # the test statistic: the share of the variance that lies between groups
    effect_size: float  # the same, less what chance alone gives
    method: str  # "shuffles" or "sign flips"
    terms: list[TermTest]
    strata: int | None  # how many there are
    groups: list[Group]
    discrepancies: list[Discrepancy]
    pairs: list[PairDifference]  # those that differ most
    left_out: int  # rows without a group, a covariate or a stratum
    kernel: dict[str, Any]
    data: dict[str, Any]
    null: Floats  # `explained` in each permutation
    _same_question: bool

    def __repr__(self) -> str:
        return f"<Comparison: p = {self.p_value:.3g}, effect size {self.effect_size:.2%}>"

    def to_dict(self) -> dict[str, Any]:
        """Everything but the permutations' own statistics."""
        return {key: value for key, value in super().to_dict().items() if key != "null"}

    def to_columns(self) -> dict[str, Any]:
        """Each item's mean position in each group; or without groups, each term's test."""
        if not self.groups:
            keys = "name", "freedom", "explained", "effect_size", "p_value"
            return {key: [getattr(term, key) for term in self.terms] for key in keys}
        cells = [(g.name, *each) for g in self.groups for each in g.mean_positions.items()]
        return dict(zip(("group", "item", "mean_position"), zip(*cells, strict=True), strict=True))


def compare(
    data: Rankings,
    groups: Iterable[Any] | None = None,
    *,
    covariates: Any = None,
    categorical: Collection[str] = (),
    strata: Iterable[Any] | None = None,
    survey_weights: Any = None,
    group_name: str = "group",
    permutations: int = 999,
    kernel: str | Kernel | None = None,
    scale: str = "cosine",
    seed: int = 0,
    **options: Unpack[ComputeOptions],
) -> Comparison:
    """Test whether the rankings depend on `groups`, or on each of the `covariates`.

    Each of these has a value for each row, and a pandas Series is aligned by id. Rows with a value
    that is None, NaN or empty are left out, with a warning. A count is so many people.

    - `covariates`: a data frame or a dict of columns. Each is adjusted for the others, and for
      the groups, whose term is called `group_name`. A column of numbers is continuous, unless
      `categorical` names it.
    - `strata`: people are compared only with others of their stratum.
    - `survey_weights`: one for each row.
    - `permutations`: the null draws of each test, from `seed`.
    - `kernel`, `scale`: by default, residuals where people were shown different items or gave
      lists of different lengths, and otherwise a kernel that fits.
    - `options`: the kernel's, and the running options of `gram`.
    """
    resources, kernel_options = split_run_options(options)
    choice = KernelChoice(kernel, scale, kernel_options)
    population = Population.of(data, survey_weights)
    terms = list(columns_of(covariates, population.ids, categorical).values())
    if groups is not None:
        terms.insert(0, Column.of(group_name, groups, population.ids, categorical=True))
    if not terms:
        raise OptionError(f"say what to compare by: {option('group')} or {option('covariates')}")
    return compare_population(
        population,
        terms,
        grouped=groups is not None,
        strata=None if strata is None else Column.of("strata", strata, population.ids, True),
        choice=choice,
        resources=resources,
        seed=seed,
        permutations=permutations,
    )


def compare_population(
    population: Population,
    terms: Sequence[Column],
    *,
    grouped: bool = False,
    strata: Column | None = None,
    choice: KernelChoice,
    resources: Resources,
    seed: int = 0,
    permutations: int = 999,
) -> Comparison:
    """The comparison by these terms. If `grouped`, the first is the groups."""
    permutations = positive_whole(permutations, option("permutations"))
    rng = generator(seed)
    present = _present(terms if strata is None else [*terms, strata], grouped)
    rows = np.flatnonzero(present & (population.row_counts > 0))
    population = population.take(rows)
    terms = [column.take(rows) for column in terms]
    strata = None if strata is None else strata.take(rows).as_categories()
    if grouped:
        _check_groups(terms[0].as_categories(), population.people)
    elif not len(rows):
        raise DataError(f"no row has a value in every one of the {option('covariates')}")
    _check_sites(population.sites, terms)
    width = sum(min(len(column.levels or [0]), MOST_LEVELS) for column in terms)
    resources.require(64 * width * len(rows), f"comparing {width:,} groups and columns")

    with serial_blas():
        design = Design.of(population, terms, strata)
        pairwise = _pairwise(design) if grouped else []
        jointly = not grouped and len(terms) > 1
        columns = len(design.owners) * (1 + jointly) + len(pairwise)
        draws = Draws(permutations, columns, rng, resources)
        by_kernel = choice.is_asked or same_question(population)
        linked = None if by_kernel else term_behind_screens(population, design, resources)
        residuals = None if by_kernel else Residuals.of(population, resources, linked is not None)
        evened = _evened(population, by_answers=not by_kernel)
        tested = design.reweighted(evened.row_weights)
        tests: KernelTests | ResidualTests
        if residuals is None:
            tests, about = _kernel_tests(evened, tested, choice, draws, resources)
        else:
            tests = ResidualTests(residuals.reweighted(evened.weights), evened, draws)
            about = STATED_PAIRS
        outcomes = [tests.outcome(tested, design.owners == at) for at in range(len(terms))]
        _check_questions(terms, outcomes, linked)
        main = tests.outcome(tested, design.owners >= 0) if jointly else outcomes[0]
        discrepancies = _discrepancies(tests, tested, pairwise, main) if grouped else []
        effects = _effects(population, design, residuals, resources)
        groups = Groups(population, design.terms[0].column) if grouped else None
        # The mean over all shuffles is known.
        chance = len(design.owners) / (population.people - 1) if tests.shuffling else None
        return Comparison(
            p_value=main.p_value,
            permutations=permutations,
            explained=main.explained,
            effect_size=main.effect_size(chance),
            method="shuffles" if tests.shuffling else "sign flips",
            terms=[
                _term_test(population, *each, chance)
                for each in zip(design.terms, outcomes, effects, strict=True)
            ],
            strata=None if strata is None else len(strata.levels or ()),
            groups=groups.described() if groups else [],
            discrepancies=discrepancies,
            pairs=groups.differences(effects[0][1]) if groups else [],
            left_out=int((~present).sum()),
            kernel=about,
            data=population.about(),
            null=main.null,
            _same_question=same_question(population),
        )


def _present(columns: Sequence[Column], grouped: bool) -> Flags:
    for at, column in enumerate(columns):
        if count := int((~column.present).sum()):
            what = "a group" if grouped and not at else f"a value for {column.name!r}"
            first = 1 + column.present.argmin()  # not its id, since warnings go on the page
            message = f"left out {counted(count, 'row')} without {what}; the first is row {first}"
            warnings.warn(message, InputWarning, stacklevel=4)
    return np.asarray(np.all([column.present for column in columns], axis=0))


def _check_groups(group: Column, people: int) -> None:
    names = group.levels or ()
    if len(names) < 2:
        cause = f"everyone is in {names[0]!r}" if names else "nobody has a group"
        raise DataError(f"a comparison needs at least 2 groups, but {cause}")
    advice = f"{option('covariates')} takes a measurement such as age as one continuous term"
    if len(names) == people:
        raise DataError(
            f"everyone is alone in their group, so there is nothing to compare; {advice}"
        )
    if len(names) > MOST_LEVELS:
        raise DataError(f"there are {len(names):,} groups, and the most is {MOST_LEVELS}; {advice}")
    if len(names) > _MOST_CODES and _are_measurements(names):
        warnings.warn(
            f"each of {len(names):,} numbers is taken as a group of its own, which leaves the test "
            f"little power; {advice}",
            DesignWarning,
            stacklevel=4,
        )


def _are_measurements(names: Sequence[str]) -> bool:
    """Whether the names are numbers, and not just 1, 2, 3 and so on, as wards are."""
    numbers, _ = numbers_in(list(names), None)
    return None not in numbers and list(names) != [str(at + 1) for at in range(len(names))]


def _check_sites(sites: Ints | None, terms: Sequence[Column]) -> None:
    if sites is None:
        return
    if (count := len(np.unique(sites))) < FEWEST_SITES:
        message = (
            f"a test of {counted(count, 'site')} cannot show a difference; that takes "
            f"{FEWEST_SITES}. To compare people within these very sites, name the column in "
            f"{option('strata')} instead"
        )
        warnings.warn(message, DesignWarning, stacklevel=4)
        return
    for column in terms:
        values = np.unique(column.values)
        if len(values) == 2 and any(np.ptp(sites[column.values == each]) == 0 for each in values):
            message = (
                f"one group of {column.name!r} lies in a single site, so the test cannot tell it "
                "from that site's own taste, and cannot show a difference"
            )
            warnings.warn(message, DesignWarning, stacklevel=4)


def _check_questions(
    terms: Sequence[Column], outcomes: Sequence[TestedShare], linked: str | None
) -> None:
    """`linked` is the term on which it depends what people's screens showed, if there is one."""
    apart = (
        f"what a best-worst screen showed depends on {linked!r}, and a choice depends on all that "
        "was shown, so a screen is compared only with screens of the same items"
    )
    for column, outcome in zip(terms, outcomes, strict=True):
        if not outcome.informative:
            cause = (
                "their chains have no pair of items in common, and their lists no place; "
                "a list is never compared with a chain"
            )
            raise DataError(
                f"people who differ in {column.name!r} never faced the same question, so their "
                f"tastes cannot be compared: {cause if linked is None else apart}"
            )
    if linked is not None:
        warnings.warn(apart, DesignWarning, stacklevel=4)


def _evened(population: Population, by_answers: bool) -> Population:
    """The people as a test weighs them: each divided by the design effect of their unit.

    Otherwise one or two large units decide the statistic, and flipping their signs shows nothing.
    """
    if population.sites is not None:
        sizes = np.bincount(population.sites, population.row_counts)[population.sites]
    elif by_answers and not population.one_each:
        sizes = population.answers.sum(axis=1).clip(1)
    else:
        return population
    weights = population.row_weights / (1 + WITHIN_UNIT * (sizes - 1))
    scale = population.row_mass.sum() / (weights @ population.row_counts)
    return replace(population, row_weights=weights * scale)


def _kernel_tests(
    population: Population,
    design: Design,
    choice: KernelChoice,
    draws: Draws,
    resources: Resources,
) -> tuple[KernelTests, dict[str, Any]]:
    """The tests, and what the result says of their kernel."""
    points, of_row = person_points(population)
    vectors = draws.each * len(design.owners)
    batch = min(vectors, batch_width(len(points), resources))
    needs = Requirements(workload=Workload(vectors // batch, batch))
    _, plan, about = choice.bind(points, resources, needs)
    gram = plan.build(np.bincount(of_row, population.row_mass).astype(np.float64))
    one_grouping = len(design.terms) == 1 and design.terms[0].spread is None
    exchangeable = population.sites is None and not (population.weighted or design.strata.any())
    shuffling = one_grouping and exchangeable and population.people <= _MOST_SHUFFLED
    return KernelTests(gram, of_row, draws, shuffling), about


def _pairwise(design: Design) -> list[tuple[int, int]]:
    """The pairs of groups that get a test of their own."""
    sizes = np.bincount(design.codes, design.cells.counts)
    largest = [at for at in strongest(sizes, MOST_PAIRWISE).tolist() if sizes[at] >= FEWEST_SHOWN]
    return list(itertools.combinations(sorted(largest), 2)) if len(sizes) > 2 else []


def _discrepancies(
    tests: KernelTests | ResidualTests,
    design: Design,
    pairwise: list[tuple[int, int]],
    overall: TestedShare,
) -> list[Discrepancy]:
    names = design.terms[0].column.levels or ()
    outcomes = {(0, 1): overall} if len(names) == 2 else {}
    for pair in pairwise:
        two = design.between(pair)
        if (outcome := tests.outcome(two, two.owners == 0)).informative:
            outcomes[pair] = outcome
    corrected = holm(np.array([each.p_value for each in outcomes.values()]))
    p_values = dict(zip(outcomes, corrected.tolist(), strict=True))
    squares = tests.mmd_squares(design, outcomes)
    shown = np.flatnonzero(np.bincount(design.codes, design.cells.counts) >= FEWEST_SHOWN)
    return [
        Discrepancy([names[at] for at in pair], squares.get(pair), p_values.get(pair))
        for pair in itertools.combinations(shown.tolist(), 2)
    ]


def _effects(
    population: Population, design: Design, residuals: Residuals | None, resources: Resources
) -> list[tuple[list[ItemEffect], list[PairEffect]]]:
    if same_question(population):
        return list(Effects(design, PlainResponses(population, design)).by_term(population.names))
    by_kernel = residuals is None
    try:
        residuals = residuals or Residuals.of(population, resources)
    except ReachError:  # the kernel's test stands without them
        _warn_of_questions("may have been")
        return [([], []) for _ in design.terms]
    effects = Effects(design, ResidualResponses(population, design, residuals))
    if by_kernel and effects.questions_differ():
        _warn_of_questions("were")
    return list(effects.by_term(population.names))


def _warn_of_questions(were: str) -> None:
    warnings.warn(
        f"the people compared {were} shown different items or gave lists of different lengths, and "
        f"a kernel finds a difference in that alone; without {option('kernel')}, the test does not",
        DesignWarning,
        stacklevel=5,
    )


def _term_test(
    population: Population,
    term: Term,
    outcome: TestedShare,
    effects: tuple[list[ItemEffect], list[PairEffect]],
    chance: float | None,
) -> TermTest:
    items, pairs = effects
    is_clear = outcome.p_value <= CLEAR
    return TermTest(
        name=term.column.name,
        p_value=outcome.p_value,
        explained=outcome.explained,
        effect_size=outcome.effect_size(chance),
        freedom=len(term.contrasts),
        reference=term.reference,
        spread=term.spread,
        items=items,
        pairs=pairs,
        highlight=Groups(population, term.column).highlight(items, pairs) if is_clear else None,
    )
