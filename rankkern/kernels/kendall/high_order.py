"""High-order kernels (Jiao & Vert, 2018), and Spearman's ρ as the simplest of them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError, ReachError
from rankkern.kernels.base import Evaluator, Job, Kernel, Route
from rankkern.kernels.kendall.embeddings import TupleEmbedding, TupleFeatures
from rankkern.kernels.overlaps import mean_shared
from rankkern.kernels.product import product_route
from rankkern.kernels.total_orders import successor_route
from rankkern.kernels.weights import (
    Discount,
    check_features,
    check_weights,
    fingerprint,
    load_weights,
    split_spec,
    survey_weights_hint,
)
from rankkern.positions.means import TensorMeans, centred_places, item_means, item_price
from rankkern.positions.pair_weights import PairMatrix, cancelling
from rankkern.positions.walks import distinct_mask
from rankkern.spelling import option
from rankkern.support.arrays import Floats
from rankkern.support.prices import CALL, STEP
from rankkern.support.units import format_bytes

_MOST_FOR_TRIPLES = 240  # the features of two rankings then fit the default memory
_SPARSE = 10_000  # times as many items as a ranking names, beyond which features never pay
_MOST_FOR_PAIRS = 3000
_LARGEST_FOR_TRIPLES = 1e40  # the kernel sums sixth powers
_LINKS = ("neighbours", "adjacency", "ring")
_AXES = "abcdefgh"
_HIGHEST_ORDER = len(_AXES)


class Spearman(Kernel):
    """Spearman's ρ: centred mean positions, scaled so that a total order has length 1."""

    name = "spearman"
    has_features = True
    most_interacting = 1

    def options(self, n: int) -> dict[str, Any]:
        return {}

    def embedding(self, n: int) -> TupleEmbedding:
        check_features(self.name, n)
        return _centred_embedding(n)

    def routes(self, job: Job, memory: int) -> list[Route]:
        sparse = _single_item_route(job, None, _squared_length(job.n), 1e-28 * job.n**3)
        if job.n > _SPARSE * (job.mean_length + 1):
            return [sparse]
        return [product_route(job, _centred_embedding(job.n), memory), sparse]


def _centred_embedding(n: int) -> TupleEmbedding:
    places = np.arange(n - 1.0, -n, -2.0)  # whole numbers, so total orders sum exactly
    return _tensor_embedding(places, _squared_length(n))


def _squared_length(n: int) -> float:
    return n * (n * n - 1) / 3


class HighOrder(Kernel):
    """⟨Φ, Φ'⟩, where Φ_(i,j,...) = U[σ(i), σ(j), ...] for every tuple of items.

    `weights` is a tensor with n along each axis, or its file. "triples" is U_abc = 1 for a < b < c,
    which counts the triples of items that two orders arrange alike. "triples:D" weighs them by
    u_a u_b u_c, for a discount D as in `WeightedKendall`. "neighbours" is U_ab = 1 for b = a + 1,
    which counts the items that have the same successor in both. "adjacency" is U_ab = 1 for
    |a - b| = 1, so an order equals its reverse. "ring" also joins the last place to the first.
    """

    name = "high-order"
    has_features = True

    def __init__(self, weights: Any = "triples") -> None:
        kind, argument = split_spec(weights)
        self._given = load_weights(argument) if kind is None else None
        self.most_interacting = 3 if self._given is None else self._given.ndim
        self._discount = None
        if self._given is not None:
            self._label = fingerprint(self._given)
        elif kind == "triples":
            self._discount = None if argument is None else Discount(argument)
            self._label = f"triples:{self._discount.label}" if self._discount else "triples"
        elif kind in _LINKS and argument is None:
            self._label = kind
        else:
            raise OptionError(
                f"high-order has no {option('weights')} {weights!r}: write triples, neighbours, "
                "adjacency, ring, triples:D (D: hyperbolic, logarithmic or a file) or FILE.npy"
                + survey_weights_hint()
            )

    def options(self, n: int) -> dict[str, Any]:
        return {"weights": self._label}

    def embedding(self, n: int) -> TupleEmbedding:
        return _tensor_embedding(self._tensor(n))

    def routes(self, job: Job, memory: int) -> list[Route]:
        if self._label in _LINKS and job.total:
            return [successor_route(job, self._label)]
        tensor = self._tensor(job.n)
        embedding = _tensor_embedding(tensor)
        routes = [product_route(job, embedding, memory)]
        if tensor.ndim == 1:
            routes.append(_single_item_route(job, tensor, 1.0, embedding.negligible))
        return routes

    def _tensor(self, n: int) -> Floats:
        if self._given is not None:
            if self._given.ndim > _HIGHEST_ORDER:
                raise DataError(f"expected a tensor of order {_HIGHEST_ORDER} at most")
            shape = (n,) * max(1, self._given.ndim)
            return check_weights(self._given, shape, "a tensor with n along each axis")
        if self._label in _LINKS:
            if n > _MOST_FOR_PAIRS:
                raise ReachError(
                    f"{self._label} has n² features for each ranking, so n up to "
                    f"{_MOST_FOR_PAIRS:,} would fit, but not {n:,}; the matrix of total orders "
                    "alone fits at any n"
                )
            links = np.eye(n, k=1)
            links[-1, 0] = self._label == "ring"
            return links if self._label == "neighbours" else np.maximum(links, links.T)
        if n > _MOST_FOR_TRIPLES:
            raise ReachError(
                f"triples takes {format_bytes(8.0 * n**3)} of features for each ranking of {n:,} "
                f"items; n up to {_MOST_FOR_TRIPLES} would fit, and weighted-kendall takes any n"
            )
        u = np.ones(n) if self._discount is None else self._discount.values(n, _LARGEST_FOR_TRIPLES)
        a, b, c = np.ogrid[:n, :n, :n]
        return np.asarray(u[a] * u[b] * u[c] * ((a < b) & (b < c)))


