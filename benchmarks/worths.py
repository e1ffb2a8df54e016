"""How near the worths come to a known truth, and how often their intervals hold it.

    python -m benchmarks.worths [SETS] [PART OF A NAME]

All the data is simulated. Where people have tastes of their own, or draw, no Bradley–Terry model
is right. The truth is then the one that an endless survey would fit.
"""

import sys
import warnings
from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import rankkern
from benchmarks.calibration import rank
from rankkern.errors import DesignWarning

WORTHS = np.linspace(1, -1, 8)

_OUTCOMES = np.array(["right", "tie", "left"])  # by twice the left item's share of a win


def bradley_terry(wins):
    """The plain maximum-likelihood fit to a table of wins, which shares no code with rankkern."""

    def loss(theta):
        gaps = theta[:, None] - theta
        upsets = wins * expit(-gaps)
        value = np.sum(wins * np.logaddexp(0, -gaps)) + theta.sum() ** 2
        return value, upsets.sum(axis=0) - upsets.sum(axis=1) + 2 * theta.sum()

    return minimize(loss, np.zeros(len(wins)), jac=True, method="BFGS").x


@cache
def limit(taste, draws):
    """The worths of an endless survey, by Gauss–Hermite quadrature over the tastes."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    gaps = (WORTHS[:, None] - WORTHS)[..., None] + np.sqrt(2) * taste * nodes
    return bradley_terry(draws / 2 + (1 - draws) * expit(gaps) @ weights / weights.sum())


def votes(rng, sizes, taste=0.0, draws=0.0, unit="id_column", worths=WORTHS):
    """Each judge or site gives so many votes. Returns the data and its table of wins."""
    n = len(worths)
    judges = np.repeat(np.arange(len(sizes)), sizes)
    tastes = worths + taste * rng.normal(size=(len(sizes), n))
    left = rng.integers(n, size=len(judges))
    right = (left + rng.integers(1, n, size=len(judges))) % n
    won = rng.random(len(judges)) < expit(tastes[judges, left] - tastes[judges, right])
    shares = np.where(rng.random(len(judges)) < draws, 0.5, won)
    wins = np.zeros((n, n))
    np.add.at(wins, (left, right), shares)
    np.add.at(wins, (right, left), 1 - shares)
    outcomes = _OUTCOMES[(2 * shares).astype(int)]
    columns = {"who": judges, "left": left, "right": right, "winner": outcomes}
    return rankkern.read(columns, **{unit: "who"}), wins


def screens(rng, people, each):
    """Best-worst screens of four items."""
    shown = rng.random((people * each, len(WORTHS))).argsort(axis=1)[:, :4]
    rows = np.arange(len(shown))
    best = (WORTHS[shown] + rng.gumbel(size=shown.shape)).argmax(axis=1)
    dislikes = rng.gumbel(size=shown.shape) - WORTHS[shown]
    dislikes[rows, best] = -np.inf
    names = np.char.add("item ", shown.astype(str))
    columns = {f"shown{at}": names[:, at] for at in range(4)}
    columns |= {"best": names[rows, best], "worst": names[rows, dislikes.argmax(axis=1)]}
    return rankkern.read(columns | {"id": rows // each}, layout="best-worst", columns="shown*")


def fitted(data, **options):
    """The lower ends, the worths and the upper ends, by the items' numbers."""
    board = rankkern.consensus(data, method="worth", **options).leaderboard
    board.sort(key=lambda each: int(each.name.split()[-1]))
    return np.array([[each.worth_low, each.worth, each.worth_high] for each in board]).T


def covered(data, truth, **options):
    low, _, high = fitted(data, **options)
    return (low <= truth) & (truth <= high)


def vote_intervals(rng, sizes, taste=0.0, draws=0.0, **options):
    return covered(votes(rng, sizes, taste, draws, **options)[0], limit(taste, draws))


def sparse_intervals(rng):
    worths = rng.normal(size=40)
    data, wins = votes(rng, [10] * 40, worths=worths)
    seen = worths[(wins + wins.T).any(axis=0)]
    return covered(data, seen - seen.mean())


def list_intervals(rng, chains=False, people=120):
    """Chains come with survey weights, and most people are offered the worse items more readily."""
    offered = np.where((WORTHS > 0) == (np.arange(people) < people / 4)[:, None], 6.0, 1.0)
    data = rank(rng, np.tile(WORTHS, (people, 1)), 3, offered if chains else None)
    return covered(data, WORTHS, survey_weights=rng.lognormal(0, 0.7, people) if chains else None)


