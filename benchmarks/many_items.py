"""The diffusion kernels as n grows. `python -m benchmarks.many_items PLOT.png` draws the times."""

import sys
import time
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np

import rankkern
from benchmarks import simulated
from benchmarks.harness import Result, race

_CHAINS, _TOPS = simulated.chain(3), simulated.chain(3) + " > *"
_CURVES = {
    "adjacent, β = 4, top-3 lists": (_TOPS, {"kernel": "adjacent", "beta": 4}),
    "transposition, top-3 lists": (_TOPS, {"kernel": "transposition"}),
    "adjacent-limit, chains of 3": (_CHAINS, {"kernel": "adjacent-limit"}),
}
_ROWS = 10_000


def _gram(data: rankkern.Rankings, **options: object) -> object:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*hardly tells")  # no matter for the time
        return rankkern.gram(data, n_jobs=1, **options)


def _fill() -> object:
    return np.full((_ROWS, _ROWS), 0.5)


def run() -> Iterator[Result]:
    data = simulated.rankings(_CHAINS, _ROWS, 10**6)
    for kernel in ("adjacent-limit", "transposition"):
        times = race(partial(_gram, data, kernel=kernel), **{"np.full": _fill})
        yield Result.of(f"{kernel}, {_ROWS:,} chains of 3 out of 1,000,000", times, at_most=2)


def _best_of_three(work: partial[object]) -> float:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def plot(path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes, sizes = figure.subplots(), [10**power for power in range(1, 7)]
    for label, (form, options) in _CURVES.items():
        jobs = (
            partial(_gram, simulated.rankings(form, _ROWS, n), cache=False, **options)
            for n in sizes
        )
        axes.semilogx(sizes, [_best_of_three(job) for job in jobs], marker="o", label=label)
    axes.axhline(_best_of_three(partial(_fill)), color="grey", linestyle="--", label="np.full")
    axes.set(xlabel="items, n", ylabel="seconds", ylim=(0, None))
    axes.set_title(f"{_ROWS:,} × {_ROWS:,} simulated rankings, one core, tables included")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    plot(sys.argv[1])
