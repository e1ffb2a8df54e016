"""`compare`: whether people's rankings depend on their group, or on other columns."""

import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Unpack

import numpy as np

from rankkern.errors import DataError, DesignWarning, InputWarning, OptionError
from rankkern.explore.answers import CompleteAnswers, StatedAnswers, StatedPairs
from rankkern.explore.budget import Draws, batch_width, check_room
from rankkern.explore.covariates import Covariate, Design, texts_of
from rankkern.explore.effects import Effects, ItemEffect, PairEffect
from rankkern.explore.groups import Discrepancy, Group, GroupedPeople, PairDifference, check_groups
from rankkern.explore.kernel_choice import STATED_PAIRS, KernelChoice
from rankkern.explore.null_draws import TestedShare, by_kernel, by_shuffles, by_stated_pairs, holm
from rankkern.explore.traits import strongest
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import KernelOptions
from rankkern.operators.base import Workload
from rankkern.operators.choice import Requirements
from rankkern.operators.gram import GramOperator
from rankkern.people.labels import as_labels, warn_of_stray_text
from rankkern.people.population import Population
from rankkern.people.weights import as_weights
from rankkern.preferences.stated import Stated
from rankkern.rankings.collection import Rankings, align
from rankkern.support.arrays import Flags, Floats
from rankkern.support.checks import generator, positive_whole
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Progress, Resources, make_resources
from rankkern.support.results import Plotted, Tabular
from rankkern.support.units import counted

MOST_PAIRWISE = 8  # groups; 999 draws can show a difference after correcting for their 28 pairs


