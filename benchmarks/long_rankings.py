"""The nonlinear kernels for long lists, ratings and ties. Meath is real, and the rest simulated."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import rankkern
from benchmarks import simulated
from benchmarks.harness import Result, race
from rankkern import Rankings

_MEATH = Path(__file__).parents[2] / "shared" / "data" / "preflib" / "00001-00000003.soi"
_ROWS = 6_000

_gram = partial(rankkern.gram, n_jobs=1)


def run() -> Iterator[Result | str]:
    if _MEATH.exists():
        ballots = rankkern.read(_MEATH, unranked="last")
        meath = ballots[np.random.default_rng(0).permutation(len(ballots))[:_ROWS]]
        yield mallows("Meath ballots", meath)
        yield independent("Meath ballots", meath, 30)
    else:
        yield "Meath is skipped: there is no ../shared folder"
    yield mallows(
        "top-100 lists of 10,000", simulated.rankings(simulated.chain(100) + " > *", 1_500, 10_000)
    )
    yield independent(
        "chains of 10 of 100", simulated.rankings(simulated.chain(10), _ROWS, 100), 20
    )
    for outer in "gaussian", "polynomial":
        yield outer_function(outer, simulated.rankings(simulated.chain(10), _ROWS, 10))
    yield ratings(2_000, 10)


def mallows(name: str, data: Rankings) -> Result:
    dispersion = 2 / (data.n_items * data.rows.lengths.mean())
    ours = partial(_gram, data, kernel="mallows", dispersion=dispersion)
    times = race(ours, kendall=partial(_gram, data, kernel="kendall"))
    return Result.of(f"mallows on {len(data):,} {name}", times, at_most=2)


def independent(name: str, data: Rankings, at_most: float) -> Result:
    ours = partial(_gram, data, kernel="adjacent-independent")
    times = race(ours, **{"np.full": lambda: np.full((len(data),) * 2, 0.5)})
    return Result.of(f"adjacent-independent on {len(data):,} {name}", times, at_most=at_most)


def outer_function(outer: str, data: Rankings) -> Result:
    inner = partial(_gram, data, kernel="kendall")
    times = race(
        partial(inner, outer=outer), inner=inner, full=lambda: np.full((len(data),) * 2, 0.5)
    )
    work = f"what --outer {outer} adds to kendall on {len(data):,} total orders of 10"
    return Result(work, times["ours"] - times["inner"], "np.full", times["full"], at_most=4)


def ratings(count: int, n: int) -> Result:
    stars = Rankings.from_scores(np.random.default_rng(0).integers(1, 6, (count, n)))
    seconds = []
    for data in stars, simulated.rankings(simulated.chain(n), count, n):
        _gram(data[:3] if data is stars else data[:3].truncate(3), cache=False)  # compiles
        start = time.perf_counter()
        _gram(data, cache=False)
        seconds.append(time.perf_counter() - start)
    work = f"adjacent on {count:,} ratings of {n} items with 1 to 5 stars, from an empty cache"
    return Result(work, seconds[0], "as many total orders", seconds[1], at_most=20)
