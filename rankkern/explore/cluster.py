"""`cluster`: segments of people, from a mixture of tastes or from kernel k-means."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from rankkern.errors import DataError, OptionError, PartialResultWarning, ReachError
from rankkern.explore.consensus import answer_kind
from rankkern.explore.kmeans import Candidate, KMeansOptions, kernel_kmeans
from rankkern.explore.profiles import Cluster, describe
from rankkern.kernels.base import Kernel
from rankkern.operators import STATED_PAIRS, ComputeOptions, KernelChoice
from rankkern.people.columns import columns_of
from rankkern.people.population import Population
from rankkern.preferences.mixture import Memberships, MixtureSearch
from rankkern.rankings.collection import Rankings
from rankkern.spelling import option
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.checks import generator, positive_whole
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources, split_run_options
from rankkern.support.results import Plotted, Tabular
from rankkern.support.units import counted

MAX_K = 8
STARTS = 10

_MOST_TESTED = 3  # components, in the test of k-means's structure, if two are not enough


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clustering(Tabular, Plotted):
    """The clusters, each row's label, and the values of k that were tried."""

    method: str  # "mixture" or "kmeans"
    k: int
    silhouette: float | None
    explained: float | None
    structure: bool | None  # whether several tastes predict held-out people better than one
    structure_p_value: float | None
    clusters: list[Cluster]
    candidates: list[Candidate]
    silhouette_sample: int | None
    consensus_method: str  # "exhaustive", "local search" or "worth"
    consensus_kernel: str | None
    kernel: dict[str, Any]
    data: dict[str, Any]
    labels: Ints  # each row's likeliest cluster, from 1
    probabilities: Floats | None  # [row, cluster], from a mixture
    _ids: Array
    _answer_kind: str
    _max_k: int | None  # None if k was given
    _supported: int | None  # of a mixture's clusters, by held-out people

    def __repr__(self) -> str:
        return f"<Clustering: k = {self.k}, by {self.method}>"

    def to_columns(self) -> dict[str, Any]:
        chances = () if self.probabilities is None else self.probabilities.T
        columns = {f"probability{at}": each for at, each in enumerate(chances, start=1)}
        return {"id": self._ids, "cluster": self.labels} | columns


def cluster(
    data: Rankings,
    k: int | None = None,
    *,
    method: str | None = None,
    max_k: int = MAX_K,
    covariates: Any = None,
    categorical: Collection[str] = (),
    survey_weights: Any = None,
    kernel: str | Kernel | None = None,
    scale: str | None = None,
    starts: int = STARTS,
    silhouette_sample: int | None = None,
    landmarks: int | None = None,
    seed: int = 0,
    **options: Unpack[ComputeOptions],
) -> Clustering:
    """The people in k clusters, or in as many as the data support, up to `max_k`.

    - `method`: "mixture" fits worths to each cluster, and held-out people choose k, which may be
      1. "kmeans" is kernel k-means, and the best mean silhouette chooses k, from 2. The default
      is "mixture", unless the call has an option of k-means or of a kernel.
    - `covariates`: a data frame or a dict of columns by which to profile the clusters. A column
      of numbers gets a mean, unless `categorical` names it.
    - `survey_weights`: one for each row.
    - `starts`: random starts for each k, drawn from `seed`.
    - `kernel`, `scale`: of k-means. By default "kendall" on the "cosine" scale.
    - `silhouette_sample`: average the silhouettes of so many people drawn at random.
    - `landmarks`: approximate the kernel from so many rankings drawn at random.
    - `options`: the kernel's, and the running options of `gram`.
    """
    resources, kernel_options = split_run_options(options)
    choice = KernelChoice(kernel, scale or "cosine", kernel_options, "clusters")
    if method not in (None, "mixture", "kmeans"):
        raise OptionError(f"{option('method')} must be mixture or kmeans, not {method!r}")
    of_kmeans = {"kernel": kernel, "scale": scale, **kernel_options}
    of_kmeans |= {"silhouette_sample": silhouette_sample, "landmarks": landmarks}
    given = [name for name, value in of_kmeans.items() if value is not None]
    if given and method == "mixture":
        raise OptionError(f"{option(given[0])} is for {option('method', 'kmeans')}")
    if positive_whole(max_k, option("max_k")) < 2:
        raise OptionError(f"{option('max_k')} must be at least 2")
    if silhouette_sample is not None:
        silhouette_sample = positive_whole(silhouette_sample, option("silhouette_sample"))
    kmeans = KMeansOptions(choice=choice, silhouette_sample=silhouette_sample, landmarks=landmarks)
    columns = columns_of(covariates, data.ids, categorical)
    return cluster_population(
        Population.of(data, survey_weights, columns=columns),
        resources,
        k=None if k is None else positive_whole(k, option("k")),
        max_k=max_k,
        starts=positive_whole(starts, option("starts")),
        seed=seed,
        kmeans=kmeans if given or method == "kmeans" else None,
    )


