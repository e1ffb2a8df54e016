"""How long `Search.ask` takes, and how much memory a long search needs."""

import sys
import time

import numpy as np
from scipy.linalg import cholesky

from benchmarks.best_orders import linear_ordering
from benchmarks.harness import Result, measured
from rankkern.optimize.search import Search


def simulated_ordering(n):
    rng = np.random.default_rng(0)
    return linear_ordering(rng.integers(100, size=(n, n)) * (rng.random((n, n)) < 0.3))


def asking():
    """The two take turns, so that both meet the same load."""
    cost = simulated_ordering(50)
    Search(range(50)).ask()  # compiles
    search = Search(range(50))
    factors = np.random.default_rng(0).normal(size=(400, 400))
    matrix = factors @ factors.T + np.eye(400)
    asks, factorisations = [], []
    for _ in range(400):
        start = time.process_time()
        order = search.ask()
        asks.append(time.process_time() - start)
        search.tell(order, cost(np.array(order)))
        start = time.process_time()
        cholesky(matrix)
        factorisations.append(time.process_time() - start)
    work = "the mean ask over 400 trials of 50 items"
    baseline = "scipy.linalg.cholesky of 400 x 400"
    return Result(work, np.mean(asks), baseline, np.median(factorisations), at_most=15)


def long_search(places):
    cost = simulated_ordering(100)
    search = Search(range(100), places=places)
    rng = np.random.default_rng(0)
    for order in (rng.permutation(100) for _ in range(2000)):
        search.tell(order, cost(order))
    seconds = []
    for _ in range(2):
        start = time.process_time()
        order = search.ask()
        seconds.append(time.process_time() - start)
        search.tell(order, cost(np.array(order)))
    print(f"the first ask {seconds[0]:.1f} s, the next {seconds[1]:.2f} s")


def run():
    yield asking()
    for places in ((), ("grid:10x10",)):
        printed, peak = measured("benchmarks.search", *places)
        verdict = "met" if peak <= 1e9 else "MISSED"
        work = " on ".join(["2,000 trials of 100 items", *places])
        yield f"{work}: {peak / 1e6:.0f} MB (target 1,000, {verdict}); {printed}"


if __name__ == "__main__":
    long_search(sys.argv[1] if sys.argv[1:] else None)
