"""The Kendall kernel and its weighted forms (Jiao & Vert, 2015 and 2018)."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from rankkern.errors import OptionError
from rankkern.kernels.base import Job, Kernel, Route
from rankkern.kernels.kendall.average import average_routes, thresholds
from rankkern.kernels.kendall.discordance import discordance_routes
from rankkern.kernels.kendall.embeddings import TupleEmbedding, TupleFeatures
from rankkern.kernels.kendall.lists import lists_routes
from rankkern.kernels.kendall.sparse import sparse_route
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
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Floats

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
            routes = average_routes(job, memory)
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
        return [*routes, product_route(job, embedding, memory)]


def _pair_embedding(
    weights: PairWeights, template: str, channels: Any, divisor: float
) -> TupleEmbedding:
    part = TupleFeatures(
        2, lambda s: weights.means(s).dense(), weights.dense_price, template, channels
    )
    return TupleEmbedding(weights.n, [part], divisor, weights.cancelling)
