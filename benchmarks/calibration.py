"""How often `compare` rejects and its intervals cover, and how much of the map the design explains.

    python -m benchmarks.calibration [SETS] [PART OF A NAME]

Each trial draws one simulated survey. Its people follow a Thurstone or a Mallows model, in one
taste or in two camps.
"""

import sys
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtr

import rankkern
from rankkern.errors import DesignWarning
from rankkern.rankings.answers import Answers
from rankkern.rankings.rows import Rows

N = 8
WORTHS = np.linspace(1, -1, N)
LEAN = np.array([1, -1, 0, 0, -1, 1, 1, -1])  # how a camp moves the worths
SHIFT = np.array([0, -1, 0, 0, 1, 0, 0, 0])  # how a planted effect does
VERSIONS = np.array([[1, 1, 0, 1, 1, 1, 0, 1], [1, 0, 1, 1, 1, 0, 1, 1]], bool)  # the items in each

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


def thurstone(rng, worths):
    return worths + rng.normal(size=worths.shape)


def mallows(rng, worths, dispersion=0.6):
    """Utilities that give a Mallows order about each row's order of the worths, by insertion."""
    people, n = worths.shape
    places = np.zeros((people, n))
    for item in range(1, n):
        chances = np.exp(dispersion * np.arange(item + 1))
        place = rng.choice(item + 1, people, p=chances / chances.sum())
        places[:, :item] += places[:, :item] >= place[:, None]
        places[:, item] = place
    return -np.take_along_axis(places, (-worths).argsort().argsort(), axis=1)


def tastes(rng, people, camps=True):
    """With two camps, one person's pairs hang together and no single model holds."""
    return WORTHS + camps * rng.choice([-1, 1], (people, 1)) * LEAN


def answers(rng, utilities, lengths, offered=None, kind="list", person=None):
    """Lists of these lengths; or chains or screens of items drawn with the chances `offered`."""
    count, n = utilities.shape
    lengths = np.broadcast_to(lengths, count)
    if offered is not None:
        keys = np.log(offered + 1e-300) + rng.gumbel(size=(count, n))
        utilities = np.where((-keys).argsort().argsort() < lengths[:, None], utilities, -np.inf)
    places = np.broadcast_to(np.arange(n), (count, n))
    named = places < lengths[:, None]
    tied = (places > 1) & (places < lengths[:, None] - 1) & (kind == "screen")
    rows = Rows.layered((-utilities).argsort()[named], tied[named], lengths, kind == "list")
    data = rankkern.Rankings.of_rows(rows, n, tuple(map(str, range(n))))
    if person is None:
        return data
    given = Answers(rows, person, np.ones(count, np.int64), np.full(count, kind == "screen"))
    return replace(data[: person[-1] + 1], written=None, answers=given)


def _blocks(rng, side):
    """Both sides see every item equally often, but mostly in different company."""
    blocks = np.array([LEAN > 0, WORTHS > 0, np.arange(N) % 4 < 2])
    blocks[0, 2] = True  # four items in each
    chosen = np.where(rng.random(len(side)) < 0.3, 2, side)
    return blocks[chosen] ^ (rng.random((len(side), 1)) < 0.5)


# For a side, the chance that each item is offered on one of its three best-worst screens.
SCREENS = {
    "screens": lambda rng, side: VERSIONS[side],
    "random screens": lambda rng, side: np.ones(N),
    "nearly random screens": lambda rng, side: 1 + 0.3 * VERSIONS[side],
    "screens in blocks": _blocks,
}


def survey(rng, design, sides, worths, model=thurstone):
    """The answers of people whose questionnaire depends on their side."""
    side = sides.astype(int)
    if design == "same lists":
        return answers(rng, model(rng, worths), 3)
    if design == "same lengths":  # in both groups, some of each
        return answers(rng, model(rng, worths), rng.integers(1, 6, len(side)))
    if design == "lengths":
        return answers(rng, model(rng, worths), 3 + 2 * side)
    if design == "chains":
        return answers(rng, model(rng, worths), 4, VERSIONS[side], "chain")
    if design == "mixed":  # lists and chains, with more chains and longer lists on one side
        chained = rng.random(len(side)) < 0.25 + 0.5 * side
        both = [survey(rng, each, sides, worths, model) for each in ("lengths", "chains")]
        return rankkern.Rankings.concatenate(both)[np.arange(len(side)) + len(side) * chained]
    if design in SCREENS:
        person = np.arange(len(side)).repeat(3)
        offered = SCREENS[design](rng, side[person])
        return answers(rng, model(rng, worths[person]), 4, offered, "screen", person)
    # Votes, of which a few people give far more than the others.
    person = np.arange(len(side)).repeat(np.ceil(rng.lognormal(1, 1.3, len(side))).astype(int))
    return answers(rng, model(rng, worths[person]), 2, VERSIONS[side[person]], "chain", person)


def _compared(rng, data, *groups, **options):
    seed = int(rng.integers(2**32))
    return rankkern.compare(data, *groups, permutations=99, seed=seed, **options, **_QUICK)


