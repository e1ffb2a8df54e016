"""Weighted kernel k-means, and the silhouettes of its results."""

import math
import time
from dataclasses import dataclass

import numpy as np

from rankkern.explore.axes import leading_axes
from rankkern.explore.lloyd import best_of, lloyd
from rankkern.operators.gram import GramOperator
from rankkern.people.population import Population
from rankkern.support.arrays import Flags, Floats, Ints, chunks
from rankkern.support.parallel import in_order
from rankkern.support.resources import Resources

RESAMPLES = 20

_RESTARTS = 5
_POINT_SECONDS = 1.5e-8  # in a round, for each cluster
_MOST_RESTARTED = 15_000  # rankings; among more, the restarts see a sample


@dataclass(frozen=True)
class Partition:
    labels: Ints
    distances: Floats  # squared, from each ranking to the mean of its cluster
    k: int


class KernelKMeans:
    """Restarts are cheap on the leading principal axes. The best is then finished on K itself."""

    def __init__(
        self, space: GramOperator, shares: Floats, axes: int, rng: np.random.Generator
    ) -> None:
        self._space = space
        self._shares = shares
        self._live = shares > 0
        coefficients = leading_axes(space, shares, axes, rng, rough=True)[1]
        began = time.process_time()
        sketch = space.times(coefficients)
        self._column_seconds = (time.process_time() - began) / max(1, sketch.shape[1])
        self._sketch = (sketch - shares @ sketch) / np.sqrt(np.abs(space.diagonal).max() or 1.0)
        self._seed = int(rng.integers(2**32))
        sampled = self._live.sum() > _MOST_RESTARTED
        drawn = rng.multinomial(_MOST_RESTARTED, shares) / _MOST_RESTARTED if sampled else shares
        self._few = np.flatnonzero(drawn)
        self._few_shares = drawn[self._few]

    def seconds(self, tried: range, starts: int) -> float:
        rounds = 2 * len(self._few) ** (1 / 3) * sum(tried)  # for each cluster of each k
        return float(rounds * (starts * len(self._few) * _POINT_SECONDS + self._column_seconds))

    def fit(self, k: int, starts: int) -> Partition | None:
        """None if the kernel cannot tell k of the rankings apart."""
        labels = np.zeros(len(self._shares), dtype=np.int64)
        if k > 1 and self._sketch.shape[1]:
            random = np.random.RandomState(self._seed)
            few = self._sketch[None, self._few], self._few_shares[None]
            centres = best_of(*few, k, starts, random).centres
            labels = lloyd(self._sketch[None], self._shares[None], centres).labels[0]
        return self._settle(labels, k)

    def stability(self, partition: Partition, people: float, rng: np.random.Generator) -> Floats:
        """Each cluster's mean Jaccard overlap with its best match, when the people are resampled.

        This is Hennig's measure (2007), with the clustering repeated on the leading axes.
        """
        shares, k = self._few_shares, partition.k
        weights = rng.multinomial(min(round(people), 2**62), shares / shares.sum(), RESAMPLES)
        found = best_of(self._sketch[None, self._few], weights / people, k, _RESTARTS, rng)
        cells = partition.labels[self._few] * k + found.labels
        both = np.array([np.bincount(each, shares, k * k).reshape(k, k) for each in cells])
        either = both.sum(axis=1, keepdims=True) + both.sum(axis=2, keepdims=True) - both
        return np.asarray((both / np.where(either > 0, either, 1)).max(axis=2).mean(axis=0))

    def _settle(self, labels: Ints, k: int) -> Partition | None:
        """Lloyd's rounds. Each lowers the sum of squares, and reads only the rows that moved."""
        space = self._space
        shares = self._shares
        everyone = np.arange(len(labels))
        members = sums = np.zeros((len(labels), k))
        while True:
            earlier = members
            members = memberships(labels, shares, k)
            sums = sums + space.times(members - earlier)
            sizes = members.sum(axis=0)
            divisors = np.where(sizes > 0, sizes, 1.0)
            lengths = np.where(sizes > 0, np.vecdot(members.T, sums.T) / divisors**2, np.inf)
            distances = space.diagonal[:, None] - 2 * sums / divisors + lengths
            own = distances[everyone, labels]
            nearest = distances.argmin(axis=1)
            moving = distances[everyone, nearest] < own - space.negligible
            if moving.any():
                labels = np.where(moving, nearest, labels)
            elif not sizes.all():
                farthest = np.argmax(own * self._live)
                if own[farthest] * self._live[farthest] <= 4 * space.negligible:
                    return None
                labels[farthest] = sizes.argmin()
            elif (twin := _twin(distances, labels, self._live, k, space.negligible)) is not None:
                labels[labels == twin[0]] = twin[1]
            else:
                return Partition(labels, np.maximum(own, 0.0), k)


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


def memberships(labels: Ints, weights: Floats, k: int) -> Floats:
    """Each ranking's weight, in the column of its label."""
    members = np.zeros((len(labels), k))
    members[np.arange(len(labels)), labels] = weights
    return members


def silhouettes(
    space: GramOperator,
    population: Population,
    partitions: list[Partition],
    chosen: Ints,
    resources: Resources,
) -> list[Floats]:
    """For each partition, the silhouette of a person who gave each of the chosen rankings."""
    weights = population.weights
    own = population.weights / population.counts.clip(1)
    stacked = np.hstack([memberships(each.labels, weights, each.k) for each in partitions])

    def distance_sums(part: tuple[slice, slice]) -> Floats:
        rows = chosen[part[0]]
        columns = part[1]
        block = space.rows(rows, columns)
        block *= -2
        block += space.diagonal[columns]
        block += space.diagonal[rows, None]
        np.copyto(block, 0.0, where=block <= negligible)
        return np.asarray(np.sqrt(block, out=block) @ stacked[columns])

    negligible = space.negligible
    totals = np.zeros((len(chosen), stacked.shape[1]))
    parts = _blocks(len(chosen), space, resources)
    for done, piece in enumerate(in_order(distance_sums, parts, resources.workers)):
        totals[parts[done][0]] += piece
        resources.progress("Silhouettes", done + 1, len(parts))
    all_sums = np.hsplit(totals, np.cumsum([each.k for each in partitions[:-1]]))

    results = []
    rows = np.arange(len(chosen))
    for partition, sums in zip(partitions, all_sums, strict=True):
        labels = partition.labels[chosen]
        sizes = np.bincount(partition.labels, weights)
        others = sizes[labels] - own[chosen]
        within = sums[rows, labels] / np.where(others > 1e-9, others, 1)
        sums[rows, labels] = np.inf
        nearest = (sums / sizes).min(axis=1)
        larger = np.maximum(within, nearest)
        counts = (others > 1e-9) & (larger > 0)  # someone alone in a cluster scores 0
        results.append((nearest - within) / np.where(counts, larger, np.inf) + 0.0)
    return results


def _blocks(rows: int, space: GramOperator, resources: Resources) -> list[tuple[slice, slice]]:
    entries = max(1, min(space.block_entries, resources.memory // (64 * resources.workers)))
    height = min(rows, math.isqrt(entries))
    across = chunks(slice(0, len(space)), entries // height)
    return [(own, other) for own in chunks(slice(0, rows), height) for other in across]
