"""Run each route of a kernel alone, on any scale, and draw rankings of any length."""

from unittest import mock

import numpy as np

import rankkern
from rankkern import Rankings
from rankkern.kernels import make_kernel
from rankkern.matrices.planning import choose_route, make_job

MEMORY = 2**31


def by_route(data, kernel, scale="cosine", only=None, **options):
    """Each route's matrix by name, once checked against its rows with `against`."""
    chosen, found, cut = make_kernel(kernel, **options), {}, len(data) // 3
    every_route = chosen.routes
    for route in every_route(make_job(data, None, chosen, scale), MEMORY):
        if not route.fits(MEMORY) or (only and route.name not in only):
            continue

        def one(_, job, memory, name=route.name):
            routes = every_route(job, memory)  # a mixed job's parts come here too
            return [each for each in routes if each.name == name] or routes

        with mock.patch.object(type(chosen), "routes", one):
            run = {"kernel": chosen, "scale": scale, "cache": False, "n_jobs": 1}
            found[route.name] = whole = rankkern.gram(data, **run)
            assert_close(rankkern.gram(data[:cut], data[cut:], **run), whole[:cut, cut:], whole)
    return found


def assert_close(found, expected, whole=None, tolerance=1e-12):
    """To rounding, measured against the two rankings' lengths."""
    roots = np.sqrt((expected if whole is None else whole).diagonal())
    lengths = np.outer(roots[: len(found)], roots[len(roots) - found.shape[1] :])
    np.testing.assert_allclose(found / lengths, expected / lengths, rtol=0, atol=tolerance)


def grouped(seed, n, count, levels):
    """Ratings, and each item's level in them. `levels` has their chances, the best first."""
    rng = np.random.default_rng(seed)
    scores = np.array([rng.choice(len(levels), n, p=levels) for _ in range(count)])
    return rankkern.Rankings.from_ranks(scores + 1), scores


def chain(k):
    return " > ".join(["{}"] * k)


def drawn(forms, n, count=24, popular=8, seed=0):
    rng = np.random.default_rng(seed)
    rows = (rng.choice(popular, min(popular, 60), replace=False) for _ in range(count))
    return Rankings.parse([forms[at % len(forms)].format(*row) for at, row in enumerate(rows)], n)


def route_name(data, kernel, **options):
    chosen = make_kernel(kernel, **options)
    return choose_route(chosen, make_job(data, None, chosen, "cosine"), 1_600_000_000).name
