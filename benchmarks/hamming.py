"""`kendall` on total orders against NumKong's Hamming distances between packed pair signs.

On a processor with AVX-512, the sweep runs again with it switched off on both sides.
"""

import math
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numkong
import numpy as np
from llvmlite.binding import get_host_cpu_features

import rankkern
from benchmarks import simulated
from benchmarks.harness import Result, race
from rankkern.support.arrays import Array, Floats, Ints

# Rankings and items. From 10,000 items on, the peer's signs take 6 MB or more for each ranking.
_SIZES = (
    *((2_000, n) for n in (10, 15, 20, 30, 40, 60)),
    (1_000, 100),
    (1_000, 200),
    (500, 500),
    (300, 1_000),
    (150, 2_000),
    (50, 5_000),
    (24, 10_000),
    (12, 20_000),
)
_WITH_AVX512 = ("skylake", "icelake", "genoa", "turin", "sapphire", "sapphireamx", "diamond")


def run() -> Iterator[Result | str]:
    yield from sweep()
    if get_host_cpu_features().get("avx512f"):
        yield "Without AVX-512:"
        # numba reads these once, so they need a process of their own.
        older = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
        yield subprocess.check_output([sys.executable, "-m", __name__], env=older, text=True)


def sweep() -> Iterator[Result]:
    for count, n in _SIZES:
        ranks = simulated.orders(count, n) + 1
        data = rankkern.Rankings.from_ranks(ranks)
        ours = partial(rankkern.gram, data, kernel="kendall", n_jobs=1)
        np.testing.assert_allclose(whole_job(ranks[:3]), ours()[:3, :3], atol=1e-14)
        peers = {
            "NumKong's whole job": partial(whole_job, ranks),
            "its counting alone": partial(count_differences, pair_signs(ranks)),
        }
        times = race(ours, 0.4, **peers)
        for peer, speedup in zip(peers, (1.5, 1), strict=True):
            work = f"kendall, {count:,} x {n:,}"
            yield Result(work, times["ours"], peer, times[peer], speedup=speedup)


def pair_signs(ranks: Ints) -> Array:
    """One bit for each pair of items, compared and packed a batch of rankings at a time."""
    count, n = ranks.shape
    narrow = ranks.astype(np.int16)
    packed = np.empty((count, -(-math.comb(n, 2) // 8)), np.uint8)
    step = max(1, 2**24 // math.comb(n, 2))
    signs = np.empty((min(step, count), math.comb(n, 2)), np.bool_)
    for first in range(0, count, step):
        batch, done = narrow[first : first + step], 0
        for item in range(n - 1):
            target = signs[: len(batch), done : done + n - 1 - item]
            np.less(batch[:, item, None], batch[:, item + 1 :], out=target)
            done += n - 1 - item
        packed[first : first + step] = np.packbits(signs[: len(batch)], axis=1)
    return packed


def count_differences(packed: Array) -> Array:
    """Only the upper triangle is filled."""
    return np.asarray(numkong.hammings_symmetric(packed, dtype="uint1"))


def whole_job(ranks: Ints) -> Floats:
    upper = count_differences(pair_signs(ranks))
    np.copyto(upper, upper.T, where=np.tri(len(upper), k=-1, dtype=np.bool_))
    tau: Floats = upper * (-2 / math.comb(ranks.shape[1], 2))
    tau += 1
    return tau


if __name__ == "__main__":
    for family in _WITH_AVX512:
        numkong.disable_capability(family)
    print(*sweep(), sep="\n  ")
