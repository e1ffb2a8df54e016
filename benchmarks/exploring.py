"""Consensus, maps, clusters and comparisons, on real ballots where `../shared` holds them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import rankkern
from benchmarks import simulated
from benchmarks.harness import Result, measured, race

_DATA = Path(__file__).parents[2] / "shared" / "data"
_DUBLIN_WEST = _DATA / "preflib" / "00001-00000002.soi"
_EUROBAROMETER = _DATA / "tables" / "eurobarometer.csv"
_MOST_MEGABYTES = 4000


def run() -> Iterator[Result | str]:
    yield against_kernel_pca()
    if not _DATA.is_dir():
        yield "Dublin West and Eurobarometer are skipped: there is no ../shared folder"
        return
    for command in "consensus", "embed", "cluster", "cluster --kernel adjacent":
        yield on_dublin_west(command)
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


def on_dublin_west(command: str) -> Result:
    """Against the one thing that any kernel method must do first."""
    data, peaks = rankkern.read(_DUBLIN_WEST, unranked="last"), []
    name, *options = command.split()
    call = [name, str(_DUBLIN_WEST), "--unranked", "last", "--jobs", "1", "--quiet", *options]

    def whole_command() -> None:
        peaks.append(measured("rankkern", *call)[1] / 1e6)

    times = race(whole_command, **{"its Gram matrix alone": partial(rankkern.gram, data, n_jobs=1)})
    verdict = "met" if max(peaks) <= _MOST_MEGABYTES else "MISSED"
    note = f"peak memory {max(peaks):,.0f} MB (target {_MOST_MEGABYTES:,}, {verdict})"
    work = f"rankkern {command}, start to finish: Dublin West, {data.counts.sum():,} ballots"
    return Result.of(work, times, note=note)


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
