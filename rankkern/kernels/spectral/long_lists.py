"""`adjacent` on total orders and top-k lists of 11 or 12 items, from κ on the whole group.

κ(g) = κ(g⁻¹), so two lengths need only one table: the shorter list is always read against the
longer. Each slot's digit is its item's place among those that the longer list names and no earlier
slot took, or the number of such places if the item is unnamed there. Tables are in the order of
these digits, and so the one for two total orders is κ itself.
"""

import math
from functools import partial
from itertools import pairwise

import numpy as np

from rankkern.fourier.patterns import Patterns
from rankkern.fourier.whole_group import diffusion, diffusion_seconds
from rankkern.kernels.base import Evaluator, Job, Route
from rankkern.kernels.spectral.spectrum import KernelSpec
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, offsets_of
from rankkern.support.cache import Key
from rankkern.support.compiled import compiled
from rankkern.support.prices import FETCH
from rankkern.support.resources import Resources

LONG_LIST_ITEMS = (11, 12)  # fewer fit the Fourier engine, and κ on 13 would take 50 GB
_TILE = 256


def long_list_route(job: Job, spec: KernelSpec, times: Floats) -> Route:
    """`times` is β times the rate of each swap, best places first."""
    spec.divisor(job.scale)  # refuse an impossible scale before any work
    group = math.factorial(job.n)
    held = sum(_sizes(job).values())
    kappa = partial(_kappa, spec, times)

    def build(resources: Resources) -> Evaluator:
        kept = {} if resources.kept is None else resources.kept
        lengths = tuple(_sizes(job))
        if lengths not in kept:
            kept.clear()
            kept[lengths] = _tables(job, kappa(resources))
        return _Lists(job, spec, kept[lengths])

    return Route(
        "group",
        build,
        memory=8.0 * max(2 * group, held + group / 4) + 16.0 * job.n * len(job.pool),
        setup_seconds=diffusion_seconds(times) + held * FETCH,
        entry_seconds=3 * FETCH,
        tile=_TILE,
        cached=True,
        precompute=kappa,
    )


def _kappa(spec: KernelSpec, times: Floats, resources: Resources) -> Floats:
    identity = spec.identity | {"method": "group"}
    key = Key("table", identity, f"n={spec.n} {spec.label}: every total order")
    values = resources.cache.load(key, math.factorial(spec.n))
    if values is None:
        values = diffusion(times, resources.workers, partial(resources.progress, "Diffusion"))
        resources.cache.save(key, [values])
    return values


def _sizes(job: Job) -> dict[tuple[int, int], int]:
    """Each table's entries, by its shorter and its longer length. The longest come first."""
    lengths = sorted({job.n - 1, *(shape.k for shape in job.pool.shapes)}, reverse=True)
    return {(k, m): Patterns(job.n, k, m).size for k in lengths for m in lengths if k <= m}


def _tables(job: Job, kappa: Floats) -> tuple[Ints, Floats]:
    """All tables end to end, and where each starts."""
    n = job.n
    sizes = _sizes(job)
    offsets = offsets_of(list(sizes.values()))
    starts = np.zeros((n, n), dtype=np.int64)
    values = np.empty(offsets[-1])
    values[: len(kappa)] = kappa
    against_total = values[: len(kappa)]
    del kappa
    for (k, longer), (start, stop) in zip(sizes, pairwise(offsets), strict=True):
        starts[k, longer] = start
        table = values[start:stop]
        if longer < n - 1:
            _average_unnamed(against_total, k, longer, n - longer, table)
        elif k < longer:
            against_total = np.mean(against_total.reshape(len(table), -1), axis=1, out=table)
    return starts, values


def _average_unnamed(source: Floats, slots: int, named: int, unnamed: int, out: Floats) -> None:
    """The last axis lists the ways to put items in places. Merge those that are unnamed."""
    if not slots or unnamed <= 1:
        out[...] = source
        return
    by_place = source.reshape(*source.shape[:-1], named + unnamed, -1)
    cut = named and named * Patterns(named + unnamed - 1, slots - 1, named - 1).size
    if named:
        matched = out[..., :cut].reshape(*out.shape[:-1], named, -1)
        _average_unnamed(by_place[..., :named, :], slots - 1, named - 1, unnamed, matched)
    merged = by_place[..., named:, :].mean(axis=-2)
    _average_unnamed(merged, slots - 1, named, unnamed - 1, out[..., cut:])


class _Lists(Evaluator):
    def __init__(self, job: Job, spec: KernelSpec, tables: tuple[Ints, Floats]) -> None:
        n, pool = job.n, job.pool
        self._starts, self._values = tables
        places = pool.slots(n).astype(np.uint8)
        self._rankings = pool.lengths, places, places.argsort(axis=1).astype(np.uint8)
        # What a digit is worth, by the shorter length, the slot and the named places still free.
        self._worths = np.zeros((n, n, n), dtype=np.int64)
        for k, slot, free in np.ndindex(n, n, n):
            if slot < k and 0 < free <= n - slot:
                self._worths[k, slot, free] = Patterns(n - slot - 1, k - slot - 1, free - 1).size
        self.diagonal = self._values[self._starts[pool.lengths, pool.lengths]]
        self.divisor = spec.divisor(job.scale)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        tables = self._starts, self._worths, self._values
        _look_up(*self._rankings, *tables, rows.start, columns.start, out)


@compiled
def _look_up(
    lengths: Ints,
    places: Ints,
    orders: Ints,
    starts: Ints,
    worths: Ints,
    values: Floats,
    first_row: int,
    first_column: int,
    out: Floats,
) -> None:
    indices = np.empty(out.shape[1], dtype=np.uint64)
    for row in range(len(out)):
        for column in range(len(indices)):
            shorter, longer = np.uint64(first_row + row), np.uint64(first_column + column)
            if lengths[shorter] > lengths[longer]:
                shorter, longer = longer, shorter
            k = np.uint64(lengths[shorter])
            free = (1 << lengths[longer]) - 1
            index = starts[k, lengths[longer]]
            for slot in range(k):
                bit = 1 << places[longer, orders[shorter, slot]]
                worth = worths[k, slot, np.uint64(simd.popcount(free))]
                index += worth * simd.popcount(free & bit - 1)
                free &= ~bit
            indices[column] = index
        # Apart from the loop above, so that many cache misses can be under way at once.
        for column in range(len(indices)):
            out[row, column] = values[indices[column]]
