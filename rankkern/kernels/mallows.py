"""The Mallows kernel, exp(-dispersion · discordant pairs) (Jiao & Vert, 2015).

It has a closed form between rankings that sort all the items into ordered groups. With group sizes
a and b, c items in a group of each, and d pairs ordered strictly and oppositely,

    log K = -dispersion · d + Σ f(a) + Σ f(b) - Σ f(c),

where f(m) is the logarithm of the kernel's mean over S_m. Any route of `kendall` gives the
concordant pairs less d, so all that is left is to count the items that both rankings tie.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.fourier.diagrams import Partition, count_tableaux
from rankkern.fourier.representation import Swaps, apply_word
from rankkern.kernels.base import Evaluator, Job, Route, non_negative, tile_for
from rankkern.kernels.exponentials import EXP_SECONDS, LogCosines, exp_divisor
from rankkern.kernels.kendall.discordance import discordance_routes
from rankkern.kernels.kendall.pairwise import Kendall
from rankkern.kernels.overlaps import Holders, first_holder, mean_shared
from rankkern.kernels.spectral.kernel import SpectralKernel
from rankkern.kernels.spectral.mixed import with_mixed_route
from rankkern.kernels.spectral.spectrum import Factorise, Spectrum
from rankkern.spelling import option
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, chunks, offsets_of, ranges
from rankkern.support.compiled import compiled, compiled_no_refcount, inlined
from rankkern.support.prices import FETCH, STEP, VECTOR
from rankkern.support.resources import Resources

_FEW_ITEMS = 100
_FEW_SHAPES = 32
_CACHED_ENTRIES = 2**15


@dataclass(frozen=True)
class Mallows(SpectralKernel):
    """Lists, ties and ratings have a closed form, at any n. Others go through Fourier space.

    `dispersion` defaults to 2/C(n,2), which gives two unrelated orders about 1/e.
    """

    dispersion: float | None = None
    name = "mallows"
    smooths = True

    def __post_init__(self) -> None:
        if self.dispersion is not None:
            non_negative(self.dispersion, option("dispersion"))

    def options(self, n: int) -> dict[str, Any]:
        given = self.dispersion
        return {"dispersion": 2 / math.comb(n, 2) if given is None else float(given) + 0.0}

    def spectrum(self, n: int) -> "_MallowsSpectrum":
        return _MallowsSpectrum(n, self.name, self.options(n))

    def routes(self, job: Job, memory: int) -> list[Route]:
        if not job.complete:
            return with_mixed_route(self, job, memory, super().routes(job, memory))
        dispersion = min(self.options(job.n)["dispersion"], 1e4)  # more is 0 too, but may overflow
        if job.total:
            log_peak = -self.spectrum(job.n).log_mean if job.scale == "relative" else 0.0
            peak = exp_divisor(log_peak, "relative", self.name, job.n)
            return discordance_routes(job, lambda count: peak * np.exp(-dispersion * count))
        routes = _group_routes(job, dispersion, memory)
        if job.n <= _FEW_ITEMS and len(job.pool.shapes) <= _FEW_SHAPES:  # a look-up is quicker yet
            with suppress(ReachError):
                tables = (route for route in super().routes(job, memory) if route.name == "table")
                routes += [replace(route, cached=False) for route in tables]
        return routes

    def advice(self, job: Job, memory: int) -> str:
        if job.complete:
            return Kendall().advice(job, memory)
        return super().advice(job, memory) + " Lists, ties and ratings alone fit at any n."


class _MallowsSpectrum(Spectrum):
    """With q = exp(-dispersion), κ = C_1 ⋯ C_(n-1), where C_j = 1 + q s_j + q² s_j s_(j-1) + ⋯."""

    def __init__(self, n: int, name: str, options: dict[str, Any]) -> None:
        super().__init__(n, name, options)
        self.dispersion: float = options["dispersion"]
        self._q = math.exp(-self.dispersion)
        self._sums = np.cumsum(self._q ** np.arange(n))  # of each factor's coefficients
        self.log_mean = float(np.log(self._sums / np.arange(1, n + 1)).sum())

    def seconds(self, partition: Partition, columns: int) -> float:
        return self.n**2 * count_tableaux(partition, 0) * (columns + 1) * 4 * VECTOR

    def divisor(self, scale: str) -> float:
        return exp_divisor(-self.log_mean, scale, self.name, self.n) if scale == "raw" else 1.0

    def factorise(self, partition: Partition) -> Factorise:
        if len(partition) == 1:
            return lambda columns: (columns, columns)
        swaps = Swaps.of(partition)

        def apply(columns: Floats) -> tuple[Floats, Floats]:
            result = np.empty_like(columns)
            for part in chunks(slice(0, columns.shape[1]), max(8, 2**15 // swaps.size)):
                panel = np.array(columns[:, part], order="C")
                _multiply(swaps.starts, swaps.runs, self._q, self._sums, panel.ravel(), len(panel))
                result[:, part] = panel
            return columns, result

        return apply


@compiled
def _multiply(starts: Ints, runs: Ints, q: float, sums: Floats, flat: Floats, size: int) -> None:
    """Apply each factor by Horner's rule, divided by its sum so that nothing grows."""
    start = np.empty_like(flat)
    word = np.empty(1, dtype=np.int64)
    for factor in range(len(sums) - 1, 0, -1):
        for at in range(len(flat)):
            start[at] = flat[at] = flat[at] / sums[factor]
        for swap in range(factor):
            word[0] = swap
            apply_word(starts, runs, word, flat, len(flat) // size)
            for at in range(len(flat)):
                flat[at] = start[at] + q * flat[at]


def _group_routes(job: Job, dispersion: float, memory: int) -> list[Route]:
    held = 60.0 * len(job.pool.members) + 8.0 * job.pool.item_bound
    tied = any(shape.tied for shape in job.pool.shapes)
    extra_seconds = EXP_SECONDS + STEP
    if not _by_masks(job):
        extra_seconds += (
            STEP + mean_shared(job.pool) * (5 if tied else 1) * STEP + job.mean_length * STEP / 8
        )

    def build(kendall: Route, resources: Resources) -> Evaluator:
        return _Groups(job, dispersion, kendall.build(resources), by_rows=not kendall.tile)

    return [
        replace(
            route,
            build=partial(build, route),
            memory=route.memory + held,
            setup_seconds=route.setup_seconds + (job.scale == "raw") * job.n * 2 * FETCH,
            entry_seconds=route.entry_seconds + extra_seconds,
            tile=route.tile
            or (0 if _by_masks(job) else tile_for(route.entry_seconds + extra_seconds)),
        )
        for route in Kendall().routes(replace(job, scale="raw"), int(memory - held))
    ]


def _by_masks(job: Job) -> bool:
    return job.pool.item_bound <= 64 and not any(shape.tied for shape in job.pool.shapes)


def _steps(dispersion: float, sizes: Ints) -> Floats:
    """f(m) - f(m - 1), which is log((1 - q^m) / (m (1 - q))), accurate as q nears 1."""

    def log_mean(x: Floats) -> Floats:  # of exp(-x u), for u uniform in [0, 1]
        small = np.minimum(x, 0.02)
        large = np.maximum(x, 0.02)
        series = small * (small * (1 / 24 - small**2 * (1 / 2880 - small**2 / 181440)) - 0.5)
        return np.where(x < 0.02, series, np.log(-np.expm1(-large) / large))

    return log_mean(dispersion * sizes.astype(np.float64)) - log_mean(np.array([dispersion]))


class _Groups(LogCosines):
    def __init__(self, job: Job, dispersion: float, kendall: Evaluator, by_rows: bool) -> None:
        pool, n = job.pool, job.n
        self._kendall = kendall
        self._pool = pool
        self._by_rows = by_rows and _by_masks(job)
        self._constants = dispersion / 2, n * (n - 1) / 2 / kendall.divisor
        longest = max(shape.k for shape in pool.shapes)
        self._steps = _steps(dispersion, np.arange(longest + 2))
        self._steps[0] = 0.0
        # f(n - j) - f(n). The unnamed items enter by these differences alone.
        counts = np.arange(min(n, 2 * longest) + 1)
        lower = np.cumsum(np.append(0.0, -_steps(dispersion, n - counts[:-1])))
        untied = counts * (n - (counts + 1) / 2)  # the pairs that are not both unnamed
        self._by_named = np.column_stack([untied, lower])
        f = np.cumsum(self._steps)
        named = np.array([f[shape.size_array].sum() for shape in pool.shapes])
        rests = lower[[shape.k for shape in pool.shapes]]
        log_lengths = (named + rests) * (job.scale != "cosine")
        if job.scale == "raw":
            spans = chunks(slice(1, n + 1), 2**16)
            log_lengths += sum(_steps(dispersion, np.r_[span]).sum() for span in spans)
        super().__init__(job, "mallows", log_lengths)
        self._by_ranking = np.column_stack(
            [untied[pool.lengths], ((rests - named) / 2)[pool.shape_ids]]
        )
        self._masks = None
        if _by_masks(job):
            self._masks = np.zeros(len(pool), np.uint64)
            owners = np.repeat(np.arange(len(pool)), pool.lengths)
            np.bitwise_or.at(self._masks, owners, np.uint64(1) << pool.members.astype(np.uint64))
            return
        # Groups are numbered through the pool, in the order of its members.
        counts = np.array([len(shape.sizes) for shape in pool.shapes])
        sizes = np.concatenate([shape.size_array for shape in pool.shapes])
        sizes = sizes[ranges(offsets_of(counts)[pool.shape_ids], counts[pool.shape_ids])]
        starts, holders, slots = Holders.of(pool, slice(0, len(pool)))
        groups = np.repeat(np.arange(len(sizes)), sizes)[pool.offsets[holders] + slots]
        self._index = starts, holders, groups
        self._groups = offsets_of(counts[pool.shape_ids]), sizes, bool((sizes > 1).any())

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        height = max(4, _CACHED_ENTRIES // out.shape[1]) if self._by_rows else len(out)
        for part in chunks(rows, height):
            block = out[part.start - rows.start : part.stop - rows.start]
            self._kendall.fill(part, columns, block)
            common = (
                self._by_ranking[part],
                self._by_ranking[columns],
                self._constants,
                self._by_named,
                block,
            )
            if self._masks is None:
                named = self._pool.offsets, self._pool.members, part.start, columns.start
                _by_index(named, self._index, self._groups, self._steps, *common)
            else:
                _by_bits(self._masks[part], self._masks[columns], *common)
            self.to_values(part, columns, block)


@inlined
def _log_cosine(
    ours: Any, theirs: Any, either: Any, balance: float, half_dispersion: float
) -> float:
    """Each of the first three is a count of untied pairs and a logarithm: for one ranking, for
    the other, and for the items that either names. `balance` is concordant less discordant pairs.
    """
    twice_discordant = np.rint(ours[0] + theirs[0] - either[0] - balance)
    return float(ours[1] + theirs[1] - either[1] - half_dispersion * twice_discordant)


@compiled_no_refcount
def _by_bits(
    row_masks: Ints,
    masks: Ints,
    rows: Floats,
    columns: Floats,
    constants: tuple[float, float],
    by_named: Floats,
    out: Floats,
) -> None:
    half_dispersion, pairs = constants
    for row in range(len(out)):
        line = out[row]
        mask = row_masks[row]
        ours = (rows[row, 0], rows[row, 1])
        for at in range(len(line)):
            theirs = columns[at]
            either = by_named[simd.popcount(mask | masks[at])]
            line[at] = _log_cosine(ours, theirs, either, line[at] * pairs, half_dispersion)


@compiled
def _by_index(
    named: tuple[Ints, Ints, int, int],
    index: tuple[Ints, Ints, Ints],
    groups: tuple[Ints, Ints, bool],
    steps: Floats,
    rows: Floats,
    columns: Floats,
    constants: tuple[float, float],
    by_named: Floats,
    out: Floats,
) -> None:
    """Start from rankings that share nothing. A shared item then leaves the two cells in which a
    group meets the other ranking's unnamed items, and joins the cell of its two groups.
    """
    offsets, members, first_row, first = named
    starts, holders, held_in = index
    group_starts, sizes, tied = groups
    half_dispersion, pairs = constants
    width = out.shape[1]
    base = group_starts[first]
    end = group_starts[first + width if tied else first]
    shared = np.empty(width, np.int64)
    ties = np.empty(width, np.int64)
    logs = np.empty(width)
    theirs, cells = np.empty(end - base, np.int64), np.empty(end - base, np.int64)
    ours = np.empty(width, np.int64)
    cell_owners = np.full(end - base, -1)
    our_owners = np.full(width, -1)
    for row in range(len(out)):
        shared[:], ties[:], logs[:] = 0, 0, 0.0
        for h in range(end - base):
            theirs[h] = sizes[base + h]
        member = offsets[first_row + row]
        for g in range(group_starts[first_row + row], group_starts[first_row + row + 1]):
            for item in members[member : member + sizes[g]]:
                for held in range(first_holder(starts, holders, item, first), starts[item + 1]):
                    column = np.uint64(holders[held] - first)
                    if column >= width:
                        break
                    shared[column] += 1
                    if tied:
                        h = held_in[held] - base
                        cell = cells[h] if cell_owners[h] == g else 0
                        left = ours[column] if our_owners[column] == g else sizes[g]
                        ties[column] += cell + 2 - left - theirs[h]
                        logs[column] += steps[cell + 1] - steps[left] - steps[theirs[h]]
                        cells[h] = cell + 1
                        ours[column] = left - 1
                        theirs[h] = theirs[h] - 1
                        cell_owners[h] = our_owners[column] = g
            member += sizes[g]
        k = offsets[first_row + row + 1] - offsets[first_row + row]
        for at in range(width):
            either = k + offsets[first + at + 1] - offsets[first + at] - shared[at]
            sides = (rows[row, 0], rows[row, 1]), (columns[at, 0], columns[at, 1])
            union = by_named[either, 0], by_named[either, 1]
            balance = out[row, at] * pairs - ties[at]
            out[row, at] = (
                _log_cosine(sides[0], sides[1], union, balance, half_dispersion) - logs[at]
            )
