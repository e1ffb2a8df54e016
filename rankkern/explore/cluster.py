"""`cluster`: kernel k-means, with each cluster's consensus and what sets it apart."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Unpack

import numpy as np

from rankkern.errors import DataError, OptionError, PartialResultWarning, ReachError, SampleWarning
from rankkern.explore.budget import check_room
from rankkern.explore.covariates import texts_of
from rankkern.explore.kernel_choice import FOR_CLUSTERS, KernelChoice
from rankkern.explore.kmeans import KernelKMeans, Partition, silhouettes
from rankkern.explore.profiles import Cluster, ConsensusRule, column_profiles, describe, mean_score
from rankkern.explore.structure import LEVEL, structure_test
from rankkern.explore.traits import strongest
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import KernelOptions
from rankkern.operators.base import Workload
from rankkern.operators.choice import Requirements
from rankkern.operators.gram import GramOperator
from rankkern.people.population import Population
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Floats, Ints
from rankkern.support.checks import generator, positive_whole
from rankkern.support.notices import announce
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Progress, Resources, make_resources
from rankkern.support.results import Plotted, Tabular
from rankkern.support.units import counted

# All silhouettes cost as much as the full matrix. The lower limit holds for landmarks.
_MOST_JUDGED = (50_000, 20_000)
_JUDGES = 1_000
_SKETCH_AXES = 32


@dataclass(frozen=True)
class Candidate:
    k: int
    silhouette: float | None
    explained: float  # the share of the variance that lies between the clusters


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Tabular, Plotted):
    """The clusters, each row's label, and the values of k that were tried."""

    _report = "cluster"

    k: int
    silhouette: float | None
    explained: float
    structure: bool | None  # whether they are clearer than one homogeneous population's
    structure_p_value: float | None
    clusters: list[Cluster]
    candidates: list[Candidate]
    silhouette_sample: int | None
    consensus_method: str  # "exhaustive", "local search", "borda" or "worth"
    consensus_kernel: str | None
    kernel: dict[str, Any]
    data: dict[str, Any]
    labels: Ints  # each row's cluster, from 1
    _rankings: Rankings | None = None
    _max_k: int = 8

    def __repr__(self) -> str:
        return f"<Clustering: k = {self.k}, {self.explained:.1%} of the variance>"

    def to_columns(self) -> dict[str, Any]:
        ids = {} if self._rankings is None else {"id": self._rankings.ids}
        return ids | {"cluster": self.labels}


