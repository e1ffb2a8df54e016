"""`compare`: a permutation test on the maximum mean discrepancy (Gretton et al., 2012)."""

import itertools
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from typing import Any, Unpack

import numpy as np

from rankkern.errors import DataError, InputWarning, ReachError
from rankkern.explore.traits import LISTED, Traits, pair_candidates, strongest
from rankkern.kernels.base import Kernel, Progress
from rankkern.kernels.registry import DEFAULT_KERNEL, KernelOptions
from rankkern.matrices.planning import align, make_resources
from rankkern.rankings.collection import Rankings
from rankkern.spaces.choice import Use, bind
from rankkern.spaces.kernel import ScaledKernel
from rankkern.spaces.labels import as_labels
from rankkern.spaces.population import Population
from rankkern.spaces.space import Space
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.checks import generator, positive_whole
from rankkern.support.parallel import serial_blas
from rankkern.support.results import Plotted, Tabular
from rankkern.support.units import counted

_MOST_GROUPS = 200
_MOST_PEOPLE = 10**9 - 1  # as many as NumPy's hypergeometric sampler takes
_BATCH_VALUES = 2**22


@dataclass(frozen=True)
class Group:
    name: str
    size: int  # in people
    mean_positions: dict[str, float]


@dataclass(frozen=True)
class Discrepancy:
    groups: list[str]
    mmd_squared: float | None  # unbiased, so it can be negative; None for a group of one


@dataclass(frozen=True)
class PairDifference:
    above: str
    below: str
    shares: dict[str, float]  # of each group's people who order them so


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular, Plotted):
    """Whether the groups rank differently, by how much, and where."""

    _report = "compare"

    p_value: float
    permutations: int
    explained: float  # the test statistic: the share of the variance that lies between groups
    effect_size: float  # the same, less what chance alone gives
    groups: list[Group]
    discrepancies: list[Discrepancy]
    pairs: list[PairDifference]  # those that differ most
    left_out: int  # rows without a group
    kernel: dict[str, Any]
    data: dict[str, int]
    null: Floats  # `explained` in each permutation

    def __repr__(self) -> str:
        return f"<Comparison: p = {self.p_value:.3g}, effect size {self.effect_size:.2%}>"

    def to_dict(self) -> dict[str, Any]:
        """Everything but the permutations' own statistics."""
        return {key: value for key, value in super().to_dict().items() if key != "null"}

    def to_columns(self) -> dict[str, Any]:
        """Each item's mean position in each group."""
        cells = [(g.name, *each) for g in self.groups for each in g.mean_positions.items()]
        return dict(zip(("group", "item", "mean_position"), zip(*cells, strict=True), strict=True))


def compare(
    data: Rankings,
    groups: Iterable[Any],
    *,
    permutations: int = 999,
    kernel: str | Kernel = DEFAULT_KERNEL,
    scale: str = "cosine",
    seed: int = 0,
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[KernelOptions],
) -> Comparison:
    """Test whether the groups rank alike. `groups` has a value for each row.

    A row with a count stands for so many people, who are permuted one by one. Rows whose group is
    None, NaN or empty are left out, with a warning. A pandas Series is aligned by id.

    - `permutations`: how often to shuffle, from `seed`.
    - `kernel`, `scale`, `n_jobs`, `max_memory`, `cache`, `cache_dir`, `progress` and `options`
      are those of `gram`.
    """
    scaled, rng = ScaledKernel.of(kernel, scale, **options), generator(seed)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    permutations = positive_whole(permutations, "--permutations")
    cells = as_labels(groups, align(data, None).ids, "groups")
    if left_out := int((cells == "").sum()):
        warnings.warn(
            f"left out {counted(left_out, 'row')} without a group; the first is "
            f"{data.place(int(np.argmax(cells == '')))}",
            InputWarning,
            stacklevel=2,
        )
    kept = (cells != "") & (data.counts > 0)
    data, (names, codes) = data[kept], np.unique(cells[kept], return_inverse=True)
    _check_groups(names.tolist(), float(data.counts.sum(dtype=float)))
    population = Population.of(data)
    counts = np.zeros((len(population), len(names)))
    np.add.at(counts, (population.of_row, codes), data.counts)

    with serial_blas():
        space = bind(scaled, population.points, resources, Use()).build(population.weights)
        total = space.variance(population.shares)
        observed = float(_between(space, population, counts[:, None])[0])
        draws = []
        for batch in _shuffled(counts, permutations, rng):
            draws += _between(space, population, batch).tolist()
            resources.progress("Permutations", len(draws), permutations)
        discrepancies = _discrepancies(space, counts, names.tolist())
        described, pairs = _described(population, counts, names.tolist())
    # A draw that only rounding puts below the data is a tie. The statistic falls as 1/people.
    as_large = np.array(draws) >= observed * (1 - 1e-9) - space.negligible / population.people
    explained = min(1.0, observed / total) if total else 0.0
    chance = (len(names) - 1) / (population.people - 1)  # the mean over all permutations
    return Comparison(
        p_value=(1 + int(as_large.sum())) / (1 + permutations) if total else 1.0,
        permutations=permutations,
        explained=explained,
        effect_size=(explained - chance) / (1 - chance) if total else 0.0,
        groups=described,
        discrepancies=discrepancies,
        pairs=pairs,
        left_out=left_out,
        kernel=scaled.about(population.n),
        data=population.about(),
        null=np.array(draws) / (total or np.inf),
    )


