"""High-order kernels (Jiao & Vert, 2018), and Spearman's ρ as the simplest of them."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError, ReachError
from rankkern.kernels.base import Job, Kernel, Route
from rankkern.kernels.kendall.discounts import Discount, split_spec
from rankkern.kernels.kendall.embeddings import TupleEmbedding
from rankkern.kernels.kendall.places import check_features
from rankkern.kernels.kendall.single_items import single_item_route
from rankkern.kernels.kendall.tuple_means import tuple_features
from rankkern.kernels.product import product_route
from rankkern.kernels.total_orders import successor_route
from rankkern.kernels.weight_files import check_weights, fingerprint, load_weights
from rankkern.positions.pair_weights import cancelling
from rankkern.positions.walks import distinct_mask
from rankkern.support.arrays import Floats
from rankkern.support.units import format_bytes

_MOST_FOR_TRIPLES = 240  # the features of two rankings then fit the default memory
_SPARSE = 10_000  # times as many items as a ranking names, beyond which features never pay
_MOST_FOR_PAIRS = 3000
_LARGEST_FOR_TRIPLES = 1e40  # the kernel sums sixth powers
_LINKS = ("neighbours", "adjacency", "ring")
_AXES = "abcdefgh"
_HIGHEST_ORDER = len(_AXES)


class _TensorKernel(Kernel):
    has_features = True

    @abstractmethod
    def _tensor(self, n: int) -> Floats: ...

    def _divisor(self, n: int) -> float:
        return 1.0

    def embedding(self, n: int) -> TupleEmbedding:
        return self._embedding(self._tensor(n))

    def _embedding(self, tensor: Floats) -> TupleEmbedding:
        """Indices that coincide name one item, so each way to coincide is a tensor of its own."""
        n = len(tensor)
        parts = []
        for pattern in _coincidences(tensor.ndim):
            order = max(pattern) + 1
            weights = np.einsum("".join(_AXES[at] for at in pattern) + "->" + _AXES[:order], tensor)
            if order <= n and weights[distinct_mask(n, order)].any():
                template = ", ".join(f"{{{index}}}" for index in pattern)
                parts.append(tuple_features(np.ascontiguousarray(weights), template))
        if not parts:  # all weights are zero
            parts.append(tuple_features(np.zeros(n), ", ".join(["{0}"] * tensor.ndim)))
        return TupleEmbedding(n, parts, self._divisor(n), cancelling(tensor))

    def routes(self, job: Job, memory: int) -> list[Route]:
        tensor = self._tensor(job.n)
        embedding = self._embedding(tensor)
        routes = [product_route(job, embedding, memory)]
        if tensor.ndim == 1:
            routes.append(single_item_route(job, tensor, embedding.divisor, embedding.negligible))
        return routes


class Spearman(_TensorKernel):
    """Spearman's ρ: centred mean positions, scaled so that a total order has length 1."""

    name = "spearman"
    most_interacting = 1

    def options(self, n: int) -> dict[str, Any]:
        return {}

    def _tensor(self, n: int) -> Floats:
        return np.arange(n - 1.0, -n, -2.0)  # whole numbers, so total orders sum exactly

    def _divisor(self, n: int) -> float:
        return n * (n * n - 1) / 3

    def embedding(self, n: int) -> TupleEmbedding:
        check_features(self.name, n)
        return super().embedding(n)

    def routes(self, job: Job, memory: int) -> list[Route]:
        sparse = single_item_route(job, None, self._divisor(job.n), 1e-28 * job.n**3)
        if job.n > _SPARSE * (job.mean_length + 1):
            return [sparse]
        return [product_route(job, self._embedding(self._tensor(job.n)), memory), sparse]


class HighOrder(_TensorKernel):
    """⟨Φ, Φ'⟩, where Φ_(i,j,...) = U[σ(i), σ(j), ...] for every tuple of items.

    `weights` is a tensor with n along each axis, or its file. "triples" is U_abc = 1 for a < b < c,
    which counts the triples of items that two orders arrange alike. "triples:D" weighs them by
    u_a u_b u_c, for a discount D as in `WeightedKendall`. "neighbours" is U_ab = 1 for b = a + 1,
    which counts the items that have the same successor in both. "adjacency" is U_ab = 1 for
    |a - b| = 1, so an order equals its reverse. "ring" also joins the last place to the first.
    """

    name = "high-order"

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
                f"high-order has no --weights {weights!r}: write triples, {', '.join(_LINKS)}, "
                "triples:D (D: hyperbolic, logarithmic or a file) or FILE.npy"
            )

    def options(self, n: int) -> dict[str, Any]:
        return {"weights": self._label}

    def routes(self, job: Job, memory: int) -> list[Route]:
        if self._label in _LINKS and job.total:
            return [successor_route(job, self._label)]
        return super().routes(job, memory)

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


def _coincidences(order: int, start: tuple[int, ...] = (0,)) -> Iterator[list[int]]:
    """The ways for indices to coincide, each numbered by first appearance; all distinct first."""
    if len(start) == order:
        yield list(start)
        return
    for index in range(max(start) + 1, -1, -1):
        yield from _coincidences(order, (*start, index))
