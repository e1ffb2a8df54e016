"""The diffusion kernels: the whole command, the Fourier blocks, and look-ups by two workers."""

import itertools
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import expm_multiply

import rankkern
from benchmarks import simulated
from benchmarks.harness import Result, race
from rankkern.kernels.spectral.tables import TableMaker
from rankkern.rankings.notation import parse_shape
from rankkern.support.arrays import Floats
from rankkern.support.resources import make_resources

_THREE_AND_TWO = "{} > {} > {} & {} > {}"


def run() -> Iterator[Result]:
    yield whole_command()
    yield fourier_blocks()
    yield two_workers()


def whole_command() -> Result:
    with tempfile.TemporaryDirectory() as folder:
        data, cache = Path(folder, "data.csv"), Path(folder, "cache")
        data.write_text("\n".join(["ranking", *simulated.texts(_THREE_AND_TWO, 1_000, 10)]))
        command = ["-m", "rankkern", "gram", str(data), "-o", f"{folder}/out.npy", "--jobs", "1"]

        def ours() -> None:
            shutil.rmtree(cache, ignore_errors=True)
            _python(*command, "--quiet", "--cache-dir", str(cache))

        imports = "import numpy, scipy.sparse, pyarrow.csv, numba"
        times = race(ours, **{"the imports alone": lambda: _python("-c", imports)})
    return Result.of("The whole command, 1,000 rows of 3+2, empty cache", times, at_most=3)


def _python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True)


def fourier_blocks(n: int = 12, k: int = 7) -> Result:
    shape = parse_shape(f"chain-{k}", n)
    spectrum = rankkern.kernels.Adjacent(beta=1.0).spectrum(n)
    resources = make_resources(1, "2GB", False, None, None)
    times = race(
        lambda: TableMaker(spectrum, resources).blocks([(shape, shape)]),
        expm_multiply=lambda: diffuse_tuples(n, k, 1.0),
    )
    return Result.of(f"All blocks of chain-{k}, n = {n}, beta = 1", times, speedup=10)


def diffuse_tuples(n: int, k: int, beta: float) -> Floats:
    """The distribution of a chain's k positions after the diffusion, with no Fourier transform."""
    tuples = np.arange(n, dtype=np.int8)[:, None]
    for _ in range(k - 1):
        free = np.ones((len(tuples), n), dtype=np.bool_)
        np.put_along_axis(free, tuples, False, axis=1)
        rows, positions = np.nonzero(free)
        tuples = np.column_stack([tuples[rows], positions.astype(np.int8)])
    size, digits = len(tuples), n ** np.arange(k - 1, -1, -1, dtype=np.int32)
    codes = tuples @ digits
    number = np.empty(n**k, dtype=np.int32)
    number[codes] = np.arange(size)
    # What moving the item at each position down by one adds to a tuple's code.
    step = np.zeros((n, size), dtype=np.int32)
    step[tuples, np.arange(size)[:, None]] = digits
    targets = [number[codes + upper - lower] for upper, lower in itertools.pairwise(step)]
    columns = np.column_stack([*targets, number[codes]]).ravel()
    rates = np.tile([*[beta] * (n - 1), -beta * (n - 1)], size)
    laplacian = scipy.sparse.csr_array((rates, columns, np.arange(size + 1) * n), (size, size))
    agrees = (np.diff(tuples) > 0).all(axis=1)
    return np.asarray(expm_multiply(laplacian, agrees / agrees.sum()))


def two_workers() -> Result:
    totals = simulated.rankings(simulated.chain(9), 30_000, 9)
    job = partial(rankkern.gram, totals, kernel="adjacent", dtype="float32")
    times = race(partial(job, n_jobs=2), **{"one worker": partial(job, n_jobs=1)})
    work = "Two workers: 30,000 x 30,000 total orders, n = 9, float32"
    return Result.of(work, times, speedup=1.6)
