"""Weighted kernel k-means, with the k that has the best silhouette."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from rankkern.errors import DataError, ReachError
from rankkern.explore.axes import leading_axes, person_points
from rankkern.operators import GramOperator, KernelChoice, Requirements, Workload
from rankkern.people.population import Population
from rankkern.preferences.mixture import Memberships, overlaps
from rankkern.preferences.statistics import strongest
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats, Ints, chunks
from rankkern.support.checks import generator
from rankkern.support.notices import announce
from rankkern.support.parallel import in_order
from rankkern.support.resources import Resources
from rankkern.support.units import counted

# All silhouettes cost as much as the full matrix. The lower limit holds for landmarks.
_MOST_SILHOUETTES = (50_000, 20_000)
_SKETCH_AXES = 32
_RESAMPLES = 20
_RESTARTS = 3  # in a resample
_POINT_SECONDS = 1e-8  # in a round, for each cluster
_MOST_STARTED = 15_000  # points; among more, the starts are tried on a sample


@dataclass(frozen=True, kw_only=True)
class KMeansOptions:
    choice: KernelChoice
    silhouette_sample: int | None = None
    landmarks: int | None = None


@dataclass(frozen=True)
class Candidate:
    """A value of k that was tried. Each method fills in its own measures."""

    k: int
    silhouette: float | None = None
    explained: float | None = None  # the share of the variance that lies between the clusters
    log_likelihood: float | None = None  # the mean over held-out people


class KMeansResult(NamedTuple):
    memberships: Memberships
    candidates: list[Candidate]
    silhouettes: list[float | None]  # the mean in each cluster
    silhouette_sample: int | None
    kernel: dict[str, Any]


class _Partition(NamedTuple):
    labels: Ints
    distances: Floats  # squared, from each point to the mean of its cluster
    k: int


def kernel_kmeans(
    population: Population,
    tried: range,
    options: KMeansOptions,
    starts: int,
    seed: int,
    resources: Resources,
) -> KMeansResult:
    """The partition with the best mean silhouette, of those into the numbers `tried`."""
    rng = generator(seed)
    points, of_row = person_points(population)
    weights = np.bincount(of_row, population.row_mass).astype(np.float64)
    shares = weights / weights.sum()
    distinct = np.count_nonzero(weights)
    sample = options.silhouette_sample
    if sample is not None and sample >= population.people:
        sample = None  # everyone's are exact, and cost little more
    scored = weights  # the weight of each point's silhouette in the mean
    if sample is not None:
        scored = np.bincount(of_row, population.draw(sample, rng).row_mass).astype(np.float64)
    elif not options.silhouette_sample and distinct > _MOST_SILHOUETTES[bool(options.landmarks)]:
        if len(tried) > 1:
            raise ReachError(
                f"the silhouettes of {distinct:,} distinct rankings would take "
                f"too long; give {option('k')}, or {option('silhouette_sample', 1000)}"
            )
        scored = 0 * weights
    point_bytes = 16 * sum(tried) + 64 * tried.stop
    resources.require(point_bytes * len(points), f"k-means with {tried[-1]:,} clusters")
    workload = Workload(20 * len(tried) + 20, tried.stop)
    needs = Requirements(landmarks=options.landmarks, seed=seed, workload=workload)
    _, plan, about = options.choice.bind(points, resources, needs)
    gram = plan.build(weights)
    axes = max(tried.start, min(_SKETCH_AXES, resources.memory // (64 * len(points))))
    solver = _KernelKMeans(gram, shares, axes, rng)
    partitions = solver.fit_each(tried, starts, resources)
    if not partitions and len(tried) > 1:
        partitions = solver.fit_each(range(1, 2), starts, resources)
    if not partitions:
        raise DataError(
            f"cannot make {counted(tried.start, 'cluster')}: {about['name']} does not tell that "
            f"many of these rankings apart; lower {option('k')}"
        )
    if partitions[0].k == 1:
        scored = 0 * weights  # a single cluster has no silhouette
    one_person = weights / np.bincount(of_row, population.row_counts).clip(1)
    scores = _silhouettes(gram, partitions, weights, one_person, np.flatnonzero(scored), resources)
    total = gram.variance(shares)
    candidates = [
        Candidate(
            each.k,
            silhouette=_mean(values, scored),
            explained=max(0.0, 1 - float(shares @ each.distances) / total) if total else 0.0,
        )
        for each, values in zip(partitions, scores, strict=True)
    ]
    at = int(strongest(np.array([each.silhouette or 0.0 for each in candidates]), 1)[0])
    best = partitions[at]
    members = np.eye(best.k)[best.labels]
    return KMeansResult(
        memberships=Memberships(
            probabilities=members[of_row],
            closeness=-best.distances[of_row, None] * members[of_row],
            stability=solver.stability(best, _resamples(population, of_row, shares, rng)),
        ),
        candidates=candidates,
        silhouettes=[_mean(scores[at], scored * column) for column in members.T],
        silhouette_sample=sample,
        kernel=about,
    )


def _resamples(
    population: Population, of_row: Ints, shares: Floats, rng: np.random.Generator
) -> Iterator[Floats]:
    """The points' shares in bootstrap samples of the sites, or else of the people."""
    sites = population.sites
    live = np.zeros(1) if sites is None else np.bincount(sites, population.row_mass) > 0
    for _ in range(_RESAMPLES):
        if live.sum() > 1:
            times = rng.multinomial(live.sum(), live / live.sum())
            weights = np.bincount(of_row, population.row_mass * times[sites])
        else:
            weights = rng.multinomial(min(round(population.effective_size), 2**62), shares)
        yield weights / weights.sum()


