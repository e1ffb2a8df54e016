"""`report`: every summary of one set of rankings, for one page."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar, Unpack

import numpy as np

from rankkern.errors import DataError, PartialResultWarning, ReachError
from rankkern.explore.cluster import Clustering, cluster_population
from rankkern.explore.compare import Comparison, compare_population
from rankkern.explore.consensus import Consensus, consensus_of
from rankkern.explore.embed import RankingMap, embed_population
from rankkern.explore.kmeans import KMeansOptions
from rankkern.explore.questions import check_one_question
from rankkern.kernels.base import Kernel
from rankkern.operators import ComputeOptions, KernelChoice
from rankkern.people.columns import columns_of
from rankkern.people.population import Population
from rankkern.rankings.collection import Rankings
from rankkern.rankings.shapes import Shape
from rankkern.readers.report import Problem, Reading
from rankkern.spelling import option
from rankkern.support.arrays import Array
from rankkern.support.resources import split_run_options
from rankkern.support.results import Plotted

MOST_SEGMENTS = 6

Part = TypeVar("Part")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(Plotted):
    """A leaderboard, segments, a map and the covariates' tests. `to_html` gives the page."""

    title: str
    kinds: dict[str, int]  # how many answers have each shape, the commonest first
    notes: tuple[str, ...]  # of the reading
    problems: tuple[Problem, ...]
    consensus: Consensus
    segments: Clustering | None
    map: RankingMap | None
    covariates: Comparison | None
    omitted: dict[str, str]  # why a part is None

    def __repr__(self) -> str:
        return f"<Report: {self.consensus.data['people']:,} people; see to_html()>"

    def to_html(self, command: str | None = None) -> str:
        """A page that needs no other file. `command` is quoted at its foot."""
        return self._page(self.title, command)


def report(
    data: Rankings | Reading,
    *,
    covariates: Any = None,
    categorical: Collection[str] = (),
    survey_weights: Any = None,
    title: str = "Rankings",
    kernel: str | Kernel | None = None,
    scale: str = "cosine",
    seed: int = 0,
    **options: Unpack[ComputeOptions],
) -> Report:
    """What `consensus`, `cluster`, `embed` and `compare` give, for a page with this `title`.

    A `Reading` brings its skipped and repaired rows and its weights, and lets `covariates` be a
    list of its columns' names.

    - `covariates`, `categorical`, `survey_weights` and `seed` are those of `compare`.
    - `kernel`, `scale`: for the map and the tests, and to make the segments by k-means.
    - `options`: the kernel's, and the running options of `gram`.
    """
    resources, kernel_options = split_run_options(options)
    choice = KernelChoice(kernel, scale, kernel_options)
    reading = None
    if isinstance(data, Reading):
        reading = data
        data = data.rankings
        survey_weights = reading.survey_weights if survey_weights is None else survey_weights
        if isinstance(covariates, list | tuple):
            covariates = {name: _column(reading, name) for name in covariates}
    columns = columns_of(covariates, data.ids, categorical)
    population = Population.of(data, survey_weights, columns=columns)
    check_one_question(population, data.source_columns, "Make a report for each.")
    shared: dict[str, Any] = {"resources": resources, "seed": seed}

    def segments() -> Clustering:
        mixture = cluster_population(population, max_k=MOST_SEGMENTS, **shared)
        if not choice.is_asked or mixture.k == 1:
            return mixture
        kmeans = KMeansOptions(choice=KernelChoice(kernel, scale, kernel_options, "clusters"))
        return cluster_population(population, k=mixture.k, kmeans=kmeans, **shared)

    tests = None
    if columns:  # first, since a bad column is an error
        tests = compare_population(population, list(columns.values()), choice=choice, **shared)
    omitted: dict[str, str] = {}
    return Report(
        title=title,
        kinds=_kinds(population),
        notes=reading.page_notes if reading else (),
        problems=reading.problems if reading else (),
        consensus=consensus_of(population, **shared),
        segments=_or_omitted("segments", omitted, segments),
        map=_or_omitted(
            "map", omitted, lambda: embed_population(population, choice=choice, **shared)
        ),
        covariates=tests,
        omitted=omitted,
    )


def _column(reading: Reading, name: str) -> Array:
    if name not in reading.other_columns:
        others = ", ".join(map(repr, reading.other_columns)) or "none"
        raise DataError(
            f"{option('covariates')}: there is no column {name!r}; the others are {others}"
        )
    return reading.other_columns[name]


def _or_omitted(name: str, omitted: dict[str, str], analyse: Callable[[], Part]) -> Part | None:
    try:
        return analyse()
    except (DataError, ReachError) as error:
        omitted[name] = str(error)
        warnings.warn(f"the report has no {name}: {error}", PartialResultWarning, stacklevel=3)
        return None


def _kinds(population: Population) -> dict[str, int]:
    written = population.rankings.rows
    rows = population.rows
    keys = np.column_stack([rows.shape_ids, written.shape_ids, population.screens])
    keys, numbers = np.unique(keys, axis=0, return_inverse=True)
    kinds = Counter[str]()
    for (canonical, given, screen), count in zip(
        keys, np.bincount(numbers.ravel(), population.counts), strict=True
    ):
        shape = written.shapes[given]
        if screen:
            kind = f"screen-{shape.k}"
        elif shape.tied and shape.layered:
            kind = "draw" if shape.k == shape.zones.free == 2 else "with ties"
        else:
            kind = _label(rows.shapes[canonical], population.n)
        kinds[kind] += int(count)
    return dict((+kinds).most_common())


def _label(shape: Shape, n: int) -> str:
    if not shape.k:
        return "no preference"
    if shape.is_total(n) or (shape.layered and not shape.tied and shape.k in shape.zones):
        return shape.label(n)
    return "top and bottom" if shape.layered else "partial order"
