"""An exact map of a million rankings, through the command, against 256 landmarks."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from benchmarks import simulated
from benchmarks.harness import Result, measured

_MOST_BYTES = 2e9


def run() -> Iterator[Result]:
    yield against_landmarks("embed")


def against_landmarks(command: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (write(Path(folder, f"{count}.csv"), count) for count in (10**4, 10**6))
        timed(command, small)  # compiles, and fills the cache
        seconds, peak, exact = timed(command, large)
        rough_seconds, _, rough = timed(f"{command} --landmarks 256 --max-memory 8GB", large)
    verdict = f"target {_MOST_BYTES / 1e9:g}, {'met' if peak <= _MOST_BYTES else 'MISSED'}"
    note = f"peak memory {peak / 1e9:.2f} GB ({verdict})"
    if "results" in exact:
        scores = (each["results"][0]["mean"] for each in (exact, rough))
        note += "; R² {:.3f} against {:.3f}".format(*scores)
    work = f"{command}, 1,000,000 simulated chains of 4 among 200, all cores"
    return Result(work, seconds, "256 landmarks", rough_seconds, at_most=1, note=note)


def write(path: Path, count: int) -> Path:
    items, leanings = simulated.scored_chains(count, 200, 4)
    names = pa.array([f"item{item}" for item in range(200)])
    texts = pyarrow.compute.binary_join_element_wise(*map(names.take, items.T), " > ")
    pyarrow.csv.write_csv(pa.table({"ranking": texts, "y": leanings.round(3)}), path)
    return path


def timed(command: str, path: Path) -> tuple[float, int, Any]:
    flags, start = f"{command} --kernel adjacent-limit --beta 400 --json -q", time.perf_counter()
    printed, peak = measured("rankkern", *flags.split(), path)
    return time.perf_counter() - start, peak, json.loads(printed)