def cluster_population(
    population: Population,
    resources: Resources,
    *,
    k: int | None = None,
    max_k: int = MAX_K,
    starts: int = STARTS,
    seed: int = 0,
    kmeans: KMeansOptions | None = None,
) -> Clustering:
    """What `cluster` returns, from the table of people. Their columns profile the clusters."""
    distinct = len(np.unique(population.by_row.kinds[population.row_counts > 0]))
    if k is not None and k > distinct:
        kinds = ("distinct ranking",) if population.one_each else ("person", "people")
        raise DataError(
            f"cannot make {k:,} clusters of {counted(distinct, *kinds)}; lower {option('k')}"
        )
    most = k or min(max_k, distinct)
    with serial_blas():
        if kmeans is None:
            search = MixtureSearch(population, starts, generator(seed), resources)
            supported = search.best_k(min(max(most, 2), distinct))  # one cluster is tested too
            memberships = search.memberships(k or supported)
            structure, p_value = _structure(search, supported)
            tried = range(1, search.tried + 1)
            candidates = [Candidate(at, log_likelihood=search.log_likelihood(at)) for at in tried]
            silhouettes: list[float | None] = [None] * (k or supported)
            sample = None
            kernel = dict(STATED_PAIRS)
            del search  # what follows may need its memory
        else:
            tried = range(k or min(2, most), most + 1)
            result = kernel_kmeans(population, tried, kmeans, starts, seed, resources)
            memberships, candidates, silhouettes, sample, kernel = result
            structure, p_value = _structure_beside_kmeans(population, distinct, seed, resources)
        order = _largest_first(memberships.probabilities, population)
        memberships = Memberships._make(x if x is None else x[..., order] for x in memberships)
        clusters, consensus_method = describe(population, memberships, resources)
    chosen = next(each for each in candidates if each.k == len(clusters))
    return Clustering(
        method="mixture" if kmeans is None else "kmeans",
        k=chosen.k,
        silhouette=chosen.silhouette,
        explained=chosen.explained,
        structure=structure,
        structure_p_value=p_value,
        clusters=[
            replace(each, silhouette=silhouettes[at])
            for each, at in zip(clusters, order, strict=True)
        ],
        candidates=candidates,
        silhouette_sample=sample,
        consensus_method=consensus_method,
        consensus_kernel=None if consensus_method == "worth" else "kendall",
        kernel=kernel,
        data=population.about(),
        labels=memberships.probabilities.argmax(axis=1) + 1,
        probabilities=memberships.probabilities if kmeans is None else None,
        _ids=population.ids,
        _answer_kind=answer_kind(population),
        _max_k=max_k if k is None else None,
        _supported=supported if kmeans is None else None,
    )


def _structure(search: MixtureSearch, supported: int) -> tuple[bool | None, float | None]:
    """Whether there are several tastes, and the p-value of their gain over one."""
    return supported > 1, search.p_value(max(supported, 2), 1) if search.tried > 1 else 1.0


def _structure_beside_kmeans(
    population: Population, distinct: int, seed: int, resources: Resources
) -> tuple[bool | None, float | None]:
    """k-means splits noise too, so the mixture says whether there is anything to find."""
    try:
        search = MixtureSearch(population, STARTS, generator(seed), resources)
        supported = search.best_k(min(2, distinct))
        if supported == 1:
            supported = search.best_k(min(_MOST_TESTED, distinct))
        return _structure(search, supported)
    except ReachError as error:
        warnings.warn(f"the clusters are untested: {error}", PartialResultWarning, stacklevel=4)
        return None, None


def _largest_first(probabilities: Floats, population: Population) -> Ints:
    """The clusters by size. Of equal ones, that of the earliest distinct answer comes first."""
    by_kind = np.argsort(population.by_row.kinds, kind="stable")
    sizes = (population.row_mass @ probabilities).round(6)
    return np.lexsort((probabilities[by_kind].argmax(axis=0), -sizes))
