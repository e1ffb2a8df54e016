"""Are the clusters clearer than those of one homogeneous population?

k-means splits any data, noise too. So the same people, shown the same items and giving the same
kinds of ranking, are simulated from one Plackett–Luce model. The statistic is the share of the
variance of their item scores that two clusters or k explain, whichever stands out more.
"""

import numpy as np

from rankkern.explore.budget import check_room
from rankkern.explore.leaderboard import Worths
from rankkern.explore.lloyd import best_of
from rankkern.explore.traits import above, tallies
from rankkern.people.population import Population
from rankkern.preferences.stated import Stated
from rankkern.support.arrays import Floats, chunks
from rankkern.support.resources import Resources

MOST_PEOPLE = 500
SIMULATIONS = 99
LEVEL = 0.01  # strict, since one taste need not follow Plackett–Luce

_MOST_SCORES, _FEWEST_PEOPLE = 40_000, 40  # in one set
_STARTS = 2
_MOST_CLUSTERS = 8


def structure_test(
    population: Population, k: int, rng: np.random.Generator, resources: Resources
) -> float:
    """A p-value, from a sample of the people."""
    units = population.units()
    count = len(population.listed)
    size = min(population.people, MOST_PEOPLE, max(_FEWEST_PEOPLE, _MOST_SCORES // count))
    people = np.sort(rng.choice(population.people, size, replace=False))
    drawn = units.take(np.searchsorted(np.cumsum(units.counts), people, side="right"))
    worths = Worths(population, drawn._replace(counts=np.ones(size, np.int64)), resources.memory)
    if k < 2 or not worths.speaks:
        return 1.0
    check_room(24 * (SIMULATIONS + 1) * size * worths.stated.n, resources, "the test of structure")
    stated = worths.stated
    shares = drawn.weights / drawn.weights.sum()
    sets = [_scores(stated, None)]
    for part in chunks(slice(0, SIMULATIONS), max(1, _MOST_SCORES * 10 // (size * stated.n))):
        noise = rng.gumbel(size=(part.stop - part.start, size, stated.n))
        sets.append(_scores(stated, worths.values + noise))
    return _p_value(np.concatenate(sets), shares, population.partial, k, rng)


def _p_value(
    sets: Floats, shares: Floats, partial: bool, k: int, rng: np.random.Generator
) -> float:
    """The first set is the data's."""
    if partial:  # what a person's design leads one to expect is no sign of a camp
        sets -= sets.mean(axis=0)
    sets -= (shares @ sets)[:, None]
    totals = (np.vecdot(sets, sets) @ shares).clip(1e-300)
    clarity = []
    for clusters in sorted({2, min(k, _MOST_CLUSTERS)}):
        left = best_of(sets, shares[None], clusters, _STARTS, rng).squares / totals
        clarity.append((left.mean() - left) / max(left.std(), 1e-9))
    clearest = np.max(clarity, axis=0)
    return float(np.mean(clearest >= clearest[0] - 1e-3))


def _scores(stated: Stated, utilities: Floats | None) -> Floats:
    """By [set, person, item], wins less losses: as stated, or as these utilities would have it."""
    scores = np.zeros((1, len(stated), stated.n) if utilities is None else utilities.shape)
    for shape, rows, members in stated.rows.by_shape():
        net = np.subtract(*tallies(shape, stated.n))
        cells = (slice(None), rows[:, None], members)
        if utilities is None:
            scores[:, rows] = net[-1] * shape.complete
            scores[cells] = net[:-1]
        elif shape.complete:
            by_place = np.insert(net[:-1], shape.zones.top, np.full(stated.n - shape.k, net[-1]))
            scores[:, rows] = by_place[(-utilities[:, rows]).argsort().argsort()]
        elif shape.layered:
            scores[cells] = net[(-utilities[cells]).argsort().argsort()]
        else:  # the same pairs are compared again
            slots = np.arange(shape.k)
            own = utilities[cells]
            compared = above(shape, slots[:, None], slots)
            signs = np.sign(own[..., None] - own[..., None, :])
            scores[cells] = (signs * (compared | compared.T)).sum(axis=3)
    return scores