def _check_groups(names: list[str], people: float) -> None:
    if len(names) < 2:
        found = f"everyone is in {names[0]!r}" if names else "nobody has a group"
        raise DataError(f"a comparison needs at least 2 groups, but {found}")
    if len(names) == people:
        raise DataError("everyone is alone in their group, so there is nothing to compare")
    if len(names) > _MOST_GROUPS:
        raise DataError(
            f"there are {len(names):,} groups, and a comparison takes at most {_MOST_GROUPS}; "
            "put a measurement such as age into bands first"
        )
    if people > _MOST_PEOPLE:
        raise ReachError(f"the counts add up to {people:,.0f}; under a billion can be permuted")


def _shuffled(counts: Floats, draws: int, rng: np.random.Generator) -> Iterator[Floats]:
    """The counts by [ranking, draw, group] when the people are dealt out afresh."""
    totals, sizes = counts.sum(axis=1).astype(np.int64), counts.sum(axis=0).astype(np.int64)
    # Picking people is quicker until a ranking has many; then its count is drawn at once.
    method: Any = "count" if totals.sum() < 10 * len(totals) else "marginals"
    for part in chunks(slice(0, draws), max(1, _BATCH_VALUES // counts.size)):
        batch = np.empty((part.stop - part.start, len(sizes), len(totals)))
        for dealt in batch:
            left: Ints = totals
            for group, size in enumerate(sizes[:-1].tolist()):
                dealt[group] = hand = rng.multivariate_hypergeometric(left, size, method=method)
                left = left - hand
            dealt[-1] = left
        yield batch.transpose(2, 0, 1)


def _between(space: Space, population: Population, counts: Floats) -> Floats:
    """Σ share of the group · MMD²(the group, everyone), for counts by [ranking, draw, group]."""
    sizes = counts[:, 0].sum(axis=0)
    factors = 1 / sizes
    if len(sizes) == 2:  # one group's excess over its fair share is the other's lack
        counts, sizes, factors = counts[:, :, :1], sizes[:1], factors.sum(keepdims=True)
    excess = counts - population.shares[:, None, None] * sizes
    lengths = space.squared_lengths(excess.reshape(len(excess), -1))
    lengths = lengths.reshape(-1, len(sizes)) @ factors
    return np.asarray(np.maximum(lengths, 0.0) / population.people)


def _discrepancies(space: Space, counts: Floats, names: list[str]) -> list[Discrepancy]:
    sums, sizes = counts.T @ space.times(counts), counts.sum(axis=0)
    within = (sums.diagonal() - space.diagonal @ counts) / np.maximum(sizes * (sizes - 1), 1)
    squares = within[:, None] + within - 2 * sums / np.outer(sizes, sizes)
    return [
        Discrepancy([names[a], names[b]], float(squares[a, b]) if sizes[[a, b]].min() > 1 else None)
        for a, b in itertools.combinations(range(len(names)), 2)
    ]


def _described(
    population: Population, counts: Floats, names: list[str]
) -> tuple[list[Group], list[PairDifference]]:
    traits, sizes, items = Traits(population), counts.sum(axis=0), population.names

    def spread(values: Floats) -> Floats:
        """Between the groups, each weighed by its size, so that a tiny one cannot dominate."""
        gaps = values - np.average(values, axis=0, weights=sizes)
        return np.asarray(np.sqrt(np.average(gaps**2, axis=0, weights=sizes)))

    positions = traits.positions(counts)
    groups = [
        Group(name, int(size), dict(zip(items, own.tolist(), strict=True)))
        for name, size, own in zip(names, sizes, positions, strict=True)
    ]
    paired = pair_candidates(spread(positions))
    shares, pairs = traits.above(counts, paired), []
    spreads = np.triu(spread(shares), 1).ravel()
    for at in strongest(spreads, 2 * LISTED).tolist():
        if spreads[at] > 1e-10:
            a, b = divmod(at, len(paired))
            a, b = (a, b) if sizes @ shares[:, a, b] >= sizes.sum() / 2 else (b, a)
            by_group = dict(zip(names, shares[:, a, b].tolist(), strict=True))
            pairs.append(PairDifference(items[paired[a]], items[paired[b]], by_group))
    return groups, pairs
