"""Weighted kernel k-means, and the silhouettes of its results."""

import warnings
from dataclasses import dataclass

import numpy as np

from rankkern.explore.axes import leading_axes
from rankkern.kernels.base import Resources
from rankkern.spaces.space import Space
from rankkern.support.arrays import Flags, Floats, Ints, chunks
from rankkern.support.parallel import in_order

_SKETCH_AXES = 32
_STRIP_ENTRIES = 2**19


@dataclass(frozen=True)
class Partition:
    labels: Ints
    distances: Floats  # squared, from each ranking to the mean of its cluster
    k: int


class KernelKMeans:
    """Restarts are cheap on the leading principal axes. The best is then finished on K itself."""

    def __init__(self, space: Space, shares: Floats, most: int, rng: np.random.Generator) -> None:
        self._space, self._shares, self._live = space, shares, shares > 0
        coefficients = leading_axes(space, shares, max(_SKETCH_AXES, most), rng, rough=True)[1]
        sketch = space.times(coefficients)[self._live]
        self._sketch = sketch / np.sqrt(np.abs(space.diagonal).max() or 1.0)
        self._seed = int(rng.integers(2**32))

    def fit(self, k: int, starts: int) -> Partition | None:
        """None if the kernel cannot tell k of the rankings apart."""
        labels = np.zeros(len(self._shares), dtype=np.int64)
        if k > 1 and self._sketch.shape[1]:
            labels[self._live] = self._start(k, starts)
        return self._settle(labels, k)

    def _start(self, k: int, starts: int) -> Ints:
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning
        from threadpoolctl import threadpool_limits

        # On one thread, since the order of its sums would otherwise vary from run to run.
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # of empty clusters, refilled below
            model = KMeans(k, n_init=starts, random_state=self._seed)
            return np.asarray(model.fit_predict(self._sketch, None, self._shares[self._live]))

    def _settle(self, labels: Ints, k: int) -> Partition | None:
        """Lloyd's rounds. Each lowers the sum of squares, and reads only the rows that moved."""
        space, shares, everyone = self._space, self._shares, np.arange(len(labels))
        members = sums = np.zeros((len(labels), k))
        while True:
            earlier, members = members, memberships(labels, shares, k)
            sums = sums + space.times(members - earlier)
            sizes = members.sum(axis=0)
            divisors = np.where(sizes > 0, sizes, 1.0)
            lengths = np.where(sizes > 0, np.vecdot(members.T, sums.T) / divisors**2, np.inf)
            distances = space.diagonal[:, None] - 2 * sums / divisors + lengths
            own, nearest = distances[everyone, labels], distances.argmin(axis=1)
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
    space: Space, weights: Floats, partitions: list[Partition], chosen: Ints, resources: Resources
) -> list[Floats]:
    """For each partition, the silhouette of a person who gave each of the chosen rankings."""
    members = [memberships(each.labels, weights, each.k) for each in partitions]
    stacked = np.hstack(members)

    def distance_sums(part: slice) -> Floats:
        block = space.rows(chosen[part])
        block *= -2
        block += space.diagonal
        block += space.diagonal[chosen[part], None]
        np.copyto(block, 0.0, where=block <= space.negligible)
        return np.asarray(np.sqrt(block, out=block) @ stacked)

    parts, pieces = chunks(slice(0, len(chosen)), max(16, _STRIP_ENTRIES // len(weights))), []
    for piece in in_order(distance_sums, parts, resources.workers):
        pieces.append(piece)
        resources.progress("Silhouettes", len(pieces), len(parts))
    all_sums = np.hsplit(np.vstack(pieces), np.cumsum([each.k for each in partitions[:-1]]))

    results, rows = [], np.arange(len(chosen))
    for partition, own_members, sums in zip(partitions, members, all_sums, strict=True):
        labels, sizes = partition.labels[chosen], own_members.sum(axis=0)
        within = sums[rows, labels] / np.maximum(sizes[labels] - 1, 1)
        sums[rows, labels] = np.inf
        nearest = (sums / sizes).min(axis=1)
        larger = np.maximum(within, nearest)
        counts = (sizes[labels] > 1) & (larger > 0)  # someone alone in a cluster scores 0
        results.append((nearest - within) / np.where(counts, larger, np.inf) + 0.0)
    return results
