"""How often the tests reject and the intervals cover, on simulated surveys with a known truth.

    python -m benchmarks.calibration [SETS] [PART OF A NAME]

Each trial draws one survey. It gives a p-value, or whether each interval holds the truth.
"""

import sys
import warnings
from functools import partial

import numpy as np

import rankkern
from rankkern.errors import DesignWarning
from rankkern.explore.structure import structure_test
from rankkern.people.population import Population
from rankkern.support.resources import make_resources

N = 6
WORTHS = np.linspace(0.75, -0.75, N)
LEAN = np.array([1, -1, 0, 0, -1, 1])  # how a camp or a covariate moves the worths

_QUICK = {"n_jobs": 1, "cache": False}


def rank(rng, worths, length=N, offered=None):
    """Plackett–Luce: top-k lists, or chains of items drawn with the chances `offered`."""
    utilities = worths + rng.gumbel(size=worths.shape)
    if offered is not None:
        keys = np.log(offered) + rng.gumbel(size=worths.shape)
        utilities[(-keys).argsort().argsort() >= length] = -np.inf
    unranked = "last" if offered is None else "unknown"
    orders, items = (-utilities).argsort()[:, :length], range(worths.shape[1])
    return rankkern.Rankings.from_orders(orders.tolist(), items=items, unranked=unranked)


def camps(rng, people):
    """Two tastes, so that one person's pairs hang together and no single model holds."""
    return WORTHS + rng.choice([-1, 1], (people, 1)) * LEAN