def cluster(
    data: Rankings,
    k: int | None = None,
    *,
    max_k: int = 8,
    covariates: Any = None,
    categorical: Collection[str] = (),
    survey_weights: Any = None,
    kernel: str | Kernel | None = None,
    scale: str = "cosine",
    starts: int = 10,
    silhouette_sample: int | None = None,
    landmarks: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[KernelOptions],
) -> Clustering:
    """Split the people into k clusters, or into the 2 to `max_k` with the best mean silhouette.

    - `covariates`: a data frame or a dict of columns by which to profile the clusters. A column
      of numbers gets a mean, unless `categorical` names it.
    - `survey_weights`: one for each row.
    - `kernel`, `scale`: the default kernel is "kendall", unless an option of "adjacent" is given.
    - `starts`: random starts for each k, drawn from `seed`.
    - `silhouette_sample`: average the silhouettes of so many people drawn at random.
    - `landmarks`: approximate the kernel from so many rankings drawn at random.
    - `n_jobs`, `max_memory`, `cache`, `cache_dir`, `progress` and `options` are those of `gram`.
    """
    choice = KernelChoice(kernel, scale, options, FOR_CLUSTERS)
    rng = generator(seed)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    starts = positive_whole(starts, "--starts")
    if positive_whole(max_k, "--max-k") < 2:
        raise OptionError("--max-k must be at least 2")
    if silhouette_sample is not None:
        silhouette_sample = positive_whole(silhouette_sample, "--silhouette-sample")
    population = Population.of(data, survey_weights)
    distinct = population.distinct
    columns = texts_of(covariates, categorical, data.ids)
    if k is not None and positive_whole(k, "-k") > distinct:
        raise DataError(
            f"cannot make {k:,} clusters of {counted(distinct, 'distinct ranking')}; lower -k"
        )
    if silhouette_sample is not None and silhouette_sample >= population.people:
        silhouette_sample = None  # everyone's are exact, and cost little more
    elif silhouette_sample is None and distinct > _MOST_JUDGED[bool(landmarks)]:
        silhouette_sample = _JUDGES
        warnings.warn(
            f"the silhouettes are those of {_JUDGES:,} people drawn at random; "
            "--silhouette-sample sets that number",
            SampleWarning,
            stacklevel=2,
        )
    tried = range(2, min(max_k, distinct) + 1) if k is None else range(k, k + 1)
    row_bytes = 16 * sum(tried) + 64 * tried.stop
    check_room(row_bytes * len(population), resources, f"{tried.stop - 1:,} clusters")
    axes = max(k or 2, min(_SKETCH_AXES, resources.memory // (64 * len(population))))
    use = Requirements(
        landmarks=landmarks, seed=seed, workload=Workload(20 * len(tried) + 20, tried.stop)
    )
    scaled, binding, about = choice.bind(population, resources, use)
    with serial_blas():
        space = binding.build(population.weights)
        solver = KernelKMeans(space, population.shares, axes, rng)
        partitions = _partitions(solver, tried, k is None, starts, resources)
        if not partitions:
            raise DataError(
                f"cannot make {tried.start:,} clusters: {scaled.kernel.name} does not tell that "
                "many of these rankings apart; lower -k"
            )
        judges = population.weights
        if silhouette_sample is not None:
            judges = rng.multinomial(silhouette_sample, population.shares).astype(np.float64)
        scores = _scores(space, population, partitions, judges, resources)
        total = space.variance(population.shares)
    candidates = [
        Candidate(
            partition.k,
            mean_score(own, judges),
            max(0.0, 1 - float(population.shares @ partition.distances) / total) if total else 0.0,
        )
        for partition, own in zip(partitions, scores, strict=True)
    ]
    best = int(strongest(np.array([each.silhouette or 0.0 for each in candidates]), 1)[0])
    partition = _largest_first(partitions[best], population.weights)
    labels = partition.labels[population.of_row]
    data_about = population.about()
    with serial_blas():
        people = data_about.get("effective_size", population.people)
        checking = generator(seed)
        stability = solver.stability(partition, people, checking) if partition.k > 1 else None
        del space, solver  # what follows may need their memory
        p_value = _structure(population, partition.k, checking, resources)
        rule = ConsensusRule(population, scaled.kernel, resources, rng)
        clusters = describe(population, partition, scores[best], judges, rule)
    profiles = column_profiles(columns, categorical, labels, population.by_row.mass, partition.k)
    return Clustering(
        labels=labels + 1,
        k=partition.k,
        silhouette=candidates[best].silhouette,
        explained=candidates[best].explained,
        structure=None if p_value is None else p_value <= LEVEL,
        structure_p_value=p_value,
        clusters=[
            replace(
                each, stability=None if stability is None else float(stability[at]), profile=own
            )
            for at, (each, own) in enumerate(zip(clusters, profiles, strict=True))
        ],
        candidates=candidates,
        silhouette_sample=silhouette_sample,
        consensus_method=rule.method,
        consensus_kernel=rule.kernel,
        kernel=about,
        data=data_about,
        _rankings=data,
        _max_k=max_k,
    )


def _partitions(
    solver: KernelKMeans, tried: range, choosing: bool, starts: int, resources: Resources
) -> list[Partition]:
    found = []
    quicker = "fewer --starts", "-k", "a lower --max-k", "--landmarks 256"
    announce(f"k-means from {starts:,} starts for each k", solver.seconds(tried, starts), quicker)
    for k in tried:
        if (partition := solver.fit(k, starts)) is None:
            break
        found.append(partition)
        resources.progress("Clusters", len(found), len(tried))
    if not found and choosing and (whole := solver.fit(1, starts)):
        return [whole]
    return found


def _scores(
    space: GramOperator,
    population: Population,
    partitions: list[Partition],
    judges: Floats,
    resources: Resources,
) -> list[Floats | None]:
    """The silhouettes of the rankings that judge. A single cluster has none."""
    if partitions[0].k == 1:
        return [None]
    chosen = np.flatnonzero(judges)
    scores = np.zeros((len(partitions), len(judges)))
    scores[:, chosen] = silhouettes(space, population, partitions, chosen, resources)
    return list(scores)


def _structure(
    population: Population, k: int, rng: np.random.Generator, resources: Resources
) -> float | None:
    try:
        return structure_test(population, k, rng, resources)
    except ReachError as error:
        warnings.warn(f"the clusters are untested: {error}", PartialResultWarning, stacklevel=3)
        return None


def _largest_first(partition: Partition, weights: Floats) -> Partition:
    sizes = np.bincount(partition.labels, weights)
    firsts = np.unique(partition.labels, True)[1]
    return replace(partition, labels=np.argsort(np.lexsort((firsts, -sizes)))[partition.labels])
