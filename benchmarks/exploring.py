"""Consensus, maps, clusters and comparisons, on real ballots where `../shared` holds them."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import rankkern
from benchmarks import simulated
from benchmarks.harness import Result, measured, race

_DATA = Path(__file__).parents[2] / "shared" / "data"
_EUROBAROMETER = _DATA / "tables" / "eurobarometer.csv"
_MEATH = _DATA / "preflib" / "00001-00000003.soi"


def run() -> Iterator[Result | str]:
    yield against_kernel_pca()
    if not _DATA.is_dir():
        yield "the real data is skipped: there is no ../shared folder"
        return
    yield on_meath()
    yield on_eurobarometer()


def against_kernel_pca() -> Result:
    from sklearn.decomposition import KernelPCA

    data = simulated.rankings("{} > {} > {} > {} > *", 4000, 8)
    model = KernelPCA(2, kernel="precomputed", eigen_solver="arpack", random_state=0)
    times = race(
        partial(rankkern.embed, data, n_jobs=1),
        **{"gram and KernelPCA": lambda: model.fit_transform(rankkern.gram(data, n_jobs=1))},
    )
    return Result.of("embed, 4,000 simulated top-4 lists of 8 items", times)


def on_meath() -> Result:
    call, start = ["report", _MEATH, "--unranked", "last", "--jobs", 1, "-q"], time.perf_counter()
    peak = measured("rankkern", *call, "-o", "-")[1] / 1e6
    note = f"peak memory {peak:,.0f} MB (target 2,000, {'met' if peak <= 2000 else 'MISSED'})"
    work = "rankkern report, start to finish: Meath, 64,081 ballots"
    return Result(work, time.perf_counter() - start, "the limit", 60, at_most=1, note=note)


def on_eurobarometer() -> Result:
    reading = rankkern.read_with_report(_EUROBAROMETER, "ranks", columns="1-6")
    data, older = reading.rankings, reading.other_columns["age40plus"].astype(float)

    def row_by_row() -> np.ndarray:
        centred = np.tile(older - older.mean(), (999, 1))
        shuffled = np.random.default_rng(0).permuted(centred, axis=1)
        return np.vecdot(shuffled @ rankkern.gram(data, n_jobs=1), shuffled)

    times = race(
        partial(rankkern.compare, data, older, n_jobs=1), **{"one row per person": row_by_row}
    )
    return Result.of(f"compare, 999 permutations: Eurobarometer, {len(data):,} people", times)
