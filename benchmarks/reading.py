"""Reading a million simulated rankings against Arrow's CSV reader, and sparse simulated counts."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.csv
from scipy import sparse, stats

import rankkern
from benchmarks.harness import Result, race

_ROWS = 1_000_000
_FRUITS = "apple banana cherry fig grape kiwi lemon mango pear plum".split()  # noqa: SIM905
_TARGETS = {"order": 5, "ranks": 5, "text": 20}
_FORMS = (
    " > ".join(["{}"] * 10),
    "{} > {} > {} > *",
    "{} > {} > {} & {} > {}",
    "{} = {} > {} > {} = {} > *",
)
# How far reading raises the peak memory of a fresh process.
_PEAK = """
import re, sys, pyarrow.compute, pyarrow.csv, rankkern.readers.reading as reading
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
reading.read(sys.argv[1], sys.argv[2])
print((peak() - before) / 1e3)
"""


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        for layout in _TARGETS:
            yield from one_layout(layout, Path(folder))
        yield battles(Path(folder) / "battles.csv")
    yield mostly_zeros()


def battles(path: Path) -> Result:
    """Each judge's votes, kept as they were given."""
    rng = np.random.default_rng(0)
    votes, judges, models = 1_700_000, 300_000, 130
    left = rng.integers(models, size=votes)
    right = (left + rng.integers(1, models, size=votes)) % models
    names = np.char.add("model-", np.arange(models).astype(str))
    columns = {
        "id": np.char.add("judge-", rng.integers(judges, size=votes).astype(str)),
        "model_a": names[left],
        "model_b": names[right],
        "winner": rng.choice(["model_a", "model_b", "tie"], votes),
    }
    pyarrow.csv.write_csv(pyarrow.table(columns), path)
    one_core = pyarrow.csv.ReadOptions(use_threads=False)
    times = race(
        partial(rankkern.read, path),
        **{"pyarrow.csv": partial(pyarrow.csv.read_csv, path, one_core)},
    )
    work = f"pairs, {votes:,} battles of {models} models by {judges:,} judges"
    peak = peak_megabytes(path, "pairs")
    return Result.of(work, times, note=f"peak memory rises by {peak:.0f} MB" if peak else "")


def mostly_zeros() -> Result:
    """From a sparse array to Kendall's matrix. SciPy's time is scaled up from a sample of pairs."""
    rng = np.random.default_rng(0)
    cells, sample = 1000, 200
    counts = rng.poisson(rng.lognormal(-3.0, 1.5, 5000) * rng.lognormal(0, 0.3, (cells, 1)))
    matrix = sparse.csr_array(counts)
    times = race(
        lambda: rankkern.gram(rankkern.read(matrix, "scores"), kernel="kendall", n_jobs=1),
        **{"scipy.stats": lambda: [stats.kendalltau(counts[0], own) for own in counts[:sample]]},
    )
    times["scipy.stats"] *= cells * (cells - 1) / 2 / sample
    work = f"kendall, {cells:,} cells of 5,000 genes, {(counts == 0).mean():.0%} zeros"
    return Result.of(
        work, times, speedup=100, note=f"the baseline is scaled up from {sample} pairs"
    )


def one_layout(layout: str, folder: Path) -> Iterator[Result]:
    large, small = (write(folder, layout, rows) for rows in (_ROWS, _ROWS // 10))
    ours, tenth = (partial(rankkern.read, path, layout) for path in (large, small))
    one_core = pyarrow.csv.ReadOptions(use_threads=False)
    times = race(
        ours,
        **{"pyarrow.csv": partial(pyarrow.csv.read_csv, large, one_core)},
    )
    work = f"{layout}, {_ROWS:,} rows of 10 items ({large.stat().st_size / 1e6:.0f} MB)"
    yield Result.of(work, times, at_most=_TARGETS[layout])
    peaks = [peak_megabytes(path, layout) for path in (large, small)]
    note = "peak memory {:.0f} MB against {:.0f} MB".format(*peaks) if all(peaks) else ""
    times = race(ours, **{"a tenth of the rows": tenth})
    yield Result.of(f"{layout}, ten times the input", times, note=note)


def write(folder: Path, layout: str, rows: int) -> Path:
    """Total orders; in the notation, a mix with top-3 lists, two parts and ties."""
    orders = np.random.default_rng(rows).permuted(np.tile(np.arange(10), (rows, 1)), axis=1)
    cells = [str(rank + 1) for rank in range(10)] if layout == "ranks" else _FRUITS
    table = np.array(cells, dtype=object)[orders].tolist()
    if layout == "text":
        lines = ["ranking", *(_FORMS[at % 4].format(*row) for at, row in enumerate(table))]
    else:
        header = _FRUITS if layout == "ranks" else [f"Rank{at + 1}" for at in range(10)]
        lines = [",".join(row) for row in (header, *table)]
    path = folder / f"{layout}-{rows}.csv"
    path.write_text("\n".join(lines) + "\n")
    return path


def peak_megabytes(path: Path, layout: str) -> float | None:
    if sys.platform != "linux":
        return None
    return float(subprocess.check_output([sys.executable, "-c", _PEAK, str(path), layout]))