def groups(rng, design, people=200, model=thurstone, camps=True, weighted=False, effect=0.0):
    """With weights, the smaller group weighs three times as much, and each person at random too."""
    sides = rng.random(people) < 0.4
    worths = tastes(rng, people, camps) + effect * np.outer(sides, SHIFT)
    weights = rng.lognormal(0, 0.5, people) * (1 + 2 * sides) if weighted else None
    data = survey(rng, design, sides, worths, model)
    return _compared(rng, data, sides, survey_weights=weights).p_value


def sparse_groups(rng):
    """Few pairs are stated by more than three people."""
    utilities = thurstone(rng, np.tile(np.linspace(1, -1, 30), (150, 1)))
    data = answers(rng, utilities, 4, np.ones(30), "chain")
    return _compared(rng, data, rng.random(150) < 0.5).p_value


def covariates(rng, design, weighted=False, kernel=None, effect=0.0, people=200):
    """Income is tested. It goes with age, which moves the rankings, and with the questionnaire."""
    age, noise = rng.normal(size=(2, people))
    income = 0.7 * age + 0.7 * noise
    worths = tastes(rng, people) + np.outer(0.5 * age + effect * income, WORTHS)
    data = survey(rng, design, income > 0, worths)
    weights = rng.lognormal(0.3 * income, 0.5) if weighted else None
    columns = {"income": income, "age": age}
    result = _compared(rng, data, covariates=columns, survey_weights=weights, kernel=kernel)
    return result.terms[0].p_value


def strata(rng):
    """The groups differ only because they live in different regions."""
    regions = rng.integers(8, size=120)
    sides = rng.random(120) < (regions + 1) / 9
    data = survey(rng, "same lists", sides, tastes(rng, 120) + np.outer(regions / 3, WORTHS))
    return _compared(rng, data, sides, strata=regions, kernel="kendall").p_value


def _at_sites(rng, design, unequal=True, spread=0.6, treated=6, effect=0.0, count=15, order=0):
    """Sites with tastes of their own. If `unequal`, the largest is some 50 times the least.

    The first are treated. An `order` of 1 makes those the smallest, and -1 the largest.
    """
    sizes = np.ceil(rng.lognormal(2.6, 1.2, count)).astype(int) if unequal else 20
    sites = np.arange(count).repeat(np.sort(sizes)[::order] if order else sizes)
    sides = sites < treated
    worths = tastes(rng, len(sites)) + (spread * rng.normal(size=(N, count))).T[sites]
    data = survey(rng, design, sides, worths + effect * np.outer(sides, SHIFT))
    return replace(data, sites=sites), sites, sides


def sites(rng, design, kernel=None, other=False, **layout):
    """The sites are the groups' units. If none is `treated`, a number for each site is tested.

    The `other` columns are one of each person, and one of each site that goes with the groups.
    """
    data, sites, sides = _at_sites(rng, design, **layout)
    columns = {"x": sides if sides.any() else rng.normal(size=15)[sites]}
    if other:
        columns |= {"age": rng.normal(size=len(sites)), "rain": sides + rng.normal(size=15)[sites]}
    return _compared(rng, data, covariates=columns, kernel=kernel).terms[0].p_value


def _covered(result, truth):
    (term,) = result.terms
    sign = 1 if term.reference == "False" else -1
    return [each.low <= sign * truth[int(each.item)] <= each.high for each in term.items]


def effect_intervals(rng, weighted=False, people=120):
    """Under Thurstone's model, a is above b with the chance Φ((θ_a − θ_b) / √2)."""
    sides = np.arange(people) < people / 3
    worths = np.array([WORTHS, WORTHS + 0.5 * LEAN])
    above = ndtr((worths[:, :, None] - worths[:, None]) / np.sqrt(2))
    weights = rng.lognormal(0, 0.5, people) if weighted else None
    data = answers(rng, thurstone(rng, worths[sides.astype(int)]), N)
    result = _compared(rng, data, sides, survey_weights=weights, kernel="kendall")
    return _covered(result, (above[1] - above[0]).sum(axis=1))


def pair_intervals(rng, design):
    """The same for the pairs. Each side has items that the other never sees."""
    sides = rng.random(400) < 0.4
    worths = np.array([WORTHS, WORTHS + SHIFT])
    above = ndtr((worths[:, :, None] - worths[:, None]) / np.sqrt(2))
    data = survey(rng, design, sides, worths[sides.astype(int)])
    (term,) = _compared(rng, data, sides).terms
    truth = (above[1] - above[0]) * (1 if term.reference == "False" else -1)
    return [each.low <= truth[int(each.above), int(each.below)] <= each.high for each in term.pairs]


def null_intervals(rng, design, at_sites=False):
    if at_sites:
        data, _, sides = _at_sites(rng, design)
    else:
        sides = rng.random(200) < 0.4
        data = survey(rng, design, sides, tastes(rng, 200))
    return _covered(_compared(rng, data, sides), np.zeros(N))


