"""K(R, R') = Π n μᵀPμ' over all n items. μ is the law of an item's place, and P = exp(βL)."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Kernel, Route, non_negative, tile_for
from rankkern.kernels.independent.laws import Laws
from rankkern.kernels.independent.modes import count_modes, mode_features, mode_price
from rankkern.kernels.independent.places import place_logs, place_price
from rankkern.kernels.independent.products import NAME, ByModes, table_route
from rankkern.kernels.swap_weights import checked_for, parse_swap_weights
from rankkern.support.arrays import Floats
from rankkern.support.prices import FETCH, STEP, VECTOR

_WIDE = 1 / 25  # from this β/n² on, P has no entry so small that a cosine series loses it
_MIXED = 10.0  # and from this one on, P is uniform to a float
_PATIENCE = 10  # seconds of set-up that are spent on the digits of tiny entries


class AdjacentIndependent(Kernel):
    """`adjacent` as if each item walked by itself. It takes every shape, at any n.

    `beta` defaults to n² ln(n)/15, a compromise between short lists and total orders.
    """

    name = NAME
    scales = ("cosine", "relative")
    averages = False

    def __init__(
        self, beta: float | None = None, swap_weights: str | Sequence[float] | None = None
    ) -> None:
        self.beta = None if beta is None else non_negative(beta, "--beta")
        self.swap_weights = parse_swap_weights(swap_weights)

    def options(self, n: int) -> dict[str, Any]:
        beta = float(f"{n * n * math.log(n) / 15:.3g}") if self.beta is None else self.beta
        return {"beta": beta, "swap_weights": checked_for(self.swap_weights, n)}

    def routes(self, job: Job, memory: int) -> list[Route]:
        beta = self.options(job.n)["beta"]
        laws = Laws(job)
        rates = None if self.swap_weights is None else np.array(self.swap_weights)
        if rates is None:
            beta = min(beta, _MIXED * job.n**2)
        logs = partial(place_logs, laws, beta, rates)
        places = table_route("places", job, laws, logs, *place_price(laws, beta, rates))
        narrow = beta < _WIDE * job.n**2
        if rates is not None or (
            narrow and places.fits(memory) and places.setup_seconds < _PATIENCE
        ):
            return [places]

        def mode_logs() -> Floats:
            features = mode_features(laws, beta)
            with np.errstate(divide="ignore"):
                return np.log1p(np.maximum(features @ features.T, -1.0))

        def untabled(_: object) -> Evaluator:
            return ByModes(job, laws, mode_features(laws, beta))

        modes = count_modes(job.n, beta)
        (seconds, size) = mode_price(laws, beta)
        each = 1.5 * job.mean_length * (modes + 6) * 0.6 * STEP + 3 * FETCH
        mixing, held = laws.price()
        scratch = 16.0 * job.pool.item_bound
        return [
            places,
            table_route(
                "modes", job, laws, mode_logs, seconds + laws.count**2 * modes * VECTOR, size
            ),
            Route("items", untabled, held + size, mixing + seconds, each, scratch, tile_for(each)),
        ]

    def advice(self, job: Job, memory: int) -> str:
        if self.swap_weights is not None:
            return "--swap-weights takes n x n numbers; without it, nothing grows with n."
        return "A larger --beta needs less."