def _mean(values: Floats, weights: Floats) -> float | None:
    return float(weights @ values / weights.sum()) if weights.any() else None


class _KernelKMeans:
    """Starts are cheap on the leading principal axes. The best is then finished on K itself."""

    def __init__(
        self, gram: GramOperator, shares: Floats, axes: int, rng: np.random.Generator
    ) -> None:
        from sklearn.cluster import KMeans  # it is slow to load, and the default needs none of it

        self._model = KMeans
        self._threads = ThreadpoolController()
        self._gram = gram
        self._shares = shares
        self._live = shares > 0
        self._rng = rng
        coefficients = leading_axes(gram, shares, axes, rng, rough=True)[1]
        began = time.process_time()
        sketch = gram.times(coefficients)
        self._column_seconds = (time.process_time() - began) / max(1, sketch.shape[1])
        self._sketch = (sketch - shares @ sketch) / np.sqrt(np.abs(gram.diagonal).max() or 1.0)

    def fit_each(self, tried: range, starts: int, resources: Resources) -> list[_Partition]:
        """A partition for each k, as far as the kernel tells that many points apart."""
        size = min(self._live.sum(), _MOST_STARTED)
        rounds = 2 * size ** (1 / 3) * sum(tried)  # for each cluster of each k
        announce(
            f"k-means from {starts:,} starts for each k",
            rounds * (starts * size * _POINT_SECONDS + self._column_seconds),
            [f"fewer {option('starts')}", option("k"), option("landmarks", 256)],
        )
        partitions: list[_Partition] = []
        for k in tried:
            partition = self._settle(self._on_sketch(self._shares, k, starts), k)
            if partition is None:
                break
            partitions.append(partition)
            resources.progress("Clusters", len(partitions), len(tried))
        return partitions

    def stability(self, partition: _Partition, resamples: Iterable[Floats]) -> Floats | None:
        """The overlap with the clusters under other shares, found on the leading axes."""
        others = [self._on_sketch(shares, partition.k, _RESTARTS) for shares in resamples]
        return overlaps(partition.labels, others, self._shares, partition.k)

    def _on_sketch(self, shares: Floats, k: int, starts: int) -> Ints:
        """Each point's label, after plain k-means on the leading axes."""
        if np.count_nonzero(shares) > _MOST_STARTED:
            shares = self._rng.multinomial(_MOST_STARTED, shares / shares.sum()) / _MOST_STARTED
        points = self._sketch[shares > 0]
        k = min(k, len({each.tobytes() for each in points.round(6) + 0.0})) if points.size else 1
        if k == 1:
            return np.zeros(len(shares), np.int64)
        model = self._model(k, n_init=starts, random_state=int(self._rng.integers(2**32)))
        with self._threads.limit(limits=1):  # the order of a sum must not depend on the cores
            model.fit(points, sample_weight=shares[shares > 0])
            return np.asarray(model.predict(self._sketch), np.int64)

    def _settle(self, labels: Ints, k: int) -> _Partition | None:
        """Lloyd's rounds. Each lowers the sum of squares, and reads only the rows that moved."""
        gram = self._gram
        shares = self._shares
        everyone = np.arange(len(labels))
        members = sums = np.zeros((len(labels), k))
        while True:
            earlier = members
            members = _indicators(labels, shares, k)
            sums = sums + gram.times(members - earlier)
            sizes = members.sum(axis=0)
            divisors = np.where(sizes > 0, sizes, 1.0)
            lengths = np.where(sizes > 0, np.vecdot(members.T, sums.T) / divisors**2, np.inf)
            distances = gram.diagonal[:, None] - 2 * sums / divisors + lengths
            to_own = distances[everyone, labels]
            nearest = distances.argmin(axis=1)
            moving = distances[everyone, nearest] < to_own - gram.negligible
            if moving.any():
                labels = np.where(moving, nearest, labels)
            elif not sizes.all():
                farthest = np.argmax(to_own * self._live)
                if to_own[farthest] * self._live[farthest] <= 4 * gram.negligible:
                    return None
                labels[farthest] = sizes.argmin()
            elif (twin := _twin(distances, labels, self._live, k, gram.negligible)) is not None:
                labels[labels == twin[0]] = twin[1]
            else:
                return _Partition(labels, np.maximum(to_own, 0.0), k)


