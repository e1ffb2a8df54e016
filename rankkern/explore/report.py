"""`report`: every summary of one set of rankings, for one page."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any, TypeVar, Unpack

import numpy as np

from rankkern.errors import DataError, PartialResultWarning, ReachError
from rankkern.explore.cluster import Clustering, cluster
from rankkern.explore.compare import Comparison, compare
from rankkern.explore.consensus import Consensus, consensus
from rankkern.explore.embed import RankingMap, embed
from rankkern.explore.kernel_choice import FOR_CLUSTERS, KernelChoice
from rankkern.explore.leaderboard import place_table
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import KernelOptions
from rankkern.people.population import Population
from rankkern.rankings.collection import Rankings
from rankkern.readers.report import Problem, Reading
from rankkern.support.arrays import Array
from rankkern.support.resources import Progress
from rankkern.support.results import Result, reports

MOST_SEGMENTS = 6

_JUDGES = 2000  # people whose silhouettes choose the number of segments
_STABLE = 0.75

Part = TypeVar("Part")


@dataclass(frozen=True, eq=False, repr=False)
class Report(Result):
    """A leaderboard, segments, a map and the covariates' tests. `to_html` gives the page."""

    _report = "report"

    title: str
    kinds: dict[str, int]  # the people who gave each shape of ranking, the commonest first
    notes: tuple[str, ...]  # of the reading
    problems: tuple[Problem, ...]
    consensus: Consensus
    segments: Clustering | None
    map: RankingMap | None
    covariates: Comparison | None
    omitted: dict[str, str]  # why a part is None
    _first_choices: Array  # by row; empty where there is no single one

    def __repr__(self) -> str:
        return f"<Report: {self.consensus.data['people']:,} people; see to_html()>"

    def to_html(self, command: str | None = None) -> str:
        """A page that needs no other file. `command` is quoted in its note on method."""
        return str(reports(self._report).page(self, command))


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
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[KernelOptions],
) -> Report:
    """Run `consensus`, `cluster`, `embed` and `compare`, for a page with this `title`.

    A `Reading` brings its skipped and repaired rows and its weights, and lets `covariates` be a
    list of its columns' names.

    - `covariates`, `categorical`, `survey_weights` and `seed` are those of `compare`.
    - `kernel`, `scale`: for all but the leaderboard. The default is that of `cluster`.
    - `n_jobs`, `max_memory`, `cache`, `cache_dir`, `progress` and `options` are those of `gram`.
    """
    named = KernelChoice(kernel, scale, options, FOR_CLUSTERS).named
    reading = None
    if isinstance(data, Reading):
        reading = data
        data = data.rankings
        survey_weights = reading.survey_weights if survey_weights is None else survey_weights
        if isinstance(covariates, list | tuple):
            covariates = {name: _column(reading, name) for name in covariates}
    running: dict[str, Any] = {"survey_weights": survey_weights, "seed": seed, "n_jobs": n_jobs}
    running |= {"max_memory": max_memory, "cache": cache, "cache_dir": cache_dir}
    running["progress"] = progress
    population = Population.of(data, survey_weights)
    omitted = dict[str, str]()
    kernel = named.kernel if named else None
    columns: dict[str, Any] = {"covariates": covariates, "categorical": categorical}
    usual: dict[str, Any] = running | {"kernel": kernel or FOR_CLUSTERS[0], "scale": scale}
    as_named: dict[str, Any] = usual | {"kernel": kernel}
    tests = None
    if covariates is not None and len(covariates):  # first, since a bad column is an error
        tests = compare(data, **columns, **as_named if population.partial else usual)
    summary = consensus(data, method="worth", **running)
    judges = _JUDGES if population.distinct > _JUDGES else None
    split = partial(cluster, data, silhouette_sample=judges, **columns, **as_named)
    segments = _or_omitted("segments", omitted, partial(_stable_segments, split))
    if segments is not None and named is None:
        usual["kernel"] = segments.kernel["name"]
    return Report(
        title,
        _kinds(population),
        reading.notes if reading else (),
        reading.problems if reading else (),
        summary,
        segments,
        _or_omitted("map", omitted, partial(embed, data, **usual)),
        tests,
        omitted,
        _first_choices(population),
    )


def _stable_segments(split: Callable[..., Clustering]) -> Clustering:
    """Silhouettes favour many small segments among short lists. A reader needs ones that recur."""
    found = split(max_k=MOST_SEGMENTS)
    while found.k > 2 and min(each.stability or 0.0 for each in found.clusters) < _STABLE:
        found = split(max_k=found.k - 1)
    return found


def _column(reading: Reading, name: str) -> Array:
    if name not in reading.other_columns:
        others = ", ".join(map(repr, reading.other_columns)) or "none"
        raise DataError(f"--covariates: there is no column {name!r}; the others are {others}")
    return reading.other_columns[name]


def _or_omitted(name: str, omitted: dict[str, str], analyse: Callable[[], Part]) -> Part | None:
    try:
        return analyse()
    except (DataError, ReachError) as error:
        omitted[name] = str(error)
        warnings.warn(f"the report has no {name}: {error}", PartialResultWarning, stacklevel=3)
        return None


def _kinds(population: Population) -> dict[str, int]:
    kinds = dict[str, int]()
    rows = population.rows
    for shape, people in zip(
        rows.shapes, np.bincount(rows.shape_ids, population.counts), strict=True
    ):
        if shape.is_total(population.n) or (
            shape.layered and not shape.tied and shape.k in shape.zones
        ):
            kind = shape.label(population.n) if shape.k else "no preference"
        else:
            kind = "with ties" if shape.layered else "partial order"
        kinds[kind] = kinds.get(kind, 0) + int(people)
    return dict(sorted((each for each in kinds.items() if each[1]), key=lambda each: -each[1]))


def _first_choices(population: Population) -> Array:
    names = np.array([*population.names, ""], object)
    firsts = np.full(len(population), -1)
    for shape, numbers, members in population.listed_rows.by_shape():
        (slots,) = np.nonzero(place_table(shape, population.n, 1)[1, :-1] == 1)
        if len(slots):
            firsts[numbers] = members[:, slots[0]]
    return np.asarray(names[firsts[population.of_row]])
