"""The worths against choix: their speed, and their accuracy on the pairs of held-out people."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import choix
import numpy as np

import rankkern
from benchmarks.calibration import rank
from benchmarks.harness import Result, race
from rankkern.people.population import Population
from rankkern.preferences.stated import Stated
from rankkern.preferences.worths import Worths
from rankkern.support.resources import make_resources

_DATA = Path(__file__).parents[2] / "shared" / "data"
_FILES = {
    "tables/nicabean_long.csv": {"unranked": "unknown"},
    "tables/nascar.csv": {"layout": "order", "unranked": "unknown"},
    "exports/llmfao_crowd_comparisons.csv": {"id_column": "id,worker"},
}
_FOLDS, _REPEATS, _MOST_BEHIND = 6, 2, 0.005
_ALPHA = 0.01  # without a little regularisation, choix does not converge on an unbeaten item


def run() -> Iterator[Result | str]:
    rng = np.random.default_rng(0)
    for people, n, length in (5000, 10, 10), (5000, 100, 2):
        data = rank(rng, np.tile(np.linspace(1, -1, n), (people, 1)), length, np.ones(n))
        times = race(partial(_worths, data), ilsr=partial(_peer, n, _orders(data)))
        yield Result.of(
            f"worths, {people:,} simulated chains of {length} among {n}", times, speedup=1
        )
    if not _DATA.is_dir():
        yield "the real data is skipped: there is no ../shared folder"
        return
    for name, options in _FILES.items():
        yield held_out(name, rankkern.read_with_report(_DATA / name, **options).rankings)


def _worths(data: rankkern.Rankings) -> np.ndarray:
    return Worths.of(Population.of(data), make_resources()).values


def _orders(data: rankkern.Rankings) -> list[list[int]]:
    """Those without a tie."""
    by_shape = data.given.rows.by_shape()
    return [row for shape, _, members in by_shape if not shape.tied for row in members.tolist()]


def _peer(n: int, orders: list[list[int]]) -> np.ndarray:
    fit = choix.ilsr_pairwise if max(map(len, orders)) == 2 else choix.ilsr_rankings
    return fit(n, orders, alpha=_ALPHA, tol=1e-5)


def held_out(name: str, data: rankkern.Rankings) -> str:
    n, right, pairs = data.n_items, np.zeros(2), 0.0
    for repeat in range(_REPEATS):
        folds = np.random.default_rng(repeat).permutation(len(data)) % _FOLDS
        for fold in range(_FOLDS):
            train, wins = data[folds != fold], Stated.of(data[folds == fold], range(n)).wins()
            board = {x.name: x.worth for x in rankkern.consensus(train, n_jobs=1).leaderboard}
            worths = np.array([[board.get(x, 0.0) for x in data.items], _peer(n, _orders(train))])
            signs = np.sign(worths[:, :, None] - worths[:, None])
            right, pairs = right + ((1 + signs) / 2 * wins).sum(axis=(1, 2)), pairs + wins.sum()
    ours, theirs = right / pairs
    verdict = "met" if theirs - ours <= _MOST_BEHIND else "MISSED"
    return (
        f"held-out pairs of {name}: {ours:.4f} right, against {theirs:.4f} for choix "
        f"(target at most {_MOST_BEHIND} behind, {verdict})"
    )
