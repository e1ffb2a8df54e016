"""Seeded rankings of a few popular items among many, and the route that a job takes."""

import numpy as np

from rankkern import Rankings
from rankkern.kernels import make_kernel
from rankkern.matrices.planning import choose_route, make_job


def chain(k):
    return " > ".join(["{}"] * k)


def drawn(forms, n, count=24, popular=8, seed=0):
    rng = np.random.default_rng(seed)
    rows = (rng.choice(popular, min(popular, 60), replace=False) for _ in range(count))
    return Rankings.parse([forms[at % len(forms)].format(*row) for at, row in enumerate(rows)], n)


def route_name(data, kernel, **options):
    chosen = make_kernel(kernel, **options)
    return choose_route(chosen, make_job(data, None, chosen, "cosine"), 1_600_000_000).name
