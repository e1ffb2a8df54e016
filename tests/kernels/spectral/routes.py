"""Run one route of a spectral kernel, whichever the planner would have chosen."""

from unittest import mock

import rankkern
from rankkern.kernels import make_kernel
from rankkern.kernels.spectral import lookup
from rankkern.kernels.spectral.kernel import SpectralKernel

ROUTES = ("direct", "compact", "product")


def gram_by(route, data, against=None, kernel="adjacent", scale="relative", **options):
    every_route = SpectralKernel.routes

    def only_one(self, job, memory):
        name = "product" if route == "product" else "table"
        return [found for found in every_route(self, job, memory) if found.name == name]

    with (
        mock.patch.object(SpectralKernel, "routes", only_one),
        mock.patch.object(lookup, "_use_direct", return_value=route == "direct"),
    ):
        chosen = make_kernel(kernel, **options)
        return rankkern.gram(data, against, kernel=chosen, scale=scale, cache=False, n_jobs=1)