def equal_votes(rng, sizes, **options):
    data, _ = votes(rng, sizes, taste=0.7, worths=0 * WORTHS, **options)
    return rankkern.consensus(data).p_all_equal <= 0.05


def opposite_camps(rng, people=120):
    scores = (WORTHS + rng.gumbel(size=(people, len(WORTHS)))) * rng.choice([-1, 1], (people, 1))
    data = rankkern.Rankings.from_scores(scores)
    return (
        rankkern.consensus(data, survey_weights=rng.lognormal(0, 0.5, people)).p_all_equal <= 0.05
    )


def newcomer_leads(rng, spread):
    """An item beats a random one of eight, in its only vote among 1,000."""
    _, wins = votes(rng, [1000], worths=spread * rng.normal(size=8))
    lines = [f"{a} > {b}" for (a, b), count in np.ndenumerate(wins) for _ in range(int(count))]
    result = rankkern.consensus(rankkern.Rankings.parse([*lines, f"new > {rng.integers(8)}"]))
    return "new" in (result.ranking[0], result.leaderboard[0].name)


INTERVALS = {
    "200 judges of 30 votes, one taste": partial(vote_intervals, sizes=[30] * 200),
    "30 judges of 20, own tastes, 30% draws": partial(
        vote_intervals, sizes=[20] * 30, taste=0.7, draws=0.3
    ),
    "6 judges of 100, own tastes": partial(vote_intervals, sizes=[100] * 6, taste=0.7),
    "1 judge of 300 and 300 of 1, own tastes": partial(
        vote_intervals, sizes=[300, *[1] * 300], taste=0.7
    ),
    "15 sites of 5 to 75 people": partial(
        vote_intervals, sizes=range(5, 80, 5), taste=0.7, unit="site_column"
    ),
    "40 items in 400 votes": sparse_intervals,
    "100 people of 6 screens": lambda rng: covered(screens(rng, 100, 6), WORTHS),
    "top-3 lists": list_intervals,
    "weighted chains of unequal design": partial(list_intervals, chains=True),
}
NULLS = {
    "15 sites of 40 people": partial(equal_votes, sizes=[40] * 15, unit="site_column"),
    "15 sites of 5 to 75 people": partial(equal_votes, sizes=range(5, 80, 5), unit="site_column"),
    "opposite camps, weighted": opposite_camps,
}
NEWCOMERS = {f"worths of SD {sd}": partial(newcomer_leads, spread=sd) for sd in (0.1, 0.3, 1, 2)}


def verdict(what, value, low, high):
    met = "met" if low <= value <= high else "MISSED"
    return f"{what}: {value:.1%} (target {low:.1%} to {high:.1%}, {met})"


def accuracy() -> Iterator[str]:
    rng = np.random.default_rng(0)
    data, wins = votes(rng, [30] * 200, taste=0.7, draws=0.3)
    gap = np.abs(fitted(data)[1] - bradley_terry(wins)).max()
    yield f"6,000 votes with draws: at most {gap:.4f} from an independent Bradley–Terry fit"
    surveys = {"votes": lambda: votes(rng, [30] * 200)[0], "screens": lambda: screens(rng, 200, 6)}
    for name, survey in surveys.items():
        worths = np.array([fitted(survey())[1] for _ in range(20)])
        errors = np.linalg.norm(worths - WORTHS, axis=1) / np.linalg.norm(WORTHS)
        yield verdict(f"{name}, the worths' mean relative error", errors.mean(), 0, 0.1)
        yield verdict(
            f"{name}, their scale", np.mean(worths @ WORTHS) / (WORTHS @ WORTHS), 0.9, 1.1
        )


def run(sets="200", part="") -> Iterator[str]:
    if not part:
        yield from accuracy()
    for what, trials, repeats, low, high in (
        ("95% intervals cover", INTERVALS, 1, 0.92, 0.985),
        ("“all equal” is rejected", NULLS, 4, 0.03, 0.07),
        ("an item seen once leads", NEWCOMERS, 0.5, 0, 0.0),
    ):
        for name, trial in trials.items():
            if part in f"{what}, {name}":
                seeds = ([at, *name.encode()] for at in range(int(int(sets) * repeats)))
                with warnings.catch_warnings(action="ignore", category=DesignWarning):
                    outcomes = np.hstack([trial(np.random.default_rng(seed)) for seed in seeds])
                yield verdict(f"{what}, {name}", outcomes.mean(), low, high)


if __name__ == "__main__":
    for line in run(*sys.argv[1:]):
        print(line, flush=True)
