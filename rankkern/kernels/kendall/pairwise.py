"""The Kendall kernel and its weighted forms (Jiao & Vert, 2015 and 2018).

`average` is the mean of the n top-K kernels, but no entry visits n thresholds.
As a function of K, each Φ_ij of a shape lies in a space of few dimensions: one for each of its
slots, and two more. Sums over K are inner products, so a basis of that space serves as well as the
thresholds do, whenever one of the two rankings has such a shape. Two complete rankings can do
without a basis, since their sum has a closed form.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from rankkern.errors import OptionError
from rankkern.kernels.base import Evaluator, Job, Kernel, Route
from rankkern.kernels.kendall.discordance import discordance_routes
from rankkern.kernels.kendall.embeddings import TupleEmbedding, TupleFeatures
from rankkern.kernels.kendall.lists import lists_routes
from rankkern.kernels.kendall.sparse import sparse_route
from rankkern.kernels.kendall.weighted_counting import counting_route
from rankkern.kernels.kendall.weighted_orders import orders_route
from rankkern.kernels.product import product_route
from rankkern.kernels.weights import (
    Discount,
    check_features,
    check_places,
    check_weights,
    fingerprint,
    load_weights,
    split_spec,
    survey_weights_hint,
)
from rankkern.positions.pair_weights import PairMatrix, PairWeights, Separable
from rankkern.positions.thinning import slot_marginals
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Floats
from rankkern.support.prices import FETCH, VECTOR
from rankkern.support.resources import Resources

_MOST_THRESHOLDS = 400  # `average` has n³ features
_WORTH_COMPILING = 0.03  # seconds that a loop must save: loading it takes more, but only once


class Kendall(Kernel):
    """τ = (concordant - discordant pairs) / C(n,2). On the cosine scale, with ties, it is τ-b."""

    name = "kendall"
    has_features = True
    most_interacting = 2

    def options(self, n: int) -> dict[str, Any]:
        return {}

    def _weights(self, n: int) -> Separable:
        return Separable.by_worse(np.broadcast_to(1.0, (n, 1)), centre=0.5)

    def embedding(self, n: int) -> TupleEmbedding:
        weights = self._weights(n)

        def signs(shape: Shape) -> Floats:
            return 2 * weights.means(shape).dense() - 1

        part = TupleFeatures(2, signs, weights.dense_price, "{0} > {1}", ascending=True)
        return TupleEmbedding(n, [part], divisor=math.comb(n, 2))

    def routes(self, job: Job, memory: int) -> list[Route]:
        pairs = math.comb(job.n, 2)
        routes = []
        if job.complete:
            routes += discordance_routes(job) + lists_routes(job)
        if not job.total:
            routes.append(sparse_route(job, self._weights(job.n), pairs / 2, memory))
        if job.small:  # the product alone needs nothing compiled
            routes = [replace(r, setup_seconds=r.setup_seconds + _WORTH_COMPILING) for r in routes]
        return [*routes, product_route(job, self.embedding(job.n), memory)]

    def advice(self, job: Job, memory: int) -> str:
        return f"Fewer rows at once would fit; {option('against')} computes a matrix in parts."


class WeightedKendall(Kernel):
    """⟨Φ, Φ'⟩, where Φ_ij = U[σ(i), σ(j)] if item i is above item j, and 0 if not.

    `weights` is "average", "top:K", "additive:D" or "multiplicative:D", where D is "hyperbolic",
    "logarithmic" or a file; or a pair such as ("additive", vector); or an n × n matrix or its
    file, of which the strict upper triangle counts.
    """

    name = "weighted-kendall"
    has_features = True
    most_interacting = 2

    def __init__(self, weights: Any = "average") -> None:
        self._kind, argument = split_spec(weights)
        if self._kind is None:
            self._matrix = load_weights(argument)
            self._label = fingerprint(self._matrix)
        elif self._kind == "average" and argument is None:
            self._label = "average"
        elif self._kind == "top" and str(argument).isdecimal() and int(argument) > 0:
            self._top = int(argument)
            self._label = f"top:{self._top}"
        elif self._kind in ("additive", "multiplicative") and argument is not None:
            self._discount = Discount(argument)
            self._label = f"{self._kind}:{self._discount.label}"
        else:
            raise OptionError(
                f"weighted-kendall has no {option('weights')} {weights!r}: write average, "
                "top:K (K ≥ 1), additive:D, multiplicative:D (D: hyperbolic, logarithmic or a "
                f"file) or FILE.npy{survey_weights_hint()}"
            )

    def options(self, n: int) -> dict[str, Any]:
        return {"weights": self._label}

    def _weights(self, n: int) -> PairWeights:
        if self._kind is None:
            return PairMatrix(np.triu(check_weights(self._matrix, (n, n), "an n x n matrix"), 1))
        if self._kind == "top":
            if self._top > n:
                given = option("weights", self._label)
                raise OptionError(f"{given}: K must be from 1 to n, which is {n}")
            return Separable.by_worse((np.arange(n)[:, None] < self._top).astype(np.float64))
        return Separable.discounted(self._discount.values(n), self._kind == "multiplicative")

    def embedding(self, n: int) -> TupleEmbedding:
        if self._kind != "average":
            check_features(self.name, n)
            return _pair_embedding(self._weights(n), "{0} > {1}", [""], 1.0)
        if n > _MOST_THRESHOLDS:
            raise OptionError(f"average has n³ features, so n can be {_MOST_THRESHOLDS} at most")
        return _pair_embedding(thresholds(n), "{0} > {1} in top {2}", range(2, n + 1), n)

    def routes(self, job: Job, memory: int) -> list[Route]:
        check_places(self.name, job.n, memory)
        if self._kind == "average":
            routes = _average_routes(job, memory)
            if job.n > _MOST_THRESHOLDS:
                return routes
            embedding = self.embedding(job.n)
        else:
            weights = self._weights(job.n)
            embedding = _pair_embedding(weights, "{0} > {1}", [""], 1.0)
            routes = [sparse_route(job, weights, 1.0, memory)]
            if self._kind and job.total:
                top = self._kind == "top"
                discounts = np.ones(self._top) if top else self._discount.values(job.n)
                routes.append(orders_route(job, self._kind, discounts, weights.negligible))
            elif job.complete and isinstance(weights, Separable):
                routes.append(counting_route(job, weights))
        return [*routes, product_route(job, embedding, memory)]


def _pair_embedding(
    weights: PairWeights, template: str, channels: Any, divisor: float
) -> TupleEmbedding:
    part = TupleFeatures(
        2, lambda s: weights.means(s).dense(), weights.dense_price, template, channels
    )
    return TupleEmbedding(weights.n, [part], divisor, weights.cancelling)


def thresholds(n: int) -> Separable:
    """One channel for each top:K from 2 on; top:1 has no pair."""
    return Separable.by_worse(np.triu(np.ones((n, n)))[:, 1:])


def _average_routes(job: Job, memory: int) -> list[Route]:
    if job.total:
        return [orders_route(job, "average", np.ones(job.n))]
    counting = counting_route(job, None)
    if job.complete:
        return [counting, _basis_route(job, job.pool.shapes, memory)]
    incomplete = [shape for shape in job.pool.shapes if not shape.complete]
    spare = int(memory - counting.memory - counting.scratch)
    route = _basis_route(job, incomplete, spare)
    complete = np.array([shape.complete for shape in job.pool.shapes])[job.pool.shape_ids].mean()
    return [
        replace(
            route,
            build=lambda resources: _Mixed(job, route.build(resources), counting.build(resources)),
            memory=route.memory + counting.memory,
            setup_seconds=route.setup_seconds + counting.setup_seconds,
            entry_seconds=route.entry_seconds + complete**2 * counting.entry_seconds,
            scratch=route.scratch + counting.scratch,
        )
    ]


def _basis_route(job: Job, shapes: Iterable[Shape], memory: int) -> Route:
    """Right for the entries in which either ranking has one of these shapes."""
    n = job.n
    zones = _zones(shapes, job.n)
    channels = min(n - 1, sum(_anchors(zones)) + sum(zones.values()))
    basis_bytes = 40.0 * n * channels

    def sparse(weights: Separable) -> Route:
        return sparse_route(job, weights, n, int(memory - basis_bytes), not job.complete)

    def build(resources: Resources) -> Evaluator:
        return sparse(thresholds(n) if channels == n - 1 else _basis(zones, n)).build(resources)

    # The price needs only the basis' size.
    route = sparse(Separable.by_worse(np.broadcast_to(0.0, (n, channels))))
    return replace(
        route,
        build=build,
        memory=route.memory + basis_bytes,
        setup_seconds=route.setup_seconds + n * channels * (channels * 3 * VECTOR + 5 * FETCH),
    )


def _zones(shapes: Iterable[Shape], n: int) -> dict[tuple[int, int], int]:
    """For each (top, bottom) of these shapes, the longest chain that must be spanned."""
    zones: dict[tuple[int, int], int] = {}
    for top, free, bottom in (shape.zones for shape in shapes):
        zones[top, bottom] = max(zones.get((top, bottom), 0), min(free + 2, n - top - bottom))
    return zones


def _anchors(zones: dict[tuple[int, int], int]) -> tuple[int, int]:
    """How many of the first places and of the last ones some shape fixes."""
    return max(top for top, _ in zones), max(bottom for _, bottom in zones)


def _basis(zones: dict[tuple[int, int], int], n: int) -> Separable:
    """Orthonormal combinations of the thresholds that span P(a slot is in the top K).

    The spanning set is badly conditioned, but every Φ_ij is a mixture of its members, and QR
    reproduces each member to rounding.
    """
    first, last = _anchors(zones)
    spanning = [np.eye(first, n), np.eye(last, n, n - last)]
    for (top, bottom), middle in zones.items():
        spanning.append(np.pad(slot_marginals(middle, n - top - bottom), ((0, 0), (top, bottom))))
    basis = np.linalg.qr(np.cumsum(np.concatenate(spanning), axis=1).T)[0]
    return Separable.by_worse(np.cumsum(basis[::-1], axis=0)[::-1])


class _Mixed(Evaluator):
    def __init__(self, job: Job, sparse: Evaluator, counting: Evaluator) -> None:
        self._parts = sparse, counting
        complete = np.array([shape.complete for shape in job.pool.shapes])[job.pool.shape_ids]
        self.divisor = job.n
        self.diagonal = np.where(complete, counting.diagonal, sparse.diagonal)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        for part in self._parts:
            part.fill(rows, columns, out)
