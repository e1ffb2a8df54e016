"""The waits that users meet most, each beside its baseline, on simulated rankings."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import rankkern
from benchmarks import simulated
from benchmarks.hamming import whole_job
from benchmarks.harness import Result, race
from rankkern import Rankings

_KENDALL_SIZES = (
    (2_000, 10),
    (1_000, 100),
    (5_000, 100),
    (2_000, 300),
    (1_000, 1_000),
    (200, 2_000),
)

_gram = partial(rankkern.gram, n_jobs=1)


def run() -> Iterator[Result]:
    yield from independent()
    yield from adjacent()
    yield from kendall()
    yield first_run()
    yield two_workers()


def total_orders(count: int, n: int) -> Rankings:
    return Rankings.from_ranks(simulated.orders(count, n) + 1)


def against_filling(name: str, data: Rankings, kernel: str, at_most: float) -> Result:
    filling = {"np.full": lambda: np.full((len(data), len(data)), 0.5)}
    times = race(partial(_gram, data, kernel=kernel), **filling)
    return Result.of(f"{kernel}, {len(data):,} {name}", times, at_most=at_most)


def independent() -> Iterator[Result]:
    kernel = "adjacent-independent"
    yield against_filling("total orders of 30", total_orders(5_000, 30), kernel, 8)
    on_long = partial(_gram, total_orders(500, 1_000))
    on_long(kernel="kendall")  # a race would take its compiling for a hopeless time
    times = race(
        partial(on_long, kernel=kernel),
        kendall=partial(on_long, kernel="kendall"),
        named=partial(on_long, kernel=kernel, beta=750_000),
    )
    for name, width in (("named", "a named beta"), ("ours", "beta from the rows")):
        work = f"{kernel}, 500 total orders of 1,000, {width}"
        yield Result(work, times[name], "kendall", times["kendall"], at_most=2)


def adjacent() -> Iterator[Result]:
    yield against_filling("total orders of 10", total_orders(5_000, 10), "adjacent", 5)
    data = simulated.rankings("{} > {} > {} & {} > {}", 10_000, 10)
    yield against_filling("of 3+2, n = 10", data, "adjacent", 1.5)


def kendall() -> Iterator[Result]:
    for count, n in _KENDALL_SIZES:
        ranks = simulated.orders(count, n) + 1
        ours = partial(_gram, Rankings.from_ranks(ranks), kernel="kendall")
        times = race(ours, 0.5, **{"NumKong's whole job": partial(whole_job, ranks)})
        yield Result.of(f"kendall, {count:,} x {n:,}", times, at_most=0.5)


def first_run() -> Result:
    """With no machine code and no table, against the same command with both."""
    lengths = np.arange(2_000) % 5 + 1
    orders = zip(simulated.orders(2_000, 8), lengths, strict=True)
    lists = [" > ".join([*map(str, order[:k]), "*"]) for order, k in orders]
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "lists.csv")
        data.write_text("\n".join(["ranking", *lists]))
        command = [sys.executable, "-m", "rankkern", "gram", data, "-o", f"{folder}/out.npy"]

        def gram(caches: str) -> None:
            folders = {"NUMBA_CACHE_DIR": caches, "RANKKERN_CACHE_DIR": caches}
            environment = os.environ | folders | {"PYTHONDONTWRITEBYTECODE": ""}
            subprocess.run([*command, "--jobs", "1", "--quiet"], env=environment, check=True)

        gram(folder)
        second = {"the second": partial(gram, folder)}
        times = race(lambda: gram(tempfile.mkdtemp(dir=folder)), **second)
    return Result.of("The first gram, 2,000 top-1 to top-5 lists of 8", times, at_most=4)


def two_workers() -> Result:
    chains = simulated.rankings(simulated.chain(7), 100, 14)
    job = partial(rankkern.gram, chains, kernel="adjacent", cache=False)
    times = race(partial(job, n_jobs=2), **{"one worker": partial(job, n_jobs=1)})
    return Result.of("Two workers on the table of chain-7, n = 14", times, at_most=0.63)