def _twin(
    distances: Floats, labels: Ints, live: Flags, k: int, negligible: float
) -> tuple[int, int] | None:
    """Two clusters that sit on one point."""
    for label in range(k):
        coincident = distances[live & (labels == label)].max(axis=0) <= negligible
        coincident[label] = False
        if coincident.any():
            return label, int(coincident.argmax())
    return None


def _indicators(labels: Ints, weights: Floats, k: int) -> Floats:
    """Each point's weight, in the column of its label."""
    members = np.zeros((len(labels), k))
    members[np.arange(len(labels)), labels] = weights
    return members


def _silhouettes(
    gram: GramOperator,
    partitions: list[_Partition],
    weights: Floats,
    one_person: Floats,
    chosen: Ints,
    resources: Resources,
) -> Floats:
    """By [partition, point], the silhouette of one person there. It is 0 but at the chosen."""
    scores = np.zeros((len(partitions), len(weights)))
    if not len(chosen):
        return scores
    stacked = np.hstack([_indicators(each.labels, weights, each.k) for each in partitions])
    negligible = gram.negligible

    def distance_sums(part: tuple[slice, slice]) -> Floats:
        rows = chosen[part[0]]
        columns = part[1]
        block = gram.rows(rows, columns)
        block *= -2
        block += gram.diagonal[columns]
        block += gram.diagonal[rows, None]
        np.copyto(block, 0.0, where=block <= negligible)
        return np.asarray(np.sqrt(block, out=block) @ stacked[columns])

    entries = max(1, min(gram.block_entries, resources.memory // (64 * resources.workers)))
    height = min(len(chosen), math.isqrt(entries))
    across = chunks(slice(0, len(gram)), entries // height)
    parts = [(down, each) for down in chunks(slice(0, len(chosen)), height) for each in across]
    totals = np.zeros((len(chosen), stacked.shape[1]))
    for done, piece in enumerate(in_order(distance_sums, parts, resources.workers)):
        totals[parts[done][0]] += piece
        resources.progress("Silhouettes", done + 1, len(parts))
    all_sums = np.hsplit(totals, np.cumsum([each.k for each in partitions[:-1]]))

    rows = np.arange(len(chosen))
    for partition, sums, values in zip(partitions, all_sums, scores, strict=True):
        labels = partition.labels[chosen]
        sizes = np.bincount(partition.labels, weights)
        others = sizes[labels] - one_person[chosen]
        within = sums[rows, labels] / np.where(others > 1e-9, others, 1)
        sums[rows, labels] = np.inf
        nearest = (sums / sizes).min(axis=1)
        larger = np.maximum(within, nearest)
        counts = (others > 1e-9) & (larger > 0)  # someone alone in a cluster scores 0
        values[chosen] = (nearest - within) / np.where(counts, larger, np.inf) + 0.0
    return scores
