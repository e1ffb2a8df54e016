"""Weighted k-means on many small problems at once.

Points are by [problem, point, axis] and weights by [problem, point]; one set of either may serve
all problems. Importing scikit-learn's would take longer than a small job's whole clustering.
"""

from typing import NamedTuple

import numpy as np

from rankkern.support.arrays import Array, Floats, Ints, chunks

_MOST_ROUNDS = 300
_SETTLED = 1e-4  # the centres' squared move, over the points' variance along an axis
_BATCH_VALUES = 2**20

Random = np.random.Generator | np.random.RandomState


class Solutions(NamedTuple):
    labels: Ints
    centres: Floats
    squares: Floats  # the weighted sum of squared distances to the centres


def best_of(points: Floats, weights: Floats, k: int, starts: int, random: Random) -> Solutions:
    """For each problem, the best of so many starts."""
    problems = max(len(points), len(weights))
    (_, size, axes) = points.shape
    best = Solutions(
        np.zeros((problems, size), np.int64),
        np.zeros((problems, k, axes)),
        np.full(problems, np.inf),
    )
    step = max(1, _BATCH_VALUES // (size * (k if len(points) == 1 else k + axes)))
    for part in chunks(slice(0, problems * starts), step):
        own = np.arange(part.start, part.stop) // starts
        batch = _some(points, own), _some(weights, own)
        found = lloyd(*batch, _seeds(*batch, k, len(own), random))
        for at, problem in enumerate(own.tolist()):
            if found.squares[at] < best.squares[problem] * (1 - 1e-12):
                for kept, new in zip(best, found, strict=True):
                    kept[problem] = new[at]
    return best


def lloyd(points: Floats, weights: Floats, centres: Floats) -> Solutions:
    """From these centres, which it moves."""
    active = np.arange(len(centres))
    clusters = np.arange(centres.shape[1])[:, None]
    settled = _SETTLED * points.var(axis=1).mean(axis=1)
    for _ in range(_MOST_ROUNDS):
        own = _some(points, active)
        old = centres[active]
        labels = _excess(own, old).argmin(axis=2)
        members = (labels[:, None] == clusters) * _some(weights, active)[:, None]
        sizes = members.sum(axis=2, keepdims=True)
        centres[active] = new = np.where(sizes > 0, members @ own / sizes.clip(1e-300), old)
        active = active[((new - old) ** 2).sum(axis=(1, 2)) > _some(settled, active)]
        if not len(active):
            break
    excess = _excess(points, centres)
    distances = (excess.min(axis=2) + np.vecdot(points, points)).clip(0)
    return Solutions(excess.argmin(axis=2), centres, np.vecdot(distances, weights))


def _seeds(points: Floats, weights: Floats, k: int, count: int, random: Random) -> Floats:
    """Greedy k-means++: each centre is the best of a few points drawn by their squared distance."""
    trials = 2 + int(np.log(k))
    each = np.arange(count)
    draws = random.random((count, 1 + (k - 1) * trials))
    lengths = np.vecdot(points, points)
    every = np.broadcast_to(points, (count, *points.shape[1:]))
    nearest = np.full((1, 1), np.inf)
    chances = np.broadcast_to(weights, every.shape[:2])
    centres = []
    for uniform in np.hsplit(draws, 1 + trials * np.arange(k - 1)):
        ends = chances.cumsum(axis=1)
        drawn = (ends[:, None, :-1] <= (uniform * ends[:, -1:])[:, :, None]).sum(axis=2)
        candidates = every[each[:, None], drawn]
        distances = (_excess(points, candidates) + lengths[:, :, None]).clip(0, nearest[:, :, None])
        chosen = (weights[:, None] @ distances)[:, 0].argmin(axis=1)
        centres.append(candidates[each, chosen])
        nearest = distances[each, :, chosen]
        chances = weights * nearest
    return np.stack(centres, axis=1)


def _excess(points: Floats, centres: Floats) -> Floats:
    """By [problem, point, centre], the squared distance less the point's squared length."""
    excess = points @ (-2 * centres.mT)
    excess += np.vecdot(centres, centres)[:, None]
    return np.asarray(excess)


def _some(shared_or_not: Array, problems: Ints) -> Array:
    return shared_or_not if len(shared_or_not) == 1 else shared_or_not[problems]
