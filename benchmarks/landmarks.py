"""Accuracy against the number of landmarks, and a million rankings through the command."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import rankkern
from benchmarks.harness import measured
from rankkern.support.arrays import Ints

_ITEMS = 10


def simulate(count: int) -> tuple[Ints, Ints]:
    """Ranks in four camps. A class is two opposite camps, so no single pair of items tells it."""
    rng = np.random.default_rng(0)
    tastes, camps = rng.normal(size=(2, _ITEMS)), rng.integers(4, size=count)
    scores = np.vstack([tastes, -tastes])[camps] + rng.normal(size=(count, _ITEMS))
    return scores.argsort(axis=1).argsort(axis=1) + 1, camps % 2


def run() -> Iterator[str]:
    ranks, labels = simulate(3_000)
    data = rankkern.Rankings.from_ranks(ranks)
    for count in (8, 16, 32, 64, 128, 256, 512, None):
        found = rankkern.evaluate(data, labels, beta=5, penalty=[0.1, 1, 10], landmarks=count)
        name = "the exact kernel" if count is None else f"{count} landmarks"
        yield f"3,000 rows, {name}: accuracy {found.best.mean:.3f}"
    yield million()


def million() -> str:
    ranks, labels = simulate(10**6)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ranks.csv")
        columns = {f"item{item}": ranks[:, item] for item in range(_ITEMS)}
        pyarrow.csv.write_csv(pa.table(columns | {"y": labels}), path)
        flags = "--layout ranks --label y --beta 5 --penalty 1 --landmarks 256 --max-memory 4GB"
        start = time.perf_counter()
        printed, peak = measured("rankkern", "evaluate", path, *flags.split(), "--json", "-q")
    accuracy, seconds = json.loads(printed)["results"][0]["mean"], time.perf_counter() - start
    figures = f"accuracy {accuracy:.3f}, {seconds:.0f} s, {peak / 1e9:.2f} GB"
    return f"1,000,000 rows, 256 landmarks, 5 folds, all cores: {figures}"
