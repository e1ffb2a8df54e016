"""Time and memory at the edges of each kernel's reach, each job in a process of its own."""

import sys
import time
import warnings
from collections.abc import Iterator

import numpy as np

import rankkern
from benchmarks.harness import measured
from benchmarks.simulated import chain, orders

_ROWS = 1_000
_MILLION = 10**6
_TRANSPOSITION, _LIMIT = {"kernel": "transposition"}, {"kernel": "adjacent-limit"}

_JOBS: dict[str, tuple[list[str], int, dict[str, object]]] = {
    "adjacent, 8+2, n = 10": ([f"{chain(8)} & {chain(2)}"], 10, {}),
    "adjacent, every top-k and chain, n = 10": (
        [chain(k) + end for k in range(2, 10) for end in ("", " > *")] + ["{} > *"],
        10,
        {},
    ),
    "adjacent, every top-k, n = 11": ([chain(k) + " > *" for k in range(1, 11)], 11, {}),
    "adjacent, chain-7, n = 14": ([chain(7)], 14, {}),
    "adjacent, chain-5, n = 30": ([chain(5)], 30, {}),
    "adjacent, chain-3, n = 100": ([chain(3)], 100, {}),
    "mallows, chain-7, n = 14": ([chain(7)], 14, {"kernel": "mallows"}),
    "adjacent, top-5, beta = 4, n = 10^6": ([chain(5) + " > *"], _MILLION, {"beta": 4}),
    "transposition, chain-7, n = 10^6": ([chain(7)], _MILLION, _TRANSPOSITION),
    "adjacent-limit, chain-6, n = 10^6": ([chain(6)], _MILLION, _LIMIT),
    "adjacent-limit, chain-10, beta = 500, n = 100": ([chain(10)], 100, _LIMIT | {"beta": 500}),
    "adjacent, order 2, total, n = 50": ([chain(50)], 50, {"max_order": 2}),
    "adjacent, order 3, total, n = 15": ([chain(15)], 15, {"max_order": 3}),
    "kendall, top-100, n = 10,000": ([chain(100) + " > *"], 10_000, {"kernel": "kendall"}),
    "average, top-100, n = 10,000": ([chain(100) + " > *"], 10_000, {"kernel": "weighted-kendall"}),
    "triples, total, n = 20": ([chain(20)], 20, {"kernel": "high-order"}),
}


def run() -> Iterator[str]:
    for name in _JOBS:
        seconds, peak = measured("benchmarks.reach", name)
        yield f"{name}: {seconds}, {peak / 1e6:,.0f} MB"


def measure(name: str) -> str:
    forms, n, options = _JOBS[name]
    items = orders(_ROWS, n, max(form.count("{}") for form in forms))
    texts = [forms[at % len(forms)].format(*row) for at, row in enumerate(items)]
    data = rankkern.Rankings.parse(texts, n_items=n)
    warnings.filterwarnings("ignore", ".*hardly tells")
    start = time.perf_counter()
    matrix = rankkern.gram(data, cache=False, n_jobs=1, **options)
    seconds = time.perf_counter() - start
    np.testing.assert_allclose(matrix.diagonal(), 1)
    return f"{seconds:.1f} s"


if __name__ == "__main__":
    print(measure(sys.argv[1]))