def _tensor_embedding(tensor: Floats, divisor: float = 1.0) -> TupleEmbedding:
    """Indices that coincide name one item, so each way to coincide is a tensor of its own."""
    n = len(tensor)
    parts = []
    for pattern in _coincidences(tensor.ndim):
        order = max(pattern) + 1
        weights = np.einsum("".join(_AXES[at] for at in pattern) + "->" + _AXES[:order], tensor)
        if order <= n and weights[distinct_mask(n, order)].any():
            template = ", ".join(f"{{{index}}}" for index in pattern)
            parts.append(_tuple_features(np.ascontiguousarray(weights), template))
    if not parts:  # all weights are zero
        parts.append(_tuple_features(np.zeros(n), ", ".join(["{0}"] * tensor.ndim)))
    return TupleEmbedding(n, parts, divisor, cancelling(tensor))


def _coincidences(order: int, start: tuple[int, ...] = (0,)) -> Iterator[list[int]]:
    """The ways for indices to coincide, each numbered by first appearance; all distinct first."""
    if len(start) == order:
        yield list(start)
        return
    for index in range(max(start) + 1, -1, -1):
        yield from _coincidences(order, (*start, index))


def _tuple_features(weights: Floats, template: str) -> TupleFeatures:
    """Features for a tensor of any order, of which only the entries at distinct places count."""
    if weights.ndim == 1:
        price = partial(item_price, len(weights))
        return TupleFeatures(1, partial(item_means, weights), price, template)
    if weights.ndim == 2:
        matrix = PairMatrix(weights)
        return TupleFeatures(2, lambda s: matrix.means(s).dense(), matrix.dense_price, template)
    means = TensorMeans(weights)
    return TupleFeatures(weights.ndim, means.table, means.price, template)


def _single_item_route(
    job: Job, weights: Floats | None, divisor: float, negligible: float
) -> Route:
    """A sparse product, since unnamed items weigh alike. No `weights` means the centred places."""
    seconds, working = item_price(job.n, job, linear=weights is None)
    return Route(
        "sparse",
        lambda _: _SingleItems(job, weights, divisor, negligible),
        memory=working + 48.0 * len(job.pool.members),
        setup_seconds=seconds + 10000 * CALL,  # importing scipy.sparse
        entry_seconds=4 * STEP + mean_shared(job.pool) * 3 * STEP,
        tile=512,
    )


class _SingleItems(Evaluator):
    """Φ = b + v, where v is zero for unnamed items."""

    def __init__(self, job: Job, weights: Floats | None, divisor: float, negligible: float) -> None:
        from scipy.sparse import csr_array

        pool, n = job.pool, job.n
        means = [
            centred_places(n, shape) if weights is None else item_means(weights, shape)
            for shape in pool.shapes
        ]
        excess = [mean[:-1] - mean[-1] for mean in means]
        values = np.concatenate([excess[shape] for shape in pool.shape_ids])
        self._excess = csr_array((values, pool.members, pool.offsets), (len(pool), pool.item_bound))
        unnamed = np.array([mean[-1] for mean in means])[pool.shape_ids]
        sums = np.array([slots.sum() for slots in excess])[pool.shape_ids]
        self._left = np.column_stack([unnamed, sums])
        self._right = np.column_stack([n * unnamed + sums, unnamed])
        lengths = [m[:-1] @ m[:-1] + (n + 1 - len(m)) * m[-1] ** 2 for m in means]
        self.diagonal = np.array(lengths)[pool.shape_ids]
        self.divisor = divisor
        self.negligible = negligible

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        (self._excess[rows] @ self._excess[columns].T).toarray(out=out)
        out += self._left[rows] @ self._right[columns].T
