"""Whole commands on large matrices: time against the disk, peak memory, and Dask's overhead."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import rankkern
from benchmarks import simulated
from benchmarks.harness import Result, measured, race
from rankkern.support.units import format_bytes
from tests.jobs.cluster import LocalCluster

_LIMIT = "1GB"
_ROUNDS = 2


def run() -> Iterator[Result | str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in (4_000, 40_000):
            if (free := shutil.disk_usage(folder).free) < 1.2 * 4 * rows**2:
                yield f"{rows:,} rows: skipped, since {folder} has only {format_bytes(free)} free"
            else:
                yield from (against_the_disk(folder, rows, form) for form in ("npy", "parquet"))
        yield from dask_against_threads(folder)


def against_the_disk(folder: Path, rows: int, form: str) -> Result:
    """Both sides write a new file and leave the flushing to the system."""
    data, output = folder / "rankings.txt", folder / f"gram.{form}"
    data.write_text("\n".join(simulated.texts(simulated.chain(4), rows, 20)) + "\n")
    job = ["gram", data, "--dtype", "float32", "--max-memory", _LIMIT, "-q"]
    measured(
        "rankkern", *job, "--shard", f"1/{rows}", "-o", output
    )  # compiles, and fills the cache
    ours, plain, peaks = [], [], []
    for _ in range(_ROUNDS):
        output.unlink()
        start = time.perf_counter()
        peaks.append(measured("rankkern", *job, "-o", output)[1])
        ours.append(time.perf_counter() - start)
        size = output.stat().st_size
        output.unlink()
        plain.append(_write_plainly(output, size))
    output.unlink()
    return Result(
        f"the command on {rows:,} chains of 4 among 20 items, adjacent, float32, to .{form}",
        min(ours),
        f"writing {format_bytes(size)}",
        min(plain),
        at_most=2 if rows == 40_000 else None,
        note=f"peak memory {format_bytes(max(peaks))} under --max-memory {_LIMIT}",
    )


def dask_against_threads(folder: Path) -> Iterator[Result]:
    jobs = {
        "4,000 chains of 4, adjacent": (simulated.chain(4), 4_000, 20, "adjacent"),
        "1,000 orders of 200, weighted-kendall": (
            simulated.chain(200),
            1_000,
            200,
            "weighted-kendall",
        ),
    }
    with LocalCluster(folder) as cluster:
        cluster.start(workers=2)
        for name, (form, rows, n, kernel) in jobs.items():
            data = simulated.rankings(form, rows, n)

            def write(data=data, kernel=kernel, **how):
                rankkern.write_gram(data, os.devnull, format="npy", kernel=kernel, **how)

            times = race(lambda: write(scheduler=cluster.address), threads=lambda: write(n_jobs=2))
            yield Result.of(f"two Dask workers against two threads: {name}", times)


def _write_plainly(path: Path, size: int) -> float:
    block = memoryview(os.urandom(2**22))
    start = time.perf_counter()
    with open(path, "wb") as stream:
        for at in range(0, size, len(block)):
            stream.write(block[: size - at])
    return time.perf_counter() - start