def design_in_map(rng, design, model, people=300):
    """The larger R² of the first two axes with the questionnaire."""
    sides = rng.random(people) < 0.5
    data = survey(rng, design, sides, tastes(rng, people), model)
    coordinates = rankkern.embed(data, **_QUICK).coordinates
    return (np.corrcoef(sides, coordinates.T)[0, 1:] ** 2).max()


DESIGNS = "lengths", "chains", "screens", "votes", "mixed"
NULLS = {
    f"{design}, {people} people, {model.__name__}, {taste}": partial(
        groups, design=design, people=people, model=model, camps=taste == "two camps"
    )
    for design in DESIGNS
    for people in (200, 2000)
    for model in (thurstone, mallows)
    for taste in ("one taste", "two camps")
} | {
    "same lists": partial(groups, design="same lists"),
    "same lists, weights": partial(groups, design="same lists", weighted=True),
    "lengths, weights": partial(groups, design="lengths", weighted=True),
    "chains, weights": partial(groups, design="chains", weighted=True),
    "chains of 4 among 30": sparse_groups,
    "random screens": partial(groups, design="random screens"),
    "nearly random screens": partial(groups, design="nearly random screens", people=600),
    "screens in blocks": partial(groups, design="screens in blocks"),
    "within strata": strata,
    "covariates, kendall": partial(covariates, design="same lists", kernel="kendall"),
    "covariates, lengths": partial(covariates, design="lengths"),
    "covariates, chains, weights": partial(covariates, design="chains", weighted=True),
    "15 equal sites, lengths": partial(sites, design="lengths", unequal=False),
    "15 unequal sites, lengths": partial(sites, design="lengths"),
    "15 unequal sites, chains": partial(sites, design="chains"),
    "15 unequal sites, kendall": partial(sites, design="same lists", kernel="kendall"),
    "15 unequal sites, 3 against 12": partial(sites, design="lengths", treated=3),
    "15 unequal sites, 3 against 12, chains": partial(sites, design="chains", treated=3),
    "15 unequal sites, the 3 smallest": partial(
        sites, design="same lists", treated=3, order=1, spread=0.0
    ),
    "15 unequal sites, the 3 largest": partial(sites, design="lengths", treated=3, order=-1),
    "15 unequal sites, 3 noisy ones": partial(
        sites, design="lengths", treated=3, spread=np.where(np.arange(15) < 3, 0.8, 0.4)
    ),
    "15 unequal sites, 3 very noisy ones": partial(
        sites, design="lengths", treated=3, spread=np.where(np.arange(15) < 3, 1.2, 0.3)
    ),
    "15 unequal sites, other columns": partial(sites, design="lengths", other=True),
    "6 unequal sites": partial(sites, design="lengths", treated=3, count=6),
    "15 unequal sites, a number": partial(sites, design="chains", treated=0),
    "15 unequal sites, all alike": partial(sites, design="lengths", spread=0.0),
}
PLANTED = {
    f"planted, {design}": partial(groups, design=design, people=400, effect=1.0)
    for design in ("same lengths", "lengths", "chains", "random screens", "votes", "mixed")
} | {
    "planted, screens": partial(groups, design="screens", people=2000, effect=1.0),
    "planted, 3 sites against 12": partial(sites, design="lengths", treated=3, effect=3.0),
    "planted covariate": partial(covariates, design="lengths", effect=1.0),
}
INTERVALS = {
    "item effects": effect_intervals,
    "item effects, weights": partial(effect_intervals, weighted=True),
    "item effects, lengths": partial(null_intervals, design="lengths"),
    "item effects, screens": partial(null_intervals, design="screens"),
    "pair effects, chains": partial(pair_intervals, design="chains"),
    "item effects, votes": partial(null_intervals, design="votes"),
    "item effects, 15 unequal sites": partial(null_intervals, design="lengths", at_sites=True),
}
MAPS = {
    f"map, {design}, {model.__name__}": partial(design_in_map, design=design, model=model)
    for design in DESIGNS
    for model in (thurstone, mallows)
}


def outcomes(name, sets):
    trial = (NULLS | PLANTED | INTERVALS | MAPS)[name]
    with warnings.catch_warnings(action="ignore", category=DesignWarning):
        return np.hstack([trial(np.random.default_rng([at, *name.encode()])) for at in range(sets)])


def main(sets="1000", part=""):
    """The tests of a null take `sets` surveys each, and the other trials a tenth as many."""
    tables = [
        (NULLS, 1, "rejects", lambda p_values: np.mean(p_values <= 0.05)),
        (PLANTED, 10, "rejects", lambda p_values: np.mean(p_values <= 0.05)),
        (INTERVALS, 10, "covers", np.mean),
        (MAPS, 10, "the design's largest R²", np.max),
    ]
    for trials, fewer, what, summary in tables:
        for name in (name for name in trials if part in name):
            value = summary(outcomes(name, max(1, int(sets) // fewer)))
            print(f"{name:<50}{what} {value:.1%}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