def unequal(sides):
    """Each side is offered its own half of the items six times as readily."""
    return np.where((np.arange(N) < N // 2) == sides[:, None], 6.0, 1.0)


def _compared(rng, data, *groups, **options):
    seed = int(rng.integers(2**32))
    return rankkern.compare(data, *groups, permutations=99, seed=seed, **options, **_QUICK)


def groups(rng, chains=False, weighted=False, effect=0.0, people=120):
    """With weights, the smaller group weighs three times as much, and each person at random too."""
    sides = rng.random(people) < 0.35
    worths = camps(rng, people) + effect * np.outer(sides, WORTHS)
    data = rank(rng, worths, 3, unequal(sides) if chains else None)
    weights = rng.lognormal(0, 0.5, people) * (1 + 2 * sides) if weighted else None
    kernel = None if chains else "kendall"
    return _compared(rng, data, sides, survey_weights=weights, kernel=kernel).p_value


def sparse_groups(rng):
    """Few pairs are stated by more than three people."""
    data = rank(rng, np.tile(np.linspace(1, -1, 30), (150, 1)), 4, np.ones(30))
    return _compared(rng, data, rng.random(150) < 0.5).p_value


def covariates(rng, chains=False, weighted=False, kernel=None, effect=0.0, people=120):
    """Income is tested. It goes with age, which moves the rankings, and with what was shown."""
    age, noise = rng.normal(size=(2, people))
    income = 0.7 * age + 0.7 * noise
    worths = camps(rng, people) + np.outer(0.5 * age + effect * income, WORTHS)
    data = rank(rng, worths, 3, unequal(income > 0) if chains else None)
    weights = rng.lognormal(0.3 * income, 0.5) if weighted else None
    columns = {"income": income, "age": age}
    found = _compared(rng, data, covariates=columns, survey_weights=weights, kernel=kernel)
    return found.terms[0].p_value


def strata(rng):
    """The groups differ only because they live in different regions."""
    regions = rng.integers(8, size=120)
    sides = rng.random(120) < (regions + 1) / 9
    data = rank(rng, camps(rng, 120) + np.outer(regions / 3, WORTHS), 3)
    return _compared(rng, data, sides, strata=regions, kernel="kendall").p_value


def all_equal(rng, chains=False, people=120):
    """Chains of equal items, or whole orders from two camps that are each other's mirror image."""
    weights = rng.lognormal(0, 0.5, people)
    if chains:
        data = rank(rng, np.zeros((people, N)), 3, unequal(np.arange(people) < people / 4))
    else:
        scores = (WORTHS + rng.gumbel(size=(people, N))) * rng.choice([-1, 1], (people, 1))
        data = rankkern.Rankings.from_scores(scores)
    return rankkern.consensus(data, method="worth", survey_weights=weights, **_QUICK).p_all_equal


def structure(rng, effect=0.0, people=100):
    worths = WORTHS + effect * rng.choice([-1, 1], (people, 1)) * LEAN
    resources = make_resources(1, "2GB", False, None, None)
    return structure_test(Population.of(rank(rng, worths, 4)), 2, rng, resources)


def worth_intervals(rng, chains=False, weighted=False, people=120):
    offered = unequal(np.arange(people) < people / 4) if chains else None
    data = rank(rng, np.tile(WORTHS, (people, 1)), 3, offered)
    weights = rng.lognormal(0, 0.7, people) if weighted else None
    board = rankkern.consensus(data, method="worth", survey_weights=weights, **_QUICK).leaderboard
    return [each.worth_low <= WORTHS[int(each.name)] <= each.worth_high for each in board]


def effect_intervals(rng, weighted=False, people=120):
    """Under Plackett–Luce, a is above b with the chance σ(θ_a − θ_b), which gives the truth."""
    sides, worths = np.arange(people) < people / 3, np.array([WORTHS, WORTHS + 0.5 * LEAN])
    above = 1 / (1 + np.exp(worths[:, None] - worths[:, :, None]))
    truth = (above[1] - above[0]).sum(axis=1)
    weights = rng.lognormal(0, 0.5, people) if weighted else None
    data = rank(rng, worths[sides.astype(int)])
    (term,) = _compared(rng, data, sides, survey_weights=weights, kernel="kendall").terms
    truth *= 1 if term.reference == "False" else -1
    return [each.low <= truth[int(each.item)] <= each.high for each in term.items]


NULLS = {
    "groups, top-3 lists": groups,
    "groups, top-3 lists, weights": partial(groups, weighted=True),
    "groups, chains of unequal design": partial(groups, chains=True),
    "groups, chains of unequal design, weights": partial(groups, chains=True, weighted=True),
    "groups, chains of 4 among 30": sparse_groups,
    "groups within strata": strata,
    "correlated covariates, kendall": partial(covariates, kernel="kendall"),
    "correlated covariates, mallows, weights": partial(covariates, kernel="mallows", weighted=True),
    "correlated covariates, unequal design, weights": partial(
        covariates, chains=True, weighted=True
    ),
    "all equal, opposite camps, weights": all_equal,
    "all equal, unequal design, weights": partial(all_equal, chains=True),
    "cluster structure, top-4 lists": structure,
}
PLANTED = {
    "planted group effect, unequal design": partial(groups, chains=True, effect=2.5, people=240),
    "planted covariate": partial(covariates, kernel="kendall", effect=1.0, people=240),
    "planted camps": partial(structure, effect=1.5),
}
INTERVALS = {
    "worths, top-3 lists": worth_intervals,
    "worths, unequal design, weights": partial(worth_intervals, chains=True, weighted=True),
    "item effects": effect_intervals,
    "item effects, weights": partial(effect_intervals, weighted=True),
}


def outcomes(name, sets):
    trial = (NULLS | PLANTED | INTERVALS)[name]
    with warnings.catch_warnings(action="ignore", category=DesignWarning):
        return np.hstack([trial(np.random.default_rng([at, *name.encode()])) for at in range(sets)])


def main(sets="2000", part=""):
    for trials, low, high in (NULLS, 0.035, 0.065), (PLANTED, 0.9, 1), (INTERVALS, 0.93, 0.97):
        for name in (name for name in trials if part in name):
            found = outcomes(name, max(1, int(sets) // (10 if trials is PLANTED else 1)))
            met = low <= (rate := np.mean(found if trials is INTERVALS else found <= 0.05)) <= high
            verdict = f"target {low:.1%} to {high:.1%}, {'met' if met else 'MISSED'}"
            print(f"{name:<50}{rate:6.1%}  ({verdict})", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
