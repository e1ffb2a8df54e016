"""Products with a matrix that is never held, and Dublin West within a little memory."""

import tempfile
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import rankkern
from benchmarks import simulated
from benchmarks.harness import Result, measured, race

_DUBLIN_WEST = Path(__file__).parents[2] / "shared" / "data" / "preflib" / "00001-00000002.soi"
_MOST_MEGABYTES = 500


def run() -> Iterator[Result | str]:
    yield from on_chains()
    yield against_the_matrix("kendall", simulated.rankings(simulated.chain(10), 6000, 100))
    yield against_the_matrix("adjacent", simulated.rankings(simulated.chain(9), 10_000, 9))
    if not _DUBLIN_WEST.exists():
        yield "Dublin West is skipped: there is no ../shared folder"
        return
    yield from on_dublin_west()


def on_chains() -> Iterator[Result]:
    products, peaks = [], []
    for count in 10**3, 10**5, 10**6:  # the first loads the code and the tables
        items, vector = simulated.scored_chains(count, 200, 4)
        data = rankkern.Rankings.from_orders(items, unranked="unknown")
        tracemalloc.start()
        operator = rankkern.operator(data, kernel="adjacent-limit", n_jobs=1)
        operator.matvec(vector)
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
        products.append(partial(operator.matvec, vector))
    work = "one product, 1,000,000 simulated chains of 4 among 200, adjacent-limit"
    filling = {"np.full of 10,000 x 10,000": partial(np.full, (10_000, 10_000), 1.0)}
    yield Result.of(work, race(products[2], **filling), at_most=3)
    growth = peaks[2] / peaks[1]
    note = (
        f"peak memory, set-up included: {peaks[2]:,.0f} MB, {growth:.1f} x as much "
        f"(target 13, {'met' if growth <= 13 else 'MISSED'})"
    )
    times = race(products[2], **{"a tenth of the rows": products[1]})
    yield Result.of("the same product", times, at_most=13, note=note)


def against_the_matrix(kernel: str, data: rankkern.Rankings) -> Result:
    operator, vector = rankkern.operator(data, kernel=kernel, n_jobs=1), np.ones(len(data))
    matrix = rankkern.gram(data, kernel=kernel)
    times = race(lambda: operator @ vector, **{"the held matrix": lambda: matrix @ vector})
    work = f"one product by {operator.method}, {len(data):,} simulated rankings, {kernel}"
    return Result.of(f"{work}, n = {data.n_items}", times)


def on_dublin_west() -> Iterator[str]:
    """The groups are simulated: each distinct ballot falls in one of two at random."""
    data = rankkern.read(_DUBLIN_WEST, unranked="last")
    groups = np.random.default_rng(0).choice(["a", "b"], len(data))
    lines = map("{},{},{}\n".format, data.to_text(), data.counts, groups)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ballots.csv")
        path.write_text("ranking,count,group\n" + "".join(lines), "utf-8")
        for command in "embed", "compare --group group":
            flags = f"{command} --kernel adjacent --count-column count --json --quiet".split()
            peak = measured("rankkern", *flags, path)[1] / 1e6
            verdict = f"target {_MOST_MEGABYTES}, {'met' if peak <= _MOST_MEGABYTES else 'MISSED'}"
            yield f"{flags[0]} under adjacent, Dublin West: peak memory {peak:,.0f} MB ({verdict})"
