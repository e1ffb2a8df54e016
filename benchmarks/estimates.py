"""What `inspect` expects a matrix to take, against what it takes from an empty cache."""

import math
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import rankkern
from benchmarks import simulated
from benchmarks.harness import brief
from rankkern import Rankings
from rankkern.kernels import make_kernel

_DATA = Path(__file__).parents[2] / "shared" / "data"
_WITHIN = 3
_LONGEST = 4.0  # seconds; a job that is expected to take longer is left out
_NEGLIGIBLE = 0.05  # seconds; below this, a ratio says nothing to a user
_KERNELS: list[dict[str, Any]] = [
    *({"kernel": name} for name in rankkern.kernels.KERNELS if name != "diffusion"),
    {"kernel": "weighted-kendall", "weights": "additive:hyperbolic"},
    {"kernel": "kendall", "outer": "gaussian"},
]
_LAST: dict[str, Any] = {"unranked": "last"}
_REAL: dict[str, dict[str, Any]] = {
    "preflib/00001-00000002.soi": _LAST,
    "preflib/00001-00000003.soi": _LAST,
    "preflib/00011-00000004.soi": _LAST,
    "preflib/00026-00000001.cat": _LAST,
    "preflib/00034-00000001.soi": {"unranked": "unknown"},
    "tables/beach.csv": {"id_column": "assessor", "combine": "all"},
    "tables/colon.csv": {"layout": "scores", "label": "label"},
    "tables/dublin_west_3+2.csv": {},
    "tables/nascar.csv": {"layout": "order", "unranked": "unknown"},
}
_ROWS = 4_000


def jobs() -> Iterator[tuple[str, Rankings]]:
    for name, options in _REAL.items() if _DATA.exists() else ():
        yield name, rankkern.read(_DATA / name, **options)[:_ROWS]
    chain, rng = simulated.chain, np.random.default_rng(0)
    yield "simulated total orders of 100", simulated.rankings(chain(100), 1_500, 100)
    yield "simulated top-5 lists of 1,000", simulated.rankings(chain(5) + " > *", _ROWS, 1_000)
    yield "simulated chains of 4 of 20", simulated.rankings(chain(4), _ROWS, 20)
    yield "simulated stars for 8 items", Rankings.from_scores(rng.integers(1, 6, (1_500, 8)))


def run() -> Iterator[str]:
    warnings.simplefilter("ignore", rankkern.RankkernWarning)
    ratios = []
    for name, data in jobs():
        for options in _KERNELS:
            kernel = make_kernel(**options)
            [found] = rankkern.estimate(data, kernels=[kernel])
            if found.seconds is None or found.seconds > _LONGEST:
                continue
            times = []
            while len(times) < 2 and not (times and times[0] < 2 * found.seconds):  # it compiled
                start = time.perf_counter()
                rankkern.gram(data, kernel=kernel, n_jobs=1, cache=False)
                times.append(time.perf_counter() - start)
            if max(found.seconds, taken := min(times)) > _NEGLIGIBLE:
                ratios.append(max(found.seconds / taken, taken / found.seconds))
                if ratios[-1] > _WITHIN:
                    job = f"{' '.join(options.values())} by {found.route} on {name}"
                    yield f"MISSED: {job}: {brief(found.seconds)} expected, {brief(taken)} taken"
    typical = math.exp(np.median(np.log(ratios)))
    yield (
        f"{sum(ratio <= _WITHIN for ratio in ratios)} of {len(ratios)} estimates are within "
        f"{_WITHIN} x; the median is off by {typical:.2f} x and the worst by {max(ratios):.2f} x"
    )
