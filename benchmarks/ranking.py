"""`--task rank`: fitting against extra trees, its memory, and its growth with the rows."""

import sys
import time
from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

import rankkern
from benchmarks.harness import Result, measured, race


def simulated(people: int, n: int, k: int) -> tuple[rankkern.Rankings, np.ndarray, np.ndarray]:
    """Chains of k random items from tastes that follow four traits; the traits; and the orders."""
    rng = np.random.default_rng(0)
    traits, shown = rng.normal(size=(people, 4)), rng.random((people, n)).argsort(axis=1)[:, :k]
    utilities = traits @ rng.normal(size=(4, n)) + rng.normal(size=(people, n))
    orders = np.take_along_axis(shown, np.take_along_axis(-utilities, shown, 1).argsort(axis=1), 1)
    return rankkern.Rankings.from_orders(orders, unranked="unknown"), traits, orders


def fit_seconds(data: rankkern.Rankings) -> float:
    start = time.perf_counter()
    rankkern.fit(data, task="rank", n_jobs=1)
    return time.perf_counter() - start


def run() -> Iterator[Result]:
    data, traits, orders = simulated(1000, 10, 10)
    places, (first, second) = orders.argsort(axis=1), np.triu_indices(10, 1)
    signs, columns = np.sign(places[:, second] - places[:, first]), dict(enumerate(traits.T))
    times = race(
        lambda: rankkern.fit(data, task="rank", columns=columns, n_jobs=1),
        **{"extra trees on the pair signs": lambda: ExtraTreesRegressor().fit(traits, signs)},
    )
    note = "ours also chooses its kernel, learns from rankings and calibrates"
    yield Result.of("Fit 1,000 orders of 10 items with 4 columns", times, note=note)

    printed, peak = measured("benchmarks.ranking", 5000, 100)
    memory = f"peak memory {peak / 1e6:.0f} MB (target 1,000, {'met' if peak < 1e9 else 'MISSED'})"
    yield Result("Fit 5,000 orders of 100 items", float(printed), "a minute", 60, 1, note=memory)

    few, many = (fit_seconds(simulated(people, 50, 4)[0]) for people in (40_000, 400_000))
    yield Result("Fit 400,000 chains of 4 among 50", many, "a tenth of the rows", few, at_most=13)


if __name__ == "__main__":
    count, items = map(int, sys.argv[1:])
    print(fit_seconds(simulated(count, items, items)[0]))