@dataclass(frozen=True)
class TermTest:
    """One term, adjusted for the others."""

    name: str
    p_value: float
    explained: float
    effect_size: float
    freedom: int
    reference: str | None  # the level against which a categorical term's effects are taken
    spread: float | None  # the standard deviation, for which a continuous term's effects are given
    items: list[ItemEffect]
    pairs: list[PairEffect]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular, Plotted):
    """Whether the groups rank differently, by how much, and where; and the same for each term.

    Without groups, the first fields are those of all the terms together.
    """

    _report = "compare"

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
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[KernelOptions],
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
    - `kernel`, `scale`: by default the stated pairs where people were shown different items, and
      otherwise a kernel that fits.
    - `n_jobs`, `max_memory`, `cache`, `cache_dir`, `progress` and `options` are those of `gram`.
    """
    choice = KernelChoice(kernel, scale, options)
    rng = generator(seed)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    permutations = positive_whole(permutations, "--permutations")
    ids = align(data, None).ids
    texts = texts_of(covariates, categorical, ids)
    columns = [Covariate.of(name, cells, name in categorical) for name, cells in texts.items()]
    for name in (name for name in texts if name not in categorical):
        warn_of_stray_text(name, texts[name])
    if groups is not None:
        columns.insert(0, Covariate.of(group_name, as_labels(groups, ids, "groups"), True))
    if not (count := len(columns)):
        raise OptionError("say what to compare by: --group or --covariates")
    if strata is not None:
        columns.append(Covariate.of("--strata", as_labels(strata, ids, "--strata"), True))
    weights = as_weights(survey_weights, ids, data.counts)
    present = _present(columns, data, groups is not None)
    kept = present & (data.counts * weights > 0)
    columns = [column.among(kept) for column in columns]
    if groups is not None:
        check_groups(columns[0], float(data.counts[kept].sum(dtype=float)))
    elif not kept.any():
        raise DataError("no row has a value in every one of the --covariates")
    population = Population.of(data[kept], None if survey_weights is None else weights[kept])
    width = sum(len(column.levels) or 1 for column in columns[:count])
    check_room(64 * width * len(population.of_row), resources, f"{width:,} groups and columns")

    with serial_blas():
        design = Design.of(population, columns[:count], columns[count] if columns[count:] else None)
        known = None if groups is None else GroupedPeople(population, columns[0])
        space, about = None, STATED_PAIRS
        if choice.named or scale != "cosine" or not population.partial:
            vectors = permutations * len(design.owners)
            batch = min(vectors, batch_width(len(population), resources))
            workload = Workload(vectors // batch, batch)
            _, binding, about = choice.bind(population, resources, Requirements(workload=workload))
            space = binding.build(population.weights)
        tests = _Tests(population, design, known, space, permutations, rng, resources)
        outcomes = [tests.outcome(design.owners == term) for term in range(count)]
        main = outcomes[0] if known or count == 1 else tests.outcome(design.owners >= 0)
        discrepancies = tests.discrepancies(main)
        described, pairs = known.described() if known else ([], [])
        effects = tests.effects()
    # The mean over all shuffles is known.
    chance = len(design.owners) / (population.people - 1) if tests.shuffling else None
    terms = [
        TermTest(
            coding.name,
            outcome.p_value,
            outcome.explained,
            outcome.effect_size(chance),
            len(coding.levels) or 1,
            coding.reference,
            coding.spread,
            *moved,
        )
        for coding, outcome, moved in zip(design.codings, outcomes, effects, strict=True)
    ]
    return Comparison(
        p_value=main.p_value,
        permutations=permutations,
        explained=main.explained,
        effect_size=main.effect_size(chance),
        method="shuffles" if tests.shuffling else "sign flips",
        terms=terms,
        strata=None if strata is None else len(columns[-1].levels),
        groups=described,
        discrepancies=discrepancies,
        pairs=pairs,
        left_out=int((~present).sum()),
        kernel=about,
        data=population.about(),
        null=main.null,
    )


def _present(columns: list[Covariate], data: Rankings, grouped: bool) -> Flags:
    for at, column in enumerate(columns):
        if count := int((~column.present).sum()):
            what = "a group" if grouped and not at else f"a value for {column.name!r}"
            warnings.warn(
                f"left out {counted(count, 'row')} without {what}; the first is "
                f"{data.place(int(column.present.argmin()))}",
                InputWarning,
                stacklevel=3,
            )
    return np.asarray(np.all([column.present for column in columns], axis=0))


class _Tests:
    """On a kernel's space, or without one on the stated pairs."""

    def __init__(
        self,
        population: Population,
        design: Design,
        groups: GroupedPeople | None,
        space: GramOperator | None,
        permutations: int,
        rng: np.random.Generator,
        resources: Resources,
    ) -> None:
        self._population = population
        self._design = design
        self._groups = groups
        self._space = space
        self._rng = rng
        alone = len(design.codings) == 1
        exchangeable = alone and not (population.weighted or design.strata.any())
        self.shuffling = exchangeable and groups is not None and space is not None
        self._pairwise = []
        if groups and len(groups.names) > 2:
            largest = set(strongest(groups.sizes, MOST_PAIRWISE).tolist())
            self._pairwise = [pair for pair in groups.pairs if largest.issuperset(pair)]
        columns = len(design.owners) * (1 if groups or alone else 2) + len(self._pairwise)
        self._draws = Draws(permutations, columns, resources)
        self._pairs = None
        if population.partial:
            rows = population.listed_rows.take(design.units.kinds)
            entries = int(Stated(rows, population.listed).pair_counts().sum())
            needed = entries * (160 + 24 * len(design.owners))
            if space is None:
                check_room(needed, resources, f"without a --kernel, {entries:,} stated pairs")
            if needed <= resources.memory:
                self._pairs = StatedPairs.of(rows, len(population.listed))

    def outcome(self, tested: Flags) -> TestedShare:
        if self.shuffling and self._space is not None and self._groups is not None:
            return by_shuffles(self._space, self._groups.weights, self._draws, self._rng)
        return self._by_flips(self._design, self._pairs, tested)

    def _by_flips(self, design: Design, pairs: StatedPairs | None, tested: Flags) -> TestedShare:
        if self._space is not None:
            return by_kernel(self._space, design, tested, self._draws, self._rng)
        assert pairs is not None
        return by_stated_pairs(pairs, design, tested, self._draws, self._rng)

    def _of_two(self, groups: GroupedPeople, pair: tuple[int, int]) -> TestedShare:
        if self.shuffling and self._space is not None:
            return by_shuffles(self._space, groups.weights[:, pair], self._draws, self._rng)
        codes = groups.codes[self._design.units.rows]
        chosen = np.isin(codes, pair)
        others = self._design.owners > 0
        columns = np.column_stack([codes == pair[0], self._design.columns[:, others]])
        design = replace(self._design, columns=columns).take(chosen)
        pairs = self._pairs and self._pairs.among(chosen)
        return self._by_flips(design, pairs, np.arange(columns.shape[1]) == 0)

    def discrepancies(self, overall: TestedShare) -> list[Discrepancy]:
        if (groups := self._groups) is None:
            return []
        outcomes = {pair: self._of_two(groups, pair) for pair in self._pairwise} or {
            (0, 1): overall
        }
        corrected = holm(np.array([each.p_value for each in outcomes.values()])).tolist()
        p_values = dict(zip(outcomes, corrected, strict=True))
        if self._space is not None:
            squares = dict(zip(groups.pairs, groups.mmd_squares(self._space), strict=True))
        else:  # between two groups lies p · (1 - p) times their squared distance
            squares = {}
            sizes = groups.weights.sum(axis=0)
            for (a, b), each in outcomes.items():
                between = (each.explained - each.null.mean()) * each.variance
                squares[a, b] = float(between * (sizes[a] + sizes[b]) ** 2 / sizes[a] / sizes[b])
        return [
            Discrepancy([groups.names[at] for at in pair], squares.get(pair), p_values.get(pair))
            for pair in groups.pairs
        ]

    def effects(self) -> list[tuple[list[ItemEffect], list[PairEffect]]]:
        population, design = self._population, self._design
        if not population.partial:
            effects = Effects(design, CompleteAnswers(population, design.units))
            return effects.by_term(population.names, population.n)
        found: list[tuple[list[ItemEffect], list[PairEffect]]] = [([], []) for _ in design.codings]
        differ = True
        count = len(population.listed)
        if self._pairs is not None:
            effects = Effects(design, StatedAnswers(self._pairs, design.units, count))
            found = effects.by_term(population.names, count)
            differ = self._space is not None and effects.designs_differ()
        if differ:
            warnings.warn(
                "the people compared were shown different items, and a kernel finds a difference "
                "in that alone; without --kernel, the test rests on the pairs that they stated",
                DesignWarning,
                stacklevel=3,
            )
        return found
