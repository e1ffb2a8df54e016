"""`footrule` and `hamming`: exp(-γ d), where d adds up how far each item has moved.

On total orders both distances are squared distances between features of single items. Any other
ranking takes the mean of those features, so both kernels are a Gaussian of mean features.
"""

import functools
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankkern.kernels.base import Job, Kernel, Route, non_negative
from rankkern.kernels.independent.marginals import Marginals
from rankkern.kernels.independent.products import table_routes
from rankkern.kernels.kendall.embeddings import TupleEmbedding, TupleFeatures
from rankkern.kernels.outer import outer_route
from rankkern.kernels.product import product_route
from rankkern.kernels.total_orders import places_route
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Floats
from rankkern.support.prices import FETCH, VECTOR

_LARGEST_GAMMA = 1e100  # more gives the same zeros, but may overflow


@dataclass(frozen=True)
class _Distance(Kernel):
    gamma: float | None = None
    averages = False

    def __post_init__(self) -> None:
        if self.gamma is not None:
            non_negative(self.gamma, option("gamma"))

    @abstractmethod
    def _mean_distance(self, n: int) -> float:
        """The mean of d between two random total orders."""

    @abstractmethod
    def _features(self, chances: Floats) -> Floats:
        """An item's mean features, from its chance of each place."""

    def options(self, n: int) -> dict[str, Any]:
        given = self.gamma
        return {"gamma": 1 / self._mean_distance(n) if given is None else float(given) + 0.0}

    def routes(self, job: Job, memory: int) -> list[Route]:
        gamma = min(self.options(job.n)["gamma"], _LARGEST_GAMMA)
        job = replace(job, scale="raw")
        if job.total:
            return [outer_route(places_route(job, self.name), job, gamma)]
        n = job.n
        marginals = Marginals(job)
        size = 32.0 * marginals.count * n
        seconds = 2 * FETCH * marginals.count * n
        number_of = {shape: number for number, shape in enumerate(job.pool.shapes)}

        @functools.cache
        def features() -> Floats:
            # Centring changes no distance, and keeps the digits of the many unnamed items.
            return self._features(marginals.chances(n, n) - 1 / n)

        def logs() -> Floats:
            return 2 * gamma * (features() @ features().T)

        def by_slot(shape: Shape) -> Floats:
            number = number_of[shape]
            return features()[np.append(marginals.slots[number], marginals.rests[number])]

        mixing, held = marginals.price()
        part = TupleFeatures(1, by_slot, lambda _: (seconds + mixing, size + held), "", range(n))
        product = product_route(job, TupleEmbedding(n, [part]), memory)
        seconds_to_table = seconds + marginals.count**2 * n * VECTOR
        tables = table_routes(
            "table", replace(job, scale="cosine"), marginals, logs, seconds_to_table, size
        )
        return [*tables, outer_route(product, job, gamma)]


class Footrule(_Distance):
    """exp(-γ Σ |σ(i) - σ'(i)|). An item's features say, for each K, whether it is in the top K.

    `gamma` defaults to 3/(n² - 1), which gives two unrelated orders about 1/e.
    """

    name = "footrule"

    def _mean_distance(self, n: int) -> float:
        return (n * n - 1) / 3

    def _features(self, chances: Floats) -> Floats:
        return np.cumsum(chances, axis=1)


class Hamming(_Distance):
    """exp(-γ · the number of items whose places differ). An item's features mark its place.

    `gamma` defaults to 1/(n - 1), which gives two unrelated orders about 1/e.
    """

    name = "hamming"

    def _mean_distance(self, n: int) -> float:
        return n - 1

    def _features(self, chances: Floats) -> Floats:
        return np.asarray(chances * np.sqrt(0.5))
