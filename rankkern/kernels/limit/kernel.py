"""`adjacent-limit`: every item has a score in [0, 1] that diffuses for a time β/n²."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.fourier.patterns import Patterns
from rankkern.kernels.base import Job, Kernel, Route, non_negative, unreachable
from rankkern.kernels.limit.long_chains import LONGEST, long_chain_route
from rankkern.kernels.limit.series import chain_table, series_price
from rankkern.kernels.spectral.lookup import table_route
from rankkern.kernels.spectral.spectrum import KernelSpec
from rankkern.kernels.spectral.tables import FormulaTables, Pair, Price, patterns_of
from rankkern.positions.extensions import agreement_table, slots_above
from rankkern.rankings.canonical import name_everyone
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Floats
from rankkern.support.checks import positive_whole
from rankkern.support.prices import CALL

_MOST_NAMED = 7
_FEW_SHAPES = 20  # beyond this, their number may be why a job is refused


class AdjacentLimit(Kernel):
    """What `adjacent` tends to as n grows with β/n² fixed. It takes rankings without `*`.

    `beta` defaults to n²/100. `max_order` keeps the terms in which at most so many items interact.
    """

    name = "adjacent-limit"
    scales = ("cosine", "relative")

    def __init__(self, beta: float | None = None, max_order: int | None = None) -> None:
        self.beta = None if beta is None else non_negative(beta, option("beta"))
        self.max_order = (
            None if max_order is None else positive_whole(max_order, option("max_order"))
        )
        self.smooths = max_order is None

    def options(self, n: int) -> dict[str, Any]:
        order = {} if self.max_order is None else {"max_order": self.max_order}
        return {"beta": n * n / 100 if self.beta is None else self.beta, **order}

    def routes(self, job: Job, memory: int) -> list[Route]:
        if job.starred:
            raise ReachError(
                f"{self.name} takes rankings without *, but {job.starred} puts the items that it "
                "leaves out below or above the others."
            )
        spec = KernelSpec(job.n, self.name, self.options(job.n))
        longest = _longest(job)
        if longest > LONGEST:
            return [unreachable(8.0 * math.factorial(min(longest, 80)) ** 2)]
        named = replace(job, pool=name_everyone(job.pool, job.n))
        routes = [unreachable(8.0 * math.factorial(longest) ** 2)]
        if longest <= _MOST_NAMED:
            price, maker = partial(_price, spec), partial(_LimitTables, spec)
            routes = [table_route("limit", named, spec, price, maker)]
        time, _ = _series_settings(spec)
        chains = all(shape.layered and not shape.tied for shape in named.pool.shapes)
        if longest >= _MOST_NAMED and chains and time > 0 and self.max_order is None:
            routes.append(long_chain_route(named, time))
        return routes

    def advice(self, job: Job, memory: int) -> str:
        count = len(job.pool.shapes)
        mixing = (
            f" It mixes {count:,} shapes, and each two need a table." if count > _FEW_SHAPES else ""
        )
        return (
            f"Its longest ranking names {_longest(job):,} items; any one shape of up to 6 fits "
            f"when {option('beta')} is at least n²/100, and chains of 10 from n²/20.{mixing}"
        )


def _longest(job: Job) -> int:
    return max(job.n if s.zones.free < s.k else s.k for s in job.pool.shapes)


def _series_settings(spec: KernelSpec) -> tuple[float, int]:
    """The time, and the most items that may interact."""
    return spec.identity["beta"] / spec.n**2, spec.identity.get("max_order", _MOST_NAMED)


def _price(spec: KernelSpec, pairs: Sequence[Pair]) -> Price:
    time, most = _series_settings(spec)
    sizes = [Patterns(a.k + b.k, a.k, b.k).size for a, b in pairs]
    lengths = {(a.k, b.k) for a, b in pairs}
    series = [series_price(k, other, max(time, 1e-30), most) for k, other in lengths]
    if time == 0 and most >= max(k for k, _ in lengths):
        series = [(0.0, 0.0)]
    seconds = sum(seconds for seconds, _ in series) + sum(sizes) * 0.5 * CALL
    return Price(seconds, max(peak for _, peak in series) + 24.0 * sum(sizes))


class _LimitTables(FormulaTables):
    method = "cosines"

    def _formula(self, pairs: Sequence[Pair]) -> Floats:
        time, most = _series_settings(self.spec)
        if time == 0:
            return np.array([agreement_table(*pair, self._n) for pair in pairs])
        possible = patterns_of(pairs[0], self._n)
        patterns = replace(possible, n=possible.k + possible.other)
        chains = chain_table(patterns.k, patterns.other, time, most)
        turned = Patterns(patterns.n, patterns.other, patterns.k)
        there, back = turned.seen_from_other(), patterns.seen_from_other()
        tables = []
        for first, second in pairs:
            table = _mean_over_chains(chains, patterns, first)[there]
            tables.append(_mean_over_chains(table, turned, second)[back])
        return np.array(tables)[:, patterns.index(possible.listing())]


def _mean_over_chains(table: Floats, patterns: Patterns, shape: Shape) -> Floats:
    """Put a shape in place of the first chain: it is the mean of the chains that agree with it."""
    above = slots_above(shape).tolist()
    listing = patterns.listing()
    total = np.zeros(len(table))
    count = 0
    for order in itertools.permutations(range(shape.k)):
        if not any(above[a] >> b & 1 for a, b in itertools.combinations(order, 2)):
            total += table[patterns.index(listing[:, list(order)])]
            count += 1
    return total / count
