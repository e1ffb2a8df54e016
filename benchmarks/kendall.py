"""The Kendall family against the fastest ways to get the same matrix from NumPy and SciPy."""

import math
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats._stats import _kendall_dis

import rankkern
from benchmarks import simulated
from benchmarks.harness import Result, brief, race
from rankkern.support.arrays import Array, Floats, Ints

_SIZES = ((2_000, 10, 1), (1_000, 100, 3), (200, 2_000, 4), (50, 20_000, 2))
_WEIGHTS = (
    "top:100",
    "average",
    "additive:hyperbolic",
    "additive:logarithmic",
    "multiplicative:hyperbolic",
    "multiplicative:logarithmic",
)
_SIGNS_AT_ONCE = 2**20  # larger batches fall out of the processor's cache
_PANDAS_ROWS = 30


def run() -> Iterator[Result]:
    for count, n, speedup in _SIZES:
        yield total_orders(count, n, speedup)
    yield from weightings(200, 2_000)
    yield short_lists("top-5 lists", simulated.chain(5) + " > *")
    yield short_lists("chains of 5", simulated.chain(5))


def total_orders(count: int, n: int, speedup: float) -> Result:
    ranks = simulated.orders(count, n) + 1
    ours = partial(rankkern.gram, rankkern.Rankings.from_ranks(ranks), kernel="kendall", n_jobs=1)
    peers: dict[str, Callable[[Ints], Array]] = {
        "SciPy's inner loop": scipy_loop,
        "NumPy, float32": partial(sign_product, dtype=np.float32),
        "NumPy, float64": partial(sign_product, dtype=np.float64),
    }
    expected = ours()[:3, :3]
    for peer in peers.values():
        np.testing.assert_allclose(peer(ranks[:3]), expected, atol=1e-4)
    times = race(ours, **{name: partial(peer, ranks) for name, peer in peers.items()})
    others = [f"{name} {brief(times[name])}" for name in peers]
    note = "; ".join([*others, f"pandas {time_pandas(ranks)}"])
    return Result.of(f"kendall, {count:,} x {n:,}", times, speedup=speedup, note=note)


def scipy_loop(ranks: Ints) -> Floats:
    count, n = ranks.shape
    ascending = np.arange(1, n + 1)
    discordant = np.zeros((count, count))
    for row in range(count - 1):
        later = ranks[row + 1 :].take(np.argsort(ranks[row]), axis=1)
        discordant[row, row + 1 :] = [_kendall_dis(ascending, other) for other in later]
    return np.asarray(1 - 2 * (discordant + discordant.T) / math.comb(n, 2))


def sign_product(ranks: Ints, dtype: type) -> Array:
    """In `dtype` throughout, so float32 is let off the conversion to an exact result."""
    count, n = ranks.shape
    by_item = np.ascontiguousarray(ranks.T, dtype=dtype)
    signs = np.empty((min(math.comb(n, 2), max(n, 2048, _SIGNS_AT_ONCE // count)), count), dtype)
    total, filled = None, 0
    for item in range(n - 1):
        differences = signs[filled : filled + n - 1 - item]
        np.subtract(by_item[item], by_item[item + 1 :], out=differences)
        filled += len(differences)
        if item == n - 2 or filled + n - 2 - item > len(signs):
            batch = np.clip(signs[:filled], -1, 1, out=signs[:filled])
            # A general product beats the symmetric one when the rows are short.
            if math.comb(n, 2) < 256:
                return np.asarray((batch.T / math.comb(n, 2)) @ batch)
            total = batch.T @ batch if total is None else total + batch.T @ batch
            filled = 0
    return np.asarray(total) / math.comb(n, 2)


def time_pandas(ranks: Ints) -> str:
    def seconds(rows: Ints) -> float:
        frame = pd.DataFrame(rows.T)
        start = time.perf_counter()
        frame.corr(method="kendall")
        return time.perf_counter() - start

    sample = ranks[:_PANDAS_ROWS]
    estimate = seconds(sample) * math.comb(len(ranks), 2) / math.comb(len(sample), 2)
    if estimate > 60:
        return f"about {brief(estimate)}, scaled up from {len(sample)} rows"
    return brief(seconds(ranks))


def weightings(count: int, n: int) -> Iterator[Result]:
    ranks = simulated.orders(count, n) + 1
    data = rankkern.Rankings.from_ranks(ranks)
    for weights in _WEIGHTS:
        times = race(
            partial(rankkern.gram, data, kernel="weighted-kendall", weights=weights, n_jobs=1),
            **{"SciPy's unweighted loop": partial(scipy_loop, ranks)},
        )
        yield Result.of(f"{weights}, {count:,} x {n:,}", times, at_most=3)


def short_lists(name: str, form: str, count: int = 5_000, n: int = 20_000) -> Result:
    def job(n: int) -> Callable[[], Array]:
        data = simulated.rankings(form, count, n)
        return partial(rankkern.gram, data, kernel="kendall", n_jobs=1)

    times = race(job(n), **{"np.full": lambda: np.full((count, count), 0.5)})
    peaks = (f"{_working_bytes(job(m)) / 1e6:.1f} MB at n = {m:,}" for m in (n, 10 * n))
    note = f"memory besides the output: {', '.join(peaks)}"
    return Result.of(f"kendall, {count:,} {name} out of {n:,}", times, at_most=10, note=note)


def _working_bytes(work: Callable[[], Array]) -> int:
    tracemalloc.start()
    try:
        return -work().nbytes + tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
